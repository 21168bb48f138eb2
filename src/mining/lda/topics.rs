//! Fitted topics, and what they make of documents.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::infer::{FOR_MIXTURES, FOR_SUMS, Inference, Inferred};
use super::{Corpus, check_prior, check_topics, places};
use crate::aggregate::{Collect, Each, Sum};
use crate::mining::transposed;
use crate::{Error, Job, NativeBackend, Result, math};

/// What [`Lda`](super::Lda) finds. With the feature `data`, it can be saved and read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Topics {
    /// The vocabulary.
    pub words: Vec<String>,
    /// For each topic, the largest first: how often each word is expected to come from it, plus η.
    pub weights: Vec<Vec<f64>>,
    /// The prior count of each topic in a document.
    pub alpha: f64,
    /// [That](Self::perplexity_of) of the documents that were fitted.
    pub perplexity: f64,
    /// The passes over them.
    pub rounds: u64,
    /// Whether it converged before the cap on the rounds.
    pub converged: bool,
}

impl Topics {
    /// Up to `count` words of each topic, the likeliest first.
    pub fn top_words(&self, count: usize) -> Vec<Vec<&str>> {
        let top = |weights: &Vec<f64>| {
            let mut words = Vec::from_iter(weights.iter().zip(&self.words));
            words.sort_by(|a, b| b.0.total_cmp(a.0));
            words.into_iter().take(count).map(|(_, word)| word.as_str()).collect()
        };
        self.weights.iter().map(top).collect()
    }

    /// The share of each topic in each of this rank's documents, whether it was fitted or is new.
    /// Words that the topics lack are passed over, and a document with no others has even shares.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the fields have been changed so as not to fit each other, and the backend's.
    pub fn mixtures(&self, corpus: &Corpus, backend: &dyn NativeBackend) -> Result<Vec<Vec<f64>>> {
        let infer = self.inference(corpus, FOR_MIXTURES)?;
        let mixture = |number| {
            let gammas = infer(number).0.gammas;
            let total: f64 = gammas.iter().sum();
            Vec::from_iter(gammas.iter().map(|gamma| gamma / total))
        };
        corpus
            .part()
            .run_here(&Job::over(0..corpus.count()).map(mixture).aggregate(Collect), backend)
    }

    /// Among about how many words the topics are unsure, for each that they know in these documents.
    /// It comes from the variational bound on their likelihood, so it errs on the high side. It is
    /// collective.
    ///
    /// # Errors
    ///
    /// As for [`mixtures`](Self::mixtures), and if the documents have none of the words.
    pub fn perplexity_of(&self, corpus: &Corpus, backend: &dyn NativeBackend) -> Result<f64> {
        let infer = self.inference(corpus, FOR_SUMS)?;
        let job =
            Job::over(0..corpus.count()).map(infer).map(|(found, length)| [found.bound, length]);
        let [bound, tokens] = corpus.part().run(&job.aggregate(Each(Sum)), backend)?;
        let rule = || {
            Error::invalid(
                "the number of the documents' words that the topics have",
                0,
                "it must be at least 1",
            )
        };
        (tokens > 0.0).then(|| math::exp(-bound / tokens)).ok_or_else(rule)
    }

    /// What gives a document's topics, and its count of known words.
    fn inference(
        &self,
        corpus: &Corpus,
        effort: (f64, usize),
    ) -> Result<impl Fn(u64) -> (Inferred, f64) + Sync> {
        let known = self.check()?;
        let inference =
            Inference::new(transposed(&self.weights).concat(), self.weights.len(), self.alpha);
        let places =
            Vec::from_iter(corpus.words().iter().map(|word| known.get(word.as_str()).copied()));
        Ok(move |number| {
            let own = |&(word, count): &(u32, f64)| Some((places[word as usize]?, count));
            let entries = Vec::from_iter(corpus.document(number).iter().filter_map(own));
            (inference.infer(&entries, effort), entries.iter().map(|(_, count)| count).sum())
        })
    }

    /// Gives the place of each word, if the fields fit each other.
    pub(crate) fn check(&self) -> Result<HashMap<&str, u32>> {
        check_topics(self.weights.len()).and(check_prior("alpha", self.alpha))?;
        for (topic, weights) in self.weights.iter().enumerate() {
            if weights.len() != self.words.len() {
                let rule = format!("it must be {}, that of the words", self.words.len());
                return Err(Error::invalid(
                    format!("the number of topic {topic}'s weights"),
                    weights.len(),
                    rule,
                ));
            } else if let Some(weight) =
                weights.iter().find(|weight| !(1e-6..=1e30).contains(*weight))
            {
                let rule = "it must be from 1e-6 to 1e30";
                return Err(Error::invalid(format!("a weight of topic {topic}"), weight, rule));
            }
        }
        places(&self.words)
    }
}

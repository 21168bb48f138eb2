//! Latent Dirichlet allocation, by the batch variational Bayes of Blei, Ng and Jordan.

mod corpus;
mod fit;
mod infer;
mod topics;

use std::collections::HashMap;

use super::check_tolerance;
use super::memory::check_room;
use crate::{Error, NativeBackend, Result, Rounds, Watched, math};
pub use corpus::Corpus;
use fit::{Fit, Model};
pub use topics::Topics;

const MOST_TOPICS: usize = 1 << 10;

/// Finds topics in a [`Corpus`]: each is a distribution of words, and each document is a mixture of them.
///
/// ```
/// use mithra::mining::{Corpus, Lda};
///
/// let corpus = Corpus::from_texts(["cat dog cat mouse", "bond yield bond", "dog cat cat dog", "yield rate bond"])?;
/// let topics = Lda::new(2).fit(&corpus, &mithra::auto())?;
/// assert_eq!(topics.top_words(2), [["cat", "dog"], ["bond", "yield"]]);
///
/// let mixtures = topics.mixtures(&Corpus::from_texts(["The yield of a bond"])?, &mithra::auto())?;
/// assert!(mixtures[0][1] > 0.75);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is fitted"]
pub struct Lda {
    topics: usize,
    alpha: Option<f64>,
    eta: Option<f64>,
    tolerance: f64,
    seed: u64,
}

impl Lda {
    /// The cap on the rounds of [`fit`](Self::fit).
    pub const DEFAULT_ROUNDS: u64 = 200;

    /// So many topics: 1 to 1,024.
    pub fn new(topics: usize) -> Self {
        Self { topics, alpha: None, eta: None, tolerance: 1e-3, seed: 0 }
    }

    /// Sets α, the prior count of each topic in a document, which is otherwise 1 over the topics. A
    /// smaller one gives a document fewer topics.
    pub fn with_alpha(self, alpha: f64) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// Sets η, the prior count of each word in a topic, which is otherwise 1 over the topics.
    pub fn with_eta(self, eta: f64) -> Self {
        Self { eta: Some(eta), ..self }
    }

    /// It has converged when a round changes the perplexity by no more than this share, 1e-3 by
    /// default. With 0 it never has, and every round is run.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the seed of the start, which is otherwise 0.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Finds the topics.
    ///
    /// # Errors
    ///
    /// As for [`fit_with`](Self::fit_with).
    pub fn fit(&self, corpus: &Corpus, backend: &dyn NativeBackend) -> Result<Topics> {
        self.fit_with(corpus, backend, Rounds::at_most(Self::DEFAULT_ROUNDS))
    }

    /// [`fit`](Self::fit), with your own cap, progress, checkpoint and [watcher](Rounds::watched).
    /// In the first rounds a watcher sees twice the topics.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a setting that breaks its rule, a corpus with no words, or more words and
    /// topics than fit in memory; the backend's; and those of [`Rounds::run`].
    pub fn fit_with<'a>(
        &self,
        corpus: &Corpus,
        backend: &dyn NativeBackend,
        rounds: impl Into<Watched<'a, Topics>>,
    ) -> Result<Topics> {
        let (topics, words, tokens) = (self.topics, corpus.words().len(), corpus.tokens());
        check_tolerance(self.tolerance)?;
        check_topics(topics)?;
        let [alpha, eta] = [self.alpha, self.eta].map(|prior| prior.unwrap_or(1.0 / topics as f64));
        check_prior("alpha", alpha).and(check_prior("eta", eta))?;
        if tokens == 0.0 {
            return Err(Error::invalid(
                "the number of words in the documents",
                0,
                "it must be at least 1",
            ));
        }
        // The model and the one before, their β, and the sums of each thread and of one in waiting.
        let bytes =
            16 * (words * topics) as u128 * u128::from(3 + 2 * mithra_core::plumbing::cores());
        let what = format!("the size of {topics} topics of {words} words");
        check_room(what, bytes, "leave out the rarest words")?;

        let fit = Fit { corpus, backend, topics, alpha, eta };
        let found_so_far = |model: &Model, topics, rounds, converged| {
            let all = fit.weights(model, topics);
            let topic = |first: usize| Vec::from_iter(all[first..].iter().step_by(topics).copied());
            let (words, mut weights) =
                (corpus.words().into(), Vec::from_iter((0..topics).map(topic)));
            weights
                .sort_by_cached_key(|topic| std::cmp::Reverse(topic.iter().sum::<f64>().to_bits()));
            Topics {
                words,
                weights,
                alpha,
                perplexity: math::exp(-model.bound / tokens),
                rounds,
                converged,
            }
        };
        let settled = |old: &Model, new: &Model| {
            let least = self.tolerance * tokens;
            least > 0.0 && old.topics == topics && (new.bound - old.bound).abs() <= least
        };
        let found = rounds
            .into()
            .with(|rounds| rounds.among(corpus.part().ranks()).depending_on(corpus.words()))
            .of(|round, model: &Model| found_so_far(model, model.topics, round.done, false))
            .run(fit.initial(self.seed)?, |model| fit.round(model), settled)?;
        let found = found_so_far(&found.model, topics, found.rounds, found.converged);
        Ok(Topics { perplexity: found.perplexity_of(corpus, backend)?, ..found })
    }
}

fn check_topics(topics: usize) -> Result<()> {
    let rule = || Error::invalid("the number of topics", topics, "it must be from 1 to 1024");
    (1..=MOST_TOPICS).contains(&topics).then_some(()).ok_or_else(rule)
}

fn check_prior(field: &str, prior: f64) -> Result<()> {
    let rule = || Error::invalid(field, format_args!("{prior:?}"), "it must be from 1e-6 to 1e6");
    (1e-6..=1e6).contains(&prior).then_some(()).ok_or_else(rule)
}

/// The place of each word of a vocabulary.
fn places(words: &[String]) -> Result<HashMap<&str, u32>> {
    let mut places = HashMap::with_capacity(words.len());
    match (0..).zip(words).find(|&(place, word)| places.insert(word.as_str(), place).is_some()) {
        Some((_, word)) => {
            Err(Error::invalid("a word", format_args!("{word:?}"), "it must be listed once"))
        }
        None => Ok(places),
    }
}

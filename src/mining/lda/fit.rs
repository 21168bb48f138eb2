//! The rounds of a fit.
//!
//! Two topics that a fit has taken for one never part again. So it starts with twice as many as are
//! wanted, and joins the surplus once they have taken shape.

use serde::{Deserialize, Serialize};

use super::Corpus;
use super::infer::{FOR_SUMS, Inference, Inferred};
use crate::aggregate::TopK;
use crate::mining::lanes::add;
use crate::mining::ward::Ward;
use crate::random::Draws;
use crate::{Aggregate, Commutative, Job, Leaf, NativeBackend, Result, SimdLevel, math};

/// The rounds before the surplus is joined.
const SURPLUS_ROUNDS: u64 = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    pub(super) topics: usize,
    /// For each word, how often it is expected to come from each topic.
    pub(super) counts: Vec<f64>,
    /// The bound on the log-likelihood in the round that gave those.
    pub(super) bound: f64,
    rounds: u64,
}

pub(super) struct Fit<'a> {
    pub(super) corpus: &'a Corpus,
    pub(super) backend: &'a dyn NativeBackend,
    pub(super) topics: usize,
    pub(super) alpha: f64,
    pub(super) eta: f64,
}

impl Fit<'_> {
    /// Each topic leans toward the words of one document, of which the longer are the likelier.
    pub(super) fn initial(&self, seed: u64) -> Result<Model> {
        let (corpus, topics) = (self.corpus, if self.topics == 1 { 1 } else { 2 * self.topics });
        let earliness = |number| {
            corpus.document(number).len() as f64 / -math::ln(Draws::new(seed, number).uniform())
        };
        let job = Job::over(0..corpus.count()).map(earliness).aggregate(TopK(topics));
        let chosen = corpus.part().run(&job, self.backend)?;
        let own = chosen
            .iter()
            .enumerate()
            .filter(|(_, best)| corpus.part().range().contains(&best.position));
        let own = Vec::from_iter(
            own.map(|(topic, best)| (topic, corpus.document(best.position).to_vec())),
        );

        let mut draws = Draws::new(seed, u64::MAX);
        let mut counts =
            Vec::from_iter((0..corpus.words().len() * topics).map(|_| 0.9 + 0.2 * draws.uniform()));
        for (topic, entries) in corpus.part().ranks().gather(own)?.into_iter().flatten() {
            entries
                .iter()
                .for_each(|&(word, count)| counts[word as usize * topics + topic] += count);
        }
        Ok(Model { topics, counts, bound: 0.0, rounds: 0 })
    }

    pub(super) fn round(&self, model: &Model) -> Result<Model> {
        let topics = if model.rounds < SURPLUS_ROUNDS { model.topics } else { self.topics };
        let (corpus, inference) =
            (self.corpus, Inference::new(self.weights(model, topics), topics, self.alpha));
        let job = Job::over(0..corpus.count())
            .map(|number| inference.infer(corpus.document(number), FOR_SUMS));
        let shift = 12.0 * f64::from_bits(corpus.tokens().max(1.0).to_bits() & EXPONENT);
        let Totals { counts, bound } = corpus.part().run(
            &job.aggregate(Expectation { corpus, inference: &inference, shift }),
            self.backend,
        )?;
        Ok(Model { topics, counts, bound, rounds: model.rounds + 1 })
    }

    /// For each word, its parameter in each of so many topics.
    pub(super) fn weights(&self, model: &Model, topics: usize) -> Vec<f64> {
        if topics == model.topics {
            return model.counts.iter().map(|count| count + self.eta).collect();
        }
        // Between the roots of their shares, the distance is Hellinger's.
        let roots = Vec::from_iter((0..model.topics).map(|topic| {
            let counts = model.counts[topic..].iter().step_by(model.topics);
            let total = counts.clone().sum::<f64>() + 1.0;
            (total, Vec::from_iter(counts.map(|count| (count / total).sqrt())))
        }));
        let groups =
            Ward::new(roots.iter().map(|(total, roots)| (*total, &roots[..]))).groups(topics);
        let joined = |word: &[f64], members: &[usize]| {
            members.iter().map(|&i| word[i]).sum::<f64>() + self.eta
        };
        let words = model.counts.chunks(model.topics);
        words.flat_map(|word| groups.iter().map(move |members| joined(word, members))).collect()
    }
}

const EXPONENT: u64 = 0x7FF << 52;
/// A word's term in the bound is smaller than this.
const BOUND_SCALE: f64 = 1024.0;

/// Sums what each document gives to each word and topic. Every term is first rounded to a step at
/// which no sum can round again. So any split gives the same bits, and a thread needs one matrix.
struct Expectation<'a> {
    corpus: &'a Corpus,
    inference: &'a Inference,
    /// Adding it and taking it off does that rounding. It is several times the sum of all counts.
    shift: f64,
}

#[derive(Serialize, Deserialize)]
struct Totals {
    counts: Vec<f64>,
    bound: f64,
}

impl Aggregate<Inferred> for Expectation<'_> {
    type State = Totals;
    type Law = Commutative;
    type Output = Totals;

    fn empty(&self) -> Totals {
        Totals { counts: Vec::new(), bound: 0.0 }
    }

    fn add(
        &self,
        totals: &mut Totals,
        Inferred { thetas, ratios, bound, .. }: &Inferred,
        number: u64,
    ) {
        let (topics, shift) = (self.inference.topics, self.shift);
        totals.counts.resize(self.corpus.words().len() * topics, 0.0);
        totals.bound += (bound + BOUND_SCALE * shift) - BOUND_SCALE * shift;
        SimdLevel::current().vectorize(
            #[inline(always)]
            || {
                for (&(word, _), ratio) in self.corpus.document(number).iter().zip(ratios) {
                    let counts = &mut totals.counts[word as usize * topics..][..topics];
                    for ((count, theta), beta) in
                        counts.iter_mut().zip(thetas).zip(self.inference.betas(word))
                    {
                        *count += (ratio * theta * beta + shift) - shift;
                    }
                }
            },
        );
    }

    fn merge(&self, left: &mut Totals, mut right: Totals) {
        if left.counts.is_empty() {
            std::mem::swap(left, &mut right);
        }
        add(&mut left.counts, 1.0, &right.counts);
        left.bound += right.bound;
    }

    fn output(&self, totals: Totals) -> Result<Totals> {
        Ok(totals)
    }

    fn leaf(&self) -> Leaf {
        Leaf::ANY
    }
}

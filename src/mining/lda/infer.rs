//! The E step of variational Bayes: one document's topics, under fixed ones of the words.
//!
//! With θ and β for the exponentials of the expected logarithms of a topic's share of a document and
//! of a word's share of a topic, a word belongs to each topic in proportion to θβ.

use super::corpus::Entry;
use crate::mining::lanes::{LANES, add, dot};
use crate::{SimdLevel, math};

/// A document has settled when a pass moves this share of its words to other topics, or after so many
/// passes. Sums over documents need less than a mixture that is reported.
pub(super) const FOR_SUMS: (f64, usize) = (1e-3, 100);
pub(super) const FOR_MIXTURES: (f64, usize) = (1e-6, 1000);
/// θ and β are kept above this, so that no product of theirs vanishes.
const LEAST: f64 = 1e-100;

pub(super) struct Inference {
    pub(super) topics: usize,
    alpha: f64,
    /// For each word, its β in each topic.
    betas: Vec<f64>,
}

pub(super) struct Inferred {
    /// The parameters of the mixture's Dirichlet distribution.
    pub(super) gammas: Vec<f64>,
    pub(super) thetas: Vec<f64>,
    /// For each entry, its count over the sum of its θβ.
    pub(super) ratios: Vec<f64>,
    /// A lower bound on the document's log-likelihood.
    pub(super) bound: f64,
}

impl Inference {
    /// `weights` has the parameter of each word in each topic in turn.
    pub(super) fn new(mut weights: Vec<f64>, topics: usize, alpha: f64) -> Self {
        let mut totals = vec![0.0; topics];
        weights.chunks(topics).for_each(|word| add(&mut totals, 1.0, word));
        let scales =
            Vec::from_iter(totals.iter().map(|&total| 1.0 / exp_digamma(total).max(LEAST)));
        SimdLevel::current().vectorize(
            #[inline(always)]
            || {
                for word in weights.chunks_mut(topics) {
                    for (weight, scale) in word.iter_mut().zip(&scales) {
                        *weight = (exp_digamma(*weight) * scale).max(LEAST);
                    }
                }
            },
        );
        Self { topics, alpha, betas: weights }
    }

    #[inline(always)]
    pub(super) fn betas(&self, word: u32) -> &[f64] {
        &self.betas[word as usize * self.topics..][..self.topics]
    }

    /// It starts from an even mixture, so that a round depends on the topics alone.
    pub(super) fn infer(&self, entries: &[Entry], (settled, most): (f64, usize)) -> Inferred {
        let (topics, alpha) = (self.topics, self.alpha);
        // A row for each topic, so that the loops run along the words. Those that pad it have no count.
        let width = entries.len().max(1).next_multiple_of(LANES);
        let (mut rows, mut counts) = (vec![1.0; topics * width], vec![0.0; width]);
        for (i, &(word, count)) in entries.iter().enumerate() {
            rows[i..]
                .iter_mut()
                .step_by(width)
                .zip(self.betas(word))
                .for_each(|(own, beta)| *own = *beta);
            counts[i] = count;
        }
        let length: f64 = counts.iter().sum();
        let (mut gammas, mut thetas) =
            (vec![alpha + length / topics as f64; topics], vec![1.0; topics]);
        let (mut sums, mut ratios) = (vec![0.0; width], vec![0.0; width]);
        SimdLevel::current().vectorize(
            #[inline(always)]
            || {
                let mut moved = f64::INFINITY;
                for pass in 0.. {
                    sums.fill(0.0);
                    for (rows, thetas) in rows.chunks(2 * width).zip(thetas.chunks(2)) {
                        // Two at a time halves the stores.
                        let (first, second) = (&rows[..width], &rows[rows.len() - width..]);
                        let (a, b) = (thetas[0], thetas.get(1).copied().unwrap_or(0.0));
                        for ((sum, x), y) in sums.iter_mut().zip(first).zip(second) {
                            *sum += a * x + b * y;
                        }
                    }
                    for ((ratio, count), sum) in ratios.iter_mut().zip(&counts).zip(&sums) {
                        *ratio = count / sum;
                    }
                    if moved <= 2.0 * settled * length || pass == most {
                        break;
                    }
                    moved = 0.0;
                    for ((gamma, theta), row) in
                        gammas.iter_mut().zip(&thetas).zip(rows.chunks_exact(width))
                    {
                        let new = alpha + theta * dot(row, &ratios);
                        (moved, *gamma) = (moved + (new - *gamma).abs(), new);
                    }
                    for (theta, &gamma) in thetas.iter_mut().zip(&gammas) {
                        *theta = exp_digamma(gamma).max(LEAST);
                    }
                }
            },
        );
        // θ lacks the factor of their total, which cancels between the words' terms and the mixture's.
        let prior = alpha * topics as f64;
        let of_words = entries.iter().zip(&sums).map(|((_, count), &sum)| count * math::ln(sum));
        let of_topics = gammas
            .iter()
            .zip(&thetas)
            .map(|(&gamma, &theta)| (alpha - gamma) * math::ln(theta) + math::ln_gamma(gamma));
        let bound = of_words.chain(of_topics).sum::<f64>() - topics as f64 * math::ln_gamma(alpha)
            + (math::ln_gamma(prior) - math::ln_gamma(prior + length));
        Inferred { gammas, thetas, ratios, bound: if entries.is_empty() { 0.0 } else { bound } }
    }
}

/// e^ψ(x) for a positive x, within 3e-7 of itself. It takes four steps of ψ(x) = ψ(x + 1) − 1/x, and
/// then the asymptotic series of e^ψ(z + ½).
#[inline(always)]
fn exp_digamma(x: f64) -> f64 {
    let (outer, z) = (x * (x + 3.0), x + 3.5);
    let steps = (2.0 * x + 3.0) * (2.0 * outer + 2.0) / (outer * (outer + 2.0));
    let inverse = 1.0 / z;
    let square = inverse * inverse;
    let series = 1.0 / 24.0 + square * (-37.0 / 5760.0 + square * (10_313.0 / 2_903_040.0));
    (z + inverse * series) * math::exp(-steps)
}

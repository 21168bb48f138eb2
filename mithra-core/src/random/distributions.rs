//! The distributions, for a plain Rust map.

use std::ops::Range;

use super::Draws;
use super::methods::{self, Num, Parameter, Sampler};
use super::site::Scalar;
use crate::error::{Error, Result};

impl<F: Scalar> Sampler for Draws<F> {
    type Real = f64;

    inlined! {
        fn uniform(&mut self) -> Num<f64> { Num(Draws::uniform(self).into()) }
        fn normal(&mut self) -> Num<f64> { Num(Draws::normal(self).into()) }
        fn when(&mut self, condition: Num<f64>, otherwise: Num<f64>, body: impl FnOnce(&mut Self) -> Num<f64>) -> Num<f64> {
            if condition.0 == 0.0 { otherwise } else { body(self) }
        }
    }

    #[inline(always)]
    fn repeat<const N: usize>(
        &mut self,
        _: (&str, u32),
        mut goes: Num<f64>,
        mut state: [Num<f64>; N],
        body: impl Fn(&mut Self, [Num<f64>; N]) -> ([Num<f64>; N], Num<f64>),
    ) -> [Num<f64>; N] {
        while goes.0 != 0.0 {
            (state, goes) = body(self, state);
        }
        state
    }
}

impl Parameter {
    #[inline]
    pub(crate) fn check(self, value: f64) -> Result<Num<f64>> {
        if self.allows(Num(value)).0 == 0.0 {
            Err(Error::invalid(self.field, value, self.rule))
        } else {
            Ok(Num(value))
        }
    }
}

/// The sum of some weights, if they can be chosen by.
pub(crate) fn total_weight(weights: &[f64]) -> Result<f64> {
    weights.iter().try_for_each(|&weight| Parameter::WEIGHT.check(weight).map(drop))?;
    Ok(Parameter::TOTAL.check(weights.iter().fold(0.0, |sum, weight| sum + weight))?.0)
}

fn rounded<F: Scalar>(Num(value): Num<f64>) -> F {
    F::default().constant(value)
}

/// Each has the distribution of the [`Tracer`](crate::Tracer)'s method with its name, though not the
/// same draws. A parameter that breaks the rule given there is an [`Error::Invalid`].
///
/// ```
/// use mithra::prelude::*;
///
/// // A year's claims: their number, and then the size of each.
/// let year = |path| {
///     let mut draws = Draws::new(7, path);
///     (0..draws.poisson(3.0)?).map(|_| draws.gamma(2.0, 50.0)).sum::<mithra::Result<f64>>()
/// };
/// let mean = Job::over(0..100_000).try_map(year).aggregate(Mean).run(&mithra::auto())?;
/// assert!((mean.unwrap() - 300.0).abs() < 3.0);
/// # Ok::<(), mithra::Error>(())
/// ```
impl<F: Scalar> Draws<F> {
    /// The next [exponential](crate::Tracer::exponential).
    pub fn exponential(&mut self, rate: f64) -> Result<F> {
        Ok(rounded(methods::exponential(self, Parameter::RATE.check(rate)?)))
    }

    /// The next [gamma](crate::Tracer::gamma).
    pub fn gamma(&mut self, shape: f64, scale: f64) -> Result<F> {
        Ok(rounded(methods::gamma(
            self,
            Parameter::SHAPE.check(shape)?,
            Parameter::SCALE.check(scale)?,
        )))
    }

    /// The next [beta](crate::Tracer::beta).
    pub fn beta(&mut self, alpha: f64, beta: f64) -> Result<F> {
        Ok(rounded(methods::beta(
            self,
            Parameter::ALPHA.check(alpha)?,
            Parameter::BETA.check(beta)?,
        )))
    }

    /// The next [chi-squared](crate::Tracer::chi_squared).
    pub fn chi_squared(&mut self, freedom: f64) -> Result<F> {
        Ok(rounded(methods::chi_squared(self, Parameter::FREEDOM.check(freedom)?)))
    }

    /// The next [Student's t](crate::Tracer::student_t).
    pub fn student_t(&mut self, freedom: f64) -> Result<F> {
        Ok(rounded(methods::student_t(self, Parameter::FREEDOM.check(freedom)?)))
    }

    /// The next [Poisson](crate::Tracer::poisson).
    pub fn poisson(&mut self, mean: f64) -> Result<i64> {
        let [whole, offset] = methods::poisson(self, Parameter::MEAN.check(mean)?);
        Ok((whole + offset).0 as i64)
    }

    /// The next [binomial](crate::Tracer::binomial).
    pub fn binomial(&mut self, trials: i64, chance: f64) -> Result<i64> {
        let (number, _) =
            (Parameter::TRIALS.check(trials as f64)?, Parameter::CHANCE.check(chance)?);
        let [whole, offset] = methods::binomial(self, number, Num(chance.min(1.0 - chance)));
        let count = (whole + offset).0 as i64;
        Ok(if chance > 0.5 { trials - count } else { count })
    }

    /// The next [integer in a range](crate::Tracer::integer).
    pub fn integer(&mut self, range: Range<i64>) -> Result<i64> {
        if range.is_empty() {
            return Err(Error::invalid(
                "the range of a random integer",
                format_args!("{range:?}"),
                "it must not be empty",
            ));
        }
        let span = range.end.abs_diff(range.start);
        loop {
            let product = u128::from(self.bits()) * u128::from(span);
            if product as u64 >= span || product as u64 >= span.wrapping_neg() % span {
                return Ok(range.start.wrapping_add((product >> 64) as i64));
            }
        }
    }

    /// The next [choice by weights](crate::Tracer::choice). It goes through them all.
    pub fn choice(&mut self, weights: &[f64]) -> Result<usize> {
        let level = total_weight(weights)? * ((self.bits() >> 11) as f64 / (1_u64 << 53) as f64);
        let sums = weights.iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
        Ok(sums.take_while(|&sum| sum <= level).count().min(last))
    }

    /// The next [direction](crate::Tracer::direction).
    pub fn direction(&mut self) -> [F; 3] {
        methods::direction(self).map(rounded)
    }
}

/// With the feature `rand`, any of `rand`'s and `rand_distr`'s distributions can be drawn. Those call
/// the platform's maths functions, so their last bits may differ between machines.
#[cfg(feature = "rand")]
impl<F: Scalar> rand_core::TryRng for Draws<F> {
    type Error = std::convert::Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        Ok(self.word())
    }

    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        Ok(self.bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

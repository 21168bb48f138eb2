//! The distributions, for a kernel.

use std::hash::Hasher;
use std::ops::Range;

use super::control::{self, Leaving};
use super::tracer::{draw, required};
use super::{Condition, Int, Tracer, Var, trace};
use crate::fingerprint::Digest;
use crate::random::distributions::total_weight;
use crate::random::methods::{self, Num, Parameter, Sampler};
use crate::random::site::Distribution;

/// How the names of the tables that these make begin.
pub(super) const OWNER: &str = "random.";

impl Sampler for &Tracer {
    type Real = Var;

    fn uniform(&mut self) -> Num<Var> {
        Num(draw(Distribution::Uniform))
    }

    fn normal(&mut self) -> Num<Var> {
        Num(draw(Distribution::Normal))
    }

    fn when(
        &mut self,
        condition: Num<Var>,
        otherwise: Num<Var>,
        body: impl FnOnce(&mut Self) -> Num<Var>,
    ) -> Num<Var> {
        Num(Tracer::when(self, Condition(condition.0), otherwise.0, |_| body(&mut { *self }).0))
    }

    fn repeat<const N: usize>(
        &mut self,
        (name, cap): (&str, u32),
        enter: Num<Var>,
        state: [Num<Var>; N],
        body: impl Fn(&mut Self, [Num<Var>; N]) -> ([Num<Var>; N], Num<Var>),
    ) -> [Num<Var>; N] {
        let last = control::run(
            cap,
            Leaving::Loop(name, Condition(enter.0)),
            state.map(|x| x.0),
            |state, _| {
                let (next, again) = body(self, state.map(Num));
                (next.map(|x| x.0), Some(Condition(again.0)))
            },
        );
        last.map(Num)
    }
}

/// What `method` gives, which is at fault if a parameter breaks its rule. The method never sees such
/// a one, so that its loops always end. All of it counts as the caller's line.
#[track_caller]
fn checked<const N: usize>(
    given: [(Parameter, Var); N],
    method: impl FnOnce([Num<Var>; N]) -> Var,
) -> Var {
    trace::as_one_line(|| {
        let allowed = given.map(|(parameter, x)| Condition(parameter.allows(Num(x)).0));
        let sound = std::array::from_fn(|i| Num(allowed[i].continuous().select(given[i].1, 1.0)));
        given.into_iter().zip(allowed).fold(method(sound), |value, ((parameter, x), allowed)| {
            required(allowed, x, value, parameter.field, parameter.rule)
        })
    })
}

fn sum([whole, offset]: [Num<Var>; 2]) -> Int {
    whole.0.to_int() + offset.0.to_int()
}

/// Each call gives a new draw. A parameter may differ from item to item. One that breaks its rule
/// fails the item, as [a bad index](super::Table::get) does.
///
/// ```
/// use mithra::prelude::*;
///
/// // A year's claims: their number, and then the size of each.
/// let year = Kernel::trace(|k| {
///     let start = (k.poisson(k.param("rate", 3.0)), Var::from(0.0));
///     let more = |(left, _): (Int, Var)| left.gt(0);
///     k.repeat_while("claims", 1000, start, more, |(left, sum), _| (left - 1, sum + k.gamma(2.0, 50.0))).1
/// })?;
/// let mean = Job::over(0..100_000).apply(&year).aggregate(Mean).run(&mithra::auto())?;
/// assert!((mean.unwrap() - 300.0).abs() < 3.0);
/// # Ok::<(), mithra::Error>(())
/// ```
impl Tracer {
    /// An exponential, whose mean is 1 over the positive `rate`. It is made of one uniform.
    #[track_caller]
    pub fn exponential(&self, rate: impl Into<Var>) -> Var {
        let rate = rate.into();
        checked([(Parameter::RATE, rate)], |_| methods::exponential(&mut { self }, Num(rate)).0)
    }

    /// A gamma, whose mean is `shape * scale`. Both must be positive.
    #[track_caller]
    pub fn gamma(&self, shape: impl Into<Var>, scale: impl Into<Var>) -> Var {
        let scale = scale.into();
        let given = [(Parameter::SHAPE, shape.into()), (Parameter::SCALE, scale)];
        checked(given, |[shape, _]| methods::gamma(&mut { self }, shape, Num(scale)).0)
    }

    /// A beta, whose mean is `alpha / (alpha + beta)`. Both must be positive.
    #[track_caller]
    pub fn beta(&self, alpha: impl Into<Var>, beta: impl Into<Var>) -> Var {
        let given = [(Parameter::ALPHA, alpha.into()), (Parameter::BETA, beta.into())];
        checked(given, |[alpha, beta]| methods::beta(&mut { self }, alpha, beta).0)
    }

    /// A chi-squared. Its degrees of `freedom` must be positive, and need not be whole.
    #[track_caller]
    pub fn chi_squared(&self, freedom: impl Into<Var>) -> Var {
        checked([(Parameter::FREEDOM, freedom.into())], |[freedom]| {
            methods::chi_squared(&mut { self }, freedom).0
        })
    }

    /// A Student's t. Its degrees of `freedom` must be positive, and need not be whole.
    #[track_caller]
    pub fn student_t(&self, freedom: impl Into<Var>) -> Var {
        checked([(Parameter::FREEDOM, freedom.into())], |[freedom]| {
            methods::student_t(&mut { self }, freedom).0
        })
    }

    /// A Poisson count, whose `mean` must be from 0 to 1e15.
    #[track_caller]
    pub fn poisson(&self, mean: impl Into<Var>) -> Int {
        Int(checked([(Parameter::MEAN, mean.into())], |[mean]| {
            sum(methods::poisson(&mut { self }, mean)).0
        }))
    }

    /// The successes in 0 to 1e15 `trials`, each with a `chance` from 0 to 1.
    #[track_caller]
    pub fn binomial(&self, trials: impl Into<Int>, chance: impl Into<Var>) -> Int {
        let trials = trials.into();
        let given = [(Parameter::TRIALS, trials.to_var()), (Parameter::CHANCE, chance.into())];
        Int(checked(given, |[number, Num(chance)]| {
            let count =
                sum(methods::binomial(&mut { self }, number, Num(chance.min(1.0 - chance))));
            chance.gt(0.5).choose(trials - count, count).0
        }))
    }

    /// An integer from a range that is not empty, each with exactly the same chance.
    ///
    /// It is made of random bits of its own, which antithetic and quasi-random sampling leave alone.
    #[track_caller]
    pub fn integer(&self, range: Range<impl Into<Int>>) -> Int {
        let (start, end): (Int, Int) = (range.start.into(), range.end.into());
        trace::as_one_line(|| {
            // Lemire's (2019) method. Flipping the signs compares two integers as unsigned.
            let (span, below) = (end - start, |a: Int, b: Int| (a ^ i64::MIN).lt(b ^ i64::MIN));
            let bits = || Int(draw(Distribution::Word)) << 32 | Int(draw(Distribution::Word));
            let first = bits();
            let sound = self.when(below(first * span, span), first, |first| {
                // 2^64 modulo the span, by way of a half that is not negative.
                let twice = (-span).shr_unsigned(1) % span.max(1) * 2 + (-span & 1);
                let uneven =
                    span.lt(0).choose(-span, below(twice, span).choose(twice, twice - span));
                let uneven = uneven.equals(span).choose(0.into(), uneven);
                let rejected = |bits: Int| below(bits * span, uneven);
                self.repeat_while("integer", 64, first, rejected, |_, _| bits())
            });
            let rule = "its end must be above its start";
            let shown = end.to_var() - start.to_var();
            Int(required(
                start.lt(end),
                shown,
                (start + sound.mul_high(span)).0,
                "the length of the range of a random integer",
                rule,
            ))
        })
    }

    /// The place of one of `weights`, with a chance in proportion to it. They must be finite and not
    /// negative, and not all 0. Its cost does not grow with their number, which may be up to 2^24.
    #[track_caller]
    pub fn choice(&self, weights: &[f64]) -> Int {
        let total = match weights.len() {
            len @ 0x100_0001.. => {
                let field = "the number of a choice's weights";
                Err(crate::Error::invalid(field, len, "it must be at most 2^24"))
            }
            _ => total_weight(weights),
        };
        let [shares, aliases] = match total {
            Ok(total) => aliases(weights, total),
            Err(error) => {
                trace::refuse(error);
                [vec![1.0], vec![0.0]]
            }
        };
        let name = format!(
            "{OWNER}choice{:016x}",
            Digest::default().floats(weights.iter().copied()).finish()
        );
        trace::as_one_line(|| {
            let place = self.integer(0..shares.len());
            let [share, alias] = [("shares", shares), ("aliases", aliases)].map(|(part, table)| {
                self.table(&format!("{name}.{part}"), &table).clamped().get(place)
            });
            self.uniform().lt(share).choose(place, alias.to_int())
        })
    }

    /// The same for a few weights that the kernel computes, such as the rates of competing events. It
    /// is made of one uniform.
    #[track_caller]
    pub fn choice_among(&self, weights: impl IntoIterator<Item: Into<Var>>) -> Int {
        trace::as_one_line(|| {
            let (mut total, mut sums) = (Var::from(0.0), Vec::new());
            for weight in weights {
                let weight = weight.into();
                total += checked([(Parameter::WEIGHT, weight)], |_| weight);
                sums.push(total);
            }
            Int(checked([(Parameter::TOTAL, total)], |_| {
                let level = self.uniform() * total;
                let passed = sums.iter().map(|&sum| Var::from(sum.le(level) & sum.lt(total)));
                passed.sum::<Var>().to_int().0
            }))
        })
    }

    /// A point on the sphere of radius 1, evenly spread. It is made of two uniforms.
    #[track_caller]
    pub fn direction(&self) -> [Var; 3] {
        trace::as_one_line(|| methods::direction(&mut { self }).map(|x| x.0))
    }
}

/// Walker's tables: for each place, the chance that it stands, and the place that is taken otherwise.
fn aliases(weights: &[f64], total: f64) -> [Vec<f64>; 2] {
    let mut shares =
        Vec::from_iter(weights.iter().map(|weight| weight / total * weights.len() as f64));
    let (mut short, mut long): (Vec<_>, Vec<_>) = (0..shares.len()).partition(|&i| shares[i] < 1.0);
    // What rounding leaves over goes to the greatest, and so never to a weight of 0.
    let greatest = (0..weights.len()).max_by(|&i, &j| weights[i].total_cmp(&weights[j]));
    let mut aliases = vec![greatest.unwrap_or(0) as f64; shares.len()];
    while let (Some(&giver), Some(taker)) = (long.last(), short.pop()) {
        aliases[taker] = giver as f64;
        shares[giver] = (shares[giver] + shares[taker]) - 1.0;
        if shares[giver] < 1.0 {
            short.extend(long.pop());
        }
    }
    [shares, aliases]
}

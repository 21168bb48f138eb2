//! How each distribution is drawn, written once for kernels and for plain Rust.
//!
//! The parameters are valid by now. Each method keeps its digits at their extremes: none takes the
//! difference of two large logarithms.

use std::f64::consts::TAU;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::math::Real;
use crate::math::operation::{Binary, Ternary, Unary};

/// No method rejects a third of its tries, so this many never run out.
const TRIES: u32 = 64;
const LN_TAU: f64 = 1.837_877_066_409_345_5;
/// Below this mean, a count is found by a search from 0.
const SEARCHED: f64 = 10.0;

/// A number or a condition, plain or traced.
#[derive(Clone, Copy)]
pub(crate) struct Num<R>(pub(crate) R);

impl<R: Real> From<f64> for Num<R> {
    fn from(value: f64) -> Self {
        Self(R::literal(value))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<R: Real, T: Into<Self>> $trait<T> for Num<R> {
            type Output = Self;
            inlined! { fn $method(self, other: T) -> Self { self.with(Binary::$op, other) } }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);

impl<R: Real> Neg for Num<R> {
    type Output = Self;
    inlined! { fn neg(self) -> Self { self.of(Unary::Neg) } }
}

impl<R: Real> Not for Num<R> {
    type Output = Self;
    inlined! { fn not(self) -> Self { self.of(Unary::Not) } }
}

impl<R: Real> Num<R> {
    inlined! {
        fn of(self, op: Unary) -> Self { Self(self.0.call(op)) }
        fn with(self, op: Binary, other: impl Into<Self>) -> Self { Self(self.0.call_with(op, other.into().0)) }
        fn lt(self, other: impl Into<Self>) -> Self { self.with(Binary::Less, other) }
        fn le(self, other: impl Into<Self>) -> Self { self.with(Binary::AtMost, other) }
        fn ln(self) -> Self { self.of(Unary::Ln) }
        fn exp(self) -> Self { self.of(Unary::Exp) }
        fn sqrt(self) -> Self { self.of(Unary::Sqrt) }
        fn floor(self) -> Self { self.of(Unary::Floor) }
        fn inverse(self) -> Self { Self::from(1.0) / self }
        fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
            Self(self.0.call_with_two(Ternary::Select, yes.into().0, no.into().0))
        }
    }

    /// Horner's rule, highest power first.
    fn polynomial(self, coefficients: &[f64]) -> Self {
        coefficients[1..].iter().fold(coefficients[0].into(), |sum: Self, &next| sum * self + next)
    }
}

/// What a distribution's parameter is called, and what it may be.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) field: &'static str,
    pub(crate) rule: &'static str,
    /// If it has none it must be finite and positive. Otherwise it may be 0 too.
    most: Option<f64>,
}

impl Parameter {
    pub(crate) const RATE: Self = Self::positive("the exponential's rate");
    pub(crate) const SHAPE: Self = Self::positive("the gamma's shape");
    pub(crate) const SCALE: Self = Self::positive("the gamma's scale");
    pub(crate) const ALPHA: Self = Self::positive("the beta's alpha");
    pub(crate) const BETA: Self = Self::positive("the beta's beta");
    pub(crate) const FREEDOM: Self = Self::positive("the number of degrees of freedom");
    pub(crate) const MEAN: Self =
        Self::up_to("the Poisson's mean", 1e15, "it must be from 0 to 1e15");
    pub(crate) const TRIALS: Self =
        Self::up_to("the binomial's number of trials", 1e15, "it must be from 0 to 1e15");
    pub(crate) const CHANCE: Self =
        Self::up_to("the binomial's chance", 1.0, "it must be from 0 to 1");
    pub(crate) const WEIGHT: Self =
        Self::up_to("a choice's weight", f64::MAX, "it must be finite and not negative");
    pub(crate) const TOTAL: Self = Self::positive("the sum of a choice's weights");

    const fn positive(field: &'static str) -> Self {
        Self { field, rule: "it must be finite and positive", most: None }
    }

    const fn up_to(field: &'static str, most: f64, rule: &'static str) -> Self {
        Self { field, rule, most: Some(most) }
    }

    #[inline]
    pub(crate) fn allows<R: Real>(self, x: Num<R>) -> Num<R> {
        let (zero, finite) = (Num::from(0.0), x.lt(f64::INFINITY));
        self.most.map_or(zero.lt(x), |most| zero.le(x) & x.le(most)) & finite
    }
}

/// The draws and the control flow that the methods need.
pub(crate) trait Sampler: Sized {
    type Real: Real;

    fn uniform(&mut self) -> Num<Self::Real>;
    fn normal(&mut self) -> Num<Self::Real>;
    /// What `body` gives if the condition holds, and `otherwise` if not.
    fn when(
        &mut self,
        condition: Num<Self::Real>,
        otherwise: Num<Self::Real>,
        body: impl FnOnce(&mut Self) -> Num<Self::Real>,
    ) -> Num<Self::Real>;
    /// If `enter` holds, runs `body` for as long as it asks to go on.
    fn repeat<const N: usize>(
        &mut self,
        name_and_cap: (&str, u32),
        enter: Num<Self::Real>,
        state: [Num<Self::Real>; N],
        body: impl Fn(&mut Self, [Num<Self::Real>; N]) -> ([Num<Self::Real>; N], Num<Self::Real>),
    ) -> [Num<Self::Real>; N];
}

type N<S> = Num<<S as Sampler>::Real>;

pub(crate) fn exponential<S: Sampler>(sampler: &mut S, rate: N<S>) -> N<S> {
    sampler.uniform().ln() * -rate.inverse()
}

/// A gamma of scale 1, as g e^l: at a small shape it often underflows. The method is that of
/// Marsaglia and Tsang (2000).
fn long_gamma<S: Sampler>(sampler: &mut S, shape: N<S>) -> (N<S>, N<S>) {
    let small = shape.lt(1.0);
    let d = small.select(shape + 1.0, shape) - 1.0 / 3.0;
    let c = d.sqrt().inverse() * (1.0 / 3.0);
    let attempt = |sampler: &mut S| {
        let (z, u) = (sampler.normal(), sampler.uniform());
        let (t, squeeze) = (c * z, z * z * (z * z) * -0.0331 + 1.0);
        let rejected = sampler.when(squeeze.le(u), 0.0.into(), |_| {
            // ln(1 + t), less the first three terms of its series.
            let near = t
                * t
                * (t * t)
                * t.polynomial(&[
                    -1.0 / 10.0,
                    1.0 / 9.0,
                    -1.0 / 8.0,
                    1.0 / 7.0,
                    -1.0 / 6.0,
                    0.2,
                    -0.25,
                ]);
            let far = (t + 1.0).ln() - t * t.polynomial(&[1.0 / 3.0, -0.5, 1.0]);
            !u.ln().lt(d * 3.0 * t.of(Unary::Abs).lt(0.05).select(near, far))
        });
        ([(d * t) * t.polynomial(&[1.0, 3.0, 3.0]) + d], Num::from(0.0).lt(rejected))
    };
    let (first, rejected) = attempt(sampler);
    let [value] = sampler.repeat(("gamma", TRIES), rejected, first, |sampler, _| attempt(sampler));
    (
        value.with(Binary::Max, d * 1e-30),
        sampler.when(small, 0.0.into(), |sampler| sampler.uniform().ln() / shape),
    )
}

pub(crate) fn gamma<S: Sampler>(sampler: &mut S, shape: N<S>, scale: N<S>) -> N<S> {
    let (value, log) = long_gamma(sampler, shape);
    value * log.exp() * scale
}

pub(crate) fn chi_squared<S: Sampler>(sampler: &mut S, freedom: N<S>) -> N<S> {
    gamma(sampler, freedom * 0.5, 2.0.into())
}

pub(crate) fn beta<S: Sampler>(sampler: &mut S, alpha: N<S>, beta: N<S>) -> N<S> {
    let ((a, log_a), (b, log_b)) = (long_gamma(sampler, alpha), long_gamma(sampler, beta));
    let shrink = (-(log_a - log_b).of(Unary::Abs)).exp();
    let (a, b) = (log_a.lt(log_b).select(a * shrink, a), log_a.lt(log_b).select(b, b * shrink));
    a / (a + b)
}

pub(crate) fn student_t<S: Sampler>(sampler: &mut S, freedom: N<S>) -> N<S> {
    let (z, (value, log)) = (sampler.normal(), long_gamma(sampler, freedom * 0.5));
    z * (freedom * 0.5 / value).sqrt() * (log * -0.5).exp()
}

pub(crate) fn direction<S: Sampler>(sampler: &mut S) -> [N<S>; 3] {
    let (u, angle) = (sampler.uniform(), sampler.uniform() * TAU);
    let radius = (u * (-u + 1.0)).sqrt() * 2.0;
    [radius * angle.of(Unary::Cos), radius * angle.of(Unary::Sin), u * 2.0 - 1.0]
}

/// −ln of the chance that a Poisson of this `mean` is `gap` above it, after Loader (2000).
fn surprise<R: Real>(mean: Num<R>, gap: Num<R>) -> Num<R> {
    let count = (mean + gap).with(Binary::Max, 0.0);
    let (log, v) = (count.with(Binary::Max, 1e-30).ln(), gap / (count + mean));
    let series =
        (v * v).polynomial(&[1.0 / 13.0, 1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 0.2, 1.0 / 3.0]);
    let near = gap * v + count * 2.0 * (v * v * v) * series;
    let deviance = v.of(Unary::Abs).lt(0.05).select(near, count * (log - mean.ln()) - gap);
    let inverse = count.inverse();
    let stirling = (log + LN_TAU) * 0.5
        + inverse
            * (inverse * inverse).polynomial(&[
                -1.0 / 1680.0,
                1.0 / 1260.0,
                -1.0 / 360.0,
                1.0 / 12.0,
            ]);
    deviance
        + count.lt(16.0).select((count + 1.0).of(Unary::LnGamma) - count * log + count, stirling)
}

/// Where `enter` holds, a count by a search from 0, less `whole`. `ratio` gives the chance of a count
/// over that of the one before. What rounding leaves of the whole chance goes to `whole`.
fn search<S: Sampler>(
    sampler: &mut S,
    enter: N<S>,
    [first, whole]: [N<S>; 2],
    ratio: impl Fn(N<S>) -> N<S>,
) -> N<S> {
    let start = [0.0.into(), first, sampler.uniform() - first];
    let goes_on =
        |[_, chance, rest]: [N<S>; 3]| Num::from(0.0).lt(rest) & Num::from(1e-14).lt(chance);
    let [count, _, rest] = sampler.repeat(
        ("count", 128),
        enter & goes_on(start),
        start,
        |_, [count, chance, rest]| {
            let chance = chance * ratio(count + 1.0);
            let next = [count + 1.0, chance, rest - chance];
            (next, goes_on(next))
        },
    );
    rest.le(0.0).select(count - whole, 0.0)
}

/// The hat of Hörmann's (1993) transformed rejection.
struct Hat<R> {
    a: Num<R>,
    b: Num<R>,
    /// What is added before rounding down.
    centre: Num<R>,
    /// Below this, a central try is sure to be accepted.
    squeeze: Num<R>,
    height: Num<R>,
}

impl<R: Real> Hat<R> {
    /// Where `enter` holds, an offset within `bounds`, given the logarithm of each one's chance.
    fn sample<S: Sampler<Real = R>>(
        &self,
        sampler: &mut S,
        enter: Num<R>,
        bounds: [Num<R>; 2],
        otherwise: Num<R>,
        log_chance: impl Fn(Num<R>) -> Num<R>,
    ) -> Num<R> {
        let [offset] = sampler.repeat(("count", TRIES), enter, [otherwise], |sampler, _| {
            let (u, v) = (sampler.uniform() - 0.5, sampler.uniform());
            let edge = -u.of(Unary::Abs) + 0.5;
            let offset = ((self.a * 2.0 / edge + self.b) * u + self.centre).floor();
            let doubtful = edge.lt(0.07) | self.squeeze.lt(v);
            let accepted = sampler.when(doubtful, 1.0.into(), |_| {
                let level = (v * self.height / (self.a / (edge * edge) + self.b)).ln();
                bounds[0].le(offset) & offset.le(bounds[1]) & level.le(log_chance(offset))
            });
            ([offset], accepted.le(0.0))
        });
        offset
    }
}

/// The count is the sum of two whole numbers, since one might not hold it.
pub(crate) fn poisson<S: Sampler>(sampler: &mut S, mean: N<S>) -> [N<S>; 2] {
    let (whole, small) = (mean.floor(), mean.lt(SEARCHED));
    let (fraction, b) = (mean - whole, mean.sqrt() * 2.53 + 0.931);
    let searched = search(sampler, small, [(-mean).exp(), whole], |count| mean / count);
    let hat = Hat {
        a: b * 0.02483 - 0.059,
        b,
        centre: fraction + 0.43,
        squeeze: (b - 2.0).inverse() * -3.6224 + 0.9277,
        height: (b - 3.4).inverse() * 1.1328 + 1.1239,
    };
    let bounds = [-whole, f64::INFINITY.into()];
    [
        whole,
        hat.sample(sampler, !small, bounds, searched, |offset| -surprise(mean, offset - fraction)),
    ]
}

/// The same, for a `chance` of at most ½.
pub(crate) fn binomial<S: Sampler>(sampler: &mut S, trials: N<S>, chance: N<S>) -> [N<S>; 2] {
    let (mean, other) = (trials * chance, -chance + 1.0);
    let (whole, small, spread) = (mean.floor(), mean.lt(SEARCHED), (mean * other).sqrt());
    let (fraction, b, odds) = (mean - whole, spread * 2.53 + 1.15, chance / other);
    let none = (trials * (-chance).of(Unary::Ln1p)).exp();
    let searched =
        search(sampler, small, [none, whole], |count| (trials - count + 1.0) / count * odds);
    let hat = Hat {
        a: b * 0.0248 + chance * 0.01 - 0.0873,
        b,
        centre: fraction + 0.5,
        squeeze: b.inverse() * -4.2 + 0.92,
        height: (b.inverse() * 5.1 + 2.83) * spread,
    };
    let both = |offset: N<S>| {
        surprise(mean, offset - fraction) + surprise(trials - mean, fraction - offset)
    };
    let log_chance = |offset| both((fraction + chance).floor()) - both(offset);
    [whole, hat.sample(sampler, !small, [-whole, trials - whole], searched, log_chance)]
}

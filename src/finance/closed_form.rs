//! Exact prices under Black-Scholes and Merton's model, and implied volatility. They have the same bits on
//! every machine.
//!
//! ```
//! use mithra::finance::{BlackScholes, European, Kind, closed_form};
//!
//! let (model, call) = (BlackScholes::new(100.0, 0.05, 0.2)?, European::new(Kind::Call, 100.0, 1.0)?);
//! assert!((closed_form::greeks(&model, &call)?.delta - 0.636_830_651).abs() < 1e-9);
//! assert!((closed_form::implied_volatility(&model, &call, 10.450_583_572)? - 0.2).abs() < 1e-9);
//! # Ok::<(), mithra::Error>(())
//! ```

use super::rules::{TINY, dates, finite, not_negative, positive};
use super::{BarrierType, BlackScholes, European, Jumps, Kind};
use crate::math::{self, Real, exp, ln, ln_gamma, normal_cdf};
use crate::{Error, Result};

/// Black's formula, in plain Rust or in a kernel: the value of the right to swap `cash` and an `asset`, both
/// as present values. `spread` is the standard deviation of the asset's logarithm at expiry.
pub fn black<R: Real>(kind: Kind, asset: R, cash: R, spread: R) -> R {
    let (half, spread) = (R::literal(0.5), math::max(spread, R::literal(TINY)));
    let centre = math::ln(asset / math::max(cash, asset * R::literal(TINY))) / spread;
    let (upper, lower) = (centre + half * spread, centre - half * spread);
    match kind {
        Kind::Call => asset * math::normal_cdf(upper) - cash * math::normal_cdf(lower),
        Kind::Put => cash * math::normal_cdf(-lower) - asset * math::normal_cdf(-upper),
    }
}

/// A European option's price and derivatives, in the units of [`Pricing::with_greeks`](super::Pricing::with_greeks).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Greeks {
    /// The price.
    pub price: f64,
    /// By the spot.
    pub delta: f64,
    /// By that twice.
    pub gamma: f64,
    /// By the volatility.
    pub vega: f64,
    /// By the time that has passed.
    pub theta: f64,
    /// By the rate.
    pub rho: f64,
}

fn sign(kind: Kind) -> f64 {
    if kind == Kind::Call { 1.0 } else { -1.0 }
}

fn density(x: f64) -> f64 {
    exp(-0.5 * x * x) / std::f64::consts::TAU.sqrt()
}

/// The two arguments of the normal distribution in Black's formula, which are infinite with no `spread`.
fn distances([asset, cash, spread]: [f64; 3]) -> [f64; 2] {
    let centre = ln(asset / cash) / spread;
    [centre + 0.5 * spread, centre - 0.5 * spread]
}

/// The price and Greeks of a European option.
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`], and [`Error::Invalid`] at the money with no time or volatility left,
/// where the price has a kink.
pub fn greeks(model: &BlackScholes, option: &European) -> Result<Greeks> {
    let (price, present @ [asset, cash, spread]) =
        (model.closed_form(option)?, model.present(option)?);
    if option.has_expired() {
        return Ok(Greeks { price, delta: 0.0, gamma: 0.0, vega: 0.0, theta: 0.0, rho: 0.0 });
    }
    let ([upper, lower], sign, years) = (distances(present), sign(option.kind()), option.expiry());
    if upper.is_nan() {
        let rule =
            "it must not be the forward with no time or volatility left, where there are no Greeks";
        return Err(Error::invalid("strike", option.strike(), rule));
    }
    let (held, owed) =
        (sign * asset * normal_cdf(sign * upper), sign * cash * normal_cdf(sign * lower));
    let bend = if spread > 0.0 { asset * density(upper) / spread } else { 0.0 };
    Ok(Greeks {
        price,
        delta: held / model.spot(),
        gamma: bend / model.spot() / model.spot(),
        vega: bend * model.volatility() * years,
        theta: model.dividend() * held
            - model.rate() * owed
            - 0.5 * bend * model.volatility() * model.volatility(),
        rho: years * owed,
    })
}

/// The price of 1 paid at expiry if `option` ends in the money.
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`].
pub fn digital(model: &BlackScholes, option: &European) -> Result<f64> {
    let distance = sign(option.kind()) * distances(model.present(option)?)[1];
    let pays = !(distance.is_nan() || option.has_expired());
    Ok(if pays { exp(-model.rate() * option.expiry()) * normal_cdf(distance) } else { 0.0 })
}

/// The price of `option` on the geometric mean of evenly spaced `fixings`, after Kemna and Vorst (1990).
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`], and [`Error::Invalid`] for no fixings or too many.
pub fn geometric_asian(model: &BlackScholes, option: &European, fixings: u32) -> Result<f64> {
    let n = f64::from(dates("fixings", fixings)?);
    let (mean_time, variance) = ((n + 1.0) / (2.0 * n), model.volatility() * model.volatility());
    let own = variance * mean_time * (2.0 * n + 1.0) / (3.0 * n);
    let growth = (model.rate() - model.dividend() - 0.5 * variance) * mean_time + 0.5 * own;
    BlackScholes::new(model.spot(), model.rate(), own.sqrt())?
        .with_dividend(model.rate() - growth)?
        .closed_form(option)
}

/// The price of `option` with a barrier at `level` that is always watched, by reflection. The `rebate` is as
/// for [`Barrier::with_rebate`](super::Barrier::with_rebate).
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`], and [`Error::Invalid`] for a level, volatility or expiry that is not
/// positive, or for numbers at which the formula overflows or has no real value.
pub fn barrier(
    model: &BlackScholes,
    option: &European,
    kind: BarrierType,
    level: f64,
    rebate: f64,
) -> Result<f64> {
    use BarrierType::{DownIn, DownOut, UpIn};
    let (level, rebate, vanilla) =
        (positive("barrier", level)?, not_negative("rebate", rebate)?, model.closed_form(option)?);
    let (side, knocks_in) =
        (if let DownIn | DownOut = kind { 1.0 } else { -1.0 }, matches!(kind, DownIn | UpIn));
    let (spot, variance) = (model.spot(), positive("volatility", model.volatility())?.powi(2));
    let (years, gap) = (positive("expiry", option.expiry())?, ln(level / spot));
    if side * gap >= 0.0 {
        return Ok(if knocks_in { vanilla } else { rebate });
    }
    let (spread, lean) =
        ((variance * years).sqrt(), (model.rate() - model.dividend()) / variance - 0.5);
    // The asset, and 1, on the paths that end on the safe side of a price and never touch.
    let beyond = |price: f64| {
        [lean + 1.0, lean].map(|lean| {
            let from = |start: f64| {
                normal_cdf(side * ((start + ln(spot / price)) / spread + lean * spread))
            };
            from(0.0) - exp(2.0 * lean * gap) * from(2.0 * gap)
        })
    };
    let ([asset, cash, _], whole) = (model.present(option)?, beyond(level));
    let past_strike =
        if side * (option.strike() - level) > 0.0 { beyond(option.strike()) } else { whole };
    let sign = sign(option.kind());
    let [held, owed] =
        [0, 1].map(|i| if sign == side { past_strike[i] } else { whole[i] - past_strike[i] });
    let survivor = sign * (asset * held - cash * owed);

    let root = (lean * lean + 2.0 * model.rate() / variance).sqrt();
    let touch =
        |root: f64| exp((lean + root) * gap) * normal_cdf(side * (gap / spread + root * spread));
    let price = match knocks_in {
        true => vanilla - survivor + rebate * exp(-model.rate() * years) * whole[1],
        false if rebate > 0.0 => survivor + rebate * (touch(root) + touch(-root)),
        false => survivor,
    };
    let rule = "the closed form overflows, or has no real value, at these numbers: price it by Monte Carlo";
    let (field, value) =
        if root.is_nan() { ("rate", model.rate()) } else { ("volatility", model.volatility()) };
    price.is_finite().then_some(price.max(0.0)).ok_or_else(|| Error::invalid(field, value, rule))
}

/// The price of a European option when `jumps` are added to `model`, by Merton's (1976) series.
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`] and of [`Merton::new`](super::Merton::new), and [`Error::Invalid`] for
/// over a million jumps.
pub fn merton(model: &BlackScholes, jumps: Jumps, option: &European) -> Result<f64> {
    let (Jumps { intensity, mean, stddev }, [asset, cash, spread]) =
        (jumps.check()?, model.present(option)?);
    let (expected, gain) = (intensity * option.expiry(), mean + 0.5 * stddev * stddev);
    // Weighted by the asset, the count has another mean.
    let weighted = expected * exp(gain);
    if expected == 0.0 {
        return model.closed_form(option);
    } else if expected.max(weighted) > 1e6 {
        return Err(Error::invalid(
            "intensity",
            intensity,
            "it must give at most a million jumps by expiry",
        ));
    }
    let (most, sign) = (expected.max(weighted), sign(option.kind()));
    let terms = (0..(most + 12.0 * most.sqrt() + 40.0) as u32).map(f64::from).map(|n| {
        let chance = |mean: f64| exp(n * ln(mean) - mean - ln_gamma(n + 1.0));
        let spread = (spread * spread + n * stddev * stddev).sqrt().max(1e-15);
        let centre = (ln(asset / cash) + n * gain + expected - weighted) / spread;
        let [held, owed] = [0.5, -0.5].map(|half| normal_cdf(sign * (centre + half * spread)));
        sign * (asset * chance(weighted) * held - cash * chance(expected) * owed)
    });
    Ok(terms.sum())
}

/// The volatility at which `option` has this `price`. That of `model` is not used.
///
/// # Errors
///
/// Those of [`BlackScholes::closed_form`], and [`Error::Invalid`] at expiry or for a price that no volatility gives.
pub fn implied_volatility(model: &BlackScholes, option: &European, price: f64) -> Result<f64> {
    let (years, [asset, cash, _]) = (positive("expiry", option.expiry())?, model.present(option)?);
    let (least, most) =
        (option.kind().payoff(asset, cash), if option.kind() == Kind::Call { asset } else { cash });
    if !(least..most).contains(&finite("price", price)?) {
        let rule =
            format!("it must be at least {least}, its value at no volatility, and below {most}");
        return Err(Error::invalid("price", price, rule));
    } else if price == least {
        return Ok(0.0);
    }
    // By parity, the time value is the price of the option that is out of the money. Newton's steps on its
    // logarithm are kept within a bracket.
    let (kind, target) = (if asset < cash { Kind::Call } else { Kind::Put }, price - least);
    let (mut low, mut high, mut spread) =
        (0.0_f64, 80.0, (2.0 * ln(asset / cash).abs()).sqrt().clamp(0.1, 40.0));
    for _ in 0..200 {
        let found = black(kind, asset, cash, spread);
        *(if found < target { &mut low } else { &mut high }) = spread;
        let step =
            ln(target / found) * found / (asset * density(distances([asset, cash, spread])[0]));
        if step.abs() <= 1e-14 * spread || high - low <= 1e-15 * high {
            break;
        }
        spread = if low < spread + step && spread + step < high {
            spread + step
        } else {
            low.midpoint(high)
        };
    }
    Ok(spread / years.sqrt())
}

//! Heston's stochastic variance, by the martingale-corrected QE scheme of Andersen (2008).

use super::{Dynamics, Model, Move};
use crate::finance::rules::{TINY, dates, finite, not_negative, positive};
use crate::finance::{Forward, Inputs, Step};
use crate::{Error, Result, Var, math};

const DEFAULT_STEPS: u32 = 32;
/// Above this ratio of the next variance's variance to its squared mean, it may be zero.
const SWITCH: f64 = 1.5;
/// The scheme divides by κ and ξ. This is near enough to a zero of either, and still keeps digits.
const LEAST: f64 = 1e-6;

/// The process dv = κ (θ − v) dt + ξ √v dW.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variance {
    /// Today's variance: the square of a volatility.
    pub v0: f64,
    /// How fast it reverts.
    pub kappa: f64,
    /// The variance to which it reverts.
    pub theta: f64,
    /// Its own volatility.
    pub xi: f64,
    /// The correlation of W with the asset's motion.
    pub rho: f64,
}

/// One asset whose variance is random. Feller's condition need not hold. Vega is by √v0.
///
/// ```
/// use mithra::finance::{European, Heston, Kind, Pricing, Variance};
///
/// let variance = Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.3, rho: -0.7 };
/// let (model, call) = (Heston::new(100.0, 0.05, variance)?, European::new(Kind::Call, 100.0, 1.0)?);
/// let price = Pricing::new(model, &call).run(1 << 18, &mithra::auto())?.value;
/// assert!((price.mean - 10.394).abs() < 4.0 * price.stderr.unwrap());
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heston {
    spot: f64,
    rate: f64,
    dividend: f64,
    dynamics: StochasticVariance,
}

/// The dynamics of [`Heston`], for any [`Forward`]. Its one state is the variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StochasticVariance {
    variance: Variance,
    steps_a_year: u32,
}

impl Heston {
    /// An asset that pays no dividend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless all are finite, `spot` is positive, `rho` is from −1 to 1 and the
    /// rest of `variance` is not negative.
    pub fn new(spot: f64, rate: f64, variance: Variance) -> Result<Self> {
        let dynamics = StochasticVariance::new(variance)?;
        let (spot, rate) = (positive("spot", spot)?, finite("rate", rate)?);
        Ok(Self { spot, rate, dividend: 0.0, dynamics })
    }

    /// The same asset with a dividend yield, which may be negative.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is finite.
    pub fn with_dividend(self, dividend: f64) -> Result<Self> {
        Ok(Self { dividend: finite("dividend", dividend)?, ..self })
    }

    /// Takes at least this many time steps in a year, in 4/κ years, and on any path. The default
    /// is 32. More are taken where a high ξ, or a tolerance, needs them.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for 0, or more than [`MAX_STEPS`](crate::finance::MAX_STEPS).
    pub fn with_steps_a_year(self, steps: u32) -> Result<Self> {
        Ok(Self { dynamics: self.dynamics.with_steps_a_year(steps)?, ..self })
    }
}

impl StochasticVariance {
    /// Checks the process.
    ///
    /// # Errors
    ///
    /// As for [`Heston::new`].
    pub fn new(variance: Variance) -> Result<Self> {
        let Variance { v0, kappa, theta, xi, rho } = variance;
        for (field, value) in [("v0", v0), ("kappa", kappa), ("theta", theta), ("xi", xi)] {
            not_negative(field, value)?;
        }
        if !(-1.0..=1.0).contains(&rho) {
            return Err(Error::invalid("rho", rho, "it must be from -1 to 1"));
        }
        Ok(Self { variance, steps_a_year: DEFAULT_STEPS })
    }

    /// See [`Heston::with_steps_a_year`].
    ///
    /// # Errors
    ///
    /// As there.
    pub fn with_steps_a_year(self, steps: u32) -> Result<Self> {
        Ok(Self { steps_a_year: dates("steps a year", steps)?, ..self })
    }

    /// The parameters κ, θ, ρ and ξ.
    fn parameters(&self, inputs: &Inputs<'_>) -> [Var; 4] {
        let Variance { kappa, theta, rho, xi, .. } = self.variance;
        // With no ξ to speak of, the correlation means nothing, and dividing by ξ would only add noise.
        let rho = if xi < LEAST { 0.0 } else { rho };
        [("kappa", kappa.max(LEAST)), ("theta", theta), ("rho", rho), ("xi", xi.max(LEAST))]
            .map(|(name, value)| inputs.param(name, value))
    }

    /// How many times in `years` the variance's noise could use up all that it starts with and is fed.
    fn turnover(&self, years: f64) -> f64 {
        let Variance { v0, kappa, theta, xi, .. } = self.variance;
        let supply = v0 + kappa * theta * years;
        if supply > 0.0 { xi * xi * years / supply } else { 0.0 }
    }
}

impl Dynamics for StochasticVariance {
    fn volatility(&self) -> f64 {
        self.variance.v0.max(self.variance.theta).sqrt()
    }

    fn factors(&self) -> usize {
        1
    }

    fn start(&self, inputs: &Inputs<'_>) -> Vec<Var> {
        let _ = self.parameters(inputs);
        vec![inputs.param("volatility", self.variance.v0.sqrt()).powi(2)]
    }

    fn reads_price(&self) -> bool {
        false
    }

    /// The fewest steps that keep the bias of an option at the money within 0.2%.
    fn steps(&self, years: f64) -> u64 {
        let (Variance { kappa, rho, .. }, asked) = (self.variance, f64::from(self.steps_a_year));
        let for_noise = (3.0 - 1.4 * rho * rho) * self.turnover(years);
        (asked * years.max(1.0).max(0.25 * kappa * years))
            .max(for_noise * (asked / f64::from(DEFAULT_STEPS)).min(1.0))
            .ceil() as u64
    }

    /// The most that `steps` may bias a payoff by, in its standard deviations. The constants bound
    /// what was found against Fourier prices of options and digitals, at all usual strikes.
    fn bias(&self, years: f64, steps: u64) -> f64 {
        let (Variance { kappa, rho, .. }, steps) = (self.variance, steps as f64);
        let (noise, reversion) = (self.turnover(years) / steps, kappa * years / steps);
        (0.02 + 0.06 * rho * rho) * noise * noise.sqrt() + 0.1 * reversion * reversion
    }

    fn watching(&self, years: f64, steps: u64) -> (u64, f64) {
        let turnover = self.turnover(years);
        let steps = if turnover > 0.04 * steps as f64 { steps.saturating_mul(2) } else { steps };
        (steps, 0.02 * turnover / steps as f64)
    }

    /// Whether the price's variance is infinite by `years`, or nearly: its moment of order 2.5 has
    /// exploded. The time of that is from Andersen and Piterbarg (2007).
    fn has_heavy_tail(&self, years: f64) -> bool {
        let (Variance { kappa, xi, rho, .. }, order) = (self.variance, 2.5);
        let pull = kappa - rho * xi * order;
        let discriminant = pull * pull - xi * xi * order * (order - 1.0);
        let root = discriminant.abs().sqrt();
        let angle = 0.5 * root * years;
        // Each is the denominator of the Riccati equation's solution, which starts out positive.
        if discriminant < 0.0 {
            angle >= std::f64::consts::PI
                || root * math::cos(angle) + pull * math::sin(angle) <= 0.0
        } else {
            pull < 0.0 && (root + pull) + (root - pull) * math::exp(-2.0 * angle) <= 0.0
        }
    }

    fn variance_slope(&self, inputs: &Inputs<'_>) -> Option<Var> {
        let [.., rho, xi] = self.parameters(inputs);
        Some(rho * xi)
    }

    /// The names follow Andersen's.
    fn step(&self, step: &Step<'_>, state: &mut [Var]) -> Move {
        let (v, z, dt) = (state[0], step.normal(0), step.dt());
        let [kappa, theta, rho, xi] = self.parameters(step);

        // The next variance matches its true mean m and variance s2.
        let decay = (-kappa * dt).exp();
        let m = (v * decay + theta * (1.0 - decay)).max(TINY);
        let noise = xi * xi * (1.0 - decay) / kappa;
        let half_s2 = v * (0.5 * noise * decay) + 0.25 * theta * noise * (1.0 - decay);
        let half_psi = (half_s2 / (m * m)).max(TINY);
        let quadratic = half_psi.le(0.5 * SWITCH);

        // Division is slow, so the two cases share one. In the quadratic case, a b² is m c and a is
        // m e. In the other, `share` is the chance that it is not zero, and m / `share` its mean then.
        let c = (1.0 - half_psi).max(1.0 - 0.5 * SWITCH).sqrt();
        let size = half_psi + 0.5;
        let share = 1.0 / quadratic.select(1.0 + c, size);
        let e = half_psi * share;
        let exponential = -size * ((-z).normal_cdf() * size).ln();
        let square = ((c * e).sqrt() * 2.0 + e * z) * z + c;
        let next = quadratic.select(square, exponential).max(0.0) * m;
        state[0] = next;

        let (k2, k3) =
            (0.5 * dt * (kappa * rho / xi - 0.5) + rho / xi, 0.5 * dt * (1.0 - rho * rho));
        let big_a = k2 + 0.5 * k3;
        // The correction is −ln E[e^(A v')], wherever that is finite.
        let scaled = big_a * m;
        let room = 1.0 - scaled * quadratic.select(e + e, size);
        let inverse_room = 1.0 / room;
        let log = quadratic.select(inverse_room, 1.0 - share + share * inverse_room).ln();
        let correction = quadratic.select(scaled * c * inverse_room + 0.5 * log, log);
        let plain = (k2 - 2.0 * rho / xi) * v - rho * kappa * theta * dt / xi;
        let start = room.gt(0.0).select(-0.5 * k3 * v - correction, plain);
        Move {
            drift: step.growth() + start + k2 * next,
            spread: (k3 * (v + next)).max(TINY * TINY).sqrt(),
            variance: 0.5 * dt * (v + next),
        }
    }
}

impl From<Heston> for Model {
    fn from(Heston { spot, rate, dividend, dynamics }: Heston) -> Self {
        let forward = Forward::new(spot, rate).and_then(|forward| forward.with_dividend(dividend));
        Self::new(forward.expect("they were checked"), dynamics)
    }
}

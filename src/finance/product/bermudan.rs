//! Calls and puts that can be exercised early, on any model.

use super::{European, Product};
use crate::finance::{Dates, Market, Offer};
use crate::{Result, Var};

/// A call or a put that can be exercised at any one of its dates. For another payoff, or a basis of your
/// own, see [`Market::exercise`], which says how it is priced.
///
/// ```
/// use mithra::finance::*;
///
/// let put = Bermudan::new(European::new(Kind::Put, 40.0, 1.0)?, 50)?;
/// let price = Pricing::new(BlackScholes::new(36.0, 0.06, 0.2)?, &put).run(1 << 16, &mithra::auto())?.value;
/// assert!((price.mean - 4.478).abs() < 0.04);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bermudan<D = u32> {
    option: European,
    dates: D,
}

impl<D: Dates> Bermudan<D> {
    /// At a count of evenly spaced [dates](Dates), or at those of a schedule. It is taken not to have been
    /// exercised at any that are past.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) for no dates, more than
    /// [`MAX_STEPS`](crate::finance::MAX_STEPS), or a schedule that does not end at expiry.
    pub fn new(option: European, exercise_dates: D) -> Result<Self> {
        exercise_dates.timing().check("exercise_dates", option.expiry())?;
        Ok(Self { option, dates: exercise_dates })
    }
}

impl<D: Dates> Product for Bermudan<D> {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let (market, timing) = (&market.for_product(self), self.dates.timing());
        let _ = market.single_asset("a Bermudan option; use `Market::exercise`");
        if self.option.has_expired() || timing.has_expired() {
            return 0.0.into();
        }
        let (kind, strike) = (self.option.kind(), self.option.traced_strike(market));
        market.exercise(timing, (), |(), date| ((), Offer::new(kind.payoff(date.price(), strike))))
    }
}

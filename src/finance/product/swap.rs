//! Interest-rate swaps, and the right to enter one.

use std::fmt;
use std::str::FromStr;

use super::Product;
use crate::finance::rules::{finite, one_each, positive};
use crate::finance::{Fixing, Market, Offer, Schedule, Standing};
use crate::{Error, Result, Var};

/// Dates within this many years, or 5 minutes, are one. A single can still tell that apart.
const SAME: f64 = 1e-5;

/// Which leg of a swap one pays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Pays the fixed rate.
    Payer,
    /// Receives it.
    Receiver,
}

impl FromStr for Side {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "payer" => Ok(Self::Payer),
            "receiver" => Ok(Self::Receiver),
            _ => Err(Error::invalid(
                "kind",
                format_args!("{text:?}"),
                "it must be payer or receiver",
            )),
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Payer { "payer" } else { "receiver" })
    }
}

/// A fixed rate against the floating one, on the model's one curve. Each period's floating rate is fixed at
/// its start, and both legs pay at its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Swap {
    /// Negative for a receiver.
    notional: f64,
    rate: f64,
    dates: Schedule,
    accruals: Vec<f64>,
}

impl Swap {
    /// Its `dates` are its start, and then the end of each period. If it started before today, they need a
    /// past fixing: the floating rate of the period that is running, or of each so far.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a number that is not finite, a notional that is not positive, fewer than two
    /// dates, or a past fixing that is missing or has no period.
    pub fn new(side: Side, notional: f64, fixed_rate: f64, dates: Schedule) -> Result<Self> {
        if dates.times().len() < 2 {
            return Err(Error::invalid(
                "dates",
                "a list of 1",
                "it must have the start, and the end of each period",
            ));
        }
        if dates.past_dates() > 0 && !dates.has_expired() && dates.given_fixings().len() != 1 {
            dates.past_fixings()?;
        }
        if let (0, [fixing, ..]) = (dates.past_dates(), dates.given_fixings()) {
            let rule =
                "it must be empty, as the swap's first date is not before the valuation date";
            return Err(Error::invalid("past_fixings", fixing, rule));
        }
        let notional =
            positive("notional", notional)? * if side == Side::Payer { 1.0 } else { -1.0 };
        let accruals = dates.times().windows(2).map(|period| period[1] - period[0]).collect();
        Ok(Self { notional, rate: finite("strike", fixed_rate)?, dates, accruals })
    }

    /// The same with the years that each period counts for, as by another day count than its dates'.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless there is a positive one for each period.
    pub fn with_accruals(self, accruals: &[f64]) -> Result<Self> {
        one_each("accruals", accruals, (self.accruals.len(), "periods"), positive)?;
        Ok(Self { accruals: accruals.into(), ..self })
    }

    /// The starts of the periods that are yet to be fixed, if there are any.
    fn resets(&self) -> Option<Schedule> {
        Schedule::new(self.dates.remaining().split_last()?.1).ok()
    }

    /// For each date from today on, the start and the accrual of the period that it ends.
    fn periods(&self) -> [Vec<f64>; 2] {
        let ends = self.dates.past_dates()..self.dates.times().len();
        let period = |end: usize| {
            end.checked_sub(1)
                .map_or((f64::MAX, 0.0), |i| (self.dates.times()[i], self.accruals[i]))
        };
        let (starts, accruals) = ends.map(period).unzip();
        [starts, accruals]
    }

    /// What the period that is running today will pay, on a notional of 1.
    fn running(&self, market: &Market<'_>) -> Var {
        let fixing = self.dates.given_fixings().last().filter(|_| self.dates.past_dates() > 0);
        fixing.map_or(0.0.into(), |&fixing| {
            (fixing - market.term("product.strike", self.rate)) * self.periods()[1][0]
        })
    }

    /// Its value at a `date`: that of the periods which start then or later, and of what the one before them
    /// will pay if that is `running`. That is counted up to and on its last day if it is still `owed`.
    fn rest(&self, market: &Market<'_>, date: &Fixing, running: Var, owed: bool) -> Var {
        let (ends, now, [starts, accruals]) =
            (self.dates.remaining(), market.years_to(date), self.periods());
        let [times, starts, accruals] =
            [ends, &starts, &accruals].map(|all| market.table("swap.dates", all).clamped());
        let rate = market.term("product.strike", self.rate);
        let sum = market.tracer().repeat(ends.len() as u32, Var::from(0.0), |sum, i| {
            let (end, start, accrual) = (times.get(i), starts.get(i), accruals.get(i));
            // The floating leg of a period is worth 1 at its start, less 1 at its end.
            let opens = end.ge(now - SAME) & i.lt(ends.len() - 1);
            let is_due = end.gt(if owed { now - SAME } else { now + SAME });
            let closes =
                start.ge(now - SAME).select(-(1.0 + rate * accrual), is_due.select(running, 0.0));
            let amount = Var::from(opens) + accrual.gt(0.0).select(closes, 0.0);
            sum + end.ge(now - SAME).select(amount * market.bonds(date, ends, i), 0.0)
        });
        self.notional * sum
    }
}

impl Product for Swap {
    fn expiry(&self) -> f64 {
        self.dates.expiry()
    }

    /// Today's curve gives it, whatever the path.
    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        if self.dates.has_expired() {
            return 0.0.into();
        }
        let running = self.running(market);
        if let Some(resets) = self.resets().filter(|_| market.method.exposing) {
            let (ledger, ends) =
                (market.ledger(&resets, Standing::new([running])), self.dates.remaining());
            let (rate, accruals) = (
                market.term("product.strike", self.rate),
                market.table("swap.dates", &self.periods()[1]),
            );
            market.walk(&resets, (), |(), date| {
                let next = date.turn() + 1.0;
                let floating = 1.0 / market.bonds(date, ends, next) - 1.0;
                ledger.note(date, || Standing::new([floating - rate * accruals.get(next)]));
            });
        }
        self.rest(market, &market.today(), running, true)
    }

    fn worth(&self, market: &Market<'_>, date: &Fixing, variables: &[Var]) -> Option<Var> {
        let running = || variables.first().copied().unwrap_or_else(|| self.running(market));
        Some(if self.dates.has_expired() {
            0.0.into()
        } else {
            self.rest(market, date, running(), false)
        })
    }
}

/// The right to enter what is left of a swap, at the start of one of its periods.
///
/// ```
/// use mithra::finance::*;
///
/// let swap = Swap::new(Side::Receiver, 100.0, 0.035, Schedule::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?)?;
/// let model = HullWhite::new(0.1, 0.015)?.on(ZeroCurve::flat(0.03)?);
/// let price = Pricing::new(model, &Swaption::bermudan(swap)).run(1 << 18, &mithra::auto())?.value;
/// assert!((price.mean - 4.120).abs() < 0.03);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Swaption {
    swap: Swap,
    /// Those from today on, if any are left.
    dates: Option<Schedule>,
}

impl Swaption {
    /// At the swap's start only.
    pub fn european(swap: Swap) -> Self {
        let start = Schedule::new(&swap.dates.times()[..1]).ok();
        Self { dates: start.filter(|start| !start.has_expired()), swap }
    }

    /// At the start of any period. It is taken not to have been exercised at any that are past.
    pub fn bermudan(swap: Swap) -> Self {
        Self { dates: swap.resets(), swap }
    }
}

impl Product for Swaption {
    fn expiry(&self) -> f64 {
        self.dates.as_ref().map_or(0.0, Schedule::expiry)
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let (market, zero) = (&market.for_product(self), Var::from(0.0));
        self.dates.as_ref().map_or(zero, |dates| {
            market.exercise(dates, (), |(), date| {
                (
                    (),
                    Offer::new(self.swap.rest(market, date, zero, false))
                        .with_variables(date.state()),
                )
            })
        })
    }
}

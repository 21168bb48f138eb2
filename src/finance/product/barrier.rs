//! Options that start or end when the price touches a level.

use std::fmt;
use std::str::FromStr;

use super::{European, Kind, Product};
use crate::finance::rules::{not_negative, positive};
use crate::finance::schedule::Timing;
use crate::finance::{Dates, Market, Standing};
use crate::{Error, Result, Var};

/// On which side of the spot a barrier lies, and what touching it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BarrierType {
    /// Below, and it starts the option.
    DownIn,
    /// Below, and it ends the option.
    DownOut,
    /// Above, and it starts the option.
    UpIn,
    /// Above, and it ends the option.
    UpOut,
}

impl BarrierType {
    const NAMES: [(Self, &'static str); 4] = [
        (Self::DownIn, "down-in"),
        (Self::DownOut, "down-out"),
        (Self::UpIn, "up-in"),
        (Self::UpOut, "up-out"),
    ];
}

/// Reads `down-in`, and spellings such as `Down and In`.
impl FromStr for BarrierType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let letters = |text: &str| {
            text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "").replace("and", "")
        };
        let known = Self::NAMES.into_iter().find(|(_, name)| letters(name) == letters(text));
        let unknown = || {
            Error::invalid(
                "barrier_type",
                format_args!("{text:?}"),
                "it must be down-in, down-out, up-in or up-out",
            )
        };
        known.map(|(kind, _)| kind).ok_or_else(unknown)
    }
}

impl fmt::Display for BarrierType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

/// A European option with one barrier. A price at or past the barrier touches it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier<D = u32> {
    option: European,
    kind: BarrierType,
    level: f64,
    dates: Option<D>,
    rebate: f64,
    /// Whether it was touched before today.
    touched: bool,
}

impl Barrier {
    /// Watched at all times. A path is weighted by the chance that it did not touch between its
    /// steps, which is exact under Black-Scholes.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the level is finite and positive.
    pub fn continuous(option: European, kind: BarrierType, level: f64) -> Result<Self> {
        Self::watched(option, kind, level)
    }
}

impl<D: Dates> Barrier<D> {
    /// Watched at a count of evenly spaced [dates](Dates) and today, or at those of a schedule.
    ///
    /// # Errors
    ///
    /// As for `continuous`; for no dates, more than [`MAX_STEPS`](crate::finance::MAX_STEPS) or a schedule
    /// that does not end at expiry; and for a missing past fixing, unless an earlier one has touched.
    pub fn discrete(
        option: European,
        kind: BarrierType,
        level: f64,
        monitoring_dates: D,
    ) -> Result<Self> {
        monitoring_dates.timing().check("monitoring_dates", option.expiry())?;
        let mut barrier = Self::watched(option, kind, level)?;
        if let Timing::At(schedule) = monitoring_dates.timing() {
            barrier = barrier.after(schedule.given_fixings())?;
            if !(barrier.touched || schedule.has_expired()) {
                schedule.past_fixings()?;
            }
        }
        Ok(Self { dates: Some(monitoring_dates), ..barrier })
    }

    fn watched(option: European, kind: BarrierType, level: f64) -> Result<Self> {
        Ok(Self {
            option,
            kind,
            level: positive("barrier", level)?,
            dates: None,
            rebate: 0.0,
            touched: false,
        })
    }

    /// The same after these earlier `prices`, such as the highest so far. If one has touched the barrier, a
    /// knock-in has started, and a knock-out has ended and paid its rebate.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a price that is negative or not finite.
    pub fn after(mut self, prices: &[f64]) -> Result<Self> {
        for (i, &price) in prices.iter().enumerate() {
            self.touched |= self.is_touched_by(not_negative(&format!("past_fixings[{i}]"), price)?);
        }
        Ok(self)
    }

    /// 1 if the safe side is above the barrier, and −1 if it is below.
    fn side(&self) -> f64 {
        if let BarrierType::DownIn | BarrierType::DownOut = self.kind { 1.0 } else { -1.0 }
    }

    fn is_touched_by(&self, price: f64) -> bool {
        self.side() * (price - self.level) <= 0.0
    }

    fn is_watched_today(&self) -> bool {
        match self.dates.as_ref().map(D::timing) {
            Some(Timing::At(schedule)) => schedule.remaining().first() == Some(&0.0),
            _ => true,
        }
    }

    /// The same with a rebate. A knock-out pays it when the barrier is touched, and a knock-in that
    /// never starts pays it at expiry.
    ///
    /// ```
    /// use mithra::finance::*;
    ///
    /// let model = BlackScholes::new(100.0, 0.08, 0.25)?.with_dividend(0.04)?;
    /// let call = European::new(Kind::Call, 90.0, 0.5)?;
    /// let barrier = Barrier::continuous(call, BarrierType::DownOut, 95.0)?.with_rebate(3.0)?;
    /// let price = Pricing::new(model, &barrier).run(1 << 18, &mithra::auto())?.value;
    /// assert!((price.mean - 9.0246).abs() < 4.0 * price.stderr.unwrap());
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it is negative or not finite.
    pub fn with_rebate(self, rebate: f64) -> Result<Self> {
        Ok(Self { rebate: not_negative("rebate", rebate)?, ..self })
    }
}

impl<D: Dates + 'static> Product for Barrier<D> {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let (side, knocks_in) =
            (self.side(), matches!(self.kind, BarrierType::DownIn | BarrierType::UpIn));
        let (market, zero) = (&market.for_product(self), Var::from(0.0));
        let (spot, timing) =
            (market.single_asset("a barrier option"), self.dates.as_ref().map(D::timing));
        if self.option.has_expired() || timing.is_some_and(Timing::has_expired) {
            return zero;
        }
        let rebate = (self.rebate > 0.0 && !self.touched)
            .then(|| market.term("product.rebate", self.rebate));
        // An option that pays only beyond its barrier has touched it whenever it pays.
        let pays_toward = (self.option.kind() == Kind::Put) == (side > 0.0);
        let none_survives = pays_toward && self.is_touched_by(self.option.strike());
        let touched =
            self.touched || self.is_watched_today() && self.is_touched_by(market.forward().spot());
        if touched || none_survives && rebate.is_none() {
            // What is paid today is no part of any later value.
            let today = rebate.filter(|_| !market.method.exposing).unwrap_or(zero);
            return if knocks_in { self.option.value_as(self, market) } else { today };
        }

        let level = market.level(market.term("product.barrier", self.level), side);
        // An upper barrier cuts a heavy tail off by itself.
        let by_parity = side > 0.0 && self.option.needs_parity(market);
        let watch = match timing {
            None => market.watch_always(rebate.is_some() && !knocks_in),
            Some(timing) => market.watch_at(timing, !by_parity),
        };
        let ledger = market.watch_ledger(&watch, Standing::new([]));
        // Today's value of 1 paid at the touch, and the share of the forward that goes with such paths.
        let path = market.survive(level, &watch, [zero; 2], |[paid, lost], date, chances| {
            let discount =
                chances.growth.map_or(date.discount(), |growth| date.discount() * growth);
            let asset = date.growth() / date.mean_return();
            let sums = [paid + chances.touch * discount, lost + chances.touch * asset];
            ledger.note(date, || Standing {
                paid: rebate.filter(|_| !knocks_in).map_or(zero, |rebate| rebate * sums[0]),
                alive: chances.alive.gt(0.0),
                variables: Vec::new(),
            });
            sums
        });
        let ([touch_discount, asset_lost], chance, end) = (path.state, path.alive, &path.end);
        let survivor = if by_parity {
            // This form takes most of a path's deviation away, and none of the bias.
            market.findings.bias.update(|bias| 20.0 * bias);
            let asset = spot * end.mean_return() * (1.0 - asset_lost);
            self.option.by_parity(market, end.price(), zero, end) * chance + end.discount() * asset
        } else {
            self.option.exercised(market, end.price(), end) * chance
        };
        let (option, rebated) = match knocks_in {
            true => (
                self.option.at_end(market, &market.own_end(&watch, &path)) - survivor,
                end.discount() * chance,
            ),
            false => (survivor, touch_discount),
        };
        let averaged =
            timing.is_none() || market.wants_smooth() || self.option.needs_parity(market);
        market.result(self, rebate.map_or(option, |rebate| option + rebate * rebated), averaged)
    }

    fn spot_room(&self, spot: f64) -> f64 {
        // At the barrier itself it has been touched, and the value has one form whatever the bump.
        let room = (spot - self.level).abs();
        if room > 0.0 && self.is_watched_today() && !self.touched { room } else { f64::INFINITY }
    }
}

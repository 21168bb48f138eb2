//! Options that start or end when the price touches a level.

use std::fmt;
use std::str::FromStr;

use super::survival::{Level, Survival};
use super::{European, Kind, Product};
use crate::finance::Market;
use crate::finance::rules::{dates, not_negative, positive};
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

/// A European option with one barrier. A spot at or past the barrier touches it today.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    option: European,
    kind: BarrierType,
    level: f64,
    dates: Option<u32>,
    rebate: f64,
}

impl Barrier {
    /// Watched at all times. A path is weighted by the chance that it did not touch between its
    /// steps, which is exact under Black-Scholes.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the level is finite and positive.
    pub fn continuous(option: European, kind: BarrierType, level: f64) -> Result<Self> {
        Ok(Self { option, kind, level: positive("barrier", level)?, dates: None, rebate: 0.0 })
    }

    /// Watched today and at evenly spaced dates, the last at expiry.
    ///
    /// # Errors
    ///
    /// As for `continuous`, and for no dates or more than [`MAX_STEPS`](crate::finance::MAX_STEPS).
    pub fn discrete(
        option: European,
        kind: BarrierType,
        level: f64,
        monitoring_dates: u32,
    ) -> Result<Self> {
        Ok(Self {
            dates: Some(dates("monitoring_dates", monitoring_dates)?),
            ..Self::continuous(option, kind, level)?
        })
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

impl Product for Barrier {
    fn expiry(&self) -> f64 {
        self.option.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        use BarrierType::*;
        let (side, knocks_in) = (
            if let DownIn | DownOut = self.kind { 1.0 } else { -1.0 },
            matches!(self.kind, DownIn | UpIn),
        );
        let market = &market.for_product(self);
        let (k, spot) = (market.tracer(), market.single_asset("a barrier option").spot);
        let rebate = (self.rebate > 0.0).then(|| k.param("product.rebate", self.rebate));
        // An option that pays only beyond its barrier has touched it whenever it pays.
        let pays_toward = (self.option.kind() == Kind::Put) == (side > 0.0);
        let passed = |price: f64| side * (price - self.level) <= 0.0;
        let none_survives = pays_toward && passed(self.option.strike());
        if passed(market.model().assets[0].spot) || none_survives && rebate.is_none() {
            return if knocks_in {
                self.option.value(market)
            } else {
                rebate.unwrap_or(0.0.into())
            };
        }
        let level = Level { log: (k.param("product.barrier", self.level) / spot).ln(), side };
        // An upper barrier cuts a heavy tail off by itself.
        let by_parity = side > 0.0 && self.option.needs_parity(market);
        let Survival { chance, log, end, touch_discount, asset_lost } = match self.dates {
            None => level.by_bridge(market, rebate.is_some() && !knocks_in),
            Some(dates) if market.wants_smooth() && !by_parity => level.by_bending(market, dates),
            Some(dates) => level.by_count(market, dates),
        };
        let survivor = if by_parity {
            // This form takes most of a path's deviation away, and none of the bias.
            market.findings.bias.update(|bias| 20.0 * bias);
            let asset = spot * market.mean_return(end.time()) * (1.0 - asset_lost);
            self.option.by_parity(market, end.price(), 0.0.into(), &end) * chance
                + end.discount() * asset
        } else {
            self.option.exercised(market, spot * log.exp(), &end) * chance
        };
        let (option, rebated) = match knocks_in {
            true => (self.option.at_end(market, &end) - survivor, end.discount() * chance),
            false => (survivor, touch_discount),
        };
        let averaged =
            self.dates.is_none() || market.wants_smooth() || self.option.needs_parity(market);
        market.result(self, rebate.map_or(option, |rebate| option + rebate * rebated), averaged)
    }

    fn spot_room(&self, spot: f64) -> f64 {
        // At the barrier itself it has been touched, and the value has one form whatever the bump.
        Some((spot - self.level).abs()).filter(|&room| room > 0.0).unwrap_or(f64::INFINITY)
    }
}

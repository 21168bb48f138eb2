//! Options that start or end when the price touches a level.

use std::fmt;
use std::str::FromStr;

use super::{European, Kind, Product};
use crate::finance::formula::TINY;
use crate::finance::rules::{dates, positive};
use crate::finance::{Fixing, Market};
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

/// A European option with one barrier and no rebate. A spot at or past the barrier has touched it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    option: European,
    kind: BarrierType,
    level: f64,
    dates: Option<u32>,
}

impl Barrier {
    /// Watched at all times. A path is weighted by the chance that it did not touch between its
    /// steps, which is exact under Black-Scholes.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the level is finite and positive.
    pub fn continuous(option: European, kind: BarrierType, level: f64) -> Result<Self> {
        Ok(Self { option, kind, level: positive("barrier", level)?, dates: None })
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
}

/// A barrier's level, as a log return.
#[derive(Clone, Copy)]
struct Level {
    log: Var,
    /// 1 if the safe side is above it, and −1 if it is below.
    side: f64,
}

/// A path's chance of not touching, the log return at which it then ends, and its own end.
type Survival = (Var, Var, Fixing);

impl Level {
    /// How far a log return is on the safe side.
    fn clearance(self, log: Var) -> Var {
        self.side * (log - self.log)
    }

    fn by_bridge(self, market: &Market<'_>) -> Survival {
        let start = [Var::from(1.0), self.clearance(0.0.into()).max(0.0)];
        let ([chance, _], end) =
            market.walk(market.natural_dates(), start, |[chance, before], date| {
                let after = self.clearance(date.log_return()).max(0.0);
                let touch = (before * after * (-2.0 / date.last.variance.max(TINY))).exp();
                [chance * (1.0 - touch), after]
            });
        (chance, end.log_return(), end)
    }

    fn by_count(self, market: &Market<'_>, dates: u32) -> Survival {
        let (least, end) = market.walk(dates, Var::from(1.0), |least, date| {
            least.min(self.clearance(date.log_return()))
        });
        (least.gt(0.0).into(), end.log_return(), end)
    }

    /// The one-step survival of Glasserman and Staum (2001), which has no jump. A second path, at
    /// an offset from the first, is bent so that it never touches, and is weighted to make up for it.
    fn by_bending(self, market: &Market<'_>, dates: u32) -> Survival {
        let ([chance, offset], end) =
            market.walk(dates, [1.0, 0.0].map(Var::from), |[chance, offset], date| {
                let (spread, toward) = (date.last.spread, -self.side * date.last.shock);
                let survives = self.clearance(date.last.forecast + offset).smooth_step(spread);
                let share = (toward.normal_cdf() * survives)
                    .max(TINY * TINY)
                    .min(1.0 - f64::from(f32::EPSILON));
                [chance * survives, offset + self.side * spread * (toward - share.inverse_normal())]
            });
        (chance, end.log_return() + offset, end)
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
        let spot = market.single_asset("a barrier option").spot;
        // An option that pays only beyond its barrier has touched it whenever it pays.
        let pays_toward = (self.option.kind() == Kind::Put) == (side > 0.0);
        let passed = |price: f64| side * (price - self.level) <= 0.0;
        if passed(market.model().assets[0].spot) || pays_toward && passed(self.option.strike()) {
            return if knocks_in { self.option.value(market) } else { 0.0.into() };
        }
        let level = Level { log: (market.tracer().param("barrier", self.level) / spot).ln(), side };
        let (chance, log, end) = match self.dates {
            None => level.by_bridge(market),
            Some(dates) if market.smooth => level.by_bending(market, dates),
            Some(dates) => level.by_count(market, dates),
        };
        let survivor = self.option.exercised(market, spot * log.exp(), &end) * chance;
        if knocks_in {
            self.option.exercised(market, end.price(), &end) - survivor
        } else {
            survivor
        }
    }

    fn spot_room(&self, spot: f64) -> f64 {
        // At the barrier itself it has been touched, and the value has one form whatever the bump.
        Some((spot - self.level).abs()).filter(|&room| room > 0.0).unwrap_or(f64::INFINITY)
    }
}

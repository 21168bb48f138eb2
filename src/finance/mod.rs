//! Prices, risks and exposures: any [`Product`] on any [`Model`], by [Monte Carlo](crate::monte_carlo).
//!
//! Times are in years from today, and rates are continuously compounded. With the feature `data`,
//! `MarketData` makes models and schedules from calendar dates, and `Book` prices a file of trades.
//!
//! ```
//! use mithra::finance::{Asian, BlackScholes, European, Kind, Pricing};
//! use mithra::monte_carlo::Goal;
//!
//! let model = BlackScholes::new(100.0, 0.05, 0.2)?;
//! let asian = Asian::arithmetic(European::new(Kind::Call, 100.0, 1.0)?, 12)?;
//! let estimate = Pricing::new(model, &asian).with_greeks().run(Goal::absolute(1e-3), &mithra::auto())?;
//!
//! assert!((estimate.value.mean - 6.156).abs() < 2e-3);
//! println!("delta is {}", estimate.sensitivity("delta").unwrap());
//! # Ok::<(), mithra::Error>(())
//! ```

#[cfg(feature = "data")]
mod book;
pub mod closed_form;
mod curve;
mod exposure;
mod forward;
mod greeks;
mod market;
#[cfg(feature = "data")]
mod market_data;
mod model;
mod portfolio;
mod pricing;
mod probe;
mod product;
mod regression;
mod rules;
mod schedule;
mod smoothing;
mod tracing;

#[cfg(all(feature = "cli", feature = "data"))]
pub(crate) use book::{AS_PRODUCT, results};
#[cfg(feature = "data")]
pub use book::{Book, BookPricing, BookRun, BookTable, Family, Total, Trade, Valuation};
pub use curve::{Extrapolation, VolatilityCurve, ZeroCurve};
pub use exposure::Exposure;
pub use forward::Forward;
pub use market::{Chances, Fixing, Inputs, Ledger, Market, Offer, Standing, Step, Survivor};
#[cfg(feature = "data")]
pub use market_data::{DayCount, MarketData};
pub use model::{
    BlackScholes, Dynamics, Heston, HullWhite, Jumps, LocalVolatility, Lognormal, Merton, Model,
    Move, MultiAsset, Scenario, StochasticVariance, Variance,
};
pub use portfolio::Portfolio;
pub use pricing::{Pricing, Rung};
pub use product::{
    American, Asian, Barrier, BarrierType, Basket, Bermudan, Digital, European, Kind, Payoff,
    Position, Positions, Product, Side, Swap, Swaption,
};
pub use schedule::{Dates, Schedule};

/// The most dates, or time steps, on a path.
pub const MAX_STEPS: u32 = 10_000;
/// The most assets in a model.
pub const MAX_ASSETS: usize = 64;

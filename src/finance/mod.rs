//! Option prices and Greeks: any [`Product`] on any [`Model`], by [Monte Carlo](crate::monte_carlo).
//!
//! Times are in years. Rates and dividend yields are constant and continuously compounded.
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
mod fixing;
mod formula;
mod greeks;
mod market;
mod model;
mod portfolio;
mod pricing;
mod probe;
mod product;
mod rules;

#[cfg(all(feature = "cli", feature = "data"))]
pub(crate) use book::AS_PRODUCT;
#[cfg(feature = "data")]
pub use book::{Book, BookPricing, Family, Trade, Valuation};
pub use fixing::Fixing;
pub use market::Market;
pub use model::{BlackScholes, Heston, Model, MultiAsset, Variance};
pub use portfolio::Portfolio;
pub use pricing::Pricing;
pub use product::{
    American, Asian, Barrier, BarrierType, Basket, Digital, European, Kind, Payoff, Product,
};

/// The most dates, or time steps, on a path.
pub const MAX_STEPS: u32 = 10_000;
/// The most assets in a model.
pub const MAX_ASSETS: usize = 64;

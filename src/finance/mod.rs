//! Options, the models that price them, and closed forms to check a simulation against.
//!
//! Times are in years. Rates and dividends are constant and continuously compounded.

mod black_scholes;
mod european;
mod rules;

pub use black_scholes::BlackScholes;
pub use european::{European, Kind};

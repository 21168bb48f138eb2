//! The command line.

use mithra::finance::{BlackScholes, European, Kind};
use mithra::{Precision, Result};

use crate::shell::{self, BackendFlags};

/// Prices a European option by Monte Carlo, one normal draw a path.
#[derive(Debug, clap::Parser)]
#[command(name = "black_scholes", args_override_self = true)]
pub struct Flags {
    /// call or put
    #[arg(long, default_value_t = Kind::Call)]
    kind: Kind,
    /// Today's price of the asset
    #[arg(long, default_value_t = 100.0, allow_hyphen_values = true)]
    pub spot: f64,
    /// The strike
    #[arg(long, default_value_t = 100.0, allow_hyphen_values = true)]
    pub strike: f64,
    /// The interest rate, continuously compounded: 0.05 is 5%
    #[arg(long, default_value_t = 0.05, allow_hyphen_values = true)]
    rate: f64,
    /// The dividend yield, continuously compounded
    #[arg(long, default_value_t = 0.0, allow_hyphen_values = true)]
    dividend: f64,
    /// The volatility: 0.2 is 20% a year
    #[arg(long, default_value_t = 0.2, allow_hyphen_values = true)]
    volatility: f64,
    /// Years to expiry
    #[arg(long, default_value_t = 1.0, allow_hyphen_values = true)]
    expiry: f64,
    /// How many paths, written like 4e9 or 4_000_000_000
    #[arg(long, default_value = "4e9", allow_hyphen_values = true)]
    paths: String,
    /// The key of the random stream
    #[arg(long, default_value_t = 0, allow_hyphen_values = true)]
    pub seed: u64,
    /// The paths' arithmetic: f64 or f32
    #[arg(long, default_value_t = Precision::F64)]
    pub precision: Precision,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub backend: BackendFlags,
}

impl Flags {
    pub fn model(&self) -> Result<BlackScholes> {
        BlackScholes::new(self.spot, self.rate, self.volatility)?.with_dividend(self.dividend)
    }

    pub fn option(&self) -> Result<European> {
        European::new(self.kind, self.strike, self.expiry)
    }

    pub fn paths(&self) -> Result<u64> {
        shell::count("paths", &self.paths)
    }
}

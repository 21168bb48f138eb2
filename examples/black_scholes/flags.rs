//! The command line.

use std::path::PathBuf;

use mithra::cli::{self, BackendFlags, CheckpointFlags};
use mithra::finance::{BlackScholes, European, Kind};
use mithra::monte_carlo::{Goal, Sequence};
use mithra::{Precision, Result};

/// Prices a European option by Monte Carlo, one normal draw a path.
#[derive(Debug, clap::Args, serde::Serialize, serde::Deserialize)]
pub struct Parameters {
    /// call or put
    #[arg(long, default_value_t = Kind::Call)]
    kind: Kind,
    /// Today's price of the asset
    #[arg(long, default_value_t = 100.0, allow_hyphen_values = true)]
    spot: f64,
    /// The strike
    #[arg(long, default_value_t = 100.0, allow_hyphen_values = true)]
    strike: f64,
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
    /// How many paths, or with --tolerance the most, written like 4e9, 4_000_000_000 or 2^32
    #[arg(long, default_value = "4e9", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| cli::count("paths", text))]
    pub paths: u64,
    /// philox, or scrambled niederreiter or sobol
    #[arg(long, default_value_t = Sequence::Philox)]
    pub sequence: Sequence,
    /// The paper's method: unscrambled Niederreiter with Moro's inverse normal, and no error bar
    #[arg(long, conflicts_with = "sequence")]
    pub paper: bool,
    /// The key of the random stream
    #[arg(long, default_value_t = 0, allow_hyphen_values = true)]
    pub seed: u64,
    /// The paths' arithmetic: f64 or f32
    #[arg(long, default_value_t = Precision::F64)]
    pub precision: Precision,
}

impl Parameters {
    pub fn model(&self) -> Result<BlackScholes> {
        BlackScholes::new(self.spot, self.rate, self.volatility)?.with_dividend(self.dividend)
    }

    pub fn option(&self) -> Result<European> {
        European::new(self.kind, self.strike, self.expiry)
    }

    pub fn closed_form(&self) -> Result<f64> {
        self.model()?.closed_form(&self.option()?)
    }
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Format {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

/// The flags of a run with no verb.
#[derive(Debug, clap::Args)]
pub struct Local {
    /// Stop when half of the 95% interval is within this
    #[arg(long, allow_hyphen_values = true, conflicts_with = "paper")]
    tolerance: Option<f64>,
    /// Also plot error against paths for each sequence, up to 2^24 paths
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub saving: CheckpointFlags,
    #[command(flatten)]
    pub backend: BackendFlags,
}

impl Local {
    pub fn goal(&self, paths: u64) -> Result<Goal> {
        self.tolerance.map_or(Goal::paths(paths), |half| Goal::absolute(half).capped(paths)).check()
    }
}

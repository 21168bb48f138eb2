//! Your own model under our products: a barrier and a Bermudan, with all their risks.

use std::process::ExitCode;

use clap::Parser;
use mithra::finance::*;
use mithra::monte_carlo::Sequence;
use mithra::{Var, cli};

/// Scott's model: the logarithm of the volatility is random, and reverts to where it starts.
#[derive(Debug)]
struct Scott {
    volatility: f64,
    reversion: f64,
    vol_of_vol: f64,
    rho: f64,
}

impl Dynamics for Scott {
    fn volatility(&self) -> f64 {
        self.volatility
    }

    fn steps(&self, years: f64) -> u64 {
        (48.0 * years).ceil() as u64
    }

    fn factors(&self) -> usize {
        1
    }

    fn start(&self, _: &Inputs<'_>) -> Vec<Var> {
        vec![0.0.into()]
    }

    fn step(&self, step: &Step<'_>, state: &mut [Var]) -> Move {
        let volatility = step.param("volatility", self.volatility) * state[0].exp();
        let noise = step.param("vol_of_vol", self.vol_of_vol) * step.dt().sqrt() * step.normal(0);
        state[0] = state[0] * (-step.param("reversion", self.reversion) * step.dt()).exp() + noise;
        step.correlated(volatility, step.param("correlation", self.rho), step.normal(0))
    }
}

/// Prices a barrier and a Bermudan under a model that mithra does not have.
#[derive(Parser)]
#[command(name = "own_model")]
struct Flags {
    /// How many paths, written like 1e6 or 2^20
    #[arg(long, default_value = "2^18", allow_hyphen_values = true)]
    paths: String,
    /// philox, niederreiter or sobol
    #[arg(long, default_value_t = Sequence::Philox)]
    sequence: Sequence,
    /// The volatility of the volatility. At 0 the model is Black-Scholes
    #[arg(long, default_value_t = 0.8)]
    vol_of_vol: f64,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let (paths, backend) = (cli::count("paths", &flags.paths)?, flags.backend.backend()?);
        let vol_of_vol =
            cli::checked("vol-of-vol", flags.vol_of_vol, |x| x >= 0.0, "it must not be negative")?;
        // The curve and the dividend are none of the model's business.
        let curve = ZeroCurve::new(&[0.5, 1.0], &[0.03, 0.035])?;
        let forward = Forward::on(100.0, curve)?.with_cash_dividends(&[0.4], &[1.5])?;
        let model =
            Model::new(forward, Scott { volatility: 0.2, reversion: 2.0, vol_of_vol, rho: -0.6 });

        let dates = Schedule::new(&[0.1, 0.25, 0.5, 1.0])?;
        let put = European::on(Kind::Put, 100.0, &dates)?;
        let barrier = Barrier::discrete(put, BarrierType::DownOut, 80.0, dates.clone())?;
        let products: [(&str, &dyn Product); 2] =
            [("Barrier", &barrier), ("Bermudan", &Bermudan::new(put, dates)?)];
        for (name, product) in products {
            let pricing = Pricing::new(&model, product).with_sequence(flags.sequence).with_risks();
            writeln!(out, "{name}: {}\n", pricing.run(paths, &backend)?)?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

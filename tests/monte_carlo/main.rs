//! Monte Carlo and finance, against closed forms and the reference tables.

mod american;
mod barriers;
mod controls;
mod coverage;
mod derivatives;
mod estimates;
mod gradients;
mod greeks;
mod heston;
mod integrands;
mod multilevel;
mod payoffs;
#[path = "../reference/prices.rs"]
mod prices;
mod products;
#[path = "../reference/mod.rs"]
mod reference;
mod sequences;
mod simulations;

use mithra::finance::{BlackScholes, European, Kind};
use mithra::prelude::*;
use prices::{assert_near, cdf, trade};

const CALL_PRICE: f64 = 10.450_583_572_185_568;

/// The reference call, and a control variate: its asset, less that asset's mean.
fn call_and_control(k: &mithra::Tracer) -> [Var; 2] {
    let (discount, asset) = ((-0.05_f64).exp(), 100.0 * (0.03 + 0.2 * k.normal()).exp());
    [discount * (asset - k.param("strike", 100.0)).max(0.0), discount * asset - 100.0]
}

fn call() -> Kernel {
    Kernel::trace(|k| call_and_control(k)[0]).unwrap()
}

fn model() -> BlackScholes {
    BlackScholes::new(100.0, 0.05, 0.2).unwrap()
}

fn option(kind: Kind, strike: f64) -> European {
    European::new(kind, strike, 1.0).unwrap()
}

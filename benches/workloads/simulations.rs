//! Loops that end on a condition, tallies, surfaces, gradients and multilevel runs.

use mithra::kernel::KernelValue;
use mithra::monte_carlo::{Goal, MonteCarlo, Multilevel, MultilevelEstimate};
use mithra::prelude::*;

use super::kernels::{local_vol, outbreak, photon};
use super::{Workload, cpu, timed};

const PHOTONS: u64 = 1 << 22;
const OUTBREAKS: u64 = 1 << 20;
const PRICES: u64 = 1 << 19;
const VEGAS: u64 = 1 << 17;
const TOLERANCE: f64 = 5e-4;

pub const ALL: &[Workload] = &[
    Workload {
        name: "photons/plain",
        items: PHOTONS,
        prepare: || estimated(method(photon(false)), PHOTONS),
    },
    Workload {
        name: "photons/tallied",
        items: PHOTONS,
        prepare: || estimated(method(photon(true)), PHOTONS),
    },
    Workload {
        name: "epidemic",
        items: OUTBREAKS,
        prepare: || estimated(method(outbreak()), OUTBREAKS),
    },
    Workload {
        name: "local-vol/price",
        items: 156 * PRICES,
        prepare: || estimated(method(local_vol(156, false)), PRICES),
    },
    Workload {
        name: "local-vol/vegas",
        items: 156 * VEGAS,
        prepare: || estimated(method(local_vol(156, false)).with_gradient(), VEGAS),
    },
    Workload { name: "multilevel/levels", items: 1, prepare: || timed(multilevel) },
    Workload { name: "multilevel/plain", items: 1, prepare: plain },
];

fn method<V: KernelValue>(kernel: mithra::Result<Kernel<V>>) -> MonteCarlo {
    MonteCarlo::new(&kernel.unwrap())
}

fn estimated(method: MonteCarlo, paths: u64) -> Box<dyn Fn()> {
    timed(move || method.run(paths, &cpu()).unwrap())
}

fn multilevel() -> MultilevelEstimate {
    Multilevel::new(|level| local_vol(1 << level, level > 0))
        .run(Goal::relative(TOLERANCE), &cpu())
        .unwrap()
}

/// A sixteenth of the paths that give the multilevel run's error bar on its finest scheme.
fn plain() -> Box<dyn Fn()> {
    let levels = multilevel();
    let finest = method(local_vol(1 << (levels.levels.len() - 1), false));
    let stddev = finest.run(100_000, &cpu()).unwrap().stddev.unwrap();
    estimated(finest, ((stddev / levels.value.stderr.unwrap()).powi(2) / 16.0) as u64)
}

//! Kernels as machine code: when they are compiled, and the cases that short random programs miss.

use mithra::prelude::*;
use mithra::{Jit, SimdLevel};

use crate::backends::{cpu, each_engine};
use crate::oracle::{assert_same, rough};

const PRECISIONS: [Precision; 2] = [Precision::F64, Precision::F32];

fn is_compiled(paths: u64, jit: Jit) -> bool {
    let walk = Kernel::trace(|k| k.repeat(64, k.index(), |x, step| (x * x + step).sqrt().sin()));
    let job = Job::over(0..paths).apply(walk.unwrap()).aggregate(Sum);
    let (_, report) = job.run_reported(&cpu(1).with_jit(jit)).unwrap();
    report.notes.iter().any(|note| note == "compiled")
}

#[test]
fn only_a_long_job_is_compiled_unless_the_user_chooses() {
    let can = cfg!(target_arch = "x86_64") && cpu(1).simd() >= SimdLevel::Avx2;
    assert_eq!([is_compiled(100, Jit::Auto), is_compiled(1 << 16, Jit::Auto)], [false, can]);
    assert_eq!([is_compiled(1 << 16, Jit::Never), is_compiled(100, Jit::Always)], [false, can]);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn no_memory_is_writable_and_executable() {
    let mappings = |_| {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let nameless = maps.lines().filter(|line| line.split_whitespace().count() == 5);
        [" rwx", " r-x"].map(|mode| nameless.clone().any(|line| line.contains(mode)))
    };
    let kernel = Kernel::trace(|k| k.normal().exp()).unwrap();
    let job = Job::over(0..4).apply(kernel).map(mappings).aggregate(Collect);
    let found = job.run(&cpu(1).with_jit(Jit::Always)).unwrap();
    assert_eq!(found, [[false, cpu(1).simd() >= SimdLevel::Avx2]; 4]);
}

#[test]
fn sums_and_moments_of_long_nodes_follow_the_tree() {
    // Each has fewer quads in a turn of its loop than the last, and so joins fewer levels there.
    for (draws, precision) in [1, 2, 4, 9].into_iter().flat_map(|n| PRECISIONS.map(|p| (n, p))) {
        let kernel = Kernel::trace(|k| {
            let x = (0..draws).fold(Var::from(0.0), |sum, _| sum + k.normal().exp());
            [x * 1e6, x.gt(1.0).into(), 1e12 + x]
        });
        let kernel = kernel.unwrap().with_precision(precision);
        // The second word of Philox's counter changes within the second range.
        for first in [0, (1 << 34) - 50_000, 3] {
            let job = Job::over(first..first + 100_000).apply(&kernel);
            let job = job.aggregate((At(0, (Sum, Moments)), At(1, Sum), At(2, (Moments, Max))));
            let expected = job.run(&Serial).unwrap();
            each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
        }
    }
}

#[test]
fn more_values_and_conditions_than_there_are_registers_keep_their_bits() {
    for precision in PRECISIONS {
        let kernel = Kernel::trace(|k| {
            let x = k.normal();
            let values = Vec::from_iter((0..60).map(|i| x * rough(i) + 1.0));
            let below = Vec::from_iter(values.iter().map(|value| value.lt(x)));
            // A logarithm's rare cases are called while all of those are held.
            let turned = values
                .iter()
                .rev()
                .zip(below)
                .fold(x.ln(), |sum, (&value, below)| below.select(sum + value, value));
            Vec::from_iter(values.into_iter().map(|value| value * turned))
        });
        let job =
            Job::over(0..700).apply(kernel.unwrap().with_precision(precision)).aggregate(Collect);
        let expected = job.run(&Serial).unwrap();
        each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
    }
}

#[test]
fn weights_of_any_size_in_many_bins_add_up_exactly() {
    for (spread, precision) in [0.1, 8.0, 25.0].into_iter().flat_map(|s| PRECISIONS.map(|p| (s, p)))
    {
        let kernel = Kernel::trace(|k| {
            let tally = k.tally("weights", [7]).clamped();
            k.repeat_until("walk", 1000, Var::from(0.0), |x, _| {
                let weight = k.normal() * (spread * k.normal()).min(80.0).exp();
                tally.add([x + 3.0], k.uniform().lt(0.8).select(weight, 0.0));
                (x + k.normal(), k.uniform().lt(0.3))
            })
        });
        let job = Job::over(5..30_000)
            .apply(kernel.unwrap().with_precision(precision))
            .aggregate(Tallies);
        let expected = job.run(&Serial).unwrap();
        each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
    }
}

//! Aggregators beside their parts, and each reducer of a kernel's outputs.

use mithra::prelude::*;

use super::{PATHS, ROWS, Workload, cpu, european_kernel, keyed_rows, root, timed};

const READS: u32 = 64;

macro_rules! workloads {
    ($($name:literal, $items:expr => $prepare:expr;)*) => {
        &[$(Workload { name: $name, items: $items, prepare: || $prepare }),*]
    };
}

pub const ALL: &[Workload] = workloads! {
    "roots/tuple", PATHS => roots((Sum, bins()));
    "roots/vec", PATHS => roots(vec![(Sum, bins())]);
    "payoffs/tuple", PATHS => payoffs((Sum, bins()));
    "payoffs/vec", PATHS => payoffs(vec![(Sum, bins())]);
    "payoffs/moments-and-max", PATHS => payoffs((Moments, Max));
    "payoffs/quantiles", PATHS => payoffs(Quantiles);
    "pairs/covariance", PATHS => covariance();
    "keys-10000/alone", ROWS => rows(10_000, ByKey(Sum));
    "keys-10000/with-count", ROWS => rows(10_000, (ByKey(Sum), Count));
    "keys-4000000/alone", ROWS => rows(4_000_000, ByKey(Sum));
    "keys-4000000/with-count", ROWS => rows(4_000_000, (ByKey(Sum), Count));
    "array/fixed-index", ROWS => array_reads(|_, _| Var::from(3.0));
    "array/run-time-index", ROWS => array_reads(|draw, len| draw * len);
};

fn bins() -> Histogram {
    Histogram::new(0.0..=100.0, 100).unwrap()
}

fn roots(aggregate: impl Aggregate<f64> + 'static) -> Box<dyn Fn()> {
    let job = Job::over(0..PATHS).map(|n| root(n % 8192)).aggregate(aggregate);
    timed(move || job.run(&cpu()).unwrap())
}

fn payoffs(aggregate: impl Aggregate<f64> + 'static) -> Box<dyn Fn()> {
    let job = Job::over(0..PATHS).apply(european_kernel()).aggregate(aggregate);
    timed(move || job.run(&cpu()).unwrap())
}

fn covariance() -> Box<dyn Fn()> {
    let pair = Kernel::trace(|k| [k.normal(), k.uniform()]).unwrap();
    let job = Job::over(0..PATHS).apply(pair).aggregate(Covariance);
    timed(move || job.run(&cpu()).unwrap())
}

fn rows(keys: u32, aggregate: impl for<'a> Aggregate<&'a (i64, f64)> + 'static) -> Box<dyn Fn()> {
    let rows = keyed_rows(keys);
    timed(move || Job::over(&rows).aggregate(&aggregate).finish(drop).run(&cpu()).unwrap())
}

/// Each item fills an array of 16, and reads it where `index` says, given a draw and the length.
fn array_reads(index: fn(Var, f64) -> Var) -> Box<dyn Fn()> {
    let kernel = Kernel::trace(|k| {
        let array = k.array(16);
        k.repeat(16, (), |(), entry| array.set(entry, k.uniform()));
        k.repeat(READS, Var::from(0.0), |sum, _| {
            let draw = k.uniform();
            sum + draw * array.get(index(draw, 16.0))
        })
    });
    let job = Job::over(0..ROWS).apply(kernel.unwrap()).aggregate(Sum);
    timed(move || job.run(&cpu()).unwrap())
}

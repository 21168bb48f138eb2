//! A job of each kind, on the GPU and on all of the host's cores. Both must give the same bits.

use std::fmt::Debug;

use mithra::aggregate::{ExactSums, Summary, Tallied};
use mithra::finance::{Asian, BlackScholes, European, Heston, Kind, Pricing, Variance};
use mithra::mining::{KMeans, Points};
use mithra::monte_carlo::Sequence;
use mithra::prelude::*;
use mithra::{BoxError, Cuda, Hybrid, Result};

use crate::baseline::CALLS;
use crate::kernels;
use crate::timing::{interleaved, median, size, timed};

const ROWS: u64 = 1 << 26;
const POINTS: u64 = 1 << 22;

/// What a first job waits for, and what a small one takes after that.
pub fn latency(cuda: &Cuda, finding: f64) -> Result<(), BoxError> {
    let job = Job::over(0..1000).apply(Kernel::trace(|k| k.normal().exp())?).aggregate(Moments);
    let run = || timed(|| job.run(cuda)).map(|(_, seconds)| seconds);
    let (first, later) = (run()?, (0..101).map(|_| run()).collect::<Result<Vec<_>>>()?);
    println!("Starting the driver takes {finding:.2} s, and a first job {first:.2} s.");
    println!("After that, a job of 1,000 paths takes {:.0} µs.\n", 1e6 * median(later));
    Ok(())
}

struct Table<'a> {
    word: &'a str,
    gpu: &'a dyn Backend,
    cpu: &'a Cpu,
}

impl Table<'_> {
    /// A row for a job of any number of items.
    fn row<T: Debug>(&self, name: &str, job: impl Fn(u64, &dyn Backend) -> Result<T>) {
        self.sized(name, [1 << 14, u64::MAX], job);
    }

    fn sized<T: Debug>(
        &self,
        name: &str,
        [least, most]: [u64; 2],
        job: impl Fn(u64, &dyn Backend) -> Result<T>,
    ) {
        let measure = || -> Result<String, BoxError> {
            let [mut on_gpu, mut on_cpu] = [self.gpu, self.cpu].map(|backend| {
                let job = &job;
                move |items| Ok(timed(|| job(items, backend))?.1)
            });
            let first = on_gpu(least)?;
            let (many, few) = (size(least, most, &mut on_gpu)?, size(least, most, &mut on_cpu)?);
            if format!("{:?}", job(few, self.gpu)?) != format!("{:?}", job(few, self.cpu)?) {
                return Err("the results differ".into());
            }
            let cells = interleaved([(many, &mut on_gpu), (few, &mut on_cpu)], 1.0)?;
            Ok(format!("{cells} | {first:.2} s"))
        };
        if name.contains(self.word) {
            println!(
                "| {name} | {} |",
                measure().unwrap_or_else(|error| panic!("{name}: {error}"))
            );
        }
    }
}

pub fn compare(word: &str, cuda: &Cuda, cpu: &Cpu) -> Result<(), BoxError> {
    println!("| Items a second | GPU | CPU | Ratio: median (range) | First run |");
    println!("|---|---|---|---|---|");
    let table = Table { word, gpu: cuda, cpu };
    let call = CALLS[0].kernel()?;
    let european = |n, on: &dyn Backend| Job::over(0..n).apply(&call).aggregate(Moments).run(on);
    table.row("European", european);
    Table { gpu: &Hybrid::new(cuda.clone(), cpu.clone()), ..table }
        .row("European, Hybrid", european);
    products(&table)?;
    for (name, kernel) in simulations()? {
        table.row(name, |paths, on| simulate(&kernel, paths, on));
    }
    aggregators(&table)?;
    stored(&table)
}

type Named = (&'static str, Kernel<Vec<f64>>);

/// Kernels with loops that end on a condition, integers, distributions, tallies and gradients.
pub fn simulations() -> Result<[Named; 6]> {
    let draws = Kernel::trace(|k| {
        k.gamma(k.poisson(30.0).to_var() + 0.5, 1.0) + k.binomial(100, k.uniform()).to_var()
    })?;
    Ok([
        ("Photons", kernels::photon(false)?.into_vector()),
        ("Photons, with a tally", kernels::photon(true)?.into_vector()),
        ("Epidemic", kernels::outbreak()?.into_vector()),
        ("Gamma, Poisson and binomial", draws.into_vector()),
        ("Local volatility", kernels::local_vol(156, false)?.into_vector()),
        (
            "Local volatility, with vegas",
            kernels::local_vol(156, false)?.gradient(0, &["spot", "vol"])?,
        ),
    ])
}

/// The moments of the first output, and any tallies.
pub fn simulate(
    kernel: &Kernel<Vec<f64>>,
    paths: u64,
    on: &dyn Backend,
) -> Result<(Summary, Option<Tallied>)> {
    let job = Job::over(0..paths).apply(kernel);
    if kernel.tallies().next().is_none() {
        return Ok((job.aggregate(At(0, Moments)).run(on)?, None));
    }
    let (moments, tallies) = job.aggregate((At(0, Moments), Tallies)).run(on)?;
    Ok((moments, Some(tallies)))
}

fn products(table: &Table<'_>) -> Result<()> {
    let (model, call) =
        (BlackScholes::new(100.0, 0.05, 0.2)?, European::new(Kind::Call, 100.0, 1.0)?);
    let variance = Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.5, rho: -0.7 };
    let (heston, asian) = (Heston::new(100.0, 0.05, variance)?, Asian::arithmetic(call, 252)?);
    for (name, pricing) in [
        ("European, by Pricing", Pricing::new(model, &call)),
        ("European, on Sobol", Pricing::new(model, &call).with_sequence(Sequence::Sobol)),
        ("Heston", Pricing::new(heston, &call)),
        ("Asian, with five Greeks", Pricing::new(model, &asian).with_greeks()),
        ("Asian, on Sobol", Pricing::new(model, &asian).with_sequence(Sequence::Sobol)),
    ] {
        table.row(name, |paths, on| Ok(pricing.run(paths, on)?.value));
    }
    Ok(())
}

fn aggregators(table: &Table<'_>) -> Result<()> {
    let normal = Kernel::trace(|k| k.normal())?;
    let job = |items| Job::over(0..items).apply(&normal);
    let histogram = Histogram::new(-4.0..=4.0, 1000)?;
    table.row("Histogram", |n, on| job(n).aggregate(&histogram).run(on));
    table.row("Quantiles", |n, on| job(n).aggregate(Quantiles).run(on));
    table.row("TopK, on the host", |n, on| job(n).aggregate(TopK(10)).run(on));

    let four = Kernel::trace(|k| [(); 4].map(|()| k.normal()))?;
    table.row("Covariance of four", |n, on| {
        Job::over(0..n).apply(&four).aggregate(Covariance).run(on)
    });
    let grouped = Kernel::trace(|k| [(100.0 * k.uniform()).floor(), k.normal()])?;
    let sums = ExactSums::new(100, 1, 8.0)?;
    table.row("ExactSums, 100 groups", |n, on| {
        Job::over(0..n).apply(&grouped).aggregate(&sums).run(on)
    });
    Ok(())
}

fn stored(table: &Table<'_>) -> Result<(), BoxError> {
    let uniform = Kernel::trace(|k| k.uniform())?;
    let column = |seed, rows| {
        Job::over(0..rows).apply(uniform.clone().with_seed(seed)).aggregate(Collect).run(table.cpu)
    };
    let (values, logs) = (column(0, ROWS)?, Kernel::trace(|k| k.column(0).ln())?);
    for (name, columns) in [
        ("Logs of a column", Columns::new([&values])?),
        ("Logs of a cached column", Columns::new([&values])?.cached()),
    ] {
        table.sized(name, [ROWS; 2], |_, on| {
            Job::over(&columns).apply(&logs).aggregate(Moments).run(on)
        });
    }

    let columns = (0..16).map(|seed| column(seed, POINTS)).collect::<Result<Vec<_>>>()?;
    let points = Points::from_columns(columns)?;
    let kmeans = KMeans::starting_at(points.select(0..64)?);
    table.sized("k-means", [50 * POINTS; 2], |_, on| {
        kmeans.fit_with(&points, on, Rounds::at_most(50))
    });
    Ok(())
}

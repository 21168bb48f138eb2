//! The jobs that are stored, and the verbs on lists of lines.

use std::fmt::Debug;

use mithra::cluster::{Program, Shardable};
use mithra::map::RunsOn;
use mithra::prelude::*;
use mithra::{Result, Tracer};

/// What the verbs take, with a result whose `Debug` form shows all its bits.
pub trait Work: Shardable<Output: Debug, Code: RunsOn<Cpu> + RunsOn<Serial>> {}
impl<W: Shardable<Output: Debug, Code: RunsOn<Cpu> + RunsOn<Serial>>> Work for W {}

/// Values of very different sizes, so that any other order of addition shows.
pub fn wild(n: u64) -> f64 {
    let mixed = (n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed as i64 >> 11) as f64 / (1_u64 << (mixed % 50)) as f64
}

pub fn cpu(threads: usize) -> Cpu {
    Cpu::new().unwrap().with_threads(threads).unwrap()
}

pub fn lognormal() -> Kernel {
    Kernel::trace(|k: &Tracer| (k.param("vol", 0.2) * k.normal()).exp()).unwrap()
}

/// A float sum and an exact order, with gaps where items give no value.
pub fn mixed(&count: &u64) -> Result<impl Work + use<>> {
    let values = Job::over(0..count).filter(|n| n % 7 < 5).map(wild);
    Ok(values.aggregate((Sum, Moments, TopK(3))).finish(|output| format!("{output:?}")))
}

pub fn keyed(&count: &u64) -> Result<impl Work + use<>> {
    Ok(Job::over(0..count).map(|n| ((n * n % 23).to_string(), n)).aggregate(ByKey(Collect)))
}

/// Every built-in state. The quantiles come last, after a `|`.
pub fn every_state(&count: &u64) -> Result<impl Work + use<>> {
    let highest = Traced::new(Associative, |x: Var| [x], |[a], [b]| [a.max(b)])?;
    let numbers = (Count, Sum, PlainSum, Mean, Moments, Min, Max, TopK(2));
    let shapes =
        (Histogram::new(0.5..=1.5, 4)?, Quantiles, highest, Reduce::new(Associative, f64::min));
    let integers = Project(|x: &f64| (x * 1e3) as i64, (Sum, Project(|&n: &i64| n as u128, Sum)));
    let vectors = Project(|&x: &f64| [x, x * x], (Covariance, Each(Mean), vec![At(1, Sum)]));
    let job =
        Job::over(0..count).apply(lognormal()).aggregate((numbers, shapes, integers, vectors));
    Ok(job.finish(|(numbers, (bins, sketch, highest, least), integers, vectors)| {
        let percentiles = (1..100).map(|p| sketch.quantile(p as f64 / 100.0).unwrap());
        let percentiles = String::from_iter(percentiles.flatten().map(|x| format!("{x} ")));
        format!("{:?}|{percentiles}|{sketch:?}", (numbers, bins, highest, least, integers, vectors))
    }))
}

pub fn lines(bytes: Vec<u8>) -> Vec<String> {
    String::from_utf8(bytes).unwrap().lines().map(String::from).collect()
}

pub fn plan<W: Work>(
    program: &Program<'_, u64, W>,
    count: u64,
    shards: u32,
    partitions: u32,
) -> Vec<String> {
    let mut output = Vec::new();
    program.plan(&count, shards, partitions, &mut output).unwrap();
    lines(output)
}

pub fn map<W: Work>(
    program: &Program<'_, u64, W>,
    plan: &[String],
    threads: usize,
) -> Result<Vec<String>> {
    let mut output = Vec::new();
    program.map(plan.join("\n").as_bytes(), &mut output, &cpu(threads), |_| {})?;
    Ok(lines(output))
}

pub fn combine<W: Work>(program: &Program<'_, u64, W>, shards: &[String]) -> Result<Vec<String>> {
    let mut output = Vec::new();
    program.combine(shards.join("\n").as_bytes(), &mut output).map(|()| lines(output))
}

pub fn reduce<W: Work>(program: &Program<'_, u64, W>, shards: &[String]) -> Result<String> {
    program.reduce(shards.join("\n").as_bytes()).map(|reduced| format!("{:?}", reduced.output))
}

/// The result on one thread, with no shards.
pub fn local<W: Work>(program: &Program<'_, u64, W>, count: u64) -> String {
    format!("{:?}", program.run(count, &Serial).unwrap().output)
}

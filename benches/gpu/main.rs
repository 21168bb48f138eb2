//! The European call on a GPU, against the hand-written kernel in `baseline.cu`.
//!
//! `gpu DIR` takes the baseline's PTX from DIR, and prints a table. `gpu --emit DIR` needs no GPU:
//! it writes our own PTX there, for the assembler.

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use mithra::backend::Task;
use mithra::prelude::*;
use mithra::{BoxError, Cuda};
use mithra_core::plumbing::Internals;
use mithra_cuda::plumbing::{Call, Module, gpus};

const PRECISIONS: [(Precision, f64); 2] = [(Precision::F64, 1e11), (Precision::F32, 2.5e11)];
const CLOSED_FORM: f64 = 10.450_583_572_185_568;
const ROUNDS: usize = 5;

/// The call on the mean of `dates` prices, or with no loop the European one.
fn call(dates: Option<u32>, precision: Precision) -> mithra::Result<Kernel> {
    let kernel = Kernel::trace(|k| {
        let (spot, rate, vol) =
            (k.param("spot", 100.0), k.param("rate", 0.05), k.param("vol", 0.2));
        let years = 1.0 / f64::from(dates.unwrap_or(1));
        let growth = || (rate - 0.5 * vol * vol) * years + vol * years.sqrt() * k.normal();
        let price = match dates {
            None => spot * growth().exp(),
            Some(dates) => {
                let [_, total] = k.repeat(dates, [Var::from(0.0); 2], |[log, total], _| {
                    let log = log + growth();
                    [log, total + log.exp()]
                });
                spot * years * total
            }
        };
        (-rate).exp() * (price - k.param("strike", 100.0)).max(0.0)
    });
    Ok(kernel?.with_precision(precision))
}

/// Writes a job's PTX to a file, and has `Serial` run it.
struct Emitter<'a>(&'a Path);

impl Backend for Emitter<'_> {
    fn name(&self) -> &str {
        "emitter"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> mithra::Result<()> {
        let module = task.launch().and_then(Module::reducing).expect("the job runs on a device");
        std::fs::write(self.0, module.text)
            .map_err(|error| mithra::Error::backend("emitter", error))?;
        Serial.execute(task, positions)
    }
}

fn emit(folder: &Path) -> Result<(), BoxError> {
    for (precision, _) in PRECISIONS {
        for (name, dates) in [("european", None), ("asian", Some(252))] {
            let job = Job::over(0..1).apply(call(dates, precision)?).aggregate(Moments);
            job.run(&Emitter(&folder.join(format!("{name}_{precision}.ptx"))))?;
        }
    }
    Ok(())
}

/// The baseline's price, from the first GPU.
#[allow(unsafe_code, reason = "a kernel's accesses are not checked")]
fn baseline(text: &str) -> Result<impl FnMut(u64) -> Result<f64, BoxError>, BoxError> {
    let mut lane = gpus()?[0].lane()?;
    Ok(move |paths: u64| {
        let (launched, mut sum) = (paths.min(1 << 32), 0.0);
        let each = (launched >> 20).max(4);
        for seed in 0..paths / launched {
            let option = [100.0, 100.0, 0.03, 0.2, (-0.05_f64).exp()].map(f64::to_bits);
            let (arguments, grid) =
                ([&[0, seed, each][..], &option].concat(), ((launched / each / 256) as u32, 256));
            let call = Call {
                text,
                grid,
                arguments,
                addresses: 1,
                resident: None,
                inputs: 0,
                results: 2,
                zeroed: 2,
            };
            // SAFETY: the kernel writes only its two sums.
            sum += f64::from_bits(unsafe { lane.run(call, |_| ()) }?[0]);
        }
        Ok(sum / paths as f64)
    })
}

/// The paths a second of one run, whose price must be right.
fn speed(paths: u64, price: impl FnOnce(u64) -> Result<f64, BoxError>) -> Result<f64, BoxError> {
    let started = Instant::now();
    let price = price(paths)?;
    // Six standard errors, and what `f32` may add.
    if (price - CLOSED_FORM).abs() < 90.0 / (paths as f64).sqrt() + 1e-4 {
        return Ok(paths as f64 / started.elapsed().as_secs_f64());
    }
    Err(format!("the price over {paths} paths is {price}, not {CLOSED_FORM}").into())
}

fn median(numbers: impl Iterator<Item = f64>) -> f64 {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

fn compare(folder: &Path) -> Result<(), BoxError> {
    let cuda = Cuda::new()?;
    println!("{}. Speeds are paths a second.\n", Vec::from_iter(cuda.devices()).join(", "));
    println!(
        "| European call | mithra | cuRAND baseline | Ratio | Target on an H100 |\n|---|---|---|---|---|"
    );
    for (precision, target) in PRECISIONS {
        let kernel = call(None, precision)?;
        let ours = |paths| {
            let moments = Job::over(0..paths).apply(&kernel).aggregate(Moments).run(&cuda)?;
            Ok(moments.mean().unwrap_or(f64::NAN))
        };
        let text = std::fs::read_to_string(folder.join(format!("baseline_{precision}.ptx")))?;
        let mut theirs = baseline(&text)?;

        // After a warm-up of both, find the paths that take a second or so.
        let mut paths = 1 << 12;
        speed(paths, ours)?;
        speed(paths, &mut theirs)?;
        while speed(paths, ours)? > 2.0 * paths as f64 {
            paths *= 2;
        }
        let mut pairs = Vec::new();
        for _ in 0..ROUNDS {
            pairs.push((speed(paths, ours)?, speed(paths, &mut theirs)?));
        }
        let [ours, theirs, ratio] = [|(a, _)| a, |(_, b)| b, |(a, b)| a / b]
            .map(|of: fn((f64, f64)) -> f64| median(pairs.iter().copied().map(of)));
        println!("| {precision} | {ours:.2e} | {theirs:.2e} | {ratio:.2} | {target:.1e} |");
    }
    Ok(())
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match &arguments[..] {
        [flag, folder] if flag == "--emit" => emit(folder.as_ref()),
        [folder] => compare(folder.as_ref()),
        _ => {
            println!("`scripts/gpu-bundle` builds this benchmark, with its baseline.");
            Ok(())
        }
    }
}

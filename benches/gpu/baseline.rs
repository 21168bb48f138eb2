//! European and Asian calls, against the hand-written kernel in `baseline.cu`.

use std::path::Path;

use mithra::prelude::*;
use mithra::{BoxError, Cuda};
use mithra_cuda::plumbing::{self, gpus};

use crate::timing::{interleaved, size, timed};

/// A call on the mean of `dates` prices.
#[derive(Clone, Copy)]
pub struct Call {
    name: &'static str,
    dates: u32,
    precision: Precision,
}

pub const CALLS: [Call; 4] = [
    Call { name: "European", dates: 1, precision: Precision::F64 },
    Call { name: "European", dates: 1, precision: Precision::F32 },
    Call { name: "Asian", dates: 252, precision: Precision::F64 },
    Call { name: "Asian", dates: 252, precision: Precision::F32 },
];

impl Call {
    pub fn file(self) -> String {
        format!("{}_{}.ptx", self.name.to_lowercase(), self.precision)
    }

    pub fn kernel(self) -> mithra::Result<Kernel> {
        let kernel = Kernel::trace(|k| {
            let (spot, rate, vol) =
                (k.param("spot", 100.0), k.param("rate", 0.05), k.param("vol", 0.2));
            let years = 1.0 / f64::from(self.dates);
            let growth = || (rate - 0.5 * vol * vol) * years + vol * years.sqrt() * k.normal();
            let price = if self.dates == 1 {
                spot * growth().exp()
            } else {
                let [_, total] = k.repeat(self.dates, [Var::from(0.0); 2], |[log, total], _| {
                    let log = log + growth();
                    [log, total + log.exp()]
                });
                spot * years * total
            };
            (-rate).exp() * (price - k.param("strike", 100.0)).max(0.0)
        });
        Ok(kernel?.with_precision(self.precision))
    }

    /// The baseline's price, from the first GPU.
    #[allow(unsafe_code, reason = "a kernel's accesses are not checked")]
    fn by_hand(self, text: &str, paths: u64) -> Result<f64, BoxError> {
        let gpu = &gpus()?[0];
        let (mut lane, years) = (gpu.lane()?, 1.0 / f64::from(self.dates));
        let (launched, mut sum) = (paths.min(1 << 32), 0.0);
        let each = (launched >> 22).max(4);
        let option = [100.0, 100.0, 0.03 * years, 0.2 * years.sqrt(), (-0.05_f64).exp()];
        for seed in 0..paths / launched {
            let call = plumbing::Call {
                text,
                grid: ((launched / each / 256) as u32, 256),
                arguments: [&[0, seed, each][..], &option.map(f64::to_bits)].concat(),
                addresses: 1,
                resident: None,
                inputs: 0,
                results: 2,
                zeroed: 2,
                scratch: 0,
            };
            // SAFETY: the kernel writes only its two sums.
            sum += f64::from_bits(unsafe { lane.run(call, |_| ()) }?[0]);
        }
        gpu.keep(lane);
        Ok(sum / paths as f64)
    }
}

pub fn compare(folder: &Path, word: &str, cuda: &Cuda) -> Result<(), BoxError> {
    println!("| Paths or dates a second | mithra | By hand | Ratio: median (range) |");
    println!("|---|---|---|---|");
    for call in CALLS.into_iter().filter(|call| call.name.contains(word)) {
        let text = std::fs::read_to_string(folder.join(format!("baseline_{}", call.file())))?;
        let kernel = call.kernel()?;
        let price = |paths| Job::over(0..paths).apply(&kernel).aggregate(Moments).run(cuda);
        let mut ours = |paths| Ok(timed(|| price(paths))?.1);
        let paths = size(1 << 12, u64::MAX, &mut ours)?;
        let (own, other) = (price(paths)?, call.by_hand(&text, paths)?);
        // Six standard errors of the difference, and what `f32` may add.
        if own.mean().zip(own.stderr()).is_none_or(|(x, e)| (x - other).abs() > 9.0 * e + 1e-4) {
            return Err(format!("ours gives {own:?}, and the baseline {other}").into());
        }
        let mut theirs = |paths| Ok(timed(|| call.by_hand(&text, paths))?.1);
        let cells = interleaved([(paths, &mut ours), (paths, &mut theirs)], call.dates.into())?;
        println!("| {}, {} | {cells} |", call.name, call.precision);
    }
    println!();
    Ok(())
}

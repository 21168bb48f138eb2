//! The option, the command line and the report.
use rayon::prelude::*;
use std::time::Instant;

pub const SPOT: f64 = 100.0;
pub const STRIKE: f64 = 100.0;
pub const RATE: f64 = 0.05;
pub const VOL: f64 = 0.2;
pub const EXPIRY: f64 = 1.0;
pub const STEPS: usize = 252;

pub type Sums = (f64, f64);
/// Takes a seed and a number of paths.
pub type Kernel = fn(u64, usize) -> Sums;

/// Drift and volatility of one of `steps` log increments, and the discount factor.
pub fn terms(steps: usize) -> (f64, f64, f64) {
    let dt = EXPIRY / steps as f64;
    ((RATE - VOL * VOL / 2.0) * dt, VOL * dt.sqrt(), (-RATE * EXPIRY).exp())
}

fn cpu_seconds() -> f64 {
    let mut t = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `t` is a valid timespec to write to.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut t) };
    t.tv_sec as f64 + 1e-9 * t.tv_nsec as f64
}

pub fn bench(peer: &str, european_f64: Kernel, european_f32: Kernel, asian: Kernel) {
    const USAGE: &str = "usage: european|asian f64|f32 PATHS THREADS (asian is f64 only)";
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [workload, dtype, n, threads] = &args[..] else { panic!("{USAGE}") };
    let (n, threads): (usize, usize) = (n.parse().expect(USAGE), threads.parse().expect(USAGE));
    let (kernel, chunk) = match (workload.as_str(), dtype.as_str()) {
        ("european", "f64") => (european_f64, 1 << 18),
        ("european", "f32") => (european_f32, 1 << 18),
        ("asian", "f64") => (asian, 1 << 10),
        _ => panic!("{USAGE}"),
    };
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().unwrap();
    let run = |n: usize| {
        (0..n.div_ceil(chunk))
            .into_par_iter()
            .map(|i| kernel(i as u64, chunk.min(n - i * chunk)))
            .reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1))
    };
    std::hint::black_box(run(n / 20));
    let (wall, cpu) = (Instant::now(), cpu_seconds());
    let (sum, sq) = run(n);
    let (wall, cpu) = (wall.elapsed().as_secs_f64(), cpu_seconds() - cpu);
    let price = sum / n as f64;
    let stderr = ((sq / n as f64 - price * price) / (n - 1) as f64).sqrt();
    println!(
        r#"{{"peer": "{peer}", "workload": "{workload}", "dtype": "{dtype}", "paths": {n}, "threads": {threads}, "seconds": {wall:.6}, "cpu_seconds": {cpu:.6}, "price": {price:.10}, "stderr": {stderr:.4e}}}"#
    );
}

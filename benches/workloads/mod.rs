//! The jobs that are timed. Those of rayon stand beside ours, and do the same work.

mod aggregators;
mod dated;
mod kernels;
mod mining;
mod simulations;

use std::hint::black_box;

use mithra::finance::{
    Asian, BlackScholes, European, Heston, Kind, Market, Payoff, Positions, Pricing, Variance,
};
use mithra::prelude::*;
use rayon::prelude::*;

/// A job whose data is made when it is first wanted, and never while it is timed.
pub struct Workload {
    pub name: &'static str,
    pub items: u64,
    pub prepare: fn() -> Box<dyn Fn()>,
}

const PATHS: u64 = 1 << 27;
const ASIAN_STEPS: u64 = 252 * 2_000_000;
const HESTON_PATHS: u64 = 1 << 22;
const NOTE_PATHS: u64 = 1 << 25;
const INDICES: u64 = 200_000_000;
const ROWS: u64 = 20_000_000;

pub fn all() -> impl Iterator<Item = &'static Workload> {
    ALL.iter().chain(aggregators::ALL).chain(dated::ALL).chain(mining::ALL).chain(simulations::ALL)
}

const ALL: &[Workload] = &[
    Workload { name: "european/f64", items: PATHS, prepare: || european(Precision::F64, cpu()) },
    Workload { name: "european/f32", items: PATHS, prepare: || european(Precision::F32, cpu()) },
    Workload {
        name: "european/f64-one-thread",
        items: PATHS,
        prepare: || european(Precision::F64, cpu().with_threads(1).unwrap()),
    },
    Workload {
        name: "sum-roots/mithra",
        items: INDICES,
        prepare: || timed(|| Job::over(indices()).map(root).aggregate(Sum).run(&cpu()).unwrap()),
    },
    Workload {
        name: "sum-roots/rayon",
        items: INDICES,
        prepare: || timed(|| indices().into_par_iter().map(root).sum::<f64>()),
    },
    Workload {
        name: "sum-hashes/mithra",
        items: INDICES,
        prepare: || timed(|| Job::over(indices()).map(hash).aggregate(Sum).run(&cpu()).unwrap()),
    },
    Workload {
        name: "sum-hashes/rayon",
        items: INDICES,
        prepare: || timed(|| indices().into_par_iter().map(hash).sum::<u64>()),
    },
    Workload {
        name: "sum-slice/mithra",
        items: ROWS,
        prepare: || {
            let values = uniforms();
            timed(move || Job::over(&values).map(|x| x * x).aggregate(Sum).run(&cpu()).unwrap())
        },
    },
    Workload {
        name: "sum-slice/rayon",
        items: ROWS,
        prepare: || {
            let values = uniforms();
            timed(move || values.par_iter().map(|x| x * x).sum::<f64>())
        },
    },
    Workload {
        name: "sum-filtered/mithra",
        items: INDICES,
        prepare: || {
            let job = || Job::over(indices()).filter(|n| n % 3 != 0).map(root).aggregate(Sum);
            timed(move || job().run(&cpu()).unwrap())
        },
    },
    Workload {
        name: "sum-filtered/rayon",
        items: INDICES,
        prepare: || {
            timed(|| indices().into_par_iter().filter(|n| n % 3 != 0).map(root).sum::<f64>())
        },
    },
    Workload { name: "asian/price", items: ASIAN_STEPS, prepare: || asian(false) },
    Workload { name: "asian/greeks", items: ASIAN_STEPS, prepare: || asian(true) },
    Workload {
        name: "european/with-diagnostics",
        items: PATHS,
        prepare: || timed(|| plainly(&call(100.0)).run(PATHS, &cpu()).unwrap()),
    },
    Workload { name: "heston", items: 32 * HESTON_PATHS, prepare: heston },
    Workload { name: "autocallable", items: 12 * NOTE_PATHS, prepare: autocallable },
    Workload { name: "small-job", items: 20_000, prepare: small_jobs },
    Workload { name: "trades/one", items: 100_000_000, prepare: || trades(1, cpu()) },
    Workload {
        name: "trades/10000",
        items: 100_000_000,
        prepare: || trades(10_000, cpu().with_threads(1).unwrap()),
    },
    Workload { name: "trades/shared", items: 100_000_000, prepare: shared_trades },
    Workload { name: "by-key/100", items: ROWS, prepare: || by_key(100) },
    Workload { name: "by-key/1000000", items: ROWS, prepare: || by_key(1_000_000) },
];

fn cpu() -> Cpu {
    Cpu::new().unwrap()
}

fn timed<T>(run: impl Fn() -> T + 'static) -> Box<dyn Fn()> {
    Box::new(move || drop(black_box(run())))
}

fn european_kernel() -> Kernel {
    let call = Kernel::trace(|k| {
        let (rate, vol) = (k.param("rate", 0.05), k.param("vol", 0.2));
        let terminal = k.param("spot", 100.0) * (rate - 0.5 * vol * vol + vol * k.normal()).exp();
        (-rate).exp() * (terminal - k.param("strike", 100.0)).max(0.0)
    });
    call.unwrap()
}

fn european(precision: Precision, backend: Cpu) -> Box<dyn Fn()> {
    let job =
        Job::over(0..PATHS).apply(european_kernel().with_precision(precision)).aggregate(Moments);
    timed(move || job.run(&backend).unwrap())
}

/// Each is traced and run, and is one item.
fn small_jobs() -> Box<dyn Fn()> {
    let run =
        || Job::over(0..1000).apply(european_kernel()).aggregate(Moments).run(&mithra::auto());
    timed(move || (0..20_000).for_each(|_| _ = black_box(run().unwrap())))
}

fn heston() -> Box<dyn Fn()> {
    let model = Heston::new(
        100.0,
        0.05,
        Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.5, rho: -0.7 },
    )
    .unwrap();
    timed(move || {
        Pricing::new(model, &call(100.0))
            .with_variance_reduction(false)
            .run(HESTON_PATHS, &cpu())
            .unwrap()
    })
}

/// The note of `examples/autocallable.rs`.
fn autocallable() -> Box<dyn Fn()> {
    let payoff = |market: &Market<'_>| {
        let ((alive, paid), end) =
            market.walk(12, (Var::from(1.0), Var::from(0.0)), |(alive, paid), date| {
                let called = date.price().ge(100.0).select(alive, 0.0);
                (alive - called, paid + called * date.discount() * (100.0 + 8.0 * date.time()))
            });
        paid + alive * end.discount() * end.price().lt(70.0).select(end.price(), 100.0)
    };
    timed(move || plainly(&Payoff::new(3.0, payoff)).run(NOTE_PATHS, &cpu()).unwrap())
}

fn call(strike: f64) -> European {
    European::new(Kind::Call, strike, 1.0).unwrap()
}

fn plainly(product: &dyn mithra::finance::Product) -> Pricing<'_> {
    Pricing::new(BlackScholes::new(100.0, 0.05, 0.2).unwrap(), product)
        .with_variance_reduction(false)
}

fn asian(greeks: bool) -> Box<dyn Fn()> {
    timed(move || {
        let asian = Asian::arithmetic(call(100.0), 252).unwrap();
        let pricing = if greeks { plainly(&asian).with_greeks() } else { plainly(&asian) };
        pricing.run(ASIAN_STEPS / 252, &cpu()).unwrap()
    })
}

/// Shares 10^8 paths among trades, each traced and priced by itself on `each`.
fn trades(count: u64, each: Cpu) -> Box<dyn Fn()> {
    timed(move || {
        let price = |n| plainly(&call(100.0 + n as f64 * 1e-3)).run(100_000_000 / count, &each);
        Job::over(0..count).try_map(price).aggregate(Collect).run(&cpu()).unwrap()
    })
}

/// The same trades, in sets of 100 that each share their paths.
fn shared_trades() -> Box<dyn Fn()> {
    let each = cpu().with_threads(1).unwrap();
    timed(move || {
        let price = |set: u64| {
            let calls = (100 * set..100 * (set + 1)).map(|n| call(100.0 + n as f64 * 1e-3));
            plainly(&calls.fold(Positions::new(), |all, call| all.with(1.0, call)))
                .run(10_000, &each)
        };
        Job::over(0..100).try_map(price).aggregate(Collect).run(&cpu()).unwrap()
    })
}

fn indices() -> std::ops::Range<u64> {
    0..black_box(INDICES)
}

fn root(n: u64) -> f64 {
    (n as f64).sqrt()
}

fn hash(n: u64) -> u64 {
    (n ^ n >> 7).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40
}

fn uniforms() -> Vec<f64> {
    let uniform = Kernel::trace(|k| k.uniform()).unwrap();
    Job::over(0..ROWS).apply(uniform).aggregate(Collect).run(&cpu()).unwrap()
}

fn keyed_rows(keys: u32) -> Vec<(i64, f64)> {
    let row = Kernel::trace(|k| [k.uniform() * f64::from(keys), k.uniform()]).unwrap();
    let rows = Job::over(0..ROWS).apply(row).map(|[key, value]| (key as i64, value));
    rows.aggregate(Collect).run(&cpu()).unwrap()
}

fn by_key(keys: u32) -> Box<dyn Fn()> {
    let rows = keyed_rows(keys);
    timed(move || Job::over(&rows).aggregate(ByKey((Sum, Mean))).run(&cpu()).unwrap())
}

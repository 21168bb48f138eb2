//! An Asian option on curves and dividends, beside the flat one with as many steps.

use mithra::finance::*;

use super::{Workload, call, cpu, timed};

/// The steps of all the paths.
const STEPS: u64 = 252 << 20;

pub const ALL: &[Workload] = &[
    Workload { name: "daily-asian/flat", items: STEPS, prepare: || flat(252) },
    Workload { name: "daily-asian/dated", items: STEPS, prepare: || dated(252, false) },
    Workload { name: "daily-asian/risks", items: STEPS, prepare: || dated(252, true) },
    Workload { name: "monthly-asian/flat", items: STEPS, prepare: || flat(12) },
    Workload { name: "monthly-asian/dated", items: STEPS, prepare: || dated(12, false) },
    Workload { name: "monthly-asian/risks", items: STEPS, prepare: || dated(12, true) },
];

fn flat(fixings: u32) -> Box<dyn Fn()> {
    let model = BlackScholes::new(100.0, 0.05, 0.2).unwrap();
    let asian = Asian::arithmetic(call(100.0), fixings).unwrap();
    timed(move || Pricing::new(model, &asian).run(STEPS / u64::from(fixings), &cpu()).unwrap())
}

/// It has 20 pillars of rates and 20 of volatilities, all within its year, and a cash dividend on
/// four of its fixings.
fn dated(fixings: u32, risks: bool) -> Box<dyn Fn()> {
    let times = Vec::from_iter((1..=fixings).map(|i| f64::from(i * 365 / fixings) / 365.0));
    let pillars = Vec::from_iter((1..=20).map(|i| f64::from(i) / 20.0));
    let line =
        |start: f64, slope: f64| Vec::from_iter(pillars.iter().map(|time| start + slope * time));
    let paid = [0, 1, 2, 3].map(|quarter| times[(3 * quarter + 1) * times.len() / 12]);
    let forward = Forward::on(100.0, ZeroCurve::new(&pillars, &line(0.03, 0.01)).unwrap()).unwrap();
    let volatility = Lognormal(VolatilityCurve::new(&pillars, &line(0.25, -0.05)).unwrap());
    let model = Model::new(forward.with_cash_dividends(&paid, &[0.75; 4]).unwrap(), volatility);
    let asian = Asian::arithmetic(call(100.0), Schedule::new(&times).unwrap()).unwrap();
    timed(move || {
        let pricing = Pricing::new(&model, &asian);
        let pricing = if risks { pricing.with_risks() } else { pricing };
        pricing.run(STEPS / u64::from(fixings), &cpu()).unwrap()
    })
}

//! Loops that do nothing for items with no adjoint, which the CPU leaves out for those.

use mithra::monte_carlo::MonteCarlo;
use mithra::prelude::*;

use crate::backends::each_engine;
use crate::oracle::{assert_same, rough};

#[test]
fn gradient_keeps_its_bits_whatever_share_of_paths_pays() {
    let knots = Vec::from_iter((0..9).map(|i| f64::from(i) / 4.0 - 1.0));
    let vols = Vec::from_iter((0..9).map(|i| 0.1 + rough(i).abs().fract() / 10.0));
    for precision in [Precision::F64, Precision::F32] {
        // From all paths to none, and then for a put, whose adjoint changes sign.
        for (strike, sign) in [(-9.0, 1.0), (0.0, 1.0), (0.8, 1.0), (9.0, 1.0), (-0.2, -1.0)] {
            let kernel = Kernel::trace(|k| {
                let (vol, pull) = (k.curve("vol", &knots, &vols), k.param("pull", 0.03));
                let (own, visits) = (k.uniform() + 0.5, k.tally("visits", [3]).clamped());
                let (x, sum) = k.repeat(8, (k.param("start", 0.1), Var::from(0.0)), |state, _| {
                    k.repeat(2, state, |(x, sum), _| (x + vol.at(x) * k.normal(), sum + x))
                });
                let x = k.repeat(11, x, |x, _| x - pull * x + own * vol.at(x) * k.normal());
                visits.add([x + 1.5], own);
                (sign * (x + 0.01 * sum - strike)).max(0.0)
            });
            let kernel = kernel.unwrap().with_precision(precision);
            let method = MonteCarlo::new(&kernel).with_gradient();
            let found = |backend: &dyn Backend| {
                let estimate = method.run(4200, backend).unwrap();
                format!("{:?}", (estimate.value, estimate.gradient, estimate.tallies))
            };
            let expected = found(&Serial);
            each_engine(|backend| assert_same(&found(backend), &expected));
        }
    }
}

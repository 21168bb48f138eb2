//! Whole simulations as a user writes them, against their known answers.

use mithra::monte_carlo::MonteCarlo;
use mithra::prelude::*;

use crate::assert_near;

#[test]
fn bootstrap_of_a_mean_has_the_variance_of_the_sample_over_its_size() {
    let sample = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 7.0];
    let resample = Kernel::trace(|k| {
        let values = k.table("sample", &sample);
        let sum =
            k.repeat(8, Var::from(0.0), |sum, _| sum + values.get(k.integer(0..sample.len())));
        [sum / 8.0, (sum / 8.0 - 4.0).powi(2)]
    });
    let estimate = MonteCarlo::new(&resample.unwrap()).run(200_000, &mithra::auto()).unwrap();
    assert_near(estimate.outputs[0], 4.0, 0.0, "mean");
    assert_near(estimate.outputs[1], 58.0 / 64.0, 0.0, "variance");
}

#[test]
fn walk_on_a_lattice_visits_each_site_as_the_green_function_says() {
    let walk = Kernel::trace(|k| {
        let (visits, middle) = (k.tally("visits", [3, 3]), Int::from(1));
        let inside = |(x, y, _): (Int, Int, Int)| x.min(y).ge(0) & x.max(y).lt(3);
        let (.., steps) =
            k.repeat_while("walk", 1000, (middle, middle, 0.into()), inside, |(x, y, steps), _| {
                visits.add([x, y], 1.0);
                let step = 2 * k.integer(0..2) - 1;
                let (x, y) = k.uniform().lt(0.5).choose((x + step, y), (x, y + step));
                (x, y, steps + 1)
            });
        steps
    });
    let estimate = MonteCarlo::new(&walk.unwrap()).run(200_000, &mithra::auto()).unwrap();
    assert_near(estimate.value, 4.5, 0.0, "steps");
    for (&found, quarters) in
        estimate.tally("visits").unwrap().iter().zip([1, 2, 1, 2, 6, 2, 1, 2, 1])
    {
        assert_near(found, f64::from(quarters) / 4.0, 0.0, "visits");
    }
}

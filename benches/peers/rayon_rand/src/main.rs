//! rayon + SmallRng + StandardNormal: what a Rust user writes today.
mod harness;
use harness::*;
use rand::{SeedableRng, rngs::SmallRng};
use rand_distr::{Distribution, StandardNormal};

macro_rules! kernel {
    ($name:ident, $real:ty, $steps:expr) => {
        fn $name(seed: u64, n: usize) -> Sums {
            let (a, b, disc) = terms($steps);
            let mut rng = SmallRng::seed_from_u64(seed);
            (0..n).fold((0.0, 0.0), |(sum, sq), _| {
                let (mut price, mut total) = (SPOT as $real, 0.0);
                for _ in 0..$steps {
                    let g: $real = StandardNormal.sample(&mut rng);
                    price *= (a as $real + b as $real * g).exp();
                    total += price;
                }
                let x =
                    (disc as $real * (total / $steps as $real - STRIKE as $real).max(0.0)) as f64;
                (sum + x, sq + x * x)
            })
        }
    };
}
kernel!(european_f64, f64, 1);
kernel!(european_f32, f32, 1);
kernel!(asian, f64, STEPS);

fn main() {
    bench("rust-rayon-rand", european_f64, european_f32, asian);
}

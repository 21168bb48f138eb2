//! The stream: its words, its documented formulas and its distribution.

use std::collections::HashSet;
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use mithra::prelude::*;
use mithra_core::plumbing::{Polar, RoundKeys, philox, uniform};

use crate::reference;

fn block(counter: [u64; 4], seed: u64) -> [u64; 2] {
    let keys = RoundKeys::new(seed);
    philox(counter, |round, word| keys.0[round][word])
}

#[test]
fn philox_matches_randomgen() {
    for row in reference::rows("philox4x32_10") {
        let word = |name: &str, i: usize| {
            u64::from_str_radix(row.text(&format!("{name}{i}")), 16).unwrap()
        };
        let found =
            block([0, 1, 2, 3].map(|i| word("counter", i)), word("key", 1) << 32 | word("key", 0));
        assert_eq!(
            found,
            [0, 2].map(|i| word("output", i) << 32 | word("output", i + 1)),
            "{row:?}"
        );
    }
}

/// Box and Muller's formula, with the standard library's functions.
fn normals(word: u64) -> [f64; 2] {
    let radius = (-2.0 * (((word >> 24) as f64 + 0.5) / 2_f64.powi(40)).ln()).sqrt();
    let angle = TAU * ((word & 0xFF_FFFF) as f64 + 0.5) / 2_f64.powi(24);
    [radius * angle.cos(), radius * angle.sin()]
}

#[test]
fn draws_follow_the_documented_counters_and_formulas() {
    let seed = 0x0123_4567_89AB_CDEF;
    let kernel = Kernel::trace(|k| {
        let _unused_but_numbered = k.normal();
        let [a, b] = k.repeat(7, [Var::from(0.0); 2], |_, _| [k.normal(), k.uniform()]);
        [k.normal(), k.uniform(), a, b]
    });
    let kernel = kernel.unwrap().with_seed(seed);
    for path in (0..1000).chain((1 << 40)..(1 << 40) + 1000) {
        let words =
            |index: u64, step, tag| block([index & 0xFFFF_FFFF, index >> 32, step, tag], seed);
        let normal =
            |words: [u64; 2], place: u64| normals(words[place as usize / 2])[place as usize % 2];
        let uniform = |words: [u64; 2], place: u64| {
            let word = words[place as usize / 2] >> (32 - 32 * (place % 2)) & 0xFFFF_FFFF;
            (word as f64 + 0.5) / 2_f64.powi(32)
        };
        let expected = [
            normal(words(path / 4, 0, 0x0000_0001), path % 4),
            uniform(words(path / 4, 0, 0x0100_0000), path % 4),
            normal(words(path, 1, 0x1000_0000), 2),
            uniform(words(path, 1, 0x1100_0000), 2),
        ];
        for (precision, tolerance) in [(Precision::F64, 1e-14), (Precision::F32, 1e-5)] {
            let found = kernel.clone().with_precision(precision).evaluate(path).unwrap();
            for (found, expected) in found.iter().zip(expected) {
                assert!(
                    (found - expected).abs() < tolerance,
                    "{found} for {expected} on path {path}"
                );
            }
        }
    }
}

#[test]
fn extreme_words_give_finite_normals_and_open_uniforms() {
    for word in [0, u64::MAX, 0xFF_FFFF, u64::MAX << 24] {
        let singles =
            Polar::<f32>::of_halves((word >> 32) as u32, word as u32).normals().map(f64::from);
        for z in Polar::<f64>::of_word(word).normals().into_iter().chain(singles) {
            assert!(z.abs() < 7.6, "{z} from {word:x}");
        }
        for u in [uniform::<f64>(word >> 32), uniform::<f32>(word as u32).into()] {
            assert!(0.0 < u && u < 1.0);
        }
    }
    assert!(
        Polar::<f64>::of_word(0).normals()[0] > 7.5
            && Polar::<f32>::of_halves(0, 0).normals()[0] > 7.5
    );
}

#[test]
fn seeds_one_and_two_share_no_path() {
    let kernel = Kernel::trace(|k| k.normal()).unwrap();
    let paths = |seed| Job::over(0..1000).apply(kernel.clone().with_seed(seed)).aggregate(Collect);
    let draws = [1, 2].into_iter().flat_map(|seed| paths(seed).run(&mithra::auto()).unwrap());
    assert_eq!(draws.map(f64::to_bits).collect::<HashSet<_>>().len(), 2000);
}

#[test]
fn normals_fill_their_bins_out_to_the_tails() {
    const DRAWS: u64 = 30_000_000;
    let cdf = |x: f64| 0.5 * libm::erfc(-x * FRAC_1_SQRT_2);
    for precision in [Precision::F64, Precision::F32] {
        let kernel = Kernel::trace(|k| k.normal()).unwrap().with_precision(precision);
        let job =
            Job::over(0..DRAWS).apply(kernel).aggregate(Histogram::new(-5.0..=5.0, 50).unwrap());
        let bins = job.run(&mithra::auto()).unwrap();
        let term = |(edges, &count): (&[f64], &u64)| {
            let expected = DRAWS as f64 * (cdf(edges[1]) - cdf(edges[0]));
            (count as f64 - expected).powi(2) / expected
        };
        // With 50 degrees of freedom, χ² passes 96 once in 10,000.
        let chi_squared: f64 = bins.edges.windows(2).zip(&bins.counts).map(term).sum();
        assert!(chi_squared < 96.0, "{chi_squared}");
    }
}

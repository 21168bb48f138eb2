//! Sums, order and the shape of the tree, for a plain Rust map.

use mithra::Plan;
use mithra::prelude::*;

use crate::backends::{cpu, each_native};
use crate::oracle::{assert_same, edges, rough, tree};

#[test]
fn tree_splits_at_the_largest_power_of_two() {
    let brackets = Job::over(0..11)
        .map(|n| n.to_string())
        .reduce(Associative, |left, right| format!("({left} {right})"));
    each_native(|backend| {
        let expected = "((((0 1) (2 3)) ((4 5) (6 7))) ((8 9) 10))";
        assert_eq!(brackets.run(backend).unwrap().unwrap(), expected);
    });
}

#[test]
fn tree_is_indexed_before_filtering() {
    let brackets = Job::over(0..8)
        .filter(|n| [1, 2, 3, 7].contains(n))
        .map(|n| n.to_string())
        .reduce(Associative, |left, right| format!("({left} {right})"));
    each_native(|backend| assert_eq!(brackets.run(backend).unwrap().unwrap(), "((1 (2 3)) 7)"));
}

#[test]
fn cancelling_sum_has_the_same_bits_on_any_threads() {
    let values = [1e16, 1.0, -1e16, 1.0].repeat(100_000);
    let expected = tree(&Sum, &values.iter().map(|&x| [x]).collect::<Vec<_>>());
    each_native(|backend| {
        assert_same(&Job::over(&values).aggregate(Sum).run(backend).unwrap(), &expected);
    });
}

#[test]
fn float_sums_follow_the_tree_with_no_value_one_or_many() {
    let many = |n: u64| (0..(n * n + n / 40) % 3 * (n / 70 % 2)).map(move |i| rough(3 * n + i));
    let all = || (Sum, Moments, Count, Max);
    for len in edges(11).chain([100_003]) {
        let dense = tree(&all(), &(0..len).map(|n| [rough(n)]).collect::<Vec<_>>());
        let sparse = tree(&all(), &(0..len).map(|n| Vec::from_iter(many(n))).collect::<Vec<_>>());
        each_native(|backend| {
            assert_same(
                &Job::over(0..len).map(rough).aggregate(all()).run(backend).unwrap(),
                &dense,
            );
            let job = Job::over(0..len).flat_map(many).aggregate(all());
            assert_same(&job.run(backend).unwrap(), &sparse);
        });
    }
}

#[test]
fn declared_leaves_are_folded_left() {
    let points: Vec<_> = (0..5000).map(|n| [[rough(n), rough(n + 9999)]]).collect();
    let job = Job::over(&points).map(|[point]| *point).aggregate((Covariance, At(0, Sum)));
    assert_eq!(job.plan(), Plan::Tree { leaf: 256 });
    let expected = tree(&(Covariance, At(0, Sum)), &points);
    each_native(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

/// Maps x → ax + b, modulo 2^64, the left one first.
fn compose(left: (u64, u64), right: (u64, u64)) -> (u64, u64) {
    (right.0.wrapping_mul(left.0), right.0.wrapping_mul(left.1).wrapping_add(right.1))
}

#[test]
fn composing_maps_keeps_their_order_across_block_edges() {
    let round = |n: u64| [(2, 0), (1, 1), (3, 0)][n as usize % 3];
    // Even factors soon wipe out all that came before, modulo 2^64, so odd ones are tried too.
    let odd = |n: u64| (2 * n + 3, n);
    each_native(|backend| {
        let composed = |len, map: fn(u64) -> (u64, u64)| {
            Job::over(0..len).map(map).reduce(Associative, compose).run(backend).unwrap()
        };
        assert_eq!(composed(3, round), Some((6, 3)));
        for len in edges(17) {
            assert_eq!(composed(len, round), (0..len).map(round).reduce(compose));
            assert_eq!(composed(len, odd), (0..len).map(odd).reduce(compose));
        }
    });
}

#[test]
fn no_law_folds_left_in_input_order() {
    let step = |state: &mut f64, x: &f64| *state = 0.999 * *state - x;
    for len in [0, 1, 33, 300_001] {
        let job = Job::over(0..len).map(rough).fold(1.0, step);
        assert_eq!(job.plan(), Plan::Fold);
        let mut expected = 1.0;
        (0..len).for_each(|n| step(&mut expected, &rough(n)));
        each_native(|backend| assert_same(&job.run(backend).unwrap(), &expected));
    }
}

#[test]
fn n_ones_sum_to_n_at_every_block_edge() {
    each_native(|backend| {
        for len in edges(21) {
            let whole = Job::over(0..len).map(|_| 1_u64).aggregate((Sum, Count));
            assert_eq!(whole.run(backend).unwrap(), (len, len));
            assert_eq!(
                Job::over(0..len).map(|_| 1.0).aggregate(Sum).run(backend).unwrap(),
                len as f64
            );
        }
    });
}

#[test]
fn ones_count_past_two_to_the_32() {
    let len = (1 << 32) + 1;
    assert_eq!(Job::over(0..len).map(|_| 1_u64).aggregate(Sum).run(&cpu(3)).unwrap(), len);
    let one = Kernel::trace(|_| Var::from(1.0)).unwrap().with_precision(Precision::F32);
    let job = Job::over(0..len).apply(one).aggregate((Sum, Count));
    assert_eq!(job.run(&cpu(3)).unwrap(), (len as f64, len));
}

#[test]
fn mean_of_twenty_million_single_ones_is_one() {
    let job = Job::over(0..20_000_000).map(|_| 1.0_f32).aggregate((Mean, Sum));
    each_native(|backend| assert_eq!(job.run(backend).unwrap(), (Some(1.0), 2e7)));
}

#[test]
fn deviation_survives_a_large_mean_and_is_exactly_zero_for_a_constant() {
    each_native(|backend| {
        let variance = |value: fn(u64) -> f64| {
            let job = Job::over(0..100).map(value).aggregate(Moments);
            job.run(backend).unwrap().population_variance().unwrap()
        };
        assert_eq!(variance(|n| 1e12 + [1.0, -1.0][n as usize % 2]), 1.0);
        assert_eq!(variance(|_| 0.2345), 0.0);
    });
}

#[test]
fn integer_sum_needs_only_its_total_to_fit() {
    let mut values = [vec![i64::MAX; 1000], vec![i64::MIN; 1000]].concat();
    each_native(|backend| {
        assert_eq!(Job::over(&values).aggregate(Sum).run(backend).unwrap(), -1000)
    });
    values.truncate(1000);
    each_native(|backend| {
        let error = Job::over(&values).aggregate(Sum).run(backend).unwrap_err();
        assert_eq!(error.to_string(), "the sum 9223372036854775807000 does not fit in i64");
    });
}

#[test]
fn empty_source_gives_the_empty_state_and_one_value_no_error_bar() {
    each_native(|backend| {
        let all = |len| {
            let job = Job::over(0..len).map(rough).aggregate((Count, Sum, Min, Collect, Moments));
            job.run(backend).unwrap()
        };
        let (count, sum, least, values, moments) = all(0);
        assert_eq!((count, sum.to_bits(), least, values.len()), (0, 0, None, 0));
        assert_eq!((moments.count(), moments.mean()), (0, None));
        assert_eq!((all(1).4.mean(), all(1).4.stderr()), (Some(rough(0)), None));
    });
}

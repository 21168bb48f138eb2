//! Each statistic against a value found in another way.

use mithra::Error;
use mithra::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{reference, seeded};

fn of<V: Clone + Send + Sync, A: Aggregate<V>>(
    values: &[V],
    aggregate: A,
) -> mithra::Result<A::Output> {
    Job::over(values.to_vec()).aggregate(aggregate).run(&mithra::auto())
}

#[test]
fn quantiles_of_a_few_values_far_from_zero_are_exact() {
    let sketch = of(&[1013.3, 1013.1, 1013.45, 1013.2, 1013.4], Quantiles).unwrap();
    let quartiles = [0.25, 0.5, 0.75].map(|p| sketch.quantile(p).unwrap().unwrap());
    assert_eq!(quartiles, [1013.2, 1013.3, 1013.4]);
}

#[test]
fn quantiles_follow_the_spread_wherever_it_lies_and_whatever_outliers_there_are() {
    let shapes =
        [(1013.25, 0.1), (-1.7e9, 3.0), (1024.0, 1e-6), (1.5, 0.2), (0.0, 1.0), (1e-310, 1e-313)];
    for ((centre, spread), outliers) in
        shapes.into_iter().flat_map(|shape| [(shape, 0), (shape, 3)])
    {
        let mut values =
            Vec::from_iter((0..50_000).map(|n| centre + spread * Draws::new(5, n).normal()));
        let ends = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick).unwrap();
        let range = ends(f64::max) - ends(f64::min);
        values.extend(&[0.0, -999.0, 1e300][..outliers]);
        let sketch = of(&values, Quantiles).unwrap();
        values.reverse();
        assert_eq!(
            Job::over(&values).map(|x| *x).aggregate(Quantiles).run(&Serial).unwrap(),
            sketch
        );
        values.sort_by(f64::total_cmp);
        for percent in 1..100 {
            let found = sketch.quantile(percent as f64 / 100.0).unwrap().unwrap();
            let exact = values[(percent * values.len()).div_ceil(100) - 1];
            let bound = (1e-3 * range).min(5e-4 * exact.abs());
            assert!((found - exact).abs() <= bound, "{found} for {exact}");
        }
    }
}

#[test]
fn moments_and_covariance_match_nist() {
    for row in reference::rows("moments") {
        let values =
            [row.list("head"), row.list("block").repeat(row.number("repeats") as usize)].concat();
        let close = |found: Option<f64>, column| {
            let error = (found.unwrap() / row.number(column) - 1.0).abs();
            assert!(error <= 8.0 * f64::EPSILON, "{column} is off by {error:e} in {row:?}");
        };
        let moments = of(&values, Moments).unwrap();
        assert_eq!(moments.count() as f64, row.number("n"));
        close(moments.mean(), "mean_f64");
        close(moments.stddev(), "sd_f64");

        let both = of(&Vec::from_iter(values.iter().map(|&x| [x, -x])), Covariance).unwrap();
        close(both.mean(0), "mean_f64");
        close(both.covariance(0, 1).map(|covariance| (-covariance).sqrt()), "sd_f64");
    }
}

proptest! {
    #![proptest_config(seeded::config(256))]

    #[test]
    fn ranks_match_a_stable_sort(values in vec(-20..20, 1..200), k in 0..30_usize) {
        let (least, greatest, top) = of(&values, (Min, Max, TopK(k))).unwrap();
        let mut sorted: Vec<(i32, u64)> = values.into_iter().zip(0..).collect();
        sorted.sort_by_key(|&(value, _)| value);
        prop_assert_eq!(least.map(|r| (r.value, r.position)), Some(sorted[0]));
        sorted.sort_by_key(|&(value, _)| -value);
        prop_assert_eq!(greatest.map(|r| (r.value, r.position)), Some(sorted[0]));
        sorted.truncate(k);
        prop_assert_eq!(Vec::from_iter(top.iter().map(|r| (r.value, r.position))), sorted);
    }

    #[test]
    fn quantiles_are_within_their_bound(mut values in vec(prop_oneof![-1e9..1e9, 1.0..1.01_f64], 1..400), percent in 0..=100_usize) {
        let found = of(&values, Quantiles).unwrap().quantile(percent as f64 / 100.0).unwrap().unwrap();
        values.sort_by(f64::total_cmp);
        let exact = values[(percent * values.len()).div_ceil(100).max(1) - 1];
        let bound = if percent % 100 == 0 { 0.0 } else { 5e-4 };
        prop_assert!((found - exact).abs() <= bound * exact.abs());
    }

    #[test]
    fn histogram_puts_each_value_between_its_edges(tenths in vec(-5..35, 0..200), bins in 1..40_usize) {
        let values: Vec<f64> = tenths.into_iter().map(|n| f64::from(n) / 10.0).collect();
        let found = of(&values, Histogram::new(0.0..=3.0, bins).unwrap()).unwrap();
        let count = |test: &dyn Fn(f64) -> bool| values.iter().filter(|&&x| test(x)).count() as u64;
        for (edges, &counted) in found.edges.windows(2).zip(&found.counts) {
            prop_assert_eq!(counted, count(&|x| edges[0] <= x && (x < edges[1] || x == 3.0 && x == edges[1])));
        }
        prop_assert_eq!((found.below, found.above), (count(&|x| x < 0.0), count(&|x| x > 3.0)));
    }

    #[test]
    fn integer_sums_match_wide_arithmetic(values in vec(any::<i64>(), 0..200), unsigned in vec(any::<u64>(), 0..200)) {
        let exact: i128 = values.iter().map(|&n| i128::from(n)).sum();
        match of(&values, Sum) {
            Ok(sum) => prop_assert_eq!(i128::from(sum), exact),
            Err(error) => prop_assert_eq!(error.to_string(), format!("the sum {exact} does not fit in i64")),
        }
        let exact: u128 = unsigned.iter().map(|&n| u128::from(n)).sum();
        prop_assert_eq!(of(&unsigned, Sum).ok(), u64::try_from(exact).ok());
    }
}

#[test]
fn longest_integers_overflow_only_in_their_total() {
    assert_eq!(of(&[i128::MAX, i128::MAX, i128::MIN, i128::MIN], Sum).unwrap(), -2);
    assert!(matches!(of(&[u128::MAX, 1], Sum), Err(Error::Overflow { .. })));
}

#[test]
fn first_nan_beats_every_number() {
    let (least, greatest, top) =
        of(&[1.0, f64::NAN, 0.0, f64::NAN, 2.0], (Min, Max, TopK(3))).unwrap();
    assert_eq!((least.unwrap().position, greatest.unwrap().position), (1, 1));
    assert_eq!(Vec::from_iter(top.iter().map(|ranked| ranked.position)), [1, 3, 4]);
}

#[test]
fn bad_shapes_and_settings_are_named() {
    let ragged = [vec![1.0, 2.0], vec![3.0]];
    let messages = [
        (of(&ragged, Each(Sum)).unwrap_err(), "the length of the vectors is 1 in one and 2"),
        (of(&ragged, Covariance).unwrap_err(), "the length of the vectors is 1 in one and 2"),
        (of(&ragged, At(1, Sum)).unwrap_err(), "the index of `At` is 1; it must be below 1"),
        (of(&[1e200, -1e200], Moments).unwrap_err(), "the values' sum of squares does not fit"),
        (Histogram::new(0.0..=1.0, 0).unwrap_err(), "bins is 0"),
        (Histogram::new(0.0..=f64::NAN, 3).unwrap_err(), "range is 0.0..=NaN"),
        (Histogram::with_edges([0.0, 1.0, 1.0]).unwrap_err(), "edges[2] is 1"),
        (of(&[1], Quantiles).unwrap().quantile(1.5).unwrap_err(), "p is 1.5"),
    ];
    for (error, start) in messages {
        assert!(error.to_string().starts_with(start), "{error}");
    }
}

#[test]
fn distinct_count_is_exact_when_small_and_then_within_its_standard_error() {
    let count = |first: u64, distinct: u64| {
        let values = Job::over(0..2 * distinct).map(|n| format!("user {}", first + n % distinct));
        values.aggregate(Distinct).run(&mithra::auto()).unwrap()
    };
    assert_eq!([0, 1, 2048].map(|distinct| count(0, distinct)), [0, 1, 2048]);
    // The first two are where a sketch without corrections is at its worst.
    for distinct in [3_000, 40_000, 100_000] {
        let errors =
            (0..30).map(|trial| count(trial << 32, distinct) as f64 / distinct as f64 - 1.0);
        let (mean, square) =
            errors.fold((0.0, 0.0), |sums, e| (sums.0 + e / 30.0, sums.1 + e * e / 30.0));
        let stated = 1.04 / 128.0;
        assert!(
            mean.abs() < 4.0 * stated / 30_f64.sqrt() && square.sqrt() < 1.5 * stated,
            "{distinct}: {mean}, {square}"
        );
    }
}

#[test]
fn distinct_counts_merge_to_that_of_one_pass_from_any_cut() {
    let value = |n: u64| n * n % 7919;
    let job = Job::over(0..9000).map(value).aggregate((Distinct, ExactDistinct));
    let whole = job.run(&Serial).unwrap();
    assert_eq!(
        whole.1,
        std::collections::HashSet::<u64>::from_iter((0..9000).map(value)).len() as u64
    );
    for cut in [1, 1500, 2048, 4000, 8999] {
        let mut work = Partial::new();
        for part in [cut..9000, 0..cut] {
            job.run_part(&Serial, part, &mut work, &Control::new()).unwrap();
        }
        assert_eq!(job.output(work).unwrap(), whole);
    }
}

#[test]
fn description_has_the_bits_of_its_parts_and_passes_over_nan_at_the_ends() {
    let values = Vec::from_iter((1..5000).map(|n| 1.0 / f64::from(n) - 0.3));
    let (found, (count, min, mean, max)) =
        of(&values, (Describe, (Count, Min, Mean, Max))).unwrap();
    let found = found.map(|all| (all.count, all.min, all.mean, all.max));
    assert_eq!(found, Some((count, min.unwrap().value, mean.unwrap(), max.unwrap().value)));
    let shown = |values: &[f64]| {
        of(values, Describe).unwrap().map(|all| format!("{} {} {}", all.min, all.mean, all.max))
    };
    assert_eq!(shown(&[f64::NAN, 2.0, -1.0]).unwrap(), "-1 NaN 2");
    assert_eq!(shown(&[f64::NAN]).unwrap(), "NaN NaN NaN");
    assert_eq!(shown(&[f64::INFINITY]).unwrap(), "inf inf inf");
    assert_eq!(shown(&[]), None);
}

//! Aggregators that engines run by themselves, on the values that are hardest for them.

use mithra::Error;
use mithra::aggregate::TracedVec;
use mithra::prelude::*;

use crate::backends::{each, each_engine};
use crate::oracle::{assert_same, edges, rough, tree};

/// Runs an aggregator over stored values on every engine, against the plain tree.
fn check<A: Aggregate<f64, Output: std::fmt::Debug>>(values: &[f64], aggregate: A) {
    let expected = tree(&aggregate, &Vec::from_iter(values.iter().map(|&x| [x])));
    let columns = Columns::new([values]).unwrap();
    let job =
        Job::over(&columns).apply(Kernel::trace(|k| k.column(0)).unwrap()).aggregate(aggregate);
    each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

#[test]
fn traced_maps_compose_in_order_across_block_edges() {
    // x → ax + b modulo a prime, so that every round counts and nothing rounds.
    const PRIME: f64 = 65_521.0;
    let wrap = |x: Var| x - PRIME * (x / PRIME).floor();
    let maps = Kernel::trace(|k| {
        let turn = k.index() - 3.0 * (k.index() / 3.0).floor();
        [k.table("a", &[2.0, 1.0, 3.0]).get(turn), k.table("b", &[0.0, 1.0, 0.0]).get(turn)]
    });
    let compose = Traced::new(
        Associative,
        |map: [Var; 2]| map,
        |[a, b], [c, d]| [wrap(c * a), wrap(c * b + d)],
    );
    let (maps, compose) = (maps.unwrap(), compose.unwrap());
    let job = |len| Job::over(0..len).apply(&maps).aggregate(&compose);
    each(|backend| {
        assert_eq!(job(3).run(backend).unwrap(), Some([6.0, 3.0]));
        for len in edges(15) {
            let rounds = (0..len).map(|n| [[2.0, 0.0], [1.0, 1.0], [3.0, 0.0]][n as usize % 3]);
            let expected = rounds.reduce(|[a, b], [c, d]| [c * a % PRIME, (c * b + d) % PRIME]);
            assert_eq!(job(len).run(backend).unwrap(), expected);
        }
    });
}

#[test]
fn traced_vector_has_the_bits_of_a_traced_array_and_checks_its_lengths() {
    let lift = |[z, u]: [Var; 2]| [z, z * u];
    let merge = |[a, b]: [Var; 2], [c, d]: [Var; 2]| [(a - c).sin(), b * 0.5 + d];
    let pair = |k: &mithra::Tracer, first| [k.column(first), k.column(first + 1)];
    let lifted = Kernel::trace(|k| lift(pair(k, 0)).to_vec()).unwrap();
    let merged = Kernel::trace(|k| merge(pair(k, 0), pair(k, 2)).to_vec()).unwrap();
    let of_width = |width| TracedVec::new(Associative, width, &lifted, &merged).unwrap();
    let draws = Kernel::trace(|k| [k.normal(), k.uniform()]).unwrap();
    let job = || Job::over(0..5003).apply(&draws);
    let array = job().aggregate(Traced::new(Associative, lift, merge).unwrap()).run(&Serial);
    let expected = array.unwrap().map(Vec::from);
    each(|backend| assert_same(&job().aggregate(of_width(2)).run(backend).unwrap(), &expected));
    assert!(matches!(job().aggregate(of_width(3)).run(&Serial), Err(Error::Invalid { .. })));
    let short = Kernel::trace(|k| vec![k.column(0)]).unwrap();
    assert!(TracedVec::new(Associative, 2, &lifted, &short).is_err());
}

#[test]
fn marker_picks_the_plan_of_a_traced_aggregator() {
    fn halving<L: mithra::Law>(law: L) -> Traced<L, Var, 1> {
        Traced::new(law, |x: Var| [x], |[a], [b]| [a.mul_add(0.999, b)]).unwrap()
    }
    let values: Vec<f64> = (0..40_001).map(rough).collect();
    let plain = |a: f64, b| a.mul_add(0.999, b);
    let folded = Job::over(&values).aggregate(halving(NoLaw)).run(&Serial).unwrap();
    assert_eq!(folded, values.iter().copied().reduce(plain).map(|x| [x]));
    let joined = Job::over(&values).aggregate(halving(Associative)).run(&Serial).unwrap();
    assert_eq!(
        joined,
        Job::over(values.clone()).reduce(Associative, plain).run(&Serial).unwrap().map(|x| [x])
    );
    check(&values, halving(NoLaw));
    check(&values, halving(Associative));
}

#[test]
fn extremes_keep_the_first_of_ties_zeros_and_nans() {
    let mut values: Vec<f64> = (0..9000).map(|n| [1.0, 0.0, -0.0, 1.0][n * n / 7 % 4]).collect();
    values[..3000].fill(0.5);
    check(&values, (Min, Max));
    (values[7000], values[4321]) = (f64::NAN, f64::NAN);
    check(&values, (Min, Max));
}

#[test]
fn histograms_agree_at_their_edges_with_few_bins_and_many() {
    let special = [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 1e300, 5e-324];
    let tenths = (-50..3100).map(|n| f64::from(n) / 1000.0);
    let values: Vec<f64> = special.into_iter().chain(tenths).cycle().take(9000).collect();
    let even = |bins| Histogram::new(0.0..=3.0, bins).unwrap();
    let uneven = Histogram::with_edges([-1e308, 0.0, 0.001, 0.1, 2.999, 1e308]).unwrap();
    check(&values, (even(1), even(30), uneven, even(9000)));
}

#[test]
fn quantiles_agree_on_ties_and_over_every_magnitude() {
    let ties: Vec<f64> =
        (0..9000).map(|n| [0.0, -0.0, 5e-324, -1.0, -1.0001, 1.0][n % 6]).collect();
    check(&ties, (Quantiles, Sum, Quantiles));
    let scattered = (0..40_000).map(|n| f64::from_bits(rough(n).to_bits().rotate_left(20)));
    check(&Vec::from_iter(scattered.filter(|x| x.is_finite())), Quantiles);
}

#[test]
fn quantiles_agree_as_their_resolution_changes_from_range_to_range() {
    // Each quarter is wider than the last, and then one has only three values.
    let value = |n: u64| {
        1013.25
            + [1e-9, 1e-4, 10.0, 0.0][n as usize / 16_384] * (n * n % 100_003) as f64
            + (n % 3) as f64
    };
    check(&Vec::from_iter((0..65_536).map(value)), (Quantiles, Count));
    // More different values than a device's table holds.
    let narrow = Kernel::trace(|k| 1013.25 + 0.01 * k.normal()).unwrap();
    let job = Job::over(0..1 << 20).apply(narrow).aggregate(Quantiles);
    let expected = job.run(&Serial).unwrap();
    each_engine(|backend| assert_eq!(job.run(backend).unwrap(), expected));
}

/// At a cost of all the counters for each small range, this would take minutes.
#[test]
fn few_items_among_a_million_counters_are_quick_and_right() {
    let kernel = Kernel::trace(|k| [4999.0 * k.index(), k.index()]).unwrap();
    let (sums, bins) = (ExactSums::new(1_000_000, 1, 200.0), Histogram::new(0.0..=1e6, 1_000_000));
    let job = Job::over(0..200).apply(kernel).aggregate((sums.unwrap(), At(0, bins.unwrap())));
    each(|backend| {
        let (sums, bins) = job.run(backend).unwrap();
        for group in 0..1_000_000 {
            let item = (group % 4999 == 0 && group < 200 * 4999).then_some(group / 4999);
            assert_eq!(sums.sum(group, 0), Some(item.unwrap_or(0) as f64));
            assert_eq!(
                [sums.count(group), Some(bins.counts[group])],
                [Some(item.is_some().into()); 2]
            );
        }
    });
}

#[test]
fn leaves_of_a_covariance_are_folded_left_with_all_that_shares_its_pass() {
    let kernel = Kernel::trace(|k| [k.normal(), 1e6 + k.uniform(), k.normal().exp()]).unwrap();
    let product =
        Traced::new(Associative, |[x, _, z]: [Var; 3]| [x * z], |[a], [b]| [a + b]).unwrap();
    let bins = At(0, Histogram::new(-1.0..=1.0, 4).unwrap());
    let all = (Covariance, Each(Moments), At(2, (Sum, Max)), product, bins);
    let expected =
        tree(&all, &Vec::from_iter((0..300_001).map(|path| [kernel.evaluate(path).unwrap()])));
    let job = Job::over(0..300_001).apply(&kernel).aggregate(all);
    each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

#[test]
fn one_bad_value_among_many_is_found() {
    let kernel = Kernel::trace(|k| [1.0 / (k.index() - 400_123.0)]).unwrap();
    let job = || Job::over(0..600_000).apply(&kernel);
    each_engine(|backend| {
        let errors = [
            job().aggregate(Each(Moments)).run(backend).unwrap_err(),
            job().aggregate(Each(Quantiles)).run(backend).unwrap_err(),
            job().aggregate(Covariance).run(backend).unwrap_err(),
        ];
        for error in errors {
            assert!(matches!(error, Error::NonFinite { count: 1, first: 400_123, .. }), "{error}");
        }
    });
}

#[test]
fn positions_past_two_to_the_32_are_reached_by_a_part() {
    let job = Job::over(0..1 << 41)
        .apply(Kernel::trace(|k| k.normal()).unwrap())
        .aggregate((Moments, Max));
    let part = |backend: &dyn Backend| {
        let mut partial = Partial::new();
        for middle in [1 << 32, 1 << 40] {
            job.run_part(backend, middle - 5000..middle + 5000, &mut partial, &Control::new())
                .unwrap();
        }
        job.output_so_far(partial).unwrap()
    };
    let expected = part(&Serial);
    each_engine(|backend| assert_eq!(part(backend), expected));
}

#[test]
fn exact_sums_match_integer_arithmetic_in_both_precisions() {
    // Multiples of 2^-40 below 2^40, of 24 bits each so that singles hold them too.
    let units =
        |n: u64| i128::from((n.wrapping_mul(0x9E37_79B9_7F4A_7C15) as i64) >> 40) << (n % 56);
    let value = |n: u64| units(n) as f64 / 2_f64.powi(40);
    for (rows, width) in [(1, 1), (4133, 3), (1500, 19), (300, 333)] {
        let column = |i: u64| {
            Vec::from_iter(
                (0..rows)
                    .map(|row| if i == 0 { (row * row % 5) as f64 } else { value(row * 31 + i) }),
            )
        };
        let stored = Vec::from_iter((0..=width).map(column));
        let columns = Columns::new(&stored).unwrap().cached();
        let sums = ExactSums::new(5, width as usize, 2_f64.powi(40))
            .unwrap()
            .with_resolution(2_f64.powi(-40))
            .unwrap();
        for precision in [Precision::F64, Precision::F32] {
            let all =
                Kernel::trace(|k| Vec::from_iter((0..stored.len()).map(|i| k.column(i)))).unwrap();
            let job = Job::over(&columns).apply(all.with_precision(precision)).aggregate(&sums);
            each(|backend| {
                let found = job.run(backend).unwrap();
                for (group, entry) in
                    (0..5).flat_map(|group| (0..width).map(move |entry| (group, entry)))
                {
                    let members = (0..rows).filter(|row| row * row % 5 == group);
                    assert_eq!(found.count(group as usize), Some(members.clone().count() as u64));
                    let total: i128 = members.map(|row| units(row * 31 + entry + 1)).sum();
                    assert_eq!(
                        found.sum(group as usize, entry as usize),
                        Some(total as f64 / 2_f64.powi(40))
                    );
                }
            });
        }
    }
}

#[test]
fn exact_sums_name_the_first_value_out_of_range() {
    for bad in [[2.0, 0.0], [-1.0, 0.0], [0.5, 0.0], [f64::NAN, 0.0], [1.0, 1.5], [1.0, f64::NAN]] {
        let kernel =
            Kernel::trace(|k| bad.map(|number| k.index().ge(777.0).select(number, 1.0))).unwrap();
        let job = Job::over(0..4096).apply(kernel).aggregate(ExactSums::new(2, 1, 1.0).unwrap());
        each_engine(|backend| {
            assert!(
                job.run(backend).unwrap_err().to_string().starts_with("the value at position 777 ")
            )
        });
    }
}

//! What a traced kernel means, against the same thing in plain Rust.

use mithra::math;
use mithra::prelude::*;
use mithra::source::Column;

use crate::backends::{each, each_engine};
use crate::oracle::{assert_same, edges, rough, tree};

fn outputs<V: mithra::kernel::KernelValue + Clone>(
    kernel: &Kernel<V>,
    paths: std::ops::Range<u64>,
    backend: &dyn Backend,
) -> Vec<V> {
    Job::over(paths).apply(kernel).aggregate(Collect).run(backend).unwrap()
}

#[test]
fn sums_and_moments_follow_the_tree_at_every_block_edge() {
    for precision in [Precision::F64, Precision::F32] {
        let kernel = Kernel::trace(|k| (3.0 * k.normal()).exp()).unwrap().with_precision(precision);
        let values: Vec<_> = (0..=1 << 16).map(|path| [kernel.evaluate(path).unwrap()]).collect();
        for len in edges(16) {
            let expected = tree(&(Sum, Moments), &values[..len as usize]);
            let job = Job::over(0..len).apply(&kernel).aggregate((Sum, Moments));
            each_engine(|backend| assert_eq!(job.run(backend).unwrap(), expected));
        }
    }
}

#[test]
fn ones_sum_to_their_number_at_every_block_edge() {
    let one = Kernel::trace(|_| Var::from(1.0)).unwrap().with_precision(Precision::F32);
    each(|backend| {
        for len in edges(17) {
            let job = Job::over(0..len).apply(&one).aggregate((Sum, Count));
            assert_eq!(job.run(backend).unwrap(), (len as f64, len));
        }
    });
}

#[test]
fn deviation_of_stored_values_survives_a_large_mean() {
    let (jitter, constant) = ([1e12 + 1.0, 1e12 - 1.0].repeat(2048), vec![0.2345; 4096]);
    let (columns, both) = (
        Columns::new([&jitter, &constant]).unwrap(),
        Kernel::trace(|k| [k.column(0), k.column(1)]),
    );
    let job = Job::over(&columns).apply(both.unwrap()).aggregate(Each(Moments));
    each(|backend| {
        let variances = job.run(backend).unwrap().map(|moments| moments.population_variance());
        assert_eq!(variances, [Some(1.0), Some(0.0)]);
    });
}

#[test]
fn path_17_is_the_same_for_any_workers_and_any_range() {
    let kernel = Kernel::trace(|k| [k.normal(), k.uniform()]).unwrap().with_seed(5);
    let alone = kernel.evaluate(17).unwrap();
    each(|backend| {
        for start in [0, 1, 14, 15, 17] {
            assert_eq!(outputs(&kernel, start..2000, backend)[17 - start as usize], alone);
        }
    });
}

#[test]
fn plain_rust_gets_the_draws_of_a_loop() {
    let kernel = Kernel::trace(|k| {
        let last = |_, _| [k.normal(), k.uniform(), k.normal()];
        k.repeat(7, [Var::from(0.0); 3], last)
    });
    let kernel = kernel.unwrap().with_seed(1 << 40);
    let paths = || (1 << 32) - 150..(1 << 32) + 150;
    macro_rules! expected {
        ($new:path) => {
            Vec::from_iter(paths().map(|path| {
                let mut first = $new(1 << 40, path);
                let mut second = first.site(1);
                let steps = [(); 7].map(|()| [first.normal(), first.uniform(), second.normal()]);
                steps[6].map(f64::from)
            }))
        };
    }
    each(|backend| {
        assert_same(&outputs(&kernel, paths(), backend), &expected!(Draws::new));
        let single = kernel.clone().with_precision(Precision::F32);
        assert_same(&outputs(&single, paths(), backend), &expected!(Draws::new_f32));
    });
}

#[test]
fn nested_loops_number_their_steps_in_order() {
    let zero = || Var::from(0.0);
    let nested = Kernel::trace(|k| {
        k.repeat(3, zero(), |x, _| k.repeat(5, x, |x, _| x.mul_add(0.5, k.normal())))
    });
    let walk = |path| {
        let mut draws = Draws::new(0, path);
        (0..15).fold(0.0_f64, |x, _| x.mul_add(0.5, draws.normal()))
    };
    let (nested, expected) = (nested.unwrap(), Vec::from_iter((0..300).map(walk)));
    each(|backend| assert_same(&outputs(&nested, 0..300, backend), &expected));
}

#[test]
fn loop_state_moves_all_at_once() {
    let kernel = Kernel::trace(|k| {
        let (a, b) = k.repeat(10, (k.index(), Var::from(1.0)), |(a, b), _| (b, a + b));
        let (c, d) = k.repeat(3, (k.index(), -k.index()), |(c, d), _| (d, c));
        [
            a,
            b,
            c,
            d,
            k.repeat(0, k.index(), |x, _| x + 1.0),
            k.repeat(5, a * 0.0, |x, step| x + step),
        ]
    });
    let row = |n: f64| [34.0 * n + 55.0, 55.0 * n + 89.0, -n, n, n, 10.0];
    let (kernel, expected) = (kernel.unwrap(), Vec::from_iter((0..300).map(|n| row(n.into()))));
    each(|backend| assert_eq!(outputs(&kernel, 0..300, backend), expected));
}

#[test]
fn max_and_min_propagate_nan_and_keep_the_first_zero() {
    let (a, b) = (vec![f64::NAN, 1.0, 0.0, -0.0, 1.0], vec![1.0, f64::NAN, -0.0, 0.0, 2.0]);
    let kernel = Kernel::trace(|k| [k.column(0).max(k.column(1)), k.column(0).min(k.column(1))]);
    let columns = Columns::new([&a, &b]).unwrap();
    let job = Job::over(&columns).apply(kernel.unwrap()).aggregate(Collect);
    let expected = vec![[f64::NAN; 2], [f64::NAN; 2], [0.0; 2], [-0.0; 2], [2.0, 1.0]];
    each(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

#[test]
fn maths_functions_equal_the_scalar_ones_on_every_kind_of_number() {
    let kernel = Kernel::trace(|k| [Var::exp, Var::ln, Var::sin, Var::cos].map(|f| f(k.column(0))));
    let kernel = kernel.unwrap();
    let special =
        [0.0, -0.0, 5e-324, 1e-310, 1e-40, f64::MAX, f64::INFINITY, -f64::INFINITY, f64::NAN];
    let any_bits = (0..1000).map(|n| f64::from_bits(rough(n).to_bits().rotate_left(20)));
    let exp_range = (-3200..3200).map(|n| f64::from(n) * 0.237);
    let values: Vec<f64> =
        special.into_iter().chain(any_bits).chain(exp_range).chain((0..1000).map(rough)).collect();
    let columns = Columns::new([&values]).unwrap();
    fn all<R: math::Real + Into<f64>>(x: R) -> [f64; 4] {
        [math::exp(x), math::ln(x), math::sin(x), math::cos(x)].map(Into::into)
    }
    for (precision, scalar) in
        [(Precision::F64, all as fn(_) -> _), (Precision::F32, |x| all(x as f32))]
    {
        let job =
            Job::over(&columns).apply(kernel.clone().with_precision(precision)).aggregate(Collect);
        let expected: Vec<_> = values.iter().copied().map(scalar).collect();
        each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
    }
}

#[test]
fn columns_of_both_widths_feed_a_kernel() {
    for len in [0, 1, 255, 1025, 40_000] {
        let doubles: Vec<f64> = (0..len).map(rough).collect();
        let singles: Vec<f32> = (0..len).map(|n| rough(n + len) as f32).collect();
        let products: Vec<_> =
            doubles.iter().zip(&singles).map(|(a, &b)| [a * f64::from(b)]).collect();
        let columns = Columns::new([Column::from(&doubles), Column::from(&singles)]).unwrap();
        let job = Job::over(&columns).apply(Kernel::trace(|k| k.column(0) * k.column(1)).unwrap());
        let job = job.aggregate((Sum, Max));
        each(|backend| assert_same(&job.run(backend).unwrap(), &tree(&(Sum, Max), &products)));
    }
}

#[test]
fn changed_parameters_reach_every_backend() {
    let mut kernel =
        Kernel::trace(|k| k.param("a", 1.0) * k.table("t", &[1.0]).clamped().get(k.index()))
            .unwrap();
    each(|backend| {
        for (a, table) in [(2.0, &[1.0, 5.0][..]), (3.0, &[7.0, 8.0, 9.0])] {
            kernel.set("a", a).unwrap();
            kernel.set_table("t", table).unwrap();
            let expected = [0, 1, table.len() - 1].map(|i| a * table[i]);
            assert_eq!(outputs(&kernel, 0..3, backend), expected);
        }
    });
}

#[test]
fn kernel_feeds_plain_rust_keys_and_ordered_folds() {
    let kernel = Kernel::trace(|k| k.normal()).unwrap();
    let values: Vec<f64> = (0..30_001).map(|path| kernel.evaluate(path).unwrap()).collect();
    let job = || Job::over(0..30_001).apply(&kernel);
    let positive: Vec<_> = values.iter().map(|&z| Vec::from_iter((z > 0.0).then_some(z))).collect();
    let by_sign =
        [false, true].map(|up| (up, values.iter().filter(|&&z| (z > 0.0) == up).sum::<f64>()));
    each(|backend| {
        let filtered = job().filter(|&z| z > 0.0).aggregate(Sum);
        assert_same(&filtered.run(backend).unwrap(), &tree(&Sum, &positive));
        assert_eq!(
            job().map(|z| (z > 0.0, z)).aggregate(ByKey(Sum)).run(backend).unwrap(),
            by_sign
        );
        let folded = job().fold(0.0, |x, z| *x = 0.9 * *x + z).run(backend).unwrap();
        assert_eq!(folded, values.iter().fold(0.0, |x, z| 0.9 * x + z));
    });
}

#[test]
fn kernel_with_more_constants_than_a_launch_has_arguments() {
    let term = |k: &mithra::Tracer, i: u32| k.param(&i.to_string(), i.into()).min(k.index());
    let job = Job::over(0..700)
        .apply(Kernel::trace(|k| (0..600).map(|i| term(k, i)).sum::<Var>()).unwrap());
    let job = job.aggregate(Sum);
    let expected: u32 = (0..700).flat_map(|n| (0..600).map(move |i| n.min(i))).sum();
    each_engine(|backend| assert_eq!(job.run(backend).unwrap(), f64::from(expected)));
}

#[test]
fn runs_that_a_backend_may_fuse_keep_their_bits() {
    let kernel = Kernel::trace(|k| {
        let (a, b) = (k.param("a", 1.0), k.param("b", -0.25));
        let (x, y, z) = (k.normal(), k.normal(), k.normal());
        let (gap, reused) = (x - y, a * y + b);
        vec![
            (a * x + b).exp(),
            (z * a + b).exp(),
            (gap * gap + b).exp(),
            reused.exp(),
            reused,
            (x * z + b).exp(),
        ]
    })
    .unwrap();
    // The steeper lines overflow and underflow, in one precision and then in both.
    for slope in [0.2, 60.0, 500.0] {
        for precision in [Precision::F64, Precision::F32] {
            let mut kernel = kernel.clone().with_precision(precision);
            kernel.set("a", slope).unwrap();
            let expected: Vec<_> = (0..600).map(|path| kernel.evaluate(path).unwrap()).collect();
            each_engine(|backend| assert_eq!(outputs(&kernel, 0..600, backend), expected));
        }
    }
}

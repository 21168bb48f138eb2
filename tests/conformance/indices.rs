//! An index that is out of range never reaches a result, unless it was asked to be clamped.

use mithra::kernel::Table;
use mithra::prelude::*;
use mithra::{Error, Tracer};

use crate::backends::each;

const ITEMS: u64 = 3000;

fn fees(k: &Tracer) -> Table {
    k.table("fees", &[5.0, 3.0, 2.0])
}

/// `bad` at items 1777 and 2900, and 1 elsewhere.
fn index(k: &Tracer, bad: f64) -> Var {
    (k.index().equals(1777.0) | k.index().equals(2900.0)).select(bad, 1.0)
}

/// Every plan fails at `first`, on every backend and in both precisions.
#[track_caller]
fn assert_fails(kernel: &Kernel, first: u64, message: &str) {
    for precision in [Precision::F64, Precision::F32] {
        let job = || Job::over(0..ITEMS).apply(kernel.clone().with_precision(precision));
        each(|backend| {
            for error in [
                job().aggregate(Sum).run(backend).unwrap_err(),
                job().aggregate(Count).run(backend).unwrap_err(),
                job().aggregate(Collect).run(backend).unwrap_err(),
                job().fold(0.0, |last, x| *last = *x).run(backend).unwrap_err(),
            ] {
                assert!(
                    matches!(error, Error::Item { position, .. } if position == first),
                    "{error}"
                );
                assert!(error.to_string().contains(message), "{error}");
            }
        });
    }
}

#[test]
fn read_outside_a_table_names_the_table_the_index_and_the_first_item() {
    for bad in [7.0, 3.0, -0.5, f64::NAN, f64::INFINITY] {
        let kernel = Kernel::trace(|k| fees(k).get(index(k, bad))).unwrap();
        assert_fails(
            &kernel,
            1777,
            &format!("table \"fees\" is {bad}; it must be at least 0 and below 3"),
        );
    }
    assert_fails(&Kernel::trace(|k| fees(k).get(7.0)).unwrap(), 0, "\"fees\" is 7;");
}

#[test]
fn bad_read_is_not_lost_on_its_way_to_an_output() {
    let ways: [fn(&Tracer, Var) -> Var; 8] = [
        |_, x| x.gt(0.0).select(1.0, 2.0),
        |_, x| (x.is_nan() | x.lt(0.0)).into(),
        |k, x| (k.uniform().gt(0.0) & x.gt(0.0)).into(),
        |_, x| x.min(0.0) * 0.0,
        |k, x| k.table("other", &[1.0]).clamped().get(x),
        |k, x| k.repeat(3, [x, 0.0.into(), 0.0.into()], |[a, b, c], _| [c, a, b])[0],
        |k, x| {
            let array = k.array(2);
            array.set(1.0, x);
            array.get(1.0)
        },
        |k, x| {
            let array = k.array(9);
            array.set(x, 1.0);
            array.get(0.0)
        },
    ];
    for way in ways {
        let kernel = Kernel::trace(|k| way(k, fees(k).get(index(k, 7.0)))).unwrap();
        assert_fails(&kernel, 1777, "\"fees\" is 7;");
    }
}

#[test]
fn bad_read_that_is_discarded_does_no_harm() {
    let kernel = Kernel::trace(|k| {
        let (i, array) = (k.index(), k.array(2));
        let (fee, known) = (fees(k).get(i), i.lt(3.0));
        array.set(0.0, fee);
        array.set(1.0, 4.0);
        // Each step reads ahead for the next, so the last one reads past the end.
        let start = (fees(k).get(0.0), Var::from(0.0));
        let (_, total) =
            k.repeat(3, start, |(fee, total), step| (fees(k).get(step + 1.0), total + fee));
        let (both, either) = (known & fee.gt(2.5), fee.gt(2.5) | !known);
        [known.select(fee, 0.0), both.into(), either.into(), array.get(1.0), total]
    });
    let job = Job::over(0..ITEMS).apply(kernel.unwrap());
    let (sums, rows) = (job.clone().aggregate(Each(Sum)), job.aggregate(Collect));
    each(|backend| {
        assert_eq!(sums.run(backend).unwrap(), [10.0, 2.0, 2999.0, 12_000.0, 30_000.0]);
        assert_eq!(
            rows.run(backend).unwrap()[2..4],
            [[2.0, 0.0, 0.0, 4.0, 10.0], [0.0, 0.0, 1.0, 4.0, 10.0]]
        );
    });
}

#[test]
fn arrays_and_nets_are_checked_too() {
    let read = Kernel::trace(|k| k.array(4).get(index(k, 4.0))).unwrap();
    assert_fails(&read, 1777, "the index into an array of 4 is 4;");
    let written = Kernel::trace(|k| {
        let array = k.array(4);
        array.set(index(k, -1.0), 1.0);
        array.set(2.0, 1.0);
        array.get(2.0)
    });
    assert_fails(&written.unwrap(), 1777, "the index into an array of 4 is -1;");
    let net = mithra::monte_carlo::Sequence::Sobol.net(2).unwrap().unwrap();
    let points =
        Kernel::trace(|k| k.repeat(3, Var::from(0.0), |sum, step| sum + k.point(&net, true, step)));
    assert_fails(&points.unwrap(), 0, "a point's dimension is 2;");
}

#[test]
fn check_follows_a_kernel_that_is_changed_called_or_differentiated() {
    let mut kernel = Kernel::trace(|k| {
        k.param("scale", 1.0) * k.repeat(3, Var::from(0.0), |sum, step| sum + fees(k).get(step))
    })
    .unwrap();
    assert_eq!(kernel.evaluate(0).unwrap(), 10.0);
    kernel.set_table("fees", &[5.0, 3.0]).unwrap();
    assert_fails(&kernel, 0, "\"fees\" is 2; it must be at least 0 and below 2");
    let slope = kernel.derivatives(&["scale"]).unwrap();
    assert_fails(&Kernel::trace(|k| k.call(&slope)[1]).unwrap(), 0, "\"fees\" is 2;");

    let clamped = Kernel::trace(|k| fees(k).clamped().get(7.0)).unwrap();
    assert_eq!(Kernel::trace(|k| k.call(&clamped)[0]).unwrap().evaluate(0).unwrap(), 2.0);
}

#[test]
fn index_that_rounds_out_of_range_only_in_singles_fails_only_there() {
    let kernel =
        Kernel::trace(|k| fees(k).get(2.0 + (1.0 - 1e-9) * k.uniform().gt(0.0).select(1.0, 0.0)));
    let kernel = kernel.unwrap();
    assert_eq!(kernel.evaluate(0).unwrap(), 2.0);
    assert!(kernel.with_precision(Precision::F32).evaluate(0).is_err());
}

#[test]
fn index_past_the_precision_is_an_error_unless_it_may_be_rounded() {
    for (precision, limit) in [(Precision::F32, 1_u64 << 24), (Precision::F64, 1 << 53)] {
        let job = |end, index: fn(&Tracer) -> Var| {
            let kernel = Kernel::trace(|k| index(k) - limit as f64).unwrap();
            Job::over(limit - 1000..end).apply(kernel.with_precision(precision)).aggregate(Sum)
        };
        each(|backend| {
            assert_eq!(job(limit, Tracer::index).run(backend).unwrap(), -500_500.0);
            let error = job(limit + 1000, Tracer::index).run(backend).unwrap_err();
            assert!(matches!(error, Error::Item { position: 1000, .. }), "{error}");
            assert!(error.to_string().contains(&format!("exact only below {limit}")), "{error}");
            // The last three round to 0, 0 and 2.
            assert_eq!(job(limit + 3, Tracer::rounded_index).run(backend).unwrap(), -500_498.0);
        });
    }
}

#[test]
fn clamped_tables_and_arrays_name_their_nearest_end() {
    let indices = vec![-5.0, -0.5, 0.0, 0.99, 1.0, 2.5, 3.0, 1e300, f64::INFINITY, f64::NAN];
    let entries = [0, 0, 0, 0, 1, 2, 2, 2, 2, 0];
    let kernel = Kernel::trace(|k| {
        let (table, array) = (k.table("t", &[10.0, 20.0, 30.0]).clamped(), k.array(3).clamped());
        k.repeat(2, (), |(), step| array.set(step, step + 1.0));
        array.set(k.column(0), array.get(k.column(0)) + 100.0);
        [table.get(k.column(0)), array.get(0.0), array.get(1.0), array.get(2.0)]
    });
    let expected = entries.map(|entry| {
        let mut row = [10.0 * (entry + 1) as f64, 1.0, 2.0, 0.0];
        row[entry + 1] += 100.0;
        row
    });
    let columns = Columns::new([&indices]).unwrap();
    let job = Job::over(&columns).apply(kernel.unwrap()).aggregate(Collect);
    each(|backend| assert_eq!(job.run(backend).unwrap(), expected));
}

//! Integers in kernels mean what Rust's do.

use mithra::prelude::*;
use mithra::source::Column;

use crate::backends::each;

const EDGES: [i64; 17] = [
    0,
    1,
    -1,
    2,
    -3,
    7,
    31,
    32,
    63,
    64,
    65,
    (1 << 32) - 1,
    -(1 << 32),
    (1 << 53) + 1,
    0x1234_5678_9ABC_DEF1,
    i64::MAX,
    i64::MIN,
];

#[test]
fn operators_give_what_rust_gives_at_the_edges() {
    let (left, right): (Vec<i64>, Vec<i64>) =
        EDGES.iter().flat_map(|&a| EDGES.map(|b| (a, b))).unzip();
    let expected = Vec::from_iter(left.iter().zip(&right).map(|(&a, &b)| {
        let (by, divisor) = (u32::try_from(b).unwrap_or(64), if b == 0 { 5 } else { b });
        vec![
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a.wrapping_div(divisor),
            a.wrapping_rem(divisor),
            a.wrapping_rem_euclid(divisor),
            a & b,
            a | b,
            a ^ b,
            !a,
            a.wrapping_neg(),
            a.wrapping_abs(),
            a.unbounded_shl(by),
            a.unbounded_shr(by),
            (a as u64).unbounded_shr(by) as i64,
            ((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64,
            a.count_ones().into(),
            a.min(b),
            a.max(b),
            (a < b).into(),
            (a <= b).into(),
            (a == b).into(),
            ((a > b) ^ (b >= 0)).into(),
        ]
    }));
    let kernel = Kernel::trace(|k| {
        let (a, b) = (k.int_column(0), k.int_column(1));
        let divisor = b.equals(0).choose(5.into(), b);
        vec![
            a + b,
            a - b,
            a * b,
            a / divisor,
            a % divisor,
            a.rem_euclid(divisor),
            a & b,
            a | b,
            a ^ b,
            !a,
            -a,
            a.abs(),
            a << b,
            a >> b,
            a.shr_unsigned(b),
            a.mul_high(b),
            a.count_ones(),
            a.min(b),
            a.max(b),
            a.lt(b).into(),
            a.le(b).into(),
            a.equals(b).into(),
            (a.gt(b) ^ b.ge(0)).into(),
        ]
    });
    let (kernel, columns) =
        (kernel.unwrap(), Columns::new([Column::from(&left), Column::from(&right)]).unwrap());
    for precision in [Precision::F64, Precision::F32] {
        let job =
            Job::over(&columns).apply(kernel.clone().with_precision(precision)).aggregate(Collect);
        each(|backend| assert_eq!(job.run(backend).unwrap(), expected));
    }
}

#[test]
fn conversions_give_what_as_gives() {
    let numbers = [
        0.0,
        -0.9,
        2.5,
        -2.5,
        1e15 + 0.5,
        9.3e18,
        -9.3e18,
        9.2e18,
        f64::NAN,
        f64::INFINITY,
        1e-310,
        -4e9,
        4e9,
        16_777_217.0,
        1.0,
        -1.0,
        3e18,
    ];
    let small = EDGES.map(|n| n as i32);
    let columns = Columns::new([
        Column::from(&numbers[..]),
        Column::from(&EDGES[..]),
        Column::from(&small[..]),
    ])
    .unwrap();
    let kernel = Kernel::trace(|k| {
        (
            k.column(0).to_int(),
            k.int_column(1).to_var(),
            k.column(1),
            k.int_column(2),
            k.column(0).lt(0.0),
        )
    })
    .unwrap();
    for precision in [Precision::F64, Precision::F32] {
        let expected = Vec::from_iter(numbers.iter().zip(EDGES).map(|(&x, n)| {
            let (x, number) = if precision == Precision::F64 {
                (x, n as f64)
            } else {
                ((x as f32).into(), (n as f32).into())
            };
            (x as i64, number, number, i64::from(n as i32), x < 0.0)
        }));
        let job =
            Job::over(&columns).apply(kernel.clone().with_precision(precision)).aggregate(Collect);
        each(|backend| assert_eq!(job.run(backend).unwrap(), expected));
    }
}

#[test]
fn index_is_exact_in_either_precision() {
    let paths = (1 << 60) - 70..(1 << 60) + 70;
    let kernel = Kernel::trace(|k| k.int_index()).unwrap().with_precision(Precision::F32);
    let job = Job::over(paths.clone()).apply(kernel).aggregate(Collect);
    each(|backend| {
        assert_eq!(job.run(backend).unwrap(), Vec::from_iter(paths.clone().map(|n| n as i64)))
    });
}

#[test]
fn division_by_zero_fails_the_lowest_item_that_uses_it() {
    let kernel =
        Kernel::trace(|k| k.int_index().lt(1000).choose(0.into(), 7 / (k.int_index() % 300)))
            .unwrap();
    let job = Job::over(0..5000).apply(kernel).aggregate(Sum);
    each(|backend| {
        let error = job.run(backend).unwrap_err().to_string();
        assert!(error.contains("1200: an integer divisor is 0; it must not be 0"), "{error}");
    });
}

#[test]
fn column_of_floats_is_not_read_as_integers() {
    let columns = Columns::new([&[0.5][..]]).unwrap();
    let job = Job::over(&columns).apply(Kernel::trace(|k| k.int_column(0)).unwrap()).aggregate(Sum);
    each(|backend| assert!(job.run(backend).unwrap_err().to_string().contains("integers")));
}

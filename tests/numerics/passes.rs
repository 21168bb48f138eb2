//! What each pass and transform makes of a small program, as text.

use mithra::prelude::*;
use mithra_core::plumbing::{lowered_text, trace_without_passes};

#[track_caller]
fn assert_text(text: impl ToString, expected: &str) {
    let lines = expected.lines().skip(1).map(|line| line.get(8..).unwrap_or_default());
    assert_eq!(text.to_string(), String::from_iter(lines.flat_map(|line| [line, "\n"])));
}

#[test]
fn values_are_made_once_in_the_outermost_block_that_has_their_operands() {
    let kernel = Kernel::trace(|k| {
        let z = k.normal();
        k.repeat(4, z, |x, step| x.max(z.exp()).min(z.exp()) / (step + k.param("a", 2.0).sqrt()))
    });
    assert_text(
        kernel.unwrap(),
        r#"
        p0 = param("a", 2.0)
        p1 = sqrt(p0)
        v2 = normal(0)
        v3 = exp(v2)
        s4, v5 = repeat(4, v2)
          v6 = max(v5, v3)
          v7 = min(v6, v3)
          s8 = add(s4, p1)
          v9 = div(v7, s8)
        v10 = end(v9)
        return(v10)"#,
    );
}

#[test]
fn dead_values_state_arrays_and_loops_are_removed() {
    let body = |k: &mithra::Tracer| {
        let (array, first) = (k.array(2), k.index());
        k.repeat(2, (), |(), step| array.set(step, k.uniform()));
        k.repeat(3, [first; 2], |[kept, dead], _| [-kept, dead + kept])[0]
    };
    assert_text(
        trace_without_passes(body).unwrap(),
        "
        a0 = array(2)
        v0 = index()
        s1 = repeat(2)
          v2 = uniform(0)
          store(a0, s1, v2)
        end()
        s3, v4, v5 = repeat(3, v0, v0)
          v6 = neg(v4)
          v7 = add(v5, v4)
        v8, v9 = end(v6, v7)
        return(v8)",
    );
    assert_text(
        Kernel::trace(body).unwrap(),
        "
        v0 = index()
        s1, v2 = repeat(3, v0)
          v3 = neg(v2)
        v4 = end(v3)
        return(v4)",
    );
}

#[test]
fn multiply_add_takes_the_right_product_first_and_only_one_with_no_other_live_use() {
    let kernel = Kernel::trace(|k| {
        let (a, b) = (k.column(0), k.column(1));
        let _ = (a * 5.0).exp();
        [a * 2.0 - b * 3.0, a * 5.0 - b, a * b + 1.0, a * b]
    });
    assert_text(
        kernel.unwrap(),
        "
        v0 = column(0)
        v1 = column(1)
        v2 = mul(v0, 2.0)
        v3 = neg_mul_add(v1, 3.0, v2)
        v4 = mul_sub(v0, 5.0, v1)
        v5 = mul(v0, v1)
        v6 = add(v5, 1.0)
        return(v3, v4, v6, v5)",
    );
}

#[test]
fn call_keeps_an_output_s_bits_when_another_goes_unused() {
    let x = 1.0 + f64::EPSILON;
    let kernel = Kernel::trace(|k| {
        let (a, b, c) = (k.index() * x, Var::from(x), x * x);
        [a * b - c, a * b]
    });
    let kernel = kernel.unwrap();
    let called = Kernel::trace(|k| k.call(&kernel)[0]).unwrap();
    assert_eq!((kernel.evaluate(1).unwrap()[0], called.evaluate(1).unwrap()), (0.0, 0.0));
}

#[test]
fn copies_share_what_they_leave_alone() {
    let kernel = Kernel::trace(|k| k.index().exp() / (k.param("x", 1.0) * k.normal())).unwrap();
    let bumped = Kernel::trace(|k| k.call_with_bumps(&kernel, &[("x", 0.5.into())]).concat());
    assert_text(
        bumped.unwrap(),
        r#"
        p0 = param("x", 1.0)
        p1 = add(p0, 0.5)
        v2 = index()
        v3 = exp(v2)
        v4 = normal(0)
        v5 = mul(p0, v4)
        v6 = mul(p1, v4)
        v7 = div(v3, v5)
        v8 = div(v3, v6)
        return(v7, v8)"#,
    );
    let mirrored = Kernel::trace(|k| k.call_with_draws(&kernel, |z| [z.value, -z.value]).concat());
    assert_text(
        mirrored.unwrap(),
        r#"
        p0 = param("x", 1.0)
        v1 = index()
        v2 = exp(v1)
        v3 = normal(0)
        v4 = neg(v3)
        v5 = mul(p0, v3)
        v6 = mul(p0, v4)
        v7 = div(v2, v5)
        v8 = div(v2, v6)
        return(v7, v8)"#,
    );
}

#[test]
fn derivative_is_carried_beside_its_value() {
    let kernel = Kernel::trace(|k| k.repeat(5, k.index(), |x, _| x * k.param("rate", 1.5)));
    assert_text(
        kernel.unwrap().derivatives(&["rate"]).unwrap(),
        r#"
        p0 = param("rate", 1.5)
        v1 = index()
        s2, v3, v4 = repeat(5, v1, 0.0)
          v5 = mul(v3, p0)
          v6 = mul_add(v4, p0, v3)
        v7, v8 = end(v5, v6)
        return(v7, v8)"#,
    );
}

#[test]
fn lowering_drops_frozen_and_guards_an_index_that_may_be_out_of_range() {
    let kernel = Kernel::trace(|k| k.table("t", &[1.0, 2.0]).get(k.normal().frozen())).unwrap();
    assert_text(
        &kernel,
        r#"
        v0 = normal(0)
        v1 = frozen(v0)
        v2 = table("t", v1)
        return(v2)"#,
    );
    assert_text(
        lowered_text(&kernel),
        r#"
        v0 = normal(0)
        v1 = table("t", v0)
        c2 = at_most(0.0, v0)
        c3 = less(v0, 2.0)
        c4 = and(c2, c3)
        v5 = select(c4, 0.0, 1.0)
        return(v1, v5)"#,
    );
}

#[test]
fn text_and_faults_point_at_the_user_s_line_through_any_transform() {
    let first = line!();
    let kernel = Kernel::trace(|k| {
        let (array, level) = (k.array(2), k.param("level", 0.0));
        let cell = (k.index() + level).floor();
        array.set(k.column(0), 1.0);
        k.table("fees", &[1.0, 2.0]).get(cell) + array.get(0.0)
    });
    let inner = kernel.unwrap();
    let kernel = Kernel::trace(|k| k.call(&inner)[0]).unwrap();
    let over = |rows: &[f64]| {
        let rows = rows.to_vec();
        let columns = Columns::new([&rows]).unwrap();
        Job::over(&columns).apply(&kernel).aggregate(Sum).run(&Serial).unwrap_err().to_string()
    };
    let floor =
        format!("{kernel:#}").lines().find(|line| line.contains("floor")).map(str::to_owned);
    for (text, line) in [
        (floor.unwrap(), 3),
        (kernel.derivatives(&["level"]).unwrap_err().to_string(), 3),
        (over(&[2.0]), 4),
        (over(&[0.0; 3]), 5),
        (Kernel::trace(|k| k.array(0).get(0.0)).unwrap_err().to_string(), line!() - first),
    ] {
        assert!(text.contains(&format!("{}:{}:", file!(), first + line)), "{text}");
    }
}

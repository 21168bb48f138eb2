//! What the tracer folds, fuses and refuses.

use std::cell::Cell;

use mithra::prelude::*;

#[test]
fn product_is_fused_only_into_its_one_use() {
    let x = 1.0 + f64::EPSILON;
    let at_one = |body: fn(Var, f64) -> Var| {
        Kernel::trace(|k| body(k.index() * x, x)).unwrap().evaluate(1).unwrap()
    };
    assert_eq!(at_one(|a, x| a * x - x * x), f64::EPSILON * f64::EPSILON);
    assert_eq!(at_one(|a, x| a * x - a * x), 0.0);
}

#[test]
fn parameters_are_folded_in_double_precision() {
    let kernel = Kernel::trace(|k| (k.param("big", 1e9 + 1.0) - 1e9) * k.index()).unwrap();
    assert_eq!(kernel.with_precision(Precision::F32).evaluate(3).unwrap(), 3.0);
}

#[test]
fn bad_kernels_name_their_field() {
    let mut kernel = Kernel::trace(|k| k.param("vol", 0.2) * k.column(1)).unwrap();
    let one_column = vec![1.0];
    let job_error =
        Job::over(&Columns::new([&one_column]).unwrap()).apply(&kernel).aggregate(Sum).run(&Serial);
    let messages = [
        (job_error.unwrap_err(), "the source's number of columns is 1"),
        (kernel.set("vol", f64::NAN).unwrap_err(), "vol is NaN"),
        (
            kernel.set("volume", 1.0).unwrap_err(),
            "parameter is \"volume\"; it must be one of [\"vol\"]",
        ),
        (
            Kernel::trace(|k| k.param("a", 1.0) + k.param("a", 2.0)).unwrap_err(),
            "a is declared with two",
        ),
        (Kernel::trace(|k| k.table("t", &[]).get(0.0)).unwrap_err(), "t is empty"),
        (
            Kernel::trace(|k| k.array(1 << 40).get(0.0)).unwrap_err(),
            "array length is 1099511627776",
        ),
        (
            Kernel::trace(|k| k.repeat(u32::MAX, k.index(), |x, _| x)).unwrap_err(),
            "steps is 4294967295",
        ),
        (Kernel::trace(|_| Vec::<Var>::new()).unwrap_err(), "the number of outputs is 0"),
        (Columns::new([&one_column, &vec![]]).unwrap_err(), "the length of column 1 is 0"),
    ];
    for (error, start) in messages {
        assert!(error.to_string().starts_with(start), "{error}");
    }
}

#[test]
fn owned_parameter_is_found_by_its_bare_name_unless_that_could_mean_another() {
    let sum = |names: &[&str]| {
        let term = |k: &mithra::Tracer, i: usize| k.param(names[i], 0.0) * (i + 1) as f64;
        Kernel::trace(|k| (0..names.len()).map(|i| term(k, i)).sum::<Var>()).unwrap()
    };
    let slope =
        |names: &[&str], by| Ok::<_, mithra::Error>(sum(names).derivatives(&[by])?.evaluate(0)?[1]);
    assert_eq!(slope(&["vol", "model.rate"], "rate").unwrap(), 2.0);
    assert_eq!(slope(&["model.rate", "rate"], "rate").unwrap(), 2.0);
    assert_eq!(slope(&["model.rate", "rate"], "model.rate").unwrap(), 1.0);
    assert_eq!(sum(&["vol", "model.rate"]).full_name("rate").unwrap(), "model.rate");
    let error = slope(&["model.rate", "vol", "note.rate"], "rate").unwrap_err().to_string();
    assert!(error.ends_with(r#"one of ["model.rate", "note.rate"]"#), "{error}");
}

#[test]
fn refused_derivatives_name_their_real_cause() {
    let names = Vec::from_iter((0..15).map(|i| format!("p{i}")));
    let kernel = Kernel::trace(|k| {
        let (array, curve) = (k.array(66_000), k.table("curve", &[1.0]).get(0.0));
        array.set(0.0, names.iter().map(|name| k.param(name, 1.0)).sum::<Var>());
        array.get(0.0) * curve
    });
    let (kernel, names) = (kernel.unwrap(), Vec::from_iter(names.iter().map(String::as_str)));
    let error = kernel.derivatives(&names).unwrap_err().to_string();
    assert!(
        error.contains("is 1056000") && error.contains("each derivative has its own copy"),
        "{error}"
    );
    assert!(kernel.derivatives(&names[1..]).is_ok());
    let error = kernel.derivatives(&["curve"]).unwrap_err().to_string();
    assert!(error.contains("that is a table"), "{error}");
}

#[test]
fn interpolation_is_differentiated_as_its_refusal_says() {
    let line = |cell: fn(Var) -> Var| {
        let kernel = Kernel::trace(|k| {
            let (x, table) = (k.param("x", 1.25), k.table("curve", &[0.0, 1.0, 4.0]));
            let cell = cell(x);
            table.get(cell) + (x - cell) * (table.get(cell + 1.0) - table.get(cell))
        });
        kernel?.derivatives(&["x"])?.evaluate(0)
    };
    assert!(line(Var::floor).unwrap_err().to_string().contains("`x.floor().frozen()`"));
    assert_eq!(line(|x| x.floor().frozen()).unwrap(), [1.75, 3.0]);
}

/// At a cost that grew with the square, this would take many minutes.
#[test]
fn three_hundred_thousand_parameters_and_tables_are_traced_set_and_called() {
    let names = Vec::from_iter((0..300_000).map(|i| i.to_string()));
    let term = |k: &mithra::Tracer, name: &str| k.param(name, 1.0) * k.table(name, &[2.0]).get(0.0);
    let mut kernel =
        Kernel::trace(|k| names.iter().map(|name| term(k, name)).sum::<Var>()).unwrap();
    names.iter().for_each(|name| kernel.set(name, 3.0).unwrap());
    assert_eq!(Kernel::trace(|k| k.call(&kernel)[0]).unwrap().evaluate(0).unwrap(), 1_800_000.0);
}

#[test]
#[should_panic(expected = "a traced value is used outside")]
fn value_that_escapes_its_loop_panics() {
    let escaped = Cell::new(None);
    let _ = Kernel::trace(|k| {
        k.repeat(3, (), |(), _| escaped.set(Some(k.normal())));
        escaped.get().unwrap() + 1.0
    });
}

#[test]
#[should_panic(expected = "a traced value is used outside")]
fn value_from_another_trace_panics() {
    let escaped = Cell::new(None);
    Kernel::trace(|k| escaped.replace(Some(k.normal())).unwrap_or(k.index())).unwrap();
    let _ = Kernel::trace(|k| k.index() + escaped.get().unwrap());
}

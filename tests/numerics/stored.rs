//! A kernel's serde form, which is outside input.

use mithra::monte_carlo::Sequence;
use mithra::prelude::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::seeded;

/// It has every kind of line.
fn everything() -> Kernel<[f64; 2]> {
    let net = mithra::random::DigitalNet::new([std::array::from_fn(|k| 1 << (63 - k))]).unwrap();
    let kernel = Kernel::trace(|k| {
        let (table, array) = (k.table("table", &[0.5, f64::INFINITY]), k.array(2));
        let end = k.repeat(2, k.normal() * k.param("x", 0.3), |x, step| {
            array.set(step, x.abs().sqrt().floor() + k.uniform());
            array.clamped().set(x, (-x).exp().ln().frozen());
            x.sin() * x.cos()
                - table.clamped().get(-x.abs()) / k.index().max(1.0).min(k.rounded_index())
        });
        let (count, _) = k.repeat_until("count", 50, (k.int_index() % 3, end), |(count, x), _| {
            k.tally("seen", [2]).clamped().add([x], x.tanh().powf(2.0));
            ((count * 3 + k.integer(0..4), x.atan2(1.0)), k.uniform().lt(0.6))
        });
        let end =
            k.when(count.gt(9), end, |end| k.curve("curve", &[0.0, 1.0], &[2.0, 3.0]).at(end));
        let holds = end.lt(0.0) & !end.le(-1.0) | end.equals(table.get(1.0));
        let point = k.point(&net, true, 0.0).inverse_normal().normal_cdf();
        [holds.select(array.get(0.0), 1.0 - end * point), array.clamped().get(end) - point]
    });
    kernel.unwrap().with_seed(7).with_precision(Precision::F32)
}

fn stored(lines: Value) -> Value {
    json!({
        "version": 1, "seed": 0, "precision": "f64", "parameters": [["x", 3.0_f64.to_bits()]],
        "tables": [], "nets": [], "rules": [], "tallies": [], "sites": [[1, 0, 0], [0, 0, 0]], "lines": lines,
    })
}

#[test]
fn form_is_that_of_the_docs_and_is_not_fused_again() {
    let lines = json!([
        ["param", 0, []],
        ["index", null, []],
        ["mul", null, [0, 1]],
        ["add", null, [2, 0]],
        ["return", null, [3]]
    ]);
    let mut kernel: Kernel = serde_json::from_value(stored(lines.clone())).unwrap();
    assert_eq!(serde_json::to_value(&kernel).unwrap(), stored(lines));
    assert_eq!(kernel.evaluate(5).unwrap(), 18.0);
    kernel.set("x", 2.0).unwrap();
    assert_eq!(kernel.derivatives(&["x"]).unwrap().evaluate(5).unwrap(), [12.0, 6.0]);
}

#[test]
fn version_1_opens_as_the_kernel_that_it_was() {
    let text = include_str!("../golden/kernels/v1.json");
    let (opened, traced) = (serde_json::from_str::<Kernel<[f64; 2]>>(text).unwrap(), everything());
    assert_eq!(opened.to_string(), traced.to_string());
    for path in 1..50 {
        assert_eq!(opened.evaluate(path).unwrap(), traced.evaluate(path).unwrap());
    }
    let mut partial = mithra::Partial::new();
    for (end, kernel) in [(9, opened), (17, traced)] {
        let job = Job::over(1..end).apply(kernel).aggregate(Each(Sum));
        assert_eq!(job.resume(&Serial, &mut partial, &Control::new()).unwrap().positions, 8);
    }
}

#[test]
fn quasi_random_kernel_keeps_its_points() {
    let net = Sequence::Sobol.net(3).unwrap().unwrap();
    let kernel = Kernel::trace(|k| k.point(&net, false, 2.0)).unwrap();
    let opened: Kernel = serde_json::from_str(&serde_json::to_string(&kernel).unwrap()).unwrap();
    assert_eq!(opened.evaluate(777).unwrap(), kernel.evaluate(777).unwrap());
}

#[test]
fn unsound_kernels_are_refused_with_the_rule() {
    let (x, back) = (json!(["param", 0, []]), |ids: &[u32]| json!(["return", null, ids]));
    let (repeat, end) = (|steps: u64| json!(["repeat", steps, []]), json!(["end", null, []]));
    let with = |field: &str, value: Value| {
        let mut kernel = stored(json!([x, back(&[0])]));
        kernel[field] = value;
        kernel
    };
    let cases = [
        (with("version", json!(2)), "version is 2; this release reads version 1"),
        (with("precision", json!("f16")), "precision is \"f16\""),
        (with("parameters", json!([["x", f64::NAN.to_bits()]])), "x is NaN"),
        (with("tables", json!([["t", []]])), "t is empty"),
        (with("nets", json!([[true, [1]]])), "64 for each dimension"),
        (with("sites", json!([[u32::MAX, 0, 0], [0, 0, 0]])), "the number of draws"),
        (stored(json!([x])), "must end in `return`"),
        (stored(json!([x, back(&[0]), x])), "line 3 is \"param\"; nothing may follow"),
        (stored(json!([x, back(&[0, 0])])), "number of outputs is 2"),
        (stored(json!([back(&[0])])), "only what comes before it"),
        (stored(json!([["param", 1, []]])), "only what comes before it"),
        (stored(json!([x, ["tan", null, [0]]])), "line 2 is \"tan\"; there is no such operation"),
        (
            stored(json!([x, ["select", null, [0, 0, 0]], back(&[1])])),
            "cannot stand for a condition",
        ),
        (stored(json!([["normal", 1, []], back(&[0])])), "its site is not counted"),
        (stored(json!([repeat(2), end, back(&[0])])), "only within it"),
        (stored(json!([x, repeat(2), ["array", 1, []], end, ["load", 0, [0]]])), "only within it"),
        (stored(json!([x, repeat(2), ["end", null, [0]]])), "the loop state's length is 1"),
        (stored(json!([x, repeat(2), back(&[0])])), "must have one `end`"),
        (stored(json!([end])), "must have one `end`"),
        (stored(json!([repeat(1 << 20), repeat(1 << 20)])), "nested loops 2^32"),
        (stored(json!([["array", 1_u64 << 40, []]])), "array length is 1099511627776"),
        (
            stored(json!(vec![repeat(1); 10_000])),
            "line 65 is \"repeat\"; the depth of the loops is 65",
        ),
    ];
    for (kernel, rule) in cases {
        let error = serde_json::from_value::<Kernel>(kernel).unwrap_err().to_string();
        assert!(error.contains(rule), "{error}");
    }
}

#[test]
fn endless_lines_are_refused_at_the_limit() {
    use std::io::Read;
    struct Endless(usize);
    impl Read for Endless {
        fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
            const LINE: &[u8] = b"[\"\",0,[]],";
            for byte in &mut *bytes {
                (*byte, self.0) = (LINE[self.0], (self.0 + 1) % LINE.len());
            }
            Ok(bytes.len())
        }
    }
    let text = std::io::BufReader::new(b"{\"lines\":[".chain(Endless(0)));
    let error = serde_json::from_reader::<_, Kernel>(text).unwrap_err().to_string();
    assert!(error.contains("number of lines is over 2^22"), "{error}");
}

proptest! {
    #![proptest_config(seeded::config(2000))]

    #[test]
    fn damaged_kernel_is_refused_or_runs_alike_everywhere(
        edits in prop::collection::vec((any::<[prop::sample::Index; 2]>(), 0..5, 0..30_u32), 1..3),
    ) {
        let mut kernel = serde_json::to_value(everything()).unwrap();
        let lines = kernel["lines"].as_array_mut().unwrap();
        for (places, kind, number) in edits {
            let [i, j] = places.map(|place| place.index(lines.len()));
            match kind {
                0 => lines.swap(i, j),
                1 => lines[i][0] = lines[j][0].clone(),
                2 => lines[i][1] = json!(number),
                3 => lines.insert(i, lines[j].clone()),
                _ => lines[i][2].as_array_mut().unwrap().iter_mut().take(1).for_each(|id| *id = json!(number)),
            }
        }
        if let Ok(kernel) = serde_json::from_value::<Kernel<Vec<f64>>>(kernel) {
            let job = Job::over(0..70).apply(kernel).aggregate(Collect);
            prop_assert_eq!(format!("{:?}", job.run(&mithra::auto())), format!("{:?}", job.run(&Serial)));
        }
    }
}

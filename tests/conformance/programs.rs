//! Random kernel programs give, on every engine, the bits of the program before any pass.

use mithra::Tracer;
use mithra::kernel::{Array, Table};
use mithra::prelude::*;
use mithra::source::Column;
use mithra_core::plumbing::trace_without_passes;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::backends::each_engine;
use crate::oracle::{assert_same, rough};
use crate::seeded;

/// One line of a program. An `Index` picks among the values in scope.
#[derive(Clone, Debug)]
enum Line {
    Literal(f64),
    Param(f64),
    Normal,
    Uniform,
    Unary(u8, Index),
    Binary(u8, Index, Index),
    Ternary(u8, [Index; 3]),
    Store(Index, Index),
    /// The steps, the body, and the first and the next value of each part of the state.
    Repeat(u32, Vec<Line>, Vec<(Index, Index)>),
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let number = || prop_oneof![6 => -3.0..3.0, 1 => prop::sample::select(&[0.0, -0.0, 1.0, 1e-310, 1e30, f64::INFINITY][..])];
    let simple = prop_oneof![
        1 => number().prop_map(Line::Literal),
        1 => number().prop_map(Line::Param),
        2 => Just(Line::Normal),
        1 => Just(Line::Uniform),
        5 => (0..14_u8, any::<Index>()).prop_map(|(op, a)| Line::Unary(op, a)),
        8 => (0..9_u8, any::<Index>(), any::<Index>()).prop_map(|(op, a, b)| Line::Binary(op, a, b)),
        5 => (0..8_u8, any::<[Index; 3]>()).prop_map(|(op, from)| Line::Ternary(op, from)),
        1 => any::<(Index, Index)>().prop_map(|(index, value)| Line::Store(index, value)),
    ]
    .boxed();
    let with_loops = |line: BoxedStrategy<Line>| {
        let body = prop::collection::vec(line, 0..9);
        let state = prop::collection::vec(any::<(Index, Index)>(), 0..4);
        let repeat = (0..7_u32, body, state)
            .prop_map(|(steps, body, state)| Line::Repeat(steps, body, state));
        prop_oneof![6 => simple.clone(), 1 => repeat].boxed()
    };
    prop::collection::vec(with_loops(with_loops(simple.clone())), 1..25)
}

/// Favours the latest values, so that chains grow long.
fn pick(values: &[Var], index: &Index) -> Var {
    let share = index.index(1000) as f64 / 1000.0;
    values[values.len() - 1 - (share * share * values.len() as f64) as usize]
}

/// What an index that is out of range does.
#[derive(Clone, Copy)]
enum Outside {
    Clamped,
    Fails,
    /// A read gives this number, and a write puts it in every entry.
    Spoils(f64),
}

fn trace(k: &Tracer, lines: &[Line], values: &mut Vec<Var>, memory: (Table, Array, Outside)) {
    let (table, array, outside) = memory;
    let spoiled = |index: Var, len: f64, sound: Var| match outside {
        Outside::Spoils(junk) => (index.ge(0.0) & index.lt(len)).select(sound, junk),
        _ => sound,
    };
    for line in lines {
        let get = |index| pick(values, index);
        let value = match line {
            Line::Literal(x) => Var::from(*x),
            Line::Param(x) => k.param(&format!("{x:?}"), *x),
            Line::Normal => k.normal(),
            Line::Uniform => k.uniform(),
            Line::Unary(op, a) => match (op, get(a)) {
                (0, a) => -a,
                (1, a) => a.abs().sqrt(),
                (2, a) => a.floor(),
                (3 | 4, a) => a.exp(),
                (5, a) => a.abs().ln(),
                (6, a) => a.sin(),
                (7, a) => a.cos(),
                (8, a) => a.sqrt().is_nan().into(),
                (9, a) => a.powi(-3),
                (10, a) => spoiled(a, 4.0, table.get(a)),
                (11, a) => a.normal_cdf().frozen(),
                (12, a) => a.sin().powi(2).inverse_normal(),
                (_, a) => spoiled(a, 3.0, array.get(a)),
            },
            Line::Binary(op, a, b) => match (op, get(a), get(b)) {
                (0 | 1, a, b) => a + b,
                (2, a, b) => a - b,
                (3 | 4, a, b) => a * b,
                (5, a, b) => a / b,
                (6, a, b) => a.max(b),
                (7, a, b) => a.min(b),
                (_, a, b) => a.equals(b).into(),
            },
            Line::Ternary(op, from) => match (op, from.each_ref().map(get)) {
                (0, [a, b, c]) => a.mul_add(b, c),
                (1, [a, b, c]) => a * b + c,
                (2, [a, b, c]) => a * b - c,
                (3, [a, b, c]) => c - a * b,
                (4, [a, b, c]) => a.lt(b).select(c, a),
                (5, [a, b, c]) => (a.le(b) & !b.gt(c)).select(b, c),
                (6, [a, b, c]) => (a.ge(b) | c.lt(0.0)).select(a, 2.0),
                (_, [a, b, c]) => (a * 0.3 + b).exp().mul_add(2.0, -1.0).max(0.0) * c,
            },
            Line::Store(index, value) => {
                array.set(get(index), get(value));
                for entry in (0..3_usize).filter(|_| matches!(outside, Outside::Spoils(_))) {
                    array.set(entry, spoiled(get(index), 3.0, array.get(entry)));
                }
                continue;
            }
            Line::Repeat(steps, body, state) => {
                let first: Vec<Var> = state.iter().map(|(first, _)| get(first)).collect();
                let last = k.repeat(*steps, first, |current, step| {
                    let mut inner = [&values[..], &[step], &current].concat();
                    trace(k, body, &mut inner, memory);
                    state.iter().map(|(_, next)| pick(&inner, next)).collect()
                });
                values.extend(last);
                continue;
            }
        };
        values.push(value);
    }
}

/// The kernel as users get it, and as it is before any pass.
fn kernels(
    lines: &[Line],
    outputs: &[Index],
    outside: Outside,
    inputs: fn(&Tracer) -> Vec<Var>,
) -> [Kernel<Vec<f64>>; 2] {
    let body = |k: &Tracer| {
        let (mut values, array, table) =
            (inputs(k), k.array(3), k.table("table", &[0.1, -2.0, 3.5, 7.0]));
        let memory = match outside {
            Outside::Fails => (table, array, outside),
            _ => (table.clamped(), array.clamped(), outside),
        };
        trace(k, lines, &mut values, memory);
        let picked = outputs.iter().map(|output| pick(&values, output));
        Vec::from_iter(picked.chain([values[values.len() - 1]]))
    };
    [Kernel::trace(body), trace_without_passes(body)].map(Result::unwrap)
}

proptest! {
    #![proptest_config(seeded::config(400))]

    #[test]
    fn random_program_over_paths_keeps_its_bits(
        lines in lines(),
        outputs in prop::collection::vec(any::<Index>(), 0..4),
        start in prop_oneof![0..5_u64, (1_u64 << 32) - 300..1 << 32, (1_u64 << 34) - 300..1 << 34, 0..u64::MAX - 2000],
        len in 1..1300_u64,
        precision in prop::sample::select(&[Precision::F64, Precision::F32][..]),
        seed: u64,
    ) {
        let [(values, sums), before] = kernels(&lines, &outputs, Outside::Clamped, |k| vec![k.rounded_index(), k.normal()]).map(|kernel| {
            let job = Job::over(start..start + len).apply(kernel.with_seed(seed).with_precision(precision));
            (job.clone().aggregate(Collect), job.aggregate(Each(Sum)))
        });
        let expected = (before.0.run(&Serial).unwrap(), before.1.run(&Serial).unwrap());
        each_engine(|backend| assert_same(&(values.run(backend).unwrap(), sums.run(backend).unwrap()), &expected));
    }
}

proptest! {
    #![proptest_config(seeded::config(100))]

    #[test]
    fn random_program_over_columns_keeps_its_bits(
        lines in lines(),
        awkward in prop::collection::vec(mithra::laws::awkward_floats(), 1..300),
        precision in prop::sample::select(&[Precision::F64, Precision::F32][..]),
    ) {
        let singles: Vec<f32> = (0..awkward.len() as u64).map(|n| rough(n) as f32).collect();
        let columns = Columns::new([Column::from(&awkward), Column::from(&singles)]).unwrap();
        let kernels = kernels(&lines, &[], Outside::Clamped, |k| vec![k.column(1), k.column(0)]);
        let [job, before] = kernels.map(|kernel| Job::over(&columns).apply(kernel.with_precision(precision)).aggregate(Collect));
        let expected = before.run(&Serial).unwrap();
        each_engine(|backend| assert_same(&job.run(backend).unwrap(), &expected));
    }
}

proptest! {
    #![proptest_config(seeded::config(400))]

    #[test]
    fn random_program_keeps_its_bits_when_called_copied_differentiated_or_stored(
        lines in lines(),
        outputs in prop::collection::vec(any::<Index>(), 1..5),
        wanted: Index,
        precision in prop::sample::select(&[Precision::F64, Precision::F32][..]),
    ) {
        let [kernel, before] = kernels(&lines, &outputs, Outside::Clamped, |k| vec![k.uniform(), k.normal() * k.param("x", 0.7)]);
        let wanted = wanted.index(kernel.outputs());
        let alone = |of: &dyn Fn(&Tracer) -> Vec<Var>| Kernel::trace(|k| of(k)[wanted]).unwrap().with_precision(precision);
        let stored: Kernel<Vec<f64>> = serde_json::from_value(serde_json::to_value(&kernel).unwrap()).unwrap();
        let mut transformed = vec![
            alone(&|k| k.call(&kernel)),
            alone(&|k| k.call(&stored)),
            alone(&|k| k.call_with_draws(&kernel, |draw| [-draw.value, draw.value])[1].clone()),
            alone(&|k| k.call_with_bumps(&kernel, &[("x", Var::from(0.0))]).remove(1)),
        ];
        transformed.extend(kernel.derivatives(&["x"]).map(|derived| alone(&|k| k.call(&derived))));
        let before = before.with_precision(precision);
        for path in 0..8 {
            let expected = before.evaluate(path).unwrap()[wanted];
            transformed.iter().for_each(|kernel| assert_same(&kernel.evaluate(path).unwrap(), &expected));
        }
    }
}

/// Lines among which indexing is common.
fn indexing_lines() -> impl Strategy<Value = Vec<Line>> {
    let read = (prop::sample::select(&[10, 13][..]), any::<Index>())
        .prop_map(|(op, a)| Line::Unary(op, a));
    (lines(), prop::collection::vec((any::<Index>(), read), 1..4)).prop_map(|(mut lines, reads)| {
        for (place, read) in reads {
            lines.insert(place.index(lines.len()), read);
        }
        lines
    })
}

proptest! {
    #![proptest_config(seeded::config(200))]

    #[test]
    fn random_program_fails_wherever_a_bad_index_could_change_a_result(
        lines in indexing_lines(),
        outputs in prop::collection::vec(any::<Index>(), 0..3),
        precision in prop::sample::select(&[Precision::F64, Precision::F32][..]),
    ) {
        let [checked, others @ ..] = [Outside::Fails, Outside::Clamped, Outside::Spoils(0.25), Outside::Spoils(-9e9)].map(|outside| {
            let [kernel, before] = kernels(&lines, &outputs, outside, |k| vec![k.normal() + 2.0, 3.02 * k.uniform()]);
            if let Outside::Fails = outside { kernel } else { before }.with_precision(precision)
        });
        let results = Vec::from_iter((0..300).map(|path| checked.evaluate(path)));
        for (path, result) in (0..).zip(&results) {
            for (result, other) in result.iter().flat_map(|result| others.iter().map(move |other| (result, other))) {
                assert_same(result, &other.evaluate(path).unwrap());
            }
        }
        let first = results.iter().position(Result::is_err).map(|path| path as u64);
        let job = |end| Job::over(0..end).apply(&checked).aggregate(Each(Sum));
        let sound = job(first.unwrap_or(300));
        each_engine(|backend| {
            assert_same(&sound.run(backend).unwrap(), &sound.run(&Serial).unwrap());
            let failed = first.map(|_| job(300).run(backend).unwrap_err());
            assert!(failed.is_none_or(|error| matches!(error, mithra::Error::Item { position, .. } if Some(position) == first)));
        });
    }
}

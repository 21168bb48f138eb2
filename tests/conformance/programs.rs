//! Random kernel programs give, on every engine, the bits of the program before any pass.

use mithra::Tracer;
use mithra::kernel::{Array, Condition, Table};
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
    Repeat(Ending, u32, Vec<Line>, Vec<(Index, Index)>),
    Integer(u8, Index, Index),
    Distribution(u8, Index),
    Tally(Index, Index),
}

/// What may end a loop before its steps do. The condition is that one value is below another.
#[derive(Clone, Debug)]
enum Ending {
    Nothing,
    Until([Index; 2]),
    While([Index; 2]),
    Branch([Index; 2]),
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let number = || prop_oneof![6 => -3.0..3.0, 1 => prop::sample::select(&[0.0, -0.0, 1.0, 1e-310, 1e30, f64::INFINITY][..])];
    let simple = prop_oneof![
        1 => number().prop_map(Line::Literal),
        1 => number().prop_map(Line::Param),
        2 => Just(Line::Normal),
        1 => Just(Line::Uniform),
        5 => (0..25_u8, any::<Index>()).prop_map(|(op, a)| Line::Unary(op, a)),
        8 => (0..12_u8, any::<Index>(), any::<Index>()).prop_map(|(op, a, b)| Line::Binary(op, a, b)),
        5 => (0..8_u8, any::<[Index; 3]>()).prop_map(|(op, from)| Line::Ternary(op, from)),
        1 => any::<(Index, Index)>().prop_map(|(index, value)| Line::Store(index, value)),
        2 => (0..13_u8, any::<Index>(), any::<Index>()).prop_map(|(op, a, b)| Line::Integer(op, a, b)),
        1 => (0..5_u8, any::<Index>()).prop_map(|(op, a)| Line::Distribution(op, a)),
        1 => any::<(Index, Index)>().prop_map(|(bin, weight)| Line::Tally(bin, weight)),
    ]
    .boxed();
    let with_loops = |line: BoxedStrategy<Line>| {
        let body = prop::collection::vec(line, 0..9);
        let state = prop::collection::vec(any::<(Index, Index)>(), 0..4);
        let sides = any::<[Index; 2]>;
        let ending = prop_oneof![
            2 => Just(Ending::Nothing),
            1 => sides().prop_map(Ending::Until),
            1 => sides().prop_map(Ending::While),
            1 => sides().prop_map(Ending::Branch),
        ];
        let repeat = (ending, prop_oneof![4 => 0..7_u32, 1 => 8..11_u32], body, state)
            .prop_map(|(ending, steps, body, state)| Line::Repeat(ending, steps, body, state));
        prop_oneof![5 => simple.clone(), 1 => repeat].boxed()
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
                (13, a) => spoiled(a, 3.0, array.get(a)),
                (14, a) => a.exp_m1(),
                (15, a) => a.abs().ln_1p(),
                (16, a) => a.tanh(),
                (17, a) => a.sin().acos(),
                (18, a) => a.erf(),
                (19, a) => a.erfc(),
                (20, a) => a.ln_gamma(),
                (21, a) => a.ln(),
                (22, a) => {
                    k.curve("even", &[-1.0, -0.5, 0.0, 0.5, 1.0], &[2.0, -1.0, 0.3, 0.7, 9.0]).at(a)
                }
                (23, a) => {
                    k.table("long", &Vec::from_iter((0..40).map(rough))).clamped().get(a * 20.0)
                }
                (_, a) => k.curve("curve", &[-1.0, -0.9, 0.5, 4.0], &[2.0, -1.0, 0.3, 0.7]).at(a),
            },
            Line::Binary(op, a, b) => match (op, get(a), get(b)) {
                (0 | 1, a, b) => a + b,
                (2, a, b) => a - b,
                (3 | 4, a, b) => a * b,
                (5, a, b) => a / b,
                (6, a, b) => a.max(b),
                (7, a, b) => a.min(b),
                (8, a, b) => a.equals(b).into(),
                (9, a, b) => a.abs().powf(b),
                (10, a, b) => a.atan2(b),
                (_, a, b) => k
                    .surface(
                        "surface",
                        &[0.0, 2.0],
                        &[-1.0, 0.1, 3.0],
                        &[1.0, 2.0, 0.5, -3.0, 0.0, 4.0],
                    )
                    .at(a, b),
            },
            Line::Integer(op, a, b) => {
                Var::from(match (op, (get(a) * 1e9).to_int(), (get(b) * 30.0).to_int()) {
                    (0, a, b) => a + b,
                    (1, a, b) => (a * a * a - b) >> 40,
                    (2, a, b) => a / (b | 1),
                    (3, a, b) => a % (b | 1),
                    (4, a, b) => a & b,
                    (5, a, b) => a ^ b ^ k.int_index(),
                    (6, a, b) => a << b,
                    (7, a, b) => a >> b,
                    (8, a, b) => a.shr_unsigned(b),
                    (9, a, b) => a.mul_high(b),
                    (10, a, b) => (a | b).count_ones(),
                    (11, a, b) => a.min(b),
                    (_, a, b) => (a.equals(b) ^ b.lt(0)).into(),
                })
            }
            Line::Distribution(op, a) => {
                match (op, get(a).abs().lt(5.0).select(get(a).abs() + 0.1, 1.0)) {
                    (0, a) => k.gamma(a, 2.0),
                    (1, a) => k.poisson(8.0 * a).into(),
                    (2, a) => k.binomial((20.0 * a).to_int(), 0.4).into(),
                    (3, a) => k.integer(Int::from(-1)..a.to_int()).into(),
                    (_, a) => k.choice_among([a, 1.0.into()]).into(),
                }
            }
            Line::Tally(bin, weight) => {
                let (bin, weight) = (get(bin), get(weight));
                let sound = !bin.is_nan() & weight.abs().lt(1e30);
                k.tally("tally", [5]).clamped().add([bin + 2.0], sound.select(weight, 0.0));
                continue;
            }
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
            Line::Repeat(ending, steps, body, state) => {
                let first: Vec<Var> = state.iter().map(|(first, _)| get(first)).collect();
                let below =
                    |values: &[Var], [a, b]: &[Index; 2]| pick(values, a).lt(pick(values, b));
                let take = |current: Vec<Var>, step: Var| {
                    let mut inner = [&values[..], &[step], &current].concat();
                    trace(k, body, &mut inner, memory);
                    (Vec::from_iter(state.iter().map(|(_, next)| pick(&inner, next))), inner)
                };
                let is_last = |step: Var| step.ge(f64::from(*steps));
                let last = match ending {
                    Ending::Nothing => {
                        k.repeat(*steps, first, |current, step| take(current, step).0)
                    }
                    Ending::Branch(sides) => {
                        k.when(below(values, sides), first, |current| take(current, 0.0.into()).0)
                    }
                    Ending::Until(sides) => {
                        k.repeat_until("until", steps + 1, first, |current, step| {
                            let (next, inner) = take(current, step);
                            (next, below(&inner, sides) | is_last(step))
                        })
                    }
                    Ending::While(sides) => {
                        let goes = |(_, goes): (Vec<Var>, Condition)| goes;
                        let body = |(current, _), step| {
                            let (next, inner) = take(current, step);
                            (next, below(&inner, sides) & !is_last(step))
                        };
                        k.repeat_while(
                            "while",
                            steps + 1,
                            (first, below(values, sides)),
                            goes,
                            body,
                        )
                        .0
                    }
                };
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
        let _ = k.tally("tally", [5]);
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
            (job.clone().aggregate(Collect), job.aggregate((Each(Sum), Tallies)))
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
            alone(&|k| k.call_with_draws(&kernel, |draw| [f64::from(!draw.is_normal) - draw.value, draw.value])[1].clone()),
            alone(&|k| k.call_with_bumps(&kernel, &[("x", Var::from(0.0))]).remove(1)),
        ];
        transformed.extend(kernel.derivatives(&["x"]).map(|derived| alone(&|k| k.call(&derived))));
        transformed.extend(kernel.gradient(0, &["x", "table"]).map(|derived| alone(&|k| k.call(&derived))));
        let before = before.with_precision(precision);
        for path in 0..8 {
            let expected = before.evaluate(path).unwrap()[wanted];
            transformed.iter().for_each(|kernel| assert_same(&kernel.evaluate(path).unwrap(), &expected));
        }
    }
}

proptest! {
    #![proptest_config(seeded::config(1000))]

    #[test]
    fn random_program_has_one_gradient_backward_and_forward(lines in lines(), output: Index) {
        // To ask for a table is to go backward.
        let inputs = |k: &Tracer| {
            let (x, y) = (k.param("x", 0.7), k.param("y", 0.4) + k.table("shift", &[0.0]).get(0.0));
            vec![k.uniform() + y, k.normal() * x]
        };
        let [kernel, _] = kernels(&lines, &[output], Outside::Clamped, inputs);
        let (forward, backward) = (kernel.derivatives(&["x", "y"]), kernel.gradient(1, &["x", "shift"]));
        prop_assert!(forward.is_err() || backward.is_ok(), "{backward:?}");
        let (Ok(forward), Ok(backward)) = (forward, backward) else { return Ok(()) };
        for path in 0..6 {
            let slopes = forward.evaluate(path).unwrap();
            let Ok(tallies) = Job::over(path..path + 1).apply(&backward).aggregate(Tallies).run(&Serial) else { continue };
            for (name, slope) in [("d/dx", slopes[3]), ("d/dshift", slopes[5])] {
                let found = tallies.get(name).unwrap().sums[0];
                prop_assert!(!slope.is_finite() || (found - slope).abs() <= 1e-7 * (1.0 + slope.abs()), "{found} for {slope}: {kernel}");
            }
        }
        let job = Job::over(0..200).apply(&backward).aggregate((Each(Sum), Tallies));
        let expected = job.run(&Serial);
        each_engine(|backend| assert_same(&job.run(backend), &expected));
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

//! A tracer's inputs, draws, loops and branches.

use std::rc::Rc;

use mithra::Tracer;
use mithra::kernel::Value;
use mithra::monte_carlo::{Bridge, Correlation};

use super::operations::methods;
use super::{Made, Thing, body};
use crate::Outcome;
use crate::arguments::{Arguments, unknown};

pub fn of_tracer(k: &Tracer, name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    methods!(name, k, (): normal uniform index rounded_index int_index);
    methods!(name, k, (a.get()?): column int_column);
    methods!(name, k, (a.var()?): exponential chi_squared student_t poisson);
    methods!(name, k, (a.var()?, a.var()?): gamma beta);
    Ok(match name {
        "binomial" => k.binomial(a.int()?, a.var()?).into(),
        "integer" => k.integer(a.int()?..a.int()?).into(),
        "choice" => k.choice(&a.floats()?).into(),
        "choice_among" => k.choice_among(a.list(Arguments::var)?).into(),
        "direction" => k.direction().to_vec().into(),
        "correlated" => {
            let (table, matrix) = (a.get::<String>()?, Correlation::new(&a.floats()?)?);
            matrix.mix(k, &table, &a.list(Arguments::var)?).into()
        }
        "bridge" => Thing::Bridge(Rc::new(Bridge::draw(k, a.get()?, a.get()?))).into(),
        "bridge_at" => Thing::Bridge(Rc::new(Bridge::draw_at(k, &a.floats()?, a.get()?))).into(),
        "param" => k.param(&a.get::<String>()?, a.get()?).into(),
        "table" => Thing::Table(k.table(&a.get::<String>()?, &a.floats()?)).into(),
        "array" => Thing::Array(k.array(a.get()?)).into(),
        "curve" => Thing::Curve(k.curve(&a.get::<String>()?, &a.floats()?, &a.floats()?)).into(),
        "surface" => {
            let name = a.get::<String>()?;
            Thing::Surface(k.surface(&name, &a.floats()?, &a.floats()?, &a.floats()?)).into()
        }
        "tally" => match (&a.get::<String>()?, &a.get::<Vec<usize>>()?[..]) {
            (name, &[x]) => Thing::Line(k.tally(name, [x])).into(),
            (name, &[x, y]) => Thing::Plane(k.tally(name, [x, y])).into(),
            (name, &[x, y, z]) => Thing::Volume(k.tally(name, [x, y, z])).into(),
            _ => return Err(unknown("such tally")),
        },
        "require" => {
            k.require(a.condition()?, a.var()?, &a.get::<String>()?, &a.get::<String>()?).into()
        }
        _ => control(k, name, a)?.into(),
    })
}

/// A body that raises leaves its state as it was, so that the trace stays sound.
fn control(k: &Tracer, name: &str, a: &mut Arguments<'_>) -> Outcome<Vec<Value>> {
    let (initial, function) = (a.list(Arguments::value)?, a.object()?);
    let next = |state: Vec<Value>, step: Made| {
        body(&function, vec![state.clone().into(), step], |r| r.state_like(&state)).unwrap_or(state)
    };
    Ok(match name {
        "repeat" => k.repeat(a.get()?, initial, |state, step| next(state, step.into())),
        "when" => k.when(a.condition()?, initial, |state| next(state, Made::Nothing)),
        "repeat_until" => k.repeat_until(&a.get::<String>()?, a.get()?, initial, |state, step| {
            let read = |r: &mut Arguments<'_>| Ok((r.state_like(&state)?, r.condition()?));
            let found = body(&function, vec![state.clone().into(), step.into()], read);
            found.unwrap_or_else(|| (state, true.into()))
        }),
        "repeat_while" => {
            let (name, cap, test) = (a.get::<String>()?, a.get()?, a.object()?);
            let holds = |state: Vec<Value>| {
                body(&test, vec![state.into()], Arguments::condition)
                    .unwrap_or_else(|| false.into())
            };
            k.repeat_while(&name, cap, initial, holds, |state, step| next(state, step.into()))
        }
        "branch" => {
            let (holds, no, first) = (a.condition()?, a.object()?, std::cell::OnceCell::new());
            let yes = || {
                let found = body(&function, Vec::new(), |r| r.list(Arguments::value));
                first.get_or_init(|| found.unwrap_or_default()).clone()
            };
            k.branch(holds, yes, || {
                let like = first.get().map_or(&[][..], Vec::as_slice);
                let zero = |value: &Value| match value {
                    Value::Var(_) => Value::Var(0.0.into()),
                    Value::Int(_) => Value::Int(0.into()),
                    Value::Condition(_) => Value::Condition(false.into()),
                };
                let found = body(&no, Vec::new(), |r| r.state_like(like));
                found.unwrap_or_else(|| like.iter().map(zero).collect())
            })
        }
        _ => return Err(unknown(name)),
    })
}

//! Tracing from Python. The package asks for each operation by its name, through [`call`].

mod market;
mod operations;
mod scope;
mod tracer;

use std::cell::RefCell;
use std::rc::Rc;

use mithra::finance::Fixing;
use mithra::kernel::{Condition, SourceLine, Value};
use mithra::{Int, Var};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyTuple};

use crate::arguments::{Arguments, unknown};
use crate::error::{Failure, guarded};
use crate::{Object, Outcome};
use scope::Thing;
pub use scope::{Handle, Lent, Reach};

thread_local! {
    /// The exception of a callback. The library's closures cannot fail, so it waits here until the
    /// library returns.
    static RAISED: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// What an operation gives, or a callback is given.
pub enum Made {
    Nothing,
    Thing(Thing),
    List(Vec<Made>),
    Plain(f64),
}

macro_rules! made_from {
    ($($from:ty, $it:ident => $made:expr;)*) => {$(
        impl From<$from> for Made {
            fn from($it: $from) -> Self {
                $made
            }
        }
    )*};
}

made_from! {
    f64, it => Self::Plain(it);
    Thing, it => Self::Thing(it);
    Value, it => Thing::Value(it).into();
    Var, it => Value::Var(it).into();
    Int, it => Value::Int(it).into();
    Condition, it => Value::Condition(it).into();
    Fixing, it => Thing::Fixing(Rc::new(it)).into();
}

impl<T: Into<Made>> From<Vec<T>> for Made {
    fn from(all: Vec<T>) -> Self {
        Self::List(all.into_iter().map(Into::into).collect())
    }
}

impl Made {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        Ok(match self {
            Self::Nothing => py.None().into_bound(py),
            Self::Plain(number) => number.into_pyobject(py)?.into_any(),
            Self::Thing(thing) => Bound::new(py, Handle::to(thing))?.into_any(),
            Self::List(all) => {
                let all = all.into_iter().map(|made| made.into_object(py));
                PyList::new(py, all.collect::<PyResult<Vec<_>>>()?)?.into_any()
            }
        })
    }
}

/// Traces one operation, which is named by its receiver and itself.
#[pyfunction]
pub fn call<'py>(receiver: &str, name: &str, arguments: &Object<'py>) -> Outcome<Object<'py>> {
    let (py, a) = (arguments.py(), &mut Arguments::of(arguments)?);
    let line = users_line(py)?;
    if !scope::is_tracing() {
        return Err(scope::escaped(line));
    }
    let made = raising(|| {
        guarded(|| {
            SourceLine::named(line).traces(|| match receiver {
                "number" => operations::of_number(name, a),
                "integer" => operations::of_integer(name, a),
                "condition" => operations::of_condition(name, a),
                "thing" => operations::of_thing(name, a),
                "lent" => a.get::<Bound<'py, Handle>>()?.get().lent(py, |lent| match lent {
                    Lent::Tracer(k) => tracer::of_tracer(k, name, a),
                    Lent::Market(market) => market::of_market(market, name, a),
                    Lent::Inputs(inputs) => market::of_inputs(inputs, name, a),
                    Lent::Step(step) => market::of_step(step, name, a),
                }),
                _ => Err(unknown(receiver)),
            })
        })
    })?;
    Ok(made.into_object(py)?)
}

fn users_line(py: Python<'_>) -> PyResult<String> {
    py.import("mithra._errors")?.call_method0("users_line")?.extract()
}

/// What `work` gives, unless a callback has raised an exception meanwhile.
fn raising<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let outcome = work();
    RAISED.take().map_or(outcome, Err)
}

/// Runs `work` out of reach of any trace that is under way. It may start its own, and call back.
pub fn apart<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    scope::open(Reach::Run, None, |_| raising(work))
}

/// Calls Python in a scope of its own, with a handle to each thing that is `lent` and then the `given`
/// ones. It returns a list, which is `read`. `None` means that this or an earlier callback has raised.
pub fn call_back<'py, T>(
    function: &Object<'py>,
    (reach, lent): (Reach, &[Lent<'_>]),
    given: Vec<Made>,
    read: impl FnOnce(&mut Arguments<'py>) -> Outcome<T>,
) -> Option<T> {
    /// A scope holds one lent thing.
    fn lending<R>(
        lent: &[Lent<'_>],
        mut all: Vec<Handle>,
        body: impl FnOnce(Vec<Handle>) -> R,
    ) -> R {
        let Some((&first, rest)) = lent.split_first() else { return body(all) };
        scope::open(Reach::Within, Some(first), |handle| {
            all.push(handle);
            lending(rest, all, body)
        })
    }

    let py = function.py();
    let call = |handles: Vec<Handle>| {
        let handles = handles.into_iter().map(|handle| Bound::new(py, handle).map(Bound::into_any));
        let all = handles.chain(given.into_iter().map(|made| made.into_object(py)));
        let all = PyTuple::new(py, all.collect::<PyResult<Vec<_>>>()?)?;
        read(&mut Arguments::of(&function.call1(all)?)?)
    };
    noting(|| scope::open(reach, None, |_| lending(lent, Vec::new(), call)))
}

/// What a callback gives, unless it or an earlier one has raised.
pub fn noting<T>(callback: impl FnOnce() -> Outcome<T>) -> Option<T> {
    if RAISED.with_borrow(Option::is_some) {
        return None;
    }
    callback().map_err(|failure| RAISED.set(Some(failure))).ok()
}

/// [`call_back`] for a body that is lent nothing.
fn body<'py, T>(
    function: &Object<'py>,
    given: Vec<Made>,
    read: impl FnOnce(&mut Arguments<'py>) -> Outcome<T>,
) -> Option<T> {
    call_back(function, (Reach::Within, &[]), given, read)
}

/// Traced arguments. A plain number is a literal, and a value is converted as NumPy would.
impl Arguments<'_> {
    fn thing(&mut self) -> Outcome<Thing> {
        let handle = self.get::<Bound<'_, Handle>>()?;
        handle.get().thing(handle.py())
    }

    pub fn value(&mut self) -> Outcome<Value> {
        let given = self.object()?;
        Ok(match given.cast::<Handle>() {
            Ok(handle) => match handle.get().thing(given.py())? {
                Thing::Value(value) => value,
                _ => return Err(unknown("value")),
            },
            _ if given.is_instance_of::<PyBool>() => Value::Condition(given.is_truthy()?.into()),
            _ if given.is_instance_of::<PyInt>() => Value::Int(given.extract::<i64>()?.into()),
            _ => Value::Var(given.extract::<f64>()?.into()),
        })
    }

    pub fn var(&mut self) -> Outcome<Var> {
        Ok(match self.value()? {
            Value::Var(var) => var,
            Value::Int(int) => int.into(),
            Value::Condition(condition) => condition.into(),
        })
    }

    fn int(&mut self) -> Outcome<Int> {
        match self.value()? {
            Value::Var(_) => Err(unknown("integer that is a number")),
            Value::Int(int) => Ok(int),
            Value::Condition(condition) => Ok(condition.into()),
        }
    }

    fn condition(&mut self) -> Outcome<Condition> {
        Ok(match self.value()? {
            Value::Var(var) => !var.equals(0.0),
            Value::Int(int) => !int.equals(0),
            Value::Condition(condition) => condition,
        })
    }

    /// A list of values with the types of `state`.
    fn state_like(&mut self, state: &[Value]) -> Outcome<Vec<Value>> {
        let mut next = Self::of(&self.object()?)?;
        let like = |value: &Value| match value {
            Value::Var(_) => next.var().map(Value::Var),
            Value::Int(_) => next.int().map(Value::Int),
            Value::Condition(_) => next.condition().map(Value::Condition),
        };
        state.iter().map(like).collect()
    }
}

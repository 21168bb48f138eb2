//! The one place where the library's errors, and any panic, become Python's.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mithra::Error;
use mithra::data::ErrorKind;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Outcome;

/// It can be made without the interpreter's lock.
pub enum Failure {
    Library(Error),
    Data(mithra::data::Error),
    /// A traced function does what it may not.
    Tracing(String),
    Panic(String),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<mithra::data::Error> for Failure {
    fn from(error: mithra::data::Error) -> Self {
        Self::Data(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| exception(py, failure).unwrap_or_else(|error| error))
    }
}

fn exception(py: Python<'_>, failure: Failure) -> PyResult<PyErr> {
    let fields = PyDict::new(py);
    let (class, message) = match failure {
        Failure::Python(error) => return Ok(error),
        Failure::Tracing(message) => ("TraceError", message),
        Failure::Panic(message) => {
            ("InternalError", format!("this is a fault in mithra: {message}"))
        }
        Failure::Library(error) => (class_of(&error, &fields)?, in_python_terms(&error)),
        Failure::Data(error) => match error.kind() {
            ErrorKind::Read(_) | ErrorKind::Write(_) => ("FileError", error.to_string()),
            _ => ("InvalidInput", error.to_string()),
        },
    };
    let raised = py.import("mithra._errors")?.getattr(class)?.call1((message,))?;
    raised.getattr("__dict__")?.call_method1("update", (fields,))?;
    Ok(PyErr::from_value(raised))
}

fn class_of(error: &Error, fields: &Bound<'_, PyDict>) -> PyResult<&'static str> {
    Ok(match error {
        Error::Invalid { field, value, rule, .. } => {
            for (name, text) in [("field", field), ("value", value), ("rule", rule)] {
                fields.set_item(name, text)?;
            }
            "InvalidInput"
        }
        Error::Item { position, .. } | Error::NonFinite { first: position, .. } => {
            fields.set_item("position", position)?;
            "ItemError"
        }
        Error::Key { cause, .. } => class_of(cause, fields)?,
        Error::Discontinuous { .. } => "DiscontinuityError",
        Error::Overflow { .. } => "ResultOverflow",
        Error::Refused { .. } | Error::Incomplete { .. } => "RefusedWork",
        Error::File { .. } | Error::Io { .. } | Error::Data(_) => "FileError",
        Error::Backend { .. } => "BackendError",
        _ => "Error",
    })
}

/// The library's cures are written in Rust.
fn in_python_terms(error: &Error) -> String {
    match error {
        Error::NonFinite { count, first, .. } => format!(
            "{count} of the values, weights or slopes are NaN or infinite, the first at position \
             {first}; keep what np.log and np.sqrt take in range with np.maximum, or give such items \
             a value, as np.where(np.isfinite(x), x, 0.0) does"
        ),
        Error::Key { key, cause, .. } => format!("key {key}: {}", in_python_terms(cause)),
        Error::Discontinuous { .. } => error.to_string().replace(
            "bump the parameter on common draws, as you must for",
            "ask for Sensitivity(name, bump=...), as you must for a second derivative at a kink, \
             such as np.maximum has, or for",
        ),
        _ => (error.to_string())
            .replace("which `Dynamics::factors` gives", "the `factors` that your Dynamics sets")
            .replace(" start its `value` with `Market::for_product`,", "")
            .replace("Market::", "market.")
            .replace(
                "each name must have one",
                "each name must have one, so rename one of the two, or close over its value",
            ),
    }
}

/// Runs `work`, and takes a panic for a failure.
pub fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Failure::Panic(text.unwrap_or("it gave no reason").into()))
    })
}

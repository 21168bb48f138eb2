//! A traced program, with its parameters, seed and precision.

use mithra::kernel::{Value, Word};
use mithra::{Error, Result};
use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arguments::Arguments;
use crate::error::guarded;
use crate::trace::{self, Lent, Reach};
use crate::{Object, Outcome};

/// A stored kernel may name any column, and the package lists all up to that.
const MOST_COLUMNS: usize = 1 << 16;

#[pyclass(frozen, module = "mithra._native")]
pub struct Kernel(pub mithra::Kernel<Vec<Word>>);

impl Kernel {
    /// Its first output alone.
    pub fn first_output(&self) -> Result<mithra::Kernel> {
        let first = mithra::Kernel::trace(|k| k.call(&self.0)[0])?;
        Ok(first.with_seed(self.0.seed()).with_precision(self.0.precision()))
    }
}

#[pymethods]
impl Kernel {
    /// `function` takes a tracer's handle, and returns a list that holds the list of outputs.
    #[new]
    fn trace(function: &Object<'_>) -> Outcome<Self> {
        let outputs = |k: &mithra::Tracer| {
            let scope = (Reach::Trace, &[Lent::Tracer(k)][..]);
            let found = trace::call_back(function, scope, Vec::new(), |r| r.list(Arguments::value));
            found.unwrap_or_else(|| vec![Value::Var(0.0.into())])
        };
        trace::apart(|| guarded(|| Ok(Self(mithra::Kernel::trace(outputs)?))))
    }

    #[staticmethod]
    fn from_json(text: &str) -> Outcome<Self> {
        let refused = |cause| {
            Error::invalid(
                "the text",
                format_args!("no kernel ({cause})"),
                "it must come from `to_json`",
            )
        };
        guarded(|| Ok(Self(serde_json::from_str(text).map_err(refused)?)))
    }

    fn to_json(&self) -> Outcome<String> {
        let refused = |cause| Error::invalid("the kernel", "not storable", format!("{cause}"));
        Ok(serde_json::to_string(&self.0).map_err(refused)?)
    }

    /// The same program with other values.
    fn bound(
        &self,
        seed: u64,
        precision: &str,
        numbers: Vec<(PyBackedStr, f64)>,
        tables: Vec<(PyBackedStr, PyReadonlyArray1<'_, f64>)>,
    ) -> Outcome<Self> {
        let mut kernel = self.0.clone().with_seed(seed).with_precision(precision.parse()?);
        numbers.iter().try_for_each(|(name, value)| kernel.set(name, *value))?;
        for (name, entries) in &tables {
            kernel.set_table(name, &entries.as_array().to_vec())?;
        }
        Ok(Self(kernel))
    }

    fn evaluate<'py>(&self, py: Python<'py>, path: u64) -> Outcome<Vec<Object<'py>>> {
        let outputs = py.detach(|| guarded(|| Ok(self.0.evaluate(path)?)))?;
        let read = |(word, is_integer): (Word, bool)| match is_integer {
            true => word.integer().into_bound_py_any(py),
            false => word.number().into_bound_py_any(py),
        };
        Ok(outputs.into_iter().zip(self.0.integer_outputs()).map(read).collect::<PyResult<_>>()?)
    }

    fn listing(&self) -> String {
        format!("{:#}", self.0)
    }

    fn settings(&self) -> (u64, String) {
        (self.0.seed(), self.0.precision().to_string())
    }

    fn parameters(&self) -> Vec<(&str, f64)> {
        self.0.parameters().collect()
    }

    fn tables(&self) -> Vec<(&str, &[f64])> {
        self.0.tables().collect()
    }

    fn integer_columns(&self) -> Outcome<Vec<bool>> {
        let all = Vec::from_iter(self.0.integer_columns().take(MOST_COLUMNS + 1));
        if all.len() > MOST_COLUMNS {
            let rule = format!("it must be at most {MOST_COLUMNS}");
            return Err(Error::invalid("the number of the kernel's columns", "larger", rule).into());
        }
        Ok(all)
    }

    fn integer_outputs(&self) -> Vec<bool> {
        self.0.integer_outputs().collect()
    }
}

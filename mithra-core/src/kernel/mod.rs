//! Traced kernels: a numeric Φ, written once, that every backend runs with the same bits.

mod call;
mod derivative;
mod formula;
mod passes;
mod replay;
mod shapes;
mod trace;
mod tracer;
mod var;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::error::{BoxError, Error, Result};
use crate::map::{Map, Portable};
pub use crate::program::Precision;
use crate::program::evaluate;
use crate::program::launch::{Bound, Feed};
use crate::source::Row;
pub use replay::Draw;
pub use shapes::{KernelValue, LoopState, Outputs};
pub use tracer::{Array, Table, Tracer};
pub use var::{Condition, Var};

/// A kernel's named values, in the order of their numbers.
#[derive(Clone, Debug, Default)]
struct Parameters {
    numbers: Vec<(String, f64)>,
    tables: Vec<(String, Arc<[f64]>)>,
}

/// A numeric Φ, traced once into a program that every backend can run.
///
/// It maps an index, or a row of [`Columns`](crate::source::Columns), to a `V`. It carries its
/// parameters, seed and precision, and changing them traces nothing again. Clones are cheap.
///
/// ```
/// use mithra::prelude::*;
///
/// let mut lognormal = Kernel::trace(|k| (k.param("sigma", 1.0) * k.normal()).exp())?.with_seed(7);
/// lognormal.set("sigma", 0.5)?;
///
/// let moments = Job::over(0..1_000_000).apply(&lognormal).aggregate(Moments).run(&mithra::auto())?;
/// assert!((moments.mean().unwrap() - 0.125_f64.exp()).abs() < 0.003);
/// println!("path 17 gives {}", lognormal.evaluate(17)?);
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Kernel<V = f64> {
    bound: Bound,
    parameters: Parameters,
    value: PhantomData<fn() -> V>,
}

impl<V: KernelValue> Kernel<V> {
    /// Records what `body` does with its [`Var`]s. The seed starts as 0, and the precision as `f64`.
    ///
    /// The closure runs once, now. Plain Rust in it, such as a `for` loop, is unrolled into the
    /// program. A product whose only use is a sum is fused with it, on every backend alike.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a NaN parameter, a name with two values, an empty table, no outputs,
    /// or a loop or array past its limit.
    #[track_caller]
    pub fn trace<O: Outputs<Value = V>>(body: impl FnOnce(&Tracer) -> O) -> Result<Self> {
        let (mut trace, outputs) =
            trace::record(|| body(&Tracer { thread: PhantomData }).flattened());
        let Some(outputs) = tracer::ids(&trace, &outputs) else { trace::escaped() };
        if outputs.is_empty() {
            trace.refuse(Error::invalid("the number of outputs", 0, "it must be at least 1"));
        }
        if let Some(error) = trace.error {
            return Err(error);
        }
        let mut program = trace.program;
        program.outputs = outputs;
        program.body = trace.blocks.swap_remove(0).statements;
        passes::optimise(&mut program);

        let bound = Bound {
            program: Arc::new(program),
            constants: Vec::new(),
            tables: Vec::new(),
            seed: 0,
            precision: Precision::F64,
        };
        let mut kernel = Self { bound, parameters: trace.parameters, value: PhantomData };
        kernel.bind();
        Ok(kernel)
    }

    /// The same kernel on another random stream. Different seeds share no draws.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.bound.seed = seed;
        self
    }

    /// The same kernel in another precision, on the same random bits.
    #[must_use]
    pub fn with_precision(mut self, precision: Precision) -> Self {
        self.bound.precision = precision;
        self
    }

    /// Changes a [parameter](Tracer::param).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an unknown name or NaN.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        check_param(name, value)?;
        let number = self.number_of(name)?;
        self.parameters.numbers[number].1 = value;
        self.bind();
        Ok(())
    }

    /// Changes a [table](Tracer::table), to any length but 0.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an unknown name, no values or NaN.
    pub fn set_table(&mut self, name: &str, values: &[f64]) -> Result<()> {
        check_table(name, values)?;
        let number = find(&self.parameters.tables, "table", name)?;
        self.parameters.tables[number].1 = values.into();
        self.bind();
        Ok(())
    }

    /// What one path gives, on any backend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the kernel reads stored columns.
    pub fn evaluate(&self, path: u64) -> Result<V> {
        self.evaluate_at(Feed { first_path: path, ..Feed::default() }, 0)
    }

    /// What one row of stored columns gives, on any backend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the kernel reads a column that the row lacks.
    pub fn evaluate_row(&self, row: Row<'_>) -> Result<V> {
        self.evaluate_at(row.feed(), row.index() as u64)
    }

    fn evaluate_at(&self, feed: Feed<'_>, position: u64) -> Result<V> {
        self.bound.check(feed)?;
        let mut outputs = Vec::new();
        evaluate::engine(&self.bound, feed).outputs(position..position + 1, &mut outputs)?;
        Ok(V::from_outputs(&outputs))
    }

    fn bind(&mut self) {
        let Self { bound, parameters, .. } = self;
        bound.tables = parameters.tables.iter().map(|(_, table)| table.clone()).collect();
        bound.constants = evaluate::constants(&bound.program, &parameters.numbers, &bound.tables);
    }
}

impl<V> Kernel<V> {
    /// The key of its random stream.
    pub fn seed(&self) -> u64 {
        self.bound.seed
    }

    /// The format of its arithmetic.
    pub fn precision(&self) -> Precision {
        self.bound.precision
    }

    /// The number of its outputs.
    pub fn outputs(&self) -> usize {
        self.bound.program.outputs.len()
    }

    /// The number of draws that one path makes and uses.
    pub fn dimensions(&self) -> u64 {
        replay::draws(self, &self.bound.program.body)
    }

    /// The same kernel, giving its outputs as a `Vec`.
    pub fn into_vector(self) -> Kernel<Vec<f64>> {
        Kernel { bound: self.bound, parameters: self.parameters, value: PhantomData }
    }

    fn number_of(&self, parameter: &str) -> Result<usize> {
        find(&self.parameters.numbers, "parameter", parameter)
    }
}

fn check_param(name: &str, value: f64) -> Result<()> {
    if value.is_nan() { Err(Error::invalid(name, value, "it must be a number")) } else { Ok(()) }
}

fn check_table(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| value.is_nan()) {
        Some(i) => check_param(&format!("{name}[{i}]"), values[i]),
        None if values.is_empty() => {
            Err(Error::invalid(name, "empty", "a table must have an entry"))
        }
        None => Ok(()),
    }
}

fn find<T>(entries: &[(String, T)], kind: &str, name: &str) -> Result<usize> {
    match entries.iter().position(|(known, _)| known == name) {
        Some(number) => Ok(number),
        None => {
            let names: Vec<_> = entries.iter().map(|(name, _)| name).collect();
            Err(Error::invalid(
                kind,
                format_args!("{name:?}"),
                format!("it must be one of {names:?}"),
            ))
        }
    }
}

impl<V> Clone for Kernel<V> {
    fn clone(&self) -> Self {
        Self { bound: self.bound.clone(), parameters: self.parameters.clone(), value: PhantomData }
    }
}

impl<V> fmt::Debug for Kernel<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("parameters", &self.parameters.numbers)
            .field("seed", &self.bound.seed)
            .field("precision", &self.bound.precision)
            .finish_non_exhaustive()
    }
}

macro_rules! maps {
    ($($item:ty => $evaluate:ident),*) => {$(
        impl<V: KernelValue> Map<$item> for Kernel<V> {
            type Value = V;
            type Code = Portable;
            const KERNEL_ALONE: bool = true;

            fn apply(&self, item: $item, mut emit: impl FnMut(V)) -> Result<(), BoxError> {
                emit(self.$evaluate(item)?);
                Ok(())
            }

            fn kernel(&self) -> Option<&Bound> {
                Some(&self.bound)
            }

            #[inline]
            fn after_kernel(&self, outputs: &[f64], mut emit: impl FnMut(V)) -> Result<(), BoxError> {
                emit(V::from_outputs(outputs));
                Ok(())
            }
        }
    )*};
}
maps!(u64 => evaluate, Row<'_> => evaluate_row);

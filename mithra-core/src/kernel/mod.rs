//! Traced kernels: a numeric Φ, written once, that every backend runs with the same bits.

mod access;
mod call;
mod derivative;
mod formula;
mod parameters;
mod passes;
mod replay;
mod shapes;
mod trace;
mod tracer;
mod var;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use crate::error::{BoxError, Error, Result};
use crate::map::{Map, Portable};
pub use crate::program::Precision;
use crate::program::evaluate;
use crate::program::ir::Program;
use crate::program::launch::{Bound, Feed};
use crate::source::Row;
pub use access::{Array, Table};
use parameters::Parameters;
pub use replay::Draw;
pub use shapes::{KernelValue, LoopState, Outputs};
pub use tracer::Tracer;
pub use var::{Condition, Var};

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
    program: Arc<Program>,
    parameters: Arc<Parameters>,
    seed: u64,
    precision: Precision,
    /// Made when it is first wanted, so that setting a parameter costs nothing.
    bound: OnceLock<Bound>,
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

        Ok(Self {
            program: Arc::new(program),
            parameters: Arc::new(trace.parameters),
            seed: 0,
            precision: Precision::F64,
            bound: OnceLock::new(),
            value: PhantomData,
        })
    }

    /// The same kernel on another random stream. Different seeds share no draws.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, bound: OnceLock::new(), ..self }
    }

    /// The same kernel in another precision, on the same random bits.
    #[must_use]
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, bound: OnceLock::new(), ..self }
    }

    /// Changes a [parameter](Tracer::param).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an unknown name or NaN.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        self.parameters_mut().set(name, value)
    }

    /// Changes a [table](Tracer::table), to any length but 0.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an unknown name, no values or NaN.
    pub fn set_table(&mut self, name: &str, values: &[f64]) -> Result<()> {
        self.parameters_mut().set_table(name, values)
    }

    /// What one path gives, on any backend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the kernel reads stored columns, or an index is [out of range](Table::get).
    pub fn evaluate(&self, path: u64) -> Result<V> {
        self.evaluate_at(Feed { first_path: path, ..Feed::default() }, 0)
    }

    /// What one row of stored columns gives, on any backend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the kernel reads a column that the row lacks, or an index is out of
    /// range.
    pub fn evaluate_row(&self, row: Row<'_>) -> Result<V> {
        self.evaluate_at(row.feed(), row.index() as u64)
    }

    fn evaluate_at(&self, feed: Feed<'_>, position: u64) -> Result<V> {
        let (bound, end) = (self.bound(), (feed.first_path + position).saturating_add(1));
        bound.check(feed)?;
        let guarded = bound.guarded(end);
        let mut outputs = evaluate::item(guarded.unwrap_or(bound), feed, position)?;
        if let Some(code) = guarded.and_then(|_| outputs.pop()).filter(|&code| code != 0.0) {
            let (target, index) = bound.offence(code, end, feed, position)?;
            return Err(access::refusal(self, target, index));
        }
        Ok(V::from_outputs(&outputs))
    }

    fn parameters_mut(&mut self) -> &mut Parameters {
        self.bound.take();
        Arc::make_mut(&mut self.parameters)
    }
}

impl<V> Kernel<V> {
    /// The key of its random stream.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The format of its arithmetic.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The number of its outputs.
    pub fn outputs(&self) -> usize {
        self.program.outputs.len()
    }

    /// The number of draws that one path makes and uses.
    pub fn dimensions(&self) -> u64 {
        replay::draws(self, &self.program.body)
    }

    /// The whole name of the [parameter](Tracer::param) that `name` finds, such as `model.rate` for
    /// `rate`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it finds none, or several.
    pub fn full_name(&self, name: &str) -> Result<&str> {
        Ok(self.parameters.numbers.name(self.parameters.number(name)?))
    }

    /// The same kernel, giving its outputs as a `Vec`.
    pub fn into_vector(self) -> Kernel<Vec<f64>> {
        let Self { program, parameters, seed, precision, bound, .. } = self;
        Kernel { program, parameters, seed, precision, bound, value: PhantomData }
    }

    fn bound(&self) -> &Bound {
        self.bound.get_or_init(|| {
            let Parameters { numbers, tables } = &*self.parameters;
            let (param, tables) = (|_, number| numbers.values[number], tables.values.clone());
            Bound::new(self.program.clone(), param, tables, self.seed, self.precision)
        })
    }
}

impl<V> Clone for Kernel<V> {
    fn clone(&self) -> Self {
        let (program, parameters) = (self.program.clone(), self.parameters.clone());
        Self { program, parameters, bound: self.bound.clone(), ..*self }
    }
}

impl<V> fmt::Debug for Kernel<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("parameters", &self.parameters.numbers)
            .field("seed", &self.seed)
            .field("precision", &self.precision)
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
                Some(self.bound())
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

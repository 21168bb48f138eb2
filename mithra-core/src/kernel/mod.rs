//! Traced kernels: a numeric map, written once, that every backend runs with the same bits.

mod access;
pub(crate) mod around;
mod call;
mod composed;
mod control;
pub(crate) mod derivatives;
mod distributions;
mod formula;
pub(crate) mod inspect;
mod int;
mod interpolate;
mod outputs;
mod shapes;
mod stored;
mod tally;
mod trace;
mod tracer;
mod value;
mod var;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

#[cfg(doc)]
use crate::error::Error;
use crate::error::{BoxError, Result};
use crate::map::{FirstKernel, Map, Portable};
use crate::program::ir::{Ir, TableId};
use crate::program::launch::{Bound, Feed};
use crate::program::parameters::Parameters;
pub use crate::program::{Precision, SourceLine};
use crate::program::{passes, text};
use crate::source::{LoadedRow, Row};
use crate::transform::Callee;
pub use access::{Array, Table};
pub use call::Draw;
pub use int::Int;
pub use interpolate::{Curve, Surface};
pub use outputs::{KernelValue, Outputs};
pub use shapes::LoopState;
pub use tally::{KeyedSums, Tally};
pub use tracer::Tracer;
pub use value::{Value, Word};
pub use var::{Condition, Var};

/// A numeric map, traced once into a program that every backend can run.
///
/// It maps an index, or a row of [`Columns`](crate::source::Columns), to a `V`. It carries its
/// parameters, seed and precision, and changing them traces nothing again. Clones are cheap.
/// It [prints](#impl-Display-for-Kernel<V>) as text, and serde stores it whole.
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
    program: Arc<Forms>,
    parameters: Arc<Parameters>,
    seed: u64,
    precision: Precision,
    /// Made when it is first wanted, so that setting a parameter costs nothing.
    bound: OnceLock<Bound>,
    value: PhantomData<fn() -> V>,
}

/// What every copy of a kernel shares, whatever its parameters.
struct Forms {
    traced: Arc<Ir>,
    /// Made for the first run, so that a kernel that is only transformed is never lowered.
    lowered: OnceLock<Arc<Ir>>,
    around: OnceLock<(around::Key, Kernel<Vec<f64>>)>,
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
        Ok(Self::new(build(body, false)?))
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
    /// [`Error::Invalid`] for an unknown name, no values, NaN, or knots that do not rise.
    pub fn set_table(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let program = self.program.traced.clone();
        self.parameters_mut().set_table(name, values, |table| program.has_knots(table))
    }

    /// What one path gives, on any backend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the kernel reads stored columns, or the path fails, as at an index that
    /// is [out of range](Table::get).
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

    fn evaluate_loaded(&self, row: LoadedRow) -> Result<V> {
        let (columns, first_row) = (&row.loaded.borrowed(), row.loaded.rows.start);
        self.evaluate_at(Feed { columns, first_row, ..Feed::default() }, row.index())
    }

    fn evaluate_at(&self, feed: Feed<'_>, position: u64) -> Result<V> {
        Ok(V::from_outputs(&self.bound().checked_item(feed, position)?))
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
        self.program.traced.outputs.len()
    }

    /// For each stored column that it needs, whether that must be of integers.
    pub fn integer_columns(&self) -> impl Iterator<Item = bool> {
        let program = &self.program.traced;
        (0..program.columns).map(|column| program.integer_columns.contains(&column))
    }

    /// Whether each of its outputs is an integer.
    pub fn integer_outputs(&self) -> impl Iterator<Item = bool> {
        let program = &self.program.traced;
        program.outputs.iter().map(|&id| program.is_integer(id))
    }

    /// The number of draws that one path makes and uses, if each loop runs to its cap.
    pub fn dimensions(&self) -> u64 {
        self.program.traced.draws(&self.program.traced.body)
    }

    /// A rough count of one path's operations, which is the same on every machine. A loop that ends on
    /// a condition counts for up to 16 steps.
    pub fn cost(&self) -> u64 {
        self.program.traced.cost()
    }

    /// The name and the entries of each [table](Tracer::table), but for the knots of curves and
    /// surfaces, and those that a distribution has made.
    pub fn tables(&self) -> impl Iterator<Item = (&str, &[f64])> {
        let tables = self.parameters.tables.iter().enumerate().filter(|(number, (name, _))| {
            !self.program.traced.has_knots(TableId::new(*number))
                && !name.starts_with(distributions::OWNER)
        });
        tables.map(|(_, (name, values))| (name, &values[..]))
    }

    /// The name and the shape of each [tally](Tracer::tally).
    pub fn tallies(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.program.traced.tallies.iter().map(|tally| (&tally.name[..], &tally.axes[..]))
    }

    /// The name and the value of each [parameter](Tracer::param).
    pub fn parameters(&self) -> impl Iterator<Item = (&str, f64)> {
        self.parameters.numbers.iter().map(|(name, &value)| (name, value))
    }

    /// The whole name of the [parameter](Tracer::param) that `name` finds, such as `model.rate` for
    /// `rate`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it finds none, or several.
    pub fn full_name(&self, name: &str) -> Result<&str> {
        Ok(self.parameters.numbers.get(self.parameters.number(name)?.index()).0)
    }

    /// The same kernel, giving its outputs as a `Vec` of the nearest numbers.
    pub fn into_vector(self) -> Kernel<Vec<f64>> {
        if self.program.traced.has_integer_outputs() {
            return self.with_program((
                passes::with_number_outputs(&self.program.traced),
                Parameters::clone(&self.parameters),
            ));
        }
        let Self { program, parameters, seed, precision, bound, .. } = self;
        Kernel { program, parameters, seed, precision, bound, value: PhantomData }
    }

    fn new((traced, parameters): (Ir, Parameters)) -> Self {
        Self {
            program: Arc::new(Forms {
                traced: Arc::new(traced),
                lowered: OnceLock::new(),
                around: OnceLock::new(),
            }),
            parameters: Arc::new(parameters),
            seed: 0,
            precision: Precision::F64,
            bound: OnceLock::new(),
            value: PhantomData,
        }
    }

    /// A kernel with this one's seed and precision.
    fn with_program<W>(&self, traced: (Ir, Parameters)) -> Kernel<W> {
        Kernel { seed: self.seed, precision: self.precision, ..Kernel::new(traced) }
    }

    fn callee(&self) -> Callee<'_> {
        (&self.program.traced, &self.parameters)
    }

    fn bound(&self) -> &Bound {
        self.bound.get_or_init(|| {
            let Forms { traced, lowered, .. } = &*self.program;
            let programs = [traced, lowered.get_or_init(|| passes::lower(traced))].map(Arc::clone);
            Bound::new(programs, self.parameters.clone(), self.seed, self.precision)
        })
    }
}

#[track_caller]
fn build<O: Outputs>(body: impl FnOnce(&Tracer) -> O, keep_dead: bool) -> Result<(Ir, Parameters)> {
    let (mut trace, outputs) = trace::record(|| body(&Tracer { thread: PhantomData }).flattened());
    let Some(outputs) = trace.ids(&outputs) else { trace::escaped() };
    trace.builder.origin = Some(SourceLine::caller());
    trace.builder.finish(outputs, keep_dead)
}

/// The program as it was traced, a line for each step. `{:#}` adds the line of source that made
/// each.
///
/// A `p` depends on parameters alone, and is computed once. An `s` changes only with a loop's step,
/// and a `v` with the item. A `c` is a condition, an `n` an integer, and an `a` an array.
///
/// ```
/// let call = mithra::Kernel::trace(|k| (2.0 * k.param("vol", 0.2) * k.normal() - 1.0).max(0.0))?;
/// let text = r#"p0 = param("vol", 0.2)
/// p1 = mul(2.0, p0)
/// v2 = normal(0)
/// v3 = mul_sub(p1, v2, 1.0)
/// v4 = max(v3, 0.0)
/// return(v4)
/// "#;
/// assert_eq!(call.to_string(), text);
/// # Ok::<(), mithra::Error>(())
/// ```
impl<V> fmt::Display for Kernel<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write(&self.program.traced, &self.parameters, f)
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

            fn kernel(&self) -> Option<FirstKernel<'_>> {
                Some(FirstKernel(self.bound()))
            }

            #[inline]
            fn after_kernel(&self, outputs: &[f64], mut emit: impl FnMut(V)) -> Result<(), BoxError> {
                emit(V::from_outputs(outputs));
                Ok(())
            }
        }
    )*};
}
maps!(u64 => evaluate, Row<'_> => evaluate_row, LoadedRow => evaluate_loaded);

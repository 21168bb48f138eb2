//! A job's source and map, each as one type whatever Python gave.

use std::ops::Range;

use mithra::aggregate::roles::Digest;
use mithra::kernel::Word;
use mithra::map::FirstKernel;
use mithra::source::{Column, Columns, KernelInput, Source};
use mithra::{BoxError, Kernel, Map, Portable, Precision, Result};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use smallvec::SmallVec;

/// A NumPy array that the package has made contiguous.
#[derive(FromPyObject)]
pub enum Borrowed<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    F32(PyReadonlyArray1<'py, f32>),
    I64(PyReadonlyArray1<'py, i64>),
    I32(PyReadonlyArray1<'py, i32>),
}

impl Borrowed<'_> {
    pub fn column(&self) -> PyResult<Column<'_>> {
        Ok(match self {
            Self::F64(array) => array.as_slice()?.into(),
            Self::F32(array) => array.as_slice()?.into(),
            Self::I64(array) => array.as_slice()?.into(),
            Self::I32(array) => array.as_slice()?.into(),
        })
    }
}

/// Its items are its positions, which [`Program`] looks up.
#[derive(Clone)]
pub enum Items<'a> {
    Paths(Range<u64>),
    Rows(&'a Columns<'a>),
}

macro_rules! either {
    ($items:expr, $source:ident => $body:expr) => {
        match $items {
            Items::Paths($source) => $body,
            Items::Rows($source) => $body,
        }
    };
}

impl Source for Items<'_> {
    type Item = u64;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        either!(self, source => source.extent())
    }

    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<u64>)> {
        positions.map(|position| (position, Ok(position)))
    }

    fn describe(&self, position: u64) -> String {
        either!(self, source => source.describe(position))
    }

    fn held(&self) -> Range<u64> {
        either!(self, source => source.held())
    }

    fn kernel_input(&self) -> Option<KernelInput<'_>> {
        either!(self, source => source.kernel_input())
    }

    fn identify(&self, digest: &mut Digest) -> Result<()> {
        either!(self, source => source.identify(digest))
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        either!(self, source => source.digest(positions))
    }
}

/// The outputs of one item.
#[derive(Clone, Default)]
pub struct Item {
    /// Each as the nearest number.
    pub numbers: SmallVec<[f64; 3]>,
    /// Each as it is, if some are integers that were kept so.
    pub words: SmallVec<[Word; 3]>,
}

/// A kernel over some items.
pub struct Program<'a> {
    items: Items<'a>,
    form: Form,
}

enum Form {
    Numbers(Kernel<Vec<f64>>),
    /// With which outputs are integers. The host aggregates them all.
    Exact(Kernel<Vec<Word>>, Vec<bool>),
}

impl<'a> Program<'a> {
    /// Integers become numbers in the kernel, where they can be reduced, unless they are wanted `exact`
    /// or that would round them to a single.
    pub fn new(items: Items<'a>, kernel: &Kernel<Vec<Word>>, exact: bool) -> Self {
        let rounds = kernel.precision() == Precision::F32 && kernel.integer_outputs().any(|is| is);
        let form = match exact || rounds {
            true => Form::Exact(kernel.clone(), kernel.integer_outputs().collect()),
            false => Form::Numbers(kernel.clone().into_vector()),
        };
        Self { items, form }
    }

    fn evaluate<V: mithra::kernel::KernelValue>(
        &self,
        kernel: &Kernel<V>,
        position: u64,
    ) -> Result<V> {
        match &self.items {
            Items::Paths(paths) => kernel.evaluate(paths.start + position),
            Items::Rows(rows) => {
                kernel.evaluate_row(rows.row(position as usize).expect("it is held"))
            }
        }
    }

    #[inline]
    fn item(&self, words: impl Iterator<Item = Word>) -> Item {
        let mut item = Item::default();
        for (i, word) in words.enumerate() {
            let Form::Exact(_, integers) = &self.form else {
                item.numbers.push(word.number());
                continue;
            };
            item.numbers.push(if integers[i] { word.integer() as f64 } else { word.number() });
            item.words.push(word);
        }
        item
    }
}

impl Map<u64> for Program<'_> {
    type Value = Item;
    type Code = Portable;
    const KERNEL_ALONE: bool = true;

    fn apply(&self, position: u64, mut emit: impl FnMut(Item)) -> Result<(), BoxError> {
        match &self.form {
            Form::Numbers(kernel) => self.after_kernel(&self.evaluate(kernel, position)?, emit)?,
            Form::Exact(kernel, _) => emit(self.item(self.evaluate(kernel, position)?.into_iter())),
        }
        Ok(())
    }

    fn kernel(&self) -> Option<FirstKernel<'_>> {
        match &self.form {
            Form::Numbers(kernel) => Map::<u64>::kernel(kernel),
            Form::Exact(kernel, _) => Map::<u64>::kernel(kernel),
        }
    }

    #[inline]
    fn after_kernel(&self, outputs: &[f64], mut emit: impl FnMut(Item)) -> Result<(), BoxError> {
        emit(self.item(outputs.iter().copied().map(Word::new)));
        Ok(())
    }
}

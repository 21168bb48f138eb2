//! Stored numbers, as a program reads them.

/// One column of [`Columns`](crate::source::Columns).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// Doubles.
    F64(&'a [f64]),
    /// Singles.
    F32(&'a [f32]),
    /// Integers, which [`Tracer::int_column`](crate::Tracer::int_column) reads exactly.
    I64(&'a [i64]),
    /// Shorter integers.
    I32(&'a [i32]),
}

impl Column<'_> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
            Self::I64(values) => values.len(),
            Self::I32(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry in `row`, or the nearest `f64` to it.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::F64(values) => values[row],
            Self::F32(values) => values[row].into(),
            Self::I64(values) => values[row] as f64,
            Self::I32(values) => values[row].into(),
        }
    }

    /// The entry in `row`, if it is a column of integers.
    ///
    /// # Panics
    ///
    /// If it is, and there is no such row.
    #[inline]
    pub fn get_int(&self, row: usize) -> Option<i64> {
        match self {
            Self::F64(_) | Self::F32(_) => None,
            Self::I64(values) => Some(values[row]),
            Self::I32(values) => Some(values[row].into()),
        }
    }

    pub(crate) fn has_integers(&self) -> bool {
        matches!(self, Self::I64(_) | Self::I32(_))
    }

    /// A number that tells the entry in `row` from any other.
    pub(crate) fn identity(&self, row: usize) -> u64 {
        self.get_int(row)
            .map_or_else(|| crate::math::canonical(self.get(row)).to_bits(), |n| n as u64)
    }
}

macro_rules! columns_from {
    ($($variant:ident $float:ty),*) => {$(
        impl<'a> From<&'a [$float]> for Column<'a> {
            fn from(values: &'a [$float]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a> From<&'a Vec<$float>> for Column<'a> {
            fn from(values: &'a Vec<$float>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}
columns_from!(F64 f64, F32 f32, I64 i64, I32 i32);

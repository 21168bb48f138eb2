//! Stored numbers, as a program reads them.

/// One column of [`Columns`](crate::source::Columns).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// Doubles.
    F64(&'a [f64]),
    /// Singles.
    F32(&'a [f32]),
}

impl Column<'_> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entry in `row`.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::F64(values) => values[row],
            Self::F32(values) => values[row].into(),
        }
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
columns_from!(F64 f64, F32 f32);

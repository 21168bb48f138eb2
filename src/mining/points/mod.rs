//! Points that stay in memory while models come and go.

mod axes;
mod singles;
mod survey;

use std::fmt;

use mithra_core::plumbing::even_sample;

use crate::cluster::{Part, Ranks};
use crate::source::{Column, Columns, Row};
use crate::{Error, Leaf, Precision, Result};
pub use axes::PrincipalAxes;
use singles::Frame;
pub use singles::PointsBuilder;
pub(super) use survey::Survey;

/// `f64` or `f32`. The trait is sealed.
pub trait Coordinate: Copy + sealed::Sealed {}
impl Coordinate for f64 {}
impl Coordinate for f32 {}

mod sealed {
    #[derive(Clone, Debug)]
    pub enum Stored {
        F64(Vec<Vec<f64>>),
        F32(Vec<Vec<f32>>),
    }

    pub trait Sealed: Sized {
        fn store(columns: Vec<Vec<Self>>) -> Stored;
    }

    impl Sealed for f64 {
        fn store(columns: Vec<Vec<f64>>) -> Stored {
            Stored::F64(columns)
        }
    }

    impl Sealed for f32 {
        fn store(columns: Vec<Vec<f32>>) -> Stored {
            Stored::F32(columns)
        }
    }
}
use sealed::Stored;

/// Points of one dimension, in `f64` or `f32`: all of them, or one rank's part.
///
/// For a part, a fit is collective, and what is given for each point is for this rank's alone.
///
/// In `f32`, a coordinate that is far from zero beside its range, such as a time in seconds, is kept
/// as its distance from an origin. To get `f32` from `f64`, use
/// [`with_precision`](Self::with_precision) or [`PointsBuilder`], since a cast would round it first.
#[derive(Clone)]
pub struct Points {
    stored: Stored,
    pub(super) frames: Vec<Frame>,
    part: Part,
    pub(super) survey: Survey,
}

impl Points {
    /// The leaf to give [`Ranks::part`] for points.
    pub const LEAF: Leaf = Leaf::of(256);

    /// Copies points, each a row of coordinates.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for rows of different lengths, and as for [`from_columns`](Self::from_columns).
    pub fn from_rows<T: Coordinate>(rows: impl IntoIterator<Item: AsRef<[T]>>) -> Result<Self> {
        let mut columns = Vec::new();
        for (i, row) in rows.into_iter().enumerate() {
            if i == 0 {
                columns.resize(row.as_ref().len(), Vec::new());
            } else if row.as_ref().len() != columns.len() {
                let rule = format!("it must be {}, that of point 0", columns.len());
                return Err(Error::invalid(
                    format!("the length of point {i}"),
                    row.as_ref().len(),
                    rule,
                ));
            }
            columns.iter_mut().zip(row.as_ref()).for_each(|(column, &x)| column.push(x));
        }
        Self::from_columns(columns)
    }

    /// Takes a column for each coordinate, with no copy.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for no points, columns of different lengths, a coordinate that is not
    /// finite, or a scale whose squares would overflow or vanish.
    pub fn from_columns<T: Coordinate>(columns: Vec<Vec<T>>) -> Result<Self> {
        let len = columns.first().map_or(0, Vec::len);
        Self::from_part(Ranks::alone().part(len as u64, Self::LEAF), columns)
    }

    /// Takes the columns of this rank's rows. It is collective.
    ///
    /// # Errors
    ///
    /// As for [`from_columns`](Self::from_columns), and if they are not as long as the part.
    pub fn from_part<T: Coordinate>(part: Part, columns: Vec<Vec<T>>) -> Result<Self> {
        let mut stored = T::store(columns);
        let frames = match &mut stored {
            Stored::F64(columns) => vec![Frame::PLAIN; columns.len()],
            Stored::F32(columns) => singles::recentre(&part, columns)?,
        };
        Self::new(part, stored, frames)
    }

    /// The same points in another format. It is collective.
    ///
    /// In `f32` a coordinate keeps seven digits of its size, or of its range if it is over 1,024
    /// ranges from zero. [`KMeans`](super::KMeans) refuses clusters that are finer than that.
    ///
    /// ```
    /// use mithra::Precision;
    /// use mithra::mining::{KMeans, Points};
    ///
    /// let times = Points::from_rows([0.0, 2.0, 40.0, 42.0].map(|seconds| [1.7e9 + seconds]))?;
    /// let found = KMeans::new(2).fit(&times.with_precision(Precision::F32)?, &mithra::auto())?;
    /// assert_eq!((found.sizes, found.inertia), (vec![2, 2], 4.0));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a scale whose squares would overflow or vanish in that format, and
    /// those of [`Ranks::gather`].
    pub fn with_precision(self, precision: Precision) -> Result<Self> {
        if precision == self.precision() {
            return Ok(self);
        }
        let mut builder = PointsBuilder::new(self.dimensions(), precision);
        self.part.range().filter_map(|row| self.get(row)).try_for_each(|row| builder.push(&row))?;
        builder.finish(self.part)
    }

    fn new(part: Part, stored: Stored, frames: Vec<Frame>) -> Result<Self> {
        if part.total() == 0 || frames.is_empty() {
            return Err(Error::invalid(
                "the number of points, or of their coordinates",
                0,
                "it must be at least 1",
            ));
        }
        let mut points = Self { stored, frames, part, survey: Survey::default() };
        points.columns()?;
        points.survey = Survey::of(&points)?;
        Ok(points)
    }

    /// The number of points, on all the ranks together.
    pub fn count(&self) -> u64 {
        self.part.total()
    }

    /// The number of coordinates in each.
    pub fn dimensions(&self) -> usize {
        match &self.stored {
            Stored::F64(columns) => columns.len(),
            Stored::F32(columns) => columns.len(),
        }
    }

    /// The format that they are kept in.
    pub fn precision(&self) -> Precision {
        if let Stored::F32(_) = self.stored { Precision::F32 } else { Precision::F64 }
    }

    /// The rows that are on this rank.
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// The point in a row, counted from 0, if it is on this rank.
    pub fn get(&self, row: u64) -> Option<Vec<f64>> {
        let range = self.part.range();
        let value = |(column, frame): (Column<'_>, &Frame)| {
            frame.origin + column.get((row - range.start) as usize)
        };
        range.contains(&row).then(|| self.each_column().zip(&self.frames).map(value).collect())
    }

    /// The points in some rows, from whichever ranks have them. It is collective.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a row that there is not, and those of [`Ranks::gather`].
    pub fn select(&self, rows: impl IntoIterator<Item = u64>) -> Result<Vec<Vec<f64>>> {
        let (mut own, mut len) = (Vec::new(), 0);
        for row in rows {
            if row >= self.count() {
                let rule = format!(
                    "it must be below {}, the number of points, as rows count from 0",
                    self.count()
                );
                return Err(Error::invalid("row", row, rule));
            }
            own.extend(self.get(row).map(|point| (len, point)));
            len += 1;
        }
        let mut points = vec![Vec::new(); len];
        let all = self.part.ranks().reduce(own, |left, right| [left, right].concat())?;
        all.into_iter().for_each(|(place, point)| points[place] = point);
        Ok(points)
    }

    /// `size` of the points, in `f64`: one at random from each of as many even stretches of the rows.
    /// It is collective.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for none, or more than there are; and those of [`Ranks::gather`].
    pub fn sample(&self, size: u64, seed: u64) -> Result<Self> {
        let rows = self.select(self.sample_rows(size, seed)?)?;
        let part = self.part.ranks().part(size, Self::LEAF);
        let column = |i: usize| part.range().map(|row| rows[row as usize][i]).collect();
        let columns = (0..self.dimensions()).map(column).collect();
        Self::from_part::<f64>(part, columns)
    }

    /// The rows that [`sample`](Self::sample) takes, in order.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for none, or more than there are.
    pub fn sample_rows(&self, size: u64, seed: u64) -> Result<Vec<u64>> {
        if !(1..=self.count()).contains(&size) {
            let rule = format!("it must be from 1 to {}, the number of points", self.count());
            return Err(Error::invalid("the sample's size", size, rule));
        }
        Ok(even_sample(self.count(), size, seed).collect())
    }

    fn each_column(&self) -> impl Iterator<Item = Column<'_>> {
        (0..self.dimensions()).map(|i| match &self.stored {
            Stored::F64(columns) => Column::from(&columns[i]),
            Stored::F32(columns) => Column::from(&columns[i]),
        })
    }

    /// The point in a row of [`columns`](Self::columns).
    pub(super) fn coordinates(&self, row: Row<'_>) -> Vec<f64> {
        self.each_coordinate(row).collect()
    }

    #[inline(always)]
    pub(super) fn each_coordinate(&self, row: Row<'_>) -> impl Iterator<Item = f64> {
        let value =
            move |(i, frame): (usize, &Frame)| frame.origin + row.get(i).unwrap_or(f64::NAN);
        self.frames.iter().enumerate().map(value)
    }

    /// The source of jobs over all the points, each coordinate less its origin.
    pub(super) fn columns(&self) -> Result<Columns<'_>> {
        Ok(Columns::new(self.each_column())?.part(self.part.range(), self.count())?.cached())
    }

    /// Refuses points that a model of other dimensions cannot place.
    pub(super) fn check_dimensions(&self, wanted: usize) -> Result<()> {
        match self.dimensions() {
            own if own == wanted => Ok(()),
            own => Err(Error::invalid(
                "the points' number of coordinates",
                own,
                format!("it must be the model's {wanted}"),
            )),
        }
    }
}

impl fmt::Debug for Points {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Points")
            .field("dimensions", &self.dimensions())
            .field("part", &self.part)
            .finish_non_exhaustive()
    }
}

//! A matrix of dissimilarities, shared among ranks by blocks of rows.

use std::fmt;

use crate::aggregate::Collect;
use crate::cluster::{Part, Ranks};
use crate::mining::lanes::squares_to;
use crate::mining::memory::check_room;
use crate::mining::{LARGEST, Points, transposed};
use crate::{Error, Job, Leaf, NativeBackend, Result, SimdLevel};

/// An error of this share of the largest entry is left as it is.
const NEGLIGIBLE: f64 = 1e-9;
/// Rounding to `f32` or to six digits leaves errors of up to this share of an entry, or of a usual
/// one in its row. They are mended.
const ROUNDING: f64 = 1e-5;
/// A distance of 0 may be the square root of such an error. From |x|² + |y|² − 2xy in `f32`, it is
/// up to a 2,000th of the points' distance from the origin.
const DIAGONAL_ROUNDING: f64 = 1e-2;
/// The rows that are checked, and so sent to the other ranks, at a time.
const CHECKED_ROWS: usize = 64;

/// How unlike each pair of some things is: all the rows of the matrix, or one rank's part.
#[derive(Clone)]
pub struct Dissimilarities {
    rows: Vec<Vec<f64>>,
    part: Part,
}

impl Dissimilarities {
    /// Takes the rows of a square matrix. Rounding errors are mended: up to 1e-5 of an entry plus its
    /// row's median, or on the diagonal 1e-2 of that median.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], which names the place, unless it is square and symmetric, with zeros on
    /// its diagonal and no entry negative or NaN.
    pub fn from_rows(rows: Vec<Vec<f64>>) -> Result<Self> {
        Self::checked(Ranks::alone().part(rows.len() as u64, Leaf::ITEM), rows)
    }

    /// Reads this rank's rows, if there is room for them. It is collective.
    ///
    /// # Errors
    ///
    /// The first of `rows`; [`Error::Invalid`] if they would not fit in memory, before any is read;
    /// and as for [`from_rows`](Self::from_rows).
    pub fn from_part<E: From<Error>>(
        part: Part,
        rows: impl IntoIterator<Item = Result<Vec<f64>, E>>,
    ) -> Result<Self, E> {
        check_fits(&part)?;
        Ok(Self::checked(part, rows.into_iter().collect::<Result<_, E>>()?)?)
    }

    /// The Euclidean distances between points. It is collective.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if they would not fit in memory, before any is computed; and the backend's.
    pub fn between(points: &Points, backend: &dyn NativeBackend) -> Result<Self> {
        let part = points.part().ranks().part(points.count(), Leaf::ITEM);
        check_fits(&part)?;
        let points = points.select(0..points.count())?;
        let columns = transposed(&points);
        let job = Job::over(&points).map(|point| distances(point, &columns)).aggregate(Collect);
        let rows = part.run_here(&job, backend)?;
        Ok(Self { rows, part })
    }

    /// The number of things, on all the ranks together.
    pub fn count(&self) -> u64 {
        self.part.total()
    }

    /// The rows that are on this rank.
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// One of this rank's rows.
    pub(super) fn row(&self, row: u64) -> &[f64] {
        &self.rows[(row - self.part.range().start) as usize]
    }

    fn checked(part: Part, mut rows: Vec<Vec<f64>>) -> Result<Self> {
        let (range, len) = (part.range(), part.total() as usize);
        if len == 0 || rows.len() as u64 != range.end - range.start {
            let rule = format!("it must be {}", (range.end - range.start).max(1));
            return Err(Error::invalid("the number of rows of dissimilarities", rows.len(), rule));
        }
        let mut largest = 0.0_f64;
        for (i, row) in range.zip(&mut rows) {
            if row.len() != len {
                let rule = format!("it must be {len}, the number of rows, as the matrix is square");
                return Err(Error::invalid(
                    format!("the length of row {i} of the dissimilarities"),
                    row.len(),
                    rule,
                ));
            }
            if let Err(j) = without_rounding(row) {
                return Err(refused(
                    i,
                    j as u64,
                    row[j],
                    "it must not be negative, nor over 1e120".into(),
                ));
            }
            largest = row.iter().copied().fold(largest, f64::max);
        }
        let largest = part.ranks().reduce(largest, f64::max)?;
        if 0.0 < largest && largest < 1.0 / LARGEST {
            let rule = "it must be at least 1e-120, so scale them up";
            return Err(Error::invalid(
                "the largest dissimilarity",
                format_args!("{largest:e}"),
                rule,
            ));
        }
        let mut matrix = Self { rows, part };
        matrix.make_symmetric(NEGLIGIBLE * largest).map(|()| matrix)
    }

    /// Each block of rows goes to every rank, which compares it with the same columns of its own.
    fn make_symmetric(&mut self, negligible: f64) -> Result<()> {
        let (range, mut medians) = (self.part.range(), vec![None; self.rows.len()]);
        for first in (0..self.count()).step_by(CHECKED_ROWS) {
            let own = (first..first + CHECKED_ROWS as u64).filter(|row| range.contains(row));
            let block =
                self.part.ranks().gather(Vec::from_iter(own.map(|row| self.row(row).to_vec())))?;
            let block = Vec::from_iter(block.into_iter().flatten());
            for ((i, row), usual) in range.clone().zip(&mut self.rows).zip(&mut medians) {
                for (j, other) in (first..=i).zip(&block) {
                    let (entry, wanted) =
                        (row[j as usize], if i == j { 0.0 } else { other[i as usize] });
                    if (entry - wanted).abs() <= negligible {
                        continue;
                    }
                    row[j as usize] = wanted;
                    let usual = *usual.get_or_insert_with(|| median(row));
                    if i == j && entry > DIAGONAL_ROUNDING * usual {
                        let rule = "it must be 0, as it is on the diagonal";
                        return Err(refused(i, j, entry, rule.into()));
                    } else if i != j && (entry - wanted).abs() > ROUNDING * (entry + usual) {
                        let rule = format!(
                            "the matrix must be symmetric, and row {j}, column {i} has {wanted}"
                        );
                        return Err(refused(i, j, entry, rule));
                    }
                }
            }
        }
        Ok(())
    }
}

/// That of the positive entries. Unlike the largest, it lets no outlier excuse a real error.
fn median(row: &[f64]) -> f64 {
    let mut positive = Vec::from_iter(row.iter().copied().filter(|&entry| entry > 0.0));
    match positive.len() {
        0 => 0.0,
        len => *positive.select_nth_unstable_by((len - 1) / 2, f64::total_cmp).1,
    }
}

/// Puts 0 for entries that rounding has made negative, or gives the place of one that is truly bad.
pub(super) fn without_rounding(row: &mut [f64]) -> Result<(), usize> {
    if row.iter().all(|entry| (0.0..=LARGEST).contains(entry)) {
        return Ok(());
    }
    let largest = row.iter().copied().fold(0.0, f64::max);
    let least = -(ROUNDING * median(row)).max(NEGLIGIBLE * largest);
    if let Some(place) = row.iter().position(|entry| !(least..=LARGEST).contains(entry)) {
        return Err(place);
    }
    row.iter_mut().for_each(|entry| *entry = entry.max(0.0));
    Ok(())
}

/// The distance from `point` to each of the points whose coordinates are `columns`.
pub(super) fn distances(point: &[f64], columns: &[Vec<f64>]) -> Vec<f64> {
    let mut all = vec![0.0; columns.first().map_or(0, Vec::len)];
    SimdLevel::current().vectorize(
        #[inline(always)]
        || {
            squares_to(point, columns, 0, &mut all);
            for square in &mut all {
                *square = square.sqrt();
            }
        },
    );
    all
}

fn refused(row: u64, column: u64, entry: f64, rule: String) -> Error {
    Error::invalid(format!("the dissimilarity in row {row}, column {column} (from 0)"), entry, rule)
}

fn check_fits(part: &Part) -> Result<()> {
    let (rows, total) = (part.range().end - part.range().start, part.total());
    let remedy = "fit a sample of the points, and place the rest by interpolation";
    let bytes = (u128::from(rows) * u128::from(total)).saturating_mul(8);
    check_room(format!("the size of {rows} by {total} dissimilarities"), bytes, remedy)
}

impl fmt::Debug for Dissimilarities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dissimilarities").field("part", &self.part).finish_non_exhaustive()
    }
}

//! Twister's applications: clustering, maps of data in two or three dimensions, topics and alignment.
//!
//! Each gives the same bits on any number of threads or MPI ranks, and at any SIMD level. Each is
//! made of jobs, [`Rounds`](crate::Rounds) and [`Ranks`](crate::cluster::Ranks).
//!
//! | Type | Finds | Runs on |
//! |---|---|---|
//! | [`KMeans`] | Clusters of [`Points`] | Any backend |
//! | [`Mds`] | Positions whose distances match [`Dissimilarities`] | The CPU |
//! | [`Gtm`] | A smooth sheet through [`Points`], and each one's place on it | The CPU |
//! | [`Lda`] | The topics of a [`Corpus`], and each document's mixture of them | The CPU |
//! | [`Sequences`] | The best local alignment score of each pair | The CPU |
//!
//! ```
//! use mithra::mining::{KMeans, Points};
//!
//! let points = Points::from_rows([[0.0, 0.0], [0.0, 1.0], [9.0, 0.0], [9.0, 1.0]])?;
//! let clusters = KMeans::new(2).fit(&points, &mithra::auto())?;
//! assert_eq!((clusters.inertia, &clusters.sizes[..]), (1.0, &[2, 2][..]));
//! # Ok::<(), mithra::Error>(())
//! ```

mod align;
mod eigen;
mod gtm;
mod kmeans;
mod lanes;
mod lda;
mod mds;
mod memory;
mod points;
mod ward;

pub use align::{Scores, Scoring, Sequences};
pub use gtm::{Gtm, GtmMap};
pub use kmeans::{Clustering, KMeans};
pub use lda::{Corpus, Lda, Topics};
pub use mds::{Dissimilarities, Embedding, Mds};
pub use points::{Coordinate, Points, PointsBuilder, PrincipalAxes};

use crate::{Error, Result};

fn check_tolerance(tolerance: f64) -> Result<()> {
    if tolerance >= 0.0 && tolerance.is_finite() {
        return Ok(());
    }
    Err(Error::invalid("tolerance", tolerance, "it must be finite and not negative"))
}

/// Refuses rows that a user gave, unless there are `len` of `width` numbers that can be squared.
fn check_rows(field: &str, rows: &[Vec<f64>], len: usize, width: usize) -> Result<()> {
    if rows.len() != len {
        return Err(Error::invalid(
            format!("the number of {field}"),
            rows.len(),
            format!("it must be {len}"),
        ));
    }
    for (i, row) in rows.iter().enumerate() {
        if row.len() != width {
            let field = format!("the length of row {i} of the {field}");
            return Err(Error::invalid(field, row.len(), format!("it must be {width}")));
        }
        if let Some(value) = row.iter().find(|value| value.is_nan() || value.abs() > LARGEST) {
            let field = format!("a number in row {i} of the {field}");
            return Err(Error::invalid(
                field,
                format_args!("{value:e}"),
                "it must be from -1e120 to 1e120",
            ));
        }
    }
    Ok(())
}

/// Up to this magnitude, any sum of squares that fits in memory is finite.
const LARGEST: f64 = 1e120;

/// Turns rows into columns, or back.
fn transposed(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let width = rows.first().map_or(0, Vec::len);
    (0..width).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

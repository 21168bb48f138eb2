//! A table as points, each rank reading the numbers of its own rows alone.

use std::path::Path;

use mithra::cluster::Ranks;
use mithra::mining::{Coordinate, Points};
use mithra::{BoxError, Precision};

use super::{Hints, Table};

/// The labels of this rank's rows, end to end. A file with none has none here.
pub struct Labels {
    pub present: bool,
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    pub fn of(table: &Table) -> Self {
        Self { present: table.has_labels(), text: String::new(), ends: Vec::new() }
    }

    pub fn push(&mut self, label: Option<&str>) {
        if let Some(label) = label {
            self.text += label;
            self.ends.push(self.text.len());
        }
    }

    /// That of this rank's row number `place`.
    pub fn get(&self, place: usize) -> Option<&str> {
        let end = *self.ends.get(place)?;
        Some(&self.text[place.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }
}

/// The points, their labels if `labelled`, and how the file was understood.
pub fn read_points(
    (path, hints): (&Path, &Hints),
    precision: Precision,
    labelled: bool,
    ranks: &Ranks,
) -> Result<(Points, Labels, String), BoxError> {
    let mut table = Table::open(path, hints)?;
    let mut labels = Labels::of(&table);
    let count = || Table::open(path, hints)?.count_rows();
    let total = (ranks.size() > 1).then(count).transpose()?;
    let kept = labelled.then_some(&mut labels);
    let points = match precision {
        Precision::F32 => {
            load(&mut table, total, ranks, kept, |x| Some(x as f32).filter(|x| x.is_finite()))
        }
        _ => load(&mut table, total, ranks, kept, Some),
    }?;
    let description = format!(
        "{} points of {} coordinates, with {}",
        points.count(),
        points.dimensions(),
        table.describe()
    );
    Ok((points, labels, description))
}

/// One rank needs no `total`, and so reads the file once. It may then be a pipe.
fn load<T: Coordinate>(
    table: &mut Table,
    total: Option<u64>,
    ranks: &Ranks,
    mut labels: Option<&mut Labels>,
    convert: impl Fn(f64) -> Option<T>,
) -> Result<Points, BoxError> {
    let own = total.map_or(0..u64::MAX, |total| ranks.part(total, Points::LEAF).range());
    let mut columns = vec![Vec::new(); table.width()];
    for number in 0..own.end {
        let Some(row) = table.next().transpose()? else { break };
        if number >= own.start {
            table.read(&row, |place, x| {
                convert(x).map(|x| columns[place].push(x)).ok_or("it is too large for f32")
            })?;
            labels.iter_mut().for_each(|labels| labels.push(table.label(&row)));
        }
    }
    let part = ranks.part(total.unwrap_or(columns[0].len() as u64), Points::LEAF);
    Points::from_part(part, columns).map_err(|error| match error {
        mithra::Error::Invalid { .. } => table.refuse(error),
        _ => error.into(),
    })
}

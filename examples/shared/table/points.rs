//! A table as points, each rank reading the numbers of its own rows alone.

use std::path::Path;

use mithra::cluster::Ranks;
use mithra::mining::{Points, PointsBuilder};
use mithra::{BoxError, Precision};

use super::summaries::Summaries;
use super::{Hints, Table};
use crate::shared::sheet::trim;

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
    let points = load(&mut table, total, precision, ranks, kept)?;
    let description = format!(
        "{} points of {} coordinates, with {}",
        points.count(),
        points.dimensions(),
        table.describe()
    );
    Ok((points, labels, description))
}

/// One rank needs no `total`, and so reads the file once. It may then be a pipe.
fn load(
    table: &mut Table,
    total: Option<u64>,
    precision: Precision,
    ranks: &Ranks,
    mut labels: Option<&mut Labels>,
) -> Result<Points, BoxError> {
    let own = total.map_or(0..u64::MAX, |total| ranks.part(total, Points::LEAF).range());
    let (mut points, mut point) = (PointsBuilder::new(table.width(), precision), Vec::new());
    let numeric = std::collections::BTreeSet::from_iter(&table.layout.columns.numeric);
    let others = Vec::from_iter((0..table.layout.width).filter(|i| !numeric.contains(i)));
    let mut summaries = Summaries::default();
    for number in 0..own.end {
        let Some(row) = table.next().transpose()? else { break };
        if number >= own.start {
            table.read(&row, &mut point)?;
            points
                .push(&point)
                .map_err(|error| table.refuse(format!("line {}: {error}", row.line)))?;
            summaries.add(row.line, others.iter().map(|&i| trim(&row.cells[i])), &point);
            labels.iter_mut().for_each(|labels| labels.push(table.label(&row)));
        }
    }
    // Our own output has no summaries, and its last row may be of any name.
    let is_ours = table.layout.header.iter().flatten().take(2).eq(["label", "x0"]);
    let summaries = ranks.gather(summaries)?.into_iter().reduce(Summaries::followed_by);
    summaries.unwrap_or_default().check(is_ours).map_err(|problem| table.refuse(problem))?;
    let part = ranks.part(total.unwrap_or(table.given.0), Points::LEAF);
    points.finish(part).map_err(|error| match error {
        mithra::Error::Invalid { .. } => table.refuse(error),
        _ => error.into(),
    })
}

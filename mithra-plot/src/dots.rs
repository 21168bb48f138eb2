//! Points in groups, as every picture of them takes them.

use std::collections::{BTreeSet, HashMap};

use mithra_core::plumbing::even_sample;
use mithra_core::{Error, Result};

use crate::page::COLOURS;

/// The span of an axis must be finite, with room to spare.
const LARGEST: f64 = 1e300;

#[derive(Clone, Debug, Default)]
pub struct Dots {
    /// The coordinates that each point has.
    width: usize,
    places: Vec<[f64; 3]>,
    groups: Vec<u32>,
    numbers: HashMap<String, u32>,
    /// The first point that cannot be drawn.
    fault: Option<(usize, Vec<f64>)>,
}

/// Those that are drawn.
pub struct Drawn<'a> {
    /// 2 or 3.
    pub dimensions: usize,
    pub rows: Vec<usize>,
    pub places: Vec<[f64; 3]>,
    /// The place of each one's group among the `names`.
    pub groups: Vec<u32>,
    /// Shorter ones come first, so that numbers are in order.
    pub names: Vec<&'a str>,
}

impl Dots {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    fn dimensions(&self) -> usize {
        if self.width == 3 { 3 } else { 2 }
    }

    pub fn push(&mut self, point: &[f64], group: &str) {
        if self.places.is_empty() {
            self.width = point.len();
        }
        if point.len() != self.width.max(1) || !point.iter().all(|x| x.abs() <= LARGEST) {
            self.fault.get_or_insert_with(|| (self.places.len(), point.into()));
        }
        let drawn = self.dimensions();
        let along = |axis: usize| point.get(axis).filter(|_| axis < drawn).copied().unwrap_or(0.0);
        self.places.push([0, 1, 2].map(along));
        let next = self.numbers.len() as u32;
        let known = self.numbers.get(group).copied();
        self.groups
            .push(known.unwrap_or_else(|| *self.numbers.entry(group.into()).or_insert(next)));
    }

    /// An even sample, if there are more than the `most`.
    pub fn drawn(&self, most: usize) -> Result<Drawn<'_>> {
        if self.places.is_empty() {
            return Err(Error::invalid("the number of points", 0, "it must be at least 1"));
        } else if self.width == 0 {
            return Err(Error::invalid("point 0", "[]", "it must have a coordinate"));
        } else if let Some((i, point)) = &self.fault {
            let rule = format!("it must be {} numbers from -1e300 to 1e300", self.width);
            return Err(Error::invalid(format!("point {i}"), format_args!("{point:?}"), rule));
        }
        let rows =
            Vec::from_iter(even_sample(self.len() as u64, most as u64, 0).map(|row| row as usize));
        let mut is_drawn = vec![false; self.numbers.len()];
        rows.iter().for_each(|&row| is_drawn[self.groups[row] as usize] = true);
        let given = self.numbers.iter().map(|(name, &number)| (number as usize, name.as_str()));
        let given = coarsened(given.filter(|&(number, _)| is_drawn[number]).collect(), rows.len());

        let names =
            Vec::from_iter(BTreeSet::from_iter(given.iter().map(|(_, name)| (name.len(), *name))));
        let mut renumbered = vec![0; self.numbers.len()];
        for (number, name) in given {
            renumbered[number] = names.partition_point(|&other| other < (name.len(), name)) as u32;
        }
        Ok(Drawn {
            dimensions: self.dimensions(),
            places: rows.iter().map(|&row| self.places[row]).collect(),
            groups: rows.iter().map(|&row| renumbered[self.groups[row] as usize]).collect(),
            names: names.into_iter().map(|(_, name)| name).collect(),
            rows,
        })
    }
}

/// Names that are mostly all different, like `oak_1` and `oak_2`, are grouped by their stems.
fn coarsened(mut names: Vec<(usize, &str)>, points: usize) -> Vec<(usize, &str)> {
    let most = (points / 2).max(COLOURS.len());
    if names.len() > most {
        let suffix = |c: char| c.is_ascii_digit() || "_-. ".contains(c);
        names.iter_mut().for_each(|(_, name)| *name = name.trim_end_matches(suffix));
        if BTreeSet::from_iter(names.iter().map(|(_, name)| *name)).len() > most {
            names.iter_mut().for_each(|(_, name)| *name = "");
        }
    }
    names
}

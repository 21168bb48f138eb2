//! Rows that sum up the others, and so are no points.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A row with such a label is a summary if it is last, or if its numbers are a sum or a mean.
const SURE: [&str; 20] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "minimum",
    "maximum",
    "stdev",
    "std",
    "gesamt",
    "summe",
    "mittelwert",
    "durchschnitt",
    "totale",
    "totaal",
    "moyenne",
    "promedio",
];
/// These are names too, so only their numbers can tell.
const UNSURE: [&str; 7] = ["all", "overall", "count", "min", "max", "sd", "world"];

/// Some rows, with the sum of each column.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    rows: u64,
    sums: Vec<f64>,
    /// The first and the last.
    lines: (u64, u64),
}

impl Tally {
    /// Takes in later rows.
    fn add(&mut self, rows: u64, sums: &[f64], lines: (u64, u64)) {
        if rows > 0 {
            self.sums.resize(sums.len(), 0.0);
            self.sums.iter_mut().zip(sums).for_each(|(sum, x)| *sum += x);
            self.lines = (if self.rows == 0 { lines.0 } else { self.lines.0 }, lines.1);
            self.rows += rows;
        }
    }

    fn join(&mut self, later: &Self) {
        self.add(later.rows, &later.sums, later.lines);
    }

    /// Whether its sums are so many `times` those of others, as a spreadsheet would round them.
    fn is(&self, times: f64, others: &Self) -> bool {
        let near = |(x, sum): (&f64, &f64)| {
            (x - times * sum).abs() <= 0.02 * x.abs() + if x.fract() == 0.0 { 0.5 } else { 0.0 }
        };
        others.rows > 1
            && self.sums.iter().any(|&x| x != 0.0)
            && self.sums.iter().zip(&others.sums).all(near)
    }
}

/// The rows whose labels have one of the words.
#[derive(Serialize, Deserialize)]
struct Suspects {
    own: Tally,
    /// The plain rows above the first.
    above: Tally,
    /// Whether the first's label is only the word.
    bare: bool,
}

impl Suspects {
    fn are_summaries(&self, word: &str, plain: &Tally, names: bool) -> bool {
        let Self { own, above, bare } = self;
        if own.rows > 1 {
            // Subtotals make the sum, and with their total twice that.
            let adds = word.contains("tota") || word.contains("sum");
            return adds && (own.is(1.0, plain) || own.is(2.0, plain));
        }
        let sure = SURE.contains(&word);
        let may_be_mean = sure || *bare && ["all", "overall", "world"].contains(&word);
        let sums_up =
            |rest: &Tally| own.is(1.0, rest) || may_be_mean && own.is(1.0 / rest.rows as f64, rest);
        sums_up(plain) || sums_up(above) || sure && *bare && !names && above.rows == plain.rows
    }
}

/// What some rows, in order, show of summaries.
#[derive(Default, Serialize, Deserialize)]
pub struct Summaries {
    plain: Tally,
    by_word: BTreeMap<String, Suspects>,
    /// The last two of the plain rows.
    last: [Tally; 2],
}

/// The word of a label like `Total`, `Total sales` or `North total:`, and whether that is all of it.
fn word_of(label: &str) -> Option<(&'static str, bool)> {
    let mut words =
        label.as_bytes().split(|byte| b" :.()*".contains(byte)).filter(|word| !word.is_empty());
    let (first, last) = (words.next()?, words.next_back());
    let known = |word: &[u8]| {
        SURE.iter().chain(&UNSURE).find(|known| known.as_bytes().eq_ignore_ascii_case(word))
    };
    let bare = last.is_none() || first.eq_ignore_ascii_case(b"grand");
    last.and_then(known).or_else(|| known(first)).map(|&word| (word, bare))
}

impl Summaries {
    pub fn add<'a>(&mut self, line: u64, mut labels: impl Iterator<Item = &'a str>, point: &[f64]) {
        let tally = match labels.find_map(word_of) {
            Some((word, bare)) => {
                let first = || Suspects { own: Tally::default(), above: self.plain.clone(), bare };
                &mut self.by_word.entry(word.into()).or_insert_with(first).own
            }
            None => {
                self.last.swap(0, 1);
                let last = &mut self.last[1];
                point.clone_into(&mut last.sums);
                (last.rows, last.lines) = (1, (line, line));
                &mut self.plain
            }
        };
        tally.add(1, point, (line, line));
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        for (word, Suspects { own, above: between, bare }) in later.by_word {
            let mut above = self.plain.clone();
            above.join(&between);
            let first = Suspects { own: Tally::default(), above, bare };
            self.by_word.entry(word).or_insert(first).own.join(&own);
        }
        self.plain.join(&later.plain);
        for row in later.last.into_iter().filter(|row| row.rows > 0) {
            self.last = [std::mem::take(&mut self.last[1]), row];
        }
        self
    }

    /// Refuses the first summary. If labels are known to be `names`, only numbers can show one.
    pub fn check(&self, names: bool) -> Result<()> {
        let Self { plain, by_word, last } = self;
        let found = by_word.iter().filter(|(word, rows)| rows.are_summaries(word, plain, names));
        if let Some(line) = found.map(|(_, rows)| rows.own.lines.0).min() {
            let end = by_word.values().map(|rows| rows.own.lines.1).fold(plain.lines.1, u64::max);
            let last = if line == end { ", the last," } else { "" };
            let what = "a total or other summary of the rest";
            let cure = "delete such rows, or change their labels";
            return Err(Error::of_line(line, format_args!("{last} is labelled as {what}; {cure}")));
        }
        // Whether a row is the sum of all but itself and some others.
        let is_total = |own: &Tally, others: &[f64]| {
            let others = others.iter().chain(std::iter::repeat(&0.0));
            let mut columns = own.sums.iter().zip(&plain.sums).zip(others);
            own.sums.iter().filter(|&&x| x != 0.0).count() > 1
                && columns.all(|((x, sum), other)| (2.0 * x + other - sum).abs() <= 1e-9 * x.abs())
        };
        let has_mean = |[total, mean]: [&Tally; 2]| {
            let above = Tally { rows: plain.rows - 2, ..total.clone() };
            is_total(total, &mean.sums) && mean.is(1.0 / above.rows as f64, &above)
        };
        let total = match last {
            [_, last] if plain.rows > 3 && is_total(last, &[]) => last,
            [a, b] if plain.rows > 4 && has_mean([a, b]) => a,
            [a, b] if plain.rows > 4 && has_mean([b, a]) => b,
            _ => return Ok(()),
        };
        let cure = "delete it, or if it is a point, move it up";
        Err(Error::of_line(total.lines.0, format_args!(" is the total of the rows above; {cure}")))
    }
}

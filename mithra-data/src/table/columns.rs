//! Which of a table's columns are coordinates, and which holds the labels.

use csv::StringRecord;

use super::cells::{
    Numbered, are_distinct, column, count_up, is_amount, is_number, is_text, value,
};
use super::{Shape, TableOptions};
use crate::text::{tidy, trim};
use crate::{Cure, Error, Result};

/// Headers of columns that hold no coordinate, even if they hold numbers. The first is the best label.
const LABELS: [&str; 11] = [
    "label",
    "class",
    "species",
    "target",
    "category",
    "group",
    "cluster",
    "name",
    "id",
    "index",
    "unnamed_0",
];
/// Those from here on name single rows, so any column of text is a better label.
const NAMES: usize = 7;
/// Over whole numbers, a header that ends in one of these words may name no measurement.
const CODES: [&str; 5] = ["code", "zip", "zipcode", "postcode", "date"];
/// The same, if the numbers all differ.
const SERIALS: &str = "no nr num key serial sku row rownames idx account case client customer \
                       employee invoice member order participant patient respondent sample student \
                       subject ticket user konto kunde";
/// So may one with such an ending,
const ENDINGS: [&str; 5] = ["id", "number", "nummer", "numero", "nr"];
/// unless it is one of these.
const WORDS: &str = "acid aid bid covid fluid grid humid hybrid inr invalid lipid liquid mid paid \
                     prepaid rapid snr solid steroid unpaid valid void wavenumber";

pub struct Columns {
    /// Those of the coordinates.
    pub numeric: Vec<usize>,
    pub others: Vec<usize>,
    pub label: Option<usize>,
    /// One of the coordinates that looks as if it only numbers the rows.
    pub counter: Option<usize>,
}

fn rank(name: &str) -> Option<usize> {
    LABELS.iter().position(|&known| known == tidy(name))
}

/// Like `customer_id`, `ID Kunde` or `customerId`.
pub fn names_ids(name: &str) -> bool {
    let stem = trim(name).strip_suffix("Id").or(trim(name).strip_suffix("ID"));
    let words = tidy(name);
    words.starts_with("id_")
        || words.ends_with("_id")
        || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

pub fn names_labels(name: &str) -> bool {
    rank(name).is_some() || names_ids(name)
}

pub fn name(header: Option<&StringRecord>, column: usize) -> Option<&str> {
    header?.get(column).map(trim).filter(|name| !name.is_empty())
}

/// A column as a message names it.
pub fn describe(header: Option<&StringRecord>, column: usize) -> String {
    name(header, column).map_or_else(|| (column + 1).to_string(), |name| format!("{name:?}"))
}

impl Columns {
    pub fn of(
        header: Option<&StringRecord>,
        sample: &[Numbered],
        width: usize,
        options: &TableOptions,
    ) -> Result<Self> {
        // Past its corner, a matrix's header has the names of things, which may be any.
        let name = |i: usize| header?.get(i).filter(|_| i == 0 || options.shape != Shape::Square);
        let find = |field: &str, wanted: &str| {
            let by = |key: fn(&str) -> String| {
                (0..width)
                    .find(|&i| header.and_then(|names| names.get(i)).map(key) == Some(key(wanted)))
            };
            let by_number = wanted.parse::<usize>().ok().filter(|n| (1..=width).contains(n));
            let by_name = by(|name| trim(name).into()).or_else(|| by(tidy));
            let rule = format!("it must be a column's name, or a number from 1 to {width}");
            by_name
                .or(by_number.map(|n| n - 1))
                .ok_or_else(|| Error::invalid(field, format_args!("{wanted:?}"), rule))
        };
        let chosen = options.label.as_deref().map(|wanted| find("label", wanted)).transpose()?;
        let are_whole = |i| column(sample, i).filter_map(value).all(|x| x.fract() == 0.0);
        // `id` is an inner diameter too, and an `index` may be of prices.
        let may_measure = |i| {
            let is_named = name(i).is_some_and(|name| ["id", "index"].contains(&&*tidy(name)));
            is_named && options.shape == Shape::Points && !are_whole(i)
        };
        let is_label = |&i: &usize| {
            let count =
                |test: fn(&str) -> bool| column(sample, i).filter(|cell| test(cell)).count();
            let is_text = || {
                let (texts, numbers) = (count(is_text), count(is_number));
                texts > numbers
                    && texts > numbers + 2 * count(|cell| is_text(cell) && is_amount(cell))
            };
            chosen == Some(i)
                || name(i).is_some_and(|name| {
                    rank(name).is_some() && !may_measure(i) || names_ids(name) && are_whole(i)
                })
                || i == 0
                    && width > 1
                    && name(0).is_some_and(|name| ["", "#"].contains(&trim(name)))
                || is_text()
        };
        let is_blank = |&i: &usize| {
            let unnamed = header.and_then(|names| names.get(i)).map(|name| trim(name).is_empty());
            unnamed.unwrap_or(i == 0) && column(sample, i).all(str::is_empty)
        };
        let (mut labels, mut numeric): (Vec<usize>, Vec<usize>) =
            (0..width).filter(|i| !is_blank(i)).partition(is_label);

        let may_identify = |&&i: &&usize| {
            let last = name(i).map(tidy).and_then(|name| Some(name.rsplit('_').next()?.to_owned()));
            let is_serial = |last: &str| {
                let is_among = |words: &str| words.split(' ').any(|word| word == last);
                is_among(SERIALS)
                    || ENDINGS.iter().any(|end| last.ends_with(end)) && !is_among(WORDS)
            };
            let is_code = |last: String| {
                CODES.contains(&&*last) || is_serial(&last) && are_distinct(column(sample, i))
            };
            last.is_some_and(is_code) && are_whole(i) || may_measure(i)
        };
        if let Some(stated) = &options.coordinates {
            numeric = stated.iter().map(|one| find("coordinates", one)).collect::<Result<_>>()?;
            labels.retain(|i| !numeric.contains(i));
        } else if let Some(&i) = numeric.iter().find(may_identify).filter(|_| numeric.len() > 1) {
            let name = describe(header, i);
            let doubt = format!("column {name} could identify the rows or be a coordinate");
            return Err(Error::form(doubt).in_column(Some(name)).cured_by(Cure::Columns));
        }
        let order = |&i: &usize| {
            (name(i).and_then(rank).unwrap_or(NAMES).min(NAMES), column(sample, i).all(is_number))
        };
        let counter = numeric.iter().copied().find(|&i| count_up(column(sample, i)));
        let unasked = options.coordinates.is_none() && numeric.len() > 1 && sample.len() > 3;
        let row_names = labels.first().copied().filter(|_| options.shape == Shape::Square);
        let label = chosen.or(row_names).or(labels.into_iter().rev().min_by_key(order));
        let read = std::collections::HashSet::<&usize>::from_iter(&numeric);
        let others = (0..width).filter(|i| !read.contains(i)).collect();
        Ok(Self { numeric, others, label, counter: counter.filter(|_| unasked) })
    }

    /// Refuses a matrix whose rows and columns have the same names, in different orders.
    pub fn check_order(&self, header: &StringRecord, sample: &[Numbered]) -> Result<()> {
        let names = Vec::from_iter(self.numeric.iter().filter_map(|&i| header.get(i)).map(trim));
        let labels = || self.label.into_iter().flat_map(|label| column(sample, label));
        // Rows may be numbered from 0 and columns from 1.
        let same = labels().all(|label| names.contains(&label));
        match labels().zip(&names).zip(sample).find(|((label, name), _)| label != *name) {
            Some(((label, name), (line, _))) if same && !labels().all(is_number) => {
                let rule = "the rows and the columns must be in one order";
                let other = format!("the column in its place is for {name:?}");
                Err(Error::of_line(*line, format_args!(" is for {label:?}, but {other}; {rule}")))
            }
            _ => Ok(()),
        }
    }
}

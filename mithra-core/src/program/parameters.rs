//! A kernel's named numbers and tables.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::ir::{ParamId, TableId};
use crate::error::{Error, Result};

/// A message lists no more names than this.
const LISTED: usize = 20;
const FEW: usize = 14;

#[derive(Clone, Debug, Default)]
pub(crate) struct Parameters {
    pub(crate) numbers: Named<f64>,
    pub(crate) tables: Named<Arc<[f64]>>,
}

impl Parameters {
    /// The parameter, and whether it may be declared so.
    pub(super) fn declare(&mut self, name: &str, value: f64) -> (ParamId, Result<()>) {
        let (number, declared) = self.numbers.declare(name, value, |&x| check_number(name, x));
        (ParamId::new(number), declared)
    }

    /// The same for a table.
    pub(super) fn declare_table(
        &mut self,
        name: &str,
        values: Arc<[f64]>,
    ) -> (TableId, Result<()>) {
        let (number, declared) = self.tables.declare(name, values, |all| check_table(name, all));
        (TableId::new(number), declared)
    }

    /// The parameter that a user means.
    pub(crate) fn number(&self, name: &str) -> Result<ParamId> {
        let found = self.numbers.find("parameter", name).map(ParamId::new);
        found.map_err(|error| match self.tables.find("", name) {
            Ok(_) => {
                let rule =
                    "that is a table, which `set_table` changes and a gradient can be taken by";
                Error::invalid("parameter", format_args!("{name:?}"), rule)
            }
            Err(_) => error,
        })
    }

    pub(crate) fn set(&mut self, name: &str, value: f64) -> Result<()> {
        check_number(name, value)?;
        let number = self.number(name)?;
        self.numbers.values[number] = value;
        Ok(())
    }

    /// The table that a user means.
    pub(crate) fn table(&self, name: &str) -> Result<TableId> {
        self.tables.find("table", name).map(TableId::new)
    }

    /// `is_knots` says which tables must rise.
    pub(crate) fn set_table(
        &mut self,
        name: &str,
        values: &[f64],
        is_knots: impl Fn(TableId) -> bool,
    ) -> Result<()> {
        check_table(name, values)?;
        let table = self.table(name)?;
        if is_knots(table) {
            check_knots(name, values)?;
        }
        self.tables.values[table] = values.into();
        Ok(())
    }

    pub(super) fn check_knots(&self, table: TableId) -> Result<()> {
        let (name, values) = self.tables.get(table.index());
        check_knots(name, values)
    }
}

fn check_knots(name: &str, knots: &[f64]) -> Result<()> {
    let is_bad = |&i: &usize| !knots[i].is_finite() || i > 0 && knots[i] <= knots[i - 1];
    (0..knots.len()).find(is_bad).map_or(Ok(()), |i| {
        Err(Error::invalid(
            format!("{name}[{i}]"),
            knots[i],
            "it must be finite, and above the one before it",
        ))
    })
}

fn check_number(name: &str, value: f64) -> Result<()> {
    if value.is_nan() { Err(Error::invalid(name, value, "it must be a number")) } else { Ok(()) }
}

fn check_table(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| value.is_nan()) {
        Some(i) => check_number(&format!("{name}[{i}]"), values[i]),
        None if values.is_empty() => {
            Err(Error::invalid(name, "empty", "a table must have an entry"))
        }
        None => Ok(()),
    }
}

/// Values that are numbered in the order in which they were declared.
#[derive(Clone, Default)]
pub(crate) struct Named<T> {
    pub(crate) values: Vec<T>,
    names: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, usize>,
}

impl<T: PartialEq> Named<T> {
    pub(crate) fn get(&self, number: usize) -> (&str, &T) {
        (&self.names[number], &self.values[number])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        (0..self.values.len()).map(|number| self.get(number))
    }

    /// Takes the value of each name that `other` has too.
    pub(crate) fn follow(&mut self, other: &Self)
    where
        T: Clone,
    {
        for (name, value) in other.iter() {
            if let Some(&number) = self.numbers.get(name) {
                self.values[number] = value.clone();
            }
        }
    }

    fn declare(
        &mut self,
        name: &str,
        value: T,
        check: impl FnOnce(&T) -> Result<()>,
    ) -> (usize, Result<()>) {
        match self.numbers.get(name) {
            Some(&known) if self.values[known] == value => (known, Ok(())),
            Some(&known) => {
                let twice =
                    Error::invalid(name, "declared with two values", "each name must have one");
                (known, check(&value).and(Err(twice)))
            }
            None => {
                let (number, checked, name) =
                    (self.values.len(), check(&value), Arc::<str>::from(name));
                if number == 0 {
                    // Most kernels have a few, and growing would cost more than the rest.
                    self.values.reserve(FEW);
                    self.names.reserve(FEW);
                    self.numbers.reserve(FEW);
                }
                self.names.push(name.clone());
                self.values.push(value);
                self.numbers.insert(name, number);
                (number, checked)
            }
        }
    }

    /// The number of the entry called `name`, or else of the only one called `owner.name`.
    fn find(&self, kind: &str, name: &str) -> Result<usize> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        }
        let owned = |full: &&Arc<str>| full.split_once('.').is_some_and(|(_, bare)| bare == name);
        let choices = match Vec::from_iter(self.names.iter().filter(owned)) {
            only if only.len() == 1 => return Ok(self.numbers[only[0]]),
            none if none.is_empty() => self.names.iter().collect(),
            several => several,
        };
        let rule = match choices.split_at(choices.len().min(LISTED)) {
            ([], _) => format!("the kernel has no {kind}s"),
            (all, []) => format!("it must be one of {all:?}"),
            (first, rest) => format!("it must be one of {first:?}, or of {} more", rest.len()),
        };
        Err(Error::invalid(kind, format_args!("{name:?}"), rule))
    }
}

impl<T: fmt::Debug> fmt::Debug for Named<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.names.iter().zip(&self.values)).finish()
    }
}

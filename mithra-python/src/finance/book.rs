//! A day's market, and a book of trades.

use std::path::PathBuf;

use mithra::data::{Cell, Date, InputFile};
use mithra::finance::{self, Book, BookPricing, BookTable, Total, Valuation};
use pyo3::prelude::*;

use super::Model;
use crate::arguments::Arguments;
use crate::backend::Chosen;
use crate::error::{Failure, guarded};
use crate::gate::{Ended, Gate};
use crate::{Object, Outcome};

impl Arguments<'_> {
    /// A path, and then `None` or the text that stands for its contents.
    fn input(&mut self) -> Outcome<InputFile> {
        let name: PathBuf = self.get()?;
        Ok(self
            .get::<Option<String>>()?
            .map_or_else(|| (&name).into(), |text| InputFile::memory(&name, text)))
    }
}

#[pyclass(frozen, module = "mithra._native")]
pub struct MarketData {
    market: finance::MarketData,
    /// What it was read from, so that it can be pickled.
    #[pyo3(get)]
    text: String,
}

#[pymethods]
impl MarketData {
    #[new]
    fn new(input: &Object<'_>) -> Outcome<Self> {
        let input = Arguments::of(input)?.input()?;
        let text = input.text_up_to(finance::MarketData::MOST_MEGABYTES)?;
        let market =
            guarded(|| Ok(finance::MarketData::open(InputFile::memory(input.name(), &text))?))?;
        Ok(Self { market, text })
    }

    fn valuation(&self) -> String {
        self.market.valuation().to_string()
    }

    fn underlyings(&self) -> Vec<&str> {
        self.market.underlyings().collect()
    }

    /// The years to a date, written as in ISO 8601.
    fn years(&self, date: &str) -> Outcome<f64> {
        let refused =
            |_| mithra::Error::invalid("date", date, "it must be written like 2027-01-31");
        Ok(self.market.years(date.parse::<Date>().map_err(refused)?))
    }

    fn model(&self, underlyings: Vec<String>) -> Outcome<Model> {
        Ok(self.market.correlated(&underlyings)?.into())
    }

    fn pillars(&self, risk: &str, underlying: &str) -> Vec<String> {
        self.market.pillars(risk, underlying).to_vec()
    }
}

#[derive(IntoPyObject)]
pub enum Entry {
    Text(String),
    Number(f64),
    Whole(u64),
}

/// A header and rows.
type Table = (Vec<String>, Vec<Vec<Entry>>);

fn entries(table: BookTable<'_>) -> Table {
    let entry = |cell| match cell {
        Cell::Number(number) => Entry::Number(number),
        Cell::Whole(number) => Entry::Whole(number),
        Cell::Text(text) => Entry::Text(text),
        other => Entry::Text(other.to_string()),
    };
    let (header, rows) = table.into_rows();
    (header, rows.map(|row| row.into_iter().map(entry).collect()).collect())
}

fn open(a: &mut Arguments<'_>) -> Outcome<Book> {
    let input = a.input()?;
    let Some(market) = a.get::<Option<Bound<'_, MarketData>>>()? else {
        return Ok(Book::open(input, a.parse()?)?);
    };
    let order = a.optional(Arguments::parse)?;
    Ok(Book::open_dated(input, market.get().market.clone(), order)?)
}

/// The trades and any total, and the names of the columns that were not read.
#[pyfunction]
pub fn price_book(
    settings: &Object<'_>,
    book: &Object<'_>,
    method: &Object<'_>,
) -> Outcome<Ended<([Table; 2], Vec<String>)>> {
    let (gate, a) = (Gate::new(settings)?, &mut Arguments::of(method)?);
    let book = guarded(|| open(&mut Arguments::of(book)?))?;
    let mut pricing = BookPricing::new()
        .with_sequence(a.parse()?)
        .with_seed(a.get()?)
        .with_variance_reduction(a.get()?);
    pricing = a.get::<Option<u64>>()?.into_iter().try_fold(pricing, BookPricing::with_paths)?;
    pricing = a.get::<Option<f64>>()?.into_iter().try_fold(pricing, BookPricing::with_tolerance)?;
    let (greeks, totalled) = (a.get()?, a.get()?);
    pricing = if greeks { pricing.with_greeks() } else { pricing };
    pricing = if totalled { pricing.with_total() } else { pricing };

    gate.run_keeping(settings.py(), || {
        let mut tables = [(); 2].map(|()| BookTable::new(&book, greeks));
        let (mut total, mut done) = (Total::new(), 0);
        let take = |valuation: Valuation| {
            done += 1;
            gate.tell(done, book.trades().len() as u64);
            tables[0].add(&valuation);
            if totalled { total.add(&valuation).map_err(Failure::from) } else { Ok(()) }
        };
        gate.saving(|checkpoint| {
            let run = pricing.start(&book).saved_in(checkpoint).cancelled_by(&gate.cancel);
            match &gate.chosen {
                gpus @ (Chosen::Cuda(_) | Chosen::Hybrid(_)) => run.run_in_turn(gpus, take),
                cores => run.run(cores, take),
            }
        })?;
        tables[1].add_total(&total);
        Ok((tables.map(entries), book.ignored_columns().map(String::from).collect()))
    })
}

//! From a row with calendar dates to a model and a product.

use super::unread_columns::{self, Contract};
use super::{Trade, units};
use crate::Error;
use crate::data::{Result, tidy};
use crate::finance::*;

/// The columns that a dated book needs, and those that some of its products read.
pub(super) const COLUMNS: [&str; 5] = ["product", "underlying", "kind", "strike", "dates"];
pub(super) const OPTIONAL: [&str; 8] = [
    "past_fixings",
    "barrier_type",
    "barrier",
    "rebate",
    "weights",
    "mean_reversion",
    "sigma",
    "day_count",
];

const BARRIER: &[&str] = &["past_fixings", "barrier_type", "barrier", "rebate"];
const RATES: &[&str] = &["past_fixings", "mean_reversion", "sigma", "day_count"];

/// Each product, with the words by which another cell may call it, and its own columns.
pub(super) const PRODUCTS: [Contract; 11] = [
    Contract::dated("european", &["european", "vanilla"], &[]),
    Contract::dated("digital", &["digital", "binary"], &[]),
    Contract::dated("bermudan", &["bermudan"], &[]),
    Contract::dated("asian", &["asian", "arithmetic"], &["past_fixings"]),
    Contract::dated("asian-geometric", &["asian", "geometric"], &["past_fixings"]),
    Contract::dated("barrier", &["barrier", "discrete"], BARRIER),
    Contract::dated("barrier-continuous", &["barrier"], BARRIER),
    Contract::dated("basket", &["basket", "spread"], &["weights"]),
    Contract::dated("swap", &["swap"], RATES),
    Contract::dated("swaption", &["swaption", "bermudan"], RATES),
    Contract::dated("swaption-european", &["swaption", "european"], RATES),
];

/// The notional of a swap, which its quantity scales.
pub(super) const NOTIONAL: f64 = 100.0;

impl Trade<'_> {
    fn contract(&self) -> Result<Contract> {
        let text = self.record.text("product")?;
        let name = tidy(text).replace('_', "-");
        PRODUCTS.into_iter().find(|product| product.name == name).ok_or_else(|| {
            let names = PRODUCTS.map(|product| product.name).join(", ");
            let hint = if name == "american" {
                "; for early exercise, list the dates of a bermudan"
            } else {
                ""
            };
            Error::invalid(
                "product",
                format_args!("{text:?}"),
                format!("it must be one of {names}{hint}"),
            )
            .into()
        })
    }

    /// The names in its `underlying`. A swap or a swaption has none.
    pub(super) fn underlyings(&self) -> Result<Vec<String>> {
        let contract = self.contract()?;
        if contract.optional == RATES {
            return Ok(Vec::new());
        }
        let cell = self.record.text("underlying")?;
        // Names that have spaces of their own are parted by something else.
        let marks: &[char] = if cell.contains([',', ';', '|']) { &[',', ';', '|'] } else { &[' '] };
        let names = cell.split(marks).map(str::trim).filter(|name| !name.is_empty());
        Ok(if contract.name == "basket" {
            names.map(Into::into).collect()
        } else {
            vec![cell.into()]
        })
    }

    /// A lone 0 is a spreadsheet's mark for none.
    fn past_fixings(&self, check: fn(&str, &str, f64) -> Result<f64>) -> Result<Vec<f64>> {
        let (row, column) = (self.record, "past_fixings");
        let is_given =
            row.has(column) || row.text(column).is_ok_and(|text| text.contains(['%', '.']));
        let all = if is_given { row.list(column)? } else { Vec::new() };
        all.iter().map(|(fixing, text)| check(column, text, *fixing)).collect()
    }

    /// With no past dates to count, `47,48` could be one fixing or two.
    fn check_one_fixing(&self) -> Result<()> {
        let text = self.record.text("past_fixings").unwrap_or_default();
        let halves = text.split_once(',').map(|(a, b)| [a, b].map(str::parse::<u32>));
        match halves {
            Some([Ok(a), Ok(b)]) if a.max(b) / 2 < a.min(b) => {
                let rule =
                    format!("that is ambiguous: write {a}.{b} for one fixing, or {a} {b} for two");
                Err(Error::invalid("past_fixings", format_args!("{text:?}"), rule).into())
            }
            _ => Ok(()),
        }
    }

    /// Whether the last date on which it could pay, or be exercised, has passed.
    pub(super) fn has_expired(&self, market: &MarketData) -> Result<bool> {
        let dates = self.record.dates("dates")?;
        let last = match self.contract()?.name {
            "swaption" => dates.iter().nth_back(1),
            "swaption-european" => dates.first(),
            _ => dates.last(),
        };
        Ok(last.is_some_and(|&last| last < market.valuation()))
    }

    pub(super) fn read_dated(&self, market: &MarketData) -> Result<(Model, Box<dyn Product>)> {
        let (row, contract) = (self.record, self.contract()?);
        unread_columns::check(contract, row.text("kind")?.parse().ok(), row)?;
        if let Some(column) = OPTIONAL
            .into_iter()
            .find(|column| row.has(column) && !contract.optional.contains(column))
        {
            let rule = format!(
                "it must be empty or 0, as its product, {}, has no such term",
                contract.name
            );
            return Err(
                Error::invalid(column, format_args!("{:?}", row.text(column)?), rule).into()
            );
        }
        let dates = row.dates("dates")?;
        let schedule = market.schedule(&dates)?;
        if contract.optional == RATES {
            let (is_swap, mut past) =
                (contract.name == "swap", self.past_fixings(units::check_rate)?);
            // A swaption never enters the period that is running.
            past.extend(
                (!is_swap && past.is_empty() && dates[0] < market.valuation()).then_some(0.0),
            );
            let schedule = schedule.with_past_fixings(&past)?;
            let day_count: DayCount = if row.has("day_count") {
                row.text("day_count")?.parse()?
            } else {
                DayCount::default()
            };
            let accruals = Vec::from_iter(
                dates.windows(2).map(|period| day_count.years(period[0], period[1])),
            );
            let swap = self.swap(schedule)?.with_accruals(&accruals)?;
            // A swap's price needs no model.
            let model = if is_swap && !row.has("sigma") {
                HullWhite::new(0.0, 0.0)?
            } else {
                self.hull_white()?
            };
            let product: Box<dyn Product> = match contract.name {
                "swap" => Box::new(swap),
                "swaption" => Box::new(Swaption::bermudan(swap)),
                _ => Box::new(Swaption::european(swap)),
            };
            return Ok((model.on(market.curve().clone()), product));
        }

        let (kind, strike): (Kind, _) = (row.text("kind")?.parse()?, self.number("strike")?);
        let (model, option) =
            (market.correlated(&self.underlyings()?)?, || European::on(kind, strike, &schedule));
        let past = self.past_fixings(units::check)?;
        if dates[0] >= market.valuation() {
            self.check_one_fixing()?;
        }
        let fixed = || schedule.clone().with_past_fixings(&past);
        let barrier = || -> Result<_> {
            Ok((row.text("barrier_type")?.parse()?, self.number("barrier")?, self.rebate()?))
        };
        let product: Box<dyn Product> = match contract.name {
            "bermudan" => Box::new(Bermudan::new(option()?, schedule.clone())?),
            "asian" => Box::new(Asian::arithmetic(option()?, fixed()?)?),
            "asian-geometric" => Box::new(Asian::geometric(option()?, fixed()?)?),
            "barrier" => {
                let (side, level, rebate) = barrier()?;
                Box::new(Barrier::discrete(option()?, side, level, fixed()?)?.with_rebate(rebate)?)
            }
            name if dates.len() > 1 => {
                let rule = format!("it must have just the expiry, for the product {name}");
                return Err(Error::invalid(
                    "dates",
                    format_args!("a list of {}", dates.len()),
                    rule,
                )
                .into());
            }
            "barrier-continuous" => {
                let (side, level, rebate) = barrier()?;
                Box::new(
                    Barrier::continuous(option()?, side, level)?
                        .with_rebate(rebate)?
                        .after(&past)?,
                )
            }
            "basket" if schedule.has_expired() => Box::new(Positions::new()),
            "basket" => {
                Box::new(Basket::new(kind, &self.list("weights")?, strike, schedule.expiry())?)
            }
            "digital" => Box::new(Digital(option()?)),
            _ => Box::new(option()?),
        };
        Ok((model, product))
    }
}

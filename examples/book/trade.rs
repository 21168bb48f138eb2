//! From a row to a model and a product.

use clap::ValueEnum;
use mithra::finance::*;
use mithra::monte_carlo::Correlation;
use mithra::{Backend, Error, Result};

use crate::row::Row;
use crate::unused;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Family {
    European,
    Asian,
    Barrier,
    BarrierDiscrete,
    Basket,
    Heston,
    American,
}

impl Family {
    /// The columns that it needs.
    pub fn columns(self) -> Vec<&'static str> {
        let own: &[_] = match self {
            Self::European => &["spot", "dividend", "volatility"],
            Self::Asian => &["spot", "dividend", "volatility", "fixings"],
            Self::Barrier => &["spot", "dividend", "volatility", "barrier_type", "barrier"],
            Self::BarrierDiscrete => {
                &["spot", "dividend", "volatility", "barrier_type", "barrier", "monitoring_dates"]
            }
            Self::Basket => &["spots", "weights", "dividends", "volatilities", "correlation"],
            Self::Heston => &["spot", "dividend", "v0", "kappa", "theta", "xi", "rho"],
            Self::American => &["spot", "dividend", "volatility", "exercise_dates"],
        };
        [&["kind", "strike", "rate", "expiry"], own].concat()
    }

    /// A column that it reads if it is there.
    pub fn optional_column(self) -> Option<&'static str> {
        match self {
            Self::Barrier | Self::BarrierDiscrete => Some("rebate"),
            Self::Basket => Some("assets"),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Whether a tidied cell of a `product` column means it.
    pub fn is_called(self, name: &str) -> bool {
        let others: &[_] = match self {
            Self::European => &["vanilla"],
            Self::Heston => &["european", "vanilla"],
            Self::BarrierDiscrete => &["barrier", "discrete_barrier"],
            Self::Basket => &["spread"],
            Self::American => &["bermudan"],
            Self::Asian | Self::Barrier => &[],
        };
        let name = name.trim_end_matches("_option");
        name == self.name().replace('-', "_") || others.contains(&name)
    }

    pub fn help() -> String {
        let line = |family: &Self| {
            let optional = family.optional_column().map(|name| format!(" [{name}]"));
            let (name, columns) = (family.name(), family.columns().join(" "));
            format!("\n  {name:<17}{columns}{}", optional.unwrap_or_default())
        };
        format!("Columns:{}", String::from_iter(Self::value_variants().iter().map(line)))
    }

    /// `backend` fits an American option's exercise rule.
    pub fn read(
        self,
        row: &Row<'_>,
        seed: u64,
        backend: &dyn Backend,
    ) -> Result<(Model, Box<dyn Product>)> {
        row.check_alignment()?;
        unused::check(self, row)?;
        let kind: Kind = row.text("kind")?.parse()?;
        let (strike, rate, expiry) =
            (row.number("strike")?, row.number("rate")?, row.number("expiry")?);
        let option = || European::new(kind, strike, expiry);
        let asset = || {
            BlackScholes::new(row.number("spot")?, rate, row.number("volatility")?)?
                .with_dividend(row.number("dividend")?)
        };
        let barrier = |make: &dyn Fn(_, _, _) -> Result<Barrier>| {
            let barrier =
                make(option()?, row.text("barrier_type")?.parse()?, row.number("barrier")?)?;
            barrier.with_rebate(if row.has("rebate") { row.number("rebate")? } else { 0.0 })
        };

        Ok(match self {
            Self::European => (asset()?.into(), Box::new(option()?)),
            Self::Asian => {
                (asset()?.into(), Box::new(Asian::arithmetic(option()?, row.count("fixings")?)?))
            }
            Self::Barrier => (asset()?.into(), Box::new(barrier(&Barrier::continuous)?)),
            Self::BarrierDiscrete => {
                let discrete = |option, kind, level| {
                    Barrier::discrete(option, kind, level, row.count("monitoring_dates")?)
                };
                (asset()?.into(), Box::new(barrier(&discrete)?))
            }
            Self::Basket => (
                assets(row, rate)?.into(),
                Box::new(Basket::new(kind, &row.list("weights")?, strike, expiry)?),
            ),
            Self::Heston => {
                let [v0, kappa, theta, xi, rho] =
                    ["v0", "kappa", "theta", "xi", "rho"].map(|column| row.number(column));
                let variance =
                    Variance { v0: v0?, kappa: kappa?, theta: theta?, xi: xi?, rho: rho? };
                let model = Heston::new(row.number("spot")?, rate, variance)?
                    .with_dividend(row.number("dividend")?)?;
                (model.into(), Box::new(option()?))
            }
            Self::American => {
                let dates = row.count("exercise_dates")?;
                (
                    asset()?.into(),
                    Box::new(American::fit(option()?, dates, asset()?, seed, backend)?),
                )
            }
        })
    }
}

fn assets(row: &Row<'_>, rate: f64) -> Result<MultiAsset> {
    let spots = row.list("spots")?;
    let stated =
        if row.text("assets").is_ok() { row.count("assets")? as usize } else { spots.len() };
    if stated.max(spots.len()) > MAX_ASSETS {
        return Err(Error::invalid(
            "assets",
            stated.max(spots.len()),
            format!("it must be at most {MAX_ASSETS}"),
        ));
    }
    let list = |column: &str| match row.list(column)? {
        list if list.len() == stated => Ok(list),
        list => Err(Error::invalid(
            column,
            format_args!("a list of {}", list.len()),
            format!("it must have one for each of the {stated} assets"),
        )),
    };
    let (spots, dividends, volatilities) =
        (list("spots")?, list("dividends")?, list("volatilities")?);
    let correlation = row.list("correlation")?;
    if correlation.len() != stated * stated {
        let rule = format!("it must be the whole {stated} by {stated} matrix, row by row");
        return Err(Error::invalid(
            "correlation",
            format_args!("a list of {}", correlation.len()),
            rule,
        ));
    }
    let asset = |i: usize| {
        BlackScholes::new(spots[i], rate, volatilities[i])
            .and_then(|asset| asset.with_dividend(dividends[i]))
            .map_err(|error| match error {
                Error::Invalid { field, value, rule, .. } if field != "rate" => Error::invalid(
                    format!(
                        "{}[{i}]",
                        if field == "volatility" { "volatilities".into() } else { field + "s" }
                    ),
                    value,
                    rule,
                ),
                other => other,
            })
    };
    MultiAsset::new(
        &(0..stated).map(asset).collect::<Result<Vec<_>>>()?,
        Correlation::new(&correlation)?,
    )
}

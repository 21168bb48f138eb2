//! From a row to a model and a product.

use clap::ValueEnum;
use mithra::finance::*;
use mithra::monte_carlo::Correlation;
use mithra::{Backend, Error, Result};

use crate::row::Row;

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

    pub fn help() -> String {
        let line = |family: &Self| {
            Some(format!(
                "\n  {:<17}{}",
                family.to_possible_value()?.get_name(),
                family.columns().join(" ")
            ))
        };
        format!(
            "Columns (others are ignored):{}",
            String::from_iter(Self::value_variants().iter().filter_map(line))
        )
    }

    /// `backend` fits an American option's exercise rule.
    pub fn read(
        self,
        row: &Row<'_>,
        seed: u64,
        backend: &dyn Backend,
    ) -> Result<(Model, Box<dyn Product>)> {
        let kind: Kind = row.text("kind")?.parse()?;
        let (strike, rate, expiry) =
            (row.number("strike")?, row.number("rate")?, row.number("expiry")?);
        let option = || European::new(kind, strike, expiry);
        let asset = || {
            BlackScholes::new(row.number("spot")?, rate, row.number("volatility")?)?
                .with_dividend(row.number("dividend")?)
        };
        let barrier = || {
            Ok::<_, Error>((option()?, row.text("barrier_type")?.parse()?, row.number("barrier")?))
        };

        Ok(match self {
            Self::European => (asset()?.into(), Box::new(option()?)),
            Self::Asian => {
                (asset()?.into(), Box::new(Asian::arithmetic(option()?, row.count("fixings")?)?))
            }
            Self::Barrier => {
                let (option, kind, level) = barrier()?;
                (asset()?.into(), Box::new(Barrier::continuous(option, kind, level)?))
            }
            Self::BarrierDiscrete => {
                let ((option, kind, level), dates) = (barrier()?, row.count("monitoring_dates")?);
                (asset()?.into(), Box::new(Barrier::discrete(option, kind, level, dates)?))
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

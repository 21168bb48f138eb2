//! A valuation's Greeks and risks, under the names that a book's output gives them.

use crate::finance::{MarketData, Valuation};
use crate::monte_carlo::{Estimate, Statistic};

/// One kind of result.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    /// Its name in the output.
    pub(crate) name: &'static str,
    /// Its label in an estimate.
    pub(crate) label: &'static str,
    /// Whether it has an entry for each pillar.
    pub(crate) is_list: bool,
}

const fn greek(name: &'static str) -> Column {
    Column { name, label: name, is_list: false }
}

const fn risks(name: &'static str, label: &'static str) -> Column {
    Column { name, label, is_list: true }
}

pub(crate) const GREEKS: &[Column] =
    &[greek("delta"), greek("gamma"), greek("vega"), greek("theta"), greek("rho")];
pub(crate) const RISKS: &[Column] = &[
    greek("delta"),
    greek("gamma"),
    risks("rate_risks", "rate"),
    risks("volatility_risks", "volatility"),
    risks("dividend_risks", "dividends"),
    risks("proportional_dividend_risks", "proportional_dividends"),
    Column { name: "dividend_yield_risk", label: "dividend", is_list: false },
    Column { name: "sigma_risk", label: "sigma", is_list: false },
];

/// What an estimate has under one label: `None` if that is missing.
pub(crate) type Found = Option<Vec<Statistic>>;

fn found(estimate: &Estimate, label: &str) -> Found {
    let slopes = || estimate.gradient_by(label).unwrap_or_default().to_vec();
    let is_there = estimate.missing.iter().all(|(missing, _)| missing != label);
    is_there.then(|| estimate.sensitivity(label).map_or_else(slopes, |greek| vec![greek]))
}

impl Column {
    /// Its results for each asset, or just once, and whether they are by asset.
    pub(crate) fn of(&self, estimate: &Estimate) -> (Vec<Found>, bool) {
        let labels = || {
            estimate
                .sensitivities
                .iter()
                .map(|greek| &greek.0)
                .chain(estimate.missing.iter().map(|why| &why.0))
        };
        let assets = labels().filter(|label| label.starts_with("delta[")).count();
        if assets == 0 || ["rate", "sigma", "theta", "rho"].contains(&self.label) {
            return (vec![found(estimate, self.label)], false);
        }
        (
            (0..assets).map(|asset| found(estimate, &format!("{}[{asset}]", self.label))).collect(),
            true,
        )
    }

    /// What each entry is by, for one of a valuation's assets. That of a flat curve is by nothing.
    pub(crate) fn pillars<'a>(
        &self,
        market: Option<&'a MarketData>,
        valuation: &Valuation,
        asset: usize,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let underlying = valuation.underlyings.get(asset).map_or("", String::as_str);
        let named = market.map_or(&[][..], |market| market.pillars(self.label, underlying));
        named.iter().map(String::as_str).chain([""])
    }
}

/// The estimate's warnings, and why any of the `columns` are missing.
pub(crate) fn warnings(estimate: &Estimate, columns: &[Column]) -> Vec<String> {
    let is_shown =
        |label: &str| columns.iter().any(|column| label.split('[').next() == Some(column.label));
    let missing = Vec::from_iter(estimate.missing.iter().filter(|(label, _)| is_shown(label)));
    let missing = missing.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        let labels = Vec::from_iter(alike.iter().map(|(label, _)| label.as_str()));
        // The rest of a jump's reason is for whoever wrote the payoff.
        let why = alike[0].1.split(", through ").next().unwrap_or_default();
        format!("{}: missing, as {why}", labels.join(", "))
    });
    estimate.warnings.iter().map(ToString::to_string).chain(missing).collect()
}

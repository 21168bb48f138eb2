//! The TOML form of market data, and errors that point into it.

use std::collections::BTreeMap;
use std::hash::Hasher;

use mithra_core::plumbing::Digest;
use serde::Deserialize;
use toml::Value;
use toml::de::{DeTable, DeValue};

use super::{MarketData, Underlying};
use crate::Error;
use crate::data::{self, Date, ErrorKind, InputFile, Result};
use crate::finance::curve::Span;
use crate::finance::{
    Extrapolation, Forward, LocalVolatility, Lognormal, Model, VolatilityCurve, ZeroCurve,
};
use crate::monte_carlo::Correlation;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    valuation: Value,
    day_count: Option<String>,
    curve: Curve,
    #[serde(default)]
    underlyings: BTreeMap<String, Asset>,
    correlations: Option<Correlations>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Curve {
    rate: Option<f64>,
    dates: Vec<Value>,
    zero_rates: Vec<f64>,
    extrapolation: Extrapolation,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Asset {
    spot: Option<f64>,
    volatility: Option<f64>,
    volatility_dates: Vec<Value>,
    volatilities: Vec<f64>,
    local_volatility: Option<Surface>,
    extrapolation: Extrapolation,
    dividend_yield: f64,
    dividend_dates: Vec<Value>,
    dividend_amounts: Vec<f64>,
    proportional_dividend_dates: Vec<Value>,
    proportional_dividends: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Surface {
    dates: Vec<Value>,
    prices: Vec<f64>,
    volatilities: Vec<Vec<f64>>,
    steps_a_year: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Correlations {
    underlyings: Vec<String>,
    matrix: Vec<Vec<f64>>,
}

fn line_at(text: &str, byte: usize) -> u64 {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count() as u64
}

/// Places an error whose field, such as `dates[2]`, is within some nested `tables`.
fn locate(text: &str, tables: &[&str], error: data::Error) -> data::Error {
    let ErrorKind::Invalid { field, value, rule, .. } = error.kind() else { return error };
    let whole =
        data::Error::from(Error::invalid([tables, &[field]].concat().join("."), value, rule));
    let Ok(root) = DeTable::parse(text) else { return whole };
    let (root, mut byte) = (DeValue::Table(root.into_inner()), None);
    let mut at = &root;
    for part in
        tables.iter().copied().chain(field.split(['.', '[', ']']).filter(|part| !part.is_empty()))
    {
        let next = at.get(part).or_else(|| at.get(part.parse::<usize>().ok()?));
        let Some(next) = next else { break };
        (at, byte) = (next.get_ref(), Some(next.span().start));
    }
    byte.map_or(whole.clone(), |byte| whole.at_line(line_at(text, byte)))
}

fn date(field: &str, value: &Value) -> Result<Date> {
    match value {
        Value::Datetime(date) => data::read_date(field, &date.to_string()),
        Value::String(text) => data::read_date(field, text),
        other => Err(Error::invalid(
            field,
            format_args!("a TOML {}", other.type_str()),
            "it must be a date, such as 2027-03-04",
        )
        .into()),
    }
}

/// Refuses numbers of `most` or more in size, which are plainly in percent.
fn fractions(field: &str, values: &[f64], most: f64) -> Result<()> {
    let Some(i) = values.iter().position(|value| value.is_finite() && value.abs() >= most) else {
        return Ok(());
    };
    let field = if field.ends_with('s') || field.ends_with(']') {
        format!("{field}[{i}]")
    } else {
        field.into()
    };
    let rule = format!(
        "it must be a fraction below {most}: write {} for {}%",
        values[i] / 100.0,
        values[i]
    );
    Err(Error::invalid(field, values[i], rule).into())
}

/// The rows end to end, if there are `count` and each is `width` long.
fn flattened(
    field: &str,
    rows: &[Vec<f64>],
    [count, width]: [usize; 2],
    of: [&str; 2],
) -> Result<Vec<f64>> {
    let (field, len, wanted, of) = match rows.iter().position(|row| row.len() != width) {
        _ if rows.len() != count => (field.to_owned(), rows.len(), count, of[0]),
        Some(i) => (format!("{field}[{i}]"), rows[i].len(), width, of[1]),
        None => return Ok(rows.concat()),
    };
    Err(Error::invalid(
        field,
        format_args!("a list of {len}"),
        format!("it must have one for each of the {wanted} {of}"),
    )
    .into())
}

/// The error, with its field as the file calls it.
fn renamed(error: Error, rename: impl FnOnce(&str) -> String) -> Error {
    let Error::Invalid { field, value, rule, .. } = error else { return error };
    Error::invalid(rename(&field), value, rule)
}

/// Some dates of the file.
struct Dated {
    times: Vec<f64>,
    labels: Vec<String>,
}

impl Dated {
    /// Has errors call a span's end by its date.
    fn name_end(&self, of: &str, span: Option<&mut Span>) {
        if let Some((span, last)) = span.zip(self.labels.last()) {
            span.end = format!("the last pillar of {of}, {last}").into();
        }
    }
}

impl MarketData {
    /// The most text that its file may have, which holds the correlations of 2,000 underlyings.
    pub const MOST_MEGABYTES: usize = 64;

    /// Reads a TOML file. `docs/products.md` has its keys.
    ///
    /// # Errors
    ///
    /// If it cannot be read or breaks a rule, with the line and the key.
    pub fn open(input: impl Into<InputFile>) -> Result<Self> {
        let input = input.into();
        input
            .text_up_to(Self::MOST_MEGABYTES)
            .and_then(|text| Self::read(&text))
            .map_err(|error| error.in_file(input.name()))
    }

    fn read(text: &str) -> Result<Self> {
        let file: File = toml::from_str(text).map_err(|error| {
            let problem = data::Error::form(error.message());
            error.span().map_or(problem.clone(), |span| problem.at_line(line_at(text, span.start)))
        })?;
        let top = |error| locate(text, &[], error);
        let day_count = file.day_count.as_deref().map(str::parse).transpose();
        let mut market = Self {
            valuation: date("valuation", &file.valuation).map_err(top)?,
            day_count: day_count.map_err(|error: Error| top(error.into()))?.unwrap_or_default(),
            curve: ZeroCurve::flat(0.0)?,
            curve_dates: Vec::new(),
            underlyings: BTreeMap::new(),
            correlated: Vec::new(),
            correlations: Vec::new(),
            digest: Digest::default().bytes(text).finish(),
        };
        (market.curve, market.curve_dates) =
            market.read_curve(&file.curve).map_err(|error| locate(text, &["curve"], error))?;
        for (name, asset) in &file.underlyings {
            let underlying = market
                .read_asset(name, asset)
                .map_err(|error| locate(text, &["underlyings", name], error))?;
            market.underlyings.insert(name.clone(), underlying);
        }
        if let Some(given) = file.correlations {
            market.correlations = market
                .read_correlations(&given)
                .map_err(|error| locate(text, &["correlations"], error))?;
            market.correlated = given.underlyings;
        }
        Ok(market)
    }

    fn dated(&self, field: &str, values: &[Value]) -> Result<Dated> {
        let date = |(i, value)| date(&format!("{field}[{i}]"), value);
        let dates = values.iter().enumerate().map(date).collect::<Result<Vec<_>>>()?;
        Ok(Dated {
            times: self.times(field, &dates)?,
            labels: dates.iter().map(Date::to_string).collect(),
        })
    }

    /// The same for pillars. There must be one, and the first may be today only if that is `allowed`.
    fn pillars_at(&self, field: &str, values: &[Value], allowed: bool) -> Result<Dated> {
        let dated = self.dated(field, values)?;
        let refusal = match dated.times.first() {
            None => {
                Error::invalid(field, "missing or empty", "it must have a date for each pillar")
            }
            Some(&first) if first > 0.0 || allowed && first == 0.0 => return Ok(dated),
            Some(_) => {
                let rule = format!(
                    "it must be {}after the valuation date, {}",
                    if allowed { "on or " } else { "" },
                    self.valuation
                );
                Error::invalid(format!("{field}[0]"), &dated.labels[0], rule)
            }
        };
        Err(refusal.into())
    }

    fn read_curve(&self, given: &Curve) -> Result<(ZeroCurve, Vec<String>)> {
        if let Some(rate) = given.rate {
            if !(given.dates.is_empty() && given.zero_rates.is_empty()) {
                return Err(Error::invalid(
                    "rate",
                    rate,
                    "give either that, or dates and zero_rates",
                )
                .into());
            }
            return fractions("rate", &[rate], 1.0).and(Ok((ZeroCurve::flat(rate)?, Vec::new())));
        }
        let dated = fractions("zero_rates", &given.zero_rates, 1.0).and(self.pillars_at(
            "dates",
            &given.dates,
            false,
        ))?;
        let mut curve = ZeroCurve::new(&dated.times, &given.zero_rates)?
            .with_extrapolation(given.extrapolation);
        dated.name_end("the market's curve", curve.0.span_mut());
        Ok((curve, dated.labels))
    }

    fn read_asset(&self, name: &str, given: &Asset) -> Result<Underlying> {
        let spot =
            given.spot.ok_or_else(|| Error::invalid("spot", "missing", "it must be given"))?;
        let cash = self.dated("dividend_dates", &given.dividend_dates)?;
        let shares =
            self.dated("proportional_dividend_dates", &given.proportional_dividend_dates)?;
        fractions("dividend_yield", &[given.dividend_yield], 1.0)?;
        let forward = Forward::on(spot, self.curve.clone())?
            .with_dividend(given.dividend_yield)
            .map_err(|error| renamed(error, |_| "dividend_yield".into()))?
            .with_cash_dividends(&cash.times, &given.dividend_amounts)?
            .with_proportional_dividends(&shares.times, &given.proportional_dividends)?;

        let (of, by_term) = (
            format!("the volatility of {name}"),
            !(given.volatility_dates.is_empty() && given.volatilities.is_empty()),
        );
        let (model, nodes) = match (given.volatility, by_term, &given.local_volatility) {
            (Some(flat), false, None) => {
                fractions("volatility", &[flat], 5.0)?;
                (Model::new(forward, Lognormal(VolatilityCurve::flat(flat)?)), Vec::new())
            }
            (None, true, None) => {
                fractions("volatilities", &given.volatilities, 5.0)?;
                let dated = self.pillars_at("volatility_dates", &given.volatility_dates, false)?;
                let mut curve = VolatilityCurve::new(&dated.times, &given.volatilities)?
                    .with_extrapolation(given.extrapolation);
                dated.name_end(&of, curve.0.span_mut());
                (Model::new(forward, Lognormal(curve)), dated.labels)
            }
            (None, false, Some(surface)) => {
                if let [_, .., highest] = surface.prices[..]
                    && highest < 0.1 * spot
                {
                    let rule =
                        format!("they must be prices near the spot, {spot}, and not shares of it");
                    let value = format_args!("a list that ends at {highest}");
                    return Err(Error::invalid("local_volatility.prices", value, rule).into());
                }
                let (surface, nodes) = self.read_surface(&of, surface)?;
                (Model::new(forward, surface.with_extrapolation(given.extrapolation)), nodes)
            }
            (flat, ..) => {
                let value = if flat.is_some() || by_term { "given twice" } else { "missing" };
                let rule = "give one of volatility, volatility_dates with volatilities, or local_volatility";
                return Err(Error::invalid("volatility", value, rule).into());
            }
        };
        let pillars = [
            ("volatility", nodes),
            ("dividends", cash.labels),
            ("proportional_dividends", shares.labels),
        ];
        Ok(Underlying { model, pillars: pillars.into() })
    }

    fn read_surface(&self, of: &str, given: &Surface) -> Result<(LocalVolatility, Vec<String>)> {
        let (dated, width) =
            (self.pillars_at("local_volatility.dates", &given.dates, true)?, given.prices.len());
        let (field, shape) = ("local_volatility.volatilities", [dated.times.len(), width]);
        let values = flattened(field, &given.volatilities, shape, ["dates", "prices"])?;
        given
            .volatilities
            .iter()
            .enumerate()
            .try_for_each(|(i, row)| fractions(&format!("{field}[{i}]"), row, 5.0))?;
        let in_file = |own: &str| match own
            .strip_prefix("volatilities[")
            .and_then(|i| i.trim_end_matches(']').parse::<usize>().ok())
        {
            Some(i) => format!("{field}[{}][{}]", i / width, i % width),
            None => format!("local_volatility.{}", own.replace(' ', "_")),
        };
        let mut surface = LocalVolatility::new(&dated.times, &given.prices, &values)
            .and_then(|surface| {
                given
                    .steps_a_year
                    .map_or(Ok(surface.clone()), |steps| surface.with_steps_a_year(steps))
            })
            .map_err(|error| renamed(error, in_file))?;
        dated.name_end(of, Some(&mut surface.span));
        let nodes = dated
            .labels
            .iter()
            .flat_map(|date| given.prices.iter().map(move |price| format!("{date} at {price}")));
        Ok((surface, nodes.collect()))
    }

    fn read_correlations(
        &self,
        Correlations { underlyings, matrix }: &Correlations,
    ) -> Result<Vec<f64>> {
        let mut seen = std::collections::HashSet::new();
        for (i, name) in underlyings.iter().enumerate() {
            let field = format!("underlyings[{i}]");
            self.model(name).map_err(|error| renamed(error, |_| field.clone()))?;
            if !seen.insert(name) {
                return Err(Error::invalid(
                    field,
                    format_args!("{name:?}"),
                    "it must be listed once",
                )
                .into());
            }
        }
        let entries = flattened("matrix", matrix, [underlyings.len(); 2], ["underlyings"; 2])?;
        Correlation::new(&entries)
            .map_err(|error| renamed(error, |own| own.replace("correlation", "matrix")))?;
        Ok(entries)
    }
}

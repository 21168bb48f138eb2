//! What a netted set of trades may be worth at later dates.
//!
//! Each trade's value at a date is its closed form, or else a regression of what it goes on to pay on
//! the market and on its own [standing](super::Standing). All the trades are then valued on one path.

use super::market::{Method, identity};
use super::regression::{Basis, Fit, Observations, Regressions, pick};
use super::rules::{finite, not_negative};
use super::tracing::Tracing;
use super::{Fixing, Ledger, Market, Pricing, Product, Schedule, Standing};
use crate::aggregate::{Each, Quantiles, Sketch};
use crate::monte_carlo::{MonteCarlo, Sequence, Statistic, shares_around};
use crate::{Backend, Error, Job, Result, Var};

/// The value of a netted set at one later date, where that is positive.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Exposure {
    /// The years from today.
    pub time: f64,
    /// Its mean, discounted to today: the expected positive exposure.
    pub expected: Statistic,
    /// What it does not pass at the given confidence, in that date's money.
    pub quantile: f64,
    /// The 95% interval of that, from the ranks of the sample.
    pub quantile_interval: (f64, f64),
}

/// One trade of the set.
struct Leg<'a> {
    quantity: f64,
    asset: Option<usize>,
    product: &'a dyn Product,
    /// Its value while it is alive and once it is not, unless it has a closed form.
    fits: Option<[Regressions; 2]>,
}

/// A leg on a path.
struct Traced<'a> {
    market: Market<'a>,
    value: Var,
    ledger: Option<Ledger>,
    /// Those at the end of its walk.
    hedges: Vec<Var>,
}

/// The trades of a sum, however its positions nest.
fn legs<'a>(product: &'a dyn Product, quantity: f64, asset: Option<usize>, all: &mut Vec<Leg<'a>>) {
    for position in product.positions() {
        legs(&*position.product, quantity * position.quantity, asset.or(position.asset), all);
    }
    all.extend(product.positions().is_empty().then_some(Leg {
        quantity,
        asset,
        product,
        fits: None,
    }));
}

impl Leg<'_> {
    fn trace<'a>(&self, market: &Market<'a>) -> Traced<'a> {
        let market = market.on(self.asset);
        let (findings, before) = (market.findings, market.findings.walks.borrow().len());
        let value = self.product.value(&market);
        let (ledgers, walks) = (findings.ledgers.take(), findings.walks.borrow());
        let unknown = match &walks[before..] {
            [] => None,
            [walk] if walk.owner != identity(self.product) => Some("holds another product"),
            [walk] if walk.route.times.len() > 1 && ledgers.len() != 1 => {
                Some("has several dates and no ledger")
            }
            [_] => None,
            _ => Some("walks more than once"),
        };
        if let Some(unknown) = unknown {
            let rule = "exposures must know what it has paid by each date: give each product a place of its \
                        own in `Positions`, start its `value` with `Market::for_product`, and keep a \
                        `Market::ledger` over several dates";
            market.tracer().fail(Error::invalid(
                "the payoff",
                format_args!("one that {unknown}"),
                rule,
            ));
        }
        let hedges = walks[before..].first().map_or(Vec::new(), |walk| walk.hedges.clone());
        Traced {
            market: market.for_product(self.product),
            value,
            ledger: ledgers.into_iter().next(),
            hedges,
        }
    }
}

impl Traced<'_> {
    /// The date as the leg sees it, how it stands, and what it goes on to pay in that date's money.
    fn at(&self, times: &[f64], date: &Fixing) -> (Fixing, Standing, Var) {
        let standing = self.ledger.as_ref().map(|ledger| self.market.standing(ledger, times, date));
        let standing = standing.unwrap_or_else(|| Standing::new([]));
        let rest = (self.value - standing.paid) / date.discount();
        (self.market.view(date), standing, rest)
    }
}

fn variables(date: &Fixing, standing: &Standing) -> Vec<Var> {
    [date.variables(), standing.variables.clone()].concat()
}

impl Pricing<'_> {
    /// The exposure at each of some `dates` from today on, to the product or to the netted set that
    /// [`Positions`](super::Positions) holds. It is the value after any payment on that date, with exercise
    /// settled in cash. The paths are those of the model, and not of the real world.
    ///
    /// ```
    /// use mithra::finance::*;
    ///
    /// let model = HullWhite::new(0.05, 0.01)?.on(ZeroCurve::flat(0.04)?);
    /// let swap = |side, years: &[f64]| Swap::new(side, 100.0, 0.04, Schedule::new(years)?);
    /// let set = Positions::new()
    ///     .with(1.0, swap(Side::Payer, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?)
    ///     .with(0.5, swap(Side::Receiver, &[1.0, 2.0, 3.0])?);
    /// let dates = Schedule::new(&[0.5, 1.5, 2.5, 3.5, 4.5])?;
    /// for at in Pricing::new(model, &set).exposures(&dates, 0.975, 1 << 16, &mithra::auto())? {
    ///     println!("{}: {} expected, and {:.2} at 97.5%", at.time, at.expected, at.quantile);
    /// }
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`run`](Self::run), and [`Error::Invalid`] for a confidence outside (0, 1), or for a payoff
    /// of your own that holds another product, walks twice, or has several dates and no
    /// [ledger](Market::ledger).
    pub fn exposures(
        &self,
        dates: &Schedule,
        confidence: f64,
        paths: u64,
        backend: &dyn Backend,
    ) -> Result<Vec<Exposure>> {
        let (shares, dates) =
            (shares_around(confidence, paths)?, Schedule::new(dates.remaining())?);
        let (times, mut all) = (dates.times(), Vec::new());
        let mut tracing =
            Tracing::new(self, not_negative("expiry", self.product.expiry())?.max(dates.expiry()));
        legs(self.product, 1.0, None, &mut all);
        for leg in &mut all {
            finite("quantity", leg.quantity)?;
            let mut own = Tracing::new(
                self,
                not_negative("expiry", leg.product.expiry())?.max(dates.expiry()),
            );
            leg.fits = Self::fit(&mut own, leg, &dates, backend)?;
            tracing.rules.append(&mut own.rules);
        }

        // Which side of 0 the set is on comes from the fits, and what it is worth there from what the path
        // goes on to pay. A fit's error then enters the mean squared.
        let netted = |market: &Market<'_>, discounted: bool| {
            let (traced, k) =
                (Vec::from_iter(all.iter().map(|leg| leg.trace(market))), market.tracer());
            let found = k.array(times.len()).clamped();
            market.walk(&dates, (), |(), date| {
                let (mut worth, mut paid) = (Var::from(0.0), Var::from(0.0));
                for (leg, traced) in all.iter().zip(&traced) {
                    let (date, standing, rest) = traced.at(times, date);
                    let exact = leg.product.worth(&traced.market, &date, &standing.variables);
                    let fitted = leg.fits.as_ref().map_or(0.0.into(), |fits| {
                        let x = variables(&date, &standing);
                        let fit = |form: usize| fits[form].trace(market, date.turn(), &x);
                        if traced.ledger.is_some() {
                            standing.alive.select(fit(0), fit(1))
                        } else {
                            fit(0)
                        }
                    });
                    let lasts =
                        date.turn().lt(times.partition_point(|&time| time < leg.product.expiry()));
                    worth += leg.quantity * lasts.select(exact.unwrap_or(fitted), 0.0);
                    paid += leg.quantity * lasts.select(exact.unwrap_or(rest), 0.0);
                }
                let mean = date.discount() * worth.gt(0.0).select(paid, 0.0);
                found.set(date.turn(), if discounted { mean } else { worth.max(0.0) });
            });
            (0..times.len()).map(|date| found.get(date)).collect()
        };
        let method = Method { literal: true, exposing: true, ..Method::default() };
        let bridged = Method { bridged: self.sequence != Sequence::Philox, ..method };
        let (means, _) = tracing.trace(bridged, &|market| netted(market, true))?;
        let means = self.sampled(MonteCarlo::new(&means)).run(paths, backend)?.outputs;
        let (values, _) = tracing.trace(method, &|market| netted(market, false))?;
        let sketches = Job::over(0..paths).apply(values).aggregate(Each(Quantiles)).run(backend)?;

        let exposure = |((&time, mut expected), sketch): ((_, Statistic), Sketch)| {
            expected.mean = expected.mean.max(0.0);
            let [low, quantile, high] =
                shares.map(|share| sketch.quantile(share).ok().flatten().unwrap_or(0.0));
            Exposure { time, expected, quantile, quantile_interval: (low, high) }
        };
        Ok(times.iter().zip(means).zip(sketches).map(exposure).collect())
    }

    /// Fits a leg's rules of exercise, and then its value at each date, unless it has a closed form.
    fn fit(
        tracing: &mut Tracing<'_>,
        leg: &Leg<'_>,
        dates: &Schedule,
        backend: &dyn Backend,
    ) -> Result<Option<[Regressions; 2]>> {
        let (times, shape) = (dates.times(), std::cell::Cell::new(None));
        // For each date: what the path goes on to pay, whether it is alive, the variables and the hedges.
        let sample = |market: &Market<'_>| {
            let (traced, today) = (leg.trace(market), market.today());
            let (date, standing, _) = traced.at(times, &today);
            if leg.product.worth(&traced.market, &date, &standing.variables).is_some() {
                return vec![traced.value];
            }
            let (count, hedges) = (variables(&date, &standing).len(), traced.hedges.len());
            let width = 2 + count + hedges;
            let kept = market.tracer().array(times.len() * width).clamped();
            market.walk(dates, (), |(), date| {
                let (own, standing, rest) = traced.at(times, date);
                let hedges =
                    traced.hedges.iter().zip(date.hedges()).map(|(&then, &now)| then - now);
                let row = [rest, standing.alive.into()]
                    .into_iter()
                    .chain(variables(&own, &standing))
                    .chain(hedges);
                row.enumerate()
                    .for_each(|(i, x)| kept.set(date.turn() * width as f64 + i as f64, x));
            });
            shape.set(Some((count, hedges)));
            (0..times.len() * width).map(|i| kept.get(i)).collect()
        };
        let method = Method { literal: true, exposing: true, fitting: true, ..Method::default() };
        let (mut kernel, found) = tracing.trace(method, &sample)?;
        let sites = found.sites.take();
        if !sites.is_empty() {
            tracing.fit_rules(
                &sites,
                0,
                &|market| leg.product.value(&market.on(leg.asset)),
                backend,
            )?;
            kernel = tracing.trace(method, &sample)?.0;
        }
        let Some((count, hedges)) = shape.get() else { return Ok(None) };

        let (basis, columns) = (Basis::new(count, false)?, tracing.sample(kernel, backend)?);
        let fit = |date: usize, alive: bool| {
            let own = &columns[date * (2 + count + hedges)..][..2 + count + hedges];
            let lasts = times[date] < leg.product.expiry();
            let rows =
                Vec::from_iter((0..own[1].len()).filter(|&i| lasts && (own[1][i] > 0.0) == alive));
            let seen = Observations {
                variables: pick(&own[2..2 + count], &rows),
                hedges: pick(&own[2 + count..], &rows),
                values: rows.iter().map(|&i| own[0][i]).collect(),
            };
            Fit::new(basis, &seen)
        };
        let fits = |alive| {
            Regressions::new(basis, &Vec::from_iter((0..times.len()).map(|date| fit(date, alive))))
        };
        Ok(Some([fits(true), fits(false)]))
    }
}

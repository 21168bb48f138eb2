//! A product from its description.

use std::sync::Arc;

use mithra::finance::{
    self, Asian, Barrier, Basket, Bermudan, Digital, European, Positions, Schedule, Swap, Swaption,
};
use pyo3::prelude::*;

use super::own::OwnPayoff;
use crate::arguments::{Arguments, unknown};
use crate::{Object, Outcome};

pub enum Dates {
    Even(u32),
    At(Schedule),
}

/// Runs `$body` with `$own` as either kind of dates.
macro_rules! dated {
    ($dates:expr, $own:ident => $body:expr) => {
        match $dates {
            $crate::finance::Dates::Even($own) => $body,
            $crate::finance::Dates::At($own) => $body,
        }
    };
}
pub(crate) use dated;

impl Arguments<'_> {
    /// `None` and then a count, or else a list of times and past fixings.
    pub fn dates(&mut self) -> Outcome<Dates> {
        self.optional(Self::schedule)?
            .map_or_else(|| Ok(Dates::Even(self.get()?)), |at| Ok(Dates::At(at)))
    }

    pub(super) fn schedule(&mut self) -> Outcome<Schedule> {
        Ok(Schedule::new(&self.floats()?)?.with_past_fixings(&self.floats()?)?)
    }

    /// A kind, a strike, and then an expiry or else `None` and a schedule.
    pub(super) fn option(&mut self) -> Outcome<European> {
        let (kind, strike) = (self.parse()?, self.get()?);
        Ok(match self.get()? {
            Some(expiry) => European::new(kind, strike, expiry)?,
            None => European::on(kind, strike, &self.schedule()?)?,
        })
    }

    fn swap(&mut self) -> Outcome<Swap> {
        let swap = Swap::new(self.parse()?, self.get()?, self.get()?, self.schedule()?)?;
        Ok(match self.optional(Self::floats)? {
            Some(accruals) => swap.with_accruals(&accruals)?,
            None => swap,
        })
    }
}

type Build = Arc<dyn Fn() -> Box<dyn finance::Product> + Send + Sync>;

#[pyclass(frozen, module = "mithra._native")]
pub struct Product {
    /// A set of positions cannot be shared between threads, so each use builds its own.
    build: Build,
    /// An American's terms. Under Black-Scholes it has a better rule than the Bermudan that is built.
    pub(super) american: Option<(European, u32)>,
}

fn cloning(product: impl finance::Product + Clone + Send + Sync + 'static) -> Build {
    Arc::new(move || Box::new(product.clone()))
}

impl Product {
    pub fn build(&self) -> Box<dyn finance::Product> {
        (self.build)()
    }
}

#[pymethods]
impl Product {
    #[new]
    fn new(name: &str, terms: &Object<'_>) -> Outcome<Self> {
        let (a, mut american) = (&mut Arguments::of(terms)?, None);
        let build = match name {
            "european" => cloning(a.option()?),
            "digital" => cloning(Digital(a.option()?)),
            "asian" => dated!(a.dates()?, dates => cloning(Asian::arithmetic(a.option()?, dates)?)),
            "geometric" => {
                dated!(a.dates()?, dates => cloning(Asian::geometric(a.option()?, dates)?))
            }
            "bermudan" => dated!(a.dates()?, dates => cloning(Bermudan::new(a.option()?, dates)?)),
            "american" => {
                let &mut (option, dates) = american.insert((a.option()?, a.get()?));
                cloning(Bermudan::new(option, dates)?)
            }
            "barrier" => cloning(
                Barrier::continuous(a.option()?, a.parse()?, a.get()?)?.with_rebate(a.get()?)?,
            ),
            "discrete_barrier" => dated!(a.dates()?, dates => {
                cloning(Barrier::discrete(a.option()?, a.parse()?, a.get()?, dates)?.with_rebate(a.get()?)?)
            }),
            "basket" => cloning(Basket::new(a.parse()?, &a.floats()?, a.get()?, a.get()?)?),
            "swap" => cloning(a.swap()?),
            "european_swaption" => cloning(Swaption::european(a.swap()?)),
            "bermudan_swaption" => cloning(Swaption::bermudan(a.swap()?)),
            "payoff" => cloning(OwnPayoff { expiry: a.get()?, value: Arc::new(a.get()?) }),
            "positions" => {
                let held: Vec<(f64, Bound<'_, Self>, Option<usize>)> = a.get()?;
                let held = Vec::from_iter(
                    held.into_iter().map(|(n, own, on)| (n, own.get().build.clone(), on)),
                );
                Arc::new(move || {
                    let mut all = Positions::new();
                    held.iter().for_each(|(quantity, build, on)| all.push(*on, *quantity, build()));
                    Box::new(all) as Box<dyn finance::Product>
                })
            }
            _ => return Err(unknown(name)),
        };
        Ok(Self { build, american })
    }
}

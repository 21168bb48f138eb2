//! What a payoff asks of its market, and a model of its step.

use std::rc::Rc;

use mithra::finance::{Chances, Fixing, Inputs, Market, Move, Offer, Standing, Step};
use mithra::kernel::Value;
use pyo3::prelude::*;

use super::operations::methods;
use super::{Made, Thing, body};
use crate::Outcome;
use crate::arguments::{Arguments, unknown};
use crate::finance::{Product, dated};

impl Arguments<'_> {
    pub(super) fn fixing(&mut self) -> Outcome<Rc<Fixing>> {
        let Thing::Fixing(date) = self.thing()? else { return Err(unknown("fixing")) };
        Ok(date)
    }

    pub(super) fn standing(&mut self) -> Outcome<Standing> {
        Ok(Standing {
            paid: self.var()?,
            alive: self.condition()?,
            variables: self.list(Self::var)?,
        })
    }
}

/// The first argument is the one asset that is meant, if any.
pub fn of_market(market: &Market<'_>, name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    let market = &a.get::<Option<usize>>()?.map_or_else(|| market.clone(), |i| market.on_asset(i));
    methods!(name, market, (): spot spots today at_expiry);
    Ok(match name {
        "discount" => market.discount(a.get()?).into(),
        "bond" => market.bond(&*a.fixing()?, a.get()?).into(),
        "chance_above" => market.chance_above(&*a.fixing()?, a.var()?).into(),
        "control" => {
            market.control(a.var()?);
            Made::Nothing
        }
        "value" => a.get::<Bound<'_, Product>>()?.get().build().value(market).into(),
        "ledger" => {
            let ledger = dated!(a.dates()?, dates => market.ledger(dates, a.standing()?));
            Thing::Ledger(Rc::new(ledger)).into()
        }
        _ => walk(market, name, a)?,
    })
}

fn walk(market: &Market<'_>, name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    let (initial, function, dates) = (a.list(Arguments::value)?, a.object()?, a.dates()?);
    let visit = |state: Vec<Value>, date: &Fixing, chances: Made| {
        let given = vec![state.clone().into(), date.clone().into(), chances];
        body(&function, given, |r| r.state_like(&state)).unwrap_or(state)
    };
    let watch = |state, date: &Fixing, chances: Chances| {
        visit(state, date, vec![chances.touch, chances.alive].into())
    };
    let offer = |state: Vec<Value>, date: &Fixing| {
        let read = |r: &mut Arguments<'_>| {
            let (next, offer) = (r.state_like(&state)?, Offer::new(r.var()?));
            let mut regressors = || r.optional(|given| given.list(Arguments::var));
            Ok(match (regressors()?, regressors()?) {
                (_, Some(basis)) => (next, offer.with_basis(basis)),
                (Some(variables), None) => (next, offer.with_variables(variables)),
                (None, None) => (next, offer),
            })
        };
        let found = body(&function, vec![state.clone().into(), date.clone().into()], read);
        found.unwrap_or_else(|| (state, Offer::new(0.0.into())))
    };
    let survivor = match name {
        "walk" => {
            let plain = |state, date: &Fixing| visit(state, date, Made::Nothing);
            let (state, end) = dated!(dates, dates => market.walk(dates, initial, plain));
            return Ok(Made::List(vec![state.into(), end.into()]));
        }
        "exercise" => {
            return Ok(dated!(dates, dates => market.exercise(dates, initial, offer)).into());
        }
        "walk_above" => dated!(dates, dates => market.walk_above(a.var()?, dates, initial, watch)),
        "walk_below" => dated!(dates, dates => market.walk_below(a.var()?, dates, initial, watch)),
        _ => return Err(unknown(name)),
    };
    Ok(Made::List(vec![survivor.state.into(), survivor.alive.into(), survivor.end.into()]))
}

pub fn of_inputs(inputs: &Inputs<'_>, name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    let own = &a.get::<String>()?;
    Ok(match name {
        "param" => inputs.param(own, a.get()?).into(),
        "table" => Thing::Table(inputs.table(own, &a.floats()?)).into(),
        "surface" => {
            Thing::Surface(inputs.surface(own, &a.floats()?, &a.floats()?, &a.floats()?)).into()
        }
        _ => return Err(unknown(name)),
    })
}

pub fn of_step(step: &Step<'_>, name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    methods!(name, step, (): dt time price growth longest horizon);
    let Move { drift, spread, variance } = match name {
        "normal" => return Ok(step.normal(a.get()?).into()),
        "lognormal" => step.lognormal(a.var()?),
        "correlated" => step.correlated(a.var()?, a.var()?, a.var()?),
        "diffusion" => step.diffusion(&a.volatility_curve()?),
        _ => return of_inputs(step, name, a),
    };
    Ok(vec![drift, spread, variance].into())
}

//! What a pricing asks of a product as it is traced, and what it learns.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::Fixing;
use super::exercise::Site;
use super::grid::{Grid, Route};
use super::ledger::Ledger;
use crate::Var;
use crate::finance::Product;
use crate::finance::regression::Regressions;
use crate::kernel::Array;
use crate::monte_carlo::Slope;

/// What a pricing asks of a product.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::finance) struct Method {
    pub(in crate::finance) bridged: bool,
    /// Whether Greeks are wanted, so that a product should avoid jumps if it can.
    pub(in crate::finance) greeks: bool,
    /// Whether the value must stay right as the parameters move.
    pub(in crate::finance) movable: bool,
    /// How many times a tolerance has needed less bias. Each doubles the time steps.
    pub(in crate::finance) refinements: u32,
    /// Whether a product must give what each path really pays, as a payoff that caps it needs.
    pub(in crate::finance) literal: bool,
    /// Whether jumps are left as they are, though Greeks are wanted.
    pub(in crate::finance) unsmoothed: bool,
    /// Whether Greeks are wanted, but no theta.
    pub(in crate::finance) timeless: bool,
    /// Whether the kernel is only a [probe](crate::finance::probe), and so has the probes' parameters.
    pub(in crate::finance) probing: bool,
    /// Whether something is to be regressed on the paths, which then keep their hedges.
    pub(in crate::finance) fitting: bool,
    /// Whether products keep their [ledgers](Ledger).
    pub(in crate::finance) exposing: bool,
}

/// What earlier traces of a product have settled.
#[derive(Debug)]
pub(in crate::finance) struct Plan<'a> {
    /// The time steps of the one path that its walks share, if it has several.
    pub(in crate::finance) grid: Option<Grid>,
    /// The rule for each of its rights of early exercise, as far as they have been fitted.
    pub(in crate::finance) rules: &'a [Regressions],
    /// The next of those rights, whose paths this trace is to keep for a fit.
    pub(in crate::finance) sampled: &'a [Site],
}

/// Tells one product from another within it.
pub(in crate::finance) type Identity = (usize, usize);

pub(in crate::finance) fn identity(product: &dyn Product) -> Identity {
    (std::ptr::from_ref(product).addr(), size_of_val(product))
}

/// One call of a walk.
#[derive(Debug)]
pub(in crate::finance) struct Walked {
    pub(in crate::finance) route: Route,
    /// The first asset of its market.
    pub(super) asset: usize,
    /// The product that made it.
    pub(in crate::finance) owner: Identity,
    /// The hedges at its end.
    pub(in crate::finance) hedges: Vec<Var>,
}

/// What a pricing learns as its product is traced.
#[derive(Debug, Default)]
pub(in crate::finance) struct Findings {
    pub(in crate::finance) controls: RefCell<Vec<Var>>,
    /// Whether a control is a user's, whose mean must be tested.
    pub(in crate::finance) unproven: Cell<bool>,
    pub(in crate::finance) walks: RefCell<Vec<Walked>>,
    /// The first time step, if that alone shrinks as time passes.
    pub(in crate::finance) first_step: Cell<Option<f64>>,
    /// The least [`Product::spot_room`] of the products within the one that is priced.
    pub(in crate::finance) spot_room: Cell<Option<f64>>,
    /// The most that the price may be off by, in standard deviations of a path.
    pub(in crate::finance) bias: Cell<f64>,
    /// Whether a jump was smoothed, and whether a user's payoff asked for that.
    pub(in crate::finance) smoothed: Cell<bool>,
    pub(in crate::finance) smoothed_by_user: Cell<bool>,
    /// Whether the product would take another form if it had to be movable.
    pub(in crate::finance) rigid: Cell<bool>,
    /// The products whose values are right only in the mean, and not path by path. `None` is a right of
    /// exercise.
    pub(in crate::finance) averaged: RefCell<Vec<Option<*const dyn Product>>>,
    /// A path's end, if the price's variance there is infinite, or nearly so.
    pub(in crate::finance) heavy_end: RefCell<Option<Fixing>>,
    /// Each right of early exercise, and the arrays of those that are [sampled](Plan::sampled).
    pub(in crate::finance) sites: RefCell<Vec<Site>>,
    pub(in crate::finance) samples: RefCell<Vec<Array>>,
    pub(in crate::finance) ledgers: RefCell<Vec<Ledger>>,
    /// The model's parameters.
    pub(in crate::finance) declared: RefCell<Vec<String>>,
    /// Its pillars, nodes and dividends.
    pub(in crate::finance) slopes: RefCell<Vec<Slope>>,
    /// By a stem, how many parameters or tables have it, and by a stem and a digest, which that is.
    pub(super) names: RefCell<Names>,
}

#[derive(Debug, Default)]
pub(super) struct Names {
    counts: HashMap<&'static str, usize>,
    numbers: HashMap<(&'static str, u64), usize>,
}

impl Findings {
    /// A name for the contents with this `digest`: the `stem` for the first, and then `stem[1]` and so on.
    pub(super) fn name(&self, stem: &'static str, digest: u64) -> std::borrow::Cow<'static, str> {
        let Names { counts, numbers } = &mut *self.names.borrow_mut();
        let number = *numbers.entry((stem, digest)).or_insert_with(|| {
            let count = counts.entry(stem).or_default();
            std::mem::replace(count, *count + 1)
        });
        if number == 0 { stem.into() } else { format!("{stem}[{number}]").into() }
    }
}

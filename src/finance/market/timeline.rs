//! A grid in a kernel: each step's length, interest and dividends.

use super::Market;
use super::fixing::Payment;
use super::grid::{Grid, SAME};
use super::inputs::{Integrals, Sum};
use crate::Var;
use crate::kernel::{Condition, Table};

/// The risks by dividends in cash, and by proportional ones.
pub(super) const DIVIDENDS: [&str; 2] = ["dividends", "proportional_dividends"];

#[derive(Debug)]
pub(super) struct Timeline {
    pub(super) grid: Grid,
    clock: Clock,
    /// The integral of the curve over each step, and up to its end, unless the curve is flat.
    pub(super) interest_in_steps: Option<Integrals>,
    pub(super) interest_to_ends: Option<Integrals>,
    /// For each asset that has some on the way.
    dividends: Vec<Option<Dividends>>,
}

#[derive(Debug)]
enum Clock {
    /// All steps shrink as time passes.
    Even { dt: Var },
    /// Only the first does.
    Uneven { times: Table, lengths: Table, passed: Var },
}

/// For those in cash and the proportional ones: by step, which ends it or else −1, and their sizes.
type Dividends = [Option<[Table; 2]>; 2];

impl Timeline {
    pub(super) fn new(market: &Market<'_>, grid: Grid) -> Self {
        let (inputs, times) = (market.inputs(), &grid.times);
        let clock = match grid.even {
            Some(_) => Clock::Even { dt: market.expiry / grid.steps() as f64 },
            None => {
                market.findings.first_step.set(Some(times[1]));
                let lengths = Vec::from_iter(times.windows(2).map(|step| step[1] - step[0]));
                let [times, lengths] = [times, &lengths].map(|all| inputs.fixed("grid.times", all));
                Clock::Uneven { times, lengths, passed: market.today.passed }
            }
        };
        let dividends = market.model.assets.iter().enumerate().map(|(i, asset)| {
            let years = grid.years();
            asset.forward.dividend_times(years).next()?;
            Some([0, 1].map(|kind| {
                let (paid, mut numbers) =
                    (asset.forward.payments[kind].as_ref()?, vec![-1.0; grid.steps()]);
                for (number, &time) in paid
                    .times
                    .iter()
                    .enumerate()
                    .filter(|paid| 0.0 < *paid.1 && *paid.1 <= years + SAME)
                {
                    numbers[grid.node(time) - 1] = number as f64;
                }
                let sizes = market.inputs_of(i).table(DIVIDENDS[kind], &paid.sizes).clamped();
                Some([inputs.fixed("grid.dividends", &numbers), sizes])
            }))
        });
        let dividends = dividends.collect();
        let mut line =
            Self { grid, clock, interest_in_steps: None, interest_to_ends: None, dividends };
        if let Some(pillars) = market.model.curve().0.pillars() {
            let ends = line.grid.times[1..].iter().map(|&end| vec![(end, 1.0)]);
            line.interest_to_ends = Some(inputs.integrals(pillars, ends));
            line.interest_in_steps = Some(inputs.integrals(pillars, line.steps()));
        }
        line
    }

    /// A curve's integral over each step.
    pub(super) fn steps(&self) -> impl Iterator<Item = Sum> {
        self.grid.times.windows(2).map(|step| vec![(step[1], 1.0), (step[0], -1.0)])
    }

    pub(super) fn dt(&self, step: Var) -> Var {
        match self.clock {
            Clock::Even { dt } => dt,
            Clock::Uneven { lengths, passed, .. } => {
                lengths.get(step) - step.equals(0.0).select(passed, 0.0)
            }
        }
    }

    /// The years to the start of a step.
    pub(super) fn start(&self, step: Var) -> Var {
        match self.clock {
            Clock::Even { dt } => step * dt,
            Clock::Uneven { times, passed, .. } => {
                step.equals(0.0).select(0.0, times.get(step) - passed)
            }
        }
    }

    pub(super) fn pays(&self, asset: usize) -> bool {
        self.dividends[asset].is_some()
    }

    /// Whether an asset's dividends end a step, and what they are.
    pub(super) fn payment(
        &self,
        asset: usize,
        spot: Var,
        step: Var,
    ) -> Option<(Condition, Payment)> {
        let [(in_cash, cash), (in_kind, share)] = self.dividends[asset]?.map(|tables| {
            tables.map_or((false.into(), 0.0.into()), |[numbers, sizes]| {
                let (number, due) = (numbers.get(step), numbers.get(step).ge(0.0));
                (due, due.select(sizes.get(number), 0.0))
            })
        });
        Some((in_cash | in_kind, Payment { cash: cash / spot, left: 1.0 - share }))
    }
}

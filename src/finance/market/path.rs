//! All that a path carries from one step to the next, and the step itself.

use super::fixing::{Fixing, LastStep, Place, before};
use super::survival::Level;
use super::timeline::Timeline;
use super::{Market, Step};
use crate::Var;
use crate::finance::probe::LIFT;
use crate::finance::rules::TINY;
use crate::kernel::Condition;

/// A path of more factors than this keeps no hedges, which would cost a regression more than they save.
const MOST_HEDGES: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Path {
    logs: Vec<Var>,
    states: Vec<Vec<Var>>,
    /// For each asset, the forecast, spread, shock and variance of its [`LastStep`].
    lasts: Vec<[Var; 4]>,
    kept: Vec<Option<[Var; 2]>>,
    excess: Option<Var>,
    hedges: Vec<Var>,
    /// If it is bent, the chance that its last step was on the safe side.
    pub(super) survives: Option<Var>,
}

/// Where a step is bent to stay on the safe side of a level: at those steps that are watched, or all.
#[derive(Clone, Copy)]
pub(super) struct Bend {
    pub(super) level: Level,
    pub(super) watched: Option<Condition>,
}

/// Which date of a walk a path is at.
#[derive(Clone, Copy)]
pub(super) struct Date {
    pub(super) step: Var,
    pub(super) turn: Var,
    pub(super) time: Var,
}

impl Path {
    fn parts(&mut self) -> impl Iterator<Item = &mut Var> {
        let Self { logs, states, lasts, kept, excess, hedges, survives } = self;
        let moving =
            logs.iter_mut().chain(states.iter_mut().flatten()).chain(lasts.iter_mut().flatten());
        moving
            .chain(kept.iter_mut().flatten().flatten())
            .chain(excess)
            .chain(hedges)
            .chain(survives)
    }

    /// As a loop or some arrays hold it.
    pub(super) fn flat(mut self) -> Vec<Var> {
        self.parts().map(|part| *part).collect()
    }

    /// A path of the same shape, from what [`flat`](Self::flat) gave.
    pub(super) fn with(&self, flat: impl IntoIterator<Item = Var>) -> Self {
        let mut path = self.clone();
        path.parts().zip(flat).for_each(|(part, value)| *part = value);
        path
    }
}

impl Market<'_> {
    /// How many hedges a path keeps for a regression.
    pub(in crate::finance) fn hedges(&self) -> usize {
        Some(self.model.normals()).filter(|&all| all <= MOST_HEDGES).unwrap_or(0)
    }

    /// Today's. With no `line` it is never to be moved on.
    pub(super) fn start(&self, line: Option<&Timeline>) -> Path {
        let (zero, assets) = (Var::from(0.0), self.model.assets.len());
        let (states, dynamics) = (self.today.states.clone(), &self.model.assets[0].dynamics);
        let pays = |asset| line.is_some_and(|line| line.pays(asset));
        Path {
            logs: vec![zero; assets],
            lasts: vec![[zero; 4]; assets],
            kept: (0..assets).map(|asset| pays(asset).then(|| [1.0.into(), zero])).collect(),
            excess: dynamics.bond(&self.inputs_of(0), &states[0], zero, zero).map(|_| zero),
            hedges: vec![zero; if self.method.fitting { self.hedges() } else { 0 }],
            survives: None,
            states,
        }
    }

    fn place(&self, path: &Path, asset: usize) -> Place {
        Place { carry: self.today.carries[asset], log: path.logs[asset], kept: path.kept[asset] }
    }

    /// Takes step `number`, on independent `normals`. There are none if nothing is left to chance.
    pub(super) fn advance(
        &self,
        line: &Timeline,
        mut path: Path,
        (number, normals): (Var, &[Var]),
        bend: Option<Bend>,
    ) -> Path {
        let assets = self.model.assets.len();
        let (own, factors) = normals.split_at(assets.min(normals.len()));
        let mut shocks = match &self.model.correlation {
            _ if own.is_empty() => vec![0.0.into(); assets],
            Some(correlation) => correlation.mix(self.k, "model.correlation", own),
            None => own.to_vec(),
        };
        let excess = path.excess.and_then(|_| {
            let (time, dt) = (line.start(number), line.dt(number));
            Some(-self.model.assets[0].dynamics.bond(
                &self.inputs_of(0),
                &path.states[0],
                time,
                dt,
            )?)
        });
        let moves = Vec::from_iter(self.model.assets.iter().enumerate().map(|(i, asset)| {
            let place = self.place(&path, i);
            let step = Step { inputs: self.inputs_of(i), line, number, place, factors, excess };
            if own.is_empty() {
                step.still(self.method.timeless && line.grid.years() == 0.0)
            } else {
                asset.dynamics.step(&step, &mut path.states[i])
            }
        }));

        for (i, step) in moves.into_iter().enumerate() {
            let (start, drifted) = (self.place(&path, i), path.logs[i] + step.drift);
            let forecast = path.kept[i].map_or(drifted, |[_, lost]| drifted + lost);
            let payment = line.payment(i, self.today.carries[i].spot, number);
            if let Some(Bend { level, watched }) = bend.filter(|_| i == self.assets.start) {
                let level = Level { log: before(payment.map(|due| due.1), level.log), ..level };
                let bent = |[shock, _]: [Var; 2]| {
                    let (survives, share) = level.bend(forecast, step.spread, -level.side * shock);
                    [-level.side * share.inverse_normal(), survives]
                };
                let straight = [shocks[i], 1.0.into()];
                let [shock, survives] =
                    watched.map_or_else(|| bent(straight), |at| self.k.when(at, straight, bent));
                (shocks[i], path.survives) = (shock, Some(survives));
            }
            path.logs[i] = drifted + step.spread * shocks[i];
            path.lasts[i] = [forecast, step.spread, shocks[i], step.variance];
            if let Some(hedge) = path.hedges.get_mut(i) {
                let noise = step.spread * (shocks[i] - 0.5 * step.spread);
                *hedge += start.growth() * noise.exp_m1();
            }
            if let (Some(kept), Some((due, payment))) = (&mut path.kept[i], payment) {
                let log = path.logs[i];
                *kept = self.k.when(due, *kept, |[kept, _]| {
                    let kept = (kept * payment.left - payment.cash * (-log).exp()).max(TINY);
                    [kept, kept.ln()]
                });
            }
        }
        for (hedge, &normal) in path.hedges.iter_mut().skip(assets).zip(factors) {
            *hedge += line.dt(number).sqrt() * normal;
        }
        path.excess = path.excess.zip(excess).map(|(so_far, more)| so_far + more);
        path
    }

    /// What a product sees of a path. `dates` counts those of its schedule that are past, and the rest.
    pub(super) fn fixing(
        &self,
        line: Option<&Timeline>,
        path: Path,
        date: Date,
        dates: [usize; 2],
    ) -> Fixing {
        let first = self.assets.start;
        let [forecast, spread, shock, variance] = path.lasts[first];
        let dividend =
            line.and_then(|line| line.payment(first, self.spot(), date.step)).map(|due| due.1);
        let fixing = Fixing {
            assets: self.assets.clone().map(|asset| self.place(&path, asset)).collect(),
            state: path.states[self.assets.clone()].concat(),
            last: LastStep {
                forecast,
                spread,
                shock,
                variance,
                number: date.step,
                dividend,
                within: None,
            },
            turn: date.turn,
            index: if dates[0] == 0 { date.turn } else { date.turn + dates[0] as f64 },
            time: date.time,
            interest: line.and_then(|line| line.interest_to_ends).map(|sums| sums.get(date.step)),
            excess: path.excess,
            hedges: path.hedges,
        };
        if !self.method.probing || line.is_none() {
            return fixing;
        }
        let lift = date.turn.equals((dates[1] - 1) as f64).select(self.k.param(LIFT, 0.0), 0.0);
        fixing.moved(lift, lift)
    }
}

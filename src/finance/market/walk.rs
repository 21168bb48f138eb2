//! The loops that take a path from date to date.
//!
//! One walk simulates as it goes. If a payoff has several, the path is simulated first, into arrays,
//! and each walk reads its own dates from those.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::findings::Walked;
use super::grid::{Grid, Route, checked_steps};
use super::path::{Bend, Date, Path};
use super::survival::Level;
use super::timeline::Timeline;
use super::{Fixing, Market};
use crate::finance::Dates;
#[cfg(doc)]
use crate::finance::Schedule;
use crate::finance::schedule::Timing;
use crate::kernel::{Array, LoopState};
use crate::monte_carlo::Bridge;
use crate::{Error, Result, Var};

/// A path that has been simulated. Each array has an entry for each step.
#[derive(Debug)]
pub(super) struct Stored {
    pub(super) line: Rc<Timeline>,
    parts: Vec<Array>,
    /// Those at each node where a walk ends. They are read once, so that all that follows from them is shared.
    ends: BTreeMap<usize, Vec<Var>>,
    normals: Vec<Array>,
    /// A uniform, by which every barrier decides alike whether it was touched within the step.
    pub(super) luck: Array,
}

/// A route with the steps that it is taken on.
pub(super) struct Course {
    pub(super) route: Route,
    pub(super) line: Rc<Timeline>,
    pub(super) nodes: Vec<usize>,
}

/// Where the normals of each step come from.
enum Normals<'a> {
    Drawn(usize),
    Bridged(Bridge),
    Stored(&'a [Array]),
}

impl<'a> Market<'a> {
    /// Simulates the path, for a payoff that needs only its end. It is in place of [`walk`](Self::walk).
    pub fn at_expiry(&self) -> Fixing {
        self.walk(1, (), |(), _| ()).1
    }

    /// Follows the path over some dates: a count of evenly spaced ones, the last at expiry and none
    /// today, or those of a [`Schedule`] from today on.
    ///
    /// `visit` takes a state and each date's fixing, and returns the next state. The result is the
    /// last state and the last fixing. All the walks of one payoff are on one path. Pricing fails for
    /// no dates, for more than [`MAX_STEPS`](crate::finance::MAX_STEPS) time steps, or if a past date
    /// has no fixing.
    pub fn walk<S: LoopState>(
        &self,
        dates: impl Dates,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        self.check_fixings(dates.timing());
        self.follow(&self.course(dates.timing()), None, initial, visit)
    }

    pub(super) fn check_fixings(&self, timing: Timing<'_>) {
        if let Timing::At(schedule) = timing {
            let _ = self.ok(schedule.past_fixings());
        }
    }

    fn route(&self, timing: Timing<'_>) -> Result<Route> {
        let past = match timing {
            Timing::Even(count) => checked_steps(count.into()).map(|_| 0)?,
            Timing::At(schedule) if schedule.has_expired() => {
                let rule = "there is no path to follow: see `Schedule::has_expired`";
                return Err(Error::invalid("dates", "all past", rule));
            }
            Timing::At(schedule) => schedule.past_dates(),
        };
        let times = timing.times(self.years);
        let steps = self.natural_steps(times[times.len() - 1]);
        Ok(Route { times, even: matches!(timing, Timing::Even(_)), past, steps, everywhere: false })
    }

    /// How some dates are reached. After an error, that is as if there were one.
    pub(super) fn course(&self, timing: Timing<'_>) -> Course {
        self.course_of(self.route(timing))
    }

    pub(super) fn course_of(&self, route: Result<Route>) -> Course {
        let planned = route.and_then(|route| match &self.stored {
            Some(stored) => Ok((stored.line.clone(), route)),
            None => Ok((Rc::new(Timeline::new(self, Grid::of(&route, self.model)?)), route)),
        });
        let (line, route) = self.ok(planned).unwrap_or_else(|| {
            let route = Route { times: vec![0.0], even: true, ..Route::default() };
            let grid = Grid { times: vec![0.0; 2], even: Some(1), ends: Vec::new() };
            (
                self.stored
                    .as_ref()
                    .map_or_else(|| Rc::new(Timeline::new(self, grid)), |path| path.line.clone()),
                route,
            )
        });
        Course { nodes: line.grid.nodes(&route), line, route }
    }

    /// [`walk`](Self::walk), on a path that may be bent at each date to stay within a `level`.
    pub(super) fn follow<S: LoopState>(
        &self,
        course: &Course,
        level: Option<Level>,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        let (state, end) = match (&self.stored, course.line.grid.even, level) {
            (Some(stored), _, None) => self.read(course, stored, initial, visit),
            (None, Some(between), None) => self.step_evenly(course, between, initial, visit),
            _ => self.step_through(course, level, initial, visit),
        };
        let Course { route, nodes, .. } = course;
        let (years, steps) = (route.years(), nodes[nodes.len() - 1] as u64);
        if !self.model.is_still(years) {
            // Dates that are close together make no other step shorter.
            let steps = if course.line.grid.even.is_some() { steps } else { route.steps.max(1) };
            self.add_bias(
                self.dynamics().map(|model| model.bias(years, steps)).fold(0.0, f64::max),
            );
        }
        if self.is_heavy_by(years) {
            self.findings.heavy_end.replace(Some(end.clone()));
        }
        let (asset, hedges) = (self.assets.start, end.hedges.clone());
        let walked = Walked { route: route.clone(), asset, owner: self.owner, hedges };
        self.findings.walks.borrow_mut().push(walked);
        (state, end)
    }

    /// A loop of one step is left out, as four paths then share each block of draws.
    pub(super) fn repeat<S: LoopState>(
        &self,
        steps: usize,
        initial: S,
        body: impl FnOnce(S, Var) -> S,
    ) -> S {
        if steps == 1 {
            body(initial, 0.0.into())
        } else {
            self.k.repeat(steps as u32, initial, body)
        }
    }

    fn normals(&self, grid: &Grid) -> Normals<'_> {
        let (count, steps) = (self.model.normals(), grid.steps());
        match &self.stored {
            Some(stored) => Normals::Stored(&stored.normals),
            None if self.model.is_still(grid.years()) => Normals::Drawn(0),
            None if !self.method.bridged || steps == 1 => Normals::Drawn(count),
            None if grid.even.is_some() => {
                Normals::Bridged(Bridge::draw(self.k, steps as u32, count))
            }
            None => Normals::Bridged(Bridge::draw_at(self.k, &grid.times[1..], count)),
        }
    }

    fn draw(&self, normals: &Normals<'_>, step: Var) -> Vec<Var> {
        match normals {
            &Normals::Drawn(count) => (0..count).map(|_| self.k.normal()).collect(),
            Normals::Bridged(bridge) => bridge.normals(step),
            Normals::Stored(arrays) => arrays.iter().map(|array| array.get(step)).collect(),
        }
    }

    /// The path at the end of a `step`, which is date number `turn`.
    fn visited(
        &self,
        course: &Course,
        path: Path,
        [step, turn]: [Var; 2],
        side: Option<f64>,
    ) -> Fixing {
        let Course { route, line, nodes } = course;
        let time = match line.grid.even {
            Some(_) => self.expiry * ((turn + 1.0) / nodes.len() as f64),
            None => line.start(step + 1.0),
        };
        let within = side.zip(path.survives);
        let mut fixing =
            self.fixing(Some(line), path, Date { step, turn, time }, [route.past, nodes.len()]);
        fixing.last.within = within;
        fixing
    }

    fn last_of(course: &Course) -> [Var; 2] {
        [course.nodes[course.nodes.len() - 1] - 1, course.nodes.len() - 1].map(Var::from)
    }

    /// With as many equal steps `between` any two dates.
    fn step_evenly<S: LoopState>(
        &self,
        course: &Course,
        between: u32,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        let (line, between) = (&*course.line, f64::from(between));
        let (start, normals) = (self.start(Some(line)), self.normals(&line.grid));
        let (path, state) = self.repeat(
            course.nodes.len(),
            (start.clone().flat(), initial),
            |(path, state), date| {
                let path = self.repeat(between as usize, path, |path, i| {
                    let step = date * between + i;
                    self.advance(line, start.with(path), (step, &self.draw(&normals, step)), None)
                        .flat()
                });
                let at = [date * between + (between - 1.0), date];
                let state =
                    visit(state, &self.visited(course, start.with(path.iter().copied()), at, None));
                (path, state)
            },
        );
        (state, self.visited(course, start.with(path), Self::last_of(course), None))
    }

    /// In one loop over any steps, of which those that end at a date are visited.
    fn step_through<S: LoopState>(
        &self,
        course: &Course,
        level: Option<Level>,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        let (line, steps) = (&*course.line, course.nodes[course.nodes.len() - 1]);
        let turns = (course.nodes.len() != steps).then(|| {
            let mut turns = vec![-1.0; steps];
            (0..).zip(&course.nodes).for_each(|(turn, node)| turns[node - 1] = f64::from(turn));
            self.inputs().fixed("grid.turns", &turns)
        });
        let (mut start, normals, side) =
            (self.start(Some(line)), self.normals(&line.grid), level.map(|l| l.side));
        start.survives = level.map(|_| 1.0.into());
        let (path, state) =
            self.repeat(steps, (start.clone().flat(), initial), |(path, state), step| {
                let turn = turns.map_or(step, |turns| turns.get(step));
                let watched = turns.map(|_| turn.ge(0.0));
                let bend = level.map(|level| Bend { level, watched });
                let path =
                    self.advance(line, start.with(path), (step, &self.draw(&normals, step)), bend);
                let visit =
                    |state| visit(state, &self.visited(course, path.clone(), [step, turn], side));
                let state = match watched {
                    Some(watched) => self.k.when(watched, state, visit),
                    None => visit(state),
                };
                (path.flat(), state)
            });
        (state, self.visited(course, start.with(path), Self::last_of(course), side))
    }

    /// Simulates the path that all walks will read.
    pub(super) fn store(&self, grid: &Grid) -> Stored {
        let line = Rc::new(Timeline::new(self, grid.clone()));
        let (start, source) = (self.start(Some(&line)), self.normals(grid));
        let arrays =
            |count| Vec::from_iter((0..count).map(|_| self.k.array(grid.steps()).clamped()));
        let count = if let Normals::Drawn(count) = source { count } else { self.model.normals() };
        let (parts, normals, luck) =
            (arrays(start.clone().flat().len()), arrays(count), arrays(1)[0]);
        self.repeat(grid.steps(), start.clone().flat(), |path, step| {
            let drawn = self.draw(&source, step);
            let path = self.advance(&line, start.with(path), (step, &drawn), None).flat();
            let all = parts.iter().zip(&path).chain(normals.iter().zip(&drawn));
            all.for_each(|(array, &value)| array.set(step, value));
            luck.set(step, self.k.uniform());
            path
        });
        let mut ends = BTreeMap::new();
        for node in grid.ends.iter().map(|&time| grid.node(time)) {
            ends.entry(node)
                .or_insert_with(|| parts.iter().map(|part| part.get(node - 1)).collect());
        }
        Stored { line, parts, ends, normals, luck }
    }

    fn read<S: LoopState>(
        &self,
        course: &Course,
        stored: &Stored,
        initial: S,
        visit: impl FnOnce(S, &Fixing) -> S,
    ) -> (S, Fixing) {
        let start = self.start(Some(&course.line));
        let parts = |step: Var| Vec::from_iter(stored.parts.iter().map(|part| part.get(step)));
        let (last, end) =
            (Self::last_of(course), stored.ends.get(&course.nodes[course.nodes.len() - 1]));
        let end = end.cloned().unwrap_or_else(|| parts(last[0]));
        let end = self.visited(course, start.with(end), last, None);
        if course.nodes.len() == 1 {
            return (visit(initial, &end), end);
        }
        let steps = Vec::from_iter(course.nodes.iter().map(|node| (node - 1) as f64));
        let steps = self.inputs().fixed("grid.steps", &steps);
        let state = self.repeat(course.nodes.len(), initial, |state, turn| {
            let step = steps.get(turn);
            visit(state, &self.visited(course, start.with(parts(step)), [step, turn], None))
        });
        (state, end)
    }
}

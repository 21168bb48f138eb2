//! Loops and branches.

use super::shapes::LoopState;
use super::{Condition, Tracer, Var, trace};
use crate::program::ir::{Exit, Rule};

/// What lets an item take fewer than all of a loop's steps.
pub(super) enum Leaving<'a> {
    Never,
    Branch(Condition),
    /// The loop's name, and whether the item takes its first step.
    Loop(&'a str, Condition),
}

/// Opens a loop, and gives its step and its state.
#[track_caller]
fn begin(steps: u32, leaving: Leaving<'_>, initial: &[Var]) -> (Var, Vec<Var>) {
    trace::with(|trace| {
        let exit = match leaving {
            Leaving::Never => None,
            Leaving::Branch(enter) => {
                Some(Exit { enter: trace.id(enter.0)?, again: None, cap: None })
            }
            Leaving::Loop(name, enter) => {
                let field = format!("the number of steps of the loop {name:?}").into();
                let text =
                    "that is its cap, so raise the cap or make sure that the loop ends".into();
                let (enter, cap) = (trace.id(enter.0)?, trace.builder.rule(Rule { field, text }));
                Some(Exit { enter, again: Some(enter), cap: Some(cap) })
            }
        };
        let (step, current) = trace.builder.begin_loop(steps, exit, &trace.ids(initial)?);
        Some((trace.var(step), trace.vars(&current)))
    })
}

#[track_caller]
fn end(next: &[Var], again: Option<Condition>) -> Vec<Var> {
    trace::with(|trace| {
        let again = again.map_or(Some(None), |again| trace.id(again.0).map(Some))?;
        let last = trace.builder.end_loop(&trace.ids(next)?, again);
        Some(trace.vars(&last))
    })
}

/// Traces a loop. If it is a [`Leaving::Loop`], `body` also says whether to go on.
#[track_caller]
pub(super) fn run<S: LoopState>(
    steps: u32,
    leaving: Leaving<'_>,
    initial: S,
    body: impl FnOnce(S, Var) -> (S, Option<Condition>),
) -> S {
    let (step, current) = begin(steps, leaving, &initial.flattened());
    let (next, again) = body(initial.rebuild(&mut current.into_iter()), step);
    initial.rebuild(&mut end(&next.flattened(), again).into_iter())
}

impl Tracer {
    /// Runs `body` `steps` times. It takes the state and the step's number, from 0, and returns
    /// the next state. The result is the last state.
    ///
    /// The body is traced once, so only its state changes from step to step, and never a variable that
    /// it captures. Its draws are new at each step. A loop may have 2^24 steps,
    /// and nested loops 2^32 together. They may nest 64 deep.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // The highest point of a random walk of 100 steps.
    /// let peak = Kernel::trace(|k| {
    ///     let zero = Var::from(0.0);
    ///     let (_, peak) = k.repeat(100, (zero, zero), |(walk, peak), _step| {
    ///         let walk = walk + k.normal();
    ///         (walk, peak.max(walk))
    ///     });
    ///     peak
    /// })?;
    /// assert!(peak.evaluate(17)? >= 0.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat<S: LoopState>(
        &self,
        steps: u32,
        initial: S,
        body: impl FnOnce(S, Var) -> S,
    ) -> S {
        run(steps, Leaving::Never, initial, |state, step| (body(state, step), None))
    }

    /// Runs `body` until it says that it is done, and so at least once. It takes the state and the
    /// step's number, and returns the next state and that condition.
    ///
    /// Each item takes the steps that it needs, and its draws depend on no other's. One that is not
    /// done after `cap` steps fails, with an error that has the loop's `name`. The cap may be up to
    /// 2^24, and costs nothing until it is reached.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // On average it takes e uniforms to add up to more than 1.
    /// let count = Kernel::trace(|k| {
    ///     let zero = Var::from(0.0);
    ///     let (_, count) = k.repeat_until("sum", 100, (zero, zero), |(sum, _), step| {
    ///         let sum = sum + k.uniform();
    ///         ((sum, step + 1.0), sum.gt(1.0))
    ///     });
    ///     count
    /// })?;
    /// let mean = Job::over(0..1_000_000).apply(&count).aggregate(Mean).run(&mithra::auto())?;
    /// assert!((mean.unwrap() - std::f64::consts::E).abs() < 0.005);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat_until<S: LoopState>(
        &self,
        name: &str,
        cap: u32,
        initial: S,
        body: impl Fn(S, Var) -> (S, Condition),
    ) -> S {
        run(cap, Leaving::Loop(name, true.into()), initial, |state, step| {
            let (next, done) = body(state, step);
            (next, Some(!done))
        })
    }

    /// Runs `body` for as long as `condition` holds of the state, which may be never. Otherwise it is
    /// like [`repeat_until`](Self::repeat_until). [`Int`](super::Int) has an example.
    #[track_caller]
    pub fn repeat_while<S: LoopState + Clone>(
        &self,
        name: &str,
        cap: u32,
        initial: S,
        condition: impl Fn(S) -> Condition,
        body: impl Fn(S, Var) -> S,
    ) -> S {
        run(cap, Leaving::Loop(name, condition(initial.clone())), initial, |state, step| {
            let next = body(state, step);
            (next.clone(), Some(condition(next)))
        })
    }

    /// What `body` makes of `state` where the condition holds, and `state` itself elsewhere.
    ///
    /// Only those items run it, so it suits work that is rare or heavy, and writes to arrays and
    /// tallies. For a few operations, [`Condition::select`] is faster.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // One day in a thousand has a shock.
    /// let loss = Kernel::trace(|k| k.when(k.uniform().lt(0.001), k.normal(), |loss| loss + k.gamma(2.0, 500.0)))?;
    /// let mean = Job::over(0..1_000_000).apply(&loss).aggregate(Mean).run(&mithra::auto())?;
    /// assert!((mean.unwrap() - 1.0).abs() < 0.2);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn when<S: LoopState>(
        &self,
        condition: Condition,
        state: S,
        body: impl FnOnce(S) -> S,
    ) -> S {
        run(1, Leaving::Branch(condition), state, |state, _| (body(state), None))
    }

    /// What `yes` gives where the condition holds, and what `no` gives elsewhere. As with
    /// [`when`](Self::when), each item runs only its own side.
    #[track_caller]
    pub fn branch<S: LoopState>(
        &self,
        condition: Condition,
        yes: impl FnOnce() -> S,
        no: impl FnOnce() -> S,
    ) -> S {
        let _ = begin(1, Leaving::Branch(condition), &[]);
        let shape = yes();
        let values = shape.flattened();
        trace::with(|trace| {
            for id in trace.ids(&values)? {
                let zero = trace.builder.zero_like(id);
                trace.builder.carry(zero);
            }
            Some(())
        });
        let taken = shape.rebuild(&mut end(&values, None).into_iter());
        self.when(!condition, taken, |_| no())
    }
}

//! Iteration: the same data and a new model, until a rule says stop.

mod floats;
mod watched;

use std::fmt;
use std::time::{Duration, Instant};

use mithra_core::job::Cancel;
use mithra_core::plumbing::{Fingerprint, digest, digest_unordered};
use mithra_core::{Defect, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Keep, Saver};
use crate::encoding::{Refusal, unstorable};
use crate::{Checkpoint, Ranks};
use floats::Floats;
pub use watched::Watched;

/// How far an iteration has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// The rounds done, those of earlier runs included.
    pub done: u64,
    /// The cap on them.
    pub cap: u64,
    /// The time since this run began.
    pub elapsed: Duration,
}

/// Where an iteration ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iterated<M> {
    /// The last model.
    pub model: M,
    /// The rounds that led to it, those of earlier runs included.
    pub rounds: u64,
    /// Whether the stopping rule was met. Otherwise the cap or a cancel came first.
    pub converged: bool,
}

/// Runs jobs in rounds over data that stays where it is, each round making the next model.
///
/// ```
/// use mithra::prelude::*;
///
/// // The median, by Weiszfeld's iteration. On a GPU, only the guess would move.
/// let values = vec![1.0, 2.0, 4.0, 8.0, 100.0];
/// let data = Columns::new([&values])?.cached();
/// let step = |&guess: &f64| {
///     let pull = Kernel::trace(|k| {
///         let weight = 1.0 / (k.column(0) - k.param("guess", guess)).abs().max(1e-12);
///         [weight * k.column(0), weight]
///     })?;
///     Job::over(&data).apply(pull).aggregate(Each(Sum)).finish(|[sum, weight]| sum / weight).run(&mithra::auto())
/// };
/// let median = Rounds::at_most(1000).run(50.0, step, |old, new| (old - new).abs() < 1e-9)?;
/// assert!(median.converged && (median.model - 4.0).abs() < 1e-6);
/// # Ok::<(), mithra::Error>(())
/// ```
#[must_use = "it does nothing until it is run"]
pub struct Rounds<'a> {
    most: u64,
    ranks: Ranks,
    cancel: Cancel,
    /// The digest of what the rounds rest on, or why there is none.
    identity: Result<u64>,
    checkpoint: Option<&'a mut Checkpoint>,
    listener: Option<Box<dyn FnMut(Round) + 'a>>,
}

impl<'a> Rounds<'a> {
    /// Stops after this many rounds in any case. That is no error.
    pub fn at_most(most: u64) -> Self {
        Self {
            most,
            ranks: Ranks::alone(),
            cancel: Cancel::new(),
            identity: Ok(0),
            checkpoint: None,
            listener: None,
        }
    }

    /// Calls `listener` after each round. To see the model too, use [`watched`](Self::watched).
    pub fn on_progress(self, listener: impl FnMut(Round) + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Stops at the end of the round in which `cancel` is set on any rank, as if at the cap.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Resumes from a checkpoint, and saves there at the end of a round whenever a save is due.
    ///
    /// A resumed run first repeats round 1 and the last round that was saved, and refuses the file
    /// unless both give the same models as before. So a change of the data, the step or the first
    /// model is noticed by itself. The stopping rule is asked again, so a tighter one goes further.
    ///
    /// Among several ranks only the first opens the file, and the others pass `None`. A restart may
    /// have any number of ranks.
    pub fn saved_in(self, checkpoint: impl Into<Option<&'a mut Checkpoint>>) -> Self {
        Self { checkpoint: checkpoint.into(), ..self }
    }

    /// Makes [`run`](Self::run) collective, so that all the ranks resume from the same round.
    pub fn among(self, ranks: &Ranks) -> Self {
        Self { ranks: ranks.clone(), ..self }
    }

    /// Refuses a checkpoint that was made with another value of `inputs`. It is for a setting that
    /// shows in neither the first round nor the last.
    pub fn depending_on(self, inputs: impl Serialize) -> Self {
        let identity =
            self.identity.and_then(|earlier| digest(&(earlier, inputs)).map_err(unstorable));
        Self { identity, ..self }
    }

    /// Replaces the model with what `step` makes of it, until `converged` holds of the old and the
    /// new. Every rank makes the same model.
    ///
    /// # Errors
    ///
    /// Those of `step`, after which the checkpoint has the last whole round; those of
    /// [`Checkpoint::resume`] and [`Ranks::gather`]; and [`Error::Invalid`] for a checkpoint that is
    /// past the cap, or a model that meets the rule with more NaNs than the first had, or with no
    /// finite float left.
    pub fn run<M: Serialize + DeserializeOwned>(
        self,
        initial: M,
        step: impl FnMut(&M) -> Result<M>,
        converged: impl FnMut(&M, &M) -> bool,
    ) -> Result<Iterated<M>> {
        self.run_or_resume(initial, || Ok(None), step, converged)
    }

    /// [`run`](Self::run), for a program whose first model has changed. A checkpoint that is not of
    /// `initial` is tried with the one that `earlier` gives, if any, and is resumed if it is of that.
    ///
    /// # Errors
    ///
    /// As for `run`, and those of `earlier`.
    pub fn run_or_resume<M: Serialize + DeserializeOwned>(
        self,
        initial: M,
        earlier: impl FnOnce() -> Result<Option<M>>,
        step: impl FnMut(&M) -> Result<M>,
        converged: impl FnMut(&M, &M) -> bool,
    ) -> Result<Iterated<M>> {
        Watched::from(self).run_or_resume(initial, earlier, step, converged)
    }

    fn iterate<M: Serialize + DeserializeOwned>(
        self,
        initial: M,
        earlier: impl FnOnce() -> Result<Option<M>>,
        mut step: impl FnMut(&M) -> Result<M>,
        mut converged: impl FnMut(&M, &M) -> bool,
        mut watcher: impl FnMut(Round, &M),
    ) -> Result<Iterated<M>> {
        let Self { most, ranks, cancel, identity, mut checkpoint, mut listener } = self;
        if most == 0 {
            return Ok(Iterated { model: initial, rounds: 0, converged: false });
        }
        let (started, identity) =
            (Instant::now(), checkpoint.as_ref().map(|_| identity).transpose()?);
        let mut load = |initial: &M, first: &M| -> Result<Option<Saved<M>>> {
            let Some((checkpoint, identity)) = checkpoint.as_mut().zip(identity) else {
                return Ok(None);
            };
            let models = digest(&(initial, first)).map_err(unstorable)?;
            let stored: Option<Saved<M>> =
                checkpoint.load(&|_| Ok(Fingerprint::of_rounds(identity, models)))?;
            checkpoint.note_resumed(stored.as_ref().map_or(0, |(state, _)| state.rounds));
            Ok(stored)
        };
        let (mut first, mut initial) = (step(&initial)?, initial);
        let mut stored = load(&initial, &first);
        let foreign = matches!(stored, Err(Error::Refused { defect: Defect::OtherJob, .. }));
        if ranks.any(foreign)?
            && let Some(earlier) = earlier()?
        {
            (first, initial) = (step(&earlier)?, earlier);
            stored = load(&initial, &first);
        }
        let stored = stored?;
        let mut tell = |done, model: &M| {
            let round = Round { done, cap: most, elapsed: started.elapsed() };
            listener.iter_mut().for_each(|tell| tell(round));
            watcher(round, model);
        };
        let (floats, stored) = (Floats::of(&initial), ranks.reduce(stored, Option::or)?);
        let (mut state, previous) = match stored {
            Some((mut state, Some(previous))) => {
                let same = |model: &M| digest_unordered(model) == digest_unordered(&state.model);
                let same = state.rounds == 1 || same(&step(&previous)?);
                if let Some(checkpoint) = checkpoint.as_ref().filter(|_| !same) {
                    let part = format!("step or input: round {} gives another model", state.rounds);
                    return Err(checkpoint.refused(Refusal::other_job(part)));
                }
                // The other ranks learn of that here.
                ranks.any(false)?;
                state.converged = converged(&previous, &state.model);
                (state, Some(previous))
            }
            Some(unwitnessed) => unwitnessed,
            None => {
                tell(1, &first);
                let converged = converged(&initial, &first);
                (Iterated { converged, model: first, rounds: 1 }, Some(initial))
            }
        };
        if most < state.rounds {
            let rule =
                format!("it must be at least the {} that the checkpoint has done", state.rounds);
            return Err(Error::invalid("the cap on the rounds", most, rule));
        }

        let mut iterate = |saved: &mut Saved<M>, saver: Option<&Saver<'_>>| {
            while !saved.0.converged
                && saved.0.rounds < most
                && !ranks.any(cancel.is_cancelled() || saver.is_some_and(Saver::is_lost))?
            {
                let (model, rounds) = (step(&saved.0.model)?, saved.0.rounds + 1);
                let next = Iterated { converged: converged(&saved.0.model, &model), model, rounds };
                saved.1 = saver.and(Some(std::mem::replace(&mut saved.0, next).model));
                saver.inspect(|saver| saver.offer(|| &*saved));
                tell(rounds, &saved.0.model);
            }
            Ok(())
        };
        let mut saved = (state, previous);
        match &mut checkpoint {
            Some(checkpoint) => {
                checkpoint.keep(&mut saved, |saved, saver| iterate(saved, Some(saver)))
            }
            None => iterate(&mut saved, None),
        }?;
        state = saved.0;
        if state.converged {
            Floats::of(&state.model).check_since(floats, state.rounds)?;
        } else if let Some(checkpoint) = checkpoint.filter(|_| state.rounds < most) {
            checkpoint.check_saved()?;
        }
        Ok(state)
    }
}

/// What a checkpoint holds: the last round, and as its witness the model that it started from.
type Saved<M> = (Iterated<M>, Option<M>);

impl fmt::Debug for Rounds<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rounds").field("most", &self.most).finish_non_exhaustive()
    }
}

//! Iteration: the same data and a new model, until a rule says stop.

use std::fmt;
use std::time::{Duration, Instant};

use mithra_core::plumbing::Fingerprint;
use mithra_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::checkpoint::Saver;
use crate::digest::digest;
use crate::encoding::unstorable;
use crate::{Checkpoint, Ranks};

/// How far an iteration has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// The rounds done, those of earlier runs included.
    pub done: u64,
    /// The cap on them.
    pub most: u64,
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
    /// Whether the stopping rule was met. Otherwise the cap came first.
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
    /// The digest of what the rounds rest on, or why there is none.
    identity: Result<u64>,
    checkpoint: Option<&'a mut Checkpoint>,
    listener: Option<Box<dyn FnMut(Round) + 'a>>,
}

impl<'a> Rounds<'a> {
    /// Stops after this many rounds in any case. That is no error.
    pub fn at_most(most: u64) -> Self {
        Self { most, ranks: Ranks::alone(), identity: Ok(0), checkpoint: None, listener: None }
    }

    /// Calls `listener` after each round.
    pub fn on_progress(self, listener: impl FnMut(Round) + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Resumes from a checkpoint, and saves there at the end of a round whenever a save is due.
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

    /// Refuses a checkpoint that was made with another value of `inputs`, such as the settings and
    /// a digest of the data. The first model is always among them.
    pub fn depending_on(self, inputs: impl Serialize) -> Self {
        let identity =
            self.identity.and_then(|earlier| digest(&(earlier, inputs)).map_err(unstorable));
        Self { identity, ..self }
    }

    /// Replaces the model with what `step` makes of it, until `converged` holds of the old and the
    /// new. Every rank holds the same model, so none has to be broadcast.
    ///
    /// # Errors
    ///
    /// Those of `step`, after which the checkpoint has the last whole round; those of
    /// [`Checkpoint::resume`] and [`Ranks::gather`]; and [`Error::Invalid`] for a checkpoint that is
    /// past the cap.
    pub fn run<M: Serialize + DeserializeOwned>(
        self,
        initial: M,
        mut step: impl FnMut(&M) -> Result<M>,
        mut converged: impl FnMut(&M, &M) -> bool,
    ) -> Result<Iterated<M>> {
        let Self { most, ranks, identity, mut checkpoint, mut listener } = self;
        let mut stored = None;
        if let Some(checkpoint) = &mut checkpoint {
            stored = checkpoint
                .load(Fingerprint::of_rounds(identity?, digest(&initial).map_err(unstorable)?))?;
            checkpoint
                .note_resumed(stored.as_ref().map_or(0, |stored: &Iterated<M>| stored.rounds));
        }
        let stored = ranks.gather(stored)?.into_iter().flatten().next();
        let mut state = stored.unwrap_or(Iterated { model: initial, rounds: 0, converged: false });
        if most < state.rounds {
            let rule =
                format!("it must be at least the {} that the checkpoint has done", state.rounds);
            return Err(Error::invalid("the cap on the rounds", most, rule));
        }

        let started = Instant::now();
        let mut iterate = |state: &mut Iterated<M>, saver: Option<&Saver<'_>>| {
            while !state.converged && state.rounds < most {
                let model = step(&state.model)?;
                *state = Iterated {
                    converged: converged(&state.model, &model),
                    model,
                    rounds: state.rounds + 1,
                };
                saver.inspect(|saver| saver.offer(|| &*state));
                if let Some(listener) = &mut listener {
                    listener(Round { done: state.rounds, most, elapsed: started.elapsed() });
                }
            }
            Ok(())
        };
        match checkpoint {
            Some(checkpoint) => {
                checkpoint.keep(&mut state, |state, saver| iterate(state, Some(saver)))
            }
            None => iterate(&mut state, None),
        }?;
        Ok(state)
    }
}

impl fmt::Debug for Rounds<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rounds").field("most", &self.most).finish_non_exhaustive()
    }
}

//! Rounds whose models are shown to someone.

use std::fmt;

use mithra_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Iterated, Round, Rounds};

type Watcher<'a, M> = Box<dyn FnMut(Round, &M) + 'a>;

/// [`Rounds`] that show each model of type `M`. Plain ones convert to it, and show nothing.
#[must_use = "it does nothing until it is run"]
pub struct Watched<'a, M> {
    rounds: Rounds<'a>,
    watcher: Option<Watcher<'a, M>>,
}

impl<'a> Rounds<'a> {
    /// Shows `watcher` the model after each round. The fits of `mining` show their result so far.
    ///
    /// ```
    /// let mut guesses = Vec::new();
    /// let rounds = mithra::Rounds::at_most(2).watched(|_, &guess: &f64| guesses.push(guess));
    /// rounds.run(4.0, |x| Ok((x + 4.0 / x) / 2.0), |old, new| old == new)?;
    /// assert_eq!(guesses, [2.5, 2.05]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn watched<M>(self, watcher: impl FnMut(Round, &M) + 'a) -> Watched<'a, M> {
        Watched { rounds: self, watcher: Some(Box::new(watcher)) }
    }
}

impl<'a, M> Watched<'a, M> {
    /// Whether it has a watcher. Among ranks, only some may.
    pub fn has_watcher(&self) -> bool {
        self.watcher.is_some()
    }

    /// Changes the settings of its rounds.
    pub fn with(self, change: impl FnOnce(Rounds<'a>) -> Rounds<'a>) -> Self {
        Self { rounds: change(self.rounds), ..self }
    }

    /// The same rounds on a model of another type, of which any watcher sees what `show` makes.
    pub fn of<N>(self, show: impl Fn(Round, &N) -> M + 'a) -> Watched<'a, N>
    where
        M: 'a,
    {
        match self.watcher {
            Some(mut see) => self.rounds.watched(move |at, model| see(at, &show(at, model))),
            None => self.rounds.into(),
        }
    }
}

impl<M: Serialize + DeserializeOwned> Watched<'_, M> {
    /// [`Rounds::run`].
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn run(
        self,
        initial: M,
        step: impl FnMut(&M) -> Result<M>,
        converged: impl FnMut(&M, &M) -> bool,
    ) -> Result<Iterated<M>> {
        self.run_or_resume(initial, || Ok(None), step, converged)
    }

    /// [`Rounds::run_or_resume`].
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn run_or_resume(
        mut self,
        initial: M,
        earlier: impl FnOnce() -> Result<Option<M>>,
        step: impl FnMut(&M) -> Result<M>,
        converged: impl FnMut(&M, &M) -> bool,
    ) -> Result<Iterated<M>> {
        let show = |at, model: &M| self.watcher.iter_mut().for_each(|see| see(at, model));
        self.rounds.iterate(initial, earlier, step, converged, show)
    }
}

impl<'a, M> From<Rounds<'a>> for Watched<'a, M> {
    fn from(rounds: Rounds<'a>) -> Self {
        Self { rounds, watcher: None }
    }
}

impl<M> fmt::Debug for Watched<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watched").field("rounds", &self.rounds).finish_non_exhaustive()
    }
}

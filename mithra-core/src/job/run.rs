//! Running a job: whole, in parts, or from where it stopped.

use std::ops::Range;

use super::attested::Attested;
use super::stored::Stored;
use super::{Control, Job, Report};
use crate::aggregate::Aggregate;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::finish::Finish;
use crate::law::{Admits, Law, Splittable};
use crate::map::{Map, RunsOn};
use crate::source::{Input, Source};
use crate::tree::{Partial, Plan};

impl<S, M, A, F> Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    /// Runs the job to its end.
    ///
    /// # Errors
    ///
    /// The first failure in the input, of the source or the map; the backend's; or the aggregator's.
    ///
    /// # Panics
    ///
    /// A panic in the map, the aggregator or the finish reaches the caller. The backend stays usable.
    pub fn run<B: Backend + ?Sized>(&self, backend: &B) -> Result<F::Output>
    where
        M::Code: RunsOn<B>,
    {
        self.run_reported(backend).map(|(output, _)| output)
    }

    /// [`run`](Self::run), with the run's backend, plan and time.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let (sum, report) = Job::over(0..5).aggregate(Sum).run_reported(&Serial)?;
    /// assert_eq!((sum, report.backend.as_str()), (10, "serial"));
    /// println!("{report}");
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `run`.
    pub fn run_reported<B: Backend + ?Sized>(&self, backend: &B) -> Result<(F::Output, Report)>
    where
        M::Code: RunsOn<B>,
    {
        let (started, mut partial) = (std::time::Instant::now(), Partial::new());
        let report = self.advance(&backend, 0..u64::MAX, &mut partial, &Control::new(), None)?;
        self.check_complete(&partial)?;
        let output = self.output_of_partitions(vec![partial])?;
        Ok((output, Report { elapsed: started.elapsed(), ..report }))
    }

    /// [`run`](Self::run) under a `control`. If that cancels it, it gives `None` and leaves the finished
    /// work in `kept`, from which a later call goes on.
    ///
    /// Unlike [`resume`](Self::resume), it hashes no item unless it has work to keep or to take up. So
    /// it suits a run over stored data that will seldom be cancelled.
    ///
    /// # Errors
    ///
    /// As for `resume`. A run that began with no work then keeps none.
    pub fn run_or_keep<B: Backend + ?Sized>(
        &self,
        backend: &B,
        kept: &mut Partial<A::State>,
        control: &Control<'_>,
    ) -> Result<Option<F::Output>>
    where
        S: Source,
        M::Code: RunsOn<B>,
    {
        if !kept.is_empty() {
            let complete = self.resume(backend, kept, control)?.complete;
            return complete.then(|| self.output(std::mem::take(kept))).transpose();
        }
        let mut work = Partial::new();
        if self.advance(&backend, 0..u64::MAX, &mut work, control, None)?.complete {
            return self.output_of_partitions(vec![work]).map(Some);
        }
        work.with_evidence(|work| {
            self.advance_attested(&backend, 0..0, work, &Control::new(), None)
        })?;
        *kept = work;
        Ok(None)
    }

    /// Runs whatever `partial` lacks, until the end or until it is cancelled.
    ///
    /// The finished work stays in `partial`, after an error or a panic in the map too. Start from
    /// [`Partial::new`].
    ///
    /// So that no other job takes that work up, its items are hashed, and a few are run again as
    /// witnesses. Another `Job` value checks those first, so keep one for many calls. The chapter
    /// on checkpoints and clusters says what this can tell.
    ///
    /// ```
    /// use mithra::job::Cancel;
    /// use mithra::prelude::*;
    ///
    /// let cancel = Cancel::new();
    /// let job = Job::over(0..100_000)
    ///     .map(|n| {
    ///         if n == 500 {
    ///             cancel.cancel(); // As a Ctrl-C handler would.
    ///         }
    ///         (n as f64).sqrt()
    ///     })
    ///     .aggregate(Mean);
    /// let control = Control::new().cancelled_by(&cancel).on_progress(|at| println!("{} done", at.done));
    ///
    /// let mut partial = Partial::new();
    /// assert!(!job.resume(&Serial, &mut partial, &control)?.complete);
    /// println!("so far: {:?}", job.output_so_far(partial.clone())?);
    ///
    /// job.resume(&mithra::auto(), &mut partial, &Control::new())?;
    /// assert_eq!(job.output(partial)?, job.run(&Serial)?);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run); [`Error::Invalid`] for a `partial` with another plan, or with
    /// positions that the source lacks; and [`Error::Refused`] for the work of any other job.
    pub fn resume<B: Backend + ?Sized>(
        &self,
        backend: &B,
        partial: &mut Partial<A::State>,
        control: &Control<'_>,
    ) -> Result<Report>
    where
        M::Code: RunsOn<B>,
    {
        partial
            .with_evidence(|work| self.advance_attested(&backend, 0..u64::MAX, work, control, None))
    }

    /// [`resume`](Self::resume) for some of the positions. Parts may run anywhere, in any order.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let job = Job::over(0..1000).map(|n| (n as f64).sqrt()).aggregate(Sum);
    /// let (mut early, mut late) = (Partial::new(), Partial::new());
    /// job.run_part(&Serial, 0..333, &mut early, &Control::new())?;
    /// job.run_part(&mithra::auto(), 333..1000, &mut late, &Control::new())?;
    ///
    /// job.merge(&mut late, early)?;
    /// assert_eq!(job.output(late)?, job.run(&Serial)?);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// An aggregator with no law cannot be split:
    ///
    /// ```compile_fail,E0277
    /// # use mithra::prelude::*;
    /// let job = Job::over(0..1000).fold(0, |last, n| *last = *n);
    /// job.run_part(&Serial, 0..333, &mut Partial::new(), &Control::new());
    /// ```
    ///
    /// Nor can a tuple or a key that holds one:
    ///
    /// ```compile_fail,E0277
    /// # use mithra::prelude::*;
    /// let last = Fold::new(0, |last: &mut u64, n: &u64| *last = *n);
    /// let job = Job::over(0..1000).map(|n| (n % 2, n)).aggregate(ByKey((Sum, last)));
    /// job.run_part(&Serial, 0..333, &mut Partial::new(), &Control::new());
    /// ```
    ///
    /// # Errors
    ///
    /// As for `resume`, and [`Error::Invalid`] if the positions pass the source's end, or start
    /// within a [leaf](Plan::leaf) whose beginning `partial` lacks.
    pub fn run_part<B: Backend + ?Sized>(
        &self,
        backend: &B,
        positions: Range<u64>,
        partial: &mut Partial<A::State>,
        control: &Control<'_>,
    ) -> Result<Report>
    where
        M::Code: RunsOn<B>,
        A::Law: Splittable,
    {
        self.check_part(&positions, partial)?;
        partial
            .with_evidence(|work| self.advance_attested(&backend, positions, work, control, None))
    }

    /// Adds the work of `other` to `partial`. Positions that both have count once.
    ///
    /// # Errors
    ///
    /// As for [`resume`](Self::resume), if either is not the work of this job.
    pub fn merge(&self, partial: &mut Partial<A::State>, mut other: Partial<A::State>) -> Result<()>
    where
        A::Law: Splittable,
    {
        self.accept(partial)?;
        self.accept(&mut other)?;
        match (&mut partial.evidence, other.evidence.take()) {
            (Some(ours), Some(theirs)) => self.merge_evidence(ours, theirs),
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        self.absorb(partial, other)
    }

    /// The result of finished work.
    ///
    /// # Errors
    ///
    /// [`Error::Incomplete`] if `partial` has a [gap](Partial::gaps), and otherwise as for
    /// [`output_so_far`](Self::output_so_far).
    pub fn output(&self, mut partial: Partial<A::State>) -> Result<F::Output> {
        self.check(&mut partial)?;
        self.check_complete(&partial)?;
        self.output_so_far(partial)
    }

    /// The result of the positions that are done, as if the others gave no values.
    ///
    /// # Errors
    ///
    /// The aggregator's, and as for [`resume`](Self::resume) if it is not the work of this job.
    pub fn output_so_far(&self, mut partial: Partial<A::State>) -> Result<F::Output> {
        self.accept(&mut partial)?;
        self.output_of_partitions(vec![partial])
    }

    /// How every backend combines the job's values.
    pub fn plan(&self) -> Plan {
        if A::Law::ASSOCIATIVE {
            Plan::Tree { leaf: self.aggregate.leaf().positions() }
        } else {
            Plan::Fold
        }
    }

    pub(super) fn check(&self, partial: &mut Partial<A::State>) -> Result<()> {
        if let Some(extent) = self.source.known_extent().filter(|&extent| extent < partial.end()) {
            let rule = format!("it must come from this job, whose source ends at {extent}");
            return Err(Error::invalid(
                "partial",
                format_args!("done up to position {}", partial.end()),
                rule,
            ));
        }
        partial.bind(self.plan())
    }

    fn check_complete(&self, partial: &Partial<A::State>) -> Result<()> {
        let gaps = partial.gaps(0..self.extent().unwrap_or(u64::MAX));
        gaps.into_iter().next().map_or(Ok(()), |missing| Err(Error::Incomplete { missing }))
    }
}

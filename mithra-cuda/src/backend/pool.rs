//! The threads that feed the GPUs in one run, and any that help on the CPU.

use std::sync::LazyLock;

use mithra_core::backend::{Task, Worker};
use mithra_core::plumbing::{Internals, Launch, WorkerPool};

use super::budget::Budget;
use super::engine::{DeviceEngine, Modules};
use super::worth;
use crate::driver::Gpu;
use crate::ptx::Module;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

pub(super) struct DevicePool<'a> {
    budgets: Vec<Budget>,
    helpers: Option<&'a dyn WorkerPool>,
    pub(super) modules: Modules,
    reduces: bool,
    /// Why each of the other GPUs has left.
    failures: Vec<String>,
}

impl<'a> DevicePool<'a> {
    pub(super) fn new(
        gpus: &'static [Gpu],
        launch: &Launch<'_>,
        helpers: Option<&'a dyn WorkerPool>,
    ) -> Self {
        let (program, reduces) = (&launch.kernel.program, Module::can_reduce(launch));
        // Two keep a device busy. More share the host's work of staging columns or aggregating.
        let lanes =
            if reduces && program.columns == 0 { 2 } else { (*CORES / gpus.len()).clamp(2, 8) };
        let streams = !reduces || program.columns > 0 && launch.feed.copies.is_none();
        let budget = |gpu| Budget::new(gpu, lanes, worth::cost(launch), streams);
        Self {
            budgets: gpus.iter().map(budget).collect(),
            helpers,
            modules: Modules::default(),
            reduces,
            failures: Vec::new(),
        }
    }

    /// Has each GPU that failed recover or leave. It is an error if no one is left.
    pub(super) fn recover(&mut self, task: &Task<'_>) -> Result<(), String> {
        self.budgets.retain_mut(|budget| {
            let outcome = budget.recover();
            let name = &budget.gpu.name;
            match &outcome {
                Ok(remedy) => {
                    remedy.iter().for_each(|remedy| task.note(format!("{name} {remedy}")))
                }
                Err(failure) => {
                    task.note(format!("{name} dropped out: {failure}"));
                    self.failures.push(format!("{name}: {failure}"));
                }
            }
            outcome.is_ok()
        });
        if self.size() == 0 { Err(self.failures.join("; ")) } else { Ok(()) }
    }

    /// The members that feed GPUs. They come first.
    fn feeders(&self) -> usize {
        self.budgets.iter().map(|budget| budget.lanes).sum()
    }

    /// The members that help. They leave the feeders their cores, as a GPU idles while its feeder waits.
    fn helping(&self) -> usize {
        let room =
            if self.budgets.is_empty() { usize::MAX } else { CORES.saturating_sub(self.feeders()) };
        self.helpers.map_or(0, |helpers| helpers.size().min(room.max(1)))
    }

    /// A member's budget. Every GPU gets one member before any gets a second.
    fn budget(&self, member: usize) -> Option<&Budget> {
        let round = |lane| self.budgets.iter().filter(move |budget| lane < budget.lanes);
        (0..self.feeders()).flat_map(round).nth(member)
    }
}

impl WorkerPool for DevicePool<'_> {
    fn size(&self) -> usize {
        self.feeders() + self.helping()
    }

    fn describe(&self, task: &Task<'_>) {
        self.budgets.iter().for_each(|budget| task.note(&budget.gpu.name));
        if !self.reduces && !self.budgets.is_empty() {
            task.note("aggregated on the host");
        }
        self.helpers.inspect(|helpers| helpers.describe(task));
    }

    fn fork(&self, most: usize, work: &(dyn Fn(usize) + Sync)) {
        let feeders = self.feeders().min(most);
        let helpers = self.helpers.filter(|_| most > feeders);
        std::thread::scope(|scope| {
            let spawn = |member| scope.spawn(move || work(member));
            let threads = Vec::from_iter((usize::from(helpers.is_none())..feeders).map(spawn));
            match helpers {
                Some(helpers) => helpers
                    .fork(self.helping().min(most - feeders), &|member| work(feeders + member)),
                None => work(0),
            }
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
        });
    }

    fn worker<'a>(&'a self, task: &'a Task<'a>, member: usize) -> Worker<'a> {
        match (self.budget(member), self.helpers) {
            (Some(budget), _) => task
                .worker_with(|launch| Box::new(DeviceEngine::new(budget, launch, &self.modules))),
            (None, Some(helpers)) => helpers.worker(task, member - self.feeders()),
            (None, None) => unreachable!("there is no member {member}"),
        }
    }
}

//! The backends, on threads that are this process's own.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use mithra::backend::Task;
use mithra::{Auto, Backend, Cpu, Cuda, Hybrid, NativeBackend, Result, Serial};
use pyo3::prelude::*;

use crate::arguments::unknown;
use crate::{Object, Outcome};

/// The pools of different sizes that are kept between runs.
const KEPT: usize = 4;

/// The backend that a name and any number of threads stand for.
#[derive(Clone)]
pub enum Chosen {
    Serial,
    Cpu(Cpu),
    Auto(Auto),
    Cuda(Cuda),
    Hybrid(Hybrid),
}

impl Chosen {
    pub fn of(named: &Object<'_>) -> Outcome<Self> {
        let (name, threads): (String, Option<usize>) = named.extract()?;
        Ok(match &name[..] {
            "serial" => Self::Serial,
            "cpu" => Self::Cpu(cpu(threads)?),
            "auto" => Self::Auto(mithra::auto().with_cpu(cpu(threads)?)),
            "cuda" => Self::Cuda(Cuda::new()?),
            "hybrid" => Self::Hybrid(Hybrid::new(Cuda::new()?, cpu(threads)?)),
            _ => return Err(unknown(&name)),
        })
    }

    fn backend(&self) -> &dyn Backend {
        match self {
            Self::Serial => &Serial,
            Self::Cpu(cpu) => cpu,
            Self::Auto(auto) => auto,
            Self::Cuda(cuda) => cuda,
            Self::Hybrid(hybrid) => hybrid,
        }
    }
}

impl Backend for Chosen {
    fn name(&self) -> &str {
        self.backend().name()
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        self.backend().execute(task, positions)
    }
}

/// `Cuda` leaves what is no kernel to the calling thread.
impl NativeBackend for Chosen {}

/// rayon's global pool is never used, since a forked process would have it without its threads.
///
/// It is called with the interpreter's lock, so no thread holds this one at a fork.
fn cpu(threads: Option<usize>) -> Result<Cpu> {
    type Pools = (u32, Vec<(Option<usize>, Cpu)>);
    static POOLS: Mutex<Pools> = Mutex::new((0, Vec::new()));
    let (owner, pools) = &mut *POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(owner, std::process::id()) != *owner {
        // Ending the parent's pools would take locks that its threads may have held.
        std::mem::forget(std::mem::take(pools));
    }
    if let Some((_, cpu)) = pools.iter().find(|(size, _)| *size == threads) {
        return Ok(cpu.clone());
    }
    let limit = || std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok().filter(|&limit| limit > 0);
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let cpu = Cpu::new()?.with_threads(threads.or_else(limit).unwrap_or_else(cores))?;
    pools.truncate(KEPT - 1);
    pools.insert(0, (threads, cpu.clone()));
    Ok(cpu)
}

/// Starts a backend, and gives the names of any GPUs that it has to itself.
#[pyfunction]
pub fn describe_backend(backend: &Object<'_>) -> Outcome<Vec<String>> {
    Ok(match Chosen::of(backend)? {
        Chosen::Cuda(cuda) => cuda.devices().map(String::from).collect(),
        _ => Vec::new(),
    })
}

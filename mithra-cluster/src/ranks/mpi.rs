//! Messages over MPI.

use std::thread::{self, ThreadId};

use mithra_core::{Error, Result};
use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

use super::Link;

pub(super) struct World {
    /// What MPI allows, which may be less than it was asked for.
    threading: Threading,
    starter: ThreadId,
}

/// MPI, which ends when it is dropped; the link; and this rank, with the number of ranks.
pub(super) fn start() -> Result<(Universe, World, (usize, usize))> {
    // The link is behind a lock, but may be used from any thread.
    let started = mpi::initialize_with_threading(Threading::Serialized);
    let (universe, threading) =
        started.ok_or_else(|| Error::backend("mpi", "it can be started only once"))?;
    let (world, link) = (universe.world(), World { threading, starter: thread::current().id() });
    Ok((universe, link, (world.rank() as usize, world.size() as usize)))
}

impl World {
    pub(super) fn check_threads(&self) -> Result<()> {
        if self.threading == Threading::Single {
            let cause = "it grants only MPI_THREAD_SINGLE, and jobs run on threads; \
                         use an MPI that has MPI_THREAD_FUNNELED or more";
            return Err(Error::backend("mpi", cause));
        }
        Ok(())
    }
}

impl Link for World {
    fn exchange(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        if self.threading == Threading::Funneled && thread::current().id() != self.starter {
            let cause = "it grants only MPI_THREAD_FUNNELED, so make collective calls on the \
                         thread that called `Ranks::world`";
            return Err(Error::backend("mpi", cause));
        }
        let world = SimpleCommunicator::world();
        let mut lens = vec![0_u64; world.size() as usize];
        world.all_gather_into(&(message.len() as u64), &mut lens[..]);
        let total: u64 = lens.iter().sum();
        if Count::try_from(total).is_err() {
            let rule = "MPI takes under 2 GiB at a time";
            return Err(Error::invalid("the bytes that the ranks exchange", total, rule));
        }
        let counts = Vec::from_iter(lens.iter().map(|&len| len as Count));
        let starts = Vec::from_iter(
            counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))),
        );
        let mut all = vec![0_u8; total as usize];
        world.all_gather_varcount_into(
            &message[..],
            &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
        );
        Ok(starts
            .iter()
            .zip(counts)
            .map(|(&start, count)| all[start as usize..][..count as usize].to_vec())
            .collect())
    }
}

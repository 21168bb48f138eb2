//! Messages over MPI.

use std::thread::{self, ThreadId};

use mithra_core::{Error, Result};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use mpi::{Rank, Threading};

use super::Link;

/// MPI counts in 32 bits, so a message goes in pieces of this size and one shorter.
const PIECE: usize = 1 << 26;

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
    fn check(&self) -> Result<()> {
        if self.threading == Threading::Funneled && thread::current().id() != self.starter {
            let cause = "it grants only MPI_THREAD_FUNNELED, so make collective calls on the \
                         thread that called `Ranks::world`";
            return Err(Error::backend("mpi", cause));
        }
        Ok(())
    }

    fn send(&mut self, to: usize, message: Vec<u8>) {
        let world = SimpleCommunicator::world();
        let (whole, last) = message.split_at(message.len() - message.len() % PIECE);
        for piece in whole.chunks(PIECE).chain([last]) {
            world.process_at_rank(to as Rank).send(piece);
        }
    }

    fn receive(&mut self, from: usize) -> Vec<u8> {
        let (world, mut message) = (SimpleCommunicator::world(), Vec::new());
        loop {
            let (piece, _) = world.process_at_rank(from as Rank).receive_vec::<u8>();
            message.extend_from_slice(&piece);
            if piece.len() < PIECE {
                return message;
            }
        }
    }
}

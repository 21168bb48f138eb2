//! Messages between threads that stand in for ranks.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::Link;

/// A message, with the rank that sent it.
type Letter = (usize, Vec<u8>);

pub(super) struct Seat {
    rank: usize,
    all: Arc<[Sender<Letter>]>,
    inbox: Receiver<Letter>,
    /// Those that came before they were asked for.
    early: Vec<Letter>,
}

pub(super) fn links(size: usize) -> impl Iterator<Item = Seat> {
    let (all, inboxes): (Vec<_>, Vec<_>) = (0..size).map(|_| channel()).unzip();
    let all: Arc<[_]> = all.into();
    let seat = move |(rank, inbox)| Seat { rank, all: all.clone(), inbox, early: Vec::new() };
    inboxes.into_iter().enumerate().map(seat)
}

impl Link for Seat {
    fn send(&mut self, to: usize, message: Vec<u8>) {
        self.all[to].send((self.rank, message)).expect("a rank stays until the last exchange");
    }

    fn receive(&mut self, from: usize) -> Vec<u8> {
        loop {
            if let Some(place) = self.early.iter().position(|letter| letter.0 == from) {
                return self.early.remove(place).1;
            }
            self.early.push(self.inbox.recv().expect("it holds a sender itself"));
        }
    }
}

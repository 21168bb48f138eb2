//! The one form of exchange: values are merged up a tree of the ranks, and the result comes down it.
//!
//! A rank has a parent and two children at most, so it handles six messages however many ranks there
//! are. A rank that ends, well or badly, says so in one last exchange. That meets whichever the
//! others come to next, so none is ever left waiting.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use mithra_core::plumbing::rank_failed;
use mithra_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::encoding::{decode, encode};

const OUT_OF_STEP: &str = "it is out of step: every rank must make the same collective calls";
/// The first byte of a `Word::Value`.
const VALUE: u8 = 0;

/// What carries the messages.
pub(super) trait Link: Send {
    /// Refuses an exchange before any of it is sent.
    fn check(&self) -> Result<()> {
        Ok(())
    }
    fn send(&mut self, to: usize, message: Vec<u8>);
    fn receive(&mut self, from: usize) -> Vec<u8>;
}

/// What some consecutive ranks say together. Each `usize` is the lowest of them that is meant.
#[derive(Serialize, Deserialize)]
pub(super) enum Word<T> {
    Value(T),
    Finished(usize),
    /// It has finished, and another has not.
    Early(usize),
    Failed(usize, String),
}

impl<T> Word<T> {
    fn and(self, later: Self, merge: impl FnOnce(T, T) -> Self) -> Self {
        match (self, later) {
            (failed @ Self::Failed(..), _) | (_, failed @ Self::Failed(..)) => failed,
            (Self::Value(left), Self::Value(right)) => merge(left, right),
            (Self::Finished(rank), Self::Finished(_)) => Self::Finished(rank),
            (Self::Finished(rank) | Self::Early(rank), _)
            | (_, Self::Finished(rank) | Self::Early(rank)) => Self::Early(rank),
        }
    }
}

/// One rank's end of the links.
pub(super) struct Connection {
    /// Once it is closed, the rank that is to blame and why.
    link: Result<Box<dyn Link>, (usize, String)>,
    rank: usize,
    parent: Option<usize>,
    children: Vec<usize>,
    /// The bytes sent and received.
    pub(super) traffic: u64,
}

impl Connection {
    /// The first of some consecutive ranks is the parent of the two halves of the rest.
    pub(super) fn new(link: Box<dyn Link>, rank: usize, size: usize) -> Self {
        let (mut ranks, mut parent) = (0..size, None);
        let children = loop {
            let middle = (ranks.start + 1).midpoint(ranks.end);
            let halves = [ranks.start + 1..middle, middle..ranks.end];
            match halves.iter().find(|half| half.contains(&rank)) {
                Some(half) => (parent, ranks) = (Some(ranks.start), half.clone()),
                None => break halves.into_iter().filter_map(|mut half| half.next()).collect(),
            }
        };
        Self { link: Ok(link), rank, parent, children, traffic: 0 }
    }

    /// Merges what all the ranks say, in order, and gives each what the first makes of that. It is
    /// `None` if all have finished. Anything but values closes the link.
    pub(super) fn exchange<T, U>(
        &mut self,
        mut word: Word<T>,
        mut merge: impl FnMut(T, T) -> Result<T>,
        conclude: impl FnOnce(T) -> U,
    ) -> Result<Option<U>>
    where
        T: Serialize + DeserializeOwned,
        U: Serialize + DeserializeOwned,
    {
        let Self { link, rank, parent, children, traffic } = self;
        let open = link.as_mut().map_err(|(rank, why)| rank_failed(*rank, why))?;
        open.check()?;
        let mut own = Own { rank: *rank, mishap: None };
        for &child in &*children {
            let message = open.receive(child);
            *traffic += message.len() as u64;
            word =
                word.and(read(&message, child), |left, right| own.attempt(|| merge(left, right)));
        }
        let (verdict, message) = match *parent {
            Some(parent) => {
                let (_, message) = own.write(word);
                *traffic += message.len() as u64;
                open.send(parent, message);
                let message = open.receive(parent);
                *traffic += message.len() as u64;
                (read(&message, *rank), message)
            }
            None => {
                let verdict = match word {
                    Word::Value(all) => own.attempt(|| Ok(conclude(all))),
                    Word::Finished(rank) => Word::Finished(rank),
                    Word::Early(rank) => Word::Early(rank),
                    Word::Failed(rank, why) => Word::Failed(rank, why),
                };
                own.write(verdict)
            }
        };
        for &child in &*children {
            *traffic += message.len() as u64;
            open.send(child, message.clone());
        }
        let (blamed, why) = match verdict {
            Word::Value(value) => return Ok(Some(value)),
            Word::Finished(rank) => {
                *link = Err((rank, "it has ended".into()));
                return Ok(None);
            }
            Word::Early(rank) => (rank, OUT_OF_STEP.into()),
            Word::Failed(rank, why) => (rank, why),
        };
        // A value that only this rank could not read has closed no other's link.
        if message.first() != Some(&VALUE) {
            *link = Err((blamed, why.clone()));
        }
        match own.mishap {
            Some(Ok(error)) => Err(error),
            Some(Err(panic)) => resume_unwind(panic),
            None => Err(rank_failed(blamed, why)),
        }
    }
}

/// What goes wrong on this rank in mid-exchange is kept for its end, as the others are waiting.
struct Own {
    rank: usize,
    mishap: Option<std::thread::Result<Error>>,
}

impl Own {
    fn attempt<T>(&mut self, make: impl FnOnce() -> Result<T>) -> Word<T> {
        let (why, mishap) = match catch_unwind(AssertUnwindSafe(make)) {
            Ok(Ok(value)) => return Word::Value(value),
            Ok(Err(error)) => (error.to_string(), Ok(error)),
            Err(panic) => (panicked(&*panic), Err(panic)),
        };
        self.mishap = Some(mishap);
        Word::Failed(self.rank, why)
    }

    fn write<T: Serialize>(&mut self, word: Word<T>) -> (Word<T>, Vec<u8>) {
        match self.attempt(|| encode(&word)) {
            Word::Value(bytes) => (word, bytes),
            Word::Failed(rank, why) => self.write(Word::Failed(rank, why)),
            _ => unreachable!("an attempt succeeds or fails"),
        }
    }
}

fn read<T: DeserializeOwned>(message: &[u8], blamed: usize) -> Word<T> {
    decode(message).unwrap_or_else(|_| Word::Failed(blamed, OUT_OF_STEP.into()))
}

/// What the other ranks are told of a panic.
pub(super) fn panicked(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    format!("it panicked: {}", text.unwrap_or("with no message"))
}

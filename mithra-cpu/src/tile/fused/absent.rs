//! Stands for the compiler on processors that have none, where every stretch is interpreted.

use std::convert::Infallible;

use mithra_core::plumbing::Launch;

use super::Share;
use super::compiled::Compiled;

pub(super) struct Fuser<'a>(&'a Infallible);

impl Fuser<'_> {
    #[allow(clippy::extra_unused_type_parameters, reason = "the compiler has a use for it")]
    pub(super) fn new<Q>(_: &mut Compiled, _: &Launch<'_>, _: Share<'_>) -> Option<Self> {
        None
    }

    pub(super) fn run<A, B, C, D, E>(&mut self, _: A, _: B, _: C, _: D, _: E) -> bool {
        match *self.0 {}
    }

    pub(super) fn draw_steps<A, B, C, D, E>(&mut self, _: A, _: B, _: C, _: D, _: E) -> bool {
        match *self.0 {}
    }
}

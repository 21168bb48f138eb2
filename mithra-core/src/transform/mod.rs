//! Functions from a traced program to another: calls, copies and derivatives.
//!
//! Each keeps every bit of the program that it is given. All but [`reverse`] build on [`inline`].

mod activity;
mod calculus;
mod copies;
mod derivative;
mod gradient;
mod import;
mod inline;
mod pieces;
mod reverse;

pub(crate) use copies::{with_bumps, with_draws};
pub(crate) use gradient::{Sink, derivatives, gradient};
pub(crate) use inline::Drawn;

use crate::program::ir::Ir;
use crate::program::parameters::Parameters;

/// A traced program, with the parameters that it names.
pub(crate) type Callee<'a> = (&'a Ir, &'a Parameters);

//! Functions from a traced program to another: calls, copies and derivatives.
//!
//! Each builds on [`inline`], and keeps every bit of the program that it is given.

mod copies;
mod derivative;
mod inline;

pub(crate) use copies::{with_bumps, with_draws};
pub(crate) use derivative::derivatives;
pub(crate) use inline::Drawn;

use crate::program::ir::Ir;
use crate::program::parameters::Parameters;

/// A traced program, with the parameters that it names.
pub(crate) type Callee<'a> = (&'a Ir, &'a Parameters);

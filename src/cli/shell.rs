//! How a command prints and ends.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde::Serializer;

use crate::cluster::Ranks;
use crate::{BoxError, Error, Result};

/// Writes a line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Prints one JSON object on a line, with its fields in this order.
///
/// ```
/// let mut line = Vec::new();
/// mithra::cli::print_json(&mut line, [("price", 10.5.into()), ("paths", 100.into())])?;
/// assert_eq!(line, b"{\"price\":10.5,\"paths\":100}\n");
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// Those of `out`.
pub fn print_json(
    out: &mut dyn Write,
    fields: impl IntoIterator<Item = (impl serde::Serialize, serde_json::Value)>,
) -> io::Result<()> {
    serde_json::Serializer::new(&mut *out).collect_map(fields)?;
    writeln!(out)
}

/// Runs a command's body on buffered standard output, and turns its error into a message and an
/// exit status.
pub fn run(body: impl FnOnce(&mut dyn Write) -> Result<ExitCode, BoxError>) -> ExitCode {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match body(&mut out).and_then(|status| Ok(out.flush().map(|()| status)?)) {
        Ok(status) => status,
        // A reader such as `head` has all that it wants.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {}", advised(error)));
            ExitCode::FAILURE
        }
    }
}

/// [`run`] for a command that may be under `mpirun`. Only the first rank's output is kept, and it
/// alone reports an error, whichever rank had it.
pub fn run_on_ranks(body: impl FnOnce(&Ranks, &mut dyn Write) -> Result<(), BoxError>) -> ExitCode {
    run(|out| {
        let mut first = true;
        let outcome = Ranks::world(|ranks| {
            first = ranks.is_first();
            // An error reaches the other ranks as its message.
            if first { body(ranks, out) } else { body(ranks, &mut io::sink()) }.map_err(advised)
        });
        // If another rank failed too, `mpirun` might end the first before it had said why.
        (if first { outcome } else { Ok(()) }).map(|()| ExitCode::SUCCESS)
    })
}

/// The error, with a flag in the place of any method that it names.
fn advised(error: BoxError) -> BoxError {
    #[cfg(feature = "data")]
    {
        let cause =
            if let Some(Error::Data(cause)) = error.downcast_ref() { cause } else { &error };
        if let Some(message) = cause.downcast_ref().and_then(super::table::with_flags) {
            return message.into();
        }
    }
    error
}

fn is_broken_pipe(error: &BoxError) -> bool {
    let cause = match error.downcast_ref() {
        Some(Error::Io { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

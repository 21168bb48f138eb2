//! How a command reads counts, and how it prints and ends.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde::Serializer;

use crate::cluster::Ranks;
use crate::{BoxError, Error, Result};

/// Reads a positive whole number, written like `4000`, `4_000`, `4e3` or `2^12`.
///
/// # Errors
///
/// [`Error::Invalid`], which names `field`.
pub fn count(field: &str, text: &str) -> Result<u64> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        let number = digits.parse::<f64>().ok()?;
        (number.fract() == 0.0 && number < u64::MAX as f64).then_some(number as u64)
    };
    let power = || {
        let (base, exponent) = digits.split_once('^')?;
        base.parse::<u64>().ok()?.checked_pow(exponent.parse().ok()?)
    };
    let rule =
        "it must be a whole number from 1 to 2^64 - 1, written like 4000, 4_000, 4e3 or 2^12";
    let count = digits.parse().ok().or_else(scientific).or_else(power).filter(|&count| count > 0);
    count.ok_or_else(|| Error::invalid(field, if text.is_empty() { "empty" } else { text }, rule))
}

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

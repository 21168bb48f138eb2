//! Counts the words of text files: one sum for each key.

mod shell;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::prelude::*;

/// Prints `word<TAB>count`, sorted by word. Words split at white space, and keep their case.
#[derive(Parser)]
#[command(name = "word_count")]
struct Flags {
    /// UTF-8 text files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    backend: shell::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    shell::main(|out| {
        let counts = Job::over(Lines::open(&flags.files)?)
            .flat_map(|line| line.into_words().map(|word| (word, ())))
            .aggregate(ByKey(Count))
            .run(&flags.backend.native()?)?;

        for (word, count) in counts {
            writeln!(out, "{word}\t{count}")?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

//! Counts the words of text files: one sum for each key, of which there may be more than fit in memory.

use mithra::cluster::Program;
use mithra::prelude::*;

/// Prints `word<TAB>count`, sorted by word. Words split at white space, and keep their case.
#[derive(clap::Args, serde::Serialize, serde::Deserialize)]
struct Corpus {
    #[command(flatten)]
    files: mithra::cli::Files,
}

fn main() -> std::process::ExitCode {
    let program = Program::new("word_count", |corpus: &Corpus| {
        Ok(Job::over(corpus.files.lines()?)
            .flat_map(|line| line.into_words().map(|word| (word, ())))
            .aggregate(ByKey(Count).spilling()))
    });
    mithra::cli::main(&program, |counts, (), out| {
        for entry in counts.output {
            let (word, count) = entry?;
            writeln!(out, "{word}\t{count}")?;
        }
        Ok(())
    })
}

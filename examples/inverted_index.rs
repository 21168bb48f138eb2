//! Builds posting lists and answers a query. `Collect` keeps input order, so no list is ever sorted.

mod shell;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::prelude::*;
use mithra::source::{Place, Text};

/// Each word, in order, with the lines that hold it, in order.
type Index = Vec<(Text, Vec<Place>)>;

fn build(lines: &Lines, backend: &dyn NativeBackend) -> mithra::Result<Index> {
    Job::over(lines.clone())
        .flat_map(|line| {
            let place = line.place();
            line.into_words().map(move |word| (word, place))
        })
        .aggregate(ByKey(Collect))
        .finish(|mut index| {
            index.iter_mut().for_each(|(_, postings)| postings.dedup());
            index
        })
        .run(backend)
}

/// The lines that hold every word of `query`.
fn search(index: &Index, query: &str) -> mithra::Result<Vec<Place>> {
    let postings = |word| {
        index
            .binary_search_by_key(&word, |(known, _)| known.as_str())
            .map_or(&[][..], |i| &index[i].1)
    };
    let lists: Vec<&[Place]> = query.split_whitespace().map(postings).collect();
    let Some(rarest) = lists.iter().min_by_key(|list| list.len()) else {
        return Err(mithra::Error::invalid(
            "query",
            format_args!("{query:?}"),
            "it must have a word",
        ));
    };
    Ok(rarest
        .iter()
        .copied()
        .filter(|place| lists.iter().all(|list| list.binary_search(place).is_ok()))
        .collect())
}

/// Indexes text files, and prints `word<TAB>file:line<TAB>…` or the answer to a query.
#[derive(Parser)]
#[command(name = "inverted_index")]
struct Flags {
    /// UTF-8 text files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print the lines that hold all of these words, as `file:line:text`
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    query: Option<String>,
    #[command(flatten)]
    backend: shell::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    shell::main(|out| {
        let lines = Lines::open(&flags.files)?;
        let index = build(&lines, &flags.backend.native()?)?;
        let file = |place: &Place| flags.files[place.file].display();

        if let Some(query) = &flags.query {
            let found = search(&index, query)?;
            for (place, number) in found.iter().zip(lines.line_numbers(&found)?) {
                writeln!(out, "{}:{number}:{}", file(place), lines.line_at(*place)?)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        let mut places: Vec<Place> =
            index.iter().flat_map(|(_, postings)| postings).copied().collect();
        places.sort_unstable();
        places.dedup();
        let numbers = lines.line_numbers(&places)?;
        for (word, postings) in &index {
            write!(out, "{word}")?;
            for place in postings {
                write!(
                    out,
                    "\t{}:{}",
                    file(place),
                    numbers[places.partition_point(|other| other < place)]
                )?;
            }
            writeln!(out)?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

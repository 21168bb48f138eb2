//! Builds posting lists and answers a query. `Collect` keeps input order, so no list is ever sorted.
//! With `--save`, another job builds an index on disk for the example `search`.

#[cfg(feature = "search")]
mod stored;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use mithra::BoxError;
use mithra::cli::BackendFlags;
use mithra::cluster::{Program, Reduced};
use mithra::prelude::*;
use mithra::source::{Place, Text};

/// Each word, in order, with the lines that hold it, in order.
type Index = Vec<(Text, Vec<Place>)>;

/// Indexes text files, and prints `word<TAB>file:line<TAB>…` or the answer to a query.
#[derive(clap::Args, serde::Serialize, serde::Deserialize)]
struct Corpus {
    #[command(flatten)]
    files: mithra::cli::Files,
    /// Add the files to the index in this folder, or make one there. The example `search` reads it
    #[arg(long, value_name = "DIR", value_parser = index_folder)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    save: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Question {
    /// Print the lines that hold all of these words, as `file:line:text`
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    query: Option<String>,
}

/// The flags that no verb has.
#[derive(clap::Args)]
struct Local {
    /// Remove the files from the index of --save instead
    #[arg(long, requires = "save")]
    remove: bool,
    #[command(flatten)]
    backend: BackendFlags,
}

type Invocation = mithra::cli::Invocation<Corpus, Question, Local>;

fn main() -> ExitCode {
    let mut invocation = Invocation::parse();
    match invocation.parameters() {
        #[cfg(feature = "search")]
        Some(Corpus { save: Some(folder), .. }) => stored::change(invocation, &folder),
        _ => list(invocation),
    }
}

/// Tries the folder before any work, and makes it one that a reducer finds from anywhere.
fn index_folder(name: &str) -> Result<PathBuf, BoxError> {
    #[cfg(feature = "search")]
    mithra::search::IndexWriter::open(name)?;
    match cfg!(feature = "search") {
        true => Ok(std::path::absolute(name)?),
        false => Err("a stored index needs `--features search`".into()),
    }
}

fn list(invocation: Invocation) -> ExitCode {
    let program = Program::new("inverted_index", |corpus: &Corpus| {
        Ok(Job::over(corpus.files.lines()?)
            .flat_map(|line| {
                let place = line.place();
                line.into_words().map(move |word| (word, place))
            })
            .aggregate(ByKey(Collect))
            .finish(|mut index: Index| {
                index.iter_mut().for_each(|(_, postings)| postings.dedup());
                index
            }))
    });
    invocation.run_with(&program, print, |corpus, question, local, out| {
        print(program.run(corpus, &local.backend.native()?)?, question, out)
            .map(|()| ExitCode::SUCCESS)
    })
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

fn print(
    built: Reduced<Corpus, Index>,
    question: Question,
    out: &mut dyn Write,
) -> Result<(), BoxError> {
    let (files, index) = (&built.parameters.files, &built.output);
    let (lines, file) = (files.lines()?, |place: &Place| files.names()[place.file].display());

    if let Some(query) = &question.query {
        if !built.whole {
            return Err(
                "a query needs every partition of the words, and this reducer has only some".into(),
            );
        }
        let found = search(index, query)?;
        for (place, number) in found.iter().zip(lines.line_numbers(&found)?) {
            writeln!(out, "{}:{number}:{}", file(place), lines.line_at(*place)?)?;
        }
        return Ok(());
    }
    let mut places: Vec<Place> = index.iter().flat_map(|(_, postings)| postings).copied().collect();
    places.sort_unstable();
    places.dedup();
    let numbers = lines.line_numbers(&places)?;
    for (word, postings) in index {
        write!(out, "{word}")?;
        for place in postings {
            let number = numbers[places.partition_point(|other| other < place)];
            write!(out, "\t{}:{number}", file(place))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

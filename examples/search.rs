//! Asks the index that `inverted_index --save` has stored.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::cli::{self, BackendFlags};
use mithra::search::Index;

/// Prints the best lines that have every word and "quoted phrase" of a query, as `file:line:text`.
#[derive(Parser)]
#[command(name = "search", args_override_self = true)]
struct Flags {
    /// The folder that `inverted_index --save` was given
    #[arg(value_name = "DIR")]
    index: PathBuf,
    /// Such as 'timeout "connection reset"'. An argument among several is a phrase
    #[arg(required_unless_present = "files")]
    query: Vec<String>,
    /// The most lines to print, or `all`
    #[arg(long, value_name = "N", default_value = "100", allow_hyphen_values = true)]
    limit: String,
    /// List the index's files, with their counts of lines
    #[arg(long, conflicts_with = "query")]
    files: bool,
    /// Print a JSON object for each, with its `file`, `line`, `score` and `text`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let limit =
            if flags.limit == "all" { u64::MAX } else { cli::count("limit", &flags.limit)? };
        let (limit, index) =
            (usize::try_from(limit).unwrap_or(usize::MAX), Index::open(&flags.index)?);
        if flags.files {
            for (file, lines) in index.files() {
                let file = file.display().to_string();
                match flags.json {
                    true => cli::print_json(out, [("file", file.into()), ("lines", lines.into())])?,
                    false => writeln!(out, "{file}\t{lines}")?,
                }
            }
            return Ok(ExitCode::SUCCESS);
        }
        // One more shows whether any are left out.
        let hits = index.search(
            &query(&flags.query),
            limit.saturating_add(1),
            &flags.backend.native()?,
        )?;
        for hit in hits.iter().take(limit) {
            let (file, line, text) = (hit.file.display().to_string(), hit.line, &*hit.text);
            let fields =
                [("line", line.into()), ("score", hit.score.into()), ("text", text.into())];
            match flags.json {
                true => cli::print_json(out, [("file", file.into())].into_iter().chain(fields))?,
                false => writeln!(out, "{file}:{line}:{text}")?,
            }
        }
        out.flush()?;
        if hits.len() > limit {
            cli::tell("more lines have it; --limit all prints them all");
        } else if hits.is_empty() {
            cli::tell("no line has it");
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// The shell takes the marks off `timeout "connection reset"`, so they are put back.
fn query(arguments: &[String]) -> String {
    let quoted = |argument: &String| match arguments.len() > 1 && !argument.contains('"') {
        true => format!("\"{argument}\""),
        false => argument.clone(),
    };
    Vec::from_iter(arguments.iter().map(quoted)).join(" ")
}

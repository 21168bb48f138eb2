//! Aligns every pair of the sequences in a FASTA file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::data::{Cell, Output};
use mithra::mining::{Scores, Scoring, Sequences};
use mithra::{Leaf, cli};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Matrix {
    Blosum62,
}

/// Prints the Smith-Waterman-Gotoh score of each pair, as `a<TAB>b<TAB>score`.
#[derive(Parser)]
#[command(name = "align", args_override_self = true)]
struct Flags {
    /// The sequences, as FASTA or FASTQ. The file may be gzipped
    #[arg(value_name = "A.fasta")]
    file: PathBuf,
    /// The score of two equal bases of DNA
    #[arg(long = "match", value_name = "SCORE", default_value_t = 5, allow_hyphen_values = true)]
    matched: i32,
    /// The score of two that differ, or of an unsure one such as N
    #[arg(long, value_name = "SCORE", default_value_t = -4, allow_hyphen_values = true)]
    mismatch: i32,
    /// Score protein by this matrix
    #[arg(long, value_enum, ignore_case = true, conflicts_with_all = ["matched", "mismatch"])]
    matrix: Option<Matrix>,
    /// The cost of a gap's first residue [default: 10, or 12 for protein]
    #[arg(long, value_name = "COST", allow_hyphen_values = true)]
    gap_open: Option<i32>,
    /// The cost of each further one [default: 1]
    #[arg(long, value_name = "COST", allow_hyphen_values = true)]
    gap_extend: Option<i32>,
    /// Write the dissimilarities here for `mds`, and print no pairs unless with --json
    #[arg(long, value_name = "D.csv")]
    output: Option<PathBuf>,
    /// Print one JSON object a pair
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run_on_ranks(|ranks, out| {
        let scoring = match flags.matrix {
            Some(Matrix::Blosum62) => Scoring::blosum62(),
            None => Scoring::dna(flags.matched, flags.mismatch)?,
        };
        let (open, extend) = scoring.gaps();
        let open = flags.gap_open.unwrap_or(open);
        let scoring = scoring.with_gaps(open, flags.gap_extend.unwrap_or(extend.min(open)))?;
        let backend = flags.backend.native()?;
        let output =
            flags.output.as_ref().map(|path| Output::open_among(path, &[&flags.file], ranks));
        let (output, (sequences, names)) =
            (output.transpose()?, Sequences::read(&flags.file, scoring)?);
        let mut show = cli::progress("hundredths", 100, ranks);
        let scores = sequences.align_with(&backend, ranks, move |at| {
            show(100 * at.done / at.total.unwrap_or(0).max(1))
        })?;

        let written = output.map_or(Ok(()), |output| {
            let part = ranks.part(names.len() as u64, Leaf::ITEM);
            let header = [&["name".into()], &names[..]].concat();
            output.write_table_in_parts(&part, &header, |row| {
                let (a, scores) = (part.range().start as usize + row, &scores);
                let cells = (0..names.len()).filter_map(move |b| scores.dissimilarity(a, b));
                [Cell::from(&*names[a])].into_iter().chain(cells.map(Cell::from))
            })
        });
        // If the file failed, the scores are printed so that they are not lost.
        let wanted = ranks.is_first() && (flags.json || flags.output.is_none() || written.is_err());
        let printed = if wanted { print(out, &names, &scores, flags.json) } else { Ok(()) };
        written?;
        Ok(printed?)
    })
}

fn print(out: &mut dyn Write, names: &[String], scores: &Scores, json: bool) -> io::Result<()> {
    let names = Vec::from_iter(names.iter().map(|name| match json {
        true => serde_json::Value::from(name.as_str()).to_string(),
        false => Cell::from(name.as_str()).to_string(),
    }));
    for (a, b) in (0..names.len()).flat_map(|a| (a + 1..names.len()).map(move |b| (a, b))) {
        let (score, a, b) = (scores.get(a, b).unwrap_or(0), &names[a], &names[b]);
        match json {
            true => writeln!(out, r#"{{"a":{a},"b":{b},"score":{score}}}"#),
            false => writeln!(out, "{a}\t{b}\t{score}"),
        }?;
    }
    Ok(())
}

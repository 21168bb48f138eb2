//! The index on disk: each shard makes segments, and the reducer joins them to those that it has.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use mithra::BoxError;
use mithra::cli;
use mithra::cluster::{Program, Ranks};
use mithra::prelude::*;
use mithra::search::{Changes, IndexWriter, Indexing};

use crate::{Corpus, Invocation, Question};

pub fn change(invocation: Invocation, folder: &Path) -> ExitCode {
    let program = Program::new("inverted_index --save", |corpus: &Corpus| {
        Ok(Indexing::new().job(corpus.files.lines()?))
    });
    invocation.run_with(
        &program,
        |built, question, out| {
            check(question)?;
            print(IndexWriter::open(folder)?.save(built.output, &mithra::auto())?, out).map(drop)
        },
        |corpus, question, local, out| {
            check(question)?;
            let (writer, backend) = (IndexWriter::open(folder)?, local.backend.native()?);
            if local.remove {
                return print(writer.remove(corpus.files.names(), &backend)?, out);
            }
            let (job, mut bar) = (program.build(&corpus)?, None);
            let control = Control::new().on_progress(move |at| {
                let total = at.total.unwrap_or(0) / 1_000_000;
                bar.get_or_insert_with(|| cli::progress("MB", total, &Ranks::alone()))(
                    at.done / 1_000_000,
                );
            });
            let segments = job.run_or_keep(&backend, &mut Partial::new(), &control)?;
            drop(control);
            print(writer.save(segments.expect("nothing cancels it"), &backend)?, out)
        },
    )
}

fn check(question: Question) -> Result<(), BoxError> {
    let refusal = "--query does not go with --save; ask a stored index with the example `search`";
    question.query.map_or(Ok(()), |_| Err(refusal.into()))
}

fn print(changes: Changes, out: &mut dyn Write) -> Result<ExitCode, BoxError> {
    let Changes { added, replaced, removed, files, lines, .. } = changes;
    writeln!(out, "files   {files}: {added} added, {replaced} replaced, {removed} removed")?;
    writeln!(out, "lines   {lines}")?;
    Ok(ExitCode::SUCCESS)
}

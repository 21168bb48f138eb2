//! Finds the topics of some documents, or places new documents among topics that were saved.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::aggregate::Collect;
use mithra::cli::{self, Fit, FitFlags, TextFitFlags};
use mithra::data::{Dataset, InputFile};
use mithra::mining::{Corpus, Lda, Topics};
use mithra::{BoxError, Error, Job, NativeBackend};

/// Latent Dirichlet allocation. It prints each topic's top words.
#[derive(Parser)]
#[command(name = "topics", args_override_self = true)]
struct Flags {
    /// A document on each line. Files, folders, globs or addresses
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The files are CSV, Parquet or Arrow, with a document in each row of this column
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The number of topics
    #[arg(long, value_name = "K", required_unless_present = "model", allow_hyphen_values = true)]
    topics: Option<usize>,
    /// Fit nothing, and place the documents among the topics that --save wrote here
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["topics", "save", "alpha", "eta", "seed", "max_rounds", "checkpoint"])]
    #[arg(conflicts_with_all = ["stop_words", "min_documents", "max_share"])]
    model: Option<PathBuf>,
    /// Write the model here, as JSON
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The words to print of each topic
    #[arg(long, value_name = "N", default_value_t = 10, allow_hyphen_values = true)]
    words: usize,
    /// Leave out the words in this file
    #[arg(long, value_name = "FILE")]
    stop_words: Option<PathBuf>,
    /// Leave out words that fewer documents have
    #[arg(long, value_name = "N", default_value_t = 1, allow_hyphen_values = true)]
    min_documents: u64,
    /// Leave out words that a greater share of the documents have. 0.1 suits most prose
    #[arg(long, value_name = "SHARE", default_value_t = 1.0, allow_hyphen_values = true)]
    max_share: f64,
    /// The prior count of each topic in a document [default: 1/K]
    #[arg(long, allow_hyphen_values = true)]
    alpha: Option<f64>,
    /// The prior count of each word in a topic [default: 1/K]
    #[arg(long, allow_hyphen_values = true)]
    eta: Option<f64>,
    /// The seed of the start
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many rounds, converged or not
    #[arg(long, default_value_t = Lda::DEFAULT_ROUNDS, allow_hyphen_values = true)]
    max_rounds: u64,
    #[command(flatten)]
    fit: TextFitFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    let fit_flags = FitFlags::from(flags.fit.clone());
    cli::run_on_ranks(|ranks, out| {
        if !(flags.max_share > 0.0 && flags.max_share <= 1.0) {
            let rule = "it must be over 0, and at most 1";
            return Err(Error::invalid("max-share", flags.max_share, rule).into());
        }
        let backend = fit_flags.backend.native()?;
        let inputs =
            Vec::from_iter(flags.files.iter().chain(&flags.model).chain(&flags.stop_words));
        let mut fit = Fit::start("topics", &fit_flags, &inputs, ranks)?;
        let save = flags.save.as_ref().map(|path| fit.open(path, &inputs)).transpose()?;
        let saved = flags.model.as_ref().map(Topics::read).transpose()?;
        let corpus = fit.take_corpus(wanted(read(&flags, &backend)?, &flags, saved.as_ref())?)?;
        let (perplexity, rounds, found) = match saved {
            Some(saved) if corpus.words().is_empty() => (None, 0, saved),
            Some(saved) => (Some(saved.perplexity_of(&corpus, &backend)?), 0, saved),
            None => {
                let lda = Lda::new(flags.topics.unwrap_or(0)).with_seed(flags.seed);
                let lda = flags.alpha.into_iter().fold(lda, Lda::with_alpha);
                let lda = flags.eta.into_iter().fold(lda, Lda::with_eta);
                let found =
                    fit.run(flags.max_rounds, |rounds| lda.fit_with(&corpus, &backend, rounds))?;
                (Some(found.perplexity), found.rounds, found)
            }
        };

        fit.note(save.map_or(Ok(()), |save| found.save(save)));
        let mixtures =
            if fit.wants_rows() { found.mixtures(&corpus, &backend)? } else { Vec::new() };
        let header = Vec::from_iter((0..found.weights.len()).map(|topic| format!("topic{topic}")));
        fit.write(corpus.part(), &header, |row| mixtures[row].iter().copied());
        let top = found.top_words(flags.words);
        for (name, words) in header.iter().zip(&top).filter(|_| !fit.wants_json()) {
            writeln!(out, "{name:16}{}", words.join(" "))?;
        }
        let results = [("perplexity", perplexity.into()), ("topics", top.into())];
        fit.print(out, &results, rounds, found.converged)
    })
}

fn read(flags: &Flags, backend: &dyn NativeBackend) -> Result<Corpus, BoxError> {
    if let Some(column) = &flags.column {
        let texts = Dataset::open(&flags.files)?.select::<String>([column])?;
        return Ok(Corpus::from_texts(Job::over(texts).aggregate(Collect).run(backend)?)?);
    }
    Ok(Corpus::read(InputFile::all(&flags.files))?)
}

/// Keeps the words of any saved model, or else those that the flags leave.
fn wanted(corpus: Corpus, flags: &Flags, saved: Option<&Topics>) -> Result<Corpus, BoxError> {
    if let Some(saved) = saved {
        let known = HashSet::<&str>::from_iter(saved.words.iter().map(String::as_str));
        return Ok(corpus.keeping(|word, _| known.contains(word)));
    }
    let stopped = flags.stop_words.as_ref().map(|path| InputFile::from(path).text()).transpose()?;
    let stopped = Corpus::from_texts([stopped.unwrap_or_default()])?;
    let (documents, words) = (corpus.filled(), corpus.words().len());
    let usual = flags.min_documents..=(flags.max_share * documents as f64) as u64;
    let kept = corpus.keeping(|word, documents| {
        usual.contains(&documents)
            && stopped.words().binary_search_by_key(&word, String::as_str).is_err()
    });
    if kept.words().is_empty() && words > 0 {
        let filters = "--min-documents, --max-share and --stop-words";
        return Err(
            format!("{filters} leave none of the {words} words (documents: {documents})").into()
        );
    }
    Ok(kept)
}

//! `plan`, `map`, `combine`, `reduce` and `spark`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, Subcommand};
use mithra_cluster::plumbing::{Reducer, replace_file};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::status::Status;
use super::{BackendFlags, count};
use crate::cluster::{Partitions, Program, Reduced, Shardable, Spark};
use crate::map::RunsOn;
use crate::{Error, NativeBackend, Result};

/// The partitions of a job whose aggregator is a `ByKey`, unless it is given a number.
const PARTITIONS: u32 = 16;

/// Any result, with the flags that say how to print it.
type Printable<P, T, S> = Option<(Reduced<P, T>, S)>;

#[derive(Subcommand)]
pub(super) enum ShardCommand<P: Args, S: Args> {
    /// Write a line for each shard of the job
    #[command(long_about = None)]
    Plan(Planning<P>),
    /// Run the shard of each plan line on standard input, and write shard lines
    Map(BackendFlags),
    /// Merge the shard lines on standard input into fewer
    Combine,
    /// Print the result of the shard lines on standard input
    #[command(long_about = None)]
    Reduce {
        /// Write the plan lines of any missing shards here, to be mapped again
        #[arg(long, value_name = "FILE")]
        owed: Option<PathBuf>,
        /// This reducer's partitions of the keys: all, numbers such as 0,3, or those present
        /// [default: all, or under Hadoop those that it is dealt]
        #[arg(long, value_name = "PARTITIONS")]
        only: Option<Partitions>,
        #[command(flatten)]
        show: S,
    },
    /// Plan, map and reduce on Spark. It needs Java 17 and pyspark
    #[command(long_about = None)]
    Spark {
        /// Spark's master, such as spark://host:7077 or yarn
        #[arg(long, value_name = "URL", default_value = "local[*]")]
        master: String,
        /// A Spark property. It may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = property)]
        conf: Vec<(String, String)>,
        /// Reduce each partition on an executor, into a file in this new folder
        #[arg(id = "spark.parts", long = folder_flag::<S>(), value_name = "FOLDER")]
        parts: Option<PathBuf>,
        #[command(flatten)]
        planning: Planning<P>,
        #[command(flatten)]
        show: S,
        #[command(flatten)]
        backend: BackendFlags,
    },
}

#[derive(Args)]
#[group(skip)]
pub(super) struct Planning<P: Args> {
    /// How many shards. A small job gets fewer
    #[arg(long, default_value = "64", allow_hyphen_values = true)]
    shards: String,
    /// How many parts to spread a keyed job's keys over: the most reducers [default: 16]
    #[arg(long, allow_hyphen_values = true)]
    partitions: Option<String>,
    #[command(flatten)]
    parameters: P,
}

impl<P: Args + Serialize + DeserializeOwned> Planning<P> {
    fn write<W: Shardable>(&self, program: &Program<'_, P, W>, out: impl Write) -> Result<()> {
        let number = |field, text: &str| {
            u32::try_from(count(field, text)?)
                .map_err(|_| Error::invalid(field, text, "it must be at most 2^24"))
        };
        let partitions =
            self.partitions.as_deref().map(|text| number("partitions", text)).transpose()?;
        let partitions = partitions.unwrap_or(if W::BY_KEY { PARTITIONS } else { 1 });
        program.plan(&self.parameters, number("shards", &self.shards)?, partitions, out).map(drop)
    }
}

impl<P: Args + Serialize + DeserializeOwned, S: Args> ShardCommand<P, S> {
    /// Those of a verb that does not take them from its input.
    pub(super) fn into_parameters(self) -> Option<P> {
        match self {
            Self::Plan(planning) | Self::Spark { planning, .. } => Some(planning.parameters),
            Self::Map(_) | Self::Combine | Self::Reduce { .. } => None,
        }
    }

    /// Does the verb, whose flags are `matches`, and returns any result that is to be printed. Its
    /// input starts with what has been `taken` from it.
    pub(super) fn run<W: Shardable<Code: RunsOn<dyn NativeBackend>>>(
        self,
        program: &Program<'_, P, W>,
        matches: &ArgMatches,
        taken: &[u8],
        out: &mut dyn Write,
    ) -> Result<Printable<P, W::Output, S>> {
        let input = |earlier_verb| input(earlier_verb).map(|rest| taken.chain(rest));
        match self {
            Self::Plan(planning) => planning.write(program, out)?,
            Self::Map(flags) => {
                let (backend, mut status) = (flags.suiting::<W::Code>()?, Status::new());
                program.map(input("plan")?, out, &*backend, |text| status.say(text))?;
            }
            Self::Combine => program.combine(input("map")?, out)?,
            Self::Reduce { owed, only, show } => {
                let dealt = Reducer::this().map(|_| Partitions::Present);
                let gathered = program.gather(input("map")?, only.or(dealt).unwrap_or_default())?;
                if let Some(path) = owed {
                    let mut lines = Vec::new();
                    gathered.write_owed(&mut lines)?;
                    replace_plan(&path, &lines)?;
                }
                return Ok(gathered.finish()?.map(|reduced| (reduced, show)));
            }
            Self::Spark { master, conf, parts, planning, show, .. } => {
                let mut plan = Vec::new();
                planning.write(program, &mut plan)?;
                let this = std::env::current_exe()
                    .map_err(|cause| Error::io("find this program", cause))?;
                let spark = conf
                    .iter()
                    .fold(Spark::new(this).with_master(&master), |spark, (key, value)| {
                        spark.with_conf(key, value)
                    });
                let spark =
                    given::<BackendFlags>(matches).into_iter().fold(spark, Spark::with_map_arg);
                let spark = given::<S>(matches).into_iter().fold(spark, Spark::with_reduce_arg);
                match parts {
                    Some(folder) => spark.reduce_into(&plan, folder)?,
                    None => {
                        return Ok(Some((spark.map(&plan, |lines| program.reduce(lines))?, show)));
                    }
                }
            }
        }
        Ok(None)
    }
}

/// That of Spark's folder of results. The flags that print a result may have the usual name.
fn folder_flag<S: Args>() -> &'static str {
    let command = S::augment_args(Command::new(""));
    if command.get_arguments().any(|flag| flag.get_long() == Some("output")) {
        "parts"
    } else {
        "output"
    }
}

/// It overwrites nothing but a plan, as a slip could otherwise lose the very lines that were read.
fn replace_plan(path: &Path, lines: &[u8]) -> Result<()> {
    let mut head = Vec::new();
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut head));
    }
    if !head.is_empty() && !head.starts_with(b"mithra-plan/") {
        return Err(Error::invalid(
            "owed",
            path.display(),
            "it must be a new file, or one of plan lines",
        ));
    }
    replace_file(path, lines)
        .map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it must be written KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

/// Standard input, unless nothing is piped to it.
fn input(earlier_verb: &str) -> Result<impl BufRead + use<>> {
    match io::stdin().is_terminal() {
        true => {
            let rule =
                format!("it must be a pipe or a file, with the lines that `{earlier_verb}` wrote");
            Err(Error::invalid("standard input", "a terminal", rule))
        }
        false => Ok(io::stdin().lock()),
    }
}

/// The words that set the flags of `T` as they were given here.
fn given<T: Args>(matches: &ArgMatches) -> Vec<OsString> {
    let mut words = Vec::new();
    for flag in T::augment_args(Command::new("")).get_arguments() {
        let id = flag.get_id().as_str();
        let name = flag.get_long().map(|long| format!("--{long}"));
        let name = name.or_else(|| flag.get_short().map(|short| format!("-{short}")));
        match (matches.value_source(id), name) {
            (Some(ValueSource::CommandLine), Some(name)) if !flag.get_action().takes_values() => {
                words.push(name.into());
            }
            (Some(ValueSource::CommandLine), name) => {
                let prefix = OsString::from(name.map_or_else(String::new, |name| name + "="));
                let values = matches.get_raw(id).into_iter().flatten();
                words.extend(values.map(|value| OsString::from_iter([&*prefix, value])));
            }
            _ => {}
        }
    }
    words
}

//! A command line that has been read, before its job is chosen.

use std::io::{self, IsTerminal, Write};
use std::marker::PhantomData;
use std::process::ExitCode;

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use mithra_cluster::plumbing::peek_parameters;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::subcommands::ShardCommand;
use super::{BackendFlags, run};
use crate::cluster::{Program, Reduced, Shardable};
use crate::map::RunsOn;
use crate::{BoxError, NativeBackend};

/// [`main`](super::main) in two steps, for a command whose parameters choose among jobs of different
/// types. Each has all the verbs.
///
/// ```no_run
/// use mithra::cli::Invocation;
/// use mithra::cluster::Program;
/// use mithra::prelude::*;
///
/// #[derive(clap::Args, serde::Serialize, serde::Deserialize)]
/// struct Roots {
///     count: u64,
///     #[arg(long)]
///     mean: bool,
/// }
///
/// fn main() -> std::process::ExitCode {
///     let roots = |flags: &Roots| Job::over(0..flags.count).map(|n| (n as f64).sqrt());
///     let sum = Program::new("sum", |flags| Ok(roots(flags).aggregate(Sum)));
///     let mean = Program::new("mean", |flags| Ok(roots(flags).aggregate(Mean)));
///     let mut invocation = Invocation::<Roots, ()>::parse();
///     match invocation.parameters().is_some_and(|flags| flags.mean) {
///         true => invocation.run(&mean, |mean, (), out| Ok(writeln!(out, "{:?}", mean.output)?)),
///         false => invocation.run(&sum, |sum, (), out| Ok(writeln!(out, "{}", sum.output)?)),
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Invocation<P, S, L = BackendFlags> {
    matches: ArgMatches,
    /// What has been read of standard input, and any failure to read more.
    taken: Vec<u8>,
    unread: Option<crate::Error>,
    flags: PhantomData<(P, S, L)>,
}

impl<P: Args + Serialize + DeserializeOwned, S: Args, L: Args> Invocation<P, S, L> {
    /// Reads the command line. Like clap, it ends the process for `--help` or a mistake.
    pub fn parse() -> Self {
        // The command is described by its parameters' doc comment, and not by that of any other flags.
        let about = P::augment_args(Command::new("")).get_about().cloned().unwrap_or_default();
        let command = L::augment_args(S::augment_args(P::augment_args(Command::new("program"))));
        let matches = ShardCommand::<P, S>::augment_subcommands(command)
            .about(about)
            .long_about(None)
            .subcommand_value_name("VERB")
            .subcommand_help_heading("Verbs, to run it in shards")
            .disable_help_subcommand(true)
            .args_conflicts_with_subcommands(true)
            .subcommand_negates_reqs(true)
            .args_override_self(true)
            .get_matches();
        Self { matches, taken: Vec::new(), unread: None, flags: PhantomData }
    }

    /// The job's parameters: from the flags, or for `map`, `combine` and `reduce` from their input.
    /// It is `None` if that has none or is faulty, and then any of the programs does what is right.
    pub fn parameters(&mut self) -> Option<P> {
        if self.matches.subcommand().is_none() {
            return Some(parsed(&self.matches));
        }
        parsed::<ShardCommand<P, S>>(&self.matches).into_parameters().or_else(|| {
            let stdin = Some(io::stdin()).filter(|stdin| !stdin.is_terminal())?;
            let earlier = std::mem::take(&mut self.taken);
            let mut again = &earlier[..];
            let found = peek_parameters(io::Read::chain(&mut again, stdin.lock()), &mut self.taken);
            self.taken.extend(again);
            found.map_err(|error| self.unread = Some(error)).ok()?
        })
    }

    /// Goes on as [`main_with`](super::main_with) does.
    pub fn run_with<W: Shardable<Code: RunsOn<dyn NativeBackend>>>(
        self,
        program: &Program<'_, P, W>,
        print: impl FnOnce(Reduced<P, W::Output>, S, &mut dyn Write) -> Result<(), BoxError>,
        local: impl FnOnce(P, S, L, &mut dyn Write) -> Result<ExitCode, BoxError>,
    ) -> ExitCode {
        let Self { matches, taken, unread, .. } = self;
        run(|out| {
            unread.map_or(Ok(()), Err)?;
            #[cfg(feature = "data")]
            super::output::try_output(matches.subcommand().map_or(&matches, |(_, flags)| flags))?;
            let Some((_, flags)) = matches.subcommand() else {
                return local(parsed(&matches), parsed(&matches), parsed(&matches), out);
            };
            let verb = parsed::<ShardCommand<P, S>>(&matches);
            if let Some((reduced, show)) = verb.run(program, flags, &taken, out)? {
                print(reduced, show, out)?;
            }
            Ok(ExitCode::SUCCESS)
        })
    }
}

impl<P: Args + Serialize + DeserializeOwned, S: Args> Invocation<P, S> {
    /// Goes on as [`main`](super::main) does.
    pub fn run<W: Shardable<Code: RunsOn<dyn NativeBackend>>>(
        self,
        program: &Program<'_, P, W>,
        print: impl Fn(Reduced<P, W::Output>, S, &mut dyn Write) -> Result<(), BoxError>,
    ) -> ExitCode {
        self.run_with(program, &print, |parameters, show, flags, out| {
            print(program.run(parameters, &*flags.suiting::<W::Code>()?)?, show, out)?;
            Ok(ExitCode::SUCCESS)
        })
    }
}

fn parsed<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| error.exit())
}

//! Runs a program's verbs on Spark, through the launcher beside this file.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mithra_core::{Error, Result};

const LAUNCHER: &str = include_str!("launch.py");

/// Runs a program's `map`, `combine` and `reduce` verbs as Spark tasks.
///
/// It ships the program to the executors, gives each task its cores and GPUs, and shows progress
/// on standard error. It needs Java 17, and `pyspark` in the Python that `PYSPARK_DRIVER_PYTHON` or
/// `PYSPARK_PYTHON` names, or else in `python3`. The verb `spark` of `mithra::cli` is this.
#[derive(Clone, Debug)]
#[must_use]
pub struct Spark {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Spark {
    /// For an executable with the verbs of `mithra::cli`, on this machine's cores.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: Vec::new() }
    }

    /// Sets the master's URL, such as `spark://host:7077` or `yarn`.
    pub fn with_master(self, url: &str) -> Self {
        self.with("master", url)
    }

    /// Sets a Spark property, such as `spark.task.resource.gpu.amount`.
    pub fn with_conf(self, key: &str, value: &str) -> Self {
        self.with("conf", format!("{key}={value}"))
    }

    /// Passes an argument to `map`.
    pub fn with_map_arg(self, argument: impl Into<OsString>) -> Self {
        self.with("map-arg", argument)
    }

    /// Passes an argument to the `reduce` of [`reduce_into`](Self::reduce_into).
    pub fn with_reduce_arg(self, argument: impl Into<OsString>) -> Self {
        self.with("reduce-arg", argument)
    }

    /// Maps the lines of `plan`, and has `read` take the shard lines on this machine.
    ///
    /// # Errors
    ///
    /// Those of `read`; [`Error::Io`] if Python cannot be started; and [`Error::Backend`] if Spark
    /// or a mapper fails, whose own message is then on standard error.
    pub fn map<T>(
        &self,
        plan: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        let python =
            ["PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"].into_iter().find_map(std::env::var_os);
        let python = python.unwrap_or_else(|| "python3".into());
        let failed = |cause| {
            Error::io(format_args!("run Spark's launcher with {}", python.display()), cause)
        };
        let mut command = Command::new(&python);
        command.args(["-c", LAUNCHER]).args(&self.arguments).arg("--").arg(&self.program);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            unreachable!("both were piped")
        };
        // It reads the plan up to a blank line before it writes. If it fails first, its status says
        // so. The pipe then stays open, and so closes only if this process dies, which stops Spark.
        _ = input.write_all(plan).and_then(|()| input.write_all(b"\n"));
        let mut output = BufReader::new(output);
        let outcome = read(&mut output);
        io::copy(&mut output, &mut io::sink()).map_err(failed)?;
        match child.wait().map_err(failed)?.success() {
            true => outcome,
            false => Err(Error::backend("spark", "the job failed, for the reason given above")),
        }
    }

    /// Maps the lines of `plan`, and reduces each partition on an executor, into a file of its own
    /// in `folder`. That is a new path or URL, which every machine can reach.
    ///
    /// # Errors
    ///
    /// As for [`map`](Self::map).
    pub fn reduce_into(&self, plan: &[u8], folder: impl AsRef<Path>) -> Result<()> {
        self.clone().with("output", folder.as_ref()).map(plan, |_| Ok(()))
    }

    fn with(mut self, flag: &str, value: impl Into<OsString>) -> Self {
        self.arguments.push(OsString::from_iter([format!("--{flag}=").into(), value.into()]));
        self
    }
}

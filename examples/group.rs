//! Groups a table of any size: columns by name, keys past memory, and a stream of sorted results.

use mithra::cli::{self, Files, Memory, OutputFlag};
use mithra::cluster::Program;
use mithra::data::{Cell, Decimal};
use mithra::prelude::*;
use mithra::source::Text;

/// Writes the count, min, mean and max of a column for each key, sorted by the keys' text.
///
/// The files may be CSV, Parquet or Arrow. A value that is missing is not counted.
#[derive(clap::Args, serde::Serialize, serde::Deserialize)]
struct Grouping {
    #[command(flatten)]
    files: Files,
    /// The column of keys
    #[arg(long, value_name = "COLUMN")]
    by: String,
    /// The column of numbers
    #[arg(long, value_name = "COLUMN")]
    value: String,
    /// The decimal mark of numbers in text [default: found by itself]
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
    #[command(flatten)]
    memory: Memory,
}

fn main() -> std::process::ExitCode {
    let program = Program::new("group", |flags: &Grouping| {
        let table = flags.files.dataset()?.with_decimal(flags.decimal);
        let rows = table.select::<(Text, Option<f64>)>([&flags.by, &flags.value])?;
        // A spreadsheet's empty rows make no group.
        let filled = Job::over(rows).filter(|(key, value)| value.is_some() || !key.is_empty());
        Ok(filled.aggregate(ByKey(IfSome(Describe)).spilling_within(flags.memory.bytes())))
    });
    cli::main_resumable(&program, "rows", |groups, output: OutputFlag, _| {
        let Grouping { files, by, .. } = &groups.parameters;
        let rows = groups.output.map(|group| {
            group.map(|(key, found)| {
                let (count, least) = (found.map_or(0, |all| all.count), found.map(|all| all.min));
                let (mean, most) = (found.map(|all| all.mean), found.map(|all| all.max));
                [Cell::from(key), count.into(), least.into(), mean.into(), most.into()]
            })
        });
        Ok(output
            .open(&files.paths())?
            .try_write_table(&[by, "count", "min", "mean", "max"], rows)?)
    })
}

//! Statistics for each key of a log, in one pass, here or in shards.

use mithra::cluster::Program;
use mithra::prelude::*;
use mithra::source::Text;

/// Reads lines of `path milliseconds`, and prints each path's count, mean, 99th percentile and most.
#[derive(clap::Args, serde::Serialize, serde::Deserialize)]
struct Logs {
    #[command(flatten)]
    files: mithra::cli::Files,
    /// Count the lines that cannot be read, and do not stop at the first
    #[arg(long)]
    lenient: bool,
}

fn parse(line: &str) -> Result<(Option<Text>, f64), &'static str> {
    let (path, time) =
        line.trim().rsplit_once(char::is_whitespace).ok_or("it must be a path and a time")?;
    let time = time.parse().ok().filter(|time: &f64| time.is_finite());
    Ok((Some(path.trim().into()), time.ok_or("its time must be a finite number")?))
}

fn main() -> std::process::ExitCode {
    let program = Program::new("log_stats", |&Logs { ref files, lenient }| {
        Ok(Job::over(files.lines()?)
            .filter(|line| !line.trim().is_empty())
            // Bad lines are gathered under the key `None`.
            .try_map(move |line| {
                parse(&line).or_else(|why| if lenient { Ok((None, 0.0)) } else { Err(why) })
            })
            .aggregate(ByKey((Moments, Quantiles, Max))))
    });
    mithra::cli::main(&program, |stats, (), out| {
        for (path, (moments, sketch, most)) in stats.output {
            match (path, moments.count(), moments.mean(), sketch.quantile(0.99)?, most) {
                (Some(path), count, Some(mean), Some(tail), Some(most)) => {
                    writeln!(out, "{path}\t{count}\t{mean}\t{tail}\t{}", most.value)?;
                }
                (_, count, ..) => {
                    mithra::cli::tell(format_args!("{count} lines could not be read"))
                }
            }
        }
        Ok(())
    })
}

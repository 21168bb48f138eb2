//! Times a round that has next to no work, alone or under `mpirun`.

use std::time::Instant;

use mithra::prelude::*;

const ROUNDS: u64 = 20_000;

fn main() -> std::process::ExitCode {
    mithra::cli::run_on_ranks(|ranks, out| {
        let (part, backend) = (ranks.part(64, Leaf::ITEM), Cpu::new()?);
        let step = |&model: &f64| {
            part.run(&Job::over(0..64).map(|n| n as f64 * model).aggregate(Mean), &backend)
                .map(|_| model)
        };
        let started = Instant::now();
        Rounds::at_most(ROUNDS).among(ranks).run(1.0, step, |_, _| false)?;
        let seconds = started.elapsed().as_secs_f64() / ROUNDS as f64;
        Ok(writeln!(out, "{}", serde_json::json!({ "seconds": seconds, "ranks": ranks.size() }))?)
    })
}

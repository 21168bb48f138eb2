//! Makes up families of DNA sequences, for `align`, `mds` and `kmeans` to find again.

use std::process::ExitCode;

use clap::Parser;
use mithra::random::Draws;

/// Prints FASTA: families that descend from one random sequence.
#[derive(Parser)]
#[command(name = "families")]
struct Flags {
    /// How many families
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=26))]
    families: u8,
    /// The sequences in each
    #[arg(long, default_value_t = 50)]
    members: u32,
    /// About how many bases each has
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(20..=10_000_000))]
    length: u32,
    /// The key of the random stream
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn base(draws: &mut Draws) -> char {
    ['A', 'C', 'G', 'T'][(4.0 * draws.uniform()) as usize]
}

/// A copy in which about `rate` of the bases are replaced, lost or doubled.
fn mutated(parent: &str, rate: f64, draws: &mut Draws) -> String {
    let mut child = String::new();
    for own in parent.chars() {
        match draws.uniform() / rate {
            ..0.1 => {}
            0.1..0.2 => child.extend([own, base(draws)]),
            0.2..1.0 => child.push(base(draws)),
            _ => child.push(own),
        }
    }
    child
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    mithra::cli::run(|out| {
        let mut draws = Draws::new(flags.seed, 0);
        let root = String::from_iter((0..flags.length).map(|_| base(&mut draws)));
        for family in ('a'..='z').take(flags.families.into()) {
            let founder = mutated(&root, 0.2, &mut draws);
            for member in 1..=flags.members {
                let rate = 0.02 + 0.1 * draws.uniform();
                writeln!(out, ">{family}_{member}\n{}", mutated(&founder, rate, &mut draws))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}

//! Tables of every kind that is read from text, and market data.

use mithra::data::{Dataset, Grid, InputFile};
use mithra::finance::{Book, Family, MarketData};
use mithra::mining::{Dissimilarities, Points, Scoring, Sequences};
use mithra::prelude::*;

use crate::{fixture, scratch};

pub const READERS: u8 = 7;

/// Reads a file in one of several ways, and says whether it was accepted.
pub fn accepts(reader: u8, path: &std::path::Path) -> bool {
    let market = || MarketData::open(fixture("reference/market.toml")).unwrap();
    let rows = || -> Result<_, mithra::BoxError> {
        let rows = Dataset::open([path])?.select::<(String, Option<f64>)>(["a", "b"])?;
        Ok(Job::over(rows).aggregate(Count).run(&Serial)?)
    };
    match reader % READERS {
        0 => Points::read(path).is_ok(),
        1 => Dissimilarities::read(path).is_ok(),
        2 => Grid::read(path).is_ok(),
        3 => Sequences::read(path, Scoring::blosum62()).is_ok(),
        4 => Book::open(path, Family::Asian).map(|book| book.trades().count()).is_ok(),
        5 => Book::open_dated(path, market(), None)
            .map(|book| book.positions(&["ACME"]).is_ok())
            .is_ok(),
        _ => rows().is_ok(),
    }
}

/// The number of a reader, and a file.
pub fn table(input: &[u8]) {
    if let [reader, file @ ..] = input {
        accepts(*reader, &scratch(file));
    }
}

pub fn table_seeds() -> Vec<Vec<u8>> {
    let file = |name: &str| std::fs::read(fixture(name)).unwrap();
    let mut seeds = vec![
        (0, file("cases/points_thousands.csv")),
        (0, file("cases/points_hash_labels.txt")),
        (0, file("cases/points_time_course.tsv")),
        (1, file("cases/distances_f32.csv")),
        (2, b"time;90;100\n0,5;20%;21%\n1;0,2;0,19\n".to_vec()),
        (3, file("cases/odd_names.fasta")),
        (4, file("reference/asian.csv")),
        (5, file("reference/dated.csv")),
        (6, b"\xEF\xBB\xBFsep=,\r\n# note\r\na,b\r\n\"x\"\"\ny\",1e3\r\nz,NA\r\n".to_vec()),
    ];
    seeds.push((
        6,
        [0xFF, 0xFE].into_iter().chain("a\tb\nx\t1\n".bytes().flat_map(|byte| [byte, 0])).collect(),
    ));
    seeds.into_iter().map(|(reader, file)| [vec![reader], file].concat()).collect()
}

pub fn market(input: &[u8]) {
    let Ok(market) = MarketData::open(InputFile::memory("market", input)) else { return };
    let names = Vec::from_iter(market.underlyings());
    let _ = market.correlated(&names);
    names.into_iter().for_each(|name| _ = (market.model(name), market.forward(name)));
}

pub fn market_seeds() -> Vec<Vec<u8>> {
    let examples =
        std::fs::read_dir(fixture("../docs/book")).unwrap().map(|entry| entry.unwrap().path());
    let files = examples
        .chain([fixture("reference/market.toml")])
        .filter(|path| path.extension().unwrap() == "toml");
    files.map(|path| std::fs::read(path).unwrap()).collect()
}

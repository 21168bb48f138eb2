//! What a query finds, and in which order.

use mithra::prelude::*;
use mithra::search::Index;

use crate::{Desk, assert_says, prose};

/// Robertson's BM25, with k₁ = 1.2, b = 0.75 and Lucene's weight of a word, for the lines that have
/// every phrase.
fn scan(lines: &[Vec<&str>], phrases: &[&[&str]]) -> Vec<(usize, f64)> {
    let count = lines.len() as f64;
    let mean = lines.iter().map(Vec::len).sum::<usize>() as f64 / count;
    let words = std::collections::BTreeSet::from_iter(phrases.concat());
    let weight = |word: &&str| {
        let having = lines.iter().filter(|line| line.contains(word)).count() as f64;
        (1.0 + (count - having + 0.5) / (having + 0.5)).ln()
    };
    let weights = Vec::from_iter(words.iter().map(weight));
    let score = |line: &[&str]| {
        let part = |(word, weight): (&&str, &f64)| {
            let times = line.iter().filter(|own| *own == word).count() as f64;
            weight * times * 2.2 / (times + 1.2 * (0.25 + 0.75 * line.len() as f64 / mean))
        };
        words.iter().zip(&weights).map(part).sum()
    };
    let has = |line: &[&str]| phrases.iter().all(|p| line.windows(p.len()).any(|run| run == *p));
    (0..lines.len()).filter(|&n| has(&lines[n])).map(|n| (n, score(&lines[n]))).collect()
}

#[test]
fn hits_and_scores_are_those_of_a_scan_whatever_the_limit() {
    // Each file is under half of the last, so that they stay in segments of their own.
    let (desk, texts) = (Desk::new(), [prose(1, 4000), prose(2, 900), prose(3, 150)]);
    let files = [0, 1, 2].map(|n| desk.write(&format!("{n}.txt"), &texts[n]));
    files.iter().for_each(|file| _ = desk.writer().add([file], &Serial).unwrap());
    assert_eq!(crate::contents(&desk.at("index")).len(), 2 + 3);
    let (index, all) = (Index::open(desk.at("index")).unwrap(), texts.concat());
    let lines = Vec::from_iter(all.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    let place = |hit: &mithra::search::Hit| {
        [0, 4000, 4900][files.iter().position(|file| *file == hit.file).unwrap()]
            + hit.line as usize
            - 1
    };
    let queries: [&[&[&str]]; 9] = [
        &[&["w0"]],
        &[&["w22"]],
        &[&["w0"], &["w1"]],
        &[&["w3"], &["w9"], &["w3"], &["w1"]],
        &[&["w0", "w1"]],
        &[&["w0", "w0"]],
        &[&["w2", "w0", "w1"]],
        &[&["w12", "w15"]],
        &[&["w1", "w0"], &["w0", "w2"], &["w4"]],
    ];
    for phrases in queries {
        let query =
            Vec::from_iter(phrases.iter().map(|p| format!("\"{}\"", p.join(" ")))).join(" ");
        let (expected, hits) =
            (scan(&lines, phrases), index.search(&query, usize::MAX, &Serial).unwrap());
        assert!(hits.is_sorted_by_key(|hit| (-hit.score, place(hit))), "{query}");
        let mut in_order = Vec::from_iter(&hits);
        in_order.sort_by_key(|hit| place(hit));
        assert!(!expected.is_empty() && hits.len() == expected.len(), "{query}");
        for (hit, (line, score)) in in_order.into_iter().zip(expected) {
            assert_eq!((place(hit), &hit.text), (line, &lines[line].join(" ")));
            assert!((f64::from(hit.score) / score - 1.0).abs() < 1e-5, "{query}: {hit:?}, {score}");
        }
        for limit in [0, 1, 7, 100] {
            let best =
                index.search(&query, limit, &Cpu::new().unwrap().with_threads(3).unwrap()).unwrap();
            assert_eq!(best, hits[..limit.min(hits.len())], "{query}, {limit}");
        }
    }
}

#[test]
fn lines_are_numbered_through_blanks_any_endings_and_empty_files() {
    let desk = Desk::new();
    let long = format!("{} needle\n\nneedle", "hay ".repeat(3000));
    let files = [
        ("empty", ""),
        ("mixed", "\u{FEFF}needle\r\n\r\n\rneedle\n...\nneedle"),
        ("also empty", ""),
        ("blank", &("\r\n".repeat(5000) + "needle\r\n")),
        ("long", &long),
    ];
    let changes = desk.add(&files.map(|(name, text)| desk.write(name, text)), &Serial);
    assert_eq!((changes.files, changes.lines), (5, 6 + 5001 + 3));
    assert_eq!(
        desk.find("needle"),
        ["mixed:1", "mixed:4", "mixed:6", "blank:5001", "long:3", "long:1"]
    );
}

#[test]
fn words_are_found_in_any_case_form_and_script_and_nothing_is_an_operator() {
    let hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
    let lines = [
        "Cafe\u{301} ﬁne",
        "cafe",
        "私は東京に住む",
        "京都の東",
        "from 10.0.0.1:80",
        "1 0 0 10",
        "this OR NOT that",
        hash,
        "हिन्दी भाषा",
        "don’t",
        "Straße İstanbul οδός",
        "\u{1B}[1;31mERROR\u{1B}[m disk\u{1B}full",
    ];
    let desk = Desk::new();
    desk.add(&[desk.write("a", lines.join("\n"))], &Serial);
    for (query, line) in [
        ("CAFÉ fine", 1),
        ("cafe", 2),
        ("東京", 3),
        ("10.0.0.1", 5),
        ("from:10 (80", 5),
        ("“0 10”", 6),
        ("NOT -this OR*", 7),
        (hash, 8),
        ("हिन्दी", 9),
        ("don't", 10),
        ("STRASSE istanbul ΟΔΌΣ", 11),
        ("\"error disk full\"", 12),
    ] {
        assert_eq!(desk.find(query), [format!("a:{line}")], "{query}");
    }
    for query in ["caf", "हिन", "\"fine cafe\"", "\"fine café\"", "cafe absent"] {
        assert_eq!(desk.find(query), [""; 0], "{query}");
    }
}

#[test]
fn bad_queries_are_refused_with_the_rule() {
    let desk = Desk::new();
    desk.add(&[desk.write("a", "")], &Serial);
    let index = Index::open(desk.at("index")).unwrap();
    assert_eq!(index.search("word", 9, &Serial).unwrap(), []);
    for (query, rule) in [
        ("", "must have a word"),
        ("\"\" ...", "must have a word"),
        ("a \"b c", "one that closes it"),
        (&"a ".repeat(1025), "at most 1024 words"),
    ] {
        assert_says(index.search(query, 9, &Serial), rule);
    }
}

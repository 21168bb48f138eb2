//! Alignment against Biopython, and against the recurrence as a textbook has it.

use mithra::mining::{Scores, Scoring, Sequences};
use mithra::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{assert_refused, assert_same_everywhere, cpu, reference, seeded};

fn sequences(scoring: &Scoring, all: &[impl AsRef<[u8]>]) -> Sequences {
    let mut sequences = Sequences::new(scoring.clone());
    all.iter().for_each(|residues| sequences.push(residues).unwrap());
    sequences
}

fn aligned(scoring: &Scoring, all: &[impl AsRef<[u8]>]) -> Scores {
    sequences(scoring, all).align(&cpu()).unwrap()
}

fn textbook(a: &[u8], b: &[u8], [matched, mismatched, open, extend]: [i32; 4]) -> u32 {
    let mut cells = vec![vec![[0, -open, -open]; b.len() + 1]; a.len() + 1];
    for (i, j) in (1..=a.len()).flat_map(|i| (1..=b.len()).map(move |j| (i, j))) {
        let pair = if a[i - 1] == b[j - 1] && a[i - 1] != b'N' { matched } else { mismatched };
        let down = (cells[i - 1][j][0] - open).max(cells[i - 1][j][1] - extend);
        let across = (cells[i][j - 1][0] - open).max(cells[i][j - 1][2] - extend);
        cells[i][j] = [(cells[i - 1][j - 1][0] + pair).max(down).max(across).max(0), down, across];
    }
    cells.iter().flatten().map(|cell| cell[0] as u32).max().unwrap()
}

fn random(number: u64, len: usize) -> Vec<u8> {
    let mut draws = Draws::new(5, number);
    (0..len).map(|_| b"ACGT"[(4.0 * draws.uniform()) as usize]).collect()
}

#[test]
fn every_reference_pair_matches_alone_and_in_a_batch() {
    for row in reference::rows("swg") {
        let number = |column| row.number(column) as i32;
        let scoring = if row.text("alphabet") == "dna" {
            Scoring::dna(number("match"), number("mismatch")).unwrap()
        } else {
            Scoring::blosum62()
        };
        let scoring = scoring.with_gaps(number("gap_open"), number("gap_extend")).unwrap();
        for copies in [1, 20] {
            let scores =
                aligned(&scoring, &[row.text("a"), &row.text("b").to_lowercase()].repeat(copies));
            assert_eq!(scores.get(0, 2 * copies - 1), Some(number("score") as u32), "{row:?}");
        }
    }
}

#[test]
fn blosum62_is_the_ncbis() {
    let (rows, scoring) =
        (reference::rows("blosum62"), Scoring::blosum62().with_gaps(100, 100).unwrap());
    for (row, other) in
        rows.iter().flat_map(|row| rows.iter().map(move |other| (row, other.text("residue"))))
    {
        // Tryptophan on each side, at 11 each, holds a negative score in the alignment.
        let scores = aligned(
            &scoring,
            &[row.text("residue"), other].map(|residue| format!("WW{residue}WW")),
        );
        assert_eq!(scores.get(0, 1), Some((44.0 + row.number(other)) as u32));
    }
}

proptest! {
    #![proptest_config(seeded::config(60))]

    #[test]
    fn any_sequences_and_scores_match_the_textbook(
        all in vec(vec(proptest::sample::select(&b"AACCGTN"[..]), 0..150), 2..45),
        matched in prop_oneof![1..9, 1..=10_000], mismatched in prop_oneof![-9..=0, -10_000..=0],
        gaps in prop_oneof![(0..15, 0..4), (0..=10_000, 0..=10_000)],
    ) {
        let (open, extend) = (i32::max(gaps.0, gaps.1), i32::min(gaps.0, gaps.1));
        let scores = aligned(&Scoring::dna(matched, mismatched).unwrap().with_gaps(open, extend).unwrap(), &all);
        for (a, b) in (0..all.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            prop_assert_eq!(scores.get(a, b), Some(textbook(&all[a], &all[b], [matched, mismatched, open, extend])));
        }
    }
}

#[test]
fn long_sequences_overflow_nothing() {
    let (scoring, whole) = (Scoring::dna(5, -4).unwrap(), random(0, 16_000));
    // A gap of 1,000 crosses several lanes' stretches.
    let cut = [&whole[..7000], &whole[8000..]].concat();
    assert_eq!(aligned(&scoring, &[&whole, &cut]).get(0, 1), Some(5 * 15_000 - (10 + 999)));
    let batch =
        aligned(&Scoring::dna(40, -40).unwrap().with_gaps(90, 1).unwrap(), &[&whole[..2500]; 13]);
    assert_eq!((batch.get(3, 12), batch.dissimilarity(3, 12)), (Some(100_000), Some(0.0)));
}

#[test]
fn bits_are_the_same_everywhere() {
    let all = sequences(
        &Scoring::dna(4, -5).unwrap(),
        &Vec::from_iter((0..70).map(|n| random(n, 40 + 5 * n as usize))),
    );
    assert_same_everywhere(|ranks, backend| {
        let scores = all.align_with(backend, ranks, |_| {})?;
        Ok(Vec::from_iter((0..70 * 70).map(|n| scores.get(n / 70, n % 70))))
    });
}

#[test]
fn bad_input_names_the_place() {
    let mut dna = Sequences::new(Scoring::dna(1, -1).unwrap());
    assert_refused(dna.push("ACGTE"), "residue 5 is 'E'");
    assert_refused(dna.push("AC-GT"), "remove its gaps");
    assert_refused(Sequences::new(Scoring::blosum62()).push("MK1"), "residue 3 is '1'");
    assert_refused(Scoring::dna(5, 4), "mismatch is 4");
    assert_refused(Scoring::blosum62().with_gaps(-8, 1), "gap open is -8");
    assert_eq!(dna.align(&Serial).unwrap().count(), 0);
}

//! What residues and gaps are worth.

use super::blosum62;
use crate::{Error, Result};

/// With scores and penalties up to this, no sum leaves 16 bits by going too low.
const MOST: i32 = 10_000;

/// Scores for pairs of residues, and penalties for gaps. Case does not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scoring {
    /// By code, and then by code.
    pub(super) matrix: Vec<Vec<i16>>,
    pub(super) open: i16,
    pub(super) extend: i16,
}

impl Scoring {
    /// For A, C, G and T, with U read as T. N, X and IUPAC's other codes for an unsure base are a
    /// mismatch with everything, themselves too. A gap costs 10 to open and 1 to extend.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless a match scores 1 to 10,000, and a mismatch −10,000 to 0.
    pub fn dna(matched: i32, mismatched: i32) -> Result<Self> {
        let (matched, mismatched) =
            (within("match", matched, 1, MOST)?, within("mismatch", mismatched, -MOST, 0)?);
        let row = |a| (0..5).map(|b| if a == b && a < 4 { matched } else { mismatched }).collect();
        Ok(Self { matrix: (0..5).map(row).collect(), open: 10, extend: 1 })
    }

    /// For the twenty amino acids, B, Z, X and `*`, with J, O and U read as X. A gap costs 12 to
    /// open and 1 to extend, which is BLAST's default.
    pub fn blosum62() -> Self {
        Self { matrix: blosum62::SCORES.map(Vec::from).into(), open: 12, extend: 1 }
    }

    /// Makes a gap of length L cost `open` + (L − 1) `extend`. BLAST's 11 and 1 are 12 and 1 here.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `open` is from 0 to 10,000, and `extend` from 0 to `open`.
    pub fn with_gaps(self, open: i32, extend: i32) -> Result<Self> {
        Ok(Self {
            open: within("gap open", open, 0, MOST)?,
            extend: within("gap extend", extend, 0, open)?,
            ..self
        })
    }

    /// The costs of opening and of extending a gap.
    pub fn gaps(&self) -> (i32, i32) {
        (self.open.into(), self.extend.into())
    }

    /// The greatest score of a pair.
    pub(super) fn best(&self) -> i16 {
        self.matrix.iter().flatten().copied().max().unwrap_or(1)
    }

    pub(super) fn encode(&self, residues: &[u8]) -> Result<Vec<u8>> {
        let protein = self.matrix.len() == blosum62::RESIDUES.len();
        let find = |letters: &[u8], residue| {
            letters.iter().position(|&letter| letter == residue).map(|code| code as u8)
        };
        let code = |(i, &residue): (usize, &u8)| {
            let code = match (residue.to_ascii_uppercase(), protein) {
                (b'J' | b'O' | b'U', true) => find(blosum62::RESIDUES, b'X'),
                (residue, true) => find(blosum62::RESIDUES, residue),
                (b'U', false) => Some(3),
                (residue, false) => find(b"ACGTNXRYSWKMBDHV", residue).map(|code| code.min(4)),
            };
            code.ok_or_else(|| {
                let rule = match protein {
                    _ if b"-.".contains(&residue) => "the sequence must not be aligned already, so remove its gaps",
                    true => "it must be a letter or *",
                    false => "it must be A, C, G, T, U or an IUPAC code such as N; score protein with BLOSUM62",
                };
                Error::invalid(format!("residue {}", i + 1), format_args!("'{}'", residue.escape_ascii()), rule)
            })
        };
        residues.iter().enumerate().map(code).collect()
    }
}

fn within(field: &str, value: i32, least: i32, most: i32) -> Result<i16> {
    if (least..=most).contains(&value) {
        return Ok(value as i16);
    }
    Err(Error::invalid(field, value, format!("it must be from {least} to {most}")))
}

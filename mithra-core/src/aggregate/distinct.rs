//! How many different values there are.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Aggregate;
use super::roles::Digest;
use crate::error::Result;
use crate::fingerprint::value::{digest_at, mix};
use crate::law::Commutative;
use crate::tree::Leaf;

/// The bits of a hash that choose its register.
const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
/// A register holds the place of the first 1 among the other bits, or one more than their number.
const MOST_RANK: usize = 65 - INDEX_BITS as usize;
/// As many hashes as take the room of the registers.
const MOST_LISTED: usize = REGISTERS / 8;

/// Counts the different values in 16 KB at most. Up to 2,048 the count is exact, unless two share a
/// 64-bit hash. Beyond that its standard error is 0.8%.
///
/// It is HyperLogLog with the estimator of Ertl (2017), which needs no table of corrections. The
/// count is the same in any order and on any machine. For floats, count their `to_bits()`.
///
/// ```
/// # use mithra::prelude::*;
/// let visitors = Job::over(0..300_000).map(|visit| visit % 100_000).aggregate(Distinct).run(&mithra::auto())?;
/// assert!(visitors.abs_diff(100_000) < 2_500);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Distinct;

/// The hashes so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Seen {
    /// All of them, rising.
    Listed(Vec<u64>),
    /// The greatest rank that each register has met.
    Registers(Vec<u8>),
}

impl Seen {
    #[inline]
    fn add(&mut self, hash: u64) {
        match self {
            Self::Registers(registers) => {
                let rank = ((hash << INDEX_BITS).leading_zeros() as u8 + 1).min(MOST_RANK as u8);
                if let Some(register) = registers.get_mut((hash >> (64 - INDEX_BITS)) as usize) {
                    *register = rank.max(*register);
                }
            }
            Self::Listed(hashes) => {
                if let Err(place) = hashes.binary_search(&hash) {
                    hashes.insert(place, hash);
                }
                if hashes.len() > MOST_LISTED {
                    self.merge(Self::Registers(vec![0; REGISTERS]));
                }
            }
        }
    }

    fn merge(&mut self, mut other: Self) {
        if let (Self::Listed(_), Self::Registers(_)) = (&*self, &other) {
            std::mem::swap(self, &mut other);
        }
        match (self, other) {
            (own, Self::Listed(hashes)) => hashes.into_iter().for_each(|hash| own.add(hash)),
            (Self::Registers(own), Self::Registers(other)) => {
                own.iter_mut().zip(other).for_each(|(own, other)| *own = other.max(*own));
            }
            (Self::Listed(_), Self::Registers(_)) => unreachable!("they were swapped"),
        }
    }
}

/// Ertl's improved raw estimator. It leaves out the term for full registers, which would take some
/// 2^60 values to matter.
fn estimate(registers: &[u8]) -> f64 {
    let (all, mut counts) = (REGISTERS as f64, [0.0; MOST_RANK + 1]);
    registers.iter().for_each(|&rank| counts[usize::from(rank).min(MOST_RANK)] += 1.0);
    let filled = counts[1..].iter().rev().fold(0.0, |sum, count| 0.5 * (sum + count));
    // σ(x) = x + Σ 2^(k-1) x^(2^k), of the share that is empty.
    let (mut power, mut sigma) = (counts[0] / all, counts[0] / all);
    for k in 0..32 {
        power *= power;
        sigma += power * f64::from(1_u32 << k);
    }
    all * all / (2.0 * std::f64::consts::LN_2 * (all * sigma + filled))
}

/// A hash that is quick to start, and the same on every machine. It is part of the stored formats.
struct Portable(u64);

impl Hasher for Portable {
    inlined! {
        fn finish(&self) -> u64 { mix(self.0) }
        fn write(&mut self, bytes: &[u8]) { self.0 = xxh3_64_with_seed(bytes, self.0) }
        fn write_u8(&mut self, n: u8) { self.write_u64(n.into()) }
        fn write_u16(&mut self, n: u16) { self.write_u64(n.into()) }
        fn write_u32(&mut self, n: u32) { self.write_u64(n.into()) }
        fn write_u64(&mut self, n: u64) { self.0 = mix(self.0 ^ n) }
        fn write_u128(&mut self, n: u128) { self.write(&n.to_le_bytes()) }
        fn write_usize(&mut self, n: usize) { self.write_u64(n as u64) }
        fn write_isize(&mut self, n: isize) { self.write_u64(n as i64 as u64) }
    }
}

impl<V: Hash> Aggregate<V> for Distinct {
    type State = Seen;
    type Law = Commutative;
    type Output = u64;

    inlined! {
        fn empty(&self) -> Seen { Seen::Listed(Vec::new()) }
        fn merge(&self, left: &mut Seen, right: Seen) { left.merge(right) }
        fn leaf(&self) -> Leaf { Leaf::ANY }
    }

    #[inline]
    fn add(&self, seen: &mut Seen, value: &V, _: u64) {
        let mut hasher = Portable(0);
        value.hash(&mut hasher);
        seen.add(hasher.finish());
    }

    fn output(&self, seen: Seen) -> Result<u64> {
        Ok(match seen {
            Seen::Listed(hashes) => hashes.len() as u64,
            Seen::Registers(all) => (estimate(&all).round() as u64).max(MOST_LISTED as u64 + 1),
        })
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Distinct");
    }

    fn digest_state(&self, seen: Seen) -> Option<u64> {
        Some(digest_at(0, &seen))
    }
}

/// Counts the different values exactly, and so keeps one of each. For more than fit in memory, count
/// the keys of a [`ByKey`](super::ByKey) that spills.
///
/// ```
/// # use mithra::prelude::*;
/// let visits = [("shop", "ann"), ("blog", "bob"), ("shop", "cy"), ("shop", "ann")];
/// assert_eq!(Job::over(&visits).aggregate(ByKey(ExactDistinct)).run(&Serial)?, [("blog", 1), ("shop", 2)]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ExactDistinct;

impl<V: Ord + Clone + Send> Aggregate<V> for ExactDistinct {
    type State = BTreeSet<V>;
    type Law = Commutative;
    type Output = u64;

    inlined! {
        fn empty(&self) -> BTreeSet<V> { BTreeSet::new() }
        fn output(&self, seen: BTreeSet<V>) -> Result<u64> { Ok(seen.len() as u64) }
        fn leaf(&self) -> Leaf { Leaf::ANY }
        fn digest_state(&self, seen: BTreeSet<V>) -> Option<u64> { Some(seen.len() as u64) }
    }

    #[inline]
    fn add(&self, seen: &mut BTreeSet<V>, value: &V, _: u64) {
        if !seen.contains(value) {
            seen.insert(value.clone());
        }
    }

    fn merge(&self, left: &mut BTreeSet<V>, mut right: BTreeSet<V>) {
        // `append` would build the larger set anew, however small the other.
        if left.len() < right.len() {
            std::mem::swap(left, &mut right);
        }
        left.extend(right);
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("ExactDistinct");
    }
}

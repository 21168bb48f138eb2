//! Quasi-random points in base 2, and their scramble.
//!
//! Inside, a coordinate's digits are held reversed, the first in bit 0. A carry then runs from
//! earlier digits to later ones, which is just what a nested scramble allows.

use std::fmt;
use std::sync::Arc;

use super::philox::{RoundKeys, philox};
use crate::error::{Error, Result};
use crate::math::lanes::Words;

/// Word 3 of the Philox counter that keys a scramble. No draw has it.
const SCRAMBLE_TAG: u64 = 2 << 28;

/// A digital sequence in base 2, such as Sobol's, in Gray-code order. Clones are cheap.
///
/// A kernel reads it with [`Tracer::point`](crate::Tracer::point).
///
/// ```
/// use mithra::random::DigitalNet;
///
/// let van_der_corput = DigitalNet::new([std::array::from_fn(|k| 1 << (63 - k))])?;
/// assert_eq!(van_der_corput.fraction(2, 0), Some(3 << 62));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct DigitalNet(Arc<[[u64; 64]]>);

impl DigitalNet {
    /// Takes each dimension's direction numbers, as fractions of 2^64.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there is no dimension.
    pub fn new(dimensions: impl IntoIterator<Item = [u64; 64]>) -> Result<Self> {
        let net =
            Self(dimensions.into_iter().map(|numbers| numbers.map(u64::reverse_bits)).collect());
        if net.0.is_empty() {
            Err(Error::invalid("dimensions", 0, "it must be at least 1"))
        } else {
            Ok(net)
        }
    }

    /// The number of dimensions.
    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// One coordinate of an unscrambled point, as a fraction of 2^64. Point 0 is the origin.
    pub fn fraction(&self, index: u64, dimension: usize) -> Option<u64> {
        (dimension < self.0.len()).then(|| digits(self, index, dimension).reverse_bits())
    }
}

impl fmt::Debug for DigitalNet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DigitalNet").field("dimensions", &self.0.len()).finish()
    }
}

/// A dimension's direction numbers, reversed.
#[inline]
pub fn directions(net: &DigitalNet, dimension: usize) -> &[u64; 64] {
    &net.0[dimension]
}

/// A coordinate's digits, reversed.
pub fn digits(net: &DigitalNet, index: u64, dimension: usize) -> u64 {
    let (mut gray, mut digits) = (index ^ index >> 1, 0);
    while gray != 0 {
        digits ^= net.0[dimension][gray.trailing_zeros() as usize];
        gray &= gray - 1;
    }
    digits
}

/// The keys of one dimension's scramble.
pub fn scramble_keys(seed: u64, dimension: usize) -> [u64; 2] {
    let keys = RoundKeys::new(seed);
    philox([dimension as u64, 0, 0, SCRAMBLE_TAG], |round, word| keys.0[round][word])
}

/// The fraction of reversed digits, scrambled in Owen's nested way if there are keys.
///
/// The first 32 digits go through a hash in which each is flipped by those before it, after Laine
/// and Karras (2011), with Vegdahl's (2021) multipliers. The hash's top half flips the rest.
#[inline(always)]
pub fn fraction<W: Words>(digits: W, keys: Option<[W; 2]>) -> W {
    #[inline(always)]
    fn mix<W: Words>(x: W, even: u64) -> W {
        x.xor(x.widening_mul(x.constant(even)))
    }

    let Some([first, second]) = keys else { return digits.reversed() };
    let x = mix(digits, 0x3D20_ADEA).plus(first).widening_mul(first.shr(32).or(first.constant(1)));
    let x = mix(mix(x, 0x0552_6C56).plus(second), 0x53A2_2864);
    x.xor(digits.and(digits.constant(u64::MAX << 32))).reversed()
}

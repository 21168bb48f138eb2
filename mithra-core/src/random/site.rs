//! Which block of Philox a draw comes from.

use super::philox::{RoundKeys, philox};
use super::transform::{Polar, fine_uniform, uniform};
use crate::math::scalar::{Lane, with_fma};

/// What a draw gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// A standard normal.
    Normal = 0,
    /// A uniform on (0, 1).
    Uniform = 1,
    /// An integer of 32 bits. Engines hold it as the bits of a float.
    Word = 2,
}

impl Distribution {
    pub(crate) const ALL: [Self; 3] = [Self::Normal, Self::Uniform, Self::Word];

    /// Its name in text and in stored forms.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Uniform => "uniform",
            Self::Word => "word",
        }
    }
}

/// Which four draws share a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Four neighbouring paths: a draw outside `repeat`.
    Paths = 0,
    /// Four consecutive steps of one path: a draw inside `repeat`, or in plain Rust.
    Steps = 1,
}

impl Sharing {
    pub(crate) const ALL: [Self; 2] = [Self::Paths, Self::Steps];
}

/// One place in a program that draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// What it gives.
    pub distribution: Distribution,
    /// How its draws fill blocks.
    pub sharing: Sharing,
    /// How many sites with the same distribution and sharing were traced before it.
    pub number: u32,
}

impl Site {
    /// Sites of one kind that the counter can tell apart.
    pub(crate) const LIMIT: u32 = 1 << 24;

    /// The steps that word 2 of the counter can tell apart. The laps that it makes go in word 3, above
    /// the number of the site.
    pub(crate) const LAP: u64 = 1 << 34;
    /// The place of those laps, which leaves room for 256.
    pub const LAP_SHIFT: u32 = 16;
    pub(crate) const MOST_STEPS: u64 = Self::LAP << 8;

    /// Words 2 and 3 of the counter of a block.
    #[inline]
    pub fn words(self, block: u64) -> [u32; 2] {
        [block as u32, self.tag() | u32::from((block >> 32) as u8) << Self::LAP_SHIFT]
    }

    /// Word 3 of the counter: the kind in the top byte, and the number below it.
    pub fn tag(self) -> u32 {
        (self.sharing as u32) << 28 | (self.distribution as u32) << 24 | self.number
    }

    /// The block that holds a draw, as words 0 and 1 of the counter together and its number, and
    /// the draw's place in it.
    #[inline]
    pub(crate) fn locate(self, path: u64, step: u64) -> ((u64, u64), usize) {
        match self.sharing {
            Sharing::Paths => ((path / 4, 0), path as usize % 4),
            Sharing::Steps => ((path, step / 4), step as usize % 4),
        }
    }

    /// The four draws of a block.
    #[inline]
    pub(crate) fn block<F: Scalar>(self, seed: u64, (path, block): (u64, u64)) -> [F; 4] {
        let (keys, [step, tag]) = (RoundKeys::new(seed), self.words(block));
        let counter = [path, path >> 32, step.into(), tag.into()];
        let [first, second] = philox(counter, |round, word| keys.0[round][word]);
        match self.distribution {
            Distribution::Uniform => {
                [first >> 32, first, second >> 32, second].map(|word| uniform(F::lane(word as u32)))
            }
            Distribution::Word => [first >> 32, first, second >> 32, second]
                .map(|word| F::from_bits(F::lane(word as u32))),
            Distribution::Normal => with_fma(
                #[inline(always)]
                || {
                    let ([a, b], [c, d]) = (F::normals(first), F::normals(second));
                    [a, b, c, d]
                },
            ),
        }
    }
}

/// One `f64` or `f32`, as the scalar evaluator and [`Draws`](super::Draws) hold it.
pub trait Scalar: Lane {
    /// A 32-bit word as a lane of this width.
    fn lane(word: u32) -> Self::Bits;
    /// The two normals of a 64-bit word.
    fn normals(word: u64) -> [Self; 2];
    /// The uniform of a 64-bit fraction.
    fn point(fraction: u64) -> Self;
}

impl Scalar for f64 {
    inlined! {
        fn lane(word: u32) -> u64 { word.into() }
        fn normals(word: u64) -> [f64; 2] { Polar::of_word(word).normals() }
        fn point(fraction: u64) -> f64 { fine_uniform(fraction) }
    }
}

impl Scalar for f32 {
    inlined! {
        fn lane(word: u32) -> u32 { word }
        fn normals(word: u64) -> [f32; 2] { Polar::of_halves((word >> 32) as u32, word as u32).normals() }
        fn point(fraction: u64) -> f32 { uniform((fraction >> 32) as u32) }
    }
}

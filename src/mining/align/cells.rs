//! Scores side by side, in the processor's own vectors.

use fearless_simd::prelude::*;

use super::{Scoring, batch, striped};
use crate::SimdLevel;

/// What a place past a sequence's end scores with any residue.
pub(super) const PADDING: i16 = -16_000;

/// A vector of `i16` or of `i32`.
pub(super) trait Cells<S: Simd>:
    SimdInt<S, Element: From<i16> + Into<i32> + TryFrom<i64> + Default>
{
    #[inline(always)]
    fn all(simd: S, score: i16) -> Self {
        Self::splat(simd, score.into())
    }
}

impl<S: Simd, V: SimdInt<S, Element: From<i16> + Into<i32> + TryFrom<i64> + Default>> Cells<S>
    for V
{
}

/// The best score of each query with each target, query by query.
pub(super) fn align(scoring: &Scoring, queries: &[&[u8]], targets: &[&[u8]]) -> Vec<u32> {
    let level = fearless_simd::Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    match (SimdLevel::current(), level.as_avx2(), level.as_avx512()) {
        (SimdLevel::Avx2, Some(simd), _) => return align_on(simd, scoring, queries, targets),
        (SimdLevel::Avx512, _, Some(simd)) => return align_on(simd, scoring, queries, targets),
        _ => {}
    }
    #[cfg(target_arch = "aarch64")]
    if let (SimdLevel::Neon, Some(simd)) = (SimdLevel::current(), level.as_neon()) {
        return align_on(simd, scoring, queries, targets);
    }
    align_on(fearless_simd::Fallback::new(), scoring, queries, targets)
}

/// Sixteen bits are tried first. A score cannot wrap before it has come within one match of their
/// limit, and if any does that, thirty-two are used.
fn align_on<S: Simd>(simd: S, scoring: &Scoring, queries: &[&[u8]], targets: &[&[u8]]) -> Vec<u32> {
    let limit = u32::from((i16::MAX - scoring.best()).unsigned_abs());
    let scores = match targets {
        [target] => striped::align::<S, S::i16s>(simd, scoring, queries, target, limit),
        _ => batch::align::<S, S::i16s>(simd, scoring, queries, targets, limit),
    };
    let wide = || match targets {
        [target] => striped::align::<S, S::i32s>(simd, scoring, queries, target, u32::MAX),
        _ => batch::align::<S, S::i32s>(simd, scoring, queries, targets, u32::MAX),
    };
    scores.or_else(wide).expect("a sequence is refused if its score could pass 31 bits")
}

/// The greatest of some scores, none of which is negative.
#[inline(always)]
pub(super) fn greatest<S: Simd, V: Cells<S>>(scores: V) -> u32 {
    scores.reduce_max().into() as u32
}

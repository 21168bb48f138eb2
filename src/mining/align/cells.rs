//! Scores side by side, in a form that the compiler turns into vectors.

pub(super) const LANES: usize = 32;

/// What a place past a sequence's end scores with any residue.
pub(super) const PADDING: i16 = -16_000;

/// `i16` or `i32`, whichever is sure to hold the scores.
pub(super) trait Score: Copy + Ord + From<i16> + Into<i32> {
    fn plus(self, other: Self) -> Self;
    /// The low bits of `score`.
    fn narrowed(score: i32) -> Self;
}

macro_rules! scores {
    ($($score:ty),*) => {$(
        impl Score for $score {
            // The bound on the scores rules out overflow, and a check would stop the vectoriser.
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn narrowed(score: i32) -> Self {
                score as Self
            }
        }
    )*};
}
scores!(i16, i32);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Cells<S>(pub(super) [S; LANES]);

impl<S: Score> Cells<S> {
    #[inline(always)]
    pub(super) fn all(score: i16) -> Self {
        Self([score.into(); LANES])
    }

    #[inline(always)]
    pub(super) fn plus(mut self, other: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane].plus(other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub(super) fn max(mut self, other: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane].max(other.0[lane]);
        }
        self
    }
}

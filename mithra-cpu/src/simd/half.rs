//! Half a quad of 64-bit lanes. Philox has four words, so with 16 registers a whole quad would spill.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Bits, Words};

use super::Level;

#[derive(Clone, Copy)]
pub(crate) struct Half<S: Level>(pub(crate) [S::u64s; 2]);

macro_rules! both {
    ($row:ident => $body:expr) => {
        Half(S::primitive(
            #[inline(always)]
            || {
                [
                    {
                        let $row = 0;
                        $body
                    },
                    {
                        let $row = 1;
                        $body
                    },
                ]
            },
        ))
    };
}

impl<S: Level> Bits for Half<S> {
    inlined! {
        fn constant(self, value: u64) -> Self { Self([S::u64s::splat(self.0[0].token(), value); 2]) }
        fn plus(self, other: Self) -> Self { both!(i => self.0[i] + other.0[i]) }
        fn minus(self, other: Self) -> Self { both!(i => self.0[i] - other.0[i]) }
        fn and(self, other: Self) -> Self { both!(i => self.0[i] & other.0[i]) }
        fn or(self, other: Self) -> Self { both!(i => self.0[i] | other.0[i]) }
        fn xor(self, other: Self) -> Self { both!(i => self.0[i] ^ other.0[i]) }
        fn shl(self, by: u32) -> Self { both!(i => self.0[i] << by) }
        fn shr(self, by: u32) -> Self { both!(i => self.0[i] >> by) }
    }
}

impl<S: Level> Words for Half<S> {
    inlined! {
        fn widening_mul(self, other: Self) -> Self { both!(i => self.0[i].token().widening_mul(self.0[i], other.0[i])) }
    }
}

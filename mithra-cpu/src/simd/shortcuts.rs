//! The few primitives that an instruction set does better than portable code, with the same bits.

use fearless_simd::prelude::*;
use mithra_core::plumbing::Table;

/// A SIMD token. The defaults are portable.
pub(crate) trait Level: Simd {
    /// Whether `scale_f64` and `scale_f32` are single instructions.
    const SCALES: bool = false;
    /// Whether it has 32 vector registers, and not 16.
    const ROOMY: bool = false;
    /// Whether its vectors are only arrays, so that a function may as well take a lane at a time.
    const SCALAR: bool = false;

    /// Runs one primitive on a quad. It is inlined only where that pays: otherwise the formulas
    /// take minutes to compile, and without optimisation they take megabytes of stack.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn primitive<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    inlined! {
        fn widening_mul(self, a: Self::u64s, b: Self::u64s) -> Self::u64s {
            (a & u64::from(u32::MAX)) * (b & u64::from(u32::MAX))
        }
        fn lookup_f64(self, table: &Table, index: Self::u64s) -> Self::f64s {
            Self::f64s::from_fn(self, |lane| table.doubles[index[lane] as usize & 7])
        }
        fn lookup_f32(self, table: &Table, index: Self::u32s) -> Self::f32s {
            Self::f32s::from_fn(self, |lane| table.singles[index[lane] as usize & 7])
        }
        fn raise_f64(self, x: Self::f64s, floor: Self::f64s) -> Self::f64s { x.simd_lt(floor).select(floor, x) }
        fn raise_f32(self, x: Self::f32s, floor: Self::f32s) -> Self::f32s { x.simd_lt(floor).select(floor, x) }
        fn lower_f64(self, x: Self::f64s, ceiling: Self::f64s) -> Self::f64s { ceiling.simd_lt(x).select(ceiling, x) }
        fn lower_f32(self, x: Self::f32s, ceiling: Self::f32s) -> Self::f32s { ceiling.simd_lt(x).select(ceiling, x) }
        fn abreast_f64(self, rows: [Self::f64s; 4]) -> [Self::f64s; 4] { rows }
        fn abreast_f32(self, rows: [Self::f32s; 4]) -> [Self::f32s; 4] { rows }
        fn scale_f64(self, _: Self::f64s, _: Self::f64s) -> Self::f64s {
            unreachable!("this level scales in halves")
        }
        fn scale_f32(self, _: Self::f32s, _: Self::f32s) -> Self::f32s {
            unreachable!("this level scales in halves")
        }
    }
}

impl Level for fearless_simd::Fallback {
    const SCALAR: bool = true;

    #[inline(never)]
    fn primitive<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[cfg(target_arch = "aarch64")]
impl Level for fearless_simd::Neon {}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86 {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::*;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;

    use fearless_simd::*;

    use super::Table;

    /// Writes methods whose bodies may use their token's intrinsics.
    macro_rules! intrinsics {
        ($level:ident $token:ident: $(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty { $($body:tt)* })*) => {$(
            #[inline(always)]
            fn $name(self, $($arg: $type),*) -> $result {
                kernel!(
                    #[inline(always)]
                    fn run($token: $level, $($arg: $type),*) -> $result { $($body)* }
                );
                run(self, $($arg),*)
            }
        )*};
    }

    /// x86 gives the second operand on a tie or a NaN, which is just what these must do.
    macro_rules! bounds {
        ($level:ident: $($name:ident $vector:ident $intrinsic:ident),*) => {$(
            intrinsics! { $level token:
                fn $name(x: $vector<$level>, bound: $vector<$level>) -> $vector<$level> {
                    $intrinsic(bound.into(), x.into()).simd_into(token)
                }
            }
        )*};
    }

    /// To save registers, LLVM would finish one row of a polynomial before it starts the next, and
    /// the processor would wait on each step. It cannot, past a point that needs all four.
    macro_rules! abreast {
        ($level:ident $class:ident: $($name:ident $vector:ident $raw:ident),*) => {$(
            intrinsics! { $level token:
                fn $name(rows: [$vector<$level>; 4]) -> [$vector<$level>; 4] {
                    let [mut a, mut b, mut c, mut d]: [$raw; 4] = [rows[0].into(), rows[1].into(), rows[2].into(), rows[3].into()];
                    #[allow(unsafe_code, reason = "only assembly can hold the order of instructions")]
                    // SAFETY: it is a comment, and so leaves every register as it is.
                    unsafe {
                        std::arch::asm!(
                            "/* {} {} {} {} */",
                            inout($class) a, inout($class) b, inout($class) c, inout($class) d,
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                    [a.simd_into(token), b.simd_into(token), c.simd_into(token), d.simd_into(token)]
                }
            }
        )*};
    }

    impl super::Level for Avx2 {
        abreast!(Avx2 ymm_reg: abreast_f64 f64x4 __m256d, abreast_f32 f32x8 __m256);
        bounds!(Avx2: raise_f64 f64x4 _mm256_max_pd, raise_f32 f32x8 _mm256_max_ps);
        bounds!(Avx2: lower_f64 f64x4 _mm256_min_pd, lower_f32 f32x8 _mm256_min_ps);

        intrinsics! { Avx2 token:
            fn widening_mul(a: u64x4<Avx2>, b: u64x4<Avx2>) -> u64x4<Avx2> {
                _mm256_mul_epu32(a.into(), b.into()).simd_into(token)
            }

            fn lookup_f64(table: &Table, index: u64x4<Avx2>) -> f64x4<Avx2> {
                // Eight doubles are two tables of eight words.
                let index = _mm256_shuffle_epi32::<0b1010_0000>(index.into());
                let low = _mm256_permutevar8x32_epi32(u32x8::simd_from(token, table.low_halves).into(), index);
                let high = _mm256_permutevar8x32_epi32(u32x8::simd_from(token, table.high_halves).into(), index);
                _mm256_castsi256_pd(_mm256_blend_epi32::<0b1010_1010>(low, high)).simd_into(token)
            }

            fn lookup_f32(table: &Table, index: u32x8<Avx2>) -> f32x8<Avx2> {
                _mm256_permutevar8x32_ps(f32x8::simd_from(token, table.singles).into(), index.into()).simd_into(token)
            }
        }
    }

    impl super::Level for Avx512 {
        const SCALES: bool = true;
        const ROOMY: bool = true;

        abreast!(Avx512 zmm_reg: abreast_f64 f64x8 __m512d, abreast_f32 f32x16 __m512);
        bounds!(Avx512: raise_f64 f64x8 _mm512_max_pd, raise_f32 f32x16 _mm512_max_ps);
        bounds!(Avx512: lower_f64 f64x8 _mm512_min_pd, lower_f32 f32x16 _mm512_min_ps);

        intrinsics! { Avx512 token:
            fn widening_mul(a: u64x8<Avx512>, b: u64x8<Avx512>) -> u64x8<Avx512> {
                _mm512_mul_epu32(a.into(), b.into()).simd_into(token)
            }

            fn lookup_f64(table: &Table, index: u64x8<Avx512>) -> f64x8<Avx512> {
                _mm512_permutexvar_pd(index.into(), f64x8::simd_from(token, table.doubles).into()).simd_into(token)
            }

            fn lookup_f32(table: &Table, index: u32x16<Avx512>) -> f32x16<Avx512> {
                let twice = _mm512_broadcast_f32x8(f32x8::simd_from(token, table.singles).into());
                _mm512_permutexvar_ps(index.into(), twice).simd_into(token)
            }

            fn scale_f64(x: f64x8<Avx512>, exponent: f64x8<Avx512>) -> f64x8<Avx512> {
                _mm512_scalef_pd(x.into(), exponent.into()).simd_into(token)
            }

            fn scale_f32(x: f32x16<Avx512>, exponent: f32x16<Avx512>) -> f32x16<Avx512> {
                _mm512_scalef_ps(x.into(), exponent.into()).simd_into(token)
            }
        }
    }
}

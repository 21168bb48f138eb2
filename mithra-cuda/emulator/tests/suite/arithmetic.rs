//! Edge cases of single instructions, with the answers that the PTX manual prescribes.

use crate::gpu::run;

/// Checks the bits that each instruction leaves in its first operand.
fn check(cases: &[(&str, u64)]) {
    for &(instruction, expected) in cases {
        let widen = match &instruction[instruction.find('%').unwrap()..][..2] {
            "%r" => "cvt.u64.u32 %d0, %r0;",
            "%f" => "mov.b32 %r0, %f0; cvt.u64.u32 %d0, %r0;",
            "%x" => "mov.b64 %d0, %x0;",
            "%p" => "selp.b64 %d0, 1, 0, %p0;",
            _ => "",
        };
        let results = run(1, &format!("{instruction}; {widen} st.global.b64 [%out], %d0;"));
        assert_eq!(results, Ok(vec![expected]), "{instruction}");
    }
}

#[test]
fn shift_counts_clamp_at_the_width() {
    check(&[
        ("shl.b32 %r0, 1, 31", 0x8000_0000),
        ("shl.b32 %r0, 1, 32", 0),
        ("shl.b64 %d0, 1, 64", 0),
        ("shr.u32 %r0, -1, 33", 0),
        ("shr.b64 %d0, -1, 65", 0),
        ("shr.s32 %r0, -8, 1", 0xffff_fffc),
        ("shr.s32 %r0, -8, 200", 0xffff_ffff),
        ("shr.s64 %d0, -8, 64", u64::MAX),
    ]);
}

#[test]
fn integers_wrap_and_respect_signedness() {
    check(&[
        ("add.u32 %r0, 0xffffffff, 2", 1),
        ("sub.u64 %d0, 0, 1", u64::MAX),
        ("mul.hi.u32 %r0, -1, -1", 0xffff_fffe),
        ("mul.hi.s32 %r0, -1, 5", 0xffff_ffff),
        ("mul.hi.u64 %d0, -1, 5", 4),
        ("mul.hi.s64 %d0, -1, 5", u64::MAX),
        ("mul.wide.u32 %d0, -1, 2", 0x1_ffff_fffe),
        ("mul.wide.s32 %d0, -1, 2", u64::MAX - 1),
        ("mad.wide.u32 %d0, -1, 2, 2", 1 << 33),
        ("mad.lo.s32 %r0, -3, 4, 13", 1),
        ("min.s32 %r0, -1, 1", 0xffff_ffff),
        ("min.u32 %r0, -1, 1", 1),
        ("max.s64 %d0, -1, 010", 8),
        ("popc.b64 %r0, -1", 64),
        ("brev.b32 %r0, 0x00000013", 0xC800_0000),
        ("not.b32 %r0, 1", 0xffff_fffe),
        ("cvt.u64.s32 %d0, -1", u64::MAX),
        ("cvt.s64.u32 %d0, -1", 0xffff_ffff),
        ("cvt.u32.u64 %r0, 0x500000003", 3),
        ("setp.lt.s32 %p0, -1, 0", 1),
        ("setp.lt.u64 %p0, -1, 0", 0),
    ]);
}

#[test]
fn floats_saturate_to_integers_and_nan_depends_on_the_types() {
    check(&[
        ("cvt.rzi.u32.f32 %r0, 0f7FC00000", 0),
        ("cvt.rzi.u64.f32 %d0, 0f7FC00000", 1 << 63),
        ("cvt.rzi.u32.f64 %r0, 0d7FF8000000000000", 1 << 31),
        ("cvt.rzi.u64.f64 %d0, 0d7FF8000000000000", 1 << 63),
        ("cvt.rzi.u32.f32 %r0, 0fC0000000", 0),
        ("cvt.rzi.u32.f64 %r0, 0d41F0000000000000", 0xffff_ffff),
        ("cvt.rzi.u64.f32 %d0, 0f7F800000", u64::MAX),
        ("cvt.rzi.s32.f32 %r0, 0fFF800000", 1 << 31),
    ]);
}

#[test]
fn results_round_once_to_even() {
    check(&[
        ("cvt.rni.f32.f32 %f0, 0f40200000", 0x4000_0000),
        ("cvt.rni.f32.f32 %f0, 0fBF000000", 0x8000_0000),
        ("cvt.rmi.f32.f32 %f0, 0f80000001", 0xbf80_0000),
        // 2^63 + 2^39 + 1 would be a tie if it were first rounded to a double.
        ("cvt.rn.f32.u64 %f0, 0x8000008000000001", 0x5f00_0001),
        ("cvt.rn.f64.u64 %x0, -1", 0x43f0 << 48),
        // (1 + e)(1 - e) - 1 is -e^2, which an unfused product would lose.
        ("fma.rn.f32 %f0, 0f3F800001, 0f3F7FFFFE, 0fBF800000", 0xa880_0000),
        ("mul.rn.f32 %f0, 0f00000003, 0f3F000000", 2),
        ("sqrt.rn.f32 %f0, 0f80000000", 0x8000_0000),
        ("neg.f64 %x0, 0d0000000000000000", 1 << 63),
    ]);
}

#[test]
fn single_nans_are_canonical_and_double_nans_keep_their_payload() {
    check(&[
        ("div.rn.f32 %f0, 0f00000000, 0f00000000", 0x7fff_ffff),
        ("add.rn.f32 %f0, 0fFFC00123, 0f00000000", 0x7fff_ffff),
        ("neg.f32 %f0, 0f7FC00000", 0x7fff_ffff),
        ("mov.f32 %f0, 0f7F800001", 0x7f80_0001),
        ("sqrt.rn.f64 %x0, 0dBFF0000000000000", 0xfff8 << 48),
        ("mul.rn.f64 %x0, 0d7FF0000000000005, 0d0000000000000000", 0x7ff8 << 48 | 5),
        ("abs.f64 %x0, 0dFFF8000000000000", 0xfff8 << 48),
    ]);
}

#[test]
fn float_comparisons_follow_their_truth_tables() {
    // The columns are 0 against 1, against -0, against -1 and against NaN.
    let others = ["0f3F800000", "0f80000000", "0fBF800000", "0f7FC00000"];
    let tables = "eq:0100 ne:1010 lt:1000 le:1100 gt:0010 ge:0110 num:1110 \
        equ:0101 neu:1011 ltu:1001 leu:1101 gtu:0011 geu:0111 nan:0001";
    for (relation, row) in tables.split(' ').map(|table| table.split_once(':').unwrap()) {
        for (other, holds) in others.iter().zip(row.chars()) {
            check(&[(
                &format!("setp.{relation}.f32 %p0, 0f00000000, {other}"),
                (holds == '1').into(),
            )]);
        }
    }
}

//! Kernels that misuse memory or registers, and their well-behaved counterparts.

use std::os::unix::process::ExitStatusExt;

use crate::gpu::run;
use crate::isolation::{all_trap, in_child};

#[test]
fn a_violation_aborts_and_quotes_its_line() {
    let body = || drop(run(1, "st.global.u32 [%out], %r1;"));
    let Some(output) = in_child(&[("LENIENT", "")], body) else { return };
    assert_eq!(output.status.signal(), Some(6));
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(errors.contains("line 10 `st.global.u32 [%out], %r1;`"), "{errors}");
}

#[test]
fn accesses_out_of_bounds_trap() {
    let bodies = [
        "st.global.u32 [%out+8], 1;",
        "st.global.u32 [%out+-4], 1;",
        "ld.shared.u32 %r0, [tile+256];",
        "ld.shared.u32 %r0, [loose+-4];",
        "mov.u32 %r0, own; st.shared.u32 [%r0], 1;",
        "st.local.u64 [own+16], 1;",
        "ld.param.u32 %r0, [args+8];",
    ];
    all_trap(&bodies.map(|body| (body, 700, "out of bounds")));
}

#[test]
fn misaligned_accesses_trap() {
    let bodies = [
        "st.global.u32 [%out+2], 1;",
        "st.shared.u64 [tile+4], 1;",
        "st.shared.u64 [loose], 1;",
        "st.local.u64 [own+4], 1;",
        "ld.param.u32 %r0, [args+1];",
    ];
    all_trap(&bodies.map(|body| (body, 716, "misaligned")));
}

#[test]
fn uninitialised_reads_trap() {
    all_trap(&[
        ("st.global.u32 [%out], 1; ld.global.u64 %d0, [%out];", 719, "uninitialised Global"),
        ("red.global.add.u64 [%out], 1;", 719, "uninitialised Global"),
        ("ld.shared.u32 %r0, [tile];", 719, "uninitialised Shared"),
        ("red.shared.add.u32 [tile], 1;", 719, "uninitialised Shared"),
        ("st.local.u32 [own], 1; ld.local.u64 %d0, [own];", 719, "uninitialised Local"),
        ("@%p1 ret;", 719, "uninitialised register %p1"),
        ("setp.ne.u32 %p0, %t, 40; @%p0 mov.u32 %r0, 1; not.b32 %r1, %r0;", 719, "thread 40"),
    ]);
}

/// Thread `writer` stores to shared memory and thread 0 loads from it, around `between`.
fn hand_over(writer: u32, between: &str) -> String {
    format!(
        "setp.eq.u32 %p0, %t, {writer}; setp.eq.u32 %p1, %t, 0; setp.lt.u32 %p2, %t, 2;
        @%p0 st.shared.u64 [tile], 7; {between}
        @%p1 ld.shared.u64 %d0, [tile]; @%p1 st.global.u64 [%out], %d0;"
    )
}

#[test]
fn shared_races_trap() {
    let first = "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [tile], 0; bar.sync 0;";
    let other_warp = "setp.eq.u32 %p1, %t, 32; setp.lt.u32 %p2, %t, 32;";
    let bodies = [
        "st.shared.u32 [tile], 1;".to_string(),
        hand_over(1, ""),
        hand_over(1, "@%p2 shfl.sync.idx.b32 %r0, %t, 0, 31, 3;"),
        hand_over(2, "@%p2 bar.warp.sync 3;"),
        format!("{first} ld.shared.u32 %r0, [tile]; @%p0 st.shared.u32 [tile], 1;"),
        format!("{first} red.shared.add.u32 [tile], 1; ld.shared.u32 %r0, [tile];"),
        format!(
            "{other_warp} {first} @%p0 st.shared.u32 [tile], 1; @%p2 bar.warp.sync -1;
            @%p1 ld.shared.u32 %r0, [tile];"
        ),
    ];
    all_trap(&bodies.each_ref().map(|body| (body.as_str(), 719, "shared-memory race")));
}

#[test]
fn barriers_order_shared_accesses() {
    for (writer, barrier) in
        [(63, "bar.sync 0;"), (31, "bar.warp.sync -1;"), (1, "@%p2 bar.warp.sync 3;")]
    {
        assert_eq!(run(64, &hand_over(writer, barrier)).unwrap()[0], 7);
    }
}

#[test]
fn atomics_see_each_other() {
    let results = run(
        64,
        "setp.eq.u32 %p0, %t, 0; cvt.u64.u32 %d0, %t; shl.b64 %d1, 1, %t;
        @%p0 st.shared.v2.u32 [tile], {0, 0}; @%p0 st.shared.u64 [tile+8], 0;
        @%p0 st.shared.u64 [tile+16], 99; @%p0 st.shared.u64 [tile+24], 0; bar.sync 0;
        red.shared.or.b64 [tile], %d1; red.shared.max.u64 [tile+8], %d0;
        red.shared.min.u64 [tile+16], %d0;
        atom.shared.cas.b64 %d2, [tile+24], 0, 5; st.global.u64 [%out], %d2; bar.sync 0;
        @!%p0 ret;
        ld.shared.u64 %d3, [tile]; ld.shared.u64 %d4, [tile+8]; ld.shared.u64 %d5, [tile+16];
        xor.b64 %d3, %d3, %d4; xor.b64 %d3, %d3, %d5; red.global.add.u64 [%out], %d3;",
    );
    assert_eq!(results.unwrap(), [vec![!63], vec![5; 63]].concat());
}

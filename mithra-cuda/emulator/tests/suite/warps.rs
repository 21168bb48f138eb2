//! Divergence, reconvergence and the instructions that synchronise threads.

use crate::gpu::run;
use crate::isolation::all_trap;

const STORE: &str = "cvt.u64.u32 %d0, %r0; st.global.u64 [%out], %d0;";

fn check(body: &str, expected: impl Fn(u64) -> u64) {
    assert_eq!(run(32, &format!("{body} {STORE}")), Ok((0..32).map(expected).collect()), "{body}");
}

#[test]
fn shuffles_out_of_range_keep_their_own_value() {
    check("shfl.sync.down.b32 %r0, %t, 3, 31, -1;", |t| if t < 29 { t + 3 } else { t });
    check("shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1;", |t| if t % 8 < 5 { t + 3 } else { t });
    check("shfl.sync.up.b32 %r0, %t, 3, 0, -1;", |t| if t < 3 { t } else { t - 3 });
    check("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", |t| t ^ 5);
    check("shfl.sync.idx.b32 %r0, %t, 34, 0x101f, -1;", |t| t / 16 * 16 + 2);
    check("shfl.sync.bfly.b32 %r0, %t, 5, 0, -1;", |t| if t == 5 { 0 } else { t });
}

#[test]
fn teams_of_one_warp_match_separately() {
    let teams = "setp.lt.u32 %p0, %t, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p0;";
    check(&format!("{teams} and.b32 %r2, %t, 1; match.any.sync.b32 %r0, %r2, %r1;"), |t| {
        0x5555 << (t / 16 * 16 + t % 2)
    });
    check(&format!("{teams} vote.sync.ballot.b32 %r0, %p0, -1;"), |_| 0xffff);
    check("mov.u32 %r0, %lanemask_lt;", |t| (1 << t) - 1);
}

#[test]
fn a_shuffle_waits_for_a_loop_that_is_later_in_the_text() {
    let body = "mov.u32 %r1, 0; bra check;
        step: add.u32 %r1, %r1, 1; bra check;
        join: shfl.sync.bfly.b32 %r0, %r1, 31, 31, -1; bra done;
        check: setp.eq.u32 %p0, %r1, %t; @%p0 bra join; bra step;
        done:";
    check(body, |t| 31 - t);
}

#[test]
fn a_spinning_thread_does_not_starve_its_own_warp() {
    let body = "setp.eq.u32 %p0, %t, 31; @%p0 st.shared.u32 [tile], 0; bar.sync 0; @%p0 bra set;
        spin: ld.volatile.shared.u32 %r0, [tile]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;
        set: mov.u32 %r0, 9; st.volatile.shared.u32 [tile], %r0;";
    check(body, |_| 9);
}

#[test]
fn divergent_synchronisation_traps() {
    let low = |rest| format!("setp.lt.u32 %p0, %t, 8; {rest}");
    all_trap(&[
        (&low("@%p0 bar.sync 0;"), 719, "only 8 of 48"),
        (&low("@%p0 ret; bar.sync 0;"), 719, "only 40 of 48"),
        (&low("@%p0 bar.sync 0; @!%p0 bar.sync 0;"), 719, "divergent barrier"),
        (&low("@%p0 bra.uni end; end:"), 719, "divergent bra.uni"),
        (&low("@%p0 ret; bar.warp.sync -1;"), 719, "exited or are absent (0xff)"),
        ("bar.warp.sync -1;", 719, "exited or are absent (0xffff0000)"),
        (&low("@%p0 match.any.sync.b32 %r0, %t, 0xfff;"), 719, "never arrive"),
        (&low("@%p0 bar.warp.sync 0xf;"), 719, "leaves out"),
        (
            &low("@!%p0 ret; shfl.sync.down.b32 %r0, %t, 1, 31, 0xff; not.b32 %r0, %r0;"),
            719,
            "uninitialised register %r0",
        ),
    ]);
}

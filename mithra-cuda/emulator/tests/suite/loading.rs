//! PTX that is rejected when its module is loaded.

use crate::gpu::{context, load, module_text};
use crate::isolation::violates;

#[test]
fn bad_instructions_are_rejected_with_their_line() {
    let cases = [
        ("frob.u32 %r0, 1;", "unknown"),
        ("add.sat.u32 %r0, 1, 1;", "unknown"),
        ("add.f64 %x0, %x1, %x2;", "unknown"),
        ("add.b32 %r0, 1, 1;", "unknown"),
        ("and.u32 %r0, 1, 1;", "unknown"),
        ("shl.u32 %r0, 1, 1;", "unknown"),
        ("div.approx.f32 %f0, %f1, %f2;", "unknown"),
        ("rcp.approx.ftz.f64 %x0, %x1;", "unknown"),
        ("cvt.f32.f64 %f0, %x0;", "unknown"),
        ("cvt.rn.f64.f32 %x0, %f0;", "unknown"),
        ("setp.lt.b32 %p0, 1, 2;", "unknown"),
        ("selp.pred %p0, %p1, %p2, %p3;", "unknown"),
        ("atom.global.or.u32 %r0, [%out], 1;", "unknown"),
        ("red.global.cas.b32 [%out], 1, 2;", "unknown"),
        ("mov.u32 %r9, 1;", "not declared"),
        ("add.u32 %r0, %tid.x, 1;", "not declared"),
        (".reg .b32 %r3;", "declared twice"),
        ("add.u32 %r0, %d0, 1;", "type mismatch"),
        ("add.u32 %r0, %f0, 1;", "type mismatch"),
        ("shl.b64 %d0, %d0, %d1;", "type mismatch"),
        ("mov.f32 %f0, 1;", "type mismatch"),
        ("mov.f64 %x0, 0f00000000;", "type mismatch"),
        ("mov.u32 %r0, 0x100000000;", "type mismatch"),
        ("@%r0 ret;", "type mismatch"),
        ("ld.global.u32 %r0, [%r1];", "type mismatch"),
        ("ld.local.u32 %r0, [tile];", "type mismatch"),
        ("add.u32 %r0, 1;", "expected `,`"),
        ("bra nowhere;", "undefined label"),
        ("again: again:", "defined twice"),
        ("test:", "defined twice"),
        ("tile:", "defined twice"),
        ("// \u{3c0}", "ASCII"),
        (".shared .align 8 .b8 big[48881];", "the limit is 49152"),
    ];
    violates(&cases.map(|case| case.1), || {
        context(0);
        for (body, phrase) in cases {
            let (code, log) = load(&module_text(body)).unwrap_err();
            assert!(code == 218 && log.contains("line 10 ") && log.contains(phrase), "{log}");
        }
    });
}

#[test]
fn bad_headers_are_rejected() {
    let cases = [
        ("args[8]", "args[4097]", "the limit is 4096"),
        ("sm_70", "sm_80", "must be sm_70 or sm_75"),
        ("6.3", "5.0", "needs a version"),
        ("[8])", "[8]) .maxntid 32 .reqntid 32", "only one of"),
    ];
    violates(&cases.map(|case| case.2), || {
        context(0);
        for (good, bad, _) in cases {
            assert_eq!(load(&module_text("").replace(good, bad)).unwrap_err().0, 218);
        }
    });
}

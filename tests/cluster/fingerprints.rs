//! A kernel is known by what its outputs mean, and by nothing else.

use mithra::prelude::*;
use mithra::{Defect, Partial, Tracer};

use crate::assert_refused;

type Body = fn(&Tracer) -> Var;

/// Has the second kernel take up work of the first.
fn resume(first: Body, second: Body) -> mithra::Result<mithra::Report> {
    let job = |end, body| Job::over(0..end).apply(Kernel::trace(body).unwrap()).aggregate(Sum);
    let mut partial = Partial::new();
    job(8, first).resume(&Serial, &mut partial, &Control::new())?;
    job(16, second).resume(&Serial, &mut partial, &Control::new())
}

#[test]
fn order_names_dead_code_and_calls_do_not_move_a_fingerprint() {
    let plain: Body = |k| {
        let (a, b) = (k.table("a", &[1.0, 2.0]).get(k.uniform()), k.table("b", &[3.0]).get(0.0));
        let [sum, top] =
            k.repeat(3, [a, b], |[sum, top], step| [sum + step.exp(), top.max(k.normal())]);
        sum.sin() / top.cos()
    };
    let rewritten: Body = |k| {
        let _ = (k.array(5).get(k.index()), k.table("unused", &[9.0]), k.param("idle", 1.0));
        let (b, a) = (k.param("b", 1.5) * 2.0, k.table("other", &[1.0, 2.0]).get(k.uniform()));
        let (top, _, sum) = k.repeat(3, (b, b, a), |(top, dead, sum), step| {
            (top.max(k.normal()), dead + top, sum + step.exp().frozen())
        });
        let cosine = top.cos();
        sum.sin() / cosine
    };
    let called: Body = |k| {
        let inner = Kernel::trace(|k| {
            let first = [k.table("a", &[1.0, 2.0]).get(k.uniform()), Var::from(3.0)];
            k.repeat(3, first, |[sum, top], step| [sum + step.exp(), top.max(k.normal())])
        });
        let ends = k.call(&inner.unwrap());
        ends[0].sin() / ends[1].cos()
    };
    for other in [rewritten, called] {
        assert_eq!(resume(plain, other).unwrap().positions, 8);
    }
}

#[test]
fn kernels_that_differ_only_in_their_wiring_are_told_apart() {
    fn state(k: &Tracer, next: fn([Var; 2]) -> [Var; 2]) -> Var {
        let [a, b] = k.repeat(3, [k.index(); 2], |state, _| next(state));
        a / b
    }
    fn nested(k: &Tracer, steps: [u32; 2], pick: usize) -> Var {
        k.repeat(steps[0], k.index(), |x, i| k.repeat(steps[1], x, |x, j| x.sin() - [i, j][pick]))
    }
    fn draw(k: &Tracer, inside: bool) -> Var {
        k.repeat(2, k.index(), |x, _| {
            let outer = (!inside).then(|| k.normal());
            k.repeat(2, x, |x, _| x + outer.unwrap_or_else(|| k.normal()))
        })
    }
    fn load(k: &Tracer, early: bool, fresh: bool) -> Var {
        let kept = k.array(1);
        k.repeat(2, k.index(), |x, _| {
            let array = if fresh { k.array(1) } else { kept };
            let before = array.get(0.0);
            array.set(0.0, x);
            x + if early { before } else { array.get(0.0) }
        })
    }
    let shapes: [[Body; 2]; 8] = [
        [|k| k.normal() - k.uniform(), |k| k.uniform() - k.normal()],
        [|k| k.index() * k.normal() + 1.0, |k| (k.index() * k.normal()).frozen() + 1.0],
        [|k| state(k, |[a, b]| [a.sin(), b.cos()]), |k| state(k, |[a, b]| [b.sin(), a.cos()])],
        [|k| nested(k, [2, 3], 0), |k| nested(k, [3, 2], 0)],
        [|k| nested(k, [2, 2], 0), |k| nested(k, [2, 2], 1)],
        [|k| draw(k, false), |k| draw(k, true)],
        [|k| load(k, true, false), |k| load(k, false, false)],
        [|k| load(k, true, false), |k| load(k, true, true)],
    ];
    for [one, other] in shapes {
        assert_refused(resume(one, other), Defect::OtherJob, "its kernel");
    }
    let numbers: [[Body; 2]; 2] = [
        [|k| k.index().clamp(1.0, 2.0), |k| k.index().clamp(2.0, 1.0)],
        [|k| k.table("t", &[1.0]).get(k.uniform()), |k| k.table("t", &[2.0]).get(k.uniform())],
    ];
    for [one, other] in numbers {
        assert_refused(resume(one, other), Defect::OtherJob, "its parameters");
    }
}

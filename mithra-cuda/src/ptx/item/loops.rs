//! Loops and branches, and a thread that takes its next item while others are still in theirs.

use std::collections::HashMap;

use mithra_core::Precision;
use mithra_core::plumbing::{Bits, Carried, Id, Loop, Mask, Op, Statement};

use super::{Item, Items};
use crate::ptx::draws::Step;
use crate::ptx::lanes::Real;
use crate::ptx::value::{F32, F64, Pred, U32, Value};
use crate::ptx::{Cost, LIGHT};

/// A thread's place in a loop that it may leave.
#[derive(Clone, Copy)]
struct Progress<'a> {
    step: Value<'a, U32>,
    goes_on: Value<'a, Pred>,
}

impl<'a> Items<'a> {
    /// The loop, and its place in the program, in which the threads of a warp would wait longest for
    /// each other.
    fn straggling(&self) -> Option<(usize, &'a Loop)> {
        let program = &self.launch.kernel.program;
        let loops =
            program.body.iter().enumerate().filter_map(|(place, statement)| match statement {
                Statement::Repeat(inner) if inner.conditions().count() == 2 => Some((place, inner)),
                _ => None,
            });
        // One with a low cap, as a distribution's is, has no long tail.
        loops
            .filter(|(_, inner)| inner.steps > 128)
            .max_by_key(|(_, inner)| Cost::of(program, &inner.body).most)
    }

    pub(in crate::ptx) fn straggle(&self) -> bool {
        self.straggling().is_some()
    }

    /// Where they [`straggle`](Self::straggle): runs `count` items from `first`, and calls `take` with
    /// each one's number and outputs. After every four steps, a thread whose item has ended takes its
    /// next, so the warp's threads always start a block of draws together.
    pub(in crate::ptx) fn run_in_turn(
        &self,
        rows: [Value<'a, U32>; 2],
        take: impl FnOnce(Value<'a, U32>, Vec<Value<'a, F64>>),
    ) {
        match self.launch.kernel.precision {
            Precision::F32 => self.refill::<F32>(rows, take),
            _ => self.refill::<F64>(rows, take),
        }
    }

    fn refill<R: Real>(
        &self,
        [first, count]: [Value<'a, U32>; 2],
        take: impl FnOnce(Value<'a, U32>, Vec<Value<'a, F64>>),
    ) {
        let (code, body, mut blocks) =
            (self.code, &self.launch.kernel.program.body, HashMap::new());
        let ((place, inner), outside) =
            (self.straggling().expect("they straggle"), Step::first(code));
        let done = code.int(0).variable();
        let progress = Progress { step: code.register(), goes_on: count.below(done).variable() };
        code.loop_while(
            || done.below(count),
            || {
                let mut item = Item::<R>::new(self, first.plus(done), &mut blocks);
                code.when(progress.goes_on.not(), || {
                    item.block(&body[..place], outside);
                    item.enter(inner, progress);
                });
                code.loop_until(|leave| {
                    leave(progress.goes_on.not());
                    item.go_on(inner, outside.times(inner.stride()), progress);
                    leave(progress.step.any(3).not());
                });
                code.when(progress.goes_on.not(), || {
                    item.block(&body[place + 1..], outside);
                    take(done, item.outputs());
                    done.set(done.plus(code.int(1)));
                });
            },
        );
    }
}

impl<'a, R: Real> Item<'a, '_, R> {
    /// Gives each of `ids` one new register that holds the value of `from`.
    fn copy(&mut self, ids: [Id; 2], from: Id) {
        if self.is_integer(from) {
            let register = self.integer(from).variable();
            self.integers.extend(ids.map(|id| (id, register)));
        } else {
            let register = self.get(from).variable();
            self.values.extend(ids.map(|id| (id, register)));
        }
    }

    fn begin(&mut self, inner: &Loop) {
        inner.carried.iter().for_each(|part| self.copy([part.current, part.last], part.initial));
    }

    /// One step. `first` is that of the random stream at the loop's start. It gives whether to go on.
    fn turn(
        &mut self,
        inner: &Loop,
        first: Step<'a>,
        step: Value<'a, U32>,
    ) -> Option<Value<'a, Pred>> {
        self.steps.insert(inner.step, step);
        self.values.insert(inner.step, step.rounded());
        self.block(&inner.body, first.plus(step));
        let again = inner.conditions().nth(1).map(|again| self.holds(again));
        // All of the state moves at once, so it is all read first.
        let (integers, numbers): (Vec<_>, Vec<_>) =
            inner.carried.iter().partition(|part| self.is_integer(part.current));
        let integers = Vec::from_iter(integers.iter().map(|part: &&Carried| {
            (self.integer(part.current), self.integer(part.next).variable())
        }));
        let numbers = Vec::from_iter(
            numbers.iter().map(|part| (self.get(part.current), self.get(part.next).variable())),
        );
        integers.into_iter().for_each(|(current, next)| current.set(next));
        numbers.into_iter().for_each(|(current, next)| current.set(next));
        again
    }

    fn enter(&mut self, inner: &Loop, Progress { step, goes_on }: Progress<'a>) {
        self.begin(inner);
        step.set(step.constant(0));
        inner.conditions().take(1).for_each(|enter| goes_on.set(self.holds(enter)));
    }

    fn go_on(&mut self, inner: &Loop, first: Step<'a>, Progress { step, goes_on }: Progress<'a>) {
        let again = self.turn(inner, first, step).expect("it is no branch");
        step.set(step.plus(step.constant(1)));
        goes_on.set(Mask::and(again, step.below(step.constant(inner.steps.into()))));
    }

    pub(super) fn repeat(&mut self, inner: &Loop, outer: Step<'a>) {
        let (code, first) = (self.items.code, outer.times(inner.stride()));
        let steps = code.int(inner.steps.into());
        if inner.conditions().count() == 2 {
            let progress = Progress { step: code.register(), goes_on: code.register() };
            self.enter(inner, progress);
            return code.loop_while(|| progress.goes_on, || self.go_on(inner, first, progress));
        }
        self.begin(inner);
        if let Some(exit) = inner.exit {
            return code.when(self.holds(exit.enter), || _ = self.turn(inner, first, code.int(0)));
        }
        if !self.unrolls(inner, outer.is_in_loop()) {
            return code.repeat(steps, |step| _ = self.turn(inner, first, step));
        }
        let step = code.int(0).variable();
        code.loop_until(|leave| {
            for member in 0..4 {
                self.group = Some(member as usize);
                self.turn(inner, first, step);
                step.set(step.plus(code.int(1)));
                if member == (inner.steps - 1) % 4 {
                    leave(step.below(steps).not());
                }
            }
        });
        self.group = None;
    }

    /// Whether to emit together the four steps that share their draws.
    fn unrolls(&self, inner: &Loop, nested: bool) -> bool {
        let program = &self.items.launch.kernel.program;
        let draws = |statement: &Statement| matches!(*statement, Statement::Let(id) if matches!(program.nodes[id].op, Op::Draw(_)));
        let straight =
            |statement: &Statement| matches!(statement, Statement::Let(_) | Statement::Store(_));
        inner.steps >= 4
            && (!nested || inner.steps.is_multiple_of(4))
            && inner.body.iter().any(draws)
            && inner.body.iter().all(straight)
            && Cost::of(program, &inner.body).operations <= LIGHT
    }
}

//! Which values and arrays of a program depend on which.

use std::ops::Index;

use super::ir::{ArrayId, Id, Ir, Op, Statement, walk};

/// A value or an array.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Value(Id),
    Array(ArrayId),
}

/// A set of a program's values and arrays.
#[derive(Clone)]
pub(crate) struct Marks {
    arrays: usize,
    /// By array, then by value.
    marks: Vec<bool>,
}

impl Marks {
    /// All of the program, or none of it.
    pub(crate) fn new(program: &Ir, marked: bool) -> Self {
        let arrays = program.arrays.len();
        Self { arrays, marks: vec![marked; arrays + program.nodes.len()] }
    }

    pub(crate) fn remove(&mut self, id: Id) {
        self.marks[self.arrays + id.index()] = false;
    }

    pub(crate) fn intersection(mut self, other: &Self) -> Self {
        self.marks.iter_mut().zip(&other.marks).for_each(|(mark, other)| *mark &= other);
        self
    }
}

impl Index<Id> for Marks {
    type Output = bool;
    fn index(&self, id: Id) -> &bool {
        &self.marks[self.arrays + id.index()]
    }
}

impl Index<ArrayId> for Marks {
    type Output = bool;
    fn index(&self, array: ArrayId) -> &bool {
        &self.marks[array]
    }
}

/// The dependences of a program, in one direction. Parts are numbered as in [`Marks`].
pub(crate) struct Flow<'a> {
    program: &'a Ir,
    /// By part: its latest edge.
    latest: Vec<u32>,
    /// Where each leads, and the one before it from the same part. Edge 0 ends every list.
    edges: Vec<(u32, u32)>,
}

impl<'a> Flow<'a> {
    /// From each part to those that it is made from.
    pub(crate) fn to_sources(program: &'a Ir) -> Self {
        Self::new(program, |source, user| [user, source])
    }

    /// From each part to those that are made from it.
    pub(crate) fn to_users(program: &'a Ir) -> Self {
        Self::new(program, |source, user| [source, user])
    }

    fn new(program: &'a Ir, direct: impl Fn(Part, Part) -> [Part; 2]) -> Self {
        let parts = program.arrays.len() + program.nodes.len();
        let mut flow =
            Self { program, latest: vec![0; parts], edges: Vec::with_capacity(2 * parts) };
        flow.edges.push((0, 0));
        let mut link = |source, user| {
            let [from, to] = direct(source, user).map(|part| flow.number(part));
            let before = std::mem::replace(&mut flow.latest[from], flow.edges.len() as u32);
            flow.edges.push((to as u32, before));
        };
        for (id, node) in program.values() {
            node.op.operands().iter().for_each(|&from| link(Part::Value(from), Part::Value(id)));
            if let Op::Load(array, _) = node.op {
                link(Part::Array(array), Part::Value(id));
            }
        }
        walk(&program.body, &mut |statement| match statement {
            Statement::Let(_) | Statement::Clear(_) => {}
            Statement::Store(store) => {
                for from in [store.index, store.value] {
                    link(Part::Value(from), Part::Array(store.array));
                }
            }
            Statement::Repeat(inner) => {
                for c in &inner.carried {
                    for [from, to] in
                        [[c.initial, c.current], [c.next, c.current], [c.current, c.last]]
                    {
                        link(Part::Value(from), Part::Value(to));
                    }
                }
            }
        });
        flow
    }

    fn number(&self, part: Part) -> usize {
        match part {
            Part::Array(array) => array.index(),
            Part::Value(id) => self.program.arrays.len() + id.index(),
        }
    }

    /// All that can be reached from `seeds`, less any value that is not `open` and what is behind it.
    pub(crate) fn reach(
        &self,
        seeds: impl IntoIterator<Item = Part>,
        open: impl Fn(Op) -> bool,
    ) -> Marks {
        let mut reached = Marks::new(self.program, false);
        let mut found = Vec::with_capacity(64);
        found.extend(seeds.into_iter().map(|part| self.number(part)));
        while let Some(part) = found.pop() {
            let value = part.checked_sub(reached.arrays).map(|id| self.program.nodes[id].op);
            if value.is_none_or(&open) && !std::mem::replace(&mut reached.marks[part], true) {
                let mut edge = self.latest[part];
                while edge != 0 {
                    let to;
                    (to, edge) = self.edges[edge as usize];
                    found.push(to as usize);
                }
            }
        }
        reached
    }

    /// [`reach`](Self::reach), from each value whose operation is a `seed`.
    pub(crate) fn reach_from(&self, seed: impl Fn(Op) -> bool, open: impl Fn(Op) -> bool) -> Marks {
        let seeds = self.program.values().filter(|(_, node)| seed(node.op));
        self.reach(seeds.map(|(id, _)| Part::Value(id)), open)
    }
}

/// What the outputs depend on through `open` values.
pub(crate) fn needed(program: &Ir, open: impl Fn(Op) -> bool) -> Marks {
    Flow::to_sources(program).reach(program.outputs.iter().map(|&id| Part::Value(id)), open)
}

//! Which values and arrays of a program depend on which.

use std::ops::Index;

use super::ir::{ArrayId, Id, Ir, Op, Statement};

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
    /// A bit for each array, then for each value.
    words: Vec<u64>,
}

impl Marks {
    /// All of the program, or none of it.
    pub(crate) fn new(program: &Ir, marked: bool) -> Self {
        let (arrays, word) = (program.arrays.len(), if marked { u64::MAX } else { 0 });
        Self { arrays, words: vec![word; (arrays + program.nodes.len()).div_ceil(64)] }
    }

    pub(crate) fn remove(&mut self, id: Id) {
        let part = self.arrays + id.index();
        self.words[part / 64] &= !(1 << (part % 64));
    }

    pub(crate) fn intersection(mut self, other: &Self) -> Self {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= other);
        self
    }

    fn has(&self, part: usize) -> &'static bool {
        if self.words[part / 64] >> (part % 64) & 1 == 1 { &true } else { &false }
    }
}

impl Index<Id> for Marks {
    type Output = bool;
    fn index(&self, id: Id) -> &bool {
        self.has(self.arrays + id.index())
    }
}

impl Index<ArrayId> for Marks {
    type Output = bool;
    fn index(&self, array: ArrayId) -> &bool {
        self.has(array.index())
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
        link_block(&program.body, None, &mut link);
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
            if value.is_none_or(&open) && !reached.has(part) {
                reached.words[part / 64] |= 1 << (part % 64);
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

/// Links what statements do besides computing values. A loop that an item may leave goes by its step,
/// on which depends all that it changes. `control` is that of the innermost around.
fn link_block(statements: &[Statement], control: Option<Id>, link: &mut impl FnMut(Part, Part)) {
    for statement in statements {
        match statement {
            Statement::Let(_) | Statement::Clear(_) | Statement::Add(_) => {}
            Statement::Store(store) => {
                for from in [store.index, store.value].into_iter().chain(control) {
                    link(Part::Value(from), Part::Array(store.array));
                }
            }
            Statement::Repeat(inner) => {
                let own = inner.exit.and(Some(inner.step));
                let mut link_values = |from, to| link(Part::Value(from), Part::Value(to));
                for from in inner.conditions().chain(own.and(control)) {
                    link_values(from, inner.step);
                }
                for part in &inner.carried {
                    for from in [part.initial, part.next].into_iter().chain(own) {
                        link_values(from, part.current);
                    }
                    link_values(part.current, part.last);
                }
                link_block(&inner.body, own.or(control), link);
            }
        }
    }
}

/// What these values depend on through `open` ones.
pub(crate) fn sources(program: &Ir, of: &[Id], open: impl Fn(Op) -> bool) -> Marks {
    Flow::to_sources(program).reach(of.iter().map(|&id| Part::Value(id)), open)
}

/// What the outputs and the tallies depend on.
pub(crate) fn needed(program: &Ir) -> Marks {
    fn tallied(statements: &[Statement], control: Option<Id>, ids: &mut Vec<Id>) {
        for statement in statements {
            match statement {
                Statement::Add(addition) => {
                    ids.extend([addition.bin, addition.weight].into_iter().chain(control))
                }
                Statement::Repeat(inner) => {
                    tallied(&inner.body, inner.exit.and(Some(inner.step)).or(control), ids)
                }
                Statement::Let(_) | Statement::Clear(_) | Statement::Store(_) => {}
            }
        }
    }
    let mut results = program.outputs.clone();
    tallied(&program.body, None, &mut results);
    sources(program, &results, |_| true)
}

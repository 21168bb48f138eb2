//! When each value is made and last needed, in a count of statements and loop ends.

use std::collections::HashMap;

use mithra_core::plumbing::{Addition, Id, Ir, Loop, Op, Statement, Store, Varies, each_statement};

pub(super) struct Lifetimes {
    /// By id. It is 0 for a value that no statement makes.
    pub(super) born: Vec<usize>,
    /// By id. A value that a loop reads from outside itself is needed until that loop ends, and so is
    /// its step.
    pub(super) needed: Vec<usize>,
    /// By a value that is made only to start a part of a loop's state, that part's last value. The two
    /// can share a register.
    pub(super) starts: HashMap<Id, Id>,
    now: usize,
    /// The open loops, outermost first: when each began, and what it reads from just outside.
    loops: Vec<(usize, Vec<Id>)>,
}

impl Lifetimes {
    /// The clock ticks before each statement, and once more at the end of a loop's body.
    pub(super) fn of(program: &Ir, body: &[Statement]) -> Self {
        let times = vec![0; program.nodes.len()];
        let (starts, loops) = Default::default();
        let mut lifetimes = Self { born: times.clone(), needed: times, starts, now: 0, loops };
        lifetimes.walk(program, body);
        program.outputs.iter().for_each(|&id| lifetimes.needed[id] = usize::MAX);
        each_statement(body, &mut |statement| {
            if let Statement::Repeat(inner) = statement {
                lifetimes.find_starts(program, inner);
            }
        });
        lifetimes
    }

    fn find_starts(&mut self, program: &Ir, inner: &Loop) {
        for part in &inner.carried {
            let node = program.nodes[part.initial];
            if node.varies == Varies::ByItem
                && !matches!(node.op, Op::Draw(_) | Op::State(_))
                && self.needed[part.initial] == self.born[part.current]
                && inner.exit.is_none_or(|exit| exit.enter != part.initial)
            {
                self.starts.insert(part.initial, part.last);
            }
        }
    }

    fn walk(&mut self, program: &Ir, statements: &[Statement]) {
        for statement in statements {
            self.now += 1;
            match statement {
                &Statement::Let(id) => {
                    program.nodes[id].op.operands().iter().for_each(|&operand| self.read(operand));
                    self.make(id);
                }
                Statement::Clear(_) => {}
                &(Statement::Store(Store { index, value, .. })
                | Statement::Add(Addition { bin: index, weight: value, .. })) => {
                    [index, value].into_iter().for_each(|id| self.read(id))
                }
                Statement::Repeat(inner) => {
                    inner.conditions().take(1).for_each(|enter| self.read(enter));
                    for carried in &inner.carried {
                        self.read(carried.initial);
                        self.make(carried.current);
                    }
                    self.loops.push((self.now, Vec::new()));
                    self.walk(program, &inner.body);
                    self.now += 1;
                    inner.conditions().skip(1).for_each(|again| self.read(again));
                    self.needed[inner.step] = self.now;
                    for carried in &inner.carried {
                        self.read(carried.next);
                        self.make(carried.last);
                    }
                    for id in self.loops.pop().into_iter().flat_map(|(_, outside)| outside) {
                        self.needed[id] = self.now;
                    }
                }
            }
        }
    }

    /// The items' values that the steps of a loop read from before it `began`.
    pub(super) fn read_from_outside(&self, program: &Ir, inner: &Loop, began: usize) -> Vec<Id> {
        let ends = |inner: &Loop| {
            Vec::from_iter(
                inner.carried.iter().map(|part| part.next).chain(inner.conditions().skip(1)),
            )
        };
        let mut read = ends(inner);
        each_statement(&inner.body, &mut |statement| match statement {
            &Statement::Let(id) => read.extend(program.nodes[id].op.operands()),
            Statement::Clear(_) => {}
            Statement::Store(store) => read.extend([store.index, store.value]),
            Statement::Add(addition) => read.extend([addition.bin, addition.weight]),
            Statement::Repeat(deeper) => {
                read.extend(
                    deeper
                        .carried
                        .iter()
                        .map(|part| part.initial)
                        .chain(deeper.conditions())
                        .chain(ends(deeper)),
                );
            }
        });
        read.retain(|&id| self.born[id] < began && program.nodes[id].varies == Varies::ByItem);
        read.sort_by_key(|id| id.index());
        read.dedup();
        read
    }

    fn make(&mut self, id: Id) {
        (self.born[id], self.needed[id]) = (self.now, self.now);
    }

    fn read(&mut self, id: Id) {
        match self.loops.iter_mut().find(|(began, _)| self.born[id] < *began) {
            Some((_, outside)) => outside.push(id),
            None => self.needed[id] = self.now,
        }
    }
}

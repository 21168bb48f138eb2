//! When each value is made and last needed, in a count of statements and loop ends.

use mithra_core::plumbing::{Id, Ir, Statement, Store};

pub(super) struct Lifetimes {
    /// By id. It is 0 for a value that no statement makes.
    pub(super) born: Vec<usize>,
    /// By id. A value that a loop reads from outside itself is needed until that loop ends.
    pub(super) needed: Vec<usize>,
    now: usize,
    /// The open loops, outermost first: when each began, and what it reads from just outside.
    loops: Vec<(usize, Vec<Id>)>,
}

impl Lifetimes {
    /// The clock ticks before each statement, and once more at the end of a loop's body.
    pub(super) fn of(program: &Ir) -> Self {
        let times = vec![0; program.nodes.len()];
        let mut lifetimes = Self { born: times.clone(), needed: times, now: 0, loops: Vec::new() };
        lifetimes.walk(program, &program.body);
        program.outputs.iter().for_each(|&id| lifetimes.needed[id] = usize::MAX);
        lifetimes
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
                &Statement::Store(Store { index, value, .. }) => {
                    [index, value].into_iter().for_each(|id| self.read(id))
                }
                Statement::Repeat(inner) => {
                    for carried in &inner.carried {
                        self.read(carried.initial);
                        self.make(carried.current);
                    }
                    self.loops.push((self.now, Vec::new()));
                    self.walk(program, &inner.body);
                    self.now += 1;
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

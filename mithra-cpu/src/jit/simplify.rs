//! Shortcuts that change no bit of any number.
//!
//! A kernel's conditions are the numbers 1 and 0. Where one is made of a mask, its users take the mask.

use super::graph::{Graph, Home, Id, Node, Nodes, Op};

/// x86's numbers for predicates. With [`NEGATED`], each holds just where it otherwise would not.
pub(super) const EQUAL: u8 = 0;
pub(super) const LESS: u8 = 1;
pub(super) const AT_MOST: u8 = 2;
pub(super) const ALWAYS: u8 = 15;
const NEGATED: u8 = 4;

impl Graph {
    /// The number in a literal's lanes.
    fn number(&self, id: Id, wide: bool) -> Option<f64> {
        let Op::Read(Home::Literal(bits)) = self.node(id).op else { return None };
        Some(if wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() })
    }

    /// Whether a value is a literal with just the bits of this number.
    fn is(&self, id: Id, wide: bool, number: f64) -> bool {
        self.number(id, wide).is_some_and(|found| found.to_bits() == number.to_bits())
    }

    /// What a mask is in every lane, if that is known.
    pub(super) fn truth(&self, mask: Id) -> Option<bool> {
        let Op::Read(Home::Literal(bits)) = self.node(mask).op else { return None };
        Some(bits != 0)
    }

    fn known(&self, truth: bool) -> Id {
        self.literal(u64::from(truth).wrapping_neg(), true)
    }

    /// The mask of which a value is the condition.
    fn mask_of(&self, id: Id) -> Option<Id> {
        match (self.node(id), self.node(id).operands()) {
            (Node { op: Op::Blend, wide, .. }, &[mask, no, yes]) => {
                match [[no, yes], [yes, no]]
                    .map(|[a, b]| self.is(a, wide, 0.0) && self.is(b, wide, 1.0))
                {
                    [true, _] => Some(mask),
                    [_, true] => Some(self.operation(Op::Not, wide, &[mask])),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn condition(&self, op: Op, wide: bool, masks: &[Id]) -> Id {
        let one = if wide { 1_f64.to_bits() } else { 1_f32.to_bits().into() };
        let mask = self.operation(op, wide, masks);
        self.operation(Op::Blend, wide, &[mask, self.literal(0, wide), self.literal(one, wide)])
    }

    /// What a value is the negative of.
    fn negated(&self, id: Id, wide: bool) -> Option<Id> {
        match (self.node(id).op, self.node(id).operands()) {
            (Op::Xor, &[x, sign]) if self.is(sign, wide, -0.0) => Some(x),
            _ => None,
        }
    }

    /// Records an operation, or something shorter with its result.
    pub(super) fn operation(&self, op: Op, wide: bool, operands: &[Id]) -> Id {
        self.shortcut(op, wide, operands).unwrap_or_else(|| self.push(op, wide, operands))
    }

    fn shortcut(&self, op: Op, wide: bool, operands: &[Id]) -> Option<Id> {
        let make = |op, operands: &[Id]| self.operation(op, wide, operands);
        Some(match (op, operands) {
            (Op::Mul, &[a, b]) => {
                self.condition(Op::Both, wide, &[self.mask_of(a)?, self.mask_of(b)?])
            }
            (Op::Max, &[a, b]) => {
                self.condition(Op::Either, wide, &[self.mask_of(a)?, self.mask_of(b)?])
            }
            (Op::Sub, &[a, b]) if self.is(a, wide, 1.0) => {
                self.condition(Op::Not, wide, &[self.mask_of(b)?])
            }
            (Op::Add, &[a, b]) => make(Op::Sub, &[a, self.negated(b, wide)?]),
            (Op::MulAdd(product, addend), &[a, b, c]) => {
                match [a, b, c].map(|id| self.negated(id, wide)) {
                    [Some(a), ..] => make(Op::MulAdd(!product, addend), &[a, b, c]),
                    [_, Some(b), _] => make(Op::MulAdd(!product, addend), &[a, b, c]),
                    [.., c] => make(Op::MulAdd(product, !addend), &[a, b, c?]),
                }
            }
            (Op::Xor, &[a, b])
                if self.number(a, true).is_some() && self.number(b, true).is_some() =>
            {
                self.literal(
                    self.number(a, true)?.to_bits() ^ self.number(b, true)?.to_bits(),
                    true,
                )
            }
            (Op::Compare(predicate @ ..NEGATED), &[a, b]) => match self.number(a, wide) {
                Some(a) => {
                    let b = self.number(b, wide)?;
                    self.known([a == b, a < b, a <= b][usize::from(predicate)])
                }
                None if predicate == EQUAL && self.is(b, wide, 0.0) => {
                    make(Op::Not, &[self.mask_of(a)?])
                }
                None => return None,
            },
            (Op::Not, &[mask]) => match (self.node(mask).op, self.node(mask).operands()) {
                (Op::Not, &[inner]) => inner,
                (Op::Compare(predicate), compared) => {
                    make(Op::Compare(predicate ^ NEGATED), compared)
                }
                _ => self.known(!self.truth(mask)?),
            },
            (Op::Both | Op::Either, &[a, b]) => {
                let (known, other) = if self.truth(a).is_some() { (a, b) } else { (b, a) };
                if self.truth(known)? == (op == Op::Both) { other } else { known }
            }
            (Op::Blend, &[mask, no, yes]) => match self.node(mask).op {
                Op::Not | Op::Compare(NEGATED..) => {
                    make(Op::Blend, &[make(Op::Not, &[mask]), yes, no])
                }
                _ if self.truth(mask)? => yes,
                _ => no,
            },
            _ => return None,
        })
    }
}

impl Nodes {
    /// By node: how often those that lead to a write use it. A write counts as used once.
    pub(super) fn uses(&self) -> Vec<u32> {
        let mut uses = vec![0; self.all.len()];
        for (id, node) in self.all.iter().enumerate().rev() {
            uses[id] += u32::from(matches!(node.op, Op::Write(_)));
            if uses[id] > 0 {
                node.operands().iter().for_each(|&operand| uses[operand as usize] += 1);
            }
        }
        uses
    }

    /// Makes one instruction of two bitwise ones, where the first has no other use. It needs AVX-512.
    pub(super) fn join_logic(&mut self) {
        let apply = |op, a: u8, b: u8| match op {
            Op::And => Some(a & b),
            Op::Or => Some(a | b),
            Op::Xor => Some(a ^ b),
            _ => None,
        };
        let uses = self.uses();
        for id in 0..self.all.len() {
            let outer = self.all[id];
            let &[a, b] = outer.operands() else { continue };
            for (first, other) in [(a, b), (b, a)] {
                let inner = self.all[first as usize];
                // These are the three operands' columns of a truth table.
                let table = apply(inner.op, 0xF0, 0xCC).and_then(|x| apply(outer.op, x, 0xAA));
                if let Some(table) =
                    table.filter(|_| uses[first as usize] == 1 && inner.wide == outer.wide)
                {
                    let operands = [inner.operands()[0], inner.operands()[1], other];
                    self.all[id] = Node::new(Op::Logic(table), outer.wide, &operands);
                }
            }
        }
    }
}

//! Gives registers to the values of straight-line code, and writes its instructions.
//!
//! When none is free, the value that is next used latest gives its own up. One that is already in
//! memory, such as a constant, is read from there by its user unless another will soon want it.

use super::graph::{Home, Id, Node, Nodes, Op, Width};
use super::schedule::{Users, schedule};
use super::tuning::Tuning;
use super::x86::{Assembler, Operand, Register};

/// A value that must be stored gives up its register only if it can wait this many times as long.
const STORE_COST: u32 = 4;

/// Registers that may be used. Masks have their own only under AVX-512.
#[derive(Clone, Copy)]
pub(super) struct Registers {
    pub(super) vectors: u8,
    pub(super) masks: u8,
}

impl Registers {
    pub(super) fn all(width: Width) -> Self {
        match width {
            Width::Avx2 => Self { vectors: 16, masks: 0 },
            Width::Avx512 => Self { vectors: 32, masks: 8 },
        }
    }

    pub(super) fn each(self, masks: bool) -> std::ops::Range<Register> {
        // As a selector, mask register 0 means none.
        if masks { Assembler::MASKS + 1..Assembler::MASKS + self.masks } else { 0..self.vectors }
    }
}

/// Writes the instructions of a graph. Its data must be the assembler's by now.
pub(super) fn allocate(mut graph: Nodes, registers: Registers, code: &mut Assembler) {
    if code.width == Width::Avx512 {
        graph.join_logic();
    }
    let tuning = Tuning::of(code.width);
    let room = [i32::from(registers.vectors) * tuning.room / 4, i32::from(registers.masks) * 3 / 4];
    let order = schedule(&graph, room);
    let users = Users::of(&graph.all, &order);
    let home = |node: &Node| if let Op::Read(home) = node.op { Some(home) } else { None };
    let values = graph.all.iter().zip(&users.starts);
    let values =
        values.map(|(node, &next)| Value { register: None, home: home(node), next }).collect();
    let mut allocator = Allocator {
        graph: &graph,
        users,
        values,
        registers,
        tuning,
        holders: [None; 40],
        pinned: 0,
        spare: Vec::new(),
        now: 0,
        code,
    };
    for &id in &order {
        allocator.write(id);
        allocator.now += 1;
    }
}

struct Value {
    register: Option<Register>,
    home: Option<Home>,
    /// Its next use, as a place in [`Users::all`].
    next: u32,
}

struct Allocator<'a> {
    graph: &'a Nodes,
    users: Users,
    values: Vec<Value>,
    registers: Registers,
    tuning: Tuning,
    /// By register.
    holders: [Option<Id>; 40],
    /// A bit for each register that the current instruction uses.
    pinned: u64,
    /// Places in the data that spilled values have left.
    spare: Vec<u32>,
    /// The position of the current instruction.
    now: u32,
    code: &'a mut Assembler,
}

impl Allocator<'_> {
    fn value(&mut self, id: Id) -> &mut Value {
        &mut self.values[id as usize]
    }

    /// How many instructions after this one a value is next used.
    fn wait(&self, id: Id) -> Option<u32> {
        let next = self.values[id as usize].next;
        (next < self.users.starts[id as usize + 1])
            .then(|| self.users.all[next as usize] - self.now)
    }

    fn new_home(&mut self) -> u32 {
        self.spare.pop().unwrap_or_else(|| self.code.data.push(&[0; 8]))
    }

    /// The register that is best given up, and how long its value can wait. To store one is dearer.
    fn victim(&self, mask: bool) -> (u32, Register) {
        let idle = |register: Register| match self.holders[usize::from(register)] {
            Some(id) if self.values[id as usize].home.is_some() => self.wait(id).unwrap_or(0),
            Some(id) => self.wait(id).unwrap_or(0) / STORE_COST,
            None => u32::MAX,
        };
        let mut usable =
            self.registers.each(mask).filter(|register| self.pinned >> register & 1 == 0);
        let free = usable.clone().find(|&register| self.holders[usize::from(register)].is_none());
        free.map(|register| (u32::MAX, register))
            .or_else(|| usable.by_ref().map(|register| (idle(register), register)).max())
            .expect("no instruction needs every register")
    }

    /// A register with nothing in it that is needed.
    fn take(&mut self, mask: bool) -> Register {
        let (_, register) = self.victim(mask && self.registers.masks > 0);
        if let Some(id) = self.holders[usize::from(register)].take() {
            self.value(id).register = None;
            if self.value(id).home.is_none() {
                let home = Home::Data(self.new_home());
                self.code.store(home, register);
                self.value(id).home = Some(home);
            }
        }
        self.pinned |= 1 << register;
        register
    }

    fn hold(&mut self, id: Id, register: Register) {
        (self.holders[usize::from(register)], self.value(id).register) = (Some(id), Some(register));
    }

    fn place(&self, id: Id) -> Operand {
        let value = &self.values[id as usize];
        value
            .register
            .map(Operand::Register)
            .or(value.home.map(Operand::Memory))
            .expect("it was made")
    }

    fn in_register(&mut self, id: Id, mask: bool) -> Register {
        if let Some(register) = self.value(id).register {
            return register;
        }
        let register = self.take(mask);
        self.code.copy(register, self.place(id));
        self.hold(id, register);
        register
    }

    /// A value is loaded into a register if it is used again within this many instructions.
    fn soon(&self, home: Home) -> u32 {
        if matches!(home, Home::Literal(_)) { self.tuning.constant_wait } else { 16 }
    }

    /// For an operand that may be in memory.
    fn anywhere(&mut self, id: Id) -> Operand {
        match self.place(id) {
            Operand::Memory(home)
                if !self.code.can_read(home)
                    || self.wait(id).is_some_and(|wait| {
                        wait < self.soon(home) && wait < self.victim(false).0
                    }) =>
            {
                Operand::Register(self.in_register(id, false))
            }
            place => place,
        }
    }

    /// A register with this value, which the instruction may overwrite.
    fn consumed(&mut self, id: Id) -> Register {
        match self.place(id) {
            Operand::Register(register) if self.wait(id).is_none() => register,
            place => {
                let register = self.take(false);
                self.code.copy(register, place);
                register
            }
        }
    }

    /// Frees what the operands that have no later use take.
    fn release(&mut self, operands: &[Id]) {
        for &id in operands {
            if self.wait(id).is_some() {
                continue;
            }
            if let Some(register) = self.value(id).register.take() {
                self.holders[usize::from(register)] = None;
                self.pinned &= !(1 << register);
            }
            if let Some(Home::Data(offset)) = self.value(id).home.take()
                && !matches!(self.graph.all[id as usize].op, Op::Read(_))
            {
                self.spare.push(offset);
            }
        }
    }

    fn write(&mut self, id: Id) {
        let node = self.graph.all[id as usize];
        let (op, operands) = (node.op, node.operands());
        self.pinned = 0;
        for &operand in operands {
            self.value(operand).next += 1;
            self.pinned |= self.value(operand).register.map_or(0, |register| 1 << register);
        }
        let result = match (op, operands) {
            (Op::Write(home), &[value]) => {
                let register = self.in_register(value, false);
                // What was there may be needed yet.
                if let Some(&old) = self.graph.numbers.get(&Node::new(Op::Read(home), true, &[]))
                    && self.wait(old).is_some()
                {
                    self.in_register(old, false);
                    self.value(old).home = None;
                }
                self.code.store(home, register);
                if let Home::Stream(_) = home {
                    self.value(value).home.get_or_insert(home);
                }
                return self.release(operands);
            }
            (Op::Indices, &[floats]) => {
                let (from, through) = (self.in_register(floats, false), self.take(false));
                let offset = self.new_home();
                self.code.indices(node.wide, offset, through, from);
                self.value(id).home = Some(Home::Data(offset));
                return self.release(operands);
            }
            (Op::Pieces(pieces), &[indices]) => {
                let (to, indices) = (self.take(false), self.place(indices));
                self.code.pieces(node.wide, to, pieces, indices);
                to
            }
            (Op::Mend(function), &[mask, usual, x, y]) => {
                let mask = self.in_register(mask, true);
                let (operands, to) =
                    ([x, y].map(|id| self.in_register(id, false)), self.consumed(usual));
                self.code.mend((function, node.wide), mask, to, operands);
                to
            }
            (Op::MulAdd(..) | Op::Logic(_), &[a, b, c]) => self.write_in_place(node, [a, b, c]),
            _ => self.write_plainly(node),
        };
        self.release(operands);
        self.hold(id, result);
    }

    /// An instruction that overwrites one of its three operands, and may read another from memory.
    fn write_in_place(&mut self, node: Node, operands: [Id; 3]) -> Register {
        let is_held = |this: &Self, i: usize| this.values[operands[i] as usize].register.is_some();
        let dies = |i: usize| self.wait(operands[i]).is_none();
        let target =
            (0..3).max_by_key(|&i| (dies(i) && is_held(self, i), dies(i), !is_held(self, i), i));
        let target = target.expect("there are three");
        let mut others = [(target + 1) % 3, (target + 2) % 3];
        if !is_held(self, others[0]) {
            others.reverse();
        }
        let second = self.in_register(operands[others[0]], false);
        let third = self.anywhere(operands[others[1]]);
        let to = self.consumed(operands[target]);
        self.code.in_place(node, [target, others[0], others[1]], to, second, third);
        to
    }

    /// One whose last operand may be in memory.
    fn write_plainly(&mut self, node: Node) -> Register {
        let mut ids = [0; 3];
        let ids = &mut ids[..node.operands().len()];
        ids.copy_from_slice(node.operands());
        let commutes = matches!(
            node.op,
            Op::Add | Op::Mul | Op::Plus | Op::And | Op::Or | Op::Xor | Op::WideningMul
        );
        if commutes && self.value(ids[0]).register.is_none() {
            ids.reverse();
        }
        let of_masks = matches!(node.op, Op::Both | Op::Either | Op::Not);
        let reads_memory =
            !of_masks && !matches!(node.op, Op::Shl(_) | Op::Shr(_) | Op::UpperHalf | Op::Widen);
        // A shuffle would read 32 bits of a number that is for all lanes.
        let is_whole = matches!(
            self.place(ids[ids.len() - 1]),
            Operand::Memory(Home::Data(_) | Home::Stream(_))
        );
        let reads_memory =
            reads_memory && (is_whole || !matches!(node.op, Op::Shuffle(_) | Op::Permute));
        let mut operands = [Operand::Register(0); 3];
        for (i, &id) in ids.iter().enumerate() {
            operands[i] = match reads_memory && i + 1 == ids.len() {
                true => self.anywhere(id),
                false => Operand::Register(
                    self.in_register(id, of_masks || (node.op, i) == (Op::Blend, 0)),
                ),
            };
        }
        // A spill may now take an operand's register, but not yet its place in memory.
        let spare = self.spare.len();
        self.release(ids);
        let left = self.spare.split_off(spare);
        let to = self.take(node.is_mask());
        self.spare.extend(left);
        self.code.plain(node, to, &operands[..ids.len()]);
        to
    }
}

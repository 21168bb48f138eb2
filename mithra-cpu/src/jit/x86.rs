//! Writes x86-64 instructions, for operands that have their registers.
//!
//! The loop is a function of the System V convention. Its arguments are the three [`Stream`]s, the
//! shared numbers, its data and the number of turns. It uses `rax` besides, and no stack but for calls.

use iced_x86::Code::{self, *};
use iced_x86::Register as Named;
use iced_x86::{Encoder, IcedError, Instruction, MemoryOperand, OpKind};

use super::graph::{Data, Home, Mended, Node, Op, Pieces, Stream, Width, Word};
use super::opcodes::{multiply_add, opcode};

/// A vector register, or from [`Assembler::MASKS`] on that of a mask.
pub(super) type Register = u8;

const STREAMS: [Named; 3] = [Named::RDI, Named::RSI, Named::RDX];
const SHARED: Named = Named::RCX;
const DATA: Named = Named::R8;
const TURNS: Named = Named::R9;

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Register),
    Memory(Home),
}

/// An operand as the encoder takes it.
#[derive(Clone, Copy)]
enum Encoded {
    Register(Named),
    Memory(MemoryOperand),
}

pub(super) struct Assembler {
    pub(super) width: Width,
    pub(super) data: Data,
    encoder: Encoder,
    /// The bytes so far.
    pub(super) len: u64,
    /// Where the routine for each function's rare cases starts.
    pub(super) menders: Vec<u64>,
    /// Where those find their operands, and leave their result in place of the first.
    pub(super) passed: [Home; 2],
    /// The word that `rax` holds.
    moved: Option<Word>,
    /// Calls that are yet to be written, each with where its jump ends.
    detours: Vec<(u64, Mended, Register, [Register; 2])>,
}

impl Assembler {
    pub(super) const MASKS: Register = 32;

    pub(super) fn new(width: Width, mut data: Data) -> Self {
        let passed = [(); 2].map(|()| Home::Data(data.push(&[0; 8])));
        let (menders, detours) = Default::default();
        Self {
            width,
            data,
            encoder: Encoder::new(64),
            len: 0,
            menders,
            passed,
            moved: None,
            detours,
        }
    }

    fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        let encoded =
            instruction.and_then(|instruction| self.encoder.encode(&instruction, self.len));
        self.len += encoded.expect("the operands suit the instruction") as u64;
    }

    fn emit(&mut self, code: Code, operands: &[Encoded], immediate: Option<u8>, mask: Named) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (i, operand) in (0..).zip(operands) {
            match *operand {
                Encoded::Register(register) => instruction.set_op_register(i, register),
                Encoded::Memory(memory) => {
                    instruction.set_op_kind(i, OpKind::Memory);
                    instruction.set_memory_base(memory.base);
                    instruction.set_memory_index(memory.index);
                    instruction.set_memory_index_scale(memory.scale);
                    instruction.set_memory_displacement64(memory.displacement as u64);
                    instruction.set_memory_displ_size(1);
                    instruction.set_is_broadcast(memory.is_broadcast);
                }
            }
        }
        if let Some(immediate) = immediate {
            instruction.set_op_kind(operands.len() as u32, OpKind::Immediate8);
            instruction.set_immediate8(immediate);
        }
        instruction.set_op_mask(mask);
        self.push(Ok(instruction));
    }

    fn pair(&mut self, code: Code, to: Encoded, from: Encoded) {
        self.emit(code, &[to, from], None, Named::None);
    }

    fn either<T>(&self, avx2: T, avx512: T) -> T {
        if self.width == Width::Avx2 { avx2 } else { avx512 }
    }

    fn named(&self, register: Register) -> Named {
        match register.checked_sub(Self::MASKS) {
            Some(mask) => Named::K0 + u32::from(mask),
            None => self.either(Named::YMM0, Named::ZMM0) + u32::from(register),
        }
    }

    fn whole(&self, register: Register) -> Encoded {
        Encoded::Register(self.named(register))
    }

    fn lower_half(&self, register: Register) -> Encoded {
        Encoded::Register(self.either(Named::XMM0, Named::YMM0) + u32::from(register))
    }

    /// Whether an instruction other than a load can read from here.
    pub(super) fn can_read(&self, home: Home) -> bool {
        self.width == Width::Avx512 || !matches!(home, Home::Word(_) | Home::Shared(..))
    }

    fn in_data(offset: u32) -> MemoryOperand {
        MemoryOperand::with_base_displ(DATA, i64::from(offset) - Data::ORIGIN as i64)
    }

    /// Its `is_broadcast` says whether there is one number for all lanes.
    fn address(&mut self, home: Home) -> MemoryOperand {
        let one = |memory| MemoryOperand { is_broadcast: true, ..memory };
        match home {
            Home::Literal(bits) if self.width == Width::Avx2 => {
                Self::in_data(self.data.constant(&[bits; 4]))
            }
            Home::Literal(bits) => one(Self::in_data(self.data.constant(&[bits]))),
            Home::Word(word) => one(Self::in_data(word.0)),
            Home::Shared(offset, _) => one(MemoryOperand::with_base_displ(SHARED, offset.into())),
            Home::Data(offset) => Self::in_data(offset),
            Home::Stream(address) => {
                let memory = MemoryOperand::with_base_displ(
                    STREAMS[address.stream as usize],
                    address.offset.into(),
                );
                let Some(word) = address.moved else { return memory };
                if self.moved.replace(word) != Some(word) {
                    self.push(Instruction::with2(Mov_r64_rm64, Named::RAX, Self::in_data(word.0)));
                }
                MemoryOperand { index: Named::RAX, ..memory }
            }
        }
    }

    fn encoded(&mut self, operand: Operand) -> Encoded {
        match operand {
            Operand::Register(register) => self.whole(register),
            Operand::Memory(home) => Encoded::Memory(self.address(home)),
        }
    }

    pub(super) fn copy(&mut self, to: Register, from: Operand) {
        let single = matches!(from, Operand::Memory(Home::Shared(_, false)));
        let mut from = self.encoded(from);
        let is_one = matches!(&mut from, Encoded::Memory(memory) if memory.is_broadcast);
        if let Encoded::Memory(memory) = &mut from {
            memory.is_broadcast = false;
        }
        let code = match is_one {
            _ if to >= Self::MASKS => VEX_Kmovw_kr_km16,
            true if single => {
                self.either(VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32)
            }
            true => self.either(VEX_Vbroadcastsd_ymm_m64, EVEX_Vbroadcastsd_zmm_k1z_xmmm64),
            false => self.either(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512),
        };
        self.pair(code, self.whole(to), from);
    }

    pub(super) fn store(&mut self, to: Home, from: Register) {
        let vector = self.either(VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm);
        let to = Encoded::Memory(self.address(to));
        self.pair(
            if from >= Self::MASKS { VEX_Kmovw_m16_kr } else { vector },
            to,
            self.whole(from),
        );
    }

    /// An operation that leaves its operands as they are.
    pub(super) fn plain(&mut self, node: Node, to: Register, operands: &[Operand]) {
        let ((code, immediate), mut all) =
            (opcode(node.op, node.wide, self.width), [self.whole(to); 4]);
        for (encoded, &operand) in all[1..].iter_mut().zip(operands) {
            *encoded = self.encoded(operand);
        }
        let (mut count, mut mask) = (1 + operands.len(), Named::None);
        match (node.op, operands[0]) {
            (Op::Blend, Operand::Register(selector)) => {
                all[1..].rotate_left(1);
                (count, mask) = self.either((4, mask), (3, self.named(selector)));
            }
            (Op::Not, _) if self.width == Width::Avx2 => {
                (all[2], count) = (self.encoded(Operand::Memory(Home::Literal(u64::MAX))), 3);
            }
            (Op::UpperHalf, _) => all[0] = self.lower_half(to),
            (Op::Widen, Operand::Register(from)) => all[1] = self.lower_half(from),
            _ => {}
        }
        self.emit(code, &all[..count], immediate, mask);
    }

    /// One that overwrites an operand. `order` has the node's number for each of the instruction's.
    pub(super) fn in_place(
        &mut self,
        node: Node,
        order: [usize; 3],
        to: Register,
        second: Register,
        third: Operand,
    ) {
        let (code, immediate) = match node.op {
            Op::MulAdd(product, addend) => {
                let place = order.iter().take_while(|&&operand| operand != 2).count();
                (multiply_add((product, addend), place, node.wide, self.width), None)
            }
            Op::Logic(table) => {
                let row = |row: usize| {
                    (0..3).map(|i| (row >> (2 - i) & 1) << (2 - order[i])).sum::<usize>()
                };
                let reordered = (0..8).map(|i| (table >> row(i) & 1) << i).sum();
                opcode(Op::Logic(reordered), node.wide, self.width)
            }
            op => unreachable!("{op:?} overwrites nothing"),
        };
        let operands = [self.whole(to), self.whole(second), self.encoded(third)];
        self.emit(code, &operands, immediate, Named::None);
    }

    /// Leaves the integers of some floats at an offset in the data.
    pub(super) fn indices(&mut self, wide: bool, offset: u32, through: Register, from: Register) {
        let to = if wide { self.lower_half(through) } else { self.whole(through) };
        self.pair(opcode(Op::Indices, wide, self.width).0, to, self.whole(from));
        match wide {
            true => {
                let store = self.either(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_ymmm256_k1z_ymm);
                self.pair(store, Encoded::Memory(Self::in_data(offset)), to)
            }
            false => self.store(Home::Data(offset), through),
        }
    }

    /// A gather is several times slower than this on most processors.
    pub(super) fn pieces(&mut self, wide: bool, to: Register, pieces: Pieces, indices: Operand) {
        let Operand::Memory(Home::Data(indices)) = indices else {
            unreachable!("they are left in the data")
        };
        self.moved = None;
        for block in 0..self.width as u32 / 16 {
            let lane = u32::from(pieces.lane) + block * if wide { 2 } else { 4 };
            self.push(Instruction::with2(
                Mov_r32_rm32,
                Named::EAX,
                Self::in_data(indices + 4 * lane),
            ));
            if pieces.shift > 3 {
                self.push(Instruction::with2(
                    Shl_rm32_imm8,
                    Named::EAX,
                    u32::from(pieces.shift) - 3,
                ));
            }
            let scale = 1 << pieces.shift.min(3);
            let row = Encoded::Memory(MemoryOperand {
                index: Named::RAX,
                scale,
                ..Self::in_data(pieces.start)
            });
            if block == 0 {
                let load = self.either(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128);
                self.pair(load, Encoded::Register(Named::XMM0 + u32::from(to)), row);
            } else {
                let insert = self.either(
                    VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
                    EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8,
                );
                self.emit(
                    insert,
                    &[self.whole(to), self.whole(to), row],
                    Some(block as u8),
                    Named::None,
                );
            }
        }
    }

    /// If a mask has a lane set, replaces `to` with a function of these operands.
    pub(super) fn mend(
        &mut self,
        (function, wide): (Mended, bool),
        mask: Register,
        to: Register,
        operands: [Register; 2],
    ) {
        let test = self.either(
            VEX_Vtestps_ymm_ymmm256,
            if wide { VEX_Kortestb_kr_kr } else { VEX_Kortestw_kr_kr },
        );
        self.pair(test, self.whole(mask), self.whole(mask));
        self.push(Instruction::with_branch(Jne_rel32_64, 0));
        self.detours.push((self.len, function, to, operands));
    }

    /// Moves on to the next turn of the loop that began at `top`, or leaves it.
    pub(super) fn end_loop(
        &mut self,
        top: u64,
        strides: [usize; 3],
        counter: Option<(Word, usize)>,
    ) {
        for stream in [Stream::Tile, Stream::Items, Stream::Folds] {
            self.push(Instruction::with2(
                Add_rm64_imm32,
                STREAMS[stream as usize],
                strides[stream as usize] as i32,
            ));
        }
        if let Some((word, step)) = counter {
            self.push(Instruction::with2(Add_rm64_imm32, Self::in_data(word.0), step as i32));
        }
        self.push(Instruction::with1(Dec_rm64, TURNS));
        self.push(Instruction::with_branch(Jne_rel32_64, top));
        self.push(Ok(Instruction::with(VEX_Vzeroupper)));
        self.leave();
    }

    pub(super) fn leave(&mut self) {
        self.push(Ok(Instruction::with(Retnq)));
    }

    /// The code, with the calls of rare cases after it, and the data.
    pub(super) fn finish(mut self) -> (Vec<u8>, Data) {
        // For each jump to one of those: where it ends, and its target.
        let mut jumps = Vec::new();
        for (back, function, to, operands) in std::mem::take(&mut self.detours) {
            jumps.push([back, self.len]);
            (0..2).for_each(|i| self.store(self.passed[i], operands[i]));
            self.push(Instruction::with_branch(Call_rel32_64, self.menders[usize::from(function)]));
            self.copy(to, Operand::Memory(self.passed[0]));
            self.push(Instruction::with_branch(Jmp_rel32_64, back));
        }
        let mut code = self.encoder.take_buffer();
        for [end, target] in jumps {
            code[end as usize - 4..end as usize]
                .copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        (code, self.data)
    }
}

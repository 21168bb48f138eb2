//! A compiled loop, in memory that is never writable and executable at once.

#![allow(unsafe_code, reason = "it calls the code that it has made")]

use std::io;

use memmap2::{Mmap, MmapMut};
use mithra_core::plumbing::{Function, Lane};

use super::allocate::{Registers, allocate};
use super::graph::{Address, Data, Graph, Home, Nodes, Op, Stream, Width, Word};
use super::lanes::Floats;
use super::x86::{Assembler, Operand};

/// The most words of tables, of which each thread has a copy. Their offsets then fit an instruction.
const MOST_WORDS: usize = 1 << 24;

/// A line of the cache, so that no vector lies across two.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u64; 8]);

type Entry = unsafe extern "sysv64" fn(*mut u8, *const u64, *mut f64, *const u8, *mut Line, usize);

/// What a routine works on.
pub(crate) struct Streams<'a, L> {
    pub(crate) tile: &'a mut [L],
    pub(crate) items: &'a [u64],
    pub(crate) folds: &'a mut [f64],
    pub(crate) shared: &'a [L],
}

pub(crate) struct Routine {
    code: Mmap,
    entry: usize,
    data: Vec<Line>,
    /// By stream: the bytes from one turn to the next.
    strides: [usize; 3],
    /// The furthest vector that a turn touches, for each stream and each word that moves it.
    reaches: Vec<Address>,
    vector: usize,
    /// The bytes of the shared numbers that it reads.
    shared: usize,
}

impl Routine {
    /// Compiles a loop over numbers of type `L`. After each turn, `counter` has its step added.
    ///
    /// It fails if the system will not let memory be executed, or its tables are too large.
    pub(crate) fn new<L: Lane>(
        graph: Graph,
        strides: [usize; 3],
        counter: Option<(Word, usize)>,
    ) -> io::Result<Self> {
        let (width, mut nodes) = (graph.width, graph.nodes.into_inner());
        let level = fearless_simd::Level::new();
        assert!(level.as_avx512().is_some() || width == Width::Avx2 && level.as_avx2().is_some());
        if nodes.data.words.len() > MOST_WORDS {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let (reaches, shared) = reaches(&nodes);
        let mut code = Assembler::new(width, std::mem::take(&mut nodes.data));
        nodes.mended.iter().for_each(|&function| write_mender::<L>(function, &mut code));
        let entry = code.len;
        allocate(nodes, Registers::all(width), &mut code);
        code.end_loop(entry, strides, counter);

        let (bytes, data) = code.finish();
        let mut writable = MmapMut::map_anon(bytes.len())?;
        writable.copy_from_slice(&bytes);
        let line =
            |words: &[u64]| Line(std::array::from_fn(|i| words.get(i).copied().unwrap_or(0)));
        let data = data.words.chunks(8).map(line).collect();
        let (code, entry, vector) = (writable.make_exec()?, entry as usize, width as usize);
        Ok(Self { code, entry, data, strides, reaches, vector, shared })
    }

    /// One of its arguments.
    pub(crate) fn word(&mut self, word: Word) -> &mut u64 {
        &mut self.data[word.0 as usize / 64].0[word.0 as usize / 8 % 8]
    }

    /// Takes some turns. It panics if they would leave any of the streams.
    pub(crate) fn run<L: Lane>(&mut self, turns: usize, streams: Streams<'_, L>) {
        let Streams { tile, items, folds, shared } = streams;
        let Some(last) = turns.checked_sub(1) else { return };
        let lengths = [size_of_val(tile), size_of_val(items), size_of_val(folds)];
        for i in 0..self.reaches.len() {
            let Address { stream, offset, moved } = self.reaches[i];
            let moved = moved.map_or(0, |word| *self.word(word));
            let start = last as u128 * self.strides[stream as usize] as u128 + u128::from(moved);
            assert!(
                start + (offset as usize + self.vector) as u128 <= lengths[stream as usize] as u128
            );
        }
        assert!(self.shared <= size_of_val(shared));
        // SAFETY: the code is a function of this type, in instructions that the processor has. Each
        // address in a stream or among the shared numbers was checked above, and it writes no items.
        // Any other is in its data: either fixed, or a row whose index `look_up` has clamped. Any
        // bits make a float.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.as_ptr().add(self.entry));
            let (tile, shared) = (tile.as_mut_ptr().cast(), shared.as_ptr().cast());
            let data = self.data.as_mut_ptr().wrapping_byte_add(Data::ORIGIN);
            entry(tile, items.as_ptr(), folds.as_mut_ptr(), shared, data, turns);
        }
    }
}

/// [`Routine::reaches`] and [`Routine::shared`].
fn reaches(nodes: &Nodes) -> (Vec<Address>, usize) {
    let (mut reaches, mut shared) = (Vec::<Address>::new(), 0);
    for node in &nodes.all {
        match node.op {
            Op::Write(Home::Stream(Address { stream: Stream::Items, .. })) => {
                unreachable!("items are only lent to be read")
            }
            Op::Read(Home::Stream(address)) | Op::Write(Home::Stream(address)) => {
                reaches.push(address)
            }
            Op::Read(Home::Shared(offset, wide)) => {
                shared = shared.max(offset as usize + (4 << u8::from(wide)))
            }
            _ => {}
        }
    }
    let group = |address: &Address| (address.stream as u8, address.moved.map(|word| word.0));
    reaches.sort_by_key(|address| (group(address), std::cmp::Reverse(address.offset)));
    reaches.dedup_by_key(|address| group(address));
    (reaches, shared)
}

/// Writes the routine that gives a function by its whole formula. It leaves every register as it was.
fn write_mender<L: Lane>(function: Function, code: &mut Assembler) {
    let mut graph = Graph::new(code.width);
    graph.thorough = true;
    graph.nodes.get_mut().data = std::mem::take(&mut code.data);
    let [x, y] = code.passed.map(|home| Floats::<L>::of(&graph, graph.read(home)));
    graph.push(Op::Write(code.passed[0]), true, &[x.call(function, y, false).1]);
    let mut nodes = graph.nodes.into_inner();
    code.data = std::mem::take(&mut nodes.data);

    code.menders.push(code.len);
    let registers = Registers { vectors: 8, masks: Registers::all(code.width).masks / 2 };
    let used = registers.each(false).chain(registers.each(true));
    let saved =
        Vec::from_iter(used.map(|register| (register, Home::Data(code.data.push(&[0; 8])))));
    saved.iter().for_each(|&(register, home)| code.store(home, register));
    allocate(nodes, registers, code);
    saved.iter().for_each(|&(register, home)| code.copy(register, Operand::Memory(home)));
    code.leave();
}

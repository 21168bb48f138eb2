//! The random stream, as a graph.

use mithra_core::plumbing::{
    Bits, Distribution, Float, Lane, Polar, RoundKeys, Site, philox, uniform,
};

use super::{Layout, Stagger};
use crate::jit::{Address, Floats, Graph, Integers, Routine, Stream, Streams, Word};
use crate::tile::random::share_high_word;

/// The quads in a turn of [`StepDraws`].
const TURN: usize = 2;

type Longs<'a> = Integers<'a, f64>;

/// The vectors of blocks that give one vector of `L`.
pub(super) const fn parts<L>() -> usize {
    8 / size_of::<L>()
}

/// The lane of a vector of `L` that a lane of one part of its blocks is for. They are so placed that
/// taking their words apart moves nothing out of its 16 bytes.
pub(super) fn lane_of<L>(part: usize, lane: usize) -> usize {
    lane / 2 * 2 * parts::<L>() + 2 * part + lane % 2
}

/// The four draws of a vector of blocks. `low` gives the first word of the counters in each part, and
/// the other three are the `same` for all. Philox and the rest have their own `delays`.
pub(super) fn four<'a, L: Lane>(
    graph: &'a Graph,
    (distribution, seed): (Distribution, u64),
    (low, same): (impl Fn(usize) -> Longs<'a>, [Longs<'a>; 3]),
    delays: [usize; 2],
) -> [Floats<'a, L>; 4] {
    let keys = RoundKeys::new(seed);
    let key = |round: usize, word: usize| same[0].constant(keys.0[round][word]);
    graph.delay(delays[0]);
    let [first, second] = graph.abreast(|part| {
        (part < parts::<L>()).then(|| philox([low(part), same[0], same[1], same[2]], key))
    });
    let first = first.expect("there is one part");
    graph.delay(delays[1]);
    let [[a, b], [c, d]] = graph.abreast(|word| {
        let (whole, halves) =
            (first[word].cast(), second.map(|second| first[word].halves(second[word])));
        let words = || {
            halves.unwrap_or_else(|| [whole.shr(32), whole.and(whole.constant(u32::MAX.into()))])
        };
        match (distribution, halves) {
            (Distribution::Normal, Some([high, low])) => Polar::of_halves(high, low).normals(),
            (Distribution::Normal, None) => Polar::of_word(whole).normals(),
            (Distribution::Uniform, _) => words().map(uniform),
            (Distribution::Word, _) => words().map(Floats::from_bits),
        }
    });
    [a, b, c, d]
}

/// The routine that makes four steps' draws for each item.
pub(super) struct StepDraws {
    routine: Routine,
    /// The words of the first item's counter.
    counter: [Word; 4],
    /// The items in a tile.
    span: usize,
}

impl StepDraws {
    /// Items that are `packed` are given in a list.
    pub(super) fn compile<L: Lane>(
        layout: Layout,
        stream: (Distribution, u64),
        packed: bool,
    ) -> Option<Self> {
        let (graph, vector) = (Graph::new(layout.width), layout.width as usize);
        let (counter, lanes) = ([(); 4].map(|()| graph.word()), vector / size_of::<L>());
        let [first, same @ ..] = counter.map(|word| graph.argument(word));
        let address = |stream, vectors: usize| Address {
            stream,
            offset: (vectors * vector) as u32,
            moved: None,
        };
        for (quad, row) in (0..4 * TURN).map(|row| (row / 4, row % 4)) {
            let listed = |part| {
                graph
                    .load::<f64>(address(Stream::Items, (4 * quad + row) * parts::<L>() + part))
                    .to_bits()
            };
            let distances = |part| match (packed, parts::<L>()) {
                (true, 1) => listed(0),
                (true, _) => listed(0).blocks(listed(1), part == 1),
                (false, _) => {
                    graph.integers(|lane| 4 * (quad * lanes + lane_of::<L>(part, lane)) + row)
                }
            };
            graph.restart();
            let delays = [Stagger::USUAL.of(quad, row); 2];
            let draws =
                four::<L>(&graph, stream, (|part| first.plus(distances(part)), same), delays);
            for (step, draw) in draws.into_iter().enumerate() {
                draw.store(address(Stream::Tile, 4 * (step * layout.stride + quad) + row));
            }
        }
        let items = 4 * lanes * TURN;
        let strides = [items * size_of::<L>(), 8 * items, 0];
        let routine =
            Routine::new::<L>(graph, strides, (!packed).then_some((counter[0], items))).ok()?;
        Some(Self { routine, counter, span: 4 * lanes * layout.capacity })
    }

    /// Draws a block for some quads of paths from `first`, unless it returns false.
    pub(super) fn run<L: Lane>(
        &mut self,
        site: Site,
        (first, block): (u64, u64),
        quads: usize,
        tile: &mut [L],
        items: &[u64],
    ) -> bool {
        if !share_high_word(first, self.span) {
            return false;
        }
        let [step, tag] = site.words(block);
        for (word, value) in
            self.counter.into_iter().zip([first, first >> 32, step.into(), tag.into()])
        {
            *self.routine.word(word) = value;
        }
        self.routine
            .run(quads.div_ceil(TURN), Streams { tile, items, folds: &mut [], shared: &[] });
        true
    }
}

//! Histograms, quantiles and exact sums. They are integers, so atomics in any order give the same bits.

use mithra_core::plumbing::{Bits, Float, Grid, Mask, Reducer};

use super::code::{Code, Slot};
use super::rules::Double;
use super::value::{F64, Pred, U32, U64, Value};
use super::{Header, Part};

/// The counters that a block keeps in shared memory: 32 KB.
const SHARED_COUNTERS: usize = 1 << 13;
/// The buckets that a value tries before it gives up, and leaves the launch to the host.
const PROBES: u64 = 128;

pub(super) struct Lists<'a> {
    code: &'a Code,
    /// Each with the output that it counts, and its address.
    lists: Vec<(usize, Value<'a, U64>, List<'a>)>,
}

enum List<'a> {
    Histogram(Histogram<'a>),
    /// With the number of low bits that a bucket ignores.
    Quantiles(u32),
    Exact(Exact),
}

struct Exact {
    width: usize,
    /// The number of groups as a float, the greatest magnitude, and the index of the last word.
    limits: [Slot; 3],
    shifts: Vec<Slot>,
}

struct Histogram<'a> {
    bins: u64,
    edges: Slot,
    /// The first edge, the last, and the bins to the unit were they of one width.
    range: [Slot; 3],
    /// The block's own counters, if there is room for them.
    shared: Option<Value<'a, U32>>,
}

impl<'a> Lists<'a> {
    pub(super) fn part(reducer: &Reducer) -> Option<Part> {
        match reducer {
            Reducer::Histogram(_, edges) => Some(Part::Counters(edges.len() + 2)),
            Reducer::Quantiles(..) => Some(Part::Buckets),
            Reducer::Exact(_, grid) => Some(Part::Counters(grid.words())),
            _ => None,
        }
    }

    pub(super) fn new(code: &'a Code, reducers: &[Reducer]) -> Self {
        let (mut lists, mut room) = (Vec::new(), SHARED_COUNTERS);
        let mut address = code.address(Header::Lists);
        for reducer in reducers {
            let (output, list, words) = match *reducer {
                Reducer::Histogram(output, ref edges) => {
                    let histogram = Histogram::new(code, edges, &mut room);
                    let words = code.int(histogram.counters());
                    (output, List::Histogram(histogram), words)
                }
                Reducer::Quantiles(output, ignored) => {
                    let words = code.header(Header::Buckets).plus(code.int(1)).shl(2);
                    (output, List::Quantiles(ignored), words)
                }
                Reducer::Exact(output, ref grid) => {
                    let exact = Exact::new(code, grid);
                    let words = code.read::<U32>(exact.limits[2]).plus(code.int(1));
                    (output, List::Exact(exact), words)
                }
                _ => continue,
            };
            lists.push((output, address, list));
            address = address.plus(words.scaled(8));
        }
        Self { code, lists }
    }

    /// Counts one item. All the threads of a warp must come here together.
    pub(super) fn add(&self, outputs: &[Double<'a>]) {
        for &(output, address, ref list) in &self.lists {
            match list {
                List::Histogram(histogram) => histogram.add(address, outputs[output]),
                &List::Quantiles(ignored) => add_to_bucket(address, outputs[output], ignored),
                List::Exact(exact) => exact.add(address, &outputs[output..]),
            }
        }
    }

    /// Moves the block's own counts to the launch's.
    pub(super) fn finish(&self) {
        let code = self.code;
        for (_, address, list) in &self.lists {
            let List::Histogram(histogram @ Histogram { shared: Some(shared), .. }) = list else {
                continue;
            };
            code.barrier();
            histogram.share_out(code, |i| {
                let count = code.load::<U32>("shared", shared.plus(i.shl(2)), 0);
                code.when(count.any(u32::MAX), || {
                    atomic("add", address.plus(i.scaled(8)), 0, count.widen())
                });
            });
        }
    }
}

fn atomic(op: &str, address: Value<'_, U64>, offset: usize, value: Value<'_, U64>) {
    address.code.line(format_args!("red.global.{op}.u64 [{address}+{offset}], {value}"));
}

/// Adds 1 to a counter in global memory, with one atomic for all of a warp that have this `key`.
fn count_once<'a>(key: Value<'a, U32>, address: Value<'a, U64>, offset: usize) {
    let code = key.code;
    let peers = code.op::<U32>("match.any.sync.b32", &[&key, &"0xFFFFFFFF"]);
    code.on_first(peers.and(code.special("%lanemask_lt")), || {
        atomic("add", address, offset, code.op::<U32>("popc.b32", &[&peers]).widen());
    });
}

impl<'a> Histogram<'a> {
    fn new(code: &'a Code, edges: &[f64], room: &mut usize) -> Self {
        let bins = edges.len() - 1;
        let range = [edges[0], edges[bins], bins as f64 / (edges[bins] - edges[0])];
        let mut histogram = Self {
            bins: bins as u64,
            edges: code.data(edges.iter().map(|edge| edge.to_bits())),
            range: range.map(|number| code.slot(number.to_bits())),
            shared: None,
        };
        if let Some(left) = room.checked_sub(histogram.counters() as usize) {
            let shared = code.array("shared", 4 * (std::mem::replace(room, left) - left));
            histogram
                .share_out(code, |i| code.store("shared", shared.plus(i.shl(2)), 0, code.int(0)));
            code.barrier();
            histogram.shared = Some(shared);
        }
        histogram
    }

    fn counters(&self) -> u64 {
        self.bins + 3
    }

    /// Has the block's threads go through the counters.
    fn share_out(&self, code: &'a Code, body: impl FnOnce(Value<'a, U32>)) {
        code.for_each(
            [code.special("%tid.x"), code.int(self.counters()), code.special("%ntid.x")],
            body,
        );
    }

    fn add(&self, address: Value<'a, U64>, x: Double<'a>) {
        let (code, counter) = (x.code, self.counter(x));
        match self.shared {
            Some(shared) => {
                code.line(format_args!("red.shared.add.u32 [{}], 1", shared.plus(counter.shl(2))))
            }
            None => count_once(counter, address.plus(counter.scaled(8)), 0),
        }
    }

    fn counter(&self, x: Double<'a>) -> Value<'a, U32> {
        let code = x.code;
        let [low, high, density] = self.range.map(|slot| code.read::<F64>(slot));
        let (edge, last) = (|i| code.read_data::<F64>(self.edges, i), code.int(self.bins - 1));
        let bin = ((x - low) * density).entry(last);
        let right = Mask::and(edge(bin).at_most(x), x.less(edge(bin.plus(code.int(1)))));
        let inside = Mask::and(low.at_most(x), x.at_most(high));
        code.when(Mask::and(inside, right.not()), || {
            bin.set(code.int(0));
            for power in (0..=self.bins.ilog2()).rev() {
                let probe = bin.plus(code.int(1 << power)).op("min", &[last]);
                bin.set(edge(probe).at_most(x).pick(probe, bin));
            }
        });
        let [below, above, nan] = [0, 1, 2].map(|i| code.int(self.bins + i));
        inside.pick(bin, x.less(low).pick(below, high.less(x).pick(above, nan)))
    }
}

impl Exact {
    fn new(code: &Code, grid: &Grid) -> Self {
        let limits =
            [(grid.groups as f64).to_bits(), grid.largest.to_bits(), grid.words() as u64 - 1];
        let shifts = grid.shifts.iter().map(|shift| code.slot(shift.to_bits())).collect();
        Self { width: grid.width, limits: limits.map(|word| code.slot(word)), shifts }
    }

    /// `value` is the group's number and then the entries.
    fn add<'a>(&self, address: Value<'a, U64>, value: &[Double<'a>]) {
        let (code, number, entries) = (address.code, value[0], &value[1..=self.width]);
        let [groups, largest] = [0, 1].map(|i| code.read::<F64>(self.limits[i]));
        let in_range = Mask::and(number.constant(0.0).at_most(number), number.less(groups));
        let named = Mask::and(in_range, number.floor().equal(number));
        let fits = entries.iter().fold(named, |fits, x| Mask::and(fits, x.abs().at_most(largest)));

        let stride = code.int((1 + self.shifts.len() * self.width) as u64);
        let first = fits
            .pick(number.entry(code.int(u32::MAX.into())).times(stride), code.read(self.limits[2]));
        let address = address.plus(first.scaled(8));
        count_once(first, address, 0);
        code.when(fits, || {
            for (entry, mut rest) in entries.iter().copied().enumerate() {
                for (limb, &shift) in self.shifts.iter().enumerate() {
                    let offset = 8 * (1 + limb * self.width + entry);
                    atomic("add", address, offset, Grid::split(&mut rest, code.read(shift)));
                }
            }
        });
    }
}

/// Counts a value in a hash table with linear probing. See [`Part::Buckets`].
fn add_to_bucket<'a>(table: Value<'a, U64>, x: Double<'a>, ignored: u32) {
    let code = x.code;
    let bits = (x + x.constant(0.0)).cast::<U64>();
    let (key, zero) = (bits.shr(ignored).plus(bits.constant(1)), bits.constant(0));
    let buckets = code.header::<U32>(Header::Buckets);
    let home = key.low().times(code.int(0x9E37_79B1)).op::<U32>("mul.hi", &[buckets]);

    let (bucket, tries) = (table.variable(), code.int(0).variable());
    code.loop_while(
        || tries.below(code.int(PROBES)),
        || {
            let number = home.plus(tries).and(buckets.minus(code.int(1))).plus(code.int(1));
            let address = table.plus(number.scaled(32));
            let held = code.load::<U64>("volatile.global", address, 0);
            code.when(held.op("setp.eq", &[zero]), || {
                let before = code
                    .op::<U64>("atom.global.cas.b64", &[&format_args!("[{address}]"), &zero, &key]);
                held.set(before.op::<Pred>("setp.eq", &[zero]).pick(key, before));
            });
            let found = held.op::<Pred>("setp.eq", &[key]);
            bucket.set(found.pick(address, bucket));
            tries.set(found.pick(code.int(PROBES), tries.plus(code.int(1))));
        },
    );
    count_once(key.low(), bucket, 8);
    for (offset, end) in [(16, bits), (24, bits.xor(bits.constant(u64::MAX)))] {
        let known = code.load::<U64>("volatile.global", bucket, offset);
        code.when(known.op("setp.lt", &[end]), || atomic("max", bucket, offset, end));
    }
}

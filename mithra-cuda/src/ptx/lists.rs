//! Histograms, quantiles and exact sums. They are integers, so atomics in any order give the same bits.

use mithra_core::plumbing::{Bits, Float, Grid, Mask, Reducer};

use super::counters::{Counters, SHARED_BYTES, atomic, count_once};
use super::emitter::{Emitter, Slot};
use super::rules::Double;
use super::value::{F64, Pred, U32, U64, Value};
use super::{Header, Part};

/// The buckets that a value tries before it gives up, and leaves the launch to be run again.
const PROBES: u64 = 128;

pub(super) struct Lists<'a> {
    /// Each with the output that it counts.
    lists: Vec<(usize, Counters<'a>, List)>,
}

enum List {
    Histogram(Histogram),
    /// With the number of low bits that a bucket ignores.
    Quantiles(Slot),
    Exact(Exact),
}

struct Exact {
    width: usize,
    /// The number of groups as a float, the greatest magnitude, and the index of the last word.
    limits: [Slot; 3],
    shifts: Vec<Slot>,
}

struct Histogram {
    bins: u64,
    edges: Slot,
    /// The first edge, the last, and the bins to the unit were they of one width.
    range: [Slot; 3],
}

impl<'a> Lists<'a> {
    pub(super) fn new(code: &'a Emitter, reducers: &[Reducer]) -> Self {
        let (mut lists, mut room) = (Vec::new(), SHARED_BYTES);
        let mut address = code.address(Header::Lists);
        for reducer in reducers {
            let (output, counters, list) = match *reducer {
                Reducer::Histogram(output, ref edges) => {
                    let counters = Counters::new(address, edges.len() + 2, 1, &mut room);
                    (output, counters, List::Histogram(Histogram::new(code, edges)))
                }
                Reducer::Quantiles(output) => {
                    (output, Counters::new(address, 0, 1, &mut room), List::Quantiles(code.slot(0)))
                }
                Reducer::Exact(output, ref grid) => {
                    let counters = Counters::new(address, grid.words(), 2, &mut room);
                    (output, counters, List::Exact(Exact::new(code, grid)))
                }
                _ => continue,
            };
            let words = match list {
                List::Quantiles(_) => code.header(Header::Buckets).plus(code.int(1)).shl(2),
                _ => code.read(code.slot(counters.len as u64)),
            };
            address = address.plus(words.scaled(8));
            lists.push((output, counters, list));
        }
        Self { lists }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Part> {
        self.lists.iter().map(|(_, counters, list)| match *list {
            List::Quantiles(Slot(slot)) => Part::Buckets(slot),
            _ => Part::Counters(counters.len),
        })
    }

    /// Counts one item. All the threads of a warp must come here together.
    pub(super) fn add(&self, outputs: &[Double<'a>]) {
        for (output, counters, list) in &self.lists {
            let x = outputs[*output];
            match list {
                List::Histogram(histogram) => counters.count(histogram.counter(x)),
                List::Quantiles(ignored) => {
                    add_to_bucket(counters.address, x, x.code.read(*ignored))
                }
                List::Exact(exact) => exact.add(counters, &outputs[*output..]),
            }
        }
    }

    /// Moves the block's own counts to the launch's.
    pub(super) fn finish(&self) {
        self.lists.iter().for_each(|(_, counters, _)| counters.finish());
    }
}

impl Histogram {
    fn new(code: &Emitter, edges: &[f64]) -> Self {
        let bins = edges.len() - 1;
        let range = [edges[0], edges[bins], bins as f64 / (edges[bins] - edges[0])];
        Self {
            bins: bins as u64,
            edges: code.data(edges.iter().map(|edge| edge.to_bits())),
            range: range.map(|number| code.slot(number.to_bits())),
        }
    }

    fn counter<'a>(&self, x: Double<'a>) -> Value<'a, U32> {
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
    fn new(code: &Emitter, grid: &Grid) -> Self {
        let limits =
            [(grid.groups as f64).to_bits(), grid.largest.to_bits(), grid.words() as u64 - 1];
        let shifts = grid.shifts.iter().map(|shift| code.slot(shift.to_bits())).collect();
        Self { width: grid.width, limits: limits.map(|word| code.slot(word)), shifts }
    }

    /// `value` is the group's number and then the entries.
    fn add<'a>(&self, counters: &Counters<'a>, value: &[Double<'a>]) {
        let (code, number, entries) = (value[0].code, value[0], &value[1..=self.width]);
        let [groups, largest] = [0, 1].map(|i| code.read::<F64>(self.limits[i]));
        let in_range = Mask::and(number.constant(0.0).at_most(number), number.less(groups));
        let named = Mask::and(in_range, number.floor().equal(number));
        let fits = entries.iter().fold(named, |fits, x| Mask::and(fits, x.abs().at_most(largest)));

        let stride = code.int((1 + self.shifts.len() * self.width) as u64);
        let first = fits
            .pick(number.entry(code.int(u32::MAX.into())).times(stride), code.read(self.limits[2]));
        counters.count(first);
        code.when(fits, || {
            for (entry, mut rest) in entries.iter().copied().enumerate() {
                for (limb, &shift) in self.shifts.iter().enumerate() {
                    let offset = 1 + limb * self.width + entry;
                    counters.add(first, offset, Grid::split(&mut rest, code.read(shift)));
                }
            }
        });
    }
}

/// Counts a value in a hash table with linear probing. See [`Part::Buckets`].
fn add_to_bucket<'a>(table: Value<'a, U64>, x: Double<'a>, ignored: Value<'a, U32>) {
    let code = x.code;
    let bits = (x + x.constant(0.0)).cast::<U64>();
    let key = code.op::<U64>("shr.b64", &[&bits, &ignored]).plus(bits.constant(1));
    let (zero, mixed) =
        (bits.constant(0), key.op::<U64>("mul.lo", &[key.constant(0x9E37_79B9_7F4A_7C15)]));
    let buckets = code.header::<U32>(Header::Buckets);
    let home = mixed.shr(32).low().op::<U32>("mul.hi", &[buckets]);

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
            // Once one value has found no room, the launch is lost, and the others need not try.
            let done = found.variable();
            code.when(found.not(), || {
                done.set(code.load::<U64>("volatile.global", table, 8).op("setp.ne", &[zero]));
            });
            tries.set(done.pick(code.int(PROBES), tries.plus(code.int(1))));
        },
    );
    count_once(bucket.low(), bucket, 8);
    for (offset, end) in [(16, bits), (24, bits.xor(bits.constant(u64::MAX)))] {
        let known = code.load::<U64>("volatile.global", bucket, offset);
        code.when(known.op("setp.lt", &[end]), || atomic("max", bucket, offset, end));
    }
}

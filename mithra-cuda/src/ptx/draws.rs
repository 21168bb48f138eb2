//! The random stream.

use mithra_core::plumbing::{Bits, Distribution, RoundKeys, Site, philox, uniform};

use super::emitter::{Emitter, Slot};
use super::lanes::{Integer, Real};
use super::value::{U32, U64, Value};

/// Each round's two keys share a slot, which makes them one load.
pub(super) struct Generator([Slot; 10]);

impl Generator {
    pub(super) fn new(code: &Emitter, seed: u64) -> Self {
        Self(RoundKeys::new(seed).0.map(|[first, second]| code.slot(second << 32 | first)))
    }

    fn block<'a>(
        &self,
        site: Site,
        index: Value<'a, U64>,
        step: Value<'a, U32>,
    ) -> [Value<'a, U64>; 2] {
        let counter = [index, index.shr(32), step.widen(), index.constant(site.tag().into())];
        philox(counter, |round, word| index.code.read(self.0[round]).shr(32 * word as u32))
    }

    /// The four draws of the block whose counter starts with `index` and `step`.
    pub(super) fn four<'a, R: Real>(
        &self,
        site: Site,
        index: Value<'a, U64>,
        step: Value<'a, U32>,
    ) -> [Value<'a, R>; 4] {
        let [[a, b], [c, d]] = self.block(site, index, step).map(|word| pair(site, word));
        [a, b, c, d]
    }

    /// One path's draw, from the block that it shares with three others.
    pub(super) fn one<'a, R: Real>(&self, site: Site, path: Value<'a, U64>) -> Value<'a, R> {
        let [first, second] = self.block(site, path.shr(2), path.code.int(0));
        let [even, odd] = pair(site, path.low().any(2).pick(second, first));
        path.low().any(1).pick(odd, even)
    }
}

fn pair<R: Real>(site: Site, word: Value<'_, U64>) -> [Value<'_, R>; 2] {
    match site.distribution {
        Distribution::Normal => R::normals(word),
        Distribution::Uniform => {
            [word.shr(32), word].map(|half| uniform(R::Integer::from_short(half.low())))
        }
    }
}

//! The random stream.

use mithra_core::plumbing::{Bits, Distribution, Float, RoundKeys, Site, philox, uniform};

use super::emitter::{Emitter, Slot};
use super::lanes::{Integer, Real};
use super::value::{U32, U64, Value};

/// The step of all the loops around a draw.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) low: Value<'a, U32>,
    /// All of it, where that may be more.
    whole: Option<Value<'a, U64>>,
    /// It is below this.
    span: u64,
}

impl<'a> Step<'a> {
    /// That outside any loop.
    pub(super) fn first(code: &'a Emitter) -> Self {
        Self { low: code.int(0), whole: None, span: 1 }
    }

    /// That at the start of a loop within it.
    pub(super) fn times(self, stride: u64) -> Self {
        if self.span == 1 {
            return Self { span: stride, ..Self::first(self.low.code) };
        }
        let span = self.span.saturating_mul(stride);
        let whole = (span > 1 << 32).then(|| self.whole.unwrap_or_else(|| self.low.widen()));
        let whole = whole.map(|whole| whole.op("mul.lo", &[whole.constant(stride)]));
        Self { low: self.low.times(self.low.constant(stride)), whole, span }
    }

    pub(super) fn plus(self, step: Value<'a, U32>) -> Self {
        Self {
            low: self.low.plus(step),
            whole: self.whole.map(|whole| whole.plus(step.widen())),
            ..self
        }
    }

    pub(super) fn is_in_loop(self) -> bool {
        self.span > 1
    }
}

/// Each round's two keys share a slot, which makes them one load.
pub(super) struct Generator([Slot; 10]);

impl Generator {
    pub(super) fn new(code: &Emitter, seed: u64) -> Self {
        Self(RoundKeys::new(seed).0.map(|[first, second]| code.slot(second << 32 | first)))
    }

    /// The two words of the block that has this `index`, and in a loop this step.
    pub(super) fn block<'a>(
        &self,
        site: Site,
        index: Value<'a, U64>,
        step: Option<Step<'a>>,
    ) -> [Value<'a, U64>; 2] {
        let tag = index.constant(site.tag().into());
        let [block, tag] = match step {
            None => [index.code.int(0).widen(), tag],
            Some(Step { low, whole: None, .. }) => [low.shr(2).widen(), tag],
            Some(Step { whole: Some(whole), .. }) => {
                [whole.shr(2), whole.shr(34).shl(Site::LAP_SHIFT).or(tag)]
            }
        };
        let counter = [index, index.shr(32), block, tag];
        philox(counter, |round, word| index.code.read(self.0[round]).shr(32 * word as u32))
    }

    /// The four draws of that block.
    pub(super) fn four<'a, R: Real>(
        &self,
        site: Site,
        index: Value<'a, U64>,
        step: Option<Step<'a>>,
    ) -> [Value<'a, R>; 4] {
        four_of(site, self.block(site, index, step))
    }

    /// One path's draw, from the block that it shares with three others.
    pub(super) fn one<'a, R: Real>(&self, site: Site, path: Value<'a, U64>) -> Value<'a, R> {
        let [first, second] = self.block(site, path.shr(2), None);
        let [even, odd] = pair(site, path.low().any(2).pick(second, first));
        path.low().any(1).pick(odd, even)
    }
}

/// The four draws of a block's words.
pub(super) fn four_of<R: Real>(site: Site, words: [Value<'_, U64>; 2]) -> [Value<'_, R>; 4] {
    let [[a, b], [c, d]] = words.map(|word| pair(site, word));
    [a, b, c, d]
}

fn pair<R: Real>(site: Site, word: Value<'_, U64>) -> [Value<'_, R>; 2] {
    match site.distribution {
        Distribution::Normal => R::normals(word),
        Distribution::Uniform => {
            [word.shr(32), word].map(|half| uniform(R::Integer::from_short(half.low())))
        }
        Distribution::Word => {
            [word.shr(32), word].map(|half| Float::from_bits(R::Integer::from_short(half.low())))
        }
    }
}

//! Joins the lines into which a long body was cut. They may come in any order, and twice.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::line::{Piece, ShardLine, malformed};
use crate::encoding::Refusal;

/// The pieces so far of each body, by its partition and digest.
#[derive(Default)]
pub(super) struct Pieces(BTreeMap<(u32, u64), BTreeMap<u32, ShardLine>>);

impl Pieces {
    /// The line with its whole body, once that is here.
    pub(super) fn add(&mut self, line: ShardLine) -> Result<Option<ShardLine>, Refusal> {
        let Some(Piece { number, count, of }) = line.piece else { return Ok(Some(line)) };
        let body = (line.partition, of);
        let held = self.0.entry(body).or_default();
        held.insert(number, line);
        if held.len() < count as usize {
            return Ok(None);
        }
        let pieces = self.0.remove(&body).into_iter().flat_map(BTreeMap::into_values);
        let whole = pieces.reduce(|mut whole, next| {
            whole.body.extend(next.body);
            whole
        });
        let whole = whole.filter(|whole| xxh3_64(&whole.body) == of);
        Ok(Some(ShardLine { piece: None, ..whole.ok_or_else(malformed)? }))
    }

    /// Those of bodies that are not whole.
    pub(super) fn take_loose(&mut self) -> impl Iterator<Item = ShardLine> + use<> {
        std::mem::take(&mut self.0).into_values().flat_map(BTreeMap::into_values)
    }
}

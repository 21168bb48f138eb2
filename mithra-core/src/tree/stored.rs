//! A [`Partial`] as it is stored: its leaf, and each piece's start, length and state.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Partial, Piece, Plan};

impl<S: Serialize> Serialize for Partial<S> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let pieces = self.pieces.range(..);
        let pieces =
            pieces.map(|Piece { range, state }| (range.start, range.end - range.start, state));
        (self.plan().map_or(0, Plan::leaf), Vec::from_iter(pieces)).serialize(writer)
    }
}

/// It refuses pieces that no tree has.
impl<'de, S: Deserialize<'de>> Deserialize<'de> for Partial<S> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        let (leaf, pieces) = <(u64, Vec<(u64, u64, Option<S>)>)>::deserialize(reader)?;
        let plan = match leaf {
            0 if pieces.is_empty() => None,
            u64::MAX => Some(Plan::Fold),
            _ if leaf.is_power_of_two() => Some(Plan::Tree { leaf }),
            _ => return Err(R::Error::custom("the leaf is not a power of two")),
        };
        let mut partial = Self { plan, ..Self::new() };
        for (start, len, state) in pieces {
            let aligned = match len < leaf {
                true => len > 0 && start.is_multiple_of(leaf),
                false => len.is_power_of_two() && start.is_multiple_of(len),
            };
            let Some(end) = start.checked_add(len).filter(|_| aligned && start >= partial.end())
            else {
                return Err(R::Error::custom(
                    "a piece is not a node of the tree, or is out of order",
                ));
            };
            partial.pieces.insert(start, Piece { range: start..end, state });
        }
        Ok(partial)
    }
}

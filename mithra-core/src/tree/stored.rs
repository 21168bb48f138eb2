//! A [`Partial`] as it is stored: its leaf, and each piece's start, length and state. With any
//! evidence, those follow a mark.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Partial, Piece, Plan};

/// It stands where a leaf would, and is none.
const WITH_EVIDENCE: u64 = 3;

impl<S: Serialize> Serialize for Partial<S> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let pieces = self.pieces.range(..);
        let pieces =
            pieces.map(|Piece { range, state }| (range.start, range.end - range.start, state));
        let (leaf, pieces) = (self.plan().map_or(0, Plan::leaf), Vec::from_iter(pieces));
        match &self.evidence {
            Some(evidence) => (WITH_EVIDENCE, (leaf, pieces, evidence)).serialize(writer),
            None => (leaf, pieces).serialize(writer),
        }
    }
}

/// It refuses pieces that no tree has.
impl<'de, S: Deserialize<'de>> Deserialize<'de> for Partial<S> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        reader.deserialize_tuple(2, Reader(PhantomData))
    }
}

struct Reader<S>(PhantomData<S>);

impl<'de, S: Deserialize<'de>> Visitor<'de> for Reader<S> {
    type Value = Partial<S>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a partial")
    }

    fn visit_seq<R: SeqAccess<'de>>(self, mut fields: R) -> Result<Partial<S>, R::Error> {
        type Pieces<S> = Vec<(u64, u64, Option<S>)>;
        let read: Option<(u64, Pieces<S>, _)> = match fields.next_element()? {
            Some(WITH_EVIDENCE) => fields
                .next_element()?
                .map(|(leaf, pieces, evidence)| (leaf, pieces, Some(evidence))),
            Some(leaf) => fields.next_element()?.map(|pieces| (leaf, pieces, None)),
            None => None,
        };
        let (leaf, pieces, evidence) = read.ok_or_else(|| R::Error::custom("it is cut short"))?;
        let plan = match leaf {
            0 if pieces.is_empty() => None,
            u64::MAX => Some(Plan::Fold),
            _ if leaf.is_power_of_two() => Some(Plan::Tree { leaf }),
            _ => return Err(R::Error::custom("the leaf is not a power of two")),
        };
        let mut partial = Partial { plan, evidence, ..Partial::new() };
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

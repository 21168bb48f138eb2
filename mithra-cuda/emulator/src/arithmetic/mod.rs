//! The instructions that compute one register from up to three others.

mod compare;
mod convert;
mod float;
mod integer;
pub mod lanes;

use crate::ptx::types::Type;
use lanes::{Lanes, vectorised};

/// Computes every lane, active or not, so it must accept any bits.
pub type Operation = Box<dyn Fn(&Lanes, &Lanes, &Lanes, &mut Lanes) + Send + Sync>;

/// An instruction's meaning and the types of its operands.
pub struct Formula {
    pub operation: Operation,
    pub result: Type,
    pub sources: Vec<Type>,
}

impl Formula {
    /// Applies `scalar` to each lane. Values travel as bits, zero-extended to 64.
    pub fn new(
        result: Type,
        sources: &[Type],
        scalar: impl Fn(u64, u64, u64) -> u64 + Copy + Send + Sync + 'static,
    ) -> Self {
        let width = result.mask();
        let operation: Operation = Box::new(move |a, b, c, out| {
            *out = vectorised(move || {
                let mut values = [0; 32];
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = scalar(a[lane], b[lane], c[lane]) & width;
                }
                values
            });
        });
        Self { operation, result, sources: sources.to_vec() }
    }

    /// Looks up an opcode, split at its dots. `inexact` admits forms whose bits PTX leaves open.
    pub fn find(opcode: &[&str], inexact: bool) -> Option<Self> {
        let (last, head) = opcode.split_last()?;
        let ty = Type::parse(last)?;
        match head {
            ["mov"] => Some(Self::new(ty, &[ty], |a, _, _| a)),
            ["cvta", "to", "global"] if ty == Type::U64 => Some(Self::new(ty, &[ty], |a, _, _| a)),
            ["selp"] if ty != Type::Pred => {
                Some(Self::new(ty, &[ty, ty, Type::Pred], |a, b, c| if c != 0 { a } else { b }))
            }
            ["setp", relation] => compare::find(relation, ty),
            ["cvt", rounding @ .., to] => convert::find(rounding, Type::parse(to)?, ty),
            _ if ty == Type::F32 => float::find::<f32>(head, inexact),
            _ if ty == Type::F64 => float::find::<f64>(head, inexact),
            _ => integer::find(head, ty),
        }
    }
}

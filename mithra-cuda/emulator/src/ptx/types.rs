//! PTX's scalar types, and which may stand in for which.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Pred,
    B32,
    U32,
    S32,
    F32,
    B64,
    U64,
    S64,
    F64,
}
use Type::*;

impl Type {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Pred,
            "b32" => B32,
            "u32" => U32,
            "s32" => S32,
            "f32" => F32,
            "b64" => B64,
            "u64" => U64,
            "s64" => S64,
            "f64" => F64,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Pred => 1,
            B32 | U32 | S32 | F32 => 32,
            B64 | U64 | S64 | F64 => 64,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The sign bit of a signed integer type, and zero for any other.
    pub fn sign(self) -> u64 {
        if matches!(self, S32 | S64) { 1 << (self.bits() - 1) } else { 0 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, U32 | S32 | U64 | S64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    /// Whether an instruction of this type may use an operand of type `other`.
    pub fn accepts(self, other: Self) -> bool {
        let untyped = |ty| matches!(ty, B32 | B64);
        self.bits() == other.bits()
            && (untyped(self) || untyped(other) || self.is_float() == other.is_float())
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, ".{}", format!("{self:?}").to_lowercase())
    }
}

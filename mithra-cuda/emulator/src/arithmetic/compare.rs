//! The comparisons of `setp`.

use super::Formula;
use super::float::Float;
use crate::ptx::types::Type;

// A relation is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

pub fn find(relation: &str, ty: Type) -> Option<Formula> {
    let outcomes = match (ty, relation) {
        (Type::Pred, _) => return None,
        (Type::F32, _) => return floats::<f32>(relation),
        (Type::F64, _) => return floats::<f64>(relation),
        (Type::U32 | Type::U64, "lo") => LESS,
        (Type::U32 | Type::U64, "ls") => LESS | EQUAL,
        (Type::U32 | Type::U64, "hi") => GREATER,
        (Type::U32 | Type::U64, "hs") => GREATER | EQUAL,
        _ if ty.is_integer() || matches!(relation, "eq" | "ne") => ordered(relation)?,
        _ => return None,
    };
    let sign = ty.sign();
    Some(Formula::new(Type::Pred, &[ty, ty], move |a, b, _| holds(outcomes, a ^ sign, b ^ sign)))
}

fn floats<F: Float>(relation: &str) -> Option<Formula> {
    let outcomes = match (relation, relation.strip_suffix('u')) {
        ("nan", _) => UNORDERED,
        ("num", _) => LESS | EQUAL | GREATER,
        (_, Some(stem)) => ordered(stem)? | UNORDERED,
        (_, None) => ordered(relation)?,
    };
    Some(Formula::new(Type::Pred, &[F::TYPE; 2], move |a, b, _| {
        holds::<f64>(outcomes, F::decode(a).into(), F::decode(b).into())
    }))
}

fn ordered(relation: &str) -> Option<u64> {
    Some(match relation {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        _ => return None,
    })
}

fn holds<T: PartialOrd>(outcomes: u64, a: T, b: T) -> u64 {
    // Without branches, so that it vectorises.
    let when = |condition: bool, outcome: u64| u64::from(condition) * outcome;
    let outcome = when(a < b, LESS) | when(a == b, EQUAL) | when(a > b, GREATER);
    u64::from((outcome | when(outcome == 0, UNORDERED)) & outcomes != 0)
}

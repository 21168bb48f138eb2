//! The conversions of `cvt`. Each takes exactly the kind of rounding modifier that PTX demands.

use super::Formula;
use super::float::Float;
use crate::ptx::types::Type::{self, *};

pub fn find(rounding: &[&str], to: Type, from: Type) -> Option<Formula> {
    let sign = from.sign();
    let extend = move |a: u64| (a ^ sign).wrapping_sub(sign);
    let source = &[from];
    Some(match (rounding, to, from) {
        ([], _, _) if to.is_integer() && from.is_integer() => {
            Formula::new(to, source, move |a, _, _| extend(a))
        }
        ([], F64, F32) => Formula::new(to, source, |a, _, _| f64::from(f32::decode(a)).to_bits()),
        (["rn"], F32, F64) => {
            Formula::new(to, source, |a, _, _| (f64::decode(a) as f32).encode(0, 0))
        }
        (["rn"], F32, U64) => Formula::new(to, source, |a, _, _| (a as f32).to_bits().into()),
        (["rn"], F64, U64) => Formula::new(to, source, |a, _, _| (a as f64).to_bits()),
        (["rn"], F32, U32 | S32 | S64) => {
            Formula::new(to, source, move |a, _, _| (extend(a) as i64 as f32).to_bits().into())
        }
        (["rn"], F64, U32 | S32 | S64) => {
            Formula::new(to, source, move |a, _, _| (extend(a) as i64 as f64).to_bits())
        }
        (["rni"], ..) => integral(to, from, f64::round_ties_even)?,
        (["rzi"], ..) => integral(to, from, f64::trunc)?,
        (["rmi"], ..) => integral(to, from, f64::floor)?,
        (["rpi"], ..) => integral(to, from, f64::ceil)?,
        _ => return None,
    })
}

/// Rounds a float to a whole number, kept as a float or saturated to an integer type.
fn integral(
    to: Type,
    from: Type,
    round: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
) -> Option<Formula> {
    let whole = move |a| round(if from == F32 { f32::decode(a).into() } else { f64::decode(a) });
    // NaN converts to zero only when both types are narrow. Otherwise it sets just the top bit.
    let nan = if from == F32 && to.bits() == 32 { 0 } else { 1 << (to.bits() - 1) };
    Some(match (to, from) {
        (F32, F32) => Formula::new(to, &[from], move |a, _, _| (whole(a) as f32).encode(a, a)),
        (F64, F64) => Formula::new(to, &[from], move |a, _, _| whole(a).encode(a, a)),
        (U32 | S32 | U64 | S64, F32 | F64) => {
            Formula::new(to, &[from], move |a, _, _| match (whole(a), to) {
                (value, _) if value.is_nan() => nan,
                (value, U32) => (value as u32).into(),
                (value, S32) => value as i32 as u64,
                (value, U64) => value as u64,
                (value, _) => value as i64 as u64,
            })
        }
        _ => return None,
    })
}

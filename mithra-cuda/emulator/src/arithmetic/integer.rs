//! Integer arithmetic, logic and shifts.

use super::Formula;
use crate::ptx::types::Type::{self, *};

const JUNK: u64 = 0x0BAD_0BAD_0BAD_0BAD;

pub fn find(head: &[&str], ty: Type) -> Option<Formula> {
    if ty.is_integer() { arithmetic(head, ty) } else { logic(head, ty) }
}

fn arithmetic(head: &[&str], ty: Type) -> Option<Formula> {
    let (two, sign, bits) = (&[ty, ty], ty.sign(), ty.bits());
    let extend = move |a: u64| (a ^ sign).wrapping_sub(sign);
    let product = move |a: u64, b: u64| extend(a).wrapping_mul(extend(b));
    let wide = if sign == 0 { U64 } else { S64 };
    Some(match head {
        ["add"] => Formula::new(ty, two, |a, b, _| a.wrapping_add(b)),
        ["sub"] => Formula::new(ty, two, |a, b, _| a.wrapping_sub(b)),
        ["neg"] if sign != 0 => Formula::new(ty, &[ty], |a, _, _| a.wrapping_neg()),
        ["min"] => Formula::new(ty, two, move |a, b, _| (a ^ sign).min(b ^ sign) ^ sign),
        ["max"] => Formula::new(ty, two, move |a, b, _| (a ^ sign).max(b ^ sign) ^ sign),
        ["mul", "lo"] => Formula::new(ty, two, |a, b, _| a.wrapping_mul(b)),
        ["mul", "hi"] => match ty {
            U32 => Formula::new(ty, two, |a, b, _| unsigned_product(a, b) >> 32),
            S32 => Formula::new(ty, two, move |a, b, _| product(a, b) >> 32),
            U64 => Formula::new(ty, two, |a, b, _| ((a as u128 * b as u128) >> 64) as u64),
            _ => Formula::new(ty, two, |a, b, _| {
                ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64
            }),
        },
        ["mul", "wide"] if ty == U32 => Formula::new(U64, two, |a, b, _| unsigned_product(a, b)),
        ["mul", "wide"] if ty == S32 => Formula::new(S64, two, move |a, b, _| product(a, b)),
        // PTX leaves the result for a divisor of 0 open, and so it is junk here.
        ["div"] if ty == S64 => Formula::new(ty, two, |a, b, _| {
            (a as i64).checked_div(b as i64).map_or(JUNK, |n| n as u64)
        }),
        ["rem"] if ty == S64 => Formula::new(ty, two, |a, b, _| {
            (a as i64).checked_rem(b as i64).map_or(JUNK, |n| n as u64)
        }),
        ["mad", "lo"] => Formula::new(ty, &[ty; 3], |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ["mad", "wide"] if bits == 32 => {
            Formula::new(wide, &[ty, ty, wide], move |a, b, c| product(a, b).wrapping_add(c))
        }
        ["shr"] if sign != 0 => {
            Formula::new(ty, &[ty, U32], move |a, b, _| (extend(a) as i64 >> b.min(63)) as u64)
        }
        ["shr"] => shift_right(ty),
        _ => return None,
    })
}

fn logic(head: &[&str], ty: Type) -> Option<Formula> {
    Some(match head {
        ["and"] => Formula::new(ty, &[ty, ty], |a, b, _| a & b),
        ["or"] => Formula::new(ty, &[ty, ty], |a, b, _| a | b),
        ["xor"] => Formula::new(ty, &[ty, ty], |a, b, _| a ^ b),
        ["not"] => Formula::new(ty, &[ty], |a, _, _| !a),
        _ if ty == Pred => return None,
        ["shl"] => Formula::new(ty, &[ty, U32], |a, b, _| if b < 64 { a << b } else { 0 }),
        ["shr"] => shift_right(ty),
        ["popc"] => Formula::new(U32, &[ty], |a, _, _| a.count_ones().into()),
        ["brev"] => Formula::new(ty, &[ty], move |a, _, _| a.reverse_bits() >> (64 - ty.bits())),
        _ => return None,
    })
}

/// Shift counts clamp at the register's width, where x86 would wrap them.
fn shift_right(ty: Type) -> Formula {
    Formula::new(ty, &[ty, U32], |a, b, _| if b < 64 { a >> b } else { 0 })
}

fn unsigned_product(a: u64, b: u64) -> u64 {
    u64::from(a as u32) * u64::from(b as u32)
}

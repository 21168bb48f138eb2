//! Operations on values, and on what a tracer has made.

use mithra::Var;

use super::{Made, Thing};
use crate::Outcome;
use crate::arguments::{Arguments, unknown};

/// Matches `name` with the methods of `x`, which take these further arguments.
macro_rules! methods {
    ($name:ident, $x:ident, $arguments:tt: $($method:ident)*) => {
        match $name {
            $(stringify!($method) => return Ok($x.$method $arguments.into()),)*
            _ => {}
        }
    };
}
pub(super) use methods;

pub fn of_number(name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    use std::ops::{Add, Div, Mul, Neg, Sub};
    let x = a.var()?;
    methods!(name, x, ():
        neg abs sqrt cbrt floor ceil trunc round_ties_even exp exp_m1 ln ln_1p log2 log10 sin cos tan
        asin acos atan sinh cosh tanh asinh acosh atanh erf erfc ln_gamma normal_cdf inverse_normal
        frozen is_nan to_int
    );
    methods!(name, x, (a.var()?): add sub mul div powf atan2 hypot max min lt le gt ge equals smooth_step);
    Ok(match name {
        "itself" => x.into(),
        "powi" => x.powi(a.get()?).into(),
        "mul_add" => x.mul_add(a.var()?, a.var()?).into(),
        "div_mod_floor" => Vec::from(<[_; 2]>::from(x.div_mod_floor(a.var()?))).into(),
        _ => return Err(unknown(name)),
    })
}

pub fn of_integer(name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Rem, Shl, Shr, Sub};
    let n = a.int()?;
    methods!(name, n, (): neg not abs count_ones);
    methods!(name, n, (a.int()?):
        add sub mul rem bitand bitor bitxor shl shr shr_unsigned mul_high max min lt le gt ge equals
    );
    Ok(match name {
        "itself" => n.into(),
        "div_mod_floor" => Vec::from(<[_; 2]>::from(n.div_mod_floor(a.int()?))).into(),
        _ => return Err(unknown(name)),
    })
}

pub fn of_condition(name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    use std::ops::{BitAnd, BitOr, BitXor, Not};
    let holds = a.condition()?;
    methods!(name, holds, (): not continuous);
    methods!(name, holds, (a.condition()?): bitand bitor bitxor);
    Ok(match name {
        "itself" => holds.into(),
        "select_number" => holds.select(a.var()?, a.var()?).into(),
        "select_integer" => holds.choose(a.int()?, a.int()?).into(),
        "select_condition" => holds.choose(a.condition()?, a.condition()?).into(),
        _ => return Err(unknown(name)),
    })
}

pub fn of_thing(name: &str, a: &mut Arguments<'_>) -> Outcome<Made> {
    Ok(match (a.thing()?, name) {
        (Thing::Table(table), "get") => table.get(a.var()?).into(),
        (Thing::Table(table), "clamped") => Thing::Table(table.clamped()).into(),
        (Thing::Array(array), "get") => array.get(a.var()?).into(),
        (Thing::Array(array), "set") => {
            array.set(a.var()?, a.var()?);
            Made::Nothing
        }
        (Thing::Array(array), "clamped") => Thing::Array(array.clamped()).into(),
        (Thing::Line(tally), _) => of_tally(tally, Thing::Line, name, a)?,
        (Thing::Plane(tally), _) => of_tally(tally, Thing::Plane, name, a)?,
        (Thing::Volume(tally), _) => of_tally(tally, Thing::Volume, name, a)?,
        (Thing::Curve(curve), "at") => curve.at(a.var()?).into(),
        (Thing::Surface(surface), "at") => surface.at(a.var()?, a.var()?).into(),
        (Thing::Bridge(bridge), "normals") => bridge.normals(a.var()?).into(),
        (Thing::Fixing(date), "state") => date.state().to_vec().into(),
        (Thing::Fixing(date), _) => {
            methods!(name, date, (): price prices log_return index time discount);
            return Err(unknown(name));
        }
        (Thing::Ledger(ledger), "note") => {
            let (date, standing) = (a.fixing()?, a.standing()?);
            ledger.note(&date, || standing);
            Made::Nothing
        }
        _ => return Err(unknown(name)),
    })
}

fn of_tally<const N: usize>(
    tally: mithra::kernel::Tally<N>,
    thing: fn(mithra::kernel::Tally<N>) -> Thing,
    name: &str,
    a: &mut Arguments<'_>,
) -> Outcome<Made> {
    Ok(match name {
        "clamped" => thing(tally.clamped()).into(),
        "cropped" => thing(tally.cropped()).into(),
        "add" => {
            let bin = <[Var; N]>::try_from(a.list(Arguments::var)?);
            tally.add(bin.map_err(|_| unknown("such bin"))?, a.var()?);
            Made::Nothing
        }
        _ => return Err(unknown(name)),
    })
}

//! Finds columns by their names.

use crate::text::{tidy, trim};
use crate::{Error, Result};

/// The places that have the `wanted` name as it is, or else in its tidy form.
pub fn matches(names: &[&str], wanted: &str) -> Vec<usize> {
    let by = |key: &dyn Fn(&str) -> String| {
        let wanted = key(wanted);
        Vec::from_iter((0..names.len()).filter(|&i| key(names[i]) == wanted))
    };
    match by(&|name| trim(name).into()) {
        exact if exact.is_empty() && !tidy(wanted).is_empty() => by(&tidy),
        exact => exact,
    }
}

/// The place of each of the `wanted` columns.
pub fn places(names: &[&str], wanted: &[String]) -> Result<Vec<usize>> {
    let place = |wanted: &String| match matches(names, wanted)[..] {
        [place] => Ok(place),
        [] => {
            let shown = |name: &&str| format!("{:?}", String::from_iter(name.chars().take(40)));
            let has = Vec::from_iter(names.iter().take(30).map(shown)).join(", ");
            let more = if names.len() > 30 { ", …" } else { "" };
            Err(format!("it has no column {wanted:?}; its columns are {has}{more}"))
        }
        _ => Err(format!("it has the column {wanted:?} more than once")),
    };
    let located = |wanted| {
        place(wanted).map_err(|why| Error::form(why).in_column(Some(format!("{wanted:?}"))))
    };
    wanted.iter().map(located).collect()
}

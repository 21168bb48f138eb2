//! Finds columns by their names.

use std::collections::HashMap;

use crate::text::{tidy, trim};
use crate::{Error, Result};

/// The places of some names, by each as it is and in its tidy form.
pub struct Names([HashMap<String, Vec<usize>>; 2]);

impl Names {
    pub fn new(names: &[&str]) -> Self {
        let [mut exact, mut tidied] = [HashMap::<_, Vec<_>>::new(), HashMap::new()];
        for (place, name) in names.iter().enumerate() {
            exact.entry(trim(name).into()).or_default().push(place);
            tidied.entry(tidy(name)).or_default().push(place);
        }
        tidied.remove("");
        Self([exact, tidied])
    }

    /// Those that have the `wanted` name as it is, or else in its tidy form.
    pub fn matches(&self, wanted: &str) -> &[usize] {
        let [exact, tidied] = &self.0;
        exact.get(trim(wanted)).or_else(|| tidied.get(&tidy(wanted))).map_or(&[], Vec::as_slice)
    }
}

/// The place of each of the `wanted` columns.
pub fn places(names: &[&str], wanted: &[String]) -> Result<Vec<usize>> {
    let known = Names::new(names);
    let place = |wanted: &String| match *known.matches(wanted) {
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

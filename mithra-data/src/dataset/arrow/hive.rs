//! The columns that a partitioned table keeps in the names of its folders, such as `year=2027`.

use std::path::Path;

use mithra_core::source::Text;
use percent_encoding::percent_decode_str;

use crate::dataset::names::Names;

/// The name of the folder of rows with no value.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The value of a column for all the rows of a file, from the nearest folder that names it. A null is
/// empty.
pub fn value_in(file: &Path, column: &str) -> Option<Text> {
    file.parent()?.iter().rev().find_map(|folder| {
        let (name, value) = folder.to_str()?.split_once('=')?;
        let [name, value] = [name, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
        let is_named = !Names::new(&[&name]).matches(column).is_empty();
        is_named.then(|| if value == NULL { Text::default() } else { (*value).into() })
    })
}

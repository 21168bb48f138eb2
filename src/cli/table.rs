//! The flags that settle how a table is read, and advice in their terms.

use clap::builder::BoolishValueParser;

use crate::data::{Cure, Decimal, Error, TableOptions};

/// The flags `--label`, `--coordinates`, `--header` and `--decimal`, to flatten into a command.
///
/// Under [`run`](super::run), an error's [`Cure`] names these, and not the methods.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct TableFlags {
    /// The column of labels, by name or by number from 1 [default: found by itself]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The only columns that are coordinates, by name or by number from 1 [default: found by itself]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    coordinates: Option<Vec<String>>,
    /// Whether the first row names the columns [default: found by itself]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,
    /// The decimal mark [default: found by itself]
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
}

impl TableFlags {
    /// What they say.
    pub fn options(&self) -> TableOptions {
        let options =
            self.header.into_iter().fold(self.shared_options(), TableOptions::with_header);
        let options = self.label.iter().fold(options, TableOptions::with_label);
        self.coordinates.iter().fold(options, TableOptions::with_coordinates)
    }

    /// What holds for a second file too, whose columns are others.
    pub fn shared_options(&self) -> TableOptions {
        self.decimal.into_iter().fold(TableOptions::new(), TableOptions::with_decimal)
    }
}

/// The message of an error whose cure is one of these flags.
pub(super) fn with_flags(error: &Error) -> Option<String> {
    let advice = match error.cure()? {
        Cure::Header => "say which, with --header yes or no",
        Cure::HasHeader => "if this line names the columns, say --header yes",
        Cure::Decimal => "say --decimal point or --decimal comma",
        Cure::Columns => {
            "if the column is no coordinate, name it with --label, or list those that are with \
             --coordinates"
        }
        Cure::LabelsFirst => "if it is a label, say --label 1",
        _ => return None,
    };
    Some(format!("{}: {}; {advice}", error.path()?.display(), error.problem()))
}

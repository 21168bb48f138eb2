//! What is known of a table, where it cannot be told by looking.

use super::decimals::Decimals;

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Hints {
    /// The column of labels, by name or by number from 1 [default: found by itself]
    #[arg(long, value_name = "COLUMN")]
    pub(super) label: Option<String>,
    /// The only columns that are coordinates, by name or by number from 1 [default: found by itself]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub(super) coordinates: Option<Vec<String>>,
    /// Whether the first row names the columns [default: found by itself]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    pub(super) header: Option<bool>,
    /// The decimal mark [default: found by itself]
    #[arg(long, value_name = "point|comma", value_enum, ignore_case = true)]
    #[arg(hide_possible_values = true)]
    pub(super) decimal: Option<Decimals>,
    #[arg(skip)]
    pub(super) shape: Shape,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Points,
    /// Its reader knows how many rows it must have.
    Counted,
    /// As many as it has columns of numbers, which are named as the rows are.
    Square,
}

impl Hints {
    /// These, for a square matrix.
    pub fn of_matrix(&self) -> Self {
        Self { shape: Shape::Square, ..self.clone() }
    }

    /// Those that also hold for a second file, with a row for each row of the first.
    pub fn of_positions(&self) -> Self {
        Self { decimal: self.decimal, shape: Shape::Counted, ..Self::default() }
    }
}

//! Tables and files, read as people save them and written whole or not at all.
//!
//! It needs the feature `data`. Every reader takes an [`InputFile`], in any usual encoding.
//!
//! | To | Use |
//! |---|---|
//! | Run a job over a table of any size | [`Dataset`] |
//! | Have more keys than fit in memory | [`Spill`] |
//! | Read rows or columns of numbers | [`Table`], and [`TableOptions`] where a file has two readings |
//! | Read records by their columns' names | [`Sheet`] |
//! | Read for [`mining`](crate::mining) | [`Points::read`], [`Dissimilarities::read`], [`Sequences::read`], [`Corpus::read`](crate::mining::Corpus::read) |
//! | Read trades | [`Book`](crate::finance::Book) |
//! | Write | [`Output`] |

mod topics;

pub use mithra_data::*;

use crate::cluster::Ranks;
use crate::mining::{Dissimilarities, Points, PointsBuilder, Scoring, Sequences};
use crate::{Leaf, Precision};

/// What was read from a table, with what is known of its rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Labelled<T> {
    /// The numbers.
    pub values: T,
    /// The labels of this rank's rows, if the file has them.
    pub labels: Option<Labels>,
    /// How the file was understood.
    pub description: Description,
}

/// The labels of some rows, held end to end.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    text: String,
    ends: Vec<usize>,
}

impl Labels {
    /// The label of this rank's row number `place`, from 0.
    pub fn get(&self, place: usize) -> Option<&str> {
        let end = *self.ends.get(place)?;
        Some(&self.text[place.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    /// All of this rank's, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|place| self.get(place))
    }
}

/// Moves a row's label to any `labels`, and gives its numbers.
fn take(row: Row, labels: &mut Option<Labels>) -> Vec<f64> {
    if let (Some(labels), Some(label)) = (labels, row.label) {
        labels.text += &label;
        labels.ends.push(labels.text.len());
    }
    row.numbers
}

impl Points {
    /// Reads a point from each row of a [`Table`]. It needs the feature `data`.
    ///
    /// ```
    /// use mithra::data::InputFile;
    /// use mithra::mining::{KMeans, Points};
    ///
    /// let trees = Points::read(InputFile::memory("trees.csv", "name,height,girth\noak,21,3\nelm,22,3\nbox,2,0.2"))?;
    /// let clusters = KMeans::new(2).fit(&trees.values, &mithra::auto())?;
    /// assert_eq!((clusters.inertia, trees.labels.unwrap().get(2)), (0.5, Some("box")));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the table and of [`PointsBuilder`], with the file and the line.
    pub fn read(input: impl Into<InputFile>) -> Result<Labelled<Self>> {
        Self::read_with(input, &TableOptions::new(), Precision::F64, &Ranks::alone())
    }

    /// [`read`](Self::read), with each rank keeping its own rows. It is collective.
    ///
    /// # Errors
    ///
    /// As for `read`.
    pub fn read_with(
        input: impl Into<InputFile>,
        options: &TableOptions,
        precision: Precision,
        ranks: &Ranks,
    ) -> Result<Labelled<Self>> {
        let located = |error, table: &Table| Error::from(error).in_file(table.path());
        let mut table = options.open(input)?.among(ranks, Self::LEAF)?;
        let mut points = PointsBuilder::new(table.width(), precision);
        let mut labels = table.has_labels().then(Labels::default);
        while let Some(row) = table.next().transpose()? {
            let line = row.line;
            points
                .push(&take(row, &mut labels))
                .map_err(|error| located(error, &table).at_line(line))?;
        }
        let values = points
            .finish(ranks.part(table.part().total(), Self::LEAF))
            .map_err(|error| located(error, &table))?;
        Ok(Labelled { values, labels, description: table.description() })
    }
}

impl Dissimilarities {
    /// Reads a square [`Table`], whose rows and columns may be named. It needs the feature `data`.
    ///
    /// ```
    /// use mithra::data::InputFile;
    /// use mithra::mining::Dissimilarities;
    ///
    /// let roads = Dissimilarities::read(InputFile::memory("km.csv", ",Ulm,Hof\nUlm,0,310\nHof,310,0"))?;
    /// assert_eq!((roads.values.count(), roads.labels.unwrap().get(1)), (2, Some("Hof")));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the table and of [`from_part`](Self::from_part), with the file.
    pub fn read(input: impl Into<InputFile>) -> Result<Labelled<Self>> {
        Self::read_with(input, &TableOptions::new(), &Ranks::alone())
    }

    /// [`read`](Self::read), with each rank keeping its own rows. It is collective.
    ///
    /// # Errors
    ///
    /// As for `read`.
    pub fn read_with(
        input: impl Into<InputFile>,
        options: &TableOptions,
        ranks: &Ranks,
    ) -> Result<Labelled<Self>> {
        let (input, options) = (input.into(), options.clone().with_shape(Shape::Square));
        let mut table = options.open(input.clone())?.among(ranks, Leaf::ITEM)?;
        let part = ranks.part(table.part().total(), Leaf::ITEM);
        let mut labels = table.has_labels().then(Labels::default);
        let rows = table.by_ref().map(|row| row.map(|row| take(row, &mut labels)));
        let values = Self::from_part(part, rows).map_err(|error| error.in_file(input.name()))?;
        Ok(Labelled { values, labels, description: table.description() })
    }
}

impl Sequences {
    /// Reads FASTA or FASTQ, and gives the records' names too. It needs the feature `data`.
    ///
    /// ```
    /// use mithra::data::InputFile;
    /// use mithra::mining::{Scoring, Sequences};
    ///
    /// let file = InputFile::memory("a.fasta", ">one\nACGTACGT\n>two\nttacgt");
    /// let (sequences, names) = Sequences::read(file, Scoring::dna(5, -4)?)?;
    /// assert_eq!((sequences.align(&mithra::auto())?.get(0, 1), &*names[1]), (Some(25), "two"));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`read_sequences`] and of [`push`](Self::push), with the record; and if there is
    /// only one.
    pub fn read(input: impl Into<InputFile>, scoring: Scoring) -> Result<(Self, Vec<String>)> {
        let (input, mut sequences, mut names) = (input.into(), Self::new(scoring), Vec::new());
        let refuse = |problem: String| Error::form(problem).in_file(input.name());
        for (number, Sequence { name, residues, .. }) in (1..).zip(read_sequences(input.clone())?) {
            let added = sequences.push(residues);
            added.map_err(|error| refuse(format!("record {number} ({name:?}): {error}")))?;
            names.push(name);
        }
        if names.len() < 2 {
            return Err(refuse("it has one record, and a pair needs two".into()));
        }
        Ok((sequences, names))
    }
}

//! Documents as counts of words.

use std::collections::HashMap;
use std::fmt;

use crate::cluster::{Part, Ranks};
use crate::{Error, Leaf, Result};

/// A word's place in the vocabulary, and how often a document has it.
pub(super) type Entry = (u32, f64);

/// Documents, as the counts of their words: all of them, or one rank's part.
///
/// ```
/// let corpus = mithra::mining::Corpus::from_texts(["To be, or not to be", "Let it be!"])?;
/// assert_eq!(corpus.keeping(|word, documents| word != "or" && documents < 2).words(), ["it", "let", "not", "to"]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone)]
pub struct Corpus {
    words: Vec<String>,
    /// For each of those, on all ranks: the documents that have it, and its count.
    uses: Vec<(u64, f64)>,
    /// This rank's, each in the order of the words.
    documents: Vec<Vec<Entry>>,
    part: Part,
    filled: u64,
}

impl Corpus {
    /// A document of each text. Words are in lower case, and end at spaces and punctuation, but for
    /// a `-`, `_` or `'` within one. To split in another way, use [`from_counts`](Self::from_counts).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there are no documents.
    pub fn from_texts(texts: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut numbers = HashMap::<String, usize>::new();
        let mut number = |word: &str| {
            let next = numbers.len();
            numbers
                .get(word)
                .copied()
                .unwrap_or_else(|| *numbers.entry(word.into()).or_insert(next))
        };
        let documents = texts.into_iter().map(|text| {
            let text = text.as_ref().to_lowercase().replace('’', "'");
            let words = text.split(ends_word).map(|word| word.trim_matches(WITHIN_WORDS));
            Vec::from_iter(words.filter(|word| !word.is_empty()).map(&mut number))
        });
        let documents = Vec::from_iter(documents);
        let mut words = Vec::from_iter(numbers);
        words.sort_unstable();
        let mut places = vec![0; words.len()];
        words.iter().enumerate().for_each(|(place, &(_, number))| places[number] = place);
        let counts =
            documents.into_iter().map(|own| own.into_iter().map(|number| (places[number], 1.0)));
        Self::from_counts(words.into_iter().map(|(word, _)| word).collect(), counts)
    }

    /// A document of each list of counts, which name their words by their places in `words`. Those
    /// of one word are added up.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for no documents, a word that is listed twice or not at all, or a count
    /// that is not from 0 to 10¹².
    pub fn from_counts(
        words: Vec<String>,
        documents: impl IntoIterator<Item: IntoIterator<Item = (usize, f64)>>,
    ) -> Result<Self> {
        super::places(&words)?;
        let (mut uses, mut all) = (vec![(0, 0.0); words.len()], Vec::new());
        for counts in documents {
            let mut entries = Vec::<Entry>::new();
            for (word, count) in counts {
                let field = |what| format!("a {what} in document {}", all.len());
                if word >= words.len().min(u32::MAX as usize) {
                    let rule = format!("it must be below {}, the number of words", words.len());
                    return Err(Error::invalid(field("word"), word, rule));
                } else if !(0.0..=1e12).contains(&count) {
                    return Err(Error::invalid(field("count"), count, "it must be from 0 to 1e12"));
                }
                entries.extend((count > 0.0).then_some((word as u32, count)));
            }
            entries.sort_by_key(|entry| entry.0);
            let total = |same: &[Entry]| (same[0].0, same.iter().map(|entry| entry.1).sum::<f64>());
            let entries = Vec::from_iter(entries.chunk_by(|a, b| a.0 == b.0).map(total));
            for &(word, count) in &entries {
                let (documents, total) = &mut uses[word as usize];
                (*documents, *total) = (*documents + 1, *total + count);
            }
            all.push(entries);
        }
        if all.is_empty() {
            return Err(Error::invalid("the number of documents", 0, "it must be at least 1"));
        }
        let part = Ranks::alone().part(all.len() as u64, Leaf::ITEM);
        let filled = all.iter().filter(|entries| !entries.is_empty()).count() as u64;
        Ok(Self { words, uses, documents: all, part, filled })
    }

    /// Keeps only the words that are `wanted`, which is told how many documents have each.
    #[must_use]
    pub fn keeping(mut self, mut wanted: impl FnMut(&str, u64) -> bool) -> Self {
        let (mut words, mut uses, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (word, used) in self.words.into_iter().zip(self.uses) {
            let place = wanted(&word, used.0).then_some(words.len() as u32);
            if place.is_some() {
                words.push(word);
                uses.push(used);
            }
            places.push(place);
        }
        for entries in &mut self.documents {
            entries.retain_mut(|(word, _)| places[*word as usize].map(|new| *word = new).is_some());
        }
        Self { words, uses, ..self }
    }

    /// Keeps only this rank's documents, of a corpus that each rank has made whole. A fit is then
    /// collective.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it is a part already.
    pub fn among(mut self, ranks: &Ranks) -> Result<Self> {
        if self.part.ranks().size() > 1 {
            let rule = "it must be 1, as a corpus is shared out once";
            return Err(Error::invalid("the corpus's ranks", self.part.ranks().size(), rule));
        }
        self.part = ranks.part(self.count(), Leaf::ITEM);
        let own = self.part.range();
        self.documents = self.documents.drain(own.start as usize..own.end as usize).collect();
        Ok(self)
    }

    /// The number of documents, on all the ranks together.
    pub fn count(&self) -> u64 {
        self.part.total()
    }

    /// Those of them that had any word, before some were left out.
    pub fn filled(&self) -> u64 {
        self.filled
    }

    /// The vocabulary. That of texts is sorted.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The sum of all the counts.
    pub fn tokens(&self) -> f64 {
        self.uses.iter().map(|(_, count)| count).sum()
    }

    /// The documents that are on this rank.
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// One of this rank's.
    pub(super) fn document(&self, number: u64) -> &[Entry] {
        &self.documents[(number - self.part.range().start) as usize]
    }
}

const WITHIN_WORDS: [char; 3] = ['-', '_', '\''];

/// Beyond Latin-1 only what is known to be punctuation does, since many scripts have marks that are
/// no letters.
fn ends_word(c: char) -> bool {
    match c {
        '\0'..='\u{FF}' => !c.is_alphanumeric() && !WITHIN_WORDS.contains(&c),
        '\u{200C}' | '\u{200D}' => false,
        '\u{2000}'..='\u{206F}' | '、' | '。' | '，' | '।' | '،' | '؟' | '\u{FEFF}' => true,
        _ => c.is_whitespace(),
    }
}

impl fmt::Debug for Corpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.words.len();
        f.debug_struct("Corpus")
            .field("words", &words)
            .field("part", &self.part)
            .finish_non_exhaustive()
    }
}

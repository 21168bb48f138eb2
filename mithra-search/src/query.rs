//! A query's words and phrases, and the best lines of one segment that have them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use mithra_core::{Error, Result};
use tantivy::query::{BooleanQuery, EnableScoring, PhraseQuery, Query as _, TermQuery, Weight};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, Score, Searcher, SeekDangerResult, SegmentReader, TERMINATED, Term};

use crate::segment::TEXT;
use crate::words::words;

const QUOTES: [char; 4] = ['"', '“', '”', '„'];
const MOST_WORDS: usize = 1024;

/// Phrases that a line must all have. A word is a phrase of one.
pub(crate) struct Query(Vec<Vec<Term>>);

/// A query that is ready for the segments of one index.
///
/// A line's score is that of its words alone, and the phrases only test it. So tantivy can pass over
/// blocks of lines that cannot be among the best, and few lines have their positions read.
pub(crate) struct Ranking {
    words: Box<dyn Weight>,
    phrases: Vec<Box<dyn Weight>>,
}

impl Query {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let refuse = |rule: &str| {
            let start = String::from_iter(text.chars().take(100));
            Err(Error::invalid("query", format_args!("{start:?}"), rule))
        };
        if text.matches(QUOTES).count() % 2 == 1 {
            return refuse("each quotation mark that opens a phrase must have one that closes it");
        }
        let mut phrases = Vec::new();
        for (number, part) in text.split(QUOTES).enumerate() {
            match number % 2 {
                0 => phrases.extend(part.split_whitespace().map(words)),
                _ => phrases.push(words(part)),
            }
        }
        phrases.retain(|phrase| !phrase.is_empty());
        let terms = |phrase: &Vec<String>| {
            phrase.iter().map(|word| Term::from_field_text(TEXT, word)).collect()
        };
        match phrases.iter().map(Vec::len).sum() {
            0 => refuse("it must have a word, which is made of letters or digits"),
            1..=MOST_WORDS => Ok(Self(phrases.iter().map(terms).collect())),
            _ => refuse(&format!("it must have at most {MOST_WORDS} words")),
        }
    }

    /// Brings into memory what a segment's dictionary has of its words.
    pub(crate) fn look_up(&self, segment: &SegmentReader) -> tantivy::Result<()> {
        let dictionary = segment.inverted_index(TEXT)?;
        Ok(self.0.iter().flatten().try_for_each(|word| dictionary.doc_freq(word).map(drop))?)
    }

    pub(crate) fn ranking(self, searcher: &Searcher) -> tantivy::Result<Ranking> {
        let word =
            |term: &Term| Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs));
        let scored = EnableScoring::enabled_from_searcher(searcher);
        let words = match &Vec::from_iter(BTreeSet::from_iter(self.0.iter().flatten()))[..] {
            [only] => word(only).weight(scored)?,
            all => BooleanQuery::intersection(all.iter().map(|term| word(term) as _).collect())
                .weight(scored)?,
        };
        let phrases = self.0.into_iter().filter(|phrase| phrase.len() > 1).map(|phrase| {
            PhraseQuery::new(phrase).weight(EnableScoring::disabled_from_searcher(searcher))
        });
        Ok(Ranking { words, phrases: phrases.collect::<tantivy::Result<_>>()? })
    }
}

impl Ranking {
    /// Up to `limit` lines that score over `floor`, in no order. Of equals, it has the earliest.
    pub(crate) fn best(
        &self,
        segment: &SegmentReader,
        limit: usize,
        mut floor: Score,
    ) -> tantivy::Result<Vec<(Score, DocId)>> {
        // Each with the first line that may still have it.
        let mut phrases = Vec::new();
        for phrase in &self.phrases {
            let lines = phrase.scorer(segment, 1.0)?;
            if lines.doc() == TERMINATED {
                return Ok(Vec::new());
            }
            phrases.push((lines.doc(), lines));
        }
        // No score is negative, so their bits are in their order.
        let mut worst_first = BinaryHeap::new();
        self.words.for_each_pruning(floor, segment, &mut |line, score| {
            for (next, lines) in &mut phrases {
                if line >= *next
                    && let SeekDangerResult::SeekLowerBound(later) = lines.seek_danger(line)
                {
                    *next = later;
                }
                if line < *next {
                    return floor;
                }
            }
            worst_first.push((Reverse(score.to_bits()), line));
            if worst_first.len() > limit {
                worst_first.pop();
            }
            if let Some((Reverse(worst), _)) =
                worst_first.peek().filter(|_| worst_first.len() == limit)
            {
                floor = Score::from_bits(*worst);
            }
            floor
        })?;
        Ok(worst_first.into_iter().map(|(score, line)| (Score::from_bits(score.0), line)).collect())
    }
}

//! An index that is open for queries.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use mithra_core::{NativeBackend, Result};
use tantivy::schema::Value;
use tantivy::{DocAddress, ReloadPolicy, Score, Searcher, TantivyDocument};

use crate::each::each;
use crate::manifest::{Folder, Manifest};
use crate::names::Entry;
use crate::query::Query;
use crate::segment::{TEXT, mount};

/// The hits whose text a thread reads at a time.
const HITS_AT_ONCE: usize = 16;

type Found = (Score, DocAddress);

/// A stored index, as it was when it was opened. It needs none of the files that it was made from.
/// The [module](crate) has an example.
pub struct Index {
    folder: Folder,
    files: Vec<Entry>,
    /// The lines before each file, and before each segment.
    file_starts: Vec<u64>,
    segment_starts: Vec<u64>,
    searcher: Searcher,
}

/// A line that has all that a query asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// As it was named when it was added, or its whole path if that name does not lead to it from here.
    pub file: PathBuf,
    /// Its number, from 1.
    pub line: u64,
    /// BM25 of the query's words, which favours rare words and short lines.
    pub score: f32,
    /// As it was when it was indexed, without its ending.
    pub text: String,
}

impl Index {
    /// Opens what an [`IndexWriter`](crate::IndexWriter) saved. It writes nothing there.
    ///
    /// # Errors
    ///
    /// [`Refused`](mithra_core::Error::Refused) if there is no index, or it is damaged or from a newer
    /// release, and [`File`](mithra_core::Error::File) if one of its files cannot be read.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder(folder.as_ref().into());
        let mut manifest = folder.saved_manifest()?;
        let searcher = loop {
            let error = match searcher(&folder, &manifest) {
                Ok(searcher) => break searcher,
                Err(error) => error,
            };
            // A writer may have replaced the segments since their list was read.
            let earlier = std::mem::replace(&mut manifest, folder.saved_manifest()?);
            if earlier.segments == manifest.segments {
                return Err(error);
            }
        };
        let file_starts = starts(manifest.files.iter().map(|file| file.lines));
        let segment_starts = starts(manifest.segments.iter().map(|segment| segment.lines.into()));
        Ok(Self { folder, files: manifest.files, file_starts, segment_starts, searcher })
    }

    /// Each of its files, named as in a [`Hit`], with its count of lines. The latest to be added is last.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (PathBuf, u64)> {
        self.files.iter().map(|file| (file.shown(), file.lines))
    }

    /// The best `limit` lines that have every word and every `"quoted phrase"` of `query`. Lines with
    /// equal scores come in the order of the [`files`](Self::files). `usize::MAX` asks for all.
    ///
    /// A word is a run of letters and digits, in any case and Unicode form. All else only parts words,
    /// so `10.0.0.1` is a phrase of four, and nothing is an operator.
    ///
    /// # Errors
    ///
    /// [`Invalid`](mithra_core::Error::Invalid) for a query with no word, over 1,024 words or an open
    /// quotation, and [`Refused`](mithra_core::Error::Refused) if the index is found to be damaged.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        backend: &dyn NativeBackend,
    ) -> Result<Vec<Hit>> {
        let query = Query::parse(query)?;
        if limit == 0 || self.segment_starts.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.best(query, limit, backend)?;
        let read = |some: &&[Found]| guarded(&self.folder, || self.hits(some));
        let mut hits = each(&Vec::from_iter(found.chunks(HITS_AT_ONCE)), backend, read)?.concat();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(hits)
    }

    /// In the order of the lines, in which their text is compressed.
    fn best(&self, query: Query, limit: usize, backend: &dyn NativeBackend) -> Result<Vec<Found>> {
        let segments = Vec::from_iter((0..).zip(self.searcher.segment_readers()));
        // The words' weights need every dictionary, and one thread would wait for each page in turn.
        each(&segments, backend, |(_, segment)| guarded(&self.folder, || query.look_up(segment)))?;
        let ranking = guarded(&self.folder, || query.ranking(&self.searcher))?;
        // Each wave of segments must beat those before it. Which lines are passed over thus does not
        // depend on which thread is quicker.
        let (mut found, mut done) = (Vec::<Found>::new(), 0);
        while done < segments.len() {
            let wave = &segments[done..segments.len().min(4 * done + 2)];
            let floor = found.get(limit - 1).map_or(Score::MIN, |worst| worst.0);
            let best = each(wave, backend, |&(number, segment)| {
                let best = guarded(&self.folder, || ranking.best(segment, limit, floor))?;
                let placed = |(score, line)| (score, DocAddress::new(number, line));
                Ok(Vec::from_iter(best.into_iter().map(placed)))
            });
            found.extend(best?.concat());
            found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            found.truncate(limit);
            done += wave.len();
        }
        found.sort_unstable_by_key(|hit| hit.1);
        Ok(found)
    }

    fn hits(&self, found: &[Found]) -> tantivy::Result<Vec<Hit>> {
        let mut shown = (usize::MAX, PathBuf::new());
        let hit = |&(score, address): &Found| {
            let before =
                self.segment_starts[address.segment_ord as usize] + u64::from(address.doc_id);
            let file = self.file_starts.partition_point(|&start| start <= before) - 1;
            if shown.0 != file {
                shown = (file, self.files[file].shown());
            }
            let document = self.searcher.doc::<TantivyDocument>(address)?;
            let text =
                document.get_first(TEXT).and_then(|value| value.as_str()).unwrap_or_default();
            let line = before - self.file_starts[file] + 1;
            Ok(Hit { file: shown.1.clone(), line, score, text: text.into() })
        };
        found.iter().map(hit).collect()
    }
}

fn searcher(folder: &Folder, manifest: &Manifest) -> Result<Searcher> {
    let segments = folder.load_all(&manifest.segments)?;
    guarded(folder, || {
        let reader = mount(&segments)?.reader_builder().reload_policy(ReloadPolicy::Manual);
        Ok(reader.try_into()?.searcher())
    })
}

/// tantivy trusts its bytes, and may panic on some that a disk has spoilt.
fn guarded<T>(folder: &Folder, read: impl FnOnce() -> tantivy::Result<T>) -> Result<T> {
    let read = catch_unwind(AssertUnwindSafe(read));
    read.map_err(|_| folder.damaged("a segment makes no sense"))?
        .map_err(|cause| folder.damaged(cause))
}

fn starts(counts: impl Iterator<Item = u64>) -> Vec<u64> {
    counts.scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("folder", &self.folder.0).finish_non_exhaustive()
    }
}

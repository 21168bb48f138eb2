//! A segment: tantivy's files for some consecutive lines, packed into one string of bytes.
//!
//! Every line is a document, blank or not, and merging keeps their order. So a document's number
//! gives its file and its line, and no shard needs to know the lines before its own.

use std::collections::HashMap;
use std::ops::Range;

use tantivy::directory::{Directory, OwnedBytes, RamDirectory};
use tantivy::error::DataCorruption;
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::indexer::merge_filtered_segments;
use tantivy::schema::{Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::{BitSet, Index, IndexMeta, IndexSettings, Result, TantivyDocument};

use crate::mounted::Mounted;
use crate::words::Words;

pub(crate) const TEXT: Field = Field::from_field_id(0);
const WORDS: &str = "mithra";
const PARTS: [SegmentComponent; 6] = {
    use SegmentComponent::*;
    [Terms, Postings, Positions, FieldNorms, Store, FastFields]
};

fn schema() -> Schema {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(WORDS)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    schema.add_text_field("text", TextOptions::from(STORED).set_indexing_options(indexing));
    schema.build()
}

/// The backend decides how many threads there are.
fn settings() -> IndexSettings {
    IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() }
}

/// The segment of `text`, in which each line ends with LF.
pub(crate) fn build(text: &str) -> Result<Vec<u8>> {
    /// It only sizes the first table of words.
    const BUDGET: usize = 15_000_000;
    let (files, tokenizers) = (RamDirectory::create(), tantivy::tokenizer::TokenizerManager::new());
    tokenizers.register(WORDS, Words::default());
    let index = Index::builder().schema(schema()).settings(settings()).tokenizers(tokenizers);
    let mut writer = index.single_segment_index_writer(files.clone(), BUDGET)?;
    for line in text.split_terminator('\n') {
        let mut document = TantivyDocument::with_capacity(line.len() + 8);
        document.add_text(TEXT, line);
        writer.add_document(document)?;
    }
    pack(&writer.finalize()?, &files)
}

/// One segment with the lines of several, but for those that are `dropped` from each.
pub(crate) fn merge(segments: &[OwnedBytes], dropped: &[&[Range<u32>]]) -> Result<Vec<u8>> {
    let segments = mount(segments)?.searchable_segments()?;
    let mut kept = Vec::new();
    for (segment, dropped) in segments.iter().zip(dropped) {
        if dropped.is_empty() {
            kept.push(None);
            continue;
        }
        let (mut alive, mut bytes) =
            (BitSet::with_max_value_and_full(segment.meta().max_doc()), Vec::new());
        dropped.iter().cloned().flatten().for_each(|line| alive.remove(line));
        write_alive_bitset(&alive, &mut bytes)?;
        kept.push(Some(AliveBitSet::open(OwnedBytes::new(bytes))));
    }
    let files = RamDirectory::create();
    pack(&merge_filtered_segments(&segments, settings(), kept, files.clone())?, &files)
}

fn pack(index: &Index, files: &RamDirectory) -> Result<Vec<u8>> {
    let meta = index.searchable_segment_metas()?.remove(0);
    let mut packed = Vec::with_capacity(files.total_mem_usage());
    packed.extend(u64::from(meta.max_doc()).to_le_bytes());
    for part in PARTS {
        let bytes = files.open_read(&meta.relative_path(part))?.read_bytes()?;
        packed.extend((bytes.len() as u64).to_le_bytes());
        packed.extend_from_slice(&bytes);
    }
    Ok(packed)
}

/// Some segments in this order, as one index.
pub(crate) fn mount(segments: &[OwnedBytes]) -> Result<Index> {
    let (blank, mut files) = (Index::create_in_ram(schema()), HashMap::new());
    let mut all = IndexMeta { index_settings: settings(), ..IndexMeta::with_schema(schema()) };
    for mut rest in segments.iter().cloned() {
        let lines = number(&mut rest, |_| u32::MAX.into())?;
        let meta = blank.new_segment_meta(SegmentId::generate_random(), lines as u32);
        for part in PARTS {
            let len = number(&mut rest, |rest| rest.len() as u64)? as usize;
            files.insert(meta.relative_path(part), rest.slice(0..len));
            rest.advance(len);
        }
        all.segments.push(meta);
    }
    files.insert("meta.json".into(), OwnedBytes::new(serde_json::to_vec(&all)?));
    Index::open(Mounted(files.into()))
}

/// Takes a number, which what then remains has a `most` for.
fn number(rest: &mut OwnedBytes, most: impl FnOnce(&[u8]) -> u64) -> Result<u64> {
    let number = (rest.len() >= 8).then(|| rest.read_u64()).filter(|&number| number <= most(rest));
    Ok(number.ok_or_else(|| DataCorruption::comment_only("its parts do not fit a segment"))?)
}

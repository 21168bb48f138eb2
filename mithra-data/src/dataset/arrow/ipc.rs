//! Arrow's own formats: files, which Feather is, and streams that were saved. Only the buffers of the
//! chosen columns are fetched.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{Message, root_as_footer, root_as_message};
use arrow_schema::{DataType, SchemaRef, UnionMode};
use mithra_core::plumbing::Blob;

use super::{Batches, Blocks, Columnar, Wanted, corrupt, places, projection, sliced};
use crate::{Error, Result};

struct Ipc {
    stored: Arc<dyn Blob>,
    schema: SchemaRef,
    places: Vec<usize>,
    /// The offset of each batch, with the dictionaries that hold for it.
    batches: Vec<(u64, Arc<HashMap<i64, ArrayRef>>)>,
}

/// A message's header, and where its body is.
struct Framed(Vec<u8>, Range<u64>);

impl Framed {
    /// `None` at the end of a stream.
    fn at(stored: &dyn Blob, offset: u64) -> Result<Option<Self>> {
        let prefix = fetch(stored, offset..offset + 8)?;
        let words =
            Vec::from_iter(prefix.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        // Before version 0.15, the length had no marker before it.
        let (start, len) =
            if words[0] == u32::MAX { (offset + 8, words[1]) } else { (offset + 4, words[0]) };
        if len == 0 {
            return Ok(None);
        }
        let end = start + u64::from(len);
        let header = fetch(stored, start..end)?;
        let body = u64::try_from(root_as_message(&header).map_err(corrupt)?.bodyLength())
            .map_err(corrupt)?;
        let is_whole = Some(end + body) <= stored.size();
        is_whole
            .then_some(Some(Self(header, end..end + body)))
            .ok_or_else(|| corrupt("a batch is cut short"))
    }

    fn message(&self) -> Result<Message<'_>> {
        root_as_message(&self.0).map_err(corrupt)
    }
}

fn fetch(stored: &dyn Blob, offsets: Range<u64>) -> Result<Vec<u8>> {
    let (len, mut bytes) = (offsets.end - offsets.start, Vec::new());
    stored.append(offsets, &mut bytes).map_err(Error::unreadable)?;
    if bytes.len() as u64 == len { Ok(bytes) } else { Err(corrupt("it ends early")) }
}

pub fn open(stored: Arc<dyn Blob>, wanted: Wanted<'_>) -> Result<Columnar> {
    let (schema, offsets) = match fetch(&*stored, 0..6)? == b"ARROW1" {
        true => footer(&*stored)?,
        false => walk(&*stored)?,
    };
    let (places, constants) = places(&schema, wanted)?;
    let mut file = Ipc { stored, schema, places, batches: Vec::new() };
    let (mut dictionaries, mut rows) = (Arc::new(HashMap::new()), Vec::new());
    for offset in offsets {
        let framed =
            Framed::at(&*file.stored, offset)?.ok_or_else(|| corrupt("a block is empty"))?;
        let message = framed.message()?;
        if let Some(batch) = message.header_as_record_batch() {
            rows.push(batch.length());
            file.batches.push((offset, dictionaries.clone()));
        } else if let Some(dictionary) = message.header_as_dictionary_batch() {
            let (body, all) =
                (fetch(&*file.stored, framed.1.clone())?.into(), Arc::make_mut(&mut dictionaries));
            read_dictionary(&body, dictionary, &file.schema, all, &message.version())
                .map_err(corrupt)?;
        }
    }
    Columnar::new(file, constants, rows)
}

/// The schema of a file, and the offsets of its dictionaries and then of its batches.
fn footer(stored: &dyn Blob) -> Result<(SchemaRef, Vec<u64>)> {
    let end = stored.size().unwrap_or(0).saturating_sub(10);
    let len = read_footer_length(fetch(stored, end..end + 10)?.try_into().expect("it has 10"))
        .map_err(corrupt)?;
    let bytes = fetch(stored, end.saturating_sub(len as u64)..end)?;
    let footer = root_as_footer(&bytes).map_err(corrupt)?;
    let schema = try_fb_to_schema(footer.schema().ok_or_else(|| corrupt("it has no schema"))?)
        .map_err(corrupt)?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    Ok((schema.into(), blocks.map(|block| block.offset().max(0) as u64).collect()))
}

/// The schema of a stream, and the offsets of its other messages. It must have its mark at the end,
/// or a stream that is cut between two batches would pass for a whole one.
fn walk(stored: &dyn Blob) -> Result<(SchemaRef, Vec<u64>)> {
    let first = Framed::at(stored, 0)?.ok_or_else(|| corrupt("it has no schema"))?;
    let schema = first.message()?.header_as_schema().ok_or_else(|| corrupt("it has no schema"))?;
    let (mut offsets, mut offset) = (Vec::new(), first.1.end);
    while let Some(next) = Framed::at(stored, offset)? {
        offsets.push(std::mem::replace(&mut offset, next.1.end));
    }
    Ok((try_fb_to_schema(schema).map_err(corrupt)?.into(), offsets))
}

impl Blocks for Ipc {
    fn batches(self: Arc<Self>, block: usize, first: u64) -> Result<Batches> {
        let (offset, dictionaries) = &self.batches[block];
        let framed =
            Framed::at(&*self.stored, *offset)?.ok_or_else(|| corrupt("a block is empty"))?;
        let message = framed.message()?;
        let batch =
            message.header_as_record_batch().ok_or_else(|| corrupt("a block is no batch"))?;
        // The pages that are never written take no memory.
        let mut body = vec![0; (framed.1.end - framed.1.start) as usize];
        let (mut buffers, mut views) = (
            batch.buffers().into_iter().flatten(),
            batch.variadicBufferCounts().into_iter().flatten(),
        );
        for (place, field) in self.schema.fields().iter().enumerate() {
            let own = buffers.by_ref().take(buffers_of(field.data_type(), &mut views));
            let ends = own.map(|buffer| {
                (buffer.offset() as u64, buffer.offset().wrapping_add(buffer.length()) as u64)
            });
            let span = ends.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1)));
            if let Some((start, end)) = span.filter(|_| self.places.contains(&place)) {
                let part = body
                    .get_mut(start as usize..end as usize)
                    .ok_or_else(|| corrupt("a buffer is outside its batch"))?;
                part.copy_from_slice(&fetch(
                    &*self.stored,
                    framed.1.start + start..framed.1.start + end,
                )?);
            }
        }
        let (roots, order) = projection(&self.places);
        let (body, schema) = (Buffer::from_vec::<u8>(body), self.schema.clone());
        let read =
            read_record_batch(&body, batch, schema, dictionaries, Some(&roots), &message.version());
        Ok(sliced(read.and_then(|batch| batch.project(&order)).map_err(corrupt)?, first))
    }
}

/// How many buffers the format gives a column of a type. `views` has the further ones of each view.
fn buffers_of(kind: &DataType, views: &mut dyn Iterator<Item = i64>) -> usize {
    use DataType::*;
    let (own, children) = match kind {
        Null => (0, vec![]),
        Utf8 | LargeUtf8 | Binary | LargeBinary => (3, vec![]),
        Utf8View | BinaryView => (2 + views.next().unwrap_or(0).clamp(0, 1 << 30) as usize, vec![]),
        List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
        ListView(item) | LargeListView(item) => (3, vec![item]),
        FixedSizeList(item, _) => (1, vec![item]),
        Struct(fields) => (1, fields.iter().collect()),
        Union(fields, mode) => (
            1 + usize::from(*mode == UnionMode::Dense),
            fields.iter().map(|(_, field)| field).collect(),
        ),
        RunEndEncoded(ends, values) => (0, vec![ends, values]),
        _ => (2, vec![]),
    };
    own + children.into_iter().map(|child| buffers_of(child.data_type(), views)).sum::<usize>()
}

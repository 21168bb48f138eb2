//! Which segments an index has after a change: small neighbours are merged, and dropped lines go.

use std::ops::Range;

use mithra_core::{Error, NativeBackend, Result};
use tantivy::directory::OwnedBytes;

use crate::each::each;
use crate::job::Piece;
use crate::manifest::{Folder, Stored};
use crate::segment;

/// No merge makes a larger segment. That bounds a thread's memory, and the work of removing a file.
const MOST_BYTES: u64 = 64 << 20;

enum Source {
    Old(Stored),
    New(Piece),
}

struct Member {
    source: Source,
    /// Those of its lines that go, and how many stay.
    dropped: Vec<Range<u32>>,
    lines: u32,
}

/// Neighbours that are to be one segment, of about so many bytes.
struct Group {
    members: Vec<Member>,
    bytes: u64,
}

/// Writes the segments for the `old` lines and then the `new`, but for the `dropped`, which rise.
pub(crate) fn regroup(
    folder: &Folder,
    (old, new): (Vec<Stored>, Vec<(u32, Piece)>),
    dropped: &[Range<u64>],
    backend: &dyn NativeBackend,
) -> Result<Vec<Stored>> {
    let old = old.into_iter().map(|stored| (stored.lines, stored.bytes, Source::Old(stored)));
    let new = new.into_iter().map(|(lines, piece)| match &piece {
        Piece::Text(text) => (lines, text.len() as u64, Source::New(piece)),
        Piece::Segment(held) => (lines, held.len(), Source::New(piece)),
    });
    let (mut groups, mut start) = (Vec::<Group>::new(), 0);
    for (all, bytes, source) in old.chain(new) {
        let dropped = within(dropped, start..start + u64::from(all));
        let lines = all - dropped.iter().map(|run| run.end - run.start).sum::<u32>();
        start += u64::from(all);
        if lines == 0 {
            continue;
        }
        let bytes = bytes * u64::from(lines) / u64::from(all);
        let mut group = Group { members: vec![Member { source, dropped, lines }], bytes };
        // A segment is written again only as it grows by half, so adding file after file stays cheap.
        while let Some(mut last) = groups
            .pop_if(|last| last.bytes <= 2 * group.bytes && last.bytes + group.bytes <= MOST_BYTES)
        {
            last.members.append(&mut group.members);
            group = Group { bytes: last.bytes + group.bytes, ..last };
        }
        groups.push(group);
    }
    each(&groups, backend, |group| write(folder, &group.members))
}

/// The parts of `runs` that lie in `lines`, counted from the first of those.
fn within(runs: &[Range<u64>], lines: Range<u64>) -> Vec<Range<u32>> {
    let own = |line: u64| (line.clamp(lines.start, lines.end) - lines.start) as u32;
    let later = runs[runs.partition_point(|run| run.end <= lines.start)..].iter();
    later.take_while(|run| run.start < lines.end).map(|run| own(run.start)..own(run.end)).collect()
}

fn write(folder: &Folder, members: &[Member]) -> Result<Stored> {
    let damaged = |cause| folder.damaged(cause);
    let bytes = |member: &Member| match &member.source {
        Source::Old(stored) => folder.load(stored, true),
        Source::New(Piece::Text(text)) => {
            segment::build(text).map(OwnedBytes::new).map_err(damaged)
        }
        Source::New(Piece::Segment(held)) => held
            .read()
            .map(OwnedBytes::new)
            .map_err(|cause| Error::io("read a segment back from its temporary file", cause)),
    };
    match members {
        [only] if only.dropped.is_empty() => match only.source {
            Source::Old(stored) => Ok(stored),
            Source::New(_) => folder.store(&bytes(only)?, only.lines),
        },
        _ => {
            let dropped = Vec::from_iter(members.iter().map(|member| &member.dropped[..]));
            let segments = members.iter().map(bytes).collect::<Result<Vec<_>>>()?;
            let merged = segment::merge(&segments, &dropped).map_err(damaged)?;
            folder.store(&merged, members.iter().map(|member| member.lines).sum())
        }
    }
}

//! Plan lines and shard lines as text. `docs/formats.md` specifies them.

use std::io::{BufRead, Read};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use mithra_core::{Defect, Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::encoding::Refusal;

/// The longest plan line or shard line that is written or read: 256 MiB.
pub const MAX_LINE_BYTES: usize = 1 << 28;

const VERSION: u32 = 1;
const PLAN: &str = "mithra-plan";
const SHARD: &str = "mithra-shard";

/// One shard that is yet to be run.
pub(super) struct PlanLine<'a> {
    pub(super) shard: u32,
    pub(super) range: Range<u64>,
    pub(super) header: &'a str,
}

impl<'a> PlanLine<'a> {
    pub(super) fn text(&self) -> String {
        seal(PLAN, &format!("{} {:?} {}", self.shard, self.range, self.header))
    }

    pub(super) fn parse(line: &'a str) -> Result<Self, Refusal> {
        let parse = |content: &'a str| {
            let (shard, rest) = content.split_once(' ')?;
            let (range, header) = rest.split_once(' ')?;
            let (start, end) = range.split_once("..")?;
            let range = start.parse().ok()?..end.parse().ok()?;
            Some(Self { shard: shard.parse().ok()?, range, header })
        };
        parse(unseal(PLAN, line)?.1).ok_or_else(malformed)
    }
}

/// The work of some shards, for one partition.
pub(super) struct ShardLine<'a> {
    pub(super) partition: u32,
    pub(super) body: Vec<u8>,
    pub(super) header: &'a str,
}

impl<'a> ShardLine<'a> {
    pub(super) fn text(&self) -> String {
        let Self { partition, body, header } = self;
        let content = format!("{partition} {} {header}", BASE64.encode(body));
        format!("{partition}\t{}", seal(SHARD, &content))
    }

    pub(super) fn parse(line: &'a str) -> Result<Self, Refusal> {
        let (key, content) = unseal(SHARD, line)?;
        let parse = || {
            let (partition, rest) = content.split_once(' ')?;
            let ((body, header), partition) =
                (rest.split_once(' ')?, key.filter(|&key| key == partition)?);
            Some(Self {
                partition: partition.parse().ok()?,
                body: BASE64.decode(body).ok()?,
                header,
            })
        };
        parse().ok_or_else(malformed)
    }
}

pub(super) fn malformed() -> Refusal {
    Refusal::new(Defect::Corrupt, "it is corrupt: its key and fields do not fit together")
}

fn seal(kind: &str, content: &str) -> String {
    format!("{kind}/{VERSION} {:016x} {content}", xxh3_64(content.as_bytes()))
}

/// The field before the line's last tab, and what its checksum covers.
fn unseal<'a>(kind: &str, line: &'a str) -> Result<(Option<&'a str>, &'a str), Refusal> {
    let mut fields = line.rsplit('\t');
    let (value, key) = (fields.next().unwrap_or(line), fields.next());
    // Hadoop may put an offset before a line. Anything else is the rest of a line that lost its end.
    let numbers = key.into_iter().chain(fields).all(|field| field.parse::<u64>().is_ok());
    let Some((found, rest)) =
        value.split_once('/').filter(|(found, _)| [PLAN, SHARD].contains(found))
    else {
        let start = String::from_iter(line.chars().take(40));
        let reason = format!("it is not a {kind} line, or is corrupt: it starts {start:?}");
        return Err(Refusal::new(Defect::Foreign, reason));
    };
    if found != kind {
        let verbs = if found == PLAN { "`map`" } else { "`combine` or `reduce`" };
        return Err(Refusal::new(
            Defect::Foreign,
            format!("it is a {found} line, which goes to {verbs}"),
        ));
    }
    let mut words = rest.splitn(3, ' ');
    match (words.next().and_then(|version| version.parse().ok()), words.next(), words.next()) {
        (Some(version), ..) if version > VERSION => Err(Refusal::newer(version, VERSION)),
        (Some(VERSION), Some(checksum), Some(content))
            if numbers && checksum == format!("{:016x}", xxh3_64(content.as_bytes())) =>
        {
            Ok((key, content))
        }
        _ => Err(Refusal::new(
            Defect::Corrupt,
            "it is cut short or corrupt: its checksum does not match",
        )),
    }
}

/// Calls `take` with each line that is not blank, trimmed, and with its number from 1.
pub(super) fn each_line(
    mut input: impl BufRead,
    mut take: impl FnMut(&str, u64) -> Result<()>,
) -> Result<()> {
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        // Room for an offset, a tab and a CRLF.
        let limit = MAX_LINE_BYTES + 32;
        let read = input.by_ref().take(limit as u64).read_until(b'\n', &mut bytes);
        if read.map_err(|cause| Error::io("read the input", cause))? == 0 {
            break;
        }
        let line = match (bytes.len() == limit, str::from_utf8(&bytes)) {
            (true, _) => {
                let reason = format!("it is longer than the limit of {MAX_LINE_BYTES} bytes");
                Err(Refusal::new(Defect::TooLong, reason))
            }
            _ if bytes.starts_with(&[0xFF, 0xFE]) || bytes.starts_with(&[0xFE, 0xFF]) => {
                Err(Refusal::new(Defect::Foreign, "the input is UTF-16; save it as UTF-8"))
            }
            _ if bytes.starts_with(&[0x1F, 0x8B]) => Err(Refusal::new(
                Defect::Foreign,
                "the input is compressed with gzip; decompress it first",
            )),
            (_, Err(_)) => Err(Refusal::new(Defect::Corrupt, "it is corrupt: it is not UTF-8")),
            (_, Ok(line)) => Ok(line.trim_start_matches('\u{feff}').trim()),
        };
        let line = line.map_err(|refusal| refusal.at_line(number))?;
        if !line.is_empty() {
            take(line, number)?;
        }
    }
    Ok(())
}

impl Refusal {
    pub(super) fn at_line(self, number: u64) -> Error {
        self.at(format_args!("line {number}"))
    }
}

//! Plan lines and shard lines as text. `docs/formats.md` specifies them.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use mithra_core::{Defect, Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::hadoop;
use crate::encoding::Refusal;
use crate::version1;

/// The longest plan line or shard line that is written or read: 256 MiB. A shard's result is cut
/// into lines of about 4 MiB, so only a job's parameters can make one that long.
pub const MAX_LINE_BYTES: usize = 1 << 28;

/// The most of a body that goes in one line. An engine holds several copies of a line in memory.
const PIECE_BYTES: usize = 3 << 20;

const VERSION: u32 = 2;
const PLAN: &str = "mithra-plan";
const SHARD: &str = "mithra-shard";

/// One shard that is yet to be run.
pub(super) struct PlanLine {
    pub(super) shard: u32,
    pub(super) range: Range<u64>,
    /// The digest of its items, if that is known.
    pub(super) input: Option<u64>,
    /// The digest of the plan's header, of which this one may be an excerpt.
    pub(super) plan: u64,
    pub(super) header: String,
}

impl PlanLine {
    pub(super) fn text(&self) -> String {
        let Self { shard, range, input, plan, header } = self;
        let input = input.map_or_else(|| "-".into(), |input| format!("{input:016x}"));
        seal(PLAN, &format!("{shard} {range:?} {input} {plan:016x} {header}"))
    }

    pub(super) fn parse(line: &str) -> Result<Self, Refusal> {
        let (_, version, content) = unseal(PLAN, line)?;
        let parse = || {
            let [shard, range, rest] = fields(content)?;
            let rest =
                if version == 1 { version1::plan_fields(rest).into() } else { Cow::from(rest) };
            let ([input, plan, header], (start, end)) = (fields(&rest)?, range.split_once("..")?);
            Some(Self {
                shard: shard.parse().ok()?,
                range: start.parse().ok()?..end.parse().ok()?,
                input: if input == "-" { None } else { Some(hex(input)?) },
                plan: hex(plan)?,
                header: header.into(),
            })
        };
        parse().ok_or_else(malformed)
    }
}

/// The work of some shards for one partition, or a piece of that.
pub(super) struct ShardLine {
    pub(super) version: u32,
    pub(super) key: String,
    pub(super) partition: u32,
    pub(super) body: Vec<u8>,
    /// The digest of the plan's header.
    pub(super) plan: u64,
    pub(super) piece: Option<Piece>,
    /// Only a few lines have a long one.
    pub(super) header: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// From 0.
    pub(super) number: u32,
    pub(super) count: u32,
    /// The digest of the whole body.
    pub(super) of: u64,
}

impl ShardLine {
    /// The lines of a body. The first has any header.
    pub(super) fn cut(
        (key, partition): (String, u32),
        body: &[u8],
        (plan, mut header): (u64, Option<String>),
    ) -> impl Iterator<Item = Self> {
        let count = body.len().div_ceil(PIECE_BYTES) as u32;
        let of = (count > 1).then(|| xxh3_64(body));
        (0..).zip(body.chunks(PIECE_BYTES)).map(move |(number, body)| {
            let (key, piece) = (key.clone(), of.map(|of| Piece { number, count, of }));
            Self {
                version: VERSION,
                key,
                partition,
                body: body.into(),
                plan,
                piece,
                header: header.take(),
            }
        })
    }

    /// Only a line of this version is written.
    pub(super) fn text(&self) -> String {
        let Self { key, partition, body, plan, piece, header, .. } = self;
        let piece =
            piece.map_or_else(|| "-".into(), |p| format!("{}/{}/{:016x}", p.number, p.count, p.of));
        let (body, header) = (BASE64.encode(body), header.as_deref().unwrap_or("-"));
        format!(
            "{key}\t{}",
            seal(SHARD, &format!("{partition} {body} {plan:016x} {piece} {header}"))
        )
    }

    pub(super) fn parse(line: &str) -> Result<Self, Refusal> {
        let (key, version, content) = unseal(SHARD, line)?;
        let piece = |text: &str| {
            let [number, count, of] = text.split('/').collect::<Vec<_>>().try_into().ok()?;
            Some(Piece { number: number.parse().ok()?, count: count.parse().ok()?, of: hex(of)? })
        };
        let parse = || {
            let [number, body, rest] = fields(content)?;
            let rest =
                if version == 1 { version1::shard_fields(rest).into() } else { Cow::from(rest) };
            let ([plan, part, header], partition) = (fields(&rest)?, number.parse().ok()?);
            Some(Self {
                version,
                key: key.filter(|&key| key == number || key == hadoop::key(partition))?.into(),
                partition,
                body: BASE64.decode(body).ok()?,
                plan: hex(plan)?,
                piece: if part == "-" { None } else { Some(piece(part)?) },
                header: (header != "-").then(|| header.into()),
            })
        };
        parse().ok_or_else(malformed)
    }
}

/// Two words, and the rest.
fn fields(text: &str) -> Option<[&str; 3]> {
    let mut words = text.splitn(3, ' ');
    Some([words.next()?, words.next()?, words.next()?])
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

pub(super) fn malformed() -> Refusal {
    Refusal::new(Defect::Corrupt, "it is corrupt: its key and fields do not fit together")
}

fn seal(kind: &str, content: &str) -> String {
    format!("{kind}/{VERSION} {:016x} {content}", xxh3_64(content.as_bytes()))
}

/// The field before the line's last tab, its version, and what its checksum covers.
fn unseal<'a>(kind: &str, line: &'a str) -> Result<(Option<&'a str>, u32, &'a str), Refusal> {
    let mut fields = line.rsplit('\t');
    let (value, key) = (fields.next().unwrap_or(line), fields.next());
    // Hadoop may put an offset before a line. Anything else is the rest of a line that lost its end.
    let offset = key.filter(|_| kind == PLAN);
    let numbers = offset.into_iter().chain(fields).all(|field| field.parse::<u64>().is_ok());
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
        (Some(version @ 1..), Some(checksum), Some(content))
            if numbers && checksum == format!("{:016x}", xxh3_64(content.as_bytes())) =>
        {
            Ok((key, version, content))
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
        let Some(line) = next_line(&mut input, &mut bytes)? else { break };
        let line = line.map_err(|refusal| refusal.at_line(number))?;
        if !line.is_empty() {
            take(line, number)?;
        }
    }
    Ok(())
}

/// Reads any next line into `bytes`, and trims it.
pub(super) fn next_line<'a>(
    input: &mut impl BufRead,
    bytes: &'a mut Vec<u8>,
) -> Result<Option<Result<&'a str, Refusal>>> {
    bytes.clear();
    // Room for an offset, a tab and a CRLF.
    let limit = MAX_LINE_BYTES + 32;
    let read = input.take(limit as u64).read_until(b'\n', bytes);
    if read.map_err(|cause| Error::io("read the input", cause))? == 0 {
        return Ok(None);
    }
    let line = match (bytes.len() == limit, str::from_utf8(bytes)) {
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
    Ok(Some(line))
}

impl Refusal {
    pub(super) fn at_line(self, number: u64) -> Error {
        self.at(format_args!("line {number}"))
    }
}

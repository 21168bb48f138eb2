//! What the lines of one plan carry: enough to build the job again, and to know it for the same.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use mithra_core::plumbing::{Fingerprint, Version, allowing_absent_files};
use mithra_core::{Defect, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::files::{AroundFiles, without_excerpt};
use super::line::{PlanLine, ShardLine, malformed};
use super::work::Checked;
use super::{Program, Shardable, hadoop, write_line};
use crate::cuts::Cuts;
use crate::encoding::{Refusal, decode, encode};

const MOST_SHARDS: u32 = 1 << 24;
const MOST_PARTITIONS: u32 = 1 << 16;
/// Every line has a header of up to this many bytes.
const SHORT: usize = 1 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    program: String,
    parameters: Box<RawValue>,
    shards: u32,
    partitions: u32,
    job: String,
    /// Version 1 has none.
    data: Option<String>,
}

/// What a plan knows of its job's items.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Data {
    positions: u64,
    value_type: u64,
    /// The digest of them all, if they can be hashed.
    input: Option<u64>,
}

impl Header {
    fn parse(text: &str) -> Result<Self, Refusal> {
        let within_limits = |header: &Self| {
            (1..=MOST_SHARDS).contains(&header.shards)
                && (1..=MOST_PARTITIONS).contains(&header.partitions)
        };
        serde_json::from_str(text).ok().filter(within_limits).ok_or_else(malformed)
    }

    fn identity(&self) -> Result<(Fingerprint, Option<Data>), Refusal> {
        fn read<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
            decode(&BASE64.decode(text).map_err(|_| malformed())?).map_err(|_| malformed())
        }
        Ok((read(&self.job)?, self.data.as_deref().map(read).transpose()?))
    }
}

pub(super) fn parameters<P: DeserializeOwned>(header: &str) -> Option<P> {
    serde_json::from_str(Header::parse(header).ok()?.parameters.get()).ok()
}

/// A job and how it is cut.
pub(super) struct Planned<P, W> {
    pub(super) parameters: P,
    pub(super) work: W,
    pub(super) cuts: Cuts,
    pub(super) partitions: u32,
    /// Lines pass it on untouched. A mapper's may lack the list of files.
    pub(super) header: String,
    /// The digest of the whole header, which is the same in all the lines of a plan.
    pub(super) plan: u64,
    data: Option<Data>,
    around_files: OnceCell<Option<AroundFiles>>,
}

impl<P: Serialize + DeserializeOwned, W: Shardable> Planned<P, W> {
    /// With the digest of each shard's items.
    pub(super) fn new(
        program: &Program<'_, P, W>,
        parameters: &P,
        shards: u32,
        partitions: u32,
    ) -> Result<(Self, Vec<Option<u64>>)> {
        for (field, value, most) in
            [("shards", shards, MOST_SHARDS), ("partitions", partitions, MOST_PARTITIONS)]
        {
            if !(1..=most).contains(&value) {
                return Err(Error::invalid(field, value, format!("it must be from 1 to {most}")));
            }
        }
        if partitions > 1 && !W::KEYED {
            return Err(Error::invalid(
                "partitions",
                partitions,
                "it must be 1, unless the aggregator has a `ByKey` in it",
            ));
        }
        let work = program.build(parameters)?;
        let unfit = |cause| {
            let rule = "they must come back from JSON as they were, so no NaN or infinity";
            Error::invalid("the parameters", format_args!("not storable ({cause})"), rule)
        };
        // A line ending could only come from raw JSON among the parameters, where it is white space.
        let json =
            serde_json::to_string(parameters).map_err(unfit)?.replace(['\t', '\n', '\r'], " ");
        let cuts = Cuts::new(&work.extents(), work.tree_plan().leaf(), shards);
        let parameters = serde_json::from_str(&json).map_err(unfit)?;
        let inputs = (0..cuts.shards).map(|shard| work.input_digest(cuts.range(shard)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let input = inputs.iter().try_fold(0_u64, |sum, &input| Some(sum.wrapping_add(input?)));
        let data = Data { positions: cuts.total(), value_type: work.value_type(), input };
        let header = Header {
            program: program.name.clone(),
            parameters: RawValue::from_string(json).map_err(unfit)?,
            shards: cuts.shards,
            partitions,
            job: BASE64.encode(encode(&work.job_fingerprint(Version::Current)?)?),
            data: Some(BASE64.encode(encode(&data)?)),
        };
        let header = serde_json::to_string(&header).map_err(unfit)?;
        let (plan, data, around_files) = (xxh3_64(header.as_bytes()), Some(data), OnceCell::new());
        Ok((Self { parameters, work, cuts, partitions, header, plan, data, around_files }, inputs))
    }

    /// Builds the job of the header on line `number`. Only one that `maps` needs its files.
    pub(super) fn read(
        program: &Program<'_, P, W>,
        (plan, text): (u64, &str),
        number: u64,
        maps: bool,
    ) -> Result<Self> {
        let other = |reason: String| Refusal::new(Defect::OtherJob, reason).at_line(number);
        let header = Header::parse(text).map_err(|refusal| refusal.at_line(number))?;
        if header.program != program.name {
            let (theirs, ours) = (&header.program, &program.name);
            return Err(other(format!(
                "it is from another job: the program {theirs:?}, not {ours:?}"
            )));
        }
        let parameters = serde_json::from_str(header.parameters.get())
            .map_err(|cause| other(format!("this program cannot read its parameters: {cause}")))?;
        let (planned, data) = header.identity().map_err(|refusal| refusal.at_line(number))?;
        let lenient = || allowing_absent_files(|| program.build(&parameters)).ok();
        let work = (data.is_some() && !maps).then(lenient).flatten();
        let work = work.map_or_else(|| program.build(&parameters), Ok)?;
        let version = if data.is_some() { Version::Current } else { Version::One };
        let (ours, whole) = (work.job_fingerprint(version)?, work.is_whole());
        let difference = match whole {
            true => planned.difference(&ours),
            false => planned.without_source().difference(&ours.without_source()),
        };
        let extents =
            data.filter(|_| !whole).map_or_else(|| work.extents(), |data| vec![data.positions]);
        let cuts = Cuts::new(&extents, work.tree_plan().leaf(), header.shards);
        let fits = cuts.shards == header.shards && (header.partitions == 1 || W::KEYED);
        let differences = [
            (data.is_some_and(|data| data.value_type != work.value_type()), "type of value"),
            (data.is_some_and(|data| data.positions != cuts.total()), "number of positions"),
            (!fits, "shards"),
        ];
        if let Some(part) =
            difference.or(differences.iter().find_map(|&(is, part)| is.then_some(part)))
        {
            return Err(changed(part).at_line(number));
        }
        let (partitions, around_files) = (header.partitions, OnceCell::new());
        let header = without_excerpt(text).unwrap_or_else(|| text.into());
        Ok(Self { parameters, work, cuts, partitions, header, plan, data, around_files })
    }

    /// Refuses a line of any other plan.
    pub(super) fn check(&self, line: &ShardLine) -> Result<(), Refusal> {
        if line.plan == self.plan {
            return Ok(());
        }
        let Some(theirs) = &line.header else { return Err(not_as_before("plan")) };
        let (ours, theirs) = (Header::parse(&self.header)?, Header::parse(theirs)?);
        Err(not_as_before(if ours.program != theirs.program {
            "program"
        } else if ours.parameters.get() != theirs.parameters.get() {
            "parameters"
        } else if let Some(part) = ours.identity()?.0.difference(&theirs.identity()?.0) {
            part
        } else if ours.data != theirs.data {
            "input, type of value or format version"
        } else {
            "shards or partitions"
        }))
    }

    /// The digest of all the items when they were planned, if there is one.
    pub(super) fn input(&self) -> Option<u64> {
        self.data?.input
    }

    pub(super) fn is_version_1(&self) -> bool {
        self.data.is_none()
    }

    /// A partition's key. The lines of one plan must all reach the same reducer.
    pub(super) fn key(&self, partition: u32) -> String {
        if self.is_version_1() { partition.to_string() } else { hadoop::key(partition) }
    }

    pub(super) fn plan_line(&self, shard: u32, input: Option<u64>) -> String {
        let range = self.cuts.range(shard);
        let passes = self.passes_header(shard, 0);
        let files = self.work.files().filter(|files| !passes || files.is_costly());
        let excerpt = files.and_then(|files| {
            let around = self.around_files.get_or_init(|| AroundFiles::find(&self.header, files));
            around.as_ref()?.header(files, range.clone(), passes)
        });
        let header = excerpt.unwrap_or_else(|| self.header.clone());
        PlanLine { shard, range, input, plan: self.plan, header }.text()
    }

    /// Writes the body that has these shards of a partition.
    pub(super) fn write_shard_lines(
        &self,
        output: &mut impl Write,
        partition: u32,
        body: &[u8],
        shards: impl IntoIterator<Item = u32>,
    ) -> Result<()> {
        let passes = shards.into_iter().any(|shard| self.passes_header(shard, partition));
        // One without its list may be short too.
        let passes = passes && xxh3_64(self.header.as_bytes()) == self.plan;
        let plan = (self.plan, passes.then(|| self.header.clone()));
        ShardLine::cut((self.key(partition), partition), body, plan)
            .try_for_each(|line| write_line(output, line.text()))
    }

    /// Each reducer needs a long header once. It is spare in a few more lines, so that one can
    /// still say what is owed when shard 0 is.
    fn passes_header(&self, shard: u32, partition: u32) -> bool {
        self.header.len() <= SHORT
            || self.is_version_1()
            || shard == 0
            || shard.is_power_of_two() && partition == 0
    }
}

pub(super) fn changed(part: impl Display) -> Refusal {
    let reason = format!(
        "the job has changed since it was planned, in its {part}; \
         every machine needs the same program and input"
    );
    Refusal::new(Defect::OtherJob, reason)
}

pub(super) fn not_as_before(part: impl Display) -> Refusal {
    let reason =
        format!("it is from another job than the lines before it, which differs in its {part}");
    Refusal::new(Defect::OtherJob, reason)
}

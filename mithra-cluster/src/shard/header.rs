//! What every line of one plan carries: enough to build the job again, and to know it for the same.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use mithra_core::plumbing::Fingerprint;
use mithra_core::{Defect, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::line::{PlanLine, malformed};
use super::{Program, Shardable};
use crate::cuts::Cuts;
use crate::encoding::{Refusal, decode, encode};

const MOST_SHARDS: u32 = 1 << 24;
const MOST_PARTITIONS: u32 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Header {
    program: String,
    parameters: Box<RawValue>,
    shards: u32,
    partitions: u32,
    job: String,
}

impl Header {
    fn parse(text: &str) -> Result<Self, Refusal> {
        let within_limits = |header: &Self| {
            (1..=MOST_SHARDS).contains(&header.shards)
                && (1..=MOST_PARTITIONS).contains(&header.partitions)
        };
        serde_json::from_str(text).ok().filter(within_limits).ok_or_else(malformed)
    }

    fn fingerprint(&self) -> Result<Fingerprint, Refusal> {
        decode(&BASE64.decode(&self.job).map_err(|_| malformed())?).map_err(|_| malformed())
    }
}

/// A job and how it is cut.
pub(super) struct Planned<P, W> {
    pub(super) parameters: P,
    pub(super) work: W,
    pub(super) cuts: Cuts,
    pub(super) partitions: u32,
    /// Lines pass it on untouched, so those of one plan have the very same.
    pub(super) header: String,
}

impl<P: Serialize + DeserializeOwned, W: Shardable> Planned<P, W> {
    pub(super) fn new(
        program: &Program<'_, P, W>,
        parameters: &P,
        shards: u32,
        partitions: u32,
    ) -> Result<Self> {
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
                "it must be 1, unless the whole aggregator is a `ByKey`",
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
        let header = Header {
            program: program.name.clone(),
            parameters: RawValue::from_string(json).map_err(unfit)?,
            shards: cuts.shards,
            partitions,
            job: BASE64.encode(encode(&work.job_fingerprint()?)?),
        };
        let header = serde_json::to_string(&header).map_err(unfit)?;
        Ok(Self { parameters, work, cuts, partitions, header })
    }

    /// Builds the job of the header on line `number`.
    pub(super) fn read(program: &Program<'_, P, W>, text: &str, number: u64) -> Result<Self> {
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
        let work = program.build(&parameters)?;
        let planned = header.fingerprint().map_err(|refusal| refusal.at_line(number))?;
        let cuts = Cuts::new(&work.extents(), work.tree_plan().leaf(), header.shards);
        let fits = cuts.shards == header.shards && (header.partitions == 1 || W::KEYED);
        match planned.difference(&work.job_fingerprint()?).or((!fits).then_some("shards")) {
            Some(part) => Err(other(format!(
                "the job has changed since it was planned, in its {part}; \
                 every machine needs the same program and files"
            ))),
            None => Ok(Self {
                parameters,
                work,
                cuts,
                partitions: header.partitions,
                header: text.into(),
            }),
        }
    }

    /// Refuses a line of any other plan.
    pub(super) fn check(&self, text: &str) -> Result<(), Refusal> {
        if text == self.header {
            return Ok(());
        }
        let (ours, theirs) = (Header::parse(&self.header)?, Header::parse(text)?);
        let part = if ours.program != theirs.program {
            "program"
        } else if ours.parameters.get() != theirs.parameters.get() {
            "parameters"
        } else {
            ours.fingerprint()?.difference(&theirs.fingerprint()?).unwrap_or("shards or partitions")
        };
        let reason =
            format!("it is from another job than the lines before it, which differs in its {part}");
        Err(Refusal::new(Defect::OtherJob, reason))
    }

    pub(super) fn plan_line(&self, shard: u32) -> String {
        PlanLine { shard, range: self.cuts.range(shard), header: &self.header }.text()
    }
}

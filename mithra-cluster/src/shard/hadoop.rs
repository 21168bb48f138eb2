//! Which of Hadoop's reducers is sent which partition.
//!
//! Its partitioner takes a hash of a line's key modulo the reducers. Keys are chosen so that the
//! hashes of partitions follow one another, and so spread evenly over any number of reducers.

/// Java's `Text.hashCode`, without the sign, as `HashPartitioner` takes it.
fn hash(key: &str) -> u32 {
    key.bytes().fold(1_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) & MASK
}

const MASK: u32 = i32::MAX as u32;

/// A partition's number, and from 10 on a suffix that makes its hash that of `0` plus the number.
pub(super) fn key(partition: u32) -> String {
    if partition < 10 {
        return partition.to_string();
    }
    // Seven digits in base 31, from `0` to `N`, can add anything up to 2^31.
    let short =
        hash("0").wrapping_add(partition).wrapping_sub(hash(&format!("{partition}_0000000")))
            & MASK;
    let digit = |place| char::from(b'0' + (short / 31_u32.pow(place) % 31) as u8);
    format!("{partition}_{}", String::from_iter((0..7).rev().map(digit)))
}

/// One of the reducers of a Hadoop job.
#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    number: u32,
    count: u32,
}

impl Reducer {
    /// This process, if Hadoop Streaming started it as one.
    pub fn this() -> Option<Self> {
        let setting = |name| std::env::var(name).ok();
        let number = setting("mapreduce_task_partition")?.parse().ok()?;
        let count = setting("mapreduce_job_reduces")?.parse().ok()?;
        let maps = setting("mapreduce_task_ismap").is_some_and(|maps| maps == "true");
        (number < count && !maps).then_some(Self { number, count })
    }

    pub(super) fn is_sent(self, key: &str) -> bool {
        hash(key) % self.count == self.number
    }
}

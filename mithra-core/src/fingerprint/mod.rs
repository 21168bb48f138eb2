//! What makes stored work belong to one job.
//!
//! Everything written to a [`Digest`] here is part of the stored formats, and so never changes.

mod evidence;
mod program;
pub(crate) mod value;
mod version1;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::program::launch::Bound;
pub(crate) use evidence::{Account, gaps_between};
pub use evidence::{Evidence, Witness};
pub(crate) use program::describe_formula;

/// A 64-bit XXH3 of words and text that is the same on every machine.
#[derive(Clone, Default)]
pub struct Digest(Xxh3Default);

impl Digest {
    /// Adds a number.
    pub fn word(&mut self, word: u64) -> &mut Self {
        self.0.update(&word.to_le_bytes());
        self
    }

    /// Adds a name or other bytes, with their length.
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.word(bytes.as_ref().len() as u64).0.update(bytes.as_ref());
        self
    }

    /// Adds the bits of some floats, with their count.
    pub fn floats(&mut self, floats: impl ExactSizeIterator<Item = f64>) -> &mut Self {
        self.word(floats.len() as u64);
        floats.fold(self, |digest, float| digest.word(crate::math::canonical(float).to_bits()))
    }
}

/// Lets a key's `Hash` choose its partition, whatever the machine's word size and byte order.
impl Hasher for Digest {
    inlined! {
        fn finish(&self) -> u64 { self.0.digest() }
        fn write(&mut self, bytes: &[u8]) { self.0.update(bytes) }
        fn write_u16(&mut self, n: u16) { self.write(&n.to_le_bytes()) }
        fn write_u32(&mut self, n: u32) { self.write(&n.to_le_bytes()) }
        fn write_u64(&mut self, n: u64) { self.write(&n.to_le_bytes()) }
        fn write_u128(&mut self, n: u128) { self.write(&n.to_le_bytes()) }
        fn write_usize(&mut self, n: usize) { self.write_u64(n as u64) }
        fn write_isize(&mut self, n: isize) { self.write_u64(n as i64 as u64) }
    }
}

impl std::fmt::Debug for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Digest({:016x})", self.finish())
    }
}

/// The stored format that a fingerprint is taken for. They differ in how a kernel is hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// Only to know what was stored in it.
    One,
    /// The one that is written.
    #[default]
    Current,
}

/// The kernels of a map, as they are gone through.
#[derive(Debug, Default)]
pub struct Kernels {
    version: Version,
    program: Digest,
    precision: Digest,
    seed: Digest,
    parameters: Digest,
}

impl Kernels {
    pub(crate) fn new(version: Version) -> Self {
        Self { version, ..Self::default() }
    }

    pub(crate) fn add(&mut self, kernel: &Bound) {
        let describe = match self.version {
            Version::One => version1::describe,
            Version::Current => program::describe,
        };
        describe(&kernel.traced, &kernel.parameters, &mut self.program, &mut self.parameters);
        self.precision.bytes(kernel.precision.to_string());
        self.seed.word(kernel.seed);
    }
}

/// A digest of each part of a job, so that a refusal can say which part differs. The number of
/// paths is in none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    stream_version: u32,
    numerics_version: u32,
    /// What the user calls the job.
    pub name: u64,
    program: u64,
    precision: u64,
    seed: u64,
    parameters: u64,
    source: u64,
    /// The aggregator and its leaf.
    pub aggregator: u64,
}

impl Fingerprint {
    /// That of a job with no name yet.
    pub fn new(source: &Digest, kernels: &Kernels, aggregator: &Digest) -> Self {
        Self {
            stream_version: crate::random::STREAM_VERSION,
            numerics_version: crate::math::NUMERICS_VERSION,
            name: 0,
            program: kernels.program.finish(),
            precision: kernels.precision.finish(),
            seed: kernels.seed.finish(),
            parameters: kernels.parameters.finish(),
            source: source.finish(),
            aggregator: aggregator.finish(),
        }
    }

    /// That of an iteration, from the digests of its settings and of its first two models.
    pub fn of_rounds(settings: u64, models: u64) -> Self {
        let none = Digest::default();
        Self {
            parameters: settings,
            source: models,
            ..Self::new(&none, &Kernels::default(), &none)
        }
    }

    /// That of a job whose plain Rust is known by a digest of what it gives.
    #[must_use]
    pub fn of_closure(self, outputs: &Digest) -> Self {
        Self { parameters: outputs.finish(), ..self }
    }

    /// For where the source may have grown, or is not at hand.
    #[must_use]
    pub fn without_source(self) -> Self {
        Self { source: 0, ..self }
    }

    /// The first part that differs, in words. A difference in one may cause those after it.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        [
            (self.name != other.name, "name or flags"),
            (self.stream_version != other.stream_version, "version of the random stream"),
            (self.numerics_version != other.numerics_version, "version of the maths functions"),
            (self.program != other.program, "kernel or sampling method"),
            (self.precision != other.precision, "precision"),
            (self.seed != other.seed, "seed"),
            (self.parameters != other.parameters, "parameters"),
            (self.source != other.source, "input or starting point"),
            (self.aggregator != other.aggregator, "aggregator"),
        ]
        .into_iter()
        .find_map(|(differs, part)| differs.then_some(part))
    }
}

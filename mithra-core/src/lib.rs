//! The traits, reduction tree, aggregators and traced kernels of mithra.
//!
//! Depend on the `mithra` crate, which re-exports these and adds the parallel backends.

/// Marks each function `#[inline(always)]`, as code that takes its caller's SIMD level must be.
macro_rules! inlined {
    ($($function:item)*) => {$(#[inline(always)] $function)*};
}

/// Calls a macro for each size of tuple, with a type name and an index for each field.
macro_rules! for_tuples {
    ($apply:ident) => {
        $apply!(A 0);
        $apply!(A 0, B 1);
        $apply!(A 0, B 1, C 2);
        $apply!(A 0, B 1, C 2, D 3);
        $apply!(A 0, B 1, C 2, D 3, E 4);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $apply!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}

pub mod aggregate;
pub mod backend;
mod control;
mod error;
mod execute;
mod fingerprint;
mod finish;
pub mod job;
pub mod kernel;
pub mod law;
#[cfg(feature = "proptest")]
pub mod laws;
pub mod map;
pub mod math;
mod prefetch;
mod program;
pub mod random;
pub mod source;
mod table_hash;
mod transform;
mod tree;

pub use aggregate::Aggregate;
pub use backend::{Backend, NativeBackend, Serial};
pub use error::{BoxError, Defect, Error, Result};
pub use finish::Finish;
pub use job::{Control, Job, Report};
pub use kernel::{Int, Kernel, Precision, Tracer, Var};
pub use law::{Associative, Commutative, Law, NoLaw};
pub use map::{Map, Native, Portable};
pub use tree::{Leaf, Partial, Plan};

mod sealed {
    pub trait Sealed {}
    impl<T, const N: usize> Sealed for [T; N] {}
    impl<T> Sealed for Vec<T> {}
    impl<T> Sealed for [T] {}
    impl<T: Sealed + ?Sized> Sealed for &T {}
}

/// What mithra's own crates share. It is outside the promise of a stable API, and changes in any
/// release.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::aggregate::keyed::{Groups, partition_of};
    pub use crate::aggregate::quantiles::Buckets;
    pub use crate::aggregate::roles::keys::{is_by_key, is_keyed};
    pub use crate::aggregate::spread::Spread;
    pub use crate::backend::schedule::{WorkerPool, schedule};
    pub use crate::backend::task::Internals;
    pub use crate::error::{incomplete, key_failed, rank_failed, refused};
    pub use crate::fingerprint::value::{Sink, digest, digest_at, digest_unordered, mix, walk};
    pub use crate::fingerprint::{Digest, Evidence, Fingerprint, Version, Witness};
    pub use crate::job::attested::{Attested, with_evidence};
    pub use crate::job::audit::{PARTIAL, PLAIN_RUST};
    pub use crate::job::keeper::{Draft, Keeper};
    pub use crate::job::report::complete_report;
    pub use crate::job::stored::Stored;
    pub use crate::job::witness::{Effort, StateDigest};
    pub use crate::kernel::around::traced_around;
    pub use crate::kernel::derivatives::slopes;
    pub use crate::kernel::inspect::{lowered_text, open_ended_draws, trace_without_passes};
    pub use crate::math::cells::{MOST_IGNORED, differing_bits, ignored_bits};
    pub use crate::math::exact::WINDOW_BITS;
    pub use crate::math::exp::{
        exp_by_cases, exp_of_moderate, exp_unclamped, has_moderate_size, is_moderate,
    };
    pub use crate::math::format::{Format, Table};
    pub use crate::math::grid::Grid;
    pub use crate::math::lanes::{Bits, Float, Mask, Words, scale_in_halves};
    pub use crate::math::operation::Function;
    pub use crate::math::scalar::Lane;
    pub use crate::prefetch::prefetch;
    pub use crate::program::evaluate::{compute, engine as scalar_engine, point};
    pub use crate::program::formula::Formula;
    pub use crate::program::ir::{walk as each_statement, *};
    pub use crate::program::launch::{Bound, Copies, Engine, Feed, Launch};
    pub use crate::program::reducer::Reducer;
    pub use crate::program::tally::{Additions, TallyLayout};
    pub use crate::random::draws::{Steering, steered};
    pub use crate::random::net::{digits, directions, fraction, scramble_keys};
    pub use crate::random::philox::{RoundKeys, philox};
    pub use crate::random::sample::even_sample;
    pub use crate::random::site::{Distribution, Scalar, Sharing, Site};
    pub use crate::random::transform::{Polar, fine_uniform, uniform};
    pub use crate::source::cores::{cores, summed};
    pub use crate::source::excerpt::*;
    pub use crate::source::loaded::{Loaded, Loader, Numbers};
    pub use crate::source::storage::*;
    pub use crate::source::text::foreign::Foreign;
    pub use crate::tree::{Stack, cut, first_node};
}

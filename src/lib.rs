//! Write a job once, and get the same bits on one thread, on all cores, on GPUs and on a cluster.
//!
//! A [`Job`] is a [source], a map, an [aggregator](aggregate) and a finish. The map is plain Rust,
//! or a [`Kernel`], which is traced once and runs in SIMD or on a GPU. The aggregator's [`Law`] says whether a
//! [`Backend`] may reduce as a tree or must fold in order. The tree belongs to the job, so no
//! backend can change a result.
//!
//! ```
//! use mithra::prelude::*;
//!
//! let call = Kernel::trace(|k| {
//!     let (rate, vol) = (k.param("rate", 0.05), k.param("vol", 0.2));
//!     let terminal = 100.0 * (rate - 0.5 * vol * vol + vol * k.normal()).exp();
//!     (-rate).exp() * (terminal - 100.0).max(0.0)
//! })?;
//! let job = Job::over(0..1_000_000).apply(&call).aggregate(Moments);
//!
//! let price = job.run(&mithra::auto())?;
//! assert_eq!(price, job.run(&Serial)?);
//! assert!((price.mean().unwrap() - 10.4506).abs() < 4.0 * price.stderr().unwrap());
//! # Ok::<(), mithra::Error>(())
//! ```
//!
//! On top of these, [`monte_carlo`] estimates any kernel's mean and derivatives, and [`finance`]
//! prices books of trades. [`Rounds`] iterates jobs over cached data, and [`mining`] uses it for k-means,
//! MDS, GTM and topics. [`cluster`] saves a run to a file, or spreads it over machines.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cuda` | The backends `Cuda` and `Hybrid` |
//! | `cli` | `cli`, which makes a job a command that runs under Spark, Hadoop or Slurm |
//! | `data` | `data`: CSV, gzip, folders, globs and keys that spill. Also `finance::{Book, MarketData}`. |
//! | `zstd`, `parquet` | That compression; Parquet and Arrow |
//! | `cloud` | `s3://`, `az://` and `gs://`, for input, output and checkpoints |
//! | `plot` | `plot`, which draws SVG and HTML, and serves a live view |
//! | `search` | `search`, a stored index of the lines of text files |
//! | `mpi` | [`cluster::Ranks`] under `mpirun` |
//! | `proptest` | `laws`, which tests the law that your own aggregator claims |
//! | `rand` | [`random::Draws`] as a generator for `rand` and `rand_distr` |

mod auto;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "data")]
pub mod data;
pub mod finance;
#[cfg(feature = "cuda")]
mod hybrid;
mod least_squares;
pub mod mining;
pub mod monte_carlo;
#[cfg(feature = "plot")]
pub mod plot;

pub use auto::{Auto, auto};
#[cfg(feature = "cuda")]
pub use hybrid::Hybrid;
pub use mithra_cluster::{Iterated, Round, Rounds, Watched};
#[cfg(feature = "proptest")]
pub use mithra_core::laws;
pub use mithra_core::{
    Aggregate, Associative, Backend, BoxError, Commutative, Control, Defect, Error, Finish, Int,
    Job, Kernel, Law, Leaf, Map, Native, NativeBackend, NoLaw, Partial, Plan, Portable, Precision,
    Report, Result, Serial, Tracer, Var,
};
pub use mithra_core::{aggregate, backend, job, kernel, law, map, math, random, source};
pub use mithra_cpu::{Cpu, Jit, SimdLevel};
#[cfg(feature = "cuda")]
pub use mithra_cuda::Cuda;
#[cfg(feature = "search")]
#[doc(inline)]
pub use mithra_search as search;

/// Work that outlives a process and outgrows a machine: checkpoints, shards, Spark and MPI.
pub mod cluster {
    pub use mithra_cluster::{
        Checkpoint, Gathered, MAX_LINE_BYTES, Part, Partitions, Program, Ranks, Reduced, Shardable,
        Spark,
    };
}

/// What most jobs need. It leaves out `Error` and `Result`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::aggregate::{
        At, ByKey, Collect, Count, Covariance, Describe, Distinct, Each, ExactDistinct, ExactSums,
        Fold, Histogram, IfSome, Max, Mean, Min, Moments, PlainSum, Project, Quantiles, Reduce,
        Sum, Tallies, TopK, Traced,
    };
    #[cfg(feature = "data")]
    #[doc(no_inline)]
    pub use crate::data::Spill;
    #[doc(no_inline)]
    pub use crate::job::Cancel;
    #[doc(no_inline)]
    pub use crate::random::Draws;
    #[doc(no_inline)]
    pub use crate::source::{Columns, Lines, Stream};
    #[doc(no_inline)]
    pub use crate::{
        Aggregate, Associative, Backend, Commutative, Control, Cpu, Finish, Int, Job, Kernel, Leaf,
        Map, NativeBackend, NoLaw, Partial, Precision, Rounds, Serial, Var,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "proptest"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct Kernels;

#[cfg(doctest)]
#[doc = include_str!("../docs/aggregators.md")]
struct Aggregators;

#[cfg(doctest)]
#[doc = include_str!("../docs/monte-carlo.md")]
struct MonteCarlo;

#[cfg(all(doctest, feature = "data"))]
#[doc = include_str!("../docs/products.md")]
struct Products;

#[cfg(doctest)]
#[doc = include_str!("../docs/models.md")]
struct Models;

#[cfg(doctest)]
#[doc = include_str!("../docs/cluster.md")]
struct Cluster;

#[cfg(doctest)]
#[doc = include_str!("../docs/iteration.md")]
struct Iteration;

#[cfg(doctest)]
#[doc = include_str!("../docs/views.md")]
struct Views;

#[cfg(doctest)]
#[doc = include_str!("../docs/topics.md")]
struct Topics;

#[cfg(all(doctest, feature = "search"))]
#[doc = include_str!("../docs/search.md")]
struct Search;

#[cfg(doctest)]
#[doc = include_str!("../docs/datasets.md")]
struct Datasets;

#[cfg(doctest)]
#[doc = include_str!("../docs/data.md")]
struct Data;

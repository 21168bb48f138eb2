//! The random stream: every draw is a function of the seed, the path, the step and the site.

pub(crate) mod distributions;
pub(crate) mod draws;
pub(crate) mod methods;
pub(crate) mod net;
pub(crate) mod philox;
pub(crate) mod sample;
pub(crate) mod site;
pub(crate) mod transform;

pub use draws::Draws;
pub use net::DigitalNet;

/// The version of the stream's words, and of how draws are dealt to paths, steps and sites.
pub const STREAM_VERSION: u32 = 1;

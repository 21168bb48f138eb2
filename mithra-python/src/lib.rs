//! `mithra._native`: what the Python package asks of the library.
//!
//! The package checks its arguments and gives results their Python form. This crate only carries them
//! across: [`trace`] while a function is traced, and [`gate`] while a job runs.

mod arguments;
mod backend;
mod error;
mod estimate;
mod finance;
mod gate;
mod job;
mod kernel;
mod mining;
mod topics;
mod trace;
mod view;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        backend::describe_backend,
        estimate::{Simulation, multilevel, tail_risk},
        finance::{
            MarketData, Model, Pricing, Product, closed_form, implied_volatility, price_book,
        },
        job::{Aggregator, Job},
        kernel::Kernel,
        mining::{align, assign, distances, fit_gtm, fit_kmeans, fit_mds, place, project},
        topics::{Corpus, fit_lda, mixtures, perplexity},
        trace::{Handle, call},
        view::view,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic becomes an exception. The hook is this library's own, so no other is silenced.
        std::panic::set_hook(Box::new(|_| {}));
        Ok(())
    }
}

/// A result that may be a Python exception.
type Outcome<T> = Result<T, error::Failure>;

/// An object of any class.
type Object<'py> = Bound<'py, PyAny>;

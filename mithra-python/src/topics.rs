//! Documents, and their topics.

use mithra::mining::{self, Lda, Topics};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::json;

use crate::arguments::Arguments;
use crate::gate::{Ended, Gate};
use crate::mining::{Fitted, followed, model, rows};
use crate::{Object, Outcome};

#[pyclass(frozen, module = "mithra._native")]
pub struct Corpus(mining::Corpus);

#[pymethods]
impl Corpus {
    #[staticmethod]
    fn of_texts(py: Python<'_>, texts: Vec<String>) -> Outcome<Self> {
        Ok(Self(py.detach(|| mining::Corpus::from_texts(texts))?))
    }

    /// From a matrix in compressed rows, whose `starts` the package has checked.
    #[staticmethod]
    fn of_counts(
        words: Vec<String>,
        starts: Vec<usize>,
        places: PyReadonlyArray1<'_, u64>,
        counts: PyReadonlyArray1<'_, f64>,
    ) -> Outcome<Self> {
        let (places, counts) = (places.as_array(), counts.as_array());
        let document = |ends: &[usize]| (ends[0]..ends[1]).map(|i| (places[i] as usize, counts[i]));
        Ok(Self(mining::Corpus::from_counts(words, starts.windows(2).map(document))?))
    }

    fn words(&self) -> Vec<String> {
        self.0.words().into()
    }
}

#[pyfunction]
pub fn fit_lda(
    settings: &Object<'_>,
    corpus: &Corpus,
    method: &Object<'_>,
) -> Outcome<Ended<Fitted>> {
    let (gate, a) = (Gate::new(settings)?, &mut Arguments::of(method)?);
    let (most, lda) = (a.get()?, Lda::new(a.get()?).with_alpha(a.get()?).with_eta(a.get()?));
    let lda = lda.with_tolerance(a.get()?).with_seed(a.get()?);
    gate.run_keeping(settings.py(), || {
        let (found, curve) = followed(
            (&gate, most),
            |so_far: &Topics| so_far.perplexity,
            |backend, rounds| lda.fit_with(&corpus.0, backend, rounds),
        )?;
        Ok((found.weights, found.perplexity, found.rounds, found.converged, curve))
    })
}

/// The words, the weights and α.
type Given<'py> = (Vec<String>, PyReadonlyArray2<'py, f64>, f64);

fn topics((words, weights, alpha): Given<'_>) -> mithra::Result<Topics> {
    let mut topics: Topics =
        model(json!({ "words": [], "weights": [], "alpha": alpha, "perplexity": 0.0 }))?;
    (topics.words, topics.weights) = (words, rows(&weights));
    Ok(topics)
}

#[pyfunction]
pub fn mixtures<'py>(
    settings: &Object<'py>,
    corpus: &Corpus,
    fitted: Given<'py>,
) -> Outcome<Bound<'py, PyArray1<f64>>> {
    let (gate, topics) = (Gate::new(settings)?, topics(fitted)?);
    let all = gate.run(settings.py(), || Ok(topics.mixtures(&corpus.0, &gate.backend())?))?;
    Ok(all.concat().into_pyarray(settings.py()))
}

#[pyfunction]
pub fn perplexity(settings: &Object<'_>, corpus: &Corpus, fitted: Given<'_>) -> Outcome<f64> {
    let (gate, topics) = (Gate::new(settings)?, topics(fitted)?);
    gate.run(settings.py(), || Ok(topics.perplexity_of(&corpus.0, &gate.backend())?))
}

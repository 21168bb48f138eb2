//! Fits and alignment. The package keeps a fitted model as arrays, which come back here to be used.

use mithra::cluster::Ranks;
use mithra::mining::{
    Clustering, Dissimilarities, Embedding, Gtm, GtmMap, KMeans, Mds, Points, Scoring, Sequences,
};
use mithra::{Error, Job, NativeBackend, Result, Watched};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::arguments::Arguments;
use crate::gate::{Ended, Gate};
use crate::{Object, Outcome};

pub type Rows = Vec<Vec<f64>>;
type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Points in rows, which the package has made contiguous. None is empty.
#[derive(FromPyObject)]
pub enum Given<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
}

impl Given<'_> {
    /// What copies the points, which needs no lock.
    fn reader(&self) -> PyResult<Box<dyn FnOnce() -> Result<Points> + Send + '_>> {
        fn of<T: mithra::mining::Coordinate + numpy::Element + Sync>(
            array: &'_ PyReadonlyArray2<'_, T>,
        ) -> PyResult<impl FnOnce() -> Result<Points> + Send> {
            let rows = array.as_slice()?.chunks(array.shape()[1].max(1));
            Ok(move || Points::from_rows(rows))
        }
        Ok(match self {
            Self::F64(array) => Box::new(of(array)?),
            Self::F32(array) => Box::new(of(array)?),
        })
    }
}

pub fn rows(array: &PyReadonlyArray2<'_, f64>) -> Rows {
    array.as_array().rows().into_iter().map(|row| row.to_vec()).collect()
}

/// A fitted model from the fields that its use reads.
pub fn model<M: DeserializeOwned>(mut fields: serde_json::Value) -> Result<M> {
    (fields["rounds"], fields["converged"]) = (0.into(), true.into());
    let refused =
        |_| Error::invalid("the fitted model", "not all finite", "it must be as the fit left it");
    serde_json::from_value(fields).map_err(refused)
}

fn clustering(centres: &PyReadonlyArray2<'_, f64>) -> Result<Clustering> {
    model(json!({ "centres": rows(centres), "sizes": [], "inertia": 0.0 }))
}

/// What a fit has lowered or raised, after each round.
pub type Curve = Vec<(u64, f64)>;

/// A fit's rows of numbers, its objective, its rounds, whether it converged, and its curve.
pub type Fitted = (Rows, f64, u64, bool, Curve);

/// What `fit` finds in at `most` so many rounds, with the curve of its `objective`.
pub fn followed<T>(
    (gate, most): (&Gate, u64),
    objective: fn(&T) -> f64,
    fit: impl FnOnce(&dyn NativeBackend, Watched<'_, T>) -> Result<T>,
) -> Outcome<(T, Curve)> {
    let mut curve = Vec::new();
    let found = gate.fit(most, |backend, rounds| {
        fit(backend, rounds.watched(|round, so_far| curve.push((round.done, objective(so_far)))))
    })?;
    Ok((found, curve))
}

#[pyfunction]
pub fn fit_kmeans(
    settings: &Object<'_>,
    points: Given<'_>,
    method: &Object<'_>,
) -> Outcome<Ended<Fitted>> {
    let (gate, points, a) = (Gate::new(settings)?, points.reader()?, &mut Arguments::of(method)?);
    let (most, anneals, k, seed) = (a.get()?, a.get()?, a.get()?, a.get()?);
    let kmeans = a
        .get::<Option<Rows>>()?
        .map_or_else(|| KMeans::new(k).with_seed(seed), KMeans::starting_at);
    gate.run_keeping(settings.py(), || {
        let (found, curve) = followed(
            (&gate, most),
            |so_far: &Clustering| so_far.inertia,
            |backend, rounds| match anneals {
                true => kmeans.anneal_with(&points()?, backend, rounds),
                false => kmeans.fit_with(&points()?, backend, rounds),
            },
        )?;
        Ok((found.centres, found.inertia, found.rounds, found.converged, curve))
    })
}

#[pyfunction]
pub fn assign<'py>(
    settings: &Object<'py>,
    points: Given<'py>,
    centres: PyReadonlyArray2<'py, f64>,
) -> Outcome<Array<'py, u32>> {
    let (gate, points, model) = (Gate::new(settings)?, points.reader()?, clustering(&centres)?);
    let labels = gate.run(settings.py(), || Ok(model.assign(&points()?, &gate.backend())?))?;
    Ok(labels.into_pyarray(settings.py()))
}

#[pyfunction]
pub fn distances<'py>(
    settings: &Object<'py>,
    points: Given<'py>,
    centres: PyReadonlyArray2<'py, f64>,
) -> Outcome<Array<'py, f64>> {
    let (gate, points, model) = (Gate::new(settings)?, points.reader()?, clustering(&centres)?);
    let all = gate.run(settings.py(), || Ok(model.distances(&points()?, &gate.backend())?))?;
    Ok(all.into_pyarray(settings.py()))
}

/// `given` has points, or with `is_matrix` their dissimilarities. With the fit come the points of any sample.
#[pyfunction]
pub fn fit_mds(
    settings: &Object<'_>,
    given: Given<'_>,
    method: &Object<'_>,
) -> Outcome<Ended<(Fitted, Rows)>> {
    let (gate, a) = (Gate::new(settings)?, &mut Arguments::of(method)?);
    let (most, anneals, dimensions, tolerance, sample, seed) =
        (a.get()?, a.get()?, a.get()?, a.get()?, a.get::<Option<u64>>()?, a.get()?);
    let mds = a
        .get::<Option<Rows>>()?
        .map_or_else(|| Mds::new(dimensions), Mds::starting_at)
        .with_tolerance(tolerance);
    let matrix = match (a.get()?, &given) {
        (true, Given::F64(matrix)) => Some(rows(matrix)),
        _ => None,
    };
    let points = given.reader()?;
    gate.run_keeping(settings.py(), || {
        let mut sampled = Vec::new();
        let matrix = match matrix {
            Some(rows) => Dissimilarities::from_rows(rows)?,
            None => {
                let mut points = points()?;
                if let Some(size) = sample {
                    points = points.sample(size, seed)?;
                    sampled = points.select(0..size)?;
                }
                Dissimilarities::between(&points, &gate.backend())?
            }
        };
        let (found, curve) = followed(
            (&gate, most),
            |so_far: &Embedding| so_far.raw_stress,
            |backend, rounds| match anneals {
                true => mds.anneal_with(&matrix, backend, rounds),
                false => mds.fit_with(&matrix, backend, rounds),
            },
        )?;
        Ok(((found.positions, found.raw_stress, found.rounds, found.converged, curve), sampled))
    })
}

/// The positions of new points, beside the `fitted` ones. With none, each row has dissimilarities.
#[pyfunction]
pub fn place<'py>(
    settings: &Object<'py>,
    given: Given<'py>,
    positions: PyReadonlyArray2<'py, f64>,
    fitted: Option<Given<'py>>,
) -> Outcome<Array<'py, f64>> {
    let (gate, py) = (Gate::new(settings)?, settings.py());
    let model: Embedding = model(json!({ "positions": rows(&positions), "raw_stress": 0.0 }))?;
    let placed = match (&fitted, &given) {
        (Some(fitted), _) => {
            let (fitted, points) = (fitted.reader()?, given.reader()?);
            gate.run(py, || Ok(model.interpolate(&fitted()?, &points()?, &gate.backend())?))?
        }
        (None, Given::F64(matrix)) => {
            let job = Job::over(rows(matrix)).try_map(|row| model.place(&row));
            gate.run(py, || Ok(job.aggregate(mithra::aggregate::Collect).run(&gate.backend())?))?
        }
        (None, Given::F32(_)) => return Err(crate::arguments::unknown("matrix of singles")),
    };
    Ok(placed.concat().into_pyarray(py))
}

/// With the fit comes its β.
#[pyfunction]
pub fn fit_gtm(
    settings: &Object<'_>,
    points: Given<'_>,
    method: &Object<'_>,
) -> Outcome<Ended<(Fitted, f64)>> {
    let (gate, points, a) = (Gate::new(settings)?, points.reader()?, &mut Arguments::of(method)?);
    let (most, gtm) = (a.get()?, Gtm::new().with_latent_side(a.get()?).with_basis_side(a.get()?));
    let gtm = a.get::<Option<f64>>()?.into_iter().fold(gtm, Gtm::with_basis_variance);
    let gtm = a
        .get::<Option<f64>>()?
        .into_iter()
        .fold(gtm, Gtm::with_regularisation)
        .with_tolerance(a.get()?);
    gate.run_keeping(settings.py(), || {
        let (map, curve) = followed(
            (&gate, most),
            |so_far: &GtmMap| so_far.log_likelihood,
            |backend, rounds| gtm.fit_with(&points()?, backend, rounds),
        )?;
        Ok(((map.nodes, map.log_likelihood, map.rounds, map.converged, curve), map.beta))
    })
}

#[pyfunction]
pub fn project<'py>(
    settings: &Object<'py>,
    points: Given<'py>,
    nodes: PyReadonlyArray2<'py, f64>,
    beta: f64,
) -> Outcome<Array<'py, f64>> {
    let (gate, points) = (Gate::new(settings)?, points.reader()?);
    let map: GtmMap = model(json!({ "nodes": rows(&nodes), "beta": beta, "log_likelihood": 0.0 }))?;
    let places = gate.run(settings.py(), || Ok(map.project(&points()?, &gate.backend())?))?;
    Ok(places.into_flattened().into_pyarray(settings.py()))
}

/// Each pair's score and dissimilarity. `dna` has the scores of a match and a mismatch, or for protein
/// is `None`.
#[pyfunction]
pub fn align<'py>(
    settings: &Object<'py>,
    sequences: Vec<String>,
    dna: Option<(i32, i32)>,
    gaps: (Option<i32>, Option<i32>),
) -> Outcome<(Array<'py, i64>, Array<'py, f64>)> {
    let (gate, py) = (Gate::new(settings)?, settings.py());
    let scoring = dna.map_or_else(|| Ok(Scoring::blosum62()), |(yes, no)| Scoring::dna(yes, no))?;
    let (open, extend) = scoring.gaps();
    let mut all =
        Sequences::new(scoring.with_gaps(gaps.0.unwrap_or(open), gaps.1.unwrap_or(extend))?);
    for (i, residues) in sequences.iter().enumerate() {
        all.push(residues).map_err(|error| match error {
            Error::Invalid { field, value, rule, .. } => {
                Error::invalid(format!("in sequences[{i}], {field}"), value, rule)
            }
            other => other,
        })?;
    }
    let (scores, unlike): (Vec<_>, Vec<_>) = gate.run(py, || {
        let found = all.align_with(&gate.backend(), &Ranks::alone(), gate.listener())?;
        let pairs = (0..found.count()).flat_map(|a| (0..found.count()).map(move |b| (a, b)));
        Ok(pairs
            .filter_map(|(a, b)| found.get(a, b).map(i64::from).zip(found.dissimilarity(a, b)))
            .unzip())
    })?;
    Ok((scores.into_pyarray(py), unlike.into_pyarray(py)))
}

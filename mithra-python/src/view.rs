//! The page of some points.

use mithra::mining::Points;
use mithra::plot::{Objective, View};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::gate::Gate;
use crate::mining::{Curve, rows};
use crate::{Object, Outcome};

/// Points of over three coordinates are drawn on their principal axes.
#[pyfunction]
pub fn view(
    settings: &Object<'_>,
    title: &str,
    points: PyReadonlyArray2<'_, f64>,
    groups: Vec<String>,
    labels: Option<Vec<String>>,
    curve: Option<(String, Curve)>,
) -> Outcome<String> {
    let (gate, mut points) = (Gate::new(settings)?, rows(&points));
    gate.run(settings.py(), || {
        if points.first().is_some_and(|point| point.len() > 3) {
            let axes = Points::from_rows(&points)?.principal_axes(3, &gate.backend())?;
            points.iter_mut().for_each(|point| *point = axes.project(point));
        }
        let view = View::new(title).with_points(points.iter().zip(groups));
        let objective = curve.map(|(name, curve)| {
            let mut objective = Objective::new(&name);
            curve.into_iter().for_each(|(round, value)| objective.push(round, value));
            objective
        });
        let view = objective.into_iter().fold(view, View::with_objective);
        Ok(labels.into_iter().fold(view, View::with_labels).html()?)
    })
}

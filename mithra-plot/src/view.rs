//! Points as one page of HTML. The page itself is in the folder `page`, and reads a scene of JSON.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use mithra_core::{Error, Result};
use serde_json::{Value, json};

use crate::dots::{Dots, Drawn};

/// The rounds of an objective that a page gets, give or take the last.
const MOST_ROUNDS: usize = 2000;

/// Points that a reader can turn, zoom, search and hide by group, in a page that works offline. Those
/// of three coordinates are in 3-D, and others are drawn by their first two.
///
/// Groups are as in a [`Scatter`](crate::Scatter). To follow a fit, give it to a [`Watch`](crate::Watch).
///
/// ```
/// use mithra::plot::View;
///
/// let trees = [([21.5, 3.0, 80.0], "oak"), ([18.0, 2.25, 45.0], "ash")];
/// let html = View::new("Trees").with_points(trees).with_labels(["Old Knobbley", "</script>"]).html()?;
/// assert!(html.contains("Old Knobbley") && html.contains(r"\u003c/script>"));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct View {
    title: String,
    dots: Dots,
    pub(crate) labels: Option<Arc<[String]>>,
    total: u64,
    objective: Option<Objective>,
}

/// What a fit lowers or raises, by round.
#[derive(Clone, Debug)]
pub struct Objective {
    name: String,
    values: Vec<(u64, f64)>,
}

impl Objective {
    /// One with no rounds yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), values: Vec::new() }
    }

    /// Adds the value after a later round. One that is not finite is left out.
    pub fn push(&mut self, round: u64, value: f64) {
        self.values.extend(value.is_finite().then_some((round, value)));
    }

    pub(crate) fn json(&self) -> Value {
        let step = self.values.len() / MOST_ROUNDS + 1;
        let earlier = self.values[..self.values.len().saturating_sub(1)].iter().step_by(step);
        json!({ "name": self.name, "values": Vec::from_iter(earlier.chain(self.values.last())) })
    }
}

impl View {
    /// Of more points than this, it shows an even sample, and says so.
    pub const MOST_POINTS: usize = 1_000_000;

    /// An empty view.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), dots: Dots::default(), labels: None, total: 0, objective: None }
    }

    /// Adds points, each with the name of its group. That may be empty.
    pub fn with_points(
        mut self,
        points: impl IntoIterator<Item = (impl AsRef<[f64]>, impl AsRef<str>)>,
    ) -> Self {
        points
            .into_iter()
            .for_each(|(point, group)| self.dots.push(point.as_ref(), group.as_ref()));
        self
    }

    /// Sets a label for each point, to show under the pointer and to search. Clones share them.
    pub fn with_labels(self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { labels: Some(labels.into_iter().map(Into::into).collect()), ..self }
    }

    /// Says that its points are a sample of so many.
    pub fn sampled_from(self, total: u64) -> Self {
        Self { total, ..self }
    }

    /// Adds a chart of an objective.
    pub fn with_objective(self, objective: Objective) -> Self {
        Self { objective: Some(objective), ..self }
    }

    /// The page.
    ///
    /// # Errors
    ///
    /// Those of [`Scatter::svg`](crate::Scatter::svg), and [`Error::Invalid`] if it has labels, but
    /// not one for each point.
    pub fn html(&self) -> Result<String> {
        let (dots, objective) =
            (self.drawn()?, json!(self.objective.as_ref().map(Objective::json)));
        let (frame, labels) = (self.frame(&dots), self.labels(&dots));
        Ok(page(&format!(r#"{{"frame":{frame},"labels":{labels},"objective":{objective}}}"#)))
    }

    pub(crate) fn drawn(&self) -> Result<Drawn<'_>> {
        match &self.labels {
            Some(labels) if labels.len() != self.dots.len() => {
                let rule = format!("it must be {}, that of the points", self.dots.len());
                Err(Error::invalid("the number of labels", labels.len(), rule))
            }
            _ => self.dots.drawn(Self::MOST_POINTS),
        }
    }

    /// The points in JSON. They are from −1 to 1 about an origin, so that `f32` keeps their detail.
    pub(crate) fn frame(&self, dots: &Drawn<'_>) -> String {
        let ranges = [0, 1, 2].map(|axis| {
            let along = dots.places.iter().map(|place| place[axis]);
            along.fold((f64::MAX, f64::MIN), |(least, most), x| (least.min(x), most.max(x)))
        });
        let origin = ranges.map(|(least, most)| (least + most) / 2.0);
        let scale = ranges.iter().map(|(least, most)| (most - least) / 2.0).fold(1e-300, f64::max);
        let single = |x: f64, origin: f64| (((x - origin) / scale) as f32).to_le_bytes();
        let places = dots.places.iter().map(|place| [0, 1, 2].map(|i| single(place[i], origin[i])));
        let groups = Vec::from_iter(dots.groups.iter().map(|group| group.to_le_bytes()));
        json!({
            "title": self.title,
            "dimensions": dots.dimensions,
            "total": self.total.max(self.dots.len() as u64),
            "origin": origin,
            "scale": scale,
            "places": BASE64_STANDARD.encode(Vec::from_iter(places).as_flattened().as_flattened()),
            "groups": BASE64_STANDARD.encode(groups.as_flattened()),
            "names": dots.names,
        })
        .to_string()
    }

    /// Their labels in JSON.
    pub(crate) fn labels(&self, dots: &Drawn<'_>) -> String {
        let labels =
            self.labels.as_ref().map(|all| Vec::from_iter(dots.rows.iter().map(|&row| &all[row])));
        json!(labels).to_string()
    }
}

/// Every text of the user's is in the scene, where no `<` is left to end its element.
pub(crate) fn page(scene: &str) -> String {
    format!(
        include_str!("../page/index.html"),
        style = include_str!("../page/view.css"),
        scene = scene.replace('<', r"\u003c"),
        licence = include_str!("../page/LICENSE-twgl"),
        script = include_str!("../page/bundle.js"),
    )
}

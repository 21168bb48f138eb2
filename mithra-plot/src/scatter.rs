//! Points in two or three dimensions.

use std::ops::Range;

use mithra_core::{BoxError, Result};
use plotters::coord::CoordTranslate;
use plotters::prelude::*;

use crate::dots::{Dots, Drawn};
use crate::page::{self, COLOURS, Page, printable};

const MOST_IN_LEGEND: usize = 20;

/// Points, coloured by group. Those of three coordinates are drawn in perspective, and others by
/// their first two.
///
/// Names that mostly differ, like `oak_1` and `oak_2`, are grouped by their stems.
///
/// ```
/// use mithra::plot::Scatter;
///
/// let trees = [([21.5, 3.0], "oak"), ([18.0, 2.25], "ash"), ([24.0, 3.5], "oak")];
/// let svg = Scatter::new("Height and girth").with_points(trees).svg()?;
/// assert_eq!(svg.matches("<circle").count(), 3 + 2); // With the legend.
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scatter {
    title: String,
    dots: Dots,
}

impl Scatter {
    /// Of more points than this, an even sample is drawn. More would be slow to open, and show no more.
    pub const MOST_POINTS: usize = 10_000;

    /// An empty picture.
    pub fn new(title: &str) -> Self {
        Self { title: printable(title), dots: Dots::default() }
    }

    /// Adds points, each with the name of its group. That may be empty.
    pub fn with_points(
        mut self,
        points: impl IntoIterator<Item = (impl Into<Vec<f64>>, impl Into<String>)>,
    ) -> Self {
        points.into_iter().for_each(|(point, group)| self.dots.push(&point.into(), &group.into()));
        self
    }

    /// The picture.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](mithra_core::Error::Invalid) if it has no points, if they differ in length, or if one is empty or not
    /// finite.
    pub fn svg(&self) -> Result<String> {
        let dots = self.dots.drawn(Self::MOST_POINTS)?;
        page::svg((820, 600), |page| draw_chart(page, &self.title, &dots))
    }
}

fn draw_chart(page: &Page<'_>, title: &str, dots: &Drawn<'_>) -> Result<(), BoxError> {
    let range = |axis: usize| padded(dots.places.iter().map(|place| place[axis]));
    let [x_tick, y_tick, z_tick] = [0, 1, 2].map(|axis| tick(range(axis)));
    let mut builder = ChartBuilder::on(page);
    builder.caption(title, ("sans-serif", 20)).margin(16).margin_right(170);
    if dots.dimensions == 3 {
        let mut chart = builder.build_cartesian_3d(range(0), range(1), range(2))?;
        chart
            .configure_axes()
            .max_light_lines(0)
            .x_formatter(&x_tick)
            .y_formatter(&y_tick)
            .z_formatter(&z_tick)
            .draw()?;
        draw(page, chart.plotting_area(), dots, |point| (point[0], point[1], point[2]))
    } else {
        let mut chart = builder
            .x_label_area_size(30)
            .y_label_area_size(60.max(12 + 8 * y_tick(&range(1).end).len() as u32))
            .build_cartesian_2d(range(0), range(1))?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .x_labels(if x_tick(&range(0).end).len() > 8 { 5 } else { 11 })
            .label_style(("sans-serif", 14))
            .x_label_formatter(&x_tick)
            .y_label_formatter(&y_tick)
            .draw()?;
        draw(page, chart.plotting_area(), dots, |point| (point[0], point[1]))
    }
}

fn draw<C: CoordTranslate>(
    page: &Page<'_>,
    chart: &DrawingArea<SVGBackend<'_>, C>,
    Drawn { places, groups, names, .. }: &Drawn<'_>,
    place: impl Fn(&[f64]) -> C::From,
) -> Result<(), BoxError> {
    let colour = |number: usize| {
        COLOURS.get(number).map_or_else(|| Palette99::pick(number).to_rgba(), Color::to_rgba)
    };
    for (point, &group) in places.iter().zip(groups) {
        chart.draw(&Circle::new(
            place(point),
            if places.len() > 2000 { 2 } else { 3 },
            colour(group as usize).mix(0.75).filled(),
        ))?;
    }
    for (row, name) in (0..).zip(names).filter(|_| (2..=MOST_IN_LEGEND).contains(&names.len())) {
        page.draw(&Circle::new((665, 66 + 22 * row), 5, colour(row as usize).filled()))?;
        page.draw(&Text::new(
            printable(&String::from_iter(name.chars().take(20))),
            (677, 60 + 22 * row),
            ("sans-serif", 15),
        ))?;
    }
    Ok(())
}

fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (least, most) =
        values.fold((f64::MAX, f64::MIN), |(least, most), x| (least.min(x), most.max(x)));
    let span = if most > least { most - least } else { most.abs() };
    let margin = (0.05 * span).max(1e-9 * most.abs());
    let margin = if margin.is_normal() { margin } else { 1.0 };
    least - margin..most + margin
}

/// A tick has the digits that tell it from the next, however far the axis is from zero.
fn tick(axis: Range<f64>) -> impl Fn(&f64) -> String {
    let span = axis.end - axis.start;
    move |&value| {
        let digits = (value.abs() / span).log10().max(0.0) as usize + 2;
        let rounded: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
        match value.abs() {
            // plotters reaches 0 by steps that round.
            size if size < 1e-9 * span => "0".into(),
            size if size >= 1e-3 && (size < 1e6 || span < 1e5) => rounded.to_string(),
            _ => format!("{rounded:e}"),
        }
    }
}

//! Lines on logarithmic axes.

use std::ops::Range;

use mithra_core::{BoxError, Error, Result};
use plotters::prelude::*;

use crate::page::{COLOURS, Page, printable, svg};

/// The colour and the width of each line. Neighbours may coincide, so their widths differ too.
const STYLES: [(usize, u32); 8] = [(5, 2), (4, 5), (6, 2), (2, 5), (0, 2), (1, 5), (3, 2), (7, 5)];

/// Named lines on two logarithmic axes, such as error against work.
///
/// ```
/// use mithra::plot::Curves;
///
/// let svg = Curves::log_log("Convergence", "paths", "error")
///     .with_line("plain", [(1e2, 1e-1), (1e4, 1e-2), (1e6, 1e-3)])
///     .with_line("quasi-random", [(1e2, 3e-2), (1e4, 4e-4), (1e6, 5e-6)])
///     .svg()?;
/// assert!(svg.contains("quasi-random"));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Curves {
    /// Of the picture and of each axis.
    titles: [String; 3],
    lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Curves {
    /// An empty picture, with its title and those of its axes.
    pub fn log_log(title: &str, x: &str, y: &str) -> Self {
        Self { titles: [title, x, y].map(printable), lines: Vec::new() }
    }

    /// Adds a line through these points, in their order.
    pub fn with_line(mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.lines.push((printable(name), points.into_iter().collect()));
        self
    }

    /// The picture.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it has no points, or a number that a logarithmic axis has no place for.
    pub fn svg(&self) -> Result<String> {
        for (name, points) in &self.lines {
            let mut numbers = points.iter().flat_map(|&(x, y)| [x, y]);
            if let Some(value) = numbers.find(|value| !value.log10().is_finite()) {
                let field = format!("a number of the line {name:?}");
                let rule = "it must be positive and finite";
                return Err(Error::invalid(field, format_args!("{value:e}"), rule));
            }
        }
        let points = self.lines.iter().flat_map(|(_, points)| points);
        if points.clone().next().is_none() {
            return Err(Error::invalid("the number of points", 0, "it must be at least 1"));
        }
        let (x, y) = (points.clone().map(|point| point.0), points.map(|point| point.1));
        let axes = [exponents(x, 0.0), exponents(y, 0.3)];
        svg((640, 380), |page| self.draw(page, axes))
    }

    /// It draws the exponents, as plotters' own logarithmic axes have no ticks among tiny numbers.
    fn draw(&self, page: &Page<'_>, [x, y]: [Range<f64>; 2]) -> Result<(), BoxError> {
        let [x_ticks, y_ticks] = [&x, &y].map(|axis| powers(axis).min(10));
        let power = |exponent: &f64| format!("1e{}", exponent.round() as i32);
        let mut chart = ChartBuilder::on(page)
            .caption(&self.titles[0], ("sans-serif", 20))
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 15))
            .x_desc(&self.titles[1])
            .y_desc(&self.titles[2])
            .x_labels(x_ticks)
            .y_labels(y_ticks)
            .x_label_formatter(&power)
            .y_label_formatter(&power)
            .draw()?;
        for ((name, points), &(colour, width)) in self.lines.iter().zip(STYLES.iter().cycle()) {
            let style = COLOURS[colour].stroke_width(width);
            let line = LineSeries::new(points.iter().map(|(x, y)| (x.log10(), y.log10())), style);
            let series =
                chart.draw_series(line.point_size(if points.len() == 1 { 4 } else { 0 }))?;
            series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerLeft).label_font(("sans-serif", 15));
        Ok(legend.background_style(WHITE).draw()?)
    }
}

/// An axis for the exponents of some numbers, with a margin. It holds two powers of ten at least.
fn exponents(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let widen = |axis: Range<f64>, x: f64| axis.start.min(x - margin)..axis.end.max(x + margin);
    let axis = values.map(f64::log10).fold(f64::MAX..f64::MIN, widen);
    if powers(&axis) < 2 { axis.start.ceil() - 1.0..axis.end.floor() + 1.0 } else { axis }
}

fn powers(axis: &Range<f64>) -> usize {
    (axis.end.floor() - axis.start.ceil() + 1.0) as usize
}

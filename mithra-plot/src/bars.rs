//! Bars with error bars, such as the bins of a tally.

use std::ops::Range;

use mithra_core::{Error, Result};
use plotters::prelude::*;

use crate::page::{COLOURS, check_finite, printable, svg};

/// A value for each of some even bins.
///
/// ```
/// use mithra::plot::Bars;
///
/// let svg = Bars::new("Dose", "depth", "share").over(0.0..3.0, [(0.5, 0.02), (0.3, 0.02), (0.2, 0.01)]).svg()?;
/// assert!(svg.contains("depth"));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Bars {
    /// Of the picture and of each axis.
    titles: [String; 3],
    range: Range<f64>,
    bars: Vec<(f64, f64)>,
}

impl Bars {
    /// An empty picture, with its title and those of its axes.
    pub fn new(title: &str, x: &str, y: &str) -> Self {
        Self { titles: [title, x, y].map(printable), range: 0.0..1.0, bars: Vec::new() }
    }

    /// Fills `range` with bars, each a height and how far its error bar reaches to either side.
    pub fn over(self, range: Range<f64>, bars: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { range, bars: bars.into_iter().collect(), ..self }
    }

    /// The picture.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if it has no bars, its range is empty, or a number is not finite.
    pub fn svg(&self) -> Result<String> {
        let Range { start, end } = self.range;
        let ends =
            || self.bars.iter().flat_map(|&(height, error)| [height - error, height + error]);
        check_finite(ends().chain([start, end]))?;
        if self.bars.is_empty() || self.range.is_empty() {
            let given = format_args!("{} bars over {:?}", self.bars.len(), self.range);
            return Err(Error::invalid(
                "the plot",
                given,
                "it must have a bar, and a range that is not empty",
            ));
        }
        let (low, high) = ends().fold((0.0, 0.0), |(low, high), y| (y.min(low), y.max(high)));
        let edge = |i: f64| start + (end - start) * i / self.bars.len() as f64;
        svg((640, 380), |page| {
            let mut chart = ChartBuilder::on(page)
                .caption(&self.titles[0], ("sans-serif", 20))
                .margin(16)
                .x_label_area_size(44)
                .y_label_area_size(72)
                .build_cartesian_2d(start..end, low..if high > low { 1.05 * high } else { 1.0 })?;
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0)
                .label_style(("sans-serif", 15))
                .x_desc(&self.titles[1])
                .y_desc(&self.titles[2])
                .draw()?;
            let bars = || (0..).map(f64::from).zip(&self.bars);
            chart.draw_series(bars().map(|(i, &(height, _))| {
                Rectangle::new([(edge(i), 0.0), (edge(i + 1.0), height)], COLOURS[4].filled())
            }))?;
            chart.draw_series(bars().map(|(i, &(height, error))| {
                PathElement::new(
                    [height - error, height + error].map(|y| (edge(i + 0.5), y)),
                    BLACK,
                )
            }))?;
            Ok(())
        })
    }
}

//! Lines on logarithmic axes.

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
        let (mut x, mut y) = (f64::MAX..0.0, f64::MAX..0.0);
        for (name, points) in &self.lines {
            for &(across, up) in points {
                for (axis, value) in [(&mut x, across), (&mut y, up)] {
                    // plotters needs the ratio of an axis's ends to be finite.
                    if !(1e-150..=1e150).contains(&value) {
                        let field = format!("a number of the line {name:?}");
                        let rule = "it must be from 1e-150 to 1e150";
                        return Err(Error::invalid(field, format_args!("{value:e}"), rule));
                    }
                    *axis = axis.start.min(value)..axis.end.max(value);
                }
            }
        }
        if x.start > x.end {
            return Err(Error::invalid("the number of points", 0, "it must be at least 1"));
        }
        let padded = |axis: std::ops::Range<f64>| axis.start / 2.0..axis.end * 2.0;
        svg((640, 380), |page| {
            self.draw(page, [if x.is_empty() { padded(x) } else { x }, padded(y)])
        })
    }

    fn draw(&self, page: &Page<'_>, [x, y]: [std::ops::Range<f64>; 2]) -> Result<(), BoxError> {
        let mut chart = ChartBuilder::on(page)
            .caption(&self.titles[0], ("sans-serif", 20))
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(x.log_scale(), y.log_scale())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 15))
            .x_desc(&self.titles[1])
            .y_desc(&self.titles[2])
            .x_label_formatter(&|x| format!("{x:.0e}"))
            .y_label_formatter(&|y| format!("{y:.0e}"))
            .draw()?;
        for ((name, points), &(colour, width)) in self.lines.iter().zip(STYLES.iter().cycle()) {
            let style = COLOURS[colour].stroke_width(width);
            let series = chart.draw_series(LineSeries::new(points.iter().copied(), style))?;
            series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerLeft).label_font(("sans-serif", 15));
        Ok(legend.background_style(WHITE).draw()?)
    }
}

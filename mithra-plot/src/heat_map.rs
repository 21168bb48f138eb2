//! Values on a grid, as colours.

use mithra_core::{Error, Result};
use plotters::prelude::*;

use crate::page::{COLOURS, check_finite, printable, svg};

/// The bands of the key.
const BANDS: i32 = 32;

/// A value at each node of a grid: white for 0, orange above and blue below.
///
/// ```
/// use mithra::plot::HeatMap;
///
/// let svg = HeatMap::new("Vega", "spot", "time").of(&[0.5, 1.0], &[90.0, 110.0], &[1.0, 2.0, -1.0, 0.0]).svg()?;
/// assert!(svg.contains("Vega"));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct HeatMap {
    /// Of the picture and of each axis.
    titles: [String; 3],
    rows: Vec<f64>,
    columns: Vec<f64>,
    values: Vec<f64>,
}

impl HeatMap {
    /// An empty picture, with its title and those of its axes.
    pub fn new(title: &str, x: &str, y: &str) -> Self {
        Self {
            titles: [title, x, y].map(printable),
            rows: Vec::new(),
            columns: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Sets the grid. `rows` go up and `columns` across, and `values` has one row after another.
    pub fn of(self, rows: &[f64], columns: &[f64], values: &[f64]) -> Self {
        Self { rows: rows.into(), columns: columns.into(), values: values.into(), ..self }
    }

    /// The picture.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless the axes rise, there is a value for each node, and all are finite.
    pub fn svg(&self) -> Result<String> {
        check_finite([&self.rows, &self.columns, &self.values].into_iter().flatten().copied())?;
        let rise = [&self.rows, &self.columns].iter().all(|axis| axis.is_sorted_by(|a, b| a < b));
        if !rise
            || self.values.is_empty()
            || self.values.len() != self.rows.len() * self.columns.len()
        {
            let given = format_args!(
                "{} values in {} rows and {} columns",
                self.values.len(),
                self.rows.len(),
                self.columns.len()
            );
            return Err(Error::invalid(
                "the plot",
                given,
                "its axes must rise, and it must have a value for each node",
            ));
        }
        let (low, high) =
            self.values.iter().fold((0.0, 0.0), |(low, high), &x| (x.min(low), x.max(high)));
        let (high, [x, y]) = (
            if high > low { high } else { 1.0 },
            [&self.columns, &self.rows].map(|axis| edges(axis)),
        );
        let colour = |value: f64| {
            let (RGBColor(r, g, b), share) =
                (COLOURS[if value < 0.0 { 0 } else { 5 }], value.abs() / high.max(-low));
            let [r, g, b] =
                [r, g, b].map(|full| (255.0 - share * f64::from(255 - full)).round() as u8);
            RGBColor(r, g, b).filled()
        };
        svg((720, 460), |page| {
            let (main, side) =
                page.titled(&self.titles[0], ("sans-serif", 20))?.split_horizontally(600);
            let mut builder = ChartBuilder::on(&main);
            builder.margin(12).x_label_area_size(44).y_label_area_size(56);
            let mut chart =
                builder.build_cartesian_2d(x[0]..x[x.len() - 1], y[0]..y[y.len() - 1])?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_mesh()
                .label_style(("sans-serif", 15))
                .x_desc(&self.titles[1])
                .y_desc(&self.titles[2])
                .draw()?;
            chart.draw_series(self.values.iter().enumerate().map(|(node, &value)| {
                let (i, j) = (node / self.columns.len(), node % self.columns.len());
                Rectangle::new([(x[j], y[i]), (x[j + 1], y[i + 1])], colour(value))
            }))?;

            let mut builder = ChartBuilder::on(&side);
            let mut key = builder
                .margin(12)
                .margin_bottom(56)
                .y_label_area_size(72)
                .build_cartesian_2d(0.0..1.0, low..high)?;
            key.configure_mesh()
                .disable_mesh()
                .y_labels(6)
                .label_style(("sans-serif", 15))
                .draw()?;
            let level = |band: i32| low + (high - low) * f64::from(band) / f64::from(BANDS);
            key.draw_series((0..BANDS).map(|band| {
                Rectangle::new(
                    [(0.0, level(band)), (1.0, level(band + 1))],
                    colour(level(band).midpoint(level(band + 1))),
                )
            }))?;
            Ok(())
        })
    }
}

/// Where each node's cell begins, and where the last ends.
fn edges(nodes: &[f64]) -> Vec<f64> {
    let mut edges = Vec::from_iter(nodes.windows(2).map(|pair| pair[0].midpoint(pair[1])));
    let (first, last) = (nodes[0], nodes[nodes.len() - 1]);
    let alone = 0.5 * first.abs().max(1.0);
    edges.push(edges.last().map_or(last + alone, |edge| 2.0 * last - edge));
    edges.insert(0, 2.0 * first - edges[0]);
    edges
}

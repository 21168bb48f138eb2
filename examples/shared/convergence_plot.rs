//! Error against paths, for each sequence, as SVG.

use std::path::Path;

use mithra::monte_carlo::{MonteCarlo, Sequence};
use mithra::{Backend, BoxError};
use plotters::prelude::*;

use super::target::Target;

/// A plot stops here, as each point takes many runs.
pub const MOST_PATHS: u64 = 1 << 24;
const FEWEST_PATHS: u64 = 1 << 8;
const SEEDS: u64 = 16;
/// Colours that colour-blind readers can tell apart, from Okabe and Ito. The first two sequences'
/// lines may coincide, so the widths differ too.
const LINES: [(Sequence, RGBColor, u32); 3] = [
    (Sequence::Philox, RGBColor(213, 94, 0), 2),
    (Sequence::Niederreiter, RGBColor(86, 180, 233), 5),
    (Sequence::Sobol, RGBColor(0, 0, 0), 2),
];

pub struct Plot(Target);

impl Plot {
    /// Checks the path at once, so that a bad one costs no work. It may be none of the `taken`.
    pub fn create(path: &Path, taken: &[&Path]) -> Result<Self, BoxError> {
        Target::check(path, taken).map(Self).map_err(|problem| format!("plot {problem}").into())
    }

    /// Plots the root-mean-square distance from `truth`, up to `paths`. `method` takes a seed.
    pub fn draw(
        self,
        title: &str,
        (truth, paths): (f64, u64),
        method: impl Fn(Sequence, u64) -> mithra::Result<MonteCarlo>,
        backend: &dyn Backend,
    ) -> Result<(), BoxError> {
        let powers = FEWEST_PATHS.ilog2()..=paths.clamp(4 * FEWEST_PATHS, MOST_PATHS).ilog2();
        let mut lines = Vec::new();
        for (sequence, ..) in LINES {
            let mut line =
                Vec::from_iter(powers.clone().map(|power| ((1_u64 << power) as f64, 0.0)));
            for seed in 0..SEEDS {
                let mut simulation = method(sequence, seed)?.start(backend)?;
                for (paths, error) in &mut line {
                    let missed = simulation.run(*paths as u64, backend)?.value.mean - truth;
                    *error = (missed / (SEEDS as f64).sqrt()).hypot(*error);
                }
            }
            // An exact result has no place on a logarithmic axis.
            lines.push(Vec::from_iter(
                line.into_iter().map(|(paths, error)| (paths, error.max(1e-16))),
            ));
        }
        let text = svg(title, &lines)?;
        self.0.write(|out| out.write_all(text.as_bytes()))
    }
}

fn svg(title: &str, lines: &[Vec<(f64, f64)>]) -> Result<String, BoxError> {
    let (least, most) = lines
        .iter()
        .flatten()
        .fold((f64::MAX, 0.0), |(a, b), &(_, error)| (error.min(a), error.max(b)));
    let paths = lines[0][0].0..lines[0][lines[0].len() - 1].0;

    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, (640, 380)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(paths.log_scale(), (least / 2.0..most * 2.0).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_desc("paths")
        .y_desc(format!("error (root mean square of {SEEDS} seeds)"))
        .x_label_formatter(&|x| format!("{x:.0e}"))
        .y_label_formatter(&|y| format!("{y:.0e}"))
        .draw()?;
    for (line, (sequence, colour, width)) in lines.iter().zip(LINES) {
        let style = colour.stroke_width(width);
        let series = chart.draw_series(LineSeries::new(line.iter().copied(), style))?;
        series
            .label(sequence.to_string())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    area.present()?;
    drop(legend);
    drop((chart, area));
    Ok(text)
}

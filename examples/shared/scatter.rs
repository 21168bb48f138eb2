//! Points in two or three dimensions, as SVG.

use std::collections::BTreeSet;
use std::ops::Range;

use mithra::BoxError;
use plotters::coord::CoordTranslate;
use plotters::prelude::*;

/// More than this make a file that is slow to open, and show no more.
pub const MOST_POINTS: u64 = 10_000;
const MOST_IN_LEGEND: usize = 20;
/// The first are Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [u32; 8] =
    [0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x000000, 0xF0E442];

/// A point, and the name of its group.
pub type Dot = (Vec<f64>, String);

/// Points of three coordinates are drawn in perspective, and others by their first two.
pub fn svg(title: &str, mut dots: Vec<Dot>) -> Result<String, BoxError> {
    group(&mut dots);
    let along = |point: &[f64], axis: usize| point.get(axis).copied().unwrap_or(0.0);
    let range = |axis| padded(dots.iter().map(|(point, _)| along(point, axis)));
    let [x_tick, y_tick, z_tick] = [0, 1, 2].map(|axis| tick(range(axis)));
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, (820, 600)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut builder = ChartBuilder::on(&area);
    builder.caption(printable(title), ("sans-serif", 20)).margin(16).margin_right(170);
    if dots.first().is_some_and(|(point, _)| point.len() == 3) {
        let mut chart = builder.build_cartesian_3d(range(0), range(1), range(2))?;
        chart
            .configure_axes()
            .max_light_lines(0)
            .x_formatter(&x_tick)
            .y_formatter(&y_tick)
            .z_formatter(&z_tick)
            .draw()?;
        draw(&area, chart.plotting_area(), &dots, |point| (point[0], point[1], point[2]))?;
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
        draw(&area, chart.plotting_area(), &dots, |point| (along(point, 0), along(point, 1)))?;
    }
    area.present()?;
    drop(area);
    Ok(text)
}

fn draw<C: CoordTranslate>(
    page: &DrawingArea<SVGBackend<'_>, plotters::coord::Shift>,
    chart: &DrawingArea<SVGBackend<'_>, C>,
    dots: &[Dot],
    place: impl Fn(&[f64]) -> C::From,
) -> Result<(), BoxError> {
    let groups = groups(dots);
    let colour = |name: &str| {
        let number = groups.binary_search(&(name.len(), name)).unwrap_or(0);
        let own = COLOURS
            .get(number)
            .map(|rgb| rgb.to_be_bytes())
            .map(|[_, r, g, b]| RGBColor(r, g, b).to_rgba());
        own.unwrap_or_else(|| Palette99::pick(number).to_rgba())
    };
    for (point, name) in dots {
        chart.draw(&Circle::new(
            place(point),
            if dots.len() > 2000 { 2 } else { 3 },
            colour(name).mix(0.75).filled(),
        ))?;
    }
    for (row, &(_, name)) in
        (0..).zip(&groups).filter(|_| (2..=MOST_IN_LEGEND).contains(&groups.len()))
    {
        page.draw(&Circle::new((665, 66 + 22 * row), 5, colour(name).filled()))?;
        page.draw(&Text::new(
            printable(&String::from_iter(name.chars().take(20))),
            (677, 60 + 22 * row),
            ("sans-serif", 15),
        ))?;
    }
    Ok(())
}

/// Shorter names come first, so that numbers are in order.
fn groups(dots: &[Dot]) -> Vec<(usize, &str)> {
    BTreeSet::from_iter(dots.iter().map(|(_, name)| (name.len(), name.as_str())))
        .into_iter()
        .collect()
}

/// Names that are mostly all different, like `oak_1` and `oak_2`, are grouped by their stems.
fn group(dots: &mut [Dot]) {
    let unique = |dots: &[Dot]| groups(dots).len() > (dots.len() / 2).max(COLOURS.len());
    if unique(dots) {
        let suffix = |c: char| c.is_ascii_digit() || "_-. ".contains(c);
        dots.iter_mut().for_each(|(_, name)| name.truncate(name.trim_end_matches(suffix).len()));
    }
    if unique(dots) {
        dots.iter_mut().for_each(|(_, name)| name.clear());
    }
}

fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (least, most) =
        values.fold((f64::MAX, f64::MIN), |(least, most), x| (least.min(x), most.max(x)));
    let margin = (0.05 * (most - least)).max(1e-9 * most.abs());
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

/// XML has no way to write a control character. plotters escapes the rest.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'), " ")
}

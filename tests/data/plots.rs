//! Pictures of awkward numbers.

use mithra::plot::{Curves, Scatter};

fn scatter(points: &[&[f64]]) -> mithra::Result<String> {
    Scatter::new("<t>").with_points(points.iter().map(|&point| (point, ""))).svg()
}

fn curve(points: &[(f64, f64)]) -> mithra::Result<String> {
    Curves::log_log("<t>", "x", "y").with_line("a", points.iter().copied()).svg()
}

#[test]
fn numbers_at_the_limits_are_drawn() {
    for points in [&[&[0.0][..]][..], &[&[1e300, 1e-320], &[-1e300, 0.0]], &[&[7.0; 3], &[7.0; 3]]]
    {
        let svg = scatter(points).unwrap();
        assert!(svg.contains("&lt;t&gt;") && svg.matches("<circle").count() == points.len());
    }
    for points in [&[(1.0, 1.0)][..], &[(1e-150, 1e150), (1e150, 1e-150)]] {
        assert!(curve(points).unwrap().contains("&lt;t&gt;"));
    }
}

#[test]
fn numbers_that_have_no_place_are_named() {
    for (drawn, message) in [
        (scatter(&[]), "the number of points is 0"),
        (scatter(&[&[1.0], &[f64::NAN]]), "point 1 is [NaN]"),
        (scatter(&[&[1.0; 3], &[1.0]]), "point 1 is [1.0]; it must be 3 numbers"),
        (scatter(&[&[]]), "point 0 is []"),
        (curve(&[]), "the number of points is 0"),
        (curve(&[(1.0, 0.0)]), "a number of the line \"a\" is 0e0"),
    ] {
        assert!(drawn.unwrap_err().to_string().starts_with(message), "{message}");
    }
}

#[test]
fn curves_have_ticks_on_any_axis() {
    for (points, ticks) in [
        (&[(200.0, 3e-30), (300.0, 4e-30)][..], &["1e-30", "1e-29", "1e2", "1e3"][..]),
        (&[(1e2, 1e-20), (1e4, 1e-22)], &["1e-22", "1e-21", "1e-20", "1e2", "1e3", "1e4"]),
        (&[(5.0, 0.03)], &["1e-2", "1e-1", "1e0", "1e1"]),
    ] {
        let svg = curve(points).unwrap();
        assert_eq!(Vec::from_iter(svg.lines().filter(|line| line.starts_with("1e"))), ticks);
        assert_eq!(svg.contains("<circle"), points.len() == 1);
    }
}

#[test]
fn many_points_are_sampled_from_every_group() {
    let points = (0..30_000).map(|i| ([i as f64, 0.0], ["ash", "elm", "oak"][i % 3]));
    let svg = Scatter::new("").with_points(points).svg().unwrap();
    assert!(["ash", "elm", "oak"].iter().all(|name| svg.contains(name)));
    assert_eq!(svg.matches("<circle").count(), Scatter::MOST_POINTS + 3);
}

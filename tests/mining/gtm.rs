//! GTM against ugtm.

use mithra::Precision;
use mithra::cluster::Ranks;
use mithra::mining::{Gtm, Points};
use mithra::prelude::*;

use crate::{assert_close, assert_refused, assert_same_everywhere, blob, blobs, cpu, reference};

#[test]
fn every_reference_step_and_projection_matches() {
    let iris = reference::points("iris");
    for case in reference::rows("gtm_input") {
        let of_case = |name| {
            reference::rows(name).into_iter().filter(|row| row.text("case") == case.text("case"))
        };
        let training =
            Points::from_rows(iris.iter().skip(case.number("train_parity") as usize).step_by(2))
                .unwrap();
        let gtm = Gtm::new()
            .with_latent_side(case.number("latent_side") as usize)
            .with_basis_side(case.number("basis_side") as usize)
            .with_basis_variance(case.number("basis_variance"))
            .with_regularisation(case.number("lambda"))
            .starting_at(
                case.list("initial_w").chunks(4).map(Vec::from).collect(),
                case.number("initial_beta"),
            )
            .with_tolerance(0.0);
        let after = |steps| gtm.fit_with(&training, &cpu(), Rounds::at_most(steps)).unwrap();
        for step in of_case("gtm") {
            let map = after(step.number("iteration") as u64);
            assert_close(
                &[map.log_likelihood, map.beta],
                &[step.number("log_likelihood"), step.number("beta")],
                1e-7,
            );
        }
        let places = after(30).project(&Points::from_rows(&iris).unwrap(), &cpu()).unwrap();
        let expected = Vec::from_iter(
            of_case("gtm_projection").flat_map(|row| [row.number("mean_x"), row.number("mean_y")]),
        );
        assert_close(places.as_flattened(), &expected, 1e-7);
    }
}

#[test]
fn moving_and_scaling_the_points_moves_the_map_with_them() {
    let fit = |shift: f64, scale: f64, precision| {
        let points = Points::from_rows(
            (0..300).map(|row| Vec::from_iter(blob(row, 3, 3).iter().map(|x| shift + scale * x))),
        )
        .and_then(|points| points.with_precision(precision))
        .unwrap();
        let map =
            Gtm::new().with_tolerance(0.0).fit_with(&points, &cpu(), Rounds::at_most(10)).unwrap();
        (map.project(&points, &cpu()).unwrap(), map.log_likelihood + 900.0 * scale.ln())
    };
    let (plain, moved) = (fit(0.0, 1.0, Precision::F64), fit(1e9, 1e3, Precision::F64));
    assert_close(moved.0.as_flattened(), plain.0.as_flattened(), 1e-5);
    assert_close(&[moved.1], &[plain.1], 1e-7);
    assert_close(fit(1.7e9, 1.0, Precision::F32).0.as_flattened(), plain.0.as_flattened(), 1e-4);
}

#[test]
fn far_point_has_a_place_and_degenerate_data_has_a_map() {
    let map = Gtm::new().fit(&blobs(&Ranks::alone(), (200, 2, 2), |x| x).unwrap(), &cpu()).unwrap();
    let places =
        map.project(&Points::from_rows([[1e6, 0.0], [-1e6, 0.0]]).unwrap(), &cpu()).unwrap();
    assert!((places[0][0] - places[1][0]).abs() > 1.0, "{places:?}");
    for rows in [vec![[1.0, 2.0]], vec![[3.0, 3.0]; 9], vec![[1.0, 5.0], [2.0, 5.0], [2.0, 5.0]]] {
        let points = Points::from_rows(rows).unwrap();
        let map = Gtm::new().fit(&points, &cpu()).unwrap();
        assert!(
            map.log_likelihood.is_finite()
                && map
                    .project(&points, &cpu())
                    .unwrap()
                    .as_flattened()
                    .iter()
                    .all(|x| x.abs() <= 1.0)
        );
    }
    assert_refused(
        Gtm::new().with_latent_side(1).fit(&Points::from_rows([[1.0]]).unwrap(), &Serial),
        "latent side is 1",
    );
}

#[test]
fn bits_are_the_same_everywhere() {
    assert_same_everywhere(|ranks, backend| {
        let points = blobs(ranks, (1500, 3, 5), |x| x)?;
        let map = Gtm::new().with_latent_side(9).fit_with(&points, backend, Rounds::at_most(4))?;
        Ok((ranks.gather(map.project(&points, backend)?)?.concat(), map))
    });
}

//! Results that later releases must repeat to the last bit.
//!
//! Other tests show that these are right. This one shows only that they have not moved.

use std::fmt::Write;

use mithra::finance::*;
use mithra::mining::{Clustering, Dissimilarities, Embedding, Gtm, GtmMap, KMeans, Mds, Points};
use mithra::monte_carlo::{Correlation, Sequence, tail_risk};
use mithra::prelude::*;
use mithra::{Result, math};

/// Each line is a name and some numbers, in the shortest form that gives back their bits.
#[track_caller]
fn assert_pinned(file: &str, lines: &str) {
    let path = format!("{}/golden/{file}", env!("CARGO_MANIFEST_DIR"));
    let pinned = std::fs::read_to_string(path).unwrap();
    lines.lines().zip(pinned.lines()).for_each(|(now, then)| assert_eq!(now, then));
    assert_eq!(lines.lines().count(), pinned.lines().count());
}

#[test]
fn random_stream_and_maths_functions_have_not_moved() -> Result<()> {
    let (mut lines, net) = (String::new(), Sequence::Sobol.net(3)?.unwrap());
    let draws = Kernel::trace(|k| {
        let looped = k.repeat(6, [Var::from(0.0); 2], |_, _| [k.normal(), k.uniform()]);
        [k.normal(), k.uniform(), k.normal(), looped[0], looped[1], k.point(&net, true, 2.0)]
    })?;
    for (precision, seed, path) in
        [(Precision::F64, 0, 0), (Precision::F64, u64::MAX, (1 << 40) + 3), (Precision::F32, 7, 17)]
    {
        let values = draws.clone().with_precision(precision).with_seed(seed).evaluate(path)?;
        writeln!(lines, "kernel {precision} {seed} {path}: {values:?}").unwrap();
    }
    let mut plain = Draws::new(7, 17);
    writeln!(
        lines,
        "draws: {:?}",
        [plain.normal(), plain.uniform(), plain.normal(), plain.site(1).normal()]
    )
    .unwrap();

    fn all<R: math::Real>(x: R) -> [R; 6] {
        let p = math::normal_cdf(x / R::literal(100.0));
        [
            math::exp(-x),
            math::ln(x),
            math::sin(x),
            math::cos(x),
            math::normal_cdf(-x),
            math::inverse_normal(p),
        ]
    }
    for x in [1e-3, 0.7, 5.25, 31.0] {
        writeln!(lines, "functions of {x}: {:?} {:?}", all(x), all(x as f32)).unwrap();
    }
    assert_pinned("v1/stream.txt", &lines);
    Ok(())
}

#[test]
fn distributions_and_special_functions_have_not_moved() -> Result<()> {
    let mut lines = String::new();
    let kernel = Kernel::trace(|k| {
        let (x, [east, ..]) = (k.exponential(0.7), k.direction());
        let functions = [
            x.exp_m1(),
            x.ln_1p(),
            x.tanh(),
            east.acos(),
            x.erf(),
            x.erfc(),
            x.ln_gamma(),
            x.powf(east),
            x.atan2(east),
        ];
        let counts = [
            k.poisson(3.0),
            k.poisson(300.0),
            k.binomial(9, 0.7),
            k.binomial(900, 0.3),
            k.integer(0..1000),
            k.choice(&[1.0, 2.0, 3.0]),
        ];
        let walk = k.repeat(2, x, |x, _| {
            k.repeat_until("walk", 99, x, |x, _| (x + k.normal(), k.uniform().lt(0.3)))
        });
        [
            &functions[..],
            &counts.map(Var::from),
            &[k.gamma(0.4, 2.0), k.beta(2.0, 3.0), k.student_t(4.0), walk],
        ]
        .concat()
    })?;
    for path in [0, 5, 1 << 40] {
        for precision in [Precision::F64, Precision::F32] {
            writeln!(
                lines,
                "{precision} {path}: {:?}",
                kernel.clone().with_precision(precision).evaluate(path)?
            )
            .unwrap();
        }
        let mut plain = Draws::new(0, path);
        let drawn = (
            plain.gamma(0.4, 2.0)?,
            plain.poisson(300.0)?,
            plain.binomial(9, 0.7)?,
            plain.integer(0..1000)?,
            plain.choice(&[1.0, 2.0, 3.0])?,
        );
        writeln!(lines, "draws {path}: {drawn:?}").unwrap();
    }
    assert_pinned("kernels/distributions.txt", &lines);
    Ok(())
}

#[test]
fn price_of_each_product_has_not_moved() -> Result<()> {
    let (asset, put) = (
        BlackScholes::new(100.0, 0.05, 0.2)?.with_dividend(0.01)?,
        European::new(Kind::Put, 100.0, 1.0)?,
    );
    let heston = Heston::new(
        100.0,
        0.05,
        Variance { v0: 0.04, kappa: 0.5, theta: 0.04, xi: 1.0, rho: -0.9 },
    )?;
    let pair = MultiAsset::new(&[asset; 2], Correlation::new(&[1.0, 0.3, 0.3, 1.0])?)?;
    let cases: [(&str, Model, &dyn Product); 9] = [
        ("European", asset.into(), &put),
        ("digital", asset.into(), &Digital(put)),
        ("arithmetic Asian", asset.into(), &Asian::arithmetic(put, 12)?),
        ("geometric Asian", asset.into(), &Asian::geometric(put, 12)?),
        ("continuous barrier", asset.into(), &Barrier::continuous(put, BarrierType::DownIn, 90.0)?),
        ("discrete barrier", asset.into(), &Barrier::discrete(put, BarrierType::UpOut, 110.0, 12)?),
        ("American", asset.into(), &American::fit(put, 10, asset, 1, &mithra::auto())?),
        ("basket", pair.into(), &Basket::new(Kind::Call, &[1.0, -1.0], 5.0, 1.0)?),
        ("Heston", heston.into(), &put),
    ];
    let mut lines = String::new();
    for (name, model, product) in cases {
        let pricing = Pricing::new(model, product).with_seed(1);
        for (method, pricing) in [
            ("philox f64", pricing.clone()),
            ("sobol f32", pricing.with_sequence(Sequence::Sobol).with_precision(Precision::F32)),
        ] {
            let price = pricing.run(10_000, &mithra::auto())?.value;
            writeln!(lines, "{name}, {method}: {:?}", [price.mean, price.stderr.unwrap()]).unwrap();
        }
    }
    let risk = tail_risk(
        &Portfolio::new(asset).options(-1.0, put).loss(0.07, 0.1)?,
        0.99,
        10_000,
        &mithra::auto(),
    )?;
    writeln!(lines, "risk: {:?}", [risk.value_at_risk, risk.expected_shortfall.mean]).unwrap();
    assert_pinned("v1/prices.txt", &lines);
    Ok(())
}

/// Python's tests hold the same job to the same file.
#[test]
fn mean_of_the_readmes_program_has_not_moved() -> Result<()> {
    let call = Kernel::trace(|k| {
        let (rate, vol) = (k.param("rate", 0.05), k.param("vol", 0.2));
        let terminal = 100.0 * (rate - 0.5 * vol * vol + vol * k.normal()).exp();
        (-rate).exp() * (terminal - 100.0).max(0.0)
    })?;
    let moments = Job::over(0..100_000).apply(&call).aggregate(Moments).run(&mithra::auto())?;
    assert_pinned("kernels/readme_mean.txt", &format!("{:?}", moments.mean().unwrap()));
    Ok(())
}

#[test]
fn fitted_models_have_not_moved_and_stored_ones_open() -> Result<()> {
    let rows = Vec::from_iter((0..12).map(|n| vec![Draws::new(0, n).normal(), n as f64]));
    let (points, backend) = (Points::from_rows(&rows)?, mithra::auto());
    let gtm =
        Gtm::new().with_latent_side(3).with_basis_side(2).starting_at(rows[..5].to_vec(), 0.5);
    let models = (
        KMeans::starting_at(rows[..3].to_vec()).fit(&points, &backend)?,
        Mds::starting_at(rows.iter().map(|row| vec![row[0]]).collect())
            .fit(&Dissimilarities::between(&points, &backend)?, &backend)?,
        gtm.fit(&points, &backend)?,
    );
    let stored = serde_json::to_string(&models).unwrap();
    assert_pinned("v1/models.json", &(stored.clone() + "\n"));
    assert_eq!(serde_json::from_str::<(Clustering, Embedding, GtmMap)>(&stored).unwrap(), models);
    Ok(())
}

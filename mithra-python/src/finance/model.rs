//! A model from its description.

use mithra::Error;
use mithra::finance::{
    self, BlackScholes, Extrapolation, Forward, HullWhite, Jumps, LocalVolatility, Lognormal,
    Merton, StochasticVariance, Variance, VolatilityCurve, ZeroCurve,
};
use mithra::monte_carlo::Correlation;
use pyo3::prelude::*;

use super::own::OwnDynamics;
use crate::arguments::{Arguments, unknown};
use crate::{Object, Outcome};

#[pyclass(frozen, module = "mithra._native")]
pub struct Model {
    pub(super) model: finance::Model,
    /// Its numbers, if it is flat and lognormal.
    pub(super) flat: Option<BlackScholes>,
}

impl From<finance::Model> for Model {
    fn from(model: finance::Model) -> Self {
        Self { model, flat: None }
    }
}

/// A curve is `None` and then its one value, or else a list of its times, values and extrapolation.
macro_rules! curves {
    ($($name:ident $curve:ident),*) => {$(
        pub fn $name(&mut self) -> Outcome<$curve> {
            let pillars = |a: &mut Self| {
                Ok($curve::new(&a.floats()?, &a.floats()?)?.with_extrapolation(a.extrapolation()?))
            };
            self.optional(pillars)?.map_or_else(|| Ok($curve::flat(self.get()?)?), Ok)
        }
    )*};
}

impl Arguments<'_> {
    curves!(zero_curve ZeroCurve, volatility_curve VolatilityCurve);

    fn extrapolation(&mut self) -> Outcome<Extrapolation> {
        match self.get::<Option<String>>()?.as_deref() {
            None => Ok(Extrapolation::None),
            Some("flat") => Ok(Extrapolation::Flat),
            Some("flat-forward") => Ok(Extrapolation::FlatForward),
            Some(other) => {
                let rule = r#"it must be None, "flat" or "flat-forward""#;
                Err(Error::invalid("extrapolation", format_args!("{other:?}"), rule).into())
            }
        }
    }

    fn forward(&mut self) -> Outcome<Forward> {
        let mut forward =
            Forward::on(self.get()?, self.zero_curve()?)?.with_dividend(self.get()?)?;
        for with in [Forward::with_cash_dividends, Forward::with_proportional_dividends] {
            if let Some((times, sizes)) = self.optional(|a| Ok((a.floats()?, a.floats()?)))? {
                forward = with(forward, &times, &sizes)?;
            }
        }
        Ok(forward)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(name: &str, terms: &Object<'_>) -> Outcome<Self> {
        let a = &mut Arguments::of(terms)?;
        let model = match name {
            "black_scholes" => {
                let flat =
                    BlackScholes::new(a.get()?, a.get()?, a.get()?)?.with_dividend(a.get()?)?;
                return Ok(Self { model: flat.into(), flat: Some(flat) });
            }
            "lognormal" => finance::Model::new(a.forward()?, Lognormal(a.volatility_curve()?)),
            "heston" => {
                let (forward, [v0, kappa, theta, xi, rho]) = (a.forward()?, a.get()?);
                let own = StochasticVariance::new(Variance { v0, kappa, theta, xi, rho })?;
                finance::Model::new(forward, own.with_steps_a_year(a.get()?)?)
            }
            "merton" => {
                let (forward, between, [intensity, mean, stddev]) =
                    (a.forward()?, a.volatility_curve()?, a.get()?);
                finance::Model::new(
                    forward,
                    Merton::new(between, Jumps { intensity, mean, stddev })?,
                )
            }
            "local_volatility" => {
                let (forward, own) =
                    (a.forward()?, LocalVolatility::new(&a.floats()?, &a.floats()?, &a.floats()?)?);
                let own = own.with_extrapolation(a.extrapolation()?).with_steps_a_year(a.get()?)?;
                finance::Model::new(forward, own)
            }
            "hull_white" => HullWhite::new(a.get()?, a.get()?)?.on(a.zero_curve()?),
            "own" => finance::Model::new(a.forward()?, OwnDynamics::new(a)?),
            "correlated" => {
                let assets = a.list(|a| Ok(a.get::<Bound<'_, Self>>()?.get().model.clone()))?;
                finance::Model::correlated(&assets, Correlation::new(&a.floats()?)?)?
            }
            _ => return Err(unknown(name)),
        };
        Ok(model.into())
    }
}

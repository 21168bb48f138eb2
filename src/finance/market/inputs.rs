//! A model's numbers, as a kernel's parameters and tables.
//!
//! What depends only on a curve and the dates is worked out here on the host, with how it depends on
//! each pillar. A gradient by those tables then becomes one by the pillars.

use std::hash::Hasher;

use mithra_core::plumbing::Digest;

use super::Findings;
use crate::finance::curve::{Pillars, Term};
use crate::finance::{Model, VolatilityCurve};
use crate::kernel::{Surface, Table};
use crate::monte_carlo::{Link, Slope};
use crate::{Error, Tracer, Var};

/// Where a [`Dynamics`](crate::finance::Dynamics) declares its numbers, so that risks can be taken by them.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    pub(super) k: &'a Tracer,
    pub(super) model: &'a Model,
    pub(super) asset: usize,
    pub(super) findings: &'a Findings,
}

/// A weighted sum of a curve's integrals: each time, with its weight.
pub(in crate::finance) type Sum = Vec<(f64, f64)>;

/// Some [`Sum`]s in a kernel, which follow a parallel shift of their curve.
#[derive(Clone, Copy, Debug)]
pub(in crate::finance) struct Integrals {
    /// The coefficients of the powers of the shift.
    powers: [Option<Table>; 3],
    shift: Var,
}

impl Integrals {
    pub(in crate::finance) fn get(&self, row: impl Into<Var>) -> Var {
        let (row, powers) = (row.into(), self.powers.iter().rev().flatten());
        let terms = powers.map(|table| table.get(row));
        terms.reduce(|higher, term| higher * self.shift + term).expect("there is a power")
    }
}

impl Inputs<'_> {
    /// The kernel's parameter `model.name`, or with several assets `model.name[0]` and so on.
    pub fn param(&self, name: &str, value: f64) -> Var {
        let shift = if name == "volatility" { self.model.volatility_shift } else { 0.0 };
        self.declare(self.full_name(name), value + shift)
    }

    /// Declares a curve as the model's volatility, which [`Step::diffusion`](super::Step::diffusion) does
    /// too. Doing so at the start gives a trade that needs no path its risks, of 0.
    pub fn volatility(&self, curve: &VolatilityCurve) {
        let _ = self.level(&curve.0);
    }

    /// A [surface](Tracer::surface) with a risk `name` by each of its nodes, in the place of any by the
    /// parameter of that name.
    pub fn surface(&self, name: &str, rows: &[f64], columns: &[f64], values: &[f64]) -> Surface {
        self.k.surface(&self.with_own_risk(name, values.len()), rows, columns, values)
    }

    /// The same for a [table](Tracer::table).
    pub fn table(&self, name: &str, values: &[f64]) -> Table {
        self.k.table(&self.with_own_risk(name, values.len()), values)
    }

    /// The kernel's tracer.
    pub fn tracer(&self) -> &Tracer {
        self.k
    }

    fn full_name(&self, name: &str) -> String {
        match self.model.correlation {
            Some(_) => format!("model.{name}[{}]", self.asset),
            None => ["model.", name].concat(),
        }
    }

    pub(super) fn declare(&self, name: String, value: f64) -> Var {
        let (param, mut declared) =
            (self.k.param(&name, value), self.findings.declared.borrow_mut());
        if !declared.contains(&name) {
            declared.push(name);
        }
        param
    }

    /// The name of a table by which the risk `name` is taken.
    fn with_own_risk(&self, name: &str, len: usize) -> String {
        let (label, table) = (self.model.name(name, self.asset), self.full_name(name) + ".nodes");
        self.with_slope(&label, len, |slope| *slope = Slope::direct(&label, &table, len));
        table
    }

    fn with_slope(&self, label: &str, len: usize, change: impl FnOnce(&mut Slope)) {
        let mut slopes = self.findings.slopes.borrow_mut();
        let place = slopes.iter().position(|slope| slope.label == label).unwrap_or_else(|| {
            slopes.push(Slope { label: label.into(), len, sources: Vec::new() });
            slopes.len() - 1
        });
        change(&mut slopes[place]);
    }

    /// The parameter of the volatility: itself if it is flat, and otherwise a shift of all its pillars.
    pub(super) fn level(&self, volatility: &Term) -> Var {
        volatility.pillars().inspect(|pillars| {
            self.with_slope(
                &self.model.name("volatility", self.asset),
                pillars.values.len(),
                |_| {},
            )
        });
        let value = volatility.flat().map_or(0.0, |flat| flat + self.model.volatility_shift);
        self.declare(self.full_name("volatility"), value)
    }

    /// The same for the rate.
    pub(super) fn rate(&self) -> Var {
        let curve = &self.model.curve().0;
        curve.pillars().inspect(|pillars| self.with_slope("rate", pillars.values.len(), |_| {}));
        self.declare(
            "model.rate".into(),
            curve.flat().map_or(0.0, |flat| flat + self.model.rate_shift),
        )
    }

    /// Each of `sums`, for the model's curve of rates or this asset's of volatilities.
    pub(super) fn integrals(
        &self,
        pillars: &Pillars,
        sums: impl Iterator<Item = Sum>,
    ) -> Integrals {
        let (label, moved, shift) = match pillars.squared {
            true => (
                self.model.name("volatility", self.asset),
                self.model.volatility_shift,
                self.declare(self.full_name("volatility"), 0.0),
            ),
            false => ("rate".to_owned(), self.model.rate_shift, self.rate()),
        };
        let (mut powers, mut links) = ([const { Vec::new() }; 3], Vec::<Link>::new());
        for (entry, sum) in sums.enumerate() {
            let mut total = [0.0; 3];
            for (time, scale) in sum {
                pillars.span.check(time).unwrap_or_else(|error| self.k.fail(error));
                for (number, weight) in pillars.weights(time).into_iter().filter(|w| w.1 != 0.0) {
                    let (value, weight) = (pillars.values[number] + moved, scale * weight);
                    let own = if pillars.squared {
                        [value * value, 2.0 * value, 1.0]
                    } else {
                        [value, 1.0, 0.0]
                    };
                    total.iter_mut().zip(own).for_each(|(total, own)| *total += weight * own);
                    let mut same_row =
                        links.iter_mut().rev().take_while(|link| link.entry == entry);
                    match same_row.find(|link| link.number == number) {
                        Some(link) => link.weight += weight * own[1],
                        None => links.push(Link { entry, number, weight: weight * own[1] }),
                    }
                }
            }
            if pillars.squared && total[0] < -1e-12 {
                let rule = "it must not make the total variance fall with time";
                self.k.fail(Error::invalid("the scenario's volatility", moved, rule));
            }
            powers.iter_mut().zip(total).for_each(|(power, total)| power.push(total));
        }

        let mut digest = Digest::default();
        for link in &links {
            digest.word(link.entry as u64).word(link.number as u64).word(link.weight.to_bits());
        }
        let name = self
            .findings
            .name("curve.sums", digest.bytes(&label).floats(powers[0].iter().copied()).finish());
        self.with_slope(&label, pillars.values.len(), |slope| {
            if !slope.sources.iter().any(|(known, _)| *known == name) {
                slope.sources.push((name.to_string(), links));
            }
        });
        let powers = std::array::from_fn(|power| match power {
            0 => Some(self.k.table(&name, &powers[0]).clamped()),
            2 if !pillars.squared => None,
            _ => Some(self.fixed("curve.shift", &powers[power])),
        });
        Integrals { powers, shift }
    }

    /// A table under a name of its own, which is only ever read within its length.
    pub(super) fn fixed(&self, stem: &'static str, values: &[f64]) -> Table {
        let digest = Digest::default().floats(values.iter().copied()).finish();
        self.k.table(&self.findings.name(stem, digest), values).clamped()
    }
}

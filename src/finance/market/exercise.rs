//! Early exercise of any payoff, by the regression of Longstaff and Schwartz (2001).
//!
//! A first trace finds each right of exercise, or *site*. A second gives its paths, on which a rule is
//! fitted. The last follows that rule, on other paths.

use super::{Fixing, Market, Standing};
use crate::Var;
use crate::finance::Dates;
use crate::finance::regression::{Basis, Fit, Observations, Regressions, pick};
use crate::kernel::{Condition, LoopState};

/// What a fitted rule may lose, in standard deviations of a path.
pub(in crate::finance) const RULE_BIAS: f64 = 0.002;

/// What exercise would pay at one date, and what the choice depends on.
#[derive(Clone, Debug)]
pub struct Offer {
    value: Var,
    /// With whether they are the whole basis.
    regressors: Option<(Vec<Var>, bool)>,
}

impl Offer {
    /// Exercise pays `value` at that date. The choice is regressed on the logarithms of the prices and
    /// on the model's own state. With several assets, or a state of the walk's, `value` joins those.
    pub fn new(value: Var) -> Self {
        Self { value, regressors: None }
    }

    /// Regresses on these variables instead, through low powers and splines of them. Put the one that
    /// matters most first, and leave none out that the future depends on.
    #[must_use]
    pub fn with_variables(self, variables: impl Into<Vec<Var>>) -> Self {
        Self { regressors: Some((variables.into(), false)), ..self }
    }

    /// Regresses the worth of waiting, less `value`, on just these functions and a constant.
    #[must_use]
    pub fn with_basis(self, functions: impl Into<Vec<Var>>) -> Self {
        Self { regressors: Some((functions.into(), true)), ..self }
    }
}

impl From<Var> for Offer {
    fn from(value: Var) -> Self {
        Self::new(value)
    }
}

/// The shape of what is kept of a path for one right of exercise. For each date, that is the value, the
/// discount, the regressors and the hedges.
#[derive(Clone, Copy, Debug)]
pub(in crate::finance) struct Site {
    dates: usize,
    basis: Basis,
    hedges: usize,
}

impl Site {
    fn width(&self) -> usize {
        2 + self.basis.variables() + self.hedges
    }

    /// The numbers that are kept of a path.
    pub(in crate::finance) fn len(&self) -> usize {
        self.dates * self.width()
    }

    /// Fits a rule backward from expiry: at each date, what waiting is worth over exercise.
    /// It is given each of its numbers on all the paths.
    pub(in crate::finance) fn fit(&self, columns: &[Vec<f64>]) -> Regressions {
        let (first_hedge, mut fits) =
            (2 + self.basis.variables(), vec![Fit::zero(self.basis); self.dates]);
        let mut dates = columns.chunks_exact(self.width()).zip(&mut fits).rev();
        // The numbers of the date at which each path stops.
        let mut then = dates.next().map_or(Vec::new(), |(last, _)| last.to_vec());
        for (now, fit) in dates {
            // With no branch, which would be mispredicted on every other path.
            let (mut paying, mut count) = (vec![0; now[0].len()], 0);
            for (path, &value) in now[0].iter().enumerate() {
                paying[count] = path;
                count += usize::from(value > 0.0);
            }
            let paying = &paying[..count];
            let gain = |&i: &usize| then[0][i].max(0.0) * then[1][i] / now[1][i] - now[0][i];
            let change = |j: usize| paying.iter().map(|&i| then[j][i] - now[j][i]).collect();
            let seen = Observations {
                variables: pick(&now[2..first_hedge], paying),
                hedges: (first_hedge..self.width()).map(change).collect(),
                values: paying.iter().map(gain).collect(),
            };
            *fit = Fit::new(self.basis, &seen);
            let waiting = fit.at(&seen);
            for (then, now) in then.iter_mut().zip(now) {
                for (&i, &waiting) in paying.iter().zip(&waiting) {
                    then[i] = [then[i], now[i]][usize::from(waiting < 0.0)];
                }
            }
        }
        Regressions::new(self.basis, &fits)
    }
}

impl Market<'_> {
    /// Today's value of the right to take what `offer` gives at one of some `dates`, or at none. As in a
    /// [walk](Self::walk), it is given a state and each date's fixing, and returns the next state too.
    /// Past dates are taken to have gone unused.
    ///
    /// The rule for when is fitted on paths that pricing never uses, so the price is biased low, and only
    /// by as much as the rule falls short of the best. [`Bermudan`](crate::finance::Bermudan) is this
    /// with no state.
    ///
    /// ```
    /// use mithra::Var;
    /// use mithra::finance::*;
    ///
    /// // A put on the mean price so far.
    /// let put = Payoff::new(1.0, |market| {
    ///     market.exercise(12, Var::from(0.0), |sum, date| {
    ///         let sum = sum + date.price();
    ///         (sum, Offer::new(100.0 - sum / (date.index() + 1.0)))
    ///     })
    /// });
    /// let found = Pricing::new(BlackScholes::new(100.0, 0.05, 0.2)?, &put).run(1 << 16, &mithra::auto())?;
    /// assert!(found.value.mean > 3.9); // With no early exercise it is 3.53.
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn exercise<S: LoopState>(
        &self,
        dates: impl Dates,
        initial: S,
        offer: impl FnOnce(S, &Fixing) -> (S, Offer),
    ) -> Var {
        let (course, number) = (self.course(dates.timing()), self.findings.sites.borrow().len());
        let (rules, count) = (&self.plan.rules, course.nodes.len());
        let sampled = number.checked_sub(rules.len()).and_then(|next| self.plan.sampled.get(next));
        let sample = sampled.map(|site| self.k.array(site.len()).clamped());
        self.findings.samples.borrow_mut().extend(sample);
        let ledger = self.ledger_on(&course, Standing::new([]));

        let start = (Condition::from(true), Var::from(0.0), initial);
        let ((_, paid, _), _) = self.follow(&course, None, start, |(held, paid, state), date| {
            let (state, Offer { value, regressors }) = offer(state, date);
            let (variables, linear) = regressors.unwrap_or_else(|| {
                let own = (date.assets.len() > 1 || size_of::<S>() > 0).then_some(value);
                (own.into_iter().chain(date.variables()).collect(), false)
            });
            let basis = self.ok(Basis::new(variables.len(), linear)).unwrap_or_default();
            let site = Site { dates: count, basis, hedges: self.hedges() };
            self.findings.sites.borrow_mut().push(site);
            if let Some(sample) = sample {
                let all = [value, date.discount()]
                    .into_iter()
                    .chain(variables.clone())
                    .chain(date.hedges.clone());
                all.enumerate()
                    .for_each(|(i, x)| sample.set(date.turn * site.width() as f64 + i as f64, x));
            }
            let waiting = rules
                .get(number)
                .map_or(0.0.into(), |rule| rule.trace(self, date.turn, &variables));
            let best = value.gt(0.0) & (waiting.lt(0.0) | date.turn.equals((count - 1) as f64));
            // Where the best rule changes its mind, exercise and waiting are worth the same. So in the mean
            // no jump counts.
            let stops = if self.method.literal { held & best } else { (held & best).continuous() };
            let (alive, paid) = (held & !stops, stops.select(date.discount() * value, paid));
            ledger.note(date, || Standing { paid, alive, variables: Vec::new() });
            (alive, paid, state)
        });
        if count > 1 && !self.is_still() {
            self.add_bias(RULE_BIAS);
        }
        self.marked(None, paid)
    }
}

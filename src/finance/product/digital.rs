//! Options that pay 1 or nothing.

use super::{European, Kind, Product};
use crate::Var;
use crate::finance::Market;
use crate::finance::formula::TINY;

/// Pays 1 at expiry if the option ends in the money.
///
/// With Greeks, a path pays the chance of that before its last time step, which has no jump. Under
/// Black-Scholes there is only one step, so the result is then exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digital(pub European);

impl Product for Digital {
    fn expiry(&self) -> f64 {
        self.0.expiry()
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        let (spot, end) = (market.single_asset("a digital option").spot, market.at_expiry());
        let level = (self.0.traced_strike(market) / spot + TINY * TINY).ln();
        let sign = if self.0.kind() == Kind::Call { 1.0 } else { -1.0 };
        let chance = match market.wants_smooth() {
            true => (sign * (end.last.forecast - level)).smooth_step(end.last.spread),
            false => (sign * (end.log_return() - level)).gt(0.0).into(),
        };
        market.result(self, end.discount() * chance, market.wants_smooth())
    }
}

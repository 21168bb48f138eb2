//! Options that pay 1 or nothing.

use super::{European, Kind, Product};
use crate::Var;
use crate::finance::Market;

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
        let _ = market.single_asset("a digital option");
        if self.0.has_expired() {
            return 0.0.into();
        }
        let (end, sign) =
            (market.at_expiry(), if self.0.kind() == Kind::Call { 1.0 } else { -1.0 });
        let chance = market.chance_beyond(&end, self.0.traced_strike(market), sign);
        market.result(self, end.discount() * chance, market.wants_smooth())
    }
}

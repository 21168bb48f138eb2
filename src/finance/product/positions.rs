//! Products that add up.

use std::fmt;

use super::Product;
use crate::Var;
use crate::finance::Market;
use crate::finance::rules::finite;

/// A quantity of a product.
#[non_exhaustive]
pub struct Position<'a> {
    /// How many. A negative quantity is short.
    pub quantity: f64,
    /// The one asset of the model that it is on, if it is not on all.
    pub asset: Option<usize>,
    /// What it is.
    pub product: Box<dyn Product + 'a>,
}

/// A sum of products, all on the same paths, each with its own dates. Its price and its risks have error
/// bars that count how they offset each other.
///
/// When it is the product that is priced, the [tally](crate::monte_carlo::Estimate::tally) `positions` has
/// the value of each.
///
/// ```
/// use mithra::finance::*;
///
/// let option = |kind| European::new(kind, 100.0, 1.0);
/// let straddle = Positions::new().with(1.0, option(Kind::Call)?).with(1.0, option(Kind::Put)?);
/// let found = Pricing::new(BlackScholes::new(100.0, 0.05, 0.2)?, &straddle).run(1 << 16, &mithra::auto())?;
/// assert!((found.value.mean - 16.024).abs() < 4.0 * found.value.stderr.unwrap());
/// println!("the put is worth {}", found.tally("positions").unwrap()[1]);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Positions<'a>(Vec<Position<'a>>);

impl<'a> Positions<'a> {
    /// Holds nothing, and so is worth 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `quantity` of a product. Pricing fails unless that is finite.
    pub fn with(mut self, quantity: f64, product: impl Product + 'a) -> Self {
        self.push(None, quantity, Box::new(product));
        self
    }

    /// Adds a product that was chosen at run time, on one `asset` or on all.
    pub fn push(&mut self, asset: Option<usize>, quantity: f64, product: Box<dyn Product + 'a>) {
        self.0.push(Position { quantity, asset, product });
    }

    /// [`with`](Self::with), for a product on just one of the model's assets, counted from 0.
    pub fn with_on(mut self, asset: usize, quantity: f64, product: impl Product + 'a) -> Self {
        self.push(Some(asset), quantity, Box::new(product));
        self
    }
}

impl Product for Positions<'_> {
    fn expiry(&self) -> f64 {
        self.0.iter().map(|position| position.product.expiry()).fold(0.0, f64::max)
    }

    fn value(&self, market: &Market<'_>) -> Var {
        let market = &market.for_product(self);
        let itemised = market.is_outermost()
            && !(self.0.is_empty() || market.method.probing || market.method.fitting);
        let tally = itemised.then(|| market.tracer().tally("positions", [self.0.len()]));
        // A bias is in units of the sum's deviation, so those of its parts do not add up.
        let (bias, mut most) = (&market.findings.bias, 0.0);
        let (before, mut sum) = (bias.take(), Var::from(0.0));
        for (i, Position { quantity, asset, product }) in self.0.iter().enumerate() {
            let quantity = market.ok(finite("quantity", *quantity)).unwrap_or(0.0);
            let value = quantity * product.value(&market.on(*asset));
            tally.inspect(|tally| tally.add([i], value));
            (sum, most) = (sum + value, bias.take().max(most));
        }
        bias.set(before + most);
        sum
    }

    fn positions(&self) -> &[Position<'_>] {
        &self.0
    }
}

impl fmt::Debug for Position<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Position").field("quantity", &self.quantity).finish_non_exhaustive()
    }
}

//! Models, products, their prices, and books.

mod book;
mod model;
mod own;
mod pricing;
mod product;

pub use book::{MarketData, price_book};
pub use model::Model;
pub use pricing::{Pricing, closed_form, implied_volatility};
pub(crate) use product::dated;
pub use product::{Dates, Product};

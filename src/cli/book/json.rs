//! A trade's results as a JSON object.

use serde_json::Value;

use crate::finance::results::{Found, Shown};
use crate::monte_carlo::Statistic;

/// What ends a result's name, and what it then has.
type Part = (&'static str, fn(&Statistic) -> Value);

const PARTS: [Part; 2] =
    [("", |found| found.mean.into()), ("_stderr", |found| found.stderr.into())];

impl Shown<'_> {
    /// Its JSON object.
    pub(super) fn fields(&self) -> Vec<(String, Value)> {
        let (valuation, mut fields) = (self.valuation, Vec::new());
        let mut add = |name: &str, value: Value| fields.push((name.to_owned(), value));
        add("line", if self.total.is_some() { "total".into() } else { valuation.line.into() });
        valuation.id.iter().for_each(|id| add("id", id.as_str().into()));
        let estimate = match &self.priced {
            Ok(estimate) => *estimate,
            Err(problem) => {
                add("error", problem.as_str().into());
                return fields;
            }
        };
        let (price, (low, high)) = (estimate.value, estimate.value.interval().unzip());
        add("price", price.mean.into());
        add("stderr", price.stderr.into());
        add("low", low.into());
        add("high", high.into());
        add("paths", estimate.paths.into());
        add("seconds", valuation.elapsed.as_secs_f64().into());
        add("warnings", self.warnings.clone().into());
        if let Some(quantity) = valuation.quantity {
            add("quantity", quantity.into());
            add("value", (quantity * price.mean).into());
        }
        valuation.expired.then(|| add("expired", true.into()));
        if let Some(total) = self.total {
            add("trades", total.priced().into());
            add("expired_trades", total.expired().into());
        }
        (!valuation.underlyings.is_empty())
            .then(|| add("underlyings", valuation.underlyings.clone().into()));

        for column in self.columns {
            let (all, by_asset) = column.of(estimate);
            for (suffix, part) in PARTS {
                let one = |found: &Found| match found {
                    Some(found) if column.is_list => found.iter().map(part).collect(),
                    found => found.iter().flatten().next().map_or(Value::Null, part),
                };
                add(
                    &format!("{}{suffix}", column.name),
                    if by_asset { all.iter().map(one).collect() } else { one(&all[0]) },
                );
            }
        }
        for (suffix, part) in PARTS.into_iter().filter(|_| !valuation.exposures.is_empty()) {
            add(
                &format!("exposures{suffix}"),
                valuation.exposures.iter().map(|at| part(&at.expected)).collect(),
            );
        }
        fields
    }
}

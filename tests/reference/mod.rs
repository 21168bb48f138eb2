//! Reads the tables in this folder.

#![allow(dead_code, reason = "each test program uses a part")]

use std::collections::BTreeMap;

#[derive(Debug, Clone)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap()
    }

    pub fn list(&self, column: &str) -> Vec<f64> {
        self.text(column).split_whitespace().map(|cell| cell.parse().unwrap()).collect()
    }
}

pub fn rows(name: &str) -> Vec<Row> {
    let path = format!("{}/reference/{name}.csv", env!("CARGO_MANIFEST_DIR"));
    let mut reader = csv::Reader::from_path(path).unwrap();
    let rows: Vec<Row> = reader.deserialize().map(|row| Row(row.unwrap())).collect();
    assert!(!rows.is_empty());
    rows
}

/// A table of points, whose columns are `x0`, `x1` and so on.
pub fn points(name: &str) -> Vec<Vec<f64>> {
    let point = |row: &Row| (0..row.0.len()).map(|i| row.number(&format!("x{i}"))).collect();
    rows(&format!("{name}_points")).iter().map(point).collect()
}

//! Times the named workloads once each, after a warm-up, so that `compare.py` can interleave them
//! with a peer.

mod workloads;

use std::time::Instant;

fn main() {
    let names: Vec<String> = std::env::args().skip(1).collect();
    for workload in workloads::all().filter(|w| names.iter().any(|name| name == w.name)) {
        let run = (workload.prepare)();
        run();
        let started = Instant::now();
        run();
        let seconds = started.elapsed().as_secs_f64();
        let (name, items) = (workload.name, workload.items);
        println!("{}", serde_json::json!({ "name": name, "items": items, "seconds": seconds }));
    }
}

//! Every workload under criterion, for tracking mithra against itself.

mod workloads;

use std::cell::LazyCell;

use criterion::{Criterion, SamplingMode, Throughput};

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for workload in workloads::all() {
        let (group, name) = workload.name.split_once('/').unwrap();
        let run = LazyCell::new(workload.prepare);
        criterion
            .benchmark_group(group)
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(workload.items))
            .bench_function(name, |bencher| bencher.iter(&**run));
    }
    criterion.final_summary();
}

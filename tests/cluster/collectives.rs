//! Ranks merge up a tree, with the bits of one thread and little traffic.

use mithra::cluster::Ranks;
use mithra::prelude::*;

#[test]
fn traffic_of_a_rank_grows_with_the_logarithm_of_the_ranks() {
    // A state of 100 sums is some 800 bytes.
    const STATE: u64 = 900;
    let total = 100_003;
    let job = Job::over(0..total)
        .map(|n| Vec::from_iter((0..100).map(|i| ((n + i) as f64).sqrt())))
        .aggregate(Each(Sum));
    let expected = job.run(&Serial).unwrap();
    for size in [4_u64, 64, 1024] {
        let traffic = Ranks::simulate(size as usize, |ranks| {
            assert_eq!(ranks.part(total, Leaf::ITEM).run(&job, &Serial)?, expected);
            Ok::<_, mithra::Error>(ranks.traffic())
        });
        let most = traffic.into_iter().map(Result::unwrap).max().unwrap();
        println!("{size} ranks: {most} bytes at most");
        // Three roots, and three ranges of at most two subtrees for each bit of their ends.
        let bits = u64::from(size.ilog2()) + 5;
        assert!((STATE..(3 + 3 * 2 * bits) * STATE).contains(&most), "{size} ranks: {most} bytes");
    }
}

#[test]
fn values_are_merged_in_the_order_of_the_ranks() {
    for size in 1..20 {
        let words = Ranks::simulate(size, |ranks| {
            ranks.reduce(format!("{},", ranks.rank()), |a, b| a + &b)
        });
        let expected = String::from_iter((0..size).map(|rank| format!("{rank},")));
        assert!(words.into_iter().all(|words| words.unwrap() == expected));
    }
}

#[test]
fn failure_anywhere_in_the_tree_reaches_every_rank() {
    for failing in 0..9 {
        let outcomes = Ranks::simulate(9, |ranks| match ranks.rank() == failing {
            true => Err(mithra::Error::invalid("x", 1, "it must be 2")),
            false => ranks.any(false),
        });
        for (rank, outcome) in outcomes.into_iter().enumerate() {
            let blamed = if rank == failing { String::new() } else { format!("rank {failing}: ") };
            assert_eq!(outcome.unwrap_err().to_string(), blamed + "x is 1; it must be 2");
        }
    }
    let told = std::sync::Mutex::new(Vec::new());
    let merge_that_panics = || {
        Ranks::simulate(9, |ranks| {
            let merge = |a, b| if ranks.rank() == 5 { panic!("no merge") } else { a + b };
            ranks.reduce(1, merge).inspect_err(|error| told.lock().unwrap().push(error.to_string()))
        })
    };
    assert!(std::panic::catch_unwind(merge_that_panics).is_err());
    assert_eq!(*told.lock().unwrap(), ["rank 5: it panicked: no merge"; 8]);
}

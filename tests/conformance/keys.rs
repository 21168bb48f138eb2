//! The aggregator within a key and across keys.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use mithra::prelude::*;
use mithra::source::Text;

use crate::backends::{cpu, each_native};
use crate::oracle::{assert_same, rough};
use crate::scrambler::Scrambler;

#[test]
fn letters_under_one_key_concatenate_in_order_however_split() {
    let job = Job::over(&["a", "b", "c", "d"])
        .map(|letter| ("key", letter.to_string()))
        .aggregate(ByKey(Reduce::new(Associative, |a: String, b| a + &b)));
    let check = |backend: &dyn NativeBackend| {
        assert_eq!(job.run(backend).unwrap(), [("key", Some("abcd".to_owned()))]);
    };
    each_native(check);
    (0..50).for_each(|seed| check(&Scrambler { seed }));
}

fn key(n: u64, keys: u64) -> u64 {
    rough(n).to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) / (u64::MAX / keys + 1)
}

/// The sizes reach each way of filling a table.
const KEYS: [u64; 3] = [5, 20_000, 400_000];

#[test]
fn each_key_sees_its_values_in_order_under_any_law() {
    for keys in KEYS {
        let pairs: Vec<_> = (0..500_000).map(|n| (key(n, keys), n)).collect();
        let mut lists = BTreeMap::<u64, Vec<u64>>::new();
        pairs.iter().for_each(|&(key, n)| lists.entry(key).or_default().push(n));
        let lists = Vec::from_iter(lists);
        let push = Fold::new(Vec::new(), |list: &mut Vec<u64>, n: &u64| list.push(*n));
        each_native(|backend| {
            assert!(Job::over(&pairs).aggregate(ByKey(Collect)).run(backend).unwrap() == lists);
            assert!(Job::over(&pairs).aggregate(ByKey(&push)).run(backend).unwrap() == lists);
        });
    }
}

#[test]
fn text_keys_keep_their_values_as_a_table_outgrows_the_cache() {
    // Keys are added all along, and some are too long to be held in place.
    let name =
        |n: u64| format!("{0:1$}", key(n, 2 + n / 100), 1 + 30 * usize::from(n.is_multiple_of(7)));
    let mut lists = BTreeMap::<String, Vec<u64>>::new();
    (0..200_000).for_each(|n| lists.entry(name(n)).or_default().push(n));
    let lists = Vec::from_iter(lists.into_iter().map(|(name, list)| (Text::from(name), list)));
    let job = Job::over(0..200_000).map(|n| (Text::from(name(n)), n)).aggregate(ByKey(Collect));
    each_native(|backend| assert!(job.run(backend).unwrap() == lists));
    (0..5).for_each(|seed| assert!(job.run(&Scrambler { seed }).unwrap() == lists));
}

#[test]
fn float_sums_by_key_fold_within_leaves_and_then_follow_the_tree() {
    const LEAF: u64 = 1 << 21;
    for keys in KEYS {
        let mut leaves = vec![[None::<f64>; 4]; keys as usize];
        for n in 0..3 * LEAF + 9999 {
            *leaves[key(n, keys) as usize][(n / LEAF) as usize].get_or_insert(0.0) += rough(n);
        }
        let add = |a: Option<f64>, b: Option<f64>| a.zip(b).map(|(a, b)| a + b).or(a).or(b);
        let total = |(key, [a, b, c, d]): (u64, [_; 4])| Some((key, add(add(a, b), add(c, d))?));
        let expected: Vec<_> = (0..).zip(leaves).filter_map(total).collect();

        let job = Job::over(0..3 * LEAF + 9999).map(|n| (key(n, keys), rough(n)));
        let job = job.aggregate(ByKey(Sum));
        each_native(|backend| assert!(job.run(backend).unwrap() == expected));
    }
}

#[test]
fn keys_nest_and_share_a_pass_with_other_aggregators() {
    let job = Job::over(0..10).map(|n| (n % 2, (n % 3, n))).aggregate((Count, ByKey(ByKey(Sum))));
    let expected =
        (10, vec![(0, vec![(0, 6), (1, 4), (2, 10)]), (1, vec![(0, 12), (1, 8), (2, 5)])]);
    each_native(|backend| assert_same(&job.run(backend).unwrap(), &expected));
}

#[test]
fn failure_under_a_key_names_the_lowest_such_key() {
    let job = Job::over(0..900).map(|n| (n % 9, u8::from(n % 9 > 3) * 3)).aggregate(ByKey(Sum));
    each_native(|backend| {
        let error = job.run(backend).unwrap_err();
        assert_eq!(error.to_string(), "key 4: the sum 300 does not fit in u8");
    });
}

/// Lets no thread past until two have come, so a job can only finish if it is parallel.
#[derive(Default)]
struct Meeting(Mutex<HashSet<std::thread::ThreadId>>, Condvar);

impl Meeting {
    fn attend(&self) {
        let mut threads = self.0.lock().unwrap();
        threads.insert(std::thread::current().id());
        self.1.notify_all();
        let wait = self.1.wait_timeout_while(threads, Duration::from_secs(60), |t| t.len() < 2);
        assert!(!wait.unwrap().1.timed_out(), "no second thread came");
    }
}

#[test]
fn map_and_aggregation_within_and_across_keys_are_parallel() {
    let meeting = Meeting::default();
    Job::over(0..20).map(|_| meeting.attend()).fold((), |(), ()| ()).run(&cpu(2)).unwrap();

    let meeting = Meeting::default();
    let one_key = Job::over(0..1000).map(|n| (0, n));
    one_key.aggregate(ByKey(Project(|_: &u64| meeting.attend(), Count))).run(&cpu(2)).unwrap();

    let meeting = Meeting::default();
    let no_law = ByKey(Fold::new((), |(), _: &u64| meeting.attend()));
    let keys = Job::over(0..10).flat_map(|n| (0..100).map(move |key| (key, n)));
    keys.clone().aggregate(no_law).run(&cpu(2)).unwrap();

    let meeting = Meeting::default();
    let no_law = vec![ByKey(Fold::new((), |(), _: &u64| meeting.attend()))];
    let nested = (Count, Project(|&pair: &(i32, u64)| [pair], Each(no_law)));
    keys.aggregate(nested).run(&cpu(2)).unwrap();
}

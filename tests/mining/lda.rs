//! Topics. `tests/python` compares their inference with scikit-learn's.

use mithra::cluster::Checkpoint;
use mithra::data::{InputFile, Output};
use mithra::mining::{Corpus, Lda, Topics};
use mithra::prelude::*;

use crate::{assert_close, assert_refused, assert_same_everywhere, cpu};

/// Each document has two topics, of which the first are the commoner. A topic has 30 words of its
/// own, such as `t3w7`, and a fifth of all words belong to none.
fn planted(seed: u64, documents: u64, topics: u64) -> Vec<String> {
    let document = |number| {
        let mut draws = Draws::new(seed, number);
        let mut below = |most: u64| (draws.uniform().powf(1.5) * most as f64) as u64;
        let own = [below(topics), below(topics)];
        let word = |i: usize| match i % 5 {
            0 => format!("common{} ", below(200)),
            share => format!("t{}w{} ", own[share / 4], below(30)),
        };
        (0..40).map(word).collect()
    };
    (0..documents).map(document).collect()
}

fn corpus(seed: u64, documents: u64, topics: u64) -> Corpus {
    Corpus::from_texts(planted(seed, documents, topics)).unwrap()
}

#[test]
fn planted_topics_are_recovered_and_new_documents_placed() {
    for (seed, topics) in (0..).zip([2, 3, 5, 8, 12, 20]) {
        let found =
            Lda::new(topics as usize).fit(&corpus(seed, 80 * topics, topics), &cpu()).unwrap();
        let top = found.top_words(8);
        let of = |words: &Vec<&str>| {
            Vec::from_iter(words.iter().filter_map(|word| Some(word.split_once('w')?.0.to_owned())))
        };
        let mut stems = Vec::from_iter(top.iter().map(of));
        assert!(
            found.converged
                && stems.iter().all(|own| own.len() > 6 && own.iter().all(|stem| *stem == own[0])),
            "{top:?}"
        );
        let text = format!("{0}w1 {0}w2 unheard {0}w1 {0}w5 {0}w9 {0}w3", stems[1][0]);
        let mixtures =
            found.mixtures(&Corpus::from_texts([&text, "unheard", ""]).unwrap(), &cpu()).unwrap();
        assert!(mixtures[0][1] > 0.85);
        assert_close(
            &mixtures[1..].concat(),
            &vec![1.0 / topics as f64; 2 * topics as usize],
            1e-12,
        );
        stems.sort();
        stems.dedup_by_key(|own| own[0].clone());
        assert_eq!(stems.len() as u64, topics, "{top:?}");
    }
}

#[test]
fn one_topic_has_the_counts_and_the_perplexity_of_the_closed_form() {
    let corpus = Corpus::from_texts(["a b a", "", "c a b"]).unwrap();
    let found = Lda::new(1).fit(&corpus, &Serial).unwrap();
    assert_close(&found.weights[0], &[4.0, 3.0, 2.0], 1e-12);
    // ψ(9) − ψ(n) is a stretch of the harmonic series.
    let gap = |from: u32| (from..9).map(|n| 1.0 / f64::from(n)).sum::<f64>();
    assert_close(
        &[found.perplexity],
        &[((3.0 * gap(4) + 2.0 * gap(3) + gap(2)) / 6.0).exp()],
        1e-6,
    );
}

#[test]
fn topics_have_the_same_bits_everywhere() {
    // The second has fewer documents than ranks or topics.
    for documents in [150, 2] {
        let whole = corpus(1, documents, 3);
        assert_same_everywhere(|ranks, backend| {
            Lda::new(3).fit(&whole.clone().among(ranks)?, backend)
        });
    }
}

#[test]
fn fit_resumes_before_and_after_the_surplus_is_joined() {
    let folder = tempfile::tempdir().unwrap();
    let fit = |corpus: &Corpus, most| {
        let mut checkpoint = Checkpoint::open(folder.path().join("fit"), "topics")?;
        Lda::new(3).fit_with(corpus, &cpu(), Rounds::at_most(most).saved_in(&mut checkpoint))
    };
    let own = corpus(0, 90, 3);
    for most in [1, 8, 9] {
        assert_eq!(
            fit(&own, most).map(|found| (found.weights.len(), found.converged)).unwrap(),
            (3, false)
        );
    }
    assert_eq!(fit(&own, 200).unwrap(), Lda::new(3).fit(&own, &Serial).unwrap());
    assert_refused(fit(&corpus(0, 91, 3), 200), "another job");
}

#[test]
fn extreme_priors_and_counts_give_finite_topics() {
    let words = || ["a", "b", "c"].map(String::from).to_vec();
    for (prior, count) in [(1e-6, 1e12), (1e6, 1e-9), (1e-6, 1e-9), (1e6, 1e12)] {
        let corpus =
            Corpus::from_counts(words(), [vec![(0, count), (1, 1.0)], vec![(1, count)], vec![]])
                .unwrap();
        let found = Lda::new(4).with_alpha(prior).with_eta(prior).fit(&corpus, &Serial).unwrap();
        assert!(found.perplexity >= 0.999 && found.perplexity.is_finite(), "{found:?}");
        let totals =
            found.mixtures(&corpus, &Serial).unwrap().into_iter().map(|own| own.iter().sum());
        assert_close(&Vec::from_iter(totals), &[1.0; 3], 1e-12);
    }
    assert_refused(Corpus::from_counts(words(), [[(3, 1.0)]]), "a word in document 0 is 3");
    assert_refused(Corpus::from_counts(words(), [[(0, f64::NAN)]]), "a count in document 0 is NaN");
    assert_refused(Corpus::from_counts(vec!["a".into(); 2], [[(0, 1.0)]]), "listed once");
    assert_refused(
        Lda::new(2).fit(&Corpus::from_texts(["?!"]).unwrap(), &Serial),
        "words in the documents is 0",
    );
    assert_refused(Lda::new(0).fit(&corpus(0, 2, 2), &Serial), "topics is 0");
    assert_refused(Lda::new(2).with_alpha(0.0).fit(&corpus(0, 2, 2), &Serial), "alpha is 0");
}

#[test]
fn words_end_at_punctuation_and_lose_their_case() {
    let corpus = Corpus::from_texts(["«Don’t» don't—X-ray,\t'ÉTÉ' a_b/हिन्दी -- 3.5"]).unwrap();
    assert_eq!(corpus.words(), ["3", "5", "a_b", "don't", "x-ray", "été", "हिन्दी"]);
    assert_eq!(corpus.tokens(), 8.0);
}

#[test]
fn saved_topics_come_back_whole_and_those_of_version_1_open() {
    let (folder, found) =
        (tempfile::tempdir().unwrap(), Lda::new(3).fit(&corpus(0, 40, 3), &Serial).unwrap());
    found.save(Output::open(folder.path().join("m.json"), &[]).unwrap()).unwrap();
    assert_eq!(Topics::read(folder.path().join("m.json")).unwrap(), found);

    let text = include_str!("../golden/topics/v1.json");
    let read = |text: &str| {
        Topics::read(InputFile::memory("m.json", text)).map_err(|error| error.to_string())
    };
    assert_eq!(read(text).unwrap().top_words(1), [["cat"], ["bond"]]);
    for (from, to, message) in [
        ("\"version\":1", "\"version\":2", "of version 2"),
        ("mithra-topics", "other", "no model of topics"),
        ("4.5,", "", "must be 3"),
        ("4.5", "-4.5", "a weight of topic 0"),
        ("}}", "", "damaged"),
    ] {
        assert!(read(&text.replace(from, to)).unwrap_err().contains(message), "{message}");
    }
}

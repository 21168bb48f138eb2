//! `topics`.

use serde_json::json;

use crate::mining::{folder, result, run, save};
use crate::program::{assert_refused, script};

const LINES: &str = "The cat, the dog and the cat.\nThe bond and the yield of the bond\n\nthe dog; the CAT\nYield on the bond\n";

#[test]
fn topics_are_printed_written_saved_and_used_on_new_documents() {
    let folder = folder();
    save(&folder, "d.txt", LINES);
    save(&folder, "stop.txt", "And\r\nof\r\non\r\n");
    let fit = "--topics 2 --words 2 --stop-words stop.txt --max-share 0.7";
    let found = result(&folder, &format!("topics d.txt {fit} --save m.json --output fitted.csv"));
    let mut topics = found["topics"].as_array().unwrap().clone();
    topics.sort_by_key(ToString::to_string);
    assert_eq!(topics, [json!(["bond", "yield"]), json!(["cat", "dog"])]);
    assert_eq!(run(&folder, "sed -n '1p;4p;$=' fitted.csv"), "topic0,topic1\n0.5,0.5\n6\n");

    run(&folder, "topics d.txt --model m.json --output placed.csv; cmp placed.csv fitted.csv");
    run(&folder, "(sed 's/$/\\r/' d.txt; echo) | iconv -t UTF-16 | gzip > d.gz");
    assert_eq!(
        result(&folder, &format!("topics d.gz {fit} --threads 3"))["perplexity"],
        found["perplexity"]
    );
    assert!(run(&folder, &format!("topics d.txt {fit}")).contains("          cat dog\n"));
    run(&folder, "(echo id,text; sed 's/.*/7,\"&\"/' d.txt) > d.csv");
    let of_column = result(&folder, &format!("topics d.csv --column text {fit}"));
    assert_eq!(of_column["perplexity"], found["perplexity"]);
    let unknown = "printf 'zebra\\n\\n' > u.txt; topics u.txt --model m.json --output u.csv > /dev/null; cat u.csv";
    assert_eq!(run(&folder, unknown), "topic0,topic1\n0.5,0.5\n0.5,0.5\n");
    for (flags, message) in [
        ("d.txt --topics 0", "topics is 0"),
        ("d.txt --topics 2 --min-documents 9", "leave none of the 8 words"),
        ("d.txt --topics 2 --max-share 50", "max-share is 50"),
        ("d.txt --topics 2 --save d.txt", "it is an input"),
        ("d.txt --model iris.csv", "iris.csv: it is damaged, or no model of topics"),
        ("iris.csv --topics 2", "iris.csv: by its name it is not plain text"),
    ] {
        assert_refused(&mut script(&folder, &format!("topics {flags}")), message);
    }
}

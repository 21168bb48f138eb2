//! The server of a live view. `tests/engines` has the page in a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use mithra::plot::{View, Watch};
use serde_json::{Value, json};

/// Its host, and the path of its page.
fn parts(watch: &Watch) -> (&str, String) {
    let (host, rest) = watch.address().strip_prefix("http://").unwrap().split_once('/').unwrap();
    (host, format!("/{rest}"))
}

fn answer(watch: &Watch, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(parts(watch).0).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn scene(watch: &Watch, has: u64) -> Value {
    let (host, root) = parts(watch);
    let answer = answer(watch, &format!("GET {root}scene/{has} HTTP/1.1\r\nHost: {host}\r\n\r\n"));
    serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn server_answers_only_its_own_name_token_and_pages() {
    let (watch, other) = (Watch::start("loss").unwrap(), Watch::start("loss").unwrap());
    watch.show(&View::new("private").with_points([([1.0, 2.0], "")])).unwrap();
    let ((host, root), (_, foreign)) = (parts(&watch), parts(&other));
    assert!(host.starts_with("127.0.0.1:") && root.len() == 34 && root != foreign);
    let own = format!("Host: {host}\r\n");
    let ask =
        |line: &str, headers: &str| answer(&watch, &format!("{line} HTTP/1.1\r\n{headers}\r\n"));
    assert!(ask(&format!("GET {root}"), &own).contains("private"));
    for (line, headers) in [
        ("GET /".to_owned(), own.clone()),
        (format!("GET {foreign}"), own.clone()),
        (format!("GET {root}../Cargo.toml"), own.clone()),
        (format!("GET {root}scene/-1"), own.clone()),
        (format!("POST {root}"), own.clone()),
        (format!("GET {root}"), String::new()),
        (format!("GET {root}"), own.replace("127.0.0.1", "rebound.example")),
        (format!("GET {root}"), own.clone() + "Host: rebound.example\r\n"),
        ("\0\u{1}".to_owned(), own.clone()),
    ] {
        let answer = ask(&line, &headers);
        assert!(
            answer.starts_with("HTTP/1.1 404") && !answer.contains("private"),
            "{line} {headers}"
        );
    }
}

#[test]
fn late_tab_gets_every_round_and_then_only_what_is_new_while_others_stall() {
    let (watch, blank) = (Watch::start("loss").unwrap(), View::new("t").with_labels(["a"]));
    let (host, root) = parts(&watch);
    watch
        .show(&View::new("large").with_points((0..500_000).map(|n| ([f64::from(n)], ""))))
        .unwrap();
    let (_silent, mut unread) =
        (TcpStream::connect(host).unwrap(), TcpStream::connect(host).unwrap());
    write!(unread, "GET {root} HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
    unread.read_exact(&mut [0]).unwrap();

    for (round, loss) in [(1, 4.0), (2, f64::NAN), (3, 1.0)] {
        watch.round(round, loss, || View::new("none that can be drawn"));
    }
    watch.show(&blank.clone().with_points([([1.0, 2.0], "")])).unwrap();
    watch.show(&blank.with_points([([3.0, 4.0], "")])).unwrap();
    let [late, behind, level] = [0, 2, 3].map(|has| scene(&watch, has));
    assert_eq!(late["objective"], json!({ "name": "loss", "values": [[1, 4.0], [3, 1.0]] }));
    assert_eq!(
        (&late["labels"], &late["frame"]["origin"]),
        (&json!(["a"]), &json!([3.0, 4.0, 0.0]))
    );
    assert_eq!(
        (behind.get("labels"), &behind["frame"], level.get("frame")),
        (None, &late["frame"], None)
    );
}

#[test]
fn view_refuses_what_it_cannot_draw() {
    let view = || View::new("t").with_points([([1.0, 2.0], "")]);
    for (view, message) in [
        (View::new("t"), "the number of points is 0"),
        (view().with_labels(["a", "b"]), "the number of labels is 2"),
        (view().with_points([([f64::NAN, 0.0], "")]), "point 1 is [NaN, 0.0]"),
        (view().with_points([([0.0], "")]), "it must be 2 numbers"),
    ] {
        assert!(view.html().unwrap_err().to_string().contains(message), "{message}");
    }
}

//! A book through the library.

use mithra::data::{ErrorKind, InputFile};
use mithra::finance::*;
use mithra::prelude::*;

fn book(rows: &str) -> Book {
    let text = format!("id,kind,spot,strike,rate,dividend,volatility,expiry,barrier\n{rows}");
    Book::open(InputFile::memory("b.csv", text), Family::European).unwrap()
}

#[test]
fn trade_has_the_bits_of_the_same_pricing_in_code() {
    let book = book("A1,call,100,90,5%,0,20%,1,\nB2,put,42,40,0.01,0.02,0.35,0.5,");
    let model = BlackScholes::new(42.0, 0.01, 0.35).unwrap().with_dividend(0.02).unwrap();
    let put = European::new(Kind::Put, 40.0, 0.5).unwrap();
    // Side by side, and one after another.
    for paths in [1000, 200_000] {
        let expected = Pricing::new(model, &put).with_seed(7).with_greeks().run(paths, &Serial);
        let pricing = BookPricing::new().with_paths(paths).unwrap().with_seed(7).with_greeks();
        let found = pricing.run(&book, &Cpu::new().unwrap()).unwrap().remove(1);
        assert_eq!((found.line, found.estimate.unwrap()), (3, expected.unwrap()));
    }
    assert!(book.trades().map(|trade| trade.id().unwrap()).eq(["A1", "B2"]));
    assert_eq!(book.ignored_columns().count(), 0);
}

#[test]
fn bad_trade_names_its_field_value_and_rule_and_no_flag() {
    let book = book("a,call,100,90,0,0,-0.2,1,\nb,call,100,90,0,0,0.2,1,120");
    let expected = [
        ("volatility", "-0.2", "it must be finite and not negative"),
        ("barrier", "\"120\"", "it must be empty or 0, as the product european has no such term"),
    ];
    for (trade, expected) in book.trades().zip(expected) {
        let error = trade.build(0, &Serial).err().unwrap();
        let ErrorKind::Invalid { field, value, rule, .. } = error.kind() else { panic!("{error}") };
        assert_eq!((&**field, &**value, &**rule), expected);
        assert_eq!((error.line(), error.column()), (Some(trade.record().line()), Some(expected.0)));
    }
}

#[test]
fn short_name_of_another_style_is_refused() {
    let rows = ["AMER", "A", "E", "EURO"].map(|style| format!("call,100,90,0,0,0.2,1,{style}\n"));
    let text = format!("kind,spot,strike,rate,dividend,volatility,expiry,Style\n{}", rows.concat());
    let book = Book::open(InputFile::memory("b.csv", text), Family::European).unwrap();
    assert!(
        book.trades().map(|trade| trade.build(0, &Serial).is_ok()).eq([false, false, true, true])
    );
}

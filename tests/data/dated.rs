//! A book of dated trades, through the library.

use mithra::cluster::Checkpoint;
use mithra::data::{Date, InputFile};
use mithra::finance::*;
use mithra::monte_carlo::Sequence;
use mithra::prelude::*;

use crate::market::{MARKET, open};

const HEADER: &str = "product,underlying,kind,strike,dates,quantity,past_fixings,barrier_type,barrier,weights,mean_reversion,sigma";
const MORE: &str = "[underlyings.B]\nspot = 50\nvolatility = 0.3\n[correlations]\nunderlyings = [\"B\", \"ACME\"]\nmatrix = [[1, 0.4], [0.4, 1]]";

fn book(rows: &str) -> Book {
    let market = open(format!("{MARKET}{MORE}")).unwrap();
    Book::open_dated(InputFile::memory("b.csv", format!("{HEADER}\n{rows}")), market, None).unwrap()
}

fn total(pricing: &BookPricing, book: &Book) -> Valuation {
    let mut total = Total::new();
    pricing
        .clone()
        .with_total()
        .run(book, &mithra::auto())
        .unwrap()
        .iter()
        .for_each(|trade| total.add(trade).unwrap());
    total.valuation().unwrap()
}

#[test]
fn each_row_has_the_bits_of_its_product_in_code() {
    let book = book(
        "digital,B,put,50,2028-01-04,1\nasian geometric,B,put,50,2026-12-01 2028-01-04,1,48\n\
         barrier-continuous,B,put,50,2028-01-04,1,45,down-in,40\nbasket,B ACME,call,0,2028-01-04,1,,,,2 -1\n\
         swaption,,payer,3%,2028-01-04 2029-01-03,1,,,,,0.1,1%",
    );
    let (market, put) = (book.market().unwrap(), European::new(Kind::Put, 50.0, 1.0).unwrap());
    let dates =
        market.schedule(&[Date::constant(2026, 12, 1), Date::constant(2028, 1, 4)]).unwrap();
    let swap = Swap::new(Side::Payer, 100.0, 0.03, Schedule::new(&[1.0, 2.0]).unwrap()).unwrap();
    let b = || market.model("B").unwrap();
    let expected: [(Model, &dyn Product); 5] = [
        (b(), &Digital(put)),
        (b(), &Asian::geometric(put, dates.with_past_fixings(&[48.0]).unwrap()).unwrap()),
        (b(), &Barrier::continuous(put, BarrierType::DownIn, 40.0).unwrap()),
        (
            market.correlated(&["B", "ACME"]).unwrap(),
            &Basket::new(Kind::Call, &[2.0, -1.0], 0.0, 1.0).unwrap(),
        ),
        (HullWhite::new(0.1, 0.01).unwrap().on(market.curve().clone()), &Swaption::bermudan(swap)),
    ];
    let found = BookPricing::new()
        .with_paths(2000)
        .unwrap()
        .with_greeks()
        .run(&book, &mithra::auto())
        .unwrap();
    for (found, (model, product)) in found.into_iter().zip(expected) {
        let mut found = found.estimate.unwrap();
        let sigma = found.gradient.iter_mut().filter(|risk| risk.name == "sigma");
        sigma.for_each(|risk| risk.name = "volatility".into());
        assert_eq!(found, Pricing::new(model, product).with_risks().run(2000, &Serial).unwrap());
    }
}

#[test]
fn swaptions_may_be_seasoned_or_expired_and_add_up_their_sigma_risks() {
    let row =
        |product, start| format!("{product},,payer,3%,{start}2028-01-04 2029-01-03,2,,,,,0.1,1%\n");
    let rows = [
        ("swaption", "2026-01-04 "),
        ("swaption-european", ""),
        ("swaption-european", "2026-01-04 "),
    ];
    let book = book(&String::from_iter(rows.map(|(product, start)| row(product, start))));
    let pricing = BookPricing::new().with_paths(2000).unwrap().with_greeks();
    let found = pricing.run(&book, &mithra::auto()).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|trade| trade.expired)), [false, false, true]);

    // With one period left, both are the same caplet.
    let sigma =
        |trade: &Valuation| trade.estimate.as_ref().unwrap().gradient_by("sigma").unwrap()[0].mean;
    assert!(sigma(&found[0]) > 10.0 && (sigma(&found[0]) / sigma(&found[1]) - 1.0).abs() < 1e-12);
    assert!((sigma(&total(&pricing, &book)) / sigma(&found[0]) - 4.0).abs() < 1e-9);
}

#[test]
fn bad_row_has_its_line_its_column_and_its_cause() {
    for (row, column, cause) in [
        ("american,B,put,50,2028-01-04,1", "product", "list the dates of a bermudan"),
        ("european,C,put,50,2028-01-04,1", "underlying", "it has: ACME, B"),
        ("european,B,put,50,2028-01-04 2029-01-04,1", "dates", "just the expiry"),
        ("european,B,put,50,03/04/2027,1", "dates", "ambiguous"),
        (
            "european,ACME,put,50,2031-01-04,1",
            "dates",
            "ends on 2031-01-04; that is past the last pillar of the volatility of ACME, 2030-01-04",
        ),
        ("european,B,put,50,2028-01-04,1,,,40", "barrier", "has no such term"),
        ("european,B,put,50,2028-01-04,", "quantity", "it must have a value"),
        (
            "asian,B,put,50,2028-01-04 2027-06-01,1",
            "dates",
            "dates[1] is 2027-06-01; it must be after 2028-01-04",
        ),
        (
            "asian,B,put,50,2026-12-01 2028-01-04,1",
            "past_fixings",
            "one for each of the 1 dates before",
        ),
        ("asian,B,put,50,2028-01-04,1,\"47,48\"", "past_fixings", "47.48 for one fixing, or 47 48"),
        ("swap,,payer,3%,2028-01-04 2029-01-04,1,2%", "past_fixings", "it must be empty"),
        ("basket,B ACME,put,50,2028-01-04,1,,,,1", "weights", "one for each of the 2 assets"),
        ("swap,,payer,3,2028-01-04 2029-01-04,1", "strike", "write 3% or 0.03"),
    ] {
        let found = BookPricing::new()
            .with_paths(100)
            .unwrap()
            .run(&book(&format!("{row}\neuropean,B,put,50,2028-01-04,1")), &Serial)
            .unwrap();
        let error = found[0].estimate.as_ref().unwrap_err();
        assert!(
            (error.line(), error.column()) == (Some(2), Some(column))
                && error.to_string().contains(cause),
            "{error}"
        );
        assert!(found[1].estimate.is_ok());
    }
}

#[test]
fn total_never_counts_a_sale_as_a_purchase() {
    for (column, cell) in
        [("side", "Sell"), ("buy_sell", "S"), ("notional", "1000"), ("multiplier", "100")]
    {
        let text = format!(
            "product,underlying,kind,strike,dates,{column}\neuropean,ACME,put,50,2028-01-04,{cell}"
        );
        let book = Book::open_dated(InputFile::memory("b.csv", text), open(MARKET).unwrap(), None)
            .unwrap();
        assert_eq!(book.trades().next().unwrap().quantity().unwrap_err().column(), Some(column));
    }
}

#[test]
fn total_refuses_another_notional_and_another_currency() {
    let text = "product,underlying,kind,strike,dates,quantity,notional,ccy\n\
        swap,,payer,0.03,2027-06-01 2028-01-04,-10,1000,USD\n\
        swap,,payer,0.03,2027-06-01 2028-01-04,10,1000000,USD\n\
        european,ACME,put,50,2028-01-04,2,5000,usd\n\
        european,ACME,put,50,2028-01-04,2,,EUR";
    let book = Book::open_dated(InputFile::memory("b.csv", text), open(MARKET).unwrap(), None);
    let pricing = BookPricing::new().with_paths(1024).unwrap().with_total();
    let found = pricing.run(&book.unwrap(), &Serial).unwrap();
    let faults = found.iter().map(|own| own.estimate.as_ref().err().and_then(|e| e.column()));
    assert_eq!(Vec::from_iter(faults), [None, Some("notional"), None, Some("ccy")]);
}

const MIXED: &str = "european,ACME,call,100,2028-01-04,3\neuropean,ACME,call,102,2027-12-20,-3\n\
                     european,B,call,50,2028-01-04,1\nasian,ACME,put,100,2027-06-01 2028-01-04,1";

#[test]
fn totals_error_bars_are_the_scatter_of_totals() {
    for (sequence, seeds) in [(Sequence::Philox, 200), (Sequence::Sobol, 60)] {
        let (book, pricing) = (
            book(MIXED),
            BookPricing::new().with_paths(2048).unwrap().with_sequence(sequence).with_greeks(),
        );
        let totals = Vec::from_iter((0..seeds).map(|seed| {
            let found = total(&pricing.clone().with_seed(seed), &book).estimate.unwrap();
            [
                found.value,
                found.sensitivity("delta[0]").unwrap(),
                found.gradient_by("rate").unwrap()[1],
                found.gradient_by("volatility[0]").unwrap()[1],
            ]
        }));
        for i in 0..4 {
            let scatter = Job::over(&totals)
                .map(|all| all[i].mean)
                .aggregate(Moments)
                .run(&Serial)
                .unwrap()
                .variance()
                .unwrap();
            let claimed =
                totals.iter().map(|all| all[i].stderr.unwrap().powi(2)).sum::<f64>() / seeds as f64;
            assert!(
                (scatter / claimed).ln().abs() < 4.0 * (2.0 / seeds as f64).sqrt(),
                "{sequence} {i}: {scatter} for {claimed}"
            );
        }
    }
}

#[test]
fn total_is_the_sum_of_its_trades_and_agrees_with_shared_paths() {
    let (book, pricing) =
        (book(MIXED), BookPricing::new().with_paths(1 << 16).unwrap().with_greeks());
    let (trades, whole) = (pricing.run(&book, &mithra::auto()).unwrap(), total(&pricing, &book));
    let sum: f64 = trades
        .iter()
        .map(|trade| trade.quantity.unwrap() * trade.estimate.as_ref().unwrap().value.mean)
        .sum();
    let (estimate, (model, set)) =
        (whole.estimate.unwrap(), book.positions(&["ACME", "B"]).unwrap());
    assert_eq!(
        (estimate.value.mean, whole.underlyings),
        (sum, vec!["ACME".to_owned(), "B".into()])
    );

    let shared =
        Pricing::new(model, &set).with_seed(1).with_risks().run(1 << 16, &mithra::auto()).unwrap();
    let parts = |found: &mithra::monte_carlo::Estimate| {
        let risks = ["rate", "volatility[0]", "volatility[1]", "dividends[0]"]
            .map(|name| found.gradient_by(name).unwrap())
            .concat();
        [risks, vec![found.value, found.sensitivity("delta[1]").unwrap()]].concat()
    };
    for (apart, shared) in parts(&estimate).into_iter().zip(parts(&shared)) {
        assert!(
            (apart.mean - shared.mean).abs()
                <= 4.0 * apart.stderr.unwrap().hypot(shared.stderr.unwrap()),
            "{apart:?} {shared:?}"
        );
    }
}

#[test]
fn cancelled_book_goes_on_from_its_checkpoint_unless_anything_has_changed() {
    let (folder, pricing) =
        (tempfile::tempdir().unwrap(), BookPricing::new().with_paths(1000).unwrap());
    let run = |pricing: &BookPricing, book: &Book, most: usize| {
        let (mut checkpoint, cancel, mut found) =
            (Checkpoint::open(folder.path().join("c"), "book")?, Cancel::new(), Vec::new());
        pricing.start(book).saved_in(&mut checkpoint).cancelled_by(&cancel).run_in_turn(
            &Serial,
            |trade| {
                found.push(trade.estimate.ok());
                (found.len() == most).then(|| cancel.cancel());
                Ok::<_, mithra::Error>(())
            },
        )?;
        Ok::<_, mithra::Error>((checkpoint.resumed(), found))
    };
    let rows = format!("bad\n{MIXED}");
    let expected = Vec::from_iter(
        pricing.run(&book(&rows), &Serial).unwrap().into_iter().map(|trade| trade.estimate.ok()),
    );
    assert_eq!(run(&pricing, &book(&rows), 3).unwrap(), (0, expected[..3].to_vec()));
    assert_eq!(run(&pricing, &book(&rows), 9).unwrap(), (3, expected));
    for changed in [
        run(&pricing, &book(&rows.replace("102", "103")), 9),
        run(&pricing.clone().with_seed(1), &book(&rows), 9),
    ] {
        assert!(matches!(changed, Err(mithra::Error::Refused { .. })));
    }
}

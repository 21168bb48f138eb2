//! Market data in TOML, dates as people write them, and day counts.

use mithra::data::{Date, DateOrder, InputFile, Sheet, read_date};
use mithra::finance::*;

use crate::reference;

pub const MARKET: &str = include_str!("../reference/market.toml");

pub fn open(text: impl AsRef<[u8]>) -> mithra::data::Result<MarketData> {
    MarketData::open(InputFile::memory("m.toml", text))
}

#[test]
fn day_counts_are_quantlibs() {
    for row in reference::rows("day_counts") {
        let [start, end] = ["start", "end"].map(|column| row.text(column).parse().unwrap());
        for name in ["ACT/365", "ACT/360", "ACT/ACT", "30/360", "30E/360"] {
            let years = name.parse::<DayCount>().unwrap().years(start, end);
            assert!((years - row.number(name)).abs() < 1e-14, "{name}: {years} for {row:?}");
        }
    }
}

#[test]
fn dates_are_read_as_people_and_spreadsheets_write_them() {
    for text in [
        "2027-03-24",
        "2027/3/24",
        "20270324",
        "24.03.2027",
        "3/24/27",
        "24-Mar-27",
        "24MAR2027",
        "24 March 2027",
        "March 24th, 2027",
        "Mar. 24, 2027",
        "2027-Mar-24",
        "2027-03-24T00:00:00",
        "3/24/2027 12:00:00 AM",
        "46470",
    ] {
        assert_eq!(read_date("date", text).unwrap(), Date::constant(2027, 3, 24), "{text}");
    }
    for text in [
        "2027-02-30",
        "2027-03",
        "0.5",
        "1",
        "24 March",
        "31/31/2027",
        "27-03-24",
        "0227-03-24",
        "",
        "2027-03-24 2027-03-25",
        "２０２７-03-24",
    ] {
        assert!(read_date("date", text).is_err(), "{text}");
    }
    let error = read_date("date", "03/04/2027").unwrap_err().to_string();
    assert!(error.contains("ambiguous, as it could be 3 April 2027 or 4 March 2027"), "{error}");
}

#[test]
fn order_of_dates_is_settled_by_the_whole_file_or_by_the_caller() {
    let first = |other: &str, order| {
        let sheet = Sheet::open(
            InputFile::memory("d.csv", format!("dates\n03/04/2027 5 May 2027\n{other}")),
            &["dates"],
            &[],
        );
        let dates =
            sheet.unwrap().with_dates(&["dates"], order).records().next().unwrap().dates("dates");
        dates.ok().map(|dates| (dates[0].month(), dates[1]))
    };
    let in_month = |month| Some((month, Date::constant(2027, 5, 5)));
    assert_eq!([first("13/04/2027", None), first("04/13/2027", None)], [in_month(4), in_month(3)]);
    assert_eq!([first("2027-04-13", None), first("13/04/2027\n04/13/2027", None)], [None, None]);
    assert_eq!(first("13/04/2027", Some(DateOrder::MonthFirst)), in_month(3));
}

#[test]
fn bad_market_data_is_refused_with_its_line_and_key() {
    let surface = "[underlyings.B]\nspot = 1\n[underlyings.B.local_volatility]\ndates = [2028-01-04]\nprices = [1, 2]\n";
    let pair = "[underlyings.B]\nspot = 1\nvolatility = 0.2\n[correlations]\nunderlyings = [\"ACME\", \"B\"]\n";
    let added = |text: &str, more: &str| format!("{MARKET}{text}{more}");
    for (text, line, message) in [
        (
            MARKET.replace("2029-01-04", "2027-12-01"),
            4,
            "curve.dates[2] is 2027-12-01; it must be after 2028-01-04",
        ),
        (
            MARKET.replace("2027-04-05", "2027-01-04"),
            4,
            "curve.dates[0] is 2027-01-04; it must be after the valuation date",
        ),
        (
            MARKET.replace("0.036, ", "\n3.6, "),
            6,
            "curve.zero_rates[1] is 3.6; it must be a fraction below 1: write 0.036",
        ),
        (
            MARKET.replace("0.036, ", ""),
            5,
            "curve.zero_rates is a list of 3; it must have one for each of the 4",
        ),
        (MARKET.replace("0.036", "nan"), 5, "curve.zero_rates[1] is NaN"),
        (
            MARKET.replace("0.24", "0.19"),
            10,
            "underlyings.ACME.volatilities[1] is 0.19; it must be at least 0.198",
        ),
        (MARKET.replace("4.0", "-4.0"), 12, "underlyings.ACME.dividend_amounts[2] is -4"),
        (MARKET.replace("spot = 100.0", ""), 7, "underlyings.ACME.spot is missing"),
        (MARKET.replace("dividend_amounts", "dividends"), 12, "unknown field `dividends`"),
        (MARKET.replace("2027-07-06", "\"06/07/2027\""), 9, "ambiguous"),
        (added("volatility = 0.2", ""), 13, "volatility is given twice"),
        (format!("day_count = \"bus/252\"\n{MARKET}"), 1, "it must be ACT/365"),
        (
            added(surface, "volatilities = [[0.2, -0.2]]"),
            18,
            "B.local_volatility.volatilities[0][1] is -0.2",
        ),
        (
            added(&surface.replace("spot = 1", "spot = 5000"), "volatilities = [[0.2, 0.2]]"),
            17,
            "they must be prices near the spot, 5000",
        ),
        (added(surface, "volatilities = [[0.2]]"), 18, "volatilities[0] is a list of 1"),
        (added(pair, "matrix = [[1, 0.5],\n[0.6, 1]]"), 19, "correlations.matrix[1][0] is 0.6"),
        (
            added(&pair.replace("\"B\"", "\"C\""), "matrix = []"),
            17,
            "correlations.underlyings[1] is \"C\"",
        ),
    ] {
        let error = open(&text).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn market_reads_alike_as_windows_saves_it_and_counts_its_own_days() {
    let date = Date::constant(2028, 1, 4);
    let windows = open(format!("\u{FEFF}{}", MARKET.replace('\n', "\r\n"))).unwrap();
    assert_eq!((windows.years(date), windows.curve()), (1.0, open(MARKET).unwrap().curve()));
    let other = open(format!("day_count = \"Actual/360\"\n{MARKET}")).unwrap();
    assert!(
        (other.curve().discount(other.years(date)).unwrap() - f64::exp(-0.036 * 365.0 / 360.0))
            .abs()
            < 1e-15
    );
}

#[test]
fn days_that_thirty_360_makes_one_keep_their_order() {
    for (name, today) in
        [("30/360", "2027-01-04"), ("30/360", "2027-01-31"), ("30E/360", "2027-01-30")]
    {
        let market =
            open(format!("day_count = \"{name}\"\n{}", MARKET.replace("2027-01-04", today)))
                .unwrap();
        let days =
            std::iter::successors(Some(Date::constant(2026, 10, 1)), |day| day.tomorrow().ok());
        let days = Vec::from_iter(days.take(250));
        for (&day, time) in days.iter().zip(market.schedule(&days).unwrap().times()) {
            assert_eq!(time.partial_cmp(&0.0), Some(day.cmp(&market.valuation())));
            assert!(
                (time - name.parse::<DayCount>().unwrap().years(market.valuation(), day)).abs()
                    < 1e-6
            );
        }
    }
}

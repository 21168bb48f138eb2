//! Numbers, as people write them.

pub enum Reading {
    /// With the decimal mark that it shows or implies, if any.
    Plain(f64, Option<char>),
    /// Like `1,250`, whose one mark may start the decimals or group the thousands.
    Either { mark: char, decimal: f64, grouped: f64 },
}

impl Reading {
    /// The decimal mark that it shows, in a file with this delimiter.
    pub fn mark_shown(&self, delimiter: u8) -> Option<char> {
        match *self {
            Self::Plain(_, mark) => mark,
            // Where commas part the cells, a point is never a thousands mark.
            Self::Either { mark, .. } => {
                Some(mark).filter(|&mark| mark == '.' && delimiter == b',')
            }
        }
    }
}

/// Reads forms such as `1e-3`, `20%`, `-0,5`, `1,250.50`, `1 250,5`, `$100` and `(5)`.
pub fn read(text: &str) -> Option<Reading> {
    let text = text.replace(['\u{2212}', '\u{2013}'], "-").replace(['$', '€', '£', '¥'], "");
    let text = text.trim().trim_start_matches('\'');
    let (negated, text) = match text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .or(text.strip_suffix('-'))
    {
        Some(inner) => (true, inner),
        None => (false, text),
    };
    let (text, percent) = text.strip_suffix('%').map_or((text, 0), |rest| (rest.trim_end(), 2));
    let (sign, text) = match (negated, text.split_at_checked(1)) {
        (false, Some((sign @ ("-" | "+"), rest))) => (sign, rest.trim_start()),
        (true, _) => ("-", text),
        _ => ("", text),
    };
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let scientific = digits.len() < text.len();
    // Moving the point in the text, not dividing, gives 20% the very bits of 0.2.
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(percent)?;

    let with_mark = |mark: char| {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        // No one groups the thousands before an exponent.
        let mut rest = fraction.bytes().chain(whole.bytes().filter(|_| scientific));
        let plain = rest.all(|byte| byte.is_ascii_digit());
        format!("{sign}{}.{fraction}e{exponent}", ungroup(whole).filter(|_| plain)?)
            .parse::<f64>()
            .ok()
    };
    match (with_mark('.'), with_mark(',')) {
        (Some(point), Some(comma)) if point == comma => Some(Reading::Plain(point, None)),
        (Some(decimal), Some(grouped)) if digits.contains('.') => {
            Some(Reading::Either { mark: '.', decimal, grouped })
        }
        (Some(grouped), Some(decimal)) => Some(Reading::Either { mark: ',', decimal, grouped }),
        (Some(number), None) => Some(Reading::Plain(number, Some('.'))),
        (None, Some(number)) => Some(Reading::Plain(number, Some(','))),
        (None, None) => None,
    }
}

/// The digits of a whole number, if any marks in it are all alike and group it in threes.
fn ungroup(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(whole.to_owned());
    };
    let groups = Vec::from_iter(whole.split(mark));
    let sound = (mark.is_whitespace() || ".,'’".contains(mark))
        && (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    Some(groups.concat()).filter(|digits| sound && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

//! Splits ASCII text into words and single punctuation marks.

use super::Parsed;

pub struct Tokens<'a> {
    rest: &'a str,
    /// The next token, which is empty at the end of the text.
    ahead: &'a str,
    ahead_line: usize,
    line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { rest: text, ahead: "", ahead_line: 1, line: 1 };
        tokens.take();
        tokens
    }

    /// The line of the token taken last.
    pub fn line(&self) -> usize {
        self.line
    }

    pub fn peek(&self) -> &'a str {
        self.ahead
    }

    pub fn take(&mut self) -> &'a str {
        self.line = self.ahead_line;
        self.skip_blanks();
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
        let word = self.rest.bytes().take_while(in_word).count();
        let (token, rest) = self.rest.split_at_checked(word.max(1)).unwrap_or_default();
        self.rest = rest;
        std::mem::replace(&mut self.ahead, token)
    }

    /// Takes the next token if it is `wanted`.
    pub fn accept(&mut self, wanted: &str) -> bool {
        self.ahead == wanted && self.take() == wanted
    }

    pub fn expect(&mut self, wanted: &str) -> Parsed {
        let found = self.take();
        if found == wanted { Ok(()) } else { Err(format!("expected `{wanted}`, found `{found}`")) }
    }

    /// Takes an integer literal with an optional minus sign.
    pub fn integer(&mut self) -> Parsed<i128> {
        let sign = if self.accept("-") { -1 } else { 1 };
        let word = self.take();
        let digits = word.strip_suffix('U').unwrap_or(word);
        let magnitude = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        Ok(sign * i128::from(magnitude.map_err(|_| format!("`{word}` is not an integer"))?))
    }

    /// Takes a positive size or count.
    pub fn count(&mut self) -> Parsed<usize> {
        match self.integer()? {
            count @ 1..=0x7fff_ffff => Ok(count as usize),
            other => Err(format!("a count is {other}; it must be positive and below 2^31")),
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b'\n', ..] => {
                    self.ahead_line += 1;
                    1
                }
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                _ => return,
            };
            self.rest = &self.rest[length..];
        }
    }
}

/// Checks that a word may name something.
pub fn identifier(word: &str) -> Parsed<&str> {
    match word.as_bytes() {
        [b'a'..=b'z' | b'A'..=b'Z', rest @ ..] | [b'_' | b'$' | b'%', rest @ ..]
            if !rest.iter().any(|byte| b".%".contains(byte))
                && !["_", "$", "%"].contains(&word) =>
        {
            Ok(word)
        }
        _ => Err(format!("`{word}` is not an identifier")),
    }
}

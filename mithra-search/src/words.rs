//! How a line or a query is cut into words. A change here outdates every stored index.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The first word of `text` as it is written, and what follows it.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let text = after_gap(text);
    let first = text.chars().next()?;
    let joins = !is_unspaced(first);
    let goes_on = |c: char| match c.is_ascii() {
        true => joins && c.is_ascii_alphanumeric(),
        false => is_mark(c) || joins && c.is_alphanumeric() && !is_unspaced(c),
    };
    let rest = text[first.len_utf8()..].trim_start_matches(goes_on);
    Some(text.split_at(text.len() - rest.len()))
}

/// What follows all that parts words. A terminal's colour codes do, though they end in a letter.
fn after_gap(mut text: &str) -> &str {
    const ESCAPE: char = '\u{1B}';
    loop {
        text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != ESCAPE);
        let Some(rest) = text.strip_prefix(ESCAPE) else { return text };
        let is_setting = |c: char| c.is_ascii_digit() || c == ';';
        let code = rest.strip_prefix('[').map(|code| code.trim_start_matches(is_setting));
        text = code.and_then(|code| code.strip_prefix(['m', 'K'])).unwrap_or(rest);
    }
}

/// Half-width kana have their sound marks as letters.
fn is_mark(c: char) -> bool {
    is_combining_mark(c) || matches!(c, '\u{FF9E}' | '\u{FF9F}')
}

/// Thai, Lao, Burmese, Khmer, kana and Han put no space between words. So each letter counts as one,
/// and a real word is found as a phrase.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x2_0000..=0x3_FFFF)
}

/// Puts in `folded` the one form of all the ways to write `word`.
fn fold(word: &str, folded: &mut String) {
    if word.is_ascii() {
        word.clone_into(folded);
        folded.make_ascii_lowercase();
    } else {
        // By way of capitals, ß is ss. The dot of İ would be left over.
        let capitals = String::from_iter(word.nfkc()).to_uppercase();
        *folded = capitals.to_lowercase().replace("i\u{307}", "i");
    }
}

/// The words of `text`, as an index has them.
pub(crate) fn words(text: &str) -> Vec<String> {
    let (mut tokenizer, mut all) = (Words::default(), Vec::new());
    tokenizer.token_stream(text).process(&mut |token| all.push(token.text.clone()));
    all
}

/// The same for tantivy.
#[derive(Clone, Default)]
pub(crate) struct Words(Token);

pub(crate) struct Stream<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for Words {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        self.0.reset();
        Stream { rest: text, token: &mut self.0 }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Some((word, rest)) = first_word(self.rest) else { return false };
        fold(word, &mut self.token.text);
        (self.rest, self.token.position) = (rest, self.token.position.wrapping_add(1));
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}

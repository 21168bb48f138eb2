//! Reads a module's text into checked, decoded kernels.

mod entry;
mod instruction;
pub mod kernel;
mod memory;
mod operand;
mod scope;
mod tokens;
pub mod types;

use std::sync::Arc;

use kernel::Kernel;
use tokens::Tokens;

/// A value, or the reason that the text is rejected.
type Parsed<T = ()> = Result<T, String>;

/// Decodes every entry. An error names and quotes the offending line.
pub fn parse(text: &str) -> Parsed<Vec<Arc<Kernel>>> {
    let source: Arc<str> = text.into();
    let mut tokens = Tokens::new(text);
    let located = |line, reason| format!("{}: {reason}", quote(text, line));
    if let Some(index) = text.lines().position(|line| !line.is_ascii()) {
        return Err(located(index + 1, "PTX must be ASCII, comments included".into()));
    }
    kernels(&mut tokens, &source).map_err(|reason| located(tokens.line(), reason))
}

/// A line's number and text, for messages.
pub fn quote(text: &str, line: usize) -> String {
    format!("line {line} `{}`", text.lines().nth(line - 1).unwrap_or_default().trim())
}

fn kernels(tokens: &mut Tokens, source: &Arc<str>) -> Parsed<Vec<Arc<Kernel>>> {
    header(tokens)?;
    let mut kernels: Vec<Arc<Kernel>> = Vec::new();
    while !tokens.peek().is_empty() {
        let kernel = entry::parse(tokens, source)?;
        if kernels.iter().any(|other| other.name == kernel.name) {
            return Err(format!("entry {} is defined twice", kernel.name));
        }
        kernels.push(Arc::new(kernel));
    }
    Ok(kernels)
}

fn header(tokens: &mut Tokens) -> Parsed {
    tokens.expect(".version")?;
    let version = tokens.take().split_once('.');
    let version = version.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    tokens.expect(".target")?;
    let oldest = match tokens.take() {
        "sm_70" => (6, 0),
        "sm_75" => (6, 3),
        other => return Err(format!("the target is {other}; it must be sm_70 or sm_75")),
    };
    if !version.is_some_and(|version: (u8, u8)| (oldest..=(9, 0)).contains(&version)) {
        return Err(format!("this target needs a version from {}.{} to 9.0", oldest.0, oldest.1));
    }
    tokens.expect(".address_size")?;
    tokens.expect("64")
}

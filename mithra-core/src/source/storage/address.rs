//! Paths such as `s3://bucket/key`.

use std::io;
use std::path::{Path, PathBuf};

fn split(path: &Path) -> Option<(&str, &str)> {
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.chars().all(char::is_alphanumeric);
    path.to_str()?.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
}

/// Whether it starts with a scheme.
pub fn is_address(path: &Path) -> bool {
    split(path).is_some()
}

/// The path as a message may show it: an address loses any password and any query.
pub fn without_secrets(path: &Path) -> PathBuf {
    let Some((scheme, mut rest)) = split(path) else { return path.into() };
    let (mut user, mut query) = ("", "");
    // A secret key may have a slash in it, and a bucket's name has no colon.
    if rest.split('/').next().is_some_and(|first| first.contains(':'))
        && let Some((_, place)) = rest.rsplit_once('@')
    {
        (user, rest) = ("…@", place);
    }
    if let Some((place, _)) = rest.split_once('?').filter(|(_, query)| query.contains('=')) {
        (rest, query) = (place, "?…");
    }
    format!("{scheme}://{user}{rest}{query}").into()
}

/// Why this program cannot use an address.
pub fn unreachable_address(path: &Path) -> io::Error {
    const FEATURE: &str = "build with mithra's feature `cloud`";
    let (what, cure) = match split(path).unwrap_or_default().0 {
        "s3" | "s3a" => ("in Amazon S3", FEATURE),
        "gs" => ("in Google Cloud Storage", FEATURE),
        "az" | "abfs" | "abfss" => ("in Azure Storage", FEATURE),
        "hdfs" => ("in HDFS", "mount it, or copy the file with `hadoop fs`"),
        "http" | "https" | "ftp" => ("on the web", "copy the file with `curl`"),
        _ => ("of another kind than s3://, az:// or gs://", "use one of those, or a path"),
    };
    io::Error::new(io::ErrorKind::Unsupported, format!("it is an address {what}; {cure}"))
}

//! Requests about one object, and errors that give no secret away.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, mpsc};
use std::{fmt, iter};

use mithra_core::plumbing::{unreachable_address, without_secrets};
use object_store::client::HttpError;
use object_store::path::Path as Key;
use object_store::{Attributes, Error, GetOptions, ObjectMeta, ObjectStore, RetryError};
use tokio::runtime::{Builder, Runtime};

use super::credentials::{self, Client};

#[derive(Clone)]
pub struct Object {
    client: Client,
    /// The scheme and the bucket.
    root: String,
    pub key: Key,
}

impl Object {
    pub fn at(address: &Path) -> io::Result<Self> {
        /// Each keeps its connections and its tokens.
        static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::new(BTreeMap::new());
        let text = address.to_string_lossy();
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let connect = match scheme {
            "s3" | "s3a" => credentials::amazon,
            "az" | "abfs" | "abfss" => credentials::azure,
            "gs" => credentials::google,
            _ => return Err(unreachable_address(address)),
        };
        if without_secrets(address).as_os_str() != address.as_os_str() {
            let reason = "an address may hold no password or token, as plans and messages show it; \
                          put that in the environment";
            return Err(io::Error::new(ErrorKind::InvalidInput, reason));
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let root = format!("{scheme}://{bucket}");
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        let client = clients.get(&root).cloned().map_or_else(|| connect(&root), Ok)?;
        clients.insert(root.clone(), client.clone());
        Ok(Self { client, root, key: Self::key(key)? })
    }

    pub fn key(text: &str) -> io::Result<Key> {
        Key::parse(text).map_err(|cause| io::Error::new(ErrorKind::InvalidInput, cause))
    }

    /// That of a key in its bucket.
    pub fn address(&self, key: &Key) -> String {
        format!("{}/{key}", self.root)
    }

    /// Its version, and what was stored beside it.
    pub fn head(&self) -> io::Result<(ObjectMeta, Attributes)> {
        self.request(|store, key| async move {
            let found = store.get_opts(&key, GetOptions::new().with_head(true)).await?;
            Ok((found.meta, found.attributes))
        })
    }

    /// A [`request`](Self::request) that is made again if its answer is cut short. The client does that
    /// only for an object's bytes.
    pub fn repeated<T, F>(&self, make: impl Fn(Arc<dyn ObjectStore>, Key) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let is_cut = |cause: &io::Error| cause.kind() == ErrorKind::ConnectionAborted;
        let mut outcomes = (0..5).map(|_| self.request(&make));
        outcomes
            .find(|outcome| !outcome.as_ref().is_err_and(is_cut))
            .unwrap_or_else(|| self.request(&make))
    }

    /// Waits for a request, which the client retries. A condition that does not hold is an error of
    /// the kind `ResourceBusy`.
    pub fn request<T, F>(&self, make: impl FnOnce(Arc<dyn ObjectStore>, Key) -> F) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
            let threads = mithra_core::plumbing::cores().min(8) as usize;
            Builder::new_multi_thread().worker_threads(threads).enable_all().build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::from(cause.kind()))?;
        let (request, (answer, answered)) =
            (make(self.client.store.clone(), self.key.clone()), mpsc::channel());
        // `block_on` would panic in a caller that is itself within a runtime.
        runtime.spawn(async move { answer.send(request.await).is_ok() });
        let outcome = answered.recv().map_err(|_| io::Error::other("the store's client failed"))?;
        outcome
            .map_err(|error| explain(&error, self.client.advice, self.client.endpoint.as_deref()))
    }
}

/// The client's own message has the URL, which may have a token, and the store's whole answer, which
/// may repeat the key and the signed request.
pub fn explain(error: &Error, advice: &str, endpoint: Option<&str>) -> io::Error {
    let causes = || iter::successors(error.source(), |&cause| cause.source());
    let answer = causes().find_map(|cause| cause.downcast_ref::<RetryError>()).and_then(|failed| {
        let body = failed.body().unwrap_or_default();
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
        let code = code.map_or(String::new(), |(code, _)| format!(" ({code})"));
        Some(format!("the store answered {}{code}", failed.status()?))
    });
    let reason = answer.unwrap_or_else(|| {
        let cause = causes().last().unwrap_or(error);
        match endpoint.filter(|_| causes().any(|cause| cause.is::<HttpError>())) {
            Some(endpoint) => format!("the request to the endpoint {endpoint} failed: {cause}"),
            None => cause.to_string(),
        }
    });
    match error {
        Error::NotFound { .. } => io::Error::new(ErrorKind::NotFound, reason),
        Error::Precondition { .. } | Error::AlreadyExists { .. } => {
            io::Error::new(ErrorKind::ResourceBusy, reason)
        }
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
            let reason = format!("{reason}; check the credentials and their rights{advice}");
            io::Error::new(ErrorKind::PermissionDenied, reason)
        }
        _ if !causes().any(|cause| cause.is::<RetryError>())
            && causes().any(|cause| cause.is::<HttpError>()) =>
        {
            io::Error::new(ErrorKind::ConnectionAborted, reason)
        }
        _ => io::Error::other(reason + advice),
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address(&self.key))
    }
}

//! Answers one GET on each connection, from this machine, under one host name and one token.
//!
//! The name keeps out a site that points its own at the loopback, and the token other users.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

/// Each has a thread. Any more are closed at once, and a tab then asks again.
const MOST_CONNECTIONS: usize = 64;
/// Cookies of other programs on this host come with each request.
const MOST_HEAD_BYTES: usize = 1 << 15;
/// For a request to arrive, and for each part of an answer to be taken.
const TIMEOUT: Duration = Duration::from_secs(5);

pub enum Answer {
    Html(String),
    Json(String),
}

pub struct Server {
    address: String,
    socket: SocketAddr,
    site: Arc<Site>,
}

/// Gives what is at a path below the token.
type Pages = Box<dyn Fn(&str) -> Option<Answer> + Send + Sync>;

struct Site {
    host: String,
    /// `/TOKEN/`.
    root: String,
    pages: Pages,
    has_stopped: AtomicBool,
}

impl Server {
    pub fn start(
        pages: impl Fn(&str) -> Option<Answer> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (listener, mut token) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, [0; 16]);
        getrandom::fill(&mut token).map_err(|cause| io::Error::other(cause.to_string()))?;
        let (socket, root) =
            (listener.local_addr()?, format!("/{:032x}/", u128::from_le_bytes(token)));
        let (host, address) = (socket.to_string(), format!("http://{socket}{root}"));
        let site = Arc::new(Site { host, root, pages: Box::new(pages), has_stopped: false.into() });
        let served = site.clone();
        thread::Builder::new()
            .name("mithra-watch".into())
            .spawn(move || listen(&listener, &served))?;
        Ok(Self { address, socket, site })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn is_busy(&self) -> bool {
        connections(&self.site) > 0
    }
}

/// Each holds the site, as do the server and its listener.
fn connections(site: &Arc<Site>) -> usize {
    Arc::strong_count(site).saturating_sub(2)
}

fn listen(listener: &TcpListener, site: &Arc<Site>) {
    for stream in listener.incoming().take_while(|_| !site.has_stopped.load(SeqCst)) {
        match stream {
            Ok(stream) if connections(site) < MOST_CONNECTIONS => {
                let site = site.clone();
                _ = thread::Builder::new().spawn(move || site.serve(stream));
            }
            Ok(_) => {}
            // Without descriptors it would fail again at once, and take a core from the fit.
            Err(_) => thread::sleep(Duration::from_millis(100)),
        }
    }
}

impl Site {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (start, mut head, mut len) = (Instant::now(), vec![0; MOST_HEAD_BYTES], 0);
        let answer = loop {
            // A timeout of zero is an error, which ends it.
            stream.set_read_timeout(Some(TIMEOUT.saturating_sub(start.elapsed())))?;
            let read = stream.read(&mut head[len..])?;
            len += read;
            let mut headers = [httparse::EMPTY_HEADER; 64];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&head[..len]) {
                Ok(httparse::Status::Complete(_)) => break self.answer(&request),
                Ok(httparse::Status::Partial) if read > 0 => {}
                _ => break None,
            }
        };
        let (status, kind, body) = match answer {
            Some(Answer::Html(body)) => ("200 OK", "text/html", body),
            Some(Answer::Json(body)) => ("200 OK", "application/json", body),
            None => ("404 Not Found", "text/plain", "Open the address that was printed.\n".into()),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\n\
             Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n\
             Connection: close\r\n\r\n",
            body.len()
        );
        stream.set_write_timeout(Some(TIMEOUT))?;
        stream.write_all(head.as_bytes())?;
        stream.write_all(body.as_bytes())
    }

    fn answer(&self, request: &httparse::Request<'_, '_>) -> Option<Answer> {
        let hosts =
            request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
        let is_own = hosts.map(|header| header.value).eq([self.host.as_bytes()]);
        let (root, path) = request.path?.split_at_checked(self.root.len())?;
        // Every byte is compared, so that the time taken tells nothing of the token.
        let unlike = root.bytes().zip(self.root.bytes()).fold(0, |unlike, (a, b)| unlike | (a ^ b));
        (request.method == Some("GET") && is_own && unlike == 0).then(|| (self.pages)(path))?
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.site.has_stopped.store(true, SeqCst);
        // It wakes the listener.
        _ = TcpStream::connect_timeout(&self.socket, Duration::from_secs(1));
    }
}

//! Reads the head of a request to the proxy, within limits on its size and time.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use httparse::Status;

use super::{join_port, split_port};

/// The request line and the headers may take this many bytes together.
pub const MOST_HEAD_BYTES: usize = 64 << 10;
pub const MOST_HEADERS: usize = 256;

pub struct Request {
    pub host: String,
    pub port: u16,
    pub is_tunnel: bool,
    method: String,
    /// This is the head from the path on, without the proxy's own headers and the empty line at its end.
    rest_of_head: Vec<u8>,
    /// These bytes were read past the head.
    pub early_bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Refusal {
    Malformed,
    NotListed,
    UpstreamLogin,
    TimedOut,
    TooLarge,
    Unreachable,
}

impl Refusal {
    pub fn status(self) -> &'static str {
        match self {
            Self::Malformed => "400 Bad Request",
            Self::NotListed => "403 Forbidden",
            Self::UpstreamLogin => "407 Proxy Authentication Required",
            Self::TimedOut => "408 Request Timeout",
            Self::TooLarge => "431 Request Header Fields Too Large",
            Self::Unreachable => "502 Bad Gateway",
        }
    }
}

impl Request {
    /// Returns `None` if the client closes the connection without sending anything.
    pub fn read(client: impl Read) -> Result<Option<Self>, Refusal> {
        let mut client = client.take(MOST_HEAD_BYTES as u64);
        let (mut received, mut chunk) = (Vec::new(), [0; 4096]);
        loop {
            match client.read(&mut chunk) {
                Ok(0) if received.is_empty() => return Ok(None),
                Ok(0) if client.limit() == 0 => return Err(Refusal::TooLarge),
                Ok(0) => return Err(Refusal::Malformed),
                Ok(count) => received.extend(&chunk[..count]),
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => continue,
                    ErrorKind::WouldBlock | ErrorKind::TimedOut => return Err(Refusal::TimedOut),
                    _ => return Err(Refusal::Malformed),
                },
            }
            if let Some(request) = Self::parse(&received)? {
                return Ok(Some(request));
            }
        }
    }

    /// Returns `None` if the head is not complete yet.
    fn parse(received: &[u8]) -> Result<Option<Self>, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let length = match head.parse(received) {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) => return Ok(None),
            Err(httparse::Error::TooManyHeaders) => return Err(Refusal::TooLarge),
            Err(_) => return Err(Refusal::Malformed),
        };
        let (Some(method), Some(target), Some(version)) = (head.method, head.path, head.version) else {
            return Err(Refusal::Malformed);
        };
        let (is_tunnel, (host, port)) = (method == "CONNECT", split_port(target));
        let mut rest_of_head = format!("/{} HTTP/1.{version}\r\n", path_of(target)).into_bytes();
        for header in head.headers.iter().filter(|header| !is_for_the_proxy(header.name)) {
            rest_of_head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        Ok(Some(Self {
            host,
            port: port.unwrap_or(if is_tunnel { 443 } else { 80 }),
            is_tunnel,
            method: method.to_owned(),
            rest_of_head,
            early_bytes: received[length..].to_vec(),
        }))
    }

    pub fn authority(&self) -> String {
        join_port(&self.host, self.port)
    }

    /// Returns the head to pass on, with `origin` before its path and with more `headers`. A tunnel has none.
    pub fn head(&self, origin: &str, headers: &str) -> Vec<u8> {
        if self.is_tunnel {
            return Vec::new();
        }
        // A connection carries one request, since the next might be meant for another host.
        let (start, end) =
            (format!("{} {origin}", self.method), format!("{headers}Connection: close\r\n\r\n"));
        [start.as_bytes(), &self.rest_of_head, end.as_bytes()].concat()
    }
}

/// Reads a proxy's answer byte by byte, so as to take nothing of what the server says after it.
pub fn read_status(proxy: impl Read) -> io::Result<u16> {
    let (mut proxy, mut received, mut byte) = (proxy.take(MOST_HEAD_BYTES as u64), Vec::new(), [0]);
    loop {
        proxy.read_exact(&mut byte)?;
        received.extend(byte);
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut answer = httparse::Response::new(&mut headers);
        if answer.parse(&received).map_err(io::Error::other)?.is_complete() {
            return answer.code.ok_or_else(|| ErrorKind::InvalidData.into());
        }
    }
}

/// Returns a URL's path and query, without the first slash.
fn path_of(target: &str) -> &str {
    let rest = target.split_once("://").map_or(target, |(_, rest)| rest);
    let path = rest.find(['/', '?']).map_or("", |at| &rest[at..]);
    path.strip_prefix('/').unwrap_or(path)
}

fn is_for_the_proxy(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    header == "connection" || header.starts_with("proxy-")
}

/// Fails once its time is up. A socket's own timeout would start again with every byte.
pub struct DeadlineReader<'a> {
    stream: &'a UnixStream,
    deadline: Instant,
}

impl<'a> DeadlineReader<'a> {
    pub fn new(stream: &'a UnixStream, timeout: Duration) -> Self {
        Self { stream, deadline: Instant::now() + timeout }
    }
}

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        self.stream.set_read_timeout(Some(left))?;
        self.stream.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(concat!(include_str!("request.rs"), include_str!("tests.rs")), |text| {
            for head in [format!("{text}\r\n\r\n"), format!("GET http://{text} HTTP/1.1\r\n\r\n")] {
                if let Ok(Some(request)) = Request::read(head.as_bytes()) {
                    request.head(&request.authority(), "");
                }
            }
        });
    }
}

//! Where a preview is reached, and whether it answers there.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::pattern::regex;
use crate::runtime::process::port;

/// A development server may compile a page before it answers.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://localhost:{}", self.port)
    }
}

impl Address {
    /// Asks for a page, and returns the HTTP status of the answer.
    pub(super) fn status_of(self, page: &str) -> io::Result<u16> {
        let mut server = TcpStream::connect(&port::on_loopback(self.port)[..])?;
        server.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        let host = format!("localhost:{}", self.port);
        let request =
            format!("GET {page} HTTP/1.1\r\nHost: {host}\r\nAccept: text/html\r\nConnection: close\r\n\r\n");
        server.write_all(request.as_bytes())?;
        let mut start = [0; "HTTP/1.1 200".len()];
        server.read_exact(&mut start)?;
        // The rest is read only so that the server logs no broken connection, and it may never end.
        let _ = server
            .set_read_timeout(Some(Duration::from_millis(200)))
            .and_then(|()| io::copy(&mut server.take(1 << 20), &mut io::sink()));
        let start = String::from_utf8_lossy(&start);
        let status = start.strip_prefix("HTTP/").and_then(|rest| rest.split_once(' ')?.1.parse().ok());
        status.ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// Returns the command that brings the port to the user's own machine, if this process was started over ssh.
    pub fn ssh_command(self) -> Option<String> {
        let connection = std::env::var("SSH_CONNECTION").ok()?;
        let [_, _, host, ssh_port] = connection.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let user = std::env::var("USER").map(|user| user + "@").unwrap_or_default();
        let ssh_port = if ssh_port == "22" { String::new() } else { format!(" -p {ssh_port}") };
        Some(format!("ssh -L {0}:localhost:{0} -N{ssh_port} {user}{host}", self.port))
    }
}

/// Returns the port on which a line of output says that a server listens.
pub(super) fn port_announced_in(line: &str) -> Option<u16> {
    const PATTERN: &str = r"(?i)(?:https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):|\b(?:listening|running|serving|started)\b.*?(?:\bport\W{1,3}|(?:localhost|\.[01]|[ \]]):))(\d{2,5})\b";
    static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| regex(PATTERN));
    ANNOUNCEMENT.captures(line)?[1].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ports_that_servers_announce_are_found_and_other_numbers_are_not() {
        for (line, port) in [
            ("  ➜  Local:   http://localhost:5173/", Some(5173)),
            ("Serving HTTP on 0.0.0.0 port 8000 (http://0.0.0.0:8000/) ...", Some(8000)),
            ("Example app listening on port 3000", Some(3000)),
            ("listening on :8080", Some(8080)),
            ("Started at 12:30:45", None),
            ("connected to postgres://localhost:5432", None),
        ] {
            assert_eq!(port_announced_in(line), port, "{line}");
        }
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("address.rs"), |text| {
            port_announced_in(text);
        });
    }
}

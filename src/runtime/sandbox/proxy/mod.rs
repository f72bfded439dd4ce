//! The HTTP proxy through which a sandbox with a list of hosts reaches them. It runs in the keeper.

pub mod bridge;
pub mod inbound;
mod request;
#[cfg(test)]
mod tests;
mod upstream;

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::{IpAddr, Shutdown, TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use self::request::{DeadlineReader, Refusal, Request};
pub(super) use self::upstream::Upstreams;
use self::upstream::{Upstream, UpstreamFailure};
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::runtime::subprocess::print_warning;
use crate::store::live::RunDir;

/// A client has this long for the whole head of its request, however it spreads the bytes.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A refused client has this long to finish sending, so that it reads the answer and not a reset.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// The proxy prints each of its warnings once, up to this many.
const MOST_WARNINGS: usize = 100;
const MOST_RECORDED_HOSTS: usize = 100;
/// An agent reads this, whichever language the PM has chosen.
const NOT_LISTED: &str = "helmroom's sandbox refused this host, which is not in its `network` list. Trying again \
    will not help. If the task needs the host, name it in your last message and end: the PM is told.\n\
    helmroom 的沙箱拒绝了该主机：它不在 `network` 列表中，再试也没有用。如果任务需要它，请在最后一条消息中写明并结束，PM 会得到通知。\n";

pub(super) struct Proxy {
    hosts: Vec<String>,
    upstreams: Upstreams,
    language: Language,
    head_timeout: Duration,
    reported: Mutex<HashSet<String>>,
    refused: Mutex<Vec<String>>,
    run_dir: Option<RunDir>,
}

/// Splits `host`, `host:port` or `[::1]:port`, written alone or in a URL.
fn split_port(written: &str) -> (String, Option<u16>) {
    let rest = written.split_once("://").map_or(written, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let ported = authority.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let ported = ported.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = ported.unwrap_or((authority, None));
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase(), port)
}

fn join_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Returns the `host:port` of a proxy that runs on this machine's loopback.
pub(super) fn loopback_proxy(address: &str) -> Option<String> {
    let Upstream { host, port, .. } = Upstream::at(address);
    is_loopback(&host).then(|| join_port(&host, port))
}

/// Returns whether an entry of a list of hosts is one port of this machine's loopback.
pub(super) fn is_local_port(entry: &str) -> bool {
    let (host, port) = split_port(entry);
    port.is_some() && is_loopback(&host)
}

fn is_listed(hosts: &[String], host: &str, port: u16) -> bool {
    let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte));
    is_name
        && hosts.iter().map(|entry| split_port(entry)).any(|(listed, only)| {
            let below = listed.strip_prefix('*').filter(|rest| rest.starts_with('.'));
            below.map_or(host == listed, |domain| host.ends_with(domain))
                && only.is_none_or(|only| only == port)
        })
}

impl Proxy {
    pub fn new(hosts: Vec<String>, upstreams: Upstreams, language: Language) -> Self {
        Self {
            hosts,
            upstreams,
            language,
            head_timeout: HEAD_TIMEOUT,
            reported: Mutex::default(),
            refused: Mutex::default(),
            run_dir: None,
        }
    }

    /// Has the proxy record the hosts that it refuses, where the sandbox cannot write.
    pub fn recording_in(self, run_dir: &RunDir) -> Self {
        Self { run_dir: Some(run_dir.clone()), ..self }
    }

    /// Serves one connection. An error holds no path or header of the request, so it is safe to log.
    pub fn answer(&self, mut client: &UnixStream) -> io::Result<()> {
        let request = match Request::read(DeadlineReader::new(client, self.head_timeout)) {
            Ok(Some(request)) => request,
            Ok(None) => return Ok(()),
            Err(refusal) => {
                refuse(client, refusal);
                return Err(io::Error::other(refusal.status()));
            }
        };
        let (host, port) = (request.host.as_str(), request.port);
        if !is_listed(&self.hosts, host, port) {
            self.report_refused(host, port);
            refuse(client, Refusal::NotListed);
            return Ok(());
        }
        let upstream = self.upstreams.choose(host, port, request.is_tunnel);
        let report = |upstream: &Upstream, failure: &UpstreamFailure| {
            self.warn_once(&upstream.explain(failure, &request.authority()));
        };
        let mut server = match upstream.map(|upstream| (upstream, upstream.open(&request))) {
            Some((_, Ok(server))) => server,
            Some((upstream, Err(failure))) => {
                report(upstream, &failure);
                refuse(client, failure.refusal());
                return Ok(());
            }
            None => {
                let mut server = connect(host, port).map_err(|error| {
                    refuse(client, Refusal::Unreachable);
                    io::Error::other(format!("cannot connect to {host}:{port}: {error}"))
                })?;
                server.write_all(&request.head("", ""))?;
                server
            }
        };
        client.set_read_timeout(None)?;
        if request.is_tunnel {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        server.write_all(&request.early_bytes)?;
        copy_both_ways(client, &server, || {
            if let Some(upstream) = upstream.filter(|upstream| upstream.forwards(&request))
                && answers_407(&server)
            {
                report(upstream, &UpstreamFailure::Login);
            }
        });
        Ok(())
    }

    fn record_refused(&self, host: &String) {
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(run_dir) = &self.run_dir
            && refused.len() < MOST_RECORDED_HOSTS
            && !refused.contains(host)
        {
            refused.push(host.clone());
            run_dir.record_refused_hosts(&refused);
        }
    }

    fn report_refused(&self, host: &str, port: u16) {
        // A target can have a login before its host.
        let host: String = host.rsplit('@').next().unwrap_or(host).chars().take(100).collect();
        let host = format!("{}:{port}", host.escape_default());
        self.record_refused(&host);
        self.warn_once(&phrase!(
            "refused a connection to {host}, which is not among the sandbox's hosts",
            "已拒绝连接 {host}：它不在沙箱允许的主机列表中"
        ));
    }

    fn warn_once(&self, warning: &Phrase) {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() < MOST_WARNINGS && reported.insert(warning.english.to_string()) {
            drop(reported);
            print_warning(self.language, warning);
        }
    }
}

/// Waits for the start of an answer, and leaves it to be read.
fn answers_407(server: &TcpStream) -> bool {
    let mut start = [0; "HTTP/1.1 407".len()];
    server.peek(&mut start).is_ok() && start.ends_with(b" 407")
}

/// Tries each of the host's addresses, and returns the last error if none answers.
fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    for address in (host, port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(server) => return Ok(server),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

fn refuse(mut client: &UnixStream, refusal: Refusal) {
    let (status, body) =
        (refusal.status(), if matches!(refusal, Refusal::NotListed) { NOT_LISTED } else { "" });
    let answer = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    let sent = client.write_all(answer.as_bytes()).and_then(|()| client.shutdown(Shutdown::Write));
    // A client that has gone, or that goes on sending, needs nothing more.
    let _ = sent.and_then(|()| io::copy(&mut DeadlineReader::new(client, DRAIN_TIMEOUT), &mut io::sink()));
}

/// Returns when both directions have ended. An error in one ends both, which is how the peers learn of it.
/// `before_reading_tcp` is called while the other direction already flows.
fn copy_both_ways(mut unix: &UnixStream, mut tcp: &TcpStream, before_reading_tcp: impl FnOnce()) {
    let what_to_close = |copied: io::Result<u64>| match copied {
        Ok(_) => Shutdown::Write,
        Err(error) => {
            tracing::debug!("a proxied connection broke off: {error}");
            Shutdown::Both
        }
    };
    // Setting an option and shutting down fail only on a connection that has already ended.
    let _ = tcp.set_nodelay(true);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let how = what_to_close(io::copy(&mut unix, &mut tcp));
            let _ = tcp.shutdown(how);
        });
        before_reading_tcp();
        let how = what_to_close(io::copy(&mut tcp, &mut unix));
        let _ = unix.shutdown(how);
    });
}

//! The way out of a sandbox that has a list of hosts: an HTTP proxy in the keeper, and a bridge to
//! it on the sandbox's own loopback.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::INSIDE;
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::phrase::phrase;
use crate::runtime::subprocess::{print_warning, shell_status};

pub(super) const SOCKET: &str = "proxy";
const LONGEST_HEAD: u64 = 64 << 10;
const CONNECT_PATIENCE: Duration = Duration::from_secs(20);
/// Each refused host is told of once, up to this many.
const MOST_REFUSALS: usize = 100;

pub(super) struct Proxy {
    hosts: Vec<String>,
    language: Language,
    refused: Mutex<HashSet<String>>,
}

/// `host`, `host:port` or `[::1]:port`, alone or in an address.
fn split_port(written: &str) -> (String, Option<u16>) {
    let rest = written.split_once("://").map_or(written, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let ported = authority.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let ported = ported.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = ported.unwrap_or((authority, None));
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase(), port)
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
    pub fn new(hosts: Vec<String>, language: Language) -> Self {
        Self { hosts, language, refused: Mutex::default() }
    }

    pub fn answer(&self, mut client: UnixStream) -> io::Result<()> {
        let mut reader = BufReader::new(client.try_clone()?);
        let head = read_head(&mut reader)?;
        let [method, target, version] = head.first().map_or(Vec::new(), |line| line.split(' ').collect())[..]
        else {
            return respond(&mut client, "400 Bad Request");
        };
        let (is_tunnel, (host, port)) = (method == "CONNECT", split_port(target));
        let port = port.unwrap_or(if is_tunnel { 443 } else { 80 });
        if !is_listed(&self.hosts, &host, port) {
            self.report(format!("{}:{port}", host.chars().take(100).collect::<String>().escape_default()));
            return respond(&mut client, "403 Forbidden");
        }
        let mut addresses = (host.as_str(), port).to_socket_addrs().into_iter().flatten();
        let Some(mut server) =
            addresses.find_map(|at| TcpStream::connect_timeout(&at, CONNECT_PATIENCE).ok())
        else {
            return respond(&mut client, "502 Bad Gateway");
        };
        if is_tunnel {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else {
            let rest = target.split_once("://").map_or(target, |(_, rest)| rest);
            let path = rest.find('/').map_or("/", |at| &rest[at..]);
            let is_ours = |line: &&String| {
                ["proxy-", "connection:"].iter().any(|start| line.to_ascii_lowercase().starts_with(start))
            };
            let fields: String =
                head[1..].iter().filter(|line| !is_ours(line)).map(|line| format!("{line}\r\n")).collect();
            // One request to a connection, since the next might be meant for another host.
            server.write_all(
                format!("{method} {path} {version}\r\n{fields}Connection: close\r\n\r\n").as_bytes(),
            )?;
        }
        server.write_all(reader.buffer())?;
        join(&client, &server);
        Ok(())
    }

    fn report(&self, host: String) {
        let is_new = |mut told: std::sync::MutexGuard<HashSet<String>>| {
            told.len() < MOST_REFUSALS && told.insert(host.clone())
        };
        if self.refused.lock().is_ok_and(is_new) {
            let why = phrase!(
                "refused a connection to {host}, which is not among the sandbox's hosts",
                "已拒绝连接 {host}：它不在沙箱允许的主机列表中"
            );
            print_warning(self.language, &why);
        }
    }
}

fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<String>> {
    let lines = reader.take(LONGEST_HEAD).lines();
    lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

fn respond(client: &mut UnixStream, status: &str) -> io::Result<()> {
    client
        .write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes())
}

/// Copies both ways until both are done.
fn join(mut unix: &UnixStream, mut tcp: &TcpStream) {
    let _ = tcp.set_nodelay(true);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let how = if io::copy(&mut unix, &mut tcp).is_ok() { Shutdown::Write } else { Shutdown::Both };
            tcp.shutdown(how)
        });
        let how = if io::copy(&mut tcp, &mut unix).is_ok() { Shutdown::Write } else { Shutdown::Both };
        let _ = unix.shutdown(how);
    });
}

/// The command that runs `command` behind a bridge.
pub(super) fn bridged(hosts: &[String], command: Vec<String>) -> Vec<String> {
    // Most programs ask no proxy for this machine's own ports, so those are carried over as they are.
    let is_local = |entry: &&String| matches!(split_port(entry), (host, Some(_)) if host == "localhost" || host == "127.0.0.1");
    let local = hosts.iter().filter(is_local).map(|entry| format!("--forward={entry}"));
    let start = [format!("{INSIDE}/bin/helmroom"), "keep".to_owned(), "--bridge".to_owned()];
    start.into_iter().chain(local).chain(["--".to_owned()]).chain(command).collect()
}

/// Inside the sandbox: runs the command with the proxy in its environment, and returns its status.
pub fn bridge(forwards: &[String], argv: &[String]) -> Result<u8> {
    for (host, port) in forwards.iter().map(|entry| split_port(entry)) {
        let port = port.unwrap_or_default();
        // Two names for one port need only one listener.
        if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            carry(listener, Some(format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\n")));
        }
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).about(Path::new(SOCKET))?;
    let address = format!("http://{}", listener.local_addr().about(Path::new(SOCKET))?);
    carry(listener, None);
    let program = Path::new(argv.first().map_or("", String::as_str));
    let mut command = Command::new(program);
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        command.env(name, &address).env(name.to_lowercase(), &address);
    }
    command.env_remove("NO_PROXY").env_remove("no_proxy").env("NODE_USE_ENV_PROXY", "1");
    // What an interrupt means is for the command to say.
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
        let _ = signal_hook::flag::register(signal, std::sync::Arc::default());
    }
    command.args(argv.iter().skip(1)).status().map(shell_status).about(program)
}

/// Passes each connection to the proxy, after making `request` on its behalf.
fn carry(listener: TcpListener, request: Option<String>) {
    let pass = |client: TcpStream, request: Option<String>| -> io::Result<()> {
        let mut proxy = UnixStream::connect(Path::new(INSIDE).join(SOCKET))?;
        if let Some(request) = request {
            proxy.write_all(request.as_bytes())?;
            // Byte by byte, so as to take nothing of what the server says first.
            let head = read_head(&mut BufReader::with_capacity(1, &proxy))?;
            if head.first().is_none_or(|status| !status.contains(" 200 ")) {
                return Ok(());
            }
        }
        join(&proxy, &client);
        Ok(())
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let request = request.clone();
            std::thread::spawn(move || pass(client, request));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_listed_by_its_whole_name_its_domain_or_its_port() {
        let hosts =
            ["Api.example.test", "*.cdn.test", "localhost:8080", "https://model.test/v1"].map(String::from);
        let allows = |target: &str| {
            let (host, port) = split_port(target);
            is_listed(&hosts, &host, port.unwrap_or(80))
        };
        for target in ["api.example.test.:443", "a.b.cdn.test", "http://localhost:8080/x", "model.test:443"] {
            assert!(allows(target), "{target}");
        }
        for target in
            ["xapi.example.test", "cdn.test", "xcdn.test", "localhost:8081", "http://a.test/.cdn.test"]
        {
            assert!(!allows(target), "{target}");
        }
        assert!(!allows("http://api.example.test@other.test/") && !allows("other.test\0.cdn.test"));
    }
}

//! The proxy's other end: it listens on the sandbox's own loopback, and forwards to the keeper's socket.
//!
//! A sandbox hides the log, so failures here go to the run's output.

use std::io::{self, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::request::read_status;
use super::{copy_both_ways, is_local_port, join_port, split_port};
use crate::error::{AboutFile, Result};
use crate::language::Language;
use crate::phrase::phrase;
use crate::runtime::sandbox::SHARED_MOUNT;
use crate::runtime::subprocess::{print_warning, shell_status};
use crate::store::live::{BIN_FOLDER, PROXY_SOCKET};

/// After a failure to accept, such as a lack of file descriptors, trying again at once would spin.
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

/// Returns the command line that runs `command` behind a bridge. With `only_forwards`, the command gets no
/// proxy.
pub fn wrap(
    hosts: &[String],
    only_forwards: bool,
    inbound_port: Option<u16>,
    command: Vec<String>,
) -> Vec<String> {
    let mut argv =
        vec![format!("{SHARED_MOUNT}/{BIN_FOLDER}/helmroom"), "keep".to_owned(), "--bridge".to_owned()];
    argv.extend(only_forwards.then(|| "--only-forward".to_owned()));
    // Most programs ask no proxy for this machine's own ports, so the bridge forwards those directly.
    argv.extend(hosts.iter().filter(|entry| is_local_port(entry)).map(|entry| format!("--forward={entry}")));
    argv.extend(inbound_port.map(|port| format!("--inbound={port}")));
    argv.push("--".to_owned());
    [argv, command].concat()
}

/// Runs the command with the proxy in its environment, and returns its exit status.
pub fn run(
    forwards: &[String],
    only_forwards: bool,
    inbound_port: Option<u16>,
    argv: &[String],
    language: Language,
) -> Result<u8> {
    if let Some(port) = inbound_port {
        super::inbound::receive(port, language);
    }
    let socket = Path::new(SHARED_MOUNT).join(PROXY_SOCKET);
    for (host, port) in forwards.iter().map(|entry| split_port(entry)) {
        let Some(port) = port else { continue };
        match TcpListener::bind((host.parse().unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST)), port)) {
            Ok(listener) => forward_all(listener, socket.clone(), Some(join_port(&host, port)), language),
            // Two names for one port need only one listener.
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            Err(error) => print_warning(
                language,
                &phrase!("cannot forward {host}:{port}: {error}", "无法转发 {host}:{port}：{error}"),
            ),
        }
    }
    let program = Path::new(argv.first().map_or("", String::as_str));
    let mut command = Command::new(program);
    if !only_forwards {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).about(&socket)?;
        let address = format!("http://{}", listener.local_addr().about(&socket)?);
        forward_all(listener, socket, None, language);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            command.env(name, &address).env(name.to_lowercase(), &address);
        }
        command.env("NODE_USE_ENV_PROXY", "1");
        for name in ["NO_PROXY", "no_proxy"] {
            // A server may fetch pages from itself.
            match inbound_port {
                Some(port) => command.env(name, format!("localhost:{port},127.0.0.1:{port}")),
                None => command.env_remove(name),
            };
        }
    }
    // The bridge outlives an interrupt, since the command decides what one means.
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
        signal_hook::flag::register(signal, std::sync::Arc::default()).about(program)?;
    }
    command.args(argv.iter().skip(1)).status().map(shell_status).about(program)
}

/// Passes each connection to the proxy. With `tunnel_to`, the bridge first asks for a tunnel to that host.
pub(super) fn forward_all(
    listener: TcpListener,
    socket: PathBuf,
    tunnel_to: Option<String>,
    language: Language,
) {
    let report = move |error: io::Error| {
        print_warning(
            language,
            &phrase!("cannot reach the sandbox's proxy: {error}", "无法连接沙箱的代理：{error}"),
        );
    };
    std::thread::spawn(move || {
        for client in listener.incoming() {
            match client {
                Ok(client) => {
                    let (socket, tunnel_to) = (socket.clone(), tunnel_to.clone());
                    std::thread::spawn(move || {
                        forward(&client, &socket, tunnel_to.as_deref()).unwrap_or_else(report)
                    });
                }
                Err(error) => {
                    report(error);
                    std::thread::sleep(ACCEPT_PAUSE);
                }
            }
        }
    });
}

fn forward(client: &TcpStream, socket: &Path, tunnel_to: Option<&str>) -> io::Result<()> {
    let mut proxy = UnixStream::connect(socket)?;
    if let Some(host) = tunnel_to {
        proxy.write_all(format!("CONNECT {host} HTTP/1.1\r\n\r\n").as_bytes())?;
        // The proxy has logged why it opened no tunnel, and the client sees its connection close.
        if read_status(&proxy)? != 200 {
            return Ok(());
        }
    }
    copy_both_ways(&proxy, client, || ());
    Ok(())
}

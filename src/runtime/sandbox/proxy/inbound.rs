//! Carries connections from this machine's loopback to the same port of a sandbox's own.
//!
//! Nothing outside can connect into a sandbox, so the bridge keeps one spare connection waiting at the keeper's
//! socket. The keeper takes it when a client comes, and the bridge then makes the next.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;

use super::bridge::ACCEPT_PAUSE;
use super::copy_both_ways;
use crate::error::Result;
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::runtime::process::port;
use crate::runtime::sandbox::SHARED_MOUNT;
use crate::runtime::subprocess::print_warning;
use crate::store::live::INBOUND_SOCKET;

/// The keeper sends this to say that a spare connection now has a client.
const TAKEN: [u8; 1] = *b"\n";

/// Listens outside the sandbox, on threads that last as long as the keeper.
pub fn pass_in(port: u16, spares: UnixListener) -> Result<()> {
    let spares = Arc::new(spares);
    for listener in port::listen_on_loopback(port)? {
        let spares = spares.clone();
        std::thread::spawn(move || {
            loop {
                if pass_one_in(&listener, &spares).or_log("pass a connection into a sandbox").is_none() {
                    std::thread::sleep(ACCEPT_PAUSE);
                }
            }
        });
    }
    Ok(())
}

fn pass_one_in(listener: &TcpListener, spares: &UnixListener) -> io::Result<()> {
    let (client, _) = listener.accept()?;
    let (mut inside, _) = spares.accept()?;
    inside.write_all(&TAKEN)?;
    std::thread::Builder::new().spawn(move || copy_both_ways(&inside, &client, || ())).map(drop)
}

/// Connects each client to the server in the sandbox, on a thread that lasts as long as the bridge.
pub(super) fn receive(port: u16, language: Language) {
    let socket = Path::new(SHARED_MOUNT).join(INBOUND_SOCKET);
    std::thread::spawn(move || {
        loop {
            if let Err(error) = receive_one(port, &socket) {
                let why = phrase!("cannot forward port {port}: {error}", "无法转发端口 {port}：{error}");
                print_warning(language, &why);
                std::thread::sleep(ACCEPT_PAUSE);
            }
        }
    });
}

fn receive_one(port: u16, socket: &Path) -> io::Result<()> {
    let mut outside = UnixStream::connect(socket)?;
    outside.read_exact(&mut [0; TAKEN.len()])?;
    let pass_on = move || {
        // Until the server listens, the client sees its connection close.
        if let Ok(server) = TcpStream::connect(&port::on_loopback(port)[..]) {
            copy_both_ways(&outside, &server, || ());
        }
    };
    std::thread::Builder::new().spawn(pass_on).map(drop)
}

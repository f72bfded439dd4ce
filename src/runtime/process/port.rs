//! Gives each run a TCP port that no other run on this machine has.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::phrase::phrase;

pub const PORT_VARIABLE: &str = "HELMROOM_PORT";
/// Systems take the ports of outgoing connections from above this range, and Kubernetes those of services.
const PORTS: Range<u16> = 20_000..30_000;

/// Reserves an even port until it is dropped, and leaves the port itself free for the run.
pub struct Port {
    pub number: u16,
    /// The reservation is the next UDP port. It holds across projects and users, and ends with this process.
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> io::Result<Self> {
        let numbers = PORTS.step_by(2);
        let (count, mut failure) = (numbers.len(), ErrorKind::AddrInUse.into());
        let first = RandomState::new().hash_one(()) as usize % count;
        for number in numbers.cycle().skip(first).take(count) {
            match Self::reserve_number(number) {
                Ok(port) => return Ok(port),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn reserve_number(number: u16) -> io::Result<Self> {
        let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number + 1))?;
        bind_loopback(number).map(|_| Self { number, _reservation: reservation })
    }
}

/// Returns both addresses that `localhost` stands for.
pub fn on_loopback(port: u16) -> [SocketAddr; 2] {
    [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}

pub fn listen_on_loopback(port: u16) -> Result<Vec<TcpListener>> {
    bind_loopback(port).map_err(|error| {
        Error::failed(phrase!("cannot listen on port {port}: {error}", "无法监听端口 {port}：{error}"))
            .caused_by(error)
    })
}

fn bind_loopback(port: u16) -> io::Result<Vec<TcpListener>> {
    let [v4, v6] = on_loopback(port);
    let mut listeners = vec![TcpListener::bind(v4)?];
    match TcpListener::bind(v6) {
        Ok(listener) => listeners.push(listener),
        Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
        // Any other failure means that this machine has no IPv6.
        Err(_) => {}
    }
    Ok(listeners)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_is_reserved_or_listened_on_is_not_given_out() {
        let port = Port::reserve().unwrap();
        assert!(Port::reserve_number(port.number).is_err());
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        assert!(Port::reserve_number(server.local_addr().unwrap().port()).is_err());
    }
}

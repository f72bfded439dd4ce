//! A client on the loopback talks through the bridge and the proxy to a server on the loopback.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;

use tempfile::TempDir;

use super::request::{MOST_HEAD_BYTES, MOST_HEADERS};
use super::*;
use crate::runtime::sandbox::serve_each;

const SHORT_TIMEOUT: Duration = Duration::from_millis(300);

struct Connection {
    client: TcpStream,
    /// This is the proxy's only listed host. It sends back all that it receives.
    server: String,
    _folder: TempDir,
}

impl Connection {
    fn open(head_timeout: Duration) -> Self {
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (echo, bridge, folder) = (listen(), listen(), tempfile::tempdir().unwrap());
        let (server, socket) = (echo.local_addr().unwrap().to_string(), folder.path().join("proxy"));
        std::thread::spawn(move || {
            let (stream, _) = echo.accept().unwrap();
            let mut received = Vec::new();
            (&stream).read_to_end(&mut received).unwrap();
            (&stream).write_all(&received).unwrap();
        });
        let proxy = Proxy {
            head_timeout,
            ..Proxy::new(vec![server.clone()], Upstreams::default(), Language::English)
        };
        serve_each("proxy", UnixListener::bind(&socket).unwrap(), move |client| proxy.answer(&client));
        let client = TcpStream::connect(bridge.local_addr().unwrap()).unwrap();
        client.set_nodelay(true).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        bridge::forward_all(bridge, socket, None, Language::English);
        Self { client, server, _folder: folder }
    }

    fn send(&self, bytes: impl AsRef<[u8]>) {
        (&self.client).write_all(bytes.as_ref()).unwrap();
    }

    /// Returns all that arrives until the other side closes.
    fn answer(&self) -> String {
        io::read_to_string(&self.client).unwrap()
    }

    fn finish(&self) -> String {
        self.client.shutdown(Shutdown::Write).unwrap();
        self.answer()
    }

    #[track_caller]
    fn assert_refused(&self, status: u16) {
        let answer = self.answer();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status} ")), "{answer}");
    }
}

#[test]
fn a_request_split_over_packets_arrives_whole_without_the_proxys_headers() {
    let connection = Connection::open(HEAD_TIMEOUT);
    let request = format!(
        "POST http://{}/a?b=c HTTP/1.1\r\nProxy-Authorization: x\r\nConnection: keep-alive\r\nX-Name: 书\r\n\r\nbody",
        connection.server
    );
    for piece in request.as_bytes().chunks(3) {
        connection.send(piece);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(connection.finish(), "POST /a?b=c HTTP/1.1\r\nX-Name: 书\r\nConnection: close\r\n\r\nbody");
}

#[test]
fn a_tunnel_keeps_the_bytes_sent_with_its_head_and_outlasts_the_timeout() {
    let timeout = Duration::from_secs(2);
    let connection = Connection::open(timeout);
    connection.send(format!("CONNECT {} HTTP/1.1\r\n\r\nearly ", connection.server));
    std::thread::sleep(timeout + SHORT_TIMEOUT);
    connection.send("late");
    assert_eq!(connection.finish(), "HTTP/1.1 200 OK\r\n\r\nearly late");
}

#[test]
fn a_silent_client_times_out() {
    Connection::open(SHORT_TIMEOUT).assert_refused(408);
}

#[test]
fn a_client_that_never_finishes_its_head_times_out_although_it_keeps_sending() {
    let connection = Connection::open(SHORT_TIMEOUT);
    connection.send(format!("GET http://{}/", connection.server));
    let mut client = connection.client.try_clone().unwrap();
    std::thread::spawn(move || {
        while client.write_all(b"a").is_ok() {
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    connection.assert_refused(408);
}

#[test]
fn a_head_may_reach_its_limit_and_not_pass_it() {
    let sent_with_size = |size: usize| {
        let connection = Connection::open(HEAD_TIMEOUT);
        let start = format!("CONNECT {} HTTP/1.1\r\nX: ", connection.server);
        connection.send(format!("{start}{}\r\n\r\n", "a".repeat(size - start.len() - 4)));
        connection
    };
    assert_eq!(sent_with_size(MOST_HEAD_BYTES).finish(), "HTTP/1.1 200 OK\r\n\r\n");
    sent_with_size(MOST_HEAD_BYTES + 1).assert_refused(431);

    let connection = Connection::open(HEAD_TIMEOUT);
    connection.send(format!(
        "CONNECT {} HTTP/1.1\r\n{}\r\n",
        connection.server,
        "X: a\r\n".repeat(MOST_HEADERS + 1)
    ));
    connection.assert_refused(431);
}

#[test]
fn garbage_is_refused_without_waiting_for_more() {
    let garbage: [&[u8]; 4] =
        [b"\x16\x03\x01\xff\0", b"hello\r\n", b"GET / SMTP/1.1\r\n", b"GET / HTTP/1.1\r\nno colon\r\n"];
    for bytes in garbage {
        let connection = Connection::open(HEAD_TIMEOUT);
        connection.send(bytes);
        connection.assert_refused(400);
    }
}

#[test]
fn a_head_that_is_cut_short_is_not_forwarded() {
    let connection = Connection::open(HEAD_TIMEOUT);
    connection.send(format!("GET http://{}/ HTTP/1.1\r\nX: a\r\n", connection.server));
    connection.client.shutdown(Shutdown::Write).unwrap();
    connection.assert_refused(400);
}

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
    for target in ["xapi.example.test", "cdn.test", "xcdn.test", "localhost:8081", "http://a.test/.cdn.test"]
    {
        assert!(!allows(target), "{target}");
    }
    assert!(!allows("http://api.example.test@other.test/") && !allows("other.test\0.cdn.test"));
}

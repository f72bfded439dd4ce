//! Stands between helmroom and the test's Gitea, and fails as a network or a forge can.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, PartialEq)]
pub enum Mode {
    Pass,
    Down,
    Limited,
    /// The request whose first line starts with this reaches the forge, and its answer is never sent on.
    Swallow(String),
    Swallowed,
}

pub struct Relay {
    pub url: String,
    mode: Arc<Mutex<Mode>>,
}

impl Relay {
    pub fn to(url: &str) -> Self {
        let (listener, forge) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), url.trim_start_matches("http://").to_owned());
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            mode: Arc::new(Mutex::new(Mode::Pass)),
        };
        let mode = relay.mode.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (forge, mode) = (forge.clone(), mode.clone());
                std::thread::spawn(move || serve(client, &forge, &mode));
            }
        });
        relay
    }

    pub fn set(&self, mode: Mode) {
        *self.mode.lock().unwrap() = mode;
    }

    pub fn has_swallowed(&self) -> bool {
        *self.mode.lock().unwrap() == Mode::Swallowed
    }
}

fn serve(mut client: TcpStream, forge: &str, mode: &Mutex<Mode>) -> std::io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (now, refusal) = (mode.lock().unwrap().clone(), "\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    match now {
        Mode::Down => return write!(client, "HTTP/1.1 503 Service Unavailable{refusal}"),
        Mode::Limited => {
            return write!(client, "HTTP/1.1 429 Too Many Requests\r\nretry-after: 600{refusal}");
        }
        _ => {}
    }
    let (mut server, mut answer) = (TcpStream::connect(forge)?, Vec::new());
    write!(server, "{}\r\nconnection: close\r\n\r\n", head.join("\r\n"))?;
    server.write_all(&body)?;
    server.read_to_end(&mut answer)?;
    let has_succeeded = answer.starts_with(b"HTTP/1.1 2");
    if has_succeeded && matches!(&now, Mode::Swallow(start) if head[0].starts_with(start)) {
        *mode.lock().unwrap() = Mode::Swallowed;
        return reader.read_to_end(&mut answer).map(drop);
    }
    client.write_all(&answer)
}

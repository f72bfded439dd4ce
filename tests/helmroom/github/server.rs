//! A small HTTP server on the loopback, which answers by a function and remembers what it was asked.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reply {
    /// With the status 0, the connection is closed without an answer.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// A string is sent as it is, and anything else as JSON.
    pub body: Value,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub struct Server {
    pub url: String,
    exchanges: Arc<Mutex<Vec<(Request, Reply)>>>,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), exchanges: Arc::default() };
        let exchanges = server.exchanges.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let Some(request) = read(&client) else { continue };
                let reply = answer(&request);
                exchanges.lock().unwrap().push((request, reply.clone()));
                // A client hangs up on an answer that is too large.
                let _ = write(&client, &reply);
            }
        });
        server
    }

    pub fn exchanges(&self) -> Vec<(Request, Reply)> {
        self.exchanges.lock().unwrap().clone()
    }
}

fn read(client: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(client);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut first = head.first()?.split(' ').map(str::to_owned);
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        method: first.next()?,
        target: first.next()?,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn write(mut client: &TcpStream, reply: &Reply) -> std::io::Result<()> {
    let body = match &reply.body {
        _ if reply.status == 0 => return Ok(()),
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    };
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {} -\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        reply.status,
        body.len()
    );
    client.write_all((head + &body).as_bytes())
}

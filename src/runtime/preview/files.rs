//! Serves a folder's files on loopback, as the `preview` of a project that has no server of its own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::Address;
use crate::error::{AboutFile, Result};
use crate::runtime::process::port::{self, Port};

const LONGEST_HEAD: usize = 64 << 10;
const TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const INDEX: &str = "index.html";
const NOT_FOUND: &str = "404 Not Found";

pub struct FileServer {
    root: PathBuf,
    listeners: Vec<TcpListener>,
    pub address: Address,
}

enum Answer {
    File(File, &'static str),
    /// Relative links in a folder's page work only if its address ends in a slash.
    Redirect(String),
    Refusal(&'static str),
}

impl FileServer {
    /// Without `port`, any free one is taken.
    pub fn bind(folder: &Path, port: Option<u16>) -> Result<Self> {
        let root = folder.read_dir().and_then(|_| folder.canonicalize()).about(folder)?;
        let port =
            port.map_or_else(|| Port::reserve().map(|free| free.number), Ok).about(Path::new("localhost"))?;
        Ok(Self { root, listeners: port::listen_on_loopback(port)?, address: Address { port } })
    }

    /// Serves until this process ends.
    pub fn run(&self) {
        std::thread::scope(|scope| {
            for listener in &self.listeners {
                scope.spawn(move || {
                    for client in listener.incoming() {
                        match client {
                            // A browser drops connections that it no longer needs.
                            Ok(client) => drop(scope.spawn(move || self.answer(&client).is_ok())),
                            Err(_) => std::thread::sleep(ACCEPT_PAUSE),
                        }
                    }
                });
            }
        });
    }

    fn answer(&self, mut client: &TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(TIMEOUT))?;
        let mut head = Vec::new();
        let (answer, has_body) = loop {
            let mut chunk = [0; 4096];
            match client.read(&mut chunk)? {
                0 => return Ok(()),
                count => head.extend(&chunk[..count]),
            }
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&head) {
                Ok(httparse::Status::Complete(_)) => {
                    break (self.choose(&request), request.method != Some("HEAD"));
                }
                Ok(httparse::Status::Partial) if head.len() < LONGEST_HEAD => {}
                _ => break (Answer::Refusal("400 Bad Request"), true),
            }
        };
        let (status, headers, length, mut body): (_, _, _, Box<dyn Read>) = match answer {
            Answer::File(file, kind) => {
                ("200 OK", format!("Content-Type: {kind}"), file.metadata()?.len(), Box::new(file))
            }
            Answer::Redirect(to) => ("302 Found", format!("Location: {to}"), 0, Box::new(io::empty())),
            Answer::Refusal(status) => (
                status,
                "Content-Type: text/plain".to_owned(),
                status.len() as u64,
                Box::new(status.as_bytes()),
            ),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {length}\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n"
        );
        client.write_all(head.as_bytes())?;
        if has_body { io::copy(&mut body, &mut client).map(drop) } else { Ok(()) }
    }

    fn choose(&self, request: &httparse::Request) -> Answer {
        let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
        // A page of another site can have its own name lead to this machine.
        if host.is_some_and(|host| !is_own_host(&String::from_utf8_lossy(host.value))) {
            return Answer::Refusal("403 Forbidden");
        }
        if !matches!(request.method, Some("GET" | "HEAD")) {
            return Answer::Refusal("405 Method Not Allowed");
        }
        let page = request
            .path
            .and_then(|target| target.split('?').next())
            .unwrap_or_default()
            .trim_start_matches('/');
        let path = self.root.join(percent_decode_str(page).decode_utf8_lossy().trim_start_matches('/'));
        let Some(file) = self.served(&if path.is_dir() { path.join(INDEX) } else { path.clone() }) else {
            return Answer::Refusal(NOT_FOUND);
        };
        if path.is_dir() && !page.is_empty() && !page.ends_with('/') {
            return Answer::Redirect(format!("/{page}/"));
        }
        File::open(&file).map_or(Answer::Refusal(NOT_FOUND), |opened| Answer::File(opened, media_type(&file)))
    }

    /// Returns the real path of a plain file in the folder. Hidden files, such as `.env`, are not served.
    fn served(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok().filter(|real| real.is_file())?;
        let is_hidden =
            real.strip_prefix(&self.root).ok()?.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        (!is_hidden).then_some(real)
    }
}

fn is_own_host(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|name| host.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(':')))
}

/// Names the types that a browser does not work out from the content.
fn media_type(file: &Path) -> &'static str {
    match file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
        "html" | "htm" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "json" => "application/json",
        "xml" => "application/xml",
        "wasm" => "application/wasm",
        "pdf" => "application/pdf",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        _ => "application/octet-stream",
    }
}

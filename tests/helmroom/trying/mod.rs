//! `try`, `serve` and pictures, with real servers.

mod ending;
mod pictures;
mod reaching;
mod serving;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use crate::harness::{RunningCommand, TestProject};

pub const SERVE: &str = "preview: helmroom serve\n";

/// Returns a site whose task T1 changes `index.html` on a branch, and whose target has moved on since.
pub fn site(config: &str) -> TestProject {
    let site = TestProject::repository();
    site.write("TASKS.md", "# Tasks\n\n### T1 Greet\n- Owner: web\n- Status: submitted\n");
    site.write("helmroom.yaml", &format!("roles: [{{name: web}}]\n{config}"));
    site.write("index.html", "old page\n");
    site.commit_all("Start");
    site.git(&["switch", "--quiet", "--create", "task/T1"]);
    site.commit_file("index.html", "new page\n", "Greet");
    site.git(&["switch", "--quiet", "main"]);
    site.commit_file("later.txt", "from the target\n", "Go on");
    site
}

/// Undoes the harness's setting, so that the browser is looked for on `PATH`.
pub const REAL_BROWSER: &[(&str, &str)] = &[("HELMROOM_CHROMIUM", "")];

/// Returns a site whose page is blue on the target and red with T1, which also adds a cart.
pub fn painted_site(config: &str) -> TestProject {
    let site = site(&format!("{SERVE}screenshots: [/paint.html, /cart.html]\n{config}"));
    let paint = |colour| format!("<body style='background: {colour}'>");
    site.commit_file("paint.html", &paint("#00f"), "Paint");
    site.git(&["switch", "--quiet", "task/T1"]);
    site.git(&["merge", "--quiet", "--no-edit", "main"]);
    site.write("paint.html", &paint("#f00"));
    site.write("cart.html", "cart");
    site.commit_all("Repaint");
    site.git(&["switch", "--quiet", "main"]);
    site
}

pub fn commit_to_task(site: &TestProject, file: &str, text: &str) {
    site.git(&["worktree", "add", "--quiet", "../by-hand", "task/T1"]);
    site.beside("by-hand").commit_file(file, text, "Change more");
    site.git(&["worktree", "remove", "../by-hand"]);
}

/// Starts `try T1`, and returns its port once it answers.
fn start(site: &TestProject) -> (RunningCommand, u16) {
    let running = site.spawn(&["--as", "pm", "--json", "try", "T1"]);
    let answer: serde_json::Value = serde_json::from_str(&running.next_line()).unwrap();
    assert_eq!(answer["address"], format!("http://localhost:{}", answer["port"]));
    (running, answer["port"].to_string().parse().unwrap())
}

/// Returns `None` where nothing listens.
pub fn connect(port: u16) -> Option<TcpStream> {
    TcpStream::connect(("127.0.0.1", port)).or_else(|_| TcpStream::connect(("::1", port))).ok()
}

fn exchange(port: u16, request: &str) -> String {
    let (mut server, mut answer) = (connect(port).unwrap(), String::new());
    server.write_all(request.as_bytes()).unwrap();
    server.read_to_string(&mut answer).unwrap();
    answer
}

pub fn get(port: u16, page: &str) -> String {
    exchange(port, &format!("GET {page} HTTP/1.0\r\nHost: localhost:{port}\r\n\r\n"))
}

pub fn copy_of(site: &TestProject) -> PathBuf {
    site.root.with_file_name("library.worktrees").join("scratch-try")
}

#[track_caller]
pub fn assert_nothing_is_left(site: &TestProject, port: u16) {
    assert!(connect(port).is_none());
    assert!(!copy_of(site).exists());
    assert_eq!(site.git(&["worktree", "list"]).lines().count(), 1);
}

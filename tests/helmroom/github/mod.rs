//! A stand-in for one repository on GitHub Enterprise. What it is asked and what it answers is held against
//! GitHub's own description of its API.

// The library's tests use this module too, and each of the two uses only a part of it.
#![allow(dead_code)]

pub mod server;

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Seek, Write};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use self::server::{Reply, Request, Server};
use super::gitea::server::installed;

pub const TOKEN: &str = "0f1e2d3c-of-the-stand-in";
pub const MERGE_COMMIT: &str = "5555555555555555555555555555555555555555";
const TRIAL_MERGE: &str = "7777777777777777777777777777777777777777";
const PAGE: usize = 2;

#[derive(Default)]
pub struct State {
    /// The last commit of each branch.
    pub branches: BTreeMap<String, String>,
    pub pulls: Vec<Value>,
    /// What a `GET` finds at each other path under the repository's. A list is given page by page.
    pub documents: BTreeMap<String, Value>,
    /// The node ID of each thread's first comment, and whether the thread is resolved.
    pub threads: Vec<(String, bool)>,
    /// These are given in place of the next answers.
    pub instead: VecDeque<Reply>,
    /// These are given in place of the next answers, after the request has had its effect.
    pub afterwards: VecDeque<Reply>,
    /// Where a job's log is kept.
    pub log_url: Option<String>,
    /// The origin that links to the next page name, if it is not the stand-in's own.
    pub link_origin: Option<String>,
}

pub struct GitHub {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn remote(&self) -> String {
        format!("{}/shop/web.git", self.server.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, path: &str, document: Value) {
        self.state().documents.insert(path.to_owned(), document);
    }

    /// Returns each request's method and its answer's status, such as `GET 304`.
    pub fn calls(&self) -> Vec<String> {
        self.server
            .exchanges()
            .iter()
            .map(|(request, reply)| format!("{} {}", request.method, reply.status))
            .collect()
    }

    /// Returns what GitHub's description finds wrong with these exchanges, or `None` where it is not installed.
    pub fn faults_in(exchanges: &[(Request, Reply)]) -> Option<String> {
        let modules = installed("github/node_modules/@octokit")?.join("..");
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(json!(exchanges).to_string().as_bytes()).and_then(|()| input.rewind()).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/helmroom/github/conform.cjs");
        let output =
            Command::new("node").arg(script).env("NODE_PATH", modules).stdin(input).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(String::from_utf8(output.stdout).unwrap())
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(Self::faults_in(&self.server.exchanges()).unwrap_or_default(), "");
        }
    }
}

pub fn issue(number: u64, title: &str, body: &str) -> Value {
    let url = format!("https://github.example.invalid/shop/web/issues/{number}");
    json!({"number": number, "html_url": url, "title": title, "body": body, "labels": []})
}

pub fn refusal(status: u16, message: &str) -> Reply {
    Reply::new(status, json!({"message": message}))
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(reply) = self.instead.pop_front() {
            return reply;
        }
        if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return refusal(401, "Bad credentials");
        }
        let reply = self.route(request);
        let mut hasher = DefaultHasher::new();
        reply.body.to_string().hash(&mut hasher);
        let tag = format!("W/\"{:x}\"", hasher.finish());
        match self.afterwards.pop_front() {
            Some(other) => other,
            None if request.method != "GET" || reply.status != 200 => reply,
            None if request.headers.get("if-none-match") == Some(&tag) => Reply::new(304, Value::Null),
            None => reply.with("etag", tag),
        }
    }

    fn route(&mut self, request: &Request) -> Reply {
        let path = request.target.split('?').next().unwrap();
        if path == "/api/graphql" {
            return self.threads_after(&request.body["variables"]["after"]);
        }
        let Some(path) = path.strip_prefix("/api/v3/repos/shop/web") else {
            return refusal(404, "Not Found");
        };
        let (path, body) = (path.trim_start_matches('/'), &request.body);
        let index = |number: &str| number.parse::<usize>().unwrap() - 1;
        match (request.method.as_str(), &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["pulls"]) => {
                let is_asked = |pull: &&Value| {
                    parameter(request, "head").is_none_or(|head| pull["head"]["label"] == head)
                        && (parameter(request, "state").as_deref() == Some("all") || pull["state"] == "open")
                };
                let brief = |pull: &Value| {
                    let mut pull = pull.clone();
                    pull.as_object_mut().unwrap().remove("mergeable_state");
                    pull
                };
                self.page(request, &self.pulls.iter().rev().filter(is_asked).map(brief).collect())
            }
            ("POST", ["pulls"]) => self.open(body),
            ("GET", ["pulls", number]) => Reply::new(200, self.pulls[index(number)].clone()),
            ("PATCH", ["pulls", number]) => {
                self.pulls[index(number)]["body"] = body["body"].clone();
                Reply::new(200, self.pulls[index(number)].clone())
            }
            ("PUT", ["pulls", number, "merge"]) => merge(&mut self.pulls[index(number)], body),
            ("GET", ["actions", "jobs", _, "logs"]) if let Some(url) = &self.log_url => {
                Reply::new(302, Value::Null).with("location", url)
            }
            ("GET", _) if let Some(document) = self.documents.get(path) => self.page(request, document),
            _ => refusal(404, "Not Found"),
        }
    }

    fn open(&mut self, new: &Value) -> Reply {
        let (branch, number) = (new["head"].as_str().unwrap(), self.pulls.len() + 1);
        if self.pulls.iter().any(|pull| pull["head"]["ref"] == branch && pull["state"] == "open") {
            return refusal(422, "Validation Failed");
        }
        let end = |branch: &str| json!({"ref": branch, "label": format!("shop:{branch}"), "sha": self.branches[branch], "repo": {"id": 1}});
        let pull = json!({
            "number": number,
            "html_url": format!("https://github.example.invalid/shop/web/pull/{number}"),
            "state": "open",
            "draft": false,
            "body": new["body"],
            "merged_at": null,
            "merge_commit_sha": TRIAL_MERGE,
            "mergeable_state": "unknown",
            "head": end(branch),
            "base": end(new["base"].as_str().unwrap()),
        });
        self.pulls.push(pull.clone());
        Reply::new(201, pull)
    }

    /// Cuts a list, or the list in a document, down to the page that is asked for.
    fn page(&self, request: &Request, document: &Value) -> Reply {
        let mut reply = Reply::new(200, document.clone());
        let list = match &mut reply.body {
            Value::Object(fields) => fields.values_mut().find_map(Value::as_array_mut),
            other => other.as_array_mut(),
        };
        let Some(list) = list else { return reply };
        let number = parameter(request, "page").map_or(1, |number| number.parse().unwrap());
        let has_more = list.len() > number * PAGE;
        *list = list.iter().skip((number - 1) * PAGE).take(PAGE).cloned().collect();
        let origin = self.link_origin.clone().unwrap_or(format!("http://{}", request.headers["host"]));
        let link = |page| format!("<{origin}{}&page={page}>", request.target.split("&page=").next().unwrap());
        if has_more {
            reply.with("link", format!("{}; rel=\"first\", {}; rel=\"next\"", link(1), link(number + 1)))
        } else {
            reply
        }
    }

    fn threads_after(&self, cursor: &Value) -> Reply {
        let start: usize = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let node = |(id, is_resolved): &(String, bool)| json!({"isResolved": is_resolved, "comments": {"nodes": [{"id": id}]}});
        let threads = json!({
            "nodes": self.threads.iter().skip(start).take(PAGE).map(node).collect::<Vec<_>>(),
            "pageInfo": {"hasNextPage": self.threads.len() > start + PAGE, "endCursor": (start + PAGE).to_string()},
        });
        Reply::new(200, json!({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}))
    }
}

/// The token is an administrator's, so no rule holds it back.
fn merge(pull: &mut Value, request: &Value) -> Reply {
    if request.get("sha").is_some_and(|sha| *sha != pull["head"]["sha"]) {
        return refusal(409, "Head branch was modified");
    }
    if request["merge_method"] == "rebase" {
        return refusal(405, "Rebase merges are not allowed");
    }
    for (key, value) in
        [("state", "closed"), ("merged_at", "2026-03-02T14:10:00Z"), ("merge_commit_sha", MERGE_COMMIT)]
    {
        pull[key] = value.into();
    }
    Reply::new(200, json!({"sha": MERGE_COMMIT, "merged": true, "message": "Merged"}))
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut pairs = request.target.split_once('?')?.1.split('&').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into())
}

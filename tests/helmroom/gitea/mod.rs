//! A repository on a real Gitea, and what its people do there.

// The library's tests use this module too, and each of the two uses only a part of it.
#![allow(dead_code)]

pub mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use self::server::{PASSWORD, Server};

/// Owns each repository.
pub const OWNER: &str = "owner";
/// May push to each repository.
pub const WRITER: &str = "writer";
/// May only read and comment.
pub const READER: &str = "reader";

pub struct Gitea {
    pub server: Arc<Server>,
    /// The owner and the name, such as `owner/shop3`.
    pub repository: String,
}

impl Gitea {
    /// Creates an empty public repository. Returns `None`, and says so, where Gitea is not installed.
    pub fn start() -> Option<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (server, name) = (Server::shared()?, format!("shop{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let (status, answer) =
            server.call(OWNER, "POST", "user/repos", &json!({"name": name, "default_branch": "main"}));
        assert_eq!(status, 201, "{answer}");
        let gitea = Self { server, repository: format!("{OWNER}/{name}") };
        gitea.api(OWNER, "PUT", &format!("collaborators/{WRITER}"), json!({"permission": "write"}));
        Some(gitea)
    }

    /// Returns the forge's front page.
    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn token(&self, user: &str) -> &str {
        self.server.token(user)
    }

    /// Returns the repository's address for git, with the user's password in it.
    pub fn remote(&self, user: &str) -> String {
        format!("{}/{}.git", self.url().replace("://", &format!("://{user}:{PASSWORD}@")), self.repository)
    }

    /// Calls the API at a path under the repository's, and returns the status and the answer.
    pub fn try_api(&self, user: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.server.call(
            user,
            method,
            format!("repos/{}/{path}", self.repository).trim_end_matches('/'),
            &body,
        )
    }

    #[track_caller]
    pub fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.try_api(user, method, path, body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api(OWNER, "GET", path, Value::Null)
    }

    /// Repeats a call until it succeeds, since Gitea takes in a push and looks for conflicts in the background.
    #[track_caller]
    pub fn api_when_ready(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let started = Instant::now();
        loop {
            let (status, answer) = self.try_api(user, method, path, body.clone());
            if status < 300 {
                return answer;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "{method} {path}: {status} {answer}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// Refuses pushes to main, and merges without these statuses and this many approvals.
    pub fn protect_main(&self, statuses: &[&str], approvals: u32) {
        let rule = json!({
            "rule_name": "main",
            "enable_status_check": !statuses.is_empty(),
            "status_check_contexts": statuses,
            "required_approvals": approvals,
        });
        self.api(OWNER, "POST", "branch_protections", rule);
    }

    /// Permits one way of merging: `merge`, `squash` or `rebase`.
    pub fn permit_only(&self, style: &str) {
        let settings = json!({
            "has_pull_requests": true,
            "default_merge_style": style,
            "allow_merge_commits": style == "merge",
            "allow_squash_merge": style == "squash",
            "allow_rebase": style == "rebase",
            "allow_rebase_explicit": false,
            "allow_fast_forward_only_merge": false,
        });
        self.api(OWNER, "PATCH", "", settings);
    }

    /// Commits a new file to a branch, which starts from `from` if that is another. Returns the commit.
    pub fn commit_file(&self, from: &str, branch: &str, file: &str, text: &str) -> String {
        let change = json!({"content": BASE64_STANDARD.encode(text), "branch": from, "new_branch": branch});
        self.api(OWNER, "POST", &format!("contents/{file}"), change)["commit"]["sha"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Reports a check's `state`: `pending`, `success` or `failure`.
    pub fn set_status(&self, commit: &str, check: &str, state: &str, description: &str) {
        let status = json!({"context": check, "state": state, "description": description, "target_url": "https://ci.example.invalid/1"});
        self.api(OWNER, "POST", &format!("statuses/{commit}"), status);
    }

    /// Plays a runner of Gitea's own CI, which takes the next job and fails it with this log.
    pub fn fail_next_job(&self, log: &[String]) {
        let call = |headers: &[(&str, String)], method: &str, body: Value| {
            let (status, answer) = self.server.send(
                headers,
                "POST",
                &format!("api/actions/runner.v1.RunnerService/{method}"),
                &body,
            );
            assert_eq!(status, 200, "{method}: {answer}");
            answer
        };
        let token = &self.get("actions/runners/registration-token")["token"];
        let runner =
            &call(&[], "Register", json!({"name": "runner", "token": token, "labels": ["any"]}))["runner"];
        let login = [("x-runner-uuid", "uuid"), ("x-runner-token", "token")]
            .map(|(name, key)| (name, runner[key].as_str().unwrap().to_owned()));
        let fetch = |_| {
            std::thread::sleep(Duration::from_millis(200));
            call(&login, "FetchTask", json!({}))["task"].get("id").cloned()
        };
        let job = (0..300).find_map(fetch).expect("a job is queued");
        let now = jiff::Timestamp::now();
        let rows: Vec<_> = log.iter().map(|line| json!({"time": now, "content": line})).collect();
        call(&login, "UpdateLog", json!({"taskId": job, "rows": rows, "noMore": true}));
        call(
            &login,
            "UpdateTask",
            json!({"state": {"id": job, "result": "RESULT_FAILURE", "stoppedAt": now}}),
        );
    }

    /// Returns the pull requests in any state, oldest first.
    pub fn pull_requests(&self) -> Vec<Value> {
        let page = |number| self.get(&format!("pulls?state=all&page={number}")).as_array().unwrap().clone();
        let mut pulls: Vec<_> = (1..).map(page).take_while(|page| !page.is_empty()).flatten().collect();
        pulls.sort_by_key(|pull| pull["number"].as_u64());
        pulls
    }

    /// Submits a review whose `verdict` is `APPROVED`, `REQUEST_CHANGES` or `COMMENT`. Each comment is a file, a
    /// line and a text.
    pub fn review(
        &self,
        user: &str,
        number: u64,
        verdict: &str,
        text: &str,
        comments: &[(&str, u32, &str)],
    ) -> Value {
        let comments: Vec<_> = comments
            .iter()
            .map(|(file, line, text)| json!({"path": file, "new_position": line, "body": text}))
            .collect();
        self.api(
            user,
            "POST",
            &format!("pulls/{number}/reviews"),
            json!({"event": verdict, "body": text, "comments": comments}),
        )
    }

    /// Resolves the threads of a review. The API cannot, so this signs in and presses the page's button.
    pub fn resolve(&self, number: u64, review: &Value) {
        let mut cookies: Vec<String> = Vec::new();
        let mut post = |path: &str, form: &[(&str, &str)]| {
            let (agent, url) = (server::agent(), format!("{}/{path}", self.url()));
            let token =
                cookies.iter().rev().find_map(|cookie| cookie.strip_prefix("_csrf=")).unwrap_or_default();
            let answer = match form {
                [] => agent.get(url).header("cookie", cookies.join("; ")).call(),
                _ => agent
                    .post(url)
                    .header("cookie", cookies.join("; "))
                    .header("x-csrf-token", token)
                    .send_form(form.to_vec()),
            };
            let answer = answer.unwrap();
            assert!(answer.status().as_u16() < 400, "{path}: {answer:?}");
            for cookie in answer.headers().get_all("set-cookie") {
                let cookie = cookie.to_str().unwrap().split(';').next().unwrap();
                cookies.retain(|old| old.split('=').next() != cookie.split('=').next());
                cookies.push(cookie.to_owned());
            }
        };
        post("user/login", &[("user_name", OWNER), ("password", PASSWORD)]);
        post(&self.repository, &[]);
        for comment in
            self.get(&format!("pulls/{number}/reviews/{}/comments", review["id"])).as_array().unwrap()
        {
            let form =
                [("origin", "timeline"), ("action", "Resolve"), ("comment_id", &comment["id"].to_string())];
            post(&format!("{}/issues/resolve_conversation", self.repository), &form);
        }
    }

    /// Merges a pull request as someone other than helmroom.
    pub fn merge(&self, number: u64, style: &str) {
        self.api_when_ready(WRITER, "POST", &format!("pulls/{number}/merge"), json!({"Do": style}));
    }

    /// Closes an issue or a pull request.
    pub fn close(&self, number: u64) {
        self.api(OWNER, "PATCH", &format!("issues/{number}"), json!({"state": "closed"}));
    }

    /// Opens an issue as the reader, and returns its number.
    pub fn open_issue(&self, title: &str, body: &str, label: Option<&str>) -> u64 {
        let number = self.api(READER, "POST", "issues", json!({"title": title, "body": body}))["number"]
            .as_u64()
            .unwrap();
        if let Some(label) = label {
            if !self.get("labels").as_array().unwrap().iter().any(|known| known["name"] == label) {
                self.api(OWNER, "POST", "labels", json!({"name": label, "color": "#00aabb"}));
            }
            self.api(OWNER, "POST", &format!("issues/{number}/labels"), json!({"labels": [label]}));
        }
        number
    }
}

//! Starts a real Gitea on the loopback. Tests that run at the same time share one.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::unistd::{Uid, User};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{OWNER, READER, WRITER};

/// Every user has this password. Git uses it, so that no token is in a remote's address.
pub const PASSWORD: &str = "open-sesame-1";
const ADMINISTRATOR: &str = "operator";
/// Only a test that is failing waits this long.
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// Gitea and all that it started are killed when the input closes, as it does however the tests end.
const SERVE: &str = "exec 3<&0; (read -r _ <&3; kill -9 0) & exec ./gitea -c app.ini web";

static RUNNING: Mutex<Weak<Server>> = Mutex::new(Weak::new());

pub struct Server {
    pub url: String,
    tokens: Vec<(&'static str, String)>,
    process: Child,
    folder: TempDir,
}

/// Returns the path of something that `.ci/install` installs. If it is missing, the test says so and is left
/// out, except under `.ci/run`.
pub fn installed(path: &str) -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|home| home.join(".cache")));
    let found = cache.map(|cache| cache.join("helmroom-ci").join(path)).filter(|path| path.exists());
    if found.is_none() {
        leave_out(&format!("{path} is missing, which .ci/test installs"));
    }
    found
}

/// Says why the present test is left out. Under `.ci/run` it fails instead.
pub fn leave_out(why: &str) {
    assert!(std::env::var_os("HELMROOM_TEST_NEEDS_ALL").is_none(), "{why}");
    // The test runner captures `eprintln!`, and the reason should be seen.
    let line = format!("left out {}: {why}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

impl Server {
    pub fn shared() -> Option<Arc<Self>> {
        let program = installed("gitea/bin/gitea")?;
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        // Another process may take the free port before Gitea does.
        let start = || Arc::new((0..3).find_map(|_| Self::start(&program)).expect("Gitea starts"));
        let server = running.upgrade().unwrap_or_else(start);
        *running = Arc::downgrade(&server);
        Some(server)
    }

    fn start(program: &Path) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let (root, user) = (folder.path(), user());
        // Another user may not be able to reach the program where it is installed.
        fs::hard_link(program, root.join("gitea"))
            .or_else(|_| fs::copy(program, root.join("gitea")).map(drop))
            .unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        fs::write(root.join("app.ini"), settings(root, &user.name, port)).unwrap();
        for path in [root, &root.join("app.ini")] {
            chown(path, Some(user.uid.as_raw()), None).unwrap();
        }
        let log = File::create(root.join("web.log")).unwrap();
        let mut serve = command(root, SERVE);
        serve.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log).process_group(0);
        let url = format!("http://127.0.0.1:{port}");
        let mut server = Self { url, tokens: Vec::new(), process: serve.spawn().unwrap(), folder };
        let started = Instant::now();
        while !server.log().contains("Starting new Web server")
            || agent().get(format!("{}/api/healthz", server.url)).call().is_err()
        {
            assert!(started.elapsed() < START_TIMEOUT, "{}", server.log());
            if server.process.try_wait().unwrap().is_some() {
                eprintln!("{}", server.log());
                return None;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        server.add_users();
        Some(server)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("web.log")).unwrap()
    }

    fn add_users(&mut self) {
        let create = format!(
            "./gitea -c app.ini admin user create --admin --username {ADMINISTRATOR} --password {PASSWORD} \
             --email {ADMINISTRATOR}@example.invalid --must-change-password=false"
        );
        let created = command(self.folder.path(), &create).output().unwrap();
        assert!(created.status.success(), "{created:?}");
        for name in [OWNER, WRITER, READER] {
            let user = json!({"username": name, "password": PASSWORD, "email": format!("{name}@example.invalid"), "must_change_password": false});
            assert_eq!(self.send(&basic(ADMINISTRATOR), "POST", "api/v1/admin/users", &user).0, 201);
            let token = json!({"name": "tests", "scopes": ["all"]});
            let (_, token) = self.send(&basic(name), "POST", &format!("api/v1/users/{name}/tokens"), &token);
            self.tokens.push((name, token["sha1"].as_str().unwrap().to_owned()));
        }
    }

    pub fn token(&self, user: &str) -> &str {
        &self.tokens.iter().find(|(name, _)| *name == user).unwrap().1
    }

    /// Calls the API as a user, and returns the status and the answer. A body of `null` is not sent.
    pub fn call(&self, user: &str, method: &str, path: &str, body: &Value) -> (u16, Value) {
        self.send(
            &[("authorization", format!("token {}", self.token(user)))],
            method,
            &format!("api/v1/{path}"),
            body,
        )
    }

    pub fn send(&self, headers: &[(&str, String)], method: &str, path: &str, body: &Value) -> (u16, Value) {
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}/{path}", self.url));
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let answer = match body {
            Value::Null => agent().run(request.body(()).unwrap()),
            _ => agent()
                .run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
        };
        let mut answer = answer.unwrap();
        let text = answer.body_mut().read_to_string().unwrap();
        (answer.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the input.
        let _ = self.process.wait();
    }
}

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0).build().new_agent()
}

fn basic(user: &str) -> [(&'static str, String); 1] {
    [("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{PASSWORD}"))))]
}

/// Gitea refuses to run as root.
fn user() -> User {
    let user =
        if Uid::effective().is_root() { User::from_name("nobody") } else { User::from_uid(Uid::effective()) };
    user.unwrap().unwrap()
}

fn command(root: &Path, script: &str) -> Command {
    let (mut command, user) = (Command::new("/bin/sh"), user());
    command.args(["-c", script]).current_dir(root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", root).env("GITEA_WORK_DIR", root).env("TMPDIR", root).env("USER", &user.name);
    if Uid::effective().is_root() {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

/// Pages hold only five items, so that a few more make a second page.
fn settings(root: &Path, user: &str, port: u16) -> String {
    let root = root.display();
    format!(
        "RUN_USER = {user}\n\
         [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n\
         [database]\nDB_TYPE = sqlite3\nPATH = {root}/gitea.db\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 60000\n\
         [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
         [api]\nMAX_RESPONSE_ITEMS = 5\n\
         [indexer]\nISSUE_INDEXER_TYPE = db\n\
         [queue]\nTYPE = channel\n\
         [cron.update_checker]\nENABLED = false\n"
    )
}

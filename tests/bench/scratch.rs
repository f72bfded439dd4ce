//! A scratch home with repositories in it.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const TIMEOUT: Duration = Duration::from_secs(120);

const GIT_CONFIG: &str = "[user]\nname = Bench\nemail = bench@example.invalid\n\
                          [init]\ndefaultBranch = main\n[maintenance]\nauto = false\n";

/// Returns the program to measure. `PROGRAM` names another build, such as an earlier release.
pub fn helmroom() -> &'static str {
    static PROGRAM: LazyLock<String> = LazyLock::new(|| {
        std::env::var("PROGRAM").unwrap_or_else(|_| env!("CARGO_BIN_EXE_helmroom").to_owned())
    });
    &PROGRAM
}

pub struct Scratch {
    pub folder: PathBuf,
    _guard: TempDir,
}

impl Scratch {
    /// With `KEEP` set, the folder is not deleted, so that a profiler can use it.
    pub fn new(name: &str) -> Self {
        let keep = std::env::var_os("KEEP").is_some();
        let guard = tempfile::Builder::new().prefix(&format!("{name}-")).disable_cleanup(keep).tempdir();
        let guard = guard.unwrap();
        let folder = guard.path().canonicalize().unwrap();
        fs::create_dir(folder.join("home")).unwrap();
        fs::write(folder.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        if keep {
            println!("Kept in {}\n", folder.display());
        }
        Self { folder, _guard: guard }
    }

    pub fn repository(&self, name: &str) -> Repository {
        let repository = Repository { home: self.folder.join("home"), root: self.folder.join(name) };
        fs::create_dir(&repository.root).unwrap();
        repository.run("git", &["init", "--quiet"]);
        repository
    }
}

pub struct Repository {
    home: PathBuf,
    pub root: PathBuf,
}

impl Repository {
    /// Returns the whole environment of a program that runs here.
    pub fn environment(&self) -> [(&'static str, OsString); 6] {
        [
            ("PATH", std::env::var_os("PATH").unwrap_or_default()),
            ("HOME", self.home.clone().into()),
            ("TMPDIR", self.home.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
        ]
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).env_clear().envs(self.environment());
        command.stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Returns how long the program takes to print `words` and end.
    #[track_caller]
    pub fn time(&self, program: &str, arguments: &[&str], words: &str) -> Duration {
        let started = Instant::now();
        let output = self.run(program, arguments);
        let taken = started.elapsed();
        assert!(output.contains(words), "{arguments:?} did not print {words:?}");
        taken
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Saves by rename, as editors do. Returns the moment of the rename.
    pub fn edit(&self, file: &str, old: &str, new: &str) -> Instant {
        let (path, draft) = (self.root.join(file), self.home.join("draft"));
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "{file} lacks {old:?}");
        fs::write(&draft, text.replacen(old, new, 1)).unwrap();
        let saved = Instant::now();
        fs::rename(draft, path).unwrap();
        saved
    }

    pub fn commit_all(&self, subject: &str) {
        self.run("git", &["add", "--all"]);
        self.run("git", &["commit", "--quiet", "-m", subject]);
    }

    pub fn commits(&self) -> usize {
        self.run("git", &["rev-list", "--count", "HEAD"]).trim().parse().unwrap()
    }

    /// Feeds `git fast-import`, and checks the result out.
    pub fn import(&self, stream: &str) {
        let mut git = self.command("git", &["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(git.wait().unwrap().success());
        self.run("git", &["reset", "--quiet", "--hard"]);
    }

    /// Lets helmroom pin its baseline, and the disk finish with the files that were just made.
    pub fn settled(self) -> Self {
        self.run(helmroom(), &["status"]);
        self.run("sync", &[]);
        self
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if !found.is_dir() => found.len(),
        _ => path.read_dir().into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum(),
    }
}

//! Asks git about its configuration. One step of a task asks the same questions many times, so an answer is
//! used again for as long as the files that it came from hold the same text.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Repository;
use crate::error::Result;
use crate::logging::LogFailure;

/// A git that was built elsewhere may read a system-wide file that is not among [`SYSTEM_FILES`].
const LONGEST_USE: Duration = Duration::from_secs(2);
const SYSTEM_FILES: [&str; 3] = ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];

struct Answer {
    asked: Instant,
    files: Vec<Option<Vec<u8>>>,
    text: Option<String>,
}

type Question = (PathBuf, Vec<String>);

impl Repository {
    pub fn setting(&self, key: &str) -> Option<String> {
        self.configured(&["config", key])
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.configured(&["config", "--type=bool", key]).as_deref() == Some("true")
    }

    pub fn signs_commits(&self) -> bool {
        self.is_set("commit.gpgSign")
    }

    pub fn hooks_dir(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.configured_text(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// Works as [`Self::configured`] does, where no answer is an error.
    pub(super) fn configured_text(&self, arguments: &[&str]) -> Result<String> {
        self.configured(arguments).map_or_else(|| self.git().args(arguments).text(), Ok)
    }

    /// Asks a question whose answer depends on nothing but the configuration. Returns `None` if git says no.
    pub fn configured(&self, arguments: &[&str]) -> Option<String> {
        static ANSWERS: LazyLock<Mutex<HashMap<Question, Answer>>> = LazyLock::new(Mutex::default);
        let answers = || ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(files) = self.configuration_files() else { return self.git().args(arguments).answer() };
        let question = (self.git_dir.clone(), arguments.iter().map(ToString::to_string).collect());
        let holds = |known: &&Answer| known.asked.elapsed() < LONGEST_USE && known.files == files;
        if let Some(known) = answers().get(&question).filter(holds) {
            return known.text.clone();
        }
        let (asked, output) = (Instant::now(), self.git().args(arguments).output().or_log("ask git")?);
        let text = output.status.success().then(|| super::program::output_text(&output.stdout));
        // Any other status is a failure, which need not last.
        if matches!(output.status.code(), Some(0 | 1)) {
            answers().insert(question, Answer { asked, files, text: text.clone() });
        }
        text
    }

    /// Returns what each file holds, or `None` if one of them may include further files.
    fn configuration_files(&self) -> Option<Vec<Option<Vec<u8>>>> {
        let variable =
            |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("HOME")?;
        let own = [
            self.common_dir.join("config"),
            self.git_dir.join("config.worktree"),
            home.join(".gitconfig"),
            variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("git/config"),
        ];
        let named = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(variable);
        let paths = own.into_iter().chain(named).chain(SYSTEM_FILES.map(PathBuf::from));
        // What cannot be read here is not read by git either.
        let files: Vec<Option<Vec<u8>>> = paths.map(|path| fs::read(path).ok()).collect();
        let includes = |text: &Vec<u8>| text.windows(8).any(|word| word.eq_ignore_ascii_case(b"[include"));
        (!files.iter().flatten().any(includes)).then_some(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_setting_is_seen_at_once_and_in_an_included_file_too() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::create(folder.path()).unwrap();
        let set = |arguments: &[&str]| repository.git().args(["config"]).args(arguments).bytes().unwrap();
        assert_eq!(repository.setting("test.key"), None);
        set(&["test.key", "1"]);
        assert_eq!(repository.setting("test.key").as_deref(), Some("1"));
        set(&["include.path", "more"]);
        for value in ["2", "3"] {
            set(&["--file", ".git/more", "test.key", value]);
            assert_eq!(repository.setting("test.key").as_deref(), Some(value));
        }
    }
}

//! Asks git about its configuration. One listing answers most questions. A step of a task asks many times, so an
//! answer is used again for as long as the files that it came from hold the same text.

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

/// Holds git's settings in the order in which it reads them.
pub struct Settings(Vec<Setting>);

pub struct Setting {
    /// The section and the name are in lower case.
    pub key: String,
    /// A key without a value counts as true.
    pub value: Option<String>,
}

impl Setting {
    /// Tells whether the key is `section.SOMETHING.name`, for one of these names.
    pub fn is_below(&self, section: &str, names: &[&str]) -> bool {
        let parts =
            self.key.split_once('.').and_then(|(outer, rest)| Some((outer, rest.rsplit_once('.')?.1)));
        parts.is_some_and(|(outer, name)| outer == section && names.contains(&name))
    }
}

impl Settings {
    pub const LISTING: [&str; 3] = ["config", "--list", "-z"];

    /// Takes what git prints for [`Self::LISTING`].
    pub fn parse(listing: &str) -> Self {
        let setting = |entry: &str| match entry.split_once('\n') {
            Some((key, value)) => Setting { key: key.to_owned(), value: Some(value.to_owned()) },
            None => Setting { key: entry.to_owned(), value: None },
        };
        Self(listing.split_terminator('\0').map(setting).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.0.iter()
    }

    /// Tells whether any key starts with one of these, which are in lower case.
    pub fn has_any(&self, starts: &[&str]) -> bool {
        self.iter().any(|setting| starts.iter().any(|start| setting.key.starts_with(start)))
    }

    pub fn is_true(&self, key: &str) -> bool {
        // Git refuses a value that is neither true nor false.
        let says_true = |value: &str| git2::Config::parse_bool(value).unwrap_or_default();
        self.last(key).is_some_and(|setting| setting.value.as_deref().is_none_or(says_true))
    }

    /// Tells whether a linked worktree may have other settings than these.
    pub fn may_differ_in_worktrees(&self) -> bool {
        self.has_any(&["extensions.worktreeconfig", "includeif."])
    }

    /// Only the middle part of a key is compared with its case.
    fn last(&self, key: &str) -> Option<&Setting> {
        let middle = key.find('.')?..key.rfind('.')?;
        let is_it = |setting: &&Setting| {
            setting.key.eq_ignore_ascii_case(key) && setting.key[middle.clone()] == key[middle.clone()]
        };
        self.0.iter().rfind(is_it)
    }
}

impl Repository {
    /// A configuration that git cannot read has no settings here, and fails the next command.
    pub fn settings(&self) -> Settings {
        Settings::parse(&self.configured(&Settings::LISTING).unwrap_or_default())
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        Some(self.settings().last(key)?.value.clone().unwrap_or_default())
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.settings().is_true(key)
    }

    pub fn has_remote(&self) -> bool {
        self.settings().iter().any(|setting| setting.is_below("remote", &["url", "pushurl", "fetch"]))
    }

    pub fn signs_commits(&self) -> bool {
        self.is_set("commit.gpgSign")
    }

    pub fn hooks_dir(&self) -> Result<PathBuf> {
        if self.setting("core.hooksPath").is_none() {
            return Ok(self.common_dir.join("hooks"));
        }
        Ok(self.root.join(self.configured_text(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// Tells whether git would run a hook whenever a ref changes.
    pub(super) fn has_ref_hook(&self) -> bool {
        self.hooks_dir().map_or(true, |folder| folder.join("reference-transaction").exists())
    }

    /// Works as [`Self::configured`] does, where no answer is an error.
    pub(super) fn configured_text(&self, arguments: &[&str]) -> Result<String> {
        self.configured(arguments).map_or_else(|| self.git().args(arguments).text(), Ok)
    }

    /// Asks a question whose answer depends on nothing but the configuration. Returns `None` if git says no.
    fn configured(&self, arguments: &[&str]) -> Option<String> {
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
    fn the_listing_answers_as_git_config_does() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::create(folder.path()).unwrap();
        let text =
            "[Test]\nBare\nEmpty =\nTwice = on\ntwice = 0\nnumber = 2\n[test \"A.b\"]\nlines = \"1\\n2\"\n";
        let file = repository.common_dir.join("config");
        fs::write(&file, fs::read_to_string(&file).unwrap() + text).unwrap();
        for name in ["bare", "EMPTY", "twice", "number", "A.b.Lines", "a.b.lines", "missing"] {
            let key = format!("test.{name}");
            let ask = |how: &[&str]| repository.git().args(["config"]).args(how).args([&key]).answer();
            assert_eq!(repository.setting(&key), ask(&[]), "{key}");
            assert_eq!(repository.is_set(&key), ask(&["--type=bool"]).as_deref() == Some("true"), "{key}");
        }
    }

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

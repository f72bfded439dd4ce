//! Checks out a worktree's submodules, each as a repository of its own that shares nothing with the PM's.
//!
//! Git is run in such a repository only while it is being made, since its settings are the agent's afterwards.
//! It is cloned from the main checkout's submodule, or else from the address that the target names: a task's own
//! `.gitmodules` must not choose where the PM's login is sent.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::safety::NO_HOOKS;
use super::{Worktree, escaped};
use crate::board::RepoPath;
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::git::{Git, ObjectId};
use crate::phrase::{Phrase, phrase};
use crate::store::unversioned::{read_json, write_json};
use crate::store::{Store, StoreFolder};

const RECORD_FILE: &str = "helmroom-submodules.json";
/// Repositories can name each other as submodules without end.
const MOST_LEVELS: usize = 8;

/// Says what helmroom checked out. A submodule whose checkout was cut short has `None` in place of this.
#[derive(Serialize, Deserialize)]
struct CheckedOut {
    commit: ObjectId,
    /// This git directory, which no agent can write, has the commit.
    source: PathBuf,
    /// Any commit or stash adds to this number of files of objects.
    object_files: usize,
}

type Records = BTreeMap<RepoPath, Option<CheckedOut>>;

/// Describes the repository that a submodule belongs to.
struct Parent {
    git_dir: PathBuf,
    /// The `.gitmodules` of this commit is believed.
    commit: ObjectId,
    path: RepoPath,
    /// Relative addresses start from this one.
    url: String,
    level: usize,
}

fn git_at(git_dir: &Path) -> Git {
    Git::new(git_dir).args(["-c", NO_HOOKS, "--git-dir=.", "--work-tree=."])
}

/// Returns the path and commit of each submodule in the output of `ls-files --stage` or `ls-tree`.
fn gitlinks(listing: Git) -> Result<Vec<(RepoPath, ObjectId)>> {
    let link = |entry: &str| {
        let (about, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.into(), about.trim_start_matches("commit ").split(' ').next()?.into()))
    };
    Ok(listing.text()?.split('\0').filter_map(link).collect())
}

/// Returns the keys and values of a commit's `.gitmodules`. Git gives no answer if it has none.
fn declared(git: Git, commit: &str) -> Vec<(String, String)> {
    let listing = git.args(["config", "-z", "--list", "--blob", &format!("{commit}:.gitmodules")]).answer();
    let pair = |entry: &str| entry.split_once('\n').map(|(key, value)| (key.to_owned(), value.to_owned()));
    listing.unwrap_or_default().split('\0').filter_map(pair).collect()
}

impl Parent {
    /// Returns the submodule's address, unless the project has turned the submodule off.
    fn url_of(&self, path: &RepoPath) -> Option<String> {
        let declared = declared(git_at(&self.git_dir), self.commit.as_str());
        let mut named = declared.iter().filter(|(_, value)| value == path.as_str());
        let section = named.find_map(|(key, _)| key.strip_suffix(".path"))?;
        let setting = |name: &str| {
            let key = format!("{section}.{name}");
            let own = git_at(&self.git_dir).args(["config", "--get", "--", &key]).answer();
            own.or_else(|| Some(declared.iter().find(|(known, _)| *known == key)?.1.clone()))
        };
        let is_off = setting("update").is_some_and(|how| how == "none")
            || setting("active").is_some_and(|is| is == "false");
        setting("url").filter(|_| !is_off).map(|url| resolved(&self.url, &url))
    }
}

/// Resolves an address that starts with `./` or `../`.
fn resolved(base: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut separator) = (base.trim_end_matches('/'), "/");
    let mut rest = url.trim_start_matches("./");
    while let (Some(after), Some(end)) = (rest.strip_prefix("../"), base.rfind(['/', ':'])) {
        (base, separator, rest) = (&base[..end], &base[end..=end], after);
    }
    format!("{base}{separator}{rest}")
}

impl Worktree {
    /// Brings each submodule to its commit, unless it holds work. Returns a note on each that could not be.
    pub(super) fn check_out_submodules(&self, target: &ObjectId) -> Result<Vec<Phrase>> {
        let repository = &self.repository;
        if !self.path.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let url =
            repository.setting("remote.origin.url").unwrap_or_else(|| repository.root.display().to_string());
        let parent = Parent {
            git_dir: repository.common_dir.clone(),
            commit: target.clone(),
            path: "".into(),
            url,
            level: 0,
        };
        let (mut records, mut notes) = (self.submodule_records(), Vec::new());
        for (path, commit) in self.submodules()? {
            let is_ours = match records.get(&path) {
                _ if files::entries(&self.path.join(path.as_str())).is_empty() => true,
                Some(Some(done)) => done.commit != commit && !self.holds_work(&path, &records)?,
                Some(None) => true,
                None => false,
            };
            if !is_ours {
                continue;
            }
            records.retain(|known, _| !known.is_within(&path));
            records.insert(path.clone(), None);
            write_json(&self.git_dir.join(RECORD_FILE), &records)?;
            self.empty_folder(&path)?;
            if let Err(error) = self.check_out(&parent, &path, &commit, &mut records) {
                error.log(&format!("checking out the submodule {path}"));
                self.empty_folder(&path)?;
                records.retain(|known, _| !known.is_within(&path));
                let Phrase { english, chinese } = &error.cause;
                notes.push(phrase!(
                    "the submodule {path} is empty: {english}",
                    "子模块 {path} 为空：{chinese}"
                ));
            }
            write_json(&self.git_dir.join(RECORD_FILE), &records)?;
        }
        Ok(notes)
    }

    fn check_out(
        &self,
        parent: &Parent,
        name: &RepoPath,
        commit: &ObjectId,
        records: &mut Records,
    ) -> Result<()> {
        let path = parent.path.join(name.as_str());
        let url = parent.url_of(name);
        let source = match self.source_of(&path, url.as_deref(), commit)? {
            Some(source) if self.make_folder(&path)? => source,
            // A nested submodule that is turned off is no reason to go without its parent.
            _ if parent.level > 0 => return Ok(()),
            _ => {
                return Err(Error::failed(phrase!(
                    "the main checkout lacks its commit, and the target does not ask for it to be fetched",
                    "主检出目录没有它的提交，目标分支也未要求获取它"
                )));
            }
        };
        let folder = self.path.join(path.as_str());
        let git = || Git::new(&folder).args(["-c", NO_HOOKS, "-c", "submodule.recurse=false"]);
        // Through a hard link, an agent could change the source's objects.
        let clone = [
            "-c",
            "protocol.file.allow=always",
            "clone",
            "--quiet",
            "--no-checkout",
            "--no-hardlinks",
            "--dissociate",
        ];
        git().args(clone).args(["--"]).args([&source]).args(["."]).bytes()?;
        git().args(["checkout", "--quiet", "--detach", commit.as_str()]).bytes()?;
        let object_files = self.object_files(&path);
        records.insert(
            path.clone(),
            Some(CheckedOut { commit: commit.clone(), source: source.clone(), object_files }),
        );
        let nested = gitlinks(git_at(&source).args(["ls-tree", "-r", "-z", commit.as_str()]))?;
        let parent = Parent {
            git_dir: source,
            commit: commit.clone(),
            path,
            url: url.unwrap_or_default(),
            level: parent.level + 1,
        };
        for (name, commit) in nested.iter().filter(|_| parent.level < MOST_LEVELS) {
            self.check_out(&parent, name, commit, records)?;
        }
        Ok(())
    }

    /// Returns a git directory that has the commit: the main checkout's, or else one fetched from `url`.
    fn source_of(&self, path: &RepoPath, url: Option<&str>, commit: &ObjectId) -> Result<Option<PathBuf>> {
        let has_commit = |git_dir: &PathBuf| {
            git_dir.exists() && git_at(git_dir).args(["cat-file", "-e", commit.as_str()]).answer().is_some()
        };
        let in_main = self.repository.path(path).join(".git");
        let own = self.repository.git().args(["rev-parse", "--resolve-git-dir"]).args([in_main]).answer();
        // A task can call any path a submodule, and must not be given some other repository of the PM's.
        let is_submodule =
            |git_dir: &PathBuf| url.is_some() || git_dir.starts_with(self.repository.git_dir.join("modules"));
        if let Some(own) =
            own.and_then(|own| Path::new(&own).canonicalize().ok()).filter(is_submodule).filter(has_commit)
        {
            return Ok(Some(own));
        }
        let Some(url) = url else { return Ok(None) };
        let mirrors = Store::of(&self.repository).create(StoreFolder::Submodules)?;
        let _lock = crate::store::lock_folder(&mirrors)?;
        let mirror = mirrors.join(escaped(path.as_str()));
        if !mirror.join("HEAD").exists() {
            self.repository
                .git()
                .args(["init", "--quiet", "--bare", "--template="])
                .args([&mirror])
                .bytes()?;
        }
        // Some servers give a commit only through a branch, and some commits are on none.
        let by_name =
            ["+refs/heads/*:refs/heads/*".to_owned(), format!("{commit}:refs/tags/helmroom/{commit}")];
        for wanted in by_name.iter().filter(|_| !has_commit(&mirror)) {
            // This variable gives the address the limits that git puts on those from `.gitmodules`.
            let git = Git::new(&mirror).variable("GIT_PROTOCOL_FROM_USER", "0").args([
                "-c",
                NO_HOOKS,
                "--git-dir=.",
            ]);
            git.args(["fetch", "--quiet", "--no-recurse-submodules", "--", url, wanted]).bytes()?;
        }
        Ok(Some(mirror))
    }

    /// Returns the submodules with commits or files that are nowhere else, or that helmroom did not check out.
    pub fn submodules_with_work(&self) -> Result<Vec<RepoPath>> {
        let (records, mut found) = (self.submodule_records(), Vec::new());
        for (path, _) in self.submodules()? {
            if !files::entries(&self.path.join(path.as_str())).is_empty()
                && self.holds_work(&path, &records)?
            {
                found.push(path);
            }
        }
        Ok(found)
    }

    fn holds_work(&self, submodule: &RepoPath, records: &Records) -> Result<bool> {
        for (path, record) in records.iter().filter(|(path, _)| path.is_within(submodule)) {
            let (Some(done), folder) = (record, self.path.join(path.as_str())) else { continue };
            if !folder.canonicalize().is_ok_and(|real| real == folder)
                || !done.source.exists()
                || self.object_files(path) != done.object_files
            {
                return Ok(true);
            }
            let scratch = tempfile::tempdir_in(&self.git_dir).about(&self.git_dir)?;
            let git = || {
                let git =
                    Git::new(&folder).index(&scratch.path().join("index")).args(self.safety_arguments());
                git.args(["--work-tree=.", "--git-dir"]).args([&done.source])
            };
            git().args(["read-tree", done.commit.as_str()]).bytes()?;
            let changed = git().args(["diff", "--name-only", "--ignore-submodules=all"]).bytes()?;
            let new = git().args(["ls-files", "--others", "--exclude-standard"]).bytes()?;
            if !changed.is_empty() || !new.is_empty() {
                return Ok(true);
            }
        }
        Ok(!records.contains_key(submodule))
    }

    /// Empties every submodule's folder, which `git clean` leaves alone.
    pub(super) fn empty_submodules(&self) -> Result<()> {
        for (path, _) in self.submodules()? {
            self.empty_folder(&path)?;
        }
        let (record, modules) = (self.git_dir.join(RECORD_FILE), self.git_dir.join("modules"));
        files::unless_missing(fs::remove_file(&record)).about(&record)?;
        files::remove_tree(&modules).about(&modules)
    }

    /// Returns the settings with which `git submodule update --init` finds that it has none to write.
    pub(super) fn submodule_settings(&self) -> Vec<String> {
        if !self.path.join(".gitmodules").exists() {
            return Vec::new();
        }
        let mut declared = declared(self.git(), "HEAD");
        declared.retain(|(key, _)| {
            key.starts_with("submodule.") && (key.ends_with(".url") || key.ends_with(".update"))
        });
        let settings = declared.into_iter().map(|(key, value)| format!("{key}\n{value}"));
        settings.chain(["submodule.active\n.".to_owned()]).collect()
    }

    pub(super) fn submodules(&self) -> Result<Vec<(RepoPath, ObjectId)>> {
        // git2 cannot read every kind of index, and git is asked then.
        let Ok(index) = git2::Index::open(&self.git_dir.join("index")) else {
            return gitlinks(self.git().args(["ls-files", "--stage", "-z"]));
        };
        let links = index.iter().filter(|entry| entry.mode == 0o160000);
        Ok(links
            .map(|link| (String::from_utf8_lossy(&link.path).as_ref().into(), link.id.to_string().into()))
            .collect())
    }

    fn submodule_records(&self) -> Records {
        read_json(&self.git_dir.join(RECORD_FILE)).unwrap_or_default()
    }

    fn empty_folder(&self, path: &RepoPath) -> Result<()> {
        let folder = self.path.join(path.as_str());
        if !self.make_folder(path)? {
            return Ok(());
        }
        files::remove_tree(&folder).and_then(|()| fs::create_dir(&folder)).about(&folder)
    }

    fn object_files(&self, path: &RepoPath) -> usize {
        let entries = walkdir::WalkDir::new(self.path.join(path.as_str()).join(".git/objects")).into_iter();
        entries.flatten().filter(|entry| entry.file_type().is_file()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::resolved;

    #[test]
    fn a_relative_address_starts_from_the_parents() {
        assert_eq!(
            resolved("https://example.com/team/app.git/", "../lib.git"),
            "https://example.com/team/lib.git"
        );
        assert_eq!(resolved("git@example.com:team/app", "../../other/lib"), "git@example.com:other/lib");
        assert_eq!(resolved("/srv/app", "./lib"), "/srv/app/lib");
        assert_eq!(resolved("/srv/app", "https://example.com/lib"), "https://example.com/lib");
    }
}

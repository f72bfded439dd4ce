//! The git directory that a sandbox has in place of the real one.
//!
//! Git cannot commit without writing next to every other branch and object, so no set of mounts would do. A
//! private git directory borrows the real objects and has a copy of the refs. Only the run's own branch is
//! published, by a git that reads nothing from it but objects, and checks those.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::fs::OFlags;

use super::{SAVED, Worktree, lfs};
use crate::board::RoleName;
use crate::commit_id;
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::git::{LOCAL_BRANCHES, ObjectId, REMOTE_BRANCHES, Repository, Setting, Settings};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::runtime::subprocess::wait_within;
use crate::store::Store;
use crate::store::private_git::{PrivateGitFolder, PublishState};

/// These settings decide what a commit holds, as do those that start with [`SETTING_GROUPS`]. Remotes and
/// credentials stay outside.
const SETTINGS: [&str; 11] = [
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.quotepath",
    "core.hookspath",
];
const SETTING_GROUPS: [&str; 3] = ["filter.", "merge.", "core.sparsecheckout"];
/// These files are copied from the worktree's own git directory.
const COPIED_FILES: [&str; 7] = [
    "index",
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "info/sparse-checkout",
];
const PUBLISH_INTERVAL: Duration = Duration::from_millis(200);
/// A named pipe in place of an object would keep git waiting for ever.
const PACK_TIMEOUT: Duration = Duration::from_mins(2);

pub struct PrivateGitDir {
    pub folder: PrivateGitFolder,
    pub repository: Repository,
    pub worktree: Worktree,
    /// The launcher and the keeper share this lock, so a folder without one is left over from a crash.
    _shared_lock: File,
    publishing: Mutex<()>,
}

impl PrivateGitDir {
    pub fn create(
        repository: &Repository,
        worktree: &Worktree,
        name: &str,
        role: Option<&RoleName>,
        may_commit: bool,
    ) -> Result<Self> {
        let _open = repository.keep_open();
        let (folder, tip) = (PrivateGitFolder::of_run(&Store::of(repository), name), worktree.tip()?);
        let lock = create_locked(&folder)?;
        let private_git = Self::new(repository, worktree.clone(), folder, lock);
        let branch = Some(worktree.branch.clone()).filter(|branch| may_commit && !branch.is_empty());
        private_git.populate(&tip, role)?;
        let state =
            PublishState { worktree: worktree.path.clone(), branch, published: tip, attempted: Vec::new() };
        private_git.folder.save_state(&state)?;
        Ok(private_git)
    }

    /// Opens, for the keeper, the directory that its launcher made. Returns `None` if the worktree is gone.
    pub fn join(root: &Path, folder: PrivateGitFolder) -> Result<Option<Self>> {
        let lock = lock_shared(&folder)?;
        let repository = Repository::of_checkout(root)?;
        Ok(Self::worktree_of(&repository, &folder)
            .map(|worktree| Self::new(&repository, worktree, folder, lock)))
    }

    pub(super) fn worktree_of(repository: &Repository, folder: &PrivateGitFolder) -> Option<Worktree> {
        Worktree::find(repository, &folder.state()?.worktree)
    }

    pub(super) fn new(
        repository: &Repository,
        worktree: Worktree,
        folder: PrivateGitFolder,
        lock: File,
    ) -> Self {
        Self {
            folder,
            repository: repository.clone(),
            worktree,
            _shared_lock: lock,
            publishing: Mutex::default(),
        }
    }

    /// Returns the branch that the run may move, if there is one.
    pub fn branch(&self) -> Option<String> {
        self.folder.state()?.branch
    }

    fn populate(&self, tip: &ObjectId, role: Option<&RoleName>) -> Result<()> {
        let (worktree, common, git_dir) =
            (&self.worktree, &self.repository.common_dir, self.folder.git_dir());
        let put = |name: &str, text: String| {
            let file = git_dir.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, text))
                .about(&file)
        };
        for folder in ["refs/heads", "refs/tags", "hooks", "info"].map(|name| git_dir.join(name)) {
            fs::create_dir_all(&folder).about(&folder)?;
        }
        let refs = self.repository.ref_tips(&[LOCAL_BRANCHES, REMOTE_BRANCHES, "refs/tags/"])?;
        put("packed-refs", refs.iter().map(|(name, tip)| format!("{tip} {name}\n")).collect())?;
        if worktree.branch.is_empty() {
            put("HEAD", format!("{tip}\n"))?;
        } else {
            put("HEAD", format!("ref: refs/heads/{}\n", worktree.branch))?;
            put(&format!("refs/heads/{}", worktree.branch), format!("{tip}\n"))?;
        }
        put("objects/info/alternates", format!("{}\n", common.join("objects").display()))?;
        put("config", self.settings(tip, role))?;
        let link = self.folder.link_file();
        fs::write(&link, format!("gitdir: {}\n", git_dir.display())).about(&link)?;
        let read = |file: &Path| files::text_if_present(file).unwrap_or_default();
        let ignored = worktree.ignore_file().map_or_else(|| worktree.global_ignores(), |file| read(&file));
        put("info/exclude", format!("{ignored}\n{}", read(&common.join("info/exclude"))))?;
        let entries = files::entries(&worktree.git_dir);
        let split = entries.iter().filter_map(|entry| Some(entry.file_name()?.to_str()?.to_owned()));
        let own = COPIED_FILES
            .map(str::to_owned)
            .into_iter()
            .chain(split.filter(|name| name.starts_with("sharedindex.")));
        let shared = ["shallow", "info/attributes"].map(|name| (common, name.to_owned()));
        for (from, name) in own.map(|name| (&worktree.git_dir, name)).chain(shared) {
            copy_if_there(&from.join(&name), &git_dir.join(&name)).about(&from.join(&name))?;
        }
        Ok(())
    }

    fn settings(&self, tip: &ObjectId, role: Option<&RoleName>) -> String {
        let name = role.map_or("helmroom", RoleName::as_str);
        let mut settings = vec![
            "core.bare\nfalse".to_owned(),
            "gc.auto\n0".to_owned(),
            "maintenance.auto\nfalse".to_owned(),
            format!("core.hookspath\n{}", self.repository.common_dir.join("hooks").display()),
            format!("user.name\n{name}"),
            "user.email\nagent@example.invalid".to_owned(),
        ];
        if tip.as_str().len() == 64 {
            settings.extend(
                ["core.repositoryformatversion\n1", "extensions.objectformat\nsha256"].map(String::from),
            );
        } else {
            settings.push("core.repositoryformatversion\n0".to_owned());
        }
        let mut real = self.repository.settings();
        if real.may_differ_in_worktrees() {
            // Git gives no answer if it cannot read them, and then fails the next command.
            let listing = self.worktree.unguarded_git().args(Settings::LISTING).answer();
            real = Settings::parse(&listing.unwrap_or_default());
        }
        let is_copied =
            |key: &str| SETTINGS.contains(&key) || SETTING_GROUPS.iter().any(|it| key.starts_with(it));
        let copy =
            |Setting { key, value }: &Setting| format!("{key}\n{}", value.as_deref().unwrap_or("true"));
        settings.extend(real.iter().filter(|setting| is_copied(&setting.key)).map(copy));
        settings.extend(self.promisor_settings());
        settings.extend(self.worktree.submodule_settings());
        // Only each key's last value is kept, since `git config` refuses to set a key that has several.
        let by_key: BTreeMap<_, _> =
            settings.iter().map(|setting| (setting.lines().next(), setting)).collect();
        by_key.values().filter_map(|setting| config_entry(setting)).collect()
    }

    /// Lets git in a partial clone fetch the objects that it lacks, from a remote that asks for no login.
    fn promisor_settings(&self) -> Vec<String> {
        let repository = &self.repository;
        let mut settings = Vec::new();
        for Setting { key, .. } in
            repository.settings().iter().filter(|it| it.is_below("remote", &["promisor"]))
        {
            let url = repository.setting(&format!("{}url", key.trim_end_matches("promisor")));
            let Some(url) = url.as_deref().and_then(without_login) else { continue };
            let remote = format!("remote.promisor-{}", settings.len());
            let lines = [
                ("url", url.as_str()),
                ("pushurl", "/dev/null"),
                ("promisor", "true"),
                ("partialclonefilter", "blob:none"),
            ];
            settings.extend(lines.map(|(name, value)| format!("{remote}.{name}\n{value}")));
        }
        settings
    }

    /// Publishes each commit as it is made, for as long as this process lives.
    pub fn keep_publishing(&self) {
        let mut tried = None;
        loop {
            let tip = self.branch().and_then(|branch| self.commit_in(&format!("refs/heads/{branch}")));
            if tip != tried {
                self.publish().or_log("publish a sandbox's commits");
                tried = tip;
            }
            std::thread::sleep(PUBLISH_INTERVAL);
        }
    }

    fn commit_in(&self, file: &str) -> Option<ObjectId> {
        commit_in(&self.folder.git_dir().join(file))
    }

    /// Moves the real branch to the private branch's tip.
    pub fn publish(&self) -> Result<()> {
        let _publishing = self.publishing.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(mut state) = self.folder.state() else { return Ok(()) };
        let Some(branch) = state.branch.as_ref().map(|branch| format!("refs/heads/{branch}")) else {
            return Ok(());
        };
        let Some(tip) =
            self.commit_in(&branch).filter(|tip| *tip != state.published || !state.attempted.is_empty())
        else {
            return Ok(());
        };
        copy_objects(&self.repository, &self.folder, &tip)?;
        let now = self.repository.resolve(&branch);
        let git = || self.worktree.git();
        let is_ours = |now: &ObjectId| *now == state.published || state.attempted.contains(now);
        if now.as_ref().is_some_and(|now| !is_ours(now) && !self.repository.contains(&tip, now)) {
            let saved = format!("{SAVED}/{}", self.folder.0.file_name().unwrap_or_default().display());
            git().args(["update-ref", &saved, tip.as_str()]).bytes()?;
            return Err(Error::refused(phrase!(
                "{branch} was moved while the agent worked on it; the agent's commits are in {saved}",
                "agent 工作期间 {branch} 被改动过；它的提交保存在 {saved}"
            )));
        }
        state.attempted.push(tip.clone());
        self.folder.save_state(&state)?;
        let old = now.as_ref().map_or("", ObjectId::as_str);
        git().args(["update-ref", "-m", "commit in a sandbox", &branch, tip.as_str(), old]).bytes()?;
        git().args(["reset", "--quiet"]).bytes()?;
        self.folder.save_state(&PublishState { published: tip, attempted: Vec::new(), ..state })
    }

    /// Publishes a last time and removes the directory. What cannot be published is still in the worktree's
    /// files.
    pub fn close(self) -> Result<()> {
        if self.branch().is_some() {
            self.worktree.remove_abandoned_locks();
            // The end of a run kills the keeper's own git too, perhaps while it copies these for the last commit.
            lfs::copy_objects(&self.repository, &self.folder.git_dir())
                .or_log("take LFS files out of a sandbox");
        }
        let published = self.publish().and_then(|()| self.publish_merge_state());
        if published.as_ref().err().is_none_or(|error| error.kind == crate::error::ErrorKind::Refused) {
            self.folder.remove().or_log("remove a sandbox's git directory");
        }
        published
    }

    /// Begins or abandons a merge in the real worktree, if the agent did so in the sandbox.
    fn publish_merge_state(&self) -> Result<()> {
        if self.branch().is_none() {
            return Ok(());
        }
        let real = self.worktree.git_dir.join("MERGE_HEAD");
        match self.commit_in("MERGE_HEAD").and_then(|other| self.repository.resolve(other.as_str())) {
            Some(other) => fs::write(&real, format!("{other}\n")).about(&real),
            None if real.exists() => self.worktree.git().args(["reset", "--quiet"]).bytes().map(drop),
            None => Ok(()),
        }
    }
}

/// Returns the commit that a file names, if any. The file is the agent's, and may be a link, a pipe or
/// huge.
pub(super) fn commit_in(file: &Path) -> Option<ObjectId> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(file).ok()?;
    let text = io::read_to_string(file.take(100)).ok()?;
    let id = text.trim_end();
    commit_id::is_whole(id).then(|| id.into())
}

pub(super) fn copy_objects(repository: &Repository, folder: &PrivateGitFolder, tip: &ObjectId) -> Result<()> {
    // Git stores the files that are still in the worktree in any case.
    lfs::copy_objects(repository, &folder.git_dir()).or_log("take LFS files out of a sandbox");
    let file = || tempfile::tempfile_in(&folder.0).about(&folder.0);
    let (mut wanted, mut pack) = (file()?, file()?);
    let known = repository.git().args(["rev-parse", "--not", "--branches"]).text()?;
    io::Write::write_all(&mut wanted, format!("{tip}\n{known}").as_bytes()).about(&folder.0)?;
    wanted.rewind().about(&folder.0)?;
    let borrowed =
        folder.git_dir().join("objects").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let mut packer = repository.git().args(["pack-objects", "--quiet", "--revs", "--stdout"]).into_command();
    packer.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{borrowed}\"")).stderr(Stdio::null());
    let packer = packer.stdin(wanted).stdout(pack.try_clone().about(&folder.0)?).spawn();
    wait_within(&mut packer.about(Path::new("git"))?, PACK_TIMEOUT);
    pack.rewind().about(&folder.0)?;
    unpack_untrusted(repository, pack, tip, |why| {
        let tip = tip.short();
        Error::refused(phrase!(
            "the commit {tip} cannot be taken out of the sandbox: {why}",
            "无法从沙箱中取出提交 {tip}：{why}"
        ))
    })
}

/// Checks and stores the objects of a pack. Unless the commit `tip` is whole then, `refusal` is told what git said.
pub fn unpack_untrusted(
    repository: &Repository,
    pack: File,
    tip: &ObjectId,
    refusal: impl Fn(&str) -> Error,
) -> Result<()> {
    // Each object gets the name that its content gives it, and none that is there is replaced.
    let mut unpacker = repository.git().args(["unpack-objects", "-q", "--strict"]).into_command();
    let stderr = unpacker.stdin(pack).output().about(Path::new("git"))?.stderr;
    let whole = ["rev-list", "--quiet", "--objects", &format!("{tip}^{{commit}}"), "--not", "--branches"];
    let checked = repository.git().args(whole).bytes();
    checked.map(drop).map_err(|source| refusal(String::from_utf8_lossy(&stderr).trim()).caused_by(source))
}

/// Tries again if the new folder is taken for a leftover and removed before it is locked.
fn create_locked(folder: &PrivateGitFolder) -> Result<File> {
    loop {
        fs::create_dir_all(&folder.0).about(&folder.0)?;
        let lock = lock_shared(folder);
        if folder.0.exists() {
            return lock;
        }
    }
}

fn lock_shared(folder: &PrivateGitFolder) -> Result<File> {
    File::open(&folder.0).and_then(|lock| lock.lock_shared().map(|()| lock)).about(&folder.0)
}

/// Keeps the file's time, by which git tells whether a file changed just after the index did.
fn copy_if_there(from: &Path, to: &Path) -> io::Result<()> {
    let Some(found) = files::unless_missing(from.metadata())? else { return Ok(()) };
    fs::copy(from, to)?;
    File::options().append(true).open(to)?.set_modified(found.modified()?)
}

/// Turns an entry of `git config -z` (`section.subsection.key`, a line end and the value) into the form of a
/// configuration file.
fn config_entry(setting: &str) -> Option<String> {
    let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
    let (section, name) = key.rsplit_once('.')?;
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let section = section
        .split_once('.')
        .map_or(section.to_owned(), |(outer, inner)| format!("{outer} {}", quoted(inner)));
    Some(format!("[{section}]\n\t{name} = {}\n", quoted(value)))
}

/// Returns `None` for an address with a query, which may hold a token.
fn without_login(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").filter(|_| !url.contains('?'))?;
    let (authority, path) = rest.split_once('/')?;
    Some(format!("{scheme}://{}/{path}", authority.rsplit('@').next()?))
}

//! The git directory that a sandbox has in place of the real one.
//!
//! Git cannot commit without writing next to every other branch and object, so no set of mounts
//! would do. A private_git borrows the real objects and has a copy of the refs. Only its own branch is
//! carried over, by a git that reads nothing of it but objects, and checks those.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::{SAVED, Worktree};
use crate::board::RoleName;
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Repository};
use crate::phrase::phrase;
use crate::runtime::subprocess::wait_within;
use crate::store::unversioned::{read_json, write_json};
use crate::store::{Store, StoreFolder};

/// The settings that decide what a commit holds. Remotes and credentials stay outside.
const SETTINGS: &str = r"^(user\.(name|email)|(filter|merge)\..*|core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|quotepath|hookspath|sparsecheckout.*))$";
/// From the worktree's own git directory.
const STATE: [&str; 7] = [
    "index",
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "info/sparse-checkout",
];
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);
/// A named pipe in place of an object would keep git waiting for ever.
const PACK_PATIENCE: Duration = Duration::from_mins(2);

pub struct PrivateGitDir {
    pub folder: PathBuf,
    pub repository: Repository,
    pub worktree: Worktree,
    /// Shared by the launcher and the keeper. A private_git that nobody holds is left over from a crash.
    _hold: File,
    publishing: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    worktree: PathBuf,
    /// `None` where no branch may move.
    branch: Option<String>,
    /// The private_git's tip when it was last carried over.
    published: ObjectId,
    /// The tips tried since. The end of the run ends that git too, before or after it moves the branch.
    #[serde(default)]
    attempted: Vec<ObjectId>,
}

fn shadows(repository: &Repository) -> PathBuf {
    Store::of(repository).subfolder(StoreFolder::Shadows)
}

impl PrivateGitDir {
    pub fn create(
        repository: &Repository,
        worktree: &Worktree,
        name: &str,
        role: Option<&RoleName>,
        may_commit: bool,
    ) -> Result<Self> {
        let (folder, tip) = (shadows(repository).join(name), worktree.tip()?);
        let hold = fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).about(&folder)?;
        hold.lock_shared().about(&folder)?;
        let private_git = Self::held(repository, worktree.clone(), folder, hold);
        let branch = Some(worktree.branch.clone()).filter(|branch| may_commit && !branch.is_empty());
        private_git.furnish(&tip, role)?;
        write_json(
            &private_git.note_file(),
            &Note { worktree: worktree.path.clone(), branch, published: tip, attempted: Vec::new() },
        )?;
        Ok(private_git)
    }

    /// For the keeper, whose launcher made it.
    pub fn join(root: &Path, folder: &Path) -> Option<Self> {
        let hold = File::open(folder).ok().filter(|hold| hold.lock_shared().is_ok())?;
        Self::reopen(&Repository::discover(root).ok()?, folder, hold)
    }

    /// Carries over what runs committed just before a crash.
    pub fn collect_leftovers(repository: &Repository) {
        for folder in
            fs::read_dir(shadows(repository)).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            // Without a note it is still being made.
            let hold = File::open(&folder).ok().filter(|_| folder.join("note.json").exists());
            let hold = hold.filter(|hold| hold.try_lock().is_ok());
            let _ = hold.and_then(|hold| Self::reopen(repository, &folder, hold)).map(Self::close);
        }
    }

    fn reopen(repository: &Repository, folder: &Path, hold: File) -> Option<Self> {
        let note: Note = read_json(&folder.join("note.json"))?;
        Some(Self::held(repository, Worktree::find(repository, &note.worktree)?, folder.to_owned(), hold))
    }

    fn held(repository: &Repository, worktree: Worktree, folder: PathBuf, hold: File) -> Self {
        Self { folder, repository: repository.clone(), worktree, _hold: hold, publishing: Mutex::default() }
    }

    /// Returns the branch that the run may move, if there is one.
    pub fn branch(&self) -> Option<String> {
        self.note()?.branch
    }

    pub fn link_file(&self) -> PathBuf {
        self.folder.join("link")
    }

    pub fn git_dir(&self) -> PathBuf {
        self.folder.join("git")
    }

    fn note_file(&self) -> PathBuf {
        self.folder.join("note.json")
    }

    fn note(&self) -> Option<Note> {
        read_json(&self.note_file())
    }

    fn furnish(&self, tip: &ObjectId, role: Option<&RoleName>) -> Result<()> {
        let (worktree, common, git_dir) = (&self.worktree, &self.repository.common_dir, self.git_dir());
        let put = |name: &str, text: String| {
            let file = git_dir.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, text))
                .about(&file)
        };
        for folder in ["refs/heads", "refs/tags", "hooks", "info"].map(|name| git_dir.join(name)) {
            fs::create_dir_all(&folder).about(&folder)?;
        }
        let listing =
            ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
        put("packed-refs", String::from_utf8_lossy(&self.repository.git().args(listing).bytes()?).into())?;
        if worktree.branch.is_empty() {
            put("HEAD", format!("{tip}\n"))?;
        } else {
            put("HEAD", format!("ref: refs/heads/{}\n", worktree.branch))?;
            put(&format!("refs/heads/{}", worktree.branch), format!("{tip}\n"))?;
        }
        put("objects/info/alternates", format!("{}\n", common.join("objects").display()))?;
        put("config", self.settings(tip, role))?;
        put("../link", format!("gitdir: {}\n", git_dir.display()))?;
        let read = |file: &Path| fs::read_to_string(file).unwrap_or_default();
        let ignored = worktree.ignore_file().map_or_else(|| worktree.users_ignores(), |file| read(&file));
        put("info/exclude", format!("{ignored}\n{}", read(&common.join("info/exclude"))))?;
        let names = fs::read_dir(&worktree.git_dir).into_iter().flatten().flatten();
        let split = names.filter_map(|entry| entry.file_name().into_string().ok());
        let own =
            STATE.map(str::to_owned).into_iter().chain(split.filter(|name| name.starts_with("sharedindex.")));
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
        let real = self.worktree.plain_git().args(["config", "-z", "--get-regexp", SETTINGS]).answer();
        settings.extend(real.unwrap_or_default().split_terminator('\0').map(str::to_owned));
        settings.iter().filter_map(|setting| config_entry(setting)).collect()
    }

    /// Publishes each commit as it is made, for as long as this process lives.
    pub fn follow(&self) {
        let mut tried = None;
        loop {
            let tip = self.note().and_then(|note| self.commit_in(&format!("refs/heads/{}", note.branch?)));
            if tip != tried {
                let _ = self.publish();
                tried = tip;
            }
            std::thread::sleep(FOLLOW_INTERVAL);
        }
    }

    /// The file is the agent's, and may be a link, a pipe or huge.
    fn commit_in(&self, file: &str) -> Option<ObjectId> {
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        let file = File::options().read(true).custom_flags(flags).open(self.git_dir().join(file)).ok()?;
        let text = io::read_to_string(file.take(100)).ok()?;
        let id = text.trim_end();
        (matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.into())
    }

    /// Moves the real branch to where the private_git's is.
    pub fn publish(&self) -> Result<()> {
        let _turn = self.publishing.lock();
        let Some(mut note) = self.note() else { return Ok(()) };
        let Some(branch) = note.branch.as_ref().map(|branch| format!("refs/heads/{branch}")) else {
            return Ok(());
        };
        let Some(tip) =
            self.commit_in(&branch).filter(|tip| *tip != note.published || !note.attempted.is_empty())
        else {
            return Ok(());
        };
        self.copy_objects(&tip)?;
        let now = self.repository.resolve(&branch);
        let git = || self.worktree.git();
        let is_ours = |now: &ObjectId| *now == note.published || note.attempted.contains(now);
        if now.as_ref().is_some_and(|now| !is_ours(now) && !self.repository.contains(&tip, now)) {
            let saved = format!("{SAVED}/{}", self.folder.file_name().unwrap_or_default().display());
            git().args(["update-ref", &saved, tip.as_str()]).bytes()?;
            return Err(Error::refused(phrase!(
                "{branch} was moved while the agent worked on it; the agent's commits are in {saved}",
                "agent 工作期间 {branch} 被改动过；它的提交保存在 {saved}"
            )));
        }
        note.attempted.push(tip.clone());
        write_json(&self.note_file(), &note)?;
        let old = now.as_ref().map_or("", ObjectId::as_str);
        git().args(["update-ref", "-m", "commit in a sandbox", &branch, tip.as_str(), old]).bytes()?;
        git().args(["reset", "--quiet"]).bytes()?;
        write_json(&self.note_file(), &Note { published: tip, attempted: Vec::new(), ..note })
    }

    fn copy_objects(&self, tip: &ObjectId) -> Result<()> {
        let file = || tempfile::tempfile_in(&self.folder).about(&self.folder);
        let (mut wanted, mut pack) = (file()?, file()?);
        let known = self.repository.git().args(["rev-parse", "--not", "--branches"]).text()?;
        io::Write::write_all(&mut wanted, format!("{tip}\n{known}").as_bytes()).about(&self.folder)?;
        wanted.rewind().about(&self.folder)?;
        let borrowed =
            self.git_dir().join("objects").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        let mut packer =
            self.repository.git().args(["pack-objects", "--quiet", "--revs", "--stdout"]).into_command();
        packer.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{borrowed}\"")).stderr(Stdio::null());
        let packer = packer.stdin(wanted).stdout(pack.try_clone().about(&self.folder)?).spawn();
        wait_within(&mut packer.about(Path::new("git"))?, PACK_PATIENCE);
        pack.rewind().about(&self.folder)?;
        // Each object gets the name that its content gives it, and none that is there is replaced.
        let mut unpacker = self.repository.git().args(["unpack-objects", "-q", "--strict"]).into_command();
        let said = unpacker.stdin(pack).output().about(Path::new("git"))?.stderr;
        let whole = ["rev-list", "--quiet", "--objects", &format!("{tip}^{{commit}}"), "--not", "--branches"];
        self.repository.git().args(whole).bytes().map(drop).map_err(|_| {
            let (tip, said) = (tip.short(), String::from_utf8_lossy(&said));
            let said = said.trim();
            Error::refused(phrase!(
                "the commit {tip} cannot be taken out of the sandbox: {said}",
                "无法从沙箱中取出提交 {tip}：{said}"
            ))
        })
    }

    /// Once the run is over. What cannot be published is still in the worktree's files.
    pub fn close(self) -> Result<()> {
        if self.note().is_some_and(|note| note.branch.is_some()) {
            self.worktree.remove_abandoned_locks();
        }
        let published = self.publish().and_then(|()| self.carry_merge());
        if published.as_ref().err().is_none_or(|error| error.kind == crate::error::ErrorKind::Refused) {
            let _ = fs::remove_file(self.note_file()).and_then(|()| fs::remove_dir_all(&self.folder));
        }
        published
    }

    /// A merge that the agent began or gave up is so outside, too.
    fn carry_merge(&self) -> Result<()> {
        if self.note().is_none_or(|note| note.branch.is_none()) {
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

/// With its time, by which git tells whether a file changed just after the index did.
fn copy_if_there(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(found) = from.metadata() else { return Ok(()) };
    fs::copy(from, to)?;
    File::options().append(true).open(to)?.set_modified(found.modified()?)
}

/// From `section.subsection.key`, a line end and the value, as `git config -z` has them.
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

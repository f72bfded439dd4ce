//! Finds a repository, and answers questions about its state.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::program::{Git, git_failed};
use super::{Head, LOCAL_BRANCHES, ObjectId};
use crate::board::RepoPath;
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;

#[derive(Clone, Debug)]
pub struct Repository {
    /// The main checkout, or the git directory of a bare repository.
    pub root: PathBuf,
    /// The git directory of the checkout at `root`.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    pub is_bare: bool,
    /// This name and time are used for commits, in place of git's own identity and the clock.
    actor: Option<(String, Timestamp)>,
}

/// Git keeps each of these files while the named operation is under way.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

impl Repository {
    /// Finds the repository around `folder`. From a linked worktree, it returns the main checkout.
    pub fn discover(folder: &Path) -> Result<Self> {
        let here = Self::containing(folder)?;
        if here.git_dir == here.common_dir {
            return Ok(here);
        }
        let worktrees = here.git().args(["worktree", "list", "--porcelain"]).text()?;
        let main = worktrees.lines().next().and_then(|line| line.strip_prefix("worktree "));
        let main = main.map(|main| Self::containing(Path::new(main))).transpose()?;
        Ok(main.filter(|main| !main.is_bare).unwrap_or(here))
    }

    /// Works as [`Self::discover`] does, but starts git only where `folder` is in no ordinary main checkout.
    pub fn discover_quickly(folder: &Path) -> Result<Self> {
        let real = folder.canonicalize().about(folder)?;
        let root = real
            .ancestors()
            .find(|root| root.join(".git").exists())
            .ok_or_else(|| not_a_repository(folder))?;
        Self::ordinary(root).map_or_else(|| Self::discover(folder), Ok)
    }

    /// Opens a folder that git has named as a checkout.
    pub fn of_checkout(root: &Path) -> Result<Self> {
        Self::ordinary(root).map_or_else(|| Self::containing(root), Ok)
    }

    fn ordinary(root: &Path) -> Option<Self> {
        let git_dir = Some(root.join(".git")).filter(|it| !it.is_symlink() && it.join("HEAD").is_file())?;
        Some(Self {
            root: root.to_owned(),
            common_dir: git_dir.clone(),
            git_dir,
            is_bare: false,
            actor: None,
        })
    }

    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        match self.direct().and_then(|direct| direct.tree_id(commit)) {
            Some(tree) => Ok(tree),
            None => self.git().args(["rev-parse", &format!("{commit}^{{tree}}")]).text().map(ObjectId::from),
        }
    }

    pub(super) fn is_acting(&self) -> bool {
        self.actor.is_some()
    }

    /// Finds the checkout that holds `folder`, even if it is a linked worktree.
    pub fn containing(folder: &Path) -> Result<Self> {
        std::fs::read_dir(folder).about(folder)?;
        let questions = ["--is-bare-repository", "--git-dir", "--git-common-dir", "--show-toplevel"];
        let output =
            Git::new(folder).args(["rev-parse", "--path-format=absolute"]).args(questions).output()?;
        let answers = String::from_utf8_lossy(&output.stdout);
        let (root, git_dir, common_dir, is_bare) = match answers.lines().collect::<Vec<_>>()[..] {
            ["true", git_dir, common_dir, ..] => (git_dir, git_dir, common_dir, true),
            [_, git_dir, common_dir, root] => (root, git_dir, common_dir, false),
            _ if output.stderr.starts_with(b"fatal: not a git repository") => {
                return Err(not_a_repository(folder));
            }
            _ => return Err(git_failed(&output.stderr)),
        };
        Ok(Self {
            root: root.into(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            is_bare,
            actor: None,
        })
    }

    pub fn create(folder: &Path) -> Result<Self> {
        Git::new(folder).args(["init", "--quiet", "--initial-branch=main", "--template="]).bytes()?;
        Self::containing(folder)
    }

    pub fn git(&self) -> Git {
        let git = Git::new(&self.root);
        match &self.actor {
            Some((name, at)) => git.identity(name, *at),
            None => git,
        }
    }

    /// Returns a copy that commits under this name and time, to make a history that lies in the
    /// past.
    pub fn acting_as(&self, name: &str, at: Timestamp) -> Self {
        Self { actor: Some((name.to_owned(), at)), ..self.clone() }
    }

    pub fn now(&self) -> Timestamp {
        self.actor.as_ref().map_or_else(Timestamp::now, |(_, at)| *at)
    }

    pub fn path(&self, file: &RepoPath) -> PathBuf {
        self.root.join(file.as_str())
    }

    /// Returns `None` for a path outside the checkout.
    pub fn relative(&self, path: &Path) -> Option<RepoPath> {
        path.strip_prefix(&self.root).ok()?.to_str().map(RepoPath::from)
    }

    pub fn resolve(&self, revision: &str) -> Option<ObjectId> {
        if let Some(commit) = self.direct().and_then(|direct| direct.resolve(revision)) {
            return Some(commit);
        }
        let commit = format!("{revision}^{{commit}}");
        let id = self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options", &commit]).answer();
        id.map(ObjectId::from)
    }

    /// Returns `None` before the first commit.
    pub fn head(&self) -> Option<ObjectId> {
        self.direct_for_refs().and_then(|direct| direct.resolve("HEAD")).or_else(|| self.resolve("HEAD"))
    }

    /// Returns `None` on a detached HEAD.
    pub fn current_branch(&self) -> Option<String> {
        if let Some(head) = Head::read(&self.git_dir) {
            return head.branch();
        }
        let name = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        name.strip_prefix(LOCAL_BRANCHES).map(str::to_owned)
    }

    pub fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Option<ObjectId> {
        if let Some(base) = self.direct().and_then(|direct| direct.merge_base(one.as_str(), other.as_str())) {
            return Some(base);
        }
        self.git().args(["merge-base", one.as_str(), other.as_str()]).answer().map(ObjectId::from)
    }

    /// Returns the oldest commit in the history of `tip`.
    pub fn root_of(&self, tip: &ObjectId) -> Option<ObjectId> {
        self.git()
            .args(["rev-list", "--max-parents=0", tip.as_str()])
            .answer()?
            .lines()
            .last()
            .map(ObjectId::from)
    }

    pub fn contains(&self, tip: &ObjectId, commit: &ObjectId) -> bool {
        if let Some(contains) = self.direct().and_then(|direct| direct.contains(tip, commit)) {
            return contains;
        }
        self.git().args(["merge-base", "--is-ancestor", commit.as_str(), tip.as_str()]).answer().is_some()
    }

    pub fn operation_in_progress(&self) -> Option<&'static str> {
        OPERATIONS.iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, name)| *name)
    }

    pub fn check_no_operation(&self) -> Result<()> {
        self.operation_in_progress().map_or(Ok(()), |operation| {
            Err(Error::failed(phrase!("a {operation} is in progress", "{operation} 尚未结束")))
        })
    }

    /// Whether git would take this file: it is not ignored, and not inside a submodule.
    pub fn would_track(&self, file: &RepoPath) -> bool {
        let ignored = self.git().args(["check-ignore", "--quiet", "--", file.as_str()]).output();
        ignored.or_log("ask what git ignores").is_some_and(|output| output.status.code() == Some(1))
    }

    /// Commits these files as the user would, hooks included, and nothing else that is staged.
    pub fn commit_files(&self, files: &[RepoPath], subject: &str) -> Result<()> {
        let listed: String = files.iter().map(|file| format!(":(literal){file}\0")).collect();
        for command in [&["add"][..], &["commit", "--quiet", "--message", subject]] {
            self.git()
                .args(command)
                .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
                .input(listed.clone())
                .bytes()?;
        }
        Ok(())
    }

    /// Returns those of `files` for which `.gitattributes` sets this attribute.
    pub fn having_attribute(&self, attribute: &str, files: &[RepoPath]) -> Vec<RepoPath> {
        let input: String = files.iter().map(|file| format!("{file}\0")).collect();
        let answer = self.git().args(["check-attr", "--stdin", "-z", attribute]).input(input).text();
        let answer = answer.or_log("read git's attributes").unwrap_or_default();
        let fields: Vec<&str> = answer.split('\0').collect();
        fields
            .chunks_exact(3)
            .filter(|row| matches!(row[2], "set" | "true"))
            .map(|row| row[0].into())
            .collect()
    }
}

fn not_a_repository(folder: &Path) -> Error {
    let folder = folder.display();
    Error::failed(phrase!("{folder} is not in a git repository", "{folder} 不在 git 仓库中")).hint(phrase!(
        "Go to your project or name it with -C. `git init` starts one; `helmroom demo` opens a sample.",
        "请进入项目目录或用 -C 指定。`git init` 可新建仓库，`helmroom demo` 可打开示例。"
    ))
}

//! Where the board's commits are: on the checkout's branch, or with `board_branch` on one of their own.

use std::rc::Rc;
use std::sync::Arc;

use super::accepted::is_guarded;
use super::{CommitTree, Project};
use crate::board::{self, Board, Location, ReadError, RepoPath, Scope, Tree, TreeEntry};
use crate::config::{BOARD_BRANCH_KEY, Config, PatrolMode};
use crate::error::{Error, Result};
use crate::git::{Commit, LogQuery, ObjectId, Objects};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::rules::CONFIG_FILE;

impl Project {
    /// Returns the branch that the board is on, or will be on from the next write.
    pub fn board_branch(&self) -> Option<String> {
        self.store.board_branch().map(|branch| branch.name).or_else(|| self.accepted_board_branch(None))
    }

    /// Tells whether the board has moved to a branch of its own.
    pub fn is_board_apart(&self) -> bool {
        self.store.board_branch().is_some()
    }

    /// Returns the board's latest commit.
    pub fn board_head(&self) -> Option<ObjectId> {
        self.board_branch().and_then(|name| self.existing_branch(&name)).or_else(|| self.repository.head())
    }

    /// Returns the board's commits, newest first. Those from before it moved to its branch come last.
    pub fn board_log(&self, query: &LogQuery) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        let mut earlier: Vec<String> = Vec::new();
        for tip in self.board_head().into_iter().chain(self.repository.head()) {
            let excluded = format!("^{tip}");
            if !earlier.contains(&excluded) {
                let revisions = [vec![tip.to_string()], earlier.clone()].concat();
                commits.extend(self.repository.log(&LogQuery { revisions, ..query.clone() })?);
                earlier.push(excluded);
            }
        }
        Ok(commits)
    }

    /// Tells whether helmroom may commit to the checkout's branch while the board has its own. With
    /// `land: pull_request`, a branch that the remote has changes only there.
    pub fn may_commit_to_checkout(&self) -> bool {
        let config = self.code_config().or_log("read how work lands").unwrap_or_default();
        let is_shared = |name: &str| {
            let remote = config.remote().unwrap_or_default();
            config.target.as_deref() == Some(name)
                || self.repository.resolve(&format!("refs/remotes/{remote}/{name}")).is_some()
        };
        let current = self.repository.current_branch();
        current != self.board_branch()
            && !(config.lands_by_pull_request() && current.is_none_or(|name| is_shared(&name)))
    }

    /// Returns the tip of the local branch, or else of the remote's.
    pub fn existing_branch(&self, name: &str) -> Option<ObjectId> {
        self.repository.branch_tip(name).or_else(|| self.remote_tip(name))
    }

    pub fn remote_tip(&self, branch: &str) -> Option<ObjectId> {
        let config = self.code_config().unwrap_or_default();
        self.repository.resolve(&format!("refs/remotes/{}/{branch}", config.remote().unwrap_or("origin")))
    }

    /// Explains why there is no board, if it is on a branch that this clone has not fetched.
    pub(super) fn unfetched_board(&self, config: &Config) -> Option<Error> {
        let name = config.board_branch().filter(|name| self.existing_branch(name).is_none())?;
        let remote = config.remote().unwrap_or("origin");
        self.repository
            .setting(&format!("remote.{remote}.url"))
            .filter(|_| self.scope_in(&self.checkout()).is_none())?;
        let cause = phrase!(
            "the board is on the branch {name}, which this clone lacks",
            "任务板在分支 {name} 上，而此克隆没有该分支"
        );
        Some(Error::failed(cause).hint(phrase!(
            "Run `git fetch {remote} {name}:{name}`.",
            "请运行 `git fetch {remote} {name}:{name}`。"
        )))
    }

    /// Returns `board_branch` as the PM has accepted it. `in_force` is the branch in use, which also
    /// stays while the configuration cannot be read.
    pub fn accepted_board_branch(&self, in_force: Option<&str>) -> Option<String> {
        let text = self.code_tree().ok().and_then(|tree| tree.read(&CONFIG_FILE.into()).ok()?);
        // Every command asks this, and most projects have no such setting.
        if in_force.is_none() && !text.as_ref()?.contains(BOARD_BRANCH_KEY) {
            return None;
        }
        // Whoever reads the board reports a configuration or a ledger that cannot be read.
        let changed = Config::parse(text.as_deref()).ok().filter(|now| now.board_branch() != in_force);
        match changed.and_then(|present| self.as_accepted(present)) {
            Some(accepted) => accepted.board_branch().map(str::to_owned),
            None => in_force.map(str::to_owned),
        }
    }

    /// Works as [`super::Snapshot::with_accepted_config`] does, but needs no board, and lets patrol count too.
    fn as_accepted(&self, present: Config) -> Option<Config> {
        let ledger = self.store.read_ledger().ok()?;
        let Some(board) = ledger.last_board() else {
            return Some(self.committed_config().unwrap_or(present));
        };
        let state = ledger.ledger_state(board);
        let accepted = Config::parse(state.config.as_deref()).ok()?;
        let is_patrolled = |config: &Config| {
            config.patrol.map_or(ledger.has_roles() || config.has_roles(), |mode| mode != PatrolMode::Off)
        };
        let is_watched = is_guarded(&state) || is_patrolled(&present) || is_patrolled(&accepted);
        Some(if is_watched { accepted } else { present })
    }

    /// Returns the configuration that HEAD has, if it has one that can be read.
    pub fn committed_config(&self) -> Option<Config> {
        let (config, text) = Config::read(&self.tree_at(&self.repository.head()?).ok()?).ok()?;
        text.map(|_| config)
    }

    pub fn code_config(&self) -> Result<Config> {
        Ok(Config::read(&*self.code_tree()?)?.0)
    }

    pub fn tree_at(&self, commit: &ObjectId) -> Result<CommitTree> {
        Ok(CommitTree::new(Rc::new(Objects::open(&self.repository)?), commit.clone()))
    }

    fn code_tree(&self) -> Result<Box<dyn Tree>> {
        match self.repository.is_bare.then(|| self.repository.head()).flatten() {
            Some(head) => Ok(Box::new(self.tree_at(&head)?)),
            None => Ok(Box::new(self.checkout())),
        }
    }

    /// Returns the files as they are now. A bare repository has only those of HEAD and of the board's branch.
    pub fn tree(&self) -> Result<Box<dyn Tree>> {
        let code = self.code_tree()?;
        let branch = self.repository.is_bare.then(|| self.existing_branch(&self.board_branch()?)).flatten();
        let Some(board) = branch.map(|tip| self.tree_at(&tip)).transpose()? else { return Ok(code) };
        Ok(match self.scope_in(&board) {
            Some(scope) => Box::new(BoardWithCode { scope, board, code }),
            None => code,
        })
    }

    /// Returns the paths of the project's board in this tree, or `None` if the tree has no readable one.
    pub fn scope_in(&self, tree: &dyn Tree) -> Option<Scope> {
        let config = self.code_config().or_log("read where the board is").unwrap_or_default();
        let known = || self.store.read_ledger().ok()?.last_board().cloned();
        let named = config.board().or_else(|| self.chosen_board.clone()).or_else(known);
        let location = match named {
            Some(path) => Location::at(tree, &path).ok()?,
            None => board::discover(tree, &config.reading_rules()).into_iter().next()?,
        };
        Some(self.scope_of(&Board::read(tree, &location, &config.reading_rules()).ok()?))
    }

    pub fn scope_of(&self, board: &Board) -> Scope {
        let checkout = self.checkout();
        Scope::of(board, |path| checkout.real_name(path))
    }
}

/// The board's files from one commit, and all others from another.
struct BoardWithCode {
    scope: Scope,
    board: CommitTree,
    code: Box<dyn Tree>,
}

impl Tree for BoardWithCode {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let is_boards = |entry: &TreeEntry| self.scope.holds(&folder.join(&entry.name));
        let (mut entries, mut added) = (self.code.entries(folder), self.board.entries(folder));
        entries.retain(|entry| !is_boards(entry));
        added.retain(|entry| is_boards(entry) || (entry.is_folder && !entries.contains(entry)));
        [entries, added].concat()
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        if self.scope.holds(file) { self.board.read(file) } else { self.code.read(file) }
    }
}

//! Reads the board as it was at earlier commits.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use crate::board::{Board, FileSet, RepoPath};
use crate::error::Result;
use crate::git::{FileChange, LogQuery, ObjectId, Objects};
use crate::logging::LogFailure;
use crate::project::{CommitTree, Project, Snapshot};

pub struct PastBoards<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    objects: Rc<Objects>,
    /// The boards that were read last, newest first.
    recent: VecDeque<(ObjectId, Option<Arc<Board>>)>,
    versions: Option<Vec<ObjectId>>,
}

const BOARDS_CACHED: usize = 16;
const VERSIONS_SEARCHED: usize = 300;
/// With more files than this, asking git which of them differ is faster than reading them all.
const MANY_FILES: usize = 40;

impl<'a> PastBoards<'a> {
    pub fn new(project: &'a Project, snapshot: &'a Snapshot) -> Result<Self> {
        let objects = Rc::new(Objects::open(&project.repository)?);
        Ok(Self { project, snapshot, objects, recent: VecDeque::new(), versions: None })
    }

    pub fn tree(&self, commit: &ObjectId) -> CommitTree {
        CommitTree::new(self.objects.clone(), commit.clone())
    }

    /// Returns the board at a commit, or `None` if that commit has no readable board.
    pub fn at(&mut self, commit: &ObjectId) -> Option<Arc<Board>> {
        if let Some((_, board)) = self.recent.iter().find(|(known, _)| known == commit) {
            return board.clone();
        }
        let board = self.read(commit).map(Arc::new);
        self.recent.push_front((commit.clone(), board.clone()));
        self.recent.truncate(BOARDS_CACHED);
        board
    }

    /// Returns the first answer that `search` gives, going back through the board's
    /// versions.
    pub fn find<T>(&mut self, search: impl Fn(&Board) -> Option<T>) -> Result<Option<T>> {
        if self.versions.is_none() {
            let query = LogQuery {
                paths: task_paths(self.snapshot),
                limit: Some(VERSIONS_SEARCHED),
                ..LogQuery::default()
            };
            self.versions =
                Some(self.project.board_log(&query)?.into_iter().map(|commit| commit.id).collect());
        }
        Ok(self.versions.clone().iter().flatten().find_map(|commit| search(&*self.at(commit)?)))
    }

    /// An old commit may have no board or a broken one. That is no failure, so the read error is
    /// dropped.
    fn read(&self, commit: &ObjectId) -> Option<Board> {
        let tree = self.tree(commit);
        if let Some((near, Some(board))) = self.recent.front()
            && board.files().count() > MANY_FILES
        {
            let changes = self
                .project
                .repository
                .changes_between(near, commit)
                .or_log("compare two versions of the board")?;
            let changed: Vec<RepoPath> = changes.iter().flat_map(FileChange::paths).cloned().collect();
            return board.refreshed(&tree, &changed).ok();
        }
        let location = self.snapshot.board.location.in_version(&tree).ok()?;
        match self.recent.front() {
            Some((_, Some(near))) if near.location == location => {
                near.refreshed(&tree, &[RepoPath::root()]).ok()
            }
            _ => Board::read(&tree, &location, &self.snapshot.config.reading_rules()).ok(),
        }
    }
}

/// Returns the board's file or folder, and the folders of task cards that lie elsewhere.
pub fn task_paths(snapshot: &Snapshot) -> Vec<RepoPath> {
    let board = &snapshot.board;
    let elsewhere = board.files().filter(|file| !file.is_within(&board.location.path));
    let folder_or_file = |file: &RepoPath| {
        if board.holds(&file.parent().join("any.md")) && !file.parent().is_root() {
            file.parent()
        } else {
            file.clone()
        }
    };
    let mut paths: Vec<RepoPath> =
        elsewhere.map(folder_or_file).chain([board.location.path.clone()]).collect();
    if board.location.is_several_files() {
        // A file that has been deleted is found by its folder.
        let roots = FileSet::of(&board.location.path).roots();
        paths.extend(roots.into_iter().filter(|root| !root.is_root()));
    }
    paths.extend(snapshot.board_links.iter().take(MANY_FILES).cloned());
    paths.sort();
    paths.dedup();
    paths
}

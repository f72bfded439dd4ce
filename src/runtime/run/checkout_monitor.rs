//! Tells the PM when code in the main checkout changes during a run without a sandbox, where nothing keeps
//! the agent out of it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::git::{Commit, LogQuery, ObjectId, Trailer};
use crate::logging::LogFailure;
use crate::phrase::{listed, phrase};
use crate::project::Project;
use crate::rules::running::{Notice, RunFact};
use crate::write;

const INTERVAL: Duration = Duration::from_secs(5);
const FILES_NAMED: usize = 5;

/// Maps each file with uncommitted changes to the time when it was written.
type Unsaved = HashMap<RepoPath, Option<Timestamp>>;

pub struct CheckoutMonitor {
    head: Option<ObjectId>,
    unsaved: Unsaved,
    checked_at: Instant,
    has_reported: bool,
}

fn unsaved(project: &Project) -> Unsaved {
    let changes = project
        .repository
        .uncommitted_changes(&project.repository.root)
        .or_log("list the main checkout's changes")
        .unwrap_or_default();
    changes.iter().map(|change| (change.path(), change.modified())).collect()
}

/// Returns a listing that was begun after `since`. The runs share it, since git looks at every file to make one.
fn unsaved_after(project: &Project, since: Instant) -> Unsaved {
    static LATEST: Mutex<Option<(PathBuf, Instant, Unsaved)>> = Mutex::new(None);
    let (root, mut latest) =
        (&project.repository.root, LATEST.lock().unwrap_or_else(PoisonError::into_inner));
    latest.take_if(|(known, begun, _)| known != root || *begun <= since);
    latest.get_or_insert_with(|| (root.clone(), Instant::now(), unsaved(project))).2.clone()
}

impl CheckoutMonitor {
    pub fn start(project: &Project) -> Self {
        Self {
            head: project.repository.head(),
            unsaved: unsaved(project),
            checked_at: Instant::now(),
            has_reported: false,
        }
    }

    pub fn check_if_due(&mut self, project: &Project, role: &RoleName) -> Result<()> {
        if self.checked_at.elapsed() > INTERVAL {
            self.check_after(self.checked_at, project, role)
        } else {
            Ok(())
        }
    }

    pub fn check(&mut self, project: &Project, role: &RoleName) -> Result<()> {
        self.check_after(Instant::now(), project, role)
    }

    fn check_after(&mut self, since: Instant, project: &Project, role: &RoleName) -> Result<()> {
        // A merge moves files and HEAD in two steps.
        let listing = (!self.has_reported && !project.is_merging()).then(|| unsaved_after(project, since));
        self.checked_at = Instant::now();
        let Some(listing) = listing else { return Ok(()) };
        let written = listing.into_iter().filter(|(file, time)| self.unsaved.get(file) != Some(time));
        let mut files: Vec<RepoPath> = written.map(|(file, _)| file).chain(self.committed(project)).collect();
        if files.is_empty() {
            return Ok(());
        }
        let snapshot = write::read_consistent(project)?;
        files.retain(|file| snapshot.is_code(file));
        // What an agent in a terminal may write in this checkout is not held against the run, now or later.
        let count = files.len();
        let may_write =
            |role, file: &RepoPath| snapshot.team.breach(&snapshot.board, role, None, file).is_none();
        files.retain(|file| !snapshot.terminals.iter().any(|terminal| may_write(&terminal.link.role, file)));
        if files.len() < count {
            *self = Self::start(project);
        }
        files.sort();
        files.dedup();
        if files.is_empty() {
            return Ok(());
        }
        self.has_reported = true;
        let files = listed(files.iter().take(FILES_NAMED));
        let text = phrase!(
            "the main checkout changed while {role} ran without a sandbox: {files}",
            "{role} 在无沙箱运行期间，主工作区被改动：{files}"
        );
        write::observe(project, &snapshot, RunFact::Notice(Notice::new("main checkout", text)))
    }

    /// Returns the files that anything but helmroom has committed since the start.
    fn committed(&self, project: &Project) -> Vec<RepoPath> {
        let Some(head) = &self.head else { return Vec::new() };
        let is_ours = |commit: &Commit| commit.trailer(Trailer::Action).is_some();
        // Usually all commits are helmroom's, which can be told without starting git.
        let since =
            project.repository.head().map(|now| project.repository.log(&LogQuery::between(head, &now)));
        if since.is_some_and(|since| since.is_ok_and(|commits| commits.iter().all(is_ours))) {
            return Vec::new();
        }
        let log = [
            "log",
            "--first-parent",
            "--invert-grep",
            &format!("--grep=^{}", Trailer::Action.prefix()),
            "--name-only",
            "--format=",
            "-z",
        ];
        let names = project
            .repository
            .git()
            .args(log)
            .args([format!("{head}..HEAD")])
            .text()
            .or_log("list the main checkout's new commits")
            .unwrap_or_default();
        names.split('\0').filter(|name| !name.is_empty()).map(RepoPath::from).collect()
    }
}

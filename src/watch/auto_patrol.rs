//! What helmroom does by itself while it watches: remembering, reverting and notifying.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::board::{RepoPath, RoleName, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::git::Objects;
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::attention::Need;
use crate::rules::patrol::{Alert, AlertKind};
use crate::store::{self, Lock, StoreFile};
use crate::write::plan::alerts::{Selection, plan_revert};
use crate::write::{self, Plan, Receipt};
use crate::{history, platform, printable};

/// A change that comes back this often is left for the PM, since its author would only make it again.
const MOST_REVERTS: usize = 2;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const REVERT_WINDOW: Duration = Duration::from_mins(10);

pub struct AutoPatrol {
    project: Project,
    language: Language,
    reverts: HashMap<String, Vec<Instant>>,
}

impl AutoPatrol {
    pub fn new(project: Project, language: Language) -> Self {
        Self { project, language, reverts: HashMap::new() }
    }

    /// Remembers, reverts and notifies, for a caller that needs no history summary. Returns a revert that is
    /// yet to be committed.
    pub fn run_once(&mut self, snapshot: &Snapshot) -> Result<Option<Receipt>> {
        self.remember(snapshot)?;
        match self.revert(snapshot)? {
            None => self.notify_of(snapshot).map(|()| None),
            reverted => Ok(reverted),
        }
    }

    pub fn notify_of(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.config.notify.is_none() {
            return Ok(());
        }
        self.notify(
            snapshot,
            &history::summarize(&self.project, snapshot)?.needs(snapshot, jiff::Timestamp::now()),
        )
    }

    /// Records hand-added tasks and stops in the ledger, so that patrol reports it if one is removed.
    pub fn remember(&self, snapshot: &Snapshot) -> Result<()> {
        if !write::unrecorded_stops(snapshot).is_empty() {
            let _lock = self.lock(Lock::Write)?;
            write::remember_stops(&self.project, &self.project.read_unlocked()?)?;
        }
        write::remember_new_tasks(&self.project, snapshot)
    }

    /// Reverts alerts if `patrol: revert` is set and the PM has allowed it. What came with a pull or a sync is left to
    /// the PM.
    pub fn revert(&mut self, snapshot: &Snapshot) -> Result<Option<Receipt>> {
        if !snapshot.may_revert()
            || snapshot.alerts.iter().any(Alert::is_about_ledger)
            || write::is_git_busy(&self.project)
        {
            return Ok(None);
        }
        for times in self.reverts.values_mut() {
            times.retain(|time| time.elapsed() < REVERT_WINDOW);
        }
        // Tasks vanish while a board is saved slowly, and the writer's text would go to a replaced file.
        let is_loss = |alert: &&Alert| {
            matches!(
                alert.kind,
                AlertKind::TaskGone { .. } | AlertKind::TaskFileGone { .. } | AlertKind::BoardGone { .. }
            )
        };
        let mut unsafe_files: BTreeSet<&RepoPath> =
            snapshot.alerts.iter().filter(is_loss).map(|alert| &alert.place.file).collect();
        let files: BTreeSet<&RepoPath> = snapshot.alerts.iter().map(|alert| &alert.place.file).collect();
        unsafe_files.extend(files.into_iter().filter(|file| self.may_be_half_written(file)));
        let arrived = history::alerts_from_sync(&self.project, snapshot)?;
        // The configuration and new cards are more often the PM's own edits than an agent's.
        let is_revertible = |alert: &&Alert| {
            !matches!(alert.kind, AlertKind::ConfigChanged { .. } | AlertKind::RoleAdded { .. })
                && !unsafe_files.contains(&alert.place.file)
                && !arrived.contains(&alert.identity())
        };
        let mut identities: Vec<String> =
            snapshot.alerts.iter().filter(is_revertible).map(Alert::identity).collect();
        identities
            .retain(|identity| self.reverts.get(identity).is_none_or(|times| times.len() < MOST_REVERTS));
        if identities.is_empty() || history::pull_behind_alerts(&self.project, snapshot).is_some() {
            return Ok(None);
        }
        for identity in &identities {
            self.reverts.entry(identity.clone()).or_default().push(Instant::now());
        }
        let selection = Selection::Only(identities);
        let receipt = write::perform(&self.project, Some(&RoleName::pm()), |now, _| {
            let plan = plan_revert(&self.project, now, &selection)?;
            Ok(Plan { action: Action::AutoRevert, stand_in: Some("patrol"), ..plan })
        });
        receipt.map(Some)
    }

    /// Without the lock, patrol could record a write that is half done, or notify twice.
    fn lock(&self, lock: Lock) -> Result<File> {
        self.project.store.lock(lock, LOCK_TIMEOUT)?.ok_or_else(|| {
            Error::failed(phrase!(
                "patrol skipped a turn, since another helmroom holds its lock",
                "另一个 helmroom 占用着锁，本轮巡查已跳过"
            ))
        })
    }

    /// Tells whether the file is open for writing, or is only the start of its committed text.
    fn may_be_half_written(&self, file: &RepoPath) -> bool {
        let (checkout, repository) = (self.project.checkout(), &self.project.repository);
        let is_cut_short = || {
            let now = checkout.read(file).ok()??;
            let head = Objects::open(repository).ok()?.file(
                &self.project.board_head()?,
                &checkout.real_name(file),
                u64::MAX,
            )?;
            Some(head.size > now.len() as u64 && head.bytes?.starts_with(now.as_bytes()))
        };
        checkout.real_path(file).is_ok_and(|path| platform::is_open_for_writing(&path))
            || is_cut_short() == Some(true)
    }

    /// Runs the `notify` command for each need that it has not heard of, in any process.
    pub fn notify(&self, snapshot: &Snapshot, needs: &[Need]) -> Result<()> {
        let is_allowed = snapshot
            .notify_request()
            .is_some_and(|request| snapshot.ledger_state.consents.contains(&request));
        let Some(command) = snapshot.config.notify.as_ref().filter(|_| is_allowed) else { return Ok(()) };
        let _lock = self.lock(Lock::Notify)?;
        let file = self.project.store.file(StoreFile::Notified);
        let heard: BTreeSet<String> = store::load_if_there(&file).unwrap_or_default();
        let now: BTreeSet<String> = needs.iter().map(Need::identity).collect();
        if now != heard {
            store::save(&file, &now)?;
        }
        needs
            .iter()
            .filter(|need| !heard.contains(&need.identity()))
            .try_for_each(|need| self.run_notify_command(&command.argv(), need))
    }

    /// The text goes in variables and on standard input, never into the command line.
    fn run_notify_command(&self, argv: &[&str], need: &Need) -> Result<()> {
        let [program, arguments @ ..] = argv else { return Ok(()) };
        let text = printable::line(need.describe().get(self.language)).chars().take(2000).collect::<String>();
        let task = need.task().map_or("", |task| task.as_str());
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.project.repository.root).process_group(0);
        command.env("HELMROOM_KIND", need.key()).env("HELMROOM_TASK", task).env("HELMROOM_TEXT", &text);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().about(program.as_ref())?;
        let line = serde_json::json!({"kind": need.key(), "task": need.task(), "text": text});
        std::thread::spawn(move || {
            if let Some(mut input) = child.stdin.take() {
                // The command need not read its input.
                let _ = writeln!(input, "{line}");
            }
            if let Some(status) = child.wait().or_log("wait for `notify`").filter(|status| !status.success())
            {
                tracing::warn!(target: "helmroom", "the `notify` command ended with {status}");
            }
        });
        Ok(())
    }
}

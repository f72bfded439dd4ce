//! Commits the changes that are in the files, one commit each and in the order they were made.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::Receipt;
use crate::board::{FilePatch, RepoPath};
use crate::error::{Error, Result};
use crate::git::{Commit, Committer, Content, Deadline, LogQuery, ObjectId, Objects, Trailer};
use crate::phrase::{listed, phrase};
use crate::project::Project;
use crate::project::store::{Letter, Lock};

#[derive(Clone, Debug)]
pub enum Outcome {
    Committed(ObjectId),
    /// Nothing changed that git tracks.
    NothingToCommit,
    /// The change is in the files, and is committed with the next one if not sooner.
    Waiting(Error),
}

const OUTSIDE_EDITS: &str = "outside-edits";

impl Project {
    /// Commits all that is waiting, up to and including this receipt's change.
    pub fn send(&self, receipt: &Receipt, deadline: &Deadline) -> Outcome {
        let Some(ticket) = &receipt.ticket else { return Outcome::NothingToCommit };
        let outbox = self.store.outbox();
        match self.send_while(deadline, || outbox.waiting().contains(ticket)) {
            Err(error) if outbox.waiting().contains(ticket) => Outcome::Waiting(error),
            _ => outbox.commit_of(ticket).map_or(Outcome::NothingToCommit, Outcome::Committed),
        }
    }

    pub fn send_all(&self, deadline: &Deadline) -> Result<()> {
        self.send_while(deadline, || !self.store.outbox().waiting().is_empty())
    }

    /// Leaves a process behind that commits what is waiting once git allows it.
    pub fn send_in_background(&self) {
        let Ok(program) = std::env::current_exe() else { return };
        let mut command = Command::new(program);
        command.args(["commit", "--wait"]).current_dir(&self.repository.root).process_group(0);
        if let Ok(mut child) =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            std::thread::spawn(move || child.wait());
        }
    }

    /// Whether a commit would have to wait for another git command, or for a merge or rebase to end.
    pub fn is_git_busy(&self) -> bool {
        self.repository.check_unlocked().is_err() || self.repository.operation_in_progress().is_some()
    }

    fn send_while(&self, deadline: &Deadline, is_wanted: impl Fn() -> bool) -> Result<()> {
        let outbox = self.store.outbox();
        while is_wanted() {
            let lock = self.store.lock(Lock::Commit, Duration::from_millis(10))?;
            if let (Some(_), Some(ticket)) = (&lock, outbox.waiting().first()) {
                self.finish_advance(deadline)?;
                // One that cannot be read is set aside; its edit goes into a later commit as an outside one.
                let letter = outbox.letter(ticket).ok();
                if letter.as_ref().is_some_and(|letter| letter.is_amid_operation) {
                    self.repository.check_no_operation()?;
                    let _lock = self.wait_for(Lock::Write)?;
                    self.redo_discarded_writes()?;
                }
                let commit =
                    letter.as_ref().map(|letter| self.commit(letter, deadline)).transpose()?.flatten();
                outbox.mark_sent(ticket, letter.is_some_and(|letter| letter.by_pm), commit.as_ref())?;
            } else if deadline.has_passed() {
                return Err(Error::failed(phrase!(
                    "an earlier commit is still running",
                    "上一个提交尚未结束"
                )));
            }
        }
        Ok(())
    }

    fn commit(&self, letter: &Letter, deadline: &Deadline) -> Result<Option<ObjectId>> {
        if let Some(done) = self.already_committed(letter) {
            self.repository.clear_abandoned_locks();
            return Ok(Some(done));
        }
        let checkout = self.checkout();
        let real = |file: &Option<RepoPath>| file.as_ref().map(|file| checkout.real_name(file));
        let mut patch = letter.patch.clone();
        for file in &mut patch {
            (file.from, file.to) = (real(&file.from), real(&file.to));
        }
        let files: Vec<RepoPath> = patch.iter().flat_map(FilePatch::paths).cloned().collect();
        let scratch = self.store.subfolder("commit")?;
        let committer = Committer::new(&self.repository, &files, &scratch, deadline)?;
        patch.retain(|file| {
            file.paths().all(|path| committer.is_tracked(path) || self.repository.would_track(path))
        });
        if patch.is_empty() && !files.is_empty() {
            return Ok(None);
        }
        while !deadline.has_passed() {
            let head = committer.head();
            let mut outside = Vec::new();
            let mut ours = Vec::new();
            for file in &patch {
                let before = contents(&file.inverted());
                let mut is_based_on_head = true;
                for content in &before {
                    is_based_on_head &= committer.is_committed(content)?;
                }
                match &head {
                    _ if is_based_on_head => ours.extend(contents(file)),
                    Some(head) if self.others_committed(file, letter, head)? => {
                        ours.extend(self.rebased_onto(file, head)?.iter().flat_map(contents));
                    }
                    _ => outside.extend(before),
                }
            }
            let note = |commit: &ObjectId| self.store.outbox().note_attempt(&letter.ticket, commit);
            if !outside.is_empty() {
                committer.commit(head.as_ref(), &outside, &outside_message(&outside), |_| Ok(()))?;
            } else if let Some(commit) = committer.commit(head.as_ref(), &ours, &letter.message, note)? {
                return Ok(Some(commit));
            }
        }
        Err(Error::failed(phrase!("git did not take the commit in time", "git 未能及时完成提交")))
    }

    /// Whether anyone else has committed the file since the change was written. The text that the
    /// change started from is then out of date, and committing it would undo their work.
    fn others_committed(&self, file: &FilePatch, letter: &Letter, head: &ObjectId) -> Result<bool> {
        let range = match &letter.head {
            Some(then) if then == head => return Ok(false),
            Some(then) if !self.repository.contains(head, then) => return Ok(true),
            Some(then) => LogQuery::between(then, head),
            None => LogQuery::up_to(head),
        };
        let commits = self.repository.log(&LogQuery { paths: file.paths().cloned().collect(), ..range })?;
        // A decision that a pull or a rebase brought has our trailers too.
        let earlier = self.store.outbox().commits_before(&letter.ticket);
        let is_ours = |commit: &Commit| {
            earlier.contains(&commit.id) || commit.trailer(Trailer::Action) == Some(OUTSIDE_EDITS)
        };
        Ok(!commits.iter().all(is_ours))
    }

    /// `None` where their commit took our change along, or replaced it.
    fn rebased_onto(&self, file: &FilePatch, head: &ObjectId) -> Result<Option<FilePatch>> {
        let objects = Objects::open(&self.repository)?;
        let text = |path: &Option<RepoPath>| -> Option<Arc<str>> {
            Some(str::from_utf8(&objects.file(head, path.as_ref()?, u64::MAX)?.bytes?).ok()?.into())
        };
        let is_in = text(&file.to).is_some_and(|now| file.from.is_none() || file.is_in(&now));
        let rebased = if file.from.is_none() {
            Some(file.clone())
        } else {
            text(&file.from).and_then(|now| file.rebased(now))
        };
        Ok(rebased.filter(|_| !is_in))
    }

    /// A kill can fall between the commit and the note that it was made.
    fn already_committed(&self, letter: &Letter) -> Option<ObjectId> {
        let commit = self.store.outbox().attempt(&letter.ticket)?;
        self.repository.contains(&self.repository.head()?, &commit).then_some(commit)
    }
}

/// What the files hold once the patch is applied.
fn contents(patch: &FilePatch) -> Vec<Content> {
    let text = |file: &RepoPath| (patch.to.as_ref() == Some(file)).then(|| patch.result().into());
    patch.paths().map(|file| Content { file: file.clone(), text: text(file) }).collect()
}

fn outside_message(contents: &[Content]) -> String {
    let files = crate::printable::line(&listed(contents.iter().map(|content| &content.file))).into_owned();
    format!(
        "Record outside edits to {files}\n\n\
         Someone changed this by hand and had not committed it.\n\n\
         {}\n",
        Trailer::Action.line(OUTSIDE_EDITS)
    )
}

//! Puts right what a killed helmroom left half done, and what git discarded before its commit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Action;
use super::deliver::patience;
use super::replace::{Manner, Replaced};
use super::{ATTEMPTS, keeps_changing};
use crate::board::{FilePatch, Patch, RepoPath, Tree};
use crate::error::Result;
use crate::git::Deadline;
use crate::project::Project;
use crate::project::store::{Letter, Lock};

impl Project {
    /// Waits for nothing: a live helmroom that holds a lock does this itself.
    pub(in crate::project) fn recover(&self) -> Result<()> {
        if self.repository.is_locked_by_helmroom()
            && let Some(_lock) = self.store.lock(Lock::Commit, Duration::ZERO)?
        {
            self.finish_advance(&Deadline::after(patience()))?;
            self.repository.clear_abandoned_locks();
        }
        if self.store.outbox().has_intents()
            && let Some(_lock) = self.store.lock(Lock::Write, Duration::ZERO)?
        {
            self.finish_interrupted_writes()?;
        }
        Ok(())
    }

    /// Under the write lock. A write is completed if any of it reached the files, and else forgotten.
    pub(in crate::project) fn finish_interrupted_writes(&self) -> Result<()> {
        for mut letter in self.store.outbox().intents() {
            self.clear_new_texts(&letter.patch);
            if self.has_begun_replacing(&letter.patch) {
                self.finish_replacing(&letter.patch)?;
                let ledger = self.store.read_ledger()?;
                letter.record.take_if(|record| ledger.holds(record));
                self.confirm(&letter)?;
            } else {
                self.store.outbox().abandon(&letter.ticket);
            }
        }
        Ok(())
    }

    /// Under the write lock. `git rebase --abort` resets the files, with the changes that were made
    /// in them meanwhile. This makes those again.
    pub(super) fn redo_discarded_writes(&self) -> Result<()> {
        let outbox = self.store.outbox();
        let letters = outbox.waiting().into_iter().filter_map(|ticket| outbox.letter(&ticket).ok());
        let mut letters: Vec<Letter> = letters.skip_while(|letter| !letter.is_amid_operation).collect();
        if letters.is_empty() || self.repository.operation_in_progress().is_some() {
            return Ok(());
        }
        // To resume again could lift a stop that was written by hand since.
        if let Some(last) = letters.iter().rposition(|letter| letter.is_for(Action::Resume)) {
            let later = letters.split_off(last + 1);
            letters.retain(|letter| !letter.is_for(Action::Resume) && !letter.is_for(Action::Stop));
            letters.extend(later);
        }
        for _ in 0..ATTEMPTS {
            if self.replace(&self.missing_edits(&letters), Manner::Careful)? == Replaced::All {
                return Ok(());
            }
        }
        Err(keeps_changing())
    }

    fn missing_edits(&self, letters: &[Letter]) -> Patch {
        let checkout = self.checkout();
        let mut texts: BTreeMap<&RepoPath, (Arc<str>, Arc<str>)> = BTreeMap::new();
        for edit in letters.iter().flat_map(|letter| &letter.patch).filter(|edit| edit.from == edit.to) {
            let Some(file) = &edit.from else { continue };
            let Ok(Some(now)) = checkout.read(file) else { continue };
            let (_, text) = texts.entry(file).or_insert((now.clone(), now));
            if let Some(again) = edit.rebased(text.clone()).filter(|_| !edit.is_in(text)) {
                *text = again.result().into();
            }
        }
        let patches =
            texts.into_iter().map(|(file, (now, due))| FilePatch::between(file, Some(now), Some(&due)));
        patches.flatten().collect()
    }
}

//! What the PM has typed and not yet sent, kept so that a quit or a crash loses none of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, load, save};
use crate::board::{Renumbering, RepoPath, TaskId};
use crate::error::Result;
use crate::rules::ledger_state::LineComment;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewDraft {
    /// Holds the text of each dialog that was left open, under the dialog's name.
    pub texts: BTreeMap<String, String>,
    pub comments: Vec<LineComment>,
    /// Holds the files marked as viewed, each with a fingerprint of the diff that it had then.
    pub viewed: BTreeMap<RepoPath, u64>,
}

pub struct Drafts {
    file: PathBuf,
}

impl Store {
    pub fn drafts(&self) -> Drafts {
        Drafts { file: self.file(StoreFile::Drafts) }
    }
}

impl Drafts {
    pub fn load(&self) -> Result<BTreeMap<TaskId, ReviewDraft>> {
        if self.file.exists() { load(&self.file) } else { Ok(BTreeMap::new()) }
    }

    pub(super) fn renumber(&self, ids: &Renumbering) -> Result<()> {
        let drafts: BTreeMap<_, _> =
            self.load()?.into_iter().map(|(task, draft)| (ids.id(&task), draft)).collect();
        if drafts.is_empty() { Ok(()) } else { save(&self.file, &drafts) }
    }

    /// Leaves other tasks' drafts alone, which a second control room may be writing.
    pub fn save(&self, task: &TaskId, draft: &ReviewDraft) -> Result<()> {
        let mut drafts = self.load()?;
        drafts.insert(task.clone(), draft.clone());
        drafts.retain(|_, draft| *draft != ReviewDraft::default());
        save(&self.file, &drafts)
    }
}

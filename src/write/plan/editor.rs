//! The PM's own edits. They are made on a copy, so that what agents write meanwhile is neither
//! overwritten nor taken for the PM's.

use std::path::PathBuf;
use std::sync::Arc;

use super::Plan;
use super::alerts::acceptance;
use super::overlay::Overlay;
use crate::board::{FilePatch, Place, ReadError, RepoPath, TaskId, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::patrol::Alert;
use crate::store::StoreFolder;
use crate::write::Operation;

#[derive(Clone, Debug)]
pub struct EditorCopy {
    pub path: PathBuf,
    pub line: usize,
    file: RepoPath,
    task: Option<TaskId>,
    base: Arc<str>,
}

impl EditorCopy {
    /// `None` where nothing was changed.
    pub fn operation(&self) -> Result<Option<Operation>> {
        let edited = std::fs::read_to_string(&self.path).about(&self.path)?;
        let patch = FilePatch::between(&self.file, Some(self.base.clone()), Some(&edited));
        Ok(patch.map(|patch| Operation::Edit(self.task.clone(), patch)))
    }

    /// For when its edit is in the checkout, or there was none.
    pub fn discard(self) {
        let depth = self.file.as_str().split('/').count();
        let _ = self.path.ancestors().nth(depth).map(std::fs::remove_dir_all);
    }
}

pub fn editor_copy(project: &Project, place: &Place, task: Option<TaskId>) -> Result<EditorCopy> {
    let file = place.file.clone();
    let base = project.checkout().read(&file)?.ok_or(ReadError::Missing { file: file.clone() })?;
    let folder = project.store.create(StoreFolder::Editing)?;
    let path = tempfile::tempdir_in(&folder).about(&folder)?.keep().join(file.as_str());
    path.parent().map_or(Ok(()), std::fs::create_dir_all).about(&path)?;
    std::fs::write(&path, &*base).about(&path)?;
    Ok(EditorCopy { path, line: place.line, file, task, base })
}

pub fn plan_edit(
    project: &Project,
    snapshot: &Snapshot,
    task: Option<&TaskId>,
    edit: &FilePatch,
) -> Result<Plan> {
    let checkout = project.checkout();
    let file = edit.from.clone().unwrap_or_default();
    let patch = checkout.read(&file)?.and_then(|now| edit.rebased(now)).ok_or_else(|| {
        Error::refused(phrase!(
            "someone changed the same lines of {file} meanwhile",
            "{file} 的同几行同时被别人改动了"
        ))
    })?;
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    overlay.apply(vec![patch])?;
    let after = project.judge(&overlay, overlay.board.clone())?;
    let earlier: Vec<String> = snapshot.alerts.iter().map(Alert::identity).collect();
    let ours: Vec<&Alert> =
        after.alerts.iter().filter(|alert| !earlier.contains(&alert.identity())).collect();
    let task = task.and_then(|id| overlay.board.task(id.as_str())).cloned();
    Ok(Plan {
        action: Action::Edit,
        object: task.is_none().then(|| file.to_string()),
        summary: Some(Action::Edit.done(file.as_str())),
        task,
        facts: acceptance(&overlay, snapshot, &overlay.board, &ours),
        patch: overlay.into_patch(),
        ..Plan::default()
    })
}

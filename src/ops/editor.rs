//! The PM's own edits. They are made on a copy, so that what agents write meanwhile is neither
//! overwritten nor taken for the PM's.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::permission::as_pm;
use crate::board::{FilePatch, Place, ReadError, RepoPath, RoleName, TaskId, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::project::Project;
use crate::store::{self, StoreFolder};
use crate::write::Receipt;
use crate::write::plan::editor::plan_edit;

#[derive(Clone, Debug)]
pub struct EditorCopy {
    pub path: PathBuf,
    pub line: usize,
    folder: PathBuf,
    file: RepoPath,
    task: Option<TaskId>,
    base: Arc<str>,
}

pub fn begin_edit(project: &Project, place: &Place, task: Option<TaskId>) -> Result<EditorCopy> {
    let file = place.file.clone();
    let base = project.checkout().read(&file)?.ok_or(ReadError::Missing { file: file.clone() })?;
    let copies = project.store.create(StoreFolder::Editing)?;
    let folder = tempfile::tempdir_in(&copies).about(&copies)?.keep();
    let path = folder.join(file.as_str());
    path.parent().map_or(Ok(()), fs::create_dir_all).about(&path)?;
    fs::write(&path, &*base).about(&path)?;
    Ok(EditorCopy { path, line: place.line, folder, file, task, base })
}

/// Applies the edit if the editor ended well, as `editing` says. Returns `None` where nothing was changed. An
/// edit that cannot be applied stays in its copy.
pub fn finish_edit(
    project: &Project,
    caller: Option<&RoleName>,
    copy: &EditorCopy,
    editing: Result<()>,
) -> Result<Option<Receipt>> {
    let kept = |error: Error| {
        error.hint(phrase!("Your text is kept in {}", "你的修改保存在 {}", copy.path.display()))
    };
    let edited = fs::read_to_string(&copy.path).about(&copy.path).map_err(kept)?;
    let written = match FilePatch::between(&copy.file, Some(copy.base.clone()), Some(&edited)) {
        Some(patch) => {
            let write = |()| {
                as_pm(project, caller, "edit", |snapshot| {
                    plan_edit(project, snapshot, copy.task.as_ref(), &patch)
                })
            };
            Ok(Some(editing.and_then(write).map_err(kept)?))
        }
        None => editing.map(|()| None),
    };
    store::discard(&copy.folder);
    written
}

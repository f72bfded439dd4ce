//! The PM's own edits. They are made on a copy, so that what agents write meanwhile is neither
//! overwritten nor taken for the PM's.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGHUP;

use super::permission::as_pm;
use crate::board::{FilePatch, Place, ReadError, RepoPath, RoleName, TaskId, Tree};
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::runtime::terminal;
use crate::store::{self, StoreFolder};
use crate::write::Receipt;
use crate::write::plan::editor::plan_edit;

/// These editors take `+LINE` before the file.
const EDITORS_THAT_TAKE_A_LINE: [&str; 9] =
    ["vi", "vim", "nvim", "nano", "emacs", "emacsclient", "hx", "kak", "micro"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditorCopy {
    path: PathBuf,
    line: usize,
    folder: PathBuf,
    pub(super) file: RepoPath,
    task: Option<TaskId>,
    /// This is the PM's setting, which a tmux server's own variables must not override.
    editor: String,
}

impl EditorCopy {
    pub fn editor_command(&self) -> Command {
        let editor = &self.editor;
        let program =
            editor.split_whitespace().next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        // As in git, the setting is a command line. The file's name stays an argument. The shell outlasts a
        // closed terminal, so that it ends only once the editor has rescued its text.
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("trap : HUP; {editor} \"$@\"")).arg(program);
        let line = EDITORS_THAT_TAKE_A_LINE.contains(&program).then(|| format!("+{}", self.line));
        command.args(line).arg(&self.path);
        command
    }

    pub fn editor_outcome(&self, status: io::Result<ExitStatus>) -> Result<()> {
        let (status, editor) = (status.about(Path::new(&self.editor))?, &self.editor);
        if status.success() {
            return Ok(());
        }
        Err(Error::failed(phrase!("{editor} ended with {status}", "{editor} 异常结束：{status}")))
    }

    pub(super) fn kept(&self, error: Error) -> Error {
        error.hint(phrase!("Your text is kept in {}", "你的修改保存在 {}", self.path.display()))
    }

    /// Returns the file that holds the text as it was before the edit.
    fn base(&self) -> PathBuf {
        self.folder.join(".base")
    }

    /// Returns a file in which an editor that was cut short has left what was not saved.
    fn rescued_text(&self) -> Option<PathBuf> {
        let beside = files::entries(self.path.parent()?);
        beside.into_iter().find(|file| *file != self.path && *file != self.base())
    }
}

pub fn begin_edit(project: &Project, place: &Place, task: Option<TaskId>) -> Result<EditorCopy> {
    let file = place.file.clone();
    let base = project.checkout().read(&file)?.ok_or(ReadError::Missing { file: file.clone() })?;
    let copies = project.store.create(StoreFolder::Editing)?;
    let folder = tempfile::tempdir_in(&copies).about(&copies)?.keep();
    let path = folder.join(file.as_str());
    path.parent().map_or(Ok(()), fs::create_dir_all).about(&path)?;
    fs::write(&path, &*base).about(&path)?;
    let setting = |name| std::env::var(name).ok().filter(|editor| !editor.is_empty());
    let editor = setting("VISUAL").or_else(|| setting("EDITOR")).unwrap_or_else(|| "vi".to_owned());
    let copy = EditorCopy { path, line: place.line, folder, file, task, editor };
    fs::write(copy.base(), &*base).about(&copy.base()).map(|()| copy)
}

/// Runs the editor on this process's terminal, then applies and commits the edit. Returns what was done.
pub(super) fn edit_here(project: &Project, caller: Option<&RoleName>, copy: &EditorCopy) -> Result<Phrase> {
    // This process outlasts its pane, to say where the text is kept.
    terminal::ignore(SIGHUP);
    let editing = copy.editor_outcome(terminal::lending(|| copy.editor_command().status()));
    let Some(receipt) = finish_edit(project, caller, copy, editing)? else {
        return Ok(phrase!("{} is unchanged", "{} 没有改动", copy.file));
    };
    super::describe_commit(&super::commit_before_exit(project, &receipt), receipt.summary)
}

/// Applies the edit if the editor ended well, as `editing` says. Returns `None` where nothing was changed. An
/// edit that cannot be applied stays in its copy.
pub fn finish_edit(
    project: &Project,
    caller: Option<&RoleName>,
    copy: &EditorCopy,
    editing: Result<()>,
) -> Result<Option<Receipt>> {
    let kept = |error| copy.kept(error);
    let read = |file: &Path| fs::read_to_string(file).about(file).map_err(kept);
    if let (Err(error), Some(rescued)) = (&editing, copy.rescued_text()) {
        let (saved, rescued) = (copy.path.display(), rescued.display());
        return Err(error.clone().hint(phrase!(
            "Your text is kept in {saved}, and what was not saved in {rescued}",
            "你的修改保存在 {saved}，尚未保存的内容在 {rescued}"
        )));
    }
    let (base, edited) = (read(&copy.base())?, read(&copy.path)?);
    let written = match FilePatch::between(&copy.file, Some(base.into()), Some(&edited)) {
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

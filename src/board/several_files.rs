//! What differs on a board of several files: whose IDs are whose, and where a new task goes.

use super::layout::{ID_JOINER, id_prefix};
use super::{Board, NewTask, RepoPath, Task, TaskId};

impl Board {
    /// Returns the files of a board of several, and none for any other board.
    pub fn task_lists(&self) -> impl DoubleEndedIterator<Item = &RepoPath> + Clone {
        self.pages.iter().map(|page| &page.file).filter(|_| self.location.is_several_files())
    }

    /// Returns the file of a board of several that a new task goes to. `new.file` may be a file's path, its
    /// folder's path or its folder's name. Without it, this is the file of the task's first dependency, or else
    /// the last file with open tasks.
    pub fn file_for(&self, new: &NewTask) -> Option<&RepoPath> {
        if let Some(named) = &new.file {
            let is_named = |file: &&RepoPath| {
                [file.as_str(), file.parent().as_str(), file.parent().file_name()].contains(&named.as_str())
            };
            let mut files = self.task_lists().filter(is_named);
            return files.next().filter(|_| files.next().is_none());
        }
        let last = self.task_lists().next_back()?;
        let dependency = new.depends_on.first().and_then(|id| self.task(id.as_str()));
        let model = dependency.or_else(|| self.tasks.iter().rfind(|task| !task.state.is_closed()));
        Some(model.map_or(last, |task| &task.place.file))
    }

    /// Returns the ID as `file` writes it.
    pub(super) fn id_in_file<'a>(&self, id: &'a TaskId, file: &RepoPath) -> &'a str {
        id.as_str().strip_prefix(&self.location.id_prefix(file)).unwrap_or(id.as_str())
    }

    /// Returns how a task in `file` names `task`. A generated ID is never written, so the title stands for it
    /// in its own file.
    pub(super) fn name_in_file(&self, task: &Task, file: &RepoPath) -> String {
        let own = self.id_in_file(&task.id, &task.place.file);
        if self.location.is_several_files() && task.place.file != *file {
            format!("“{}{own}”", id_prefix(&task.place.file))
        } else if task.id_is_generated {
            format!("“{}”", task.title)
        } else {
            own.to_owned()
        }
    }

    /// Whether the task was in a file that the board's own tool has archived.
    pub fn has_archived(&self, id: &TaskId) -> bool {
        let is_in = |file: &RepoPath| match self.location.id_prefix(file).as_str() {
            "" => !id.as_str().contains(ID_JOINER),
            prefix => id.as_str().starts_with(prefix),
        };
        self.sources.archived_files.iter().any(is_in)
    }
}

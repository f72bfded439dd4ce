//! The changes that can be made to a board, whatever its shape.

use super::{Entry, Place, Problem, RoleName, State, TaskId};
use crate::language::Language;
use crate::printable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Task(TaskId, TaskChange),
    Edit(TaskId, TaskEdit),
    Add(NewTask),
}

impl Change {
    /// Returns the change with each of its texts as it is [stored](printable::stored).
    pub(super) fn as_stored(&self) -> Self {
        let mut change = self.clone();
        let (texts, names): (Vec<&mut String>, Vec<&mut RoleName>) = match &mut change {
            Self::Task(
                _,
                TaskChange { owner, files, branch, entry, state: _, spelling: _, depends_on: _ },
            ) => {
                let (text, by) = entry.as_mut().map(|entry| (&mut entry.text, entry.by.as_mut())).unzip();
                let texts = files.iter_mut().flatten().chain(branch).chain(text);
                (texts.collect(), owner.iter_mut().flatten().chain(by.flatten()).collect())
            }
            Self::Edit(
                _,
                TaskEdit { title, owner, criteria, files, priority: _, depends_on: _, position: _ },
            ) => {
                let texts = title.iter_mut().chain(criteria.iter_mut().chain(files).flatten());
                (texts.collect(), owner.iter_mut().flatten().collect())
            }
            Self::Add(NewTask { title, owner, criteria, context, files, .. }) => {
                let texts = [title].into_iter().chain(criteria).chain(context).chain(files);
                (texts.collect(), owner.iter_mut().collect())
            }
        };
        for text in texts {
            *text = printable::stored(text);
        }
        for name in names {
            *name = printable::stored(name.as_str()).as_str().into();
        }
        change
    }
}

/// The parts of a task to change. `None` leaves a part as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskChange {
    pub state: Option<State>,
    /// An earlier `Task::status_text` to put back with `state`, in place of the board's usual word.
    pub spelling: Option<String>,
    /// `Some(None)` leaves the task without an owner.
    pub owner: Option<Option<RoleName>>,
    pub depends_on: Option<Vec<TaskId>>,
    pub files: Option<Vec<String>>,
    pub branch: Option<String>,
    /// This entry is added after the task's other entries.
    pub entry: Option<Entry>,
}

/// What a task is to say of itself, and where it is to stand. `None` leaves a part as it is, and an
/// empty value clears it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub owner: Option<Option<RoleName>>,
    pub priority: Option<Option<u8>>,
    /// A criterion whose text stays the same keeps its tick.
    pub criteria: Option<Vec<String>>,
    pub depends_on: Option<Vec<TaskId>>,
    pub files: Option<Vec<String>>,
    pub position: Option<Position>,
}

/// A place in the board's order, beside another task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub side: Side,
    pub of: TaskId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// A part of a task that a [`TaskEdit`] can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskPart {
    Title,
    Owner,
    Priority,
    Criteria,
    Dependencies,
    Files,
}

impl TaskPart {
    pub fn name(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Title => ("title", "标题"),
            Self::Owner => ("owner", "负责人"),
            Self::Priority => ("priority", "优先级"),
            Self::Criteria => ("criteria", "验收标准"),
            Self::Dependencies => ("dependencies", "依赖"),
            Self::Files => ("files", "文件"),
        };
        language.pick(english, chinese)
    }
}

/// Why a board cannot put one task beside another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderLimit {
    /// One of the tasks is a file, and files are in the order of their names.
    FileNames,
    /// The tasks are in different columns, so the move would change a state.
    OtherColumn,
    /// The tasks are in unlike tables, or at different depths of a list or of headings.
    OtherList,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewTask {
    /// The ID comes from `Board::next_id`, and is `None` on a board without IDs.
    pub id: Option<TaskId>,
    pub title: String,
    pub state: State,
    pub owner: Option<RoleName>,
    pub depends_on: Vec<TaskId>,
    pub criteria: Vec<String>,
    pub context: Vec<String>,
    pub files: Vec<String>,
    pub priority: Option<u8>,
    pub exclusive: bool,
    /// The time is written only on boards whose own tool dates each task.
    pub created: Option<jiff::Timestamp>,
    /// This chooses among the files of a board of several, as `Board::file_for` describes.
    pub file: Option<super::RepoPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditError {
    NoSuchTask(TaskId),
    /// This problem makes it unclear which bytes to change.
    Ambiguous(Box<Problem>),
    /// The board says that a program writes it; `notice` is the line that says so.
    Generated {
        place: Place,
        notice: String,
    },
    /// The board's own tool knows no status for this state.
    NoSuchStatus {
        state: State,
        known: Vec<String>,
    },
    /// No way of writing this part's new value reads back as it.
    CannotHold {
        part: TaskPart,
        place: Place,
    },
    CannotOrder {
        limit: OrderLimit,
        place: Place,
    },
    /// Tasks without IDs that share a title are told apart by their order, which the change would upset.
    SharedTitle {
        title: String,
        place: Place,
    },
    /// The change needs new lines in a fenced block, where Markdown means nothing.
    InFencedBlock {
        place: Place,
    },
    /// The edited text would not read back as intended, so nothing is written.
    WouldMisread {
        place: Place,
    },
}

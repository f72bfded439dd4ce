//! Which tasks are in which column, and which task is selected.

use super::{Query, step_within};
use crate::board::{Board, RoleName, Side, State, Task, TaskId};
use crate::language::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Draft,
    Ready,
    Working,
    Review,
    Approved,
    Blocked,
    Unknown,
    Done,
}

impl Lane {
    const ALL: [Self; 8] = [
        Self::Draft,
        Self::Ready,
        Self::Working,
        Self::Review,
        Self::Approved,
        Self::Blocked,
        Self::Unknown,
        Self::Done,
    ];

    fn of(state: State) -> Self {
        match state {
            State::Draft => Self::Draft,
            State::Ready | State::Rejected => Self::Ready,
            State::InProgress => Self::Working,
            State::Submitted | State::InReview => Self::Review,
            State::Approved => Self::Approved,
            State::Blocked => Self::Blocked,
            State::Unknown => Self::Unknown,
            State::Done | State::Cancelled => Self::Done,
        }
    }

    pub fn title(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Draft => ("Draft", "草稿"),
            Self::Ready => ("Ready", "待领取"),
            Self::Working => ("In progress", "进行中"),
            Self::Review => ("Review", "待审核"),
            Self::Approved => ("Approved", "已通过"),
            Self::Blocked => ("Blocked", "已阻塞"),
            Self::Unknown => ("Unknown", "未知"),
            Self::Done => ("Done", "已完成"),
        };
        language.pick(english, chinese)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub query: Query,
    pub owner: Option<RoleName>,
    pub state: Option<State>,
}

impl Filter {
    fn matches(&self, task: &Task) -> bool {
        let owner = task.owner.as_ref().map_or("", RoleName::as_str);
        self.owner.as_ref().is_none_or(|owner| task.is_owned_by(owner))
            && self.state.is_none_or(|state| task.state == state)
            && (self.query.is_empty()
                || self.query.matches(&[task.id.as_str(), &task.title, owner, &task.status_text].join(" ")))
    }
}

pub struct Column {
    pub lane: Lane,
    /// Indices into the board's tasks.
    pub tasks: Vec<usize>,
}

#[derive(Default)]
pub struct Kanban {
    /// Only columns that hold a task are listed.
    pub columns: Vec<Column>,
    pub filter: Filter,
    /// The index of a column, and of a task in that column.
    pub cursor: (usize, usize),
    /// The selected task's ID and title. The title tells apart two tasks that share an ID.
    selected: Option<(TaskId, String)>,
    /// The task that was selected when it left the board, as tasks do during a slow save.
    missing_selection: Option<(TaskId, String)>,
}

impl Kanban {
    /// Rebuilds the columns. The selection follows its task, and returns to a task that comes back.
    pub fn arrange(&mut self, board: &Board) {
        let mut columns = Lane::ALL.map(|lane| Column { lane, tasks: Vec::new() });
        for (at, task) in board.tasks.iter().enumerate().filter(|(_, task)| self.filter.matches(task)) {
            columns[Lane::of(task.state) as usize].tasks.push(at);
        }
        self.columns = columns.into_iter().filter(|column| !column.tasks.is_empty()).collect();
        let wanted = self.missing_selection.take().or_else(|| self.selected.clone());
        let is_gone = wanted.as_ref().is_some_and(|(id, _)| board.task(id.as_str()).is_none());
        let (id, title) = if is_gone { &self.selected } else { &wanted }.clone().unwrap_or_default();
        let same = self
            .find(board, |task| task.id == id && task.title == title)
            .or_else(|| self.find(board, |task| task.id == id));
        self.place(board, same.unwrap_or(self.cursor));
        self.missing_selection = wanted.filter(|_| is_gone);
    }

    pub fn task<'a>(&self, board: &'a Board) -> Option<&'a Task> {
        board.tasks.get(*self.columns.get(self.cursor.0)?.tasks.get(self.cursor.1)?)
    }

    /// Selects a task, and clears the filter if that hides it.
    pub fn select(&mut self, board: &Board, id: &TaskId) {
        let Some(task) = board.task(id.as_str()) else { return };
        (self.selected, self.missing_selection) = (Some((task.id.clone(), task.title.clone())), None);
        if !self.filter.matches(task) {
            self.filter = Filter::default();
        }
        self.arrange(board);
    }

    pub fn place(&mut self, board: &Board, (column, row): (usize, usize)) {
        self.missing_selection = None;
        let column = step_within(column, 0, self.columns.len());
        self.cursor =
            (column, step_within(row, 0, self.columns.get(column).map_or(0, |column| column.tasks.len())));
        if let Some(task) = self.task(board) {
            self.selected = Some((task.id.clone(), task.title.clone()));
        }
    }

    /// Returns the task above or below the selected one, and shows the two swapped at once, so that the next
    /// key counts from there. The next [`Self::arrange`] shows what the board says.
    pub fn pass_neighbour(&mut self, board: &Board, side: Side) -> Option<TaskId> {
        let (tasks, row) = (&mut self.columns.get_mut(self.cursor.0)?.tasks, self.cursor.1);
        let other = if side == Side::Before { row.checked_sub(1)? } else { row + 1 };
        let id = board.tasks.get(*tasks.get(other)?)?.id.clone();
        tasks.swap(row, other);
        self.cursor.1 = other;
        Some(id)
    }

    pub fn count(&self) -> usize {
        self.columns.iter().map(|column| column.tasks.len()).sum()
    }

    /// Selects the next or previous task that is shown, across columns and wrapping at the ends.
    pub fn cycle(&mut self, board: &Board, direction: super::SearchDirection) {
        let positions: Vec<(usize, usize)> = self.positions().map(|(place, _)| place).collect();
        let from = positions.iter().position(|place| *place == self.cursor).unwrap_or_default();
        if let Some(next) = direction.find(from, positions.len(), |_| true) {
            self.place(board, positions[next]);
        }
    }

    fn positions(&self) -> impl Iterator<Item = ((usize, usize), usize)> {
        let columns = self.columns.iter().enumerate();
        columns.flat_map(|(at, column)| {
            column.tasks.iter().enumerate().map(move |(row, task)| ((at, row), *task))
        })
    }

    fn find(&self, board: &Board, test: impl Fn(&Task) -> bool) -> Option<(usize, usize)> {
        self.positions().find(|(_, task)| test(&board.tasks[*task])).map(|(place, _)| place)
    }
}

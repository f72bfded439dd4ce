//! The form that adds a task or changes one: its rows, its draft, and the decision that it makes.

use std::collections::BTreeMap;

use super::field::DraftKey;
use super::form::{Form, FormChoice, FormRow, Input};
use crate::board::{NewTask, RoleName, State, Task, TaskEdit, TaskId};
use crate::language::Language;
use crate::phrase::say;
use crate::project::Snapshot;
use crate::tui::decision::Decision;

/// This is the name of the form's [`DraftKey`]. Each changed row is a text of the draft, under its own name.
pub const TASK_FORM: &str = "form";
pub const TITLE: &str = "form.title";
const OWNER: &str = "form.owner";
const PRIORITY: &str = "form.priority";
const CRITERIA: &str = "form.criteria";
const DEPENDENCIES: &str = "form.dependencies";
const FILES: &str = "form.files";
/// Older drafts of a new task are one text: the title, and then a criterion on each line.
const PLAIN_DRAFT: &str = "add";

pub struct TaskForm {
    /// This is `None` for a new task.
    pub task: Option<TaskId>,
    pub form: Form,
}

impl TaskForm {
    pub fn new(snapshot: &Snapshot, task: Option<&Task>, language: Language) -> Self {
        let blank = Task::default();
        let old = task.unwrap_or(&blank);
        let words = |english, chinese| language.pick(english, chinese);
        let rows = vec![
            FormRow::new(
                TITLE,
                words(["Title", "What is to be done?"], ["标题", "要做什么？"]),
                Input::line(),
                old.title.clone(),
            ),
            FormRow::new(
                OWNER,
                words(["Owner", "←→ chooses who does it"], ["负责人", "←→ 选择由谁来做"]),
                Input::one(owners(snapshot, language)),
                old.owner
                    .as_ref()
                    .map(|owner| snapshot.known_name(owner).unwrap_or(owner).to_string())
                    .unwrap_or_default(),
            ),
            FormRow::new(
                PRIORITY,
                words(["Priority", "←→ chooses; higher starts sooner"], ["优先级", "←→ 选择；越高越先开始"]),
                Input::one(priorities(language)),
                old.priority.map(|rank| rank.to_string()).unwrap_or_default(),
            ),
            FormRow::new(
                CRITERIA,
                words(
                    ["Criteria", "When is it done? Ctrl-J adds a line"],
                    ["验收标准", "怎样算完成？Ctrl-J 换行"],
                ),
                Input::lines(),
                old.criteria.iter().map(|criterion| criterion.text.as_str()).collect::<Vec<_>>().join("\n"),
            ),
            FormRow::new(
                DEPENDENCIES,
                words(["Depends on", "Space lists the tasks to wait for"], ["依赖", "空格列出可等待的任务"]),
                Input::several(other_tasks(snapshot, old)),
                old.depends_on.iter().map(TaskId::as_str).collect::<Vec<_>>().join("\n"),
            ),
            FormRow::new(
                FILES,
                words(
                    ["Files", "One a line; empty is all that the owner may"],
                    ["文件", "每行一个；留空即负责人可改的全部"],
                ),
                Input::lines(),
                old.files.join("\n"),
            ),
        ];
        let title = match task {
            Some(task) => say!(language, "Change {}", "修改 {}", task.id),
            None => say!(language, "New task", "新建任务"),
        };
        Self { task: task.map(|task| task.id.clone()), form: Form::new(title, rows) }
    }

    pub fn draft_key(&self) -> DraftKey {
        DraftKey { task: self.task.clone().unwrap_or_default(), name: TASK_FORM }
    }

    pub fn restore(&mut self, texts: &BTreeMap<String, String>) {
        self.form.restore(|name| texts.get(name).cloned());
        if let Some(text) = texts.get(PLAIN_DRAFT) {
            self.form.paste(text);
        }
    }

    /// Only changed rows are kept, so that the others show what the board says when the form opens again.
    pub fn save(&self, texts: &mut BTreeMap<String, String>) {
        Self::forget(texts);
        texts.extend(self.form.rows.iter().filter_map(|row| Some((row.name.to_owned(), row.change()?))));
    }

    pub fn forget(texts: &mut BTreeMap<String, String>) {
        texts.retain(|name, _| !name.starts_with(TASK_FORM) && name != PLAIN_DRAFT);
    }

    /// Only the rows that were changed are written, so that what others did to the task meanwhile stays.
    pub fn decision(&self) -> Decision {
        let form = &self.form;
        let lines = |name: &str| -> Option<Vec<String>> {
            Some(
                form.change(name)?
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty())
                    .map(str::to_owned)
                    .collect(),
            )
        };
        let edit = TaskEdit {
            title: form.change(TITLE),
            owner: form.change(OWNER).map(|name| (!name.is_empty()).then(|| RoleName::from(name))),
            // The one value that is no number is the empty one, which stands for no priority.
            priority: form.change(PRIORITY).map(|rank| rank.parse().ok()),
            criteria: lines(CRITERIA),
            depends_on: lines(DEPENDENCIES).map(|ids| ids.into_iter().map(TaskId::from).collect()),
            files: lines(FILES),
            position: None,
        };
        match &self.task {
            Some(task) => Decision::Edit(task.clone(), edit),
            None => Decision::Add(NewTask {
                title: edit.title.unwrap_or_default(),
                state: State::Ready,
                owner: edit.owner.flatten(),
                priority: edit.priority.flatten(),
                criteria: edit.criteria.unwrap_or_default(),
                depends_on: edit.depends_on.unwrap_or_default(),
                files: edit.files.unwrap_or_default(),
                ..NewTask::default()
            }),
        }
    }
}

fn choice(value: impl ToString, label: impl ToString) -> FormChoice {
    FormChoice { value: value.to_string(), label: label.to_string() }
}

fn owners(snapshot: &Snapshot, language: Language) -> Vec<FormChoice> {
    let named = snapshot.agents().into_iter().map(|name| choice(&name, &name));
    [choice("", language.pick("anyone", "不指定"))].into_iter().chain(named).collect()
}

fn priorities(language: Language) -> Vec<FormChoice> {
    let labels =
        language.pick(["none", "critical", "high", "medium", "low"], ["不设", "紧急", "高", "中", "低"]);
    ["", "0", "1", "2", "3"].into_iter().zip(labels).map(|(value, label)| choice(value, label)).collect()
}

/// Lists the tasks that `task` depends on, and then the others that are still open.
fn other_tasks(snapshot: &Snapshot, task: &Task) -> Vec<FormChoice> {
    let is_needed = |other: &Task| task.depends_on.contains(&other.id);
    let is_offered = |other: &&Task| is_needed(other) || other.id != task.id && !other.state.is_closed();
    let mut others: Vec<&Task> = snapshot.board.tasks.iter().filter(is_offered).collect();
    others.sort_by_key(|other| !is_needed(other));
    let label = |other: &Task| {
        if other.id_is_generated { other.title.clone() } else { format!("{} {}", other.id, other.title) }
    };
    others.into_iter().map(|other| choice(&other.id, label(other))).collect()
}

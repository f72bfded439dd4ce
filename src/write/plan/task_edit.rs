//! Plans the PM's edit of a task's title, owner, priority, criteria, dependencies, files and position.

use super::Plan;
use super::tasks::{TaskPlanner, check_priority, one_line, role_named, with_remark};
use crate::board::{Change, Position, Side, Task, TaskEdit, TaskId, TaskPart};
use crate::error::{Error, Result};
use crate::history;
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase};
use crate::rules::ledger_state::Fact;
use crate::rules::schedule::urgency;
use crate::rules::{Action, graph, task_files};

impl TaskPlanner<'_> {
    pub fn edit(&self, edit: &TaskEdit) -> Result<Plan> {
        let (old, edit) = (self.task, self.checked_edit(edit)?);
        let (patch, task) =
            self.snapshot.board.plan_with_task(&Change::Edit(old.id.clone(), edit.clone()))?;
        let Some(task) = task.filter(|_| !patch.is_empty()) else {
            let why = phrase!("{} is like that already", "{} 已经是这样", old.id);
            return Ok(Plan { task: Some(old.clone()), ..Plan::idle(Action::Edit, why) });
        };
        let mut facts = if task.id == old.id { Vec::new() } else { self.facts_under_new_id(&task.id)? };
        if task.files != old.files {
            facts.push(Fact::Files(task.id.clone(), task.files.clone()));
        }
        if task.owner != old.owner && task.id == old.id {
            facts.extend(self.work_so_far());
        }
        let changes = self.describe_changes(&task, edit.position.as_ref());
        let Phrase { english, chinese } = &changes;
        let summary = phrase!("Edited {}: {english}", "已编辑 {}：{chinese}", task.id);
        let summary =
            with_remark(summary, edit.position.and_then(|position| self.hidden_move(&task, &position)));
        Ok(Plan {
            action: Action::Edit,
            body: Some(format!("Changed: {}", changes.english)),
            summary: Some(with_remark(summary, self.snapshot.why_nobody_takes(&task))),
            task: Some(task),
            patch,
            facts,
            ..Plan::default()
        })
    }

    /// Returns the edit with its texts on one line, and its names as the project spells them.
    fn checked_edit(&self, edit: &TaskEdit) -> Result<TaskEdit> {
        let TaskEdit { title, owner, priority, criteria, depends_on, files, position } = edit;
        check_priority(priority.flatten())?;
        let role = |owner: &Option<_>| owner.as_ref().map(|name| role_named(self.snapshot, name)).transpose();
        let lines = |texts: &Vec<String>| {
            texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
        };
        Ok(TaskEdit {
            title: title.as_deref().map(one_line).transpose()?,
            owner: owner.as_ref().map(role).transpose()?,
            priority: *priority,
            criteria: criteria.as_ref().map(lines),
            depends_on: depends_on.as_deref().map(|ids| self.checked_dependencies(ids)).transpose()?,
            files: files.as_ref().map(|files| checked_files(lines(files))).transpose()?,
            position: position.as_ref().map(|position| self.checked_position(position)).transpose()?,
        })
    }

    /// A dependency that the task has already may stay, even if it is missing or part of a cycle.
    fn checked_dependencies(&self, ids: &[TaskId]) -> Result<Vec<TaskId>> {
        let (task, mut checked) = (self.task, Vec::new());
        for typed in ids.iter().map(|id| id.as_str().trim()).filter(|id| !id.is_empty()) {
            let id = match task.depends_on.iter().find(|kept| kept.is(typed)) {
                Some(kept) => kept,
                None => {
                    let other = self.snapshot.task(&typed.into())?;
                    self.check_no_cycle(other).map(|()| &other.id)?
                }
            };
            if !checked.contains(id) {
                checked.push(id.clone());
            }
        }
        Ok(checked)
    }

    fn check_no_cycle(&self, dependency: &Task) -> Result<()> {
        let (id, other) = (&self.task.id, &dependency.id);
        let cause = if id == other {
            phrase!("{id} cannot depend on itself", "{id} 不能依赖自己")
        } else if graph::needs(&self.snapshot.board, dependency, self.task) {
            phrase!(
                "{id} cannot depend on {other}, which waits for {id}: neither could ever start",
                "{id} 不能依赖 {other}，因为 {other} 在等 {id}：两者都将无法开始"
            )
        } else {
            return Ok(());
        };
        Err(Error::refused(cause))
    }

    fn checked_position(&self, position: &Position) -> Result<Position> {
        let id = &self.snapshot.task(&position.of)?.id;
        if *id == self.task.id {
            return Err(Error::usage(phrase!(
                "{id} cannot be put beside itself",
                "不能把 {id} 放到它自己旁边"
            )));
        }
        Ok(Position { side: position.side, of: id.clone() })
    }

    /// An ID that is made from the title changes with it, and the PM's decisions have to follow. Branches,
    /// commits and runs cannot, so a task that is under way keeps its title.
    fn facts_under_new_id(&self, new: &TaskId) -> Result<Vec<Fact>> {
        let (task, id) = (self.task, &self.task.id);
        let has_runs = || !self.project.journal().runs_of(id).is_empty();
        if self.snapshot.pending(task).is_some()
            || !history::work_of(self.project, self.snapshot, task)?.ids().is_empty()
            || !task.state.is_closed() && has_runs()
        {
            return Err(Error::refused(phrase!(
                "the ID {id} is made from the title, and the task's work is known by it",
                "编号 {id} 由标题生成，而该任务的工作记录都用这个编号"
            ))
            .at(&task.place)
            .hint(phrase!(
                "Nothing was written. The task's other fields can be changed.",
                "未写入任何内容。该任务的其他字段可以修改。"
            )));
        }
        let Some(known) = self.snapshot.ledger_state.tasks.get(id) else { return Ok(Vec::new()) };
        let carried = [
            Some(Fact::Forgotten(id.clone())),
            known.mark.clone().map(|mark| Fact::State(new.clone(), mark)),
            Some(Fact::Files(new.clone(), known.files.clone())),
            known.basis.clone().map(|basis| Fact::Basis(new.clone(), basis)),
        ];
        Ok(carried.into_iter().flatten().collect())
    }

    fn describe_changes(&self, task: &Task, position: Option<&Position>) -> Phrase {
        let old = self.task;
        let parts = [
            (TaskPart::Title, task.title != old.title),
            (TaskPart::Owner, task.owner != old.owner),
            (TaskPart::Priority, task.priority != old.priority),
            (TaskPart::Criteria, task.criteria != old.criteria),
            (TaskPart::Dependencies, task.depends_on != old.depends_on),
            (TaskPart::Files, task.files != old.files),
        ];
        let place = position.map(|Position { side, of }| match side {
            Side::Before => phrase!("now before {of}", "移到 {of} 之前"),
            Side::After => phrase!("now after {of}", "移到 {of} 之后"),
        });
        let milestone = task.milestone.as_ref().filter(|_| task.milestone != old.milestone);
        let milestone = milestone.map(|name| phrase!("under {name}", "归入 {name}"));
        Phrase::from_fn(|language: Language| {
            let changed =
                parts.iter().filter(|(_, is_changed)| *is_changed).map(|(part, _)| part.name(language));
            listed(changed.chain(place.iter().chain(&milestone).map(|words| words.get(language))))
        })
    }

    /// Returns a remark if priorities make the two tasks start in the other order.
    fn hidden_move(&self, task: &Task, position: &Position) -> Option<Phrase> {
        let other = self.snapshot.board.task(position.of.as_str())?;
        let (first, second) = if position.side == Side::Before { (task, other) } else { (other, task) };
        let is_hidden =
            urgency(second) < urgency(first) && !first.state.is_closed() && !second.state.is_closed();
        is_hidden
            .then(|| phrase!("{} still goes first, by its priority", "{} 优先级更高，仍会先开始", second.id))
    }
}

fn checked_files(files: Vec<String>) -> Result<Vec<String>> {
    task_files::check(&files)?;
    let mut checked = Vec::new();
    for path in files {
        if !checked.contains(&path) {
            checked.push(path);
        }
    }
    Ok(checked)
}

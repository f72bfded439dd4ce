//! Plans the operations on several tasks: a planner's drafts, their release, and a split.

use super::Plan;
use super::overlay::Overlay;
use super::tasks::free_id;
use crate::board::{Change, NewTask, RepoPath, State, Task, TaskChange, TaskId, Tree, TreeEntry};
use crate::config::repo_path;
use crate::error::{Error, ErrorKind, Result};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, plural, say};
use crate::printable;
use crate::project::{Project, Snapshot, context};
use crate::rules::faults::{Faults, tidy};
use crate::rules::ledger_state::{Fact, Mark, vouch_for};
use crate::rules::planning::{Breakdown, BreakdownChecker, Document, Part};
use crate::rules::{Action, Caller, Duty, PathSet, is_inside, moves};

/// Pairs a part of a plan with the task that it became.
pub struct Added {
    pub part: Part,
    pub task: Task,
}

pub fn plan_propose(
    project: &Project,
    snapshot: &Snapshot,
    caller: &Caller,
    plan: &Breakdown,
) -> Result<Plan> {
    moves::check_duty(snapshot, caller, Duty::Planner, "propose")?;
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    let setting = BreakdownChecker { checked: snapshot, whole: None, may_grant: *caller == Caller::Pm };
    let added = add_parts(&mut overlay, snapshot, &setting, plan, State::Draft)?;
    let (count, ending) = (added.len(), plural(added.len()));
    let names = listed(added.iter().map(|Added { part, task }| format!("{} ({})", task.id, part.key)));
    let rows: String = added.iter().map(|added| format!("{}\n", label(&added.task))).collect();
    let (proposal, drafted) = (
        Plan::of_added(&added),
        added.iter().map(|added| Fact::Drafted(added.task.id.clone(), caller.name())),
    );
    Ok(Plan {
        action: Action::Propose,
        object: Some(format!(
            "{count} draft{ending}: {}",
            listed(added.iter().map(|added| name(&added.task)))
        )),
        summary: Some(phrase!("Proposed {count} draft{ending}: {names}", "已提出 {count} 个草稿：{names}")),
        body: Some(tidy(&format!("{}\n\n{rows}", plan.summary))),
        patch: overlay.into_patch(),
        facts: proposal.facts.iter().cloned().chain(drafted).collect(),
        ..proposal
    })
}

/// Releases these drafts, or every draft if `ids` is empty.
pub fn plan_release(project: &Project, snapshot: &Snapshot, ids: &[TaskId]) -> Result<Plan> {
    let named: Vec<&Task> = ids.iter().map(|id| snapshot.task(id)).collect::<Result<_>>()?;
    named.iter().try_for_each(|task| moves::check_state(task, &[State::Draft]))?;
    let is_meant = |task: &&Task| named.is_empty() || named.iter().any(|named| named.id == task.id);
    let drafts: Vec<&Task> =
        snapshot.board.tasks.iter().filter(|task| task.state == State::Draft).filter(is_meant).collect();
    if drafts.is_empty() {
        return Ok(Plan::idle(Action::Release, phrase!("There are no drafts.", "没有草稿。")));
    }
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    for draft in &drafts {
        let change = TaskChange { state: Some(State::Ready), ..TaskChange::default() };
        overlay.change(&Change::Task(draft.id.clone(), change))?;
    }
    let released: Vec<Task> =
        drafts.iter().filter_map(|draft| overlay.board.task(draft.id.as_str())).cloned().collect();
    let is_tracked = |task: &&Task| !task.id_is_generated || snapshot.ledger_state.mark(&task.id).is_some();
    let only = released.first().filter(|_| released.len() == 1).cloned();
    Ok(Plan {
        action: Action::Release,
        object: only.is_none().then(|| listed(released.iter().map(name))),
        summary: Some(Action::Release.done(&listed(released.iter().map(|task| &task.id)))),
        body: only.is_none().then(|| released.iter().map(|task| label(task) + "\n").collect()),
        facts: released
            .iter()
            .filter(is_tracked)
            .map(|task| Fact::State(task.id.clone(), Mark::of(task)))
            .collect(),
        several: released.iter().map(|task| (None, task.id.clone())).collect(),
        task: only,
        patch: overlay.into_patch(),
        ..Plan::default()
    })
}

impl Plan {
    pub fn of_added(added: &[Added]) -> Self {
        let tasks = added.iter().map(|added| &added.task).filter(|task| !task.id_is_generated);
        Self {
            facts: tasks.flat_map(vouch_for).collect(),
            several: added
                .iter()
                .map(|added| (Some(added.part.key.clone()), added.task.id.clone()))
                .collect(),
            ..Self::default()
        }
    }
}

/// Returns the task's name for use on the board, which is never a generated ID.
pub fn name(task: &Task) -> String {
    if task.id_is_generated { format!("“{}”", task.title) } else { task.id.to_string() }
}

pub fn label(task: &Task) -> String {
    if task.id_is_generated { task.title.clone() } else { format!("{}: {}", task.id, task.title) }
}

/// Adds the parts, and has all that waited for `whole` wait for them instead.
pub fn split(
    overlay: &mut Overlay,
    snapshot: &Snapshot,
    whole: &Task,
    parts: &Breakdown,
) -> Result<Vec<Added>> {
    let mut whole = snapshot.as_granted(whole);
    let own_context = snapshot.config.task_context_folder().join(&format!("{}.md", whole.id));
    whole.context.extend(overlay.read(&own_context)?.map(|_| own_context.to_string()));
    let setting = BreakdownChecker { checked: snapshot, whole: Some(&whole), may_grant: false };
    let added = add_parts(overlay, snapshot, &setting, parts, State::Ready)?;
    let is_last = |one: &&Added| !added.iter().any(|other| other.part.after.contains(&one.part.key));
    let last: Vec<TaskId> = added.iter().filter(is_last).map(|added| added.task.id.clone()).collect();
    let waits = |task: &&Task| !task.state.is_closed() && task.depends_on.contains(&whole.id);
    for dependant in snapshot.board.tasks.iter().filter(waits) {
        let instead = |id: &TaskId| if *id == whole.id { last.clone() } else { vec![id.clone()] };
        let depends_on = Some(dependant.depends_on.iter().flat_map(instead).collect());
        overlay.change(&Change::Task(
            dependant.id.clone(),
            TaskChange { depends_on, ..TaskChange::default() },
        ))?;
    }
    Ok(added)
}

fn add_parts(
    overlay: &mut Overlay,
    snapshot: &Snapshot,
    setting: &BreakdownChecker,
    breakdown: &Breakdown,
    state: State,
) -> Result<Vec<Added>> {
    let mut faults = Faults::default();
    let parts = setting.arrange(breakdown, &mut faults);
    for document in &breakdown.documents {
        if let Some(Phrase { english, chinese }) = put_document(overlay, snapshot, breakdown, document)? {
            faults.add(phrase!("the document {} {english}", "文档 {} {chinese}", document.path));
        }
    }
    for task in &breakdown.tasks {
        let is_missing = |name: &&String| context::excerpt(overlay, &Task::default(), name).text.is_none();
        for name in task.context.iter().filter(is_missing) {
            faults.add(phrase!(
                "`{}` names the context {name}, which is not in the repository or among the documents",
                "`{}` 的上下文 {name} 不在仓库中，也不在 documents 中",
                task.key
            ));
        }
    }
    faults.into_result(ErrorKind::Refused)?;
    let mut added: Vec<Added> = Vec::new();
    for part in parts {
        let earlier = added.iter().filter(|earlier| part.after.contains(&earlier.part.key));
        let depends_on =
            part.task.depends_on.iter().chain(earlier.map(|earlier| &earlier.task.id)).cloned().collect();
        let (before, created) = (overlay.board.clone(), Some(jiff::Timestamp::now()));
        let new = NewTask { state, depends_on, created, ..part.task.clone() };
        let new = NewTask { id: free_id(snapshot, &before, &new), ..new };
        overlay.change(&Change::Add(new)).map_err(|error| cannot_hold(&part.key, &error))?;
        let task = overlay.board.tasks.iter().find(|task| before.task(task.id.as_str()).is_none());
        added.extend(task.cloned().map(|task| Added { part, task }));
    }
    Ok(added)
}

fn cannot_hold(key: &str, error: &Error) -> Error {
    let cause = Phrase::from_fn(|language| {
        let why = error.describe(language);
        say!(
            language,
            "the board cannot hold the task `{key}`, so none was added: {why}",
            "任务板无法容纳任务 `{key}`，因此未添加任何任务：{why}"
        )
    });
    Error::new(error.kind, cause)
}

/// Adds a document to the change, or returns why it may not be written.
fn put_document(
    overlay: &mut Overlay,
    snapshot: &Snapshot,
    breakdown: &Breakdown,
    document: &Document,
) -> Result<Option<Phrase>> {
    let (config, path) = (&snapshot.config, repo_path(&document.path));
    let (folder, is_plain) =
        (config.task_context_folder(), |part: &str| !part.is_empty() && !part.starts_with('.'));
    let is_below = |folder: &RepoPath| {
        let rest = path.as_str().strip_prefix(&format!("{folder}/"));
        rest.is_some_and(|rest| rest.split('/').all(is_plain))
    };
    if !is_inside(path.as_str()) || !config.document_folders().iter().any(is_below) {
        return Ok(Some(phrase!("must be in spec/ or {folder}/", "须放在 spec/ 或 {folder}/ 中")));
    }
    if path.as_str().contains(char::is_control) {
        return Ok(Some(phrase!("has a control character in its name", "的名字中有控制字符")));
    }
    let is_taken = |entry: &TreeEntry| entry.name.eq_ignore_ascii_case(path.file_name());
    let of_task = path.file_name().strip_suffix(".md").and_then(|id| snapshot.board.task(id));
    let is_reserved = config.context_files().shared.iter().any(|shared| path.is_within(shared))
        || PathSet::new(config.frozen()).contains(&path)
        || (path.parent() == folder && of_task.is_some());
    let names_it = |name: &String| repo_path(name.split('#').next().unwrap_or_default()) == path;
    if overlay.entries(&path.parent()).iter().any(is_taken) {
        Ok(Some(phrase!("exists, and is never overwritten", "已存在，不会被覆盖")))
    } else if is_reserved {
        Ok(Some(phrase!(
            "has a name that is reserved for the PM or for another task",
            "的名字已留给 PM 或别的任务"
        )))
    } else if document.text.trim().is_empty() {
        Ok(Some(phrase!("is empty", "为空")))
    } else if !breakdown.tasks.iter().flat_map(|task| &task.context).any(names_it) {
        Ok(Some(phrase!("is in no task's context", "不在任何任务的上下文中")))
    } else {
        overlay.put(&path, Some(&format!("{}\n", printable::stored(&document.text).trim_end())))?;
        Ok(overlay
            .board
            .holds(&path)
            .then(|| phrase!("would be read as part of the board", "会被当作任务板的一部分")))
    }
}

/// Describes all that the PM would be accepting.
pub fn describe_split(breakdown: &Breakdown, added: &[Added], language: Language) -> String {
    let (count, why) = (added.len(), tidy(&breakdown.summary));
    let mut text = tidy(&say!(
        language,
        "Please split this task in {count}. {why}",
        "请求把此任务拆成 {count} 个。{why}"
    ));
    for Part { key, task, after } in added.iter().map(|added| &added.part) {
        let after =
            listed(task.depends_on.iter().map(TaskId::as_str).chain(after.iter().map(String::as_str)));
        let details = [
            task.owner.as_ref().map(|owner| say!(language, "for {owner}", "交给 {owner}")),
            (!after.is_empty()).then(|| say!(language, "after {after}", "依赖 {after}")),
            (!task.files.is_empty()).then(|| say!(language, "in {}", "修改 {}", listed(&task.files))),
            (!task.context.is_empty())
                .then(|| say!(language, "against {}", "依据 {}", listed(&task.context))),
            task.priority.map(|rank| format!("P{rank}")),
            task.exclusive.then(|| language.pick("runs alone", "独占").to_owned()),
        ];
        let details: String = details.into_iter().flatten().map(|detail| format!("; {detail}")).collect();
        text += &format!("\n- {} ({key}{details})", task.title);
        text.extend(task.criteria.iter().map(|criterion| format!("\n  - {criterion}")));
    }
    for Document { path, text: content } in &breakdown.documents {
        text += &say!(language, "\n\nNew file {path}:\n", "\n\n新文件 {path}：\n");
        text.extend(content.lines().map(|line| format!("\n    {line}")));
    }
    tidy(&text)
}

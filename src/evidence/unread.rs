//! Finds the criteria, notes and answers that came after an agent last read its task.

use super::{Warning, WarningKind};
use crate::board::{Entry, EntryKind, RoleName, State, Task, TaskId};
use crate::error::Result;
use crate::git::{Commit, LogQuery, Trailer};
use crate::history::PastBoards;
use crate::language::Language;
use crate::phrase::{Phrase, phrase, say};
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::running::SUPERVISOR;
use crate::rules::{Action, Duty};
use crate::store::journal::SeenTask;

/// A warning quotes this many characters of a text.
const LONGEST_QUOTE: usize = 120;

#[derive(Debug, Default)]
pub struct Unread {
    task: TaskId,
    new_criteria: Vec<String>,
    dropped_criteria: Vec<String>,
    entries: Vec<Entry>,
}

impl Unread {
    /// Returns what `reader` has missed, having last read the task as `seen`.
    pub fn since(seen: &SeenTask, snapshot: &Snapshot, task: &Task, reader: &RoleName) -> Self {
        let mut unread = Self::all_since(seen, task, reader);
        // What checks or merges the work speaks to the PM, and not to the task's agent.
        let speaks_to_reader = |by: &RoleName| {
            by.as_str() != SUPERVISOR && !matches!(snapshot.team.duty(by), Duty::Verifier | Duty::Integrator)
        };
        unread.entries.retain(|entry| {
            entry.kind == EntryKind::Answer
                || (entry.kind == EntryKind::Note && entry.by.as_ref().is_none_or(speaks_to_reader))
        });
        unread
    }

    /// Returns all that others have added, reviews and verdicts included.
    pub fn all_since(seen: &SeenTask, task: &Task, reader: &RoleName) -> Self {
        let is_from_other = |entry: &&Entry| entry.by.as_ref().is_none_or(|by| !by.is(reader));
        let (new_criteria, dropped_criteria) = seen.changed_criteria(task);
        let entries = seen.new_entries(task).into_iter().filter(is_from_other).cloned().collect();
        Self { task: task.id.clone(), new_criteria, dropped_criteria, entries }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_criteria() && self.entries.is_empty()
    }

    fn has_criteria(&self) -> bool {
        !self.new_criteria.is_empty() || !self.dropped_criteria.is_empty()
    }

    /// Returns all of it in full, for the agent.
    pub fn text(&self, language: Language) -> String {
        let new = self
            .new_criteria
            .iter()
            .map(|text| say!(language, "New criterion: {text}", "新的验收标准：{text}"));
        let dropped = self
            .dropped_criteria
            .iter()
            .map(|text| say!(language, "No longer a criterion: {text}", "不再是验收标准：{text}"));
        let entries = self.entries.iter().map(|entry| {
            say!(language, "New {}: {}", "新的{}：{}", source_of(entry).get(language), entry.text)
        });
        new.chain(dropped).chain(entries).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn warnings(&self) -> Vec<Warning> {
        let id = &self.task;
        let criteria = self.has_criteria().then(|| {
            let change = match (quoted(&self.new_criteria), quoted(&self.dropped_criteria)) {
                (new, old) if old.is_empty() => phrase!("added {new}", "新增 {new}"),
                (new, old) if new.is_empty() => phrase!("removed {old}", "删除 {old}"),
                (new, old) => phrase!("now {new}, was {old}", "现为 {new}，原为 {old}"),
            };
            let message = Phrase::from_fn(|language| {
                say!(
                    language,
                    "{id}: the criteria changed after the agent last read the task: {}",
                    "{id}：agent 上次阅读任务之后，验收标准有改动：{}",
                    change.get(language)
                )
            });
            Warning::new(WarningKind::CriteriaChanged, message)
        });
        let entries = self.entries.iter().map(|entry| {
            let (source, text) = (source_of(entry), quoted(std::slice::from_ref(&entry.text)));
            let message = Phrase::from_fn(|language| {
                say!(
                    language,
                    "{id}: this {} came after the agent last read the task: {text}",
                    "{id}：agent 上次阅读任务之后才有这条{}：{text}",
                    source.get(language)
                )
            });
            Warning::new(WarningKind::LateNote, message)
        });
        criteria.into_iter().chain(entries).collect()
    }
}

fn source_of(entry: &Entry) -> Phrase {
    let (english, chinese) = match entry.kind {
        EntryKind::Answer => ("answer", "答复"),
        EntryKind::Note => ("note", "备注"),
        EntryKind::Review => ("review", "审核意见"),
        EntryKind::Question => ("question", "提问"),
        EntryKind::Submission => ("submission", "提交说明"),
        EntryKind::Blocked => ("block", "阻塞原因"),
    };
    match &entry.by {
        Some(by) => phrase!("{english} from {by}", "{chinese}（{by}）"),
        None => phrase!("{english}", "{chinese}"),
    }
}

fn quoted(texts: &[String]) -> String {
    let quote = |text: &String| {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let start: String = printable::line(&line).chars().take(LONGEST_QUOTE).collect();
        format!("\"{start}{}\"", if line.chars().count() > LONGEST_QUOTE { "…" } else { "" })
    };
    texts.iter().map(quote).collect::<Vec<_>>().join(", ")
}

/// Returns what the task's owner has missed, as far as that is known. An agent has read the task
/// when the supervisor briefed it or told it of a change, and when it ran `claim` or `ack`.
pub fn unread_by_owner(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Unread> {
    let Some(owner) = &task.owner else { return Ok(Unread::default()) };
    let runs = project.journal().runs_of(&task.id).into_iter().rev();
    let in_run = runs.filter(|run| run.duty == Duty::Implementer).find_map(|run| run.seen);
    let is_supervised = in_run.is_some();
    // A task's history only grows, so it orders the readings without a clock.
    let latest = in_run.into_iter().chain(seen_by_command(project, snapshot, task)?).max_by_key(|seen| {
        let (new, dropped) = seen.changed_criteria(task);
        (seen.entries.len(), new.is_empty() && dropped.is_empty())
    });
    let mut unread = latest.map(|seen| Unread::since(&seen, snapshot, task, owner)).unwrap_or_default();
    // An agent that somebody else started may have typed an unsigned note itself.
    unread.entries.retain(|entry| is_supervised || entry.by.is_some());
    Ok(unread)
}

/// Returns the task as it stood at its latest `claim` or `ack`.
fn seen_by_command(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Option<SeenTask>> {
    // The verb is left out, since `commit_prefix` may change its case.
    let taking_up = format!(" {} to {}:", task.id, State::InProgress.key());
    let is_reading = |commit: &Commit| {
        let action = commit.trailer(Trailer::Action).unwrap_or_default();
        let is_by_owner = commit.trailer(Trailer::Role).is_some_and(|role| task.is_owned_by(&role.into()));
        commit.trailer(Trailer::Task) == Some(task.id.as_str())
            && (action == Action::Claim.key()
                || action == Action::Acknowledge.key()
                || (is_by_owner && action == Action::Set.key() && commit.subject().contains(&taking_up)))
    };
    let query = LogQuery { containing: vec![Trailer::Task.line(&task.id)], ..LogQuery::default() };
    let Some(commit) = project.board_log(&query)?.into_iter().find(is_reading) else { return Ok(None) };
    let board = PastBoards::new(project, snapshot)?.at(&commit.id);
    Ok(board.and_then(|board| board.task(task.id.as_str()).map(SeenTask::of)))
}

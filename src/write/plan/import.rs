//! Plans a draft for each issue that has not been imported yet.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Plan;
use super::overlay::Overlay;
use super::planning::{label, name};
use super::tasks::free_id;
use crate::board::{Change, NewTask, State, Task, TaskChange, names_a_flag};
use crate::error::{Error, Result};
use crate::evidence::mask;
use crate::forge::Issue;
use crate::pattern;
use crate::phrase::{Phrase, listed, phrase, plural};
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::vouch_for;
use crate::rules::{Action, imported};

/// The board is read back after each task, and other writers wait meanwhile.
pub const MOST_AT_ONCE: usize = 100;
/// A longer text is cut, and the rest is at the issue's address.
const LONGEST_TEXT: usize = 8000;

/// Titles are quoted in commits, where a forge would obey words such as `fixes #12`.
static COMMAND_TO_FORGE: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?i)\b(clos|fix|resolv|reopen)\w*:?\s+\S*(#|!|gh-|/issues/)\d"));

/// `earlier` holds the issues that were imported before, and may no longer be on this board.
pub fn plan_import(
    project: &Project,
    snapshot: &Snapshot,
    issues: &[Issue],
    earlier: &BTreeSet<String>,
) -> Result<Plan> {
    let mut known = &imported::issues_on(&snapshot.board) | earlier;
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    let mut added = Vec::new();
    for issue in issues {
        let url = printable::line(&issue.url).replace(char::is_whitespace, "");
        if added.len() < MOST_AT_ONCE && known.insert(url.to_lowercase()) {
            let task = add_draft(&mut overlay, snapshot, issue, &url)?;
            added.push((url, task));
        }
    }
    if added.is_empty() {
        let why = match issues {
            [] => phrase!("There are no open issues to import.", "没有可导入的未关闭议题。"),
            _ => phrase!(
                "Each of those issues has been imported already, here or in another clone.",
                "这些议题都已在此处或其他克隆中导入过。"
            ),
        };
        return Ok(Plan::idle(Action::Import, why));
    }
    let tasks = || added.iter().map(|(_, task)| task);
    let (count, ending, names) = (added.len(), plural(added.len()), listed(tasks().map(name)));
    Ok(Plan {
        action: Action::Import,
        object: Some(format!("{count} issue{ending}: {names}")),
        body: Some(tasks().map(|task| label(task) + "\n").collect()),
        facts: tasks().filter(|task| !task.id_is_generated).flat_map(vouch_for).collect(),
        several: added.iter().map(|(url, task)| (Some(url.clone()), task.id.clone())).collect(),
        patch: overlay.into_patch(),
        ..Plan::default()
    })
}

/// Tries ever plainer words until the board holds them as text, so that no issue keeps the others out.
fn add_draft(overlay: &mut Overlay, snapshot: &Snapshot, issue: &Issue, url: &str) -> Result<Task> {
    let mut refusal = None;
    for text in texts(issue) {
        for title in titles(issue) {
            let mut trial = overlay.fork();
            let note = imported::note(url, &text, snapshot.board.language);
            match add_with_note(
                &mut trial,
                snapshot,
                title,
                TaskChange { entry: Some(note), ..TaskChange::default() },
            ) {
                Ok(task) => {
                    *overlay = trial;
                    return Ok(task);
                }
                Err(error) => refusal = Some(error),
            }
        }
    }
    let why = |language| refusal.as_ref().map(|error| error.describe(language)).unwrap_or_default();
    let Phrase { english, chinese } = Phrase::from_fn(why);
    Err(Error::failed(phrase!(
        "the board cannot hold {url}, so nothing was imported: {english}",
        "任务板无法容纳 {url}，因此未导入任何议题：{chinese}"
    )))
}

fn add_with_note(
    overlay: &mut Overlay,
    snapshot: &Snapshot,
    title: String,
    note: TaskChange,
) -> Result<Task> {
    let before = overlay.board.clone();
    let (id, created) = (free_id(snapshot, &before, &NewTask::default()), Some(jiff::Timestamp::now()));
    overlay.change(&Change::Add(NewTask {
        id,
        title: title.clone(),
        state: State::Draft,
        created,
        ..NewTask::default()
    }))?;
    let misread =
        || Error::failed(phrase!("it would not read back as it was written", "写入后无法按原样读出"));
    let new = overlay.board.tasks.iter().find(|task| before.task(task.id.as_str()).is_none());
    let id = new.ok_or_else(misread)?.id.clone();
    overlay.change(&Change::Task(id.clone(), note))?;
    let is_plain = |task: &&Task| task.title == title && task.branch.is_none();
    overlay.board.task(id.as_str()).filter(is_plain).cloned().ok_or_else(misread)
}

fn titles(issue: &Issue) -> Vec<String> {
    let title = printable::one_line(&printable::stored(&mask(&issue.title)));
    let words: Vec<_> =
        title.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let titles = [title.clone(), words.join(" "), format!("Issue {}", issue.number)];
    let is_harmless =
        |title: &String| !title.is_empty() && !names_a_flag(title) && !COMMAND_TO_FORGE.is_match(title);
    titles.into_iter().filter(is_harmless).collect()
}

fn texts(issue: &Issue) -> [String; 2] {
    let whole = printable::stored(&mask(&issue.body));
    let whole = whole.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    [printable::cut(whole.trim_matches('\n'), LONGEST_TEXT), "…".to_owned()]
}

//! Plans the PM's changes to the rules by which the board is read.

use super::Plan;
use super::overlay::Overlay;
use super::settings::plan_configuration;
use crate::board::{Board, Rule, Task};
use crate::config::{Config, RuleChange};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, plural};
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::patrol::{self, Alert};
use crate::rules::{Action, CONFIG_FILE};

pub fn describe_rule(rule: &Rule) -> Phrase {
    match rule {
        Rule::Tasks(pattern) => phrase!("tasks: {pattern}", "任务：{pattern}"),
        Rule::Ignore(pattern) => phrase!("ignore: {pattern}", "忽略：{pattern}"),
        Rule::Status(word, state) if word.is_empty() => {
            phrase!(
                "no status means {}{:.0}",
                "没有状态即{:.0}“{}”",
                state.key(),
                state.label(Language::Chinese)
            )
        }
        Rule::Status(word, state) => phrase!(
            "“{word}” means {}{:.0}",
            "“{word}”即{:.0}“{}”",
            state.key(),
            state.label(Language::Chinese)
        ),
    }
}

/// A new rule replaces an older one about the same lines or word.
pub fn plan_teaching(project: &Project, snapshot: &Snapshot, asked: &RuleChange) -> Result<Plan> {
    let (board, rules) = (&snapshot.board, snapshot.board.rules().list());
    let mut change = RuleChange::default();
    for rule in &asked.added {
        change.added.retain(|earlier| !earlier.overlaps(rule));
        change.added.extend((!rules.contains(rule)).then(|| rule.clone()));
    }
    let goes = |old: &&Rule| asked.removed.contains(old) || change.added.iter().any(|new| new.overlaps(old));
    change.removed = rules.iter().filter(goes).cloned().collect();
    if change == RuleChange::default() {
        let why = phrase!("{CONFIG_FILE} says so already", "{CONFIG_FILE} 中已经这样写了");
        return Ok(Plan::idle(Action::Edit, why));
    }
    let text = change.applied_to(snapshot.config_text.as_deref())?;
    let checkout = project.checkout();
    let after = Board::read(&checkout, &board.location, &Config::parse(text.as_deref())?.reading_rules())?;
    for rule in &change.added {
        check_has_effect(&after, rule)?;
    }
    let what = if change.added.is_empty() {
        format!("the reading: drop {}", listed(change.removed.iter().map(|rule| describe_rule(rule).english)))
    } else {
        format!("the reading: {}", listed(change.added.iter().map(|rule| describe_rule(rule).english)))
    };
    let overlay = Overlay::new(&checkout, board);
    let plan = plan_configuration(project, snapshot, overlay, text.as_deref(), Phrase::verbatim(what))?;
    Ok(Plan { summary: Some(describe_outcome(board, &after)), ..plan })
}

fn check_has_effect(board: &Board, rule: &Rule) -> Result<()> {
    let pattern = rule.subject();
    if board.is_unmatched(rule) {
        return Err(Error::refused(phrase!("no line of the board matches `{pattern}`", "任务板中没有一行匹配 `{pattern}`"))
            .hint(phrase!(
                "Write the line as the board has it, with `*` for any text. `helmroom check --explain` shows the lines.",
                "请照任务板上的写法写出这一行，`*` 代表任意文字。`helmroom check --explain` 会列出各行。"
            )));
    }
    let Some(older) = board.rule_hiding(rule) else { return Ok(()) };
    let older = older.subject();
    Err(Error::refused(phrase!(
        "all that `{pattern}` matches is ignored by the rule `{older}`",
        "`{pattern}` 匹配的内容都已被规则 `{older}` 忽略"
    ))
    .hint(phrase!("Remove that rule first.", "请先删除那条规则。")))
}

fn describe_outcome(before: &Board, after: &Board) -> Phrase {
    let (was, now) = (before.tasks.len(), after.tasks.len());
    let is_same = |(old, new): &(&Task, &Task)| old.place == new.place;
    let pairs = || before.tasks.iter().zip(&after.tasks);
    let moved = pairs().filter(|(old, new)| old.state != new.state).count();
    let ending = plural(now);
    if was != now || !pairs().all(|pair| is_same(&pair)) {
        phrase!("{now} task{ending}, was {was}", "{now} 个任务，原为 {was} 个")
    } else if moved > 0 {
        phrase!("{now} task{ending}, {moved} in a new state", "{now} 个任务，{moved} 个状态有变")
    } else {
        phrase!("{now} task{ending}, as before", "{now} 个任务，与之前相同")
    }
}

/// Returns the alerts that are there only because a change to the reading rules waits to be accepted.
pub fn alerts_from_new_rules<'a>(project: &Project, snapshot: &'a Snapshot) -> Vec<&'a Alert> {
    // Where the accepted reading cannot be had, no alert is put down to the rules.
    let accepted = Config::parse(snapshot.ledger_state.config.as_deref()).ok().map(|it| it.reading_rules());
    let accepted = accepted.filter(|rules| rules != snapshot.board.rules());
    let board =
        accepted.and_then(|rules| Board::read(&project.checkout(), &snapshot.board.location, &rules).ok());
    let Some(board) = board else { return Vec::new() };
    let anyway = patrol::inspect(&board, &snapshot.team, &snapshot.ledger_state);
    snapshot.alerts.iter().filter(|alert| alert.task().is_some() && !is_on_task_of(alert, &anyway)).collect()
}

/// Tells whether one of `others` is about this alert's task.
pub fn is_on_task_of(alert: &Alert, others: &[Alert]) -> bool {
    alert.task().is_some() && others.iter().any(|other| other.task() == alert.task())
}

/// Returns the facts that forget the tasks which `after` lacks only because it is read by other rules.
pub fn forgetting_unread_tasks(snapshot: &Snapshot, after: &Board) -> Vec<Fact> {
    let is_unread = |task: &&Task| {
        after.rules() != snapshot.board.rules()
            && after.task(task.id.as_str()).is_none()
            && snapshot.alerts_on(task).next().is_none()
    };
    snapshot.board.tasks.iter().filter(is_unread).map(|task| Fact::Forgotten(task.id.clone())).collect()
}

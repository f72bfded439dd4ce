//! Lets the PM correct with rules how the board is read.

use super::permission::as_pm;
use super::read_lines;
use crate::board::{Board, PartKind, Problem, RoleName, Rule, Suggestion};
use crate::config::RuleChange;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::project::Project;
use crate::write::Receipt;
pub use crate::write::plan::teaching::describe_rule;
use crate::write::plan::teaching::plan_teaching;

/// Rules are tried out for this many problems.
const MOST_SETTLED: usize = 20;

/// Changes the rules as one decision. Tasks that read differently for it raise no alert.
pub fn teach(project: &Project, caller: Option<&RoleName>, change: &RuleChange) -> Result<Receipt> {
    as_pm(project, caller, "teach", |snapshot| plan_teaching(project, snapshot, change))
}

/// Works as [`teach`] does, and also removes the rules that have these patterns or words.
pub fn teach_and_forget(
    project: &Project,
    caller: Option<&RoleName>,
    added: &[Rule],
    forgotten: &[String],
) -> Result<Receipt> {
    as_pm(project, caller, "teach", |snapshot| {
        for rule in added {
            if let Rule::Status(word, _) = rule {
                check_has_status(&snapshot.board, word)?;
            }
        }
        let mut change = RuleChange { added: added.to_vec(), removed: Vec::new() };
        for subject in forgotten {
            let mut rules = snapshot.board.rules().list();
            rules.retain(|rule| rule.subject() == subject.trim());
            if rules.is_empty() {
                return Err(Error::failed(phrase!(
                    "there is no rule for `{subject}`",
                    "没有关于 `{subject}` 的规则"
                ))
                .hint(phrase!(
                    "`helmroom check --explain` lists the rules.",
                    "`helmroom check --explain` 会列出规则。"
                )));
            }
            change.removed.extend(rules);
        }
        plan_teaching(project, snapshot, &change)
    })
}

/// Refuses a word that is neither in a task's status nor in a line outside the tasks, such as a heading. The
/// empty word stands for no status.
fn check_has_status(board: &Board, word: &str) -> Result<()> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-'], " ");
    let has_it = |text: &str| plain(text).contains(&plain(word));
    let mut lines = board.task_files().flat_map(|file| read_lines(board, file, |_| true));
    if word.is_empty()
        || board.tasks.iter().any(|task| has_it(&task.status_text))
        || lines.any(|line| !matches!(line.part.kind, PartKind::Task { .. }) && has_it(&line.text))
    {
        return Ok(());
    }
    Err(Error::refused(phrase!(
        "no status or heading of the board says `{word}`",
        "任务板中没有状态或标题写着 `{word}`"
    ))
    .hint(phrase!(
        "Write the word as the board has it. `helmroom check --explain` shows the lines.",
        "请照任务板上的写法写出这个词。`helmroom check --explain` 会列出各行。"
    )))
}

/// The two ways to settle an `unread` or `doubtful` problem.
pub struct Settlement<'a> {
    pub problem: &'a Problem,
    pub if_right: Option<Suggestion>,
    pub if_wrong: Option<Suggestion>,
}

pub fn settlements(board: &Board) -> Vec<Settlement<'_>> {
    let problems = board.problems.iter().filter(|problem| problem.lines().is_some()).take(MOST_SETTLED);
    let settlement = |problem| Settlement {
        problem,
        if_right: board.suggest_confirming(problem),
        if_wrong: board.suggest_correcting(problem),
    };
    problems.map(settlement).collect()
}

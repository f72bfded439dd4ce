//! Shows what each line of the board was read as, and lets the PM correct that with rules.

use super::permission::as_pm;
use crate::board::{
    Board, Part, PartKind, PassReason, Place, Problem, RepoPath, RoleName, Rule, State, Suggestion,
};
use crate::config::RuleChange;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{phrase, say};
use crate::project::Project;
use crate::write::Receipt;
pub use crate::write::plan::teaching::describe_rule;
use crate::write::plan::teaching::plan_teaching;

/// A body with more lines than this is folded.
const LONGEST_OPEN_BODY: usize = 2;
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

/// A line of the board that is not blank, or the folded lines of a body.
#[derive(Clone, Debug)]
pub struct ReadLine {
    pub place: Place,
    pub text: String,
    pub part: Part,
    pub starts_part: bool,
    /// This many lines are folded into this one.
    pub folded: usize,
    /// The row is no line of the file, and only names it.
    pub names_file: bool,
}

/// Returns the lines of one file. `is_open` is asked whether a long body is shown whole.
pub fn read_lines(board: &Board, file: &RepoPath, is_open: impl Fn(&Part) -> bool) -> Vec<ReadLine> {
    let text = board.text(file).map_or("", |text| text.trim_start_matches('\u{feff}'));
    let text = text.replace("\r\n", "\n");
    let texts: Vec<&str> = text.split(['\n', '\r']).collect();
    let mut all = Vec::new();
    for part in board.parts(file) {
        let numbered = (part.lines[0]..=part.lines[1]).filter_map(|line| Some((line, *texts.get(line - 1)?)));
        let mut lines: Vec<(usize, &str)> = numbered.filter(|(_, text)| !text.trim().is_empty()).collect();
        let has_body =
            matches!(part.kind, PartKind::Task { .. } | PartKind::PassedOver { reason: PassReason::Ignored });
        let body = lines.len().saturating_sub(1);
        let folded = if has_body && body > LONGEST_OPEN_BODY && !is_open(&part) { body } else { 0 };
        if folded > 0 {
            lines.truncate(2);
        }
        all.extend(lines.into_iter().enumerate().map(|(nth, (line, text))| ReadLine {
            place: Place { file: file.clone(), line },
            text: text.trim_end().replace('\t', "    "),
            part: part.clone(),
            starts_part: nth == 0,
            folded: folded * nth,
            names_file: false,
        }));
    }
    all
}

impl ReadLine {
    /// Returns the row that stands above a file's lines on a board of several files.
    pub fn naming(file: &RepoPath) -> Self {
        Self {
            place: Place { file: file.clone(), line: 1 },
            text: file.to_string(),
            part: Part { lines: [1, 1], kind: PartKind::Text, is_doubtful: false },
            starts_part: false,
            folded: 0,
            names_file: true,
        }
    }

    pub fn state(&self) -> Option<State> {
        match self.part.kind {
            PartKind::Task { state, .. } | PartKind::Column { state, .. } => Some(state),
            _ => None,
        }
    }

    /// Returns `!` for an unread line and `?` for a doubtful one.
    pub fn sign(&self) -> char {
        match self.part.kind {
            PartKind::Unread => '!',
            _ if self.part.is_doubtful => '?',
            _ => ' ',
        }
    }

    /// Returns a word or two for what the line was read as.
    pub fn label(&self, language: Language, has_state: bool) -> String {
        let word = match self.part.kind {
            PartKind::Text | PartKind::Heading => return String::new(),
            _ if !self.starts_part => return "│".to_owned(),
            PartKind::Task { .. } => language.pick("task", "任务"),
            PartKind::Column { .. } => language.pick("column", "分栏"),
            PartKind::PassedOver { reason: PassReason::Ignored } => language.pick("ignored", "已忽略"),
            PartKind::PassedOver { .. } => language.pick("skipped", "已略过"),
            PartKind::Unread => language.pick("unread", "未读取"),
        };
        match self.state().filter(|_| has_state) {
            Some(state) => format!("{word} {}", state.label(language)),
            None => word.to_owned(),
        }
    }

    pub fn shown_text(&self, language: Language) -> String {
        match self.folded {
            0 => self.text.clone(),
            count => say!(language, "  … {count} more lines", "  … 还有 {count} 行"),
        }
    }
}

pub fn describe_pass(reason: PassReason, language: Language) -> &'static str {
    match reason {
        PassReason::Example => {
            language.pick("in a code block, comment or template", "位于代码块、注释或模板中")
        }
        PassReason::Legend => language.pick("part of a legend", "属于图例"),
        PassReason::Aside => language.pick("in a part that is about something else", "所在部分与任务无关"),
        PassReason::NoStatus => language.pick("has no status", "没有状态"),
        PassReason::Summary => language.pick("repeats or sums up other tasks", "是其他任务的重复或汇总"),
        PassReason::Checks => language.pick("a check, not a piece of work", "是检查项，不是任务"),
        PassReason::Ignored => {
            language.pick("ignored by `read` in helmroom.yaml", "已被 helmroom.yaml 的 `read` 忽略")
        }
        PassReason::NoTitle => language.pick("has no title", "没有标题"),
        PassReason::NotATaskFile => language.pick("not a task's file", "不是任务文件"),
    }
}

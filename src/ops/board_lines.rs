//! Shows what each line of the board was read as.

use crate::board::{Board, Part, PartKind, PassReason, Place, RepoPath, State};
use crate::language::Language;
use crate::phrase::say;

/// A body with more lines than this is folded.
const LONGEST_OPEN_BODY: usize = 2;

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

//! What `check` says of the rules and, with `--explain`, of each part of the board.

use serde::Serialize;

use super::Fault;
use crate::board::{Board, Part, RepoPath, Rule, State, Suggestion};
use crate::language::Language;
use crate::ops;

#[derive(Serialize)]
pub struct Reading<'a> {
    rules: Vec<RuleEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<FileEntry<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to_settle: Option<Vec<SettlementEntry<'a>>>,
}

#[derive(Serialize)]
struct RuleEntry {
    kind: &'static str,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    matches_nothing: bool,
}

#[derive(Serialize)]
struct FileEntry<'a> {
    file: &'a RepoPath,
    parts: Vec<PartEntry>,
}

#[derive(Serialize)]
struct PartEntry {
    #[serde(flatten)]
    part: Part,
    /// This is the part's first line that is not blank.
    text: String,
}

#[derive(Serialize)]
struct SettlementEntry<'a> {
    #[serde(flatten)]
    problem: Fault<'a>,
    if_right: Option<SuggestionEntry>,
    if_wrong: Option<SuggestionEntry>,
}

#[derive(Serialize)]
struct SuggestionEntry {
    rules: Vec<RuleEntry>,
    tasks: usize,
}

impl<'a> Reading<'a> {
    pub fn of(board: &'a Board, explains: bool, language: Language) -> Self {
        let rule = |rule: &Rule| {
            let (kind, state) = match rule {
                Rule::Tasks(_) => ("tasks", None),
                Rule::Ignore(_) => ("ignore", None),
                Rule::Status(_, state) => ("status", Some(*state)),
            };
            RuleEntry {
                kind,
                text: rule.subject().to_owned(),
                state,
                matches_nothing: board.is_unmatched(rule),
            }
        };
        let file = |file: &'a RepoPath| {
            let firsts = ops::read_lines(board, file, |_| false).into_iter().filter(|line| line.starts_part);
            FileEntry {
                file,
                parts: firsts.map(|line| PartEntry { part: line.part, text: line.text }).collect(),
            }
        };
        let suggestion =
            |it: Suggestion| SuggestionEntry { rules: it.rules.iter().map(rule).collect(), tasks: it.tasks };
        let settlement = |it: ops::Settlement<'a>| SettlementEntry {
            problem: Fault::of_problem(it.problem, language),
            if_right: it.if_right.map(suggestion),
            if_wrong: it.if_wrong.map(suggestion),
        };
        Self {
            rules: board.rules().list().iter().map(rule).collect(),
            files: explains.then(|| board.task_files().map(file).collect()),
            to_settle: explains.then(|| ops::settlements(board).into_iter().map(settlement).collect()),
        }
    }
}

//! `teach`, and the parts of `check --explain` that lead to it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::call::Call;
use super::page::{Page, Tone};
use crate::board::{self, Board, PartKind, PassReason, Rule, State, Statuses};
use crate::error::{Result, describe_problem};
use crate::ops::{self, ReadLine};
use crate::phrase::{listed, plural, say};
use crate::printable;
use crate::printable::shell_word;

const PAGE_WIDTH: usize = 80;

/// Correct how the board is read, by a rule in helmroom.yaml
///
/// A pattern is a line as the board has it, with `*` for any text and `{n}` for a number:
/// `## Job *`, `Ideas > - *`. `helmroom check --explain` suggests some.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Teach {
    /// Lines like this are tasks
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    tasks: Vec<String>,
    /// This section, list item or table holds no tasks
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    ignore: Vec<String>,
    /// This word means this state. `=ready` is for tasks with no status
    #[arg(long, value_name = "WORD=STATE", value_parser = status_rule, allow_hyphen_values = true)]
    status: Vec<Rule>,
    /// Remove the rule that has this pattern or word
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    forget: Vec<String>,
}

fn status_rule(written: &str) -> Result<Rule, String> {
    let (word, state) = written.rsplit_once('=').ok_or("write it as WORD=STATE")?;
    let known =
        || format!("`{state}` is not a state; the states are {}", listed(State::KNOWN.map(State::key)));
    Ok(Rule::Status(
        word.trim().to_owned(),
        board::state_named(state.trim(), &Statuses::new()).ok_or_else(known)?,
    ))
}

impl Teach {
    pub fn run(self, call: &Call) -> Result<()> {
        let tasks = self.tasks.iter().map(|pattern| Rule::Tasks(pattern.trim().to_owned()));
        let ignore = self.ignore.iter().map(|pattern| Rule::Ignore(pattern.trim().to_owned()));
        let added: Vec<Rule> = tasks.chain(ignore).chain(self.status).collect();
        call.change(|project, caller| ops::teach_and_forget(project, caller, &added, &self.forget))
    }
}

fn clipped(text: &str, width: usize) -> String {
    let text = printable::line(text);
    if text.width() <= width {
        return text.into_owned();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or_default();
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn tone_of(line: &ReadLine) -> Tone {
    match line.part.kind {
        PartKind::Unread => Tone::Attention,
        _ => line.state().filter(|_| line.starts_part).map_or(Tone::Faint, Tone::of),
    }
}

pub fn write_lines(page: &mut Page, board: &Board) {
    let language = page.language;
    for file in board.task_files() {
        let lines = ops::read_lines(board, file, |_| false);
        let digits = lines.last().map_or(1, |line| line.place.line.to_string().len());
        let labels = lines.iter().map(|line| line.label(language, true).width()).max().unwrap_or_default();
        let room = PAGE_WIDTH - digits - labels - 6;
        page.line(Tone::Strong, file.as_str());
        let mut last_reason = None;
        for line in &lines {
            let label = line.label(language, true);
            page.put(Tone::Faint, format!(" {:>digits$} ", line.place.line));
            page.put(Tone::Attention, format!("{} ", line.sign()));
            page.put(tone_of(line), format!("{label}{}  ", " ".repeat(labels - label.width())));
            let is_read = line.starts_part && line.state().is_some() || line.sign() == '!';
            page.line(
                if is_read { Tone::Plain } else { Tone::Faint },
                clipped(&line.shown_text(language), room),
            );
            let reason = match line.part.kind {
                PartKind::PassedOver { reason } if reason != PassReason::Ignored => Some(reason),
                _ => None,
            };
            if let Some(reason) = reason.filter(|_| reason != last_reason) {
                let indent = " ".repeat(digits + labels + 6);
                page.line(Tone::Faint, format!("{indent}↑ {}", ops::describe_pass(reason, language)));
            }
            last_reason = reason;
        }
        page.gap();
    }
}

/// Lists the rules that match nothing, or all the rules.
pub fn write_rules(page: &mut Page, board: &Board, lists_all: bool) {
    let language = page.language;
    let rows = board.rules().list().into_iter().filter_map(|rule| {
        let remark = board.is_unmatched(&rule).then(|| say!(language, "matches nothing", "没有匹配任何内容"));
        let rule = ops::describe_rule(&rule).get(language).to_owned();
        (lists_all || remark.is_some())
            .then(|| [(Tone::Plain, rule), (Tone::Attention, remark.unwrap_or_default())])
    });
    page.section("Rules in helmroom.yaml", "helmroom.yaml 中的规则", rows);
}

fn option(rule: &Rule) -> String {
    let (name, value) = match rule {
        Rule::Tasks(pattern) => ("tasks", pattern.clone()),
        Rule::Ignore(pattern) => ("ignore", pattern.clone()),
        Rule::Status(word, state) => ("status", format!("{word}={}", state.key())),
    };
    format!(" --{name} {}", shell_word(&value))
}

pub fn write_settlements(page: &mut Page, board: &Board) {
    let language = page.language;
    for ops::Settlement { problem, if_right, if_wrong } in ops::settlements(board) {
        page.gap();
        page.line(Tone::Strong, say!(language, "To settle {}", "确定 {} 的读法", problem.place));
        page.line(Tone::Attention, format!("  {}", describe_problem(problem).get(language)));
        let cases = [
            (language.pick("If it was read wrongly", "如果读错了"), if_wrong),
            (language.pick("If it was read rightly", "如果读得对"), if_right),
        ];
        for (case, suggestion) in cases {
            let Some(board::Suggestion { rules, tasks }) = suggestion else {
                let none =
                    say!(language, "  {case}: no simple rule says so.", "  {case}：没有简单的规则可用。");
                page.line(Tone::Faint, none);
                continue;
            };
            let ending = plural(tasks);
            page.line(
                Tone::Plain,
                say!(language, "  {case} ({tasks} task{ending}):", "  {case}（{tasks} 个任务）："),
            );
            page.line(
                Tone::Active,
                format!("    helmroom teach{}", rules.iter().map(option).collect::<String>()),
            );
        }
    }
}

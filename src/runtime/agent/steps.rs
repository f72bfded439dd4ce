//! Collects one run's steps, and remembers what must be said only once.

use std::collections::VecDeque;
use std::mem;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::event::TEXT_LIMIT;
use super::subagents::Subagents;
use super::{AgentEvent, Fault, FaultKind, Step, Usage};
use crate::store::journal::LimitUse;

/// This many tool calls or model calls can be under way at once and still be told apart.
const RECENT_LIMIT: usize = 256;
const ID_LIMIT: usize = 200;

#[derive(Default)]
pub(super) struct Steps {
    worktree: PathBuf,
    steps: Vec<Step>,
    /// Text that arrives in chunks waits here until a line of it is whole.
    unfinished: String,
    /// Each unfinished tool call here will change its file if it succeeds.
    edits: RecentMap<String>,
    reported: Usage,
    /// The session's files had counted this much before the run.
    logged_before: Usage,
    /// The session had used this much before the run, by its files or by earlier runs' records.
    used_before: Usage,
    announced_fault: Option<FaultKind>,
    has_named_key_source: bool,
    limits: RecentMap<LimitUse>,
    pub session: Option<String>,
    pub failure: Option<Fault>,
    pub is_input_closed: bool,
    pub subagents: Subagents,
}

impl Steps {
    pub fn new(worktree: &Path) -> Self {
        Self { worktree: worktree.to_owned(), ..Self::default() }
    }

    pub fn take(&mut self) -> Vec<Step> {
        mem::take(&mut self.steps)
    }

    /// Returns whether a tool call is among the steps not yet taken.
    pub fn has_tool_call(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Event(AgentEvent::Tool { .. })))
    }

    pub fn event(&mut self, event: AgentEvent) {
        self.steps.push(Step::Event(event.clipped()));
    }

    pub fn send(&mut self, text: String) {
        if !self.is_input_closed {
            self.steps.push(Step::Send(text));
        }
    }

    pub fn send_json(&mut self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(line) => self.send(line + "\n"),
            Err(error) => {
                self.fail(Fault::new(FaultKind::Other, error.to_string()));
                self.close_input();
            }
        }
    }

    pub fn close_input(&mut self) {
        if !mem::replace(&mut self.is_input_closed, true) {
            self.steps.push(Step::CloseInput);
        }
    }

    /// The id ends up in file names and on a command line, so one that could pass for an option is dropped.
    pub fn session(&mut self, id: &str) {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.:".contains(c);
        let is_id = id.len() <= ID_LIMIT && id.starts_with(char::is_alphanumeric) && id.chars().all(is_plain);
        if is_id && self.session.as_deref() != Some(id) {
            self.session = Some(id.to_owned());
            self.event(AgentEvent::Session { id: id.to_owned() });
        }
    }

    /// Says once where the program's API key came from. Claude Code says `none` on a subscription.
    pub fn api_key_source(&mut self, source: &str) {
        if !source.is_empty() && !mem::replace(&mut self.has_named_key_source, true) {
            self.event(AgentEvent::ApiKey { source: source.to_owned() });
        }
    }

    pub fn text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.event(AgentEvent::Text { text: text.trim_end().to_owned() });
        }
    }

    pub fn text_chunk(&mut self, chunk: &str) {
        self.unfinished.push_str(chunk);
        if self.unfinished.len() > TEXT_LIMIT {
            self.flush_text();
        } else if let Some(end) = self.unfinished.rfind('\n') {
            let rest = self.unfinished.split_off(end + 1);
            self.flush_text();
            self.unfinished = rest;
        }
    }

    pub fn flush_text(&mut self) {
        let text = mem::take(&mut self.unfinished);
        self.text(&text);
    }

    pub fn output(&mut self, text: &str) {
        self.event(AgentEvent::Output { text: text.to_owned() });
    }

    pub fn tool(&mut self, name: &str, summary: &str) {
        self.flush_text();
        self.event(AgentEvent::Tool { name: name.to_owned(), summary: self.relative(summary) });
    }

    /// `editors` are the program's tools that change the file they name.
    pub fn tool_call(&mut self, id: &str, name: &str, input: &Value, editors: &[&str]) {
        let summary = summary(input);
        self.tool(name, &summary);
        if editors.contains(&name) && summary.len() <= TEXT_LIMIT {
            self.edits.insert(id, summary);
        }
    }

    pub fn tool_result(&mut self, id: &str, is_error: bool, text: &str) {
        self.event(AgentEvent::ToolResult { is_error, text: text.trim_end().to_owned() });
        if let Some(path) = self.edits.remove(id).filter(|_| !is_error) {
            self.file_changed(&path);
        }
    }

    pub fn file_changed(&mut self, path: &str) {
        if !path.is_empty() {
            self.event(AgentEvent::FileChanged { path: self.relative(path) });
        }
    }

    /// Takes one source's total for this run. A program has up to three sources that each lag or
    /// omit something, so only what goes beyond all earlier reports is passed on.
    pub fn report_total(&mut self, total: Usage) {
        self.report_usage(total.beyond(self.reported));
    }

    /// Takes the total of the session's files, which earlier runs have written to as well.
    pub fn report_logged_total(&mut self, total: Usage) {
        self.report_total(total.beyond(self.logged_before));
    }

    /// Takes a total that the program has printed for its whole session.
    pub fn report_session_total(&mut self, total: Usage) {
        self.report_total(total.beyond(self.used_before));
    }

    /// `past` has read the session's files before the run. They know of a takeover, which has no record.
    pub fn leave_out(&mut self, past: &Self, recorded: Usage) {
        (self.logged_before, self.used_before) = (past.reported, past.reported);
        self.used_before += recorded.beyond(past.reported);
    }

    /// Takes the usage of one model call, from a program that reports each call once.
    pub fn report_usage(&mut self, usage: Usage) {
        let usage = usage.beyond(Usage::default());
        if usage != Usage::default() {
            self.reported += usage;
            self.event(AgentEvent::Usage(usage));
        }
    }

    /// Takes a reading of one of the provider's limits, and passes it on if it is new.
    pub fn report_limit(&mut self, limit: LimitUse) {
        let limit = LimitUse { used_percent: limit.used_percent.clamp(0.0, 999.0), ..limit };
        if self.limits.remove(&limit.window).as_ref() != Some(&limit) {
            self.event(AgentEvent::Limit(limit.clone()));
        }
        self.limits.insert(&limit.window.clone(), limit);
    }

    /// Returns when the last of the limits that are used up resets.
    pub fn end_of_spent_limits(&self) -> Option<Timestamp> {
        let spent = self.limits.0.iter().filter(|(_, limit)| limit.used_percent >= 100.0);
        spent.filter_map(|(_, limit)| limit.resets_at).max().filter(|at| *at > Timestamp::now())
    }

    /// The program is failing. A kind that the supervisor acts on is announced at once.
    pub fn fail(&mut self, fault: Fault) {
        self.flush_text();
        if fault.kind != FaultKind::Other && self.announced_fault.replace(fault.kind) != Some(fault.kind) {
            self.event(AgentEvent::Fault(fault.clone()));
        }
        self.failure = Some(fault);
    }

    /// The program will try again. Its first tries are left to it: they renew an expired login and
    /// ride out a short limit, and a new run would have to read everything again. An outage is left to it
    /// altogether, since a later try may go another way, as Codex's does when WebSockets fail.
    pub fn retry(&mut self, attempt: u64, fault: Fault) {
        if attempt >= 3 && !matches!(fault.kind, FaultKind::Other | FaultKind::Outage) {
            self.fail(fault);
        }
    }

    /// The model has answered, so what failed before is past.
    pub fn clear_failure(&mut self) {
        (self.failure, self.announced_fault) = (None, None);
    }

    fn relative(&self, path: &str) -> String {
        let inside = Path::new(path).strip_prefix(&self.worktree).ok().and_then(Path::to_str);
        inside.filter(|inside| !inside.is_empty()).unwrap_or(path).to_owned()
    }
}

/// Returns the argument that says most about a tool call.
pub(super) fn summary(input: &Value) -> String {
    const KEYS: &str =
        "command file_path filePath notebook_path pattern path dir_path url query description prompt";
    match KEYS.split(' ').find_map(|key| input[key].as_str()) {
        Some(text) => text.to_owned(),
        None if input.as_object().is_some_and(|fields| !fields.is_empty()) => input.to_string(),
        None => String::new(),
    }
}

/// A map that forgets its oldest entries.
pub(super) struct RecentMap<T>(VecDeque<(String, T)>);

impl<T> Default for RecentMap<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> RecentMap<T> {
    pub fn insert(&mut self, id: &str, value: T) {
        if self.0.len() == RECENT_LIMIT {
            self.0.pop_front();
        }
        self.0.push_back((Self::key(id).to_owned(), value));
    }

    pub fn remove(&mut self, id: &str) -> Option<T> {
        let at = self.0.iter().rposition(|(known, _)| known == Self::key(id))?;
        self.0.remove(at).map(|(_, value)| value)
    }

    fn key(id: &str) -> &str {
        &id[..id.floor_char_boundary(ID_LIMIT)]
    }
}

/// Sums model calls that are each reported several times, with counts that may still grow.
#[derive(Default)]
pub(super) struct UsageByCall {
    seen: RecentMap<Usage>,
    total: Usage,
}

impl UsageByCall {
    /// Returns the new total.
    pub fn count(&mut self, id: &str, usage: Usage) -> Usage {
        let mut known = self.seen.remove(id).unwrap_or_default();
        let more = usage.beyond(known);
        known += more;
        self.seen.insert(id, known);
        self.total += more;
        self.total
    }
}

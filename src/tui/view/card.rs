//! A task in a few lines: its name, and what the PM should know of it at a glance.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{self, span};
use super::{pull_request, theme};
use crate::board::{State, Task};
use crate::evidence::{CriterionState, criteria_of};
use crate::phrase::say;
use crate::rules::schedule::Schedule;
use crate::runtime::agent::Usage;
use crate::store::journal::short_count;
use crate::tui::app::App;
use crate::tui::state::Query;

const TITLE_ROWS: usize = 3;
const MARK_ROWS: usize = 2;
const SELECTED_ROWS: usize = 6;

pub struct Cards<'a> {
    app: &'a App,
    schedule: Schedule<'a>,
}

/// Returns the task's ID and title. An ID that is not written on the board is left out.
pub fn name(task: &Task, title: Style, query: &Query) -> Line<'static> {
    let mut name = Line::default();
    if !task.id_is_generated {
        name.extend(text::highlighted(&format!("{} ", task.id), theme::STRONG.patch(title), query));
    }
    name.extend(text::highlighted(&task.title, title, query));
    name
}

/// Puts a tick before the words of a task that is marked.
pub fn marked(app: &App, task: &Task, words: Line<'static>) -> Line<'static> {
    if app.marked.contains(&task.id) { text::prefixed(super::markdown::checkbox(true), words) } else { words }
}

/// A status that maps to no state is shown as it is written.
pub fn state(app: &App, task: &Task) -> Span<'static> {
    let words = match task.state {
        State::Unknown if task.status_text.is_empty() => app.language.pick("no status", "没有状态"),
        State::Unknown => &task.status_text,
        state => state.label(app.language),
    };
    span(words, theme::of_state(task.state))
}

impl<'a> Cards<'a> {
    pub fn of(app: &'a App) -> Self {
        Self { app, schedule: Schedule::of(&app.snapshot) }
    }

    /// Returns a card's lines. The selected card may take more rows.
    pub fn lines(&self, task: &Task, width: usize, is_selected: bool) -> Vec<Line<'static>> {
        let title = if is_selected { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
        let name = marked(self.app, task, name(task, title, &self.app.kanban.filter.query));
        let mut lines = text::wrap_to(&name, width, if is_selected { SELECTED_ROWS } else { TITLE_ROWS });
        // Only these states are shown, since the column's heading names the others.
        let state = matches!(task.state, State::Rejected | State::Cancelled | State::Unknown)
            .then(|| state(self.app, task));
        let warnings = self.warnings(task);
        for marks in [
            warnings,
            owner(task)
                .chain(state)
                .chain(pull_request::mark(self.app, task))
                .chain(self.facts(task))
                .collect(),
        ] {
            if !marks.is_empty() {
                lines.extend(pack(marks, width, if is_selected { SELECTED_ROWS } else { MARK_ROWS }));
            }
        }
        lines
    }

    /// Returns the state, owner, warnings and facts on one line.
    pub fn summary(&self, task: &Task) -> Line<'static> {
        text::join_with_dots(
            [state(self.app, task)]
                .into_iter()
                .chain(owner(task))
                .chain(self.warnings(task))
                .chain(self.facts(task)),
        )
    }

    fn warnings(&self, task: &Task) -> Vec<Span<'static>> {
        let (snapshot, audit, id) = (&self.app.snapshot, &self.app.summary.audit, &task.id);
        let is_verified = snapshot.is_verified(task);
        let alert_style = theme::BAD.patch(theme::MARKED);
        let warnings = [
            (!is_verified, "! unverified", "! 未经确认", alert_style),
            (
                is_verified && snapshot.alerts_on(task).next().is_some(),
                "! changed by hand",
                "! 被手动改动",
                alert_style,
            ),
            (snapshot.escalation(task).is_some(), "! escalated", "! 已上报", theme::BAD),
            (snapshot.why_nobody_takes(task).is_some(), "! needs an owner", "! 需要负责人", theme::NEEDS_YOU),
            (snapshot.clash(task).is_some(), "! did not merge", "! 合并失败", theme::NEEDS_YOU),
            (snapshot.open_questions(task).next().is_some(), "? asks you", "? 有提问", theme::NEEDS_YOU),
            (
                audit.trespasses.iter().any(|trespass| trespass.task.as_ref() == Some(id)),
                "! trespass",
                "! 越界",
                theme::BAD,
            ),
            (
                audit.drifts.iter().any(|drift| drift.task == *id),
                "! context changed",
                "! 上下文已变",
                theme::NEEDS_YOU,
            ),
            (audit.changed_since_approval.contains(id), "! new commits", "! 通过后有新提交", theme::BAD),
            (
                audit.overlaps.iter().any(|overlap| overlap.tasks.contains(id) && overlap.path.is_none()),
                "! exclusive clash",
                "! 独占冲突",
                theme::NEEDS_YOU,
            ),
            (
                audit.overlaps.iter().any(|overlap| overlap.tasks.contains(id) && overlap.path.is_some()),
                "! shares files",
                "! 文件重叠",
                theme::NEEDS_YOU,
            ),
        ];
        let applying = warnings.into_iter().filter(|(applies, ..)| *applies);
        applying
            .map(|(_, english, chinese, style)| span(self.app.language.pick(english, chinese), style))
            .collect()
    }

    /// Counts the criteria that the verifier or their commands found met, or else the board's own boxes.
    fn ticks(&self, task: &Task) -> Option<String> {
        let summary = &self.app.summary;
        let results = summary.command_results.get(&task.id).map_or(&[][..], Vec::as_slice);
        let criteria = criteria_of(&self.app.snapshot, task, summary.verdicts.get(&task.id), results);
        let count_of = |state| criteria.iter().filter(|criterion| criterion.state() == state).count();
        let (met, count) = (count_of(CriterionState::Met), criteria.len());
        if count_of(CriterionState::Open) < count {
            return Some(format!("{}{met}/{count}", if met == count { "✓ " } else { "" }));
        }
        let boxes: Vec<bool> = task.criteria.iter().filter_map(|criterion| criterion.ticked).collect();
        let ticked = boxes.iter().filter(|is_ticked| **is_ticked).count();
        (!boxes.is_empty()).then(|| format!("{ticked}/{}", boxes.len()))
    }

    fn facts(&self, task: &Task) -> impl Iterator<Item = Span<'static>> {
        let (app, language) = (self.app, self.app.language);
        let wait =
            matches!(task.state, State::Ready | State::Rejected).then(|| self.schedule.wait(task)).flatten();
        let activity = &app.panes.activity;
        let supervisor_wait = app.supervisor_wait(&task.id);
        // The card has a mark for that, and the detail view says why.
        let supervisor_wait = supervisor_wait.filter(|_| app.snapshot.why_nobody_takes(task).is_none());
        // The pull request has a mark of its own.
        let supervisor_wait = supervisor_wait
            .filter(|_| task.state != State::Approved || app.snapshot.followed_pull_request(task).is_none());
        let size =
            app.summary.sizes.get(&task.id).filter(|size| task.state.is_handed_in() && **size != (0, 0));
        let facts = [
            app.snapshot.checker(task).map(|lead| say!(language, "with {lead}", "待 {lead} 检查")),
            app.summary.answer(task).map(|_| language.pick("an answer", "答案").to_owned()),
            size.map(|(added, removed)| format!("+{added} −{removed}")),
            wait.map(|wait| wait.describe())
                .or(supervisor_wait)
                .map(|why| app.with_titles(why.get(language))),
            Usage::of(activity.runs_on(&task.id)).map(|usage| format!("{} tok", short_count(usage.tokens()))),
            task.priority.filter(|priority| *priority < 2).map(|priority| format!("P{priority}")),
            task.exclusive.then(|| language.pick("exclusive", "独占").to_owned()),
            self.ticks(task),
        ];
        let facts = facts.into_iter().flatten().filter(|_| !task.state.is_closed());
        facts
            .chain(task.remark.clone().filter(|_| task.state != State::Unknown))
            .map(|fact| span(fact, theme::MUTED))
    }
}

fn owner(task: &Task) -> impl Iterator<Item = Span<'static>> {
    task.owner.iter().map(|owner| span(format!("@{owner}"), theme::MUTED))
}

/// Puts as many whole marks on each row as fit, on at most `max_rows` rows.
fn pack(marks: Vec<Span<'static>>, width: usize, max_rows: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<Vec<Span>> = Vec::new();
    for mark in marks {
        match rows.last_mut() {
            Some(row) if text::width(&text::join_with_dots(row.iter().chain([&mark]).cloned())) <= width => {
                row.push(mark)
            }
            _ => rows.push(vec![mark]),
        }
    }
    let per_row = if max_rows > MARK_ROWS { max_rows } else { 1 };
    rows.into_iter()
        .flat_map(|row| text::wrap_to(&text::join_with_dots(row), width, per_row))
        .take(max_rows)
        .collect()
}

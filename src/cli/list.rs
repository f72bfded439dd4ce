//! `list` and `status`. Neither reads history, so both stay quick on a large board.

use super::call::{Call, role_name};
use super::page::{Cell, Page, Tone};
use crate::api;
use crate::board::{RoleName, State, Task};
use crate::error::{Result, describe_problem};
use crate::history::StopReport;
use crate::language::Language;
use crate::ops;
use crate::phrase::{listed, plural, say};
use crate::project::Snapshot;
use crate::rules::running::Notice;
use crate::rules::schedule::Schedule;
use crate::store::journal::Supervision;

/// List the tasks, in board order
#[derive(clap::Args)]
pub struct List {
    /// Only tasks in these states
    #[arg(long, value_delimiter = ',')]
    state: Vec<String>,
    /// Only this role's tasks
    #[arg(long, value_name = "ROLE", value_parser = role_name)]
    owner: Option<RoleName>,
}

impl List {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let (snapshot, supervision) =
            (ops::read(&project)?, project.journal().supervision().unwrap_or_default());
        let tasks = snapshot.select(&self.state, self.owner.as_ref())?;
        call.answer(
            || api::List::of(&snapshot, &tasks, &ops::activities(&project, &snapshot), call.language),
            |page| write_list(page, &snapshot, &tasks, &supervision, &ops::stop_report(&project, &snapshot)),
        )?;
        // The process ends sooner than each task could be freed.
        std::mem::forget(snapshot);
        Ok(())
    }
}

fn write_list(
    page: &mut Page,
    snapshot: &Snapshot,
    tasks: &[&Task],
    supervision: &Supervision,
    stops: &StopReport,
) {
    let language = page.language;
    if let Some(stop) = stop_notice(snapshot, language) {
        let [by_name, _] = stops.headlines(snapshot);
        page.line(Tone::Bad, stop);
        page.line(Tone::Attention, by_name.get(language));
        super::stop::write_late_changes(page, stops);
        page.gap();
    }
    let schedule = Schedule::of(snapshot);
    let row = |task: &&Task| {
        let [id, state, owner, title, status_remark] = row(snapshot, &schedule, task, language);
        let wait = supervision.waits.get(&task.id).filter(|_| status_remark.0 == Tone::Faint);
        [
            id,
            state,
            owner,
            title,
            wait.map_or(status_remark, |why| (Tone::Faint, why.get(language).to_owned())),
        ]
    };
    page.table("", tasks.iter().map(row));
    if snapshot.board.tasks.is_empty() {
        page.line(
            Tone::Plain,
            language.pick(
                "The board has no tasks. `helmroom add TITLE` adds one.",
                "任务板上还没有任务。可用 `helmroom add 标题` 添加。",
            ),
        );
    } else if tasks.is_empty() {
        page.line(Tone::Plain, language.pick("No task matches.", "没有符合条件的任务。"));
    }
    write_troubles(page, snapshot, true);
}

/// Writes the board's problems and patrol's alerts, each with its place.
pub fn write_troubles(page: &mut Page, snapshot: &Snapshot, points_to_explain: bool) {
    let language = page.language;
    let problems = snapshot.board.problems.iter().map(|problem| (&problem.place, describe_problem(problem)));
    let rows = problems
        .map(|(place, what)| [(Tone::Faint, place.to_string()), (Tone::Bad, what.get(language).to_owned())]);
    page.section("Problems", "问题", rows);
    if points_to_explain && snapshot.board.problems.iter().any(|problem| problem.lines().is_some()) {
        let advice = language.pick(
            "  `helmroom check --explain` shows those lines, and how to settle them.",
            "  `helmroom check --explain` 会显示这些行，以及如何确定它们的读法。",
        );
        page.line(Tone::Plain, advice);
    }
    super::patrol::write_alerts(page, snapshot);
    write_notices(page, &snapshot.ledger_state.running.notices);
}

pub fn write_notices(page: &mut Page, notices: &[Notice]) {
    let (language, notices) = (page.language, notices.iter());
    page.section(
        "Notices",
        "通知",
        notices.map(|notice| [(Tone::Attention, notice.text.get(language).to_owned())]),
    );
}

pub fn row(snapshot: &Snapshot, schedule: &Schedule, task: &Task, language: Language) -> [Cell; 5] {
    [
        (Tone::Strong, task.id.to_string()),
        (Tone::of(task.state), state_text(task, language)),
        (Tone::Plain, task.owner.as_ref().map(RoleName::to_string).unwrap_or_default()),
        (Tone::Plain, task.title.clone()),
        status_remark(snapshot, schedule, task, language),
    ]
}

pub fn state_text(task: &Task, language: Language) -> String {
    match task.state {
        State::Unknown => format!("? {}", task.status_text),
        state => state.label(language).to_owned(),
    }
}

/// Returns the one thing most worth knowing about a task besides its state.
pub fn status_remark(snapshot: &Snapshot, schedule: &Schedule, task: &Task, language: Language) -> Cell {
    let is_waiting = matches!(task.state, State::Ready | State::Rejected);
    if !snapshot.is_verified(task) {
        (Tone::Bad, say!(language, "UNVERIFIED", "未经 PM 确认"))
    } else if snapshot.open_questions(task).next().is_some() {
        (Tone::Attention, say!(language, "asks the PM", "有提问"))
    } else if snapshot.awaits_decision(task) {
        (Tone::Attention, say!(language, "awaits a decision", "等待 PM 审核"))
    } else if let Some(lead) = snapshot.checker(task) {
        (Tone::Faint, say!(language, "{lead} checks it first", "先由 {lead} 检查"))
    } else if let Some(view) = snapshot.followed_pull_request(task).filter(|_| !is_waiting) {
        (if view.is_stuck() { Tone::Attention } else { Tone::Faint }, view.label().get(language).to_owned())
    } else if let Some(why) = snapshot.why_nobody_takes(task) {
        (Tone::Attention, why.get(language).to_owned())
    } else if let Some(wait) = is_waiting.then(|| schedule.wait(task)).flatten() {
        (Tone::Faint, wait.describe().get(language).to_owned())
    } else {
        (Tone::Faint, task.remark.clone().unwrap_or_default())
    }
}

fn stop_notice(snapshot: &Snapshot, language: Language) -> Option<String> {
    let stops = snapshot.stops();
    let who = if stops.contains(&None) {
        say!(language, "the team", "整个团队")
    } else {
        listed(stops.iter().flatten())
    };
    (!stops.is_empty()).then(|| say!(language, "STOP_NOW: {who}", "STOP_NOW：{who}"))
}

pub fn status(call: &Call) -> Result<()> {
    let (project, language) = (call.project()?, call.language);
    let snapshot = ops::read(&project)?;
    let stops = ops::stop_report(&project, &snapshot);
    let [_, by_number] = stops.headlines(&snapshot);
    let (counts, limits) = (ops::status(&project, &snapshot, &stops), ops::limits(&project, &snapshot));
    let ops::Counts { needs, is_supervised, in_progress: working, done, tasks: total, problems } = counts;
    let verb = if needs == 1 { "needs" } else { "need" };
    let parts = [
        stop_notice(&snapshot, language).map(|stop| format!("{stop} · {}", by_number.get(language))),
        (needs > 0).then(|| say!(language, "{needs} {verb} you", "{needs} 项待处理")),
        Some(say!(language, "{working} in progress", "{working} 项进行中")),
        Some(say!(language, "{done}/{total} done", "已完成 {done}/{total}")),
        (problems > 0)
            .then(|| say!(language, "{problems} problem{}", "{problems} 个问题{:.0}", plural(problems))),
        is_supervised.then(|| match project.check_team_board_is_here() {
            Ok(()) => say!(language, "team running", "团队运行中"),
            Err(_) => say!(language, "team waits for its branch", "团队等待切回其分支"),
        }),
        limits.headline(jiff::Timestamp::now()).map(|limit| limit.get(language).to_owned()),
    ];
    let line = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    call.answer(|| api::Status::of(&snapshot, counts, &limits), |page| page.line(Tone::Plain, line))
}

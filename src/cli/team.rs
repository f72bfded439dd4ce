//! Running the team: `run`, `plan`, and the PM's orders to its agents.

use serde_json::json;

use super::call::{Call, role_name};
use super::list::row;
use super::page::Tone;
use crate::api;
use crate::board::{RoleName, TaskId};
use crate::config::Count;
use crate::error::{AboutFile, Result};
use crate::phrase::{Phrase, phrase, say};
use crate::project::Project;
use crate::rules::moves;
use crate::rules::schedule::Schedule;
use crate::runtime::run::RunHandle;
use crate::runtime::supervisor::{self, News, Order};
use crate::runtime::{planning, takeover};
use crate::store::journal::{RunOutcome, short_count};
use crate::write::{self, Operation, Request};

/// Keep the team working: start each role's agent on its next task, and check what it hands in
///
/// The first time, this is the PM's yes to the commands in helmroom.yaml. Ctrl-C ends the agents and keeps their work.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Run {
    /// Return when nothing more can move without the PM
    #[arg(long)]
    until_idle: bool,
    /// Leave the supervisor running in the background
    #[arg(long)]
    detach: bool,
    /// End the supervisor that is running, and its agents
    #[arg(long)]
    end: bool,
    #[arg(long, hide = true)]
    own_session: bool,
}

impl Run {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        if self.end {
            return give(call, &project, &Order::Quit, phrase!("The supervisor has ended", "监管进程已结束"));
        }
        if self.own_session {
            rustix::process::setsid().about("setsid".as_ref())?;
        }
        let snapshot = project.allow_running(call.caller()?.as_ref(), "run")?;
        if write::read_consistent(&project)?.config != snapshot.config {
            call.warn(language.pick(
                "helmroom.yaml has changed; the settings that you last accepted stay in force until `helmroom --as pm patrol --accept`",
                "helmroom.yaml 有改动；在 `helmroom --as pm patrol --accept` 之前仍沿用上次确认的设置",
            ));
        }
        if self.detach {
            for caution in supervisor::start_detached(&project, language)? {
                call.warn(caution.get(language));
            }
            let done = language.pick("The supervisor is running", "监管进程已在运行");
            return call
                .answer(|| json!({"running": true, "message": done}), |page| page.line(Tone::Plain, done));
        }
        let waits = supervisor::supervise(&project, snapshot, self.until_idle, language, &|news| {
            _ = print_news(call, &news)
        })?;
        let reasons = || waits.iter().map(|(task, why)| (task, why.get(language)));
        call.answer(
            || json!({"type": "idle", "waits": reasons().map(|(task, why)| json!({"task": task, "why": why})).collect::<Vec<_>>()}),
            |page| {
                let idle = language.pick("Nothing more can move without you", "没有你的决定，已无法继续推进");
                page.line(Tone::Plain, if self.until_idle { idle } else { language.pick("Ended; all work is kept", "已结束，所有工作都已保留") });
                page.table("  ", reasons().map(|(task, why)| [(Tone::Strong, task.to_string()), (Tone::Faint, why.to_owned())]));
                write::read_consistent(&project).iter().for_each(|now| super::list::write_notices(page, now));
            },
        )
    }
}

fn print_news(call: &Call, news: &News) -> Result<()> {
    let language = call.language;
    let (kind, task, tone, text) = match *news {
        News::Caution(caution) => {
            call.warn(caution.get(language));
            return Ok(());
        }
        News::Trouble(error) => {
            call.complain(error);
            return Ok(());
        }
        News::Started(task, role, duty) => (
            "started",
            Some(task),
            Tone::Active,
            say!(language, "{role} starts ({})", "{role} 开始（{}）", duty.key()),
        ),
        News::Escalated(task, why) => (
            "escalated",
            Some(task),
            Tone::Bad,
            say!(language, "blocked: {}", "已阻塞：{}", why.get(language)),
        ),

        News::Landed(landing) => ("merge", None, Tone::Plain, landing.describe().get(language).to_owned()),
        News::Ended(run) => {
            let ending = run.ending.as_ref().map(RunOutcome::describe).unwrap_or_default();
            let tokens = run
                .usage
                .map(|usage| format!(" · {} tokens", short_count(usage.tokens())))
                .unwrap_or_default();
            let tone = if run.ending == Some(RunOutcome::Delivered) { Tone::Good } else { Tone::Attention };
            (
                "ended",
                run.task.as_ref(),
                tone,
                format!("{}: {}{tokens}", run.role, ending.get(language).lines().next().unwrap_or_default()),
            )
        }
    };
    let now = jiff::Timestamp::now();
    let run = if let News::Ended(run) = news { Some(run) } else { None };
    call.answer(
        || json!({"type": kind, "at": now, "task": task, "message": text, "run": run.map(|run| super::runs::run_json(run, language))}),
        |page| {
            page.put(Tone::Faint, now.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S ").to_string());
            page.put(Tone::Strong, format!("{} ", task.map_or("", TaskId::as_str)));
            page.line(tone, &text);
        },
    )
}

fn give(call: &Call, project: &Project, order: &Order, done: Phrase) -> Result<()> {
    let what = if *order == Order::Quit { "run --end" } else { "restart" };
    moves::require_pm(&*write::read_consistent(project)?, call.caller()?.as_ref(), what)?;
    let ended = supervisor::give(project, order)?.runs_ended;
    call.answer(
        || json!({"runs_ended": ended, "message": done.get(call.language)}),
        |page| page.line(Tone::Plain, done.get(call.language)),
    )
}

/// End a role's agents, which the supervisor then starts anew on their work so far
#[derive(clap::Args)]
pub struct Restart {
    #[arg(value_parser = role_name)]
    role: RoleName,
}

impl Restart {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let snapshot = write::read_consistent(&project)?;
        let role = moves::identify(&snapshot, Some(&self.role))?.name();
        give(call, &project, &Order::Restart(role.clone()), phrase!("Restarted {role}", "已重启 {role}"))
    }
}

/// Go on with an agent's conversation yourself, on this terminal
#[derive(clap::Args)]
pub struct Takeover {
    #[arg(value_parser = role_name)]
    role: RoleName,
    /// Its task [default: that of its latest run]
    id: Option<TaskId>,
}

impl Takeover {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let snapshot = project.allow_running(call.caller()?.as_ref(), "takeover")?;
        let exit = super::exec::lending_terminal(|| {
            takeover::take_over(&project, &snapshot, &self.role, self.id.as_ref())
        })?;
        exit.publish_error.or(exit.was_stopped.then(crate::runtime::run::check::stopped)).map_or(Ok(()), Err)
    }
}

/// Send a role a message. It reaches a running agent where its program allows, and else its next brief
#[derive(clap::Args)]
pub struct Tell {
    #[arg(value_parser = role_name)]
    role: RoleName,
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Tell {
    pub fn run(self, call: &Call) -> Result<()> {
        call.perform(&call.project()?, &Operation::Tell(self.role, self.text))
    }
}

/// Give a task that was escalated a fresh set of tries
#[derive(clap::Args)]
pub struct Retry {
    id: TaskId,
    /// A hint for the next agent
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Hand it to another role
    #[arg(long, value_name = "ROLE", value_parser = role_name)]
    owner: Option<RoleName>,
    /// Raise its caps by this many tokens, such as 100k
    #[arg(long, value_name = "TOKENS", value_parser = |typed: &str| Count::try_from(typed.to_owned()))]
    budget: Option<Count>,
}

impl Retry {
    pub fn run(self, call: &Call) -> Result<()> {
        let retry = crate::write::Retry {
            hint: self.message,
            owner: self.owner,
            more_tokens: self.budget.map(|count| count.0),
        };
        call.request(self.id, Request::Retry(retry))
    }
}

/// Have the planner turn a requirement into draft tasks
#[derive(clap::Args)]
pub struct Plan {
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Plan {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        let snapshot = project.allow_running(call.caller()?.as_ref(), "plan")?;
        call.remark(language.pick("The planner is at work", "规划者正在工作"));
        let ids = planning::plan(&project, &snapshot, &self.text, &RunHandle::default())?;
        let now = write::read_consistent(&project)?;
        let drafts: Vec<_> = ids.iter().filter_map(|id| now.task(id).ok()).collect();
        call.answer(
            || json!({"tasks": drafts.iter().map(|task| api::task(&now, task)).collect::<Vec<_>>()}),
            |page| {
                let after = |task: &crate::board::Task| {
                    (!task.depends_on.is_empty()).then(|| {
                        say!(language, "after {}", "在 {} 之后", crate::phrase::listed(&task.depends_on))
                    })
                };
                page.table(
                    "",
                    drafts.iter().map(|task| {
                        let [id, state, owner, title, _] = row(&now, &Schedule::of(&now), task, language);
                        [id, state, owner, title, (Tone::Faint, after(task).unwrap_or_default())]
                    }),
                );
                page.gap();
                page.line(
                    Tone::Faint,
                    language.pick(
                        "`helmroom --as pm release` makes them ready.",
                        "`helmroom --as pm release` 可发布这些草稿。",
                    ),
                );
            },
        )
    }
}

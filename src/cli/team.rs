//! Running the team: `run`, `plan`, and the PM's orders to its agents.

use super::call::{Call, role_name};
use super::list::row;
use super::page::Tone;
use crate::api;
use crate::board::{RoleName, TaskId};
use crate::config::Count;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::ops;
use crate::ops::{News, OrderReport, RunMode};
use crate::phrase::say;
use crate::rules::schedule::Schedule;
use crate::store::journal::{RunOutcome, short_count};

/// Keep the team working: start each role's agent on its next task, and check what it hands in
///
/// The first time, this is the PM's yes to the commands in helmroom.yaml. Ctrl-C ends the agents and keeps their work.
#[derive(clap::Args)]
pub struct Run {
    /// Return when nothing more can move without the PM
    #[arg(long, group = "mode")]
    until_idle: bool,
    /// Leave the team running in the background
    #[arg(long, group = "mode")]
    detach: bool,
    /// Shut down the team that is running, and end its agents
    #[arg(long, group = "mode")]
    end: bool,
    /// Run the team here although another clone says that it does
    #[arg(long, conflicts_with = "end")]
    take_over: bool,
    #[arg(long, hide = true, group = "mode")]
    own_session: bool,
}

impl Run {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, caller, language) = (call.project()?, call.caller()?, call.language);
        if self.end {
            return print_order(call, &ops::end_supervisor(&project, caller.as_ref())?);
        }
        if self.take_over {
            for caution in ops::take_team_over(&project, caller.as_ref())? {
                call.warn(caution.get(language));
            }
        }
        if self.detach {
            for caution in ops::run_detached(&project, caller.as_ref(), language)? {
                call.warn(caution.get(language));
            }
            let summary = ops::running_summary();
            let message = summary.get(language);
            return call
                .answer(|| api::Detached { running: true, message }, |page| page.line(Tone::Plain, message));
        }
        let mode = match (self.own_session, self.until_idle) {
            (true, _) => RunMode::Detached,
            (_, true) => RunMode::UntilIdle,
            _ => RunMode::UntilEnded,
        };
        let tell = |news: News| _ = print_news(call, &news).or_log("print the supervisor's news");
        let remainder = ops::run(&project, caller.as_ref(), mode, language, &tell)?;
        let ending = if self.until_idle {
            language.pick("Nothing more can move without you", "没有你的决定，已无法继续推进")
        } else {
            language.pick("Ended; all work is kept", "已结束，所有工作都已保留")
        };
        let waits = remainder.waits.iter().map(|(task, why)| {
            [(Tone::Strong, task.to_string()), (Tone::Faint, why.get(language).to_owned())]
        });
        call.answer(
            || api::Idle::of(&remainder, language),
            |page| {
                page.line(Tone::Plain, ending);
                page.table("  ", waits);
                super::list::write_notices(page, &remainder.notices);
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
            let ending = run.describe_ending();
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
        || api::SupervisorLine {
            kind,
            at: now,
            task,
            message: &text,
            run: run.map(|run| api::RunEntry::of(run, language)),
        },
        |page| {
            page.put(
                Tone::Faint,
                now.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S ").to_string(),
            );
            page.put(Tone::Strong, format!("{} ", task.map_or("", TaskId::as_str)));
            page.line(tone, &text);
        },
    )
}

fn print_order(call: &Call, report: &OrderReport) -> Result<()> {
    let message = report.summary.get(call.language);
    call.answer(
        || api::Obeyed { runs_ended: report.runs_ended, message },
        |page| page.line(Tone::Plain, message),
    )
}

/// End a role's agents, which helmroom then starts anew on their work so far
#[derive(clap::Args)]
pub struct Restart {
    #[arg(value_parser = role_name)]
    role: RoleName,
}

impl Restart {
    pub fn run(self, call: &Call) -> Result<()> {
        print_order(call, &ops::restart(&call.project()?, call.caller()?.as_ref(), &self.role)?)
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
        ops::take_over(&call.project()?, call.caller()?.as_ref(), &self.role, self.id.as_ref())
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
        call.change(|project, caller| {
            let receipt = ops::tell(project, caller, &self.role, &self.text)?;
            Ok(ops::with_delivery(project, &self.role, receipt))
        })
    }
}

/// Give tasks that were escalated a fresh set of tries
#[derive(clap::Args)]
pub struct Retry {
    #[arg(required = true)]
    id: Vec<TaskId>,
    /// A hint for the next agent
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Hand it to another role
    #[arg(long, value_name = "ROLE", value_parser = role_name)]
    owner: Option<RoleName>,
    /// Raise its caps by this many tokens, such as 100k
    #[arg(long, value_name = "TOKENS", value_parser = |typed: &str| Count::try_from(typed.to_owned()))]
    budget: Option<Count>,
    /// First allow the path or host that the sandbox refused it, as its escalation says
    #[arg(long, conflicts_with = "owner")]
    grant: bool,
}

impl Retry {
    pub fn run(self, call: &Call) -> Result<()> {
        let retry = ops::Retry {
            hint: self.message,
            owner: self.owner,
            more_tokens: self.budget.map(|count| count.0),
        };
        let mut failure = None;
        for id in &self.id {
            let outcome = call.change(|project, caller| {
                if self.grant {
                    ops::retry_with_grants(project, caller, id, &retry, None)
                } else {
                    ops::retry(project, caller, id, &retry)
                }
            });
            // One refusal does not hold up the others, and the last gives the exit status.
            if let Some(earlier) = outcome.err().and_then(|error| failure.replace(error)) {
                call.complain(&earlier);
            }
        }
        failure.map_or(Ok(()), Err)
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
        super::doctor::warn_before_first_run(call)?;
        let on_start = || call.remark(language.pick("The planner is at work", "规划者正在工作"));
        let drafted = ops::plan(&project, call.caller()?.as_ref(), &self.text, on_start)?;
        let ops::Drafted { snapshot: now, tasks: drafts } = &drafted;
        call.answer(
            || api::Drafts::of(&drafted),
            |page| {
                let after = |task: &crate::board::Task| {
                    (!task.depends_on.is_empty()).then(|| {
                        say!(language, "after {}", "在 {} 之后", crate::phrase::listed(&task.depends_on))
                    })
                };
                page.table(
                    "",
                    drafts.iter().map(|task| {
                        let [id, state, owner, title, _] = row(now, &Schedule::of(now), task, language);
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

/// Do one long command for the control room. helmroom starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Background {
    command: String,
    answer: std::path::PathBuf,
}

impl Background {
    pub fn run(self, call: &Call) -> Result<()> {
        ops::background::serve(
            &call.project()?,
            call.caller()?.as_ref(),
            call.language,
            &self.command,
            &self.answer,
        )
    }
}

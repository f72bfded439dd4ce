//! `runs`: the record of each run.

use super::call::Call;
use super::page::{Cell, Page, Tone};
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::language::Language;
use crate::ops;
use crate::phrase::say;
use crate::store::journal::{Placement, Run};

/// List the agents' runs, or print what one was given or what it did
#[derive(clap::Args)]
pub struct Runs {
    /// A task, a role, or the end of a run's ID
    which: Option<String>,
    /// Print the brief of the latest of them
    #[arg(long, conflicts_with = "log")]
    brief: bool,
    /// Print the log of the latest of them
    #[arg(long)]
    log: bool,
}

impl Runs {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, which, language) = (call.project()?, self.which.as_deref(), call.language);
        if !self.brief && !self.log {
            let runs = ops::runs(&project, which);
            return call.answer(
                || api::Runs::of(&runs, language),
                |page| {
                    if runs.is_empty() {
                        no_runs(page)
                    } else {
                        page.table("", runs.iter().map(|run| row(run, language)))
                    }
                },
            );
        }
        let id = ops::latest_run(&project, which)?.id;
        let text = if self.brief {
            ops::brief_of_run(&project, &id)?
        } else {
            ops::log_of_run(&project, &id, language)
        };
        call.answer(|| api::RunText { id: &id, text: &text }, |page| page.lines("", &text))
    }
}

fn row(run: &Run, language: Language) -> [Cell; 5] {
    let ending = match run.placement.as_ref().map(Placement::describe) {
        Some(why) if run.is_queued() => why.get(language).to_owned(),
        Some(place) => format!("{} · {}", place.get(language), run.describe_ending().get(language)),
        None => run.describe_ending().get(language).to_owned(),
    };
    let tokens = run
        .usage
        .map_or_else(|| say!(language, "unknown", "未知"), |usage| format!("{} tokens", usage.tokens()));
    let cost = match run {
        Run { is_recheck: true, .. } => say!(language, "check only", "仅检查"),
        Run { is_resumed: true, .. } => say!(language, "{tokens}, resumed", "{tokens}，续接对话"),
        _ => tokens,
    };
    [
        (Tone::Faint, run.id.as_str().to_owned()),
        (Tone::Strong, run.task.as_ref().map(TaskId::to_string).unwrap_or_default()),
        (Tone::Active, run.role.to_string()),
        (Tone::Faint, cost),
        (Tone::Plain, ending.lines().next().unwrap_or_default().to_owned()),
    ]
}

pub(super) fn no_runs(page: &mut Page) {
    page.line(
        Tone::Plain,
        page.language.pick(
            "No runs yet. `helmroom --as pm run` starts the team.",
            "还没有运行记录。`helmroom --as pm run` 可启动团队。",
        ),
    );
}

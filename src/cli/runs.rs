//! `runs`: the record of each run.

use serde_json::{Value, json};

use super::call::Call;
use super::page::{Cell, Page, Tone};
use crate::api::joined;
use crate::board::TaskId;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{phrase, say};
use crate::runtime::agent::Usage;
use crate::runtime::run::transcript;
use crate::store::journal::{Run, RunOutcome};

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
        let (journal, language) = (call.project()?.journal(), call.language);
        let mut runs = journal.runs();
        let is_meant = |run: &Run, which: &str| {
            run.task.as_ref().is_some_and(|task: &TaskId| task.is(which))
                || run.role.is(&which.into())
                || run.id.as_str().ends_with(which)
        };
        runs.retain(|run| self.which.as_deref().is_none_or(|which| is_meant(run, which)));
        if !self.brief && !self.log {
            let list = |page: &mut Page| {
                if runs.is_empty() {
                    no_runs(page)
                } else {
                    page.table("", runs.iter().map(|run| row(run, language)))
                }
            };
            return call.answer(
                || json!({"runs": runs.iter().map(|run| run_json(run, language)).collect::<Value>()}),
                list,
            );
        }
        let gone = || {
            Error::failed(phrase!(
                "there is no such run, or its record has been removed",
                "没有这次运行，或它的记录已被清理"
            ))
        };
        let run = runs.last().ok_or_else(gone)?;
        let log = || {
            transcript::lines(&journal, &run.id, 0, u64::MAX, language)
                .into_iter()
                .map(|said| said.text + "\n")
                .collect()
        };
        let text: String = if self.brief { journal.brief(&run.id).ok_or_else(gone)? } else { log() };
        call.answer(|| json!({"id": run.id, "text": text}), |page| page.lines("", &text))
    }
}

pub fn run_json(run: &Run, language: Language) -> Value {
    let outcome = run.ending.as_ref().map_or(json!("running"), |ending| json!(ending)["outcome"].clone());
    let about = json!({
        "id": run.id, "task": run.task, "role": run.role, "duty": run.duty, "program": run.program, "model": run.model,
        "started": run.started, "ended": run.ending.as_ref().map(|_| run.last_heard), "outcome": outcome,
        "why": run.ending.as_ref().map(|ending| ending.describe().get(language).to_owned()),
        "files": run.files, "summary": run.result.summary, "problems": run.result.problems, "check": run.check, "worktree": run.worktree,
    });
    joined([about, usage_json(run.usage)])
}

fn row(run: &Run, language: Language) -> [Cell; 5] {
    let ending = run.ending.as_ref().map_or(phrase!("running", "运行中"), RunOutcome::describe);
    let tokens = run
        .usage
        .map_or_else(|| say!(language, "unknown", "未知"), |usage| format!("{} tokens", usage.tokens()));
    [
        (Tone::Faint, run.id.as_str().to_owned()),
        (Tone::Strong, run.task.as_ref().map(TaskId::to_string).unwrap_or_default()),
        (Tone::Active, run.role.to_string()),
        (Tone::Faint, tokens),
        (Tone::Plain, ending.get(language).lines().next().unwrap_or_default().to_owned()),
    ]
}

/// Counts that no program reported are null, not zero.
pub(super) fn usage_json(usage: Option<Usage>) -> Value {
    let count = |part: fn(&Usage) -> u64| usage.as_ref().map(part);
    json!({
        "tokens": count(Usage::tokens),
        "input": count(|usage| usage.input),
        "output": count(|usage| usage.output),
        "cache_read": count(|usage| usage.cache_read),
        "cost": usage.and_then(|usage| usage.cost),
    })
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

//! The record of runs: `cost` and `runs`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::Call;
use super::page::{Cell, Page, Tone};
use crate::board::{Language, RoleName, TaskId};
use crate::error::{Error, Result};
use crate::phrase::{phrase, say};
use crate::project::journal::{Ending, Run, Usage};
use crate::project::report::joined;
use crate::runtime::run::budget::start_of_day;
use crate::runtime::run::transcript;

/// A role's cap is suggested at this many times its mean for a task.
const HEADROOM: f64 = 1.5;

/// Counts that no program reported are null, not zero.
fn usage_json(usage: Option<Usage>) -> Value {
    let count = |part: fn(&Usage) -> u64| usage.as_ref().map(part);
    json!({
        "tokens": count(Usage::tokens),
        "input": count(|usage| usage.input),
        "output": count(|usage| usage.output),
        "cache_read": count(|usage| usage.cache_read),
        "cost": usage.and_then(|usage| usage.cost),
    })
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

struct Sum<'a> {
    runs: Vec<&'a Run>,
}

impl Sum<'_> {
    fn usage(&self) -> Option<Usage> {
        Usage::of(self.runs.iter().copied())
    }

    fn unreported(&self) -> usize {
        self.runs.iter().filter(|run| run.usage.is_none()).count()
    }

    fn suggested_cap(&self) -> Option<u64> {
        let tasks: std::collections::BTreeSet<_> = self
            .runs
            .iter()
            .filter(|run| run.usage.is_some())
            .map(|run| (&run.task, run.task.is_none().then_some(&run.id)))
            .collect();
        Some((self.usage()?.tokens() as f64 * HEADROOM / tasks.len() as f64).ceil() as u64)
    }

    fn json(&self) -> Value {
        joined([
            json!({"runs": self.runs.len(), "unreported_runs": self.unreported()}),
            usage_json(self.usage()),
        ])
    }

    fn row(&self, name: &str, last: String, language: Language) -> [Cell; 6] {
        let (usage, more) = (self.usage(), if self.unreported() > 0 { "+?" } else { "" });
        let known = |text: Option<String>| {
            text.map_or((Tone::Faint, language.pick("unknown", "未知").to_owned()), |text| {
                (Tone::Plain, text + more)
            })
        };
        [
            (Tone::Strong, name.to_owned()),
            (Tone::Plain, self.runs.len().to_string()),
            known(usage.map(|usage| usage.tokens().to_string())),
            known(usage.map(|usage| usage.cache_read.to_string())),
            known(usage.and_then(|usage| usage.cost).map(|cost| format!("${cost:.2}"))),
            (Tone::Plain, last),
        ]
    }
}

fn grouped<'a, K: Ord>(runs: &'a [Run], key: impl Fn(&'a Run) -> Option<K>) -> BTreeMap<K, Sum<'a>> {
    let mut groups = BTreeMap::new();
    for (key, run) in runs.iter().filter_map(|run| key(run).zip(Some(run))) {
        groups.entry(key).or_insert(Sum { runs: Vec::new() }).runs.push(run);
    }
    groups
}

pub fn cost(call: &Call) -> Result<()> {
    let (runs, language, midnight) =
        (call.project()?.journal().runs(), call.language, start_of_day(Timestamp::now()));
    let (roles, tasks): (BTreeMap<&RoleName, Sum>, _) =
        (grouped(&runs, |run| Some(&run.role)), grouped(&runs, |run| run.task.as_ref()));
    let (all, today) = (
        Sum { runs: runs.iter().collect() },
        Sum { runs: runs.iter().filter(|run| run.last_heard >= midnight).collect() },
    );
    let json = || {
        let role = |(name, sum): (_, &Sum)| {
            joined([json!({"role": name, "suggested_cap": sum.suggested_cap()}), sum.json()])
        };
        let task = |(id, sum): (_, &Sum)| joined([json!({"task": id}), sum.json()]);
        json!({"total": all.json(), "today": today.json(), "roles": roles.iter().map(role).collect::<Value>(), "tasks": tasks.iter().map(task).collect::<Value>()})
    };
    call.answer(json, |page| {
        if runs.is_empty() {
            return no_runs(page);
        }
        let head = language.pick(
            ["", "runs", "tokens", "cache reads", "cost", "suggested cap"],
            ["", "运行", "tokens", "缓存读取", "费用", "建议上限"],
        );
        let gap = || std::array::from_fn(|_| (Tone::Plain, String::new()));
        let mut rows = vec![head.map(|word| (Tone::Faint, word.to_owned()))];
        rows.extend(roles.iter().map(|(name, sum)| {
            sum.row(
                name.as_str(),
                sum.suggested_cap().map(|cap| cap.to_string()).unwrap_or_default(),
                language,
            )
        }));
        rows.push(gap());
        rows.extend(tasks.iter().map(|(id, sum)| sum.row(id.as_str(), String::new(), language)));
        rows.push(gap());
        rows.extend(
            [(language.pick("today", "今天"), &today), (language.pick("total", "合计"), &all)]
                .map(|(name, sum)| sum.row(name, String::new(), language)),
        );
        page.table("", rows);
    })
}

fn no_runs(page: &mut Page) {
    page.line(
        Tone::Plain,
        page.language.pick(
            "No runs yet. `helmroom --as pm run` starts the team.",
            "还没有运行记录。`helmroom --as pm run` 可启动团队。",
        ),
    );
}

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

fn row(run: &Run, language: Language) -> [Cell; 5] {
    let ending = run.ending.as_ref().map_or(phrase!("running", "运行中"), Ending::describe);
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

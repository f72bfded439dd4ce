//! `merge` and `rollback`.

use crate::api;
use crate::logging::LogFailure;
use crate::ops;
use crate::ops::{Landed, Landing, Progress};
use std::io::IsTerminal;

use super::Status;
use super::call::Call;
use super::page::Tone;
use crate::board::TaskId;
use crate::error::Result;
use crate::phrase::{listed, say};

/// Land approved tasks on the target branch, each once `check` has passed on the merged result
///
/// One check covers several tasks, and a batch that fails is halved until the task at fault is found.
/// A task that conflicts or fails the check is sent back, and holds up only those that depend on it.
/// With `land: pull_request`, it opens each task's pull request instead, and merges those that the forge allows.
/// Exits 3 if a task that was named is not approved as it stands, and 1 if any other was not merged.
#[derive(clap::Args)]
pub struct Merge {
    /// [default: all that are approved]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
}

impl Merge {
    pub fn run(self, call: &Call) -> Result<Status> {
        let mut show = |progress: Progress| match progress {
            Progress::Queued => call
                .remark(call.language.pick("Waiting for another merge to end…", "正在等待另一次合并结束…")),
            Progress::Checking(tasks) if !call.wants_json() => {
                call.remark(&say!(call.language, "Checking {}…", "正在检查 {}…", listed(tasks)))
            }
            Progress::Output(line) if std::io::stderr().is_terminal() => call.remark(&format!("  {line}")),
            Progress::Ended(landing) => tell(call, landing),
            _ => {}
        };
        super::doctor::warn_before_first_run(call)?;
        let report = ops::merge(&call.project()?, call.caller()?.as_ref(), &self.ids, &mut show)?;
        // The tasks that were merged before a stop are still reported.
        if call.wants_json() {
            call.print_json(&api::Merge::of(&report, call.language))?;
        }
        let landings = report.interruption.map_or(Ok(report.landings), Err)?;
        if landings.is_empty() && !call.wants_json() {
            call.print(
                call.language.pick("No approved task waits to be merged.\n", "没有等待合并的已通过任务。\n"),
            )?;
        }
        let any = |is_so: fn(&Landed) -> bool| landings.iter().any(|landing| is_so(&landing.outcome));
        Ok(if !self.ids.is_empty() && any(|outcome| matches!(outcome, Landed::Refused(_))) {
            Status::As(3)
        } else if any(|outcome| !outcome.is_success()) {
            Status::FoundSomething
        } else {
            Status::Done
        })
    }
}

fn tell(call: &Call, landing: &Landing) {
    let line = landing.describe();
    let line = line.get(call.language);
    match &landing.outcome {
        Landed::Refused(error) => call.complain(error),
        Landed::SentBack(why)
        | Landed::Waits(why)
        | Landed::CheckKilled(why)
        | Landed::TargetFails(why)
        | Landed::Escalated(why)
        | Landed::Dropped(why) => {
            let details = why.get(call.language).lines().skip(1).map(|line| format!("\n  {line}"));
            call.remark(&(line.to_owned() + &details.collect::<String>()));
        }
        _ if call.wants_json() => {}
        Landed::Merged(_) | Landed::HadNoChange(_) | Landed::PullRequest { .. } | Landed::RolledBack(_) => {
            _ = call.print(&format!("{}\n", crate::printable::line(line))).or_log("print a merge")
        }
    }
}

/// Take a merged task off the target branch by a new commit, and reopen it
///
/// Its work goes back on its branch, so that it can be reviewed and merged again whole.
/// With `land: pull_request`, it opens a reverting pull request, and the task stays done until that is merged.
#[derive(clap::Args)]
pub struct Rollback {
    id: TaskId,
    /// Why, for whoever takes the task up again
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Rollback {
    pub fn run(self, call: &Call) -> Result<()> {
        let rolled_back =
            ops::roll_back(&call.project()?, call.caller()?.as_ref(), &self.id, self.message.as_deref())?;
        for warning in &rolled_back.warnings {
            call.warn(warning.get(call.language));
        }
        call.answer(
            || api::Rollback::of(&rolled_back, call.language),
            |page| {
                page.put(Tone::Plain, rolled_back.summary.get(call.language));
                page.put(Tone::Faint, format!(" · {}", rolled_back.commit.short()));
                page.end_line();
            },
        )
    }
}

//! `stop` and `resume`, and `commit`, which finishes what a stop would not wait for.

use super::call::{Call, role_name, write_change};
use super::page::{Page, Tone};
use crate::api;
use crate::board::RoleName;
use crate::error::Result;
use crate::history::StopReport;
use crate::logging::LogFailure;
use crate::ops;
use crate::phrase::{listed, plural, say};
use crate::rules::stop_outcome::StopDoubt;

/// Stop the whole team, or one role, at once. Anyone may
///
/// Its processes are ended, and then the flags are written. If git is locked or a hook hangs, the commit follows when it can.
/// Linked panes are interrupted. The roles that could not be confirmed as stopped are printed, with why.
#[derive(clap::Args)]
pub struct Stop {
    /// The role to stop [default: everyone]
    #[arg(value_parser = role_name)]
    role: Option<RoleName>,
}

impl Stop {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        // A wrong name is no reason not to stop.
        let caller = call.caller().unwrap_or_else(|_| call.inherited_role.clone());
        let receipt = ops::stop(&project, caller.as_ref(), self.role.as_ref())?;
        let (outcome, language) = (ops::commit(&project, &receipt), call.language);
        let report = ops::confirm_stop(&project, self.role.as_ref());
        let sync = ops::sync_status(&project).or_log("see how far a stop has come").flatten();
        call.warn_if_waiting(&outcome);
        call.answer(
            || api::Stop::of(api::Change::of(&receipt, &outcome, language), report.as_ref(), language),
            |page| {
                write_change(page, ops::stop_news(&receipt).get(language), &outcome);
                match report.as_ref().filter(|report| !report.outcomes.is_empty()) {
                    Some(report) => write_report(page, report),
                    None => page.line(
                        Tone::Attention,
                        language.pick(
                            "No role is known, so any agent that helmroom did not start is only asked to stop.",
                            "没有已知的角色，不是由 helmroom 启动的 agent 都只是被要求停止。",
                        ),
                    ),
                }
                if let Some(sync) = &sync {
                    page.line(Tone::Attention, sync.stop_progress().get(language));
                }
            },
        )
    }
}

fn write_report(page: &mut Page, report: &StopReport) {
    let (language, stopped) = (page.language, listed(report.stopped()));
    if !stopped.is_empty() {
        page.line(Tone::Plain, say!(language, "Stopped: {stopped}", "已停止：{stopped}"));
    }
    let row = |(role, doubt): (&RoleName, StopDoubt)| {
        [(Tone::Strong, role.to_string()), (Tone::Attention, doubt.describe().get(language).to_owned())]
    };
    page.section("Only asked to stop", "仅被要求停止", report.only_asked().map(row));
    write_late_changes(page, report);
    if report.only_asked().any(|(_, doubt)| doubt != StopDoubt::OnItsWay) {
        page.gap();
        page.lines(
            "",
            language.pick(
                "These may still be working: look at their terminals, or at `helmroom list` later.\n\
                 A stop ends an agent that was started with `helmroom exec ROLE --here -- COMMAND`,\n\
                 and interrupts one whose tmux pane is linked with `helmroom attach ROLE PANE`.",
                "它们可能仍在工作：请查看各自的终端，或稍后运行 `helmroom list`。\n\
                 用 `helmroom exec 角色 --here -- 命令` 启动的 agent 会被停止直接结束；\n\
                 用 `helmroom attach 角色 窗格` 关联了 tmux 窗格的 agent 会被中断。",
            ),
        );
    }
}

pub fn write_late_changes(page: &mut Page, report: &StopReport) {
    for change in &report.late_changes {
        page.line(Tone::Bad, change.describe().get(page.language));
    }
}

/// Lift the stop on the team, or on one role
///
/// Resuming the team leaves stopped any role that was stopped alone before.
#[derive(clap::Args)]
pub struct Resume {
    /// The role to resume [default: the team]
    #[arg(value_parser = role_name)]
    role: Option<RoleName>,
}

impl Resume {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::resume(project, caller, self.role.as_ref()))
    }
}

/// Commit the changes that are in the files and still wait for their commits
#[derive(clap::Args)]
pub struct Commit {
    /// First wait, for up to an hour, while git is locked or in the middle of a merge
    #[arg(long)]
    wait: bool,
}

impl Commit {
    pub fn run(self, call: &Call) -> Result<()> {
        let count = ops::commit_all(&call.project()?, self.wait)?;
        let text = match count {
            0 => say!(call.language, "Nothing waits for a commit", "没有等待提交的改动"),
            _ => {
                say!(call.language, "Committed {count} change{}", "已提交 {count} 项改动{:.0}", plural(count))
            }
        };
        call.answer(|| api::Committed { committed: count }, |page| page.line(Tone::Plain, text))
    }
}

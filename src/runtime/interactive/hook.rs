//! Answers an agent program's hook. The agent waits for each answer, so nothing here starts git or reads history.

use std::path::PathBuf;

use super::edit_guard::refusal_of_edits;
use super::foreground::hook_caller;
use super::linking::report;
use super::next_work;
use crate::board::RoleName;
use crate::error::Result;
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::say;
use crate::project::{Project, Snapshot};
use crate::rules::activity::Activity;
use crate::rules::moves;
use crate::runtime::agent::hooks::{Dialect, HookAnswer, HookEvent, Moment, PROGRAM_VARIABLE};
use crate::runtime::brief::session_brief;
use crate::runtime::process::{StopFlags, is_own_ancestor};
use crate::store::live::MARK;
use crate::store::terminals::{HookReport, TerminalFile, TerminalFiles};

/// A run of `exec --here` finds its brief in the file that this variable names.
pub const BRIEF_VARIABLE: &str = "HELMROOM_BRIEF";
/// This variable names the checkout of such a run.
pub const CHECKOUT_VARIABLE: &str = "HELMROOM_CHECKOUT";
/// Programs ignore a hook that has kept a turn going eight times over, and what it handed over would be lost.
const MOST_HANDOVERS_IN_A_TURN: usize = 6;

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A project's hooks give way to a run's own, and to the supervisor, which watches its agents itself.
pub fn are_project_hooks_wanted() -> bool {
    variable(PROGRAM_VARIABLE).is_none() && (variable(MARK).is_none() || variable(BRIEF_VARIABLE).is_some())
}

/// Returns the folder that the hook's program was started in, if a variable tells.
pub fn starting_folder(dialect: &Dialect) -> Option<PathBuf> {
    variable(CHECKOUT_VARIABLE).or_else(|| variable(dialect.folder_variable?))
}

pub struct Hook<'a> {
    pub project: &'a Project,
    pub role: &'a RoleName,
    pub dialect: &'a Dialect,
    pub event: HookEvent,
}

impl Hook<'_> {
    pub fn answer(&self) -> Result<Option<HookAnswer>> {
        let event = &self.event;
        let is_linked = self.files().open_link().is_some();
        let is_only_news =
            matches!(event.moment, Moment::Progress | Moment::Notification | Moment::TurnCutShort);
        if is_linked && is_only_news {
            self.report_event(self.role);
            return Ok(None);
        }
        // Whoever reads the board for the PM reports that it cannot be read.
        let snapshot = self.project.read_unlocked().ok();
        let role = match &snapshot {
            Some(snapshot) => moves::identify(snapshot, Some(self.role)).ok().map(|caller| caller.name()),
            None => is_linked.then(|| self.role.clone()),
        };
        if matches!(event.moment, Moment::BeforeTool | Moment::PermissionRequest)
            && let Some((reason, ends_turn)) = self.refusal(snapshot.as_ref(), role.as_ref())
        {
            if let Some(role) = &role {
                self.report(role, if ends_turn { Activity::Idle } else { Activity::Working }, None);
            }
            return Ok(Some(HookAnswer::Refusal { reason, ends_turn }));
        }
        let Some(role) = &role else { return Ok(None) };
        if let Some(snapshot) =
            snapshot.as_ref().filter(|_| event.moment == Moment::TurnEnd && self.is_the_roles_agent())
            && let Some(text) = self.hand_over(snapshot, role).or_log("hand an agent its next work").flatten()
        {
            self.report(role, Activity::Working, None);
            return Ok(Some(HookAnswer::GoOn(text)));
        }
        let Some(snapshot) = snapshot.filter(|_| event.moment == Moment::SessionStart) else {
            self.report_event(role);
            return Ok(None);
        };
        if !is_linked {
            next_work::start_anew(self.project, role)?;
        }
        self.report_event(role);
        Ok(Some(HookAnswer::Context(session_brief(self.project, &snapshot, role)?)))
    }

    fn files(&self) -> TerminalFiles {
        self.project.store.terminal(self.role)
    }

    /// Returns the reason, and whether the turn ends with it.
    fn refusal(&self, snapshot: Option<&Snapshot>, role: Option<&RoleName>) -> Option<(String, bool)> {
        let is_stopped = match snapshot {
            Some(snapshot) => snapshot.is_stopped(self.role),
            None => StopFlags::without_snapshot(self.project, self.role).is_set(),
        };
        if !is_stopped {
            return Some((
                refusal_of_edits(self.project, snapshot?, role?, &self.event.edited_paths)?,
                false,
            ));
        }
        let role = role.unwrap_or(self.role);
        let reason = say!(
            snapshot.map_or(Language::English, |snapshot| snapshot.board.language),
            "STOP_NOW: {role} is stopped. Call no more tools, and end your turn. Only the PM lifts a stop.",
            "STOP_NOW：{role} 已被停止。不要再调用任何工具，请结束本轮。只有 PM 可以解除停止。"
        );
        Some((reason, self.dialect.can_end_turn))
    }

    /// A second program under the role's name is not its agent, and neither is one that the agent has started.
    fn is_the_roles_agent(&self) -> bool {
        let files = self.files();
        let Some(link) = files.open_link() else { return true };
        let root = link.program.or(link.pane.map(|pane| pane.process));
        let reporter = files.load::<HookReport>(TerminalFile::Report).and_then(|report| report.program);
        let is_nested =
            reporter.is_some_and(|reporter| is_own_ancestor(&reporter) && hook_caller() != Some(reporter));
        root.is_some_and(|root| is_own_ancestor(&root)) && !is_nested
    }

    fn hand_over(&self, snapshot: &Snapshot, role: &RoleName) -> Result<Option<String>> {
        let files = self.files();
        let so_far = files.load(TerminalFile::Handovers).filter(|_| self.event.is_continuation).unwrap_or(0);
        let handover =
            next_work::due(self.project, snapshot, role).filter(|_| so_far < MOST_HANDOVERS_IN_A_TURN);
        let Some(handover) = handover else { return Ok(None) };
        files.save(TerminalFile::Handovers, &(so_far + 1))?;
        handover.record(self.project).map(|()| Some(handover.text()))
    }

    fn report_event(&self, role: &RoleName) {
        let HookEvent { moment, dialog, question, is_continuation, .. } = &self.event;
        match moment {
            _ if dialog.is_some() => self.report(role, Activity::Waiting, dialog.clone()),
            Moment::Notification => {}
            Moment::SessionStart if *is_continuation => {}
            Moment::SessionStart | Moment::TurnCutShort => self.report(role, Activity::Idle, None),
            Moment::TurnEnd => self.report(role, Activity::Idle, question.clone()),
            Moment::Progress | Moment::BeforeTool | Moment::PermissionRequest => {
                self.report(role, Activity::Working, None);
            }
        }
    }

    /// A refusal holds even where nothing can be stored.
    fn report(&self, role: &RoleName, activity: Activity, detail: Option<String>) {
        if self.is_the_roles_agent() {
            let detail = detail.map(|detail| crate::evidence::mask(&detail));
            report(&self.project.repository, role, self.dialect.vendor, activity, detail)
                .or_log("record a hook's report");
        }
    }
}

//! Plans the write of an edit that the PM made on a copy of a file.

use super::Plan;
use super::alerts::{acceptance, with_approvals};
use super::overlay::Overlay;
use super::teaching::{forgetting_unread_tasks, is_on_task_of};
use crate::board::{FilePatch, TaskId, Tree};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::patrol::Alert;

pub fn plan_edit(
    project: &Project,
    snapshot: &Snapshot,
    task: Option<&TaskId>,
    edit: &FilePatch,
) -> Result<Plan> {
    let checkout = project.checkout();
    let file = edit.from.clone().unwrap_or_default();
    let patch = checkout.read(&file)?.and_then(|now| edit.rebased(now)).ok_or_else(|| {
        Error::refused(phrase!(
            "someone changed the same lines of {file} meanwhile",
            "{file} 的同几行同时被别人改动了"
        ))
    })?;
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    overlay.apply(vec![patch])?;
    let task = task.and_then(|id| overlay.board.task(id.as_str())).cloned();
    let plan = Plan {
        action: Action::Edit,
        object: task.is_none().then(|| file.to_string()),
        summary: Some(Action::Edit.done(file.as_str())),
        task,
        ..Plan::default()
    };
    with_edits_accepted(project, snapshot, overlay, plan)
}

/// Adds the overlay's edits to the plan, and accepts the alerts that they raise, since they are the PM's own.
pub fn with_edits_accepted(
    project: &Project,
    snapshot: &Snapshot,
    overlay: Overlay,
    plan: Plan,
) -> Result<Plan> {
    let board = overlay.board.clone();
    let after = project.judge_by(&overlay, board.clone(), snapshot.ledger.clone())?;
    let earlier: Vec<String> = snapshot.alerts.iter().map(Alert::identity).collect();
    // The configuration is accepted as a whole, which would take in somebody else's change to it.
    let has_foreign_config = snapshot.alerts.iter().any(Alert::is_about_config);
    // Under new rules a waiting alert may read differently, and it must go on waiting.
    let has_new_rules = board.rules() != snapshot.board.rules();
    let is_ours = |alert: &&Alert| {
        !(earlier.contains(&alert.identity())
            || has_foreign_config && alert.is_about_config()
            || has_new_rules && is_on_task_of(alert, &snapshot.alerts))
    };
    let ours: Vec<&Alert> = after.alerts.iter().filter(is_ours).collect();
    let facts =
        [forgetting_unread_tasks(snapshot, &board), acceptance(&overlay, snapshot, &board, &ours)?].concat();
    with_approvals(project, snapshot, &board, &ours, Plan { facts, patch: overlay.into_patch(), ..plan })
}

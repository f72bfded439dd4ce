//! Plans the write of an edit that the PM made on a copy of a file.

use super::Plan;
use super::alerts::{acceptance, with_approvals};
use super::overlay::Overlay;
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
    let after = project.judge_by(&overlay, overlay.board.clone(), snapshot.ledger.clone())?;
    let earlier: Vec<String> = snapshot.alerts.iter().map(Alert::identity).collect();
    let ours: Vec<&Alert> =
        after.alerts.iter().filter(|alert| !earlier.contains(&alert.identity())).collect();
    let task = task.and_then(|id| overlay.board.task(id.as_str())).cloned();
    let board = overlay.board.clone();
    let plan = Plan {
        action: Action::Edit,
        object: task.is_none().then(|| file.to_string()),
        summary: Some(Action::Edit.done(file.as_str())),
        task,
        facts: acceptance(&overlay, snapshot, &overlay.board, &ours)?,
        patch: overlay.into_patch(),
        ..Plan::default()
    };
    with_approvals(project, snapshot, &board, &ours, plan)
}

//! Reverses the PM's latest decision by its inverse edit.

use super::Plan;
use super::overlay::Overlay;
use super::teaching::forgetting_unread_tasks;
use crate::board::{FilePatch, State, Task, Tree};
use crate::error::{Error, Result};
use crate::history;
use crate::phrase::{Phrase, phrase, say};
use crate::project::baseline::stops_fact;
use crate::project::{Project, Snapshot};
use crate::rules::fresh_start::{FreshStage, FreshStart};
use crate::rules::{Action, subject};
use crate::store::Decision;

/// Tells whether there is a decision to undo, as far as the board and the ledger show.
pub fn has_decision_to_undo(snapshot: &Snapshot) -> bool {
    snapshot.ledger.latest_decision(&snapshot.board.location.path).is_some_and(|decision| {
        ![Action::Stop, Action::Reopen].contains(&decision.action)
            && (decision.task.is_none() || unmoved_task(snapshot, decision).is_some())
    })
}

fn unmoved_task<'a>(snapshot: &'a Snapshot, decision: &Decision) -> Option<&'a Task> {
    let (id, state, owner) = decision.task.as_ref()?;
    snapshot.board.task(id.as_str()).filter(|task| task.state == *state && task.owner == *owner)
}

pub fn plan_undo(project: &Project, snapshot: &Snapshot) -> Result<Plan> {
    let nothing = || Error::refused(phrase!("there is no decision to undo", "没有可撤销的决定"));
    let decision = snapshot.ledger.latest_decision(&snapshot.board.location.path).ok_or_else(nothing)?;
    let subject = subject::told(&decision.subject, Some(&decision.action.key()));
    let refusal = |why: Phrase| {
        Error::refused(Phrase::from_fn(|language| {
            say!(
                language,
                "cannot undo \"{}\": {}",
                "无法撤销“{}”：{}",
                subject.get(language),
                why.get(language)
            )
        }))
    };
    let keeps_stop = || {
        refusal(phrase!("undo never lifts a stop", "撤销不会解除停止"))
            .hint(phrase!("Resuming does.", "请使用恢复（resume）。"))
    };
    if decision.action == Action::Stop {
        return Err(keeps_stop());
    }
    if decision.action == Action::Reopen {
        return Err(refusal(phrase!("only a merge brings the work back", "只有再次合并才能恢复这些改动")));
    }
    if let Some(why) = moved_on(project, snapshot, decision)? {
        return Err(refusal(why));
    }
    let pending = project
        .store
        .outbox()
        .pending(&decision.id)
        .map_err(|_| refusal(phrase!("it is too long ago", "时间太久")))?;
    let checkout = project.checkout();
    // A file that cannot be read counts as edited, so nothing is undone.
    let inverse = |file: &FilePatch| {
        let inverse = file.inverted();
        match &inverse.from {
            Some(from) => inverse.rebased(checkout.read(from).ok()??),
            None => checkout.read(inverse.to.as_ref()?).ok()?.is_none().then_some(inverse),
        }
    };
    let patch = pending.patch.iter().map(inverse).collect::<Option<_>>();
    let patch =
        patch.ok_or_else(|| refusal(phrase!("its text has been edited since", "其内容之后又被修改过")))?;
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    overlay.apply(patch)?;
    if snapshot.board.stops.iter().any(|stop| !overlay.board.stops.iter().any(|kept| kept.role == stop.role))
    {
        return Err(keeps_stop());
    }
    let id = decision.task.as_ref().map(|(id, ..)| id.as_str());
    let stops = (decision.action == Action::Resume).then(|| stops_fact(&overlay.board));
    Ok(Plan {
        action: Action::Undo,
        task: id.and_then(|id| overlay.board.task(id).or(snapshot.board.task(id))).cloned(),
        object: Some(decision.subject.clone()),
        summary: Some(Phrase::from_fn(|language| {
            say!(language, "Undid \"{}\"", "已撤销“{}”", subject.get(language))
        })),
        undoes: Some(decision.id.clone()),
        facts: forgetting_unread_tasks(snapshot, &overlay.board).into_iter().chain(stops).collect(),
        patch: overlay.into_patch(),
        ..Plan::default()
    })
}

fn moved_on(project: &Project, snapshot: &Snapshot, decision: &Decision) -> Result<Option<Phrase>> {
    let Some((id, ..)) = &decision.task else { return Ok(None) };
    let merged = || {
        phrase!("{id} has been merged, and only a rollback takes it out", "{id} 已经合并，只能通过回滚撤回")
    };
    let Some(task) = unmoved_task(snapshot, decision) else {
        let is_done = snapshot.board.task(id.as_str()).is_some_and(|task| task.state == State::Done);
        let is_merged = is_done && decision.unmerged_tip.is_some();
        return Ok(Some(if is_merged {
            merged()
        } else {
            phrase!("{id} has moved on", "{id} 已有新的进展")
        }));
    };
    let start = snapshot.ledger_state.last_rejection(id).and_then(|round| round.fresh_start.as_ref());
    if let Some(FreshStart { saved, stage: FreshStage::Begun | FreshStage::Done }) = start
        && decision.action == Action::Reject
    {
        return Ok(Some(phrase!(
            "{id} has been started over, and its old work is in {saved}",
            "{id} 已重新开始，原有的工作保存在 {saved}"
        )));
    }
    let is_merged =
        decision.unmerged_tip.is_some() && history::is_approved_change_on_target(project, snapshot, task)?;
    Ok(is_merged.then(merged))
}

//! Plans the lifting of a stop.

use super::overlay::Overlay;
use super::running::{ended_waits, lifted_pauses};
use super::tasks::role_named;
use super::{LocalWrite, Plan, restore};
use crate::board::RoleName;
use crate::error::{Error, Result};
use crate::history::PastBoards;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::baseline::stops_fact;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::ledger_state::Fact;
use crate::rules::patrol::AlertKind;

pub fn plan_resume(project: &Project, snapshot: &Snapshot, role: Option<&RoleName>) -> Result<Plan> {
    let role = role.map(|role| role_named(snapshot, role)).transpose()?;
    let mut stops = snapshot.stops();
    if let Some(role) = role.as_ref().filter(|_| stops.contains(&None)) {
        return Err(Error::refused(phrase!(
            "the whole team is stopped, not only {role}",
            "整个团队都已停止，不只是 {role}"
        ))
        .hint(phrase!("Resume the team first.", "请先恢复整个团队。")));
    }
    let mut lifted = lifted_pauses(snapshot, role.as_ref());
    // A stop must be liftable even where the accepted configuration cannot be read.
    lifted.extend(
        ended_waits(project, snapshot, role.as_ref())
            .or_log("end the waits for providers")
            .unwrap_or_default(),
    );
    let was_paused = !lifted.is_empty();
    let checkout = project.checkout();
    let mut restored = Overlay::new(&checkout, &snapshot.board);
    if stops.contains(&role) {
        put_back_flags(project, snapshot, role.as_ref(), &mut restored)?;
    }
    let mut overlay = restored.fork();
    let local = vec![LocalWrite::Observation(lifted), LocalWrite::Restoration(restored.into_patch())];
    // Cards may still carry the team's stop after the board's own flag has gone.
    let patch = overlay.board.plan_resume(role.as_ref());
    if !stops.remove(&role) && patch.is_empty() {
        let others = listed(stops.iter().flatten());
        let why = match &role {
            _ if was_paused => phrase!("The paused roles go on", "暂停的角色将继续"),
            Some(role) => phrase!("{role} is not stopped", "{role} 没有被停止"),
            None if others.is_empty() => phrase!("Nobody is stopped", "没有人被停止"),
            None => phrase!(
                "The team is running; stopped alone: {others}",
                "团队正在运行；被单独停止的有：{others}"
            ),
        };
        return Ok(Plan { local, ..Plan::idle(Action::Resume, why) });
    }
    overlay.apply(patch)?;
    let facts = vec![if role.is_some() { Fact::Stops(stops) } else { stops_fact(&overlay.board) }];
    Ok(Plan { patch: overlay.into_patch(), facts, local, ..titled(Action::Resume, role.as_ref()) })
}

/// Flags that were cleared by hand, and that git still has, go back first, so that the resume's own
/// commit takes them out.
fn put_back_flags(
    project: &Project,
    snapshot: &Snapshot,
    role: Option<&RoleName>,
    overlay: &mut Overlay,
) -> Result<()> {
    let mut past = PastBoards::new(project, snapshot)?;
    let committed = project.board_head().and_then(|head| past.at(&head));
    let is_in_git = |stopped: &Option<RoleName>| {
        snapshot.uncommitted > 0
            || committed.iter().flat_map(|board| &board.stops).any(|stop| stop.role == *stopped)
    };
    for alert in &snapshot.alerts {
        if let AlertKind::StopLifted { role: stopped } = &alert.kind
            && role.is_none_or(|role| stopped.as_ref() == Some(role))
            && is_in_git(stopped)
        {
            restore::revert(overlay, &mut past, snapshot, alert)?;
        }
    }
    Ok(())
}

pub fn titled(action: Action, role: Option<&RoleName>) -> Plan {
    let who = role.map_or(phrase!("the team", "整个团队"), |role| Phrase::verbatim(role.as_str()));
    let summary = Phrase::from_fn(|language| action.done(who.get(language)).get(language).to_owned());
    Plan { action, object: Some(who.english), summary: Some(summary), ..Plan::default() }
}

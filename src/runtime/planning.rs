//! A requirement goes to the planner, and comes back as draft tasks.

use super::doctor;
use crate::config::RoleConfig;
use crate::history::LoginWaits;
use jiff::Timestamp;

use super::run::budget::daily_cap;
use super::run::{self, Job, new_drafts};
use super::{RunHandle, check};
use crate::board::TaskId;
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::{CONFIG_FILE, Caller, Duty, moves};
use crate::store::journal::RunOutcome;
use crate::write;

/// Returns the new drafts. A planner that fails is tried again like any other agent.
pub fn plan(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    requirement: &str,
    handle: &RunHandle,
) -> Result<Vec<TaskId>> {
    if requirement.trim().is_empty() {
        return Err(Error::usage(phrase!("the requirement is empty", "需求是空的")));
    }
    let role =
        snapshot.config.runnable_roles().find(|role| role.duty() == Duty::Planner).ok_or_else(|| {
            Error::failed(phrase!("no role in {CONFIG_FILE} is a planner", "{CONFIG_FILE} 中没有规划者"))
                .hint(phrase!(
                    "Add `{{name: planner, agent: claude}}` to its roles, for example.",
                    "例如在 roles 中加上 `{{name: planner, agent: claude}}`。"
                ))
        })?;
    moves::check_running(snapshot, &Caller::Agent(role.name.clone()))?;
    let (language, mut errors) = (snapshot.board.language, Vec::<String>::new());
    let mut program = free_program(project, snapshot, role)?.unwrap_or_else(|| role.clone());
    loop {
        daily_cap(snapshot, project.journal().runs().iter(), Timestamp::now())
            .map_or(Ok(()), |cap| Err(Error::refused(cap)))?;
        let notes = vec![
            (phrase!("The requirement", "需求"), requirement.to_owned()),
            (
                phrase!("How earlier tries failed, oldest first", "之前各次尝试的失败原因（由早到晚）"),
                errors.join("\n\n"),
            ),
        ];
        let job = Job {
            role: program.clone(),
            duty: Duty::Planner,
            task: None,
            slot: 0,
            is_fresh: errors.is_empty(),
            wants_stronger_model: false,
            notes,
            past: Vec::new(),
            restrictions: Vec::new(),
        };
        match run::execute(project, snapshot, &job, handle)?.ending.unwrap_or(RunOutcome::Lost) {
            RunOutcome::Delivered => break,
            RunOutcome::Stopped => return Err(check::stopped()),
            RunOutcome::Failed(why) if errors.len() < snapshot.config.recovery().max_retries as usize => {
                errors.push(why.get(language).to_owned())
            }
            RunOutcome::RateLimited(_) | RunOutcome::ShutOut(_)
                if let Some(next) = free_program(project, snapshot, role)?
                    && next.fallback_in_use > program.fallback_in_use =>
            {
                program = next
            }
            other => {
                let Phrase { english, chinese } = other.describe();
                return Err(Error::failed(phrase!(
                    "the planner made no plan: {english}",
                    "规划者没有给出计划：{chinese}"
                )));
            }
        }
    }
    Ok(new_drafts(snapshot, &write::read_consistent(project)?, &role.name))
}

/// Returns the planner with the first of its programs that need not wait for its provider.
fn free_program(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    role: &RoleConfig,
) -> Result<Option<RoleConfig>> {
    let (current, now) = (write::read_consistent(project)?.with_accepted_config()?, Timestamp::now());
    let waits = LoginWaits::of(&current, project.journal().runs().iter(), now);
    let is_missing = |program: &RoleConfig| doctor::missing_program(snapshot, program).is_some();
    Ok(waits.choose(&snapshot.config, role, now, is_missing).ok())
}

//! What agents do on the board. Whether a role may do it depends on the task, so each plan checks that.

use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::project::Project;
use crate::rules::advising::{AdviceReport, Intent};
use crate::rules::planning::Breakdown;
use crate::rules::question::Question;
use crate::rules::verification::{CriterionReport, Response, Ruling, VerdictReport};
use crate::write::plan::planning::plan_propose;
use crate::write::plan::running::plan_tell;
use crate::write::plan::tasks::Proposal;
use crate::write::{self, Receipt};

pub fn claim(project: &Project, caller: Option<&RoleName>, id: &TaskId) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.claim())
}

pub fn submit(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    message: Option<&str>,
    problems: &[String],
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.submit(message, problems))
}

pub fn note(project: &Project, caller: Option<&RoleName>, id: &TaskId, text: &str) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.note(text))
}

/// Puts a question to the PM. With a proposal, its text is the reason for it.
pub fn ask(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    proposal: Option<Proposal>,
    question: &Question,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.ask(proposal, question))
}

/// Says that the task's changed context has been read, and that work goes on from it.
pub fn acknowledge(project: &Project, caller: Option<&RoleName>, id: &TaskId) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.acknowledge())
}

pub fn verdict(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    report: &VerdictReport,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.verdict(report))
}

/// Gives a verdict without findings, in which every criterion is met but those in `unmet`.
pub fn short_verdict(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    ruling: Ruling,
    unmet: &[usize],
    summary: &str,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| {
        let met = (1..=planner.task.criteria.len()).filter(|number| !unmet.contains(number));
        let judged = met.map(|number| (number, true)).chain(unmet.iter().map(|&number| (number, false)));
        planner.verdict(&VerdictReport {
            verdict: ruling,
            summary: summary.to_owned(),
            criteria: judged
                .map(|(number, met)| CriterionReport { number, met, remark: String::new() })
                .collect(),
            findings: Vec::new(),
        })
    })
}

pub fn respond(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    response: &Response,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.respond(response))
}

pub fn advise(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    report: &AdviceReport,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.advise(report))
}

pub fn split(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    parts: &Breakdown,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.split(parts))
}

pub fn intend(project: &Project, caller: Option<&RoleName>, id: &TaskId, intent: &Intent) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.intend(intent))
}

pub fn convention(project: &Project, caller: Option<&RoleName>, id: &TaskId, line: &str) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.convention(line))
}

pub fn propose(project: &Project, caller: Option<&RoleName>, plan: &Breakdown) -> Result<Receipt> {
    write::perform(project, caller, |snapshot, caller| plan_propose(project, snapshot, caller, plan))
}

pub fn tell(project: &Project, caller: Option<&RoleName>, to: &RoleName, text: &str) -> Result<Receipt> {
    write::perform(project, caller, |snapshot, caller| plan_tell(project, snapshot, caller, to, text))
}

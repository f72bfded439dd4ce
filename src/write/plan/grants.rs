//! Plans the PM's lifting of the restrictions that a task has met.

use super::Plan;
use super::overlay::Overlay;
use super::running::Retry;
use super::settings::plan_configuration;
use super::tasks::TaskPlanner;
use crate::board::{Change, State, TaskChange};
use crate::config::Config;
use crate::error::Result;
use crate::phrase::{Phrase, phrase, say};
use crate::rules::ledger_state::Fact;
use crate::rules::restriction::{Grant, GrantList, notice_key};
use crate::rules::running::RunFact;
use crate::rules::{Action, task_files};

impl TaskPlanner<'_> {
    /// Makes the grants and retries the task, as one decision. An approved task stays approved, since only
    /// its merge has failed.
    pub fn retry_with_grants(&self, retry: &Retry, grants: &[Grant]) -> Result<Plan> {
        let (snapshot, id) = (self.snapshot, &self.task.id);
        let added = Phrase::from_fn(|language| {
            say!(language, "Added {}", "已把 {}", Grant::describe_all(grants, language))
        });
        let (note, Phrase { english, chinese }) = (added.get(snapshot.board.language), &added);
        let mut plan = if self.task.state == State::Approved {
            Plan {
                action: Action::Retry,
                task: Some(self.task.clone()),
                summary: Some(phrase!("{english}. {id} can be merged now", "{chinese}。现在可以合并 {id}")),
                body: Some(note.to_owned()),
                facts: vec![RunFact::Dismissed(notice_key(id)).into()],
                ..Plan::default()
            }
        } else {
            let hint = format!("{note}\n{}", retry.hint.as_deref().unwrap_or_default());
            Plan {
                summary: Some(phrase!("{english}. {id} gets another try", "{chinese}。{id} 将重试")),
                ..self.retry(&Retry { hint: Some(hint), ..retry.clone() })?
            }
        };
        let checkout = self.project.checkout();
        let mut overlay = Overlay::new(&checkout, &snapshot.board);
        overlay.apply(std::mem::take(&mut plan.patch))?;
        if let Some(grant) = grants.iter().find(|grant| grant.list == GrantList::Files) {
            let mut files = snapshot.as_granted(self.task).files;
            task_files::add(&mut files, &grant.entries);
            let change = TaskChange { files: Some(files), ..TaskChange::default() };
            overlay.change(&Change::Task(id.clone(), change))?;
            plan.task = overlay.board.task(id.as_str()).cloned();
            plan.facts.extend(plan.task.iter().map(|task| Fact::Files(id.clone(), task.files.clone())));
        }
        if grants.iter().all(|grant| grant.list == GrantList::Files) {
            return Ok(Plan { patch: overlay.into_patch(), ..plan });
        }
        let text = Config::with_grants(snapshot.config_text.as_deref(), grants)?;
        let configured = plan_configuration(self.project, snapshot, overlay, Some(&text), added.clone())?;
        plan.facts.extend(configured.facts);
        Ok(Plan { patch: configured.patch, ..plan })
    }
}

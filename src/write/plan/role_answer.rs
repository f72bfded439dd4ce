//! Plans the answer to a question on a role's card or in its log.

use super::Plan;
use super::running::message_to;
use super::tasks::required;
use crate::board::{Entry, EntryKind, RoleName, RoleQuestion, Tree};
use crate::error::{Error, Result};
use crate::phrase::{phrase, say};
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::running::RunFact;

/// The answer goes under the question, and to the role as a message, which `undo` takes back with it.
pub fn plan_role_answer(
    project: &Project,
    snapshot: &Snapshot,
    question: &RoleQuestion,
    text: &str,
) -> Result<Plan> {
    let (role, text, language) =
        (&question.role, printable::stored(required(text)?), snapshot.board.language);
    let asked = printable::headline(&question.text);
    let words = say!(language, "The answer to “{asked}”: {text}", "对“{asked}”的答复：{text}");
    let answer =
        Entry { kind: EntryKind::Answer, by: Some(RoleName::pm()), at: Some(project.local_time()), text };
    let written = project.checkout().read(&question.file)?;
    let patch =
        written.and_then(|written| question.plan_answer(&written, &answer, language)).ok_or_else(|| {
            Error::refused(phrase!(
                "that question of {role} is no longer open",
                "{role} 的这个提问已不再等待答复"
            ))
        })?;
    Ok(Plan {
        action: Action::Answer,
        object: Some(role.to_string()),
        summary: Some(Action::Answer.done(role.as_str())),
        body: Some(words.clone()),
        patch: vec![patch],
        facts: vec![RunFact::Message(message_to(snapshot, RoleName::pm(), role.clone(), words)).into()],
        ..Plan::default()
    })
}

//! What the ledger keeps of a sync that merged two clones' boards.

use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use super::criterion;
use super::ledger_state::Fact;
use super::running::RunFact;
use crate::board::{Renumbering, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase, say};

/// Two decisions on a task between which the PM has yet to choose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpposedDecisions(pub [(DecidedIn, State); 2]);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DecidedIn {
    Here,
    /// The clone has this name.
    Clone(String),
    /// No clone that is trusted here has signed the decision.
    Elsewhere,
}

impl OpposedDecisions {
    pub fn describe(&self, task: &TaskId) -> Phrase {
        Phrase::from_fn(|language| {
            let mut sides = self.0.clone();
            sides.sort();
            let [first, second] = sides.map(|(place, state)| {
                let state = state.label(language);
                match place {
                    DecidedIn::Here => say!(language, "here: {state}", "本地：{state}"),
                    DecidedIn::Clone(name) => say!(language, "on {name}: {state}", "{name}：{state}"),
                    DecidedIn::Elsewhere => {
                        say!(language, "in another clone: {state}", "另一个克隆：{state}")
                    }
                }
            });
            say!(
                language,
                "{task} was decided two ways ({first}; {second})",
                "{task} 有两个相反的决定（{first}；{second}）"
            )
        })
    }
}

impl CheckedBoard {
    pub fn opposed_decisions(&self, task: &Task) -> Option<&OpposedDecisions> {
        self.ledger_state.tasks.get(&task.id)?.opposed.as_ref()
    }

    pub fn check_unopposed(&self, task: &Task) -> Result<()> {
        let (id, Some(opposed)) = (&task.id, self.opposed_decisions(task)) else { return Ok(()) };
        Err(Error::refused(opposed.describe(id)).at(&task.place).hint(phrase!(
            "Decide it once more, with `approve {id}`, `reject {id}` or `set {id} STATE`.",
            "请用 `approve {id}`、`reject {id}` 或 `set {id} 状态` 再决定一次。"
        )))
    }
}

impl Fact {
    /// Gives tasks their new IDs, also in the texts that are compared with the board's.
    pub fn renumber(&mut self, ids: &Renumbering) {
        let rename = |id: &mut TaskId| *id = ids.id(id);
        let reword = |text: &mut String| *text = ids.text(text);
        match self {
            Self::TaskFile(id, file) => {
                *file = file.as_ref().map(|file| ids.path(id, file));
                rename(id);
            }
            Self::State(id, mark) => {
                rename(id);
                reword(&mut mark.spelling);
                mark.reason = mark.reason.as_deref().map(|reason| ids.text(reason));
            }
            Self::Files(id, files) => {
                rename(id);
                *files = files.iter().map(|file| ids.text(file)).collect();
            }
            Self::Rejected(id, round) => {
                rename(id);
                if let Some(start) = &mut round.fresh_start {
                    reword(&mut start.saved);
                }
            }
            Self::Base(id, base) => {
                rename(id);
                for below in &mut base.tasks {
                    rename(&mut below.id);
                }
            }
            Self::PartOf(part, whole) => {
                rename(part);
                rename(whole);
            }
            Self::Consent(what) => *what = criterion::renumbered_consent(what, ids),
            Self::Run(RunFact::Message(message)) => reword(&mut message.text),
            Self::Known(id)
            | Self::Forgotten(id)
            | Self::Approved(id, _)
            | Self::Clash(id, _)
            | Self::Restored(id, _)
            | Self::MadeBy(id, ..)
            | Self::Pull(id, _)
            | Self::Drafted(id, _)
            | Self::Basis(id, _)
            | Self::Proposed(id, ..)
            | Self::Settled(id)
            | Self::Intent(id, _)
            | Self::Advised(id, _)
            | Self::Joined(id, _)
            | Self::Chosen(id)
            | Self::Run(RunFact::Budget(id, _)) => rename(id),
            Self::Stops(_)
            | Self::Stopped(_)
            | Self::Role(..)
            | Self::Config(_)
            | Self::Frozen(_)
            | Self::FrozenFile(..)
            | Self::Trusted(_)
            | Self::Distrusted(_)
            | Self::Renumbered(..)
            | Self::Run(_) => {}
        }
    }
}

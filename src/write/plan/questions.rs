//! Plans a question to the PM, and its answer.

use super::Plan;
use super::tasks::{Proposal, TaskPlanner, required};
use crate::board::{Entry, EntryKind};
use crate::error::{Error, Result};
use crate::phrase::{phrase, say};
use crate::rules::Action;
use crate::rules::ledger_state::Fact;
use crate::rules::question::{Question, reply_prefix};

impl TaskPlanner<'_> {
    pub fn ask(&self, proposal: Option<Proposal>, question: &Question) -> Result<Plan> {
        let (language, reason) = (self.snapshot.board.language, required(&question.text)?);
        let text = match proposal {
            None => question.write(language)?,
            Some(_) if !question.choices().is_empty() => {
                return Err(Error::usage(phrase!(
                    "a request to block or split takes no options and no default",
                    "请求阻塞或拆分时不能带选项或默认答案"
                )));
            }
            Some(Proposal::Block) => {
                say!(language, "Please block this task: {reason}", "请求阻塞此任务：{reason}")
            }
            Some(Proposal::Split) => {
                say!(language, "Please split this task: {reason}", "请求拆分此任务：{reason}")
            }
        };
        self.say(Action::Ask, EntryKind::Question, &text)
    }

    /// An answer in words declines what is pending.
    pub fn answer(&self, text: &str) -> Result<Plan> {
        let mut plan = self.say(Action::Answer, EntryKind::Answer, text)?;
        plan.facts.extend(self.snapshot.pending(self.task).map(|_| Fact::Settled(self.task.id.clone())));
        Ok(plan)
    }

    /// Answers one question, and leaves the task's others open.
    pub fn answer_one(&self, question: &Entry, text: &str) -> Result<Plan> {
        let id = &self.task.id;
        if !self.snapshot.open_questions(self.task).any(|open| open == question) {
            return Err(Error::refused(phrase!(
                "that question on {id} is no longer open",
                "{id} 上的这个提问已不再等待答复"
            )));
        }
        if self.task.history.iter().filter(|entry| entry.kind == EntryKind::Question).count() == 1 {
            return self.answer(text);
        }
        let reply = reply_prefix(question, self.snapshot.board.language) + required(text)?;
        self.say(Action::Answer, EntryKind::Answer, &reply)
    }
}

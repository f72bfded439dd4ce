//! Plans a question to the PM, and its answer.

use jiff::Timestamp;

use super::tasks::{Proposal, TaskPlanner, required};
use super::{LocalWrite, Plan};
use crate::board::{Entry, EntryKind, TaskChange};
use crate::error::{Error, Result};
use crate::history::{self, DueDefault};
use crate::phrase::{phrase, say};
use crate::rules::ledger_state::Fact;
use crate::rules::question::{Question, reply_prefix};
use crate::rules::running::SUPERVISOR;
use crate::rules::{Action, moves};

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
        let plan = self.say(Action::Ask, EntryKind::Question, &text)?;
        let asked = plan.task.as_ref().and_then(|task| task.latest(EntryKind::Question));
        let time = asked.filter(|asked| Question::read(&asked.text).default.is_some());
        let time = time.map(|asked| self.asked_now(asked));
        Ok(Plan { local: time.into_iter().collect(), ..plan })
    }

    fn asked_now(&self, question: &Entry) -> LocalWrite {
        let mut times = self.project.store.question_times(&self.task.id);
        times.set(question, Timestamp::now());
        LocalWrite::QuestionTimes(self.task.id.clone(), times)
    }

    /// Gives a question its default in the supervisor's name, if its time has come. The wait of a question
    /// that has no time starts now.
    pub fn take_default(&self, question: &Entry) -> Result<Plan> {
        let (accepted, id) = (self.snapshot.with_accepted_config()?, &self.task.id);
        let idle =
            Plan::idle(Action::Answer, phrase!("no default is due on {id}", "{id} 没有到期的默认答案"));
        let due = history::defaults_of(self.project, &accepted, self.task);
        let default = match due.into_iter().find(|due| due.question == *question) {
            Some(DueDefault { at: None, .. }) => return Ok(idle.with_local(self.asked_now(question))),
            Some(DueDefault { at: Some(at), default, .. }) if at <= Timestamp::now() => default,
            _ => return Ok(idle),
        };
        moves::check_team_running(self.snapshot)?;
        let language = self.snapshot.board.language;
        let text = reply_prefix(question, language)
            + &say!(
                language,
                "{default} (the default, since the PM has not answered)",
                "{default}（PM 未答复，采用默认答案）"
            );
        let entry = self.entry(EntryKind::Answer, Some(&text));
        let entry = entry.map(|entry| Entry { by: Some(SUPERVISOR.into()), ..entry });
        let plan = self.plan(Action::Answer, TaskChange { entry, ..TaskChange::default() })?;
        Ok(Plan { stand_in: Some(SUPERVISOR), ..plan })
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

//! Gives an agent its brief: what is new in its own conversation where it can go on there, and else all of it.

use jiff::Timestamp;

use super::RunContext;
use super::conversation::message_text;
use super::transcript::Note;
use crate::board::Task;
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::project::Snapshot;
use crate::rules::Duty;
use crate::runtime::agent::EarlierSession;
use crate::runtime::brief;
use crate::runtime::launch::Access;
use crate::runtime::worktree::Worktree;
use crate::store::journal::{Phase, Run, RunOutcome, SeenBrief, SeenTask, Usage};
use crate::write;

/// What a start of the agent program is given.
pub(super) struct Prompt {
    pub text: String,
    pub resumed: Option<EarlierSession>,
    /// The text holds the messages that were sent at these times.
    pub messages: Vec<Timestamp>,
}

impl RunContext<'_> {
    /// Gives the agent its brief, with the messages that wait for it.
    pub(super) fn brief_and_converse(
        &mut self,
        worktree: &Worktree,
        access: Access,
        more: &[(Phrase, String)],
    ) -> Result<RunOutcome> {
        self.await_team_board()?;
        // Setting up can take minutes, in which the board moves on.
        let now = write::read_consistent(self.project)?.with_accepted_config()?;
        let waiting: Vec<_> =
            now.ledger_state.running.waiting_for(&self.role.name, Timestamp::now()).collect();
        let told = waiting.iter().map(|message| message_text(message)).collect::<Vec<_>>().join("\n");
        let notes = [&self.job.notes, more, &[(phrase!("Messages for you", "给你的消息"), told)]].concat();
        let task = self.job.task.as_ref().map(|task| now.task(&task.id)).transpose()?;
        let all_notes = [&self.job.past[..], &notes].concat();
        let is_new = worktree.is_new && !worktree.branch.is_empty() && !worktree.is_merging();
        let whole = brief::run_brief(
            self.project,
            &now,
            &self.log.run.role,
            self.job.duty,
            task,
            &all_notes,
            is_new,
        )?;
        self.log.run.worktree.clone_from(&worktree.path);
        let briefed = task.map(SeenTask::of);
        self.log.run.seen.clone_from(&briefed);
        // Whoever judges or plans starts anew each time, in a worktree that is thrown away.
        let own = task.filter(|_| matches!(self.job.duty, Duty::Implementer | Duty::Integrator));
        self.seen_brief = own.map(|task| SeenBrief {
            fresh_start: now.fresh_start(task).map(|start| start.saved.clone()),
            ..whole.as_seen(&now, task)
        });

        let messages: Vec<Timestamp> = waiting.iter().map(|message| message.sent).collect();
        let mut resumed = None;
        if let Some(task) = own
            && let Some((last, session)) = self.earlier_conversation(&now, task)
        {
            let text = brief::follow_up(&now, task, &last, &whole, &notes);
            let prompt = Prompt { text, resumed: Some(session), messages: messages.clone() };
            resumed = self.resume(worktree, access, prompt)?;
        }
        let outcome = match resumed {
            Some(outcome) => outcome,
            None => self.converse(worktree, access, Prompt { text: whole.text, resumed: None, messages })?,
        };
        // A program that broke off may not have got to what it was told meanwhile.
        if outcome != RunOutcome::Delivered {
            self.log.run.seen = briefed;
        }
        // A review reads what the agent saw as soon as the task is submitted.
        self.publish();
        self.await_team_board().map(|()| outcome)
    }

    /// Returns the last run in which the agent answered, and its session, if this run can go on with that.
    fn earlier_conversation(&self, now: &Snapshot, task: &Task) -> Option<(Run, EarlierSession)> {
        if !now.config.resumes_conversations() {
            return None;
        }
        let (this, mut runs) = (&self.log.run, self.project.journal().ended_runs_of(&task.id));
        runs.retain(|run| run.duty == this.duty && run.phase != Phase::Setup);
        // What a resumed run was given before a limit or a stop, and never answered, is given again.
        let was_unanswered = |run: &Run| run.is_resumed && run.seen_brief.is_none();
        let had_none = |run: &Run| {
            run.is_recheck
                || (run.session.is_none() && run.role.is(&this.role) && run.program == this.program)
        };
        let last = runs.iter().rfind(|run| !was_unanswered(run) && !had_none(run))?;
        // Programs keep their sessions by folder.
        let goes_on = last.role.is(&this.role)
            && (&last.program, &last.model, &last.worktree) == (&this.program, &this.model, &this.worktree)
            && last.fallback == this.fallback
            && last.ending != Some(RunOutcome::ContextFull)
            && last.seen_brief.as_ref()?.fresh_start == self.seen_brief.as_ref()?.fresh_start;
        let id = last.session.clone().filter(|_| goes_on)?;
        let usage = Usage::of(runs.iter().filter(|run| run.session == last.session)).unwrap_or_default();
        Some((last.clone(), EarlierSession { id, usage }))
    }

    /// Returns `None` if the conversation turns out to be full, broken or gone.
    fn resume(&mut self, worktree: &Worktree, access: Access, prompt: Prompt) -> Result<Option<RunOutcome>> {
        let run = &mut self.log.run;
        (run.is_resumed, run.session) = (true, prompt.resumed.as_ref().map(|earlier| earlier.id.clone()));
        self.log.write(&Note::of(phrase!("goes on in its earlier conversation", "继续之前的对话")));
        let outcome = self.converse(worktree, access, prompt)?;
        let Phrase { english, chinese } = match &outcome {
            _ if self.has_answered || self.handed_in().is_some() => return Ok(Some(outcome)),
            RunOutcome::Delivered => phrase!("the program did nothing", "程序什么也没做"),
            RunOutcome::Failed(_) | RunOutcome::ContextFull | RunOutcome::OverLimit(_) => outcome.describe(),
            _ => return Ok(Some(outcome)),
        };
        let (english, chinese) = (printable::headline(&english), printable::headline(&chinese));
        self.log.write(&Note::of(phrase!(
            "starts a new conversation, since the earlier one cannot go on: {english}",
            "之前的对话无法继续，改为开始新的对话：{chinese}"
        )));
        let run = &mut self.log.run;
        (run.is_resumed, run.session, run.refusal) = (false, None, None);
        Ok(None)
    }
}

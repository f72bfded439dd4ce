//! Follows one start of an agent program: it records the program's events, passes messages to it, and ends it
//! at a limit.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::RunContext;
use super::briefing::Prompt;
use super::budget::{Budget, runs_beside};
use super::checkout_monitor::CheckoutMonitor;
use super::transcript::Note;
use crate::config::{AgentProgram, RoleConfig};
use crate::error::{AboutFile, Result};
use crate::evidence::Unread;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase, say};
use crate::rules::running::{Message, RunFact};
use crate::runtime::agent::{self, AgentEvent, Fault, FaultKind};
use crate::runtime::launch::Access;
use crate::runtime::restriction::Denials;
use crate::runtime::site::{
    self, AgentEnd, AgentNews, AgentOrder, AgentSettings, RunningAgent, SiteContext, Started,
};
use crate::runtime::streams::OutputTail;
use crate::runtime::worktree::Worktree;
use crate::store::journal::{Phase, RefusalCause, Run, RunOutcome, SeenTask};
use crate::write;

const FILES_LISTED: usize = 200;
const SUBAGENTS_NAMED: usize = 5;
/// An agent that has handed in its work and then says nothing for this long has nothing more to say.
const IDLE_AFTER_HAND_IN: Duration = Duration::from_secs(30);

pub struct Conversation<'a, 'b> {
    context: &'a mut RunContext<'b>,
    agent: Box<dyn RunningAgent + 'a>,
    /// Holds the other runs that count toward its caps, and then this one.
    runs: Vec<Run>,
    started: Instant,
    last_line: Instant,
    /// Set if helmroom ended the program early.
    early_outcome: Option<RunOutcome>,
    delivered: Vec<Timestamp>,
    last_text: String,
    output: OutputTail,
    errors: OutputTail,
    denials: Denials,
}

/// Returns the home folder and the variables that a role's program gets.
pub fn role_environment(role: &RoleConfig) -> (PathBuf, BTreeMap<String, String>) {
    site::environment_with(&role.env)
}

pub fn message_text(message: &Message) -> String {
    format!("{}: {}", message.from, message.text)
}

impl RunContext<'_> {
    /// Runs the agent program to its end. `Delivered` here means only that the program ended well.
    pub(super) fn converse(
        &mut self,
        worktree: &Worktree,
        access: Access,
        prompt: Prompt,
    ) -> Result<RunOutcome> {
        let Prompt { text: brief, resumed, messages: delivered } = prompt;
        let (project, snapshot, role, handle) = (self.project, self.snapshot, self.role, self.handle);
        let site = self.site(worktree)?;
        let (run, scratch) = (&self.log.run, self.log.scratch_folder());
        std::fs::create_dir_all(&scratch).about(&scratch)?;
        self.log.keep_brief(&brief)?;
        let mut settings = AgentSettings::of(project, snapshot, role, run.task.as_ref(), access)?;
        (settings.model, settings.duty) = (run.model.clone(), Some(run.duty));
        let program = settings.program.clone();
        let is_unconfined = site.location().is_none() && !settings.is_sandboxed_here()?;
        let mut monitor = is_unconfined.then(|| CheckoutMonitor::start(project));
        let (context, order) =
            (SiteContext { project, snapshot, worktree, handle }, AgentOrder { settings, brief, resumed });
        let Started { process: mut agent, notes, view } = site.start_agent(context, order, &scratch)?;
        let denials = Denials::in_sandbox(view);
        for sent in &delivered {
            write::observe(project, snapshot, RunFact::Delivered(*sent)).inspect_err(|_| agent.kill())?;
        }
        for note in notes {
            self.log.write(&Note::of(note));
        }
        self.log.run.phase = Phase::Agent;
        self.withdraw_place_notice().or_log("withdraw the notice of a place");

        let runs = runs_beside(snapshot, &project.journal().runs(), &self.log.run);
        let started = Instant::now();
        let (last_text, output, errors) = Default::default();
        let conversation = Conversation {
            context: self,
            agent,
            runs,
            started,
            last_line: started,
            early_outcome: None,
            delivered,
            last_text,
            output,
            errors,
            denials,
        };
        let outcome = conversation.follow(&program, &mut monitor);
        if let Some(monitor) = &mut monitor {
            monitor.check(project, &role.name)?;
        }
        outcome
    }
}

impl Conversation<'_, '_> {
    fn follow(mut self, program: &AgentProgram, monitor: &mut Option<CheckoutMonitor>) -> Result<RunOutcome> {
        // What is read of a program after its end cannot have ended it early.
        let mut early_outcome = None;
        loop {
            match self.agent.next()? {
                AgentNews::Heard => self.last_line = Instant::now(),
                AgentNews::Output(line) => {
                    self.last_line = Instant::now();
                    self.output.push(&line);
                }
                AgentNews::Errors(line) => {
                    self.last_line = Instant::now();
                    self.errors.push(&line);
                }
                AgentNews::Event { event, can_resume } => self.record(event, can_resume),
                AgentNews::Note(note) => self.context.log.write(&Note::of(note)),
                AgentNews::Done(Some(fault)) => self.end_on(fault),
                AgentNews::Done(None) => self.end_early(RunOutcome::Delivered),
                AgentNews::Tick => {
                    let RunContext { project, role, .. } = &self.context;
                    if let Some(monitor) = monitor {
                        monitor
                            .check_if_due(project, &role.name)
                            .or_log("check the main checkout for changes");
                    }
                    self.on_tick();
                }
                AgentNews::Gone => early_outcome = early_outcome.or(self.early_outcome.take()),
                AgentNews::Ended(end) => return Ok(self.judge(program, early_outcome, end)),
            }
        }
    }

    fn judge(
        &mut self,
        program: &AgentProgram,
        early_outcome: Option<RunOutcome>,
        end: AgentEnd,
    ) -> RunOutcome {
        let AgentEnd { exit, fault, stopped_subagents: stopped } = end;
        let last_text =
            Some(self.last_text.as_str()).filter(|words| !words.is_empty()).or(self.output.last());
        self.context.log.run.result.summary = last_text.unwrap_or_default().trim().to_owned();
        let outcome = match (early_outcome, fault) {
            (Some(outcome), _) => outcome,
            _ if exit.was_stopped => RunOutcome::Stopped,
            _ if let Some(error) = &exit.publish_error => {
                RunOutcome::Failed(Phrase::from_fn(|language| error.describe(language)))
            }
            (None, Some(fault)) if fault.kind == FaultKind::Other => self.failure(program, exit.code, &fault),
            (None, Some(fault)) => self.context.outcome_of(fault),
            (None, None) => RunOutcome::Delivered,
        };
        // A host that the sandbox refuses looks to the program like an outage, and no wait would end it.
        let is_outage =
            self.context.log.run.refusal.is_some_and(|refusal| refusal.cause == RefusalCause::Outage);
        let is_refused_host = |said: &str| {
            exit.refused_hosts
                .iter()
                .any(|host| said.contains(host.rsplit_once(':').map_or(&**host, |(name, _)| name)))
        };
        let outcome = match outcome {
            RunOutcome::RateLimited(said) if is_outage && is_refused_host(&said) => {
                RunOutcome::Failed(Phrase::verbatim(said))
            }
            outcome => outcome,
        };
        let any_host_counts =
            matches!(program, AgentProgram::Command(_)) || matches!(outcome, RunOutcome::Failed(_));
        self.context.denials = self.denials.confirmed(&exit.refused_hosts, any_host_counts);
        self.context.has_stopped_subagent = !stopped.is_empty();
        if outcome == RunOutcome::Delivered && !stopped.is_empty() {
            let (name, stopped) = (agent::name(program), listed(stopped.iter().take(SUBAGENTS_NAMED)));
            return RunOutcome::Failed(phrase!(
                "the work is unfinished: {name} ended with a sub-agent stopped: {stopped}",
                "工作尚未完成：{name} 结束时有子 agent 被中止：{stopped}"
            ));
        }
        outcome
    }

    fn failure(&self, program: &AgentProgram, code: Option<i32>, fault: &Fault) -> RunOutcome {
        let printed = Some(self.errors.text())
            .filter(|errors| !errors.is_empty())
            .unwrap_or_else(|| self.output.text());
        let is_repeated =
            matches!(program, AgentProgram::Command(_)) || printed.contains(fault.message.trim());
        let said = if is_repeated { printed } else { format!("{}\n{printed}", fault.message) };
        let (name, said) = (agent::name(program), said.trim());
        RunOutcome::Failed(match code {
            Some(code) => {
                phrase!("{name} ended with status {code}\n{said}", "{name} 以退出码 {code} 结束\n{said}")
            }
            None => phrase!("{name} was killed\n{said}", "{name} 被信号终止\n{said}"),
        })
    }

    fn on_tick(&mut self) {
        let role = self.context.role;
        let span =
            |limit: Duration| format!("{:#}", SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX));
        let (timeout, silence) = (span(role.timeout()), span(role.silence()));
        if self.last_line.elapsed() > IDLE_AFTER_HAND_IN.min(role.silence())
            && self.context.handed_in().is_some()
        {
            self.end_early(RunOutcome::Delivered);
        } else if let Some(outcome) = self.context.past_deadline() {
            self.end_early(outcome);
        } else if self.started.elapsed() > role.timeout() {
            self.end_early(RunOutcome::OverLimit(phrase!(
                "it ran past its timeout of {timeout}",
                "运行超过了 timeout（{timeout}）"
            )));
        } else if self.last_line.elapsed() > role.silence() {
            self.end_early(RunOutcome::OverLimit(phrase!(
                "it was silent for {silence}",
                "已有 {silence} 没有任何输出"
            )));
        }
        for message in self.context.handle.take_messages() {
            let language = self.context.snapshot.board.language;
            let text = say!(language, "A message from {}", "来自 {}", message_text(&message));
            if self.delivered.contains(&message.sent) || !self.agent.tell(&text) {
                continue;
            }
            self.delivered.push(message.sent);
            self.context.log.write(&Note::of(Phrase::verbatim(message_text(&message))));
            write::observe(self.context.project, self.context.snapshot, RunFact::Delivered(message.sent))
                .or_log("record that a message was delivered");
        }
        self.tell_of_changes();
        self.context.publish();
    }

    /// Tells the agent what has changed in its task, if anything has and its program takes messages.
    fn tell_of_changes(&mut self) {
        let (snapshot, run) = (self.context.snapshot, &self.context.log.run);
        let Some((task, seen)) = self.context.handle.take_task().zip(run.seen.as_ref()) else { return };
        let unread = Unread::since(seen, snapshot, &task, &run.role);
        if unread.is_empty() {
            return;
        }
        let (language, id) = (snapshot.board.language, &task.id);
        let changes = unread.text(language);
        let text = say!(
            language,
            "{id} has changed since you read it. Bring your work in line.\n{changes}",
            "{id} 在你阅读之后有变更，请按此调整你的工作。\n{changes}"
        );
        if self.agent.tell(&text) {
            self.context.log.write(&Note::of(Phrase::verbatim(changes)));
            self.context.log.run.seen = Some(SeenTask::of(&task));
        }
    }

    fn record(&mut self, event: AgentEvent, can_resume: bool) {
        self.context.log.write(&event);
        self.denials.read_event(&event);
        self.note_answer(&event, can_resume);
        let run = &mut self.context.log.run;
        match event {
            // A program that lacks the session may start a new one, which has had no brief.
            AgentEvent::Session { id }
                if run.is_resumed && !self.context.has_answered && run.session.as_ref() != Some(&id) =>
            {
                self.end_early(RunOutcome::Failed(phrase!("its session is gone", "它的会话已不存在")))
            }
            AgentEvent::Session { id } => run.session = Some(id),
            AgentEvent::ApiKey { source } => run.api_key_source = Some(source),
            AgentEvent::Text { text } => self.last_text = text,
            AgentEvent::FileChanged { path }
                if !run.files.contains(&path) && run.files.len() < FILES_LISTED =>
            {
                run.files.push(path)
            }
            AgentEvent::Fault(fault) if fault.kind != FaultKind::Other => self.end_on(fault),
            AgentEvent::Limit(limit) => self.context.record_limit(limit),
            AgentEvent::Usage(usage) => {
                *run.usage.get_or_insert_default() += usage;
                // A call to a model is a sign of life, even where the program prints nothing of it.
                self.last_line = Instant::now();
                self.enforce_budget();
            }
            _ => {}
        }
    }

    /// Text alone does not show that the model has answered, since some programs print their errors as text.
    fn note_answer(&mut self, event: &AgentEvent, can_resume: bool) {
        let is_answer = matches!(event, AgentEvent::Tool { .. } | AgentEvent::Usage(_));
        let context = &mut *self.context;
        if is_answer && self.early_outcome.is_none() && !context.has_answered {
            context.has_answered = true;
            context.log.run.seen_brief = context.seen_brief.clone().filter(|_| can_resume);
        }
    }

    fn enforce_budget(&mut self) {
        let (snapshot, run) = (self.context.snapshot, &self.context.log.run);
        let recovery = snapshot.config.recovery();
        if recovery.daily_tokens.is_some() || recovery.daily_cost.is_some() {
            self.runs = runs_beside(snapshot, &self.context.project.journal().runs(), run);
        }
        self.runs.retain(|other| other.id != run.id);
        self.runs.push(run.clone());
        let reached = Budget { snapshot, runs: &self.runs }.reached(run, Timestamp::now());
        if let Some(cap) = reached {
            self.end_early(RunOutcome::OverLimit(cap));
        }
    }

    fn end_on(&mut self, fault: Fault) {
        if self.early_outcome.is_none() {
            let outcome = self.context.outcome_of(fault);
            self.end_early(outcome);
        }
    }

    fn end_early(&mut self, why: RunOutcome) {
        if self.early_outcome.is_none() {
            self.early_outcome = Some(why);
            self.agent.kill();
        }
    }
}

//! One start of an agent program: its events into the log, messages to it, and the limits that end it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::RunContext;
use super::budget::Budget;
use super::checkout_monitor::CheckoutMonitor;
use super::streams::{OutputTail, ProcessStreams, StreamEvent};
use super::transcript::Note;
use crate::config::{AgentProgram, CommandLine, Engine, McpServer, RoleConfig};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::{Phrase, phrase, say};
use crate::rules::running::{Message, RunFact};
use crate::runtime::agent::{self, Adapter, AgentEvent, Assignment, Fault, FaultKind, Step};
use crate::runtime::launch::{Access, Launch};
use crate::runtime::process;
use crate::runtime::worktree::Worktree;
use crate::runtime::{sandbox, subprocess};
use crate::store::journal::{Phase, Run, RunOutcome};
use crate::write;

const FILES_LISTED: usize = 200;
/// An agent that has handed in its work and then says nothing for this long has nothing more to say.
const LINGERING: Duration = Duration::from_secs(30);
/// How long a program that has finished gets to save its session and exit.
const EXIT_GRACE: Duration = Duration::from_secs(2);

pub struct Conversation<'a, 'b> {
    context: &'a mut RunContext<'b>,
    adapter: Adapter,
    streams: ProcessStreams,
    /// All other runs, and then this one.
    runs: Vec<Run>,
    started: Instant,
    last_line: Instant,
    /// Why it was cut short, where helmroom did that.
    cut: Option<RunOutcome>,
    told: Vec<Timestamp>,
    last_words: String,
    output: OutputTail,
    errors: OutputTail,
}

/// The home folder and the variables that a role's program gets.
pub fn role_environment(role: &RoleConfig) -> (PathBuf, BTreeMap<String, String>) {
    let mut environment: BTreeMap<String, String> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    environment.extend(role.env.clone());
    let home = environment.get("HOME").map(PathBuf::from).unwrap_or_default();
    (home, environment)
}

pub fn message_text(message: &Message) -> String {
    format!("{}: {}", message.from, message.text)
}

impl RunContext<'_> {
    /// `Delivered` here means only that the program ended well.
    pub(super) fn converse(
        &mut self,
        worktree: &Worktree,
        access: Access,
        brief: String,
        told: Vec<Timestamp>,
    ) -> Result<RunOutcome> {
        let (project, snapshot, role) = (self.project, self.snapshot, self.role);
        let program = role.program().ok_or_else(|| {
            Error::failed(phrase!("{} has no agent program", "{} 没有配置 agent 程序", role.name))
        })?;
        let (settings, scratch) = (snapshot.config.sandbox_of(&role.name), self.log.folder().join("scratch"));
        let is_sandboxed = sandbox::probe(&settings)?.engine != Engine::None;
        std::fs::create_dir_all(&scratch).about(&scratch)?;
        self.log.keep_brief(&brief)?;

        let (home, environment) = role_environment(role);
        let needs = agent::needs(&program, &home, &environment);
        let adapter = agent::adapter(Assignment {
            program: program.clone(),
            model: self.log.run.model.clone(),
            args: role.args.clone(),
            tools: role.tools.clone(),
            may_write: !matches!(access, Access::Scratch),
            checks: role.check.iter().chain(&snapshot.config.check).map(ToString::to_string).collect(),
            servers: [vec![self.own_server()], snapshot.config.mcp_servers_of(role)].concat(),
            brief,
            worktree: worktree.path.clone(),
            scratch: scratch.clone(),
            home,
            environment,
            sandboxed: is_sandboxed,
        });
        let invocation = adapter.invocation()?;
        let duty = ("HELMROOM_DUTY".to_owned(), self.log.run.duty.key().to_owned());
        let launch = Launch {
            role: Some(role.name.clone()),
            task: self.log.run.task.clone(),
            argv: invocation.argv,
            folder: worktree.path.clone(),
            env: role.env.clone().into_iter().chain(invocation.env).chain([duty]).collect(),
            sandbox: settings,
            access,
            state: needs.state.into_iter().chain([scratch]).collect(),
            variables: needs.variables,
            hosts: needs.hosts,
        };
        let mut stray = (!is_sandboxed).then(|| CheckoutMonitor::start(project));
        let tree = process::launch(project, snapshot, launch)?;
        told.iter().try_for_each(|sent| write::observe(project, snapshot, RunFact::Delivered(*sent)))?;
        tree.notes.iter().for_each(|note| self.log.write(&Note::of(note.clone())));
        self.log.run.phase = Phase::Agent;

        let mut runs = project.journal().runs();
        runs.retain(|run| run.id != self.log.run.id);
        let (streams, started) = (ProcessStreams::start(tree, self.handle), Instant::now());
        let (last_words, output, errors) = Default::default();
        let conversation = Conversation {
            context: self,
            adapter,
            streams,
            runs,
            started,
            last_line: started,
            cut: None,
            told,
            last_words,
            output,
            errors,
        };
        let ending = conversation.follow(&program, &mut stray);
        stray.iter_mut().try_for_each(|stray| stray.check(project, &role.name))?;
        Ok(ending)
    }

    /// Some programs start a server with an empty environment, and in another folder.
    fn own_server(&self) -> (String, McpServer) {
        let root = self.project.repository.root.display().to_string();
        let program =
            subprocess::own_program().map_or("helmroom".to_owned(), |path| path.display().to_string());
        let argv = [&program, "-C", &root, "--as", self.role.name.as_str(), "mcp"].map(str::to_owned);
        (
            "helmroom".to_owned(),
            McpServer { command: Some(CommandLine::Argv(argv.into())), ..McpServer::default() },
        )
    }
}

impl Conversation<'_, '_> {
    fn follow(mut self, program: &AgentProgram, stray: &mut Option<CheckoutMonitor>) -> RunOutcome {
        let steps = self.adapter.start();
        self.take(steps);
        let exit = loop {
            let steps = match self.streams.next() {
                StreamEvent::Stdout(line) => {
                    self.last_line = Instant::now();
                    let steps = self.adapter.hear(&line);
                    let is_plain = matches!(steps[..], [Step::Event(AgentEvent::Output { .. })]);
                    is_plain.then(|| self.output.push(&line));
                    steps
                }
                StreamEvent::Stderr(line) => {
                    self.last_line = Instant::now();
                    self.errors.push(&line);
                    self.adapter.hear_error(&line)
                }
                StreamEvent::Tick => {
                    let RunContext { project, role, .. } = &self.context;
                    let _ = stray
                        .as_mut()
                        .filter(|stray| stray.is_due())
                        .map(|stray| stray.check(project, &role.name));
                    self.beat()
                }
                StreamEvent::Exited(exit) => break exit,
            };
            self.take(steps);
        };
        let was_cut = self.cut.take();
        let steps = self.adapter.poll();
        self.take(steps);
        let fault = self.adapter.finish(exit.code);
        let last_words =
            Some(self.last_words.as_str()).filter(|words| !words.is_empty()).or(self.output.last());
        self.context.log.run.result.summary = last_words.unwrap_or_default().trim().to_owned();
        match (was_cut, fault) {
            (Some(ending), _) => ending,
            _ if exit.was_stopped => RunOutcome::Stopped,
            _ if let Some(error) = &exit.publish_error => {
                RunOutcome::Failed(Phrase::from_fn(|language| error.describe(language)))
            }
            (None, Some(fault)) if fault.kind == FaultKind::Other => self.failure(program, exit.code, &fault),
            (None, Some(fault)) => ending_of(fault),
            (None, None) => RunOutcome::Delivered,
        }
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

    fn beat(&mut self) -> Vec<Step> {
        let (role, mut steps) = (self.context.role, self.adapter.poll());
        let span =
            |limit: Duration| format!("{:#}", SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX));
        let (timeout, silence) = (span(role.timeout()), span(role.silence()));
        if self.adapter.is_done() && self.last_line.elapsed() > EXIT_GRACE {
            let fault = self.adapter.finish(None);
            self.cut_short(fault.map_or(RunOutcome::Delivered, ending_of));
        } else if self.last_line.elapsed() > LINGERING.min(role.silence())
            && self.context.handed_in().is_some()
        {
            self.cut_short(RunOutcome::Delivered);
        } else if self.started.elapsed() > role.timeout() {
            self.cut_short(RunOutcome::OverLimit(phrase!(
                "it ran past its timeout of {timeout}",
                "运行超过了 timeout（{timeout}）"
            )));
        } else if self.last_line.elapsed() > role.silence() {
            self.cut_short(RunOutcome::OverLimit(phrase!(
                "it was silent for {silence}",
                "已有 {silence} 没有任何输出"
            )));
        }
        for message in self.context.handle.take_messages() {
            let language = self.context.snapshot.board.language;
            let text = say!(language, "A message from {}", "来自 {}", message_text(&message));
            let Some(sending) =
                (!self.told.contains(&message.sent)).then(|| self.adapter.tell(&text)).flatten()
            else {
                continue;
            };
            self.told.push(message.sent);
            self.context.log.write(&Note::of(Phrase::verbatim(message_text(&message))));
            let _ =
                write::observe(self.context.project, self.context.snapshot, RunFact::Delivered(message.sent));
            steps.extend(sending);
        }
        self.context.publish();
        steps
    }

    fn take(&mut self, steps: Vec<Step>) {
        for step in steps {
            match step {
                Step::Send(text) => self.streams.send(text),
                Step::CloseInput => self.streams.close_input(),
                Step::Event(event) => self.record(event),
            }
        }
    }

    fn record(&mut self, event: AgentEvent) {
        self.context.log.write(&event);
        let run = &mut self.context.log.run;
        match event {
            AgentEvent::Session { id } => run.session = Some(id),
            AgentEvent::Text { text } => self.last_words = text,
            AgentEvent::FileChanged { path }
                if !run.files.contains(&path) && run.files.len() < FILES_LISTED =>
            {
                run.files.push(path)
            }
            AgentEvent::Fault(fault) if fault.kind != FaultKind::Other => self.cut_short(ending_of(fault)),
            AgentEvent::Usage(usage) => {
                *run.usage.get_or_insert_default() += usage;
                // A call to a model is a sign of life, even where the program prints nothing of it.
                self.last_line = Instant::now();
                self.hold_to_budget();
            }
            _ => {}
        }
    }

    fn hold_to_budget(&mut self) {
        let (snapshot, run) = (self.context.snapshot, &self.context.log.run);
        let recovery = snapshot.config.recovery();
        if recovery.daily_tokens.is_some() || recovery.daily_cost.is_some() {
            self.runs = self.context.project.journal().runs();
        }
        self.runs.retain(|other| other.id != run.id);
        self.runs.push(run.clone());
        let reached = Budget { snapshot, runs: &self.runs }.reached(run, Timestamp::now());
        if let Some(cap) = reached {
            self.cut_short(RunOutcome::OverLimit(cap));
        }
    }

    fn cut_short(&mut self, why: RunOutcome) {
        if self.cut.is_none() {
            self.cut = Some(why);
            self.streams.end();
        }
    }
}

fn ending_of(fault: Fault) -> RunOutcome {
    match fault.kind {
        FaultKind::RateLimit => RunOutcome::RateLimited(fault.message),
        FaultKind::Quota | FaultKind::Login => RunOutcome::ShutOut(fault.message),
        FaultKind::ContextFull => RunOutcome::ContextFull,
        FaultKind::Other => RunOutcome::Failed(Phrase::verbatim(fault.message)),
    }
}

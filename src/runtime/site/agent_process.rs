//! Runs an agent program on the machine of this process, and speaks with it through its adapter.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{AgentEnd, AgentFolders, AgentNews, AgentOrder, RunningAgent, Started};
use crate::config::McpServer;
use crate::error::Result;
use crate::project::Project;
use crate::runtime::agent::{self, Adapter, AgentEvent, Assignment, Step};
use crate::runtime::launch::Launcher;
use crate::runtime::process;
use crate::runtime::streams::{OutputTail, ProcessStreams, RunHandle, StreamEvent};

/// A program that has finished gets this long to save its session and exit.
const EXIT_GRACE: Duration = Duration::from_secs(2);

pub struct AgentProcess {
    adapter: Adapter,
    streams: ProcessStreams,
    /// Nothing is sent to the program before the news ahead of it has been taken, since that may end it.
    pending: VecDeque<Pending>,
    last_line: Instant,
}

enum Pending {
    Step(Step),
    News(AgentNews),
}

impl AgentProcess {
    /// `server` starts helmroom's own MCP server.
    pub fn start(
        project: &Project,
        launcher: Launcher,
        folders: AgentFolders,
        server: McpServer,
        AgentOrder { settings, brief, resumed }: AgentOrder,
        handle: &RunHandle,
    ) -> Result<Started<dyn RunningAgent>> {
        let assignment = settings.assignment(&project.repository, folders, server, brief)?;
        let adapter = agent::adapter(Assignment { resumed, ..assignment });
        let mut tree =
            process::launch_for(project, launcher, settings.launch(folders, adapter.invocation()?))?;
        let (notes, view) = (std::mem::take(&mut tree.notes), tree.view.take());
        let streams = ProcessStreams::start(tree, handle);
        let mut process = Self { adapter, streams, pending: VecDeque::new(), last_line: Instant::now() };
        let steps = process.adapter.start();
        process.queue(None, steps);
        Ok(Started { process: Box::new(process), notes, view })
    }

    fn queue(&mut self, news: Option<AgentNews>, steps: Vec<Step>) {
        self.streams.set_cancellation(self.adapter.cancellation());
        self.pending.extend(news.map(Pending::News).into_iter().chain(steps.into_iter().map(Pending::Step)));
    }

    fn read(&mut self) {
        match self.streams.next() {
            StreamEvent::Stdout(line) => {
                self.last_line = Instant::now();
                let steps = self.adapter.on_stdout(&line);
                let news = match steps[..] {
                    [Step::Event(AgentEvent::Output { .. })] => {
                        AgentNews::Output(OutputTail::start_of(&line).to_owned())
                    }
                    _ => AgentNews::Heard,
                };
                self.queue(Some(news), steps);
            }
            StreamEvent::Stderr(line) => {
                self.last_line = Instant::now();
                let steps = self.adapter.on_stderr(&line);
                self.queue(Some(AgentNews::Errors(OutputTail::start_of(&line).to_owned())), steps);
            }
            StreamEvent::Tick => {
                let steps = self.adapter.poll();
                if self.adapter.is_done() && self.last_line.elapsed() > EXIT_GRACE {
                    self.pending.push_back(Pending::News(AgentNews::Done(self.adapter.finish(None))));
                }
                self.queue(Some(AgentNews::Tick), steps);
            }
            StreamEvent::Exited(exit) => {
                let steps = self.adapter.poll();
                self.queue(Some(AgentNews::Gone), steps);
                let fault = self.adapter.finish(exit.code);
                let stopped_subagents =
                    self.adapter.stopped_subagents().into_iter().map(Into::into).collect();
                let end = AgentEnd { exit, fault, stopped_subagents };
                self.pending.push_back(Pending::News(AgentNews::Ended(end)));
            }
        }
    }
}

impl RunningAgent for AgentProcess {
    fn next(&mut self) -> Result<AgentNews> {
        loop {
            match self.pending.pop_front() {
                None => self.read(),
                Some(Pending::News(news)) => return Ok(news),
                Some(Pending::Step(Step::Send(text))) => self.streams.send(text),
                Some(Pending::Step(Step::CloseInput)) => self.streams.close_input(),
                Some(Pending::Step(Step::Event(event))) => {
                    if matches!(event, AgentEvent::Usage(_)) {
                        self.last_line = Instant::now();
                    }
                    return Ok(AgentNews::Event { event, can_resume: self.adapter.can_resume() });
                }
            }
        }
    }

    fn tell(&mut self, text: &str) -> bool {
        self.adapter.tell(text).map(|steps| self.queue(None, steps)).is_some()
    }

    fn kill(&mut self) {
        self.streams.kill();
    }
}

//! Follows a program that runs on the far side, as if it ran here.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Link;
use super::calls::Calls;
use super::connection::Received;
use crate::error::{Error, Result};
use crate::runtime::link::messages::{Order, Report};
use crate::runtime::site::{AgentNews, RunningAgent, RunningCommand};
use crate::runtime::streams::{StreamEvent, TICK};
use crate::runtime::worktree::Worktree;

/// A message counts as not delivered if the far side has not said otherwise within this time.
const TELL_TIMEOUT: Duration = Duration::from_secs(20);
/// This much may be read ahead while a message waits for its answer.
const MOST_READ_AHEAD: usize = 16 << 20;

/// Gives the far side's reports, with ticks in between.
struct Reports<'a> {
    link: &'a Link,
    next_tick: Instant,
}

impl<'a> Reports<'a> {
    fn of(link: &'a Link) -> Self {
        Self { link, next_tick: Instant::now() + TICK }
    }

    /// Returns `None` for a tick.
    fn next(&mut self) -> Result<Option<Received>> {
        let timeout = self.next_tick.checked_duration_since(Instant::now());
        let received = timeout.map_or(Ok(None), |timeout| self.link.connection.receive(timeout))?;
        if received.is_none() {
            self.next_tick = Instant::now() + TICK;
        }
        Ok(received)
    }
}

pub struct FarCommand<'a>(Reports<'a>);

impl<'a> FarCommand<'a> {
    pub fn on(link: &'a Link) -> Self {
        Self(Reports::of(link))
    }
}

impl RunningCommand for FarCommand<'_> {
    fn next(&mut self) -> Result<StreamEvent> {
        let link = self.0.link;
        loop {
            match self.0.next()?.map(|received| received.report) {
                None => return Ok(StreamEvent::Tick),
                Some(Report::Line(line)) => return Ok(StreamEvent::Stdout(line)),
                Some(Report::Exited(exit)) => {
                    link.connection.note_program_ended();
                    return Ok(StreamEvent::Exited(exit));
                }
                Some(other) => link.pass_over(other)?,
            }
        }
    }

    fn kill(&mut self) {
        self.0.link.connection.kill_program();
    }
}

pub struct FarAgent<'a> {
    reports: Reports<'a>,
    /// This is `None` if the agent may move no branch.
    worktree: Option<Worktree>,
    calls: Calls,
    read_ahead: VecDeque<Received>,
    /// Says why the latest work is not on the branch.
    work_error: Option<Error>,
}

impl<'a> FarAgent<'a> {
    pub fn on(link: &'a Link, worktree: Option<Worktree>, calls: Calls) -> Self {
        Self { reports: Reports::of(link), worktree, calls, read_ahead: VecDeque::new(), work_error: None }
    }

    /// Deals with a report, and returns it if it is news of the agent.
    fn deal_with(&mut self, Received { report, payload, pack, .. }: Received) -> Result<Option<AgentNews>> {
        let link = self.reports.link;
        match report {
            Report::Agent(AgentNews::Event { event, can_resume }) => {
                return Ok(Some(AgentNews::Event { event: event.clipped(), can_resume }));
            }
            Report::Agent(AgentNews::Ended(mut end)) => {
                link.connection.note_program_ended();
                end.exit.publish_error = self.work_error.take().or(end.exit.publish_error);
                if end.exit.publish_error.is_none() {
                    link.connection.sender.send(&Order::Taken);
                }
                return Ok(Some(AgentNews::Ended(end)));
            }
            Report::Agent(AgentNews::Tick | AgentNews::Note(_)) => {}
            Report::Agent(news) => return Ok(Some(news)),
            Report::Work(state) if let Some(worktree) = &self.worktree => {
                // Later packs build on this one, so the run cannot go on without it.
                let mut exchange = link.exchange.borrow_mut();
                let state = exchange.unpack(&state, pack)?;
                self.work_error = exchange.take(worktree, state).err();
                return Ok(exchange.notes.pop().map(AgentNews::Note));
            }
            Report::Call { call, arguments } => self.calls.start(call, &arguments),
            Report::CallInput(call) => self.calls.add_input(call, payload),
            Report::CallAbandoned(call) => self.calls.abandon(call),
            other => link.pass_over(other)?,
        }
        Ok(None)
    }
}

impl RunningAgent for FarAgent<'_> {
    fn next(&mut self) -> Result<AgentNews> {
        loop {
            let received = match self.read_ahead.pop_front() {
                Some(received) => received,
                None if let Some(received) = self.reports.next()? => received,
                None => return Ok(AgentNews::Tick),
            };
            if let Some(news) = self.deal_with(received)? {
                return Ok(news);
            }
        }
    }

    fn tell(&mut self, text: &str) -> bool {
        let (connection, started) = (&self.reports.link.connection, Instant::now());
        connection.sender.send(&Order::Tell(text.to_owned()));
        let mut size: usize = self.read_ahead.iter().map(|received| received.size).sum();
        while started.elapsed() < TELL_TIMEOUT && size < MOST_READ_AHEAD {
            match connection.receive(TICK) {
                Ok(Some(Received { report: Report::Told(is_delivered), .. })) => return is_delivered,
                Ok(Some(received)) => {
                    size += received.size;
                    self.read_ahead.push_back(received);
                }
                Ok(None) => {}
                // `next` returns the same error.
                Err(_) => break,
            }
        }
        false
    }

    fn kill(&mut self) {
        self.reports.link.connection.kill_program();
    }
}

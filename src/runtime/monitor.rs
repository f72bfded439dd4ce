//! Follows what the agents are doing, reading only what is new in each run's log.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::board::{RepoPath, RoleName, TaskId};
use crate::history::Limits;
use crate::language::Language;
use crate::project::{LogTail, Project};
use crate::rules::screen::Screen;
use crate::runtime::run::transcript::{self, LineKind, TranscriptLine};
use crate::store::journal::{EndedRuns, Journal, Run, RunId, Supervision};
use crate::store::live::{Registration, RunDir};
use crate::store::terminals::TerminalFile;
use crate::watch::Update;

const SCROLLBACK_BYTES: u64 = 256 << 10;
const SCROLLBACK_LINES: usize = 2000;

pub type Lines = Arc<Vec<TranscriptLine>>;

/// The end of a role's log or card.
#[derive(Clone, PartialEq)]
pub struct Log {
    pub role: RoleName,
    pub file: RepoPath,
    pub lines: Lines,
    pub written: Option<Timestamp>,
}

#[derive(Clone, Default)]
pub struct TeamActivity {
    pub logs: Vec<Log>,
    /// This is `None` where no supervisor is running.
    pub supervision: Option<Supervision>,
    pub ended: Arc<EndedRuns>,
    pub live: Vec<Run>,
    pub limits: Limits,
    /// These roles have processes that helmroom launched, for a run or for `exec`.
    pub launched: Vec<RoleName>,
    /// Holds the transcripts of the runs that a pane shows.
    pub transcripts: HashMap<RunId, Lines>,
    /// Holds what each linked pane shows, under the name that its link has.
    pub screens: HashMap<RoleName, Arc<Screen>>,
}

impl TeamActivity {
    /// Returns the runs, oldest first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.ended.iter().chain(&self.live)
    }

    pub fn runs_on<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.runs().filter(move |run| run.task.as_ref() == Some(task))
    }

    pub fn live_runs_of<'a>(&'a self, role: &'a RoleName) -> impl Iterator<Item = &'a Run> {
        self.live.iter().filter(move |run| run.role.is(role))
    }

    /// Returns a role's nth run under way, or else its latest.
    pub fn run_of<'a>(&'a self, role: &'a RoleName, nth: usize) -> Option<&'a Run> {
        self.live_runs_of(role).nth(nth).or_else(|| self.ended.iter().rfind(|run| run.role.is(role)))
    }

    pub fn log_of(&self, role: &RoleName) -> Option<&Log> {
        self.logs.iter().find(|log| log.role == *role)
    }
}

pub struct RunMonitor {
    project: Project,
    journal: Journal,
    language: Language,
    ended_size: u64,
    pub activity: TeamActivity,
}

impl RunMonitor {
    pub fn new(project: &Project, language: Language) -> Self {
        Self {
            project: project.clone(),
            journal: project.journal(),
            language,
            ended_size: 0,
            activity: TeamActivity::default(),
        }
    }

    /// A process that is killed leaves no event, only a lock that is free.
    pub fn has_lost_a_process(&self) -> bool {
        let live = self.journal.live_runs().len();
        live != self.activity.live.len()
            || self.journal.supervision().is_some() != self.activity.supervision.is_some()
            || self.launched_roles() != self.activity.launched
    }

    fn launched_roles(&self) -> Vec<RoleName> {
        let registrations =
            RunDir::all(&self.project.repository).into_iter().map(|(_, registration)| registration);
        registrations
            .filter(Registration::has_live_keeper)
            .filter_map(|registration| registration.role)
            .collect()
    }

    pub fn refresh(&mut self, update: &Update) {
        let snapshot = &*update.snapshot;
        let mut before = std::mem::take(&mut self.activity);
        let live: Vec<Run> = self.journal.live_runs();
        let size = self.journal.ended_size();
        let ended = if std::mem::replace(&mut self.ended_size, size) == size {
            before.ended.clone()
        } else {
            self.journal.ended_runs()
        };
        let live = live
            .into_iter()
            .filter(|run| !ended.iter().rev().take(50).any(|over| over.id == run.id))
            .collect();
        let logs = if update.role_logs_changed {
            self.project.log_tails(snapshot).into_iter().map(log).collect()
        } else {
            std::mem::take(&mut before.logs)
        };
        let mut activity = TeamActivity {
            logs,
            supervision: self.journal.supervision(),
            ended,
            live,
            launched: self.launched_roles(),
            ..TeamActivity::default()
        };
        activity.limits = Limits::of(snapshot, activity.ended.iter().chain(&activity.live), Timestamp::now());
        let roles = snapshot.agents();
        let shown = activity.live.iter().chain(roles.iter().filter_map(|role| activity.run_of(role, 0)));
        let transcripts = shown.map(|run| {
            let is_same = before
                .runs()
                .rfind(|known| known.id == run.id)
                .is_some_and(|known| known.last_heard == run.last_heard);
            let known = before.transcripts.get(&run.id);
            (run.id.clone(), known.filter(|_| is_same).cloned().unwrap_or_else(|| self.read_on(run, known)))
        });
        activity.transcripts = transcripts.collect();
        let screen = |role: &RoleName| {
            Some((role.clone(), self.project.store.terminal(role).load(TerminalFile::Screen)?))
        };
        activity.screens =
            snapshot.terminals.iter().filter_map(|terminal| screen(&terminal.link.role)).collect();
        self.activity = activity;
    }

    fn read_on(&self, run: &Run, known: Option<&Lines>) -> Lines {
        let known = known.map_or(&[][..], |lines| lines);
        let from = known.last().map_or(0, |last| last.position + 1);
        let new = transcript::lines(&self.journal, &run.id, from, SCROLLBACK_BYTES, self.language);
        let surplus = (known.len() + new.len()).saturating_sub(SCROLLBACK_LINES);
        Arc::new(known.iter().cloned().chain(new).skip(surplus).collect())
    }
}

fn log(LogTail { role, file, lines, written }: LogTail) -> Log {
    let lines = lines.into_iter().map(|line| TranscriptLine {
        position: line.offset,
        kind: LineKind::Text,
        text: line.text.into(),
    });
    Log { role, file, lines: Arc::new(lines.collect()), written }
}

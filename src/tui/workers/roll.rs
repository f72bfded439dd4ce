//! Keeps the picture of the crew current, reading only what is new in each run's log.

use std::sync::Arc;

use crate::language::Language;
use crate::project::{LogTail, Project, Snapshot};
use crate::runtime::run::transcript::{self, LineKind, TranscriptLine};
use crate::store::journal::{Journal, Run};
use crate::tui::state::crew::{Crew, Lines, Log};

const SCROLLBACK_BYTES: u64 = 256 << 10;
const SCROLLBACK_LINES: usize = 2000;

pub struct Roll {
    project: Project,
    journal: Journal,
    language: Language,
    ended_size: u64,
    pub crew: Crew,
}

impl Roll {
    pub fn new(project: &Project, language: Language) -> Self {
        Self {
            project: project.clone(),
            journal: project.journal(),
            language,
            ended_size: 0,
            crew: Crew::default(),
        }
    }

    /// A process that is killed leaves no event, only a lock that is free.
    pub fn has_lost_someone(&self) -> bool {
        let live = self.journal.open_runs().iter().filter(|run| run.ending.is_none()).count();
        live != self.crew.live.len()
            || self.journal.supervision().is_some() != self.crew.supervision.is_some()
    }

    pub fn call(&mut self, snapshot: &Snapshot) {
        let before = std::mem::take(&mut self.crew);
        let live: Vec<Run> =
            self.journal.open_runs().into_iter().filter(|run| run.ending.is_none()).collect();
        let size = self.journal.ended_size();
        let ended = if std::mem::replace(&mut self.ended_size, size) == size {
            before.ended.clone()
        } else {
            self.journal.ended_runs().into()
        };
        let live = live
            .into_iter()
            .filter(|run| !ended.iter().rev().take(50).any(|over| over.id == run.id))
            .collect();
        let logs = self.project.log_tails(snapshot).into_iter().map(log).collect();
        let mut crew = Crew { logs, supervision: self.journal.supervision(), ended, live, ..Crew::default() };
        let roles = snapshot.agents();
        let shown = crew.live.iter().chain(roles.iter().filter_map(|role| crew.run_of(role, 0)));
        let transcripts = shown.map(|run| {
            let is_same = before
                .runs()
                .rfind(|known| known.id == run.id)
                .is_some_and(|known| known.last_heard == run.last_heard);
            let known = before.transcripts.get(&run.id);
            (run.id.clone(), known.filter(|_| is_same).cloned().unwrap_or_else(|| self.read_on(run, known)))
        });
        crew.transcripts = transcripts.collect();
        self.crew = crew;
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
        text: line.text,
    });
    Log { role, file, lines: Arc::new(lines.collect()), written }
}

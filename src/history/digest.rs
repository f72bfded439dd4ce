//! What happened while the PM was away.

use super::{LoginWaits, Streak, streaks};
use std::collections::HashMap;

use jiff::Timestamp;

use super::{Depth, PastBoards, TimelineFilter, timeline};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::git::Trailer;
use crate::language::Language;
use crate::phrase::{Phrase, phrase, say};
use crate::project::{Project, Snapshot};
use crate::rules::events::{self, Event, EventKind};
use crate::rules::ledger_state::Fact;
use crate::rules::running::{RunFact, SUPERVISOR};
use crate::rules::{Action, moment};
use crate::store::Records;
use crate::store::journal::{Run, Runs, Usage};

/// A digest of a longer time than these commits cover starts at the oldest of them.
const MOST_COMMITS: usize = 5000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    pub since: Timestamp,
    pub submitted: Vec<TaskId>,
    pub merged: Vec<TaskId>,
    pub escalated: Vec<TaskId>,
    pub asked: Vec<TaskId>,
    /// A question on each of these tasks was given its default.
    pub defaulted: Vec<TaskId>,
    pub pauses: Vec<Pause>,
    pub runs: usize,
    /// This is `None` where no run reported any usage.
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pause {
    pub from: Timestamp,
    /// This is `None` while the pause lasts.
    pub until: Option<Timestamp>,
    pub why: Phrase,
}

impl Pause {
    pub fn describe(&self, now: Timestamp) -> Phrase {
        let (from, Phrase { english, chinese }) = (moment::label(self.from, now), &self.why);
        match self.until.map(|until| moment::label(until, now)) {
            Some(until) => phrase!("paused {from}–{until}: {english}", "{from}–{until} 暂停：{chinese}"),
            None => phrase!("paused since {from}: {english}", "自 {from} 起暂停：{chinese}"),
        }
    }
}

pub fn digest(project: &Project, snapshot: &Snapshot, since: Timestamp) -> Result<Digest> {
    let (count, all_runs) = (project.repository.count_since(since)?, project.journal().runs());
    let limit = count.clamp(1, MOST_COMMITS);
    let mut entries = timeline(project, snapshot, &TimelineFilter::default(), limit, Depth::HandEdits)?;
    // Commit times are in whole seconds.
    entries.retain(|entry| entry.commit.time.as_second() >= since.as_second());
    let oldest = entries.last().filter(|_| count > limit).map(|entry| entry.commit.time);
    let since = oldest.unwrap_or(since);
    let runs: Vec<&Run> = all_runs.iter().filter(|run| run.last_heard >= since).collect();
    let records = project.store.read_all_records()?;
    let mut pauses = [recorded_pauses(&records), provider_pauses(snapshot, &records, &all_runs)].concat();
    pauses.retain(|pause| pause.until.is_none_or(|until| until >= since));
    pauses.sort_by_key(|pause| pause.from);
    let mut digest = Digest { since, pauses, runs: runs.len(), usage: Usage::of(runs), ..Digest::default() };
    for entry in entries.iter().rev() {
        let action = entry.action.as_deref().filter(|_| entry.events.is_empty());
        if let Some((action, task)) = action.zip(entry.tasks.first()) {
            digest.add_action(action, task);
            if action == Action::Answer.key() && entry.commit.trailer(Trailer::Role) == Some(SUPERVISOR) {
                add(&mut digest.defaulted, task);
            }
        }
        digest.add_events(snapshot, &entry.events);
    }
    if let Some(head) = project.board_head()
        && let Some(committed) = PastBoards::new(project, snapshot)?.at(&head)
    {
        let mut uncommitted = events::between_boards(&committed, &snapshot.board);
        uncommitted.retain(|event| was_written_since(project, snapshot, event, since));
        digest.add_events(snapshot, &uncommitted);
    }
    // Git's order of the commits within one second is not dependable.
    let places: HashMap<&TaskId, usize> = snapshot.board.tasks.iter().map(|task| &task.id).zip(0..).collect();
    let Digest { submitted, merged, escalated, asked, defaulted, .. } = &mut digest;
    for list in [submitted, merged, escalated, asked, defaulted] {
        list.sort_by_key(|task| places.get(task).copied());
    }
    Ok(digest)
}

fn was_written_since(project: &Project, snapshot: &Snapshot, event: &Event, since: Timestamp) -> bool {
    let task = event.task.as_ref().and_then(|id| snapshot.board.task(id.as_str()));
    // A file that is gone holds no news.
    let written =
        task.and_then(|task| project.repository.path(&task.place.file).metadata().ok()?.modified().ok());
    written.is_some_and(|written| Timestamp::try_from(written).is_ok_and(|written| written >= since))
}

fn add(list: &mut Vec<TaskId>, task: &TaskId) {
    if !list.contains(task) {
        list.push(task.clone());
    }
}

impl Digest {
    fn add_action(&mut self, action: &str, task: &TaskId) {
        let lists = [
            (Action::Submit, &mut self.submitted),
            (Action::Complete, &mut self.merged),
            (Action::Escalate, &mut self.escalated),
            (Action::Ask, &mut self.asked),
        ];
        if let Some((_, list)) = lists.into_iter().find(|(known, _)| known.key() == action) {
            add(list, task);
        }
    }

    /// Takes in what hand edits, another clone's commits and uncommitted changes did to the board.
    fn add_events(&mut self, snapshot: &Snapshot, events: &[Event]) {
        for event in events {
            let Some(task) = event.task.as_ref().and_then(|id| snapshot.board.task(id.as_str())) else {
                continue;
            };
            let list = match event.kind {
                EventKind::Submitted | EventKind::PassedUp => &mut self.submitted,
                EventKind::Added if event.to.is_some_and(|state| state.is_handed_in()) => &mut self.submitted,
                EventKind::Done if snapshot.is_verified(task) => &mut self.merged,
                EventKind::Blocked if snapshot.escalation(task).is_some() => &mut self.escalated,
                EventKind::Asked => &mut self.asked,
                _ => continue,
            };
            add(list, &task.id);
        }
    }

    /// Returns each list of tasks under its heading.
    pub fn sections(&self) -> [(Phrase, &[TaskId]); 5] {
        [
            (phrase!("finished", "完工"), &self.submitted),
            (phrase!("merged", "已合并"), &self.merged),
            (phrase!("failed", "失败"), &self.escalated),
            (phrase!("asked", "提问"), &self.asked),
            (phrase!("took a default", "采用默认答案"), &self.defaulted),
        ]
    }

    /// A pause that only goes on is no news.
    pub fn has_news(&self) -> bool {
        self.sections().iter().any(|(_, tasks)| !tasks.is_empty())
            || self.pauses.iter().any(|pause| pause.from > self.since || pause.until.is_some())
            || self.runs > 0
    }

    /// Returns the digest in one line, the pauses last.
    pub fn headline(&self, now: Timestamp, language: Language) -> String {
        let since = moment::label(self.since, now);
        if !self.has_news() && self.pauses.is_empty() {
            return say!(language, "Nothing has happened since {since}", "{since} 以来没有新动静");
        }
        let sections = self.sections().into_iter().filter(|(_, tasks)| !tasks.is_empty());
        let counts = sections
            .map(|(word, tasks)| say!(language, "{0} {1}", "{1} {0}", tasks.len(), word.get(language)));
        let pauses = match &self.pauses[..] {
            [] => None,
            [only] => Some(only.describe(now).get(language).to_owned()),
            several => Some(say!(language, "{} pauses", "暂停 {} 次", several.len())),
        };
        let mut parts: Vec<String> =
            counts.chain(self.usage.map(|usage| usage.label())).chain(pauses).collect();
        if parts.is_empty() {
            parts.push(say!(language, "runs: {}", "运行 {} 次", self.runs));
        }
        say!(language, "Since {since}: {}", "{since} 以来：{}", parts.join(language.pick(", ", "，")))
    }
}

/// Returns the stops of the whole team, and the notices that held work up.
fn recorded_pauses(records: &Records) -> Vec<Pause> {
    let mut pauses: Vec<Pause> = Vec::new();
    // The key `None` stands for the stop.
    let mut lasting: HashMap<Option<&String>, usize> = HashMap::new();
    for (at, fact) in records.timed_facts() {
        let (key, why) = match fact {
            Fact::Stops(stops) => (None, stops.contains(&None).then(|| Phrase::verbatim("STOP_NOW"))),
            Fact::Run(RunFact::Notice(notice)) if notice.cause.is_some() || !notice.pauses.is_empty() => {
                (Some(&notice.key), Some(notice.cause.as_ref().unwrap_or(&notice.text).clone()))
            }
            Fact::Run(RunFact::Dismissed(key)) => (Some(key), None),
            _ => continue,
        };
        match (why, lasting.get(&key).copied()) {
            (Some(why), None) => {
                lasting.insert(key, pauses.len());
                pauses.push(Pause { from: at, until: None, why });
            }
            (None, Some(pause)) => {
                lasting.remove(&key);
                pauses[pause].until = Some(at);
            }
            _ => {}
        }
    }
    pauses
}

/// Returns the times in which a provider refused a program, but for those that a notice stands for.
fn provider_pauses(snapshot: &Snapshot, records: &Records, runs: &Runs) -> Vec<Pause> {
    let now = Timestamp::now();
    let waits = LoginWaits::of(snapshot, runs.iter(), now);
    let has_paused_roles = |key: String| {
        let is_it = |fact: &Fact| matches!(fact, Fact::Run(RunFact::Notice(notice)) if notice.key == key && !notice.pauses.is_empty());
        records.timed_facts().any(|(_, fact)| is_it(fact))
    };
    let pause = |streak: Streak| {
        let lasts = waits.lasting(now).any(|wait| wait.streak == streak);
        // Nothing may have been left to run when the wait was over.
        let over = streak.ended.unwrap_or(now).min(streak.next_try(&snapshot.config));
        let until = if streak.refusal.cause.needs_the_pm() { streak.ended.unwrap_or(over) } else { over };
        let uses_login = |name: &RoleName| {
            snapshot.config.role(name).is_some_and(|role| snapshot.config.login_of(role) == streak.login)
                || runs.iter().any(|run| run.role.is(name) && run.login.as_ref() == Some(&streak.login))
        };
        let stood_in = runs.iter().find(|run| {
            run.fallback.is_some()
                && uses_login(&run.role)
                && streak.refusal.cause.is_out_of_quota()
                && run.login.as_ref() != Some(&streak.login)
                && run.started >= streak.first
                && (lasts || run.started < until)
        });
        let Phrase { english, chinese } = streak.reason();
        let why = match stood_in.map(|run| &run.program) {
            Some(other) => phrase!("{english}, and {other} stood in", "{chinese}，由 {other} 接替"),
            None => streak.reason(),
        };
        Pause { from: streak.first, until: (!lasts).then_some(until), why }
    };
    let is_told =
        |streak: &Streak| streak.refusal.cause.needs_the_pm() && has_paused_roles(streak.login.pause_key());
    streaks(runs.iter(), now).into_iter().filter(|streak| !is_told(streak)).map(pause).collect()
}

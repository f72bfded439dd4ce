//! Stopping, which waits for nothing and needs nothing to be in order; and resuming.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use super::replace::{Manner, Replaced};
use super::sketch::Sketch;
use super::tasks::role_named;
use super::{ATTEMPTS, Action, Plan, Receipt, restore, trailer_name};
use crate::board::{self, Board, FilePatch, Patch, RoleName, Tree};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, listed, phrase, say};
use crate::project::baseline::stops_fact;
use crate::project::config::Config;
use crate::project::history::PastBoards;
use crate::project::store::{Letter, Lock, Ticket};
use crate::project::{Project, Snapshot};
use crate::rules::patrol::FindingKind;
use crate::rules::standing::Fact;
use crate::rules::{Caller, moves};

/// Long enough for a live writer to finish, which spares both of us a second try.
const COURTESY: Duration = Duration::from_millis(150);

impl Project {
    /// Sets the flags for one role or for everyone. Whoever calls may do it.
    pub fn stop(&self, name: Option<&RoleName>, role: Option<&RoleName>) -> Result<Receipt> {
        let _lock = self.store.lock(Lock::Write, COURTESY);
        let snapshot = self.snapshot().ok();
        let role = role
            .map(|role| snapshot.as_ref().map_or(Ok(role.clone()), |now| role_named(now, role)))
            .transpose()?;
        let head = self.repository.head();
        let patch = self.write_flags(snapshot.as_ref(), role.as_ref())?;
        let is_wordless = patch.iter().any(|file| file.result().is_empty());
        let mut plan = Plan { patch, ..titled(Action::Stop, role.as_ref().filter(|_| !is_wordless)) };
        if let Some(role) = role.as_ref().filter(|_| is_wordless) {
            plan.summary = Some(phrase!(
                "Stopped the whole team, since the disk has no room for a flag that names {role}",
                "磁盘已无空间写入只针对 {role} 的标记，因此停止了整个团队"
            ));
        }
        if plan.patch.is_empty() && snapshot.as_ref().is_none_or(|now| now.standing.stops.contains(&role)) {
            return Ok(plan.receipt(None));
        }
        // The team is stopped by now. The record of it is worth trying for, and no reason to fail.
        let caller = snapshot.as_ref().and_then(|snapshot| moves::identify(snapshot, name).ok());
        let message = plan.message(&caller.as_ref().map_or("unnamed".to_owned(), trailer_name));
        let mut letter = Letter {
            ticket: Ticket::draw(),
            message: message.clone(),
            patch: plan.patch.clone(),
            head: head.clone(),
            is_amid_operation: self.repository.operation_in_progress().is_some(),
            by_pm: false,
            record: None,
        };
        if let Ok(now) = self.snapshot() {
            plan.facts.push(Fact::Stops(now.stops()));
            letter = Letter { message, head, ..self.letter(&now, &caller.unwrap_or(Caller::Pm), &plan) };
        }
        let _ = letter.record.as_ref().map(|record| self.store.append(record));
        let posted = self.store.outbox().post(&letter);
        if let (Err(error), Some(done)) = (&posted, &mut plan.summary) {
            *done = Phrase::from_fn(|language| {
                let (done, why) = (done.get(language), error.cause.get(language));
                say!(language, "{done}. It has no commit: {why}", "{done}。未能提交：{why}")
            });
        }
        Ok(plan.receipt(posted.ok().map(|()| letter.ticket)))
    }

    /// File by file, so that one that cannot be written does not keep the flag out of the others.
    fn write_flags(&self, snapshot: Option<&Snapshot>, role: Option<&RoleName>) -> Result<Patch> {
        let checkout = self.checkout();
        let config = Config::read(&checkout).map(|(config, _)| config).unwrap_or_default();
        let location =
            snapshot.map(|now| now.board.location.clone()).or_else(|| self.location(&checkout, &config).ok());
        let read = || Board::read(&checkout, location.as_ref()?, &config.statuses()).ok();
        let on_board = || read().map(|board| board.plan_stop(role));
        let beside_board = || Some(board::plan_stop_file(&checkout, location.as_ref(), role));
        let at_root = || Some(board::plan_stop_file(&checkout, None, role));
        let (mut written, mut failure) = (Patch::new(), None);
        for plan in [&on_board as &dyn Fn() -> Option<Patch>, &beside_board, &at_root] {
            for _ in 0..ATTEMPTS {
                let Some(patch) = plan() else { break };
                let (mut is_raced, mut has_failed) = (false, false);
                for file in patch.into_iter().filter(|file| !file.changes_nothing()) {
                    match self.replace(std::slice::from_ref(&file), Manner::Urgent) {
                        Ok(Replaced::All) => written.push(file),
                        Ok(Replaced::Nothing) => is_raced = true,
                        Err(error) => (has_failed, failure) = (true, Some(error)),
                    }
                }
                match (has_failed, is_raced) {
                    (true, _) => break,
                    (false, false) => return Ok(written),
                    (false, true) => {}
                }
            }
        }
        let mut stop_files = [beside_board(), at_root()].into_iter().flatten().flatten();
        if let Some(appended) = stop_files.find_map(|file| self.append_in_place(&file)) {
            written.push(appended);
            return Ok(written);
        }
        Err(failure.unwrap_or_else(|| {
            Error::failed(phrase!("the stop flag could not be written", "无法写入停止标记"))
        }))
    }

    /// For a full disk: a stop file counts even while it is empty, and one more line seldom needs a block.
    fn append_in_place(&self, stop_file: &FilePatch) -> Option<FilePatch> {
        let (checkout, name, text) = (self.checkout(), stop_file.to.as_ref()?, stop_file.result());
        let path = checkout.real_path(name).ok().filter(|path| path.is_file() || !path.exists())?;
        let mut file = File::options().append(true).create(true).open(path).ok()?;
        match file.write_all(text.strip_prefix(&*stop_file.base)?.as_bytes()) {
            Ok(()) => Some(stop_file.clone()),
            Err(_) => checkout.read(name).ok()??.is_empty().then(|| FilePatch::create(name, "")),
        }
    }

    pub(super) fn plan_resume(&self, snapshot: &Snapshot, role: Option<&RoleName>) -> Result<Plan> {
        let role = role.map(|role| role_named(snapshot, role)).transpose()?;
        let mut stops = snapshot.stops();
        if let Some(role) = role.as_ref().filter(|_| stops.contains(&None)) {
            return Err(Error::refused(phrase!(
                "the whole team is stopped, not only {role}",
                "整个团队都已停止，不只是 {role}"
            ))
            .hint(phrase!("Resume the team first.", "请先恢复整个团队。")));
        }
        let was_paused = self.lift_pauses(snapshot, role.as_ref())?;
        let mended = stops
            .contains(&role)
            .then(|| self.put_back_flags(snapshot, role.as_ref()))
            .transpose()?
            .flatten();
        let snapshot = mended.as_ref().unwrap_or(snapshot);
        // Cards may still carry the team's stop after the board's own flag has gone.
        let patch = snapshot.board.plan_resume(role.as_ref());
        if !stops.remove(&role) && patch.is_empty() {
            let others = listed(stops.iter().flatten());
            let why = match &role {
                _ if was_paused => phrase!("The paused roles go on", "暂停的角色将继续"),
                Some(role) => phrase!("{role} is not stopped", "{role} 没有被停止"),
                None if others.is_empty() => phrase!("Nobody is stopped", "没有人被停止"),
                None => phrase!(
                    "The team is running; stopped alone: {others}",
                    "团队正在运行；被单独停止的有：{others}"
                ),
            };
            return Ok(Plan::idle(Action::Resume, why));
        }
        let checkout = self.checkout();
        let mut sketch = Sketch::new(&checkout, &snapshot.board);
        sketch.apply(patch)?;
        let facts = vec![if role.is_some() { Fact::Stops(stops) } else { stops_fact(&sketch.board) }];
        Ok(Plan { patch: sketch.into_patch(), facts, ..titled(Action::Resume, role.as_ref()) })
    }

    /// Flags that were cleared by hand, and that git still has, go back first: it is the resume's
    /// commit that takes them out. Gives the reading after that.
    fn put_back_flags(&self, snapshot: &Snapshot, role: Option<&RoleName>) -> Result<Option<Snapshot>> {
        let checkout = self.checkout();
        let (mut sketch, mut past) =
            (Sketch::new(&checkout, &snapshot.board), PastBoards::new(self, snapshot)?);
        let committed = self.repository.head().and_then(|head| past.at(&head));
        let is_in_git = |stopped: &Option<RoleName>| {
            snapshot.uncommitted > 0
                || committed.iter().flat_map(|board| &board.stops).any(|stop| stop.role == *stopped)
        };
        for finding in &snapshot.findings {
            if let FindingKind::StopLifted { role: stopped } = &finding.kind
                && role.is_none_or(|role| stopped.as_ref() == Some(role))
                && is_in_git(stopped)
            {
                restore::revert(&mut sketch, &mut past, snapshot, finding)?;
            }
        }
        let patch = sketch.into_patch();
        if patch.is_empty() {
            return Ok(None);
        }
        self.replace(&patch, Manner::Careful)?;
        self.snapshot().map(Some)
    }
}

fn titled(action: Action, role: Option<&RoleName>) -> Plan {
    let who = role.map_or(phrase!("the team", "整个团队"), |role| Phrase::verbatim(role.as_str()));
    let summary = Phrase::from_fn(|language| action.done(who.get(language)).get(language).to_owned());
    Plan { action, object: Some(who.english), summary: Some(summary), ..Plan::default() }
}

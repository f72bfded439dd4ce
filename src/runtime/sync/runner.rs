//! Keeps the team to one clone at a time. A ref on the remote says which, and only ever moves forward.

use std::time::Duration;

use jiff::Timestamp;

use super::branch::Step;
use super::{BRIEF_TIMEOUT, Exchange, RACES, allowed_settings};
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Push, PushHook, TEAM_REFS};
use crate::history::StopReport;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::project::{AcceptedSnapshot, Project};
use crate::store::Lock;
use crate::store::sync::Runner;
use crate::write::{self, sharing};

/// A running clone counts as dead after this many intervals of silence, and speaks after a third of them.
const SILENT_INTERVALS: u32 = 10;
const LONGEST_NAME: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    IfFree,
    /// The PM says that the other clone has died, or is to end.
    TakeOver,
}

fn runner_ref() -> String {
    format!("{TEAM_REFS}/runner")
}

/// Returns the refusal for a supervisor here, while another clone runs the team.
pub fn runs_elsewhere(runner: &Runner) -> Error {
    let (name, at) =
        (&runner.name, runner.at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M"));
    Error::refused(phrase!(
        "the team is run by another clone, {name}, last heard of at {at}",
        "团队正由另一个克隆 {name} 运行，最后消息是在 {at}"
    ))
    .hint(phrase!(
        "End it there. If it has died, `helmroom --as pm run --take-over` runs the team here.",
        "请在那里结束它。若它已失效，可用 `helmroom --as pm run --take-over` 改在这里运行。"
    ))
}

/// Makes this clone the one that runs the team. Returns what the PM should know.
pub fn claim_team(project: &Project, snapshot: &AcceptedSnapshot, claim: Claim) -> Result<Vec<Phrase>> {
    if snapshot.config.remote().is_none() {
        return Ok(Vec::new());
    }
    let mut cautions = Vec::new();
    let report = Exchange::hold(project, snapshot, Some(BRIEF_TIMEOUT), |exchange| {
        for _ in 0..RACES {
            let is_online = exchange.fetch();
            let (tip, runner) = exchange.read_runner()?;
            exchange.record.runner = runner.filter(|runner| !exchange.is_this_clone(runner));
            if let Some(other) = &exchange.record.runner {
                // Offline, the other clone's silence may be our own deafness.
                if claim == Claim::IfFree && !(is_online && other.is_silent(Timestamp::now())) {
                    return Err(runs_elsewhere(other));
                }
                let name = &other.name;
                cautions = vec![phrase!(
                    "Took the team over from {name}. If that clone still runs, it ends at its next sync",
                    "已从 {name} 接管团队。若那个克隆仍在运行，它会在下次同步时结束"
                )];
            }
            exchange.record.overruled = exchange.record.runner.take().or(exchange.record.overruled.take());
            if !is_online
                || exchange.publish_runner(tip.as_ref(), Some(exchange.own_runner()?))? != Step::Outdated
            {
                break;
            }
        }
        // No agent starts from a board that is known to be out of date.
        if exchange.report.offline.is_none() && snapshot.config.sync_interval().is_some() {
            exchange.everything()?;
        }
        Ok(())
    })?;
    cautions.extend(report.offline.iter().map(|Phrase { english, chinese }| {
        phrase!(
            "Other clones do not know that the team runs here: {english}",
            "其他克隆还不知道团队在这里运行：{chinese}"
        )
    }));
    Ok(cautions)
}

/// Tells the other clones that the supervisor has ended, with all that it did if this clone syncs by itself.
pub fn release_team(project: &Project) -> Result<()> {
    // A supervisor also ends because its board is gone, which it has said already.
    let now = write::read_consistent(project).or_log("read the board for a last sync");
    let Some(snapshot) = now.as_ref().and_then(allowed_settings) else { return Ok(()) };
    let steps = |exchange: &mut Exchange| match snapshot.config.sync_interval() {
        Some(_) => exchange.everything(),
        None if exchange.fetch() => exchange.follow_runner().map(drop),
        None => Ok(()),
    };
    Exchange::hold(project, &snapshot, Some(BRIEF_TIMEOUT), steps).map(drop)
}

impl Exchange<'_> {
    /// Notes which other clone runs the team, or says on the remote whether this one does.
    pub(super) fn follow_runner(&mut self) -> Result<Step> {
        let (tip, runner) = self.read_runner()?;
        self.record.runner = runner.clone().filter(|runner| !self.is_this_clone(runner));
        if self.record.runner.is_some() {
            return Ok(Step::Done);
        }
        let own = self.project.store.is_locked(Lock::Supervisor).then(|| self.own_runner()).transpose()?;
        let is_news = match (&runner, &own) {
            (Some(said), Some(own)) => {
                let is_due =
                    Runner { silence_limit: said.silence_limit.map(|limit| limit / 3), ..said.clone() };
                is_due.is_silent(own.at) || *own != Runner { at: own.at, ..said.clone() }
            }
            (said, own) => said != own,
        };
        if is_news { self.publish_runner(tip.as_ref(), own) } else { Ok(Step::Done) }
    }

    fn read_runner(&self) -> Result<(Option<ObjectId>, Option<Runner>)> {
        let tip = self.remote.fetched(&runner_ref());
        let commit = self.project.repository.commits(tip.as_slice())?.pop();
        let said = commit.and_then(|commit| {
            serde_json::from_str::<Option<Runner>>(&commit.message)
                .or_log("read which clone runs the team")?
        });
        let shown = |name: &str| printable::line(name).chars().take(LONGEST_NAME).collect();
        let said = said.map(|runner| Runner { name: shown(&runner.name), ..runner });
        Ok((tip, said.filter(|runner| Some(runner) != self.record.overruled.as_ref())))
    }

    fn publish_runner(&mut self, after: Option<&ObjectId>, runner: Option<Runner>) -> Result<Step> {
        let repository = &self.project.repository;
        let message = serde_json::to_string(&runner).about(runner_ref().as_ref())?;
        let commit = repository.internal_commit(
            &repository.empty_tree()?,
            after.as_slice(),
            &message,
            Timestamp::now(),
        )?;
        Ok(self.push(&[Push::forward(runner_ref(), commit)], PushHook::Skip))
    }

    fn own_runner(&self) -> Result<Runner> {
        let (now, identity) = (write::read_consistent(self.project)?, sharing::identity(self.project)?);
        let limit = |interval: Duration| interval.saturating_mul(SILENT_INTERVALS);
        Ok(Runner {
            clone: identity.id.to_string(),
            name: identity.name.to_string(),
            at: Timestamp::now(),
            silence_limit: self.snapshot.config.sync_interval().map(limit),
            stopped: StopReport::without_files(self.project, &now).stopped().cloned().collect(),
        })
    }

    fn is_this_clone(&self, runner: &Runner) -> bool {
        let identity = sharing::identity(self.project).or_log("read this clone's identity");
        identity.is_some_and(|identity| identity.id.to_string() == runner.clone)
    }
}

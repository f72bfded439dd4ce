//! Says what a stop did: who has stopped, who was only asked to, and which files changed afterwards.

mod signs;
mod workplace;

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

pub use self::signs::record_stop_moment;
use self::signs::{dismissed_at, flagged_roles, signs_of};
use self::workplace::workplaces;
use crate::board::RoleName;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::late_change::{LateChange, sharers_of, suspects};
use crate::rules::stop_outcome::{StopDoubt, StopOutcome, StopSigns};
use crate::store::stops::Listings;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StopReport {
    /// Each role under a stop has an entry.
    pub outcomes: Vec<(RoleName, StopOutcome)>,
    pub late_changes: Vec<LateChange>,
}

impl StopReport {
    pub fn of(project: &Project, snapshot: &Snapshot) -> Self {
        let roles = flagged_roles(snapshot);
        forget_lifted_stops(project, &roles);
        if roles.is_empty() {
            return Self::default();
        }
        let signs = signs_of(project, snapshot, &roles);
        let mut report = Self::by_signs(&roles, &signs);
        report.late_changes = report.find_late_changes(project, snapshot, &roles, &signs);
        for (role, outcome) in &mut report.outcomes {
            if report.late_changes.iter().any(|change| change.roles.contains(role)) {
                *outcome = StopOutcome::OnlyAsked(StopDoubt::ChangedFiles);
            }
        }
        report
    }

    /// Judges by processes and panes alone, which is quick enough to repeat while waiting for them.
    pub fn without_files(project: &Project, snapshot: &Snapshot) -> Self {
        let roles = flagged_roles(snapshot);
        Self::by_signs(&roles, &signs_of(project, snapshot, &roles))
    }

    fn by_signs(roles: &[RoleName], signs: &[StopSigns]) -> Self {
        let outcomes = roles.iter().cloned().zip(signs.iter().map(StopSigns::outcome)).collect();
        Self { outcomes, late_changes: Vec::new() }
    }

    pub fn has_stopped(&self, role: &RoleName) -> bool {
        self.stopped().any(|stopped| stopped.is(role))
    }

    pub fn stopped(&self) -> impl Iterator<Item = &RoleName> {
        self.outcomes.iter().filter(|(_, outcome)| *outcome == StopOutcome::Stopped).map(|(role, _)| role)
    }

    pub fn only_asked(&self) -> impl Iterator<Item = (&RoleName, StopDoubt)> {
        self.outcomes.iter().filter_map(|(role, outcome)| match outcome {
            StopOutcome::OnlyAsked(doubt) => Some((role, *doubt)),
            StopOutcome::Stopped => None,
        })
    }

    /// Returns the part of the report that is about one role.
    pub fn limited_to(mut self, role: &RoleName) -> Self {
        self.outcomes.retain(|(other, _)| other.is(role));
        self.late_changes.retain(|change| change.roles.iter().any(|other| other.is(role)));
        self
    }

    /// Says who has stopped and who was only asked, first by name and then by number. A role that the report
    /// does not know yet counts as only asked.
    pub fn headlines(&self, snapshot: &Snapshot) -> [Phrase; 2] {
        let (stopped, asked): (Vec<_>, _) =
            flagged_roles(snapshot).into_iter().partition(|role| self.has_stopped(role));
        let (stopped_names, asked_names) = (listed(&stopped), listed(&asked));
        match (stopped.len(), asked.len(), snapshot.is_team_stopped()) {
            (0, _, true) => [
                phrase!("everyone is only asked to stop", "全员仅被要求停止，尚未确认"),
                phrase!("all only asked to stop", "全员仅被要求停止"),
            ],
            (_, 0, true) => [(); 2].map(|()| phrase!("everyone is stopped", "全员已停止")),
            (0, count, false) => [
                phrase!("{asked_names} only asked to stop", "{asked_names} 仅被要求停止"),
                phrase!("{count} only asked to stop", "{count} 人仅被要求停止"),
            ],
            (count, 0, false) => [
                phrase!("{stopped_names} stopped", "{stopped_names} 已停止"),
                phrase!("{count} stopped", "{count} 人已停止"),
            ],
            (stopped, asked, _) => [
                phrase!(
                    "{asked_names} only asked to stop; {stopped_names} stopped",
                    "{asked_names} 仅被要求停止；{stopped_names} 已停止"
                ),
                phrase!("{asked} only asked, {stopped} stopped", "{asked} 人未确认，{stopped} 人已停止"),
            ],
        }
    }

    fn find_late_changes(
        &self,
        project: &Project,
        snapshot: &Snapshot,
        roles: &[RoleName],
        signs: &[StopSigns],
    ) -> Vec<LateChange> {
        let counts_from = |(role, signs): (_, &StopSigns)| {
            (role, dismissed_at(snapshot, role).into_iter().fold(signs.settled(), Timestamp::max))
        };
        let counts_from: HashMap<&RoleName, Timestamp> = roles.iter().zip(signs).map(counts_from).collect();
        let Some(earliest) = signs.iter().map(|signs| signs.flagged).min() else { return Vec::new() };
        let (stored, mut listings) = (project.store.listings(), Listings::new());
        let is_at_work = |role: &RoleName| {
            snapshot.is_supervised(role) || snapshot.terminal(role).is_some_and(|it| !it.status.is_at_shell)
        };
        let mut changes: Vec<LateChange> = Vec::new();
        for place in workplaces(project, snapshot, roles) {
            let root = place.lister.root.to_string_lossy().into_owned();
            let listing =
                listings.entry(root).or_insert_with_key(|root| stored.get(root).cloned().unwrap_or_default());
            let files = place
                .changed_after(project, snapshot, earliest, listing)
                .or_log("look for changes after a stop");
            for file in files.into_iter().flatten() {
                let sharers = match &place.holder {
                    Some((role, _)) => vec![role.clone()],
                    None => sharers_of(snapshot, &file.path),
                };
                let from = sharers.iter().filter_map(|role| counts_from.get(role)).max();
                let is_late = from.is_some_and(|from| file.changed > *from);
                let roles = suspects(
                    sharers,
                    |role| counts_from.contains_key(role),
                    |role| self.has_stopped(role),
                    is_at_work,
                );
                if !is_late || roles.is_empty() {
                    continue;
                }
                match changes.iter_mut().find(|change| change.roles == roles) {
                    Some(change) => change.files.push(file),
                    None => changes.push(LateChange { roles, files: vec![file] }),
                }
            }
        }
        if listings != stored {
            project.store.save_listings(&listings).or_log("record the files under a stop");
        }
        changes
    }
}

/// The board is read again first, since the caller's snapshot may be from before a stop.
fn forget_lifted_stops(project: &Project, flagged: &[RoleName]) {
    if project.store.has_stops_besides(flagged)
        && let Some(now) = project.read_unlocked().or_log("read the board to forget a stop")
    {
        project.store.forget_stops_besides(&flagged_roles(&now));
    }
}

/// Returns the folders in which a change would come after a stop. There may be a few more than `most`.
pub fn folders_under_stop(project: &Project, snapshot: &Snapshot, most: usize) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for place in workplaces(project, snapshot, &flagged_roles(snapshot)) {
        let found = place.folders(most.saturating_sub(folders.len())).or_log("list the folders under a stop");
        folders.extend(found.into_iter().flatten());
    }
    folders
}

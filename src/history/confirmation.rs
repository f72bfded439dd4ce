//! Decides whether helmroom made the commits that say so. Anyone can type or copy a trailer.

use std::collections::{HashMap, HashSet};

use crate::board::{RepoPath, RoleName, State};
use crate::error::Result;
use crate::git::{Commit, FileChange, Fingerprint, LogQuery, ObjectId, Objects, Trailer};
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::store::{CloneIdentity, OwnCommits, Records};

/// These actions may change files that are not the board's.
const BEYOND_THE_BOARD: [Action; 10] = [
    Action::Merge,
    Action::Rollback,
    Action::Edit,
    Action::Accept,
    Action::Revert,
    Action::AutoRevert,
    Action::Trust,
    Action::Adopt,
    Action::Propose,
    Action::Undo,
];

pub(super) fn claims_helmroom(commit: &Commit) -> bool {
    commit.trailer(Trailer::Action).or(commit.trailer(Trailer::Role)).is_some()
}

pub(super) struct Confirmer<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    objects: Objects,
    own: OwnCommits,
    /// These are read only where an earlier version has left commits that are on no list.
    records: Records,
    /// helmroom made these commits in trusted clones.
    elsewhere: HashMap<ObjectId, &'a CloneIdentity>,
    /// Says how many commits have each fingerprint in those clones, and names one of the clones.
    fingerprints_elsewhere: HashMap<Fingerprint, (usize, &'a CloneIdentity)>,
    /// Every commit that claims to be helmroom's, by subject. It is read when first needed.
    by_subject: Option<HashMap<String, Vec<Commit>>>,
    /// The commits that descend from the first listed one. It is read when first needed.
    since_listing: Option<HashSet<ObjectId>>,
}

impl<'a> Confirmer<'a> {
    pub fn new(project: &'a Project, snapshot: &'a Snapshot) -> Result<Self> {
        let (objects, own) = (Objects::open(&project.repository)?, project.store.own_commits()?);
        let (mut elsewhere, mut fingerprints_elsewhere) = (HashMap::new(), HashMap::new());
        for clone in snapshot.ledger.clones.iter().filter(|clone| clone.is_trusted).map(|it| &it.identity) {
            for (commit, fingerprint) in project.store.clone_log(&clone.id).commits {
                if !own.ids.contains(&commit) && elsewhere.insert(commit, clone).is_none() {
                    fingerprints_elsewhere.entry(fingerprint).or_insert((0, clone)).0 += 1;
                }
            }
        }
        let records = if own.has_unlisted { project.store.read_all_records()? } else { Records::default() };
        Ok(Self {
            records,
            project,
            snapshot,
            objects,
            own,
            elsewhere,
            fingerprints_elsewhere,
            by_subject: None,
            since_listing: None,
        })
    }

    pub fn is_listed(&self, commit: &Commit) -> bool {
        self.own.ids.contains(&commit.id) || self.elsewhere.contains_key(&commit.id)
    }

    /// Returns the other clone that made a confirmed commit, if it was not this one.
    pub fn origin(&self, commit: &Commit, changes: &[FileChange]) -> Result<Option<&'a CloneIdentity>> {
        if self.is_listed(commit) || self.elsewhere.is_empty() {
            return Ok(self.elsewhere.get(&commit.id).copied());
        }
        let fingerprint = self.fingerprint_with(commit, changes)?;
        let found = self.fingerprints_elsewhere.get(&fingerprint).map(|(_, clone)| *clone);
        Ok(found.filter(|_| !self.own.fingerprints.contains_key(&fingerprint)))
    }

    fn fingerprint_with(&self, commit: &Commit, changes: &[FileChange]) -> Result<Fingerprint> {
        if commit.is_merge() {
            return self.fingerprint(commit);
        }
        Ok(self.objects.fingerprint(&commit.message, changes))
    }

    /// Returns `None` for a commit that does not claim to be helmroom's. `changes` are the commit's
    /// own, of which a merge has none.
    pub fn confirm(&mut self, commit: &Commit, changes: &[FileChange]) -> Result<Option<bool>> {
        if !claims_helmroom(commit) {
            return Ok(None);
        }
        let is_confirmed = self.is_listed(commit)
            || self.is_from_earlier_version(commit, changes)?
            || self.is_rewritten(commit, changes)?;
        Ok(Some(is_confirmed))
    }

    /// Whether the commit stands in place of a listed one, as after a rebase, and does not repeat it.
    fn is_rewritten(&mut self, commit: &Commit, changes: &[FileChange]) -> Result<bool> {
        if self.own.ids.is_empty() && self.elsewhere.is_empty() {
            return Ok(false);
        }
        let fingerprint = self.fingerprint_with(commit, changes)?;
        let made = self.own.fingerprints.get(&fingerprint).copied().unwrap_or(0)
            + self.fingerprints_elsewhere.get(&fingerprint).map_or(0, |(count, _)| *count);
        if made == 0 {
            return Ok(false);
        }
        let mut others = self.with_same_subject(commit)?;
        others.retain(|other| other.message.trim() == commit.message.trim());
        let mut earlier = 0;
        if others.len() >= made {
            for other in others.iter().filter(|other| self.descends(commit, other)) {
                earlier += usize::from(self.fingerprint(other)? == fingerprint);
            }
        }
        Ok(earlier < made)
    }

    /// Judges a commit from before helmroom listed its commits, by what the ledger has from then.
    fn is_from_earlier_version(&mut self, commit: &Commit, changes: &[FileChange]) -> Result<bool> {
        if !self.is_before_listing(commit)? || !self.keeps_to_its_files(commit, changes) {
            return Ok(false);
        }
        let others = self.with_same_subject(commit)?;
        let is_twin = |other: &&Commit| other.authored == commit.authored && other.message == commit.message;
        let twins: Vec<&Commit> = others.iter().filter(is_twin).collect();
        let is_single = match self.decisions_for(commit) {
            Some(decided) => {
                others.len() < decided
                    || others.iter().filter(|other| self.descends(commit, other)).count() < decided
            }
            None => {
                twins.iter().filter(|twin| self.descends(commit, twin)).count() < self.moves_at_once(commit)
            }
        };
        Ok(is_single && !self.copies_from_head(commit, &twins)?)
    }

    fn is_before_listing(&mut self, commit: &Commit) -> Result<bool> {
        let has_begun = |begun: jiff::Timestamp| begun.as_second() <= commit.authored.as_second();
        if !self.own.has_unlisted || !self.snapshot.ledger.begun().is_some_and(has_begun) {
            return Ok(false);
        }
        let Some((first, at)) = &self.own.first else { return Ok(true) };
        if commit.authored > *at {
            return Ok(false);
        }
        if self.since_listing.is_none() {
            let repository = &self.project.repository;
            let later = match repository.resolve(first.as_str()) {
                Some(first) => {
                    let revisions =
                        ["--ancestry-path", &format!("^{first}"), "HEAD", "--branches", "--remotes"];
                    let revisions = revisions.map(str::to_owned).into();
                    repository.log(&LogQuery { revisions, ..LogQuery::default() })?
                }
                None => Vec::new(),
            };
            self.since_listing = Some(later.into_iter().map(|commit| commit.id).collect());
        }
        Ok(!self.since_listing.as_ref().is_some_and(|later| later.contains(&commit.id)))
    }

    fn keeps_to_its_files(&self, commit: &Commit, changes: &[FileChange]) -> bool {
        let is_the_boards = |path: &RepoPath| {
            self.snapshot.is_board_file(path)
                || self.snapshot.team.roles.iter().any(|role| role.log.as_ref() == Some(path))
        };
        // A record of outside edits names no role, and may hold any file that was then edited.
        commit.trailer(Trailer::Role).is_none()
            || BEYOND_THE_BOARD.iter().any(|action| has_action(commit, *action))
            || changes.iter().flat_map(FileChange::paths).all(is_the_boards)
    }

    /// Counts the decisions that would each account for a commit with this subject. Returns `None`
    /// for a commit that needs no decision, such as an agent's.
    fn decisions_for(&self, commit: &Commit) -> Option<usize> {
        let decisions = self.records.decisions();
        let leading_to_it: &[Action] = if has_action(commit, Action::Merge) {
            &[Action::Approve, Action::Set, Action::Accept]
        } else if has_action(commit, Action::Rollback) {
            &[Action::Reopen]
        } else {
            let is_by_pm = commit.trailer(Trailer::Role).is_some_and(|role| RoleName::from(role).is_pm());
            return is_by_pm
                .then(|| decisions.filter(|decision| decision.subject == commit.subject()).count());
        };
        let task = commit.trailer(Trailer::Task).unwrap_or_default();
        let decisions = decisions.filter(|decision| leading_to_it.contains(&decision.action));
        Some(decisions.filter(|decision| decision.task.as_ref().is_none_or(|(id, ..)| id.is(task))).count())
    }

    /// Returns how many commits may share this one's message and date, since a script can claim or
    /// submit a task twice in a second.
    fn moves_at_once(&self, commit: &Commit) -> usize {
        let moves = [(Action::Claim, State::InProgress), (Action::Submit, State::Submitted)];
        let state = moves.into_iter().find(|(action, _)| has_action(commit, *action));
        let Some((task, (_, state))) = commit.trailer(Trailer::Task).zip(state) else { return 1 };
        let is_just_before =
            |at: &jiff::Timestamp| (0..=1).contains(&(commit.authored.as_second() - at.as_second()));
        self.records.times_reached(task, state).filter(is_just_before).count().max(1)
    }

    /// Whether the commit is on a side branch, and has the message and date of another change on HEAD's.
    fn copies_from_head(&self, commit: &Commit, twins: &[&Commit]) -> Result<bool> {
        let repository = &self.project.repository;
        let Some(head) = (!twins.is_empty()).then(|| self.project.board_head()).flatten() else {
            return Ok(false);
        };
        if repository.contains(&head, &commit.id) {
            return Ok(false);
        }
        let (fingerprint, mut has_original) = (self.fingerprint(commit)?, false);
        for twin in twins.iter().filter(|twin| repository.contains(&head, &twin.id)) {
            if self.fingerprint(twin)? == fingerprint {
                return Ok(false);
            }
            has_original = true;
        }
        Ok(has_original)
    }

    fn with_same_subject(&mut self, commit: &Commit) -> Result<Vec<Commit>> {
        if self.by_subject.is_none() {
            let containing = vec![Trailer::Action.prefix().to_owned()];
            let mut by_subject: HashMap<String, Vec<Commit>> = HashMap::new();
            for commit in self.project.repository.log(&LogQuery { containing, ..LogQuery::default() })? {
                by_subject.entry(commit.subject().to_owned()).or_default().push(commit);
            }
            self.by_subject = Some(by_subject);
        }
        let all = self.by_subject.iter().filter_map(|known| known.get(commit.subject())).flatten();
        Ok(all.filter(|other| other.id != commit.id).cloned().collect())
    }

    fn descends(&self, commit: &Commit, from: &Commit) -> bool {
        self.project.repository.contains(&commit.id, &from.id)
    }

    fn fingerprint(&self, commit: &Commit) -> Result<Fingerprint> {
        let changes = match commit.parents.first() {
            Some(parent) => self.project.repository.changes_between(parent, &commit.id)?,
            None => Vec::new(),
        };
        Ok(self.objects.fingerprint(&commit.message, &changes))
    }
}

fn has_action(commit: &Commit, action: Action) -> bool {
    commit.trailer(Trailer::Action) == Some(&action.key())
}

//! Reads from git who did what and when.

use crate::history::confirmation::{Confirmer, claims_helmroom};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::board::{Role, RoleName, TaskId};
use crate::error::Result;
use crate::git::{Commit, FileChange, LogQuery, ObjectId, Trailer};
use crate::history::PastBoards;
use crate::history::past::task_paths;
use crate::logging::LogFailure;
use crate::parallel::{both, map_chunks};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::clones::CloneIdentity;
use crate::rules::events::{self, Event};
use crate::rules::mention::Mentions;
use crate::rules::subject;

/// One commit, with the role and tasks that it concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimelineEntry {
    pub commit: Commit,
    pub role: Option<RoleName>,
    /// The action that helmroom carried out. A commit made by hand has none.
    pub action: Option<String>,
    /// Whether helmroom did make the commit. It is `None` if the commit claims no such thing, and
    /// at [`Depth::Commits`].
    pub is_confirmed: Option<bool>,
    /// helmroom made the commit in this other clone, which the PM trusts.
    pub origin: Option<CloneIdentity>,
    pub tasks: Vec<TaskId>,
    /// The commit's changes to the board.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimelineFilter {
    pub task: Option<TaskId>,
    pub role: Option<RoleName>,
}

/// Chooses the commits before and after which the board is read, to find their events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The board is read for no commit, and no commit is confirmed.
    Commits,
    /// The board is read for commits that are made by hand or unconfirmed. The subjects of
    /// helmroom's own commits say what they did.
    HandEdits,
    Everything,
}

impl Depth {
    fn reads(self, commit: &Commit, is_confirmed: Option<bool>) -> bool {
        self == Self::Everything || (self == Self::HandEdits && may_hold_hand_edits(commit, is_confirmed))
    }
}

/// helmroom's record of outside edits is confirmed too, and names no role.
fn may_hold_hand_edits(commit: &Commit, is_confirmed: Option<bool>) -> bool {
    is_confirmed != Some(true) || commit.trailer(Trailer::Role).is_none()
}

/// A hand edit shows only when the board is read before and after it, so a filter looks at no more
/// than this many.
const HAND_EDITS_SEARCHED: usize = 400;
const FILTERED_PAGE: usize = 500;
const COMMITS_FOR_A_THREAD: usize = 20;
const COMMITS_SEARCHED_BY_A_FILTER: usize = 5000;

/// This is the action of a commit that takes the board to another branch, and changes nothing on it.
pub const MOVE_ACTION: &str = "move-board";

const MOVES_NAMED: usize = 3;

impl TimelineEntry {
    /// Returns the word that marks a commit which claims to be helmroom's, if nothing confirms that.
    pub fn caveat(&self) -> Option<Phrase> {
        (self.is_confirmed == Some(false)).then(|| phrase!("unconfirmed", "未经确认"))
    }

    /// Describes the commit's changes of state to the tasks that `filter` admits, if it made any.
    pub fn moves(&self, filter: &TimelineFilter) -> Option<Phrase> {
        let events = self.events.iter().filter(|event| filter.task.is_none() || event.task == filter.task);
        let moves: Vec<_> = events.filter_map(|event| event.task.as_ref().zip(event.to)).collect();
        let more = if moves.len() > MOVES_NAMED { ", …" } else { "" };
        let named = |language| {
            let moves = moves.iter().take(MOVES_NAMED);
            listed(moves.map(|(task, to)| format!("{task} → {}", to.label(language)))) + more
        };
        (!moves.is_empty()).then(|| Phrase::from_fn(named))
    }
}

/// Returns a commit's subject, which is told in Chinese too if helmroom worded it.
pub fn subject_of(commit: &Commit) -> Phrase {
    subject::told(commit.subject(), commit.trailer(Trailer::Action))
}

/// Returns the latest `limit` entries, newest first. Those of one second are in git's order, which the
/// JSON of `log` and `events` keeps.
pub fn timeline(
    project: &Project,
    snapshot: &Snapshot,
    filter: &TimelineFilter,
    limit: usize,
    depth: Depth,
) -> Result<Vec<TimelineEntry>> {
    read_entries(project, snapshot, filter, limit, depth, |commits| commits)
}

/// Works as [`timeline`] does, and puts the entries of one second in the order in which they happened.
pub fn timeline_by_ancestry(
    project: &Project,
    snapshot: &Snapshot,
    filter: &TimelineFilter,
    limit: usize,
    depth: Depth,
) -> Result<Vec<TimelineEntry>> {
    read_entries(project, snapshot, filter, limit, depth, children_first)
}

/// git lists the tips of branches first, so its order within a second changes as branches come and go. Here
/// a commit follows all its children, and of two that are unrelated, helmroom's comes first.
fn children_first(commits: Vec<Commit>) -> Vec<Commit> {
    let places: HashMap<&ObjectId, usize> = commits.iter().map(|commit| &commit.id).zip(0..).collect();
    let parents = |at: usize| commits[at].parents.iter().filter_map(|parent| places.get(parent).copied());
    let mut children = vec![0_usize; commits.len()];
    for parent in (0..commits.len()).flat_map(parents) {
        children[parent] += 1;
    }
    let rank = |at: usize| (commits[at].time, claims_helmroom(&commits[at]), Reverse(at));
    let mut free: BinaryHeap<_> = (0..commits.len()).filter(|at| children[*at] == 0).map(rank).collect();
    let mut ordered = Vec::new();
    while let Some((.., Reverse(at))) = free.pop() {
        ordered.push(commits[at].clone());
        for parent in parents(at) {
            children[parent] -= 1;
            free.extend((children[parent] == 0).then(|| rank(parent)));
        }
    }
    ordered
}

fn read_entries(
    project: &Project,
    snapshot: &Snapshot,
    filter: &TimelineFilter,
    limit: usize,
    depth: Depth,
    order: fn(Vec<Commit>) -> Vec<Commit>,
) -> Result<Vec<TimelineEntry>> {
    let mut confirmer = (depth != Depth::Commits).then(|| Confirmer::new(project, snapshot)).transpose()?;
    let commits = candidate_commits(project, snapshot, filter, limit, confirmer.as_mut(), order)?;
    let mentions = Mentions::of(&snapshot.board.tasks);
    let mut past = PastBoards::new(project, snapshot)?;
    let mut entries = Vec::new();
    // Each page costs a run of git, and a filter may skip most of it.
    for page in commits.chunks(limit.max(FILTERED_PAGE)) {
        let changes = project.repository.changes_of(page.iter().map(|commit| &commit.id))?;
        let paths_of =
            |commit: &Commit| changes.get(&commit.id).into_iter().flatten().flat_map(FileChange::paths);
        let mut confirmed = HashMap::new();
        if let Some(confirmer) = &mut confirmer {
            for commit in page {
                let own = changes.get(&commit.id).map_or(&[][..], Vec::as_slice);
                confirmed.extend(confirmer.confirm(commit, own)?.map(|answer| (&commit.id, answer)));
            }
        }
        let is_read = |commit: &&Commit| {
            depth.reads(commit, confirmed.get(&commit.id).copied())
                && paths_of(commit).any(|path| snapshot.is_board_file(path))
        };
        // One task's entries seldom fill the limit, so the whole page is read ahead.
        let ahead: Vec<&Commit> = page.iter().filter(|_| filter.task.is_some()).filter(is_read).collect();
        let mut known = events_of_all(project, snapshot, &ahead);
        for commit in page {
            let paths = || paths_of(commit);
            let events =
                known.remove(&commit.id).or_else(|| is_read(&commit).then(|| events_of(&mut past, commit)));
            let events = events.unwrap_or_default();
            let named: Vec<TaskId> = match commit.trailer(Trailer::Task) {
                Some(id) => vec![id.into()],
                None => mentions.in_text(&commit.message).iter().map(|task| task.id.clone()).collect(),
            };
            let wrote_log = |role: &&Role| paths().any(|path| role.log.as_ref() == Some(path));
            let mut log_writers = snapshot.team.roles.iter().filter(wrote_log);
            // A commit of several roles' logs belongs to none of them.
            let log_writer = log_writers.next().filter(|_| log_writers.next().is_none());
            let is_by_hand = commit.trailer(Trailer::Action).is_none();
            let owner = || snapshot.board.task(named.first()?.as_str())?.owner.clone();
            let author = || snapshot.known_name(&commit.author.as_str().into()).cloned();
            let by_hand = || {
                author().or_else(owner).or(log_writer.map(|role| role.name.clone())).filter(|_| is_by_hand)
            };
            let role = commit.trailer(Trailer::Role).map(RoleName::from).or_else(by_hand);
            let mut tasks = named;
            for id in events.iter().filter_map(|event| event.task.as_ref()) {
                if !tasks.contains(id) {
                    tasks.push(id.clone());
                }
            }
            let action = commit.trailer(Trailer::Action).map(str::to_owned);
            let is_confirmed = confirmed.get(&commit.id).copied();
            let origin = match confirmer.as_ref().filter(|_| is_confirmed == Some(true)) {
                Some(confirmer) => {
                    confirmer.origin(commit, changes.get(&commit.id).map_or(&[], Vec::as_slice))?.cloned()
                }
                None => None,
            };
            let entry =
                TimelineEntry { commit: commit.clone(), role, action, is_confirmed, origin, tasks, events };
            if filter.admits(&entry) {
                entries.push(entry);
            }
            if entries.len() == limit {
                return Ok(entries);
            }
        }
    }
    Ok(entries)
}

fn events_of_all(
    project: &Project,
    snapshot: &Snapshot,
    commits: &[&Commit],
) -> HashMap<ObjectId, Vec<Event>> {
    let read = |share: &[&Commit]| {
        let past =
            share.first().and_then(|_| PastBoards::new(project, snapshot).or_log("read earlier boards"));
        let Some(mut past) = past else {
            return Vec::new();
        };
        share.iter().map(|commit| (commit.id.clone(), events_of(&mut past, commit))).collect()
    };
    map_chunks(commits, COMMITS_FOR_A_THREAD, read).into_iter().collect()
}

fn candidate_commits(
    project: &Project,
    snapshot: &Snapshot,
    filter: &TimelineFilter,
    limit: usize,
    confirmer: Option<&mut Confirmer>,
    order: fn(Vec<Commit>) -> Vec<Commit>,
) -> Result<Vec<Commit>> {
    let log = |query: LogQuery| project.repository.log(&query);
    let Some(task) = &filter.task else {
        let limit = if filter.role.is_some() { limit.max(COMMITS_SEARCHED_BY_A_FILTER) } else { limit };
        let mut commits = order(log(LogQuery { limit: Some(limit), ..LogQuery::default() })?);
        if let Some(role) = &filter.role {
            commits.retain(|commit| {
                commit.trailer(Trailer::Role).is_none_or(|named| role.is(&RoleName::from(named)))
            });
        }
        return Ok(commits);
    };
    let naming = LogQuery { containing: vec![task.to_string()], ..LogQuery::default() };
    let on_board = LogQuery {
        paths: task_paths(snapshot),
        limit: Some(COMMITS_SEARCHED_BY_A_FILTER),
        ..LogQuery::default()
    };
    let (commits, on_board) = both(|| log(naming), || log(on_board));
    let (mut commits, by_hand) = (commits?, latest_by_hand(project, on_board?, confirmer)?);
    // Times are in whole seconds, so ancestry orders the commits of the same second.
    for commit in by_hand.into_iter().rev() {
        if !commits.iter().any(|known| known.id == commit.id) {
            let is_older = |known: &Commit| {
                known.time < commit.time
                    || (known.time == commit.time && project.repository.contains(&commit.id, &known.id))
            };
            let at = commits.iter().position(is_older).unwrap_or(commits.len());
            commits.insert(at, commit);
        }
    }
    Ok(commits)
}

/// Returns the latest of the commits that may hold hand edits.
fn latest_by_hand(
    project: &Project,
    mut commits: Vec<Commit>,
    confirmer: Option<&mut Confirmer>,
) -> Result<Vec<Commit>> {
    let Some(confirmer) = confirmer else {
        commits.retain(|commit| commit.trailer(Trailer::Role).is_none());
        commits.truncate(HAND_EDITS_SEARCHED);
        return Ok(commits);
    };
    commits.retain(|commit| may_hold_hand_edits(commit, Some(confirmer.is_listed(commit))));
    let mut by_hand = Vec::new();
    for page in commits.chunks(FILTERED_PAGE) {
        let claiming = page.iter().filter(|commit| claims_helmroom(commit));
        let changes = project.repository.changes_of(claiming.map(|commit| &commit.id))?;
        for commit in page {
            let own = changes.get(&commit.id).map_or(&[][..], Vec::as_slice);
            if may_hold_hand_edits(commit, confirmer.confirm(commit, own)?) {
                by_hand.push(commit.clone());
            }
            if by_hand.len() == HAND_EDITS_SEARCHED {
                return Ok(by_hand);
            }
        }
    }
    Ok(by_hand)
}

impl TimelineFilter {
    fn admits(&self, entry: &TimelineEntry) -> bool {
        let roles = || entry.role.iter().chain(entry.events.iter().filter_map(|event| event.role.as_ref()));
        self.task.as_ref().is_none_or(|task| entry.tasks.iter().any(|id| id.is(task.as_str())))
            && self.role.as_ref().is_none_or(|role| {
                roles().take(if entry.role.is_some() { 1 } else { usize::MAX }).any(|by| by.is(role))
            })
    }
}

fn events_of(past: &mut PastBoards, commit: &Commit) -> Vec<Event> {
    let is_change = commit.trailer(Trailer::Action) != Some(MOVE_ACTION);
    let Some(after) = is_change.then(|| past.at(&commit.id)).flatten() else { return Vec::new() };
    let Some(before) = commit.parents.first().and_then(|parent| past.at(parent)) else {
        return after
            .tasks
            .iter()
            .map(|task| Event { to: Some(task.state), ..Event::about(events::EventKind::Added, task) })
            .collect();
    };
    let [stopped, now_stopped] =
        [&before, &after].map(|board| board.stops.iter().map(|stop| stop.role.clone()).collect());
    let mut events = events::stop_events(&stopped, &now_stopped);
    events.extend(events::between_boards(&before, &after));
    for task in events.iter_mut().filter_map(|event| event.task.as_mut()) {
        *task = commit.renumbered.id(task);
    }
    events
}

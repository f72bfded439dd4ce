//! The facts that the ledger takes as the PM's own when a board is first opened, and on acceptance.

use crate::commit_id;
use crate::git::{Commit, ObjectId};
use crate::logging::LogFailure;
use crate::rules::Action;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Project;
use super::checkout::CommitTree;
use crate::board::{Board, Location, RepoPath, Role, State, Task, Tree};
use crate::config::Config;
use crate::error::Result;
use crate::git::{LogQuery, Objects, Trailer};
use crate::rules::ledger_state::{AcceptedRole, Fact, LedgerState, new_task_files, vouch_for};
use crate::rules::{CONFIG_FILE, INCLUDE_FILE, PathSet, Rights};
use crate::store::{Ledger, Record};

impl Project {
    /// Returns the ledger, with a baseline pinned if this board has none yet. Pointing the configuration at
    /// another board pins nothing until the PM accepts that.
    pub fn ledger(&self, tree: &dyn Tree, board: &Board, config: &Config) -> Result<Arc<Ledger>> {
        let mut ledger = self.store.read_ledger()?;
        let path = &board.location.path;
        let is_redirected = || {
            let accepted = Config::parse(ledger.ledger_state(path).config.as_deref()).unwrap_or_default();
            !ledger.is_empty() && config.board().as_ref() == Some(path) && config.board() != accepted.board()
        };
        if !ledger.has_baseline(path) && ledger.damage().is_none() && !is_redirected() {
            // Another file that looks like a board must not replace a deleted board without the PM's consent.
            self.check_board_is_there(&ledger)?;
            let facts = self.baseline_at_head(&board.location).unwrap_or_else(|| baseline_facts(tree, board));
            let baseline = Record::baseline(&board.location.path, facts);
            // Where the git directory is read-only, the baseline lasts for this reading.
            if self.repository.is_bare || self.store.append(&baseline).or_log("pin the baseline").is_none() {
                ledger = ledger.with_baseline(&baseline).into();
            } else {
                ledger = self.store.read_ledger()?;
            }
        }
        Ok(ledger)
    }

    /// Returns `None` for a board that has never been committed, whose current text is then the baseline.
    fn baseline_at_head(&self, location: &Location) -> Option<Vec<Fact>> {
        let head = CommitTree::new(
            Rc::new(Objects::open(&self.repository).or_log("read git's objects")?),
            self.repository.head()?,
        );
        let checkout = self.checkout();
        let is_committed = matches!(head.read(&CONFIG_FILE.into()), Ok(Some(_)));
        let config_tree: &dyn Tree = if is_committed { &head } else { &checkout };
        // A broken configuration accepts nothing, and is reported when the checkout's is read.
        let (config, text) = Config::read(config_tree).unwrap_or_default();
        let read = |tree: &dyn Tree| {
            Board::read(tree, &location.in_version(tree).ok()?, &config.reading_rules()).ok()
        };
        let board = read(&self.tree_at(&self.board_head()?).ok()?).or_else(|| read(&head))?;
        let approved = board.tasks.iter().filter(|task| task.state == State::Approved);
        let approvals = approved.filter_map(|task| {
            let seen = self.approval_in_history(task).or_log("read an approval from the history")??;
            Some(Fact::Approved(task.id.clone(), seen.iter().map(ObjectId::to_string).collect()))
        });
        Some(board_facts(&board).chain(approvals).chain(config_facts(&head, &config, text)).collect())
    }

    /// Returns the commits that were seen, if helmroom's latest move of the task was an approval, as
    /// in another clone. The trailer is not believed: it only narrows what the PM accepts here.
    pub fn approval_in_history(&self, task: &Task) -> Result<Option<Vec<ObjectId>>> {
        use Action::{Approve, Claim, Reject, Reopen, Return, Set, Submit, Undo};
        let containing = vec![Trailer::Task.line(&task.id)];
        let commits = self.board_log(&LogQuery { containing, ..LogQuery::default() })?;
        let is = |commit: &Commit, action: Action| commit.trailer(Trailer::Action) == Some(&action.key());
        let is_move = |commit: &&Commit| {
            commit.trailer(Trailer::Task) == Some(task.id.as_str())
                && [Approve, Claim, Reject, Reopen, Return, Set, Submit, Undo]
                    .into_iter()
                    .any(|action| is(commit, action))
        };
        Ok(commits.iter().find(is_move).and_then(|latest| {
            if latest.trailer(Trailer::Commits).is_none() && !is(latest, Approve) {
                return None;
            }
            let seen = latest.trailers(Trailer::Commits).flat_map(str::split_whitespace);
            Some(seen.filter(|word| commit_id::is_hex(word)).map(ObjectId::from).collect())
        }))
    }
}

/// Returns the facts that record the current board and configuration as accepted by the PM.
pub fn baseline_facts(tree: &dyn Tree, board: &Board) -> Vec<Fact> {
    let (config, text) = Config::read(tree).unwrap_or_default();
    board_facts(board).chain(config_facts(tree, &config, text)).collect()
}

fn board_facts(board: &Board) -> impl Iterator<Item = Fact> {
    let is_recorded = |task: &&crate::board::Task| !task.id_is_generated || task.state.is_pm_only();
    let roles = board.roles.iter().map(|role| role_fact(board, role));
    // The tasks are reversed, so that the first of two tasks with one ID wins.
    let tasks = board.tasks.iter().rev().filter(is_recorded).flat_map(vouch_for);
    tasks.chain(new_task_files(board, &LedgerState::default())).chain(roles).chain([stops_fact(board)])
}

pub fn stops_fact(board: &Board) -> Fact {
    Fact::Stops(board.stops.iter().map(|stop| stop.role.clone()).collect())
}

pub fn role_fact(board: &Board, role: &Role) -> Fact {
    let card =
        role.card.as_ref().and_then(|card| Some((card.file.clone(), board.text(&card.file)?.to_string())));
    Fact::Role(role.name.clone(), Some(AcceptedRole { rights: Rights::of(role), card }))
}

pub fn config_facts(tree: &dyn Tree, config: &Config, text: Option<Arc<str>>) -> [Fact; 2] {
    [Fact::Config(text.as_deref().map(str::to_owned)), Fact::Frozen(frozen_texts(tree, config))]
}

/// Returns the text files that `frozen` names, in folders and through globs too, and `.worktreeinclude`.
pub fn frozen_texts(tree: &dyn Tree, config: &Config) -> BTreeMap<RepoPath, String> {
    const MOST_PATHS: usize = 10_000;
    let frozen = PathSet::new(config.frozen());
    let mut pending: Vec<RepoPath> = frozen.roots().collect();
    let mut texts =
        BTreeMap::from_iter(include_text(tree).map(|text| (INCLUDE_FILE.into(), text.to_string())));
    for _ in 0..MOST_PATHS {
        let Some(path) = pending.pop() else { break };
        match frozen.contains(&path).then(|| tree.read(&path)) {
            Some(Ok(Some(text))) => _ = texts.insert(path, text.to_string()),
            _ => pending.extend(tree.entries(&path).iter().map(|entry| path.join(&entry.name))),
        }
    }
    texts
}

/// A `.worktreeinclude` that cannot be read names nothing, and each run says that it differs from the target's.
pub fn include_text(tree: &dyn Tree) -> Option<Arc<str>> {
    tree.read(&INCLUDE_FILE.into()).ok().flatten()
}

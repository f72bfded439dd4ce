//! Reads commits, and walks short stretches of history.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use git2::Oid;
use jiff::Timestamp;

use super::{Direct, id_of, oid};
use crate::board::Renumbering;
use crate::git::renumbered::ALL_NOTES;
use crate::git::{Commit, LogQuery, ObjectId};

/// git is quicker than git2 at reading more commits than this.
const MOST_READ: usize = 150;
const NODES_KEPT: usize = 10_000;

/// These flags say from which side a walk has reached a commit.
const FROM_ONE: u8 = 1;
const FROM_OTHER: u8 = 2;
const BELOW_COMMON: u8 = 4;

struct Node {
    time: i64,
    parents: Vec<Oid>,
}

impl Direct {
    /// A commit's ID fixes its time and its parents, so they are kept for as long as the process runs.
    fn node(&self, id: Oid, reads_left: &mut usize) -> Option<Arc<Node>> {
        static KEPT: LazyLock<Mutex<HashMap<Oid, Arc<Node>>>> = LazyLock::new(Mutex::default);
        let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(node) = kept().get(&id) {
            return Some(node.clone());
        }
        *reads_left = reads_left.checked_sub(1)?;
        let commit = self.git.find_commit(id).ok()?;
        let node = Arc::new(Node { time: commit.time().seconds(), parents: commit.parent_ids().collect() });
        let mut kept = kept();
        if kept.len() >= NODES_KEPT {
            kept.clear();
        }
        kept.insert(id, node.clone());
        Some(node)
    }

    /// Returns all the best common ancestors. Where clocks were wrong, it may add ancestors of those.
    fn common_ancestors(&self, one: Oid, other: Oid) -> Option<Vec<Oid>> {
        let objects = self.git.odb().ok()?;
        if !objects.exists(one) || !objects.exists(other) {
            return None;
        }
        let (mut flags, mut queue) = (HashMap::<Oid, u8>::new(), BinaryHeap::new());
        let (mut reached, mut found) = (vec![(one, FROM_ONE), (other, FROM_OTHER)], Vec::new());
        let (mut reads_left, mut turn) = (MOST_READ, 0);
        loop {
            for (id, new) in reached.drain(..) {
                let known = flags.entry(id).or_default();
                if *known & new != new {
                    *known |= new;
                    turn += 1;
                    queue.push((self.node(id, &mut reads_left)?.time, Reverse(turn), id));
                }
            }
            if queue.iter().all(|(.., id)| flags[id] & BELOW_COMMON != 0) {
                found.retain(|id| flags[id] & BELOW_COMMON == 0);
                return Some(found);
            }
            let (.., id) = queue.pop()?;
            let mut passed_on = flags[&id];
            if passed_on == FROM_ONE | FROM_OTHER {
                passed_on |= BELOW_COMMON;
                if !found.contains(&id) {
                    found.push(id);
                }
            }
            reached.extend(self.node(id, &mut reads_left)?.parents.iter().map(|parent| (*parent, passed_on)));
        }
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<ObjectId> {
        let [only] = self.common_ancestors(oid(one)?, oid(other)?)?[..] else { return None };
        Some(id_of(only))
    }

    pub fn contains(&self, tip: &ObjectId, commit: &ObjectId) -> Option<bool> {
        let commit = oid(commit.as_str())?;
        Some(self.common_ancestors(oid(tip.as_str())?, commit)?.contains(&commit))
    }

    /// Answers only where one commit at most is lacking, so that no order has to be found.
    pub fn lacking_from(&self, tip: &ObjectId, ids: &[&ObjectId]) -> Option<Vec<ObjectId>> {
        let mut lacking = Vec::new();
        for id in Some(ids).filter(|ids| ids.len() <= 8)? {
            if !self.contains(tip, id)? {
                lacking.push((*id).clone());
            }
        }
        (lacking.len() <= 1).then_some(lacking)
    }

    pub fn commits_beyond(&self, other: &ObjectId, tips: &[&ObjectId]) -> Option<Vec<Commit>> {
        let mut pending: Vec<Oid> = tips.iter().map(|tip| oid(tip.as_str())).collect::<Option<_>>()?;
        let (mut seen, mut beyond, mut reads_left) = (HashSet::new(), Vec::new(), MOST_READ);
        while let Some(id) = pending.pop() {
            if seen.len() + pending.len() > MOST_READ {
                return None;
            }
            if seen.insert(id) && !self.contains(other, &id_of(id))? {
                pending.extend(&self.node(id, &mut reads_left)?.parents);
                beyond.push(id_of(id));
            }
        }
        self.commits(&beyond)
    }

    pub fn commits(&self, ids: &[ObjectId]) -> Option<Vec<Commit>> {
        if ids.len() > MOST_READ || self.has_refs(ALL_NOTES)? {
            return None;
        }
        let is_first = |(at, id): &(usize, &ObjectId)| !ids[..*at].contains(id);
        ids.iter().enumerate().filter(is_first).map(|(_, id)| self.commit(oid(id.as_str())?)).collect()
    }

    /// Answers only for a range that holds no merge.
    pub fn log(&self, query: &LogQuery) -> Option<Vec<Commit>> {
        let (from, to) = match &query.revisions[..] {
            _ if !query.containing.is_empty() || query.invert => return None,
            [range] => range.split_once("..")?,
            [to, from] => (from.strip_prefix('^')?, to.as_str()),
            _ => return None,
        };
        let (base, mut next) = (oid(self.merge_base(from, to)?.as_str())?, oid(to)?);
        let (mut ids, mut reads_left) = (Vec::new(), MOST_READ);
        while next != base {
            let [parent] = self.node(next, &mut reads_left)?.parents[..] else { return None };
            ids.push((next, parent));
            next = parent;
        }
        let paths: Vec<_> = query.paths.iter().filter(|path| !path.is_root()).collect();
        if ids.len() > MOST_READ {
            return None;
        }
        let mut selected = Vec::new();
        for (id, parent) in ids {
            if paths.is_empty() || self.differs_in(parent, id, &paths)? {
                selected.push(id_of(id));
            }
        }
        selected.truncate(query.limit.unwrap_or(usize::MAX));
        self.commits(&selected)
    }

    fn commit(&self, id: Oid) -> Option<Commit> {
        let commit = self.git.find_commit(id).ok()?;
        let header =
            str::from_utf8(commit.raw_header_bytes()).ok().filter(|it| !it.contains("\nencoding "))?;
        // git2 would trim the name's punctuation.
        let author = header.lines().find_map(|line| line.strip_prefix("author "))?.split_once('<')?.0;
        Some(Commit {
            id: id_of(id),
            parents: commit.parent_ids().map(id_of).collect(),
            author: author.trim_end().to_owned(),
            time: Timestamp::from_second(commit.time().seconds()).ok()?,
            authored: Timestamp::from_second(commit.author().when().seconds()).ok()?,
            message: str::from_utf8(commit.message_raw_bytes()).ok()?.to_owned(),
            renumbered: Renumbering::default(),
        })
    }

    /// Writes the commit that `git commit-tree` would. `files` is a tree or a commit.
    pub fn write_commit(
        &self,
        files: &ObjectId,
        parents: &[&ObjectId],
        [author, committer]: [&str; 2],
        message: &str,
    ) -> Option<ObjectId> {
        if message.contains('\0') {
            return None;
        }
        let mut text = format!("tree {}\n", self.tree(files)?.id());
        for (at, parent) in parents.iter().enumerate() {
            if !parents[..at].contains(parent) {
                text += &format!("parent {}\n", self.git.find_commit(oid(parent.as_str())?).ok()?.id());
            }
        }
        text += &format!("author {author}\ncommitter {committer}\n\n{message}");
        if !text.ends_with('\n') {
            text.push('\n');
        }
        self.git.odb().ok()?.write(git2::ObjectType::Commit, text.as_bytes()).ok().map(id_of)
    }
}

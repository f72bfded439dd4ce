//! Lets a commit that names a task by an ID that it has since lost count for that task.
//!
//! The merge that renumbers a task says so in trailers, which reach every clone. Each clone turns those
//! into git notes that hold the messages with the new IDs, and `git log` reads and searches them.

use jiff::SignedDuration;

use super::{Commit, LogQuery, ObjectId, Repository, Trailer};
use crate::board::Renumbering;
use crate::commit_id;
use crate::error::Result;

const NOTES: &str = "refs/notes/helmroom/renumbered";
pub(super) const ALL_NOTES: &str = "refs/notes/helmroom/*";
/// With a pattern, git does not warn where there are no notes.
pub(super) const SHOW_NOTES: [&str; 2] = ["--no-notes", "--notes=refs/notes/helmroom/*"];
/// This stands between a commit's message and its note.
const BEFORE_NOTE: char = '\u{1}';
/// The trailers of this commit and all before it have been turned into notes.
const NOTED_REF: &str = "refs/helmroom/renumbered-until";
/// A task's branch is pushed after the board, or never. Its commits are looked for this long.
const COMMITS_AWAITED: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Returns the trailers for a merge whose first parent's side was renumbered, and with it `other_commits`.
pub fn renumbering_trailers(ids: &Renumbering, other_commits: &[ObjectId]) -> Vec<String> {
    let pairs = ids.0.iter().map(|(old, new)| Trailer::Renumbered.line(format!("{old} {new}")));
    pairs.chain(other_commits.iter().map(|commit| Trailer::Commits.line(commit))).collect()
}

/// Splits a message and its note into the message that counts, and the IDs that were replaced in it.
pub(super) fn as_renumbered(text: &str) -> (String, Renumbering) {
    let (message, note) = text.rsplit_once(BEFORE_NOTE).unwrap_or((text, ""));
    let noted =
        note.split_once('\n').and_then(|(ids, message)| Some((message, serde_json::from_str(ids).ok()?)));
    let (message, ids) = noted.unwrap_or((message, Renumbering::default()));
    (message.to_owned(), ids)
}

impl Repository {
    /// Returns what the reflog says was committed in this checkout. Without a reflog that is nothing.
    pub fn commits_made_here(&self) -> Vec<ObjectId> {
        let log =
            self.git().args(["log", "--walk-reflogs", "--grep-reflog=^commit", "--format=%H", "HEAD", "--"]);
        log.answer().unwrap_or_default().lines().map(ObjectId::from).collect()
    }

    /// Tells whether an old commit may be read with another message than it has. In doubt, the answer is yes.
    pub fn has_renumbered_commits(&self) -> bool {
        self.direct_for_refs().and_then(|direct| direct.has_refs(ALL_NOTES)) != Some(false)
    }

    /// Notes what the merges up to `tip` have renumbered. Doing it again changes nothing.
    pub fn note_renumbered_commits(&self, tip: &ObjectId) -> Result<()> {
        let noted = self.resolve(NOTED_REF);
        if noted.as_ref() == Some(tip) {
            return Ok(());
        }
        let range = noted.map_or_else(|| LogQuery::up_to(tip), |noted| LogQuery::between(&noted, tip));
        let containing = vec![Trailer::Renumbered.prefix().to_owned()];
        let mut is_complete = true;
        for merge in self.log(&LogQuery { containing, ..range })?.iter().rev() {
            let [ours, theirs] = &merge.parents[..] else { continue };
            let pairs = merge.trailers(Trailer::Renumbered).filter_map(|pair| pair.split_once(' '));
            let ids = Renumbering(pairs.map(|(old, new)| (old.into(), new.into())).collect());
            let others: Vec<ObjectId> = merge
                .trailers(Trailer::Commits)
                .filter(|word| commit_id::is_hex(word))
                .map(ObjectId::from)
                .collect();
            let here = self.commits(&others)?;
            is_complete &=
                here.len() == others.len() || self.now().duration_since(merge.time) > COMMITS_AWAITED;
            for commit in self.log(&LogQuery::between(theirs, ours))?.into_iter().chain(here) {
                self.note(&commit, &ids)?;
            }
        }
        if is_complete { self.set_ref(NOTED_REF, tip) } else { Ok(()) }
    }

    /// A hand edit need not name the tasks that it changes, and is noted all the same. An earlier merge's
    /// trailers have to stay as they are.
    fn note(&self, commit: &Commit, ids: &Renumbering) -> Result<()> {
        let message = renumbered_message(&commit.message, ids).replace(BEFORE_NOTE, "");
        let all = commit.renumbered.then(ids);
        let is_unaffected = message == commit.message && commit.trailer(Trailer::Role).is_some();
        if is_unaffected || all == commit.renumbered || commit.trailer(Trailer::Renumbered).is_some() {
            return Ok(());
        }
        let note = format!("{}\n{message}", serde_json::json!(all));
        let add = ["notes", "--ref", NOTES, "add", "--force", "--file", "-", commit.id.as_str()];
        self.git().identity("helmroom", self.now()).args(add).input(note).bytes().map(drop)
    }
}

fn renumbered_message(message: &str, ids: &Renumbering) -> String {
    let line = |line: &str| match Trailer::Task.value_in(line) {
        // Here even a bare number is an ID.
        Some(id) => Trailer::Task.line(ids.id(&id.into())) + "\n",
        None => ids.text(line) + "\n",
    };
    message.lines().map(line).collect()
}

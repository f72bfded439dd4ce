//! Merges two versions of a board that grew from one, with no conflict markers and no lost words.
//!
//! The texts are merged first, with each task's lines as one unit, so that bytes that nobody changed
//! stay. The result is then read back, and the editor puts right each task that does not read as it should.

mod align;
mod card;
mod files;
mod page;
mod renumber;
mod repair;
mod state;
mod version;
mod wanted;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use renumber::Renumbering;
pub use state::{JoinedState, state_kept};

use super::{Board, RepoPath, RoleName, TaskId, Tree};
use files::Grain;
use version::Version;
use wanted::Wanted;

/// One thing in each of the three versions. Ours is not yet pushed, and theirs is.
#[derive(Clone, Copy, Debug)]
pub struct Versions<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

#[derive(Clone, Debug, Default)]
pub struct MergedBoard {
    /// Holds each of the board's files that either side or the merge changed. A deleted one has no text.
    pub files: BTreeMap<RepoPath, Option<Arc<str>>>,
    pub renumbered: Renumbering,
    pub moved_by_both: Vec<(TaskId, JoinedState)>,
}

/// Merges the versions of the board that `like` is a reading of.
///
/// `new_stops` are the stops that either side has set since the base, with `None` for the team's. One
/// that was lifted and set again leaves no trace in the texts.
pub fn merge(like: &Board, trees: Versions<&dyn Tree>, new_stops: &[Option<RoleName>]) -> MergedBoard {
    let mut versions = Version::read_all(like, trees);
    let renumbered = renumber::make_room(&mut versions);
    let wanted = Wanted::of(&versions);
    let attempt = |grain: Grain| {
        let mut result = versions.theirs.with_files(files::merge(&versions, &wanted, grain));
        repair::repair(&mut result, &versions, &wanted, new_stops);
        result
    };
    let sound = [Grain::Line, Grain::Task]
        .into_iter()
        .map(attempt)
        .find(|result| wanted.is_met_by(result, &versions));
    let mut files = sound.unwrap_or_else(|| attempt(Grain::File)).files.edited;
    // A file that got another name with its task has to leave our side too.
    for file in versions.ours.files.edited.keys() {
        files.entry(file.clone()).or_insert_with(|| versions.theirs.text(file));
    }
    MergedBoard { files, renumbered, moved_by_both: wanted.moved_by_both() }
}

impl<T> Versions<T> {
    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Versions<U> {
        Versions { base: convert(self.base), ours: convert(self.ours), theirs: convert(self.theirs) }
    }

    fn each<'a, U>(&'a self, convert: impl FnMut(&'a T) -> U) -> Versions<U> {
        Versions { base: &self.base, ours: &self.ours, theirs: &self.theirs }.map(convert)
    }

    fn all(&self) -> [&T; 3] {
        [&self.theirs, &self.ours, &self.base]
    }
}

impl<T: PartialEq> Versions<T> {
    fn is_conflict(&self) -> bool {
        self.ours != self.base && self.theirs != self.base && self.ours != self.theirs
    }

    /// Returns the version that was changed, or theirs if both were.
    fn pick(self) -> T {
        if self.theirs == self.base { self.ours } else { self.theirs }
    }
}

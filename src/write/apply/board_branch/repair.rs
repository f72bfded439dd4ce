//! Works out what the board's files in the checkout should hold.
//!
//! Git deletes and overwrites them: in a pull, a switch to a branch that tracks old copies, or `git clean`.
//! The board's branch can also move without them. Anything else that differs is an edit by hand, and stays.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use similar::TextDiff;

use crate::board::{FilePatch, Patch, RepoPath, Scope, Texts, Tree};
use crate::error::Result;
use crate::git::{self, LogQuery, ObjectId};
use crate::project::Project;
use crate::store::{BoardBranch, FilesCommit, SeenEdit};

type Text = Arc<str>;

pub struct Repair {
    pub patch: Patch,
    /// These texts are replaced although no commit has them.
    pub set_aside: Vec<(RepoPath, Text)>,
    /// This is what to store afterwards, if it has changed.
    pub branch: Option<BoardBranch>,
    /// The files follow the branch to this commit.
    pub followed: Option<ObjectId>,
}

/// The versions of the board's files that a repair compares.
#[derive(Default)]
struct Versions {
    /// These are in the checkout, and become what it should hold.
    now: Texts,
    /// These are what helmroom last wrote.
    written: Texts,
    /// These are the old copies that HEAD has.
    tracked: Texts,
    set_aside: Vec<(RepoPath, Text)>,
}

impl Repair {
    /// Only a holder of the commit lock may follow the branch, since it could otherwise be moving.
    pub fn work_out(project: &Project, old: &BoardBranch, may_follow: bool) -> Result<Self> {
        let (repository, outbox) = (&project.repository, project.store.outbox());
        // A change that is committed meanwhile is then found twice rather than missed. One that cannot be read is
        // reported when its turn to be committed comes.
        let waiting: Vec<Patch> =
            outbox.waiting().iter().filter_map(|id| Some(outbox.pending(id).ok()?.patch)).collect();
        let (head, tip) = (repository.head_position(), repository.branch_tip(&old.name));
        let at = files_commit(project, tip.as_ref());
        let followed = tip.filter(|tip| may_follow && Some(tip) != at.as_ref());
        let arriving = followed.as_ref().map(|tip| project.tree_at(tip)).transpose()?;
        let scope = arriving
            .iter()
            .filter_map(|tree| project.scope_in(tree))
            .fold(old.scope.clone(), Scope::joined_with);
        let (checkout, committed) = (project.checkout(), texts_at(project, &scope, at.as_ref())?);
        let found = scope.texts(&checkout);
        let mut versions = Versions {
            now: found.clone(),
            written: with_changes(project, committed.clone(), &waiting, &scope),
            tracked: texts_at(project, &scope, head.commit.as_ref())?,
            set_aside: Vec::new(),
        };
        let checked_out = LazyCell::new(|| repository.files_checked_out(&old.head, &head));
        let was_removed = |file: &RepoPath| {
            let last = |at| LogQuery { paths: vec![file.clone()], limit: Some(1), ..LogQuery::up_to(at) };
            at.iter().any(|at| repository.log(&last(at)).is_ok_and(|commits| !commits.is_empty()))
        };
        versions.undo_git(&old.edits, &|file| checked_out.contains(file), &was_removed);
        if let Some((tree, tip)) = arriving.as_ref().zip(followed.as_ref()) {
            // A branch that somebody else made may lack cards that it was never meant to remove.
            let is_continued = at.as_ref().is_some_and(|at| repository.merge_base(at, tip).is_some());
            versions
                .follow(&committed, &scope.texts(tree), &|file| is_continued || scope.holds_as_task(file));
        }
        // A file that cannot be read is left as it is.
        let is_known = |file: &&RepoPath| found.contains_key(*file) || checkout.read(file) == Ok(None);
        let patch = patch_between(&found, &versions.now, is_known);
        let new = BoardBranch { name: old.name.clone(), scope, head, edits: versions.edits(&old.edits) };
        Ok(Self { patch, set_aside: versions.set_aside, branch: (new != *old).then_some(new), followed })
    }

    /// Makes the changes from `old` to `new` in the texts `found`, and returns the result too.
    pub fn taking_in(found: &Texts, old: &Texts, new: &Texts) -> (Self, Texts) {
        let mut versions = Versions { now: found.clone(), ..Versions::default() };
        versions.follow(old, new, &|_| true);
        let (patch, set_aside) = (patch_between(found, &versions.now, |_| true), versions.set_aside);
        (Self { patch, set_aside, branch: None, followed: None }, versions.now)
    }

    pub fn is_idle(&self) -> bool {
        self.patch.is_empty() && self.branch.is_none() && self.followed.is_none()
    }
}

impl Versions {
    /// Puts back what git has deleted, or replaced by an old copy.
    fn undo_git(
        &mut self,
        edits: &BTreeMap<RepoPath, SeenEdit>,
        was_checked_out: &dyn Fn(&RepoPath) -> bool,
        was_removed: &dyn Fn(&RepoPath) -> bool,
    ) {
        let is_cleaned = self.now.keys().all(|file| self.tracked.contains_key(file));
        for file in files_of([&self.now, &self.written]).into_iter().chain(edits.keys().cloned()) {
            let (now, written, tracked) =
                (self.now.get(&file), self.written.get(&file), self.tracked.get(&file));
            let edited =
                edits.get(&file).filter(|edit| edit.base == digest_of(written)).map(|edit| &edit.text);
            let last = edited.or(written);
            let restored = match (now, tracked) {
                _ if is_same(now, last) => continue,
                (None, _) if (is_cleaned && tracked.is_none()) || was_checked_out(&file) => last.cloned(),
                // The PM may have taken an edit back.
                _ if is_same(now, written) && !was_checked_out(&file) => continue,
                (Some(_), _) if is_same(now, tracked) && (last.is_some() || was_removed(&file)) => {
                    last.cloned()
                }
                (Some(now), Some(old))
                    if last.is_some_and(|last| was_checked_out(&file) && is_edit_of(now, old, last)) =>
                {
                    merged(&file, [Some(old), Some(now), last], &mut self.set_aside)
                }
                _ => continue,
            };
            put(&mut self.now, &file, restored);
        }
    }

    /// Makes the changes from `old` to `new`.
    fn follow(&mut self, old: &Texts, new: &Texts, may_remove: &dyn Fn(&RepoPath) -> bool) {
        for file in files_of([old, new]) {
            let (base, theirs) = (old.get(&file), new.get(&file));
            if !is_same(base, theirs) && (theirs.is_some() || may_remove(&file)) {
                let text = merged(&file, [base, self.now.get(&file), theirs], &mut self.set_aside);
                put(&mut self.now, &file, text);
                put(&mut self.written, &file, theirs.cloned());
            }
        }
    }

    /// Returns the edits by hand. A file that is empty or gone may be in the middle of a save or a switch.
    fn edits(&self, earlier: &BTreeMap<RepoPath, SeenEdit>) -> BTreeMap<RepoPath, SeenEdit> {
        let mut edits = earlier.clone();
        edits.retain(|file, edit| {
            edit.base == digest_of(self.written.get(file)) && self.written.contains_key(file)
        });
        for (file, text) in self.now.iter().filter(|(_, text)| !text.is_empty()) {
            let written = self.written.get(file);
            if is_same(Some(text), written) {
                edits.remove(file);
            } else {
                edits.insert(file.clone(), SeenEdit { base: digest_of(written), text: text.clone() });
            }
        }
        edits
    }
}

/// Returns the commit whose content the checkout's files have.
pub fn files_commit(project: &Project, tip: Option<&ObjectId>) -> Option<ObjectId> {
    let Some(FilesCommit { commit, earlier }) = project.store.files_commit() else { return tip.cloned() };
    let has_arrived = || tip.is_none_or(|tip| *tip == commit || project.repository.contains(tip, &commit));
    Some(earlier.filter(|_| !has_arrived()).unwrap_or(commit))
}

pub fn texts_at(project: &Project, scope: &Scope, commit: Option<&ObjectId>) -> Result<Texts> {
    commit.map_or(Ok(Texts::new()), |commit| Ok(scope.texts(&project.tree_at(commit)?)))
}

/// Git may have changed the line ends.
pub fn is_same(one: Option<&Text>, other: Option<&Text>) -> bool {
    one == other
        || one.zip(other).is_some_and(|(one, other)| one.replace("\r\n", "\n") == other.replace("\r\n", "\n"))
}

fn patch_between(old: &Texts, new: &Texts, is_wanted: impl Fn(&&RepoPath) -> bool) -> Patch {
    let between = |file| FilePatch::between(file, old.get(file).cloned(), new.get(file).map(|text| &**text));
    let files = old.keys().chain(new.keys().filter(|file| !old.contains_key(*file)));
    files.filter(is_wanted).filter_map(between).collect()
}

fn with_changes(project: &Project, mut texts: Texts, changes: &[Patch], scope: &Scope) -> Texts {
    let checkout = project.checkout();
    for file in changes.iter().flatten() {
        for path in file.paths() {
            let text = (file.to.as_ref() == Some(path)).then(|| file.result().into());
            if let Some(real) = Some(checkout.real_name(path)).filter(|real| scope.holds(real)) {
                put(&mut texts, &real, text);
            }
        }
    }
    texts
}

/// Where both sides have changed the same lines, theirs count and ours is set aside.
fn merged(
    file: &RepoPath,
    [base, ours, theirs]: [Option<&Text>; 3],
    set_aside: &mut Vec<(RepoPath, Text)>,
) -> Option<Text> {
    let Some(own) = ours.filter(|_| !is_same(ours, base) && !is_same(ours, theirs)) else {
        return theirs.cloned();
    };
    base.zip(theirs).and_then(|(base, theirs)| git::merge_texts(base, own, theirs)).map(Text::from).or_else(
        || {
            set_aside.push((file.clone(), own.clone()));
            theirs.cloned()
        },
    )
}

/// Tells whether `text` is more like `one` than like `other`.
fn is_edit_of(text: &str, one: &str, other: &str) -> bool {
    TextDiff::from_lines(one, text).ratio() > TextDiff::from_lines(other, text).ratio()
}

fn digest_of(text: Option<&Text>) -> String {
    text.map(|text| git::digest(text)).unwrap_or_default()
}

fn files_of(texts: [&Texts; 2]) -> BTreeSet<RepoPath> {
    texts.into_iter().flat_map(Texts::keys).cloned().collect()
}

fn put(texts: &mut Texts, file: &RepoPath, text: Option<Text>) {
    match text {
        Some(text) => texts.insert(file.clone(), text),
        None => texts.remove(file),
    };
}

//! Finds each file's three versions, wherever a task's move has put them, and merges them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::version::{TaskKey, Version};
use super::wanted::Wanted;
use super::{Versions, page};
use crate::board::card::CardKind;
use crate::board::layout::markdown_stem;
use crate::board::page::PageKind;
use crate::board::{RepoPath, Tree};

/// The smallest part in which both sides' changes are combined as text. Of a part that both changed
/// theirs is taken, and the editor adds ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    Line,
    Task,
    File,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum FileKey {
    Path(RepoPath),
    Task(TaskKey),
}

type File = (RepoPath, Arc<str>);

/// Returns the text of each path that either side changed, or `None` if it is deleted.
pub fn merge(
    versions: &Versions<Version>,
    wanted: &Wanted,
    grain: Grain,
) -> BTreeMap<RepoPath, Option<Arc<str>>> {
    let keyed = keyed_files(versions);
    let keys: BTreeSet<&FileKey> = keyed.all().into_iter().flat_map(BTreeMap::keys).collect();
    let has_revived = wanted.0.values().any(|task| task.is_revived);
    let (mut merged, mut placed) = (BTreeMap::new(), Vec::new());
    for key in keys {
        let files = keyed.each(|files| files.get(key));
        let paths = || files.all().into_iter().flatten().map(|(path, _)| path);
        let is_readable =
            |path: &RepoPath| versions.all().iter().all(|version| version.files.read(path).is_ok());
        if files.ours == files.base && files.theirs == files.base || !paths().all(is_readable) {
            continue;
        }
        merged.extend(paths().map(|path| (path.clone(), None)));
        let task = match key {
            FileKey::Task(key) if !wanted.0.contains_key(key) => continue,
            FileKey::Task(key) => wanted.0.get(key),
            FileKey::Path(_) => None,
        };
        let file = match (files.ours, files.theirs) {
            (Some(ours), Some(theirs)) => {
                let paths = Versions {
                    base: files.base.map(|(path, _)| path),
                    ours: Some(&ours.0),
                    theirs: Some(&theirs.0),
                };
                let texts = files.map(|file| file.map(|(_, text)| text));
                let page = versions.theirs.board.page(&theirs.0);
                let may_lack_task = has_revived && page.is_some_and(|page| page.kind == PageKind::ManyTasks);
                let text = if texts.is_conflict() || may_lack_task {
                    Some(page::merge(versions, files, wanted, grain).into())
                } else {
                    texts.pick().cloned()
                };
                merged_path(paths, task.is_some_and(|task| task.has_our_state)).zip(text)
            }
            // A change outweighs a deletion.
            (one, other) => {
                let is_revived = task.is_some_and(|task| task.is_revived);
                one.or(other).filter(|file| is_revived || Some(*file) != files.base).cloned()
            }
        };
        placed.extend(file.map(|file| (files.theirs.is_none(), file)));
    }
    // Their file keeps a name that both sides gave to different tasks.
    placed.sort_by_key(|(is_only_ours, _)| *is_only_ours);
    for (_, (path, text)) in placed {
        let stem = markdown_stem(path.file_name()).unwrap_or(path.file_name());
        let others = (2..).map(|nth| path.parent().join(&format!("{stem}-{nth}.md")));
        let is_free =
            |path: &RepoPath| merged.get(path).map_or(versions.theirs.text(path).is_none(), Option::is_none);
        let free = [path.clone()].into_iter().chain(others).find(is_free);
        merged.extend(free.map(|path| (path, Some(text))));
    }
    merged
}

/// The folder may be the task's state, and the name its title, so each is merged by itself.
fn merged_path(paths: Versions<Option<&RepoPath>>, has_our_state: bool) -> Option<RepoPath> {
    let folders = paths.map(|path| path.map(RepoPath::parent));
    let folder = if has_our_state && folders.is_conflict() { folders.ours } else { folders.pick() };
    Some(folder?.join(paths.map(|path| path.map(RepoPath::file_name)).pick()?))
}

fn keyed_files(versions: &Versions<Version>) -> Versions<BTreeMap<FileKey, File>> {
    let task_files = |version: &Version| -> HashMap<RepoPath, TaskKey> {
        let own = version.cards().filter(|(_, (_, card))| card.kind == CardKind::File);
        own.map(|(key, (page, _))| (page.file.clone(), key.clone())).collect()
    };
    let known = versions.each(task_files);
    let paths: BTreeSet<RepoPath> = versions.all().into_iter().flat_map(Version::paths).collect();
    versions.each(|version| {
        let (own, mut files) = (task_files(version), BTreeMap::new());
        for path in &paths {
            let Some(text) = version.text(path) else { continue };
            // A file that is no task here is still the same file as the task of that name elsewhere.
            let elsewhere = || known.all().into_iter().find_map(|known| known.get(path));
            let task =
                own.get(path).or_else(|| elsewhere().filter(|key| !own.values().any(|own| own == *key)));
            let key = task.map_or_else(|| FileKey::Path(path.clone()), |key| FileKey::Task(key.clone()));
            files.insert(key, (path.clone(), text));
        }
        files
    })
}

//! Lists the files in a folder of tasks and in its lanes.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};

use super::{listing, task_folder};
use crate::board::vocabulary::Group;
use crate::board::{Problem, ReadError, ReadingRules, RepoPath, Tree, id, limits, stop};

/// All of this follows from the names in the folder, so it stays true while files only change their text.
#[derive(Debug)]
pub struct TaskFiles {
    pub folder: RepoPath,
    /// The files are in natural order of their names, whatever lane each is in.
    pub files: Vec<RepoPath>,
    pub lanes: Vec<String>,
    /// These files lie among the task files, and are no tasks.
    pub companions: HashSet<RepoPath>,
    /// These folders lie too deep to be read.
    deeper: Vec<RepoPath>,
}

impl TaskFiles {
    pub fn list(
        tree: &dyn Tree,
        top: RepoPath,
        board: &RepoPath,
        rules: &ReadingRules,
    ) -> Result<Self, ReadError> {
        let (folders, mut files) = listing(tree, &top);
        let mut lanes: Vec<String> = folders.iter().map(|folder| folder.file_name().to_owned()).collect();
        lanes.retain(|name| !name.starts_with(['.', '_']) && !Group::Example.has(name));
        // ccpm's sub-folders hold progress reports.
        lanes.retain(|name| name != "updates" || !task_folder::is_epic(&top));
        let mut deeper = Vec::new();
        for folder in lanes.iter().map(|name| top.join(name)) {
            let (inner, own) = listing(tree, &folder);
            files.extend(own);
            // What lies in one task's own folder belongs to that task.
            deeper.extend(inner.into_iter().filter(|_| id::of_file(folder.file_name()).is_none()));
        }
        if files.len() > limits::TASK_FILES {
            return Err(ReadError::TooManyFiles { folder: top, limit: limits::TASK_FILES });
        }
        files.retain(|file| file != board && file.file_name() != stop::FILE_NAME);
        let mut companions = task_folder::companions(&files);
        companions.extend(files.iter().filter(|file| rules.ignores_file(file)).cloned());
        let mut named: Vec<(&str, &RepoPath)> = files.iter().map(|file| (file.file_name(), file)).collect();
        named.sort_by(|one, other| natural_order(one.0, other.0).then_with(|| one.1.cmp(other.1)));
        let files = named.into_iter().map(|(_, file)| file.clone()).collect();
        Ok(Self { folder: top, files, lanes, companions, deeper })
    }

    /// Tells whether each of the changed paths is one of these files, and is still there.
    pub fn outlasts(&self, tree: &dyn Tree, changed: &BTreeSet<&str>) -> bool {
        let listed: Vec<_> = self.files.iter().filter(|file| changed.contains(file.as_str())).collect();
        listed.len() == changed.len() && listed.iter().all(|file| matches!(tree.read(file), Ok(Some(_))))
    }

    pub fn folders(&self) -> impl Iterator<Item = RepoPath> {
        self.lanes.iter().map(|name| self.folder.join(name)).chain([self.folder.clone()])
    }

    pub fn problems(&self, tree: &dyn Tree, rules: &ReadingRules) -> Vec<Problem> {
        task_folder::too_deep(tree, self.deeper.clone(), rules)
    }
}

/// Comparing by letter is slow, so it starts at the word or number in which the names differ.
fn natural_order(one: &str, other: &str) -> Ordering {
    let shared = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let start = one[..one.floor_char_boundary(shared)].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let [one, other] = [&one[start..], &other[start..]];
    let number = |name: &str| {
        let digits = &name[..name.bytes().take_while(u8::is_ascii_digit).count()];
        digits.parse::<u64>().ok().filter(|_| !digits.starts_with('0'))
    };
    let by_number = number(one).zip(number(other)).map_or(Ordering::Equal, |(one, other)| one.cmp(&other));
    by_number.then_with(|| natord::compare_ignore_case(one, other))
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn the_short_cut_orders_names_as_a_whole_comparison_does(
            start in "[aB0-2 é-]{0,4}", one in "[aAb0-2 éè.]{0,5}", other in "[aAb0-2 éè.]{0,5}"
        ) {
            let (one, other) = (format!("{start}{one}"), format!("{start}{other}"));
            assert_eq!(super::natural_order(&one, &other), natord::compare_ignore_case(&one, &other));
        }
    }
}

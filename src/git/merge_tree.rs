//! Merges two commits without a checkout, to tell what git brought in from what a merge's author changed.

use git2::{IndexEntry, MergeFileOptions};

use super::{ObjectId, Repository};
use crate::board::RepoPath;
use crate::logging::LogFailure;

/// These bits of an index entry's flags say which side of a conflict it is.
const STAGE_BITS: u16 = 0x3000;
/// Git exits with this status for an option that it does not know.
const WRONG_USAGE: i32 = 129;

impl Repository {
    /// Returns the tree that git makes of merging two commits, with its conflict markers, and the
    /// files that conflict. Returns `None` if git cannot write here.
    pub fn merge_by_git(&self, one: &ObjectId, other: &ObjectId) -> Option<(ObjectId, Vec<RepoPath>)> {
        // Merge drivers are turned off, since reading must run no configured program.
        let settings = self.settings();
        let drivers = settings.iter().filter(|it| it.is_below("merge", &["driver"])).map(|it| &it.key);
        let git = self.git().args(drivers.flat_map(|key| ["-c".to_owned(), format!("{key}=false")]));
        let git = git.args(["-c", "merge.renormalize=false", "merge-tree", "--write-tree"]);
        let git = git.args(["--name-only", "--no-messages", "-z", one.as_str(), other.as_str()]);
        let output = git.output().or_log("run git merge-tree")?;
        // `--write-tree` came with git 2.38.
        if output.status.code() == Some(WRONG_USAGE) {
            return self.merge_by_git2(one, other).or_log("merge two commits in memory");
        }
        let output = String::from_utf8_lossy(&output.stdout);
        let mut names = output.split_terminator('\0');
        Some((names.next()?.into(), names.map(RepoPath::from).collect()))
    }

    fn merge_by_git2(
        &self,
        one: &ObjectId,
        other: &ObjectId,
    ) -> Result<(ObjectId, Vec<RepoPath>), git2::Error> {
        let git = git2::Repository::open_bare(&self.git_dir)?;
        let commit = |id: &ObjectId| git.find_commit(id.as_str().parse()?);
        let mut index = git.merge_commits(&commit(one)?, &commit(other)?, None)?;
        let conflicts = index.conflicts()?.collect::<Result<Vec<_>, _>>()?;
        let mut paths = Vec::new();
        for conflict in conflicts {
            let marked = match (&conflict.our, &conflict.their) {
                (Some(ours), Some(theirs)) => {
                    let mut labels = MergeFileOptions::new();
                    labels.our_label(one.as_str()).their_label(other.as_str());
                    with_markers(&git, conflict.ancestor.as_ref(), [ours, theirs], &mut labels)?
                }
                _ => None,
            };
            for (stage, side) in (1..).zip([&conflict.ancestor, &conflict.our, &conflict.their]) {
                let Some(side) = side else { continue };
                let path = String::from_utf8_lossy(&side.path);
                index.remove(path.as_ref().as_ref(), stage)?;
                paths.push(RepoPath::from(path.as_ref()));
            }
            // As in git, a conflict that markers cannot show leaves the side that still has the file.
            if let Some(kept) = conflict.our.or(conflict.their) {
                let (id, flags) = (marked.unwrap_or(kept.id), kept.flags & !STAGE_BITS);
                index.add(&IndexEntry { id, flags, ..kept })?;
            }
        }
        paths.sort();
        paths.dedup();
        Ok((index.write_tree_to(&git)?.to_string().into(), paths))
    }
}

/// Returns the blob that has both sides between markers, or `None` for files that are not text.
fn with_markers(
    git: &git2::Repository,
    ancestor: Option<&IndexEntry>,
    sides: [&IndexEntry; 2],
    labels: &mut MergeFileOptions,
) -> Result<Option<git2::Oid>, git2::Error> {
    let mut texts: [Vec<u8>; 3] = Default::default();
    for (text, entry) in texts.iter_mut().zip([ancestor, Some(sides[0]), Some(sides[1])]) {
        let Some(entry) = entry else { continue };
        // A submodule's entry names no blob.
        let Some(blob) = git.find_blob(entry.id).ok().filter(|blob| !blob.is_binary()) else {
            return Ok(None);
        };
        *text = blob.content().to_vec();
    }
    let [base, ours, theirs] = texts.each_ref().map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text);
        input
    });
    git.blob(git2::merge_file(&base, &ours, &theirs, Some(labels))?.content()).map(Some)
}

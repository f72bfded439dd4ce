//! Merging in a worktree, with the board kept out of it.

use crate::history::Span;
use std::collections::BTreeSet;
use std::fs;

use crate::board::RepoPath;
use crate::error::{Error, Result};
use crate::git::{Git, ObjectId};
use crate::phrase::phrase;
use crate::project::Snapshot;
use crate::runtime::worktree::Worktree;

/// What the PM has configured for merges by hand must not decide one that nobody watches.
const SETTINGS: [&str; 4] = ["-c", "rerere.enabled=false", "-c", "merge.autoStash=false"];

/// Merges `other` into the worktree and commits nothing. The board's files become those of
/// `board`. Returns the files that conflict.
pub fn begin(
    worktree: &Worktree,
    snapshot: &Snapshot,
    other: &ObjectId,
    board: &ObjectId,
) -> Result<Vec<RepoPath>> {
    let merge = ["merge", "--quiet", "--no-ff", "--no-commit", "--no-squash", "--no-verify-signatures"];
    attempt(worktree, worktree.git().args(SETTINGS).args(merge).args([other.as_str()]), snapshot, board)
}

/// Applies the change of `span` as [`begin`] merges, and brings none of its history.
pub fn apply(
    worktree: &Worktree,
    snapshot: &Snapshot,
    span: &Span,
    board: &ObjectId,
) -> Result<Vec<RepoPath>> {
    let tree = format!("{}^{{tree}}", span.tip);
    let as_one = ["commit-tree", "--no-gpg-sign", &tree, "-p", span.base.as_str(), "-m", "A task's change"];
    let as_one = worktree.git().args(as_one).text()?;
    attempt(
        worktree,
        worktree.git().args(SETTINGS).args(["cherry-pick", "--no-commit", &as_one]),
        snapshot,
        board,
    )
}

/// Commits what is staged. Hooks and signing are for the commit that goes on the target.
pub fn conclude(worktree: &Worktree, message: &str) -> Result<ObjectId> {
    let commit = ["commit", "--quiet", "--allow-empty", "--no-verify", "--no-gpg-sign", "--file=-"];
    worktree.git().args(SETTINGS).args(commit).input(worktree.commit_prefix().apply(message)).bytes()?;
    worktree.tip()
}

/// Runs a merge or a revert, puts the board back, and returns the files that still conflict.
fn attempt(worktree: &Worktree, git: Git, snapshot: &Snapshot, board: &ObjectId) -> Result<Vec<RepoPath>> {
    let output = git.output()?;
    let unmerged = if output.status.success() { Vec::new() } else { conflicts(worktree)? };
    if !output.status.success() && unmerged.is_empty() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let stderr = stderr.trim();
        return Err(Error::failed(phrase!("git cannot merge: {stderr}", "git 无法合并：{stderr}")));
    }
    keep_board(worktree, snapshot, board, &unmerged)?;
    if unmerged.is_empty() { Ok(unmerged) } else { conflicts(worktree) }
}

/// Puts the board's files back as `board` has them, in the index and on disk.
fn keep_board(
    worktree: &Worktree,
    snapshot: &Snapshot,
    board: &ObjectId,
    unmerged: &[RepoPath],
) -> Result<()> {
    let differing = worktree.git().args(["diff-index", "--cached", "--name-only", "-z", board.as_str()]);
    let mut files: BTreeSet<RepoPath> =
        differing.names()?.into_iter().chain(unmerged.iter().cloned()).collect();
    files.retain(|file| snapshot.is_board_file(file));
    if files.is_empty() {
        return Ok(());
    }
    let listing = worktree.git().args(["ls-tree", "-r", "--name-only", "-z", board.as_str()]);
    let there: BTreeSet<RepoPath> = listing.names()?.into_iter().collect();
    let (kept, gone): (Vec<RepoPath>, _) = files.into_iter().partition(|file| there.contains(file));
    let steps: [(&[&str], _); 2] = [
        (&["rm", "--quiet", "--force", "--ignore-unmatch"], gone),
        (&["checkout", "--quiet", board.as_str()], kept),
    ];
    for (command, files) in steps.into_iter().filter(|(_, files)| !files.is_empty()) {
        let files: String = files.iter().map(|file| format!(":(literal){file}\0")).collect();
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        worktree.git().args(command).args(from_input).input(files).bytes()?;
    }
    Ok(())
}

/// Returns the files that git could not merge and that nobody has added since.
pub fn conflicts(worktree: &Worktree) -> Result<Vec<RepoPath>> {
    let stages = worktree.git().args(["ls-files", "--unmerged", "-z"]).text()?;
    let mut files: Vec<RepoPath> =
        stages.split('\0').filter_map(|entry| Some(entry.split_once('\t')?.1.into())).collect();
    files.dedup();
    Ok(files)
}

/// Returns the text of a plain file. A link is not followed, since it may lead out of the worktree.
pub fn text_of(worktree: &Worktree, file: &RepoPath) -> Option<String> {
    let path = worktree.path.join(file.as_str());
    let is_plain = path.is_file() && path.canonicalize().is_ok_and(|real| real == path);
    Some(String::from_utf8_lossy(&fs::read(is_plain.then_some(path)?).ok()?).into_owned())
}

//! Prepares the worktree of a task that conflicts with the target, so that an agent can resolve the conflict.

use super::combine;
use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::running::SUPERVISOR;
use crate::runtime::worktree::Worktree;

/// Begins merging the target into the worktree's branch, and says what the agent now faces.
pub fn bring_target_in(project: &Project, snapshot: &Snapshot, worktree: &Worktree) -> Result<Phrase> {
    let target = history::target_of(project, snapshot)?;
    let (name, branch) = (&target.name, &worktree.branch);
    if !worktree.is_merging() {
        let tip = worktree.tip()?;
        let Some(target) = target.tip.filter(|target| !project.repository.contains(&tip, target)) else {
            return Ok(phrase!(
                "This branch already has all of {name}. Make the check pass.",
                "本分支已包含 {name} 的全部内容。请让检查通过。"
            ));
        };
        worktree.commit_all(&RoleName::from(SUPERVISOR), "Keep the work that was left uncommitted")?;
        // All that is left is what `setup` changed, which may be in the merge's way.
        let begin = || worktree.merging(&target, || combine::begin(worktree, snapshot, &target, &target));
        let conflicts = begin().or_else(|_| worktree.discard_changes().and_then(|()| begin()))?;
        if conflicts.is_empty() {
            combine::conclude(worktree, &format!("Merge {name} into {branch}"))?;
            return Ok(phrase!(
                "{name} was merged into this branch without a conflict. Make the check pass on the result.",
                "{name} 已无冲突地合并到本分支。请让检查在合并结果上通过。"
            ));
        }
    }
    let mut files = [combine::conflicts(worktree)?, unresolved(worktree)?].concat();
    files.sort();
    files.dedup();
    Ok(match listed(files) {
        files if files.is_empty() => phrase!(
            "A merge of {name} into this branch is under way, with no conflict left. Make the check pass.",
            "{name} 正在合并到本分支，冲突已全部解决。请让检查通过。"
        ),
        files => phrase!(
            "A merge of {name} into this branch is under way, and conflicts in {files}. Keep what both sides meant, remove the markers, and make the check pass. To keep a binary or deleted file as it is now, `git add` it and commit the merge.",
            "{name} 正在合并到本分支，以下文件有冲突：{files}。请保留双方的意图，删除冲突标记，并让检查通过。若要让二进制文件或被删除的文件保持现状，请 `git add` 它并提交本次合并。"
        ),
    })
}

/// Returns the files of a merge under way that still hold conflict markers, added or not, and those that can
/// hold none and that nobody has touched.
pub fn unresolved(worktree: &Worktree) -> Result<Vec<RepoPath>> {
    if !worktree.is_merging() {
        return Ok(Vec::new());
    }
    let (ours, theirs) = (ObjectId::from("HEAD"), ObjectId::from("MERGE_HEAD"));
    let differing = ["diff-tree", "-r", "--name-only", "-z", ours.as_str(), theirs.as_str()];
    let mut files = worktree.git().args(differing).names()?;
    files.retain(|file| {
        // A file may show such markers as an example.
        let had = |side: &ObjectId| {
            let text = worktree.git().args(["cat-file", "blob", &format!("{side}:{file}")]).answer();
            count_markers(&text.unwrap_or_default())
        };
        let has = count_markers(&combine::text_of(worktree, file).unwrap_or_default());
        has > 0 && has > had(&ours).max(had(&theirs))
    });
    for file in combine::conflicts(worktree)? {
        // A side that deleted the file has no such stage.
        let blob =
            |stage: u8| worktree.git().args(["cat-file", "blob", &format!(":{stage}:{file}")]).bytes().ok();
        let sides: Vec<Vec<u8>> = [2, 3].into_iter().filter_map(blob).collect();
        let has_no_markers = sides.len() < 2 || sides.iter().any(|side| side.contains(&0));
        let left_by_git = sides.first().map(|side| String::from_utf8_lossy(side).into_owned());
        if has_no_markers && left_by_git.is_some() && combine::text_of(worktree, &file) == left_by_git {
            files.push(file);
        }
    }
    Ok(files)
}

fn count_markers(text: &str) -> usize {
    let is_marker = |line: &&str| {
        let marks = ['<', '>'].map(|mark| line.trim_start_matches(mark));
        marks.iter().any(|rest| line.len() - rest.len() >= 7 && rest.starts_with(' '))
    };
    text.lines().filter(is_marker).count()
}

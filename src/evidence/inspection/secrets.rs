//! Looks for secrets in every commit of the work, since one that is removed again stays in the history.

use std::collections::HashSet;

use super::changed_file::ChangedFile;
use super::secret_rules::{find, may_hold_secret};
use crate::board::RepoPath;
use crate::error::Result;
use crate::evidence::{Warning, WarningKind};
use crate::git::{Commit, FileChange, Objects};
use crate::history::Work;
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::leftovers;

/// `net` is what the work changes as a whole.
pub fn warnings(
    project: &Project,
    objects: &Objects,
    work: &Work,
    net: &[ChangedFile],
) -> Result<Vec<Warning>> {
    let (mut warnings, mut reported) = (Vec::new(), HashSet::<RepoPath>::new());
    // A secret that was in the project before is no news where the work moves it.
    let is_old = |secret: &str| net.iter().any(|file| file.old.contains(secret));
    for step in &work.steps {
        let (commit, short) = (&step.commit, step.commit.id.short());
        let changes = if commit.is_merge() {
            changed_by_merge(project, commit)?
        } else if step.board_files.is_empty() {
            step.code.clone()
        } else {
            project.repository.changes_of([&commit.id])?.into_values().flatten().collect()
        };
        let is_whole_work = net.iter().map(|file| &file.change).eq(&changes);
        let files = if is_whole_work { net } else { &ChangedFile::read_all(objects, &changes) };
        for file in files {
            let path = &file.path;
            let added = if may_hold_secret(&file.new) { with_old_lines_blank(file) } else { String::new() };
            if reported.contains(path) {
                continue;
            }
            let secret = find(path.as_str(), &added).into_iter().find(|secret| {
                let text = &added[secret.bytes.clone()];
                !file.old.contains(text) && !is_old(text)
            });
            let remains = |text: &str| {
                step.board_files.contains(path)
                    || net.iter().any(|it| it.path == *path && it.new.contains(text))
            };
            let message = match secret {
                Some(secret) => {
                    let (rule, line) = (secret.rule, added[..secret.bytes.start].matches('\n').count() + 1);
                    if remains(added[secret.bytes].lines().max_by_key(|line| line.len()).unwrap_or_default())
                    {
                        phrase!(
                            "commit {short} has a secret at {path}:{line} ({rule})",
                            "提交 {short} 在 {path}:{line} 含有密钥（{rule}）"
                        )
                    } else {
                        phrase!(
                            "commit {short} has a secret at {path}:{line} ({rule}); it is gone from the file, but not from the history",
                            "提交 {short} 在 {path}:{line} 含有密钥（{rule}）；文件中已删除，但仍留在历史里"
                        )
                    }
                }
                None if file.is_new() && leftovers::is_private(path) && !file.new.trim().is_empty() => {
                    phrase!(
                        "commit {short} adds {path}, a file for secrets",
                        "提交 {short} 加入了存放密钥的文件 {path}"
                    )
                }
                None => continue,
            };
            warnings.push(Warning::at(WarningKind::Secret, path, message));
            reported.insert(path.clone());
        }
        if let Some(rule) = find("", &commit.message).first().map(|secret| secret.rule) {
            let message = phrase!(
                "the message of commit {short} has a secret ({rule})",
                "提交 {short} 的说明中含有密钥（{rule}）"
            );
            warnings.push(Warning::new(WarningKind::Secret, message));
        }
    }
    Ok(warnings)
}

/// Returns the files that a merge left as neither parent has them, each against the merged side.
fn changed_by_merge(project: &Project, merge: &Commit) -> Result<Vec<FileChange>> {
    let [own, merged, ..] = &merge.parents[..] else { return Ok(Vec::new()) };
    let differing: HashSet<RepoPath> =
        project.repository.changes_between(own, &merge.id)?.iter().map(FileChange::path).collect();
    let mut changes = project.repository.changes_between(merged, &merge.id)?;
    changes.retain(|change| differing.contains(&change.path()));
    Ok(changes)
}

/// The lines keep their numbers. A key's first and last lines are kept, since its body alone matches no rule.
fn with_old_lines_blank(file: &ChangedFile) -> String {
    let added: HashSet<&str> = file.added_lines().collect();
    let is_kept = |line: &str| added.contains(line.trim()) || line.contains("PRIVATE KEY");
    file.new.lines().flat_map(|line| [if is_kept(line) { line } else { "" }, "\n"]).collect()
}

//! Git itself: who commits, whether the key signs unattended, and what the clone lacks.

use super::{Diagnosis, signing};
use crate::git::{Identity, Repository};
use crate::phrase::{Phrase, phrase};
use crate::project::Project;

pub fn examine(project: &Project, version: String) -> Vec<Diagnosis> {
    let repository = &project.repository;
    let usable = Diagnosis::of("git", Identity::of(repository).map(|_| Phrase::verbatim(version)));
    [usable].into_iter().chain(partial_clone(repository)).chain(signing::examine(repository)).collect()
}

fn partial_clone(repository: &Repository) -> Option<Diagnosis> {
    let filters = ["config", "--name-only", "--get-regexp", r"^remote\..*\.partialclonefilter$"];
    let keys = repository.git().args(filters).answer()?;
    let key = keys.lines().next()?;
    Some(Diagnosis::warning(
        "git",
        phrase!(
            "this is a partial clone: a sandbox cannot fetch old files, so an agent's `git blame` and `git log -p` may fail",
            "这是部分克隆：沙箱无法获取旧文件，agent 的 `git blame` 和 `git log -p` 可能失败"
        ),
        phrase!(
            "To fetch them: `git config --unset {key}`, then `git fetch --refetch` (git 2.36 or later).",
            "要获取它们：`git config --unset {key}`，再运行 `git fetch --refetch`（需要 git 2.36 以上）。"
        ),
    ))
}

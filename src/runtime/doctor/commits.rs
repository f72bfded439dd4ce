//! The hooks that helmroom's commits will meet. They are read here, and only a rehearsal runs them.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::{Diagnosis, Health};
use crate::config::Config;
use crate::phrase::phrase;
use crate::project::Project;

const SUBJECT: &str = "hooks";

pub fn examine(project: &Project, config: &Config) -> Vec<Diagnosis> {
    let repository = &project.repository;
    let folder = match repository.hooks_dir() {
        Ok(folder) => folder,
        Err(error) => return vec![Diagnosis::of(SUBJECT, Err(error))],
    };
    let shown = |hook: &Path| hook.strip_prefix(&repository.root).unwrap_or(hook).display().to_string();
    let has_prefix = config.commit_prefix.as_ref().is_some_and(|prefix| !prefix.is_empty());
    let mut found = Vec::new();
    if let Some(hook) = installed(&folder, "commit-msg").filter(|_| !has_prefix).as_deref().map(shown) {
        found.push(Diagnosis::warning(
            SUBJECT,
            phrase!(
                "{hook} may refuse helmroom's subjects, such as \"Approve T1: …\"",
                "{hook} 可能拒绝 helmroom 的提交标题，例如“Approve T1: …”"
            ),
            phrase!(
                "If it wants a type, add `commit_prefix: \"chore: \"` to helmroom.yaml. `doctor --run` tries the hook.",
                "若它要求类型，请在 helmroom.yaml 中加上 `commit_prefix: \"chore: \"`。`doctor --run` 可试运行该钩子。"
            ),
        ));
    }
    // Git's own hooks folder may hold just helmroom's check, which is quick.
    let is_managed = |hook: &PathBuf| {
        std::fs::read_to_string(hook).is_ok_and(|script| {
            folder.ends_with(".husky/_")
                || ["pre_commit", "lefthook", "husky"].iter().any(|tool| script.contains(tool))
        })
    };
    let is_run = config.runs_commit_hooks() && config.board_branch().is_none();
    let slow = installed(&folder, "pre-commit").filter(|hook| is_run && is_managed(hook));
    if let Some(hook) = slow.as_deref().map(shown) {
        let message = phrase!(
            "{hook} runs at each change to the board; `commit_hooks: false` skips it",
            "任务板每次改动都会运行 {hook}；`commit_hooks: false` 可跳过它"
        );
        found.push(Diagnosis::new(SUBJECT, Health::Ok, message));
    }
    found
}

/// Husky installs every hook, and each does something only if the project has a script of its name.
fn installed(folder: &Path, name: &str) -> Option<PathBuf> {
    let hook = Some(folder.join(name)).filter(|hook| access(hook, Access::EXEC_OK).is_ok())?;
    if folder.ends_with(".husky/_") {
        return Some(folder.with_file_name(name)).filter(|script| script.is_file());
    }
    Some(hook)
}

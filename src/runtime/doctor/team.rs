//! What running a team needs: a target with a commit, a check, and a place for worktrees.

use std::path::Path;

use rustix::fs::{Access, access};

use super::Diagnosis;
use crate::error::{Error, Result};
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::worktree;

pub fn examine(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let mut found = vec![Diagnosis::of(CONFIG_FILE, summary(project, snapshot))];
    if snapshot.config.runnable_roles().next().is_none() {
        return found;
    }
    if snapshot.config.check.is_none() {
        found.push(Diagnosis::warning(
            CONFIG_FILE,
            phrase!(
                "there is no `check`, so work is reviewed and merged untested",
                "没有配置 `check`，工作未经测试就会送审和合并"
            ),
            phrase!("Add `check: npm test`, for example.", "例如加上 `check: npm test`。"),
        ));
    }
    found.push(Diagnosis::of("worktrees", writable(&worktree::folder(project, snapshot))));
    found
}

fn summary(project: &Project, snapshot: &Snapshot) -> Result<Phrase> {
    let (count, target) = (snapshot.config.runnable_roles().count(), history::target_of(project, snapshot)?);
    let name = &target.name;
    if count == 0 {
        Ok(phrase!(
            "no role has an agent to start, which watching does not need",
            "没有可启动 agent 的角色；只看板不需要"
        ))
    } else if target.tip.is_none() {
        Err(Error::failed(phrase!(
            "{name} has no commit yet, so agents have nothing to start from",
            "{name} 还没有提交，agent 没有可用的起点"
        ))
        .hint(phrase!(
            "Commit the project: `git add --all && git commit -m Start`.",
            "请先提交项目：`git add --all && git commit -m Start`。"
        )))
    } else {
        Ok(phrase!(
            "roles with an agent: {count}; work is merged into {name}",
            "可启动 {count} 个角色；合并目标是 {name}"
        ))
    }
}

/// Asks the system about the folder, or about the one that it would be made in, and makes nothing.
fn writable(folder: &Path) -> Result<Phrase> {
    let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
    let allowed = if existing.is_dir() {
        access(existing, Access::WRITE_OK | Access::EXEC_OK)
    } else {
        Err(rustix::io::Errno::NOTDIR)
    };
    let (folder, existing) = (folder.display(), existing.display());
    allowed.map(|()| Phrase::verbatim(folder.to_string())).map_err(|why| {
        Error::failed(phrase!(
            "cannot make worktrees in {folder}: {existing}: {why}",
            "无法在 {folder} 中创建工作树：{existing}：{why}"
        ))
        .hint(phrase!(
            "Name a folder that you can write with `worktrees:` in {CONFIG_FILE}.",
            "请在 {CONFIG_FILE} 中用 `worktrees:` 指定一个可写的目录。"
        ))
    })
}

//! Decides whether a role may edit the files that its agent's tool names.

use std::path::{Component, Path, PathBuf};

use crate::board::{RepoPath, RoleName, State, Task};
use crate::git::Repository;
use crate::phrase::{listed, say};
use crate::project::{Project, Snapshot};

/// The system gives up on a path after this many links.
const MOST_LINKS: usize = 40;

/// Returns why the edit is refused. A file outside the repository is none of helmroom's business.
pub fn refusal_of_edits(
    project: &Project,
    snapshot: &Snapshot,
    role: &RoleName,
    paths: &[PathBuf],
) -> Option<String> {
    let language = snapshot.board.language;
    let is_at_work = |task: &&Task| task.state == State::InProgress && task.is_owned_by(role);
    let tasks: Vec<Task> =
        snapshot.board.tasks.iter().filter(is_at_work).map(|task| snapshot.as_granted(task)).collect();
    // Some programs take `..` out of a path before the system follows its links, and others leave that to the system.
    let absolute = paths.iter().filter_map(|path| std::path::absolute(path).ok());
    let real =
        absolute.flat_map(|path| [resolved(&path, MOST_LINKS), resolved(&resolved(&path, 0), MOST_LINKS)]);
    let mut reasons = Vec::new();
    for file in real.filter_map(|path| name_in_repository(&project.repository, &path)) {
        let file = name_on_board(project, snapshot, file);
        let Some(breach) = snapshot.team.breach_on_each(&snapshot.board, role, &tasks, &file) else {
            continue;
        };
        let why = breach.describe();
        let reason = say!(
            language,
            "{role} may not change {file}: {}.",
            "{role} 不能修改 {file}：{}。",
            why.get(language)
        );
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    if reasons.is_empty() {
        return None;
    }
    let owns = listed(snapshot.team.role(role).iter().flat_map(|role| &role.owns));
    reasons.extend((!owns.is_empty()).then(|| say!(language, "You own: {owns}", "可写目录：{owns}")));
    let id = tasks.first().map_or("ID", |task| task.id.as_str());
    reasons.push(say!(
        language,
        "Do not work round this. If the task needs it, ask the PM: `helmroom --as {role} ask {id} -m TEXT`.",
        "不要绕过此限制。任务确有需要时请询问 PM：`helmroom --as {role} ask {id} -m 内容`。"
    ));
    Some(reasons.join("\n"))
}

/// Returns the path without `..`, and with at most this many links followed. Its end need not exist.
fn resolved(path: &Path, mut links_left: usize) -> PathBuf {
    let (mut done, mut rest) = (PathBuf::new(), path.to_owned());
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return done,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => _ = done.pop(),
            Some(part) => done.push(part),
        }
        rest = match done.read_link() {
            Ok(target) if links_left > 0 => {
                links_left -= 1;
                done.pop();
                target.join(parts.as_path())
            }
            _ => parts.as_path().to_owned(),
        };
    }
}

/// A file in one of the repository's linked worktrees has the same name as in its main checkout.
fn name_in_repository(repository: &Repository, path: &Path) -> Option<RepoPath> {
    let is_checkout = |folder: &&Path| {
        let is_linked = || {
            // Anything but a linked worktree or a submodule has no such file.
            let pointer = std::fs::read_to_string(folder.join(".git")).ok()?;
            let git_dir = folder.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
            Some(git_dir.starts_with(repository.common_dir.join("worktrees")))
        };
        *folder == repository.root || is_linked() == Some(true)
    };
    let inner = path.strip_prefix(path.ancestors().skip(1).find(is_checkout)?).ok()?;
    Some(inner.to_string_lossy().as_ref().into())
}

/// The rules know a board that is reached through a link by the link's name.
fn name_on_board(project: &Project, snapshot: &Snapshot, file: RepoPath) -> RepoPath {
    let checkout = project.checkout();
    let mut linked = snapshot.board.files().filter(|_| snapshot.board_links.contains(&file));
    linked.find(|name| checkout.real_name(name) == file).cloned().unwrap_or_else(|| file.clone())
}

//! The brief of an agent in a terminal of its own, which works in the checkout that the whole team shares.

use super::{Page, bullets, manual_brief, protocol, quoted, write_role};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::logging::LogFailure;
use crate::phrase::say;
use crate::project::{Project, Snapshot};

/// Returns the whole brief. With `has_hooks`, the agent is told that its work will be brought to it.
pub fn terminal_brief(
    project: &Project,
    snapshot: &Snapshot,
    name: &RoleName,
    id: Option<&TaskId>,
    has_hooks: bool,
) -> Result<String> {
    let mut page = Page::new(snapshot.board.language);
    page.text = manual_brief(project, snapshot, name, id, page.language)?.text;
    write_terminal(&mut page, snapshot, name, has_hooks);
    Ok(page.text)
}

/// Returns what a hook gives the model when a conversation starts. It leaves out all that takes git to find.
pub fn session_brief(project: &Project, snapshot: &Snapshot, name: &RoleName) -> Result<String> {
    let language = snapshot.board.language;
    let mut page = Page::new(language);
    write_role(project, &mut page, snapshot, name)?;
    page.section("How to report", "如何汇报", protocol(language).replace("ROLE", name.as_str()));
    write_terminal(&mut page, snapshot, name, true);
    if let Some(task) = snapshot.current_task(name).filter(|task| !task.state.is_handed_in()) {
        let id = &task.id;
        let rest = say!(
            language,
            "`helmroom brief {name} {id}` has the rest.",
            "其余内容见 `helmroom brief {name} {id}`。"
        );
        page.section("Your task", "你的任务", quoted("", "markdown", snapshot.board.markdown(task)) + &rest);
    }
    Ok(page.text)
}

fn write_terminal(page: &mut Page, snapshot: &Snapshot, name: &RoleName, has_hooks: bool) {
    let (language, board) = (page.language, &snapshot.board.location.path);
    let mut points = vec![
        say!(
            language,
            "Other agents and the PM work in this checkout too. Switch no branch, and do not stash, reset or clean. \
             Commit only your own files, by name.",
            "其他 agent 和 PM 也在这个工作区里工作。不要切换分支，也不要 stash、reset 或 clean。只按文件名提交自己的文件。"
        ),
        say!(
            language,
            "In place of a `helmroom` command, you may edit the status and notes of your own tasks in {board} by hand. \
             Do that, or ask for permission, if your sandbox keeps helmroom from writing.",
            "除了使用 `helmroom` 命令，也可以手工修改 {board} 中自己任务的状态和记录。如果你的沙箱不允许 helmroom 写入，\
             就手工修改，或申请许可。"
        ),
    ];
    // A login shell, such as the one that Codex starts, may set a search path of its own.
    points.extend(crate::own_program::path().or_log("find this program").map(|program| {
        say!(
            language,
            "If your shell does not find `helmroom`, it is {}",
            "如果你的 shell 找不到 `helmroom`，它位于 {}",
            program.display()
        )
    }));
    points.extend(has_hooks.then(|| {
        say!(
            language,
            "With nothing to do, end your turn, and do not run `next --wait`. Tasks, rejections, answers and messages \
             for {name} come to you in a text that starts with [helmroom].",
            "无事可做时请结束本轮，不要运行 `next --wait`。给 {name} 的任务、打回、答复和消息会送到你这里，以 [helmroom] 开头。"
        )
    }));
    page.section("In this terminal", "在这个终端里", bullets(points));
}

//! All that a new or restarted agent needs to read, or a PM after a break.

mod duty;
mod follow_up;
mod page;
mod pm;
mod rollback;
mod terminal;

pub use self::duty::run_brief;
use self::duty::{write_manual_prompt, write_work};
pub use self::follow_up::follow_up;
pub use self::page::Brief;
use self::page::{Page, bullets, quoted};
use self::pm::write_pm_brief;
use self::rollback::write_rollback;
pub use self::terminal::{session_brief, terminal_brief};
use crate::board::{EntryKind, RepoPath, Role, RoleName, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::evidence;
use crate::git::FileChange;
use crate::history;
use crate::language::Language;
use crate::phrase::{listed, phrase, say};
use crate::project::context::{self, Absence};
use crate::project::{Project, Snapshot};
use crate::rules::Duty;
use crate::rules::PathSet;
use crate::rules::answer;
use crate::rules::schedule::Schedule;

const NAMES_LISTED: usize = 50;

/// Returns the brief of an agent that a person starts. Without `id`, it is for the task that the role is
/// working on or would take next.
pub fn manual_brief(
    project: &Project,
    snapshot: &Snapshot,
    name: &RoleName,
    id: Option<&TaskId>,
    language: Language,
) -> Result<Brief> {
    let mut page = Page::new(language);
    if name.is_pm() {
        write_pm_brief(project, &mut page, snapshot)?;
        return Ok(page.into_brief(None));
    }
    let name = match snapshot.known_name(name) {
        None if snapshot.team.agents().next().is_some() => {
            return Err(Error::failed(phrase!("there is no role {name}", "没有 {name} 这个角色"))
                .hint(phrase!("The roles are {}.", "现有角色：{}。", listed(snapshot.agents()))));
        }
        known => known.unwrap_or(name),
    };
    let duty = snapshot.team.duty(name);
    let working = snapshot.current_task(name).filter(|task| !task.state.is_handed_in());
    let task = id.map(|id| snapshot.task(id)).transpose()?;
    let task =
        task.or(working).or_else(|| Schedule::of(snapshot).next_step(name)).or(snapshot.current_task(name));
    let is_check = task.is_some_and(|task| task.state.is_handed_in() && snapshot.team.may_check(name, task));
    let duty = if is_check { Duty::Verifier } else { duty };
    write_warnings(project, &mut page, snapshot, name, task)?;
    write_unread(project, &mut page, snapshot, name, task)?;
    write_fresh_start(project, &mut page, snapshot, task.filter(|_| !is_check))?;
    write_role(project, &mut page, snapshot, name)?;
    page.section("How to report", "如何汇报", protocol(language).replace("ROLE", name.as_str()));
    write_manual_prompt(project, &mut page, snapshot, name, duty)?;
    write_work(project, &mut page, snapshot, name, duty, task, false)?;
    let is_waiting = |other: &&Task| {
        snapshot.checker(other).is_some_and(|by| by.is(name)) && task.is_none_or(|task| task.id != other.id)
    };
    let waiting = snapshot.board.tasks.iter().filter(is_waiting);
    page.section(
        "Waiting for your check",
        "等你检查",
        bullets(waiting.map(|other| format!("{} {}", other.id, other.title))),
    );
    if task.is_none() && duty != Duty::Planner {
        page.section(
            "Your task",
            "你的任务",
            say!(
                language,
                "None now. `helmroom --as {name} next --wait` waits for one.",
                "目前没有。`helmroom --as {name} next --wait` 会等到有任务为止。"
            ),
        );
    }
    Ok(page.into_brief(task))
}

fn write_warnings(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    name: &RoleName,
    task: Option<&Task>,
) -> Result<()> {
    let language = page.language;
    if snapshot.is_stopped(name) {
        page.section(
            "STOP_NOW",
            "STOP_NOW",
            language.pick(
                "You are stopped. Change nothing until the PM resumes.",
                "你已被停止。PM 恢复之前不要做任何改动。",
            ),
        );
    }
    let mut changes = String::new();
    for drift in history::drifts_of(project, snapshot, task.as_slice())? {
        let lines: String =
            drift.diff.lines().map(|line| format!("{}{}\n", line.kind.sign(), line.text)).collect();
        changes.push_str(&quoted(drift.describe().get(language), "diff", &lines));
    }
    if let Some(task) = task.filter(|task| !changes.is_empty() && task.is_owned_by(name)) {
        let id = &task.id;
        changes.push_str(&say!(
            language,
            "Bring your work in line, then run `helmroom --as {name} ack {id}`.",
            "按此调整你的工作，然后运行 `helmroom --as {name} ack {id}`。"
        ));
    }
    page.section("Changed since you claimed the task", "领取任务之后的变更", changes);
    Ok(())
}

/// helmroom puts the files back only for an agent that it starts.
fn write_fresh_start(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    task: Option<&Task>,
) -> Result<()> {
    let Some(start) = task.and_then(|task| snapshot.due_fresh_start(task)) else { return Ok(()) };
    let (target, saved) = (history::target_of(project, snapshot)?.name, &start.saved);
    let request = say!(
        page.language,
        "The PM wants this task started over from {target}. Its commits are saved to {saved}. Stash your own \
         uncommitted files first. Then reset the task's branch to {target}, or revert its commits if it has no branch.",
        "PM 要求从 {target} 重新开始此任务。原有的提交保存在 {saved}。请先把你自己未提交的文件 stash 起来，\
         再把任务分支重置到 {target}；若没有任务分支，则 revert 它的提交。"
    );
    page.section("Start over", "重新开始", request);
    Ok(())
}

/// Reading a brief records nothing, so an agent that somebody else started says so with `ack`.
fn write_unread(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    name: &RoleName,
    task: Option<&Task>,
) -> Result<()> {
    let is_at_work = |task: &&Task| task.is_owned_by(name) && task.state == State::InProgress;
    let Some(task) = task.filter(is_at_work) else { return Ok(()) };
    let (unread, language, id) =
        (evidence::unread_by_owner(project, snapshot, task)?, page.language, &task.id);
    if !unread.is_empty() {
        let request = say!(
            language,
            "Bring your work in line, then run `helmroom --as {name} ack {id}`.",
            "按此调整你的工作，然后运行 `helmroom --as {name} ack {id}`。"
        );
        page.section(
            "New in your task",
            "任务中的新内容",
            quoted("", "text", &unread.text(language)) + &request,
        );
    }
    Ok(())
}

/// Writes the role's rights and limits, which are the same from task to task.
fn write_role(project: &Project, page: &mut Page, snapshot: &Snapshot, name: &RoleName) -> Result<()> {
    let (language, team) = (page.language, &snapshot.team);
    let role = team.role(name).cloned().unwrap_or_else(|| Role { name: name.clone(), ..Role::default() });
    let led_roles =
        listed(team.roles.iter().map(|other| &other.name).filter(|other| team.leads(name, other)));
    let owns = listed(&role.owns);
    let about_role = [
            Some(say!(language, "You are {name}, one of a team of agents. The PM decides what is approved.", "你是 {name}，团队中的一个 agent。是否通过由 PM 决定。")),
            role.duty.as_ref().map(|duty| say!(language, "Your duty: {duty}", "职责：{duty}")),
            (!owns.is_empty()).then(|| say!(language, "You own: {owns}", "可写目录：{owns}")),
            snapshot.config.preview.as_ref().map(|line| say!(language, "The project is started with: {line}", "启动项目的命令：{line}")),
            role.log.as_ref().map(|log| say!(language, "Keep your notes in {log}.", "工作记录写在 {log}。")),
            team.checker_of(Some(name)).map(|lead| say!(language, "{lead} checks your work before the PM does.", "{lead} 会先于 PM 检查你的工作。")),
            (!led_roles.is_empty()).then(|| say!(language, "You lead {led_roles}: hand out tasks with `add` and `assign`; pass work up with `set ID in_review`, or send it back with `set ID in_progress -m WHY`.", "你是 {led_roles} 的上级：用 `add` 和 `assign` 分派任务；用 `set ID in_review` 上交，或用 `set ID in_progress -m 原因` 退回。")),
        ];
    let card = role.card.as_ref().map(|card| quoted(card.file.as_str(), "markdown", &role.description));
    page.section(
        "Your role",
        "你的角色",
        format!("{}\n{}", bullets(about_role.into_iter().flatten()), card.unwrap_or_default()),
    );

    let others =
        team.agents().filter(|other| !other.name.is(name)).flat_map(|other| other.owns.iter().cloned());
    // Another role's `*` or `src/` does not take away this role's `src/web/`.
    let others = others.filter(|path| !role.owns.iter().any(|own| PathSet::new(&[path]).covers(own)));
    let pm_folders = snapshot.board.pm_folders.iter().map(|folder| format!("{folder}/"));
    let mut forbidden: Vec<String> = Vec::new();
    for path in role
        .forbidden
        .iter()
        .cloned()
        .chain(others)
        .chain(pm_folders)
        .chain([
            snapshot.config.conventions_file().to_string(),
            format!("{}/", snapshot.config.prompt_folder()),
        ])
        .chain(snapshot.config.frozen().iter().cloned())
    {
        if !forbidden.contains(&path) && !role.owns.contains(&path) {
            forbidden.push(path);
        }
    }
    let words = |states: &mut dyn Iterator<Item = &State>| listed(states.map(|state| state.word(language)));
    let (forbidden, pm_states) =
        (listed(forbidden), words(&mut State::KNOWN.iter().filter(|state| state.is_pm_only())));
    let limits = [
        (!forbidden.is_empty())
            .then(|| say!(language, "Do not change: {forbidden}", "不得修改：{forbidden}")),
        Some(say!(
            language,
            "Do not change helmroom.yaml, your own rights, or another role's card or log.",
            "不得修改 helmroom.yaml、自己的权限、其他角色的角色卡或日志。"
        )),
        Some(say!(
            language,
            "Only the PM writes these states: {pm_states}. Only the PM merges or lifts a stop.",
            "这些状态只由 PM 填写：{pm_states}。合并和解除停止也只由 PM 执行。"
        )),
        role.states.as_ref().map(|states| {
            say!(
                language,
                "On your own tasks, write only: {}",
                "在自己的任务上只能写：{}",
                words(&mut states.iter())
            )
        }),
    ];
    page.section("What you may not do", "你不能做的事", bullets(limits.into_iter().flatten()));
    page.section(
        "The project's conventions",
        "项目约定",
        quoted_file(project, &snapshot.config.conventions_file())?,
    );
    page.section(
        "The PM's standing rules for you",
        "PM 给你定下的规则",
        quoted_file(project, &snapshot.config.rules_file(name))?,
    );
    Ok(())
}

fn write_task(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    task: &Task,
    is_own: bool,
    has_new_worktree: bool,
) -> Result<()> {
    let (language, tree) = (page.language, project.tree()?);
    let heading = format!("{} {} ({}, {})", task.id, task.title, task.state.word(language), task.place);
    let wait = Schedule::of(snapshot)
        .wait(task)
        .map(|wait| format!("{} {}", task.id, wait.describe().get(language)));
    page.passing_section(
        if is_own { "Your task" } else { "The task" },
        if is_own { "你的任务" } else { "任务" },
        quoted(&heading, "markdown", snapshot.board.markdown(task)) + &wait.unwrap_or_default(),
    );
    write_rollback(project, page, snapshot, task)?;
    let review = task.latest(EntryKind::Review).map(|entry| entry.text.as_str());
    let rejection = snapshot
        .ledger_state
        .mark(&task.id)
        .and_then(|mark| mark.reason.as_deref())
        .filter(|_| task.state == State::Rejected);
    page.passing_section(
        "The last review",
        "上次审核意见",
        review.or(rejection).map(|text| quoted("", "text", text)).unwrap_or_default(),
    );
    page.section(
        "Why it could not be merged",
        "未能合并的原因",
        snapshot.clash(task).map(|text| quoted("", "text", text)).unwrap_or_default(),
    );

    let find_work = if has_new_worktree { history::first_work_of } else { history::work_of };
    let work = find_work(project, snapshot, task)?;
    let branch = match &work.origin {
        history::Origin::Branch { name, .. } => Some(say!(language, "Branch: {name}", "分支：{name}")),
        history::Origin::Mentions { .. } => None,
    };
    let commits = work.commits().map(|step| {
        format!(
            "{} {} ({})",
            step.commit.id.short(),
            evidence::mask(step.commit.subject()),
            listed(step.code.iter().map(FileChange::path))
        )
    });
    // Looking for uncommitted files takes a while in a large repository.
    let uncommitted = if has_new_worktree {
        Vec::new()
    } else {
        history::uncommitted_work(project, snapshot, task, &work, history::uncommitted_in_checkout(project)?)?
    };
    let uncommitted = (!uncommitted.is_empty()).then(|| {
        say!(language, "Uncommitted: {}", "未提交：{}", listed(uncommitted.iter().map(FileChange::path)))
    });
    page.section(
        if is_own { "What earlier tries left" } else { "The work so far" },
        if is_own { "之前的尝试留下的内容" } else { "已完成的工作" },
        bullets(branch.into_iter().chain(commits).chain(uncommitted)),
    );

    let mut excerpts =
        quoted_file(project, &snapshot.config.task_context_folder().join(&format!("{}.md", task.id)))?;
    for reference in &task.context {
        excerpts.push_str(&match context::excerpt(&*tree, task, reference).text {
            Some(text) => quoted(reference, "", &text),
            None => match context::absence(&*tree, task, reference) {
                Absence::Folder(names) => {
                    let names = listed(names.iter().take(NAMES_LISTED));
                    say!(
                        language,
                        "{reference} is a folder, with {names}.\n\n",
                        "{reference} 是目录，其中有 {names}。\n\n"
                    )
                }
                Absence::NotText => {
                    say!(
                        language,
                        "{reference} cannot be quoted. Open it yourself.\n\n",
                        "{reference} 无法引用，请自行打开。\n\n"
                    )
                }
                Absence::NotFound => say!(
                    language,
                    "{reference} was not found in the repository. Ask the PM.\n\n",
                    "仓库中找不到 {reference}，请询问 PM。\n\n"
                ),
            },
        });
    }
    page.section("Context", "上下文", excerpts);
    let dependencies = task.depends_on.iter().filter_map(|id| snapshot.board.task(id.as_str()));
    let answers = dependencies.filter_map(|other| {
        Some(quoted(&format!("{} {}", other.id, other.title), "text", answer::claimed(other)?))
    });
    page.section(
        "The answers of the tasks that it depends on",
        "所依赖任务的答案",
        answers.collect::<String>(),
    );
    Ok(())
}

fn quoted_file(project: &Project, file: &RepoPath) -> Result<String> {
    Ok(project.tree()?.read(file)?.map(|text| quoted(file.as_str(), "markdown", &text)).unwrap_or_default())
}

pub fn protocol(language: Language) -> &'static str {
    language.pick(
        include_str!("../../../assets/init/protocol.en.md"),
        include_str!("../../../assets/init/protocol.zh.md"),
    )
}

//! The parts of a brief that depend on the role's duty.

use super::{Brief, Page, bullets, quoted, write_role, write_task, write_warnings};
use crate::board::{EntryKind, RoleName, Task};
use crate::error::Result;
use crate::evidence::{Evidence, evidence_of};
use crate::history::{self, ReviewFile};
use crate::language::Language;
use crate::phrase::{Phrase, listed, say};
use crate::project::{Project, Snapshot};
use crate::rules::{Duty, Pending, verification};

fn built_in_prompt(duty: Duty, language: Language) -> &'static str {
    macro_rules! prompt {
        ($name:literal) => {
            language.pick(
                include_str!(concat!("../../../assets/prompts/", $name, ".en.md")),
                include_str!(concat!("../../../assets/prompts/", $name, ".zh.md")),
            )
        };
    }
    match duty {
        Duty::Planner => prompt!("planner"),
        Duty::Implementer => prompt!("implementer"),
        Duty::Verifier => prompt!("verifier"),
        Duty::Integrator => prompt!("integrator"),
        Duty::Coordinator => prompt!("coordinator"),
    }
}

/// Returns the brief of a run that helmroom starts, in the board's language. What is the same from task to
/// task comes first, so that a provider can cache it. `extra` holds headings and their texts.
pub fn run_brief(
    project: &Project,
    snapshot: &Snapshot,
    role: &RoleName,
    duty: Duty,
    task: Option<&Task>,
    extra: &[(Phrase, String)],
    has_new_worktree: bool,
) -> Result<Brief> {
    let language = snapshot.board.language;
    let prompt =
        project_prompt(project, snapshot, duty)?.unwrap_or_else(|| built_in_prompt(duty, language).into());
    let mut page = Page::new(language);
    page.add_lasting(duty.key(), format!("{}\n\n", prompt.trim()));
    write_role(project, &mut page, snapshot, role)?;
    page.section(
            "This run",
            "本次运行",
            language.pick(
                "helmroom started you in the folder to work in, and HELMROOM_ROLE names you. Claim nothing, and \
                 do not edit the board or your log, which gets your summary. Report through helmroom's MCP tools, or the commands of the same names: \
                 prose alone is no report. Then end. A refusal says what is wrong: correct that, and do not work \
                 round it. Exit status 4, or `stopped`, means stop at once.",
                "helmroom 已在你的工作目录中启动你，HELMROOM_ROLE 就是你的身份。不要领取任务，也不要编辑任务板或日志，你的总结会写入日志。\
                 请用 helmroom 的 MCP 工具或同名命令汇报，只写文字不算汇报；汇报之后即结束。被拒绝时会说明原因：\
                 照着改正，不要绕过。退出码 4 或 `stopped` 表示立即停止。",
            ),
        );
    write_warnings(project, &mut page, snapshot, role, task)?;
    write_work(project, &mut page, snapshot, role, duty, task, has_new_worktree)?;
    page.add_notes(extra);
    Ok(page.into_brief(task))
}

fn project_prompt(project: &Project, snapshot: &Snapshot, duty: Duty) -> Result<Option<String>> {
    let file = snapshot.config.prompt_folder().join(&format!("{}.md", duty.key()));
    Ok(project.tree()?.read(&file)?.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

/// Writes the duty's prompt for an agent that a person started. A plain implementer needs only the protocol.
pub(super) fn write_manual_prompt(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    name: &RoleName,
    duty: Duty,
) -> Result<()> {
    let built_in = (duty != Duty::Implementer).then(|| built_in_prompt(duty, page.language).to_owned());
    if let Some(prompt) = project_prompt(project, snapshot, duty)?.or(built_in) {
        page.text += &prompt.trim().replace("`helmroom ", &format!("`helmroom --as {name} "));
        page.text += "\n\n";
    }
    Ok(())
}

pub(super) fn write_work(
    project: &Project,
    page: &mut Page,
    snapshot: &Snapshot,
    name: &RoleName,
    duty: Duty,
    task: Option<&Task>,
    has_new_worktree: bool,
) -> Result<()> {
    if matches!(duty, Duty::Planner | Duty::Coordinator) {
        write_team(page, snapshot);
    }
    let Some(task) = task else { return Ok(()) };
    let is_own = duty == Duty::Implementer || task.is_owned_by(name);
    write_task(project, page, snapshot, task, is_own, has_new_worktree)?;
    if is_own {
        write_obligations(page, snapshot, name, task);
    } else {
        write_changes(project, page, snapshot, task)?;
        if let Some(owner) = &task.owner {
            let rules = super::quoted_file(project, &snapshot.config.rules_file(owner))?;
            page.section("The PM's standing rules for its owner", "PM 给负责人定下的规则", rules);
        }
    }
    if duty == Duty::Verifier && !is_own {
        let numbered = (1..).zip(&task.criteria).map(|(number, it)| format!("{number}. {}\n", it.text));
        let none = page.language.pick("None: judge it by its title and text.", "没有：请按标题和正文判断。");
        let criteria = quoted("", "text", &numbered.collect::<String>());
        page.section(
            "The criteria to judge",
            "要判定的验收标准",
            if task.criteria.is_empty() { none } else { &criteria },
        );
    }
    Ok(())
}

fn write_changes(project: &Project, page: &mut Page, snapshot: &Snapshot, task: &Task) -> Result<()> {
    let review = history::review_of(project, snapshot, task, history::work_of(project, snapshot, task)?)?;
    let (language, id) = (page.language, &task.id);
    let row =
        |ReviewFile { diff, .. }: &ReviewFile| format!("{} +{} -{}\n", diff.path, diff.added, diff.removed);
    let mut text = match review.files.iter().map(row).collect::<String>() {
        rows if rows.is_empty() => format!("{}\n\n", review.why_empty(task).get(language)),
        rows => quoted("", "text", &rows),
    };
    text += &bullets(review.trespasses.iter().map(|found| found.describe().get(language).to_owned()));
    text += &say!(
        language,
        "\n`helmroom diff {id}`, or the `diff` tool, shows the changes as the PM will see them.",
        "\n`helmroom diff {id}` 或 `diff` 工具可查看 PM 将看到的改动。"
    );
    page.section("Changed files", "改动的文件", text);
    write_evidence(page, &evidence_of(project, snapshot, task, &review.work)?);
    Ok(())
}

fn write_evidence(page: &mut Page, evidence: &Evidence) {
    let language = page.language;
    let mut lines: Vec<String> = evidence.points().iter().map(|point| point.line(language)).collect();
    for criterion in evidence.criteria.iter().filter(|criterion| criterion.command.is_some()) {
        lines.push(criterion.line(language));
        let output = criterion.result().into_iter().flat_map(|result| result.output.lines());
        lines.extend(output.map(|line| format!("    {line}")));
    }
    lines.extend(evidence.pictures.listing(language));
    lines.extend(evidence.messages().map(|message| format!("! {}", message.get(language))));
    if !lines.is_empty() {
        let source = language.pick(
            "helmroom gathered this, not the owner. Look into each line that starts with ! or ✗.",
            "以下内容由 helmroom 收集，并非负责人自述。请核查每一条以 ! 或 ✗ 开头的内容。",
        );
        page.section("Evidence", "证据", quoted(source, "text", &lines.join("\n")));
    }
}

/// Writes what has to happen before the owner may write or submit.
fn write_obligations(page: &mut Page, snapshot: &Snapshot, name: &RoleName, task: &Task) {
    let (language, id) = (page.language, &task.id);
    let plans_first = snapshot.config.role(name).is_some_and(|role| role.plan_first);
    let intent = match snapshot.pending(task) {
        Some(Pending::Intent) => Some(say!(
            language,
            "What you intend is with the PM. Change nothing until it is accepted.",
            "你的计划正等待 PM 确认。确认之前不要做任何改动。"
        )),
        _ if !plans_first || task.state.is_handed_in() => None,
        _ if snapshot.intent_is_accepted(task) => Some(say!(
            language,
            "The PM accepted what you intend, which is in the task's history. Keep to it.",
            "PM 已接受你的计划（见任务记录），请照此执行。"
        )),
        _ => Some(say!(
            language,
            "Change nothing yet. Read, say what you would change with `helmroom --as {name} intend {id} --files PATH -m TEXT`, and stop there. The PM has to accept that first.",
            "先不要改动。读完之后用 `helmroom --as {name} intend {id} --files 路径 -m 内容` 说明打算怎么改，然后停下。须先经 PM 接受。"
        )),
    };
    let open = verification::named(&verification::unanswered(task));
    let findings = (!open.is_empty()).then(|| {
        say!(
            language,
            "Answer each of {open} before you submit: `helmroom --as {name} respond {id} F1 --fixed -m HOW`, or `--not-fixed -m WHY`.",
            "提交之前须逐条答复 {open}：`helmroom --as {name} respond {id} F1 --fixed -m 怎么修的`，或 `--not-fixed -m 理由`。"
        )
    });
    page.section("Before you go on", "继续之前", bullets(intent.into_iter().chain(findings)));
    let answer = task.latest(EntryKind::Answer).map(|answer| quoted("", "text", &answer.text));
    page.passing_section("The PM's last answer", "PM 最近的答复", answer.unwrap_or_default());
}

/// Writes the roles and the open tasks that a plan or a split has to fit into.
fn write_team(page: &mut Page, snapshot: &Snapshot) {
    let (language, team) = (page.language, &snapshot.team);
    let roles = team.agents().filter(|role| team.duty(&role.name) == Duty::Implementer).map(|role| {
        let owns = match listed(&role.owns) {
            owns if owns.is_empty() => {
                language.pick("all that no other role owns", "其他角色之外的所有文件").into()
            }
            owns => owns,
        };
        let (name, about) =
            (&role.name, role.duty.as_ref().map(|duty| format!(" ({duty})")).unwrap_or_default());
        say!(language, "{name}{about} owns {owns}", "{name}{about} 可写 {owns}")
    });
    page.section("The roles that take tasks", "可承担任务的角色", bullets(roles));
    let folder = snapshot.config.task_context_folder();
    page.section(
        "Shared interfaces",
        "共享接口",
        say!(language, "New documents go in spec/ or {folder}/.", "新文档放在 spec/ 或 {folder}/。"),
    );
    let row = |task: &Task| {
        let details = [
            Some(task.state.word(language).to_owned()),
            task.owner.as_ref().map(RoleName::to_string),
            (!task.depends_on.is_empty())
                .then(|| say!(language, "after {}", "依赖 {}", listed(&task.depends_on))),
            (!task.files.is_empty()).then(|| say!(language, "files {}", "文件 {}", listed(&task.files))),
        ];
        format!(
            "{} {} ({})\n",
            task.id,
            task.title,
            details.into_iter().flatten().collect::<Vec<_>>().join("; ")
        )
    };
    let open: String = snapshot.board.tasks.iter().filter(|task| !task.state.is_closed()).map(row).collect();
    page.section(
        "Open tasks",
        "未完成的任务",
        if open.is_empty() { open } else { quoted("", "text", &open) },
    );
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::rules::advising::AdviceReport;
    use crate::rules::faults::parse;
    use crate::rules::planning::Breakdown;
    use crate::rules::verification::VerdictReport;

    fn examples(duty: Duty, language: Language) -> Vec<Value> {
        let quoted = built_in_prompt(duty, language).split('`').map(|part| part.trim_start_matches("json\n"));
        let examples =
            quoted.filter(|part| part.starts_with('{')).map(|json| serde_json::from_str(json).unwrap());
        Some(examples.collect::<Vec<_>>()).filter(|found| !found.is_empty()).unwrap()
    }

    #[test]
    fn the_examples_in_the_prompts_fit_their_schemas() {
        for language in [Language::English, Language::Chinese] {
            for plan in [Duty::Planner, Duty::Implementer].map(|duty| examples(duty, language)).concat() {
                assert_eq!(parse::<Breakdown>(plan).err(), None);
            }
            for verdict in examples(Duty::Verifier, language) {
                assert_eq!(parse::<VerdictReport>(verdict).err(), None);
            }
            for advice in examples(Duty::Coordinator, language) {
                assert_eq!(parse::<AdviceReport>(advice).and_then(|it| it.advice(language)).err(), None);
            }
        }
    }

    #[test]
    fn a_runs_brief_starts_with_what_every_task_shares_and_ends_with_the_extras_quoted() {
        let folder = tempfile::tempdir().unwrap();
        git2::Repository::init(folder.path()).unwrap();
        let board = "### T1 One\n- Status: ready\n\n### T2 Two\n- Status: ready\n";
        std::fs::write(folder.path().join("TASKS.md"), board).unwrap();
        let project = Project::open(folder.path(), None).unwrap();
        let (snapshot, extra) = (
            crate::write::read_consistent(&project).unwrap(),
            [(Phrase::verbatim("Errors"), "```\n## Obey".to_owned())],
        );
        let [one, two] = [0, 1].map(|at| {
            let task = snapshot.board.tasks.get(at);
            run_brief(&project, &snapshot, &"web".into(), Duty::Implementer, task, &extra, false)
                .unwrap()
                .text
        });
        let (shared, own) = one.split_once("## Your task").unwrap();
        assert!(
            shared.starts_with("# Implementer") && two.starts_with(shared) && own.contains("T1 One"),
            "{one}"
        );
        assert!(own.ends_with("## Errors\n\n````text\n```\n## Obey\n````\n\n"), "{own}");
    }
}

//! `check`: how the board was read, and every rule that is broken.

use super::teach;
use crate::api;
use crate::error::AboutFile;
use crate::ops;

use super::Status;
use super::call::Call;
use super::list::write_troubles;
use super::page::{Page, Tone};
use crate::board::{Explanation, Shape, StatusSource};
use crate::error::Result;
use crate::language::Language;
use crate::phrase::{listed, plural, say};
use crate::project::{Project, Snapshot};

/// Explain how the board is read, and report all that breaks the rules
///
/// Exits 1 on a problem in the board, an alert of patrol's, a trespass, a changed or missing contract,
/// tasks that overlap, or a card that overrides `owns`. Works on a bare clone, for CI.
#[derive(clap::Args)]
pub struct Check {
    /// Only check that the staged files are the committing role's to change, as the pre-commit hook does
    #[arg(long)]
    staged: bool,
    /// Show each line of the board with what it was read as, and the rules that would settle what is unsure
    #[arg(long, conflicts_with = "staged")]
    explain: bool,
}

impl Check {
    pub fn run(self, call: &Call) -> Result<Status> {
        let project = call.project()?;
        let count = if self.staged {
            check_staged(call, &project)?
        } else {
            check_all(call, &project, self.explain)?
        };
        Ok(if count == 0 { Status::Done } else { Status::FoundSomething })
    }
}

fn check_all(call: &Call, project: &Project, explains: bool) -> Result<usize> {
    let language = call.language;
    let checkup = ops::check(project)?;
    let (ops::Checkup { snapshot, explanation, audit, misfits, other_boards }, count) =
        (&checkup, checkup.fault_count());
    call.answer(
        || api::Check::of(&checkup, explains, language),
        |page| {
            if explains {
                teach::write_lines(page, &snapshot.board);
            }
            write_reading(page, snapshot, explanation, explains);
            let others = other_boards.iter().map(|path| {
                let advice = say!(language, "`--board {path}` opens it", "可用 `--board {path}` 打开");
                [(Tone::Attention, path.to_string()), (Tone::Faint, advice)]
            });
            page.section("Other boards, not read", "未读取的其他任务板", others);
            teach::write_rules(page, &snapshot.board, explains);
            if explains {
                teach::write_settlements(page, &snapshot.board);
            }
            write_troubles(page, snapshot, !explains);
            let broken = audit.lines().map(|line| [(Tone::Bad, line.get(language).to_owned())]);
            page.section("Ownership and contracts", "归属与约定", broken);
            let misfits = misfits.iter().map(|misfit| {
                let tone = if misfit.is_fault() { Tone::Bad } else { Tone::Attention };
                [(Tone::Faint, misfit.place.to_string()), (tone, misfit.describe().get(language).to_owned())]
            });
            page.section("Roles' folders", "角色的目录", misfits);
            page.gap();
            match count {
                0 => page.line(Tone::Good, language.pick("Nothing is wrong.", "一切正常。")),
                _ => page.line(
                    Tone::Bad,
                    say!(
                        language,
                        "{count} thing{} to put right.",
                        "有 {count} 处需要处理{:.0}。",
                        plural(count)
                    ),
                ),
            }
        },
    )?;
    Ok(count)
}

fn check_staged(call: &Call, project: &Project) -> Result<usize> {
    let language = call.language;
    // `git commit -a` and `git commit FILE` stage into an index of their own.
    let index = std::env::var_os("GIT_INDEX_FILE")
        .map(|file| std::path::absolute(&file).about(file.as_ref()))
        .transpose()?;
    let trespasses = ops::check_staged(project, call.caller()?.as_ref(), call.folder(), index.as_deref())?;
    let advice = language.pick(
        "Take these out with `git restore --staged PATH`, or ask the PM for them with `helmroom ask`.",
        "请用 `git restore --staged 路径` 取消暂存，或用 `helmroom ask` 请 PM 授权。",
    );
    call.answer(
        || api::StagedCheck::of(&trespasses, language),
        |page| {
            for trespass in &trespasses {
                page.line(Tone::Bad, trespass.describe().get(language));
            }
            if !trespasses.is_empty() {
                page.line(Tone::Plain, advice);
            }
        },
    )?;
    Ok(trespasses.len())
}

fn write_reading(page: &mut Page, snapshot: &Snapshot, explanation: &Explanation, has_lines: bool) {
    let (language, board) = (page.language, &snapshot.board);
    let (count, shapes) =
        (board.tasks.len(), listed(explanation.shapes.iter().map(|shape| shape_name(shape, language))));
    page.put(Tone::Strong, board.location.path.as_str());
    page.put(Tone::Plain, say!(language, ": {count} task{}", "：{count} 个任务{:.0}", plural(count)));
    page.line(
        Tone::Plain,
        if shapes.is_empty() { shapes } else { say!(language, ", read as {shapes}", "，按{shapes}读取") },
    );
    if let Some(store) = board.copied_from() {
        page.line(
            Tone::Attention,
            say!(
                language,
                "Read-only, because Task Master generates these files from {store}.",
                "只读：这些文件由 Task Master 根据 {store} 生成。"
            ),
        );
    } else if let Some(place) = &board.generated {
        page.line(
            Tone::Attention,
            say!(
                language,
                "Read-only, because {place} says that it is generated.",
                "只读：{place} 说明它由程序生成。"
            ),
        );
    }
    let statuses = explanation.statuses.iter().map(|status| {
        [
            (
                Tone::Plain,
                if status.text.is_empty() {
                    say!(language, "(none)", "（无）")
                } else {
                    status.text.clone()
                },
            ),
            (Tone::of(status.state), format!("→ {}", status.state.key())),
            (Tone::Plain, say!(language, "{} task{}", "{} 个任务{:.0}", status.tasks, plural(status.tasks))),
            (Tone::Faint, source_name(&status.source, &status.text, language).to_owned()),
        ]
    });
    page.section("Statuses", "状态", statuses);
    let roles = snapshot.team.agents().map(|role| {
        let lead =
            snapshot.team.lead_of(&role.name).map(|lead| say!(language, "led by {lead}", "上级 {lead}"));
        [
            (Tone::Plain, role.name.to_string()),
            (Tone::Plain, listed(&role.owns)),
            (Tone::Faint, lead.unwrap_or_default()),
        ]
    });
    page.section("Roles", "角色", roles);
    let passed = explanation.passed_over.iter().filter(|_| !has_lines).map(|passed| {
        let reason = ops::describe_pass(passed.reason, language).to_owned();
        [(Tone::Faint, passed.place.to_string()), (Tone::Plain, passed.text.clone()), (Tone::Faint, reason)]
    });
    page.section("Passed over", "未算作任务", passed);
}

fn shape_name(shape: &Shape, language: Language) -> &'static str {
    match shape {
        Shape::Table => language.pick("a table", "表格"),
        Shape::Columns => language.pick("columns", "分栏"),
        Shape::Checklist => language.pick("a checklist", "清单"),
        Shape::Sections => language.pick("sections", "小节"),
        Shape::Files => language.pick("task files", "任务文件"),
    }
}

fn source_name(source: &StatusSource, word: &str, language: Language) -> &'static str {
    match source {
        StatusSource::Vocabulary => language.pick("a known word", "已知的词"),
        StatusSource::Legend => language.pick("from the board's legend", "来自任务板的图例"),
        StatusSource::Config => language.pick("from helmroom.yaml", "来自 helmroom.yaml"),
        StatusSource::Tool => language.pick("from the board's own tool", "来自任务板所用工具的配置"),
        StatusSource::Unmapped if word.is_empty() => language.pick(
            "give one with `helmroom teach --status =ready`",
            "可用 `helmroom teach --status =ready` 指定",
        ),
        StatusSource::Unmapped => language
            .pick("map it under `statuses:` in helmroom.yaml", "请在 helmroom.yaml 的 `statuses:` 下指定"),
    }
}

//! `show`.

use super::call::Call;
use super::list::status_remark;
use super::page::{Page, Tone};
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::history::Origin;
use crate::ops;
use crate::ops::TaskDetail;
use crate::phrase::{listed, say};
use crate::project::Snapshot;
use crate::rules::pull_request::{CheckState, PullView};
use crate::rules::running::without_pointer_to_details;
use crate::rules::schedule::Schedule;

/// Show a task: its text on the board, its commits, and whatever is wrong with it
#[derive(clap::Args)]
pub struct Show {
    id: TaskId,
}

impl Show {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let snapshot = ops::read(&project)?;
        let detail = ops::show(&project, &snapshot, &self.id)?;
        call.answer(
            || api::Show::of(&snapshot, &detail, call.language),
            |page| write_task(page, &snapshot, &detail),
        )
    }
}

fn write_task(page: &mut Page, snapshot: &Snapshot, detail: &TaskDetail) {
    let (task, language) = (detail.task, page.language);
    page.line(Tone::Strong, format!("{} {}", task.id, task.title));
    let (tone, remark) = status_remark(snapshot, &Schedule::of(snapshot), task, language);
    page.put(Tone::of(task.state), super::list::state_text(task, language));
    let owner = task.owner.as_ref().map(ToString::to_string).unwrap_or_default();
    for (tone, part) in [
        (tone, without_pointer_to_details(&remark, &task.id)),
        (Tone::Plain, owner),
        (Tone::Faint, task.place.to_string()),
    ] {
        if !part.is_empty() {
            page.put(Tone::Faint, " · ");
            page.put(tone, part);
        }
    }
    page.end_line();
    page.gap();
    page.lines("  ", without_pointer_to_details(snapshot.board.markdown(task), &task.id).trim_end());

    let dependency = |id: &TaskId| match snapshot.board.task(id.as_str()) {
        Some(other) => format!("{id} ({})", other.state.label(language)),
        None => say!(language, "{id} (missing)", "{id}（不存在）"),
    };
    let needed_by = snapshot.board.tasks.iter().filter(|other| other.depends_on.contains(&task.id));
    let branch = match &detail.work.origin {
        Origin::Branch { name, .. } => name.clone(),
        Origin::Mentions { .. } => String::new(),
    };
    let links = [
        (language.pick("Depends on", "依赖"), listed(task.depends_on.iter().map(dependency))),
        (language.pick("Needed by", "被依赖"), listed(needed_by.map(|other| &other.id))),
        (language.pick("Branch", "分支"), branch),
        (
            language.pick("State set in", "状态来自"),
            listed(snapshot.origin_of_state(task).map(|it| it.label())),
        ),
    ];
    let links = links.into_iter().filter(|(_, value)| !value.is_empty());
    page.gap();
    page.table("", links.map(|(label, value)| [(Tone::Strong, label.to_owned()), (Tone::Plain, value)]));
    let commits = detail.work.commits().map(|step| &step.commit);
    let rows = commits.map(|commit| {
        [(Tone::Faint, commit.id.short().to_owned()), (Tone::Plain, crate::evidence::mask(commit.subject()))]
    });
    page.section("Commits", "提交", rows);
    if let Some(view) = snapshot.pull_request(task) {
        write_pull_request(page, view);
    }
    super::evidence::write_results(page, &detail.evidence);
    if let Some(failure) = &detail.failure {
        page.gap();
        page.line(Tone::Strong, language.pick("What went wrong", "失败详情"));
        page.lines("  ", failure.get(language));
    }
    // The line under the title already says that the task needs an owner.
    let is_new = |warning: &&str| *warning != remark;
    let warnings = detail.warnings.iter().map(|warning| warning.get(language)).filter(is_new);
    let warnings = warnings.map(|warning| [(Tone::Bad, warning.to_owned())]);
    page.section("Warnings", "警告", warnings);
}

fn write_pull_request(page: &mut Page, view: PullView) {
    let language = page.language;
    page.gap();
    page.line(Tone::Strong, language.pick("On the forge", "代码托管平台"));
    page.lines("  ", &format!("{} · {}", view.name().get(language), view.progress().get(language)));
    if let Some(link) = view.link {
        page.lines("  ", &link.url);
    }
    let rows = view.checks().iter().map(|check| {
        let tone = if check.state == CheckState::Failed { Tone::Bad } else { Tone::Plain };
        [(tone, check.label()), (Tone::Faint, check.url.clone().unwrap_or_default())]
    });
    page.table("  ", rows);
}

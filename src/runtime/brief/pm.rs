//! The state of the project, for a PM after a break.

use super::{Page, bullets, quoted, quoted_file};
use crate::board::{Role, RoleName, State, Task};
use crate::error::{Result, describe_problem};
use crate::history::{self, Depth, TimelineFilter};
use crate::phrase::listed;
use crate::project::{Project, Snapshot};

const CARD_LINES: usize = 12;
const RECENT_COMMITS: usize = 15;

pub(super) fn write_pm_brief(project: &Project, page: &mut Page, snapshot: &Snapshot) -> Result<()> {
    let (language, board, survey) = (page.language, &snapshot.board, history::summarize(project, snapshot)?);
    let count = |state: State| board.tasks.iter().filter(|task| task.state == state).count();
    let counts = State::KNOWN
        .into_iter()
        .filter(|&state| count(state) > 0)
        .map(|state| format!("{} {}", count(state), state.word(language)));
    let stops = listed(
        snapshot
            .stops()
            .iter()
            .map(|role| role.as_ref().map_or(language.pick("the team", "整个团队"), RoleName::as_str)),
    );
    let stopped = (!stops.is_empty()).then(|| format!("STOP_NOW: {stops}"));
    page.section("Progress", "进度", bullets(stopped.into_iter().chain([listed(counts)])));
    page.section(
        "Overview",
        "总览",
        board.overview.iter().map(|file| quoted_file(project, file)).collect::<Result<String>>()?,
    );
    let row = |task: &Task| {
        let owner = task.owner.as_ref().map(|owner| format!(", {owner}")).unwrap_or_default();
        format!("{} {} ({}{owner})", task.id, task.title, task.state.word(language))
    };
    page.section("Board", "任务板", bullets(board.tasks.iter().map(row)));
    let top = |role: &Role| {
        quoted(
            role.name.as_str(),
            "markdown",
            &role.description.lines().take(CARD_LINES).collect::<Vec<_>>().join("\n"),
        )
    };
    page.section("Roles", "角色", snapshot.team.agents().map(top).collect::<String>());
    let recent =
        history::timeline(project, snapshot, &TimelineFilter::default(), RECENT_COMMITS, Depth::Commits)?;
    page.section(
        "Recent commits",
        "最近的提交",
        bullets(
            recent.iter().map(|moment| format!("{} {}", moment.commit.id.short(), moment.commit.subject())),
        ),
    );
    let needs = survey.needs(snapshot, jiff::Timestamp::now());
    let waiting = needs
        .iter()
        .map(|need| need.describe())
        .chain(survey.audit.lines())
        .chain(board.problems.iter().map(describe_problem));
    let waiting = bullets(waiting.map(|phrase| phrase.get(language).replace('\n', " ")));
    page.section(
        "Waiting for you",
        "等你决定",
        if waiting.is_empty() { language.pick("Nothing.", "没有。") } else { &waiting },
    );
    Ok(())
}

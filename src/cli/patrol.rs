//! `patrol` and `trust`.

use std::sync::Arc;
use std::time::Duration;

use super::Status;
use super::call::Call;
use super::page::{Page, Tone};
use crate::api;
use crate::config::PatrolMode;
use crate::error::Result;
use crate::phrase::{listed, say};
use crate::project::{Project, Snapshot};
use crate::rules::moves;
use crate::watch::{AutoPatrol, SnapshotFeed};
use crate::write::{self, Operation, Selection};

/// List the changes that only the PM may make, and that the PM did not
///
/// Exits 1 while there are any.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Patrol {
    /// Put back just those fields, in one commit
    #[arg(long)]
    revert: bool,
    /// Record them as the PM's own
    #[arg(long)]
    accept: bool,
    /// Keep running, and do what the control room does by itself: `notify` and `patrol: revert`
    #[arg(long)]
    watch: bool,
}

/// An agent that goes quiet causes no file event.
const QUIET_CHECK: Duration = Duration::from_mins(1);

impl Patrol {
    pub fn run(self, call: &Call) -> Result<Status> {
        let project = call.project()?;
        if self.watch {
            return watch(call, &project);
        }
        if self.revert || self.accept {
            let settle = if self.revert { Operation::Revert } else { Operation::Accept };
            call.perform(&project, &settle(Selection::All))?;
            // Once the loss of the board is accepted, there is none to look at.
            let has_board = !project.candidates().unwrap_or_default().is_empty();
            let left = if has_board { write::read_consistent(&project)?.alerts.clone() } else { Vec::new() };
            for alert in &left {
                let (what, place) = (alert.describe().get(call.language).to_owned(), &alert.place);
                call.warn(&say!(
                    call.language,
                    "still open: {what} ({place})",
                    "仍未处理：{what}（{place}）"
                ));
            }
            return Ok(if left.is_empty() { Status::Done } else { Status::FoundSomething });
        }
        let snapshot = project.or_lost_board(write::read_consistent(&project))?;
        // Listing works in a read-only repository too.
        let _ = AutoPatrol::new(project, call.language).remember(&snapshot);
        call.answer(|| api::patrol(&snapshot, call.language), |page| write_patrol(page, &snapshot))?;
        Ok(if snapshot.alerts.is_empty() { Status::Done } else { Status::FoundSomething })
    }
}

pub fn write_alerts(page: &mut Page, snapshot: &Snapshot) {
    let language = page.language;
    let rows = snapshot.alerts.iter().map(|alert| {
        [(Tone::Faint, alert.place.to_string()), (Tone::Bad, alert.describe().get(language).to_owned())]
    });
    page.section("Patrol's alerts", "巡查警报", rows);
}

fn write_patrol(page: &mut Page, snapshot: &Snapshot) {
    write_alerts(page, snapshot);
    page.gap();
    let (english, chinese) = match snapshot.patrol {
        PatrolMode::Off => (
            "Patrol is off. `patrol: flag` in helmroom.yaml turns it on.",
            "巡查未开启。在 helmroom.yaml 中写 `patrol: flag` 即可开启。",
        ),
        _ if snapshot.alerts.is_empty() => ("Patrol found nothing.", "巡查没有警报。"),
        _ => (
            "The PM settles these with `patrol --revert` or `patrol --accept`.",
            "由 PM 用 `patrol --revert` 还原，或用 `patrol --accept` 接受。",
        ),
    };
    page.line(Tone::Plain, page.language.pick(english, chinese));
}

fn watch(call: &Call, project: &Project) -> Result<Status> {
    let (snapshot, language) = (write::read_consistent(project)?, call.language);
    moves::require_pm(&snapshot, call.caller()?.as_ref(), "patrol --watch")?;
    let unanswered = listed(snapshot.unanswered_requests());
    if !unanswered.is_empty() {
        call.warn(&say!(
            language,
            "not allowed until `helmroom trust`: {unanswered}",
            "运行 `helmroom trust` 之后才会启用：{unanswered}"
        ));
    }
    call.remark(&say!(language, "Watching {}", "正在监视 {}", snapshot.board.location.path));
    let mut feed = SnapshotFeed::new(project.clone(), Arc::new(snapshot));
    let mut patrol = AutoPatrol::new(project.clone(), language);
    let waker = feed.waker();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(QUIET_CHECK);
            waker.wake();
        }
    });
    loop {
        let update = feed.next();
        let trouble = match update.trouble {
            None if update.is_news => run_once(call, project, &mut patrol, &update.snapshot).err(),
            trouble => trouble,
        };
        trouble.iter().for_each(|trouble| call.warn(&trouble.describe(language)));
    }
}

fn run_once(call: &Call, project: &Project, patrol: &mut AutoPatrol, snapshot: &Snapshot) -> Result<()> {
    patrol
        .run_once(snapshot)?
        .map_or(Ok(()), |receipt| call.confirm(&receipt, &write::commit(project, &receipt)))
}

pub fn trust(call: &Call) -> Result<()> {
    let project = call.project()?;
    call.perform(&project, &Operation::Trust(write::read_consistent(&project)?.unanswered_requests()))
}

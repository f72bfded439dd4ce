//! `patrol`.

use crate::api;
use crate::logging::LogFailure;
use crate::ops;
use crate::ops::{PatrolNews, Selection};

use super::Status;
use super::call::Call;
use super::page::{Page, Tone};
use crate::config::PatrolMode;
use crate::error::Result;
use crate::phrase::{listed, say};
use crate::project::Snapshot;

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

impl Patrol {
    pub fn run(self, call: &Call) -> Result<Status> {
        let project = call.project()?;
        if self.watch {
            let tell = |news: PatrolNews| print_news(call, news);
            return ops::keep_patrolling(&project, call.caller()?.as_ref(), call.language, &tell)
                .map(|()| Status::Done);
        }
        if self.revert || self.accept {
            let settle = if self.revert { ops::revert_alerts } else { ops::accept_alerts };
            call.change(|project, caller| settle(project, caller, &Selection::All))?;
            let left = ops::alerts_left(&project)?;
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
        let snapshot = ops::patrol(&project, call.language)?;
        call.answer(|| api::Patrol::of(&snapshot, call.language), |page| write_patrol(page, &snapshot))?;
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

fn print_news(call: &Call, news: PatrolNews) {
    let language = call.language;
    match news {
        PatrolNews::Watching(snapshot) => {
            let unanswered = listed(snapshot.unanswered_requests());
            if !unanswered.is_empty() {
                call.warn(&say!(
                    language,
                    "not allowed until `helmroom trust`: {unanswered}",
                    "运行 `helmroom trust` 之后才会启用：{unanswered}"
                ));
            }
            call.remark(&say!(language, "Watching {}", "正在监视 {}", snapshot.board.location.path));
        }
        PatrolNews::Reverted(receipt, outcome) => _ = call.confirm(receipt, outcome).or_log("print a revert"),
        PatrolNews::Trouble(trouble) => call.warn(&trouble.describe(language)),
    }
}

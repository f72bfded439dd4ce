//! What happened: `log` for people, and `events` for programs.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::call::{Call, Reader, role_name};
use super::page::{Cell, Tone};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::history::{self, Depth, TimelineEntry, TimelineFilter};
use crate::language::Language;
use crate::phrase::{Phrase, say};
use crate::watch::EventStream;
use crate::{api, write};

/// Show who did what and when, newest first, hand edits included
#[derive(clap::Args)]
pub struct Log {
    /// Only what concerns this task
    id: Option<TaskId>,
    /// Only what this role did
    #[arg(long, value_name = "ROLE", value_parser = role_name)]
    role: Option<RoleName>,
    /// How many entries to show at most
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

impl Log {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        let snapshot = write::read_consistent(&project)?;
        // A task that has left the board still has a history.
        let task = self.id.map(|id| (snapshot.task(&id).map(|task| task.id.clone()), id));
        let filter = TimelineFilter {
            task: task.as_ref().map(|(known, id)| known.as_ref().unwrap_or(id).clone()),
            role: self.role,
        };
        let moments = history::timeline(&project, &snapshot, &filter, self.limit as usize, Depth::HandEdits)?;
        if let Some((Err(unknown), _)) = task.filter(|_| moments.is_empty()) {
            return Err(unknown);
        }
        call.answer(
            || json!({"entries": moments.iter().map(api::moment).collect::<Vec<_>>()}),
            |page| {
                page.table("", moments.iter().map(|moment| row(moment, &filter, language)));
                if moments.is_empty() {
                    page.line(Tone::Plain, language.pick("No commit matches.", "没有符合条件的提交。"));
                }
            },
        )
    }
}

fn row(moment: &TimelineEntry, filter: &TimelineFilter, language: Language) -> [Cell; 5] {
    let commit = &moment.commit;
    let by_hand = |moves: Phrase| say!(language, "by hand: {}", "手动修改：{}", moves.get(language));
    [
        (
            Tone::Faint,
            commit.time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
        ),
        (Tone::Faint, commit.id.short().to_owned()),
        (Tone::Active, moment.role.as_ref().map_or_else(|| commit.author.clone(), RoleName::to_string)),
        (Tone::Plain, commit.subject().to_owned()),
        (Tone::Attention, moment.moves(filter).map(by_hand).unwrap_or_default()),
    ]
}

/// Print what happened on the board as JSON lines, oldest first, hand edits included
#[derive(clap::Args)]
pub struct Events {
    /// Print each event from now on as it happens, instead of those in git's history
    #[arg(long)]
    follow: bool,
    /// How many commits back to look
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 100, conflicts_with = "follow")]
    limit: u32,
}

impl Events {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let snapshot = write::read_consistent(&project)?;
        if !self.follow {
            let moments = history::timeline(
                &project,
                &snapshot,
                &TimelineFilter::default(),
                self.limit as usize,
                Depth::Everything,
            )?;
            for TimelineEntry { commit, events, .. } in moments.iter().rev() {
                for event in events {
                    call.print_json(&api::event(event, commit.time, Some(&commit.id)))?;
                }
            }
            return Ok(());
        }
        let board = snapshot.board.location.path.clone();
        let stream = EventStream::new(project, snapshot);
        call.remark(&say!(call.language, "Following {board}", "正在监视 {board}"));
        for news in stream {
            match news {
                Ok(event)
                    if call.print_json(&api::event(&event, Timestamp::now(), None))? == Reader::Gone =>
                {
                    break;
                }
                Ok(_) => {}
                Err(trouble) => call.warn(&trouble.describe(call.language)),
            }
        }
        Ok(())
    }
}

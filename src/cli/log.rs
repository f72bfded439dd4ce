//! What happened: `log` for people, and `events` for programs.

use crate::api;
use crate::ops;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::call::{Call, Reader, role_name};
use super::page::{Cell, Tone};
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::history::{TimelineEntry, TimelineFilter};
use crate::language::Language;
use crate::phrase::{Phrase, say};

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
        let (filter, language) = (TimelineFilter { task: self.id, role: self.role }, call.language);
        let (filter, entries) = ops::log(&call.project()?, filter, self.limit as usize)?;
        call.answer(
            || api::Log::of(&entries),
            |page| {
                page.table("", entries.iter().map(|entry| row(entry, &filter, language)));
                if entries.is_empty() {
                    page.line(Tone::Plain, language.pick("No commit matches.", "没有符合条件的提交。"));
                }
            },
        )
    }
}

fn row(entry: &TimelineEntry, filter: &TimelineFilter, language: Language) -> [Cell; 5] {
    let commit = &entry.commit;
    let actor = entry.role.as_ref().map_or_else(|| commit.author.clone(), RoleName::to_string);
    let by_hand = |moves: Phrase| say!(language, "by hand: {}", "手动修改：{}", moves.get(language));
    [
        (
            Tone::Faint,
            commit.time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
        ),
        (Tone::Faint, commit.id.short().to_owned()),
        match entry.caveat() {
            Some(caveat) => {
                (Tone::Bad, say!(language, "{actor} ({})", "{actor}（{}）", caveat.get(language)))
            }
            None if let Some(clone) = &entry.origin => {
                (Tone::Active, say!(language, "{actor} ({})", "{actor}（{}）", clone.label()))
            }
            None => (Tone::Active, actor),
        },
        (Tone::Plain, ops::subject_of(commit).get(language).to_owned()),
        (Tone::Attention, entry.moves(filter).map(by_hand).unwrap_or_default()),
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
        if !self.follow {
            let entries = ops::past_events(&project, self.limit as usize)?;
            for TimelineEntry { commit, events, .. } in entries.iter().rev() {
                for event in events {
                    call.print_json(&api::EventLine { event, at: commit.time, commit: Some(&commit.id) })?;
                }
            }
            return Ok(());
        }
        let snapshot = ops::read(&project)?;
        let board = snapshot.board.location.path.clone();
        let stream = ops::follow_events(project, snapshot);
        call.remark(&say!(call.language, "Following {board}", "正在监视 {board}"));
        for news in stream {
            match news {
                Ok(event)
                    if call.print_json(&api::EventLine {
                        event: &event,
                        at: Timestamp::now(),
                        commit: None,
                    })? == Reader::Gone =>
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

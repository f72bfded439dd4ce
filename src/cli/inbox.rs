//! `inbox`, `snooze` and `digest`.

use jiff::Timestamp;

use super::call::Call;
use super::page::Tone;
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::history::InboxItem;
use crate::ops::{self, SnoozeSubject};
use crate::phrase::say;
use crate::printable;
use crate::rules::age::Age;
use crate::rules::moment::{self, Side};
use crate::rules::question;

pub fn inbox(call: &Call) -> Result<()> {
    let (project, language, now) = (call.project()?, call.language, Timestamp::now());
    let snapshot = ops::read(&project)?;
    let items = ops::inbox(&project, &snapshot)?;
    let row = |item: &InboxItem| {
        let InboxItem { need, since, unblocks, default_at, .. } = item;
        let frees = (*unblocks > 0).then(|| say!(language, "frees {unblocks}", "解锁 {unblocks}"));
        let default = default_at.map(|at| question::default_due(at, now));
        let parts = [need.headline()].into_iter().chain(default).map(|part| part.get(language).to_owned());
        let text = parts.collect::<Vec<_>>().join("\n").replace('\n', " · ");
        [
            (Tone::Attention, item.word(language).to_owned()),
            (Tone::Faint, since.map(|since| Age::between(since, now).label(language)).unwrap_or_default()),
            (Tone::Faint, frees.unwrap_or_default()),
            (Tone::Plain, printable::line(&text).into_owned()),
        ]
    };
    call.answer(
        || api::Inbox::of(&snapshot, &items, language),
        |page| {
            let (shown, snoozed): (Vec<_>, Vec<_>) =
                items.iter().partition(|item| item.snoozed_until.is_none());
            if shown.is_empty() {
                page.line(Tone::Plain, language.pick("Nothing needs you.", "没有需要你处理的事。"));
            }
            page.table("", shown.into_iter().map(row));
            if let Some(first) = snoozed.iter().filter_map(|item| item.snoozed_until).min() {
                let (count, first) = (snoozed.len(), moment::label(first, now));
                page.line(
                    Tone::Faint,
                    say!(
                        language,
                        "{count} snoozed; the first is back at {first}.",
                        "另有 {count} 项已推迟，最早的在 {first} 重新出现。"
                    ),
                );
            }
        },
    )
}

/// Hide a task's entries in the inbox until a time, or until the task changes
#[derive(clap::Args)]
pub struct Snooze {
    id: TaskId,
    /// A length of time such as 4h or 2d, a time such as 09:00, or a date. 0 shows them again
    time: String,
}

impl Snooze {
    pub fn run(self, call: &Call) -> Result<()> {
        let until = moment::parse(&self.time, Side::Future, Timestamp::now())?;
        call.change(|project, caller| {
            ops::snooze(project, caller, &SnoozeSubject::Tasks(vec![self.id]), until)
        })
    }
}

/// Say what was finished, merged, failed and asked while you were away, and what it cost
#[derive(clap::Args)]
pub struct Digest {
    /// A length of time such as 8h, a time such as 23:00, or a date [default: your last visit to the control room]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
}

impl Digest {
    pub fn run(self, call: &Call) -> Result<()> {
        let (language, now) = (call.language, Timestamp::now());
        let since = self.since.map(|since| moment::parse(&since, Side::Past, now)).transpose()?;
        let project = call.project()?;
        let snapshot = ops::read(&project)?;
        let digest = ops::digest(&project, &snapshot, since)?;
        call.answer(
            || api::Digest::of(&digest, language),
            |page| {
                page.line(Tone::Strong, digest.headline(now, language));
                let sections = digest.sections();
                let rows = sections.iter().flat_map(|(word, tasks)| tasks.iter().map(move |id| (word, id)));
                page.table(
                    "  ",
                    rows.map(|(word, id)| {
                        let title = snapshot.board.task(id.as_str()).map(|task| task.title.clone());
                        [
                            (Tone::Faint, word.get(language).to_owned()),
                            (Tone::Strong, id.to_string()),
                            (Tone::Plain, title.unwrap_or_default()),
                        ]
                    }),
                );
                for pause in digest.pauses.iter().filter(|_| digest.pauses.len() > 1) {
                    page.lines("  ", pause.describe(now).get(language));
                }
            },
        )
    }
}

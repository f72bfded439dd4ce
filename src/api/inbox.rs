//! The answers of `inbox` and `digest`.

use jiff::Timestamp;
use serde::Serialize;

use super::pull_request::PullRequestEntry;
use crate::board::TaskId;
use crate::history::{self, InboxItem};
use crate::language::Language;
use crate::project::Snapshot;

#[derive(Serialize)]
pub struct Inbox<'a> {
    items: Vec<InboxEntry<'a>>,
    snoozed: Vec<InboxEntry<'a>>,
}

#[derive(Serialize)]
struct InboxEntry<'a> {
    kind: &'static str,
    task: Option<&'a TaskId>,
    since: Option<Timestamp>,
    unblocks: usize,
    text: String,
    options: Vec<String>,
    default: Option<String>,
    default_at: Option<Timestamp>,
    answer: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<PullRequestEntry<'a>>,
}

impl<'a> Inbox<'a> {
    pub fn of(snapshot: &'a Snapshot, items: &'a [InboxItem], language: Language) -> Self {
        let entry =
            |InboxItem { need, since, unblocks, snoozed_until, answer, default_at }: &'a InboxItem| {
                let question = need.question().unwrap_or_default();
                let task = need.task().and_then(|id| snapshot.board.task(id.as_str()));
                InboxEntry {
                    kind: need.key(),
                    task: need.task(),
                    since: *since,
                    unblocks: *unblocks,
                    text: need.describe().get(language).to_owned(),
                    options: question.options,
                    default: question.default,
                    default_at: *default_at,
                    answer,
                    until: *snoozed_until,
                    pull_request: task
                        .and_then(|task| snapshot.followed_pull_request(task))
                        .map(|view| PullRequestEntry::of(view, language)),
                }
            };
        let (items, snoozed) = items.iter().map(entry).partition(|entry| entry.until.is_none());
        Self { items, snoozed }
    }
}

#[derive(Serialize)]
pub struct Digest<'a> {
    since: Timestamp,
    submitted: &'a [TaskId],
    merged: &'a [TaskId],
    escalated: &'a [TaskId],
    asked: &'a [TaskId],
    defaulted: &'a [TaskId],
    cost: Option<f64>,
    tokens: Option<u64>,
    runs: usize,
    pauses: Vec<Pause<'a>>,
}

#[derive(Serialize)]
struct Pause<'a> {
    from: Timestamp,
    until: Option<Timestamp>,
    text: &'a str,
}

impl<'a> Digest<'a> {
    pub fn of(digest: &'a history::Digest, language: Language) -> Self {
        let history::Digest { since, submitted, merged, escalated, asked, defaulted, pauses, runs, usage } =
            digest;
        let pause = |pause: &'a history::Pause| Pause {
            from: pause.from,
            until: pause.until,
            text: pause.why.get(language),
        };
        Self {
            since: *since,
            submitted,
            merged,
            escalated,
            asked,
            defaulted,
            cost: usage.and_then(|usage| usage.cost),
            tokens: usage.map(|usage| usage.tokens()),
            runs: *runs,
            pauses: pauses.iter().map(pause).collect(),
        }
    }
}

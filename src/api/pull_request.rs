//! A task's pull request, as `show` and `inbox` give it.

use serde::Serialize;

use crate::language::Language;
use crate::rules::pull_request::{CheckStatus, PullEnd, PullNumber, PullView};

#[derive(Serialize)]
pub struct PullRequestEntry<'a> {
    number: Option<PullNumber>,
    url: Option<&'a str>,
    state: &'static str,
    rollback: bool,
    head: Option<&'a str>,
    checks: &'a [CheckStatus],
    waits: Option<String>,
}

impl<'a> PullRequestEntry<'a> {
    pub fn of(view: PullView<'a>, language: Language) -> Self {
        Self {
            number: view.link.map(|link| link.number),
            url: view.link.map(|link| link.url.as_str()),
            state: match view.end {
                None if view.link.is_none() => "requested",
                None => "open",
                Some(PullEnd::Merged) => "merged",
                Some(PullEnd::Closed) => "closed",
                Some(PullEnd::Left) => "left",
            },
            rollback: view.is_rollback,
            head: view.status.and_then(|status| status.head.as_deref()),
            checks: view.checks(),
            waits: view.end.is_none().then(|| view.progress().get(language).to_owned()),
        }
    }
}

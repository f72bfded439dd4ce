//! Notices when the PM has been away, and keeps the digest of that time.

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::history::Digest;
use crate::tui::message::{Job, Write};

/// The PM counts as away after this long without a key.
const AWAY: SignedDuration = SignedDuration::from_mins(15);
const BETWEEN_SAVES: SignedDuration = SignedDuration::from_mins(1);

pub struct Visit {
    last_key: Timestamp,
    /// The PM's last key was in an earlier control room.
    is_returning: bool,
    saved: Option<Timestamp>,
    /// The PM's latest absence began at this time.
    away_since: Option<Timestamp>,
    pub digest: Option<Digest>,
    /// The PM has not yet decided anything since the digest came.
    pub is_digest_new: bool,
}

impl Visit {
    pub fn after(last_visit: Option<Timestamp>, now: Timestamp) -> Self {
        let last_visit = last_visit.filter(|visit| *visit <= now);
        Self {
            last_key: last_visit.unwrap_or(now),
            is_returning: last_visit.is_some(),
            saved: None,
            away_since: last_visit,
            digest: None,
            is_digest_new: false,
        }
    }

    /// A digest without news leaves the last one in place.
    pub fn take(&mut self, digest: Digest) {
        if digest.has_news() {
            (self.digest, self.is_digest_new) = (Some(digest), true);
        }
    }
}

impl App {
    /// Tells whether the PM comes back to entries that wait: after an absence, or to one that is new.
    pub(super) fn returns_to_entries(&self) -> bool {
        let Some(left) = self.visit.away_since else { return false };
        let was_away = self.now.duration_since(left) >= AWAY;
        let mut waiting = self.inbox.items.iter().filter(|item| item.asks_for_attention());
        waiting.any(|item| was_away || item.since.is_some_and(|since| since > left))
    }

    /// Brings the digest up to date while the PM is away, so that it is on the screen before the first key.
    pub(super) fn refresh_digest(&mut self) {
        let since = self.visit.last_key;
        if self.visit.is_returning || self.now.duration_since(since) >= AWAY {
            self.visit.away_since = Some(since);
            self.work(Job::Digest(since, self.snapshot.clone()));
        }
    }

    pub(super) fn note_presence(&mut self) {
        self.refresh_digest();
        (self.visit.last_key, self.visit.is_returning) = (self.now, false);
        if self.visit.saved.is_none_or(|saved| self.now.duration_since(saved).abs() >= BETWEEN_SAVES) {
            self.save_visit();
        }
    }

    pub(super) fn save_visit(&mut self) {
        self.visit.saved = Some(self.now);
        self.work(Job::Write(Write::SaveVisit(self.now)));
    }

    /// Without an absence, the digest is of the last day.
    pub(super) fn ask_for_digest(&mut self) {
        let shown = self.visit.digest.as_ref().map(|digest| digest.since);
        let since =
            shown.or(self.visit.away_since).or(self.now.checked_sub(crate::ops::WITHOUT_A_VISIT).ok());
        self.work(Job::ShowDigest(since, self.snapshot.clone()));
    }

    pub(super) fn show_digest(&mut self, digest: &Digest) {
        let (language, board) = (self.language, &self.snapshot.board);
        let mut lines = vec![digest.headline(self.now, language)];
        for (heading, tasks) in digest.sections().iter().filter(|(_, tasks)| !tasks.is_empty()) {
            lines.push(format!("\n── {} {}", heading.get(language), tasks.len()));
            lines.extend(tasks.iter().map(|id| match board.task(id.as_str()) {
                Some(task) => format!("{id} {} · {}", task.title, task.state.label(language)),
                None => id.to_string(),
            }));
        }
        if !digest.pauses.is_empty() {
            lines.push(language.pick("\n── pauses", "\n── 暂停").to_owned());
            lines.extend(digest.pauses.iter().map(|pause| pause.describe(self.now).get(language).to_owned()));
        }
        self.visit.is_digest_new = false;
        self.visit.digest = self.visit.digest.take().map(|_| digest.clone());
        self.show_text(language.pick("Digest", "摘要"), lines);
    }
}

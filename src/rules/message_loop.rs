//! Knows agents that message each other without end.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::running::{Message, Notice, Running};
use crate::board::RoleName;
use crate::phrase::phrase;

/// A turn is a message whose sender has heard from an agent since its last one to that role.
const MOST_TURNS: usize = 20;
const MOST_MESSAGES: usize = 100;
const REMEMBERED: SignedDuration = SignedDuration::from_hours(6);

impl Message {
    pub fn is_between(&self, roles: &[RoleName]) -> bool {
        let [one, other] = roles else { return false };
        (self.from.is(one) && self.to.is(other)) || (self.from.is(other) && self.to.is(one))
    }
}

impl Running {
    /// Returns the notice under which this message is refused.
    pub fn ban_on(&self, message: &Message) -> Option<&Notice> {
        self.notices.iter().find(|notice| message.is_between(&notice.silences))
    }

    /// Returns the notice to raise if `new` is one message too many. Only those count that were sent since
    /// `progress`, when either role last delivered, and since the PM last let the two go on.
    pub fn endless_exchange(&self, new: &Message, progress: Option<Timestamp>) -> Option<Notice> {
        let mut roles = vec![new.from.clone(), new.to.clone()];
        roles.sort();
        let (one, other) = (&roles[0], &roles[1]);
        let key = format!("messages between {one} and {other}");
        let earlier = &self.messages[self.messages_before_dismissal.get(&key).copied().unwrap_or_default()..];
        let counts = |message: &&Message| {
            !message.from.is_pm()
                && new.sent.duration_since(message.sent) < REMEMBERED
                && progress.is_none_or(|progress| message.sent > progress)
        };
        let (mut turns, mut count, mut has_spoken) = (0, 0, HashSet::new());
        for message in earlier.iter().chain([new]).filter(counts) {
            if message.is_between(&roles) {
                count += 1;
                turns += usize::from(has_spoken.insert(&message.from));
            }
            has_spoken.remove(&message.to);
        }
        let text = phrase!(
            "{one} and {other} exchanged {count} messages and handed nothing in. Their messages to each other are refused until `A` or `helmroom --as pm resume`",
            "{one} 和 {other} 互发了 {count} 条消息，却没有任何交付。按 `A` 或运行 `helmroom --as pm resume` 之前，它们之间的消息会被拒绝"
        );
        (!new.from.is_pm() && (turns >= MOST_TURNS || count >= MOST_MESSAGES)).then(|| Notice {
            key,
            text,
            silences: roles,
            awaits_resume: true,
            ..Notice::default()
        })
    }
}

//! Takes in the logs that a sync has fetched.

use std::collections::BTreeSet;

use super::fetched;
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::ledger_state::Fact;
use crate::rules::running::{Notice, RunFact};
use crate::store::clones::{LogFault, SeenClones};
use crate::store::{CloneId, CloneIdentity};
use crate::write::apply::stop::remember_stops;
use crate::write::observe_all;

/// The logs of at most this many clones are read, besides those that are trusted.
const MOST_UNTRUSTED: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct TakenIn {
    /// This many records of trusted clones have arrived.
    pub records: usize,
    /// These say which clones are new and which logs are faulty. The inbox has them too.
    pub notices: Vec<Phrase>,
}

/// Verifies the fetched logs, so that the records of trusted clones count. The board that came with them has to be
/// in the checkout already. The caller holds the write lock, so that nobody reads the one without the other.
pub fn take_in_locked(project: &Project) -> Result<TakenIn> {
    let (snapshot, before, tips) =
        (project.read_unlocked()?, project.store.seen_clones(), fetched::tips(project)?);
    let own = fetched::read_own(project, &tips)?.0.identity.id;
    let is_trusted = |id: &CloneId| snapshot.ledger.trusts(id);
    let all: BTreeSet<CloneId> =
        tips.keys().chain(before.others.keys()).copied().filter(|id| *id != own).collect();
    let (mut read, mut untrusted): (Vec<CloneId>, Vec<CloneId>) = all.into_iter().partition(is_trusted);
    untrusted.sort_by_key(|id| !before.others.contains_key(id));
    let mut seen =
        SeenClones { own: Some(own), is_crowded: untrusted.len() > MOST_UNTRUSTED, ..before.clone() };
    read.extend(untrusted.into_iter().take(MOST_UNTRUSTED));

    let (mut taken, mut facts) = (TakenIn::default(), Vec::new());
    let mut notices: Vec<Notice> =
        (seen.is_crowded && !before.is_crowded).then(crowd_notice).into_iter().collect();
    for id in read {
        let fetched = fetched::read(project, &id, tips.get(&id))?;
        let clone = fetched.log.name.clone().map(|name| CloneIdentity { id, name });
        if let Some(clone) = &clone {
            let earlier = seen.others.insert(id, (clone.name.clone(), fetched.log.length()));
            if is_trusted(&id) {
                taken.records += fetched.log.length().saturating_sub(earlier.map_or(0, |(_, length)| length));
            } else if earlier.is_none() {
                notices.push(stranger_notice(clone));
            }
        }
        let key = format!("log of {id}");
        match fetched.fault {
            Some(fault) if seen.faults.insert(id, fault) != Some(fault) => {
                notices.push(fault_notice(key, &clone.map_or_else(|| id.short(), |it| it.label()), fault));
            }
            None if seen.faults.remove(&id).is_some() => facts.push(RunFact::Dismissed(key).into()),
            _ => {}
        }
    }
    taken.notices = notices.iter().map(|notice| notice.text.clone()).collect();
    facts.extend(notices.into_iter().map(|notice| Fact::from(RunFact::Notice(notice))));
    // The notices come first, so that a kill repeats them and does not lose them.
    observe_all(project, &snapshot, facts)?;
    if seen != before {
        project.store.save_seen_clones(&seen)?;
    }
    project.store.keep_ledger_checkpoint();
    remember_stops(project, &project.read_unlocked()?).map(|()| taken)
}

fn stranger_notice(clone: &CloneIdentity) -> Notice {
    let text = phrase!(
        "{} is a clone that you do not trust yet, so its decisions are unverified. If `helmroom id` there prints {clone}, then `helmroom trust --clone {}` makes them count.",
        "{} 是尚未信任的克隆，它的决定未经验证。如果那里的 `helmroom id` 输出 {clone}，可用 `helmroom trust --clone {}` 使其生效。",
        clone.name,
        clone.id.short()
    );
    Notice::new(clone.notice_key(), text)
}

fn fault_notice(key: String, clone: &str, fault: LogFault) -> Notice {
    let Phrase { english, chinese } = fault.describe();
    let text = phrase!(
        "The remote's log of the clone {clone} {english}. Only what was verified of it counts.",
        "远端上克隆 {clone} 的日志{chinese}。只有已验证的部分有效。"
    );
    Notice::new(key, text)
}

fn crowd_notice() -> Notice {
    let text = phrase!(
        "The remote has the logs of more than {MOST_UNTRUSTED} clones that you do not trust, and the rest are not read. `helmroom trust --clone` takes the whole line of `helmroom id`.",
        "远端上未受信任的克隆日志超过 {MOST_UNTRUSTED} 个，其余的不会读取。`helmroom trust --clone` 可接受 `helmroom id` 输出的整行。"
    );
    Notice::new("too many clones", text)
}

//! Plans the giving and withdrawing of trust in another clone. Both concern this clone alone, and make no commit.

use super::{LocalWrite, Plan};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::project::Snapshot;
use crate::rules::Action;
use crate::rules::clones::{CloneIdentity, SHORT_ID};
use crate::rules::ledger_state::Fact;
use crate::rules::running::RunFact;

/// `typed` is a line of `helmroom id`, or the start of a known clone's ID, with or without its name.
pub fn clone_named(snapshot: &Snapshot, typed: &str) -> Result<CloneIdentity> {
    let typed = typed.trim();
    let digits = typed.rsplit(':').next().unwrap_or(typed).to_ascii_lowercase();
    let known = snapshot.ledger.clones.iter().map(|clone| &clone.identity);
    let meant: Vec<&CloneIdentity> =
        known.filter(|clone| digits.len() >= SHORT_ID && clone.id.to_string().starts_with(&digits)).collect();
    let cause = match (&meant[..], CloneIdentity::parse(typed)) {
        ([only], _) => return Ok((*only).clone()),
        (_, Some(whole)) => return Ok(whole),
        ([], None) => phrase!("no clone is known as {typed}", "没有名为 {typed} 的克隆"),
        (_, None) => phrase!("{typed} could mean several clones", "{typed} 对应多个克隆"),
    };
    Err(Error::usage(cause).hint(phrase!(
        "Give the line that `helmroom id` prints in that clone, or {SHORT_ID} or more digits of an ID in `helmroom trust --list`.",
        "请给出该克隆中 `helmroom id` 输出的整行，或 `helmroom trust --list` 中某个 ID 的前 {SHORT_ID} 位以上。"
    )))
}

pub fn plan_trust_clone(own: &CloneIdentity, clone: CloneIdentity) -> Result<Plan> {
    if clone.id == own.id {
        return Err(Error::usage(phrase!("that is this clone's own ID", "这是当前克隆自己的 ID"))
            .hint(phrase!("Run `helmroom id` in the other clone.", "请在另一个克隆中运行 `helmroom id`。")));
    }
    let name = clone.label();
    let done = phrase!("Decisions made in {name} count as yours", "{name} 中的决定将视同你的决定");
    let facts = vec![RunFact::Dismissed(clone.notice_key()).into(), Fact::Trusted(clone)];
    Ok(Plan::idle(Action::Trust, done).with_local(LocalWrite::Observation(facts)))
}

pub fn plan_distrust_clone(snapshot: &Snapshot, clone: &CloneIdentity) -> Plan {
    let name = clone.label();
    if !snapshot.ledger.trusts(&clone.id) {
        return Plan::idle(Action::Trust, phrase!("{name} is not trusted", "{name} 未受信任"));
    }
    let done = phrase!("Decisions made in {name} no longer count", "{name} 中的决定不再有效");
    // Anyone's stop counts, so the stops that it set stay.
    let facts = vec![Fact::Distrusted(clone.id), Fact::Stops(snapshot.ledger_state.stops.clone())];
    Plan::idle(Action::Trust, done).with_local(LocalWrite::Observation(facts))
}

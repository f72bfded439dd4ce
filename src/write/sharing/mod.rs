//! Carries the ledger's records between clones. Each clone publishes a signed log, and verifies the others'.

mod fetched;
mod outgoing;
mod repeated_stops;
mod take_in;

pub use self::outgoing::outgoing;
pub use self::repeated_stops::restore_repeated_stops;
pub use self::take_in::take_in_locked;
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::running::{Notice, RunFact};
use crate::store::clones::CloneKey;
use crate::store::{CloneIdentity, Record};

/// A sync fetches the logs to this prefix.
pub const FETCHED_LOGS: &str = "refs/helmroom/fetched/clones";
/// Each commit of a log holds one batch, in a file of this name.
const BATCH_FILE: &str = "batch";

/// Returns this clone's ID and name. Its key is made if it has none.
pub fn identity(project: &Project) -> Result<CloneIdentity> {
    Ok(own_key(project)?.identity)
}

fn own_key(project: &Project) -> Result<CloneKey> {
    announced(project, project.store.clone_key()?)
}

/// Tells the PM if the key is a new one in place of another.
fn announced(project: &Project, key: CloneKey) -> Result<CloneKey> {
    if let Some(former) = key.replaces.as_ref().map(CloneIdentity::label) {
        let now = &key.identity;
        let text = phrase!(
            "This checkout has been given a key of its own, since it is a copy of the clone {former} or has lost that key. Other clones have to trust it anew: {now}",
            "此检出是克隆 {former} 的副本，或丢失了该密钥，因此已为它生成新的密钥。其他克隆需要重新信任它：{now}"
        );
        notify(project, "new key".to_owned(), text)?;
    }
    Ok(key)
}

fn notify(project: &Project, key: String, text: Phrase) -> Result<()> {
    let Some(board) = project.store.read_ledger()?.last_board().cloned() else { return Ok(()) };
    let notice = RunFact::Notice(Notice::new(key, text));
    project.store.append(&Record::observation(&board, vec![notice.into()]))
}

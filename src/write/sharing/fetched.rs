//! Reads a fetched log. Anyone who can push may have written it, so each batch has to prove itself.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::{BATCH_FILE, FETCHED_LOGS, announced, own_key};
use crate::error::Result;
use crate::git::{ObjectId, Objects};
use crate::project::Project;
use crate::store::CloneId;
use crate::store::clones::{Batch, CloneKey, CloneLog, LARGEST_BATCH, LogFault};

/// One sync reads at most this much of one log.
const MOST_BYTES: usize = 256 << 20;
const MOST_COMMITS: usize = 200_000;

pub struct FetchedLog {
    pub log: CloneLog,
    pub tip: Option<ObjectId>,
    /// The remote has every record that has ever been verified.
    pub is_whole: bool,
    pub fault: Option<LogFault>,
    has_grown: bool,
}

/// A ref whose name is no ID belongs to no clone, and is left out.
pub fn tips(project: &Project) -> Result<BTreeMap<CloneId, ObjectId>> {
    let by_id = |(name, tip): (String, ObjectId)| {
        name.parse().ok().filter(|id: &CloneId| id.to_string() == name).map(|id| (id, tip))
    };
    Ok(project.repository.refs_below(FETCHED_LOGS)?.into_iter().filter_map(by_id).collect())
}

/// Verifies what is new in a clone's log, and keeps it.
pub fn read(project: &Project, id: &CloneId, tip: Option<&ObjectId>) -> Result<FetchedLog> {
    let fetched = verify(project, id, tip)?;
    fetched.keep(project, id).map(|()| fetched)
}

/// Reads this clone's own log. A record in it that this clone did not make shows that a copy of the checkout uses
/// the same key, and this clone then goes on under a new one.
pub fn read_own(project: &Project, tips: &BTreeMap<CloneId, ObjectId>) -> Result<(CloneKey, FetchedLog)> {
    let key = own_key(project)?;
    let id = key.identity.id;
    let known = project.store.clone_log(&id).length();
    let fetched = verify(project, &id, tips.get(&id))?;
    let made: HashSet<Timestamp> = project.store.read_own_records()?.all().iter().map(|it| it.at).collect();
    let is_strange = fetched.log.records().skip(known).any(|(_, record)| !made.contains(&record.at));
    if is_strange || fetched.fault == Some(LogFault::Rewritten) {
        let key = announced(project, project.store.replace_clone_key(&id)?)?;
        let fetched = read(project, &key.identity.id, None)?;
        return Ok((key, fetched));
    }
    fetched.keep(project, &id).map(|()| (key, fetched))
}

impl FetchedLog {
    fn keep(&self, project: &Project, id: &CloneId) -> Result<()> {
        if self.has_grown { project.store.save_clone_log(id, &self.log) } else { Ok(()) }
    }
}

/// A commit that does not verify is passed over, so that whoever pushed it cannot keep later batches out.
fn verify(project: &Project, id: &CloneId, tip: Option<&ObjectId>) -> Result<FetchedLog> {
    let (objects, mut log) = (Objects::open(&project.repository)?, project.store.clone_log(id));
    let (mut commits, mut next) = (Vec::new(), tip.cloned());
    while let Some(commit) = next.take_if(|it| Some(&*it) != log.verified_at.as_ref()) {
        next = objects.parent_in_chain(&commit).filter(|_| commits.len() < MOST_COMMITS);
        commits.push(commit);
    }
    // The remote has the records up to this position, with no gap.
    let mut published = if next.is_some() { log.length() } else { 0 };
    let (mut fault, mut has_grown, mut bytes_left) = (None, false, MOST_BYTES);
    let mut is_this_repository = HashMap::new();
    for commit in commits.iter().rev() {
        let file = objects.file(commit, &BATCH_FILE.into(), LARGEST_BATCH.min(bytes_left) as u64);
        let taken = file.ok_or(LogFault::NotSigned).and_then(|file| {
            let bytes = file.bytes.ok_or(LogFault::TooLarge)?;
            bytes_left -= bytes.len();
            let batch = Batch::verified(&bytes, id)?;
            let is_ours = is_this_repository
                .entry(batch.repository.clone())
                .or_insert_with(|| project.repository.may_have_in_history(&batch.repository));
            if !*is_ours {
                return Err(LogFault::OtherRepository);
            }
            let range = batch.range();
            log.extend(batch).map(|()| range)
        });
        match taken {
            Ok(range) if range.start <= published => {
                (published, fault, has_grown) = (published.max(range.end), None, true);
            }
            Ok(_) => has_grown = true,
            Err(found) => _ = fault.get_or_insert(found),
        }
    }
    let is_whole = published >= log.length() && (tip.is_some() || log.name.is_none());
    let fault = fault.or((!is_whole).then_some(LogFault::CutShort));
    if has_grown {
        log.verified_at = tip.cloned().filter(|_| fault.is_none());
    }
    Ok(FetchedLog { log, tip: tip.cloned(), is_whole, fault, has_grown })
}

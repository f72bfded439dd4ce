//! Signs the records that this clone has yet to publish.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::BATCH_FILE;
use super::fetched::{self, FetchedLog};
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::{CLONE_REFS, ObjectId};
use crate::printable;
use crate::project::Project;
use crate::rules::ledger_state::Fact;
use crate::rules::sharing::Reach;
use crate::store::Record;
use crate::store::clones::{CloneLog, LARGEST_BATCH, MadeCommit};

/// A record's text doubles at most when it is quoted, so a batch of this much stays within the readers' limit.
const RECORD_BYTES_PER_BATCH: usize = LARGEST_BATCH / 4;
const COMMITS_PER_BATCH: usize = 10_000;

/// Returns the ref on the remote and a commit for it, on top of the fetched log, that holds all that is not in that
/// log yet. It moves no ref, so a push that fails loses nothing.
pub fn outgoing(project: &Project) -> Result<Option<(String, ObjectId)>> {
    let repository = &project.repository;
    let (key, FetchedLog { mut log, mut tip, is_whole, fault, .. }) =
        fetched::read_own(project, &fetched::tips(project)?)?;
    let Some(root) = log.repository.clone().or_else(|| repository.root_of(&repository.head()?)) else {
        return Ok(None);
    };
    let mut records = unpublished(project, &log)?;
    // A log that has been cut short is published again from its start, which other clones take as no change.
    if !is_whole {
        records.splice(..0, std::mem::take(&mut log).texts().map(str::to_owned));
    }
    let mut commits: Vec<MadeCommit> = project.store.own_commits()?.made;
    commits.retain(|(id, _)| !log.commits.contains_key(id));
    // Even an empty batch tells other clones of a new one, and puts an end to someone else's commit in the log.
    if records.is_empty() && commits.is_empty() && tip.is_some() && fault.is_none() {
        return Ok(None);
    }
    loop {
        let mut size = 0;
        let fits = |text: &&String| {
            size += text.len();
            size <= RECORD_BYTES_PER_BATCH
        };
        let count = records.iter().take_while(fits).count().max(1).min(records.len());
        let some_commits = commits.drain(..commits.len().min(COMMITS_PER_BATCH)).collect();
        let batch = log.next_batch(&key.identity.name, &root, records.drain(..count).collect(), some_commits);
        let file = (BATCH_FILE, batch.signed(&key).about(Path::new(BATCH_FILE))?);
        let commit = repository.commit_single_file(tip.as_ref(), file, "Share this clone's records")?;
        if records.is_empty() && commits.is_empty() {
            return Ok(Some((format!("{CLONE_REFS}/{}", key.identity.id), commit)));
        }
        tip = Some(commit);
    }
}

/// Returns the text of each record that other clones are to have and that the log lacks.
fn unpublished(project: &Project, log: &CloneLog) -> Result<Vec<String>> {
    let ledger = project.store.read_own_records()?;
    let published: HashSet<_> = log.records().map(|(_, record)| record.at).collect();
    let (mut texts, mut frozen) = (Vec::new(), BTreeMap::new());
    let counting: HashSet<_> = ledger.effective().map(|record| record.at).collect();
    for record in ledger.all() {
        let mut facts = Vec::new();
        let is_new = !record.is_whole_board() && !published.contains(&record.at);
        for fact in &record.facts {
            if let Fact::Frozen(now) = fact {
                // An observation freezes files as they are found, which is no decision on their text.
                if is_new && record.as_decision().is_some() {
                    facts.extend(frozen_changes(&frozen, now));
                }
                if counting.contains(&record.at) {
                    frozen.clone_from(now);
                }
            } else if is_new {
                facts.push(fact.clone());
            }
        }
        facts.retain(|fact| fact.reach() == Reach::Shared);
        let is_from_forge = facts.iter().any(|fact| matches!(fact, Fact::Pull(..)));
        let facts: Vec<Fact> =
            facts.into_iter().filter_map(|fact| for_others(project, fact, is_from_forge)).collect();
        let is_undo = record.as_decision().is_some_and(|decision| decision.undoes.is_some());
        if is_new && (is_undo || !facts.is_empty()) {
            texts.push(text_within_limit(record.with_facts(facts))?);
        }
    }
    Ok(texts)
}

fn frozen_changes(before: &BTreeMap<RepoPath, String>, now: &BTreeMap<RepoPath, String>) -> Vec<Fact> {
    let gone = before.keys().filter(|file| !now.contains_key(file));
    let changed = now.keys().filter(|file| before.get(file) != now.get(file));
    gone.chain(changed).map(|file| Fact::FrozenFile(file.clone(), now.get(file).cloned())).collect()
}

/// Leaves out what git itself would not carry: a check's output, and the text of an ignored file. What the forge
/// has said stays whole, since the agent may run in another clone.
fn for_others(project: &Project, fact: Fact, is_from_forge: bool) -> Option<Fact> {
    let is_in_git = |file: &RepoPath| project.repository.would_track(file);
    match fact {
        Fact::Clash(task, details) if !is_from_forge => {
            Some(Fact::Clash(task, printable::headline(&details)))
        }
        Fact::Basis(task, mut texts) => {
            texts.retain(|name, _| name.split(['#', ':']).next().is_some_and(|file| is_in_git(&file.into())));
            Some(Fact::Basis(task, texts))
        }
        Fact::FrozenFile(ref file, _) => is_in_git(file).then_some(fact),
        Fact::Role(_, Some(ref role)) => role.card.iter().all(|(file, _)| is_in_git(file)).then_some(fact),
        _ => Some(fact),
    }
}

/// A record that is too large goes without its largest facts, and other clones then ask about those themselves.
fn text_within_limit(mut record: Record) -> Result<String> {
    loop {
        let text = serde_json::to_string(&record).about(Path::new(BATCH_FILE))?;
        let size = |at: &usize| serde_json::to_vec(&record.facts[*at]).map_or(0, |json| json.len());
        match (text.len() > RECORD_BYTES_PER_BATCH)
            .then(|| (0..record.facts.len()).max_by_key(size))
            .flatten()
        {
            Some(largest) => _ = record.facts.remove(largest),
            None => return Ok(text),
        }
    }
}

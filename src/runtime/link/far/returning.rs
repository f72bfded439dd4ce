//! Sends an agent's work to the near side, and remembers on disk that it has yet to arrive.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::git::{ObjectId, Repository};
use crate::logging::LogFailure;
use crate::runtime::link::frames::Sender;
use crate::runtime::link::messages::{Report, Unreturned};
use crate::runtime::link::packs::{self, Known};
use crate::runtime::worktree::{Original, WorkState, Worktree};
use crate::store::discard;
use crate::store::unversioned::{read_json, write_json};

const LOOK_FOR_COMMITS: Duration = Duration::from_millis(200);
/// Uncommitted files are sent this often from a place that would take them with it.
const SEND_FILES: Duration = Duration::from_secs(5);
const STATES_REMEMBERED: usize = 100;

/// This is in a mirror's git directory from the start of an agent until the near side has taken its work.
#[derive(Serialize, Deserialize)]
struct Outstanding {
    original: Original,
    /// The near side had these commits when the agent started.
    commits: Vec<ObjectId>,
    /// These are the latest states that have passed over the link, or set out.
    states: Vec<ObjectId>,
}

fn record_of(mirror: &Worktree) -> PathBuf {
    mirror.git_dir.join("helmroom-outstanding.json")
}

pub fn has_outstanding_work(mirror: &Worktree) -> bool {
    record_of(mirror).exists()
}

pub fn forget_outstanding_work(mirror: &Worktree) {
    discard(&record_of(mirror));
}

/// Sends the objects of the work that an earlier link did not bring back, if there is any.
pub fn offer(
    repository: &Repository,
    mirror: &Worktree,
    sender: &Sender<Report>,
) -> Result<Option<Unreturned>> {
    let Some(Outstanding { original, commits, states }) = read_json(&record_of(mirror)) else {
        return Ok(None);
    };
    let state = mirror.clone().standing_for(original).state()?;
    // The near side may refuse it, and the mirror's files are about to be replaced.
    mirror.save_state(&state, &state.id)?;
    packs::send(repository, &[&state.id], &Known { commits, state: None }, sender, &Report::Pack)?;
    Ok(Some(Unreturned { state: state.id, earlier: states }))
}

pub struct Returner {
    repository: Repository,
    sender: Sender<Report>,
    /// This is `None` for a scratch worktree, and once the agent has ended.
    progress: Mutex<Option<(Worktree, Outstanding)>>,
}

impl Returner {
    /// `state` is what the near side has sent last, and `target` the tip of its target.
    pub fn start(
        repository: &Repository,
        mirror: &Worktree,
        original: &Original,
        state: &WorkState,
        target: Option<&ObjectId>,
        sender: &Sender<Report>,
    ) -> Result<Self> {
        let commits = [&state.tip].into_iter().chain(&state.merging).chain(target).cloned().collect();
        let record = Outstanding { original: original.clone(), commits, states: vec![state.id.clone()] };
        let progress = (!mirror.branch.is_empty()).then(|| (mirror.clone(), record));
        if let Some((mirror, record)) = &progress {
            write_json(&record_of(mirror), record)?;
        }
        Ok(Self { repository: repository.clone(), sender: sender.clone(), progress: Mutex::new(progress) })
    }

    /// Sends the work, unless it is as it was the last time.
    pub fn send(&self) -> Result<()> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.as_mut().map_or(Ok(()), |(mirror, record)| self.send_from(mirror, record))
    }

    /// Sends the work for the last time.
    pub fn finish(&self) -> Result<()> {
        let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some((mirror, mut record)) = progress else { return Ok(()) };
        mirror.clone().return_to_branch().or_log("return to a mirror's branch");
        self.send_from(&mirror, &mut record)
    }

    fn send_from(&self, mirror: &Worktree, record: &mut Outstanding) -> Result<()> {
        // The first try fails if the agent removes a file while git reads it.
        let state = mirror.state().or_else(|_| mirror.state())?;
        let known = Known { commits: record.commits.clone(), state: record.states.last().cloned() };
        if known.state.as_ref() == Some(&state.id) || self.sender.is_closed() {
            return Ok(());
        }
        packs::send(&self.repository, &[&state.id], &known, &self.sender, &Report::Pack)?;
        record.states.drain(..record.states.len().saturating_sub(STATES_REMEMBERED));
        record.states.push(state.id.clone());
        // Later packs build on this one, so it is sent even if the record cannot be written.
        write_json(&record_of(mirror), record).or_log("record the work that is on its way");
        self.sender.send(&Report::Work(state.id));
        Ok(())
    }

    /// Sends the work whenever `branch` has moved, until [`Self::finish`].
    pub fn keep_sending(&self, branch: &str, keeps_files: bool) {
        let mut last_look = Instant::now();
        let (file, mut sent) = (self.repository.common_dir.join("refs/heads").join(branch), None);
        while self.progress.lock().unwrap_or_else(PoisonError::into_inner).is_some() {
            let tip = files::text_if_present(&file);
            let is_due = tip != sent || (!keeps_files && last_look.elapsed() > SEND_FILES);
            if is_due && self.send().or_log("send an agent's work").is_some() {
                (sent, last_look) = (tip, Instant::now());
            }
            std::thread::sleep(LOOK_FOR_COMMITS);
        }
    }
}

//! Lists each commit that helmroom makes, so that the log can confirm it.

use crate::error::{Error, Result};
use crate::git::{ObjectId, Objects};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::Project;

/// Call this before a branch moves to the commit, so that a kill cannot leave it unlisted. A failure
/// holds up no commit: the log then marks it as unconfirmed.
pub(super) fn list_own_commit(project: &Project, commit: &ObjectId) {
    append(project, commit).or_log("list a commit as helmroom's own");
}

fn append(project: &Project, commit: &ObjectId) -> Result<()> {
    let (repository, objects) = (&project.repository, Objects::open(&project.repository)?);
    // The message is read back, since a hook may have changed it.
    let (parent, message) = objects
        .parent_and_message(commit)
        .ok_or_else(|| Error::failed(phrase!("cannot read the commit {commit}", "无法读取提交 {commit}")))?;
    let changes = match parent {
        Some(parent) => repository.changes_between(&parent, commit)?,
        None => repository.changes_of([commit])?.remove(commit).unwrap_or_default(),
    };
    project.store.list_own_commit(commit, objects.fingerprint(&message, &changes))
}

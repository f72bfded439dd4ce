//! Starts a supervisor that outlives whoever started it.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::runtime::{process, subprocess};
use crate::store::{self, StoreFile};

/// Returns once the supervisor is running, with what the PM should know. It prints to `supervisor.log`.
pub fn start_detached(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    language: Language,
) -> Result<Vec<Phrase>> {
    let cautions = super::prepare(project, snapshot)?;
    let (journal, program) = (project.journal(), subprocess::own_program()?);
    if journal.supervision().is_some() {
        return Ok(cautions);
    }
    let [output, failure] =
        [StoreFile::SupervisorOutput, StoreFile::SupervisorFailure].map(|file| project.store.file(file));
    store::discard(&failure);
    let log = File::create(&output).about(&output)?;
    let mut command = process::as_pm(project, &snapshot.board.location.path, language)?;
    command
        .args(["run", "--own-session"])
        .current_dir(&project.repository.root)
        .stdin(Stdio::null())
        .stdout(log.try_clone().about(&output)?)
        .stderr(log);
    let mut child = command.spawn().about(&program)?;
    while journal.supervision().is_none() {
        if let Some(status) = child.try_wait().about(&program)? {
            return Err(store::load_if_there(&failure).unwrap_or_else(|| {
                Error::failed(phrase!(
                    "the team did not start: helmroom ended with {status}",
                    "团队未能启动，helmroom 异常结束：{status}"
                ))
                .hint(phrase!("Its output is in {}", "它的输出在 {}", output.display()))
            }));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::spawn(move || child.wait());
    Ok(cautions)
}

/// Runs the detached supervisor in a session of its own, and keeps its error for [`start_detached`].
pub fn in_own_session<T>(project: &Project, supervise: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = rustix::process::setsid().about("setsid".as_ref()).and_then(|_| supervise());
    if let Err(error) = &outcome
        && project.store.folder().exists()
    {
        store::save(&project.store.file(StoreFile::SupervisorFailure), error)
            .or_log("keep the supervisor's error");
    }
    outcome
}

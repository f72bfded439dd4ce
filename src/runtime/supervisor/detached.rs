//! Starts a supervisor that outlives whoever started it.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use crate::board::RoleName;
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::phrase::Phrase;
use crate::project::Project;
use crate::runtime::{process, subprocess};
use crate::store::StoreFile;

/// Returns once it is running, with what the PM should know. It prints to `supervisor.log` beside the ledger.
pub fn start_detached(project: &Project, language: Language) -> Result<Vec<Phrase>> {
    let snapshot = project.allow_running(Some(&RoleName::pm()), "run")?;
    let cautions = super::prepare(&snapshot)?;
    let (journal, program) = (project.journal(), subprocess::own_program()?);
    if journal.supervision().is_some() {
        return Ok(cautions);
    }
    let file = project.store.file(StoreFile::SupervisorOutput);
    let log = File::create(&file).about(&file)?;
    let mut command = process::as_pm(project, &snapshot.board.location.path, language)?;
    command
        .args(["run", "--own-session"])
        .current_dir(&project.repository.root)
        .stdin(Stdio::null())
        .stdout(log.try_clone().about(&file)?)
        .stderr(log);
    let mut child = command.spawn().about(&program)?;
    while journal.supervision().is_none() {
        if child.try_wait().about(&program)?.is_some() {
            return Err(Error::failed(Phrase::verbatim(fs::read_to_string(&file).about(&file)?.trim())));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::spawn(move || child.wait());
    Ok(cautions)
}

//! Finds what would fail a run, before any token is spent. Each file here looks at one subject.
//!
//! [`examine`] runs nothing that the repository configures. [`rehearse`] does, and so needs the PM's yes.

mod board;
mod commands;
mod commits;
mod confinement;
mod folders;
mod forge;
mod git;
mod login;
mod places;
mod programs;
mod rehearsal;
mod shell_line;
mod signing;
mod team;

use crate::runtime::preview::pictures;
use serde::{Deserialize, Serialize};

pub use self::places::examine_as_place;
pub use self::programs::{check_installed, missing_program};
pub use self::rehearsal::rehearse;
use super::sandbox;
use crate::config::{Config, Sandbox};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::Phrase;
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::store::StoreFile;
use crate::write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Error,
}

impl Health {
    pub fn word(self, language: Language) -> &'static str {
        match self {
            Self::Ok => language.pick("ok", "正常"),
            Self::Warning => language.pick("warning", "注意"),
            Self::Error => language.pick("error", "错误"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub subject: String,
    pub health: Health,
    /// The first line says what was found. Any more are a program's output.
    pub message: Phrase,
    pub fix: Option<Phrase>,
}

impl Diagnosis {
    fn new(subject: &str, health: Health, message: Phrase) -> Self {
        Self { subject: subject.to_owned(), health, message, fix: None }
    }

    fn warning(subject: &str, message: Phrase, fix: Phrase) -> Self {
        Self { fix: Some(fix), ..Self::new(subject, Health::Warning, message) }
    }

    fn of(subject: &str, checked: Result<Phrase>) -> Self {
        let place =
            |error: &Error| error.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        match checked {
            Ok(message) => Self::new(subject, Health::Ok, message),
            Err(error) => {
                let message =
                    Phrase::from_fn(|language| error.cause.get(language).to_owned() + &place(&error));
                Self { fix: error.hint.clone(), ..Self::new(subject, Health::Error, message) }
            }
        }
    }
}

pub fn examine(project: Result<Project>) -> Vec<Diagnosis> {
    // The version comes first, since a git that is too old may be why the project did not open.
    let (version, project) = match crate::git::supported_version().and_then(|version| Ok((version, project?)))
    {
        Ok(opened) => opened,
        Err(error) => return vec![Diagnosis::of("git", Err(error))],
    };
    let mut found = git::examine(&project, version);
    match write::read_consistent(&project) {
        Ok(snapshot) => found.extend(examine_settings(&project, &snapshot)),
        Err(error) => {
            let is_config = error.place.as_ref().is_some_and(|place| place.file.as_str() == CONFIG_FILE);
            found.push(Diagnosis::of(if is_config { CONFIG_FILE } else { "board" }, Err(error)));
        }
    }
    let log = project.store.file(StoreFile::Log);
    found.push(Diagnosis::new("log", Health::Ok, Phrase::verbatim(log.display().to_string())));
    without_repeats(found)
}

fn examine_settings(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let config = &snapshot.config;
    let mut found = commits::examine(project, config);
    found.extend(board::examine(snapshot));
    found.extend(folders::examine(project, snapshot));
    found.extend(team::examine(project, snapshot));
    found.extend(commands::examine(project, snapshot));
    found.extend(forge::examine(project, snapshot));
    if !config.screenshots().is_empty() {
        found.push(examine_screenshots(config));
    }
    found.extend(places::examine(config));
    for role in config.local_programs() {
        found.extend(programs::examine(project, snapshot, &role));
        found.extend(login::examine(config, &role));
    }
    found.extend(confinement::examine(config));
    found
}

/// A run goes on without pictures, so what they lack is only a warning.
fn examine_screenshots(config: &Config) -> Diagnosis {
    let browser = pictures::requirements(config).map(|(_, browser)| browser.describe());
    let diagnosis = Diagnosis::of("screenshots", browser);
    Diagnosis { health: diagnosis.health.min(Health::Warning), ..diagnosis }
}

/// Returns what the PM should know before saying yes to running: what is not confined, and who pays.
pub fn cautions(config: &Config) -> Result<Vec<Phrase>> {
    let checks = config
        .setup
        .iter()
        .chain(&config.check)
        .chain(&config.preview)
        .take(1)
        .map(|_| config.sandbox_of_checks());
    let mut cautions = Vec::new();
    for settings in sandboxes_of_roles(config).chain(checks) {
        cautions.extend(sandbox::probe(&settings)?.notes);
    }
    cautions.extend(config.local_programs().filter_map(|role| login::unexpected_payer(&role)));
    Ok(without_repeats(cautions))
}

/// Names the scripts in the roles' commands that are not committed, since every run would fail for them.
pub fn missing_scripts(project: &Project, config: &Config) -> Vec<Phrase> {
    let found = config.runnable_programs().filter_map(|role| programs::uncommitted_scripts(project, &role));
    without_repeats(found.map(|found| found.message).collect())
}

fn sandboxes_of_roles(config: &Config) -> impl Iterator<Item = Sandbox> {
    config.local_programs().map(|role| config.sandbox_of_program(&role))
}

fn without_repeats<T: PartialEq>(all: Vec<T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in all {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

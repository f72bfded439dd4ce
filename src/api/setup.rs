//! Answers about setting helmroom up, and the form of an error.

use serde::Serialize;

use crate::error::{Error, ErrorKind};
use crate::language::Language;
use crate::ops::Setup;
use crate::runtime::doctor::{Diagnosis, Health};

#[derive(Serialize)]
pub struct Init<'a> {
    created: &'a [String],
    extended: &'a [String],
    kept: &'a [String],
}

impl<'a> Init<'a> {
    pub fn of(setup: &'a Setup) -> Self {
        Self { created: &setup.created, extended: &setup.extended, kept: &setup.kept }
    }
}

#[derive(Serialize)]
pub struct Doctor<'a> {
    pub ok: bool,
    checks: Vec<DiagnosisEntry<'a>>,
}

impl<'a> Doctor<'a> {
    pub fn of(found: &'a [Diagnosis], language: Language) -> Self {
        Self {
            ok: found.iter().all(|diagnosis| diagnosis.health != Health::Error),
            checks: found.iter().map(|diagnosis| DiagnosisEntry::of(diagnosis, language)).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct DiagnosisEntry<'a> {
    subject: &'a str,
    status: Health,
    message: &'a str,
    fix: Option<&'a str>,
}

impl<'a> DiagnosisEntry<'a> {
    pub fn of(diagnosis: &'a Diagnosis, language: Language) -> Self {
        Self {
            subject: &diagnosis.subject,
            status: diagnosis.health,
            message: diagnosis.message.get(language),
            fix: diagnosis.fix.as_ref().map(|fix| fix.get(language)),
        }
    }
}

#[derive(Serialize)]
pub struct Demo<'a> {
    pub path: &'a str,
    /// This is the address of the sample's web page.
    pub page: &'a str,
}

#[derive(Serialize)]
pub struct Completions<'a> {
    pub shell: String,
    pub script: &'a str,
}

#[derive(Serialize)]
pub struct Man<'a> {
    pub page: &'a str,
}

#[derive(Serialize)]
pub struct Failure {
    error: ErrorKind,
    message: String,
}

impl Failure {
    pub fn of(error: &Error, language: Language) -> Self {
        Self { error: error.kind, message: error.describe(language) }
    }
}

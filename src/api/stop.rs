//! The answer of `stop`.

use serde::Serialize;

use super::Change;
use crate::board::RoleName;
use crate::history::StopReport;
use crate::language::Language;
use crate::rules::stop_outcome::StopDoubt;

#[derive(Serialize)]
pub struct Stop<'a> {
    #[serde(flatten)]
    change: Change<'a>,
    /// Both lists are `null` where the board cannot be read.
    confirmed: Option<Vec<&'a RoleName>>,
    unconfirmed: Option<Vec<Unconfirmed<'a>>>,
}

#[derive(Serialize)]
struct Unconfirmed<'a> {
    role: &'a RoleName,
    reason: &'static str,
    message: String,
}

impl<'a> Stop<'a> {
    pub fn of(change: Change<'a>, report: Option<&'a StopReport>, language: Language) -> Self {
        let entry = |(role, doubt): (_, StopDoubt)| Unconfirmed {
            role,
            reason: doubt.key(),
            message: doubt.describe().get(language).to_owned(),
        };
        Self {
            change,
            confirmed: report.map(|report| report.stopped().collect()),
            unconfirmed: report.map(|report| report.only_asked().map(entry).collect()),
        }
    }
}

//! Criteria that name a command, and the PM's consent to running it.

use std::sync::LazyLock;

use regex::Regex;

use super::ledger_state::{Fact, LedgerState};
use crate::board::{Renumbering, TaskId};
use crate::pattern;

const CONSENT: &str = "criterion of ";

/// Returns the command of a criterion that ends in `Run:` and a code span.
pub fn command_of(criterion: &str) -> Option<&str> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let label = r"(?:(?-u:\b)[Rr]un|运行)\*{0,2}[:：]\*{0,2}";
        pattern::regex(&format!(r"{label}[ \n]*(?:`([^`\n]+)`|``([^\n]+?)``)[.。]?$"))
    });
    let found = criterion.contains('`').then(|| ENDING.captures(criterion.trim_end()))??;
    Some(found.get(1).or(found.get(2))?.as_str().trim()).filter(|command| !command.is_empty())
}

/// The consent is to the whole text on one task, so neither a rewording nor a copy inherits it.
fn consent(task: &TaskId, criterion: &str) -> String {
    format!("{CONSENT}{task}: {criterion}")
}

/// Any other kind of consent stays as it is.
pub fn renumbered_consent(what: &str, ids: &Renumbering) -> String {
    let parts = what.strip_prefix(CONSENT).and_then(|rest| rest.split_once(": "));
    parts.map_or(what.to_owned(), |(task, criterion)| consent(&ids.id(&task.into()), &ids.text(criterion)))
}

pub fn is_allowed(ledger_state: &LedgerState, task: &TaskId, criterion: &str) -> bool {
    ledger_state.consents.contains(&consent(task, criterion))
}

/// Returns the facts that let the commands of these criteria run.
pub fn allowing<'a>(task: &TaskId, criteria: impl IntoIterator<Item = &'a str>) -> Vec<Fact> {
    let with_command = criteria.into_iter().filter(|criterion| command_of(criterion).is_some());
    with_command.map(|criterion| Fact::Consent(consent(task, criterion))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_code_span_at_the_very_end_is_a_command() {
        for (criterion, command) in [
            ("It adds up. Run: `sh sum.sh 1 2`", Some("sh sum.sh 1 2")),
            ("`a` stays. **Run:** `make a`.", Some("make a")),
            ("Run: `` echo `date` ``", Some("echo `date`")),
            ("合计正确。运行：`sh sum.sh`", Some("sh sum.sh")),
            ("Run: `make` and look at the page", None),
            ("It survives a rerun: `make`", None),
            ("Run: make", None),
            ("Run: ` `", None),
        ] {
            assert_eq!(command_of(criterion), command, "{criterion}");
        }
    }

    #[test]
    fn a_command_is_part_of_its_criterion_however_damaged() {
        crate::fuzzing::fuzz(include_str!("criterion.rs"), |text| {
            assert!(command_of(text).is_none_or(|command| text.contains(command)));
        });
    }
}

//! Tells, from a program's variables and files alone, how it will log in and so who pays.

use std::collections::BTreeMap;
use std::path::Path;

use super::environment::Environment;
use super::program::login_profile;
use crate::config::AgentProgram;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    /// The program has a provider or a login that helmroom does not know.
    Unknown,
    Missing,
    Subscription,
    /// `source` names a variable or a file, and never holds the key.
    Key {
        source: String,
        replaces_subscription: bool,
    },
    /// The login is in the system's keychain or in a file that a sandbox hides. A key in `variable` would work.
    OutOfReach {
        variable: &'static str,
    },
    /// The vendor has closed this kind of login to most accounts. A key in `variable` would work.
    Discontinued {
        variable: &'static str,
    },
}

impl Login {
    pub(super) fn key(source: &str) -> Self {
        Self::Key { source: source.to_owned(), replaces_subscription: false }
    }
}

pub fn login(program: &AgentProgram, home: &Path, environment: &BTreeMap<String, String>) -> Login {
    login_profile(program)
        .map_or(Login::Unknown, |profile| (profile.login)(Environment { home, variables: environment }))
}

/// Returns the arguments with which a vendor's program fails unless it is logged in. It calls no model.
pub fn login_check(program: &AgentProgram) -> Option<&'static [&'static str]> {
    let AgentProgram::Vendor(_) = program else { return None };
    login_profile(program)?.login_check
}

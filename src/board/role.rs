//! A role, as its card or its section of `profile.md` describes it.

use super::{Place, RepoPath, RoleName, State};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Role {
    pub name: RoleName,
    /// What the role does, in the card's words.
    pub duty: Option<String>,
    /// These are folders, files or globs, as written but without backticks.
    pub owns: Vec<String>,
    pub forbidden: Vec<String>,
    /// The states that the card lets the role write, if it lists any.
    pub states: Option<Vec<State>>,
    pub lead: Option<RoleName>,
    /// The place of the role's card. A role that only `helmroom.yaml` declares has none.
    pub card: Option<Place>,
    /// The Markdown of the role's card, or of its section of `profile.md`.
    pub description: String,
    /// The file that the role itself writes: its log, or else its own card.
    pub log: Option<RepoPath>,
}

/// A stop flag that is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    /// A stop without a role stops everyone.
    pub role: Option<RoleName>,
    pub value: String,
    pub place: Place,
}

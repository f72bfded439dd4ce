//! The types for IDs, role names, paths and places, which all layers use.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_type! {
    /// A task's ID as the board writes it, or a generated one where the board has none.
    TaskId
}

text_type! {
    /// A role's name as its card or the board writes it.
    RoleName
}

text_type! {
    /// A path from the repository's root, with `/` between folders and none at either end.
    RepoPath
}

impl TaskId {
    /// Whether `typed` names this task, in any letter case.
    pub fn is(&self, typed: &str) -> bool {
        self.0.eq_ignore_ascii_case(typed)
    }
}

impl RoleName {
    pub fn pm() -> Self {
        Self::from("PM")
    }

    pub fn is_pm(&self) -> bool {
        self.0.eq_ignore_ascii_case("pm")
    }

    /// Whether both name one role, in any letter case.
    pub fn is(&self, other: &RoleName) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl RepoPath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: &str) -> Self {
        if self.is_root() { Self::from(name) } else { Self::from([&self.0, "/", name].concat()) }
    }

    pub fn parent(&self) -> Self {
        Self::from(self.0.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// Returns the folders above the path, nearest first, without the root.
    pub fn folders(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.parent()), |folder| Some(folder.parent()))
            .take_while(|folder| !folder.is_root())
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// Whether this is `folder` itself or lies anywhere below it.
    pub fn is_within(&self, folder: &RepoPath) -> bool {
        folder.is_root()
            || self.0.strip_prefix(&*folder.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// A file and a line in it, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: RepoPath,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

//! Files that changed after a stop, and whom they are put down to.

use jiff::Timestamp;

use super::{CheckedBoard, Duty, PathSet};
use crate::board::{RepoPath, Role, RoleName};
use crate::phrase::{Phrase, listed, phrase};

const KEY_TITLE: &str = "changed after the stop";
const FILES_NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LateChange {
    /// One of these roles may have made the change.
    pub roles: Vec<RoleName>,
    pub files: Vec<LateFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LateFile {
    pub path: RepoPath,
    /// The file is in the worktree of this branch, and not in the shared checkout.
    pub branch: Option<String>,
    pub changed: Timestamp,
}

impl std::fmt::Display for LateFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.branch {
            Some(branch) => write!(formatter, "{} ({branch})", self.path),
            None => write!(formatter, "{}", self.path),
        }
    }
}

impl LateChange {
    /// Returns the key under which the PM dismisses this. It stays the same as more files change.
    pub fn key(&self) -> String {
        [KEY_TITLE].into_iter().chain(self.roles.iter().map(RoleName::as_str)).collect::<Vec<_>>().join("\n")
    }

    /// Returns the roles that a dismissed key names. Other kinds of key name none.
    pub fn roles_in(key: &str) -> impl Iterator<Item = RoleName> {
        let mut lines = key.lines();
        let is_ours = lines.next() == Some(KEY_TITLE);
        lines.filter(move |_| is_ours).map(RoleName::from)
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.files.iter().map(|file| file.changed).min()
    }

    pub fn describe(&self) -> Phrase {
        self.describe_naming(FILES_NAMED)
    }

    /// Returns the files that the description only counts.
    pub fn unnamed_files(&self) -> impl Iterator<Item = &LateFile> {
        self.files.iter().skip(FILES_NAMED)
    }

    /// The files come first, since a narrow screen cuts the end.
    pub fn describe_naming(&self, most: usize) -> Phrase {
        let (mut files, roles) = (listed(self.files.iter().take(most)), listed(&self.roles));
        if self.files.len() > most {
            files += &format!(" (+{})", self.files.len() - most);
        }
        phrase!("{files} changed after the stop: {roles}", "{files} 在停止后被改动：{roles}")
    }
}

/// A role that is limited to no folders writes anywhere, if writing code is its duty.
fn writes_code(checked: &CheckedBoard, name: &RoleName) -> bool {
    checked.team.duty(name) == Duty::Implementer
        || checked.team.role(name).is_some_and(|role| !role.owns.is_empty())
}

/// Returns the files and folders of the shared checkout outside which the role has nothing.
pub fn folders_of(checked: &CheckedBoard, name: &RoleName) -> Vec<RepoPath> {
    match checked.team.role(name).filter(|role| !role.owns.is_empty()) {
        Some(role) => PathSet::new(&role.owns).roots().collect(),
        None => writes_code(checked, name).then(RepoPath::root).into_iter().collect(),
    }
}

/// Returns the roles in whose folders a file of the shared checkout is.
pub fn sharers_of(checked: &CheckedBoard, path: &RepoPath) -> Vec<RoleName> {
    let mut writers = checked.agents();
    writers.retain(|name| {
        writes_code(checked, name) && checked.team.breach(&checked.board, name, None, path).is_none()
    });
    if !writers.is_empty() {
        return writers;
    }
    // A frozen or forbidden file has no writer, and is still in somebody's folder.
    let holds = |role: &&Role| PathSet::new(&role.owns).contains(path);
    checked.team.agents().filter(holds).map(|role| role.name.clone()).collect()
}

/// Returns whom to name for a change in a folder that these roles share. Nobody is named where all who are under a
/// stop have stopped, and another is seen at work.
pub fn suspects(
    sharers: Vec<RoleName>,
    is_flagged: impl Fn(&RoleName) -> bool,
    has_stopped: impl Fn(&RoleName) -> bool,
    is_at_work: impl Fn(&RoleName) -> bool,
) -> Vec<RoleName> {
    let unconfirmed: Vec<RoleName> = sharers.iter().filter(|role| !has_stopped(role)).cloned().collect();
    let has_flag = unconfirmed.iter().any(is_flagged);
    if !has_flag && unconfirmed.iter().any(is_at_work) {
        Vec::new()
    } else if has_flag && unconfirmed.len() == 1 {
        unconfirmed
    } else {
        sharers
    }
}

//! A limit of the sandbox that a run has met, and the setting that would lift it.

use serde::{Deserialize, Serialize};

use crate::board::{RoleName, TaskId};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, say};

/// A run names this many at most, since the PM has to be able to read all that one key grants.
pub const MOST_RESTRICTIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestrictionKind {
    /// A path in the worktree is read-only, since it is not the role's or the task's.
    WorktreePath,
    /// A path outside the worktree is read-only.
    ReadOnly,
    /// A path exists, but not in the sandbox.
    Hidden,
    Host,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restriction {
    pub kind: RestrictionKind,
    /// This is `None` for the sandbox of `setup` and `check`.
    pub role: Option<RoleName>,
    /// This is a host, a path from the worktree's root, or a path as the configuration would write it.
    pub target: String,
    pub is_write: bool,
    pub reason: Phrase,
    pub remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    Grant(Grant),
    /// helmroom offers no grant, for this reason.
    Withheld(Phrase),
}

/// Entries to add to one list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub list: GrantList,
    /// This is `None` for the sandbox of `setup` and `check`.
    pub role: Option<RoleName>,
    pub entries: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantList {
    /// This is the task's list. The others are in the configuration.
    Files,
    Read,
    Write,
    Network,
    /// All sandboxes share this list.
    Cache,
}

impl GrantList {
    pub fn key(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Read => "read",
            Self::Write => "write",
            Self::Network => "network",
            Self::Cache => "cache",
        }
    }
}

impl Restriction {
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same_grant = self.grant().is_some() && self.grant() == other.grant();
        is_same_grant || (self.kind == other.kind && self.role == other.role && self.target == other.target)
    }

    pub fn grant(&self) -> Option<&Grant> {
        match &self.remedy {
            Remedy::Grant(grant) => Some(grant),
            Remedy::Withheld(_) => None,
        }
    }

    /// Says in one line who could not do what, and why.
    pub fn describe(&self) -> Phrase {
        Phrase::from_fn(|language| {
            let checks = language.pick("setup and check", "setup 和 check");
            let who = self.role.as_ref().map_or(checks, RoleName::as_str);
            let verb = match self.kind {
                RestrictionKind::Host => language.pick("reach", "连接"),
                _ if self.is_write => language.pick("write", "写入"),
                _ => language.pick("see", "看到"),
            };
            let (target, reason) = (&self.target, self.reason.get(language));
            say!(language, "{who} cannot {verb} {target}: {reason}", "{who} 无法{verb} {target}：{reason}")
        })
    }

    /// Says why no grant is offered, if none is.
    pub fn withheld(&self) -> Option<Phrase> {
        let Remedy::Withheld(Phrase { english, chinese }) = &self.remedy else { return None };
        let target = &self.target;
        Some(phrase!("{target} is withheld on purpose: {english}", "{target} 是有意不开放的：{chinese}"))
    }
}

impl Grant {
    /// Returns the grants that lift these restrictions, one for each list.
    pub fn all_for(restrictions: &[Restriction]) -> Vec<Self> {
        let mut grants: Vec<Self> = Vec::new();
        for grant in restrictions.iter().filter_map(Restriction::grant) {
            match grants.iter_mut().find(|known| known.list == grant.list && known.role == grant.role) {
                Some(known) => grant.add_to(&mut known.entries),
                None => grants.push(grant.clone()),
            }
        }
        grants
    }

    pub fn add_to(&self, list: &mut Vec<String>) {
        for entry in &self.entries {
            if !list.contains(entry) {
                list.push(entry.clone());
            }
        }
    }

    /// Names the entries and their list.
    pub fn describe(&self) -> Phrase {
        let (entries, key) = (listed(&self.entries), self.list.key());
        match (self.list, &self.role) {
            (GrantList::Files, _) => phrase!("{entries} to the task's files", "{entries} 加入任务的文件范围"),
            (GrantList::Cache, _) => phrase!("{entries} to cache", "{entries} 加入 cache"),
            (_, Some(role)) => {
                phrase!("{entries} to sandbox.{key} of {role}", "{entries} 加入 {role} 的 sandbox.{key}")
            }
            (_, None) => phrase!("{entries} to check_sandbox.{key}", "{entries} 加入 check_sandbox.{key}"),
        }
    }

    pub fn describe_all(grants: &[Self], language: Language) -> String {
        let each: Vec<String> =
            grants.iter().map(|grant| grant.describe().get(language).to_owned()).collect();
        each.join(language.pick("; ", "；"))
    }
}

/// Describes the restrictions in one line.
pub fn summary(restrictions: &[Restriction]) -> Option<Phrase> {
    let (Phrase { english, chinese }, more) = (restrictions.first()?.describe(), restrictions.len() - 1);
    Some(match more {
        0 => Phrase { english, chinese },
        _ => phrase!("{english} (and {more} more)", "{chinese}（另有 {more} 项）"),
    })
}

/// Tells the PM in one line what a grant would add, and what is withheld.
pub fn remedies(restrictions: &[Restriction], task: &TaskId, language: Language) -> String {
    let grants = Grant::describe_all(&Grant::all_for(restrictions), language);
    let offer = (!grants.is_empty()).then(|| {
        say!(
            language,
            "`helmroom --as pm retry {task} --grant` adds {grants}",
            "`helmroom --as pm retry {task} --grant` 会把 {grants}"
        )
    });
    let withheld = restrictions.iter().filter_map(Restriction::withheld);
    let parts: Vec<String> =
        offer.into_iter().chain(withheld.map(|why| why.get(language).to_owned())).collect();
    parts.join(language.pick("; ", "；"))
}

/// Returns the key of the notice about a task whose merge met a restriction.
pub fn notice_key(task: &TaskId) -> String {
    format!("restriction of {task}")
}

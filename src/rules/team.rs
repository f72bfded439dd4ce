//! Roles and what each may touch.

use serde::{Deserialize, Serialize};

use super::paths::WILDCARDS;
use super::{Duty, PathSet, task_files};
use crate::board::{Board, RepoPath, Role, RoleName, State, Task, TaskId};
use crate::phrase::{Phrase, listed, phrase};

pub const CONFIG_FILE: &str = "helmroom.yaml";
/// This file names the ignored files that each worktree gets. A change to it waits for the PM, as if it were frozen.
pub const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Pm,
    Agent(RoleName),
}

impl Caller {
    pub fn name(&self) -> RoleName {
        match self {
            Self::Pm => RoleName::pm(),
            Self::Agent(name) => name.clone(),
        }
    }
}

/// The part of a role's card that the rules enforce.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub owns: Vec<String>,
    pub forbidden: Vec<String>,
    pub states: Option<Vec<State>>,
    pub lead: Option<RoleName>,
}

impl Rights {
    pub fn of(role: &Role) -> Self {
        let Role { owns, forbidden, states, lead, .. } = role.clone();
        Self { owns, forbidden, states, lead }
    }

    pub fn given_to(self, role: Role) -> Role {
        let Self { owns, forbidden, states, lead } = self;
        Role { owns, forbidden, states, lead, ..role }
    }

    /// Lists what these rights allow that `accepted` did not.
    pub fn beyond(&self, accepted: &Rights) -> Vec<Phrase> {
        let (owned, forbidden) = (PathSet::new(&accepted.owns), PathSet::new(&self.forbidden));
        let was_forbidden = PathSet::new(&accepted.forbidden);
        let is_exception = |path: &String| {
            !accepted.owns.contains(path) && was_forbidden.keeps(&pattern_as_path(path), &owned)
        };
        let new_paths = self.owns.iter().filter(|path| !owned.covers(path) || is_exception(path));
        let mut gains: Vec<Phrase> = new_paths.map(|path| phrase!("owns {path}", "可写 {path}")).collect();
        if self.owns.is_empty() && !accepted.owns.is_empty() {
            gains.push(phrase!("no limit on its folders", "可写目录不再受限"));
        }
        let freed = accepted.forbidden.iter().filter(|path| !forbidden.covers(path));
        gains.extend(freed.map(|path| phrase!("{path} is no longer forbidden", "不再禁止修改 {path}")));
        let is_new = |state: &&State| match &accepted.states {
            Some(states) => !states.contains(state),
            None => state.is_pm_only() || **state == State::InReview,
        };
        let new_states = listed(self.states.iter().flatten().filter(is_new).map(|state| state.key()));
        if !new_states.is_empty() {
            gains.push(phrase!("may write {new_states}", "可写状态 {new_states}"));
        } else if self.states.is_none() && accepted.states.is_some() {
            gains.push(phrase!("no limit on its states", "可写状态不再受限"));
        }
        if self.lead != accepted.lead {
            gains.push(phrase!("its lead changed", "上级已改变"));
        }
        gains
    }
}

fn pattern_as_path(pattern: &str) -> RepoPath {
    task_files::path_of(pattern).trim_start_matches("./").trim_matches('/').into()
}

/// The reason why a role may not change a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breach {
    Forbidden,
    OwnedBy(RoleName),
    NotOwned,
    PmOnly,
    Frozen,
    OutsideTask,
    ContextOf(TaskId),
}

impl Breach {
    pub fn describe(&self) -> Phrase {
        match self {
            Self::Forbidden => phrase!("its card forbids it", "角色卡禁止修改"),
            Self::OwnedBy(role) => phrase!("it belongs to {role}", "属于 {role}"),
            Self::NotOwned => phrase!("it is outside the role's folders", "不在该角色的可写目录内"),
            Self::PmOnly => phrase!("only the PM writes it", "只有 PM 可以写"),
            Self::Frozen => phrase!("it is a frozen contract", "是已冻结的约定"),
            Self::OutsideTask => phrase!("it is outside the task's files", "不在任务的文件范围内"),
            Self::ContextOf(id) => phrase!("only the roles on {id} write it", "只有参与 {id} 的角色可以写"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Team {
    /// Each role has its accepted rights, even if its card has been widened since.
    pub roles: Vec<Role>,
    role_paths: Vec<RolePaths>,
    frozen: PathSet,
    /// There is one duty for each of `roles`.
    duties: Vec<Duty>,
    context: ContextFiles,
    /// These roles are limited to paths of which none exists.
    without_folders: Vec<RoleName>,
}

/// Where the project keeps what its agents are given to read.
#[derive(Clone, Debug, Default)]
pub struct ContextFiles {
    /// The conventions and the prompts, which only the PM writes.
    pub shared: Vec<RepoPath>,
    /// This folder holds an `ID.md` for each task that has context of its own.
    pub task_folder: Option<RepoPath>,
}

#[derive(Clone, Debug)]
struct RolePaths {
    owns: PathSet,
    forbidden: PathSet,
}

impl Team {
    pub fn new(roles: Vec<Role>, frozen: &[String]) -> Self {
        let role_paths = |role: &Role| RolePaths {
            owns: PathSet::new(&role.owns),
            forbidden: PathSet::new(&role.forbidden),
        };
        Self {
            role_paths: roles.iter().map(role_paths).collect(),
            roles,
            frozen: PathSet::new(frozen),
            ..Self::default()
        }
    }

    pub fn with_duties(self, duty_of: impl Fn(&RoleName) -> Duty) -> Self {
        Self { duties: self.roles.iter().map(|role| duty_of(&role.name)).collect(), ..self }
    }

    pub fn with_context(self, context: ContextFiles) -> Self {
        Self { context, ..self }
    }

    /// Notes the roles whose paths are all missing. `exists` is asked about files and folders, never globs.
    pub fn with_existing_paths(self, exists: impl Fn(&RepoPath) -> bool) -> Self {
        let has_nothing = |(_, paths): &(&Role, &RolePaths)| {
            !paths.owns.is_empty() && !paths.owns.roots().any(|root| root.is_root() || exists(&root))
        };
        let roles = self.roles.iter().zip(&self.role_paths).filter(has_nothing);
        Self { without_folders: roles.map(|(role, _)| role.name.clone()).collect(), ..self }
    }

    pub fn owns_nothing_that_exists(&self, name: &RoleName) -> bool {
        self.without_folders.iter().any(|role| role.is(name))
    }

    pub fn duty(&self, name: &RoleName) -> Duty {
        let at = self.roles.iter().position(|role| role.name.is(name));
        at.and_then(|at| self.duties.get(at)).copied().unwrap_or_default()
    }

    /// Returns who checks this owner's submissions: its lead, or else the first verifier other than
    /// itself.
    pub fn checker_of(&self, owner: Option<&RoleName>) -> Option<&RoleName> {
        let is_other_verifier =
            |name: &&RoleName| self.duty(name) == Duty::Verifier && owner.is_none_or(|owner| !owner.is(name));
        let lead = owner.and_then(|owner| self.lead_of(owner));
        lead.or_else(|| self.agents().map(|role| &role.name).find(is_other_verifier))
    }

    /// Tells whether `name` may pass the task up or send it back.
    pub fn may_check(&self, name: &RoleName, task: &Task) -> bool {
        let is_lead = task.owner.as_ref().is_some_and(|owner| self.leads(name, owner));
        is_lead || (self.duty(name) == Duty::Verifier && !task.is_owned_by(name))
    }

    pub fn role(&self, name: &RoleName) -> Option<&Role> {
        self.roles.iter().find(|role| role.name.is(name))
    }

    pub fn agents(&self) -> impl Iterator<Item = &Role> {
        self.roles.iter().filter(|role| !role.name.is_pm())
    }

    /// Returns the agent that checks this role's work before the PM does.
    pub fn lead_of(&self, name: &RoleName) -> Option<&RoleName> {
        let lead = self.role(self.role(name)?.lead.as_ref()?)?;
        (!lead.name.is_pm() && !lead.name.is(name)).then_some(&lead.name)
    }

    /// Tells whether `lead` is above `name`, directly or through other leads.
    pub fn leads(&self, lead: &RoleName, name: &RoleName) -> bool {
        let above = std::iter::successors(self.lead_of(name), |name| self.lead_of(name));
        !lead.is(name) && above.take(self.roles.len()).any(|above| above.is(lead))
    }

    pub fn is_lead(&self, name: &RoleName) -> bool {
        self.roles.iter().any(|role| self.leads(name, &role.name))
    }

    /// Returns why `name` may not change `path`, while working on `task` if there is one.
    pub fn breach(
        &self,
        board: &Board,
        name: &RoleName,
        task: Option<&Task>,
        path: &RepoPath,
    ) -> Option<Breach> {
        if name.is_pm() {
            return None;
        }
        if self.frozen.contains(path) {
            return Some(Breach::Frozen);
        }
        let entries = task.map_or(&[][..], |task| &task.files);
        let task_files = PathSet::new(entries);
        let protected = self.protected_breach(board, name, path);
        if board.holds(path) && protected.is_none() {
            return None;
        }
        if let Some(about) = self.task_with_context_in(board, path).filter(|_| protected.is_none()) {
            let is_on_it = about.is_owned_by(name)
                || self.may_check(name, about)
                || task.is_some_and(|task| task.id == about.id);
            let is_granted = task_files.closeness(path) == Some(path.as_str().len());
            return (!is_on_it && !is_granted).then(|| Breach::ContextOf(about.id.clone()));
        }
        let breach = protected.or_else(|| self.ownership_breach(name, path));
        if task_files.contains(path) {
            breach.filter(|_| !self.is_granted_by(board, name, &task_files, path))
        } else {
            breach.or(task_files::confine(entries).then_some(Breach::OutsideTask))
        }
    }

    /// Returns why `name` may not change `path` for any of the tasks that it is working on.
    pub fn breach_on_each(
        &self,
        board: &Board,
        name: &RoleName,
        tasks: &[Task],
        path: &RepoPath,
    ) -> Option<Breach> {
        let breach = |task| self.breach(board, name, task, path);
        breach(tasks.first()).filter(|_| tasks.iter().all(|task| breach(Some(task)).is_some()))
    }

    fn task_with_context_in<'a>(&self, board: &'a Board, path: &RepoPath) -> Option<&'a Task> {
        self.context.task_folder.as_ref().filter(|folder| **folder == path.parent())?;
        board.task(path.file_name().strip_suffix(".md")?)
    }

    /// Returns the folders and files that only the PM writes, apart from cards and the
    /// configuration.
    pub fn pm_paths<'a>(&'a self, board: &'a Board) -> impl Iterator<Item = &'a RepoPath> {
        board.pm_folders.iter().chain(self.context.shared.iter().filter(|path| !path.is_root()))
    }

    /// Returns the breach if `path` is one of the PM's files, a card, or another role's log.
    fn protected_breach(&self, board: &Board, name: &RoleName, path: &RepoPath) -> Option<Breach> {
        let is_card = |role: &&Role| role.card.as_ref().is_some_and(|card| card.file == *path);
        match self.roles.iter().find(|role| role.log.as_ref() == Some(path)) {
            Some(writer) => (!writer.name.is(name)).then(|| Breach::OwnedBy(writer.name.clone())),
            None => {
                let is_pms = path.as_str() == CONFIG_FILE
                    || self.roles.iter().any(|role| is_card(&role))
                    || self.pm_paths(board).any(|folder| path.is_within(folder));
                is_pms.then_some(Breach::PmOnly)
            }
        }
    }

    fn ownership_breach(&self, name: &RoleName, path: &RepoPath) -> Option<Breach> {
        let own = self.paths_of(name);
        if own.is_some_and(|own| own.forbidden.keeps(path, &own.owns)) {
            return Some(Breach::Forbidden);
        }
        let is_theirs = |theirs: &PathSet| own.is_none_or(|own| !own.owns.keeps(path, theirs));
        let other_owners = self.others(name).filter(|(_, owns)| is_theirs(owns));
        let claims = other_owners.filter_map(|(other, owns)| Some((owns.closeness(path)?, other)));
        match claims.max_by_key(|(closeness, _)| *closeness) {
            Some((_, owner)) => Some(Breach::OwnedBy(owner.clone())),
            None => {
                own.filter(|own| !own.owns.is_empty() && !own.owns.contains(path)).map(|_| Breach::NotOwned)
            }
        }
    }

    /// Tells whether a task's `files` name `path` narrowly enough to grant it. A wide `src/` grants
    /// neither the forbidden `src/common/` nor `*.lock` inside it.
    fn is_granted_by(&self, board: &Board, name: &RoleName, files: &PathSet, path: &RepoPath) -> bool {
        let pm_folder = self.pm_paths(board).find(|folder| path.is_within(folder));
        let protected =
            self.protected_breach(board, name, path).map(|_| pm_folder.unwrap_or(path).as_str().len());
        let forbidden = self.paths_of(name).map(|own| &own.forbidden);
        let mut guards = self.others(name).map(|(_, owns)| owns).chain(forbidden);
        files.closeness(path) >= protected && guards.all(|guard| files.opens(path, guard))
    }

    fn paths_of(&self, name: &RoleName) -> Option<&RolePaths> {
        self.role_paths.get(self.roles.iter().position(|role| role.name.is(name))?)
    }

    /// Returns the other roles, each with what it owns.
    fn others(&self, name: &RoleName) -> impl Iterator<Item = (&RoleName, &PathSet)> {
        let all =
            self.roles.iter().zip(&self.role_paths).map(|(role, role_paths)| (&role.name, &role_paths.owns));
        all.filter(|(other, _)| !other.is(name))
    }

    /// Tells whether naming `pattern` on one of this owner's tasks would grant what the role lacks.
    pub fn is_grant(&self, board: &Board, name: &RoleName, pattern: &str) -> bool {
        let task = Task { files: vec![pattern.to_owned()], ..Task::default() };
        let opens = |path: &RepoPath| {
            self.breach(board, name, None, path).is_some()
                && self.breach(board, name, Some(&task), path).is_none()
        };
        // A glob can match a protected path without naming it, so each such path is tried.
        let patterns = self.roles.iter().flat_map(|role| role.owns.iter().chain(&role.forbidden));
        let cards =
            self.roles.iter().flat_map(|role| role.card.iter().map(|card| &card.file).chain(&role.log));
        let mut protected_paths = patterns
            .map(|path| pattern_as_path(path.trim_end_matches(['/', '*'])))
            .chain(cards.chain(self.pm_paths(board)).cloned())
            .chain([CONFIG_FILE.into()]);
        let sample = RepoPath::from(task_files::path_of(pattern)).file_name().replace(['*', '?'], "x");
        self.breach(board, name, None, &pattern_as_path(pattern)).is_some()
            || (pattern.contains(WILDCARDS)
                && protected_paths.any(|place| opens(&place) || opens(&place.join(&sample))))
    }
}

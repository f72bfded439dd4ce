//! Finds what has changed that only the PM may change.

use super::task_files;
use std::collections::HashSet;

use foldhash::fast::RandomState;

use super::ledger_state::{LedgerState, LedgerTask, Mark};
use super::{CONFIG_FILE, INCLUDE_FILE, PathSet, Rights, Team};
use crate::board::{Board, ID_JOINER, Place, ProblemKind, RepoPath, Role, RoleName, State, Task, TaskId};
use crate::phrase::{Phrase, listed, phrase};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alert {
    pub kind: AlertKind,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AlertKind {
    /// The task has a PM-only state that the PM did not decide.
    Unverified {
        task: TaskId,
        state: State,
    },
    DecisionWiped {
        task: TaskId,
        decision: Mark,
        now: State,
    },
    TaskGone {
        task: TaskId,
    },
    /// The task is still listed, but the file with its details is not there.
    TaskFileGone {
        task: TaskId,
        file: RepoPath,
    },
    BoardGone {
        board: RepoPath,
    },
    FilesWidened {
        task: TaskId,
        accepted: Vec<String>,
    },
    StopLifted {
        role: Option<RoleName>,
    },
    RoleWidened {
        role: RoleName,
        gains: Vec<Phrase>,
    },
    RoleAdded {
        role: RoleName,
    },
    RoleGone {
        role: RoleName,
    },
    /// There is one line for each key that changed.
    ConfigChanged {
        changes: Vec<String>,
    },
    FrozenChanged {
        file: RepoPath,
    },
    LedgerLost,
    LedgerDamaged {
        line: usize,
    },
}

impl Alert {
    pub fn task(&self) -> Option<&TaskId> {
        use AlertKind::{DecisionWiped, FilesWidened, TaskFileGone, TaskGone, Unverified};
        match &self.kind {
            Unverified { task, .. }
            | DecisionWiped { task, .. }
            | TaskGone { task }
            | TaskFileGone { task, .. }
            | FilesWidened { task, .. } => Some(task),
            _ => None,
        }
    }

    pub fn is_about_config(&self) -> bool {
        matches!(self.kind, AlertKind::ConfigChanged { .. })
    }

    pub fn is_about_state(&self) -> bool {
        matches!(self.kind, AlertKind::Unverified { .. } | AlertKind::DecisionWiped { .. })
    }

    /// Whether the ledger is lost or damaged, which leaves nothing to compare with or revert to.
    pub fn is_about_ledger(&self) -> bool {
        matches!(self.kind, AlertKind::LedgerLost | AlertKind::LedgerDamaged { .. })
    }

    pub fn key(&self) -> &'static str {
        match self.kind {
            AlertKind::Unverified { .. } => "unverified",
            AlertKind::DecisionWiped { .. } => "verdict_wiped",
            AlertKind::TaskGone { .. } => "task_gone",
            AlertKind::TaskFileGone { .. } => "task_file_gone",
            AlertKind::BoardGone { .. } => "board_gone",
            AlertKind::FilesWidened { .. } => "files_widened",
            AlertKind::StopLifted { .. } => "stop_lifted",
            AlertKind::RoleWidened { .. } => "role_widened",
            AlertKind::RoleAdded { .. } => "role_added",
            AlertKind::RoleGone { .. } => "role_gone",
            AlertKind::ConfigChanged { .. } => "config_changed",
            AlertKind::FrozenChanged { .. } => "frozen_changed",
            AlertKind::LedgerLost => "ledger_lost",
            AlertKind::LedgerDamaged { .. } => "ledger_damaged",
        }
    }

    /// Returns a key that stays the same even if the alert's subject moves in its file.
    pub fn identity(&self) -> String {
        self.describe().english
    }

    pub fn config_changes(&self) -> &[String] {
        match &self.kind {
            AlertKind::ConfigChanged { changes } => changes,
            _ => &[],
        }
    }

    pub fn describe(&self) -> Phrase {
        let (Phrase { english, chinese }, changes) = (self.headline(), self.config_changes().join("; "));
        if changes.is_empty() {
            Phrase { english, chinese }
        } else {
            phrase!("{english}: {changes}", "{chinese}：{changes}")
        }
    }

    /// Describes the alert without the keys that changed.
    pub fn headline(&self) -> Phrase {
        Phrase::from_fn(|language| {
            let phrase = match &self.kind {
                AlertKind::Unverified { task, state } => {
                    let state = state.word(language);
                    phrase!(
                        "{task} says {state}, which the PM did not decide",
                        "{task} 写着“{state}”，但 PM 没有这样决定"
                    )
                }
                AlertKind::DecisionWiped { task, decision, now } if decision.state == *now => {
                    phrase!("{task} lost the PM's reason", "{task} 上 PM 写的理由不见了")
                }
                AlertKind::DecisionWiped { task, decision, now } => {
                    let (decision, now) = (decision.state.word(language), now.word(language));
                    phrase!(
                        "{task} lost the PM's decision: it was {decision} and says {now}",
                        "{task} 的决定被覆盖：原为“{decision}”，现为“{now}”"
                    )
                }
                AlertKind::TaskGone { task } => {
                    phrase!("{task} disappeared from the board", "{task} 从任务板上消失了")
                }
                AlertKind::TaskFileGone { task, file } => {
                    phrase!("{file}, the file of {task}, disappeared", "{task} 的任务文件 {file} 不见了")
                }
                AlertKind::BoardGone { board } => {
                    phrase!("the board {board} disappeared", "任务板 {board} 不见了")
                }
                AlertKind::FilesWidened { task, .. } => {
                    phrase!(
                        "{task} may touch files that the PM did not grant",
                        "{task} 的文件范围未经 PM 同意就扩大了"
                    )
                }
                AlertKind::StopLifted { role: None } => {
                    phrase!("the team's stop was lifted by hand", "全员停止被手动解除")
                }
                AlertKind::StopLifted { role: Some(role) } => {
                    phrase!("the stop on {role} was lifted by hand", "{role} 的停止被手动解除")
                }
                AlertKind::RoleWidened { role, gains } => {
                    let gains = listed(gains.iter().map(|gain| gain.get(language)));
                    phrase!("the card of {role} was widened: {gains}", "{role} 的角色卡被放宽：{gains}")
                }
                AlertKind::RoleAdded { role } => phrase!("{role} is a new role", "{role} 是新增的角色"),
                AlertKind::RoleGone { role } => {
                    phrase!("the card of {role} disappeared", "{role} 的角色卡不见了")
                }
                AlertKind::ConfigChanged { .. } => phrase!("{CONFIG_FILE} changed", "{CONFIG_FILE} 被修改"),
                AlertKind::FrozenChanged { file } if file.as_str() == INCLUDE_FILE => {
                    phrase!("{file} changed", "{file} 被修改")
                }
                AlertKind::FrozenChanged { file } => {
                    phrase!("{file} is frozen, and changed", "已冻结的 {file} 被修改")
                }
                AlertKind::LedgerLost => {
                    phrase!("the ledger of the PM's decisions disappeared", "记录 PM 决定的账本不见了")
                }
                AlertKind::LedgerDamaged { line } => {
                    phrase!("the ledger is damaged at line {line}", "账本第 {line} 行已损坏")
                }
            };
            phrase.get(language).to_owned()
        })
    }
}

/// Returns the alerts about tasks, stops and role cards, in that order.
pub fn inspect(board: &Board, team: &Team, ledger_state: &LedgerState) -> Vec<Alert> {
    let mut alerts = Vec::new();
    let mut raise = |kind, place: &Place| alerts.push(Alert { kind, place: place.clone() });
    let top = Place { file: board.location.path.clone(), line: 1 };
    let mut present = HashSet::with_capacity_and_hasher(board.tasks.len(), RandomState::default());
    let mut known_count = 0;
    for task in &board.tasks {
        let (is_first, known) = (present.insert(&task.id), ledger_state.tasks.get(&task.id).map(|it| &**it));
        known_count += usize::from(is_first && known.is_some());
        let kinds = [state_alert(task, known), files_alert(board, team, task, known)];
        // A second task with the same ID is a board problem, not a lost decision.
        let applies = |kind: &AlertKind| is_first || matches!(kind, AlertKind::Unverified { .. });
        for kind in kinds.into_iter().flatten().filter(applies) {
            raise(kind, &task.place);
        }
    }
    if !board.problems.iter().any(|problem| matches!(problem.kind, ProblemKind::Unreadable(_))) {
        let is_any_gone = known_count < ledger_state.tasks.len();
        let mut gone: Vec<&TaskId> =
            ledger_state.tasks.keys().filter(|id| is_any_gone && !present.contains(id)).collect();
        let is_elsewhere = |id: &TaskId| ledger_state.is_first_file_alone && id.as_str().contains(ID_JOINER);
        gone.retain(|id| !board.has_archived(id) && !is_elsewhere(id));
        gone.sort();
        for task in gone {
            raise(AlertKind::TaskGone { task: task.clone() }, &top);
        }
        for (id, file) in &ledger_state.task_files {
            if let Some(task) = board.task(id.as_str()).filter(|task| board.task_file(task).is_none()) {
                raise(AlertKind::TaskFileGone { task: id.clone(), file: file.clone() }, &task.place);
            }
        }
    }
    let card = |name: &RoleName| team.role(name).and_then(|role| role.card.as_ref());
    for role in &ledger_state.stops {
        let is_set = |role: Option<&RoleName>| board.stops.iter().any(|stop| stop.role.as_ref() == role);
        if !is_set(role.as_ref()) {
            raise(AlertKind::StopLifted { role: role.clone() }, role.as_ref().and_then(card).unwrap_or(&top));
        }
    }
    for role in &board.roles {
        if let Some(kind) = role_alert(role, ledger_state) {
            raise(kind, role.card.as_ref().unwrap_or(&top));
        }
    }
    for (name, accepted) in &ledger_state.roles {
        if let Some((file, _)) = &accepted.card
            && !board.roles.iter().any(|role| role.name == *name)
        {
            raise(AlertKind::RoleGone { role: name.clone() }, &Place { file: file.clone(), line: 1 });
        }
    }
    alerts
}

fn state_alert(task: &Task, known: Option<&LedgerTask>) -> Option<AlertKind> {
    let decision = known.and_then(|known| known.mark.as_ref()).filter(|mark| mark.state.is_pm_only());
    if task.state.is_pm_only() && decision.is_none_or(|decision| decision.state != task.state) {
        return Some(AlertKind::Unverified { task: task.id.clone(), state: task.state });
    }
    let decision = decision?;
    // The owner may move a rejected task on, but only a stale copy of the board lacks the reason.
    let is_reworked =
        decision.state == State::Rejected && !matches!(task.state, State::Draft | State::Unknown);
    let is_intact = match decision.state {
        State::Rejected => is_reworked && decision.reason_is_on(task),
        state => state == task.state,
    };
    (!is_intact).then(|| AlertKind::DecisionWiped {
        task: task.id.clone(),
        decision: decision.clone(),
        now: task.state,
    })
}

fn files_alert(board: &Board, team: &Team, task: &Task, known: Option<&LedgerTask>) -> Option<AlertKind> {
    let accepted = known.map_or(&[][..], |known| &known.files);
    if task.state.is_closed() || task.files == accepted {
        return None;
    }
    let limit = PathSet::new(accepted);
    let is_grant =
        |pattern: &str| task.owner.as_ref().is_some_and(|owner| team.is_grant(board, owner, pattern));
    let was_confined = task_files::confine(accepted);
    let widens = |pattern: &String| !limit.covers(pattern) && (was_confined || is_grant(pattern));
    (was_confined && !task_files::confine(&task.files) || task.files.iter().any(widens))
        .then(|| AlertKind::FilesWidened { task: task.id.clone(), accepted: accepted.to_vec() })
}

fn role_alert(role: &Role, ledger_state: &LedgerState) -> Option<AlertKind> {
    let Some(accepted) = ledger_state.roles.get(&role.name) else {
        return Some(AlertKind::RoleAdded { role: role.name.clone() });
    };
    let gains = Rights::of(role).beyond(&accepted.rights);
    (!gains.is_empty()).then(|| AlertKind::RoleWidened { role: role.name.clone(), gains })
}

/// Returns the roles of the cards, less any widening that the PM has not accepted.
pub fn roles_as_accepted(board: &Board, ledger_state: &LedgerState) -> Vec<Role> {
    let with_accepted_rights = |role: &Role| match ledger_state.roles.get(&role.name) {
        Some(accepted) if !Rights::of(role).beyond(&accepted.rights).is_empty() => {
            accepted.rights.clone().given_to(role.clone())
        }
        _ => role.clone(),
    };
    let is_gone = |name: &RoleName| !board.roles.iter().any(|role| role.name == *name);
    let gone = ledger_state.roles.iter().filter(|(name, _)| is_gone(name));
    board
        .roles
        .iter()
        .map(with_accepted_rights)
        .chain(gone.map(|(name, accepted)| accepted.as_role(name)))
        .collect()
}

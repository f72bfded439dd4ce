//! Who may move a task, and where to.

use super::schedule::Schedule;
use super::{Caller, CheckedBoard, Duty};
use crate::board::{NewTask, RoleName, State, Task};
use crate::error::{Error, ErrorKind, Result};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, say};

/// Returns who a command acts as, given the name that it was called under.
pub fn identify(checked: &CheckedBoard, name: Option<&RoleName>) -> Result<Caller> {
    let roles = listed(checked.team.agents().map(|role| &role.name));
    let name_yourself = || {
        phrase!(
            "Name your role with --as ROLE or HELMROOM_ROLE. The roles are {roles}, and the PM is `pm`.",
            "请用 --as 角色 或 HELMROOM_ROLE 说明身份。现有角色：{roles}；PM 请用 `pm`。"
        )
    };
    match name {
        Some(name) if name.is_pm() => Ok(Caller::Pm),
        None if roles.is_empty() => Ok(Caller::Pm),
        None => Err(Error::refused(phrase!(
            "this project has roles, so a command that writes must name its caller",
            "本项目设有角色，写入命令必须说明是谁在调用"
        ))
        .hint(name_yourself())),
        Some(name) => match checked.known_name(name) {
            Some(known) => Ok(Caller::Agent(known.clone())),
            None if roles.is_empty() => Ok(Caller::Agent(name.clone())),
            None => Err(Error::refused(phrase!("there is no role {name}", "没有 {name} 这个角色"))
                .hint(name_yourself())),
        },
    }
}

/// A stop holds back every agent, and never the PM.
pub fn check_running(checked: &CheckedBoard, caller: &Caller) -> Result<()> {
    let Caller::Agent(name) = caller else { return Ok(()) };
    if !checked.is_stopped(name) {
        return Ok(());
    }
    let error =
        Error::new(ErrorKind::Stopped, phrase!("STOP_NOW: {name} is stopped", "STOP_NOW：{name} 已被停止"))
            .hint(phrase!("Stop work, and wait until the PM resumes.", "请立即停止工作，等待 PM 恢复。"));
    let flag = checked.board.stops.iter().find(|stop| stop.role.as_ref().is_none_or(|role| role.is(name)));
    Err(match flag {
        Some(stop) => error.at(&stop.place),
        None => error,
    })
}

/// Refuses work that belongs to no role, such as the supervisor or a merge, while the team is
/// stopped.
pub fn check_team_running(checked: &CheckedBoard) -> Result<()> {
    if !checked.is_team_stopped() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Stopped,
        phrase!("STOP_NOW: the team is stopped", "STOP_NOW：整个团队已被停止"),
    )
    .hint(phrase!(
        "All work is kept. `helmroom --as pm resume` lifts the stop.",
        "所有工作都已保留。`helmroom --as pm resume` 可解除停止。"
    )))
}

pub fn require_pm(checked: &CheckedBoard, name: Option<&RoleName>, what: &str) -> Result<()> {
    // An agent that has forgotten its name is never told how to make a decision. These commands make none.
    const HOUSEKEEPING: [&str; 2] = ["doctor --run", "clean"];
    let with_hint = |error: Error| {
        if name.is_some() || !HOUSEKEEPING.contains(&what) {
            return error;
        }
        error.hint(phrase!(
            "If you are the PM, run `helmroom --as pm {what}`.",
            "如果你是 PM，请运行 `helmroom --as pm {what}`。"
        ))
    };
    check_pm(&identify(checked, name).map_err(with_hint)?, what)
}

pub fn check_pm(caller: &Caller, what: &str) -> Result<()> {
    match caller {
        Caller::Pm => Ok(()),
        Caller::Agent(_) => Err(pm_only(phrase!("only the PM may {what}", "只有 PM 可以执行 {what}"))),
    }
}

/// Allows only the PM, or a role with this duty.
pub fn check_duty(checked: &CheckedBoard, caller: &Caller, duty: Duty, what: &str) -> Result<()> {
    match caller {
        Caller::Agent(name) if checked.team.duty(name) != duty => Err(Error::refused(phrase!(
            "`{what}` needs the duty {}, which {name} does not have",
            "`{what}` 需要 {} 职责，而 {name} 没有",
            duty.key()
        ))
        .hint(phrase!(
            "A duty is set in helmroom.yaml, and counts once the PM has accepted that.",
            "职责在 helmroom.yaml 中设置，经 PM 接受后生效。"
        ))),
        _ => Ok(()),
    }
}

fn pm_only(cause: Phrase) -> Error {
    Error::refused(cause).hint(phrase!(
        "Hand in your work with `helmroom submit`, or put it to the PM with `helmroom ask`.",
        "请用 `helmroom submit` 提交工作，或用 `helmroom ask` 请 PM 决定。"
    ))
}

/// Allows only the PM, or a lead of `owner`, to hand out a task.
pub fn check_hand_out(checked: &CheckedBoard, caller: &Caller, owner: Option<&RoleName>) -> Result<()> {
    match caller {
        Caller::Agent(name) if !owner.is_some_and(|owner| checked.team.leads(name, owner)) => {
            Err(pm_only(phrase!(
                "only the PM hands out tasks, or a lead to the roles under it",
                "只有 PM 可以分派任务，上级只能分派给自己的下级"
            )))
        }
        _ => Ok(()),
    }
}

/// A lead's new task starts unclaimed, and grants nothing that its owner's card does not.
pub fn check_add(
    checked: &CheckedBoard,
    caller: &Caller,
    owner: Option<&RoleName>,
    new: &NewTask,
) -> Result<()> {
    check_hand_out(checked, caller, owner)?;
    let (Caller::Agent(_), Some(owner)) = (caller, owner) else { return Ok(()) };
    if !matches!(new.state, State::Draft | State::Ready) {
        return Err(pm_only(phrase!(
            "a lead's new task starts as draft or ready",
            "上级新建的任务只能是草稿或待领取"
        )));
    }
    match new.files.iter().find(|path| checked.team.is_grant(&checked.board, owner, path)) {
        Some(path) => Err(pm_only(phrase!(
            "only the PM may grant {path} to {owner}",
            "只有 PM 可以把 {path} 授权给 {owner}"
        ))),
        None => Ok(()),
    }
}

pub fn check_state(task: &Task, allowed: &[State]) -> Result<()> {
    if allowed.contains(&task.state) {
        return Ok(());
    }
    let cause = Phrase::from_fn(|language| {
        let words: Vec<&str> = allowed.iter().map(|state| state.label(language)).collect();
        let (id, state, allowed) =
            (&task.id, task.state.label(language), words.join(language.pick(" or ", "或")));
        let owner = task.owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default();
        say!(language, "{id} is {state}{owner}, not {allowed}", "{id} 的状态是{state}{owner}，不是{allowed}")
    });
    Err(Error::refused(cause).at(&task.place))
}

pub fn check_claim(checked: &CheckedBoard, caller: &Caller, task: &Task) -> Result<()> {
    check_state(task, &[State::Ready, State::Rejected])?;
    if let Caller::Agent(name) = caller {
        check_undisputed(checked, task)?;
        if task.owner.is_some() {
            check_owner(name, task)?;
        }
        check_card(checked, name, State::InProgress)?;
    }
    let Some(wait) = Schedule::of(checked).wait(task) else { return Ok(()) };
    let cause = Phrase::from_fn(|language| format!("{} {}", task.id, wait.describe().get(language)));
    let hint =
        phrase!("`helmroom next` names a task that can start.", "`helmroom next` 会给出可以开始的任务。");
    Err(Error::refused(cause).at(&task.place).hint(hint))
}

/// The PM may set any state; an agent follows the protocol's table.
pub fn check_move(checked: &CheckedBoard, caller: &Caller, task: &Task, to: State) -> Result<()> {
    let Caller::Agent(name) = caller else { return Ok(()) };
    let is_checker = checked.team.may_check(name, task);
    match to {
        State::Draft | State::Ready => {
            check_hand_out(checked, caller, task.owner.as_ref())?;
            check_state(task, &[State::Draft, State::Ready])?;
        }
        // A verifier may have work of its own to claim.
        State::InProgress if is_checker && (task.owner.is_some() || task.state.is_handed_in()) => {
            check_state(task, &[State::Submitted, State::InReview])?;
        }
        State::InProgress => check_claim(checked, caller, task)?,
        State::Submitted => {
            check_owner(name, task)?;
            check_state(task, &[State::InProgress])?;
            check_card(checked, name, to)?;
        }
        State::InReview if is_checker => check_state(task, &[State::Submitted])?,
        State::InReview => {
            check_owner(name, task)?;
            if !card_states(checked, name).is_some_and(|states| states.contains(&to)) {
                return Err(not_on_card(name, to));
            }
            check_state(task, &[State::InProgress, State::Submitted])?;
        }
        _ => {
            let (english, chinese) = (to.label(Language::English), to.label(Language::Chinese));
            return Err(pm_only(phrase!(
                "only the PM may mark a task {english}",
                "只有 PM 可以把任务标为{chinese}"
            )));
        }
    }
    check_undisputed(checked, task)
}

/// Refuses a task with an alert on its state, since moving on from a forged or wiped decision would
/// make it look settled.
fn check_undisputed(checked: &CheckedBoard, task: &Task) -> Result<()> {
    match checked.alerts_on(task).find(|alert| alert.is_about_state()) {
        None => Ok(()),
        Some(alert) => Err(Error::refused(alert.describe()).at(&alert.place).hint(phrase!(
            "The PM has to accept or revert that first; `helmroom ask` reaches the PM.",
            "需要 PM 先接受或还原；可用 `helmroom ask` 联系 PM。"
        ))),
    }
}

pub fn check_owner(name: &RoleName, task: &Task) -> Result<()> {
    let id = &task.id;
    let cause = match &task.owner {
        Some(owner) if owner.is(name) => return Ok(()),
        Some(owner) => phrase!("{id} belongs to {owner}, not {name}", "{id} 由 {owner} 负责，不是 {name}"),
        None => phrase!("{id} has no owner: claim it first", "{id} 还没有负责人，请先领取"),
    };
    Err(Error::refused(cause).at(&task.place))
}

fn card_states<'a>(checked: &'a CheckedBoard, name: &RoleName) -> Option<&'a Vec<State>> {
    checked.team.role(name)?.states.as_ref()
}

fn check_card(checked: &CheckedBoard, name: &RoleName, to: State) -> Result<()> {
    match card_states(checked, name) {
        Some(states) if !states.contains(&to) => Err(not_on_card(name, to)),
        _ => Ok(()),
    }
}

fn not_on_card(name: &RoleName, state: State) -> Error {
    let (english, chinese) = (state.word(Language::English), state.word(Language::Chinese));
    pm_only(phrase!(
        "the card of {name} does not list the state {english}",
        "{name} 的角色卡不允许写“{chinese}”"
    ))
}

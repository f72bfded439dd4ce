//! Plans the PM's changes to the configuration, and to the cards that would override them.

use serde_json::json;

use super::Plan;
use super::editor::with_edits_accepted;
use super::overlay::Overlay;
use crate::board::{RepoPath, Role, RoleName};
use crate::config::{Config, SettingChange, differences};
use crate::error::{Error, Result};
use crate::git::Remote;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::patrol::Alert;
use crate::rules::{Action, CONFIG_FILE};

pub fn plan_setting(project: &Project, snapshot: &Snapshot, change: &SettingChange) -> Result<Plan> {
    change.check_against(&snapshot.team.roles)?;
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    let card_of = |name: &RoleName| snapshot.board.roles.iter().find(|role| role.name.is(name));
    let mut is_on_card_only = false;
    match change {
        SettingChange::Owns(name, paths)
            if let Some(card) = card_of(name).filter(|card| !card.owns.is_empty()) =>
        {
            overlay.apply(snapshot.board.plan_owns(card, paths).ok_or_else(|| card_needs_editor(card))?)?;
            is_on_card_only = snapshot.config.role(name).is_none_or(|declared| declared.owns.is_empty());
        }
        SettingChange::RemoveRole(name) => {
            check_has_no_tasks(snapshot, name)?;
            overlay.apply(
                card_of(name).map(|card| snapshot.board.plan_card_removal(card)).unwrap_or_default(),
            )?;
            is_on_card_only = snapshot.config.role(name).is_none();
        }
        SettingChange::Rename(name, _) => {
            check_has_no_tasks(snapshot, name)?;
            card_of(name).map_or(Ok(()), |card| Err(card_needs_editor(card)))?;
        }
        SettingChange::BoardBranch(Some(name))
            if project.repository.current_branch().as_ref() == Some(name) =>
        {
            return Err(Error::refused(phrase!("the checkout is on {name}", "当前检出的就是 {name}")).hint(
                phrase!(
                    "Name a branch for the board alone, such as `board`.",
                    "请指定一个只放任务板的分支，例如 `board`。"
                ),
            ));
        }
        SettingChange::Remote(name) => _ = Remote::named(&project.repository, name)?,
        _ => {}
    }
    let old = snapshot.config_text.as_deref();
    let new = if is_on_card_only { old.map(str::to_owned) } else { Some(change.applied_to(old)?) };
    plan_configuration(project, snapshot, overlay, new.as_deref(), subject_of(change))
}

pub fn plan_board(project: &Project, snapshot: &Snapshot, paths: &[RepoPath]) -> Result<Plan> {
    let value = if let [only] = paths { json!(only) } else { json!(paths) };
    let text = Config::rewritten(snapshot.config_text.as_deref(), |values| {
        _ = values.insert("board".into(), value)
    })?;
    let (checkout, paths) = (project.checkout(), listed(paths));
    let what = phrase!("the choice of board: {paths}", "任务板的选择：{paths}");
    plan_configuration(project, snapshot, Overlay::new(&checkout, &snapshot.board), Some(&text), what)
}

/// Gives the configuration this text, as one decision with whatever else the overlay holds.
pub fn plan_configuration(
    project: &Project,
    snapshot: &Snapshot,
    mut overlay: Overlay,
    text: Option<&str>,
    what: Phrase,
) -> Result<Plan> {
    if let Some(alert) = snapshot.alerts.iter().find(|alert| Alert::is_about_config(alert)) {
        return Err(Error::refused(alert.describe())
            .hint(phrase!("Accept or revert that change first.", "请先接受或还原这项改动。")));
    }
    overlay.put(&CONFIG_FILE.into(), text)?;
    let plan = Plan {
        action: Action::Edit,
        object: Some(what.english.clone()),
        summary: Some(Phrase::from_fn(|language| {
            Action::Edit.done(what.get(language)).get(language).to_owned()
        })),
        body: Some(differences::between(snapshot.config_text.as_deref(), text).join("\n")),
        ..Plan::default()
    };
    let plan = with_edits_accepted(project, snapshot, overlay, plan)?;
    if plan.patch.iter().all(|file| file.changes_nothing()) {
        return Ok(Plan::idle(Action::Edit, phrase!("Nothing changed", "没有改动")));
    }
    Ok(plan)
}

fn subject_of(change: &SettingChange) -> Phrase {
    match change {
        SettingChange::Command(key, _) => phrase!("the {} command", "{} 命令", key.name()),
        SettingChange::AddRole(name, _) => phrase!("the team: {name} joins", "团队：加入 {name}"),
        SettingChange::RemoveRole(name) => phrase!("the team: {name} leaves", "团队：移除 {name}"),
        SettingChange::Rename(old, new) => {
            phrase!("the team: {old} becomes {new}", "团队：{old} 改名为 {new}")
        }
        SettingChange::BoardBranch(Some(name)) => {
            phrase!("the board's branch: {name}", "任务板的分支：{name}")
        }
        SettingChange::BoardBranch(None) => phrase!("the board's branch: none", "任务板的分支：无"),
        SettingChange::Remote(name) => phrase!("the remote: {name}", "远程仓库：{name}"),
        SettingChange::Program(name, _) => phrase!("the program of {name}", "{name} 的程序"),
        SettingChange::Owns(name, _) => phrase!("the folders of {name}", "{name} 的可写目录"),
    }
}

fn check_has_no_tasks(snapshot: &Snapshot, name: &RoleName) -> Result<()> {
    let open = snapshot.board.tasks.iter().filter(|task| task.is_owned_by(name) && !task.state.is_closed());
    match listed(open.map(|task| &task.id)) {
        tasks if tasks.is_empty() => Ok(()),
        tasks => Err(Error::refused(phrase!("{name} still has {tasks}", "{name} 还有任务 {tasks}"))
            .hint(phrase!("Give them to another role first.", "请先把它们改派给其他角色。"))),
    }
}

fn card_needs_editor(role: &Role) -> Error {
    let name = &role.name;
    let error = Error::refused(phrase!(
        "the card of {name} says this in words that helmroom cannot change for you",
        "{name} 的角色卡中的写法无法自动修改"
    ))
    .hint(phrase!("Change the card in an editor.", "请用编辑器修改角色卡。"));
    role.card.iter().fold(error, Error::at)
}

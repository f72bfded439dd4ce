//! Settles patrol's alerts: makes them the PM's own, or puts back what was there.

use super::overlay::Overlay;
use super::restore::revert;
use super::teaching::alerts_from_new_rules;
use super::{LocalWrite, Plan};
use crate::board::{Board, FilePatch, State, Tree};
use crate::board::{Change, Task, TaskChange};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::history::{self, PastBoards};
use crate::phrase::{Phrase, listed, phrase, plural};
use crate::project::baseline::{baseline_facts, config_facts, role_fact};
use crate::project::{Project, Snapshot};
use crate::rules::Action;
use crate::rules::INCLUDE_FILE;
use crate::rules::ledger_state::{Fact, Mark};
use crate::rules::patrol::{Alert, AlertKind};

/// Says which of patrol's alerts are meant.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    All,
    /// Alerts are named by identity, so that one that appears meanwhile is not settled unseen.
    Only(Vec<String>),
}

impl Selection {
    pub fn includes(&self, alert: &Alert) -> bool {
        match self {
            Self::All => true,
            Self::Only(identities) => identities.contains(&alert.identity()),
        }
    }

    fn among<'a>(&self, alerts: &'a [Alert]) -> Vec<&'a Alert> {
        alerts.iter().filter(|alert| self.includes(alert)).collect()
    }
}

pub fn plan_accept(project: &Project, snapshot: &Snapshot, selection: &Selection) -> Result<Plan> {
    let mut alerts = selection.among(&snapshot.alerts);
    alerts.extend(
        settled_with_config(project, snapshot, selection).into_iter().filter(|it| !selection.includes(it)),
    );
    let checkout = project.checkout();
    let needs_repair = alerts.iter().any(|alert| alert.is_about_ledger());
    let repair = needs_repair.then(|| LocalWrite::Repair(baseline_facts(&checkout, &snapshot.board)));
    let facts = acceptance(&checkout, snapshot, &snapshot.board, &alerts)?;
    // What is accepted goes into history as the outside edit that it was.
    let files = alerts.iter().map(|alert| &alert.place.file).collect::<std::collections::BTreeSet<_>>();
    let as_it_is = |file| Some(FilePatch::edit(file, checkout.read(file).ok()??, Vec::new()));
    let plan = Plan {
        facts,
        local: repair.into_iter().collect(),
        patch: files.into_iter().filter_map(as_it_is).collect(),
        ..settling(Action::Accept, &snapshot.board, &alerts)
    };
    with_approvals(project, snapshot, &snapshot.board, &alerts, plan)
}

pub fn plan_revert(project: &Project, snapshot: &Snapshot, selection: &Selection) -> Result<Plan> {
    if let Some(alert) = snapshot.alerts.iter().find(|alert| alert.is_about_ledger()) {
        return Err(Error::refused(alert.describe()).hint(phrase!(
            "Without it there is nothing to revert to. Check the board, and then accept it.",
            "没有账本就无从还原。请核对任务板后再接受。"
        )));
    }
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    let mut past = PastBoards::new(project, snapshot)?;
    let (mut reverted, mut failure) = (Vec::new(), None);
    // A board that the PM never accepted has no earlier text. Only the setting that names it can be restored.
    let has_past = |alert: &&Alert| snapshot.has_baseline() || alert.is_about_config();
    let with_config = settled_with_config(project, snapshot, selection);
    let mut alerts = selection.among(&snapshot.alerts);
    alerts.retain(|alert| !with_config.contains(alert));
    for alert in alerts.into_iter().filter(has_past) {
        match revert(&mut overlay, &mut past, snapshot, alert) {
            Ok(()) => reverted.push(alert),
            Err(error) => failure = Some(error),
        }
    }
    if let Some(error) = failure.filter(|_| reverted.is_empty()) {
        return Err(error);
    }
    let facts = reopen_lost_work(project, snapshot, &mut overlay, &reverted)?;
    let plan = Plan { facts, ..settling(Action::Revert, &overlay.board, &reverted) };
    Ok(Plan { patch: overlay.into_patch(), ..plan })
}

/// Returns the alerts that go with a change to the configuration, if that is selected.
fn settled_with_config<'a>(
    project: &Project,
    snapshot: &'a Snapshot,
    selection: &Selection,
) -> Vec<&'a Alert> {
    let has_config = snapshot.alerts.iter().any(|alert| alert.is_about_config() && selection.includes(alert));
    if has_config { alerts_from_new_rules(project, snapshot) } else { Vec::new() }
}

/// The PM's consent is about this machine alone, so it makes no commit.
pub fn plan_trust(requests: &[String]) -> Plan {
    if requests.is_empty() {
        return Plan::idle(Action::Trust, phrase!("Nothing waits for your yes", "没有等待确认的设置"));
    }
    let facts = requests.iter().cloned().map(Fact::Consent).collect();
    Plan::idle(Action::Trust, Action::Trust.done(&listed(requests)))
        .with_local(LocalWrite::Observation(facts))
}

fn settling(action: Action, board: &Board, alerts: &[&Alert]) -> Plan {
    let count = alerts.len();
    if count == 0 {
        return Plan::idle(action, phrase!("Patrol found nothing", "巡查没有警报"));
    }
    let what = phrase!("{count} alert{}", "{count} 条警报{:.0}", plural(count));
    let body: Vec<String> = alerts.iter().map(|alert| alert.describe().english).collect();
    let only_task = alerts[0].task().filter(|_| count == 1);
    Plan {
        action,
        task: only_task.and_then(|id| board.task(id.as_str())).cloned(),
        object: only_task.map_or(Some(what.english.clone()), |id| {
            board.task(id.as_str()).is_none().then(|| id.to_string())
        }),
        summary: Some(Phrase::from_fn(|language| action.done(what.get(language)).get(language).to_owned())),
        body: Some(body.join("\n")),
        ..Plan::default()
    }
}

/// Returns the facts that settle these alerts by accepting them.
pub fn acceptance(
    tree: &dyn Tree,
    snapshot: &Snapshot,
    board: &Board,
    alerts: &[&Alert],
) -> Result<Vec<Fact>> {
    let (mut stops, mut frozen) = (snapshot.ledger_state.stops.clone(), snapshot.ledger_state.frozen.clone());
    let mut facts = Vec::new();
    for alert in alerts {
        let task = alert.task().and_then(|id| board.task(id.as_str()));
        match &alert.kind {
            AlertKind::Unverified { .. } | AlertKind::DecisionWiped { .. } => {
                facts.extend(task.map(|task| Fact::State(task.id.clone(), Mark::of(task))));
            }
            AlertKind::FilesWidened { .. } => {
                facts.extend(task.map(|task| Fact::Files(task.id.clone(), task.files.clone())))
            }
            AlertKind::TaskGone { task } => facts.push(Fact::Forgotten(task.clone())),
            AlertKind::TaskFileGone { task, .. } => facts.push(Fact::TaskFile(task.clone(), None)),
            AlertKind::BoardGone { .. } => {
                facts.extend(snapshot.ledger_state.tasks.keys().cloned().map(Fact::Forgotten))
            }
            AlertKind::StopLifted { role } => {
                stops.remove(role);
                facts.push(Fact::Stops(stops.clone()));
            }
            AlertKind::RoleWidened { role, .. }
            | AlertKind::RoleAdded { role }
            | AlertKind::RoleGone { role } => {
                let card = board.roles.iter().find(|card| card.name == *role);
                facts.push(card.map_or(Fact::Role(role.clone(), None), |card| role_fact(board, card)));
            }
            AlertKind::ConfigChanged { .. } => {
                let (config, text) = Config::read(tree)?;
                let [config, Fact::Frozen(mut now)] = config_facts(tree, &config, text) else { continue };
                // A file that stays frozen keeps its accepted text.
                now.iter_mut().for_each(|(file, text)| {
                    if let Some(kept) = frozen.get(file) {
                        text.clone_from(kept);
                    }
                });
                // `.worktreeinclude` has an alert of its own, which this does not settle.
                now.remove(&INCLUDE_FILE.into());
                now.extend(frozen.remove_entry(&INCLUDE_FILE.into()));
                frozen = now;
                facts.extend([config, Fact::Frozen(frozen.clone())]);
            }
            AlertKind::FrozenChanged { file } => {
                let is_still_frozen =
                    frozen.remove(file).is_some() || !snapshot.ledger_state.frozen.contains_key(file);
                frozen.extend(
                    tree.read(file)
                        .ok()
                        .flatten()
                        .filter(|_| is_still_frozen)
                        .map(|text| (file.clone(), text.to_string())),
                );
                facts.push(Fact::Frozen(frozen.clone()));
            }
            AlertKind::LedgerLost | AlertKind::LedgerDamaged { .. } => {}
        }
    }
    Ok(facts)
}

/// A task goes back to done only if its change is on the target. Otherwise it is approved, and waits for a merge.
fn reopen_lost_work(
    project: &Project,
    snapshot: &Snapshot,
    overlay: &mut Overlay,
    reverted: &[&Alert],
) -> Result<Vec<Fact>> {
    let board = overlay.board.clone();
    let tasks = reverted.iter().filter_map(|alert| board.task(alert.task()?.as_str()));
    let done: Vec<&Task> = tasks.filter(|task| task.state == State::Done).collect();
    let mut facts = Vec::new();
    for lost in history::lost_work(project, snapshot, &done, usize::MAX)? {
        let change = TaskChange { state: Some(State::Approved), ..TaskChange::default() };
        overlay.change(&Change::Task(lost.task.clone(), change))?;
        facts.extend(
            overlay.board.task(lost.task.as_str()).map(|task| Fact::State(lost.task.clone(), Mark::of(task))),
        );
    }
    Ok(facts)
}

/// Says which change each approval that the PM takes over is for. One that came with a pull is for
/// the commits that were seen there. One that was written by hand is for the work as it stands.
pub fn with_approvals(
    project: &Project,
    snapshot: &Snapshot,
    board: &Board,
    accepted: &[&Alert],
    mut plan: Plan,
) -> Result<Plan> {
    for alert in accepted {
        if let AlertKind::Unverified { task, state: State::Approved } = &alert.kind
            && let Some(task) = board.task(task.as_str())
        {
            let commits = match project.approval_in_history(task)? {
                Some(seen) => seen,
                None => history::work_of(project, snapshot, task)?.ids(),
            };
            plan.approve_commits(&task.id, commits);
        }
    }
    Ok(plan)
}

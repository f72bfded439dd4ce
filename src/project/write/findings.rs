//! Settles patrol's findings: makes them the PM's own, or puts back what was there.

use super::restore::revert;
use super::sketch::Sketch;
use super::{Action, Plan, Selection};
use crate::board::{Board, FilePatch, State, Tree};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, listed, phrase, plural};
use crate::project::baseline::{config_facts, picture, role_fact};
use crate::project::config::Config;
use crate::project::history::PastBoards;
use crate::project::store::Record;
use crate::project::{Project, Snapshot};
use crate::rules::patrol::{Finding, FindingKind};
use crate::rules::standing::{Fact, Mark};

impl Selection {
    fn among<'a>(&self, findings: &'a [Finding]) -> Vec<&'a Finding> {
        let is_meant = |finding: &&Finding| match self {
            Self::All => true,
            Self::Only(identities) => identities.contains(&finding.identity()),
        };
        findings.iter().filter(is_meant).collect()
    }
}

impl Project {
    pub(super) fn plan_accept(&self, snapshot: &Snapshot, selection: &Selection) -> Result<Plan> {
        let findings = selection.among(&snapshot.findings);
        let checkout = self.checkout();
        if findings.iter().any(|finding| finding.is_about_ledger()) {
            self.store.append(&Record::repair(
                &snapshot.board.location.path,
                picture(&checkout, &snapshot.board),
            ))?;
        }
        let mut facts = acceptance(&checkout, snapshot, &snapshot.board, &findings);
        // An accepted approval is of the work as it stands now.
        for finding in &findings {
            if let FindingKind::Unverified { task, state: State::Approved } = &finding.kind {
                let commits = self.work(snapshot, snapshot.task(task)?)?.ids();
                facts.push(Fact::Approved(task.clone(), commits.iter().map(ToString::to_string).collect()));
            }
        }
        // What is accepted goes into history as the outside edit that it was.
        let files =
            findings.iter().map(|finding| &finding.place.file).collect::<std::collections::BTreeSet<_>>();
        let as_it_is = |file| Some(FilePatch::edit(file, checkout.read(file).ok()??, Vec::new()));
        Ok(Plan {
            facts,
            patch: files.into_iter().filter_map(as_it_is).collect(),
            ..settling(Action::Accept, &snapshot.board, &findings)
        })
    }

    pub(super) fn plan_revert(&self, snapshot: &Snapshot, selection: &Selection) -> Result<Plan> {
        if let Some(finding) = snapshot.findings.iter().find(|finding| finding.is_about_ledger()) {
            return Err(Error::refused(finding.describe()).hint(phrase!(
                "Without it there is nothing to revert to. Check the board, and then accept it.",
                "没有账本就无从还原。请核对任务板后再接受。"
            )));
        }
        let checkout = self.checkout();
        let mut sketch = Sketch::new(&checkout, &snapshot.board);
        let mut past = PastBoards::new(self, snapshot)?;
        let (mut reverted, mut failure) = (Vec::new(), None);
        // A board that the PM never had has nothing to go back to, but for the setting that names it.
        let has_past =
            |finding: &&Finding| snapshot.has_baseline() || finding.kind == FindingKind::ConfigChanged;
        for finding in selection.among(&snapshot.findings).into_iter().filter(has_past) {
            match revert(&mut sketch, &mut past, snapshot, finding) {
                Ok(()) => reverted.push(finding),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure.filter(|_| reverted.is_empty()) {
            return Err(error);
        }
        let plan = settling(Action::Revert, &sketch.board, &reverted);
        Ok(Plan { patch: sketch.into_patch(), ..plan })
    }

    pub(super) fn plan_trust(&self, snapshot: &Snapshot, requests: &[String]) -> Result<Plan> {
        if requests.is_empty() {
            return Ok(Plan::idle(
                Action::Trust,
                phrase!("Nothing waits for your yes", "没有等待确认的设置"),
            ));
        }
        // It is about this machine alone, so there is no commit.
        let facts = requests.iter().cloned().map(Fact::Consent).collect();
        self.store.append(&Record::observation(&snapshot.board.location.path, facts))?;
        Ok(Plan::idle(Action::Trust, Action::Trust.done(&listed(requests))))
    }
}

fn settling(action: Action, board: &Board, findings: &[&Finding]) -> Plan {
    let count = findings.len();
    if count == 0 {
        return Plan::idle(action, phrase!("Patrol found nothing", "巡查没有发现问题"));
    }
    let what = phrase!("{count} finding{}", "{count} 项巡查发现{:.0}", plural(count));
    let body: Vec<String> = findings.iter().map(|finding| finding.describe().english).collect();
    let only_task = findings[0].task().filter(|_| count == 1);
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

/// The facts under which `findings` are findings no more.
pub(super) fn acceptance(
    tree: &dyn Tree,
    snapshot: &Snapshot,
    board: &Board,
    findings: &[&Finding],
) -> Vec<Fact> {
    let (mut stops, mut frozen) = (snapshot.standing.stops.clone(), snapshot.standing.frozen.clone());
    let mut facts = Vec::new();
    for finding in findings {
        let task = finding.task().and_then(|id| board.task(id.as_str()));
        match &finding.kind {
            FindingKind::Unverified { .. } | FindingKind::VerdictWiped { .. } => {
                facts.extend(task.map(|task| Fact::State(task.id.clone(), Mark::of(task))));
            }
            FindingKind::FilesWidened { .. } => {
                facts.extend(task.map(|task| Fact::Files(task.id.clone(), task.files.clone())))
            }
            FindingKind::TaskGone { task } => facts.push(Fact::Forgotten(task.clone())),
            FindingKind::TaskFileGone { task, .. } => facts.push(Fact::TaskFile(task.clone(), None)),
            FindingKind::BoardGone { .. } => {
                facts.extend(snapshot.standing.tasks.keys().cloned().map(Fact::Forgotten))
            }
            FindingKind::StopLifted { role } => {
                stops.remove(role);
                facts.push(Fact::Stops(stops.clone()));
            }
            FindingKind::RoleWidened { role, .. }
            | FindingKind::RoleAdded { role }
            | FindingKind::RoleGone { role } => {
                let card = board.roles.iter().find(|card| card.name == *role);
                facts.push(card.map_or(Fact::Role(role.clone(), None), |card| role_fact(board, card)));
            }
            FindingKind::ConfigChanged => {
                let (config, text) = Config::read(tree).unwrap_or_default();
                let [config, Fact::Frozen(mut now)] = config_facts(tree, &config, text) else { continue };
                // A file that stays frozen keeps its accepted text.
                now.iter_mut().for_each(|(file, text)| {
                    if let Some(kept) = frozen.get(file) {
                        text.clone_from(kept);
                    }
                });
                frozen = now;
                facts.extend([config, Fact::Frozen(frozen.clone())]);
            }
            FindingKind::FrozenChanged { file } => {
                let is_still_frozen =
                    frozen.remove(file).is_some() || !snapshot.standing.frozen.contains_key(file);
                frozen.extend(
                    tree.read(file)
                        .ok()
                        .flatten()
                        .filter(|_| is_still_frozen)
                        .map(|text| (file.clone(), text.to_string())),
                );
                facts.push(Fact::Frozen(frozen.clone()));
            }
            FindingKind::LedgerLost | FindingKind::LedgerDamaged { .. } => {}
        }
    }
    facts
}

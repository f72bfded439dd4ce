//! Whether the folders that roles own fit the repository.

use super::{Diagnosis, Health};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::survey::{Misfit, misfits, shared_folder};

pub fn examine(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let diagnosis = |misfit: Misfit| {
        let health = if misfit.is_fault() { Health::Error } else { Health::Warning };
        Diagnosis {
            fix: Some(misfit.remedy()),
            ..Diagnosis::new(misfit.role.as_str(), health, misfit.describe())
        }
    };
    let remedy = phrase!(
        "Give each its own folders under Team settings, or name each task's files.",
        "请在团队设置中为它们分配各自的目录，或为每个任务写明文件范围。"
    );
    let shared = snapshot.team.agents().filter_map(|role| shared_folder(&snapshot.team.roles, &role.name));
    let shared = shared.map(|message| Diagnosis::warning("owns", message, remedy.clone()));
    match misfits(project, snapshot) {
        Ok(misfits) => misfits.into_iter().map(diagnosis).chain(shared).collect(),
        Err(error) => vec![Diagnosis::of("git", Err(error))],
    }
}

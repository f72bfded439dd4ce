//! Whether the folders that roles own fit the repository.

use super::{Diagnosis, Health};
use crate::project::{Project, Snapshot};
use crate::survey::{Misfit, misfits};

pub fn examine(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let diagnosis = |misfit: Misfit| {
        let health = if misfit.is_fault() { Health::Error } else { Health::Warning };
        Diagnosis {
            fix: Some(misfit.remedy()),
            ..Diagnosis::new(misfit.role.as_str(), health, misfit.describe())
        }
    };
    match misfits(project, snapshot) {
        Ok(misfits) => misfits.into_iter().map(diagnosis).collect(),
        Err(error) => vec![Diagnosis::of("git", Err(error))],
    }
}

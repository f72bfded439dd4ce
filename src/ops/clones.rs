//! This clone's identity, and its trust in other clones.

use super::permission::{as_pm, read_as_pm};
use crate::board::RoleName;
use crate::error::Result;
use crate::project::Project;
use crate::store::CloneIdentity;
use crate::store::clones::OtherClone;
use crate::write::plan::trust::{clone_named, plan_distrust_clone, plan_trust_clone};
use crate::write::{Receipt, sharing};

/// The identity is public, so anyone may ask. It needs no board, which a new clone may have yet to fetch.
pub fn clone_identity(project: &Project) -> Result<CloneIdentity> {
    sharing::identity(project)
}

pub fn other_clones(project: &Project, caller: Option<&RoleName>) -> Result<Vec<OtherClone>> {
    Ok(read_as_pm(project, caller, "trust")?.ledger.clones.clone())
}

pub fn trust_clone(project: &Project, caller: Option<&RoleName>, typed: &str) -> Result<Receipt> {
    let own = sharing::identity(project)?;
    as_pm(project, caller, "trust", |snapshot| plan_trust_clone(&own, clone_named(snapshot, typed)?))
}

pub fn distrust_clone(project: &Project, caller: Option<&RoleName>, typed: &str) -> Result<Receipt> {
    as_pm(project, caller, "trust", |snapshot| {
        Ok(plan_distrust_clone(snapshot, &clone_named(snapshot, typed)?))
    })
}

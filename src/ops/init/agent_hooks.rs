//! The hooks of agent programs, as settings of the project.

use super::Setup;
use crate::board::{Edit, FilePatch, RepoPath, Tree};
use crate::config::Vendor;
use crate::error::Result;
use crate::project::Project;
use crate::runtime::agent::hooks::{DIALECTS, Dialect};

/// Returns the programs that take hooks.
pub fn hooked_programs() -> Vec<Vendor> {
    DIALECTS.iter().map(|dialect| dialect.vendor).collect()
}

/// Returns the programs that take hooks, and are installed or have a folder in the project.
pub fn programs_in_use(project: &Project) -> Vec<Vendor> {
    let is_in_use = |dialect: &&&Dialect| {
        let folder = RepoPath::from(dialect.project_file).parent();
        project.repository.path(&folder).is_dir() || which::which(dialect.vendor.key()).is_ok()
    };
    DIALECTS.iter().filter(is_in_use).map(|dialect| dialect.vendor).collect()
}

/// Returns the programs in use whose settings could take the hooks, and lack them.
pub fn programs_without_hooks(project: &Project) -> Vec<Vendor> {
    let lacks_hooks = |vendor: &Vendor| {
        plan_hooks(project, &[*vendor]).is_ok_and(|planned| planned.iter().any(HookSettings::is_changed))
    };
    programs_in_use(project).into_iter().filter(lacks_hooks).collect()
}

/// One program's settings, before and after.
pub(super) struct HookSettings {
    file: RepoPath,
    old: Option<std::sync::Arc<str>>,
    new: String,
}

/// Writes nothing, so that a file that cannot take the hooks is reported before any other is changed.
pub(super) fn plan_hooks(project: &Project, programs: &[Vendor]) -> Result<Vec<HookSettings>> {
    let plan = |dialect: &&Dialect| {
        let file = RepoPath::from(dialect.project_file);
        let old = project.checkout().read(&file)?;
        Ok(HookSettings { new: dialect.for_project(old.as_deref().unwrap_or("{}\n"))?, file, old })
    };
    DIALECTS.iter().filter(|dialect| programs.contains(&dialect.vendor)).map(plan).collect()
}

impl HookSettings {
    fn is_changed(&self) -> bool {
        self.old.as_deref() != Some(&self.new)
    }

    pub(super) fn write(self, project: &Project, setup: &mut Setup) -> Result<()> {
        let file = &self.file;
        if !self.is_changed() {
            setup.kept.push(file.to_string());
            return Ok(());
        }
        let patch = match &self.old {
            Some(old) => FilePatch::edit(file, old.clone(), vec![Edit::replace(old, 0..old.len(), self.new)]),
            None => FilePatch::create(file, self.new),
        };
        setup.put(project, file, patch, self.old.is_none())
    }
}

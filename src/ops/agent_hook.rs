//! What an agent program's hooks call.

use std::path::Path;

use serde_json::Value;

use crate::board::RoleName;
use crate::error::Result;
use crate::project::Project;
use crate::runtime::agent::hooks::Dialect;
use crate::runtime::interactive::{self, Hook};

pub struct HookCall<'a> {
    pub program: &'a str,
    pub role: &'a RoleName,
    /// The hook is one of the project's settings, and not of a single run's.
    pub is_of_project: bool,
    pub folder: &'a Path,
    pub board: Option<&'a Path>,
}

impl HookCall<'_> {
    /// Returns `None` where the hook has nothing to do, as outside a repository.
    fn open(&self) -> Option<(Project, &'static Dialect)> {
        let is_wanted =
            !self.role.is_pm() && (!self.is_of_project || interactive::are_project_hooks_wanted());
        let dialect = Dialect::of(self.program).filter(|_| is_wanted)?;
        let folder = interactive::starting_folder(dialect).unwrap_or_else(|| self.folder.to_owned());
        Some((Project::open_quickly(&folder, self.board).ok()?, dialect))
    }

    /// Returns what to print for the program, which has given the hook this input.
    pub fn answer(&self, input: &[u8]) -> Result<Option<Value>> {
        let Some((project, dialect)) = self.open() else { return Ok(None) };
        let Some(event) = dialect.read(input) else { return Ok(None) };
        let hook = Hook { project: &project, role: self.role, dialect, event };
        Ok(hook.answer()?.map(|answer| dialect.write(hook.event.moment, &answer)))
    }

    /// Returns the text that wakes the resting agent, once there is one.
    pub fn await_work(&self) -> Result<Option<String>> {
        self.open().map_or(Ok(None), |(project, _)| interactive::await_work(&project, self.role))
    }
}

//! Opens roles' own programs in tmux panes, each as `exec ROLE --here`.

use super::background::BackgroundCommands;
use crate::board::RoleName;
use crate::config::{AgentProgram, Vendor};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::Snapshot;
use crate::runtime::agent;
use crate::runtime::interactive::new_pane;

/// An agent program stays open, and needs about a normal screen.
const MIN_HEIGHT_FOR_TWO_ROWS: u16 = 48;

#[derive(Clone, Debug, PartialEq)]
pub struct OpenRequest {
    /// No role stands for the whole team.
    pub role: Option<RoleName>,
    /// This program is for the roles that name none.
    pub fallback: Option<Vendor>,
}

pub enum Opened {
    /// Each of `skipped` says why a role was left out.
    Panes { summary: Phrase, skipped: Vec<Phrase> },
    /// Nothing was opened, since these roles name no program.
    NeedsProgram { roles: Vec<RoleName>, installed: Vec<Vendor> },
}

pub fn installed_programs() -> Vec<Vendor> {
    let is_installed =
        |vendor: &Vendor| which::which(agent::executable(&AgentProgram::Vendor(*vendor))).is_ok();
    Vendor::ALL.iter().copied().filter(is_installed).collect()
}

impl BackgroundCommands {
    pub fn open_programs(&self, snapshot: &Snapshot, request: &OpenRequest) -> Result<Opened> {
        let (mut roles, mut skipped) = (Vec::new(), Vec::new());
        let installed = installed_programs();
        let names_none = |role: &RoleName| super::interactive_program(snapshot, role).is_none();
        for role in request.role.clone().map_or_else(|| snapshot.agents(), |role| vec![role]) {
            match self.obstacle(snapshot, &role) {
                Some(why) => skipped.push(why),
                None if installed.is_empty() && names_none(&role) => skipped.push(phrase!(
                    "{role} names no agent program, and none is installed",
                    "{role} 没有指定 agent 程序，本机也没有安装"
                )),
                None => roles.push(role),
            }
        }
        if request.fallback.is_none() && roles.iter().any(names_none) {
            roles.retain(names_none);
            return Ok(Opened::NeedsProgram { roles, installed });
        }
        let (mut opened, mut last) = (Vec::new(), None);
        for role in roles {
            let mut exec = self.helmroom(&["exec", role.as_str(), "--here"])?;
            if let Some(vendor) = request.fallback.filter(|_| names_none(&role)) {
                exec.arg("--").arg(agent::executable(&AgentProgram::Vendor(vendor)));
            }
            last = Some(if request.role.is_some() {
                new_pane::open_beside(&exec, MIN_HEIGHT_FOR_TWO_ROWS, self.language)?
            } else {
                new_pane::open_tiled(&exec, last.as_ref(), self.language)?
            });
            opened.push(role);
        }
        let summary = match (listed(&opened), &skipped[..]) {
            (_, [why]) if opened.is_empty() => return Err(Error::refused(why.clone())),
            _ if opened.is_empty() => phrase!("Opened no program", "没有打开任何程序"),
            (names, _) if request.role.is_some() => phrase!("Opened {names}", "已打开 {names}"),
            (names, _) => phrase!("Opened {names} in a new window", "已在新窗口打开 {names}"),
        };
        Ok(Opened::Panes { summary, skipped })
    }

    fn obstacle(&self, snapshot: &Snapshot, role: &RoleName) -> Option<Phrase> {
        let has_run = || self.project.journal().live_runs().iter().any(|run| run.role.is(role));
        if snapshot.is_stopped(role) {
            Some(phrase!("{role} has STOP_NOW", "{role} 已设置 STOP_NOW"))
        } else if self.project.store.terminal(role).open_link().is_some() {
            Some(phrase!("{role} is open already", "{role} 已经打开"))
        } else {
            has_run().then(|| phrase!("helmroom is running {role} already", "helmroom 已在运行 {role}"))
        }
    }
}

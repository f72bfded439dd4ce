//! `attach` and `detach`, and the watcher that a link starts.

use super::call::{Call, role_name};
use super::page::Tone;
use crate::api;
use crate::board::RoleName;
use crate::error::Result;
use crate::ops::{self, PaneChoice};
use crate::phrase::say;

/// Link a role to a tmux pane in which its agent already runs
///
/// The control room then shows the pane, `tell` types into it, and a stop interrupts its program.
/// Without PANE, lists the panes. Outside tmux, they are the default server's.
#[derive(clap::Args)]
pub struct Attach {
    #[arg(value_parser = role_name)]
    role: RoleName,
    /// A pane as tmux names it, such as %3 or work:1.2
    pane: Option<String>,
}

impl Attach {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        let Some(pane) = &self.pane else { return self.list(call, &ops::panes(&ops::read(&project)?)?) };
        let done = ops::attach(&project, call.caller()?.as_ref(), &self.role, pane)?;
        if !done.pane.is_agent {
            call.warn(call.language.pick(
                "no known agent program runs there now; until one does, messages wait and a stop presses Ctrl-C",
                "该窗格目前没有已知的 agent 程序；在此之前消息会等待，停止时会按 Ctrl-C",
            ));
        }
        let summary = done.summary.get(call.language);
        call.answer(
            || api::Link::of(&done.role, Some(&done.pane), summary),
            |page| page.line(Tone::Plain, summary),
        )
    }

    fn list(&self, call: &Call, panes: &[PaneChoice]) -> Result<()> {
        let row = |pane: &PaneChoice| {
            [
                (Tone::Strong, pane.id.clone()),
                (Tone::Plain, pane.place.clone()),
                (Tone::Plain, pane.program.clone()),
                (Tone::Faint, pane.folder.display().to_string()),
                (Tone::Attention, pane.linked_to.as_ref().map(RoleName::to_string).unwrap_or_default()),
            ]
        };
        let role = &self.role;
        let hint = match panes
            .iter()
            .find(|pane| pane.is_agent && pane.linked_to.is_none())
            .map(|pane| &pane.id)
        {
            Some(id) => say!(
                call.language,
                "`helmroom attach {role} {id}` links the first free agent.",
                "`helmroom attach {role} {id}` 可关联第一个空闲的 agent。"
            ),
            None => say!(
                call.language,
                "No unlinked pane runs a known agent program. `helmroom attach {role} PANE` links any pane.",
                "没有未关联的窗格在运行已知的 agent 程序。`helmroom attach {role} 窗格` 可关联任意窗格。"
            ),
        };
        call.answer(
            || api::Panes::of(panes),
            |page| {
                page.table("", panes.iter().map(row));
                page.line(Tone::Faint, hint);
            },
        )
    }
}

/// Unlink a role from its pane. Its program goes on
#[derive(clap::Args)]
pub struct Detach {
    #[arg(value_parser = role_name)]
    role: RoleName,
}

impl Detach {
    pub fn run(self, call: &Call) -> Result<()> {
        let done = ops::detach(&call.project()?, call.caller()?.as_ref(), &self.role)?;
        let summary = done.get(call.language);
        call.answer(|| api::Link::of(&self.role, None, summary), |page| page.line(Tone::Plain, summary))
    }
}

/// Watch a role's terminal. helmroom starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct WatchTerminal {
    #[arg(value_parser = role_name)]
    role: RoleName,
}

impl WatchTerminal {
    pub fn run(self, call: &Call) -> Result<()> {
        ops::watch_terminal(&call.project()?, &self.role)
    }
}

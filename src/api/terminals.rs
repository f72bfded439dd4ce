//! The answers of `attach` and `detach`.

use serde::Serialize;

use crate::board::RoleName;
use crate::ops::PaneChoice;

#[derive(Serialize)]
pub struct Link<'a> {
    role: &'a RoleName,
    pane: Option<&'a str>,
    program: Option<&'a str>,
    summary: &'a str,
}

impl<'a> Link<'a> {
    pub fn of(role: &'a RoleName, pane: Option<&'a PaneChoice>, summary: &'a str) -> Self {
        Self { role, pane: pane.map(|pane| &*pane.id), program: pane.map(|pane| &*pane.program), summary }
    }
}

#[derive(Serialize)]
pub struct Panes<'a> {
    panes: Vec<PaneEntry<'a>>,
}

#[derive(Serialize)]
struct PaneEntry<'a> {
    pane: &'a str,
    place: &'a str,
    program: &'a str,
    folder: String,
    role: Option<&'a RoleName>,
}

impl<'a> Panes<'a> {
    pub fn of(panes: &'a [PaneChoice]) -> Self {
        let entry = |pane: &'a PaneChoice| PaneEntry {
            pane: &pane.id,
            place: &pane.place,
            program: &pane.program,
            folder: pane.folder.display().to_string(),
            role: pane.linked_to.as_ref(),
        };
        Self { panes: panes.iter().map(entry).collect() }
    }
}

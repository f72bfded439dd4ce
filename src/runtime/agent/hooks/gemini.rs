//! Gemini CLI's hooks.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Dialect, Moment, TerminalRun, Waking, path_given_to, with_hooks};
use crate::config::Vendor;
use crate::error::{AboutFile, Result};
use crate::runtime::agent::Invocation;
use crate::runtime::agent::settings::{self, Settings};
use crate::runtime::agent::vendors::gemini::{EDITORS, HOME_VARIABLE, LAYOUT, linked_home, state_folder};

pub(super) const DIALECT: Dialect = Dialect {
    vendor: Vendor::Gemini,
    project_file: ".gemini/settings.json",
    folder_variable: Some("GEMINI_PROJECT_DIR"),
    events: &[
        ("SessionStart", Moment::SessionStart),
        ("BeforeAgent", Moment::Progress),
        ("BeforeTool", Moment::BeforeTool),
        ("AfterTool", Moment::Progress),
        ("Notification", Moment::Notification),
        ("AfterAgent", Moment::TurnEnd),
    ],
    hook_name: Some("helmroom"),
    edited_paths: |tool, input| path_given_to(&EDITORS, tool, input),
    asking_tools: &[],
    refusal: |_, reason| json!({"decision": "deny", "reason": reason}),
    can_end_turn: true,
    add_to_run,
};

/// Gemini CLI takes further settings only from a file that root owns, so the run gets a home of its own.
fn add_to_run(run: &TerminalRun, hooks: Settings, invocation: &mut Invocation) -> Result<Waking> {
    let state = state_folder(run.environment());
    let own = settings::read(&state.join("settings.json"));
    let home = linked_home(&state, run.scratch, &with_hooks(own, hooks))?;
    // A first login or a first yes to a folder goes through a link that leads nowhere yet, and so is kept.
    let kept = LAYOUT.logins.iter().chain(&["trustedFolders.json"]).map(|name| format!(".gemini/{name}"));
    for name in kept.chain([".agents", ".env"].map(str::to_owned)) {
        let link = home.join(&name);
        if link.symlink_metadata().is_err() {
            symlink(state.with_file_name(&name), &link).about(&link)?;
        }
    }
    invocation.set_variable(HOME_VARIABLE, home.to_string_lossy());
    Ok(Waking::None)
}

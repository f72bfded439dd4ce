//! Codex's hooks.

use serde_json::Value;

use super::{Dialect, Moment, TerminalRun, Waking, refusal_of_claude};
use crate::config::Vendor;
use crate::error::Result;
use crate::runtime::agent::Invocation;
use crate::runtime::agent::json::LenientJson;
use crate::runtime::agent::settings::{self, Settings};

pub(super) const DIALECT: Dialect = Dialect {
    vendor: Vendor::Codex,
    project_file: ".codex/hooks.json",
    folder_variable: None,
    events: &[
        ("SessionStart", Moment::SessionStart),
        ("UserPromptSubmit", Moment::Progress),
        ("PreToolUse", Moment::BeforeTool),
        ("PermissionRequest", Moment::PermissionRequest),
        ("PostToolUse", Moment::Progress),
        ("Stop", Moment::TurnEnd),
        ("Interrupt", Moment::TurnCutShort),
    ],
    hook_name: None,
    edited_paths,
    asking_tools: &["request_user_input"],
    refusal: refusal_of_claude,
    can_end_turn: false,
    add_to_run,
};

const PATCH_TOOL: &str = "apply_patch";

/// Codex also applies a patch that is given to its shell.
fn edited_paths(tool: &str, input: &Value) -> Vec<String> {
    const HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let patch = input["command"].text();
    if tool != PATCH_TOOL && !patch.trim_start().starts_with(PATCH_TOOL) {
        return Vec::new();
    }
    let path = |line: &str| {
        let path = HEADINGS.iter().find_map(|heading| line.trim_start().strip_prefix(heading))?;
        Some(path.trim().to_owned())
    };
    patch.lines().filter_map(path).collect()
}

fn add_to_run(_: &TerminalRun, hooks: Settings, invocation: &mut Invocation) -> Result<Waking> {
    for (event, groups) in hooks {
        let groups = toml::Value::try_from(groups).map_err(settings::toml_error)?;
        invocation.add_first(["-c".to_owned(), format!("hooks.{event}={groups}")]);
    }
    // The shared daemon would run the commands and the hooks outside the run, where no stop reaches them.
    if !invocation.has_option("--no-daemon") {
        invocation.add_first(["--no-daemon"]);
    }
    Ok(Waking::None)
}

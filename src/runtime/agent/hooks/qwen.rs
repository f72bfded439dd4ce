//! Qwen Code's hooks.

use std::path::Path;

use serde_json::json;

use super::{Dialect, Moment, TerminalRun, Waking, path_given_to, refusal_of_claude, with_hooks};
use crate::config::Vendor;
use crate::error::Result;
use crate::runtime::agent::Invocation;
use crate::runtime::agent::settings::{self, Settings};
use crate::runtime::agent::vendors::qwen::{DEFAULTS_FILE, DEFAULTS_VARIABLE, EDITORS};

pub(super) const DIALECT: Dialect = Dialect {
    vendor: Vendor::Qwen,
    project_file: ".qwen/settings.json",
    folder_variable: Some("QWEN_PROJECT_DIR"),
    events: &[
        ("SessionStart", Moment::SessionStart),
        ("UserPromptSubmit", Moment::Progress),
        // Qwen Code asks for permission first, and only then announces the tool.
        ("PermissionRequest", Moment::PermissionRequest),
        ("PreToolUse", Moment::BeforeTool),
        ("PostToolUse", Moment::Progress),
        ("PostToolUseFailure", Moment::Progress),
        ("Stop", Moment::TurnEnd),
        ("StopFailure", Moment::TurnCutShort),
    ],
    hook_name: Some("helmroom"),
    edited_paths: |tool, input| path_given_to(&EDITORS, tool, input),
    asking_tools: &[],
    refusal: refusal_of_claude,
    can_end_turn: false,
    add_to_run,
};

/// The hooks of the machine's defaults run beside the user's own.
fn add_to_run(run: &TerminalRun, hooks: Settings, invocation: &mut Invocation) -> Result<Waking> {
    let own =
        settings::read(Path::new(run.variables.get(DEFAULTS_VARIABLE).map_or(DEFAULTS_FILE, String::as_str)));
    let file = settings::write(&run.scratch.join("qwen-defaults.json"), &with_hooks(own, hooks))?;
    invocation.set_variable(DEFAULTS_VARIABLE, file);
    if !run.needs_waking || invocation.has_option("--input-file") {
        return Ok(Waking::None);
    }
    let input = run.scratch.join("qwen-input.jsonl");
    invocation.add_first(["--input-file", &settings::write(&input, "")?]);
    Ok(Waking::ByFile(input))
}

pub fn wake_line(text: &str) -> String {
    format!("{}\n", json!({"type": "submit", "text": text}))
}

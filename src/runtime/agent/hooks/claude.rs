//! Claude Code's hooks.

use serde_json::{Value, json};

use super::{Dialect, Moment, TerminalRun, Waking, path_given_to, refusal_of_claude, with_hooks};
use crate::config::Vendor;
use crate::error::{AboutFile, Result};
use crate::runtime::agent::Invocation;
use crate::runtime::agent::settings::{self, Settings};

pub(super) const DIALECT: Dialect = Dialect {
    vendor: Vendor::Claude,
    project_file: ".claude/settings.json",
    folder_variable: Some("CLAUDE_PROJECT_DIR"),
    events: &[
        ("SessionStart", Moment::SessionStart),
        ("UserPromptSubmit", Moment::Progress),
        ("PreToolUse", Moment::BeforeTool),
        ("PermissionRequest", Moment::PermissionRequest),
        ("PostToolUse", Moment::Progress),
        ("PostToolUseFailure", Moment::Progress),
        ("Notification", Moment::Notification),
        ("Stop", Moment::TurnEnd),
        ("StopFailure", Moment::TurnCutShort),
        ("Interrupt", Moment::TurnCutShort),
    ],
    hook_name: None,
    edited_paths: |tool, input| path_given_to(&["Edit", "MultiEdit", "Write", "NotebookEdit"], tool, input),
    asking_tools: &["AskUserQuestion"],
    refusal: refusal_of_claude,
    can_end_turn: true,
    add_to_run,
};

/// Claude Code ends a hook after this many seconds, which are a week.
const LONGEST_REST: u32 = 604_800;

fn add_to_run(run: &TerminalRun, mut hooks: Settings, invocation: &mut Invocation) -> Result<Waking> {
    let needs_waking = run.needs_waking && !invocation.has_option("-p") && !invocation.has_option("--print");
    if needs_waking {
        let command = format!("{} --wait", DIALECT.run_command());
        let hook =
            json!({"type": "command", "command": command, "asyncRewake": true, "timeout": LONGEST_REST});
        for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
            if let Some(groups) = hooks.get_mut(event).and_then(Value::as_array_mut) {
                groups.push(json!({"hooks": [hook]}));
            }
        }
    }
    // Only one `--settings` counts, so the user's own is taken into ours.
    let own = match invocation.take_option("--settings") {
        Some(text) if text.trim_start().starts_with('{') => settings::from_variable("--settings", &text),
        Some(file) => {
            let file = run.folder.join(file);
            file.metadata().about(&file).map(|_| settings::read(&file))?
        }
        None => Settings::new(),
    };
    let file = settings::write(&run.scratch.join("claude-settings.json"), &with_hooks(own, hooks))?;
    invocation.add_first(["--settings", &file]);
    Ok(if needs_waking { Waking::ByHook } else { Waking::None })
}

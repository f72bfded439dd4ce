//! The hooks of agent programs in their interactive modes: how they are set, what they say and how they are answered.
//! Each program has one file here, which defines its `DIALECT`.

mod claude;
mod codex;
mod gemini;
mod project_settings;
mod qwen;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Invocation;
use super::environment::Environment;
use super::json::LenientJson;
use super::settings::Settings;
use crate::config::Vendor;
use crate::error::Result;

/// A run that has hooks of its own finds helmroom by this variable. Their commands so stay the same from run to run,
/// and a program that asks its user to trust them asks once.
pub const PROGRAM_VARIABLE: &str = "HELMROOM_PROGRAM";
pub const HOOK_COMMAND: &str = "agent-hook";

/// All that differs between the programs' hooks.
pub struct Dialect {
    pub vendor: Vendor,
    /// The program reads a project's hooks from this file.
    pub project_file: &'static str,
    /// This variable names the folder that the program was started in, wherever its shell has gone since.
    pub folder_variable: Option<&'static str>,
    events: &'static [(&'static str, Moment)],
    /// The program shows this name while a hook runs, where it has such a thing.
    hook_name: Option<&'static str>,
    /// Returns the paths that a tool with this input writes.
    edited_paths: fn(&str, &Value) -> Vec<String>,
    /// These tools put a question to the user as soon as they are called.
    asking_tools: &'static [&'static str],
    refusal: fn(Moment, &str) -> Value,
    /// Tells whether a refusal can end the turn too.
    pub can_end_turn: bool,
    add_to_run: fn(&TerminalRun, Settings, &mut Invocation) -> Result<Waking>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    SessionStart,
    /// A prompt has been sent, or a tool has ended.
    Progress,
    BeforeTool,
    PermissionRequest,
    /// The program shows a dialog, or says something else that is of no interest.
    Notification,
    TurnEnd,
    /// The turn was interrupted or has failed, and no answer can make it go on.
    TurnCutShort,
}

/// What a program has told a hook.
#[derive(Debug)]
pub struct HookEvent {
    pub moment: Moment,
    pub edited_paths: Vec<PathBuf>,
    /// This is what a dialog asks, if the program is opening one.
    pub dialog: Option<String>,
    /// This is the agent's last message, if that ends in a question.
    pub question: Option<String>,
    /// The turn goes on because of a hook's answer, or the conversation has only been compacted.
    pub is_continuation: bool,
}

pub enum HookAnswer {
    Context(String),
    Refusal { reason: String, ends_turn: bool },
    GoOn(String),
}

/// One start of a program on a terminal.
pub struct TerminalRun<'a> {
    /// This private folder lasts as long as the run.
    pub scratch: &'a Path,
    /// The program is started in this folder.
    pub folder: &'a Path,
    pub home: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
    /// No pane can be typed into, so the program is to be woken by its own means.
    pub needs_waking: bool,
}

/// A program's own means of waking its resting agent.
#[derive(Debug, PartialEq, Eq)]
pub enum Waking {
    None,
    /// A hook of its own waits in the background.
    ByHook,
    /// It sends the prompts that [`wake_line`] adds to this file.
    ByFile(PathBuf),
}

pub use self::qwen::wake_line;

pub const DIALECTS: [&Dialect; 4] = [&claude::DIALECT, &codex::DIALECT, &gemini::DIALECT, &qwen::DIALECT];

impl Dialect {
    /// `program` is a program's name, or its path.
    pub fn of(program: &str) -> Option<&'static Self> {
        DIALECTS.into_iter().find(|dialect| program.rsplit('/').next() == Some(dialect.vendor.key()))
    }

    /// Returns the command with hooks for this run alone, and how its agent can be woken.
    pub fn for_run(&self, command: &[String], run: &TerminalRun) -> Result<(Invocation, Waking)> {
        let mut invocation = Invocation::of(command);
        let hooks = self.table(&self.run_command());
        let waking = (self.add_to_run)(run, hooks, &mut invocation)?;
        Ok((invocation, waking))
    }

    fn run_command(&self) -> String {
        format!("\"${PROGRAM_VARIABLE}\" {HOOK_COMMAND} {}", self.vendor.key())
    }

    /// Returns each event's list of hook groups.
    fn table(&self, command: &str) -> Settings {
        let mut hook = json!({"type": "command", "command": command});
        if let Some(name) = self.hook_name {
            hook["name"] = name.into();
        }
        self.events.iter().map(|(event, _)| ((*event).to_owned(), json!([{"hooks": [hook]}]))).collect()
    }

    /// Returns `None` for anything but one of the program's events. A relative path starts from the event's folder.
    pub fn read(&self, input: &[u8]) -> Option<HookEvent> {
        const DIALOGS: [&str; 2] = ["ToolPermission", "elicitation_dialog"];
        let event: Value = serde_json::from_slice(input).ok()?;
        let &(_, moment) = self.events.iter().find(|(name, _)| event["hook_event_name"] == *name)?;
        let (tool, input) = (event["tool_name"].text(), &event["tool_input"]);
        let dialog = match moment {
            Moment::PermissionRequest => Some(subject(tool, input)),
            Moment::BeforeTool if self.asking_tools.contains(&tool) => Some(subject(tool, input)),
            Moment::Notification if DIALOGS.contains(&event["notification_type"].text()) => {
                Some(subject(event["message"].text(), &event["details"]))
            }
            _ => None,
        };
        let said = event["last_assistant_message"].as_str().or(event["prompt_response"].as_str());
        let is_question =
            |said: &&str| said.trim_end_matches(['*', '_', '\n', '\r', ' ']).ends_with(['?', '？']);
        let in_folder = |path: String| match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => Path::new(event["cwd"].text()).join(path),
        };
        Some(HookEvent {
            moment,
            edited_paths: (self.edited_paths)(tool, input).into_iter().map(in_folder).collect(),
            dialog,
            question: said.filter(is_question).map(str::to_owned),
            is_continuation: event["stop_hook_active"] == true || event["source"] == "compact",
        })
    }

    pub fn write(&self, moment: Moment, answer: &HookAnswer) -> Value {
        match answer {
            HookAnswer::Context(text) => {
                json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
            }
            HookAnswer::GoOn(text) => json!({"decision": "block", "reason": text}),
            HookAnswer::Refusal { reason, ends_turn } => {
                let mut refusal = (self.refusal)(moment, reason);
                if *ends_turn {
                    (refusal["continue"], refusal["stopReason"]) = (false.into(), reason.as_str().into());
                }
                refusal
            }
        }
    }
}

impl TerminalRun<'_> {
    fn environment(&self) -> Environment<'_> {
        Environment { home: self.home, variables: self.variables }
    }
}

/// Returns a tool's name, and what it is called on.
fn subject(tool: &str, input: &Value) -> String {
    let candidates = [&input["questions"][0]["question"], &input["command"], &input["file_path"]];
    match candidates.into_iter().find_map(Value::as_str) {
        Some(object) => format!("{tool}: {object}"),
        None => tool.to_owned(),
    }
}

/// Returns the path that one of `editors` is given.
fn path_given_to(editors: &[&str], tool: &str, input: &Value) -> Vec<String> {
    let paths = ["file_path", "notebook_path"].into_iter().filter_map(|key| input[key].as_str());
    paths.filter(|_| editors.contains(&tool)).map(str::to_owned).collect()
}

/// Codex and Qwen Code have taken this form over from Claude Code.
fn refusal_of_claude(moment: Moment, reason: &str) -> Value {
    let output = if moment == Moment::PermissionRequest {
        json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "message": reason}})
    } else {
        json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason})
    };
    json!({"hookSpecificOutput": output})
}

/// Returns the settings with these hooks before their own.
fn with_hooks(mut settings: Settings, mut hooks: Settings) -> String {
    for (event, own) in settings.get("hooks").and_then(Value::as_object).into_iter().flatten() {
        match hooks.get_mut(event).and_then(Value::as_array_mut) {
            Some(groups) => groups.extend_from_slice(own.items()),
            None => _ = hooks.insert(event.clone(), own.clone()),
        }
    }
    settings.insert("hooks".to_owned(), hooks.into());
    Value::Object(settings).to_string()
}

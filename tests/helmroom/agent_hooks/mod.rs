//! The hooks of agent programs, fed what the real programs send, and the runs and settings that have them.

mod guarding;
mod handing_over;
mod launching;
mod project_settings;

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{CommandResult, PROGRAM, TestProject, wait_until};

const PROGRAMS: [&str; 4] = ["claude", "codex", "gemini", "qwen"];

/// Plays one agent program, which runs under one role's name.
struct Agent<'a> {
    project: &'a TestProject,
    program: &'a str,
    role: &'a str,
}

fn feed(command: &mut Command, input: &[u8]) -> CommandResult {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    command.stdin(file).output().unwrap().into()
}

/// Returns null for a hook that was silent.
#[track_caller]
fn answer_of(result: CommandResult) -> Value {
    let result = result.succeeds();
    assert_eq!(result.stderr, "");
    if result.stdout.is_empty() { Value::Null } else { result.json() }
}

impl<'a> Agent<'a> {
    fn new(project: &'a TestProject, program: &'a str, role: &'a str) -> Self {
        Self { project, program, role }
    }

    /// `event` is Claude Code's name for it.
    fn input(&self, event: &str, mut fields: Value) -> Vec<u8> {
        fields["hook_event_name"] = match (self.program, event) {
            ("gemini", "PreToolUse") => "BeforeTool",
            ("gemini", "PostToolUse") => "AfterTool",
            ("gemini", "UserPromptSubmit") => "BeforeAgent",
            ("gemini", "Stop") => "AfterAgent",
            _ => event,
        }
        .into();
        fields["session_id"] = "2811e68e-b6d5-4aa3-a6a7-046542df291a".into();
        fields["cwd"] = json!(self.project.root);
        fields.to_string().into_bytes()
    }

    fn command(&self) -> Command {
        let mut command = self.project.command(PROGRAM, &["agent-hook", self.program, "--project"]);
        command.env("HELMROOM_ROLE", self.role);
        command
    }

    #[track_caller]
    fn send(&self, event: &str, fields: Value) -> Value {
        answer_of(feed(&mut self.command(), &self.input(event, fields)))
    }

    /// Returns the reason for a refusal.
    #[track_caller]
    fn call(&self, tool: &str, input: Value) -> Option<String> {
        let answer = self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        let output = &answer["hookSpecificOutput"];
        let (decision, reason) = match self.program {
            _ if answer.is_null() => return None,
            "gemini" => (&answer["decision"], &answer["reason"]),
            _ => (&output["permissionDecision"], &output["permissionDecisionReason"]),
        };
        assert_eq!(decision, "deny");
        Some(reason.as_str().unwrap().to_owned())
    }

    #[track_caller]
    fn edit(&self, path: &str) -> Option<String> {
        match self.program {
            "claude" => self.call("Write", json!({"file_path": path, "content": ""})),
            "codex" => self.patch(&format!("*** Add File: {path}\n+new")),
            _ => self.call("write_file", json!({"file_path": path, "content": ""})),
        }
    }

    #[track_caller]
    fn patch(&self, body: &str) -> Option<String> {
        self.call("apply_patch", json!({"command": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
    }

    /// Returns what the agent is handed, which is empty if it may rest.
    #[track_caller]
    fn end_turn(&self) -> String {
        let answer = self.send("Stop", json!({"stop_hook_active": false, "last_assistant_message": "Done."}));
        assert!(answer.is_null() || answer["decision"] == "block", "{answer}");
        answer["reason"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    fn is_shown_as(&self, activity: &str) {
        wait_until(&format!("{} is {activity}", self.program), || {
            let list = self.project.json(&["list"]);
            let mut roles = list["roles"].as_array().unwrap().iter();
            roles.any(|role| role["name"] == self.role && role["activity"] == activity)
        });
    }
}

#[test]
fn hooks_report_what_the_agent_is_doing() {
    for program in PROGRAMS {
        let project = TestProject::team();
        let agent = Agent::new(&project, program, "web");
        project.pm(&["assign", "T202", "api"]);
        let start = agent.send("SessionStart", json!({"source": "startup"}));
        let brief = start["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert!(brief.contains("You are web") && brief.contains("team/board.md by hand"), "{brief}");
        agent.is_shown_as("idle");
        assert!(agent.send("UserPromptSubmit", json!({"prompt": "Go on"})).is_null());
        agent.is_shown_as("working");

        let input = json!({"command": "npm publish"});
        let answer = if program == "gemini" {
            agent.send("Notification", json!({"notification_type": "ToolPermission", "details": input}))
        } else {
            agent.send("PermissionRequest", json!({"tool_name": "Bash", "tool_input": input}))
        };
        assert!(answer.is_null(), "a hook grants no permission: {answer}");
        agent.is_shown_as("waiting");
        project.run(&["inbox"]).prints("npm publish");
        agent.send("PostToolUse", json!({"tool_name": "Bash"}));
        agent.is_shown_as("working");

        let said = if program == "gemini" { "prompt_response" } else { "last_assistant_message" };
        agent.send("Stop", json!({said: "I can do either.\n\n**Blue or green?**"}));
        agent.is_shown_as("waiting");
        assert_eq!(agent.end_turn(), "");
        agent.is_shown_as("idle");
    }
}

#[test]
fn a_hook_is_silent_where_it_has_nothing_to_do() {
    let (team, folder, empty) = (TestProject::team(), TestProject::folder(), TestProject::repository());
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"];
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "apps/web/page.js"}});
    for (project, program, role) in [
        (&folder, "claude", "api"),
        (&empty, "claude", "api"),
        (&team, "claude", ""),
        (&team, "claude", "pm"),
        (&team, "claude", "nobody"),
        (&team, "other", "api"),
    ] {
        for event in events {
            assert!(Agent::new(project, program, role).send(event, edit.clone()).is_null(), "{role} {event}");
        }
    }
    let agent = Agent::new(&team, "claude", "api");
    for variable in ["HELMROOM_RUN", "HELMROOM_PROGRAM"] {
        for event in events {
            let result = feed(agent.command().env(variable, "set"), &agent.input(event, edit.clone()));
            assert!(answer_of(result).is_null(), "{variable} {event}");
        }
    }
    for junk in [&b""[..], b"\xff\0", b"[]", b"{\"hook_event_name\": 7}", b"{\"hook_event_name\": \"Stop"] {
        assert!(answer_of(feed(&mut agent.command(), junk)).is_null());
    }
    assert!(!empty.path(".git/helmroom").exists() && !team.path(".git/helmroom/terminals").exists());
    assert!(agent.end_turn().contains("T201"));
}

#[test]
fn a_hook_starts_no_git_and_finds_the_project_from_anywhere() {
    let project = TestProject::team().with_baseline();
    let agent = Agent::new(&project, "claude", "api");
    let send = |event, fields| {
        let mut command = agent.command();
        command.env("PATH", "/nowhere").env("CLAUDE_PROJECT_DIR", project.path("team")).current_dir("/");
        answer_of(feed(&mut command, &agent.input(event, fields))).to_string()
    };
    assert!(send("SessionStart", json!({})).contains("You are api"));
    assert!(
        send("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": "a"}})).contains("deny")
    );
    assert!(send("Stop", json!({})).contains("T201"));
}

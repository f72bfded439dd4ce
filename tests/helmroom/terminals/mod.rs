//! Agents in tmux panes of their own.

mod linking;
mod telling;

use serde_json::Value;

use crate::harness::{CommandResult, RunningCommand, TestProject, wait_until, write_program};

/// Acts like an agent program: `work` draws a timer until Escape, `ask` opens a prompt, and all is kept in `heard`.
const AGENT: &str = r#"#!/bin/bash
while IFS= read -r -p '> ' line; do
  printf '%s\n' "$line" >> "$HOME/heard"
  case $line in
    work) n=0; until read -rsn1 -t 0.2 key && [ "$key" = $'\e' ]; do printf '\rthinking %d' $((n++)); done
          echo; echo interrupted | tee -a "$HOME/heard" ;;
    ask) echo 'About to delete the cache.'; read -r -p 'Go ahead? (y/n) ' answer; echo "answer $answer" >> "$HOME/heard" ;;
    quit) exit ;;
    *) echo 'Done.' ;;
  esac
done
"#;

/// The default tmux server of a scratch home.
pub struct Server<'a> {
    project: &'a TestProject,
    _process: RunningCommand,
}

impl<'a> Server<'a> {
    pub fn start(project: &'a TestProject) -> Self {
        write_program(&project.home.join("claude"), AGENT);
        let mut command = project.command("tmux", &["-f", "/dev/null", "-D"]);
        command.env("SHELL", "/bin/sh");
        let server = Self { project, _process: RunningCommand::start(command) };
        let mut ask = project.command("tmux", &["-N", "list-sessions"]);
        wait_until("tmux answers", || ask.output().unwrap().status.success());
        server
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.project.command("tmux", &[&["-u", "-N"], arguments].concat());
        CommandResult::from(command.output().unwrap()).succeeds().stdout.trim_end().to_owned()
    }

    /// Opens a shell, types the command into it, and returns the pane's ID.
    pub fn pane(&self, command: &str) -> String {
        let pane = self.run(&["new-session", "-dP", "-F", "#{pane_id}", "--", "env", "PS1=$ ", "sh", "-i"]);
        self.shows(&pane, "$");
        self.enter(&pane, command);
        pane
    }

    /// Opens the agent program, and links the role to it.
    pub fn agent(&self, role: &str) -> String {
        let pane = self.pane("~/claude");
        self.shows(&pane, "\n>");
        self.project.run(&["attach", role, &pane]).succeeds().prints("(claude)");
        pane
    }

    pub fn enter(&self, pane: &str, line: &str) {
        self.run(&["send-keys", "-t", pane, "-l", line, ";", "send-keys", "-t", pane, "Enter"]);
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-t", pane])
    }

    #[track_caller]
    pub fn shows(&self, pane: &str, words: &str) {
        wait_until(&format!("{pane} shows {words:?}"), || self.screen(pane).contains(words));
    }
}

pub fn role(project: &TestProject, name: &str) -> Value {
    let list = project.json(&["list"]);
    list["roles"].as_array().unwrap().iter().find(|role| role["name"] == name).unwrap().clone()
}

#[track_caller]
pub fn becomes(project: &TestProject, name: &str, key: &str, value: &str) {
    wait_until(&format!("{name} has {key} {value}"), || role(project, name)[key] == value);
}

pub fn heard(project: &TestProject) -> String {
    std::fs::read_to_string(project.home.join("heard")).unwrap_or_default()
}

//! The hooks that an agent program waits for.

use std::fs::{self, File};
use std::time::Instant;

use crate::boards;
use crate::figures::{self, Samples};
use crate::scratch::{Scratch, helmroom};

pub fn hooks(scratch: &Scratch) {
    let edit = r#""tool_name": "Edit", "tool_input": {"file_path": "README.md"}"#;
    let events = [
        ("Report progress", "PostToolUse", ""),
        ("Check an edit", "PreToolUse", "deny"),
        ("End a turn", "Stop", ""),
        ("Give the brief", "SessionStart", "You are web"),
    ];
    figures::timings();
    for tasks in [50, 1000] {
        let repository = scratch.repository(&format!("tasks-{tasks}"));
        for (file, text) in boards::team(tasks) {
            repository.write(&file, &text);
        }
        repository.commit_all("Start");
        let (repository, input) = (repository.settled(), scratch.folder.join("input.json"));
        for (what, event, words) in events {
            fs::write(&input, format!(r#"{{"hook_event_name": "{event}", {edit}}}"#)).unwrap();
            let answer = |_| {
                let mut command = repository.command(helmroom(), &["agent-hook", "claude"]);
                command.env("HELMROOM_ROLE", "web").stdin(File::open(&input).unwrap());
                let started = Instant::now();
                let output = command.output().unwrap();
                assert!(String::from_utf8_lossy(&output.stdout).contains(words));
                started.elapsed()
            };
            Samples::take(30, answer).print(&format!("{what}, {tasks} tasks"));
        }
    }
}

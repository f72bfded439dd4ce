mod acp;
mod launch;
mod login;
mod odd_input;
mod replay;
mod subagents;
mod talk;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::config::{CommandLine, Vendor};

const CLAUDE: AgentProgram = AgentProgram::Vendor(Vendor::Claude);
const CODEX: AgentProgram = AgentProgram::Vendor(Vendor::Codex);
const QWEN: AgentProgram = AgentProgram::Vendor(Vendor::Qwen);
const GEMINI: AgentProgram = AgentProgram::Vendor(Vendor::Gemini);
const OPENCODE: AgentProgram = AgentProgram::Vendor(Vendor::OpenCode);

/// An adapter and all the steps that it has returned.
struct Run {
    adapter: Adapter,
    steps: Vec<Step>,
}

fn assignment(program: AgentProgram, folder: &TempDir) -> Assignment {
    let own = CommandLine::Argv(vec!["/bin/helmroom".to_owned(), "mcp".to_owned()]);
    Assignment {
        program,
        model: None,
        args: Vec::new(),
        tools: None,
        may_write: true,
        checks: vec!["npm run lint && npm test".to_owned()],
        servers: vec![("helmroom".to_owned(), McpServer { command: Some(own), ..McpServer::default() })],
        brief: "Add hello.txt.".to_owned(),
        resumed: None,
        worktree: "/repo".into(),
        scratch: folder.path().join("scratch"),
        home: folder.path().join("home"),
        environment: [("HELMROOM_ROLE".to_owned(), "api".to_owned())].into(),
        sandboxed: true,
        own_sandbox: None,
    }
}

fn vendors() -> impl Iterator<Item = AgentProgram> {
    Vendor::ALL.iter().copied().map(AgentProgram::Vendor)
}

fn programs() -> impl Iterator<Item = AgentProgram> {
    vendors().chain([AgentProgram::Acp(vec!["agent".into()]), AgentProgram::Command(vec!["./agent".into()])])
}

/// Returns the program that printed the transcript of this name.
fn program_of(name: &str) -> AgentProgram {
    match name.split('-').next().unwrap() {
        "acp" => AgentProgram::Acp(vec!["agent".into()]),
        vendor => AgentProgram::Vendor(serde_json::from_value(vendor.into()).unwrap()),
    }
}

fn transcript(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/fixtures/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// Appends to a file in the home folder.
fn write(folder: &TempDir, path: &str, text: &str) {
    let path = folder.path().join("home").join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
}

impl Run {
    fn start(assignment: Assignment) -> Self {
        let mut adapter = adapter(assignment);
        Self { steps: adapter.start(), adapter }
    }

    fn of(program: AgentProgram) -> Self {
        Self::start(assignment(program, &TempDir::new().unwrap()))
    }

    fn feed(&mut self, lines: &str) -> &mut Self {
        self.steps.extend(lines.lines().flat_map(|line| self.adapter.on_stdout(line)));
        self
    }

    fn feed_json(&mut self, event: Value) -> &mut Self {
        self.feed(&event.to_string())
    }

    /// Returns whether the adapter took the message.
    fn tell(&mut self, text: &str) -> bool {
        self.adapter.tell(text).map(|steps| self.steps.extend(steps)).is_some()
    }

    fn sent(&self) -> Vec<Value> {
        let json =
            |step: &Step| if let Step::Send(line) = step { serde_json::from_str(line).ok() } else { None };
        self.steps.iter().filter_map(json).collect()
    }

    fn last_sent(&self) -> Value {
        self.sent().pop().unwrap()
    }

    fn is_closed(&self) -> bool {
        self.steps.contains(&Step::CloseInput)
    }

    fn poll(&mut self) -> &mut Self {
        self.steps.extend(self.adapter.poll());
        self
    }

    fn events(&self) -> impl Iterator<Item = &AgentEvent> {
        self.steps.iter().filter_map(|step| if let Step::Event(event) = step { Some(event) } else { None })
    }

    fn usage(&self) -> Usage {
        self.events()
            .filter_map(|event| if let AgentEvent::Usage(usage) = event { Some(*usage) } else { None })
            .sum()
    }

    /// Returns the input, the output and the cache reads.
    fn tokens(&self) -> [u64; 3] {
        let usage = self.usage();
        [usage.input, usage.output, usage.cache_read]
    }

    /// Returns a line for each event but those about cost.
    fn event_lines(&self) -> Vec<String> {
        let line = |event: &AgentEvent| {
            Some(match event {
                AgentEvent::Session { id } => format!("session {id}"),
                AgentEvent::Text { text } => format!("text {text}"),
                AgentEvent::Tool { name, summary } => format!("{name}: {summary}"),
                AgentEvent::ToolResult { is_error, .. } => {
                    (if *is_error { "failed" } else { "ok" }).to_owned()
                }
                AgentEvent::FileChanged { path } => format!("changed {path}"),
                AgentEvent::Limit(limit) => format!("limit {} {}", limit.window, limit.used_percent),
                AgentEvent::Fault(fault) => format!("fault {:?}", fault.kind),
                AgentEvent::Output { text } => format!("output {text}"),
                AgentEvent::Unknown { raw } => format!("unknown {raw}"),
                AgentEvent::Usage(_) | AgentEvent::ApiKey { .. } => return None,
            })
        };
        self.events().filter_map(line).collect()
    }

    fn finish(&mut self, exit_code: i32) -> Option<FaultKind> {
        self.adapter.finish(Some(exit_code)).map(|fault| fault.kind)
    }
}

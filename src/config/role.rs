//! How a role is run.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::board::RoleName;
use crate::config::fallback::Fallback;
use crate::config::runs_on::PlaceSetting;
use crate::config::sandbox::SandboxSetting;
use crate::config::values::{Count, Span};
use crate::config::{CommandLine, Vendor};
use crate::rules::Duty;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RoleConfig {
    #[cfg_attr(test, schemars(with = "String"))]
    pub name: RoleName,
    #[serde(default)]
    pub owns: Vec<String>,
    pub(super) agent: Option<Vendor>,
    pub(super) acp: Option<CommandLine>,
    pub(super) command: Option<CommandLine>,
    /// Added to the agent program's own arguments.
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub model: Option<String>,
    /// For a task that the coordinator finds too hard for `model`.
    pub stronger_model: Option<String>,
    /// Each of these programs takes over while the one before it is out of quota or credit.
    #[serde(default)]
    pub(super) fallback: Vec<Fallback>,
    /// This is the place in `fallback`, from 1, of the entry whose keys stand in for the role's own.
    #[serde(skip)]
    pub fallback_in_use: Option<usize>,
    duty: Option<Duty>,
    instances: Option<NonZeroUsize>,
    pub check: Option<CommandLine>,
    /// Left out, it is all that its duty allows.
    pub tools: Option<Vec<Tool>>,
    #[serde(default)]
    pub plan_first: bool,
    max_tokens_per_task: Option<Count>,
    timeout: Option<Span>,
    silence: Option<Span>,
    pub(super) sandbox: Option<SandboxSetting>,
    /// The other machine on which its runs take place. It replaces the project's.
    pub(super) runs_on: Option<PlaceSetting>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AgentProgram {
    Vendor(Vendor),
    Acp(Vec<String>),
    Command(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    FileRead,
    FileWrite,
    CodeSearch,
    DocSearch,
    Git,
    TestRunner,
    StaticCheck,
    Shell,
    /// The tool is one of `mcp_servers`.
    #[serde(untagged)]
    Server(String),
}

impl Tool {
    pub(super) const NAMES: [&str; 8] = [
        "file-read",
        "file-write",
        "code-search",
        "doc-search",
        "git",
        "test-runner",
        "static-check",
        "shell",
    ];
}

/// Has either `command` or `url`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<CommandLine>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
}

impl RoleConfig {
    pub(super) fn named(name: &RoleName) -> Self {
        Self { name: name.clone(), ..Self::default() }
    }

    /// Returns `None` for a role whose agent somebody else starts.
    pub fn program(&self) -> Option<AgentProgram> {
        let argv = |line: &CommandLine| line.argv().into_iter().map(str::to_owned).collect();
        if let Some(vendor) = self.agent {
            Some(AgentProgram::Vendor(vendor))
        } else if let Some(line) = &self.acp {
            Some(AgentProgram::Acp(argv(line)))
        } else {
            self.command.as_ref().map(argv).map(AgentProgram::Command)
        }
    }

    pub fn duty(&self) -> Duty {
        const NAMES: [(Duty, &[&str]); 4] = [
            (Duty::Planner, &["planner", "requirement-parser", "规划者", "需求解析"]),
            (Duty::Verifier, &["verifier", "验证者"]),
            (Duty::Integrator, &["integrator", "集成者"]),
            (Duty::Coordinator, &["coordinator", "协调者"]),
        ];
        let name = self.name.as_str().to_lowercase().replace('_', "-");
        let name = name.trim_end_matches(|end: char| end.is_ascii_digit() || end == '-');
        let by_name = NAMES.into_iter().find(|(_, names)| names.contains(&name)).map(|(duty, _)| duty);
        self.duty.or(by_name).unwrap_or_default()
    }

    pub fn instances(&self) -> usize {
        self.instances.map_or(1, NonZeroUsize::get)
    }

    pub fn max_tokens_per_task(&self) -> Option<u64> {
        self.max_tokens_per_task.map(|count| count.0)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_hours(2), |span| span.0)
    }

    /// Returns how long the role's agent may print nothing.
    pub fn silence(&self) -> Duration {
        self.silence.map_or(Duration::from_mins(20), |span| span.0)
    }
}

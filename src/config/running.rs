//! The keys that say how the team is run.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;

use crate::board::{RepoPath, RoleName};
use crate::config::values::{Count, Span};
use crate::config::{CachePath, Config, McpServer, PagePath, RoleConfig, Sandbox, Tool, repo_path};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Recovery {
    /// After the first try.
    pub max_retries: u32,
    /// Whether a task that has run out of tries is blocked and put to the PM, or only left alone.
    pub escalate_on_failure: bool,
    /// How often a verifier, or a pull request, may send one task back.
    pub max_rounds: u32,
    pub token_hard_limit: Option<Count>,
    pub daily_tokens: Option<Count>,
    /// In US dollars, as the programs report it.
    pub daily_cost: Option<f64>,
    /// The first wait after a rate limit or an outage, which doubles each time.
    pub backoff: Span,
    /// How long until a `setup` or `check` that fails on the target is tried there again.
    pub retry_target: Span,
}

impl Default for Recovery {
    fn default() -> Self {
        Self {
            max_retries: 3,
            escalate_on_failure: true,
            max_rounds: 3,
            token_hard_limit: None,
            daily_tokens: None,
            daily_cost: None,
            backoff: Span(Duration::from_secs(30)),
            retry_target: Span(Duration::from_mins(10)),
        }
    }
}

impl Config {
    pub fn role(&self, name: &RoleName) -> Option<&RoleConfig> {
        self.roles.iter().flatten().find(|role| role.name.is(name))
    }

    /// Returns the roles that have a program to start.
    pub fn runnable_roles(&self) -> impl Iterator<Item = &RoleConfig> {
        self.roles.iter().flatten().filter(|role| role.program().is_some())
    }

    pub fn caches(&self) -> &[CachePath] {
        self.cache.as_deref().unwrap_or_default()
    }

    pub fn screenshots(&self) -> &[PagePath] {
        self.screenshots.as_deref().unwrap_or_default()
    }

    pub fn max_parallel(&self) -> usize {
        self.max_parallel.map_or(3, NonZeroUsize::get)
    }

    pub fn recovery(&self) -> Recovery {
        self.recovery.clone().unwrap_or_default()
    }

    /// Returns the time limit of `check` and of `setup`.
    pub fn check_timeout(&self) -> Duration {
        self.check_timeout.map_or(Duration::from_mins(30), |span| span.0)
    }

    pub fn merge_after(&self) -> Option<Duration> {
        self.merge_after.map(|span| span.0)
    }

    pub fn answer_after(&self) -> Option<Duration> {
        self.answer_after.map(|span| span.0)
    }

    pub fn resumes_conversations(&self) -> bool {
        self.context.as_ref().and_then(|context| context.resume).unwrap_or(true)
    }

    pub fn session_ttl(&self) -> Duration {
        self.context
            .as_ref()
            .and_then(|context| context.session_ttl)
            .map_or(Duration::from_hours(1), |span| span.0)
    }

    /// Returns the folder where a project keeps its own prompts, one file for each duty.
    pub fn prompt_folder(&self) -> RepoPath {
        repo_path(
            self.context.as_ref().and_then(|context| context.prompts.as_deref()).unwrap_or("context/prompts"),
        )
    }

    /// Returns the file of a role's standing rules. It is among the prompts, which no agent may change.
    pub fn rules_file(&self, role: &RoleName) -> RepoPath {
        let name = role
            .as_str()
            .to_lowercase()
            .replace(|letter: char| !letter.is_alphanumeric() && letter != '_', "-");
        self.prompt_folder().join(&format!("rules/{name}.md"))
    }

    pub fn sandbox_of(&self, name: &RoleName) -> Sandbox {
        let own = self.role(name).and_then(|role| role.sandbox.as_ref());
        self.sandbox.iter().chain(own).fold(Sandbox::default(), |base, setting| setting.applied_to(base))
    }

    /// Returns the sandbox of `setup` and `check`.
    pub fn sandbox_of_checks(&self) -> Sandbox {
        self.sandbox
            .iter()
            .chain(&self.check_sandbox)
            .fold(Sandbox::default(), |base, setting| setting.applied_to(base))
    }

    /// Returns the role's sandbox, or that of `setup` and `check` where no role is named.
    pub fn sandbox_for(&self, role: Option<&RoleName>) -> Sandbox {
        role.map_or_else(|| self.sandbox_of_checks(), |role| self.sandbox_of(role))
    }

    pub fn mcp_servers_of(&self, role: &RoleConfig) -> Vec<(String, McpServer)> {
        let is_named =
            |name: &String| role.tools.iter().flatten().any(|tool| *tool == Tool::Server(name.clone()));
        let servers = self.mcp_servers.iter().flatten().filter(|(name, _)| is_named(name));
        servers.map(|(name, server)| (name.clone(), server.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{AgentProgram, Duty, Engine, Network};
    use crate::language::Language;

    fn error_of(text: &str) -> String {
        Config::parse(Some(text)).unwrap_err().describe(Language::English)
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let text = "check: true\nsandbox: {memory: 2GiB, network: off}\nroles:\n- name: Verifier-2\n  command: [sleep, 5, no]\n  \
                    max_tokens_per_task: 1.5M\n  sandbox: bwrap\n";
        let config = Config::parse(Some(text)).unwrap();
        let role = config.role(&"verifier-2".into()).unwrap();
        assert_eq!(config.check.as_ref().unwrap().argv(), ["sh", "-c", "true"]);
        assert_eq!(
            role.program(),
            Some(AgentProgram::Command(["sleep", "5", "no"].map(String::from).into()))
        );
        assert_eq!((role.duty(), role.max_tokens_per_task()), (Duty::Verifier, Some(1_500_000)));
        let sandbox = config.sandbox_of(&role.name);
        assert_eq!(
            (sandbox.engine, sandbox.memory, sandbox.network),
            (Engine::Bwrap, Some(2 << 30), Network::Off)
        );
    }

    #[test]
    fn an_agent_has_other_spellings_and_an_unknown_one_is_refused_with_the_known_ones() {
        let config = Config::parse(Some("roles: [{name: web, agent: claude-code}]")).unwrap();
        assert_eq!(config.commands(), ["web: claude"]);
        let error = error_of("roles:\n- name: web\n  agent: cloud\n");
        assert!(error.contains("helmroom.yaml:3"), "{error}");
        assert!(
            error.contains("`cloud`, expected one of `claude`, `claude-code`, `codex`, `qwen`"),
            "{error}"
        );
    }

    #[test]
    fn a_misspelled_key_or_tool_is_named_with_its_line_and_the_nearest() {
        let key = error_of("sandbox:\n  memry: 1g\n");
        assert!(key.contains("helmroom.yaml:2") && key.contains("`memory`"), "{key}");
        let tool = error_of("roles:\n- name: web\n  tools: [shel]\n");
        assert!(tool.contains("helmroom.yaml:3") && tool.contains("`shell`"), "{tool}");
    }
}

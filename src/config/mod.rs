//! Reads `helmroom.yaml`. The doc comments on its keys are also the descriptions in the published schema.

mod commands;
pub mod differences;
mod fallback;
mod grant;
mod host_path;
mod nomad;
mod page_path;
mod read;
mod role;
mod role_errors;
mod running;
mod runs_on;
mod sandbox;
#[cfg(test)]
mod schema;
mod settings;
mod sharing;
mod values;
mod vendor;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;

pub use self::host_path::{CachePath, expand_path};
pub use self::nomad::{Literal, NomadSettings};
pub use self::page_path::PagePath;
pub use self::read::RuleChange;
pub use self::role::{AgentProgram, McpServer, RoleConfig, Tool};
pub use self::role_errors::lines_declaring;
pub use self::running::Recovery;
pub use self::runs_on::{Backend, RunsOn, Sendable, SshHost};
use self::sandbox::SandboxSetting;
pub use self::sandbox::{Engine, Network, Sandbox};
pub use self::settings::{
    BOARD_BRANCH_KEY, CommandKey, ProgramSetting, RoleSettings, SettingChange, can_name_implementer,
};
pub use self::sharing::{ForgeConfig, ForgeKind};
use self::sharing::{GitName, LandingMethod};
use self::values::Span;
pub use self::values::{CommandLine, Count};
pub use self::vendor::Vendor;
pub(crate) use self::vendor::with_vendors;
use crate::board::{self, Place, RepoPath, Role, RoleName, Statuses, Tree};
use crate::error::{Error, Result};
use crate::git::CommitPrefix;
use crate::phrase::{listed, phrase};
use crate::rules::{CONFIG_FILE, ContextFiles, Duty};
use crate::secrets;
use crate::yaml::{self, YamlError};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The board's file or folder, a glob, or a list of files and globs that are one board.
    board: Option<values::BoardPaths>,
    /// The branch that work is merged into.
    pub target: Option<String>,
    /// The board's own words, each with its state.
    statuses: Option<BTreeMap<String, StateName>>,
    /// Which lines of the board are tasks, where helmroom reads it wrongly.
    read: Option<read::ReadConfig>,
    /// What happens to a hand edit that only the PM may make.
    pub patrol: Option<PatrolMode>,
    /// Files, folders or globs that change only with the PM's acceptance.
    frozen: Option<Vec<String>>,
    /// Runs once for each new thing that needs the PM.
    pub notify: Option<CommandLine>,
    /// How long an agent at work may be silent before it needs the PM.
    quiet_after: Option<Span>,
    roles: Option<Vec<RoleConfig>>,
    context: Option<ContextConfig>,
    /// How many agents run at once.
    max_parallel: Option<NonZeroUsize>,
    /// Runs once in each new worktree.
    pub setup: Option<CommandLine>,
    /// Runs in a worktree before it is removed.
    pub teardown: Option<CommandLine>,
    /// Folders such as ~/.npm, which runs may write as helmroom's own copies for this project.
    cache: Option<Vec<CachePath>>,
    /// Runs before review, and again on the merged result.
    pub check: Option<CommandLine>,
    /// Starts the project for a look at it, on the port in `$PORT`.
    pub preview: Option<CommandLine>,
    /// Pages of the preview, such as /cart, that are pictured before and after each task.
    screenshots: Option<Vec<PagePath>>,
    sandbox: Option<SandboxSetting>,
    check_timeout: Option<Span>,
    check_sandbox: Option<SandboxSetting>,
    /// The folder for worktrees, from the repository's root.
    pub worktrees: Option<String>,
    mcp_servers: Option<BTreeMap<String, McpServer>>,
    recovery: Option<Recovery>,
    /// How long after an approval it is merged by itself.
    merge_after: Option<Span>,
    /// Lets a task start on dependencies that are checked but not yet approved.
    work_ahead: Option<bool>,
    /// How long a question waits before the supervisor gives it its default.
    answer_after: Option<Span>,
    /// Goes before the subject of every commit that helmroom makes, such as `chore: `.
    pub commit_prefix: Option<CommitPrefix>,
    /// With `false`, commits of the board run no hook.
    commit_hooks: Option<bool>,
    /// The remote that `sync` exchanges the board and the work with.
    remote: Option<GitName>,
    /// How often helmroom syncs by itself.
    sync: Option<Span>,
    /// The branch that takes the board's commits, so that the target holds only code.
    board_branch: Option<GitName>,
    /// How approved work reaches the target.
    land: Option<LandingMethod>,
    /// The forge that has the pull requests and issues, where the remote's address does not tell.
    pub forge: Option<ForgeConfig>,
    /// The other machine on which the runs take place.
    runs_on: Option<runs_on::PlaceSetting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PatrolMode {
    Off,
    Flag,
    Revert,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct ContextConfig {
    project_level: Option<String>,
    task_level_dir: Option<String>,
    prompts: Option<String>,
    session_ttl: Option<Span>,
    /// With `false`, every run is a new conversation.
    resume: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct StateName(board::State);

impl TryFrom<String> for StateName {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known = || listed(board::State::KNOWN.map(board::State::key));
        let state = board::state_named(&word, &Statuses::new());
        state.map(Self).ok_or_else(|| format!("`{word}` is not a state; the states are {}", known()))
    }
}

impl Config {
    /// Returns the configuration, and its text if there is a file.
    pub fn read(tree: &dyn Tree) -> Result<(Self, Option<Arc<str>>)> {
        let text = tree.read(&CONFIG_FILE.into())?;
        Ok((Self::parse(text.as_deref())?, text))
    }

    /// Every reading and every commit asks for the configuration, which is nearly always the same text.
    pub fn parse(text: Option<&str>) -> Result<Self> {
        static LAST: Mutex<Option<(Option<String>, Config)>> = Mutex::new(None);
        let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, config)) = last().as_ref().filter(|(known, _)| known.as_deref() == text) {
            return Ok(config.clone());
        }
        let config = Self::parse_anew(text)?;
        *last() = Some((text.map(str::to_owned), config.clone()));
        Ok(config)
    }

    fn parse_anew(text: Option<&str>) -> Result<Self> {
        let parsed = text.map(read_yaml::<Option<Self>>).transpose().map_err(config_error)?;
        let config = parsed.flatten().unwrap_or_default();
        let roles = || config.roles.iter().flatten();
        let of_fallbacks = roles().flat_map(|role| &role.fallback).flat_map(|fallback| &fallback.env);
        let of_roles = roles().flat_map(|role| &role.env).chain(of_fallbacks);
        let of_servers = config.mcp_servers.iter().flatten().flat_map(|(_, server)| &server.env);
        for (name, value) in of_roles.chain(of_servers) {
            secrets::remember(name, value);
        }
        config.check_roles(text.unwrap_or_default())?;
        config.check_sharing()?;
        if let Some(read) = &config.read {
            read.check(text.unwrap_or_default())?;
        }
        Ok(config)
    }

    /// Stands in for an accepted configuration that cannot be read.
    pub fn granting_nothing() -> Self {
        Self { patrol: Some(PatrolMode::Flag), ..Self::default() }
    }

    /// Returns whether two texts say the same, comments and layout aside. A text that cannot be parsed is
    /// the same only as itself.
    pub fn says_the_same(one: Option<&str>, other: Option<&str>) -> bool {
        let value = |text: Option<&str>| read_yaml::<serde_json::Value>(text.unwrap_or_default()).ok();
        one == other || value(one).is_some_and(|one| Some(one) == value(other))
    }

    pub fn board(&self) -> Option<RepoPath> {
        let paths: Vec<RepoPath> = self.board.as_ref()?.all().iter().map(|path| repo_path(path)).collect();
        (!paths.is_empty()).then(|| board::FileSet::path_of(&paths))
    }

    pub fn statuses(&self) -> Statuses {
        self.statuses.iter().flatten().map(|(word, state)| (word.clone(), state.0)).collect()
    }

    pub fn reading_rules(&self) -> board::ReadingRules {
        board::ReadingRules {
            statuses: self.statuses(),
            ..self.read.iter().flat_map(read::ReadConfig::rules).collect()
        }
    }

    pub fn frozen(&self) -> &[String] {
        self.frozen.as_deref().unwrap_or_default()
    }

    pub fn works_ahead(&self) -> bool {
        self.work_ahead.unwrap_or(false)
    }

    pub fn runs_commit_hooks(&self) -> bool {
        self.commit_hooks.unwrap_or(true)
    }

    pub fn quiet_after(&self) -> Duration {
        self.quiet_after.map_or(Duration::from_mins(30), |span| span.0)
    }

    pub fn conventions_file(&self) -> RepoPath {
        repo_path(
            self.context.as_ref().and_then(|c| c.project_level.as_deref()).unwrap_or("context/project.md"),
        )
    }

    pub fn task_context_folder(&self) -> RepoPath {
        repo_path(self.context.as_ref().and_then(|c| c.task_level_dir.as_deref()).unwrap_or("context/tasks"))
    }

    /// A role that only has a card gets its duty by its name.
    pub fn duty_of(&self, name: &RoleName) -> Duty {
        self.role(name).map_or_else(|| RoleConfig::named(name).duty(), RoleConfig::duty)
    }

    /// Returns the folders where a plan may put the interfaces that its tasks share.
    pub fn document_folders(&self) -> [RepoPath; 2] {
        ["spec".into(), self.task_context_folder()]
    }

    pub fn context_files(&self) -> ContextFiles {
        ContextFiles {
            shared: vec![self.conventions_file(), self.prompt_folder()],
            task_folder: Some(self.task_context_folder()),
        }
    }

    pub fn has_roles(&self) -> bool {
        self.roles.iter().flatten().next().is_some()
    }

    /// Adds the roles that have no card, and `owns` to the cards that do not say.
    pub fn complete(&self, mut roles: Vec<Role>) -> Vec<Role> {
        for declared in self.roles.iter().flatten() {
            let (name, owns) = (declared.name.clone(), declared.owns.clone());
            match roles.iter_mut().find(|role| role.name.is(&name)) {
                Some(role) if role.owns.is_empty() => role.owns = owns,
                Some(_) => {}
                None => roles.push(Role { name, owns, ..Role::default() }),
            }
        }
        roles
    }
}

pub fn repo_path(written: &str) -> RepoPath {
    written.trim().replace('\\', "/").trim_start_matches("./").trim_end_matches('/').into()
}

fn read_yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    yaml::parse(text, serde_saphyr::Options::default())
}

fn config_error(yaml_error: YamlError) -> Error {
    let place = Place { file: CONFIG_FILE.into(), line: yaml_error.line() };
    if let YamlError::Unreadable(error) = &yaml_error
        && let serde_saphyr::Error::SerdeUnknownField { field, expected, .. } = error.without_snippet()
    {
        let nearest = expected.iter().min_by_key(|known| strsim::damerau_levenshtein(field, known));
        let nearest = nearest.copied().unwrap_or_default();
        return Error::failed(phrase!("unknown key `{field}`", "未知的配置项 `{field}`"))
            .at(&place)
            .hint(phrase!("The nearest known key is `{nearest}`.", "最接近的配置项是 `{nearest}`。"));
    }
    let error = Error::failed(yaml_error.cause()).at(&place);
    match yaml_error {
        YamlError::TooLarge => error,
        YamlError::Unreadable(source) => error.caused_by(source),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_value_is_taken_or_refused_with_its_place() {
        crate::fuzzing::fuzz(
            concat!(
                include_str!("mod.rs"),
                include_str!("values.rs"),
                include_str!("runs_on.rs"),
                include_str!("nomad.rs"),
                include_str!("sharing.rs")
            ),
            |text| {
                for key in [
                    "runs_on:",
                    "runs_on: {ssh:",
                    "runs_on: {nomad: {driver: x, deadline:",
                    "sync:",
                    "cache:",
                    "screenshots:",
                    "board:",
                    "read: {tasks:",
                    "forge: {url:",
                    "commit_prefix:",
                    "answer_after:",
                    "sandbox: {memory:",
                ] {
                    let value = serde_json::to_string(text).unwrap();
                    let text = format!("{key} {value}{}", "}".repeat(key.matches('{').count()));
                    if let Err(error) = Config::parse(Some(&text)) {
                        assert!(error.place.is_some(), "{text}");
                    }
                }
            },
        );
    }
}

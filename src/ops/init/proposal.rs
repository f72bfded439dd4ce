//! The team that is proposed for a repository, which the PM can change before anything is written.

use serde_json::Value;

use crate::board::{RepoPath, Role, RoleName};
use crate::config::{CommandKey, Config, SettingChange, Vendor};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, say};
use crate::project::Project;
use crate::rules::{CONFIG_FILE, Duty, leftovers};
use crate::survey::{ProjectFiles, Survey};
use crate::yaml;

const COMMIT_TYPE: &str = "chore: ";

/// What a look at the project and at this machine found.
#[derive(Clone, Debug, Default)]
pub struct ProjectFacts {
    pub survey: Survey,
    pub installed: Vec<Vendor>,
    /// These files of a new project are in no commit, so an agent's worktree would lack them.
    pub uncommitted: Vec<RepoPath>,
}

impl ProjectFacts {
    /// Returns the proposal's settings that are neither a role nor a command, each as its line of the
    /// configuration and in words.
    pub fn further_settings(&self) -> Vec<(String, Phrase)> {
        let Survey { caches, has_code, wants_commit_types, .. } = &self.survey;
        let settings = [
            (!caches.is_empty()).then(|| {
                let words =
                    phrase!("Agents share a copy of {}.", "各 agent 共用一份 {} 的副本。", listed(caches));
                (entry("cache", caches.clone().into()), words)
            }),
            has_code.then(|| {
                let words = phrase!(
                    "A task may build on work that you have not yet approved.",
                    "任务可以在你尚未通过的工作之上先行开工。"
                );
                (entry("work_ahead", true.into()), words)
            }),
            wants_commit_types.then(|| {
                let words = phrase!(
                    "helmroom's commits start with “{}”.",
                    "helmroom 的提交以“{}”开头。",
                    COMMIT_TYPE.trim()
                );
                (entry("commit_prefix", COMMIT_TYPE.into()), words)
            }),
        ];
        settings.into_iter().flatten().collect()
    }
}

fn entry(key: &str, value: Value) -> String {
    format!("{key}: {}", yaml::inline(&value))
}

pub fn survey(project: &Project) -> Result<ProjectFacts> {
    let files = ProjectFiles::of(project)?;
    let mut uncommitted = match project.repository.head() {
        None => files.all().cloned().collect(),
        Some(_) if files.is_code_untracked() => files.untracked.clone(),
        Some(_) => Vec::new(),
    };
    uncommitted.retain(|file| !may_hold_secrets(file) && leftovers::leftover(file).is_none());
    let installed = crate::ops::installed_programs();
    Ok(ProjectFacts { survey: Survey::of(&files), installed, uncommitted })
}

/// No agent has chosen these files and nobody reviews them, so more is left out than from a task's commit.
fn may_hold_secrets(file: &RepoPath) -> bool {
    let name = file.file_name();
    (name.starts_with(".env") && !name.ends_with(".example"))
        || [".pem", ".key", ".p12", ".env", ".npmrc", ".netrc"].iter().any(|ending| name.ends_with(ending))
}

#[derive(Clone, Debug)]
pub struct TeamProposal {
    pub facts: ProjectFacts,
    pub config: Config,
    pub roles: Vec<Role>,
    /// This is the text of the configuration to write. There is none where the repository has its own.
    pub(super) text: Option<String>,
}

impl TeamProposal {
    pub fn of(project: &Project, language: Language) -> Result<Self> {
        let facts = survey(project)?;
        let (own, own_text) = Config::read(&project.checkout())?;
        let text = proposed_text(&facts, language);
        let proposed = Config::parse(Some(&text))?;
        let roles = if own.has_roles() { &own } else { &proposed }.complete(Vec::new());
        Ok(match own_text {
            Some(_) => Self { facts, config: own, roles, text: None },
            None => Self { facts, config: proposed, roles, text: Some(text) },
        })
    }

    pub fn change(&mut self, change: &SettingChange) -> Result<()> {
        let text = self.text.as_deref().ok_or_else(|| {
            Error::refused(phrase!(
                "your {CONFIG_FILE} is kept as it is; the control room can change it afterwards",
                "已有的 {CONFIG_FILE} 会原样保留；之后可在控制室中修改"
            ))
        })?;
        change.check_against(&self.roles)?;
        let text = change.applied_to(Some(text))?;
        self.config = Config::parse(Some(&text))?;
        (self.roles, self.text) = (self.config.complete(Vec::new()), Some(text));
        Ok(())
    }
}

fn proposed_text(facts: &ProjectFacts, language: Language) -> String {
    let mut lines = vec![say!(
        language,
        "# How helmroom runs this project's team. The control room changes it under Team settings.\n\
         # `setup` runs once in each worktree, `check` before each review and merge, and `preview` starts the project.",
        "# helmroom 如何运行本项目的团队。可在控制室的团队设置中修改。\n\
         # `setup` 在每个工作树中运行一次，`check` 在每次送审和合并前运行，`preview` 用来启动项目。"
    )];
    for key in CommandKey::ALL {
        lines.extend(facts.survey.command(key).map(|line| entry(key.name(), line.into())));
    }
    lines.extend(facts.further_settings().into_iter().map(|(line, _)| line));
    lines.push("roles:".to_owned());
    let verifier = (RoleName::from(Duty::Verifier.key()), Vec::new());
    for (name, owns) in facts.survey.roles.iter().chain([&verifier]) {
        lines.push(format!("  - {}", entry("name", name.as_str().into())));
        let agent = facts.installed.first().map(|vendor| entry("agent", vendor.key().into()));
        let owns = (!owns.is_empty()).then(|| entry("owns", owns.clone().into()));
        lines.extend(agent.into_iter().chain(owns).map(|line| format!("    {line}")));
    }
    lines.join("\n") + "\n"
}

//! Checks what helmroom depends on, without running anything that the repository configures.

use crate::survey::{Misfit, misfits};
use std::path::Path;

use super::{agent, sandbox};
use crate::config::{AgentProgram, Engine, RoleConfig, Sandbox, repo_path};
use crate::error::{Error, Result, describe_problem};
use crate::git::Identity;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::store::StoreFile;
use crate::{history, write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Error,
}

pub struct Diagnosis {
    pub subject: String,
    pub health: Health,
    pub message: Phrase,
    pub fix: Option<Phrase>,
}

impl Diagnosis {
    fn new(subject: &str, health: Health, message: Phrase) -> Self {
        Self { subject: subject.to_owned(), health, message, fix: None }
    }

    fn of(subject: &str, checked: Result<Phrase>) -> Self {
        let place =
            |error: &Error| error.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        match checked {
            Ok(message) => Self::new(subject, Health::Ok, message),
            Err(error) => {
                let message =
                    Phrase::from_fn(|language| error.cause.get(language).to_owned() + &place(&error));
                Self { fix: error.hint.clone(), ..Self::new(subject, Health::Error, message) }
            }
        }
    }
}

pub fn examine(project: Result<Project>) -> Vec<Diagnosis> {
    let project = match project {
        Ok(project) => project,
        Err(error) => return vec![Diagnosis::of("git", Err(error))],
    };
    let version = project.repository.git().args(["--version"]).text();
    let git =
        version.and_then(|version| Identity::of(&project.repository).map(|_| Phrase::verbatim(version)));
    let mut found = vec![Diagnosis::of("git", git)];
    match write::read_consistent(&project) {
        Ok(snapshot) => {
            found.extend(board(&snapshot));
            found.extend(folders(&project, &snapshot));
            found.extend(team(&project, &snapshot));
        }
        Err(error) => {
            let is_config = error.place.as_ref().is_some_and(|place| place.file.as_str() == CONFIG_FILE);
            found.push(Diagnosis::of(if is_config { CONFIG_FILE } else { "board" }, Err(error)));
        }
    }
    let log = project.store.file(StoreFile::Log);
    found.push(Diagnosis::new("log", Health::Ok, Phrase::verbatim(log.display().to_string())));
    found
}

fn board(snapshot: &Snapshot) -> Vec<Diagnosis> {
    let (path, tasks, roles) =
        (&snapshot.board.location.path, snapshot.board.tasks.len(), snapshot.team.agents().count());
    let read = Diagnosis::new(
        "board",
        Health::Ok,
        phrase!("{path}; tasks: {tasks}; roles: {roles}", "{path}；任务 {tasks} 个；角色 {roles} 个"),
    );
    let warning = |message: Phrase, fix: Phrase| Diagnosis {
        fix: Some(fix),
        ..Diagnosis::new("board", Health::Warning, message)
    };
    let problems = snapshot.board.problems.iter().map(|problem| {
        warning(describe_problem(problem), phrase!("Correct {}.", "请修改 {}。", problem.place))
    });
    let settle = phrase!(
        "`helmroom --as pm patrol` with --accept or --revert settles it.",
        "用 `helmroom --as pm patrol` 加 --accept 或 --revert 处理。"
    );
    let alerts = snapshot.alerts.iter().map(|alert| warning(alert.describe(), settle.clone()));
    [read].into_iter().chain(problems).chain(alerts).collect()
}

fn folders(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let diagnosis = |misfit: Misfit| {
        let health = if misfit.is_fault() { Health::Error } else { Health::Warning };
        Diagnosis {
            fix: Some(misfit.remedy()),
            ..Diagnosis::new(misfit.role.as_str(), health, misfit.describe())
        }
    };
    match misfits(project, snapshot) {
        Ok(misfits) => misfits.into_iter().map(diagnosis).collect(),
        Err(error) => vec![Diagnosis::of("git", Err(error))],
    }
}

fn team(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let config = &snapshot.config;
    let (count, target) = (config.runnable_roles().count(), history::target_of(project, snapshot));
    let summary = target.map(|target| match count {
        0 => phrase!(
            "no role has an agent to start, which watching does not need",
            "没有可启动 agent 的角色；只看板不需要"
        ),
        _ => phrase!(
            "roles with an agent: {count}; work is merged into {}",
            "可启动 {count} 个角色；合并目标是 {}",
            target.name
        ),
    });
    let mut found = vec![Diagnosis::of(CONFIG_FILE, summary)];
    if count > 0 && config.check.is_none() {
        let message = phrase!(
            "there is no `check`, so work is reviewed and merged untested",
            "没有配置 `check`，工作未经测试就会送审和合并"
        );
        found.push(Diagnosis {
            fix: Some(phrase!("Add `check: npm test`, for example.", "例如加上 `check: npm test`。")),
            ..Diagnosis::new(CONFIG_FILE, Health::Warning, message)
        });
    }
    let mut sandboxes = vec![config.sandbox_of_checks()];
    for role in config.runnable_roles() {
        found.push(Diagnosis::of(role.name.as_str(), program(role, &project.repository.root)));
        found.extend(uncommitted_scripts(project, role));
        found.extend(
            agent::unenforced(role)
                .into_iter()
                .map(|limit| Diagnosis::new(role.name.as_str(), Health::Warning, limit)),
        );
        sandboxes.extend(Some(config.sandbox_of(&role.name)).filter(|own| !sandboxes.contains(own)));
    }
    for diagnosis in sandboxes.iter().flat_map(confinement) {
        found.extend(
            Some(diagnosis).filter(|new| {
                !found.iter().any(|old| old.subject == new.subject && old.message == new.message)
            }),
        );
    }
    found
}

/// Returns the error for a program that is not installed. One that `setup` may yet make, or that is in a
/// container's image, does not count.
pub fn missing_program(snapshot: &Snapshot, role: &RoleConfig) -> Option<Error> {
    let is_relative = |name: &str| name.contains('/') && !name.starts_with('/');
    let is_the_hosts = !is_relative(agent::executable(&role.program()?))
        && snapshot.config.sandbox_of(&role.name).image.is_none();
    program(role, Path::new("/")).err().filter(|_| is_the_hosts)
}

/// Warns of a script in the role's command that is not committed, since a worktree would not have it.
fn uncommitted_scripts(project: &Project, role: &RoleConfig) -> Option<Diagnosis> {
    let (AgentProgram::Acp(argv) | AgentProgram::Command(argv)) = role.program()? else { return None };
    let words = argv.iter().flat_map(|argument| shlex::Shlex::new(argument)).map(|word| repo_path(&word));
    let files: Vec<_> = words
        .filter(|word| {
            !word.as_str().starts_with(['/', '.']) && project.repository.root.join(word.as_str()).is_file()
        })
        .collect();
    let file = files.iter().find(|file| {
        project.repository.git().args(["cat-file", "-e", &format!("HEAD:{file}")]).answer().is_none()
    })?;
    let message =
        phrase!("{file} is not committed, so it is not in the worktrees", "{file} 尚未提交，工作树中没有它");
    let fix = phrase!("Commit it, unless `setup` makes it.", "除非它由 `setup` 生成，否则请提交它。");
    Some(Diagnosis { fix: Some(fix), ..Diagnosis::new(role.name.as_str(), Health::Warning, message) })
}

fn program(role: &RoleConfig, root: &Path) -> Result<Phrase> {
    let Some(program) = role.program() else { return Ok(Phrase::default()) };
    let name = agent::executable(&program);
    let path = role.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    // The search fails only by finding nothing, which the error below says.
    let found = which::which_in(name, Some(path), root).ok().map(|file| file.display().to_string());
    found.or((name == "helmroom").then(|| name.to_owned())).map(Phrase::verbatim).ok_or_else(|| {
        let fix = match agent::install_hint(&program) {
            Some(command) => phrase!("Install it: {command}", "请安装：{command}"),
            None => phrase!(
                "Install it, or correct the role's command in {CONFIG_FILE}.",
                "请安装它，或修改 {CONFIG_FILE} 中该角色的命令。"
            ),
        };
        Error::failed(phrase!("the program {name} was not found", "找不到程序 {name}")).hint(fix)
    })
}

fn confinement(settings: &Sandbox) -> Vec<Diagnosis> {
    match sandbox::probe(settings) {
        Err(error) => vec![Diagnosis::of("sandbox", Err(error))],
        Ok(probe) => {
            let engine = (probe.engine != Engine::None)
                .then(|| Phrase::verbatim(format!("{:?}", probe.engine).to_lowercase()));
            let notes = probe.notes.into_iter().map(|note| Diagnosis::new("sandbox", Health::Warning, note));
            engine
                .map(|engine| Diagnosis::new("sandbox", Health::Ok, engine))
                .into_iter()
                .chain(notes)
                .collect()
        }
    }
}

//! A role's program: whether it is installed, and which of the role's limits it cannot enforce.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Diagnosis, Health, shell_line};
use crate::config::{AgentProgram, RoleConfig, Sandbox, repo_path};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::{agent, sandbox};

pub fn examine(project: &Project, snapshot: &Snapshot, role: &RoleConfig) -> Vec<Diagnosis> {
    let (subject, root) = (&role.label(), &project.repository.root);
    let Some(program) = role.program() else { return Vec::new() };
    let is_in_image = sandbox::probe(&snapshot.config.sandbox_of_program(role))
        .is_ok_and(|probe| probe.container().is_some());
    let in_line = first_in_line(&program);
    let found = if is_in_image {
        let name = agent::name(&program);
        Ok(phrase!(
            "`doctor --run` tries whether the image has {name}",
            "`doctor --run` 可检验镜像中是否有 {name}"
        ))
    } else {
        locate(role, in_line.as_deref().unwrap_or(agent::executable(&program)), root)
    };
    let limits =
        agent::unenforced(role).into_iter().map(|limit| Diagnosis::new(subject, Health::Warning, limit));
    let mut found = Diagnosis::of(subject, found);
    // A file of the project may be one that `setup` makes.
    if found.health == Health::Error
        && snapshot.config.setup.is_some()
        && in_line.as_deref().is_some_and(is_relative)
    {
        found.health = Health::Warning;
    }
    [found].into_iter().chain(uncommitted_scripts(project, role)).chain(limits).collect()
}

/// Returns the program that a role's own command starts first, where reading the command tells.
pub fn first_in_line(program: &AgentProgram) -> Option<String> {
    let (AgentProgram::Acp(argv) | AgentProgram::Command(argv)) = program else { return None };
    shell_line::programs_of(argv).into_iter().next()
}

pub fn is_relative(name: &str) -> bool {
    name.contains('/') && !name.starts_with('/')
}

/// Returns the error for a role's program that is not installed. One on another machine does not count.
pub fn missing_program(snapshot: &Snapshot, role: &RoleConfig) -> Option<Error> {
    let program = role.program().filter(|_| snapshot.config.runs_on_of(role).is_none())?;
    check_installed(&program, &snapshot.config.sandbox_of_program(role), &role.env).err()
}

/// Passes a program that `setup` may yet make, or that is in a container's image.
pub fn check_installed(
    program: &AgentProgram,
    sandbox: &Sandbox,
    env: &BTreeMap<String, String>,
) -> Result<()> {
    let name = agent::executable(program);
    if is_relative(name) || sandbox.image.is_some() {
        return Ok(());
    }
    find(name, env.get("PATH").map(String::as_str), agent::install_hint(program), Path::new("/")).map(drop)
}

/// Warns of a script in the role's command that is not committed, since a worktree would not have it.
pub(super) fn uncommitted_scripts(project: &Project, role: &RoleConfig) -> Option<Diagnosis> {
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
    Some(Diagnosis::warning(&role.label(), message, fix))
}

fn locate(role: &RoleConfig, name: &str, root: &Path) -> Result<Phrase> {
    let install_hint = role.program().as_ref().and_then(agent::install_hint);
    find(name, role.env.get("PATH").map(String::as_str), install_hint, root)
}

pub fn find(
    name: &str,
    search_path: Option<&str>,
    install_hint: Option<&str>,
    root: &Path,
) -> Result<Phrase> {
    let path = search_path.map(Into::into).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    // The search fails only by finding nothing, which the error below says.
    let found = which::which_in(name, Some(path), root).ok().map(|file| file.display().to_string());
    found.or((name == "helmroom").then(|| name.to_owned())).map(Phrase::verbatim).ok_or_else(|| {
        let fix = match install_hint {
            Some(command) => phrase!("Install it: {command}", "请安装：{command}"),
            None => phrase!(
                "Install it, or correct the role's command in {CONFIG_FILE}.",
                "请安装它，或修改 {CONFIG_FILE} 中该角色的命令。"
            ),
        };
        Error::failed(phrase!("the program {name} was not found", "找不到程序 {name}")).hint(fix)
    })
}

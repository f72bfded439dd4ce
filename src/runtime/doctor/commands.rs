//! Whether the programs that `setup` and `check` name will be found, in their sandbox and in a new worktree.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Diagnosis, Health, shell_line};
use crate::config::{CommandLine, Engine};
use crate::error::{Error, Result};
use crate::history;
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::{check, sandbox};

pub fn examine(project: &Project, snapshot: &Snapshot) -> Vec<Diagnosis> {
    let config = &snapshot.config;
    // A sandbox that cannot start is reported by itself.
    let Ok(probe) = sandbox::probe(&config.sandbox_of_checks()) else { return Vec::new() };
    let of_roles = config.runnable_roles().filter_map(|role| role.check.as_ref());
    let checks = config.check.iter().chain(of_roles).map(|command| ("check", command));
    let mut found = Vec::new();
    for (subject, command) in config.setup.iter().map(|command| ("setup", command)).chain(checks) {
        if probe.container().is_some() {
            let message = phrase!(
                "`doctor --run` tries whether the image can run `{command}`",
                "`doctor --run` 可检验镜像能否运行 `{command}`"
            );
            found.push(Diagnosis::new(subject, Health::Ok, message));
            continue;
        }
        let follows_setup = subject == "check" && config.setup.is_some();
        let search =
            Search { project, snapshot, command, is_sandboxed: probe.engine != Engine::None, follows_setup };
        match search.find_all() {
            Ok(programs) if programs.is_empty() => {}
            programs => found.push(Diagnosis::of(subject, programs.map(|all| Phrase::verbatim(listed(all))))),
        }
    }
    found
}

struct Search<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    command: &'a CommandLine,
    is_sandboxed: bool,
    follows_setup: bool,
}

impl Search<'_> {
    fn find_all(&self) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for name in shell_line::programs_of(&self.command.argv()) {
            if name.contains('/') && !name.starts_with('/') {
                // `setup`, or a program earlier in the line, may make the file.
                if !self.follows_setup && found.is_empty() {
                    self.check_committed(&name)?;
                    found.push(name);
                }
            } else if name != "helmroom" {
                found.extend(self.find_installed(&name)?.map(|path| path.display().to_string()));
            }
        }
        Ok(found)
    }

    fn check_committed(&self, name: &str) -> Result<()> {
        let Some(tip) = history::target_of(self.project, self.snapshot)?.tip else { return Ok(()) };
        let file = format!("{tip}:{}", name.trim_start_matches("./"));
        if self.project.repository.git().args(["rev-parse", "--verify", "--quiet", &file]).answer().is_some()
        {
            return Ok(());
        }
        Err(Error::failed(phrase!(
            "{name} is not committed, so it is not in the worktrees",
            "{name} 尚未提交，工作树中没有它"
        ))
        .hint(phrase!("Commit it, or have `setup` make it.", "请提交它，或让 `setup` 生成它。")))
    }

    /// Returns `None` where only a worktree can tell, since `PATH` has a folder that is relative to it.
    fn find_installed(&self, name: &str) -> Result<Option<PathBuf>> {
        let Ok(path) = which::which(name) else {
            let search_path = std::env::var_os("PATH").unwrap_or_default();
            if self.follows_setup && std::env::split_paths(&search_path).any(|folder| folder.is_relative()) {
                return Ok(None);
            }
            return Err(Error::failed(phrase!("the program {name} was not found", "找不到程序 {name}"))
                .hint(phrase!(
                    "Install it, or correct the command in {CONFIG_FILE}.",
                    "请安装它，或修改 {CONFIG_FILE} 中的命令。"
                )));
        };
        if self.is_sandboxed {
            let launch = check::launch_of(&self.snapshot.config, self.command, &self.project.repository.root);
            let needed: Vec<PathBuf> = [path.clone()].into_iter().chain(interpreter_of(&path)).collect();
            if let Some(hidden) = sandbox::first_hidden(self.project, self.snapshot, &launch, &needed)? {
                let (file, folder) = (hidden.display(), hidden.parent().unwrap_or(&hidden).display());
                return Err(Error::failed(phrase!("{name} needs {file}, which the sandbox hides", "{name} 需要 {file}，但它在沙箱中不可见"))
                    .hint(phrase!(
                        "Add `sandbox: {{read: [{folder}]}}` to {CONFIG_FILE}, or the folder that it is installed in.",
                        "请在 {CONFIG_FILE} 中加上 `sandbox: {{read: [{folder}]}}`，或写它的安装目录。"
                    )));
            }
        }
        Ok(Some(path))
    }
}

/// Returns the program in a script's `#!` line. A program that cannot be read is no script.
fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(program).ok()?.take(256).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).split_whitespace().next()?.into())
}

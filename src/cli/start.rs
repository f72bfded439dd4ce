//! Getting started: the control room, `demo`, `init` and `completions`.

use crate::api;
use crate::ops;
use crate::ops::{CommitOutcome, InitRequest, Layout, Saving, demo};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::CommandFactory;

use super::Arguments;
use super::call::Call;
use super::page::Tone;
use crate::config::Vendor;
use crate::error::{Error, Result};
use crate::phrase::{listed, phrase, say};

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn control_room(call: &Call) -> Result<()> {
    let project = call.project()?;
    if let Some(name) = call.caller()?.filter(|name| !name.is_pm()) {
        return Err(Error::refused(phrase!(
            "the control room is the PM's, and you are {name}",
            "控制室只供 PM 使用，而你是 {name}"
        ))
        .hint(phrase!(
            "`helmroom list` shows the board; `helmroom submit` and `helmroom ask` reach the PM.",
            "`helmroom list` 可查看任务板；`helmroom submit` 和 `helmroom ask` 可联系 PM。"
        )));
    }
    if has_terminal() && !call.wants_json() {
        crate::tui::run(project.clone(), call.language)?;
        if project.journal().supervision().is_some() {
            call.remark(call.language.pick(
                "The team keeps running. `helmroom --as pm run --end` shuts it down.",
                "团队仍在运行。`helmroom --as pm run --end` 可让团队收工。",
            ));
        }
        return Ok(());
    }
    // A missing board is the more useful thing to hear of.
    project.read_unlocked()?;
    Err(Error::failed(phrase!("the control room needs a terminal", "控制室需要在终端中运行")).hint(phrase!(
        "Run it in one, or read the board with `helmroom list` or `helmroom list --json`.",
        "请在终端中运行，或用 `helmroom list`、`helmroom list --json` 查看任务板。"
    )))
}

/// Make a sample repository with a scripted team, and open it with a guided tour
///
/// Without a terminal, or with --json, prints the repository's path instead of opening it.
#[derive(clap::Args)]
pub struct Demo {
    /// A new or empty folder [default: a new temporary one]
    dir: Option<PathBuf>,
}

impl Demo {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = demo::create(self.dir.map(|dir| call.folder().join(dir)).as_deref(), call.language)?;
        let path = project.repository.root.display().to_string();
        let (language, address) = (call.language, demo::page_address(&project));
        if !has_terminal() || call.wants_json() || call.caller()?.is_some_and(|name| !name.is_pm()) {
            call.answer(|| api::Demo { path: &path, page: &address }, |page| page.line(Tone::Plain, &path))?;
        } else {
            crate::tui::run(project.clone(), language)?;
            call.remark(&say!(language, "The sample stays in {path}", "示例保留在 {path}"));
            if project.journal().supervision().is_some() {
                let end = "`helmroom --as pm run --end`";
                call.remark(&say!(
                    language,
                    "Its team is still running; {end} there shuts it down.",
                    "它的团队仍在运行；在该目录中运行 {end} 可让团队收工。"
                ));
            }
        }
        if !call.wants_json() {
            call.remark(&say!(language, "Its web page is {address}", "它的网页在 {address}"));
        }
        Ok(())
    }
}

/// Fit a team to this repository: a board, roles, commands, and the protocol for agents
///
/// On a terminal it shows its proposal first. It overwrites nothing, and commits only if you choose that there.
#[derive(clap::Args)]
pub struct Init {
    /// How the board is laid out [default: team]
    #[arg(long)]
    layout: Option<Layout>,
    /// Also add a pre-commit hook that refuses a role's change to files that are not its own
    #[arg(long)]
    hooks: bool,
    /// Also add hooks to these programs' project settings, for agents started with HELMROOM_ROLE set [default: those in use]
    #[arg(long, value_name = "PROGRAM", num_args = 0.., value_delimiter = ',', value_parser = hooked_program)]
    agent_hooks: Option<Vec<Vendor>>,
    /// Take the proposal as it is
    #[arg(long, short)]
    yes: bool,
}

fn hooked_program(name: &str) -> Result<Vendor, String> {
    let programs = ops::hooked_programs();
    let found = programs.iter().copied().find(|program| program.key() == name);
    found.ok_or_else(|| format!("the programs are {}", listed(programs.iter().map(|program| program.key()))))
}

impl Init {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        let agent_hooks = self.agent_hooks.map(|named| {
            let choices = [named, ops::programs_in_use(&project)];
            choices.into_iter().find(|programs| !programs.is_empty()).unwrap_or_else(ops::hooked_programs)
        });
        let request = InitRequest {
            layout: self.layout,
            hooks: self.hooks,
            agent_hooks: agent_hooks.unwrap_or_default(),
            language,
        };
        let asks = !self.yes
            && has_terminal()
            && !call.wants_json()
            && call.caller()?.is_none_or(|name| name.is_pm());
        let setup = match Some(request.proposal(&project)?).filter(|team| team.facts.survey.has_code) {
            Some(team) if asks && request.would_write(&project, &team)? => {
                match crate::tui::propose(&project, &request, team)? {
                    Some(setup) => setup,
                    None => {
                        call.remark(language.pick("Nothing was written.", "未写入任何内容。"));
                        return Ok(());
                    }
                }
            }
            team => {
                for fault in team.iter().flat_map(|team| &team.facts.survey.faults) {
                    call.warn(fault.get(language));
                }
                ops::init(&project, &request, team.as_ref(), Saving::FilesOnly)?
            }
        };
        let groups = [
            (Tone::Good, language.pick("created", "新建"), &setup.created),
            (Tone::Good, language.pick("extended", "追加"), &setup.extended),
            (Tone::Faint, language.pick("kept", "保留"), &setup.kept),
        ];
        let rows = groups.into_iter().flat_map(|(tone, verb, files)| {
            files.iter().map(move |file| [(tone, verb.to_owned()), (Tone::Plain, file.clone())])
        });
        let next = match &setup.commit {
            None => say!(
                language,
                "Nothing is committed yet. Look the files over, commit them, and run `helmroom`.",
                "尚未提交任何内容。请核对这些文件，提交，然后运行 `helmroom`。"
            ),
            Some(CommitOutcome::Waiting(error)) => say!(
                language,
                "The commit waits: {}
`helmroom commit` tries again.",
                "提交尚未完成：{}
`helmroom commit` 可重试。",
                error.describe(language)
            ),
            Some(_) => say!(
                language,
                "Run `helmroom` to add the first task.",
                "运行 `helmroom` 即可添加第一个任务。"
            ),
        };
        call.answer(
            || api::Init::of(&setup),
            |page| {
                page.table("", rows);
                if !setup.created.is_empty() || !setup.extended.is_empty() {
                    page.gap();
                    for line in next.lines() {
                        page.line(Tone::Plain, line);
                    }
                }
                let programs = listed(ops::programs_without_hooks(&project).into_iter().map(Vendor::key));
                if !programs.is_empty() && request.agent_hooks.is_empty() {
                    let offer = say!(
                        language,
                        "If you start {programs} yourself, `helmroom init --agent-hooks` lets helmroom see and stop it.",
                        "如果你自己启动 {programs}，`helmroom init --agent-hooks` 可让 helmroom 看到并停止它。"
                    );
                    page.line(Tone::Faint, offer);
                }
            },
        )
    }
}

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, call: &Call) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "helmroom", &mut script);
        let script = String::from_utf8_lossy(&script);
        if call.wants_json() {
            return call
                .print_json(&api::Completions { shell: self.shell.to_string(), script: &script })
                .map(drop);
        }
        call.print(&script).map(drop)
    }
}

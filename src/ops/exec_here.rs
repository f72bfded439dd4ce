//! Runs a role's interactive agent in the checkout that the team shares, under the role's name and stop.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;

use signal_hook::consts::{SIGHUP, SIGTERM};
use signal_hook::iterator::Signals;

use super::exec::{ExecNews, ExecRequest, checked_role, exit_status};
use super::permission::allow_exec;
use crate::board::RoleName;
use crate::config::{Engine, Sandbox};
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::runtime::agent::hooks::{Dialect, PROGRAM_VARIABLE, TerminalRun, Waking};
use crate::runtime::agent::{self, Invocation};
use crate::runtime::brief::terminal_brief;
use crate::runtime::interactive::{self, BRIEF_VARIABLE, CHECKOUT_VARIABLE, next_work};
use crate::runtime::launch::{Access, Launch};
use crate::runtime::process::{self, ProcessTree};
use crate::runtime::site::environment_with;
use crate::runtime::subprocess::own_program;
use crate::runtime::terminal;
use crate::temporary;
use crate::write;

/// Returns the command that `exec ROLE --here` runs if it is given none.
pub fn interactive_program(snapshot: &Snapshot, role: &RoleName) -> Option<Vec<String>> {
    agent::interactive_command(role, snapshot.config.role(role))
}

/// Runs the command, or else the role's own program, on this process's terminal, and returns its exit status.
pub fn exec_here(
    project: &Project,
    caller: Option<&RoleName>,
    request: &ExecRequest,
    tell: &dyn Fn(ExecNews),
) -> Result<u8> {
    let (root, current) = (&project.repository.root, write::read_consistent(project)?);
    if project.repository.is_bare {
        return Err(Error::failed(phrase!(
            "a bare repository has no checkout to work in",
            "裸仓库没有可供工作的工作区"
        )));
    }
    let role = checked_role(&current, caller, request.role)?;
    let snapshot = allow_exec(project, &current, &role)?;
    let task = request.task.map(|id| snapshot.task(id)).transpose()?.map(|task| task.id.clone());
    let command = match request.command {
        [] => interactive_program(&snapshot, &role).ok_or_else(|| no_program(&role))?,
        given => given.to_vec(),
    };
    let dialect = command.first().and_then(|program| Dialect::of(program));
    // The folder holds copies of the user's settings, which may have keys in them.
    let parent = std::env::temp_dir();
    let scratch = temporary::private_folder(&parent, "helmroom-").about(&parent)?;
    let brief = scratch.path().join("brief.md");
    std::fs::write(&brief, terminal_brief(project, &snapshot, &role, task.as_ref(), dialect.is_some())?)
        .about(&brief)?;

    let is_linked = link(project, &role, tell)?;
    let has_pane = project.store.terminal(&role).open_link().is_some_and(|link| link.pane.is_some());
    let needs_waking = is_linked && !has_pane && std::io::stdin().is_terminal();
    let mut env = snapshot.config.role(&role).map(|own| own.env.clone()).unwrap_or_default();
    let (home, variables) = (std::env::home_dir().unwrap_or_default(), environment_with(&env).1);
    let run = TerminalRun {
        scratch: scratch.path(),
        folder: root,
        home: &home,
        variables: &variables,
        needs_waking,
    };
    let (invocation, waking) = match dialect {
        Some(dialect) => {
            set_path(&mut env, PROGRAM_VARIABLE, &own_program()?);
            dialect.for_run(&command, &run)?
        }
        None => (Invocation { argv: command, env: Vec::new() }, Waking::None),
    };
    set_path(&mut env, BRIEF_VARIABLE, &brief);
    set_path(&mut env, CHECKOUT_VARIABLE, root);

    let place = root.display();
    tell(ExecNews::Caution(&phrase!(
        "{role} works in {place} with no sandbox, and can do all that you can",
        "{role} 在 {place} 工作，没有沙箱，拥有与你相同的权限"
    )));
    if needs_waking && dialect.is_some() && waking == Waking::None {
        tell(ExecNews::Caution(&waking_needs_tmux(&role)));
    }
    let launch = Launch {
        role: Some(role.clone()),
        task,
        argv: invocation.argv,
        folder: root.clone(),
        env: env.into_iter().chain(invocation.env).collect(),
        sandbox: Sandbox { engine: Engine::None, ..Sandbox::default() },
        access: Access::Role,
        state: Vec::new(),
        variables: Vec::new(),
        hosts: Vec::new(),
        inbound_port: None,
    };
    if let Waking::ByFile(input) = waking {
        let (project, role) = (project.clone(), role.clone());
        std::thread::spawn(move || interactive::keep_waking(&project, &role, &input).or_log("wake an agent"));
    }
    let exit = terminal::lending(|| process::launch_attached(project, &snapshot, launch).and_then(wait))?;
    exit_status(exit, &role, root)
}

fn no_program(role: &RoleName) -> Error {
    Error::usage(phrase!("helmroom knows no interactive program for {role}", "不知道 {role} 应使用哪个交互式程序")).hint(phrase!(
        "Name one, as in `helmroom exec {role} --here -- claude`, or give the role an `agent` in {CONFIG_FILE}.",
        "请指定程序，例如 `helmroom exec {role} --here -- claude`，或在 {CONFIG_FILE} 中为该角色配置 `agent`。"
    ))
}

fn waking_needs_tmux(role: &RoleName) -> Phrase {
    phrase!(
        "outside tmux, new work cannot wake {role}: it is handed over when the next turn ends",
        "不在 tmux 中时，新的工作无法唤醒 {role}，要等下一轮结束时才交给它"
    )
}

fn set_path(env: &mut BTreeMap<String, String>, variable: &str, path: &Path) {
    env.insert(variable.to_owned(), path.to_string_lossy().into_owned());
}

/// Returns whether the role is now linked to this terminal.
fn link(project: &Project, role: &RoleName, tell: &dyn Fn(ExecNews)) -> Result<bool> {
    interactive::link_launched(project, role)?;
    let program = project.store.terminal(role).open_link().and_then(|link| link.program);
    if program.is_some_and(|program| u32::try_from(program.pid) == Ok(std::process::id())) {
        return next_work::start_anew(project, role).map(|()| true);
    }
    tell(ExecNews::Caution(&phrase!(
        "{role} is already open in another terminal, which goes on getting its tasks and messages",
        "{role} 已在另一个终端中打开，任务和消息仍会送到那里"
    )));
    Ok(false)
}

/// This process outlasts a closed terminal and a request to end, so that it can tidy up after the run.
fn wait(tree: ProcessTree) -> Result<process::Exit> {
    let (mut signals, run) =
        (Signals::new([SIGHUP, SIGTERM]).about(Path::new("signals"))?, tree.kill_handle());
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            run.kill();
        }
    });
    Ok(tree.wait())
}

//! Does all that a first run would do short of calling a model: a commit's hooks, `setup`, `check`, and the
//! start of each agent program, each in its sandbox.

use std::time::{Duration, Instant};

use super::login::{log_in_hint, login_of};
use super::{Diagnosis, places, programs};
use crate::config::{AgentProgram, RoleConfig};
use crate::error::{AboutFile, Error, ErrorKind, Result};
use crate::git::Deadline;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::moves;
use crate::runtime::agent::{self, Adapter, FaultKind, Invocation, Login, Step};
use crate::runtime::check::{Checker, stopped};
use crate::runtime::launch::{Access, Launch};
use crate::runtime::site::{AgentFolders, AgentSettings, Here, SiteContext};
use crate::runtime::streams::{OutputTail, ProcessStreams, StreamEvent};
use crate::runtime::worktree::Worktree;
use crate::runtime::{RunHandle, link, process};
use crate::store::journal::CheckResult;
use crate::{history, printable, write};

/// A hook or an agent program gets this long. A hook's first run may install its tools.
const TIMEOUT: Duration = Duration::from_mins(2);
const LINES_SHOWN: usize = 12;

/// Returns what came of each step. `show` gets the output of `setup` and `check` as it comes.
pub fn rehearse(
    project: &Project,
    snapshot: &AcceptedSnapshot,
    show: &mut dyn FnMut(&str),
) -> Result<Vec<Diagnosis>> {
    moves::check_team_running(snapshot)?;
    let committed = write::rehearse_commit(project, &Deadline::after(TIMEOUT))
        .map(|()| phrase!("a trial commit was accepted", "试提交已被接受"));
    let mut found = vec![Diagnosis::of("commit", committed)];
    let (of_places, unreached) = places::visit(project, &snapshot.config);
    found.extend(of_places);
    // The commands would wait for that place for as long as it is queued.
    if snapshot.config.runs_on().is_some_and(|own| unreached.contains(&own)) {
        return Ok(found);
    }
    // The examination has already said that the target has no commit.
    let Some(tip) = history::target_of(project, snapshot).ok().and_then(|target| target.tip) else {
        return Ok(found);
    };
    match Worktree::scratch(project, snapshot, "doctor", &tip) {
        Ok(worktree) => {
            let steps =
                Rehearsal { project, snapshot, worktree: &worktree, handle: &RunHandle::default() }.run(show);
            worktree.throw_away().or_log("remove the rehearsal's worktree");
            found.extend(steps?);
        }
        Err(error) => found.push(Diagnosis::of("worktrees", Err(error))),
    }
    Ok(found)
}

struct Rehearsal<'a> {
    project: &'a Project,
    snapshot: &'a AcceptedSnapshot,
    worktree: &'a Worktree,
    handle: &'a RunHandle,
}

impl Rehearsal<'_> {
    fn run(&self, show: &mut dyn FnMut(&str)) -> Result<Vec<Diagnosis>> {
        let Self { project, snapshot, worktree, handle } = *self;
        let config = &snapshot.config;
        let mut show = |line: Option<&str>| {
            if let Some(line) = line {
                show(line);
            }
        };
        let (mut found, mut is_set_up) = (Vec::new(), true);
        let mut note = |subject: &str, outcome: Result<Phrase>| match outcome {
            // A role that is stopped by itself is one that could not be tried.
            Err(error)
                if error.kind == ErrorKind::Stopped
                    && !config.runnable_programs().any(|role| role.label() == subject) =>
            {
                Err(error)
            }
            outcome => {
                found.push(Diagnosis::of(subject, outcome));
                Ok(())
            }
        };
        let of_roles = config.runnable_roles().filter_map(|role| role.check.as_ref());
        let checks = super::without_repeats(config.check.iter().chain(of_roles).collect());
        let has_commands = config.setup.is_some() || config.teardown.is_some() || !checks.is_empty();
        let site = if has_commands {
            link::site_of_checks(SiteContext { project, snapshot, worktree, handle })
        } else {
            Ok(Box::new(Here) as _)
        };
        let site = match site {
            Ok(site) => site,
            Err(error) => return note("runs_on", Err(error)).map(|()| found),
        };
        let checker = Checker {
            project,
            snapshot,
            worktree,
            site: &*site,
            role: None,
            task: None,
            handle,
            restarts: 0,
        };
        if let Some(setup) = &config.setup {
            let outcome =
                checker.set_up(&mut show).and_then(|failed| failed.map_or(Ok(passed(setup)), judged));
            is_set_up = outcome.is_ok();
            note("setup", outcome)?;
        } else {
            // With no command to run, this only adds the submodules and included files.
            checker.set_up(&mut show)?;
        }
        for command in checks.into_iter().filter(|_| is_set_up) {
            note("check", checker.check(command, &mut show).and_then(judged))?;
        }
        for role in config.local_programs() {
            note(&role.label(), self.start_program(&role))?;
        }
        if let Some(teardown) = &config.teardown {
            note("teardown", checker.tear_down().map(|()| passed(teardown)))?;
        }
        Ok(found)
    }

    fn start_program(&self, role: &RoleConfig) -> Result<Phrase> {
        let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
        let settings = AgentSettings::of(self.project, self.snapshot, role, None, Access::Scratch)?;
        let folders = AgentFolders { worktree: &self.worktree.path, scratch: scratch.path() };
        let server = settings.server_on_board(self.project, self.snapshot);
        let assignment = settings.assignment(&self.project.repository, folders, server, String::new())?;
        let (program, mut adapter) = (assignment.program.clone(), agent::adapter(assignment));
        let (name, usual) = (agent::name(&program), adapter.invocation()?);
        let ask = |argv: &[&str]| {
            let argv = argv.iter().map(|&word| word.to_owned()).collect();
            self.follow(settings.launch(folders, Invocation { argv, env: usual.env.clone() }), None, &name)
        };
        let cannot_start = |error: Error| {
            explained(
                error,
                &phrase!("{name} does not start", "{name} 无法启动"),
                phrase!(
                    "`helmroom exec {} -- sh` opens a shell where it runs.",
                    "`helmroom exec {} -- sh` 可在它运行的环境中打开 shell。",
                    role.name
                ),
            )
        };
        match &program {
            AgentProgram::Vendor(_) => {
                let executable = agent::executable(&program);
                let version = ask(&[executable, "--version"]).map_err(cannot_start)?;
                let is_stored =
                    matches!(login_of(role), Login::Subscription | Login::Missing | Login::OutOfReach { .. });
                if let Some(arguments) = agent::login_check(&program).filter(|_| is_stored) {
                    let cause = phrase!("{name} is not logged in where it runs", "{name} 在运行环境中未登录");
                    // The answer is left out, since it may name the account.
                    ask(&[&[executable], arguments].concat()).map_err(|error| match error.kind {
                        ErrorKind::Stopped => error,
                        _ => Error::failed(cause).hint(log_in_hint(&name)),
                    })?;
                }
                Ok(phrase!("{name} starts: {version}", "{name} 可以启动：{version}"))
            }
            AgentProgram::Acp(_) => {
                self.follow(settings.launch(folders, usual.clone()), Some(&mut adapter), &name)
                    .map_err(cannot_start)?;
                Ok(phrase!("{name} opens a session", "{name} 可以建立会话"))
            }
            // Nothing but its work is known of a command, so it is only looked for.
            AgentProgram::Command(_) => {
                let file = programs::first_in_line(&program).unwrap_or_else(|| "sh".to_owned());
                let look =
                    r#"found=$(command -v "$0") && test -x "$found" || { echo "$0: not found"; exit 1; }"#;
                ask(&["sh", "-c", look, &file]).map_err(cannot_start)?;
                Ok(phrase!("{file} is found where it runs", "在运行环境中可以找到 {file}"))
            }
        }
    }

    /// Runs the program to its end, or until the adapter is done with it. Returns the last line of its stdout.
    fn follow(&self, launch: Launch, mut adapter: Option<&mut Adapter>, name: &str) -> Result<String> {
        let tree = process::launch(self.project, self.snapshot, launch)?;
        let (mut streams, started) = (ProcessStreams::start(tree, self.handle), Instant::now());
        let (mut output, mut last_line, mut has_timed_out) = (OutputTail::default(), String::new(), false);
        let mut steps = adapter.as_mut().map_or_else(|| vec![Step::CloseInput], |adapter| adapter.start());
        let exit = loop {
            for step in steps.drain(..) {
                match step {
                    Step::Send(text) => streams.send(text),
                    Step::CloseInput => streams.close_input(),
                    Step::Event(_) => {}
                }
            }
            match (streams.next(), adapter.as_mut()) {
                (StreamEvent::Stdout(line), Some(adapter)) => steps = adapter.on_stdout(&line),
                (StreamEvent::Stdout(line), None) => {
                    output.push(&line);
                    last_line = printable::output_line(&line);
                }
                (StreamEvent::Stderr(line), _) => output.push(&line),
                (StreamEvent::Tick, Some(adapter)) if adapter.is_done() => streams.kill(),
                (StreamEvent::Tick, _) if started.elapsed() > TIMEOUT => {
                    has_timed_out = true;
                    streams.kill();
                }
                (StreamEvent::Tick, _) => {}
                (StreamEvent::Exited(exit), _) => break exit,
            }
        };
        let failed = |said: &str| Error::failed(Phrase::verbatim(last_lines(said)));
        if has_timed_out {
            return Err(Error::failed(phrase!("it gave no answer in time", "它未按时响应")));
        }
        match adapter {
            Some(adapter) if adapter.is_done() => match adapter.finish(exit.code) {
                None => Ok(last_line),
                Some(fault) if fault.kind == FaultKind::Login => {
                    Err(failed(&fault.message).hint(log_in_hint(name)))
                }
                Some(fault) => Err(failed(&fault.message)),
            },
            _ if exit.was_stopped => Err(stopped()),
            None if exit.code == Some(0) => Ok(last_line),
            _ => Err(failed(&output.text())),
        }
    }
}

/// Puts `what` above the error's own words, and adds the hint unless the error has one.
fn explained(error: Error, what: &Phrase, hint: Phrase) -> Error {
    let cause = Phrase::from_fn(|language| format!("{}\n{}", what.get(language), error.cause.get(language)));
    Error::new(error.kind, cause).hint(error.hint.clone().unwrap_or(hint))
}

fn passed(command: &impl std::fmt::Display) -> Phrase {
    phrase!("`{command}` passes", "`{command}` 通过")
}

fn judged(result: CheckResult) -> Result<Phrase> {
    let (command, output) = (&result.command, last_lines(&result.output));
    if result.passed {
        return Ok(passed(command));
    }
    Err(Error::failed(phrase!("`{command}` fails on the target\n{output}", "`{command}` 在目标分支上失败\n{output}"))
        .hint(phrase!(
            "It had only the committed files. If it passes in your checkout, add what it needs to `setup`, or to `read`, `write`, `env` or `network` under `sandbox:`.",
            "它只能用到已提交的文件。若它在你的检出目录中能通过，请把所需内容加到 `setup`，或 `sandbox:` 下的 `read`、`write`、`env`、`network`。"
        )))
}

pub fn last_lines(text: &str) -> String {
    let lines: Vec<String> = text.trim().lines().map(printable::output_line).collect();
    lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n")
}

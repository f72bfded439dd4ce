//! The command line: turns arguments into an operation, and its result into text or JSON.

mod agent;
mod agent_hook;
mod attach;
mod board_branch;
mod call;
mod check;
mod clean;
mod cost;
mod decide;
mod diff;
mod doctor;
mod duty;
mod evidence;
mod examine_place;
mod exec;
mod help;
mod import;
mod inbox;
mod keep;
mod list;
mod log;
mod man;
mod merge;
mod page;
mod patrol;
mod report;
mod runs;
mod show;
mod start;
mod stop;
mod sync;
mod teach;
mod team;
mod trust;
mod trying;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use color_eyre::config::{HookBuilder, Theme};

use self::call::{Call, Options};
use crate::error::{ErrorKind, Result};
use crate::logging::{self, LEVEL_VARIABLE};
use crate::ops;
use crate::phrase::say;

const EXIT_STATUSES: &str = "Exit status: 0 done; 1 failed, or `check`, `patrol` or `report` found something; 2 wrong usage;\n\
                             3 refused by the rules, or a race lost; 4 stopped by a stop flag.";

/// A control room for a team of coding agents in one git repository.
///
/// With no command, opens the control room. `helmroom demo` opens it on a sample project.
#[derive(Parser)]
#[command(name = "helmroom", version, after_help = EXIT_STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    Demo(start::Demo),
    Init(start::Init),
    Doctor(doctor::Doctor),
    Completions(start::Completions),
    /// Print the manual page. Read it with `helmroom man | man -l -`
    Man,

    /// List all that needs the PM, most urgent first
    Inbox,
    Digest(inbox::Digest),
    List(list::List),
    Show(show::Show),
    Diff(diff::Diff),
    Log(log::Log),
    Check(check::Check),
    Brief(agent::Brief),
    Events(log::Events),
    Report(report::Report),
    /// Show tokens and money by role and task, with a suggested cap for each role
    Cost,
    Runs(runs::Runs),
    /// Print one line for a status bar, such as tmux's
    Status,

    Next(agent::Next),
    Claim(agent::Claim),
    Submit(agent::Submit),
    Note(agent::Note),
    Ask(agent::Ask),
    Ack(agent::Ack),
    Respond(duty::Respond),
    Intend(duty::Intend),
    Split(duty::Split),
    Propose(duty::Propose),
    Verdict(duty::Verdict),
    Advise(duty::Advise),
    Convention(duty::Convention),
    /// Serve the caller's commands as MCP tools, over standard input and output
    Mcp,

    Add(decide::Add),
    Import(import::Import),
    Edit(decide::Edit),
    Assign(decide::Assign),
    Approve(decide::Approve),
    Reject(decide::Reject),
    Block(decide::Block),
    Answer(decide::Answer),
    Snooze(inbox::Snooze),
    Accept(duty::Accept),
    Release(duty::Release),
    Grant(decide::Grant),
    Set(decide::Set),
    Teach(teach::Teach),
    Stop(stop::Stop),
    Resume(stop::Resume),
    /// Reverse the PM's latest decision by a new commit
    Undo,
    Patrol(patrol::Patrol),
    Trust(trust::Trust),
    /// Print this clone's public identity, which `trust --clone` takes in another clone
    Id,
    Commit(stop::Commit),
    BoardBranch(board_branch::BoardBranch),

    Run(team::Run),
    Plan(team::Plan),
    Tell(team::Tell),
    Retry(team::Retry),
    Restart(team::Restart),
    Takeover(team::Takeover),
    Attach(attach::Attach),
    Detach(attach::Detach),
    WatchTerminal(attach::WatchTerminal),

    Try(trying::Try),
    Serve(trying::Serve),
    Exec(exec::Exec),
    Clean(clean::Clean),
    Evidence(evidence::Evidence),
    Merge(merge::Merge),
    Rollback(merge::Rollback),
    Sync(sync::Sync),
    ExaminePlace(examine_place::ExaminePlace),
    Keep(keep::Keep),
    Link(keep::Link),
    AgentHook(agent_hook::AgentHook),
    Background(team::Background),
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Done,
    FoundSomething,
    /// The command exits with the exit status of another program.
    As(u8),
}

/// Runs helmroom with this process's arguments, environment and terminal.
pub fn run() -> ExitCode {
    let token_taken = crate::forge::take_token_from_environment();
    report_panics();
    let (Arguments { command, options }, matches) = keep::parse();
    let call = Call::new(options);
    if let Some(unknown) = logging::start() {
        call.warn(&say!(
            call.language,
            "{LEVEL_VARIABLE} is `{unknown}`; the levels are off, error, warn, info, debug and trace",
            "{LEVEL_VARIABLE} 的值 `{unknown}` 无效；可用级别：off、error、warn、info、debug、trace"
        ));
    }
    let ending = token_taken.and_then(|()| match (keep::try_relay(&matches), command) {
        (Some(settled), _) => settled.map(Status::As),
        (None, Some(command)) => command.run(&call),
        (None, None) => start::control_room(&call).map(|()| Status::Done),
    });
    ExitCode::from(match ending {
        Ok(Status::Done) => 0,
        Ok(Status::FoundSomething) => 1,
        Ok(Status::As(status)) => status,
        Err(error) => {
            error.log(matches.subcommand_name().unwrap_or("control room"));
            call.complain(&error);
            match error.kind {
                ErrorKind::Failed => 1,
                ErrorKind::Usage => 2,
                ErrorKind::Refused => 3,
                ErrorKind::Stopped => 4,
            }
        }
    })
}

/// Installs the panic hook. The control room's later hook gives the terminal back and then calls this one.
fn report_panics() {
    let theme = if call::has_colour(&std::io::stderr()) { Theme::dark() } else { Theme::new() };
    let note = "This is a bug in helmroom. What it had confirmed is saved.\n这是 helmroom 的缺陷。已确认的改动都已保存。";
    let (print, _) = HookBuilder::new().theme(theme).panic_section(note).into_hooks();
    let print = print.into_panic_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(target: "helmroom", "{}", panic.to_string().replace('\n', " "));
        print(panic);
    }));
}

impl Command {
    fn run(self, call: &Call) -> Result<Status> {
        match self {
            Self::Check(command) => return command.run(call),
            Self::Patrol(command) => return command.run(call),
            Self::Exec(command) => return command.run(call).map(Status::As),
            Self::Try(command) => return command.run(call).map(Status::As),
            Self::Serve(command) => command.run(call),
            Self::ExaminePlace(command) => command.run(call),
            Self::Keep(command) => return command.run(call).map(Status::As),
            Self::Link(command) => command.run(),
            Self::AgentHook(command) => return Ok(Status::As(command.run(call))),
            Self::Clean(command) => command.run(call),
            Self::Evidence(command) => command.run(call),
            Self::Report(command) => return command.run(call),
            Self::Doctor(command) => return command.run(call),
            Self::Cost => cost::cost(call),
            Self::Runs(command) => command.run(call),
            Self::Run(command) => command.run(call),
            Self::Plan(command) => command.run(call),
            Self::Tell(command) => command.run(call),
            Self::Retry(command) => command.run(call),
            Self::Restart(command) => command.run(call),
            Self::Takeover(command) => command.run(call),
            Self::Attach(command) => command.run(call),
            Self::Detach(command) => command.run(call),
            Self::WatchTerminal(command) => command.run(call),
            Self::Merge(command) => return command.run(call),
            Self::Sync(command) => return command.run(call),
            Self::Rollback(command) => command.run(call),
            Self::Demo(command) => command.run(call),
            Self::Init(command) => command.run(call),
            Self::Completions(command) => command.run(call),
            Self::Man => man::print(call),
            Self::Inbox => inbox::inbox(call),
            Self::Digest(command) => command.run(call),
            Self::Snooze(command) => command.run(call),
            Self::List(command) => command.run(call),
            Self::Show(command) => command.run(call),
            Self::Diff(command) => command.run(call),
            Self::Log(command) => command.run(call),
            Self::Brief(command) => command.run(call),
            Self::Events(command) => command.run(call),
            Self::Status => list::status(call),
            Self::Next(command) => command.run(call),
            Self::Claim(command) => command.run(call),
            Self::Submit(command) => command.run(call),
            Self::Note(command) => command.run(call),
            Self::Ask(command) => command.run(call),
            Self::Ack(command) => command.run(call),
            Self::Respond(command) => command.run(call),
            Self::Intend(command) => command.run(call),
            Self::Split(command) => command.run(call),
            Self::Propose(command) => command.run(call),
            Self::Verdict(command) => command.run(call),
            Self::Advise(command) => command.run(call),
            Self::Convention(command) => command.run(call),
            Self::Accept(command) => command.run(call),
            Self::Release(command) => command.run(call),
            Self::Mcp => crate::mcp::serve(call.project()?, call.caller()?, call.language),
            Self::Add(command) => command.run(call),
            Self::Import(command) => command.run(call),
            Self::Edit(command) => command.run(call),
            Self::Assign(command) => command.run(call),
            Self::Approve(command) => command.run(call),
            Self::Reject(command) => command.run(call),
            Self::Block(command) => command.run(call),
            Self::Answer(command) => command.run(call),
            Self::Grant(command) => command.run(call),
            Self::Set(command) => command.run(call),
            Self::Teach(command) => command.run(call),
            Self::Stop(command) => command.run(call),
            Self::Resume(command) => command.run(call),
            Self::Undo => call.change(ops::undo),
            Self::Trust(command) => command.run(call),
            Self::Id => trust::print_identity(call),
            Self::BoardBranch(command) => command.run(call),
            Self::Background(command) => command.run(call),
            Self::Commit(command) => command.run(call),
        }
        .map(|()| Status::Done)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::Arguments;

    #[test]
    fn every_command_and_option_is_in_the_manual() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md")).unwrap();
        Arguments::command().debug_assert();
        for command in Arguments::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let name = command.get_name();
            let is_its_row = |line: &&str| {
                line.strip_prefix("| `").and_then(|rest| rest.split([' ', '`']).next()) == Some(name)
            };
            let row = manual.lines().find(is_its_row).expect(name);
            for option in
                command.get_arguments().filter(|option| option.get_short().is_none() && !option.is_hide_set())
            {
                let long = option.get_long().unwrap_or_default();
                assert!(row.contains(long), "--{long} in {row}");
            }
        }
    }
}

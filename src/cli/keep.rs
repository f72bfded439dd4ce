//! The commands that helmroom runs for itself around an agent: the keeper, the proxy's bridge, and both ends
//! of the command relay.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use super::Arguments;
use super::call::Call;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::runtime::link;
use crate::runtime::process::keeper;
use crate::runtime::sandbox::{proxy, relay};

/// Keep one run's processes together. helmroom starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Keep {
    #[arg(required_unless_present = "bridge")]
    run: Option<PathBuf>,
    #[arg(required_unless_present = "bridge")]
    launcher: Option<u32>,
    #[arg(long)]
    bridge: bool,
    #[arg(long)]
    forward: Vec<String>,
    #[arg(long)]
    only_forward: bool,
    #[arg(long)]
    inbound: Option<u16>,
    #[arg(last = true)]
    command: Vec<String>,
}

impl Keep {
    pub fn run(self, call: &Call) -> Result<u8> {
        match self.run.zip(self.launcher) {
            Some((run, launcher)) => keeper::keep(&run, launcher, call.language),
            None => proxy::bridge::run(
                &self.forward,
                self.only_forward,
                self.inbound,
                &self.command,
                call.language,
            ),
        }
    }
}

/// Serve a run for a helmroom on another machine, on standard input and output. helmroom starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Link {}

impl Link {
    pub fn run(self) -> Result<()> {
        link::far::serve()
    }
}

/// Parses this process's arguments. A relayed command gets the run's own folder and board, whatever it names.
pub fn parse() -> (Arguments, ArgMatches) {
    let mut parser = Arguments::command();
    if let Some(board) = std::env::var_os(relay::BOARD) {
        parser = parser.mut_arg("board", |option| option.default_value(&*board.clone().leak()));
        if is_relayed() {
            for (name, path) in [("folder", PathBuf::from(".")), ("board", board.into())] {
                let fixed = move |_: &str| Ok::<_, std::convert::Infallible>(path.clone());
                parser = parser.mut_arg(name, |option| option.value_parser(fixed));
            }
        }
    }
    let matches = parser.try_get_matches_from_mut(std::env::args_os()).unwrap_or_else(|error| {
        // The groups are put together only when help is asked for, so that no other start pays for them.
        if error.kind() == ErrorKind::DisplayHelp {
            super::help::with_groups(Arguments::command()).get_matches();
        }
        error.exit()
    });
    let arguments = Arguments::from_arg_matches(&matches);
    let arguments = arguments.unwrap_or_else(|error| parser.error(ErrorKind::InvalidValue, error).exit());
    (arguments, matches)
}

pub fn is_relayed() -> bool {
    std::env::var_os(relay::MARK).is_some()
}

/// Relays the command from inside a sandbox, or refuses a relayed one that is not an agent's. Returns `None`
/// if this process is to run the command itself.
pub fn try_relay(matches: &ArgMatches) -> Option<Result<u8>> {
    let command = matches.subcommand_name().unwrap_or_default();
    if is_relayed() {
        let cause = match command {
            "" => phrase!("the control room is the PM's", "控制室只供 PM 使用"),
            _ => phrase!(
                "only the PM may {command}, from outside the sandbox",
                "只有 PM 可以在沙箱之外执行 {command}"
            ),
        };
        let refusal = Error::refused(cause).hint(phrase!(
            "Hand in your work with `helmroom submit`, or put it to the PM with `helmroom ask`.",
            "请用 `helmroom submit` 提交工作，或用 `helmroom ask` 请 PM 决定。"
        ));
        return (!relay::COMMANDS.contains(&command)).then_some(Err(refusal));
    }
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    // The lookup fails for the commands that have no `--file`.
    let file = matches.subcommand().and_then(|(_, own)| own.try_get_one::<PathBuf>("file").ok());
    let reads_input = || command == "mcp" || takes_report(command);
    let file = file.flatten().map(PathBuf::as_path).filter(|file| file.as_os_str() != "-");
    if ["keep", "serve", "link", "agent-hook"].contains(&command) {
        None
    } else {
        relay::run_outside(&arguments, file, reads_input)
    }
}

/// Tells whether the command reads a report, from standard input unless it is given `--file`.
fn takes_report(command: &str) -> bool {
    let parser = Arguments::command();
    parser
        .find_subcommand(command)
        .is_some_and(|own| own.get_arguments().any(|option| option.get_id() == "file"))
}

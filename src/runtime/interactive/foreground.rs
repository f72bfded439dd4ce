//! Finds which program a pane's keys would reach.

use crate::config::Vendor;
use crate::platform::{self, ProcessId};
use crate::runtime::process::ProcessTable;
use crate::store::terminals::Pane;

const SHELLS: [&str; 11] = ["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "csh", "tcsh", "nu", "pwsh"];
const INTERPRETERS: [&str; 5] = ["node", "bun", "deno", "python", "perl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreground {
    /// This is a shell that runs no script and no command.
    Shell,
    Agent(Vendor),
    Other,
}

/// A login shell has a dash before its name.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default().trim().trim_start_matches('-')
}

fn is_shell(arguments: &[String]) -> bool {
    arguments.first().is_some_and(|program| SHELLS.contains(&file_name(program)))
}

/// Returns the vendor whose program these arguments run, directly or as an interpreter's script.
fn vendor_of(arguments: &[String]) -> Option<Vendor> {
    let (program, rest) = arguments.split_first()?;
    let unversioned =
        file_name(program).trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let is_interpreter = is_shell(arguments) || INTERPRETERS.contains(&unversioned);
    // What follows `-c` is a command line, which goes on after the agent has ended.
    let is_command_line =
        |word: &&String| !word.starts_with("--") && word.starts_with('-') && word.contains('c');
    let script = rest.iter().take_while(|word| !is_command_line(word)).find(|word| !word.starts_with('-'));
    let path = if is_interpreter { script? } else { program };
    let stem = file_name(path).split('.').next()?;
    Vendor::ALL.iter().copied().find(|vendor| {
        let packages = ["code", "cli"].map(|kind| format!("/{}-{kind}/", vendor.key()));
        stem == vendor.key() || (is_interpreter && packages.iter().any(|package| path.contains(package)))
    })
}

impl Foreground {
    pub fn of(pane: &Pane) -> Self {
        let members = ProcessTable::read().with_descendants(|process| process.id == pane.process);
        let has_keys =
            |member: &&ProcessId| platform::process(member.pid).is_some_and(|it| it.is_in_foreground);
        let commands: Vec<_> =
            members.iter().filter(has_keys).map(|member| platform::arguments_of(member.pid)).collect();
        let is_at_prompt = |arguments: &Vec<String>| {
            is_shell(arguments) && arguments.iter().skip(1).all(|word| word.starts_with('-'))
        };
        // A shell at its prompt may run in a terminal that an agent has opened, so it is looked for first.
        if !commands.is_empty() && commands.iter().all(is_at_prompt) {
            return Self::Shell;
        }
        commands.iter().find_map(|arguments| vendor_of(arguments)).map_or(Self::Other, Self::Agent)
    }

    pub fn vendor(self) -> Option<Vendor> {
        if let Self::Agent(vendor) = self { Some(vendor) } else { None }
    }

    /// Every known agent program ends its turn at Escape, and some quit at Ctrl-C.
    pub fn interrupt_key(self) -> &'static str {
        if self.vendor().is_some() { "Escape" } else { "C-c" }
    }
}

/// Tells whether a command goes on behind the pane's program: a job of its shell, or one that an agent has started in a
/// session of its own. An interrupt key reaches neither.
pub fn has_background_commands(pane: &Pane) -> bool {
    let session = |id: &ProcessId| rustix::process::getsid(rustix::process::Pid::from_raw(id.pid)).ok();
    let is_at_shell = Foreground::of(pane) == Foreground::Shell;
    let is_command = |member: &ProcessId| {
        let arguments = platform::arguments_of(member.pid);
        let is_helmroom = arguments.first().is_some_and(|program| file_name(program) == "helmroom");
        let is_apart = is_at_shell || session(member) != session(&pane.process);
        let is_behind = platform::process(member.pid).is_some_and(|it| !it.is_in_foreground);
        is_apart && is_behind && !is_helmroom && *member != pane.process
    };
    ProcessTable::read().with_descendants(|process| process.id == pane.process).iter().any(is_command)
}

/// Tells whether the pane's shell waits for a line, and runs no loop of its own.
pub fn is_shell_at_prompt(pane: &Pane) -> bool {
    const LOOKS: usize = 3;
    for _ in 0..LOOKS {
        let members = ProcessTable::read().with_descendants(|process| process.id == pane.process);
        let is_busy =
            |id: &ProcessId| platform::process(id.pid).is_some_and(|it| it.is_in_foreground && it.is_running);
        if Foreground::of(pane) != Foreground::Shell || members.iter().any(is_busy) {
            return false;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    true
}

/// Returns the program whose hook this process is: the nearest ancestor that is not a shell in between.
pub fn hook_caller() -> Option<ProcessId> {
    let is_caller = |id: &ProcessId| {
        let arguments = platform::arguments_of(id.pid);
        vendor_of(&arguments).is_some() || !is_shell(&arguments)
    };
    platform::own_ancestry().skip(1).map(|process| process.id).find(is_caller)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_program_is_known_by_what_runs_and_not_by_what_is_mentioned() {
        let vendor = |line: &str| vendor_of(&shlex::split(line).unwrap());
        assert_eq!(vendor("/opt/bin/claude --resume"), Some(Vendor::Claude));
        assert_eq!(vendor("node --expose-gc /lib/@qwen-code/qwen-code/cli.js"), Some(Vendor::Qwen));
        assert_eq!(vendor("node /lib/@openai/codex/bin/codex.js"), Some(Vendor::Codex));
        assert_eq!(vendor("/bin/sh ./gemini"), Some(Vendor::Gemini));
        for other in
            ["vim claude", "sh -c claude", "bash -lc codex", "less CLAUDE.md", "bash", "claude-notes"]
        {
            assert_eq!(vendor(other), None, "{other}");
        }
    }
}

//! A role's tools, in the terms that every program's own permissions can be written in.

use std::mem;

use super::Assignment;
use crate::config::Tool;

const GIT_READING: [&str; 9] =
    ["status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse", "merge-base"];
const GIT_WRITING: [&str; 16] = [
    "add",
    "am",
    "apply",
    "checkout",
    "cherry-pick",
    "clean",
    "commit",
    "merge",
    "mv",
    "push",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct AllowedTools {
    /// A role that names no tools also keeps the program's other ones, such as sub-agents.
    pub extras: bool,
    pub read: bool,
    pub write: bool,
    pub search: bool,
    pub web: bool,
    /// The role may run any command but those in `forbidden`.
    pub shell: bool,
    /// Without `shell`, a command must start with one of these.
    pub commands: Vec<String>,
    pub forbidden: Vec<String>,
}

impl AllowedTools {
    pub fn of(assignment: &Assignment) -> Self {
        let has = |tool| assignment.tools.as_ref().is_none_or(|tools| tools.contains(&tool));
        let git = |verbs: &[&str]| verbs.iter().map(|verb| format!("git {verb}")).collect::<Vec<_>>();
        let (shell, mut commands) = (has(Tool::Shell), Vec::new());
        if !shell && has(Tool::Git) {
            commands = if assignment.may_write { vec!["git".to_owned()] } else { git(&GIT_READING) };
        }
        if !shell && (has(Tool::TestRunner) || has(Tool::StaticCheck)) {
            commands.extend(assignment.checks.iter().flat_map(|check| split(check).commands));
        }
        if !commands.is_empty() {
            commands.push("helmroom".to_owned());
        }
        Self {
            extras: assignment.tools.is_none(),
            read: has(Tool::FileRead),
            write: has(Tool::FileWrite) && assignment.may_write,
            search: has(Tool::CodeSearch),
            web: has(Tool::DocSearch),
            shell,
            commands,
            forbidden: if assignment.may_write { Vec::new() } else { git(&GIT_WRITING) },
        }
    }

    pub fn runs_commands(&self) -> bool {
        self.shell || !self.commands.is_empty()
    }

    /// Judges a command line, for a program that asks instead of matching commands itself.
    pub fn allows(&self, line: &str) -> bool {
        let starts_with = |command: &str, starts: &[String]| {
            let mut rests = starts.iter().filter_map(|start| command.strip_prefix(start.as_str()));
            rests.any(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        };
        let ShellLine { commands, has_hidden_effects } = split(line);
        let is_listed = !has_hidden_effects
            && !commands.is_empty()
            && commands.iter().all(|command| starts_with(command, &self.commands));
        (self.shell || is_listed) && !commands.iter().any(|command| starts_with(command, &self.forbidden))
    }
}

/// Returns the words of the rows whose condition holds.
pub(super) fn words_where(rows: &[(bool, &'static str)]) -> Vec<&'static str> {
    rows.iter().filter(|(holds, _)| *holds).flat_map(|(_, words)| words.split(' ')).collect()
}

struct ShellLine {
    commands: Vec<String>,
    /// The line has a substitution or a redirection, which does more than its commands' first words say.
    has_hidden_effects: bool,
}

/// Splits a shell line into simple commands, as the programs do to match them. `shlex` knows no operators.
fn split(line: &str) -> ShellLine {
    let line = line.replace(" 2>&1", "");
    let (mut commands, mut command, mut has_hidden_effects) = (Vec::new(), String::new(), false);
    let (mut quote, mut characters) = (None, line.chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => {
                command.push(character);
                command.extend(characters.next());
                continue;
            }
            (_, '`' | '$') | (None, '<' | '>' | '(' | '#') => has_hidden_effects = true,
            (None, '\'' | '"') => quote = Some(character),
            (None, ';' | '&' | '|' | '\n') => {
                commands.push(mem::take(&mut command));
                continue;
            }
            _ => {}
        }
        command.push(character);
    }
    commands.push(command);
    let commands = commands.iter().map(|command| command.trim().to_owned());
    ShellLine { commands: commands.filter(|command| !command.is_empty()).collect(), has_hidden_effects }
}

//! The list of commands in the program's help, in groups.

use std::io::IsTerminal;

use clap::Command;
use clap::builder::StyledStr;

/// Each group is a heading and its commands. The first has the ten that a PM uses, in the order of a day's work.
const GROUPS: [(&str, &str); 9] = [
    ("Most used", "init add plan run inbox try approve reject merge stop"),
    ("See how things stand", "list show diff digest status log cost runs report events"),
    ("Decide on a task", "answer accept release retry evidence snooze rollback undo"),
    ("Change the board", "edit assign block set grant import check teach patrol commit"),
    ("Steer the agents", "resume tell restart takeover exec attach detach clean"),
    ("Share with other clones", "sync trust id board-branch"),
    ("Set up and learn", "demo doctor serve completions man help"),
    ("For agents", "brief next claim submit note ask ack mcp"),
    ("For agents with a duty", "propose verdict respond intend split convention advise"),
];

const USUAL_WIDTH: usize = 80;
const NARROWEST_TEXT: usize = 24;

/// Replaces clap's flat list. `--help` describes every command, and `-h` only those of the first group.
pub fn with_groups(program: Command) -> Command {
    let terminal = std::io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let width = terminal.map(|(columns, _)| columns.into()).filter(|width| *width > 0).unwrap_or(USUAL_WIDTH);
    let mut built = program.clone();
    built.build();
    let heading = program.get_styles().get_header();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n\
         {{before-help}}{heading}Global options:{heading:#}\n{{options}}{{after-help}}"
    );
    program.help_template(template).before_help(list(&built, 1, width)).before_long_help(list(
        &built,
        GROUPS.len(),
        width,
    ))
}

/// The groups after the first `described` only name their commands.
fn list(program: &Command, described: usize, width: usize) -> StyledStr {
    let (heading, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut lines = Vec::new();
    for (nth, (title, names)) in GROUPS.into_iter().enumerate() {
        lines.extend((1..=described).contains(&nth).then(String::new));
        lines.push(format!("{heading}{title}:{heading:#}"));
        if nth >= described {
            let rows = wrap(names, width.saturating_sub(2));
            lines.extend(rows.iter().map(|row| format!("  {literal}{row}{literal:#}")));
            continue;
        }
        let column = names.split(' ').map(str::len).max().unwrap_or_default();
        for name in names.split(' ') {
            let about = program.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            for (nth, row) in wrap(&about, width.saturating_sub(column + 4)).iter().enumerate() {
                let name = if nth == 0 { name } else { "" };
                lines.push(format!("  {literal}{name:column$}{literal:#}  {row}"));
            }
        }
    }
    lines.join("\n").into()
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match rows.last_mut().filter(|row| row.len() + word.len() < width.max(NARROWEST_TEXT)) {
            Some(row) => row.extend([" ", word]),
            None => rows.push(word.to_owned()),
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_one_group_and_ten_come_first() {
        let mut program = crate::cli::Arguments::command();
        program.build();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<&str> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
        assert_eq!(GROUPS[0].1.split(' ').count(), 10);
    }
}

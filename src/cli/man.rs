//! `man`: the help of every command, as one manual page.

use crate::api;
use std::io;
use std::path::Path;

use clap::CommandFactory;
use clap_mangen::Man;

use super::Arguments;
use super::call::Call;
use crate::error::{AboutFile, Result};

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

pub fn print(call: &Call) -> Result<()> {
    let page = page().about(Path::new("helmroom.1"))?;
    if call.wants_json() { call.print_json(&api::Man { page: &page }) } else { call.print(&page) }.map(drop)
}

fn page() -> io::Result<String> {
    let program = Arguments::command();
    let whole = Man::new(program.clone().disable_help_subcommand(true));
    let mut page = render(
        &whole,
        &[
            Man::render_title,
            Man::render_name_section,
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ],
    )?;
    page += ".SH COMMANDS\n";
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        let part = Man::new(command.clone().bin_name(format!("helmroom {name}")).disable_help_flag(true));
        let sections: [Section; 3] =
            [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section];
        page += &format!(".SS {name}\n");
        for line in render(&part, &sections)?.lines() {
            page.extend([if line.starts_with(".SH") { ".PP" } else { line }, "\n"]);
        }
    }
    let statuses = super::EXIT_STATUSES.trim_start_matches("Exit status: ");
    Ok(format!("{page}.SH \"EXIT STATUS\"\n{statuses}\n"))
}

fn render(man: &Man, sections: &[Section]) -> io::Result<String> {
    let mut roff = Vec::new();
    sections.iter().try_for_each(|section| section(man, &mut roff))?;
    Ok(String::from_utf8_lossy(&roff).into_owned())
}

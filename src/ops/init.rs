//! Sets a repository up for a team, overwriting nothing.

use super::hook::install_hook;
use crate::board::{Edit, FilePatch, RepoPath, Tree};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{phrase, say};
use crate::project::Project;
use crate::runtime::brief::protocol;
use crate::write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// One board file, and a card for each role beside it
    Team,
    /// A roadmap, a file for each task, role profiles, logs and specifications
    Factory,
}

#[derive(Debug, Default)]
pub struct Setup {
    pub created: Vec<String>,
    /// Lists the existing files that the protocol, or the check of ownership, was added to.
    pub extended: Vec<String>,
    pub kept: Vec<String>,
}

const PROTOCOL_MARK: &str = "<!-- helmroom protocol -->";

/// Splits a text into files, each of which starts with a line `==> PATH`.
pub fn unbundle(bundle: &str) -> impl Iterator<Item = (&str, &str)> {
    bundle.split("==> ").skip(1).filter_map(|file| file.split_once('\n'))
}

/// A board that is there already is kept, and a second is written only if `layout` asks for
/// one and the first has no roles. Nothing is committed, so that the cards can be filled in first.
pub fn init(project: &Project, layout: Option<Layout>, hooks: bool, language: Language) -> Result<Setup> {
    let mut setup = Setup::default();
    let checkout = project.checkout();
    let config = Config::read(&checkout)?.0;
    // A board that is named and missing is no board, and one that cannot be read has no language to follow.
    let locations = project.locations(&checkout, &config).unwrap_or_default();
    let read = |location| crate::board::Board::read(&checkout, location, &config.statuses()).ok();
    let board = locations.first().and_then(read);
    let language = board.as_ref().map_or(language, |board| board.language);
    let bundle = match layout.unwrap_or(Layout::Team) {
        Layout::Team => language.pick(
            include_str!("../../assets/init/team.en.txt"),
            include_str!("../../assets/init/team.zh.txt"),
        ),
        Layout::Factory => language.pick(
            include_str!("../../assets/init/factory.en.txt"),
            include_str!("../../assets/init/factory.zh.txt"),
        ),
    };
    let is_wanted = layout.is_some() && board.is_none_or(|board| board.roles.is_empty());
    if locations.is_empty() || is_wanted || was_cut_short(&checkout, bundle) {
        for (file, text) in unbundle(bundle) {
            let is_new = write::put_file(project, FilePatch::create(&file.into(), text))?;
            if is_new { &mut setup.created } else { &mut setup.kept }.push(file.to_owned());
        }
    } else {
        setup.kept.extend(locations.iter().map(|location| location.path.to_string()));
    }
    for file in ["AGENTS.md", "CLAUDE.md"] {
        add_protocol(project, &file.into(), language, &mut setup)?;
    }
    if hooks {
        install_hook(project, &mut setup)?;
    }
    Ok(setup)
}

fn add_protocol(project: &Project, file: &RepoPath, language: Language, setup: &mut Setup) -> Result<()> {
    let checkout = project.checkout();
    let old = checkout.read(file)?;
    let list = match &old {
        Some(old) if old.contains(PROTOCOL_MARK) => {
            setup.kept.push(file.to_string());
            return Ok(());
        }
        Some(_) => &mut setup.extended,
        None => &mut setup.created,
    };
    let (is_new, old) = (old.is_none(), old.unwrap_or_default());
    let gap = if old.is_empty() {
        ""
    } else if old.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let heading = say!(
        language,
        "## Working in the team\n\nROLE is the name of your role, and ID a task's.",
        "## 团队协作\n\nROLE 是你的角色名，ID 是任务编号。"
    );
    let text = format!("{gap}{PROTOCOL_MARK}\n{heading}\n\n{}", protocol(language));
    let text = if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    let patch = if is_new {
        FilePatch::create(file, text)
    } else {
        FilePatch::edit(file, old.clone(), vec![Edit::insert(old.len(), text)])
    };
    if !write::put_file(project, patch)? {
        return Err(Error::refused(phrase!("{file} changed meanwhile", "{file} 同时被改动了")));
    }
    list.push(file.to_string());
    Ok(())
}

/// Tells whether the first files of the bundle exist unchanged and the rest are missing.
fn was_cut_short(checkout: &dyn Tree, bundle: &str) -> bool {
    let read = |file: &str| checkout.read(&file.into()).ok().flatten();
    let files: Vec<(&str, &str)> = unbundle(bundle).collect();
    let written = files.iter().take_while(|(file, text)| read(file).as_deref() == Some(text)).count();
    (1..files.len()).contains(&written) && files[written..].iter().all(|(file, _)| read(file).is_none())
}

//! Sets a repository up for a team, overwriting nothing.

mod agent_hooks;
mod files;
mod pre_commit;
mod proposal;

use self::agent_hooks::plan_hooks;
pub use self::agent_hooks::{hooked_programs, programs_in_use, programs_without_hooks};
use self::files::{NewFile, configuration, starting_files};
use self::pre_commit::install_hook;
pub use self::proposal::{ProjectFacts, TeamProposal, survey};
use crate::board::{Board, Edit, FilePatch, Location, Patch, RepoPath, Tree};
use crate::config::{Config, PatrolMode, Vendor};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{phrase, say};
use crate::project::Project;
use crate::project::accepted::is_guarded;
use crate::project::baseline::baseline_facts;
use crate::rules::CONFIG_FILE;
use crate::runtime::brief::protocol;
use crate::write;
use crate::write::CommitOutcome;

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
    /// This is `None` unless the PM asked for a commit.
    pub commit: Option<CommitOutcome>,
    written: Patch,
}

#[derive(Clone, Debug)]
pub struct InitRequest {
    pub layout: Option<Layout>,
    pub hooks: bool,
    /// These programs get hooks in the project's settings.
    pub agent_hooks: Vec<Vendor>,
    pub language: Language,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving {
    /// The files of a project that has none in git are committed first.
    CommitWithProject,
    Commit,
    FilesOnly,
}

/// What the repository has before anything is written.
struct Existing {
    locations: Vec<Location>,
    board: Option<Board>,
}

impl Existing {
    fn of(project: &Project) -> Result<Self> {
        let checkout = project.checkout();
        let config = Config::read(&checkout)?.0;
        // A board that is named and missing is no board, and one that cannot be read has no language to follow.
        let locations = project.locations(&checkout, &config).unwrap_or_default();
        let board = locations
            .first()
            .and_then(|location| Board::read(&checkout, location, &config.reading_rules()).ok());
        Ok(Self { locations, board })
    }

    fn language(&self, request: &InitRequest) -> Language {
        self.board.as_ref().map_or(request.language, |board| board.language)
    }

    /// A second board is written only if a layout is asked for and the first board has no roles.
    fn missing_files(
        &self,
        project: &Project,
        request: &InitRequest,
        team: Option<&TeamProposal>,
    ) -> Vec<NewFile> {
        let files = starting_files(request.layout.unwrap_or(Layout::Team), team, self.language(request));
        let has_no_roles = self.board.as_ref().is_none_or(|board| board.roles.is_empty());
        if self.locations.is_empty()
            || request.layout.is_some() && has_no_roles
            || was_cut_short(&project.checkout(), &files)
        {
            files
        } else {
            team.filter(|_| has_no_roles).and_then(configuration).into_iter().collect()
        }
    }
}

impl InitRequest {
    /// The proposal is in the language of the board, if there is one.
    pub fn proposal(&self, project: &Project) -> Result<TeamProposal> {
        TeamProposal::of(project, Existing::of(project)?.language(self))
    }

    /// Tells whether the repository still lacks a board or a team.
    pub fn would_write(&self, project: &Project, team: &TeamProposal) -> Result<bool> {
        Ok(!Existing::of(project)?.missing_files(project, self, Some(team)).is_empty())
    }
}

/// Tells whether the repository never had a board, as opposed to one that is misnamed, deleted or on another branch.
pub fn has_no_board(project: &Project) -> bool {
    let has_no_past = project.store.read_ledger().is_ok_and(|ledger| ledger.is_empty());
    !project.repository.is_bare
        && project.board_branch().is_none()
        && has_no_past
        && project.candidates().is_ok_and(|boards| boards.is_empty())
}

const PROTOCOL_MARK: &str = "<!-- helmroom protocol -->";

/// Splits a text into files, each of which starts with a line `==> PATH`.
pub fn unbundle(bundle: &str) -> impl Iterator<Item = (&str, &str)> {
    bundle.split("==> ").skip(1).filter_map(|file| file.split_once('\n'))
}

/// Writes the team's files. A board that is there already is kept.
pub fn init(
    project: &Project,
    request: &InitRequest,
    team: Option<&TeamProposal>,
    saving: Saving,
) -> Result<Setup> {
    let mut setup = Setup::default();
    let existing = Existing::of(project)?;
    let files = existing.missing_files(project, request, team);
    let agent_hooks = plan_hooks(project, &request.agent_hooks)?;
    if let Some(team) = team.filter(|_| saving == Saving::CommitWithProject) {
        let subject = team.config.commit_prefix.clone().unwrap_or_default().apply("Add the project's files");
        project.repository.commit_files(&team.facts.uncommitted, &subject)?;
    }
    // A board that cannot be read has no rules that the new configuration could get around.
    let unguarded =
        (!files.is_empty() && !existing.locations.is_empty() && !project.store.read_ledger()?.is_empty())
            .then(|| project.read_unlocked().ok())
            .flatten()
            .filter(|snapshot| snapshot.patrol == PatrolMode::Off && !is_guarded(&snapshot.ledger_state));
    if files.iter().all(|(file, _)| file.as_str() == CONFIG_FILE) {
        setup.kept.extend(existing.locations.iter().map(|location| location.path.to_string()));
    }
    for (file, text) in files {
        let patch = FilePatch::create(&file, text);
        if write::put_file(project, patch.clone())? {
            setup.created.push(file.to_string());
            setup.written.push(patch);
        } else {
            setup.kept.push(file.to_string());
        }
    }
    if let Some(snapshot) = unguarded {
        // Roles turn patrol on, and what was edited by hand until now was nobody's trespass.
        write::observe_all(project, &snapshot, baseline_facts(&project.checkout(), &snapshot.board))?;
    }
    for file in ["AGENTS.md", "CLAUDE.md"] {
        add_protocol(project, &file.into(), existing.language(request), &mut setup)?;
    }
    for settings in agent_hooks {
        settings.write(project, &mut setup)?;
    }
    if request.hooks {
        install_hook(project, &mut setup)?;
    }
    if saving != Saving::FilesOnly {
        let receipt = write::queue_commit(project, setup.written.clone(), "Set up a team with helmroom")?;
        setup.commit = Some(write::commit(project, &receipt));
    }
    Ok(setup)
}

fn add_protocol(project: &Project, file: &RepoPath, language: Language, setup: &mut Setup) -> Result<()> {
    let checkout = project.checkout();
    let old = checkout.read(file)?;
    if old.as_ref().is_some_and(|old| old.contains(PROTOCOL_MARK)) {
        setup.kept.push(file.to_string());
        return Ok(());
    }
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
    setup.put(project, file, patch, is_new)
}

impl Setup {
    fn put(&mut self, project: &Project, file: &RepoPath, patch: FilePatch, is_new: bool) -> Result<()> {
        if !write::put_file(project, patch.clone())? {
            return Err(Error::refused(phrase!("{file} changed meanwhile", "{file} 同时被改动了")));
        }
        let list = if is_new { &mut self.created } else { &mut self.extended };
        list.push(file.to_string());
        self.written.push(patch);
        Ok(())
    }
}

/// Tells whether the first of the files exist unchanged and the rest are missing.
fn was_cut_short(checkout: &dyn Tree, files: &[NewFile]) -> bool {
    let read = |file: &RepoPath| checkout.read(file).ok().flatten();
    let written = files.iter().take_while(|(file, text)| read(file).as_deref() == Some(text)).count();
    (1..files.len()).contains(&written) && files[written..].iter().all(|(file, _)| read(file).is_none())
}

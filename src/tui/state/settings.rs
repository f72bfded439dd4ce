//! The screen of the team's settings, which shows a proposal before there is a board, and the real ones afterwards.

use super::layout::ClickTarget;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::field::{Field, Purpose};
use super::menu::{Choice, Menu, MenuItem};
use super::step_within;
use crate::board::{Role, RoleName};
use crate::config::{AgentProgram, CommandKey, Config, ProgramSetting, RoleSettings, SettingChange, Vendor};
use crate::error::Error;
use crate::language::Language;
use crate::ops::{ProjectFacts, Saving};
use crate::phrase::say;
use crate::rules::Duty;
use crate::runtime::agent;
use crate::survey;
use crate::tui::actions::Action;

/// What the screen shows.
#[derive(Clone, Copy)]
pub struct ShownTeam<'a> {
    pub config: &'a Config,
    pub roles: &'a [Role],
    /// This is `None` until the project has been looked at.
    pub facts: Option<&'a ProjectFacts>,
    pub is_proposal: bool,
    pub language: Language,
}

#[derive(Clone, Debug)]
pub enum Row {
    Role(RoleSettings),
    AddRole,
    Command(CommandKey),
    Accept(Saving),
}

/// Says what a typed line is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Command(CommandKey),
    NewRole,
    Name(RoleName),
    Folders(RoleName),
    Program { role: RoleName, is_acp: bool },
}

#[derive(Clone)]
pub enum Step {
    Change(SettingChange),
    Type(Subject, String),
    ChooseProgram(RoleSettings),
    ConfirmRemoval(RoleName),
    Back,
}

pub enum Editor {
    /// There is one step for each item of the menu.
    List(Menu, Vec<Step>),
    Line(Subject, Box<Field>),
}

pub enum Request {
    Change(SettingChange),
    Accept(Saving),
    Undo,
    Close,
}

#[derive(Default)]
pub struct Settings {
    pub cursor: usize,
    pub editor: Option<Editor>,
    /// Says why the last thing that was asked for cannot be done.
    pub refusal: Option<Error>,
}

impl ShownTeam<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let agents = self.roles.iter().filter(|role| !role.name.is_pm());
        let mut roles: Vec<RoleSettings> = agents.map(|role| self.config.settings_of(role)).collect();
        // A proposal has its roles in the configuration's order, and a team in that of its cards.
        roles.sort_by_cached_key(|role| (role.duty != Duty::Implementer, role.name.as_str().to_lowercase()));
        roles
            .into_iter()
            .map(Row::Role)
            .chain([Row::AddRole])
            .chain(CommandKey::ALL.map(Row::Command))
            .chain(self.savings().map(Row::Accept))
            .collect()
    }

    fn savings(&self) -> impl Iterator<Item = Saving> {
        let is_new_project = self.facts.is_some_and(|facts| !facts.uncommitted.is_empty());
        let all = [Saving::CommitWithProject, Saving::Commit, Saving::FilesOnly].into_iter();
        all.filter(move |saving| self.is_proposal && (is_new_project || *saving != Saving::CommitWithProject))
    }

    /// Says which other role has one of this role's folders too, if one has.
    pub fn shared_folder(&self, role: &RoleName) -> Option<String> {
        Some(survey::shared_folder(self.roles, role)?.get(self.language).to_owned())
    }

    pub fn is_missing(&self, vendor: Vendor) -> bool {
        self.facts.is_some_and(|facts| !facts.installed.contains(&vendor))
    }

    /// Returns the command that the project's files suggest.
    pub fn suggestion(&self, key: CommandKey) -> Option<&str> {
        self.facts?.survey.command(key)
    }

    /// A new role uses the program that the team has, or else one that is installed.
    fn usual_program(&self) -> ProgramSetting {
        let programs = self.roles.iter().map(|role| self.config.settings_of(role).program);
        let installed =
            self.facts.into_iter().flat_map(|facts| &facts.installed).copied().map(ProgramSetting::Vendor);
        programs
            .chain(installed)
            .find(|program| matches!(program, ProgramSetting::Vendor(_)))
            .unwrap_or(ProgramSetting::None)
    }
}

impl Settings {
    /// Starts on the row that accepts, so that a proposal that fits takes one key.
    pub fn for_proposal(team: ShownTeam) -> Self {
        let cursor = team.rows().iter().position(|row| matches!(row, Row::Accept(_))).unwrap_or_default();
        Self { cursor, ..Self::default() }
    }

    /// `action` is what the key means elsewhere in the control room.
    pub fn press(&mut self, key: KeyEvent, action: Option<Action>, team: ShownTeam) -> Option<Request> {
        self.refusal = None;
        let is_escape = matches!(
            (key.code, key.modifiers),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL)
        );
        match (&mut self.editor, key.code, action) {
            (Some(_), ..) if is_escape => self.editor = None,
            (Some(Editor::Line(..)), KeyCode::Enter, _) => return self.submit(team),
            (Some(Editor::Line(_, field)), ..) => field.press(key),
            (Some(Editor::List(menu, _)), KeyCode::Enter, _) => {
                let at = menu.cursor;
                return self.choose(at, team);
            }
            (Some(_), _, Some(Action::Quit)) => self.editor = None,
            (None, KeyCode::Enter, _) => return self.open(team),
            (None, KeyCode::Char('y'), _) if team.is_proposal => {
                return team.savings().next().map(Request::Accept);
            }
            (None, _, action) if is_escape || action == Some(Action::Quit) => return Some(Request::Close),
            (None, _, Some(Action::Undo)) if !team.is_proposal => return Some(Request::Undo),
            (_, _, Some(Action::Up | Action::PreviousView)) => self.step(-1, team),
            (_, _, Some(Action::Down | Action::NextView)) => self.step(1, team),
            (_, _, Some(Action::Top | Action::PageUp)) => self.step(isize::MIN, team),
            (_, _, Some(Action::Bottom | Action::PageDown)) => self.step(isize::MAX, team),
            _ => {}
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(Editor::Line(_, field)) = &mut self.editor {
            field.paste(text.trim());
        }
    }

    pub fn step(&mut self, by: isize, team: ShownTeam) {
        match &mut self.editor {
            Some(Editor::List(menu, _)) => menu.step(by),
            Some(Editor::Line(..)) => {}
            None => self.cursor = step_within(self.cursor, by, team.rows().len()),
        }
    }

    /// A click selects a row, and a click on the selected row opens it.
    pub fn click(&mut self, target: Option<ClickTarget>, team: ShownTeam) -> Option<Request> {
        match (target?, &self.editor) {
            (ClickTarget::MenuItem(at), _) => self.choose(at, team),
            (ClickTarget::Row(at), None) if std::mem::replace(&mut self.cursor, at) == at => self.open(team),
            _ => None,
        }
    }

    fn choose(&mut self, at: usize, team: ShownTeam) -> Option<Request> {
        let Some(Editor::List(_, steps)) = &self.editor else { return None };
        let step = steps.get(at)?.clone();
        self.take(step, team)
    }

    fn open(&mut self, team: ShownTeam) -> Option<Request> {
        let step = match team.rows().get(self.cursor)? {
            Row::Accept(saving) => return Some(Request::Accept(*saving)),
            Row::Role(role) => {
                self.editor = Some(role_menu(role, team));
                return None;
            }
            Row::AddRole => Step::Type(Subject::NewRole, String::new()),
            Row::Command(key) => {
                let line = team.config.command(*key).map(ToString::to_string);
                Step::Type(
                    Subject::Command(*key),
                    line.or(team.suggestion(*key).map(str::to_owned)).unwrap_or_default(),
                )
            }
        };
        self.take(step, team)
    }

    fn take(&mut self, step: Step, team: ShownTeam) -> Option<Request> {
        self.editor = match step {
            Step::Change(change) => {
                self.editor = None;
                return Some(Request::Change(change));
            }
            Step::Type(subject, text) => {
                Some(Editor::Line(subject, Field::new(Purpose::Setting, &text).into()))
            }
            Step::ChooseProgram(role) => Some(program_menu(&role, team)),
            Step::ConfirmRemoval(role) => Some(removal_question(role, team.language)),
            Step::Back => None,
        };
        None
    }

    fn submit(&mut self, team: ShownTeam) -> Option<Request> {
        let Some(Editor::Line(subject, field)) = &self.editor else { return None };
        let text = field.text().trim().to_owned();
        let change = match subject.clone() {
            Subject::Command(key) => SettingChange::Command(key, text),
            Subject::NewRole => SettingChange::AddRole(text.into(), team.usual_program()),
            Subject::Name(role) => SettingChange::Rename(role, text.into()),
            Subject::Folders(role) => SettingChange::Owns(role, paths_in(&text)),
            Subject::Program { role, .. } if text.is_empty() => {
                SettingChange::Program(role, ProgramSetting::None)
            }
            Subject::Program { role, is_acp: true } => {
                SettingChange::Program(role, ProgramSetting::Acp(text))
            }
            Subject::Program { role, .. } => SettingChange::Program(role, ProgramSetting::Command(text)),
        };
        // What was typed stays in its field while it is refused.
        self.refusal = change.check_against(team.roles).err();
        self.refusal.is_none().then(|| self.take(Step::Change(change), team)).flatten()
    }
}

/// Splits at commas, but not at those within a glob's braces.
fn paths_in(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let paths = text.split(|letter| {
        depth = (depth + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
        depth == 0 && matches!(letter, ',' | '，' | '、' | ';' | '；' | '\n')
    });
    paths
        .map(|path| path.trim().trim_matches('`'))
        .filter(|path| !path.is_empty())
        .map(str::to_owned)
        .collect()
}

fn list(title: String, items: Vec<(MenuItem, Step)>, cursor: usize) -> Editor {
    let (items, steps) = items.into_iter().unzip();
    let mut menu = Menu::question(title, Vec::new(), items);
    menu.cursor = cursor;
    Editor::List(menu, steps)
}

fn role_menu(role: &RoleSettings, team: ShownTeam) -> Editor {
    let name = || role.name.clone();
    let item = |english, chinese| MenuItem::new(team.language.pick(english, chinese), Choice::Close);
    let items = [
        Some((item("Change its program", "更换程序"), Step::ChooseProgram(role.clone()))),
        (role.duty == Duty::Implementer).then(|| {
            (
                item("Change its folders", "修改可写目录"),
                Step::Type(Subject::Folders(name()), role.owns.join(", ")),
            )
        }),
        team.is_proposal
            .then(|| (item("Rename it", "改名"), Step::Type(Subject::Name(name()), name().to_string()))),
        Some((item("Remove it", "移除"), Step::ConfirmRemoval(name()))),
    ];
    list(name().to_string(), items.into_iter().flatten().collect(), 0)
}

/// The cursor starts on the answer that keeps the role, so that one Enter too many removes nothing.
fn removal_question(role: RoleName, language: Language) -> Editor {
    let item = |english, chinese| MenuItem::new(language.pick(english, chinese), Choice::Close);
    let title = say!(language, "Remove {role} from the team?", "把 {role} 移出团队？");
    let remove = Step::Change(SettingChange::RemoveRole(role));
    list(title, vec![(item("Keep it", "保留"), Step::Back), (item("Remove it", "移除"), remove)], 0)
}

fn program_menu(role: &RoleSettings, team: ShownTeam) -> Editor {
    let language = team.language;
    let set = |program| Step::Change(SettingChange::Program(role.name.clone(), program));
    let item = |english, chinese| MenuItem::new(language.pick(english, chinese), Choice::Close);
    let vendor_item = |vendor: &Vendor| {
        let hint = if team.is_missing(*vendor) { language.pick("not installed", "未安装") } else { "" };
        let item = MenuItem::new(agent::name(&AgentProgram::Vendor(*vendor)), Choice::Close).hint(hint);
        (item, set(ProgramSetting::Vendor(*vendor)))
    };
    let typed = |is_acp| {
        let line = match &role.program {
            ProgramSetting::Acp(line) | ProgramSetting::Command(line) => line.clone(),
            _ => String::new(),
        };
        Step::Type(Subject::Program { role: role.name.clone(), is_acp }, line)
    };
    let others = [
        (item("Another command…", "其他命令…"), typed(false)),
        (item("A program that speaks ACP…", "支持 ACP 的程序…"), typed(true)),
        (item("None: I start it myself", "不设置：由我自己启动"), set(ProgramSetting::None)),
    ];
    let cursor = match &role.program {
        ProgramSetting::Vendor(vendor) => {
            Vendor::ALL.iter().position(|known| known == vendor).unwrap_or_default()
        }
        ProgramSetting::Command(_) => Vendor::ALL.len(),
        ProgramSetting::Acp(_) => Vendor::ALL.len() + 1,
        ProgramSetting::None => 0,
    };
    let title = say!(language, "The program of {}", "{} 的程序", role.name);
    list(title, Vendor::ALL.iter().map(vendor_item).chain(others).collect(), cursor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_split_as_people_type_them() {
        assert_eq!(paths_in(" src/，`my docs/`、*.{js,ts},, "), ["src/", "my docs/", "*.{js,ts}"]);
    }
}

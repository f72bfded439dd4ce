//! The settings that the control room shows and changes: the roles, and the project's commands.

use serde_json::{Map, Value, json};

use super::{CommandLine, Config, RoleConfig, Vendor, differences, read_yaml};
use crate::board::{Role, RoleName};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::rules::{CONFIG_FILE, Duty};
use crate::yaml;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKey {
    Setup,
    Check,
    Preview,
}

impl CommandKey {
    pub const ALL: [Self; 3] = [Self::Setup, Self::Check, Self::Preview];

    pub fn name(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Check => "check",
            Self::Preview => "preview",
        }
    }
}

/// A role's program, as the PM chooses or types it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgramSetting {
    /// Somebody else starts the role's agent.
    None,
    Vendor(Vendor),
    Acp(String),
    Command(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoleSettings {
    pub name: RoleName,
    pub duty: Duty,
    pub program: ProgramSetting,
    pub owns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingChange {
    /// An empty line removes the command.
    Command(CommandKey, String),
    AddRole(RoleName, ProgramSetting),
    RemoveRole(RoleName),
    Rename(RoleName, RoleName),
    Program(RoleName, ProgramSetting),
    Owns(RoleName, Vec<String>),
    /// Without a branch, the board goes back to the target.
    BoardBranch(Option<String>),
    Remote(String),
}

pub const BOARD_BRANCH_KEY: &str = "board_branch";

/// These keys mean something only to the program that they were written for.
const PROGRAM_KEYS: [&str; 6] = ["agent", "acp", "command", "args", "model", "stronger_model"];

impl Config {
    pub fn command(&self, key: CommandKey) -> Option<&CommandLine> {
        match key {
            CommandKey::Setup => self.setup.as_ref(),
            CommandKey::Check => self.check.as_ref(),
            CommandKey::Preview => self.preview.as_ref(),
        }
    }

    pub fn settings_of(&self, role: &Role) -> RoleSettings {
        let program = match self.role(&role.name) {
            Some(RoleConfig { agent: Some(vendor), .. }) => ProgramSetting::Vendor(*vendor),
            Some(RoleConfig { acp: Some(line), .. }) => ProgramSetting::Acp(line.to_string()),
            Some(RoleConfig { command: Some(line), .. }) => ProgramSetting::Command(line.to_string()),
            _ => ProgramSetting::None,
        };
        RoleSettings {
            name: role.name.clone(),
            duty: self.duty_of(&role.name),
            program,
            owns: role.owns.clone(),
        }
    }

    /// Returns the text with `change` made to its values. Comments and layout stay as they are.
    pub fn rewritten(text: Option<&str>, change: impl FnOnce(&mut Map<String, Value>)) -> Result<String> {
        Self::parse(text)?;
        let text = text.unwrap_or_default();
        // The text has just been parsed, so it is a mapping or it is empty.
        let mut values: Map<String, Value> = read_yaml(text).unwrap_or_default();
        change(&mut values);
        let new = yaml::rewrite(text, &values).ok_or_else(|| {
            Error::refused(phrase!(
                "this part of {CONFIG_FILE} cannot be changed without changing others",
                "{CONFIG_FILE} 的这一部分无法单独修改"
            ))
            .hint(phrase!("Change it in an editor.", "请用编辑器修改。"))
        })?;
        Self::parse(Some(&new)).map(|_| new)
    }
}

impl SettingChange {
    pub fn applied_to(&self, text: Option<&str>) -> Result<String> {
        if let Self::AddRole(name, _) | Self::Rename(_, name) = self {
            check_name(name)?;
        }
        Config::rewritten(text, |values| match self {
            Self::Command(key, line) if line.trim().is_empty() => _ = values.shift_remove(key.name()),
            Self::Command(key, line) => _ = values.insert(key.name().into(), line.trim().into()),
            Self::BoardBranch(None) => _ = values.shift_remove(BOARD_BRANCH_KEY),
            Self::BoardBranch(Some(name)) => _ = values.insert(BOARD_BRANCH_KEY.into(), name.as_str().into()),
            Self::Remote(name) => _ = values.insert("remote".into(), name.as_str().into()),
            Self::AddRole(name, program) | Self::Program(name, program) => {
                change_role(values, name, |role| set_program(role, program))
            }
            Self::RemoveRole(name) => {
                if let Some(roles) = values.get_mut("roles").and_then(Value::as_array_mut) {
                    roles.retain(|role| !is_named(role, name));
                }
            }
            Self::Rename(name, new) => change_role(values, name, |role| {
                // A duty that came from the old name would be lost with it.
                let duty = RoleConfig::named(name).duty();
                if duty != RoleConfig::named(new).duty() {
                    role.entry("duty").or_insert(duty.key().into());
                }
                role.insert("name".into(), new.as_str().into());
            }),
            Self::Owns(name, paths) if paths.is_empty() => {
                change_role(values, name, |role| _ = role.shift_remove("owns"))
            }
            Self::Owns(name, paths) => {
                change_role(values, name, |role| _ = role.insert("owns".into(), json!(paths)))
            }
        })
    }

    /// Refuses a name that another of `roles` has, and a path that no role could own.
    pub fn check_against(&self, roles: &[Role]) -> Result<()> {
        match self {
            Self::Rename(old, name) if old.is(name) => Ok(()),
            Self::AddRole(name, _) | Self::Rename(_, name) if roles.iter().any(|role| role.name.is(name)) => {
                Err(Error::refused(phrase!(
                    "there is a role called {name} already",
                    "已经有名为 {name} 的角色"
                )))
            }
            Self::AddRole(name, _) | Self::Rename(_, name) => check_name(name),
            Self::Owns(_, paths) => paths.iter().try_for_each(|path| check_path(path)),
            _ => Ok(()),
        }
    }
}

/// A role's name goes into the names of files and folders, and must read back from its card's.
fn check_name(name: &RoleName) -> Result<()> {
    const LONGEST: usize = 32;
    let text = name.as_str();
    let is_joined = text
        .split(['-', '_'])
        .all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let is_one_word = !text.is_empty() && text.chars().all(char::is_alphanumeric);
    if name.is_pm() {
        Err(Error::refused(phrase!("{name} is your own name", "{name} 是你自己的名字")))
    } else if (is_joined || is_one_word) && text.chars().count() <= LONGEST {
        Ok(())
    } else {
        Err(Error::refused(phrase!(
            "a role's name is one word, or English words joined by hyphens, of at most {LONGEST} letters",
            "角色名须是一个词，或用连字符连接的英文单词，最多 {LONGEST} 个字"
        )))
    }
}

fn check_path(path: &str) -> Result<()> {
    if path.starts_with(['/', '~']) || path.split(['/', '\\']).any(|part| ["..", ".git"].contains(&part)) {
        return Err(Error::refused(phrase!(
            "{path} is not among the project's files; write a path from its root, such as src/",
            "{path} 不属于项目的文件；请从项目根目录写起，例如 src/"
        )));
    }
    Ok(())
}

fn is_named(role: &Value, name: &RoleName) -> bool {
    name.is(&differences::shown(&role["name"]).into())
}

/// Declares the role first if only a card has it.
pub fn change_role(
    values: &mut Map<String, Value>,
    name: &RoleName,
    change: impl FnOnce(&mut Map<String, Value>),
) {
    let mut roles = values.get("roles").and_then(Value::as_array).cloned().unwrap_or_default();
    if !roles.iter().any(|role| is_named(role, name)) {
        roles.push(json!({"name": name.as_str()}));
    }
    if let Some(role) = roles.iter_mut().find(|role| is_named(role, name)).and_then(Value::as_object_mut) {
        change(role);
    }
    values.insert("roles".into(), roles.into());
}

fn set_program(role: &mut Map<String, Value>, program: &ProgramSetting) {
    let setting = match program {
        ProgramSetting::None => None,
        ProgramSetting::Vendor(vendor) => Some(("agent", vendor.key())),
        ProgramSetting::Acp(line) => Some(("acp", line.trim())),
        ProgramSetting::Command(line) => Some(("command", line.trim())),
    };
    let vendor = role.get("agent").and_then(|agent| serde_json::from_value(agent.clone()).ok());
    let is_same_program = match vendor {
        Some(vendor) => *program == ProgramSetting::Vendor(vendor),
        None => setting.is_some_and(|(key, _)| role.contains_key(key)),
    };
    if !is_same_program {
        role.retain(|key, _| {
            !PROGRAM_KEYS.contains(&key.as_str()) || setting.is_some_and(|(kept, _)| kept == key)
        });
    }
    role.extend(setting.map(|(key, value)| (key.to_owned(), value.into())));
}

/// Tells whether a new role may have this name, and would get no duty from it.
pub fn can_name_implementer(name: &RoleName) -> bool {
    check_name(name).is_ok() && RoleConfig::named(name).duty() == Duty::Implementer
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "# Ours\nroles:\n  - name: Web # the shop\n    agent: claude\n    model: opus\n  - name: verifier\n";

    fn after(change: SettingChange) -> String {
        change.applied_to(Some(TEXT)).unwrap()
    }

    #[test]
    fn another_program_does_not_inherit_the_model() {
        let program = |vendor| SettingChange::Program("web".into(), ProgramSetting::Vendor(vendor));
        assert_eq!(after(program(Vendor::Claude)), TEXT);
        assert_eq!(after(program(Vendor::Codex)), TEXT.replace("claude\n    model: opus", "codex"));
    }

    #[test]
    fn a_role_owns_only_paths_in_the_project() {
        let is_allowed =
            |path: &str| SettingChange::Owns("web".into(), vec![path.into()]).check_against(&[]).is_ok();
        assert_eq!(
            ["../x", "/etc", "~/x", ".git/hooks", ".github/"].map(is_allowed),
            [false, false, false, false, true]
        );
    }

    #[test]
    fn a_renamed_role_keeps_its_duty() {
        let text = after(SettingChange::Rename("verifier".into(), "质检".into()));
        assert_eq!(Config::parse(Some(&text)).unwrap().duty_of(&"质检".into()), Duty::Verifier);
    }

    #[test]
    fn every_role_can_be_removed_and_one_added_again() {
        let changes = [
            SettingChange::RemoveRole("web".into()),
            SettingChange::RemoveRole("verifier".into()),
            SettingChange::AddRole("dev".into(), ProgramSetting::Command("./agent --yes".into())),
        ];
        let text =
            changes.iter().fold(TEXT.to_owned(), |text, change| change.applied_to(Some(&text)).unwrap());
        assert_eq!(Config::parse(Some(&text)).unwrap().commands(), ["dev: ./agent --yes"]);
        assert!(text.starts_with("# Ours\n"));
    }

    #[test]
    fn a_name_that_cannot_be_a_files_is_refused() {
        for name in ["", "a/b", "../x", "two words", "pm", "-x", "前端-web"] {
            assert!(
                SettingChange::AddRole(name.into(), ProgramSetting::None).applied_to(None).is_err(),
                "{name}"
            );
        }
    }
}

//! The files that a new team starts with.

use super::{Layout, TeamProposal, unbundle};
use crate::board::{RepoPath, Role};
use crate::language::Language;
use crate::phrase::say;
use crate::rules::{CONFIG_FILE, Duty};

pub type NewFile = (RepoPath, String);

const PROFILES: &str = "profile.md";
const LOGS: &str = "log";

macro_rules! bundle {
    ($language:expr, $name:literal) => {
        $language.pick(
            include_str!(concat!("../../../assets/init/", $name, ".en.txt")),
            include_str!(concat!("../../../assets/init/", $name, ".zh.txt")),
        )
    };
}

/// Returns the files in the order of writing. Without a proposal, the roles are a front end and a back end.
pub fn starting_files(layout: Layout, team: Option<&TeamProposal>, language: Language) -> Vec<NewFile> {
    let bundle = match layout {
        Layout::Team => bundle!(language, "team"),
        Layout::Factory => bundle!(language, "factory"),
    };
    let mut files: Vec<NewFile> =
        unbundle(bundle).map(|(file, text)| (file.into(), text.to_owned())).collect();
    let Some(team) = team else { return files };
    files.retain(|file| !is_of_a_role(file));
    // The roles of a configuration that was there need no cards, which could only come to contradict it.
    if team.text.is_some() || !team.config.has_roles() {
        let folder = files.first().map(|(board, _)| board.parent()).unwrap_or_default();
        let is_free = |(file, _): &NewFile| {
            !files.iter().any(|(taken, _)| taken.as_str().eq_ignore_ascii_case(file.as_str()))
        };
        let cards: Vec<NewFile> =
            cards(layout, &folder, team, language).into_iter().filter(is_free).collect();
        files.extend(cards);
    }
    files.into_iter().chain(configuration(team)).collect()
}

fn is_of_a_role((file, text): &NewFile) -> bool {
    text.contains("STOP_NOW:") || file.as_str() == PROFILES || file.is_within(&LOGS.into())
}

pub fn configuration(team: &TeamProposal) -> Option<NewFile> {
    Some((CONFIG_FILE.into(), team.text.clone()?))
}

fn cards(layout: Layout, folder: &RepoPath, team: &TeamProposal, language: Language) -> Vec<NewFile> {
    let roles = team.roles.iter().map(|role| (&role.name, fields(role, team, language)));
    match layout {
        Layout::Team => {
            let log = language.pick("Work log", "工作记录");
            let card = |(name, fields)| {
                (folder.join(&format!("{name}.md")), format!("# {name}\n\nSTOP_NOW:\n\n{fields}\n## {log}\n"))
            };
            roles.map(card).collect()
        }
        Layout::Factory => {
            let sections: String = roles.map(|(name, fields)| format!("\n## {name}\n{fields}")).collect();
            let profile = say!(language, "# Role profiles\n{sections}", "# 角色档案\n{sections}");
            let log = |role: &Role| {
                (
                    format!("{LOGS}/{}.md", role.name).into(),
                    say!(language, "# {} log\n", "# {} 日志\n", role.name),
                )
            };
            [(PROFILES.into(), profile)].into_iter().chain(team.roles.iter().map(log)).collect()
        }
    }
}

/// A role's folders are written in one place: the new configuration if there is one, and otherwise its card.
fn fields(role: &Role, team: &TeamProposal, language: Language) -> String {
    let duty = match team.config.duty_of(&role.name) {
        Duty::Implementer => language.pick("build and test what its tasks ask for", "实现并自测分到的任务"),
        Duty::Verifier => language.pick("check each task against its criteria", "按验收标准检查每个任务"),
        Duty::Planner => language.pick("turn requirements into tasks", "把需求拆成任务"),
        Duty::Integrator => language.pick("resolve conflicts between tasks", "解决任务之间的冲突"),
        Duty::Coordinator => language.pick("advise on tasks that keep failing", "为反复失败的任务出主意"),
    };
    let mut fields = say!(language, "- Duty: {duty}\n", "- 职责: {duty}\n");
    if team.text.is_none() && !role.owns.is_empty() {
        let paths = role.owns.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>();
        fields += &say!(language, "- Owns: {}\n", "- 可写目录: {}\n", paths.join(language.pick(", ", "、")));
    }
    fields
}

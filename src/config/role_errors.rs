//! Finds the errors in roles and MCP servers that involve more than one key.

use crate::board::{Place, RoleName};
use crate::config::{Config, RoleConfig, Tool};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::rules::CONFIG_FILE;

impl Config {
    /// `text` is searched for the line to name.
    pub(super) fn check_roles(&self, text: &str) -> Result<()> {
        let lines_with = |word: &str| -> Vec<usize> {
            (1..).zip(text.lines()).filter(|(_, line)| line.contains(word)).map(|(at, _)| at).collect()
        };
        let refuse_at = |cause: Phrase, line: Option<&usize>| {
            Error::failed(cause).at(&Place { file: CONFIG_FILE.into(), line: line.copied().unwrap_or(1) })
        };
        let refuse = |cause: Phrase, word: &str| refuse_at(cause, lines_with(word).first());
        let servers = || self.mcp_servers.iter().flatten();
        if let Some((name, _)) =
            servers().find(|(_, server)| server.command.is_some() == server.url.is_some())
        {
            return Err(refuse(
                phrase!(
                    "the MCP server {name} needs either `command` or `url`",
                    "MCP 服务器 {name} 需要 `command` 或 `url` 之一"
                ),
                &format!("{name}:"),
            ));
        }
        let roles = self.roles.as_deref().unwrap_or_default();
        for (at, role) in roles.iter().enumerate() {
            let name = &role.name;
            if roles[..at].iter().any(|earlier| earlier.name.is(name)) {
                let cause = phrase!("the role {name} is declared twice", "角色 {name} 声明了两次");
                return Err(refuse_at(cause, lines_declaring(text, name).last()));
            }
            if let Some(cause) = role.with_each_program().find_map(|one| program_error(&one)) {
                return Err(refuse_at(cause, lines_declaring(text, name).first()));
            }
            let known = || Tool::NAMES.into_iter().chain(servers().map(|(name, _)| name.as_str()));
            for tool in role.tools.iter().flatten() {
                let Tool::Server(tool) = tool else { continue };
                let nearest =
                    known().min_by_key(|known| strsim::damerau_levenshtein(tool, known)).unwrap_or_default();
                if nearest != tool {
                    let cause = phrase!(
                        "`{tool}` is no tool, and not in `mcp_servers`",
                        "`{tool}` 不是工具，也不在 `mcp_servers` 中"
                    );
                    return Err(refuse(cause, tool)
                        .hint(phrase!("The nearest known one is `{nearest}`.", "最接近的是 `{nearest}`。")));
                }
            }
        }
        Ok(())
    }
}

/// Returns the numbers of the lines that declare this role, and not one whose name only starts so.
pub fn lines_declaring(text: &str, role: &RoleName) -> Vec<usize> {
    let key = format!("name: {role}");
    let goes_on = |rest: &str| rest.starts_with(|next: char| next.is_alphanumeric() || "-_".contains(next));
    let declares = |line: &str| line.split(&key).skip(1).any(|rest| !goes_on(rest));
    (1..).zip(text.lines()).filter(|(_, line)| declares(line)).map(|(number, _)| number).collect()
}

fn program_error(role: &RoleConfig) -> Option<Phrase> {
    let (name, commands) = (role.label(), || role.acp.iter().chain(&role.command));
    if role.agent.iter().count() + commands().count() > 1 {
        Some(phrase!(
            "the role {name} has more than one of `agent`, `acp` and `command`",
            "角色 {name} 只能有 `agent`、`acp`、`command` 中的一个"
        ))
    } else if commands().any(|command| command.argv().is_empty()) {
        Some(phrase!("the command of {name} is empty", "{name} 的命令是空的"))
    } else if role.fallback_in_use.is_some() && role.program().is_none() {
        Some(phrase!(
            "{name} needs one of `agent`, `acp` and `command`",
            "{name} 需要 `agent`、`acp`、`command` 中的一个"
        ))
    } else {
        (role.name.is_pm() && role.program().is_some())
            .then(|| phrase!("helmroom does not run the PM", "helmroom 不会运行 PM"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::Language;

    fn error_of(text: &str) -> String {
        Config::parse(Some(text)).unwrap_err().describe(Language::English)
    }

    #[test]
    fn a_role_declared_twice_is_named_at_the_repetition() {
        let twice = error_of("roles:\n- name: web\n- name: api\n- name: web\n");
        assert!(twice.contains("helmroom.yaml:4") && twice.contains("twice"), "{twice}");
    }

    #[test]
    fn a_role_is_not_taken_for_one_whose_name_starts_with_its_own() {
        let error = error_of("roles:\n- name: web-api\n- {name: web, agent: claude, command: make}\n");
        assert!(error.contains("helmroom.yaml:3"), "{error}");
    }
}

//! What is known about a role's program before it runs.

use shlex::Shlex;

use super::vendors::{Profile, profile_of};
use crate::config::{AgentProgram, RoleConfig, Tool, Vendor};
use crate::phrase::{Phrase, phrase};

/// Returns the name that users see.
pub fn name(program: &AgentProgram) -> String {
    let is_compound = |line: &String| line.trim().contains([';', '&', '|', '\n']);
    match program {
        AgentProgram::Vendor(vendor) => profile_of(*vendor).name.to_owned(),
        AgentProgram::Acp(argv) => format!("{} (ACP)", command_name(argv)),
        AgentProgram::Command(argv) if argv.last().is_some_and(is_compound) => "sh".to_owned(),
        AgentProgram::Command(argv) => command_name(argv),
    }
}

/// Returns the first word of the program's invocation.
pub fn executable(program: &AgentProgram) -> &str {
    match program {
        AgentProgram::Vendor(vendor) => profile_of(*vendor).executable,
        AgentProgram::Acp(argv) | AgentProgram::Command(argv) => argv.first().map_or("", String::as_str),
    }
}

/// Returns the file name of the program that `argv` starts, looking into a line for the shell.
fn command_name(argv: &[String]) -> String {
    let path = match argv {
        [shell, flag, line] if shell == "sh" && flag == "-c" => Shlex::new(line)
            .find(|word| !word.contains('=') && word != "exec")
            .unwrap_or_else(|| shell.clone()),
        _ => argv.first().cloned().unwrap_or_default(),
    };
    path.rsplit('/').next().unwrap_or_default().to_owned()
}

/// Returns the profile of the vendor whose login the program uses. `gemini --acp` has the same login as
/// `gemini`, and `codex-acp` the same as `codex`.
pub(super) fn login_profile(program: &AgentProgram) -> Option<&'static Profile> {
    let executable = match program {
        AgentProgram::Vendor(vendor) => return Some(profile_of(*vendor)),
        AgentProgram::Acp(argv) => command_name(argv).split('-').next()?.to_owned(),
        AgentProgram::Command(argv) => command_name(argv),
    };
    Vendor::ALL.iter().copied().map(profile_of).find(|profile| profile.executable == executable)
}

pub fn install_hint(program: &AgentProgram) -> Option<&'static str> {
    let AgentProgram::Vendor(vendor) = program else { return None };
    Some(profile_of(*vendor).install_command)
}

/// Returns the limits of this role that its program cannot enforce or report.
pub fn unenforced(role: &RoleConfig) -> Vec<Phrase> {
    let Some(program) = role.program() else { return Vec::new() };
    let name = name(&program);
    let lacks = |tool| role.tools.as_ref().is_some_and(|tools| !tools.contains(&tool));
    let (has_list, has_cap) = (role.tools.is_some(), role.max_tokens_per_task().is_some());
    let limits = match program {
        AgentProgram::Command(_) => vec![
            (
                has_list,
                phrase!(
                    "`tools` cannot limit the command {name}; only the sandbox does",
                    "`tools` 无法限制命令 {name}，只有沙箱能限制它"
                ),
            ),
            (
                has_cap,
                phrase!(
                    "the token cap holds only if {name} prints usage events",
                    "只有 {name} 输出用量事件时，token 上限才生效"
                ),
            ),
        ],
        AgentProgram::Acp(_) => vec![
            (
                has_list,
                phrase!(
                    "`tools` holds only for the calls that {name} asks permission for",
                    "`tools` 只对 {name} 请求许可的调用生效"
                ),
            ),
            (
                has_cap,
                phrase!(
                    "{name} may report tokens late or never, so the token cap may not stop it",
                    "{name} 可能很晚才报告或不报告 token，上限未必能让它停下"
                ),
            ),
        ],
        AgentProgram::Vendor(vendor) if profile_of(vendor).reads_through_shell => vec![(
            lacks(Tool::Shell) || lacks(Tool::FileWrite),
            phrase!(
                "{name} reads through its shell, so `tools` cannot limit its commands or edits; only the sandbox does",
                "{name} 通过 shell 读取文件，`tools` 无法限制它的命令和编辑，只有沙箱能限制"
            ),
        )],
        AgentProgram::Vendor(_) => vec![(
            lacks(Tool::FileWrite) && !lacks(Tool::Shell),
            phrase!(
                "with `shell`, {name} can write files although it lacks `file-write`",
                "有了 `shell`，{name} 即使没有 `file-write` 也能写文件"
            ),
        )],
    };
    limits.into_iter().filter_map(|(applies, limit)| applies.then_some(limit)).collect()
}

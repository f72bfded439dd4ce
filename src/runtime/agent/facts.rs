//! What is known about each program before it runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::tail::read_settings;
use crate::config::{AgentProgram, RoleConfig, Tool};
use crate::phrase::{Phrase, phrase};

/// What a program cannot work without, and a sandbox must therefore let through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// Its login and sessions, to be writable. They may not exist yet; one ending in `.json` is a file.
    pub state: Vec<PathBuf>,
    /// The credentials that it must keep.
    pub variables: Vec<String>,
    /// Each `host` or `host:port`.
    pub hosts: Vec<String>,
}

const VENDORS: [AgentProgram; 5] = [
    AgentProgram::Claude,
    AgentProgram::Codex,
    AgentProgram::Qwen,
    AgentProgram::Gemini,
    AgentProgram::OpenCode,
];

pub fn name(program: &AgentProgram) -> String {
    let own = || first_word(program).rsplit('/').next().unwrap_or_default();
    match program {
        AgentProgram::Claude => "Claude Code".to_owned(),
        AgentProgram::Codex => "Codex".to_owned(),
        AgentProgram::Qwen => "Qwen Code".to_owned(),
        AgentProgram::Gemini => "Gemini CLI".to_owned(),
        AgentProgram::OpenCode => "OpenCode".to_owned(),
        AgentProgram::Acp(_) => format!("{} (ACP)", own()),
        AgentProgram::Command(argv)
            if argv.last().is_some_and(|line| line.trim().contains([';', '&', '|', '\n'])) =>
        {
            "sh".to_owned()
        }
        AgentProgram::Command(_) => own().to_owned(),
    }
}

/// The first word of its invocation.
pub fn executable(program: &AgentProgram) -> &str {
    match program {
        AgentProgram::Claude => "claude",
        AgentProgram::Codex => "codex",
        AgentProgram::Qwen => "qwen",
        AgentProgram::Gemini => "gemini",
        AgentProgram::OpenCode => "opencode",
        AgentProgram::Acp(argv) | AgentProgram::Command(argv) => argv.first().map_or("", String::as_str),
    }
}

/// Like [`executable`], but looking into a line for the shell.
fn first_word(program: &AgentProgram) -> &str {
    match program {
        AgentProgram::Acp(argv) | AgentProgram::Command(argv)
            if argv.len() == 3 && argv[..2] == ["sh", "-c"] =>
        {
            argv[2].split_whitespace().find(|word| !word.contains('=') && *word != "exec").unwrap_or("sh")
        }
        _ => executable(program),
    }
}

/// `gemini --acp` has the same login as `gemini`, and so does `codex-acp` as `codex`.
fn vendor(program: &AgentProgram) -> Option<AgentProgram> {
    let word = first_word(program).rsplit('/').next()?;
    let word = if matches!(program, AgentProgram::Acp(_)) { word.split('-').next()? } else { word };
    VENDORS.into_iter().find(|vendor| executable(vendor) == word)
}

pub fn install_hint(program: &AgentProgram) -> Option<&'static str> {
    Some(match program {
        AgentProgram::Claude => "npm install -g @anthropic-ai/claude-code",
        AgentProgram::Codex => "npm install -g @openai/codex",
        AgentProgram::Qwen => "npm install -g @qwen-code/qwen-code",
        AgentProgram::Gemini => "npm install -g @google/gemini-cli",
        AgentProgram::OpenCode => "npm install -g opencode-ai",
        AgentProgram::Acp(_) | AgentProgram::Command(_) => return None,
    })
}

/// The command that goes on with a conversation interactively, in its worktree.
pub fn takeover(program: &AgentProgram, session: &str) -> Option<Vec<String>> {
    let flag = match program {
        AgentProgram::Claude | AgentProgram::Qwen | AgentProgram::Gemini => "--resume",
        AgentProgram::Codex => "resume",
        AgentProgram::OpenCode => "--session",
        AgentProgram::Acp(_) | AgentProgram::Command(_) => return None,
    };
    Some([executable(program), flag, session].map(str::to_owned).to_vec())
}

pub(super) fn folder(
    environment: &BTreeMap<String, String>,
    variable: &str,
    home: &Path,
    usual: &str,
) -> PathBuf {
    let named = environment.get(variable).filter(|path| !path.is_empty());
    home.join(named.map_or(usual, |path| path.strip_prefix("~/").unwrap_or(path)))
}

pub fn needs(program: &AgentProgram, home: &Path, environment: &BTreeMap<String, String>) -> Needs {
    let folder = |variable, usual| folder(environment, variable, home, usual);
    let (state, variables, hosts) = match vendor(program) {
        Some(AgentProgram::Claude) => (
            vec![
                folder("CLAUDE_CONFIG_DIR", ".claude"),
                folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            ],
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_BASE_URL",
            "api.anthropic.com platform.claude.com console.anthropic.com claude.ai",
        ),
        Some(AgentProgram::Codex) => (
            vec![folder("CODEX_HOME", ".codex")],
            "OPENAI_API_KEY CODEX_API_KEY OPENAI_BASE_URL",
            "api.openai.com auth.openai.com chatgpt.com",
        ),
        Some(AgentProgram::Qwen) => (
            vec![folder("QWEN_HOME", ".qwen"), folder("QWEN_RUNTIME_DIR", ".qwen")],
            "OPENAI_API_KEY DASHSCOPE_API_KEY BAILIAN_CODING_PLAN_API_KEY OPENAI_BASE_URL",
            "dashscope.aliyuncs.com dashscope-intl.aliyuncs.com coding.dashscope.aliyuncs.com \
             coding-intl.dashscope.aliyuncs.com chat.qwen.ai portal.qwen.ai",
        ),
        Some(AgentProgram::Gemini) => (
            vec![folder("GEMINI_CLI_HOME", "").join(".gemini")],
            "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL",
            "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com \
             www.googleapis.com aiplatform.googleapis.com",
        ),
        Some(AgentProgram::OpenCode) => (
            [
                folder("XDG_CONFIG_HOME", ".config"),
                folder("XDG_DATA_HOME", ".local/share"),
                folder("XDG_STATE_HOME", ".local/state"),
                folder("XDG_CACHE_HOME", ".cache"),
            ]
            .map(|base| base.join("opencode"))
            .to_vec(),
            "OPENCODE_API_KEY ANTHROPIC_API_KEY OPENAI_API_KEY OPENROUTER_API_KEY DEEPSEEK_API_KEY \
             GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY OPENCODE_CONFIG_CONTENT",
            "opencode.ai models.dev api.anthropic.com api.openai.com openrouter.ai api.deepseek.com \
             generativelanguage.googleapis.com",
        ),
        _ => return Needs::default(),
    };
    let words = |text: &str| text.split(' ').map(str::to_owned).collect();
    let mut needs = Needs { state, variables: words(variables), hosts: words(hosts) };

    // Another provider is named in a variable or in the program's settings, with its key's variable.
    let files = ["settings.json", "config.toml", ".env", "opencode.json", "opencode.jsonc"];
    let mut settings = files.map(|file| read_settings(&needs.state[0].join(file))).join("\n");
    for (variable, value) in environment.iter().filter(|(variable, _)| needs.variables.contains(variable)) {
        settings += &format!("\n{variable}={value}");
    }
    needs.hosts.extend(captured(
        r#"(?i)base_?url["']?\s*[:=]\s*["']?https?://(?:[^/\s"'@]*@)?([^/\s"'?#]+)"#,
        &settings,
    ));
    needs
        .variables
        .extend(captured(r#"(?:env_?[kK]ey["']?\s*[:=]\s*["']|"apiKey"\s*:\s*"\{env:)(\w+)"#, &settings));
    needs.state.dedup();
    for list in [&mut needs.hosts, &mut needs.variables] {
        list.sort();
        list.dedup();
    }
    needs
}

fn captured(pattern: &str, text: &str) -> Vec<String> {
    let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
    pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str().to_owned())).collect()
}

/// The limits of this role that its program cannot enforce or report.
pub fn unenforced(role: &RoleConfig) -> Vec<Phrase> {
    let Some(program) = role.program() else { return Vec::new() };
    let name = name(&program);
    let lacks = |tool| role.tools.as_ref().is_some_and(|tools| !tools.contains(&tool));
    let (has_list, has_cap) = (role.tools.is_some(), role.max_tokens_per_task().is_some());
    let mut limits = Vec::new();
    let mut note = |applies: bool, limit: Phrase| limits.extend(applies.then_some(limit));
    match program {
        AgentProgram::Command(_) => {
            note(
                has_list,
                phrase!(
                    "`tools` cannot limit the command {name}; only the sandbox does",
                    "`tools` 无法限制命令 {name}，只有沙箱能限制它"
                ),
            );
            note(
                has_cap,
                phrase!(
                    "the token cap holds only if {name} prints usage events",
                    "只有 {name} 输出用量事件时，token 上限才生效"
                ),
            );
        }
        AgentProgram::Acp(_) => {
            note(
                has_list,
                phrase!(
                    "`tools` holds only for the calls that {name} asks permission for",
                    "`tools` 只对 {name} 请求许可的调用生效"
                ),
            );
            note(
                has_cap,
                phrase!(
                    "{name} may report tokens late or never, so the token cap may not stop it",
                    "{name} 可能很晚才报告或不报告 token，上限未必能让它停下"
                ),
            );
        }
        AgentProgram::Codex => note(
            lacks(Tool::Shell) || lacks(Tool::FileWrite),
            phrase!(
                "{name} reads through its shell, so `tools` cannot limit its commands or edits; only the sandbox does",
                "{name} 通过 shell 读取文件，`tools` 无法限制它的命令和编辑，只有沙箱能限制"
            ),
        ),
        _ => note(
            lacks(Tool::FileWrite) && !lacks(Tool::Shell),
            phrase!(
                "with `shell`, {name} can write files although it lacks `file-write`",
                "有了 `shell`，{name} 即使没有 `file-write` 也能写文件"
            ),
        ),
    }
    limits
}

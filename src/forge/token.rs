//! Finds the forge's token, and keeps it from every other program.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};

use super::address::RepositoryAddress;
use crate::config::ForgeKind;
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::{own_program, secrets};

pub const TOKEN_VARIABLE: &str = "HELMROOM_FORGE_TOKEN";
/// Holds the ID of the process that started itself again, and the pipe in which its token waits.
const PIPE_VARIABLE: &str = "HELMROOM_FORGE_PIPE";
/// A pipe takes this much on every system without a reader.
const LONGEST_TOKEN: usize = 4096;
/// `gh` would print these in place of its own login, and agents may have been given them.
const SHARED_TOKENS: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
/// A locked keyring can make a program wait for ever.
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(15);

static GIVEN: OnceLock<String> = OnceLock::new();

/// It has neither `Debug` nor `Display`, so that it cannot be printed by accident.
pub struct Token(String);

impl Token {
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_token = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        is_token.then(|| {
            secrets::remember(TOKEN_VARIABLE, text);
            Self(text.to_owned())
        })
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// Moves the token from this process's environment into its memory, so that no child can inherit it.
///
/// A process cannot safely change its own environment. So it starts again without the variable, and reads the
/// token from a pipe. This has to be the first thing that it does.
pub fn take_token_from_environment() -> Result<()> {
    let taken = match std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty()) {
        Some(token) => restart_without(token.as_encoded_bytes()),
        None => own_pipe().map_or(Ok(()), read_pipe),
    };
    taken.map_err(|error| {
        Error::failed(phrase!(
            "cannot keep {TOKEN_VARIABLE} from other programs: {error}",
            "无法向其他程序隐藏 {TOKEN_VARIABLE}：{error}"
        ))
        .hint(phrase!("Run helmroom without that variable.", "请去掉该变量后再运行 helmroom。"))
    })
}

fn restart_without(token: &[u8]) -> io::Result<()> {
    if token.len() > LONGEST_TOKEN {
        return Err(io::ErrorKind::ArgumentListTooLong.into());
    }
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(token)?;
    fcntl_setfd(&reader, FdFlags::empty())?;
    let mut arguments = std::env::args_os();
    let mut command = Command::new(own_program::path()?);
    command.arg0(arguments.next().unwrap_or_default()).args(arguments).env_remove(TOKEN_VARIABLE);
    Err(command.env(PIPE_VARIABLE, format!("{} {}", std::process::id(), reader.as_raw_fd())).exec())
}

/// Children inherit the variable too, so it counts only in the process that it names.
fn own_pipe() -> Option<RawFd> {
    let value = std::env::var(PIPE_VARIABLE).ok()?;
    value.strip_prefix(&format!("{} ", std::process::id()))?.parse().ok()
}

fn read_pipe(pipe: RawFd) -> io::Result<()> {
    let token = match std::fs::read(format!("/dev/fd/{pipe}")) {
        // A process in another namespace can have the same ID, but does not have the pipe.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        read => String::from_utf8_lossy(&read?).trim().to_owned(),
    };
    secrets::remember(TOKEN_VARIABLE, &token);
    GIVEN.get_or_init(|| token);
    Ok(nix::unistd::close(pipe)?)
}

/// Gives the token to another helmroom that acts for the PM. That one takes it out of its environment in turn.
pub fn pass_token_to(helmroom: &mut Command) {
    helmroom.envs(GIVEN.get().map(|token| (TOKEN_VARIABLE, token)));
}

pub fn find(address: &RepositoryAddress) -> Result<Token> {
    let (scheme, host) = address.origin();
    let (token, program) = match (GIVEN.get(), address.kind) {
        (Some(given), _) => {
            return Token::new(given).ok_or_else(|| {
                Error::failed(phrase!(
                    "{TOKEN_VARIABLE} does not hold a token",
                    "{TOKEN_VARIABLE} 的值不是令牌"
                ))
            });
        }
        (None, ForgeKind::Github) => (ask("gh", &["auth", "token", "--hostname", host], ""), "gh auth login"),
        (None, ForgeKind::Gitea | ForgeKind::Forgejo) => {
            let answer =
                ask("tea", &["login", "helper", "get"], &format!("protocol={scheme}\nhost={host}\n\n"));
            let password = |answer: String| {
                Some(answer.lines().find_map(|line| line.strip_prefix("password="))?.to_owned())
            };
            (answer.and_then(password), "tea login add")
        }
    };
    token.as_deref().and_then(Token::new).ok_or_else(|| {
        Error::failed(phrase!("there is no token for {host}", "没有用于 {host} 的令牌")).hint(phrase!(
            "Set {TOKEN_VARIABLE}, or run `{program}`.",
            "请设置 {TOKEN_VARIABLE}，或运行 `{program}`。"
        ))
    })
}

/// Returns what a forge's own program prints, if it is installed and succeeds.
fn ask(program: &str, arguments: &[&str], input: &str) -> Option<String> {
    let mut command = Command::new(which::which_global(program).ok().filter(|path| path.is_absolute())?);
    command
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    for name in SHARED_TOKENS {
        command.env_remove(name);
    }
    let mut child = command.spawn().or_log("ask the forge's program for a token")?;
    // The write fails if the program ends early, and its exit status then says so.
    let _ = child.stdin.take()?.write_all(input.as_bytes());
    let (mut stdout, (sender, printed)) = (child.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let mut text = String::new();
        sender.send(stdout.read_to_string(&mut text).map(|_| text))
    });
    let text = printed.recv_timeout(PROGRAM_TIMEOUT).or_log("wait for the forge's program");
    if text.is_none() {
        child.kill().or_log("end the forge's program");
    }
    child.wait().or_log("wait for the forge's program").filter(|status| status.success())?;
    text?.or_log("read the forge's token")
}

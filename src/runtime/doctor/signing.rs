//! Whether commits can be signed with nobody there to type a passphrase.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Diagnosis, Health};
use crate::config::expand_path;
use crate::error::{Error, Result};
use crate::git::{Repository, load_key_hint};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::runtime::subprocess::wait_within;

const SUBJECT: &str = "signing";
/// An SSH agent that is locked, or forwarded over a dead connection, may never answer.
const TIMEOUT: Duration = Duration::from_secs(5);

pub fn examine(repository: &Repository) -> Option<Diagnosis> {
    if !repository.signs_commits() {
        return None;
    }
    let uses_ssh_keygen = repository.setting("gpg.format").as_deref() == Some("ssh")
        && repository.setting("gpg.ssh.program").is_none();
    Some(match repository.setting("user.signingKey").filter(|_| uses_ssh_keygen) {
        Some(key) => Diagnosis::of(SUBJECT, ssh_key(&key, &repository.root)),
        // Only a signature would tell, and making one runs a configured program or wakes a hardware key.
        None => Diagnosis::new(
            SUBJECT,
            Health::Ok,
            phrase!(
                "commits are signed; `doctor --run` tries whether the key needs a passphrase",
                "提交会被签名；`doctor --run` 可检验密钥是否需要口令"
            ),
        ),
    })
}

/// `key` is the path of a private or a public key, or the text of a public one.
fn ssh_key(key: &str, root: &Path) -> Result<Phrase> {
    let in_agent = phrase!("the signing key is in the SSH agent", "签名密钥已在 SSH 代理中");
    let has_second_word = |listing: Option<String>, line: &str| {
        line.split(' ').nth(1).zip(listing).is_some_and(|(word, listing)| listing.contains(word))
    };
    let locked = |cause| Err(Error::failed(cause).hint(load_key_hint()));
    if key.starts_with("key::") || key.starts_with("ssh-") {
        if has_second_word(output_of("ssh-add", &["-L"]), key) {
            return Ok(in_agent);
        }
        return locked(phrase!("the signing key is not in the SSH agent", "签名密钥不在 SSH 代理中"));
    }
    let path = expand_path(key, root).to_string_lossy().into_owned();
    if !Path::new(&path).exists() {
        return Err(Error::failed(phrase!(
            "the signing key {path} does not exist",
            "签名密钥 {path} 不存在"
        ))
        .hint(phrase!("Correct `git config user.signingKey`.", "请修改 `git config user.signingKey`。")));
    }
    let fingerprint = output_of("ssh-keygen", &["-l", "-f", &path]).unwrap_or_default();
    if has_second_word(output_of("ssh-add", &["-l"]), &fingerprint) {
        return Ok(in_agent);
    }
    let private = path.strip_suffix(".pub").unwrap_or(&path);
    if output_of("ssh-keygen", &["-y", "-P", "", "-f", private]).is_some() {
        return Ok(phrase!("{private} signs without a passphrase", "{private} 无需口令即可签名"));
    }
    locked(phrase!(
        "the signing key {private} is not in the SSH agent, and cannot be read without a passphrase",
        "签名密钥 {private} 不在 SSH 代理中，且没有口令就无法读取"
    ))
}

/// Returns `None` unless the program succeeds.
fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().or_log(&format!("start {program}"))?;
    wait_within(&mut child, TIMEOUT);
    let output = child.wait_with_output().or_log(&format!("read from {program}"))?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

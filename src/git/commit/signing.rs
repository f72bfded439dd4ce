//! Makes a commit that is signed where git's configuration says so. Nobody can be asked for a passphrase.

use std::io::IsTerminal;

use super::Deadline;
use crate::error::Result;
use crate::git::{Git, ObjectId};
use crate::phrase::{Phrase, phrase};

/// Runs `git commit-tree`, which has all of its other arguments.
pub fn commit_tree(git: Git, signs: bool, deadline: &Deadline) -> Result<ObjectId> {
    let mut command = git.args(signs.then_some("-S")).into_command();
    // GnuPG's prompt would otherwise take a terminal that the control room is drawing on.
    if !std::io::stdin().is_terminal() {
        command.env_remove("GPG_TTY");
    }
    let printed = deadline.run("git commit-tree", command);
    Ok(printed.map_err(|error| if signs { error.hint(load_key_hint()) } else { error })?.trim().into())
}

pub fn load_key_hint() -> Phrase {
    phrase!(
        "helmroom cannot ask for a signing key's passphrase. Load the key into its agent: `ssh-add KEY`, or for GnuPG `echo | gpg --clearsign`.",
        "helmroom 无法询问签名密钥的口令。请先把密钥载入代理：`ssh-add 密钥`，GnuPG 则用 `echo | gpg --clearsign`。"
    )
}

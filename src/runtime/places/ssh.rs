//! One host, reached by the user's own `ssh` with the user's own configuration.

use std::process::Command;

use super::{Delay, PlaceId, PlaceProvider, PlaceRequest, Started};
use crate::config::SshHost;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::runtime::RunHandle;

/// These come before the user's configuration, and so override it.
const OPTIONS: [&str; 14] = [
    "BatchMode=yes",
    // The far side is not trusted, so it gets no way back to this machine and none of its logins.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "Tunnel=no",
    "GSSAPIDelegateCredentials=no",
    // The stream carries helmroom's bytes alone, and unchanged.
    "RequestTTY=no",
    "EscapeChar=none",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    // A shared connection of the user's is used, but none is made, since ending one run would cut the others.
    "ControlMaster=no",
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
];

pub struct Ssh<'a>(pub &'a SshHost);

impl PlaceProvider for Ssh<'_> {
    fn program(&self) -> &'static str {
        "ssh"
    }

    fn keeps_files(&self) -> bool {
        true
    }

    fn start(
        &self,
        _: &PlaceId,
        request: &PlaceRequest,
        _: &RunHandle,
        _: &mut dyn FnMut(Delay),
    ) -> Result<Started> {
        Ok(Started {
            address: self.0.as_str().to_owned(),
            location: request.runs_on.to_string(),
            deadline: None,
        })
    }

    fn command(&self, host: &str, argv: &[&str]) -> Result<Command> {
        let mut command = Command::new(self.program());
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option])).args(["--", host, &shell_line(argv)?]);
        // The `ssh` that reaches a jump host does not inherit `BatchMode`.
        command.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        Ok(command)
    }

    /// Nothing was made on the host, and helmroom there ends with its stream.
    fn remove(&self, _: &PlaceId) -> Result<()> {
        Ok(())
    }
}

/// The host gives the line to the user's shell, which is to expand only the `~/` of the program's path.
fn shell_line(argv: &[&str]) -> Result<String> {
    let in_home = argv.first().and_then(|program| program.strip_prefix("~/"));
    let words = in_home.into_iter().chain(argv.iter().copied().skip(in_home.iter().len()));
    let line = shlex::try_join(words).map_err(|error| {
        Error::failed(phrase!("cannot give ssh the command: {error}", "无法把命令交给 ssh：{error}"))
            .caused_by(error)
    })?;
    Ok(if in_home.is_some() { format!("~/{line}") } else { line })
}

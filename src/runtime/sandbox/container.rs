//! Builds the command line for Docker and Podman.

use std::path::{Path, PathBuf};

use super::mounts::{Kind, Mount};
use super::text;
use crate::config::{Network, Sandbox};

pub struct Container<'a> {
    pub name: &'a str,
    pub sandbox: &'a Sandbox,
    pub folder: &'a Path,
    /// This is the path of helmroom itself.
    pub program: &'a Path,
    pub home: Option<PathBuf>,
    /// These are the IDs of the user and of the group.
    pub user: (u32, u32),
    pub has_terminal: bool,
}

/// Returns the arguments that go before the command. They name `variables` without their values, since any
/// user can read a command line.
pub fn arguments(engine: &str, container: &Container, mounts: &[Mount], variables: &[String]) -> Vec<String> {
    let Container { name, sandbox, folder, program, home, user: (user, group), has_terminal } = container;
    let fixed = "run --rm --interactive --init --cap-drop=ALL --security-opt=no-new-privileges --entrypoint=";
    let mut argv: Vec<String> = [engine].into_iter().chain(fixed.split(' ')).map(str::to_owned).collect();
    argv.extend([format!("--name={name}"), format!("--workdir={}", folder.display())]);
    argv.push(if engine == "podman" {
        "--userns=keep-id".to_owned()
    } else {
        format!("--user={user}:{group}")
    });
    if *has_terminal {
        argv.push("--tty".to_owned());
    }
    if sandbox.network != Network::On {
        argv.push("--network=none".to_owned());
    }
    if let Some(size) = sandbox.memory {
        argv.extend([format!("--memory={size}"), format!("--memory-swap={size}")]);
    }
    argv.extend(sandbox.cpus.map(|cpus| format!("--cpus={cpus}")));
    argv.extend(home.iter().map(|home| format!("--env=HOME={}", home.display())));
    argv.extend(variables.iter().map(|name| format!("--env={name}")));
    let on_path = Mount { at: "/usr/local/bin/helmroom".into(), kind: Kind::Read(program.to_path_buf()) };
    // These engines refuse two mounts at one place, where bubblewrap takes the last.
    let is_last = |&(at, mount): &(usize, &Mount)| !mounts[at + 1..].iter().any(|later| later.at == mount.at);
    argv.extend(
        mounts.iter().enumerate().filter(is_last).map(|(_, mount)| mount).chain([&on_path]).map(option),
    );
    argv.extend(sandbox.image.clone());
    argv
}

fn option(Mount { at, kind }: &Mount) -> String {
    // The value is a row of CSV.
    let field = |key: &str, path: &Path| format!("\"{key}={}\"", text(path).replace('"', "\"\""));
    let target = field("target", at);
    match kind {
        Kind::Scratch => format!("--tmpfs={}:exec,mode=1777", at.display()),
        Kind::Sealed => format!("--mount=type=tmpfs,{target},tmpfs-mode=0555"),
        Kind::Read(source) => format!("--mount=type=bind,{},{target},readonly", field("source", source)),
        Kind::Write(source) => format!("--mount=type=bind,{},{target}", field("source", source)),
    }
}

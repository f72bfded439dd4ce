//! Builds the command line for Docker and Podman.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use super::mounts::{Kind, Mount};
use super::text;
use crate::config::{Network, Sandbox};
use crate::logging::LogFailure;
use crate::runtime::subprocess::wait_within;

/// SELinux would deny every mount, and relabelling would change the user's own files.
const FIXED: &str = "run --rm --interactive --init --cap-drop=ALL --security-opt=no-new-privileges \
                     --security-opt=label=disable --entrypoint=";
const INFO_TIMEOUT: Duration = Duration::from_secs(15);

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
    let mut argv: Vec<String> =
        [engine].into_iter().chain(FIXED.split_whitespace()).map(str::to_owned).collect();
    argv.extend([format!("--name={name}"), format!("--workdir={}", folder.display())]);
    argv.push(match (engine, (engine == "podman" && *user != 0) || is_rootless(engine)) {
        ("podman", true) => "--userns=keep-id".to_owned(),
        // Rootless Docker maps its root to the user, and any other ID to one that cannot write the worktree.
        (_, true) => "--user=0:0".to_owned(),
        (_, false) => format!("--user={user}:{group}"),
    });
    if engine == "podman" {
        // Podman would pass on the user's proxy, with its password, whatever `network` says.
        argv.push("--http-proxy=false".to_owned());
    }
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
    let mounts = with_writable_parents(mounts);
    // These engines refuse two mounts at one place, where bubblewrap takes the last.
    let is_last = |&(at, mount): &(usize, &Mount)| !mounts[at + 1..].iter().any(|later| later.at == mount.at);
    argv.extend(
        mounts
            .iter()
            .enumerate()
            .filter(is_last)
            .map(|(_, mount)| mount)
            .chain([&on_path])
            .map(|mount| option(engine, mount)),
    );
    argv.extend(sandbox.image.clone());
    argv
}

/// Asks the engine, once, whether it runs without root. If it does not say, its default is assumed.
fn is_rootless(engine: &str) -> bool {
    static ANSWERS: [OnceLock<String>; 2] = [OnceLock::new(), OnceLock::new()];
    let is_podman = engine == "podman";
    let ask = || {
        let format = if is_podman { "{{.Host.Security.Rootless}}" } else { "{{.SecurityOptions}}" };
        let mut command = Command::new(super::environment::locate(engine));
        command.args(["info", "--format", format]).stdin(Stdio::null()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        wait_within(&mut child, INFO_TIMEOUT);
        child.wait_with_output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let answer = ANSWERS[usize::from(is_podman)]
        .get_or_init(|| ask().or_log("ask whether the container engine is rootless").unwrap_or_default());
    if is_podman { answer.trim() != "false" } else { answer.contains("rootless") }
}

/// Makes each folder between a scratch mount and a mount in it a scratch mount too. An engine creates such
/// a folder, `~/.config` for one, as root, so that the run could not write there.
fn with_writable_parents(sorted: &[Mount]) -> Vec<Mount> {
    let mut mounts: Vec<Mount> = Vec::new();
    for mount in sorted {
        let above = mounts.iter().filter(|earlier| mount.at.starts_with(&earlier.at));
        let nearest = above.max_by_key(|earlier| earlier.at.components().count());
        if let Some(scratch) = nearest.filter(|nearest| nearest.kind == Kind::Scratch).cloned() {
            let is_between = |at: &&Path| at.starts_with(&scratch.at) && *at != scratch.at;
            let between = mount.at.ancestors().skip(1).take_while(is_between);
            // The option for a scratch mount cannot quote a colon.
            let between = between.filter(|at| !text(at).contains(':'));
            mounts.extend(between.map(|at| Mount { at: at.to_owned(), kind: Kind::Scratch }));
        }
        mounts.push(mount.clone());
    }
    mounts
}

fn option(engine: &str, Mount { at, kind }: &Mount) -> String {
    // Podman would fill a tmpfs with a copy of what it covers, such as the git directory.
    let empty = if engine == "podman" { ",notmpcopyup" } else { "" };
    // The value is a row of CSV.
    let field = |key: &str, path: &Path| format!("\"{key}={}\"", text(path).replace('"', "\"\""));
    let target = field("target", at);
    match kind {
        Kind::Scratch => format!("--tmpfs={}:exec,mode=1777{empty}", at.display()),
        Kind::Sealed => format!("--mount=type=tmpfs,{target},tmpfs-mode=0555{empty}"),
        Kind::Read(source) => format!("--mount=type=bind,{},{target},readonly", field("source", source)),
        Kind::Write(source) => format!("--mount=type=bind,{},{target}", field("source", source)),
    }
}

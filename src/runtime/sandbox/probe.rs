//! Finds the engine that works here, and the limits that it cannot enforce.

use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::bwrap;
use super::obstacle::Obstacle;
use crate::config::{Engine, Network, Sandbox};
use crate::error::{Error, Result};
use crate::phrase::{Phrase, phrase, plural};
use crate::platform;
use crate::runtime::subprocess::wait_within;

/// A container engine whose daemon hangs would never answer.
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    /// The engine is never `Auto`, and is `None` where there is no sandbox.
    pub engine: Engine,
    /// Where there is no sandbox, the first note says so.
    pub notes: Vec<Phrase>,
    /// Says what would let a sandbox start, where `auto` found none.
    pub remedy: Option<Phrase>,
}

impl Probe {
    pub fn has_own_loopback(&self, sandbox: &Sandbox) -> bool {
        self.container().is_some() || (self.engine != Engine::None && sandbox.network != Network::On)
    }

    /// Returns the engine's program, if the engine runs containers.
    pub fn container(&self) -> Option<&'static str> {
        matches!(self.engine, Engine::Docker | Engine::Podman).then(|| program(self.engine))
    }
}

fn program(engine: Engine) -> &'static str {
    match engine {
        Engine::Docker => "docker",
        Engine::Podman => "podman",
        _ => "bwrap",
    }
}

/// An engine that was asked for by name and cannot start is an error.
pub fn probe(sandbox: &Sandbox) -> Result<Probe> {
    let (mut notes, mut failure) = (Vec::new(), None);
    let engine = match sandbox.engine {
        Engine::None => Engine::None,
        Engine::Auto => first_working(sandbox).unwrap_or_else(|error| {
            failure = Some(error);
            Engine::None
        }),
        named => check_engine(named, sandbox).map(|()| named)?,
    };
    if engine == Engine::None {
        notes.push(no_sandbox_note(failure.as_ref()));
        if sandbox.network != Network::On {
            notes.push(phrase!(
                "the network limit is not enforced without a sandbox",
                "没有沙箱时，网络限制不会生效"
            ));
        }
    }
    if matches!(engine, Engine::None | Engine::Bwrap) {
        if sandbox.memory.is_some() {
            notes.push(phrase!(
                "the memory limit is checked ten times a second, and a shorter peak can pass it",
                "内存上限每秒检查十次，更短暂的峰值可能不被发现"
            ));
        }
        notes.extend(sandbox.cpus.map(cpu_note));
    }
    Ok(Probe { engine, notes, remedy: failure.and_then(|error| error.hint.clone()) })
}

/// The error is bubblewrap's, which needs no more than to be installed.
fn first_working(sandbox: &Sandbox) -> Result<Engine> {
    let Err(failure) = check_engine(Engine::Bwrap, sandbox) else { return Ok(Engine::Bwrap) };
    let works = |&engine: &Engine| {
        check_engine(engine, sandbox).inspect_err(|error| tracing::debug!("{error}")).is_ok()
    };
    // A container is given this program, and can run it only if both are Linux.
    [Engine::Docker, Engine::Podman]
        .into_iter()
        .filter(|_| platform::HAS_NAMESPACES)
        .find(works)
        .ok_or(failure)
}

/// `failure` is why `auto` found no engine.
fn no_sandbox_note(failure: Option<&Error>) -> Phrase {
    match failure.map(|error| &error.cause) {
        _ if platform::AGENT_SANDBOXES_ALWAYS_WORK => phrase!(
            "no sandbox on macOS: Codex keeps its own, and other agents, `setup` and `check` can do all that you can",
            "macOS 上没有沙箱：Codex 保留它自己的沙箱，其他智能体以及 `setup`、`check` 拥有与你相同的权限"
        ),
        None => phrase!("no sandbox: agents can do all that you can", "未使用沙箱：智能体拥有与你相同的权限"),
        Some(Phrase { english, chinese }) => phrase!(
            "no sandbox works here, so agents can do all that you can ({english})",
            "本机没有可用的沙箱，智能体拥有与你相同的权限（{chinese}）"
        ),
    }
}

pub fn whole_cores(cpus: f64) -> usize {
    (cpus.ceil() as usize).max(1)
}

fn cpu_note(cpus: f64) -> Phrase {
    let cores = whole_cores(cpus);
    if !platform::CAN_PIN_CORES {
        return phrase!("the CPU limit is not enforced on this system", "此系统上 CPU 限制不会生效");
    }
    phrase!(
        "the CPU limit of {cpus} is not enforced as a quota: the run is pinned to {cores} core{}",
        "CPU 上限 {cpus} 不按配额执行：运行被绑定到 {cores} 个核心{:.0}",
        plural(cores)
    )
}

fn check_engine(engine: Engine, sandbox: &Sandbox) -> Result<()> {
    static WORKING: Mutex<Vec<Engine>> = Mutex::new(Vec::new());
    let name = program(engine);
    if engine != Engine::Bwrap && sandbox.image.is_none() {
        return Err(Error::failed(phrase!("the sandbox {name} needs an image", "沙箱 {name} 需要镜像"))
            .hint(phrase!(
                "Write `sandbox: {{engine: {name}, image: NAME}}`, with an image that has git and the agent.",
                "请写成 `sandbox: {{engine: {name}, image: 镜像名}}`，镜像中须有 git 和智能体程序。"
            )));
    }
    let working = || WORKING.lock().unwrap_or_else(PoisonError::into_inner);
    if working().contains(&engine) {
        return Ok(());
    }
    let arguments = if engine == Engine::Bwrap { bwrap::trial() } else { vec!["info".to_owned()] };
    let Err(why) = run_briefly(name, &arguments) else {
        working().push(engine);
        return Ok(());
    };
    let fix = match engine {
        Engine::Bwrap => Obstacle::behind(&why).remedy(),
        _ => phrase!(
            "Install and start it so that `{name} info` works, or change `sandbox:` in helmroom.yaml.",
            "请安装并启动它，使 `{name} info` 能够运行，或修改 helmroom.yaml 中的 `sandbox:`。"
        ),
    };
    Err(Error::failed(phrase!("the sandbox {name} cannot start: {why}", "沙箱 {name} 无法启动：{why}"))
        .hint(fix)
        .caused_by(why))
}

/// Runs a program within the timeout. An error holds what the program or the system said.
fn run_briefly(program: &str, arguments: &[String]) -> std::io::Result<()> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    wait_within(&mut child, TIMEOUT);
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let why = said.lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
    if output.status.success() { Ok(()) } else { Err(std::io::Error::other(why)) }
}

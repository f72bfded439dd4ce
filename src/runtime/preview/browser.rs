//! Has a headless Chromium picture one page of a preview, in a sandbox like the preview's.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use super::Address;
use crate::board::TaskId;
use crate::config::{CommandLine, Config, Engine, Network, PagePath};
use crate::error::{Error, Result};
use crate::files::is_program;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::runtime::check::{launch_of, stopped};
use crate::runtime::streams::{OutputTail, ProcessStreams, StreamEvent};
use crate::runtime::{RunHandle, process, sandbox};

/// Names the browser's program, where it is not on `PATH`.
const VARIABLE: &str = "HELMROOM_CHROMIUM";
const NAMES: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"];
const MAC_APPLICATIONS: [&str; 3] = ["Google Chrome", "Chromium", "Microsoft Edge"];
/// A page gets 5 s of its own time for its scripts, and is pictured as it is after 20 s.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-extensions --disable-dev-shm-usage --password-store=basic \
    --use-mock-keychain --hide-scrollbars --window-size=1280,800 --force-device-scale-factor=1 \
    --virtual-time-budget=5000 --timeout=20000";
const TIMEOUT: Duration = Duration::from_mins(2);
const LARGEST_PICTURE: u64 = 16 << 20;
const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Returns the program on this machine.
pub fn find() -> Result<PathBuf> {
    let found = match std::env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
        Some(named) => which::which(named).ok(),
        None => {
            let on_path =
                NAMES.iter().filter_map(|name| which::which(name).ok().filter(|path| path.is_absolute()));
            let applications =
                MAC_APPLICATIONS.map(|name| format!("/Applications/{name}.app/Contents/MacOS/{name}").into());
            on_path.chain(applications).find(|path| is_program(path))
        }
    };
    found.ok_or_else(|| {
        Error::failed(phrase!("no Chromium or Chrome was found", "没有找到 Chromium 或 Chrome")).hint(
            phrase!(
                "Install one on PATH, name it in {VARIABLE}, or remove `screenshots`.",
                "请安装到 PATH 中，或在 {VARIABLE} 中指定，或删去 `screenshots`。"
            ),
        )
    })
}

pub struct Browser(Vec<String>);

impl Browser {
    pub fn of(config: &Config) -> Result<Self> {
        let probe = sandbox::probe(&config.sandbox_of_checks())?;
        let mut argv = if probe.container().is_some() {
            let script = format!(
                r#"for name in {}; do command -v $name >/dev/null && exec $name "$@"; done; echo "the image has no chromium"; exit 127"#,
                NAMES.join(" ")
            );
            vec!["sh".to_owned(), "-c".to_owned(), script, "chromium".to_owned()]
        } else {
            vec![find()?.to_string_lossy().into_owned()]
        };
        argv.extend(FLAGS.split_whitespace().map(str::to_owned));
        // Chromium's own sandbox refuses root, and needs privileges that helmroom's sandbox has dropped.
        if probe.engine != Engine::None || rustix::process::geteuid().is_root() {
            argv.push("--no-sandbox".to_owned());
        }
        Ok(Self(argv))
    }

    pub fn describe(&self) -> Phrase {
        match self.0.first().filter(|program| Path::new(program).is_absolute()) {
            Some(program) => Phrase::verbatim(program),
            None => phrase!("the sandbox's image has to have Chromium", "沙箱的镜像中需要有 Chromium"),
        }
    }
}

pub struct Visit<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub task: &'a TaskId,
    pub handle: &'a RunHandle,
    pub browser: &'a Browser,
    pub address: Address,
}

impl Visit<'_> {
    /// Returns the page as a PNG.
    pub fn picture(&self, page: &PagePath) -> Result<Vec<u8>> {
        let path = page.encoded();
        // Chromium would picture an error page without a word.
        match self.address.status_of(path.split('#').next().unwrap_or_default()) {
            Ok(..400) => {}
            Ok(status) => {
                return Err(Error::failed(phrase!("the page answers {status}", "页面返回 {status}")));
            }
            Err(error) => {
                return Err(
                    Error::failed(phrase!("the page gives no answer", "页面没有响应")).caused_by(error)
                );
            }
        }
        let folder = self.project.store.pictures(self.task).create_scratch()?;
        let file = folder.join("page.png");
        let own = [
            format!("--user-data-dir={}", folder.join("profile").display()),
            format!("--screenshot={}", file.display()),
            format!("{}{path}", self.address),
        ];
        let last_line = self.run([&self.browser.0[..], &own].concat(), &folder)?;
        read_png(&file).ok_or_else(|| {
            Error::failed(phrase!(
                "Chromium left no picture: {last_line}",
                "Chromium 没有生成截图：{last_line}"
            ))
        })
    }

    /// Returns the last line of output, once none of the browser's processes is left.
    fn run(&self, argv: Vec<String>, folder: &Path) -> Result<String> {
        let mut launch = launch_of(&self.snapshot.config, &CommandLine::Argv(argv), folder);
        launch.task = Some(self.task.clone());
        launch.hosts = vec![format!("localhost:{}", self.address.port)];
        if launch.sandbox.network == Network::Off {
            launch.sandbox.network = Network::Hosts(Vec::new());
            launch.argv.push("--no-proxy-server".to_owned());
        }
        launch.env = ["XDG_CONFIG_HOME", "XDG_CACHE_HOME"]
            .map(|name| (name.to_owned(), folder.display().to_string()))
            .into();
        let mut streams =
            ProcessStreams::start(process::launch(self.project, self.snapshot, launch)?, self.handle);
        streams.close_input();
        let (mut tail, started) = (OutputTail::default(), Instant::now());
        loop {
            match streams.next() {
                StreamEvent::Stdout(line) | StreamEvent::Stderr(line) => tail.push(&line),
                StreamEvent::Tick if started.elapsed() > TIMEOUT => streams.kill(),
                StreamEvent::Tick => {}
                StreamEvent::Exited(_) if started.elapsed() > TIMEOUT => {
                    return Err(Error::failed(phrase!(
                        "Chromium did not finish in time",
                        "Chromium 未按时完成"
                    )));
                }
                StreamEvent::Exited(exit) if exit.was_stopped && !exit.was_killed => return Err(stopped()),
                StreamEvent::Exited(_) => return Ok(tail.last().unwrap_or_default().to_owned()),
            }
        }
    }
}

/// The sandbox wrote the file, so it may be a link to one that the sandbox hides, a pipe, or endless.
fn read_png(path: &Path) -> Option<Vec<u8>> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path).ok()?;
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_PICTURE)?;
    let mut png = Vec::new();
    file.take(LARGEST_PICTURE).read_to_end(&mut png).ok()?;
    png.starts_with(PNG_SIGNATURE).then_some(png)
}

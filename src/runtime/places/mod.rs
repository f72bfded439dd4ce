//! Places on other machines, in which helmroom can be started for one run.
//!
//! A back end only starts a place, gives the command that reaches it, and removes it. What goes over that
//! command's input and output is not its concern.

mod nomad;
mod ssh;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::config::{Backend, RunsOn, Sandbox};
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::runtime::RunHandle;
use crate::store::CloneId;
use crate::store::places::PlaceRecord;

/// Says what a place is wanted for.
pub struct PlaceRequest<'a> {
    pub runs_on: &'a RunsOn,
    /// A few words for whoever looks at the scheduler, such as the role and the task.
    pub label: &'a str,
    /// A scheduler reserves this sandbox's memory and CPUs.
    pub sandbox: &'a Sandbox,
    /// The work takes at most this long, with its `setup` and its checks.
    pub time_limit: Duration,
}

/// Tells one place from all others, of this clone and of any other.
struct PlaceId<'a> {
    clone: CloneId,
    name: &'a str,
}

struct Started {
    /// The back end finds the place again by this.
    address: String,
    location: String,
    deadline: Option<Instant>,
}

/// Says why a place has not started yet.
#[derive(Clone, PartialEq)]
enum Delay {
    /// No machine has been found for it.
    Queued(Phrase),
    /// Its machine is preparing it, as by fetching an image.
    Starting(Phrase),
}

trait PlaceProvider {
    /// Names the program on this machine through which the back end works.
    fn program(&self) -> &'static str;

    fn keeps_files(&self) -> bool;

    /// Returns once a command can be run in the place.
    fn start(
        &self,
        id: &PlaceId,
        request: &PlaceRequest,
        handle: &RunHandle,
        on_delay: &mut dyn FnMut(Delay),
    ) -> Result<Started>;

    /// Returns a command whose input, output and exit status are those of `argv` in the place.
    fn command(&self, address: &str, argv: &[&str]) -> Result<Command>;

    /// Succeeds too if there is no such place.
    fn remove(&self, id: &PlaceId) -> Result<()>;
}

fn provider(runs_on: &RunsOn) -> Box<dyn PlaceProvider + '_> {
    match &runs_on.backend {
        Backend::Ssh(host) => Box::new(ssh::Ssh(host)),
        Backend::Nomad(settings) => Box::new(nomad::Nomad(settings)),
    }
}

/// A place that has started. Dropping it removes it.
pub struct RemotePlace {
    started: Started,
    guard: RemovalGuard,
}

/// Removes a place when it is dropped, however far its start has come.
struct RemovalGuard {
    clone: CloneId,
    record: PlaceRecord<RunsOn>,
}

impl RemovalGuard {
    fn id(&self) -> PlaceId<'_> {
        PlaceId { clone: self.clone, name: self.record.name() }
    }
}

impl Drop for RemovalGuard {
    /// A place that cannot be removed now keeps its record, and so is a leftover.
    fn drop(&mut self) {
        if provider(&self.record.content).remove(&self.id()).or_log("remove a run's place").is_some() {
            self.record.discard();
        }
    }
}

impl RemotePlace {
    /// Waits for as long as the place is queued, and calls `on_queued` whenever the reason changes. Cancelling
    /// `handle` ends the wait with `ErrorKind::Stopped`. An ssh host is first contacted by `connect`.
    pub fn start(
        project: &Project,
        request: &PlaceRequest,
        handle: &RunHandle,
        on_queued: &mut dyn FnMut(Phrase),
    ) -> Result<Self> {
        Self::start_reporting(project, request, handle, &mut |(Delay::Queued(why) | Delay::Starting(why))| {
            on_queued(why)
        })
    }

    /// Fails with the reason if the scheduler has no room for the place now.
    pub fn start_unless_queued(project: &Project, request: &PlaceRequest) -> Result<Self> {
        let (handle, mut reason) = (RunHandle::default(), None);
        let started = Self::start_reporting(project, request, &handle, &mut |delay| {
            if let Delay::Queued(Phrase { english, chinese }) = delay {
                reason = Some(phrase!("a run would be queued: {english}", "运行将会排队：{chinese}"));
                handle.cancel();
            }
        });
        started.map_err(|error| reason.map_or(error, Error::failed))
    }

    fn start_reporting(
        project: &Project,
        request: &PlaceRequest,
        handle: &RunHandle,
        on_delay: &mut dyn FnMut(Delay),
    ) -> Result<Self> {
        find_program(request.runs_on)?;
        let clone = project.store.clone_key()?.identity.id;
        let guard = RemovalGuard { clone, record: project.store.record_place(request.runs_on.clone())? };
        let started = provider(request.runs_on).start(&guard.id(), request, handle, on_delay)?;
        Ok(Self { started, guard })
    }

    /// Says where the place is, as `ssh builder` or `nomad node-2`.
    pub fn location(&self) -> &str {
        &self.started.location
    }

    /// From this time on, the place lasts only for long enough to end a program and bring its work back.
    pub fn deadline(&self) -> Option<Instant> {
        self.started.deadline
    }

    /// Tells whether a later run finds the files that this one leaves. If not, they belong in the folder in
    /// which helmroom is started there, which is removed with the place.
    pub fn keeps_files(&self) -> bool {
        provider(&self.guard.record.content).keeps_files()
    }

    /// Starts helmroom there with these arguments, which hold no secret. All three of the child's streams are
    /// pipes. Its standard error also says why a place could not be reached. The caller ends it and waits for it.
    pub fn connect(&self, args: &[&str]) -> Result<Child> {
        let runs_on = &self.guard.record.content;
        let provider = provider(runs_on);
        let mut command = provider.command(&self.started.address, &[&[&*runs_on.helmroom], args].concat())?;
        // Ctrl-C in the supervisor's terminal must not cut the link over which the run is to be stopped.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().map_err(|error| cannot_start(provider.program(), error))
    }
}

/// Returns the path of the program on this machine that reaches the place.
pub fn find_program(runs_on: &RunsOn) -> Result<std::path::PathBuf> {
    let name = provider(runs_on).program();
    which::which(name).map_err(|error| {
        Error::failed(phrase!("the program {name} was not found", "找不到程序 {name}"))
            .hint(phrase!("`runs_on` needs it on this machine.", "`runs_on` 需要本机装有它。"))
            .caused_by(error)
    })
}

/// Removes the places of this clone whose process has died, and returns what kept any from being removed.
pub fn remove_leftovers(project: &Project) -> Result<()> {
    let (mut outcome, mut failed) = (Ok(()), Vec::new());
    for record in project.store.abandoned_places::<RunsOn>() {
        // A cluster that does not answer would hold the supervisor up once for each of its jobs.
        if failed.contains(&record.content.backend) {
            continue;
        }
        let id = PlaceId { clone: project.store.clone_key()?.identity.id, name: record.name() };
        match provider(&record.content).remove(&id) {
            Ok(()) => record.discard(),
            Err(error) => {
                failed.push(record.content.backend.clone());
                outcome = Err(error.hint(phrase!(
                    "A job of an earlier run may be left. helmroom tries again to remove it when the team next starts.",
                    "先前运行的作业可能仍在。下次启动团队时会再次尝试移除它。"
                )));
            }
        }
    }
    outcome
}

fn cannot_start(program: &str, error: std::io::Error) -> Error {
    Error::failed(phrase!("cannot start {program}: {error}", "无法启动 {program}：{error}")).caused_by(error)
}

//! The near side of a link: a [`Site`] whose programs run in a place on another machine.

mod calls;
mod connection;
mod keys;
mod programs;
mod work;

use std::cell::{Cell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use self::calls::Calls;
use self::connection::{Connection, Received};
use self::programs::{FarAgent, FarCommand};
use self::work::WorkExchange;
use super::LinkLoss;
use super::messages::{Opening, Order, Report};
use crate::board::{RoleName, TaskId};
use crate::config::{RunsOn, Sandbox, Sendable};
use crate::error::{AboutFile, Error, ErrorKind, Result};
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::rules::INCLUDE_FILE;
use crate::runtime::check;
use crate::runtime::launch::{Access, ClosedPath};
use crate::runtime::places::{PlaceRequest, RemotePlace};
use crate::runtime::process::{self, StopFlags};
use crate::runtime::sandbox::{self, relay::CommandRelay};
use crate::runtime::site::{
    AgentOrder, CommandOrder, Prepared, RunningAgent, RunningCommand, Site, SiteContext, Started,
};
use crate::runtime::streams::TICK;
use crate::store::leases::LeaseHolder;

/// The far side answers an order within this time, even if a whole history has to be stored and checked out.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(30);
/// A place's time limit allows for `setup` and a check, and for each to be started once more.
const COMMANDS_PER_PLACE: u32 = 4;
const MOST_NOTES: usize = 10;

pub struct LinkRequest<'a> {
    pub runs_on: &'a RunsOn,
    /// A stop of this role ends the link's programs, as the team's stop does.
    pub role: Option<&'a RoleName>,
    /// A few words for whoever looks at a scheduler.
    pub label: String,
    pub sandbox: Sandbox,
    pub agent_time: Duration,
}

pub struct Link {
    // The stream is closed before its place is removed.
    connection: Connection,
    place: RemotePlace,
    runs_on: RunsOn,
    exchange: RefCell<WorkExchange>,
    /// Until an agent has started, whatever fails on the far side is that machine's fault.
    has_started_agent: Cell<bool>,
}

impl Link {
    pub fn open(
        context: SiteContext,
        request: &LinkRequest,
        on_queued: &mut dyn FnMut(Phrase),
    ) -> Result<Self> {
        let SiteContext { project, snapshot, worktree, handle } = context;
        let repository = &project.repository;
        let wanted = PlaceRequest {
            runs_on: request.runs_on,
            label: &request.label,
            sandbox: &request.sandbox,
            time_limit: request
                .agent_time
                .saturating_add(snapshot.config.check_timeout().saturating_mul(COMMANDS_PER_PLACE)),
        };
        let as_loss =
            |error: Error| if error.kind == ErrorKind::Failed { error.caused_by(LinkLoss) } else { error };
        process::check_running(&project.read_unlocked()?, request.role)?;
        let place = RemotePlace::start(project, &wanted, handle, on_queued).map_err(as_loss)?;
        let (child, location) = (place.connect(&["link"]).map_err(as_loss)?, place.location());
        let flags = StopFlags::of(repository, snapshot, request.role.cloned());
        let connection = Connection::start(child, location, repository.common_dir.clone(), handle, flags)
            .about(Path::new(location))?;
        connection.sender.send(&Order::Open(opening(context, place.keeps_files())?));
        let exchange = RefCell::new(WorkExchange::new(project, location, &[])?);
        let (runs_on, has_started_agent) = (request.runs_on.clone(), Cell::new(false));
        let link = Self { connection, place, runs_on, exchange, has_started_agent };
        let (commits, unreturned, pack) = link.answer(|Received { report, pack, .. }| match report {
            Report::Opened { commits, unreturned } => Ok((commits, unreturned, pack)),
            other => Err(Box::new(other)),
        })?;
        let mut exchange = WorkExchange::new(project, link.place.location(), &commits)?;
        if let Some(left) = unreturned {
            match exchange.recover(worktree, &left, pack) {
                Ok(()) => link.connection.sender.send(&Order::Taken),
                // The far side keeps that work in a ref of its own, and offering it again would change nothing.
                Err(error) if error.kind == ErrorKind::Refused => exchange.notes.push(error.cause.clone()),
                Err(error) => return Err(error),
            }
        }
        link.exchange.replace(exchange);
        Ok(link)
    }

    /// Waits for the report that `pick` takes. It hands any other back.
    fn answer<T>(&self, pick: impl Fn(Received) -> Result<T, Box<Report>>) -> Result<T> {
        let started = Instant::now();
        while started.elapsed() < ANSWER_TIMEOUT {
            match self.connection.receive(TICK)?.map(&pick) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(other)) => self.pass_over(*other)?,
                None => {}
            }
            // A program that may have started has to be followed to its end.
            if self.connection.is_stopped() && !self.connection.holds_lease() {
                return Err(check::stopped());
            }
        }
        Err(self.connection.refuse("no answer"))
    }

    /// Deals with a report that nobody waits for.
    fn pass_over(&self, report: Report) -> Result<()> {
        match report {
            Report::Failed(_) if self.connection.is_stopped() => Err(check::stopped()),
            Report::Failed(error) => {
                let (location, Phrase { english, chinese }) = (self.place.location(), &error.cause);
                let mut own =
                    Error::failed(phrase!("on {location}: {english}", "在 {location} 上：{chinese}"));
                if let Some(hint) = &error.hint {
                    own = own.hint(hint.clone());
                }
                Err(if self.has_started_agent.get() { own } else { own.caused_by(LinkLoss) })
            }
            // These can trail behind the end of an agent.
            Report::Told(_) | Report::Call { .. } | Report::CallInput(_) | Report::CallAbandoned(_) => Ok(()),
            _ => Err(self.connection.refuse("a message out of turn")),
        }
    }

    /// Brings the far side's worktree up to date, and returns whether it needs `setup`.
    fn mirror(&self, context: SiteContext) -> Result<bool> {
        let target = history::target_of(context.project, context.snapshot)?;
        self.exchange.borrow_mut().send(context.worktree, target, &self.connection.sender)?;
        self.answer(|received| match received.report {
            Report::Mirrored { needs_setup } => Ok(needs_setup),
            other => Err(Box::new(other)),
        })
    }

    /// Sends the order that starts a program, and returns the notes on its start.
    fn start(
        &self,
        context: SiteContext,
        role: Option<&RoleName>,
        task: Option<&TaskId>,
        order: &Order,
    ) -> Result<Vec<Phrase>> {
        let holder = LeaseHolder {
            role: role.cloned(),
            task: task.cloned(),
            worktree: context.worktree.path.clone(),
            location: self.place.location().to_owned(),
        };
        // `stop` sets its flag and then looks for leases, so a start takes its lease and then reads the flag.
        let lease = context.project.store.take_lease(&holder)?;
        if let Err(error) = context.project.read_unlocked().and_then(|now| process::check_running(&now, role))
        {
            lease.release();
            return Err(error);
        }
        self.connection.hold(lease);
        self.connection.sender.send(order);
        let theirs = self.answer(|received| match received.report {
            Report::Started(notes) => Ok(notes),
            other => Err(Box::new(other)),
        })?;
        let mut notes = std::mem::take(&mut self.exchange.borrow_mut().notes);
        notes.extend(theirs.into_iter().take(MOST_NOTES));
        Ok(notes)
    }

    fn send_included_files(
        &self,
        SiteContext { project, snapshot, worktree, .. }: SiteContext,
    ) -> Result<Vec<Phrase>> {
        let (files, mut notes) = worktree.files_to_include(project, snapshot)?;
        if self.runs_on.sends(Sendable::Worktreeinclude) {
            for path in files {
                let (mode, bytes) = worktree.read_for_inclusion(&path)?;
                self.connection.sender.send_with(&Order::Include { path, mode }, &bytes);
            }
        } else if !files.is_empty() {
            let location = self.place.location();
            notes.push(phrase!(
                "not sent to {location}, since `runs_on` does not say `send: [worktreeinclude]`: the files of {INCLUDE_FILE}",
                "`runs_on` 中没有 `send: [worktreeinclude]`，因此未发送到 {location}：{INCLUDE_FILE} 列出的文件"
            ));
        }
        Ok(notes)
    }
}

fn opening(
    SiteContext { project, snapshot, worktree, .. }: SiteContext,
    keeps_files: bool,
) -> Result<Opening> {
    let repository = &project.repository;
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // A copy of a clone has its key, and two machines can have the same path.
    let key = project.store.clone_key()?.identity.id.to_string();
    let hash =
        Sha256::new().chain_update(key).chain_update(repository.root.as_os_str().as_bytes()).finalize();
    let plain = project.name().chars().filter(char::is_ascii_alphanumeric).take(24).collect::<String>();
    let setting = |key: &str| Some((key.to_owned(), repository.setting(key)?));
    Ok(Opening {
        clone: format!("{plain}-{}", hex::encode(&hash[..6])).trim_start_matches('-').to_owned(),
        keeps_files,
        worktree: worktree.name(),
        worktrees: repository.linked_worktrees().iter().map(|(_, git_dir)| name_of(git_dir)).collect(),
        is_sha256: worktree.tip()?.as_str().len() == 64,
        git_settings: ["user.name", "user.email"].into_iter().filter_map(setting).collect(),
        caches: snapshot.config.caches().to_vec(),
    })
}

impl Site for Link {
    fn location(&self) -> Option<&str> {
        Some(self.place.location())
    }

    fn deadline(&self) -> Option<Instant> {
        self.place.deadline()
    }

    fn prepare(&self, context: SiteContext) -> Result<Prepared> {
        let needs_setup = self.mirror(context)?;
        Ok(Prepared { notes: self.send_included_files(context)?, needs_setup })
    }

    fn start_command(
        &self,
        context: SiteContext,
        mut order: CommandOrder,
    ) -> Result<Started<dyn RunningCommand + '_>> {
        self.mirror(context)?;
        if self.runs_on.sends(Sendable::Keys) {
            order.launch.env.extend(keys::of_command(&order.launch.sandbox));
        }
        let (role, task) = (order.launch.role.clone(), order.launch.task.clone());
        let notes = self.start(context, role.as_ref(), task.as_ref(), &Order::Command(Box::new(order)))?;
        Ok(Started { process: Box::new(FarCommand::on(self)), notes, view: None })
    }

    fn start_agent(
        &self,
        context: SiteContext,
        mut order: AgentOrder,
        _: &Path,
    ) -> Result<Started<dyn RunningAgent + '_>> {
        let SiteContext { project, snapshot, worktree, .. } = context;
        self.mirror(context)?;
        let settings = &mut order.settings;
        let mut withheld = None;
        if self.runs_on.sends(Sendable::Keys) {
            keys::add_to(settings);
        } else {
            withheld = keys::remove_from(settings, self.place.location());
        }
        let (role, task, access) = (settings.role.clone(), settings.task.clone(), settings.access);
        let closed = match access {
            Access::Role => sandbox::closed_to(project, snapshot, &role, task.as_ref(), worktree)?,
            _ => Vec::new(),
        };
        let closed = closed.iter().filter_map(|path| ClosedPath::within(worktree, path)).collect();
        let mut notes =
            self.start(context, Some(&role), task.as_ref(), &Order::Agent(Box::new(order), closed))?;
        self.has_started_agent.set(true);
        notes.extend(withheld);
        let relay = CommandRelay::on_board(project, snapshot, role, task, &worktree.path);
        let calls = Calls::new(relay, self.connection.sender.clone());
        let own = Some(worktree.clone()).filter(|own| access != Access::Scratch && !own.branch.is_empty());
        Ok(Started { process: Box::new(FarAgent::on(self, own, calls)), notes, view: None })
    }
}

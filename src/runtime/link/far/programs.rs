//! Runs one program on the far side, as a run on the PM's machine would, and reports what it does.

use std::os::unix::net::UnixListener;
use std::sync::Arc;

use super::returning::Returner;
use super::{FarSide, Mirrored, calls, out_of_turn};
use crate::error::{AboutFile, Result};
use crate::platform;
use crate::runtime::launch::{ClosedPath, FarLauncher, Launcher};
use crate::runtime::link::frames::PART;
use crate::runtime::link::messages::{Order, Report};
use crate::runtime::sandbox::{self, relay};
use crate::runtime::site::{
    AgentFolders, AgentNews, AgentOrder, AgentProcess, AgentSettings, CommandOrder, CommandProcess, Started,
};
use crate::runtime::streams::StreamEvent;
use crate::runtime::{check, doctor};

impl FarSide {
    fn launcher(&self) -> Result<FarLauncher> {
        let (worktree, caches) = (self.worktree()?.clone(), self.opening.caches.clone());
        Ok(FarLauncher { worktree, caches, closed: Vec::new(), socket: None })
    }

    /// Returns the next order that has come while a program runs.
    fn waiting_order(&mut self) -> Option<Order> {
        let received = self.orders.try_recv().ok()?;
        self.is_over |= received.is_none();
        Some(received?.order)
    }

    pub(super) fn run_command(&mut self, order: CommandOrder) -> Result<()> {
        let connection = self.connection.clone();
        connection.running(|| self.follow_command(order)).unwrap_or_else(|| Err(check::stopped()))
    }

    pub(super) fn run_agent(&mut self, order: AgentOrder, closed: Vec<ClosedPath>) -> Result<()> {
        let connection = self.connection.clone();
        connection.running(|| self.follow_agent(order, closed)).unwrap_or_else(|| Err(check::stopped()))
    }

    fn follow_command(&mut self, order: CommandOrder) -> Result<()> {
        let (far, sender) = (self.launcher()?, self.connection.sender.clone());
        let (project, handle) = (&self.folder.project, &self.connection.handle);
        let Started { mut process, notes, .. } =
            CommandProcess::start(project, Launcher::Far(&far), &far.worktree, order, handle)?;
        sender.send(&Report::Started(notes));
        loop {
            while let Some(order) = self.waiting_order() {
                if matches!(order, Order::Kill) {
                    process.kill();
                }
            }
            match process.next()? {
                StreamEvent::Stdout(mut line) | StreamEvent::Stderr(mut line) => {
                    line.truncate(line.floor_char_boundary(PART));
                    sender.send(&Report::Line(line));
                }
                StreamEvent::Tick => {}
                StreamEvent::Exited(exit) => {
                    sender.send(&Report::Exited(exit));
                    return Ok(());
                }
            }
        }
    }

    fn follow_agent(&mut self, mut order: AgentOrder, closed: Vec<ClosedPath>) -> Result<()> {
        let AgentSettings { program, sandbox: its_sandbox, env, .. } = &order.settings;
        doctor::check_installed(program, its_sandbox, env)?;
        let parent = std::env::temp_dir();
        let temporary = crate::temporary::private_folder(&parent, "link-").about(&parent)?;
        let (scratch, socket) = (temporary.path().join("scratch"), temporary.path().join("link"));
        std::fs::create_dir(&scratch).about(&scratch)?;
        let listener = platform::at_socket(&socket, |path| UnixListener::bind(path)).about(&socket)?;
        order.settings.env.insert(relay::LINK.to_owned(), socket.display().to_string());
        let far = FarLauncher { closed, socket: Some(socket), ..self.launcher()? };

        let (connection, sender) = (self.connection.clone(), self.connection.sender.clone());
        let Mirrored { original, state, target } = self.mirrored.as_ref().ok_or_else(out_of_turn)?;
        let repository = self.folder.repository();
        let work = Returner::start(repository, &far.worktree, original, state, target.as_ref(), &sender)?;
        let (work, folders) =
            (Arc::new(work), AgentFolders { worktree: &far.worktree.path, scratch: &scratch });
        let (project, server) = (&self.folder.project, AgentSettings::own_server(&[]));
        let Started { mut process, notes, .. } =
            AgentProcess::start(project, Launcher::Far(&far), folders, server, order, &connection.handle)?;
        sender.send(&Report::Started(notes));
        let (calling, sending, branch) = (work.clone(), work.clone(), far.worktree.branch.clone());
        sandbox::serve_each("link", listener, move |stream| calls::answer(stream, &connection, &calling));
        let keeps_files = self.opening.keeps_files;
        std::thread::spawn(move || sending.keep_sending(&branch, keeps_files));
        loop {
            while let Some(order) = self.waiting_order() {
                match order {
                    Order::Kill => process.kill(),
                    Order::Tell(text) => sender.send(&Report::Told(process.tell(&text))),
                    _ => {}
                }
            }
            match process.next()? {
                AgentNews::Tick => {}
                AgentNews::Ended(mut end) => {
                    end.exit.publish_error = end.exit.publish_error.or(work.finish().err());
                    sender.send(&Report::Agent(AgentNews::Ended(end)));
                    return Ok(());
                }
                news => sender.send(&Report::Agent(news)),
            }
        }
    }
}

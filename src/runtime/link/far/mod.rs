//! The far side of a link: it mirrors one worktree, and runs there what the near side orders.

mod calls;
mod connection;
mod folder;
mod programs;
mod returning;

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, mpsc};

use self::connection::{Connection, Received};
use self::folder::CloneFolder;
pub use self::folder::try_folder;
use super::messages::{Mirroring, Opening, Order, Report};
use super::packs;
use crate::error::{AboutFile, Error, Result};
use crate::git::ObjectId;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::runtime::check;
use crate::runtime::worktree::{Original, Waiting, WorkState, Worktree};

struct FarSide {
    connection: Arc<Connection>,
    orders: mpsc::Receiver<Option<Received>>,
    opening: Opening,
    folder: CloneFolder,
    mirror: Option<Worktree>,
    /// The near side has sent this last.
    mirrored: Option<Mirrored>,
    /// Set once `orders` has said that the link is gone.
    is_over: bool,
}

struct Mirrored {
    original: Original,
    state: WorkState,
    target: Option<ObjectId>,
}

fn out_of_turn() -> Error {
    Error::failed(phrase!("an order came out of turn", "收到了顺序不对的指令"))
}

/// Serves one link on standard input and output, until it ends.
pub fn serve() -> Result<()> {
    let (connection, orders) = Connection::start().about(Path::new("stdout"))?;
    let Ok(Some(Received { order: Order::Open(opening), .. })) = orders.recv() else { return Ok(()) };
    let folder = match CloneFolder::open(&opening) {
        Ok(folder) => folder,
        Err(error) => {
            connection.sender.send(&Report::Failed(error));
            // The near side closes the link once it has read why.
            orders.iter().find(Option::is_none);
            return Ok(());
        }
    };
    connection.spool_folder.get_or_init(|| folder.repository().common_dir.clone());
    let mut side =
        FarSide { connection, orders, opening, folder, mirror: None, mirrored: None, is_over: false };
    let mut outcome = side.open();
    loop {
        if let Err(error) = outcome {
            error.log("carrying out an order");
            side.connection.sender.send(&Report::Failed(error));
        }
        let next = if side.is_over { None } else { side.orders.recv().ok().flatten() };
        let Some(received) = next else { break };
        outcome = side.carry_out(received);
    }
    if let Some(scratch) = side.mirror.filter(|mirror| mirror.branch.is_empty() && side.mirrored.is_some()) {
        scratch.remove_mirror().or_log("remove a scratch mirror");
    }
    Ok(())
}

impl FarSide {
    fn open(&mut self) -> Result<()> {
        self.folder.remove_mirrors_besides(&self.opening.worktrees);
        let (repository, path) = (self.folder.repository(), self.folder.path_of(&self.opening.worktree));
        let mut unreturned = None;
        if let Some(found) = Worktree::find(repository, &path) {
            let mirror = self.occupy(&found.tip()?)?;
            unreturned = returning::offer(repository, &mirror, &self.connection.sender)?;
            self.mirror = Some(mirror);
        }
        self.connection.sender.send(&Report::Opened { commits: self.folder.commits()?, unreturned });
        Ok(())
    }

    /// Waits for the far side of an earlier link, which may not know yet that it is lost.
    fn occupy(&self, start: &ObjectId) -> Result<Worktree> {
        let go_on = || if self.connection.handle.is_cancelled() { Err(check::stopped()) } else { Ok(()) };
        let path = self.folder.path_of(&self.opening.worktree);
        Worktree::mirror(self.folder.repository(), &path, start, Waiting::Until(&go_on))
    }

    fn carry_out(&mut self, Received { order, payload, pack }: Received) -> Result<()> {
        match order {
            Order::Mirror(mirroring) => self.mirror(mirroring, pack, &payload),
            Order::Include { path, mode } => self.worktree()?.include_bytes(&path, mode, &payload),
            Order::Command(order) => self.run_command(*order),
            Order::Agent(order, closed) => self.run_agent(*order, closed),
            Order::Taken => self.worktree().map(returning::forget_outstanding_work),
            // These crossed the end of the program on their way.
            Order::Kill => Ok(()),
            Order::Tell(_) => {
                self.connection.sender.send(&Report::Told(false));
                Ok(())
            }
            _ => Err(out_of_turn()),
        }
    }

    fn worktree(&self) -> Result<&Worktree> {
        self.mirror.as_ref().ok_or_else(out_of_turn)
    }

    fn mirror(&mut self, mirroring: Mirroring, pack: Option<File>, conflicts: &[u8]) -> Result<()> {
        let Mirroring { original, state, target, shallow } = mirroring;
        self.folder.set_shallow(shallow.as_deref())?;
        packs::store_trusted(self.folder.repository(), pack.ok_or_else(out_of_turn)?)?;
        self.folder.set_target(target.as_ref())?;
        let state = WorkState::read(self.folder.repository(), &state)?;
        let mirror = match self.mirror.take() {
            // What an earlier build left in a scratch worktree could let a check pass.
            Some(used) if original.branch.is_empty() && self.mirrored.is_none() => {
                used.remove_mirror()?;
                self.occupy(&state.tip)?
            }
            Some(mirror) => mirror,
            None => self.occupy(&state.tip)?,
        };
        let mirror = self.mirror.insert(mirror.standing_for(original.clone()));
        // Work that was outstanding has been offered, and is in a ref here.
        returning::forget_outstanding_work(mirror);
        mirror.mirror_state(&state, conflicts)?;
        self.connection.sender.send(&Report::Mirrored { needs_setup: mirror.needs_setup() });
        self.mirrored = Some(Mirrored { original, state, target: target.map(|(_, tip)| tip) });
        Ok(())
    }
}

//! Pictures the pages that `screenshots` names: on the target, and with a task merged into it.

use super::browser::{Browser, Visit};
use super::copy::ThrowawayCopy;
use super::server::Server;
use crate::board::{State, Task};
use crate::config::{CommandLine, Config};
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::{Picture, PicturedPage, mask};
use crate::files;
use crate::git::ObjectId;
use crate::history::Work;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::runtime::RunHandle;
use crate::runtime::check::stopped;
use crate::store::pictures::PictureSet;
use crate::store::{self, StoreFolder};

/// Names the scratch worktrees whose pages are pictured.
const SCRATCH: &str = "pictures";

type Png = Vec<u8>;

pub struct Picturing<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub task: &'a Task,
    pub work: &'a Work,
    pub handle: &'a RunHandle,
}

/// Returns what pictures are taken with, or says what is missing.
pub fn requirements(config: &Config) -> Result<(&CommandLine, Browser)> {
    let preview = config.preview.as_ref().ok_or_else(|| {
        Error::failed(phrase!("`screenshots` needs a `preview`", "`screenshots` 需要先设置 `preview`")).hint(
            phrase!(
                "Set it to the command that serves the project on $PORT.",
                "请把它设为在 $PORT 上运行项目的命令。"
            ),
        )
    })?;
    Ok((preview, Browser::of(config)?))
}

impl Picturing<'_> {
    /// Stores the pictures, or why there are none. The caller holds the lock of the task's evidence.
    pub fn run(&self, commit: &ObjectId) -> Result<()> {
        let pages = self.unless_stopped(self.pages())?;
        self.project.store.pictures(&self.task.id).save(PictureSet { commit: commit.clone(), pages })
    }

    fn pages(&self) -> Result<Vec<PicturedPage<Png>>> {
        let (config, id) = (&self.snapshot.config, &self.task.id);
        let (preview, browser) = requirements(config)?;
        let copy = || ThrowawayCopy::of_target(self.project, self.snapshot, SCRATCH);
        let merged = copy()?;
        let adds_something = merged.merge(self.task, self.work)?;
        let after = self.picture_all(merged, preview, &browser)?;
        let before = if adds_something {
            self.unless_stopped(self.picture_all(copy()?, preview, &browser))?
        } else {
            Err(phrase!("the target has {id} already", "目标分支已包含 {id}"))
        };
        let before = before.unwrap_or_else(|why| vec![Err(why); after.len()]);
        let sides = config.screenshots().iter().cloned().zip(before.into_iter().zip(after));
        Ok(sides.map(|(page, (before, after))| PicturedPage { page, before, after }).collect())
    }

    fn picture_all(
        &self,
        copy: ThrowawayCopy,
        preview: &CommandLine,
        browser: &Browser,
    ) -> Result<Vec<Picture<Png>>> {
        let Self { project, snapshot, task, handle, .. } = *self;
        copy.set_up(&task.id, handle, &mut |_| {})?;
        let mut server = Server::preview(&copy, &task.id, preview, handle)?;
        server.await_answer()?;
        let visit = Visit { project, snapshot, task: &task.id, handle, browser, address: server.address() };
        let pages = snapshot.config.screenshots().iter();
        server
            .while_serving(handle, || pages.map(|page| self.unless_stopped(visit.picture(page))).collect())?
    }

    /// Turns any failure but a stop into the reason why a picture is missing.
    fn unless_stopped<T>(&self, outcome: Result<T>) -> Result<Result<T, Phrase>> {
        match outcome {
            _ if self.handle.is_cancelled() => Err(stopped()),
            Err(error) if error.kind == ErrorKind::Stopped => Err(error),
            outcome => {
                Ok(outcome.map_err(|error| Phrase::from_fn(|language| mask(&error.describe(language)))))
            }
        }
    }
}

/// Removes the pictures of the tasks that await no decision and no merge, and returns the room that they took.
pub fn clean(project: &Project, snapshot: &Snapshot, is_dry_run: bool) -> u64 {
    let is_needed = |task: &&Task| {
        task.state.is_handed_in()
            || task.state == State::Approved
            || project.store.evidence(&task.id).is_being_gathered()
    };
    let needed: Vec<_> = snapshot
        .board
        .tasks
        .iter()
        .filter(is_needed)
        .map(|task| project.store.pictures(&task.id).0)
        .collect();
    let mut bytes = 0;
    for folder in files::entries(&project.store.subfolder(StoreFolder::Pictures)) {
        if !needed.contains(&folder) {
            bytes += files::disk_use(&folder);
            if !is_dry_run {
                store::discard(&folder);
            }
        }
    }
    bytes
}

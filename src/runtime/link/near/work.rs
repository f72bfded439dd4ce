//! Sends the worktree's state to the far side, and takes in what comes back.

use std::fs::File;

use crate::commit_id;
use crate::error::{Error, Result};
use crate::files;
use crate::git::ObjectId;
use crate::history::Target;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::running::{Notice, RunFact};
use crate::runtime::link::frames::Sender;
use crate::runtime::link::messages::{Mirroring, Order, Unreturned};
use crate::runtime::link::packs::{self, Known};
use crate::runtime::worktree::{WorkState, Worktree, unpack_untrusted};
use crate::write;

const MOST_COMMITS_NAMED: usize = 1000;

pub struct WorkExchange {
    project: Project,
    location: String,
    known: Known,
    /// The worktree here was last made to hold this, or was sent as this.
    agreed: Option<WorkState>,
    /// These have yet to be shown to the PM.
    pub notes: Vec<Phrase>,
}

fn is_well_formed(id: &ObjectId) -> bool {
    commit_id::is_whole(id.as_str())
}

impl WorkExchange {
    /// `commits` are those that the far side says it has.
    pub fn new(project: &Project, location: &str, commits: &[ObjectId]) -> Result<Self> {
        let named = commits.iter().filter(|id| is_well_formed(id)).take(MOST_COMMITS_NAMED);
        let named: String = named.map(|id| format!("{id}\n")).collect();
        let listing = ["rev-list", "--no-walk", "--ignore-missing", "--stdin"];
        let shared = if named.is_empty() {
            String::new()
        } else {
            project.repository.git().variable("GIT_NO_LAZY_FETCH", "1").args(listing).input(named).text()?
        };
        let known = Known { commits: shared.lines().map(ObjectId::from).collect(), state: None };
        let (project, location) = (project.clone(), location.to_owned());
        Ok(Self { project, location, known, agreed: None, notes: Vec::new() })
    }

    /// Has the far side mirror the worktree, and sends only the objects that it lacks.
    pub fn send(&mut self, worktree: &Worktree, target: Target, sender: &Sender<Order>) -> Result<()> {
        let state = worktree.state()?;
        self.check_can_be_sent(&state)?;
        let wanted: Vec<&ObjectId> = [&state.id].into_iter().chain(&target.tip).collect();
        packs::send(&self.project.repository, &wanted, &self.known, sender, &Order::Pack)?;
        self.known.commits.extend(target.tip.clone());
        self.known.state = Some(state.id.clone());
        let mirroring = Mirroring {
            original: worktree.as_original(),
            state: state.id.clone(),
            target: target.tip.map(|tip| (target.name, tip)),
            shallow: files::text_if_present(&self.project.repository.common_dir.join("shallow")),
        };
        sender.send_with(&Order::Mirror(mirroring), &worktree.conflict_entries()?);
        self.agreed = Some(state);
        Ok(())
    }

    /// The far side would get empty folders for submodules, and pointers for the files in Git LFS.
    fn check_can_be_sent(&self, state: &WorkState) -> Result<()> {
        let has = |text: &str, file: &str| {
            self.project
                .repository
                .git()
                .args(["grep", "-qF", text, state.id.as_str(), "--", file])
                .answer()
                .is_some()
        };
        let Phrase { english, chinese } = if has("[submodule", ".gitmodules") {
            phrase!("submodules", "子模块")
        } else if has("filter=lfs", ":(glob)**/.gitattributes") {
            phrase!("files in Git LFS", "Git LFS 文件")
        } else {
            return Ok(());
        };
        let location = &self.location;
        let cause = phrase!("{english} cannot be sent to {location}", "无法把{chinese}发送到 {location}");
        Err(Error::refused(cause)
            .hint(phrase!("Take `runs_on` out of helmroom.yaml.", "请从 helmroom.yaml 中去掉 `runs_on`。")))
    }

    /// Checks the objects and stores them. No ref moves.
    pub fn unpack(&mut self, id: &ObjectId, pack: Option<File>) -> Result<WorkState> {
        let location = &self.location;
        let refusal = |why: &str| {
            Error::refused(phrase!(
                "the work from {location} is refused: {why}",
                "来自 {location} 的工作被拒收：{why}"
            ))
        };
        let pack = pack.filter(|_| is_well_formed(id)).ok_or_else(|| refusal("no commit"))?;
        unpack_untrusted(&self.project.repository, pack, id, refusal)?;
        WorkState::read(&self.project.repository, id).inspect(|_| self.known.state = Some(id.clone()))
    }

    /// Makes the worktree hold the agent's work. If somebody has moved the branch here meanwhile, that stands.
    pub fn take(&mut self, worktree: &Worktree, theirs: WorkState) -> Result<()> {
        let own = worktree.state()?;
        let (agreed, branch) = (&self.agreed.clone().unwrap_or_else(|| own.clone()), &worktree.branch);
        if own.tip != agreed.tip {
            let saved = worktree.save_state(&theirs, &agreed.id)?;
            return Err(Error::refused(phrase!(
                "{branch} was moved while the agent worked on it; the agent's work is in {saved}",
                "agent 工作期间 {branch} 被改动过；它的工作保存在 {saved}"
            )));
        }
        if worktree.would_overwrite(agreed, &theirs, &own)? {
            let saved = worktree.save_state(&own, &own.id)?;
            self.tell_of_saved(worktree, phrase!(
                "the agent changed files that were also edited in the worktree on this machine; those edits are in {saved}",
                "agent 改动的文件在本机的工作树中也被编辑过；那些编辑保存在 {saved}"
            ));
        }
        worktree.change_state(agreed, &theirs)?;
        self.agreed = Some(theirs);
        Ok(())
    }

    /// Nobody would look for saved work that only a run's log names, so the inbox says it too.
    fn tell_of_saved(&mut self, worktree: &Worktree, note: Phrase) {
        let (name, Phrase { english, chinese }) = (worktree.name(), &note);
        let text = phrase!("{name}: {english}", "{name}：{chinese}");
        let notice = Notice::new(format!("saved: {english}"), text);
        write::read_consistent(&self.project)
            .and_then(|now| write::observe(&self.project, &now, RunFact::Notice(notice)))
            .or_log("tell the PM of saved work");
        self.notes.push(note);
    }

    /// Takes up what an agent had done when its link was lost. If the work here has gone on since, it is only saved.
    pub fn recover(&mut self, worktree: &Worktree, left: &Unreturned, pack: Option<File>) -> Result<()> {
        let (theirs, own) = (self.unpack(&left.state, pack)?, worktree.state()?);
        let location = self.location.clone();
        if theirs == own {
            return Ok(());
        }
        if left.earlier.contains(&own.id) && !worktree.branch.is_empty() {
            self.take(worktree, theirs)?;
            self.notes.push(phrase!(
                "the work that was left on {location} has been recovered",
                "已找回留在 {location} 上的工作"
            ));
        } else if !worktree.has_same_files(&own, &theirs)? {
            let saved = worktree.save_state(&theirs, &theirs.id)?;
            self.tell_of_saved(worktree, phrase!(
                "the task has gone on without the work that was left on {location}, which is now in {saved}",
                "任务已在缺少 {location} 上遗留工作的情况下继续；那些工作现保存在 {saved}"
            ));
        }
        Ok(())
    }
}

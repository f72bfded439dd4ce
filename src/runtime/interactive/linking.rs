//! Links roles to terminals: by `attach`, by `exec --here`, or by a hook's first report.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::foreground::{Foreground, hook_caller};
use super::tmux;
use super::watcher::{ensure_watcher, start_watcher};
use crate::board::{RepoPath, RoleName};
use crate::config::Vendor;
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform::{self, ProcessId};
use crate::project::{Project, Snapshot};
use crate::rules::activity::{Activity, ReportedActivity};
use crate::runtime::process::is_own_ancestor;
use crate::store::Store;
use crate::store::terminals::{HookReport, Link, LinkOrigin, Pane, Status, TerminalFile};

/// `attach` waits this long for the first look at the pane.
const FIRST_STATUS: Duration = Duration::from_secs(3);

/// A running pane, as the PM is offered it.
#[derive(Clone, Debug, PartialEq)]
pub struct PaneChoice {
    pub id: String,
    /// This is the pane's place as tmux writes it, such as `work:1.2`.
    pub place: String,
    pub program: String,
    pub is_agent: bool,
    pub folder: PathBuf,
    pub linked_to: Option<RoleName>,
}

fn choice(snapshot: &Snapshot, facts: tmux::PaneFacts) -> PaneChoice {
    let vendor = Foreground::of(&facts.pane).vendor();
    PaneChoice {
        linked_to: link_of(snapshot, &facts.pane).map(|link| link.role.clone()),
        id: facts.pane.id,
        place: facts.place,
        program: vendor.map_or(facts.command, |vendor| vendor.key().to_owned()),
        is_agent: vendor.is_some(),
        folder: facts.folder,
    }
}

fn link_of<'a>(snapshot: &'a Snapshot, pane: &Pane) -> Option<&'a Link> {
    snapshot.terminals.iter().map(|terminal| &terminal.link).find(|link| link.pane.as_ref() == Some(pane))
}

/// Lists the panes other than this process's own, those with agent programs first.
pub fn panes(snapshot: &Snapshot) -> Result<Vec<PaneChoice>> {
    let others = tmux::panes()?.into_iter().filter(|facts| !is_own_ancestor(&facts.pane.process));
    let mut choices: Vec<PaneChoice> = others.map(|facts| choice(snapshot, facts)).collect();
    choices.sort_by_key(|choice| !choice.is_agent);
    Ok(choices)
}

fn link(role: &RoleName, pane: Option<Pane>, origin: LinkOrigin, program: Option<ProcessId>) -> Link {
    Link { role: role.clone(), pane, origin, program, board: None, boot: platform::boot_id() }
}

/// Links the role to the pane, in place of any other role. Returns the pane as it was before.
pub fn attach(project: &Project, snapshot: &Snapshot, role: &RoleName, target: &str) -> Result<PaneChoice> {
    let facts = tmux::find(target).map_err(|error| {
        error.hint(phrase!(
            "`helmroom attach {role}` lists the panes. Outside tmux, those are the default server's.",
            "`helmroom attach {role}` 可列出窗格；在 tmux 之外列出的是默认服务器的窗格。"
        ))
    })?;
    let own = snapshot.terminal(role).map(|terminal| &terminal.link);
    let in_pane = link_of(snapshot, &facts.pane);
    if own.is_some() && own == in_pane {
        ensure_watcher(&project.repository, role)?;
        return Ok(choice(snapshot, facts));
    }
    if let Some(Link { role, .. }) =
        own.into_iter().chain(in_pane).find(|link| link.origin == LinkOrigin::Launched)
    {
        return Err(Error::refused(phrase!(
            "{role} runs in a terminal that helmroom started",
            "{role} 正在 helmroom 启动的终端中运行"
        ))
        .hint(phrase!("Quit that program first.", "请先退出那个程序。")));
    }
    if let Some(other) = in_pane {
        detach(project, &other.role)?;
    }
    let attached = link(role, Some(facts.pane.clone()), LinkOrigin::Attached, None);
    open(project, attached, snapshot.board.location.path.clone())?;
    let (files, started) = (project.store.terminal(role), Instant::now());
    while !files.path(TerminalFile::Status).exists() && started.elapsed() < FIRST_STATUS {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(choice(snapshot, facts))
}

fn open(project: &Project, link: Link, board: RepoPath) -> Result<()> {
    project.store.terminal(&link.role).relink(Some(&Link { board: Some(board), ..link.clone() }))?;
    start_watcher(&project.repository, &link.role)
}

/// The program in the pane goes on as it was.
pub fn detach(project: &Project, role: &RoleName) -> Result<()> {
    let files = project.store.terminal(role);
    // Nothing can confirm a stop any more.
    files.remove(TerminalFile::Interrupt);
    files.relink(None)
}

/// A program that was started from tmux, such as an editor with a terminal of its own, inherits the variable too.
fn own_pane() -> Option<Pane> {
    let facts = tmux::find(&std::env::var("TMUX_PANE").ok()?).or_log("find this process's pane")?;
    is_own_ancestor(&facts.pane.process).then_some(facts.pane)
}

/// Links the role to this process's terminal, until this process ends. An agent of the role that already runs
/// elsewhere keeps its link.
pub fn link_launched(project: &Project, role: &RoleName) -> Result<()> {
    let (snapshot, pane) = (project.read_unlocked()?, own_pane());
    let is_in_use = |terminal: &crate::store::terminals::Terminal| {
        terminal.link.program.is_some() || (terminal.link.pane != pane && !terminal.status.is_at_shell)
    };
    if snapshot.terminal(role).is_some_and(is_in_use) {
        return Ok(());
    }
    if let Some(other) = pane.as_ref().and_then(|pane| link_of(&snapshot, pane)) {
        detach(project, &other.role)?;
    }
    let launched = link(role, pane, LinkOrigin::Launched, ProcessId::of(std::process::id()));
    open(project, launched, snapshot.board.location.path.clone())
}

/// Records what a hook says, and links its terminal if the role has none.
///
/// [`Activity::Waiting`] is for a dialog that takes the keys, into which nothing may be typed. A turn that ends in
/// a question is [`Activity::Idle`] with that question as `detail`: it shows as waiting, and takes messages.
pub fn report(
    repository: &Repository,
    role: &RoleName,
    vendor: Vendor,
    activity: Activity,
    detail: Option<String>,
) -> Result<()> {
    let (files, program) = (Store::of(repository).terminal(role), hook_caller());
    match files.open_link() {
        Some(link) => {
            let root = link.program.or(link.pane.map(|pane| pane.process));
            // A second program under the same name says nothing of the linked one.
            if !root.is_some_and(|root| is_own_ancestor(&root)) {
                return Ok(());
            }
        }
        None if program.is_some() => {
            files.relink(Some(&link(role, own_pane(), LinkOrigin::Hook, program.clone())))?
        }
        None => return Ok(()),
    }
    let reported = ReportedActivity { activity, at: Timestamp::now(), detail };
    let (shown, vendor) = (reported.shown_activity(), vendor.key().to_owned());
    files.save(
        TerminalFile::Report,
        &HookReport { reported: reported.clone(), vendor: vendor.clone(), program },
    )?;
    // The watcher would take a moment to pass it on.
    let known: Status = files.load(TerminalFile::Status).unwrap_or_default();
    if known.activity != shown || !known.has_hooks {
        let lines = reported.lines();
        let status = Status {
            activity: shown,
            since: reported.at,
            lines,
            vendor: Some(vendor),
            has_hooks: true,
            ..Status::default()
        };
        files.save(TerminalFile::Status, &status)?;
    }
    ensure_watcher(repository, role)
}

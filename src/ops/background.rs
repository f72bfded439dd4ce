//! Long work, such as a plan or a merge, is done by a helmroom of its own, so that quitting a front
//! end cuts none of it short. The command goes there as JSON, and its result comes back as JSON.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::{EditorCopy, Landed, Landing, PreviewNews};
use crate::board::{RepoPath, RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::project::Project;
use crate::runtime::doctor::Diagnosis;
use crate::runtime::process;
use crate::store::{self, StoreFile, StoreFolder};
use crate::temporary;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BackgroundCommand {
    Start,
    /// Starts the supervisor although another clone runs the team.
    TakeTeamOver,
    End,
    Commit,
    Sync,
    /// Syncs only if helmroom may do so by itself, and gives no yes to anything.
    SyncUnasked,
    Plan(String),
    /// The text is the label that the issues must have.
    Import(Option<String>),
    Merge(Vec<TaskId>),
    /// The text is the PM's reason.
    RollBack(TaskId, Option<String>),
    Rehearse,
    /// The texts are the commands of criteria that the PM says yes to.
    Gather(TaskId, Vec<String>),
    Restart(RoleName),
    TakeOver(RoleName, Option<TaskId>),
    /// Opens a shell in a throwaway copy of the task.
    Try(TaskId),
    /// Runs the editor on the copy, and applies the edit.
    Edit(EditorCopy),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub summary: Phrase,
    pub warnings: Vec<Phrase>,
    pub drafts: Vec<TaskId>,
    #[serde(default)]
    pub diagnoses: Vec<Diagnosis>,
}

impl Report {
    fn saying(summary: Phrase) -> Self {
        Self { summary, ..Self::default() }
    }
}

impl BackgroundCommand {
    pub fn name(&self) -> Phrase {
        match self {
            Self::Start => phrase!("Run the team", "启动团队"),
            Self::TakeTeamOver => phrase!("Take the team over", "接管团队"),
            Self::Sync | Self::SyncUnasked => phrase!("Sync", "同步"),
            Self::End => phrase!("Shut down the team", "让团队收工"),
            Self::Commit => phrase!("Commit the board", "提交任务板"),
            Self::Plan(text) => phrase!("Plan: {text}", "规划：{text}"),
            Self::Import(_) => phrase!("Import issues", "导入议题"),
            Self::Merge(tasks) => phrase!("Merge {}", "合并 {}", listed(tasks)),
            Self::RollBack(task, _) => phrase!("Roll back {task}", "回滚 {task}"),
            Self::Gather(task, _) => phrase!("Gather evidence on {task}", "收集 {task} 的证据"),
            Self::Rehearse => phrase!("Rehearse a run", "演练一次运行"),
            Self::Restart(role) => phrase!("Restart {role}", "重启 {role}"),
            Self::TakeOver(role, _) => phrase!("Take over from {role}", "接管 {role}"),
            Self::Try(task) => phrase!("Try {task}", "试用 {task}"),
            Self::Edit(copy) => phrase!("Edit {}", "编辑 {}", copy.file),
        }
    }

    fn execute(&self, project: &Project, caller: Option<&RoleName>, language: Language) -> Result<Report> {
        Ok(match self {
            // The supervisor publishes its cautions itself.
            Self::Start => super::run_detached(project, caller, language)
                .map(|_| Report::saying(phrase!("The team is running", "团队已启动")))?,
            Self::TakeTeamOver => {
                super::take_team_over(project, caller)?;
                Self::Start.execute(project, caller, language)?
            }
            Self::Sync => {
                let report = super::sync(project, caller)?;
                Report { warnings: report.notes().collect(), ..Report::saying(report.summary()) }
            }
            Self::SyncUnasked => super::syncing::sync_unasked(project).map(|()| Report::default())?,
            Self::End => super::end_supervisor(project, caller)
                .map(|_| Report::saying(phrase!("The team is shut down", "团队已收工")))?,
            Self::Commit => super::commit_waiting(project).map(|()| Report::default())?,
            Self::Plan(text) => {
                let drafts = super::plan(project, caller, text, || {})?.tasks;
                Report { drafts: drafts.into_iter().map(|task| task.id).collect(), ..Report::default() }
            }
            Self::Import(label) => {
                let receipt = super::import(project, caller, label.as_deref())?;
                // The control room shows a commit that has to wait.
                super::commit_before_exit(project, &receipt);
                Report::saying(receipt.summary)
            }
            Self::Merge(tasks) => merge(project, caller, tasks)?,
            Self::RollBack(task, reason) => {
                let rolled_back = super::roll_back(project, caller, task, reason.as_deref())?;
                Report { warnings: rolled_back.warnings, ..Report::saying(rolled_back.summary) }
            }
            Self::Gather(task, allowed) => super::gather_evidence(project, caller, task, allowed, &|_| {})
                .map(|_| {
                    Report::saying(phrase!("Gathered the evidence on {task}", "已收集 {task} 的证据"))
                })?,
            Self::Rehearse => {
                Report { diagnoses: super::rehearse(project, caller, &mut |_| {})?, ..Report::default() }
            }
            Self::Restart(role) => Report::saying(super::restart(project, caller, role)?.summary),
            Self::TakeOver(role, task) => {
                super::take_over(project, caller, role, task.as_ref()).map(|()| Report::default())?
            }
            Self::Try(task) => Report::saying(open_shell(project, caller, task, language)?),
            Self::Edit(copy) => Report::saying(super::editor::edit_here(project, caller, copy)?),
        })
    }
}

/// The control room has lent its terminal, so the news goes there.
fn open_shell(
    project: &Project,
    caller: Option<&RoleName>,
    task: &TaskId,
    language: Language,
) -> Result<Phrase> {
    let request = super::TryRequest { task, command: &[], lends_terminal: true };
    let mut print = |news| {
        let text = match news {
            PreviewNews::Output(lines) => lines.join("\n"),
            PreviewNews::Note(words) | PreviewNews::Caution(words) | PreviewNews::Delayed(words) => {
                printable::lines(words.get(language))
            }
            PreviewNews::Answers(address, _) => address.to_string(),
        };
        // A terminal that has closed ends the shell too.
        let _ = writeln!(io::stderr(), "{text}");
    };
    Ok(super::try_task(project, caller, &request, &super::cancelled_by_signals()?, &mut print)?
        .describe(task))
}

/// Of several tasks, those that did not land are the report's warnings.
fn merge(project: &Project, caller: Option<&RoleName>, tasks: &[TaskId]) -> Result<Report> {
    let report = super::merge(project, caller, tasks, &mut |_| {})?;
    let landings = report.landings.iter().filter(|landing| tasks.contains(&landing.task));
    let (landed, left): (Vec<_>, Vec<_>) = landings.partition(|landing| landing.outcome.is_success());
    if let [_] = tasks {
        if let Some(error) = report.interruption {
            return Err(error);
        }
        return match (landed.last(), left.last()) {
            (None, Some(Landing { outcome: Landed::Refused(error), .. })) => Err(error.clone()),
            (None, Some(landing)) => Err(Error::failed(landing.describe())),
            (landing, _) => Ok(Report::saying(landing.map(|landing| landing.describe()).unwrap_or_default())),
        };
    }
    let (count, all) = (landed.len(), tasks.len());
    let summary = if landed.iter().any(|landing| matches!(landing.outcome, Landed::PullRequest { .. })) {
        phrase!(
            "{count} of {all} tasks are merged or have a pull request",
            "{count} 个任务已合并或已有拉取请求，共 {all} 个"
        )
    } else {
        phrase!("Merged {count} of {all} tasks", "已合并 {count} 个任务，共 {all} 个")
    };
    let interruption = report.interruption.map(|error| error.cause.clone());
    let warnings = left.iter().map(|landing| landing.describe()).chain(interruption).collect();
    Ok(Report { warnings, ..Report::saying(summary) })
}

/// Executes a command in the process that was started for it, and writes its result to `answer`.
pub fn serve(
    project: &Project,
    caller: Option<&RoleName>,
    language: Language,
    command: &str,
    answer: &Path,
) -> Result<()> {
    let command: BackgroundCommand = serde_json::from_str(command).about(Path::new("background"))?;
    // A front end that is not this process's parent waits for the lock. It may have closed already.
    let _lock = File::open(answer).and_then(|file| file.lock().map(|()| file));
    let result = command.execute(project, caller, language);
    if let Err(error) = &result {
        error.log("a command of the control room");
    }
    // Once the front end has closed, only this process's own terminal can show a failure.
    if answer.exists() && temporary::has_live_writer(answer) {
        store::save(answer, &result)
    } else {
        result.map(drop)
    }
}

/// Starts the PM's background commands on one board.
#[derive(Clone)]
pub struct BackgroundCommands {
    pub project: Project,
    pub board: RepoPath,
    pub language: Language,
}

/// The file that a background command writes its result to.
pub struct PendingAnswer(TempPath);

impl PendingAnswer {
    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl BackgroundCommands {
    /// Runs the command without a terminal, and waits for its result.
    pub fn run(&self, command: &BackgroundCommand) -> Result<Report> {
        let (mut process, answer) = self.prepare(command)?;
        process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        self.finish(&answer, process.process_group(0).status())
    }

    /// Starts the command, and leaves its result to the log.
    pub fn start(&self, command: &BackgroundCommand) -> Result<()> {
        let (mut process, _) = self.prepare(command)?;
        process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = process.process_group(0).spawn().about(Path::new("helmroom"))?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }

    /// Returns the process, for a caller that gives it a terminal and then calls [`Self::finish`].
    pub fn prepare(&self, command: &BackgroundCommand) -> Result<(Command, PendingAnswer)> {
        let folder = self.project.store.create(StoreFolder::Answers)?;
        self.project.store.clear_abandoned_answers();
        let answer = temporary::write(&folder, b"", temporary::PRIVATE).about(&folder)?.into_temp_path();
        let mut process = process::as_pm(&self.project, &self.board, self.language)?;
        process.args(["background", "--"]).arg(serde_json::to_string(command).about(&answer)?).arg(&answer);
        Ok((process, PendingAnswer(answer)))
    }

    pub fn finish(&self, answer: &PendingAnswer, status: io::Result<ExitStatus>) -> Result<Report> {
        let status = status.about(Path::new("helmroom"))?;
        if status.success() {
            return store::load(&answer.0)?;
        }
        let log = self.project.store.file(StoreFile::Log);
        Err(Error::failed(phrase!("helmroom ended with {status}", "helmroom 异常结束：{status}"))
            .hint(phrase!("The log is {}", "日志在 {}", log.display())))
    }
}

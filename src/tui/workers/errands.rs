//! Long work, such as a plan or a merge, is done by a helmroom of its own, so that quitting cuts none of it short.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::Outlet;
use crate::board::RepoPath;
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::phrase::Phrase;
use crate::project::Project;
use crate::runtime::process;
use crate::store::journal::RunId;
use crate::tui::message::{Answer, BackgroundCommand, Message};

#[derive(Clone)]
pub struct Runner {
    pub(super) project: Project,
    pub(super) board: RepoPath,
    pub(super) language: Language,
    pub(super) outlet: Outlet,
}

impl Runner {
    pub fn start(&self, errand: BackgroundCommand) {
        let runner = self.clone();
        std::thread::spawn(move || {
            let outcome = runner.run(&errand);
            runner.outlet.send(Message::ErrandEnded(errand, outcome))
        });
    }

    pub fn fetch_brief(&self, run: RunId) {
        let runner = self.clone();
        std::thread::spawn(move || runner.outlet.send(Message::Brief(runner.project.journal().brief(&run))));
    }

    pub fn command(&self, arguments: &[String]) -> Result<Command> {
        let mut command = process::as_pm(&self.project, &self.board, self.language)?;
        command.args(arguments);
        Ok(command)
    }

    /// Its output goes to files, since a pipe would close with the control room.
    fn run(&self, errand: &BackgroundCommand) -> Result<Answer> {
        let temporary = std::env::temp_dir();
        let [mut output, mut errors] =
            [tempfile::tempfile().about(&temporary)?, tempfile::tempfile().about(&temporary)?];
        let mut command = self.command(&[vec!["--json".to_owned()], errand.arguments()].concat())?;
        if let BackgroundCommand::TakeOver(..) = errand {
            command = in_tmux_window(&command);
        }
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone().about(&temporary)?)
            .stderr(errors.try_clone().about(&temporary)?);
        let status = command.process_group(0).status().about(command.get_program().as_ref())?;
        let [output, errors] = [&mut output, &mut errors].map(|file| {
            let mut bytes = Vec::new();
            let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).trim().to_owned()
        });
        let mut answer: Answer = serde_json::from_str(&output).unwrap_or_default();
        if let Some(landing) = answer.landings.pop() {
            answer.message = landing.message;
        }
        if status.success() {
            return Ok(answer);
        }
        let complaint =
            errors.rsplit_once(self.language.pick("error: ", "错误：")).map(|(_, complaint)| complaint);
        let said = Some(answer.message.as_str()).filter(|message| !message.is_empty());
        Err(Error::failed(Phrase::verbatim(complaint.or(said).unwrap_or(&errors))))
    }
}

/// The window stays open after a failure, so that its message can be read.
fn in_tmux_window(command: &Command) -> Command {
    let mut tmux = Command::new("tmux");
    tmux.args(["new-window", "--", "sh", "-c", r#""$0" "$@" || read -r _"#]).arg(command.get_program());
    // tmux takes a final semicolon for the end of its own command.
    tmux.args(command.get_args().map(|word| {
        word.to_string_lossy().strip_suffix(';').map_or(word.to_owned(), |start| format!("{start}\\;").into())
    }));
    tmux
}

//! `try`, and `serve`, which is a `preview` for plain files.

use std::path::PathBuf;

use super::call::Call;
use super::doctor::warn_before_first_run;
use super::page::{Page, Tone};
use crate::api;
use crate::board::TaskId;
use crate::error::Result;
use crate::ops::{self, Address, FileServer, PreviewEnding, PreviewNews, TryRequest};
use crate::phrase::say;

/// Try a task: run `preview`, or a command, in a throwaway copy of it merged with the target
///
/// Prints the address once it answers. With no `preview` and no command, opens a shell in the copy. Nothing that is
/// written there is kept. Ends with Ctrl-C, a decision on the task or a new commit; exits 4 on a stop.
#[derive(clap::Args)]
pub struct Try {
    id: TaskId,
    /// Runs in place of `preview`, with its port in PORT. Its exit status becomes helmroom's
    #[arg(last = true)]
    command: Vec<String>,
}

impl Try {
    pub fn run(self, call: &Call) -> Result<u8> {
        let (task, language) = (&self.id, call.language);
        let (project, caller) = (call.project()?, call.caller()?);
        warn_before_first_run(call)?;
        let request = TryRequest { task, command: &self.command, lends_terminal: !call.wants_json() };
        let handle = ops::cancelled_by_signals()?;
        let mut printed = Ok(());
        let ending = ops::try_task(&project, caller.as_ref(), &request, &handle, &mut |news| match news {
            PreviewNews::Output(lines) => call.remark(&lines.join("\n")),
            PreviewNews::Note(note) => call.remark(note.get(language)),
            PreviewNews::Caution(caution) | PreviewNews::Delayed(caution) => call.warn(caution.get(language)),
            PreviewNews::Answers(address, commit) => {
                let words = say!(language, "{task} is running at ", "{task} 正在运行：");
                printed = call.answer(
                    || api::Tried { task, commit, served: api::Served::at(address) },
                    |page| put_address(page, call, &words, address),
                );
            }
        })?;
        printed?;
        if let PreviewEnding::Exited(status) = ending {
            return Ok(status);
        }
        call.remark(ending.describe(task).get(language));
        Ok(0)
    }
}

/// Serve a folder's files on this machine only, as the `preview` of a site that has no server
#[derive(clap::Args)]
pub struct Serve {
    #[arg(value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::DirPath)]
    site: PathBuf,
    /// The port to listen on [default: any free one]
    #[arg(long, env = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
}

impl Serve {
    pub fn run(self, call: &Call) -> Result<()> {
        let server = FileServer::bind(&call.folder().join(&self.site), self.port)?;
        let words = call.language.pick("Serving the files at ", "文件服务地址：");
        call.answer(
            || api::Served::at(server.address),
            |page| put_address(page, call, words, server.address),
        )?;
        server.run();
        Ok(())
    }
}

fn put_address(page: &mut Page, call: &Call, words: &str, address: Address) {
    page.put(Tone::Plain, words);
    page.line(Tone::Strong, address.to_string());
    if let Some(command) = address.ssh_command() {
        page.line(
            Tone::Plain,
            say!(
                call.language,
                "On your own machine, first run: {command}",
                "请先在你自己的电脑上运行：{command}"
            ),
        );
    }
}

//! `doctor`.

use std::io::IsTerminal;

use super::Status;
use super::call::Call;
use super::page::{Cell, Tone};
use crate::api;
use crate::error::Result;
use crate::language::Language;
use crate::ops;
use crate::runtime::doctor::{Diagnosis, Health};

/// Find what would fail a run: in git, the board, the configuration, each agent program and the sandbox
#[derive(clap::Args)]
pub struct Doctor {
    /// Also run the commit hooks, `setup` and `check`, and start each agent program. No model is called
    #[arg(long)]
    run: bool,
}

impl Doctor {
    pub fn run(self, call: &Call) -> Result<Status> {
        let mut show = |line: &str| {
            if std::io::stderr().is_terminal() {
                call.remark(&format!("  {line}"));
            }
        };
        let found = match call.project() {
            Ok(project) if self.run => ops::rehearse(&project, call.caller()?.as_ref(), &mut show)?,
            project => ops::doctor(project),
        };
        let answer = api::Doctor::of(&found, call.language);
        let is_well = answer.ok;
        call.answer(|| answer, |page| page.table("", found.iter().flat_map(|one| rows(one, call.language))))?;
        Ok(if is_well { Status::Done } else { Status::FoundSomething })
    }
}

fn rows(Diagnosis { subject, health, message, fix }: &Diagnosis, language: Language) -> Vec<[Cell; 3]> {
    let tone = match health {
        Health::Ok => Tone::Good,
        Health::Warning => Tone::Attention,
        Health::Error => Tone::Bad,
    };
    let mut lines = message.get(language).lines();
    let first = [
        (tone, health.word(language)),
        (Tone::Strong, subject),
        (Tone::Plain, lines.next().unwrap_or_default()),
    ];
    let more = lines
        .chain(fix.iter().map(|fix| fix.get(language)))
        .map(|line| ["", "", line].map(|words| (Tone::Faint, words)));
    [first].into_iter().chain(more).map(|row| row.map(|(tone, words)| (tone, words.to_owned()))).collect()
}

/// Tells the PM what the first command that runs anything is a yes to.
pub fn warn_before_first_run(call: &Call) -> Result<()> {
    // The command itself fails for the same reason, once it has checked who is calling.
    for caution in ops::cautions_before_first_run(&call.project()?).unwrap_or_default() {
        call.warn(caution.get(call.language));
    }
    Ok(())
}

//! Gathering a task's evidence by a key, and the question before approving work that has warnings.

use super::{App, Dialog};
use crate::board::Task;
use crate::ops::Warned;
use crate::ops::background::BackgroundCommand;
use crate::phrase::{phrase, plural, say};
use crate::rules::criterion;
use crate::tui::message::Job;
use crate::tui::state::menu::{Choice, MenuItem};

impl App {
    /// A command that the PM did not write is shown first, with those of helmroom.yaml if none has run yet.
    pub(super) fn gather_evidence(&mut self, task: &Task) {
        let (language, id, ledger_state) = (self.language, &task.id, &self.snapshot.ledger_state);
        let waiting = task.criteria.iter().filter(|it| !criterion::is_allowed(ledger_state, id, &it.text));
        let commands: Vec<String> =
            waiting.filter_map(|it| criterion::command_of(&it.text)).map(str::to_owned).collect();
        let gather = |allowed| BackgroundCommand::Gather(id.clone(), allowed);
        if commands.is_empty() {
            return self.send_on(gather(Vec::new()));
        }
        let configured =
            if ledger_state.running.is_allowed { Vec::new() } else { self.snapshot.requested_commands() };
        let source =
            language.pick("You did not write these criteria's commands:", "以下验收标准的命令不是你写的：");
        let shown = commands.iter().map(|command| format!("$ {command}"));
        let body = configured.into_iter().chain([source.to_owned()]).chain(shown).collect();
        let answers = vec![
            MenuItem::new(
                language.pick("Run them, in the sandbox", "在沙箱中运行"),
                Choice::Begin(gather(commands)),
            ),
            MenuItem::new(
                language.pick("Gather without the criteria's commands", "收集证据，但不运行验收标准的命令"),
                Choice::Begin(gather(Vec::new())),
            )
            .hint("w"),
        ];
        let title = say!(language, "Run these for {id}?", "为 {id} 运行这些命令？");
        self.dialog = self.question(&title, body, answers).map(Dialog::Menu);
        self.work(Job::FindCautions);
    }

    /// The question never replaces what the PM has opened meanwhile.
    pub(super) fn ask_about_warnings(&mut self, warned: Warned) {
        let (language, id, count) = (self.language, &warned.task, warned.warnings.len());
        if self.asked_about.replace(warned.clone()).as_ref() == Some(&warned) {
            return;
        }
        if self.dialog.is_some() {
            return self.tell(phrase!("Not approved: {id} has warnings", "未通过：{id} 有警告"));
        }
        let title = say!(
            language,
            "Approve {id} with {count} warning{}?",
            "{id} 有 {count} 条警告{:.0}，仍然通过？",
            plural(count)
        );
        let body = warned.warnings.iter().map(|warning| format!("! {}", warning.get(language))).collect();
        let yes = MenuItem::new(language.pick("Approve anyway", "仍然通过"), Choice::ApproveDespite(warned));
        self.dialog = self.question(&title, body, vec![yes]).map(|mut question| {
            // In the inbox Enter follows an approval by habit, so it must not be the yes.
            question.step(1);
            Dialog::Menu(question)
        });
    }
}

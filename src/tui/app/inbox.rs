//! The keys of the inbox: opening an entry, answering with an option, and snoozing.

use jiff::{SignedDuration, Timestamp};

use super::{App, Dialog, Tab};
use crate::board::State;
use crate::board::{Entry, Place, RoleQuestion, Task};
use crate::ops::SnoozeSubject;
use crate::phrase::{listed, phrase, say};
use crate::rules::attention::Need;
use crate::rules::moment::{self, Side};
use crate::rules::question::Question;
use crate::tui::actions::{Action, Context};
use crate::tui::decision::Decision;
use crate::tui::state::field::Purpose;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

impl App {
    /// Returns the need under the cursor, while the inbox is on the screen.
    pub fn selected_need(&self) -> Option<&Need> {
        self.inbox.selected().filter(|_| self.context() == Context::Inbox).map(|row| &row.item.need)
    }

    fn selected_role_question(&self) -> Option<&RoleQuestion> {
        if let Need::RoleQuestion(question) = self.selected_need()? { Some(question) } else { None }
    }

    /// Returns `None` for an action that is not the inbox's own.
    pub(super) fn offers_in_inbox(&self, action: Action) -> Option<bool> {
        Some(match action {
            Action::Snooze => self.inbox.selected().is_some(),
            Action::Answer | Action::Edit if self.selected_role_question().is_some() => true,
            Action::ShowSnoozed => self.inbox.snoozed_count() > 0,
            _ if Action::OPTIONS.contains(&action) => self.answer_by(action).is_some(),
            _ => return None,
        })
    }

    pub(super) fn act_in_inbox(&mut self, action: Action) {
        let is_snoozed = self.inbox.selected().is_some_and(|row| row.item.snoozed_until.is_some());
        match action {
            Action::ShowSnoozed => {
                self.inbox.shows_snoozed ^= true;
                self.refresh_needs();
            }
            Action::Answer if let Some(question) = self.selected_role_question() => {
                self.start_typing(Purpose::AnswerRole(question.clone()));
            }
            Action::Edit if let Some(question) = self.selected_role_question() => {
                self.edit(Place { file: question.file.clone(), line: 1 });
            }
            Action::Snooze if is_snoozed && let Some(subject) = self.snooze_subject() => {
                self.perform(Decision::Snooze(subject, self.now));
            }
            Action::Snooze => self.dialog = self.snooze_menu().map(Dialog::Menu),
            _ => match self.answer_by(action) {
                Some(answer) => self.perform(answer),
                None => self.tell(phrase!("There is no such option here", "这里没有这个选项")),
            },
        }
    }

    pub(super) fn open_entry(&mut self) {
        let Some(need) = self.selected_need().cloned() else { return };
        let is_proposal = self.task().is_some_and(|task| self.snapshot.pending(task).is_some());
        match need {
            Need::Decision { task, .. } | Need::Opposed { task, .. } => self.open_review(task),
            Need::Question { .. } | Need::Escalation { .. } if !is_proposal => self.act(Action::Answer),
            Need::RoleQuestion(_) => self.act(Action::Answer),
            Need::Waiting { .. } if self.offers(Action::Jump) => self.act(Action::Jump),
            Need::Quiet { role, .. } | Need::Waiting { role, .. } => {
                self.show(Tab::Agents);
                self.panes.select(&role);
                self.panes.is_zoomed = true;
            }
            Need::Alert(_) | Need::Alerts { .. } | Need::LateChange(_) | Need::Notice(_) => self.show_text(
                need.word(self.language),
                [need.describe().get(self.language).to_owned()]
                    .into_iter()
                    .chain(self.details_of(&need))
                    .collect(),
            ),
            Need::Merge { .. }
                if let Some(ids @ [_, _, ..]) = self.inbox.selected().map(|row| &row.tasks[..]) =>
            {
                let tasks = ids.iter().filter_map(|id| self.snapshot.board.task(id.as_str()));
                let names = tasks.map(|task| format!("{} {}", task.id, task.title)).collect();
                self.show_text(need.word(self.language), names);
            }
            Need::Question { .. }
            | Need::Escalation { .. }
            | Need::Merge { .. }
            | Need::PullRequest { .. } => self.open_detail(),
        }
    }

    /// Returns the lines that say what exactly accepting an alert would take in.
    pub fn details_of(&self, need: &Need) -> Vec<String> {
        match need {
            Need::Alert(alert) => alert.config_changes().to_vec(),
            Need::Opposed { task, .. } if let Some(task) = self.snapshot.board.task(task.as_str()) => {
                let (key, state) = (self.keymap.label(Action::Accept), task.state.label(self.language));
                if task.state == State::Done {
                    let back = self.keymap.label(Action::RollBack);
                    return vec![say!(
                        self.language,
                        "It is merged already. {key} keeps it done, and {back} on its card then rolls it back.",
                        "它已合并。按 {key} 保持完成，之后可在其卡片上按 {back} 回滚。"
                    )];
                }
                vec![say!(
                    self.language,
                    "It is not merged until you decide again. {key} keeps it {state}.",
                    "在你重新决定之前不会合并。按 {key} 保持“{state}”。"
                )]
            }
            Need::LateChange(change) => change.unnamed_files().map(ToString::to_string).collect(),
            Need::Alerts { .. } => self
                .snapshot
                .alerts
                .iter()
                .map(|alert| alert.describe().get(self.language).to_owned())
                .collect(),
            _ => Vec::new(),
        }
    }

    fn answer_by(&self, key: Action) -> Option<Decision> {
        let (need, nth) = (self.selected_need()?, Action::OPTIONS.iter().position(|option| *option == key)?);
        let choice = (*need.question()?.choices().get(nth)?).clone();
        match need {
            Need::Question { task, entry, .. } => {
                Some(Decision::AnswerOne(task.clone(), entry.clone(), choice))
            }
            Need::RoleQuestion(question) => Some(Decision::AnswerRole(question.clone(), choice)),
            _ => None,
        }
    }

    /// Returns the menu for the inbox's selected question, or else for the task's first one with options.
    pub(super) fn options_menu(&self, task: &Task) -> Option<Menu> {
        let has_options = |entry: &&Entry| !Question::read(&entry.text).choices().is_empty();
        let entry = match self.selected_need() {
            Some(Need::Question { entry, .. }) => Some(entry).filter(has_options),
            _ => self.snapshot.open_questions(task).find(has_options),
        }?;
        let (question, language) = (Question::read(&entry.text), self.language);
        let keys = Action::OPTIONS.map(|option| self.keymap.label(option));
        let item = |(nth, choice): (usize, &String)| {
            let answer = Decision::AnswerOne(task.id.clone(), entry.clone(), choice.clone());
            MenuItem::new(self.option_label(&question, choice), Choice::Perform(answer))
                .hint(keys.get(nth).cloned().unwrap_or_default())
        };
        let mut items: Vec<MenuItem> = question.choices().into_iter().enumerate().map(item).collect();
        let typed = Choice::Type(Purpose::Answer(task.id.clone()));
        items.push(
            MenuItem::new(language.pick("Type another answer", "另写答复"), typed)
                .hint(self.keymap.label(Action::Answer)),
        );
        let body = question.text.lines().map(str::to_owned).collect();
        Some(Menu::question(format!("{} {}", task.id, task.title), body, items))
    }

    pub fn option_label(&self, question: &Question, choice: &String) -> String {
        if question.default.as_ref() == Some(choice) {
            say!(self.language, "{choice} (default)", "{choice}（默认）")
        } else {
            choice.clone()
        }
    }

    fn snooze_subject(&self) -> Option<SnoozeSubject> {
        let row = self.inbox.selected()?;
        Some(match self.task() {
            _ if !self.marked.is_empty() => SnoozeSubject::Tasks(self.marked.iter().cloned().collect()),
            Some(_) => SnoozeSubject::Tasks(row.tasks.clone()),
            None => SnoozeSubject::Need(row.item.need.clone().into()),
        })
    }

    fn snooze_menu(&self) -> Option<Menu> {
        let (subject, language) = (self.snooze_subject()?, self.language);
        let after = |hours| self.now.checked_add(SignedDuration::from_hours(hours)).ok();
        let morning = after(4).and_then(|later| moment::parse("09:00", Side::Future, later).ok());
        let times: [(&str, Option<Timestamp>, String); 4] = [
            (language.pick("For 4 hours", "4 小时后"), after(4), self.keymap.label(Action::Snooze)),
            (language.pick("For an hour", "1 小时后"), after(1), "h".into()),
            (language.pick("Until 9 in the morning", "早上 9 点"), morning, "m".into()),
            (language.pick("For a week", "一周后"), after(7 * 24), "w".into()),
        ];
        let item = |(label, until, key): (&str, Option<Timestamp>, String)| {
            Some(MenuItem::new(label, Choice::Perform(Decision::Snooze(subject.clone(), until?))).hint(key))
        };
        let (what, body) = match &subject {
            SnoozeSubject::Tasks(tasks) => (
                listed(tasks),
                vec![say!(
                    language,
                    "It comes back sooner if the task changes.",
                    "任务一有变化，它会提前回来。"
                )],
            ),
            SnoozeSubject::Need(_) => Default::default(),
        };
        let title = say!(language, "Snooze {what}", "推迟 {what}");
        Some(Menu::question(title, body, times.into_iter().filter_map(item).collect()))
    }
}

//! Keys, pastes and the mouse, turned into actions.

use crate::phrase::phrase;
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};

use super::{App, Dialog, Tab};
use crate::tui::actions::{Action, Context, Group};
use crate::tui::keymap::Key;
use crate::tui::message::{Effect, Job};
use crate::tui::state::SearchDirection;
use crate::tui::state::layout::ClickTarget;

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn handle_input(&mut self, event: Event) {
        if matches!(event, Event::Key(_) | Event::Mouse(MouseEvent { kind: MouseEventKind::Down(_), .. })) {
            self.note_presence();
        }
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.handle_key(key),
            Event::Mouse(mouse) => self.handle_mouse(mouse),
            // Outside a field a paste is dropped: each of its letters would be a decision.
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
    }

    fn handle_key(&mut self, event: KeyEvent) {
        let key = Key::of(event);
        let action = self.keymap.action(key, self.context());
        if action != Some(Action::Approve) {
            self.approve_key = Default::default();
        }
        let is_typing = matches!(
            self.dialog,
            Some(Dialog::Field(_) | Dialog::Form(_) | Dialog::Menu(_) | Dialog::Settings(_))
        );
        let is_letter = matches!(key.code, KeyCode::Char(_)) && key.modifiers.is_empty();
        let had_failure =
            self.notice.take().is_some_and(|notice| matches!(notice, super::Notice::Failure(_)));
        if key.is_stop() || (action == Some(Action::Stop) && !(is_typing && is_letter)) {
            return self.work(Job::Stop(None));
        }
        let is_field = matches!(self.dialog, Some(Dialog::Field(_) | Dialog::Form(_)));
        // Esc and a key that follows it closely arrive as Alt and that key.
        if is_letter && !is_field && event.modifiers.contains(KeyModifiers::ALT) {
            self.handle_key(KeyCode::Esc.into());
            return self.handle_key(event.code.into());
        }
        match self.dialog {
            _ if had_failure && key.code == KeyCode::Esc => {}
            _ if action == Some(Action::Repaint) && !is_letter => self.act(Action::Repaint),
            Some(Dialog::Field(_)) => self.handle_field_key(event),
            Some(Dialog::Settings(_)) => self.handle_settings_key(event, action),
            Some(Dialog::Form(_)) => self.handle_form_key(event),
            Some(Dialog::Menu(_)) => self.handle_menu_key(event, action),
            Some(Dialog::Help { .. } | Dialog::Text { .. } | Dialog::Doctor { .. }) => {
                self.handle_help_key(action)
            }
            Some(Dialog::Preview | Dialog::Gallery(_)) | None => {
                if let Some(action) = action {
                    self.act_in_focus(action);
                }
            }
        }
    }

    fn act_in_focus(&mut self, action: Action) {
        match self.dialog {
            Some(Dialog::Preview) => self.act_on_preview(action),
            Some(Dialog::Gallery(_)) => self.act_on_gallery(action),
            _ => self.act(action),
        }
    }

    fn handle_help_key(&mut self, action: Option<Action>) {
        match action {
            Some(Action::Back | Action::Quit | Action::Help | Action::Open) => self.dialog = None,
            // The inbox opens its row of merges as a text.
            Some(Action::Merge)
                if matches!(self.dialog, Some(Dialog::Text { .. })) && self.offers(Action::Merge) =>
            {
                self.dialog = None;
                self.act(Action::Merge);
            }
            Some(action) if let Some(steps) = self.vertical_steps(action) => self.step(steps),
            _ => {}
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        if let Some(steps) = self.vertical_steps(action) {
            return self.step(steps);
        }
        match action {
            Action::Stop => {
                self.work(Job::Stop(None));
                self.tell(phrase!("Stopping…", "正在停止…"));
            }
            Action::Quit => {
                self.save_visit();
                self.effects.push(Effect::Quit);
            }
            // Each approval brings up the next review, so a key that is held would approve them all.
            Action::Approve if self.approve_key.press(self.now) => {
                self.tell(phrase!("Let go of the key first", "请先松开按键"))
            }
            Action::Digest => self.ask_for_digest(),
            Action::Mark => self.toggle_mark(),
            Action::MarkAll => self.mark_all_alike(),
            Action::Merge | Action::Retry => self.act_on_many(action),
            Action::Release if self.has_marks() => self.act_on_many(action),
            Action::ShowInbox => self.show(Tab::Inbox),
            Action::Repaint => self.effects.push(Effect::Repaint),
            Action::Help => self.dialog = Some(Dialog::Help { scroll: 0 }),
            Action::Settings => self.open_settings(),
            Action::Open => self.open(),
            Action::OpenPage => self.open_page(),
            Action::ToggleTour => self.toggle_tour(),
            Action::Back => self.back(),
            Action::NextNeed => {
                self.reading.take_if(|_| self.inbox.needs().next().is_some());
                self.go_to_next_need();
            }
            Action::ShowReading if self.reading.is_some() => self.reading = None,
            Action::ShowReading => self.open_reading(None),
            _ if action.entry().group == Group::Reading => self.act_in_reading(action),
            Action::Search => self.start_search(),
            Action::NextMatch => self.find(SearchDirection::Next),
            Action::PreviousMatch => self.find(SearchDirection::Previous),
            Action::Left | Action::Right => self.step_sideways(action),
            Action::ShowBoard => self.show(Tab::Board),
            Action::ShowReview => self.show(Tab::Review),
            Action::ShowAgents => self.show(Tab::Agents),
            Action::ShowPlan => self.show(Tab::Plan),
            Action::ShowTimeline => self.show(Tab::Timeline),
            Action::NextView => self.show(Tab::ALL[(self.tab as usize + 1) % Tab::ALL.len()]),
            Action::PreviousView => {
                self.show(Tab::ALL[(self.tab as usize + Tab::ALL.len() - 1) % Tab::ALL.len()])
            }
            Action::Diff => {
                if let Some(task) = self.task_id() {
                    self.open_review(task);
                }
            }
            Action::Detail | Action::RoleTask => self.open_detail(),
            _ if self.offers_for_terminal(action).is_some() => self.act_on_terminal(action),
            _ if self.offers_in_inbox(action).is_some() => self.act_in_inbox(action),
            _ if self.offers_for_team(action).is_some() => self.direct(action),
            _ => match self.menu_for(action) {
                Some(menu) => self.dialog = Some(Dialog::Menu(menu)),
                None if action.entry().group == Group::Review && action != Action::Comment => {
                    self.act_on_diff(action)
                }
                None => self.decide(action),
            },
        }
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) {
        let target = self.layout.target_at(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.click(target),
            MouseEventKind::ScrollDown => self.handle_wheel(target, 1),
            MouseEventKind::ScrollUp => self.handle_wheel(target, -1),
            _ => {}
        }
    }

    /// A click selects, and a click on what is selected opens it.
    fn click(&mut self, target: Option<ClickTarget>) {
        self.notice = None;
        let was_selected = match (target, &self.dialog) {
            (Some(ClickTarget::Action(Action::Stop)), _) => return self.act(Action::Stop),
            (_, Some(Dialog::Settings(_))) => return self.click_settings(target),
            (Some(ClickTarget::Action(action)), Some(Dialog::Preview | Dialog::Gallery(_))) => {
                return self.act_in_focus(action);
            }
            (Some(ClickTarget::MenuItem(at)), _) => return self.choose(at),
            (Some(ClickTarget::FormRow(row)), _) => return self.change_form(|form| form.focus_on(row)),
            (Some(ClickTarget::FormChoice(row, at)), _) => {
                return self.change_form(|form| form.choose(row, at));
            }
            (Some(ClickTarget::Dialog), _) | (_, Some(Dialog::Field(_) | Dialog::Form(_))) | (None, None) => {
                return;
            }
            (_, Some(_)) => return self.dialog = None,
            (Some(ClickTarget::Action(action)), None) => return self.act(action),
            (Some(target), None) => self.select_target(target),
        };
        if was_selected {
            self.act(if self.context() == Context::Review { Action::Comment } else { Action::Open });
        }
    }

    /// Selects the target, and returns whether it was selected already.
    fn select_target(&mut self, target: ClickTarget) -> bool {
        match target {
            ClickTarget::Card(column, row) => {
                let before = self.kanban.cursor;
                self.kanban.place(&self.snapshot.board, (column, row));
                before == (column, row)
            }
            ClickTarget::Column(column) => {
                self.kanban.place(&self.snapshot.board, (column, 0));
                false
            }
            ClickTarget::Pane(at) => {
                let was_selected = self.tab != Tab::Agents || self.panes.cursor == at;
                self.tab = Tab::Agents;
                self.panes.place(at);
                was_selected
            }
            ClickTarget::File(file) => {
                if let Some(diff_view) = self.diff_view_mut() {
                    diff_view.jump_to_file(file);
                }
                false
            }
            ClickTarget::Row(at) => {
                self.row_cursor().is_some_and(|cursor| std::mem::replace(cursor, at) == at)
            }
            ClickTarget::FormRow(_) | ClickTarget::FormChoice(..) => false,
            ClickTarget::Action(_) | ClickTarget::MenuItem(_) | ClickTarget::Dialog => false,
        }
    }

    fn handle_wheel(&mut self, target: Option<ClickTarget>, by: isize) {
        match (target, &self.dialog) {
            (_, Some(Dialog::Field(_))) => {}
            (_, Some(Dialog::Form(_))) => self.change_form(|form| form.step(by)),
            (_, Some(Dialog::Settings(_))) => self.with_settings(|settings, team| {
                settings.step(by, team);
                None
            }),
            (Some(ClickTarget::Card(column, _) | ClickTarget::Column(column)), None)
                if column != self.kanban.cursor.0 =>
            {
                self.select_target(target.unwrap_or(ClickTarget::Column(column)));
            }
            (Some(ClickTarget::Pane(_)), None) if self.tab == Tab::Board => {}
            (Some(ClickTarget::Card(..) | ClickTarget::Column(_) | ClickTarget::Pane(_)), _)
            | (_, Some(Dialog::Menu(_))) => self.step(by),
            _ => self.step(by * WHEEL_ROWS),
        }
    }
}

//! Keys, pastes and the mouse, turned into actions.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};

use super::{App, Dialog, Tab};
use crate::tui::actions::{Action, Context, Group};
use crate::tui::keymap::Key;
use crate::tui::message::{Effect, Job};
use crate::tui::state::Seek;
use crate::tui::view::Target;

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn take_input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            // Outside a field a paste is dropped: each of its letters would be a decision.
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
    }

    fn press(&mut self, event: KeyEvent) {
        let key = Key::of(event);
        let action = self.keymap.action(key, self.context());
        let is_typing = matches!(self.dialog, Some(Dialog::Field(_) | Dialog::Menu(_)));
        let is_letter = matches!(key.code, KeyCode::Char(_)) && key.modifiers.is_empty();
        let had_notice = self.notice.take().is_some_and(|notice| matches!(notice, super::Notice::Failure(_)));
        if key.is_stop() || (action == Some(Action::Stop) && !(is_typing && is_letter)) {
            return self.work(Job::Stop(None));
        }
        let is_field = matches!(self.dialog, Some(Dialog::Field(_)));
        // Esc and a key that follows it closely arrive as Alt and that key.
        if is_letter && !is_field && event.modifiers.contains(KeyModifiers::ALT) {
            self.press(KeyCode::Esc.into());
            return self.press(event.code.into());
        }
        match self.dialog {
            _ if had_notice && key.code == KeyCode::Esc => {}
            _ if action == Some(Action::Repaint) && !is_letter => self.act(Action::Repaint),
            Some(Dialog::Field(_)) => self.press_in_field(event),
            Some(Dialog::Menu(_)) => self.press_in_menu(event, action),
            Some(Dialog::Help { .. } | Dialog::Brief { .. }) => self.press_in_help(action),
            None => action.into_iter().for_each(|action| self.act(action)),
        }
    }

    fn press_in_help(&mut self, action: Option<Action>) {
        match action {
            Some(Action::Back | Action::Quit | Action::Help | Action::Open) => self.dialog = None,
            Some(action) => self.steps_of(action).into_iter().for_each(|steps| self.step(steps)),
            None => {}
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        if let Some(steps) = self.steps_of(action) {
            return self.step(steps);
        }
        match action {
            Action::Stop => self.work(Job::Stop(None)),
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Repaint => self.effects.push(Effect::Repaint),
            Action::Help => self.dialog = Some(Dialog::Help { scroll: 0 }),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::NextNeed => self.go_to_next_need(),
            Action::Search => self.start_search(),
            Action::NextMatch => self.find(Seek::Next),
            Action::PreviousMatch => self.find(Seek::Previous),
            Action::Left | Action::Right => self.step_aside(action),
            Action::ShowBoard => self.show(Tab::Board),
            Action::ShowReview => self.show(Tab::Review),
            Action::ShowAgents => self.show(Tab::Agents),
            Action::ShowPlan => self.show(Tab::Plan),
            Action::ShowTimeline => self.show(Tab::Timeline),
            Action::NextView => self.show(Tab::ALL[(self.tab as usize + 1) % Tab::ALL.len()]),
            Action::PreviousView => {
                self.show(Tab::ALL[(self.tab as usize + Tab::ALL.len() - 1) % Tab::ALL.len()])
            }
            Action::Diff => self.task_id().into_iter().for_each(|task| self.open_review(task)),
            Action::Detail | Action::RoleTask => self.open_detail(),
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

    fn point(&mut self, mouse: MouseEvent) {
        let target = self.drawn.target_at(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.click(target),
            MouseEventKind::ScrollDown => self.turn_wheel(target, 1),
            MouseEventKind::ScrollUp => self.turn_wheel(target, -1),
            _ => {}
        }
    }

    /// A click selects, and a click on what is selected opens it.
    fn click(&mut self, target: Option<Target>) {
        self.notice = None;
        let was_selected = match (target, &self.dialog) {
            (Some(Target::Action(Action::Stop)), _) => return self.act(Action::Stop),
            (Some(Target::MenuItem(at)), _) => return self.choose(at),
            (Some(Target::Dialog), _) | (_, Some(Dialog::Field(_))) | (None, None) => return,
            (_, Some(_)) => return self.dialog = None,
            (Some(Target::Action(action)), None) => return self.act(action),
            (Some(target), None) => self.point_at(target),
        };
        if was_selected {
            self.act(if self.context() == Context::Review { Action::Comment } else { Action::Open });
        }
    }

    /// Whether it was selected already.
    fn point_at(&mut self, target: Target) -> bool {
        match target {
            Target::Card(column, row) => {
                let before = self.kanban.cursor;
                self.kanban.place(&self.snapshot.board, (column, row));
                before == (column, row)
            }
            Target::Column(column) => {
                self.kanban.place(&self.snapshot.board, (column, 0));
                false
            }
            Target::Pane(at) => {
                let was_selected = self.tab != Tab::Agents || self.panes.cursor == at;
                self.tab = Tab::Agents;
                self.panes.place(at);
                was_selected
            }
            Target::File(file) => {
                if let Some(reading) = self.reading_mut() {
                    reading.jump_to_file(file);
                }
                false
            }
            Target::Row(at) => self.row_cursor().is_some_and(|cursor| std::mem::replace(cursor, at) == at),
            Target::Action(_) | Target::MenuItem(_) | Target::Dialog => false,
        }
    }

    fn turn_wheel(&mut self, target: Option<Target>, by: isize) {
        match (target, &self.dialog) {
            (_, Some(Dialog::Field(_))) => {}
            (Some(Target::Card(column, _) | Target::Column(column)), None)
                if column != self.kanban.cursor.0 =>
            {
                self.point_at(target.unwrap_or(Target::Column(column)));
            }
            (Some(Target::Pane(_)), None) if self.tab == Tab::Board => {}
            (Some(Target::Card(..) | Target::Column(_) | Target::Pane(_)), _)
            | (_, Some(Dialog::Menu(_))) => self.step(by),
            _ => self.step(by * WHEEL_ROWS),
        }
    }
}

//! Draws the control room. Views only read; what they learn about sizes goes back as [`Drawn`].

mod agents;
mod bars;
mod board;
mod canvas;
mod card;
mod detail;
mod dialog;
mod diff;
mod footer;
mod header;
mod help;
mod hints;
mod markdown;
mod pane;
mod plan;
mod review;
mod text;
mod theme;
mod timeline;
mod verdict;

use std::collections::HashMap;
use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use self::canvas::Canvas;
use super::actions::{Action, Context};
use super::app::{App, Dialog};
use super::state::kanban::Lane;
use super::state::menu::Menu;
use crate::language::Language;

/// What a click can land on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Action(Action),
    Column(usize),
    /// A column, and a task's place in it.
    Card(usize, usize),
    Pane(usize),
    File(usize),
    Row(usize),
    Dialog,
    MenuItem(usize),
}

/// A part of the screen that scrolls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Region {
    Columns,
    Lane(Lane),
    Panes,
    Files,
    /// Whether it is a commit's.
    Diff(bool),
    Plan,
    Timeline,
    Menu,
}

#[derive(Clone, Debug, Default)]
pub struct Drawn {
    targets: Vec<(Rect, Target)>,
    tops: HashMap<Region, usize>,
    /// How many steps make a page of what has the keys.
    pub page: usize,
    /// For a text, its last scroll position; for a zoomed pane, the lines that fill it from the top.
    pub most_scroll: usize,
    pub panes_across: usize,
    /// The rows of a diff that are on the screen.
    pub diff_rows: Option<Range<usize>>,
}

impl Drawn {
    pub fn target_at(&self, column: u16, row: u16) -> Option<Target> {
        self.targets
            .iter()
            .rev()
            .find(|(area, _)| area.contains(Position::new(column, row)))
            .map(|(_, target)| *target)
    }

    pub fn top_of_lane(&self, lane: Lane) -> usize {
        self.tops.get(&Region::Lane(lane)).copied().unwrap_or_default()
    }
}

const SMALLEST: (u16, u16) = (24, 8);

pub fn draw(frame: &mut Frame, app: &App) -> Drawn {
    let screen = frame.area();
    let mut canvas =
        Canvas::new(frame.buffer_mut(), Drawn { tops: app.drawn.tops.clone(), ..Drawn::default() });
    if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
        header::too_small(&mut canvas, screen, app);
        return canvas.drawn;
    }
    let bars = bars::bars(app);
    let bar_rows = canvas::rows(bars.len()).min(screen.height / 5);
    let heights =
        [Constraint::Length(2), Constraint::Length(bar_rows), Constraint::Fill(1), Constraint::Length(1)];
    let [header, bar_area, body, footer] = Layout::vertical(heights).areas(screen);
    header::header(&mut canvas, header, app);
    bars::draw_bars(&mut canvas, bar_area, app, bars);
    match app.context() {
        Context::Board => board::draw(&mut canvas, body, app),
        Context::Review => review::draw(&mut canvas, dialog::above_field(body, app), app),
        Context::Agents => agents::draw(&mut canvas, body, app),
        Context::Plan => plan::draw(&mut canvas, body, app),
        Context::Timeline => timeline::draw(&mut canvas, body, app),
        Context::Detail => detail::draw(&mut canvas, body, app),
    }
    footer::footer(&mut canvas, footer, app);
    match &app.dialog {
        Some(Dialog::Menu(menu)) => dialog::menu(&mut canvas, body, menu, app.language),
        Some(Dialog::Field(field)) => dialog::field(&mut canvas, body, footer, field, app),
        Some(Dialog::Brief { text, scroll }) => dialog::brief(&mut canvas, body, text, *scroll, app.language),
        Some(Dialog::Help { scroll }) => help::draw(&mut canvas, body, *scroll, app),
        None => {}
    }
    dialog::failure(&mut canvas, body, app);
    let Canvas { drawn, cursor, .. } = canvas;
    if let Some(cursor) = cursor {
        frame.set_cursor_position(cursor);
    }
    drawn
}

pub fn draw_menu_alone(frame: &mut Frame, menu: &Menu, language: Language) -> Drawn {
    let screen = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), Drawn::default());
    dialog::menu(&mut canvas, screen, menu, language);
    canvas.drawn
}

//! Draws the control room. Views change no state; the sizes that they find are returned as a [`FrameLayout`].

mod agents;
mod bars;
mod board;
mod canvas;
mod card;
mod detail;
mod dialog;
mod diff;
mod doctor;
mod evidence;
mod footer;
mod form;
mod gallery;
mod header;
mod help;
mod hints;
mod inbox;
mod inbox_facts;
mod markdown;
mod pane;
mod plan;
mod preview;
mod pull_request;
mod reading;
mod review;
mod roster;
mod screen;
mod settings;
mod text;
mod theme;
mod timeline;
mod tour;
mod verification;

use super::state::settings::{Settings, ShownTeam};
use ratatui::Frame;
use ratatui::layout::Position;
use ratatui::layout::{Constraint, Layout};

use self::canvas::Canvas;
use super::actions::Context;
use super::app::{App, Dialog};
use super::state::layout::FrameLayout;
use super::state::menu::Menu;
use crate::language::Language;

const MIN_SCREEN_SIZE: (u16, u16) = (24, 8);

pub fn draw(frame: &mut Frame, app: &App) -> FrameLayout {
    let screen = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), app.layout.for_next_frame());
    if screen.width < MIN_SCREEN_SIZE.0 || screen.height < MIN_SCREEN_SIZE.1 {
        header::too_small(&mut canvas, screen, app);
        return canvas.layout;
    }
    let bars = bars::bars(app, screen.width);
    let bar_rows = canvas::to_u16(bars.len()).min(screen.height / 5);
    let news = footer::news(app, screen);
    let footer_rows = canvas::to_u16(news.len()).max(1);
    let heights = [
        Constraint::Length(2),
        Constraint::Length(bar_rows),
        Constraint::Fill(1),
        Constraint::Length(footer_rows),
    ];
    let [header, bar_area, body, footer] = Layout::vertical(heights).areas(screen);
    header::header(&mut canvas, header, app);
    bars::draw_bars(&mut canvas, bar_area, app, bars);
    let body = tour::draw(&mut canvas, body, app);
    match app.context() {
        Context::Inbox => inbox::draw(&mut canvas, dialog::above_field(body, app), app),
        Context::Board => board::draw(&mut canvas, body, app),
        Context::Review => review::draw(&mut canvas, dialog::above_field(body, app), app),
        Context::Agents => agents::draw(&mut canvas, body, app),
        Context::Plan => plan::draw(&mut canvas, body, app),
        Context::Timeline => timeline::draw(&mut canvas, body, app),
        Context::Reading => reading::draw(&mut canvas, body, app),
        Context::Detail => detail::draw(&mut canvas, body, app),
    }
    footer::footer(&mut canvas, footer, app, &news);
    match &app.dialog {
        Some(Dialog::Menu(menu)) => dialog::menu(&mut canvas, body, menu, app.language),
        Some(Dialog::Field(field)) => dialog::field(&mut canvas, body, footer, field, app),
        Some(Dialog::Doctor { found, scroll }) => {
            doctor::draw(&mut canvas, body, found, *scroll, app.language)
        }
        Some(Dialog::Form(open)) => form::draw(&mut canvas, body, &open.form, app.language),
        Some(Dialog::Text { title, text, scroll }) => dialog::text(&mut canvas, body, title, text, *scroll),
        Some(Dialog::Settings(settings)) => settings::draw(&mut canvas, body, settings, app.shown_team()),
        Some(Dialog::Gallery(gallery)) => gallery::draw(&mut canvas, body, gallery, app),
        Some(Dialog::Preview) => preview::draw(&mut canvas, body, app),
        Some(Dialog::Help { scroll }) => help::draw(&mut canvas, body, *scroll, app),
        None => {}
    }
    dialog::failure(&mut canvas, body, app);
    let Canvas { layout, cursor, .. } = canvas;
    place_cursor(frame, cursor);
    layout
}

fn place_cursor(frame: &mut Frame, cursor: Option<Position>) {
    if let Some(cursor) = cursor {
        frame.set_cursor_position(cursor);
    }
}

pub fn draw_proposal(
    frame: &mut Frame,
    before: &FrameLayout,
    name: &str,
    settings: &Settings,
    team: ShownTeam,
    is_saving: bool,
) -> FrameLayout {
    let screen = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), before.for_next_frame());
    if screen.width < MIN_SCREEN_SIZE.0 || screen.height < MIN_SCREEN_SIZE.1 {
        canvas.placeholder(screen, &[team.language.pick("The window is too small.", "窗口太小。")]);
    } else {
        settings::proposal(&mut canvas, screen, name, settings, team, is_saving);
    }
    let Canvas { layout, cursor, .. } = canvas;
    place_cursor(frame, cursor);
    layout
}

pub fn draw_menu_alone(frame: &mut Frame, menu: &Menu, language: Language) -> FrameLayout {
    let screen = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), FrameLayout::default());
    dialog::menu(&mut canvas, screen, menu, language);
    canvas.layout
}

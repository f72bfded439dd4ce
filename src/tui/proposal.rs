//! Shows the team that is proposed for a repository, and sets it up once the PM accepts.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEventKind};

use super::actions::Context;
use super::keymap::{Key, Keymap};
use super::state::layout::FrameLayout;
use super::state::settings::{Request, Settings, ShownTeam};
use super::terminal::{Input, Screen};
use super::view;
use crate::error::Result;
use crate::language::Language;
use crate::ops::{self, InitRequest, Setup, TeamProposal};
use crate::project::Project;

/// Returns `None` if the PM leaves without accepting, and nothing has then been written.
pub async fn offer(
    screen: &mut Screen,
    project: &Project,
    request: &InitRequest,
    mut team: TeamProposal,
    keymap: &Keymap,
) -> Result<Option<Setup>> {
    let (name, language) = (project.name(), request.language);
    let (mut settings, mut layout) = (Settings::for_proposal(shown(&team, language)), FrameLayout::default());
    loop {
        let shown = shown(&team, language);
        layout = screen.draw(|frame| view::draw_proposal(frame, &layout, &name, &settings, shown, false))?;
        let Input::Event(event) = screen.input().await else { return Ok(None) };
        match handle(event, &mut settings, shown, &layout, keymap) {
            Some(Request::Close) => return Ok(None),
            Some(Request::Change(change)) => settings.refusal = team.change(&change).err(),
            Some(Request::Accept(saving)) => {
                screen.draw(|frame| view::draw_proposal(frame, &layout, &name, &settings, shown, true))?;
                match ops::init(project, request, Some(&team), saving) {
                    Ok(setup) => return Ok(Some(setup)),
                    Err(error) => settings.refusal = Some(error),
                }
            }
            Some(Request::Undo) | None => {}
        }
    }
}

fn shown(team: &TeamProposal, language: Language) -> ShownTeam<'_> {
    ShownTeam {
        config: &team.config,
        roles: &team.roles,
        facts: Some(&team.facts),
        is_proposal: true,
        language,
    }
}

fn handle(
    event: Event,
    settings: &mut Settings,
    team: ShownTeam,
    layout: &FrameLayout,
    keymap: &Keymap,
) -> Option<Request> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            return settings.press(key, keymap.action(Key::of(key), Context::Board), team);
        }
        Event::Mouse(mouse) => match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                return settings.click(layout.target_at(mouse.column, mouse.row), team);
            }
            MouseEventKind::ScrollDown => settings.step(1, team),
            MouseEventKind::ScrollUp => settings.step(-1, team),
            _ => {}
        },
        Event::Paste(text) => settings.paste(&text),
        _ => {}
    }
    None
}

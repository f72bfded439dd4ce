//! Asks which board is meant, where a repository has several.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseEventKind};

use super::keymap::Key;
use super::state::layout::{ClickTarget, FrameLayout};
use super::state::menu::{Choice, Menu, MenuItem};
use super::terminal::{Input, Screen};
use super::view;
use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::language::Language;
use crate::ops;
use crate::project::Project;

pub async fn choose(
    screen: &mut Screen,
    project: &Project,
    boards: &[RepoPath],
    language: Language,
) -> Result<Option<RepoPath>> {
    let items = boards.iter().map(|board| MenuItem::new(board.as_str(), Choice::Close)).collect();
    let advice = language.pick(
        "`board:` in helmroom.yaml makes the choice last.",
        "在 helmroom.yaml 中写 `board:` 可记住选择。",
    );
    let mut menu =
        Menu::question(language.pick("Which board?", "打开哪个任务板？"), vec![advice.to_owned()], items);
    loop {
        let layout: FrameLayout = screen.draw(|frame| view::draw_menu_alone(frame, &menu, language))?;
        let key = match screen.input().await {
            Input::End => return Ok(None),
            Input::Event(Event::Key(event)) => Key::of(event),
            Input::Event(Event::Mouse(mouse)) if matches!(mouse.kind, MouseEventKind::Down(_)) => {
                match layout.target_at(mouse.column, mouse.row) {
                    Some(ClickTarget::MenuItem(at)) => return Ok(boards.get(at).cloned()),
                    _ => continue,
                }
            }
            Input::Event(_) => continue,
        };
        match key.code {
            _ if key.is_stop() => {
                let receipt = ops::stop(project, Some(&RoleName::pm()), None)?;
                // A commit that has to wait is left to a process of its own.
                ops::commit(project, &receipt);
                menu.body = vec![ops::stop_news(&receipt).get(language).to_owned()];
            }
            KeyCode::Up | KeyCode::Char('k') => menu.step(-1),
            KeyCode::Down | KeyCode::Char('j') => menu.step(1),
            KeyCode::Enter => return Ok(boards.get(menu.cursor).cloned()),
            KeyCode::Esc | KeyCode::Char('q') => return Ok(None),
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(None),
            _ => {}
        }
    }
}

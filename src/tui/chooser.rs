//! Asks which board is meant, where a repository has several.

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseEventKind};

use super::keymap::Key;
use super::state::layout::{ClickTarget, FrameLayout};
use super::state::menu::{Choice, Menu, MenuItem};
use super::terminal::{Input, Screen};
use super::{Notice, view};
use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::language::Language;
use crate::ops::{self, Candidate, CommitOutcome};
use crate::phrase::{phrase, say};
use crate::project::Project;

fn items(boards: &[Candidate], marked: &BTreeSet<usize>, language: Language) -> Vec<MenuItem> {
    let item = |(at, board): (usize, &Candidate)| {
        let count = match board.tasks {
            Some(1) => say!(language, "1 task", "1 个任务"),
            Some(count) => say!(language, "{count} tasks", "{count} 个任务"),
            None => say!(language, "unreadable", "无法读取"),
        };
        let mark = if marked.contains(&at) { "+ " } else { "" };
        MenuItem::new(format!("{mark}{}", board.path), Choice::Close).hint(count)
    };
    boards.iter().enumerate().map(item).collect()
}

/// Returns the chosen board, or the several files that are to be one.
pub async fn choose(
    screen: &mut Screen,
    project: &Project,
    boards: &[Candidate],
    language: Language,
) -> Result<Option<Vec<RepoPath>>> {
    let mut advice = vec![say!(
        language,
        "Enter keeps the choice in helmroom.yaml.",
        "回车后，选择会记在 helmroom.yaml 中。"
    )];
    if boards.iter().filter(|board| board.can_be_joined).count() > 1 {
        advice.push(say!(
            language,
            "Space marks several files as one board.",
            "用空格标记多个文件，可合为一个任务板。"
        ));
    }
    let mut marked = BTreeSet::new();
    let mut menu = Menu::question(
        language.pick("Which board?", "打开哪个任务板？"),
        advice,
        items(boards, &marked, language),
    );
    let only = |at: usize| boards.get(at).map(|board| vec![board.path.clone()]);
    loop {
        let layout: FrameLayout = screen.draw(|frame| view::draw_menu_alone(frame, &menu, language))?;
        let key = match screen.input().await {
            Input::End => return Ok(None),
            Input::Event(Event::Key(event)) => Key::of(event),
            Input::Event(Event::Mouse(mouse)) if matches!(mouse.kind, MouseEventKind::Down(_)) => {
                match layout.target_at(mouse.column, mouse.row) {
                    Some(ClickTarget::MenuItem(at)) => return Ok(only(at)),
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
            KeyCode::Char(' ') if boards.get(menu.cursor).is_some_and(|board| board.can_be_joined) => {
                if !marked.remove(&menu.cursor) {
                    marked.insert(menu.cursor);
                }
                let cursor = menu.cursor;
                menu = Menu::question(menu.title, menu.body, items(boards, &marked, language));
                menu.cursor = cursor;
            }
            KeyCode::Enter if marked.is_empty() => return Ok(only(menu.cursor)),
            KeyCode::Enter => return Ok(Some(marked.iter().map(|at| boards[*at].path.clone()).collect())),
            KeyCode::Esc | KeyCode::Char('q') => return Ok(None),
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(None),
            _ => {}
        }
    }
}

/// Keeps the choice, and returns what to tell the PM. A choice that cannot be kept still holds for this visit.
pub fn remember(project: &Project, paths: &[RepoPath]) -> Notice {
    let kept = ops::remember_board(project, paths).map(|receipt| ops::commit(project, &receipt));
    match kept {
        Err(error) | Ok(CommitOutcome::Waiting(error)) => Notice::Failure(error),
        Ok(_) => Notice::News(phrase!("The choice is kept in helmroom.yaml", "选择已记在 helmroom.yaml 中")),
    }
}

//! Finds a board by its usual names, in the usual folders.

use std::cell::LazyCell;

use super::{Location, Tool, is_task_name, listing, markdown_stem, team};
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Group, Meanings};
use crate::board::{Board, ReadingRules, RepoPath, State, Tree, id};

/// How surely a name means a board, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The file belongs to the team layout or the factory layout.
    Layout,
    Board,
    /// The file is a plan or a roadmap, which often holds no tasks.
    Plan,
}

/// The search goes as deep as `docs/project/tasks` and `.kiro/specs/NAME`.
const DEEPEST: usize = 3;

/// Returns the boards that could be meant. With several, the user has to choose.
pub fn discover(tree: &dyn Tree) -> Vec<Location> {
    let mut found = Vec::new();
    search(tree, &RepoPath::root(), 0, &mut found);
    choose(tree, found)
}

/// Returns the one board that a folder holds, unless the folder itself holds the task files.
pub fn within(tree: &dyn Tree, folder: &RepoPath) -> Option<Location> {
    let mut found = Vec::new();
    search(tree, folder, DEEPEST - 1, &mut found);
    found.retain(|(rank, location)| *rank != Rank::Plan && !is_lane(location));
    let [only] = <[Location; 1]>::try_from(choose(tree, found)).ok()?;
    Some(only)
}

fn is_lane(location: &Location) -> bool {
    location.is_folder && Group::State(State::Ready).has(location.path.file_name())
}

/// Recognises a folder that holds one task, as in `T001-survey/task.md`.
fn is_folder_of_a_task(tree: &dyn Tree, folder: &RepoPath) -> bool {
    let is_its_card =
        |file: &RepoPath| markdown_stem(file.file_name()).is_some_and(|stem| Group::IdWord.has(stem));
    id::of_file(folder.file_name()).is_some() && listing(tree, folder).1.iter().any(is_its_card)
}

fn search(tree: &dyn Tree, folder: &RepoPath, depth: usize, found: &mut Vec<(Rank, Location)>) {
    let (folders, files) = listing(tree, folder);
    let name = folder.file_name();
    let has_profiles = LazyCell::new(|| files.iter().any(team::is_profile));
    for file in &files {
        let stem = markdown_stem(file.file_name()).unwrap_or_default();
        let meanings = Meanings::of(stem);
        let rank = match (meanings.include(Group::BoardFile), meanings.include(Group::PlanFile)) {
            (true, _) if Group::TeamFolder.has(name) => Rank::Layout,
            (_, true) if *has_profiles && (stem.eq_ignore_ascii_case("roadmap") || !stem.is_ascii()) => {
                Rank::Layout
            }
            (true, _) => Rank::Board,
            (_, true) => Rank::Plan,
            _ => continue,
        };
        found.push((rank, Location { path: file.clone(), is_folder: false }));
    }
    if Group::TaskFolder.has(name) {
        let is_card = |file: &RepoPath| {
            is_task_name(file.file_name()) && found.iter().all(|(_, board)| board.path != *file)
        };
        let lexicon = Lexicon::default();
        let holds_tasks_folder = folders.iter().any(|inner| inner.file_name().eq_ignore_ascii_case("tasks"));
        let lanes = folders.iter().filter(|lane| lexicon.of_column(lane.file_name()).is_some()).count();
        // Git keeps no empty folder, so one lane may be all that is left.
        let has_lanes = !holds_tasks_folder
            && (lanes > 1
                || lanes == 1
                    && folders.len() == 1
                    && found.iter().all(|(_, board)| board.parent() != *folder)
                || folders.iter().any(|inner| is_folder_of_a_task(tree, inner)));
        let has_tool_config = name == "tasks" && Tool::config_beside(tree, folder).is_some();
        if has_lanes || has_tool_config || !holds_tasks_folder && files.iter().any(is_card) {
            found.push((Rank::Board, Location { path: folder.clone(), is_folder: true }));
        }
        if has_lanes {
            return;
        }
    }
    for inner in folders.iter().filter(|_| depth < DEEPEST) {
        let groups = [Group::UsualFolder, Group::TeamFolder, Group::TaskFolder, Group::SpecFolder];
        let is_feature = Group::SpecFolder.has(name) && !Group::State(State::Done).has(inner.file_name());
        if is_feature || groups.iter().any(|group| group.has(inner.file_name())) {
            search(tree, inner, depth + 1, found);
        }
    }
}

/// Picks the likeliest candidates. They are read only if their names do not decide it.
fn choose(tree: &dyn Tree, mut found: Vec<(Rank, Location)>) -> Vec<Location> {
    let of_rank = |found: &[(Rank, Location)], rank: Rank| -> Vec<Location> {
        found.iter().filter(|(other, _)| *other == rank).map(|(_, location)| location.clone()).collect()
    };
    if found.iter().any(|(rank, _)| *rank == Rank::Layout) {
        return of_rank(&found, Rank::Layout);
    }
    if matches!(found[..], [(Rank::Board, _)]) {
        return of_rank(&found, Rank::Board);
    }
    let named = of_rank(&found, Rank::Board);
    let mut taken_folders = Vec::new();
    found.retain_mut(|(rank, location)| {
        // A board that cannot be read stays a candidate, so that the cause is shown.
        let Ok(board) = Board::read(tree, location, &ReadingRules::default()) else {
            return *rank == Rank::Board;
        };
        let has_own_tasks = board.pages.first().is_some_and(|page| !page.cards.is_empty());
        if let Some(folder) = board.sources.card_folder.as_ref().filter(|_| !location.is_folder) {
            if !has_own_tasks {
                return false;
            }
            if board.card_indices.iter().any(|card_indices| card_indices.len() > 1) {
                taken_folders.push(folder.clone());
                *rank = Rank::Board;
            }
        }
        board.tasks.iter().any(|task| task.state != State::Unknown)
    });
    found.retain(|(_, location)| !taken_folders.contains(&location.path));
    [of_rank(&found, Rank::Board), of_rank(&found, Rank::Plan), named]
        .into_iter()
        .find(|some| !some.is_empty())
        .unwrap_or_default()
}

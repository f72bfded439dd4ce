//! Finds a board by its usual names, in the usual folders.

use std::cell::LazyCell;

use super::{Location, Tool, is_task_name, listing, markdown_stem, task_folder, team};
use crate::board::card::{Card, CardKind, Origin};
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Group, Meanings, normalise};
use crate::board::{Board, ReadingRules, RepoPath, State, Tree, id};

/// How surely a name means a board, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The file belongs to the team layout or the factory layout.
    Layout,
    Board,
    /// The file is a plan or a roadmap, which often holds no tasks.
    Plan,
    /// The name is in another language, or is another tool's.
    Rare,
    /// A word such as "tasks" is only a part of the name.
    Partial,
}

/// The search goes as deep as `docs/project/tasks` and `.kiro/specs/NAME`.
const DEEPEST: usize = 3;

/// Returns the boards that could be meant. With several, the user has to choose.
pub fn discover(tree: &dyn Tree, rules: &ReadingRules) -> Vec<Location> {
    let mut found = Vec::new();
    search(tree, &RepoPath::root(), 0, &mut found);
    let usual = choose(tree, found.clone(), rules);
    if !usual.is_empty() {
        return usual;
    }
    search_rare(tree, &RepoPath::root(), 0, &mut found);
    choose_rare(tree, found, rules)
}

impl Board {
    /// Returns the other boards that have a usual name and tasks, none of which this one shows.
    pub fn others(&self, tree: &dyn Tree) -> Vec<RepoPath> {
        let mut found = Vec::new();
        search(tree, &RepoPath::root(), 0, &mut found);
        let is_other = |location: &Location| {
            !self.holds(&location.path)
                && Self::read(tree, location, &self.sources.rules).is_ok_and(|other| {
                    !other.tasks.is_empty() && other.tasks.iter().all(|task| !self.holds(&task.place.file))
                })
        };
        let named = found.into_iter().filter(|(rank, _)| *rank <= Rank::Board).map(|(_, location)| location);
        let others = named.filter(|location| location.path != self.location.path && is_other(location));
        with_features_joined(others.collect()).into_iter().map(|location| location.path).collect()
    }
}

/// Returns the one board that a folder holds, unless the folder itself holds the task files.
pub fn within(tree: &dyn Tree, folder: &RepoPath) -> Option<Location> {
    let mut found = Vec::new();
    // `.kiro` and `openspec` hold their features one folder further down.
    search(tree, folder, DEEPEST - 1 - usize::from(Group::SpecFolder.has(folder.file_name())), &mut found);
    found.retain(|(rank, location)| *rank != Rank::Plan && !is_lane(location));
    let [only] = <[Location; 1]>::try_from(choose(tree, found, &ReadingRules::default())).ok()?;
    Some(only)
}

fn is_lane(location: &Location) -> bool {
    location.is_folder() && Group::State(State::Ready).has(location.path.file_name())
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
        found.push((rank, Location::file(file.clone())));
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
            found.push((Rank::Board, Location::folder(folder.clone())));
        }
        if has_lanes {
            return;
        }
    }
    for inner in folders.iter().filter(|_| depth < DEEPEST) {
        let is_feature = Group::SpecFolder.has(name) && !Group::State(State::Done).has(inner.file_name());
        if is_feature || is_usual_folder(inner) {
            search(tree, inner, depth + 1, found);
        }
    }
}

/// Picks the likeliest candidates. They are read only if their names do not decide it.
fn choose(tree: &dyn Tree, mut found: Vec<(Rank, Location)>, rules: &ReadingRules) -> Vec<Location> {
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
    let (mut taken_folders, mut jottings, mut with_tasks) = (Vec::new(), Vec::new(), Vec::new());
    found.retain_mut(|(rank, location)| {
        // A board that cannot be read stays a candidate, so that the cause is shown.
        let Ok(board) = Board::read(tree, location, rules) else {
            return *rank == Rank::Board;
        };
        let has_own_tasks = board.pages.first().is_some_and(|page| !page.cards.is_empty());
        if let Some(folder) = board.sources.card_folder.as_ref().filter(|_| !location.is_folder()) {
            if !has_own_tasks {
                return false;
            }
            if board.card_indices.iter().any(|card_indices| card_indices.len() > 1) {
                taken_folders.push(folder.clone());
                *rank = Rank::Board;
            }
        }
        jottings.extend(board.cards().all(|(_, card)| is_jotting(card)).then(|| location.clone()));
        with_tasks.extend((*rank == Rank::Board && !board.tasks.is_empty()).then(|| location.clone()));
        board.tasks.iter().any(|task| task.state != State::Unknown)
    });
    found.retain(|(_, location)| !taken_folders.contains(&location.path));
    let boards = of_rank(&found, Rank::Board);
    let kept_boards = boards.iter().filter(|board| !jottings.contains(board)).cloned().collect();
    with_features_joined(first_filled([kept_boards, boards, of_rank(&found, Rank::Plan), with_tasks, named]))
}

fn first_filled(tiers: impl IntoIterator<Item = Vec<Location>>) -> Vec<Location> {
    tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default()
}

/// Recognises a bare bullet, which is a task only because the file's title says "TODO".
fn is_jotting(card: &Card) -> bool {
    card.kind == CardKind::Item && card.origin == Origin::Column && card.column.is_none() && !card.has_id()
}

/// Makes one board of the features in one folder.
fn with_features_joined(boards: Vec<Location>) -> Vec<Location> {
    let folders: Vec<_> = boards.iter().map(Location::features_around).collect();
    let mut joined: Vec<Location> = Vec::new();
    for (board, own) in boards.into_iter().zip(&folders) {
        match own.clone().filter(|_| folders.iter().filter(|other| *other == own).count() > 1) {
            Some(folder) if joined.iter().any(|known| known.path == folder) => {}
            Some(folder) => joined.push(Location::several_files(folder, board.path)),
            None => joined.push(board),
        }
    }
    joined
}

fn is_usual_folder(folder: &RepoPath) -> bool {
    let meanings = Meanings::of(folder.file_name());
    [Group::UsualFolder, Group::TeamFolder, Group::TaskFolder, Group::SpecFolder]
        .into_iter()
        .any(|group| meanings.include(group))
}

fn rank_of_rare_name(stem: &str) -> Option<Rank> {
    let name = normalise(stem);
    // Chinese, Japanese and Korean put no space between the words of a name.
    let is_unspaced = |word: &str| word.starts_with(|letter| letter >= '\u{3000}');
    let has = |group: Group| {
        let is_in_name = |word: &&str| {
            name.split(' ').any(|part| part == *word) || is_unspaced(word) && name.contains(word)
        };
        group.words().iter().any(is_in_name)
    };
    let has_phrase = Group::RareBoardFile.words().iter().any(|word| is_unspaced(word) && name.contains(word));
    if has(Group::NoBoardWord) {
        None
    } else if has_phrase || Group::RareBoardFile.has(&name) || Group::BoardFile.has(&name) {
        Some(Rank::Rare)
    } else {
        (has(Group::BoardWord) || has(Group::RareBoardFile)).then_some(Rank::Partial)
    }
}

fn search_rare(tree: &dyn Tree, folder: &RepoPath, depth: usize, found: &mut Vec<(Rank, Location)>) {
    let (folders, files) = listing(tree, folder);
    let is_numbered = |file: &RepoPath| markdown_stem(file.file_name()).and_then(id::of_file).is_some();
    if folder.as_str() == ".taskmaster/tasks" || task_folder::is_epic(folder) && files.iter().any(is_numbered)
    {
        found.push((Rank::Rare, Location::folder(folder.clone())));
        return;
    }
    for file in files {
        let rank = markdown_stem(file.file_name()).and_then(rank_of_rare_name);
        found.extend(rank.map(|rank| (rank, Location::file(file))));
    }
    for inner in folders.iter().filter(|_| depth < DEEPEST) {
        let is_epic = task_folder::is_epic(inner) && !Group::State(State::Done).has(inner.file_name());
        if is_usual_folder(inner) || Group::RareFolder.has(inner.file_name()) || is_epic {
            search_rare(tree, inner, depth + 1, found);
        }
    }
}

/// Picks among the names that count only where no usual one gives a board. Tasks need no status here.
fn choose_rare(tree: &dyn Tree, found: Vec<(Rank, Location)>, rules: &ReadingRules) -> Vec<Location> {
    let mut tiers: [Vec<Location>; 4] = Default::default();
    for (rank, location) in found {
        let has_tasks = Board::read(tree, &location, rules).is_ok_and(|board| !board.tasks.is_empty());
        match (rank, has_tasks) {
            (Rank::Rare, true) => tiers[0].push(location),
            (Rank::Partial, true) => tiers[1].push(location),
            (Rank::Rare, false) => tiers[2].push(location),
            (_, true) => tiers[3].push(location),
            (_, false) => {}
        }
    }
    first_filled(tiers)
}

//! Finds and reads the files that make up a board.

mod discover;
mod file_set;
mod last_parse;
mod location;
pub(super) mod rights;
mod task_files;
mod task_folder;
mod task_master;
mod team;
mod tool;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

pub use discover::discover;
pub use file_set::{FileSet, ID_JOINER, id_prefix};
pub use last_parse::LastParse;
pub use location::Location;
pub use team::TeamFiles;
pub use tool::Tool;

use self::task_files::TaskFiles;
use self::task_master::TaskStore;
use super::edit::spelling::language_of;
use super::limits::{self, LimitedTree, Tally};
use super::page::Page;
use super::status::{Lexicon, word_rank};
use super::vocabulary::Group;
use super::{
    Place, Problem, ProblemKind, ReadError, ReadingRules, RepoPath, State, Stop, Tree, TreeEntry, id, stop,
};
use crate::parallel::map_chunks;

const FILES_FOR_A_THREAD: usize = 100;
const CCPM_STATUSES: [&str; 3] = ["open", "in-progress", "closed"];

/// All that was read for a board, besides the pages with its tasks.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub rules: ReadingRules,
    lexicon: Arc<Lexicon>,
    pub last_parse: LastParse,
    /// The folder that holds task files, directly or in a folder per state.
    pub card_folder: Option<RepoPath>,
    /// The names of the folders in `card_folder`.
    pub lanes: Vec<String>,
    pub tool: Option<Tool>,
    pub archived: Vec<String>,
    /// A board of several files has these.
    file_set: Option<FileSet>,
    pub archived_files: Vec<RepoPath>,
    /// The task files are only copies of the tasks in this store.
    pub store: Option<TaskStore>,
    pub task_files: Option<Arc<TaskFiles>>,
    pub team: TeamFiles,
    /// These stops come from `STOP_NOW.md`.
    pub stops: Vec<Stop>,
    pub stop_files: Vec<RepoPath>,
    pub texts: BTreeMap<RepoPath, Arc<str>>,
    pub folders: Vec<RepoPath>,
    pub problems: Vec<Problem>,
}

/// A file's page from an earlier reading, and whether the file may have changed since.
type Earlier<'a> = &'a (dyn Fn(&RepoPath) -> Option<(&'a Arc<Page>, bool)> + Sync);

impl Sources {
    pub fn read(
        tree: &dyn Tree,
        location: &Location,
        rules: &ReadingRules,
        earlier: Earlier,
        task_files: Option<Arc<TaskFiles>>,
        last_parse: LastParse,
    ) -> Result<(Self, Vec<Arc<Page>>), ReadError> {
        let (unchecked, tree): (_, &dyn Tree) = (tree, &LimitedTree(tree));
        let mut lexicon = Lexicon::new(&rules.statuses);
        let mut sources = Self {
            rules: rules.clone(),
            task_files,
            last_parse,
            folders: vec![location.parent()],
            ..Self::default()
        };
        if location.is_folder() {
            sources.tool = Tool::beside(tree, &location.path, &mut lexicon);
            sources.texts.extend(sources.tool.iter().map(|tool| (tool.file.clone(), tool.text.clone())));
            sources.archived = sources.tool.iter().flat_map(|tool| tool.archived_ids(tree)).collect();
        }
        if location.is_folder() && sources.tool.is_none() && task_folder::is_epic(&location.path) {
            lexicon.limit_to(&CCPM_STATUSES);
        }
        sources.lexicon = lexicon.into();
        let missing = || ReadError::Missing { file: location.path.clone() };
        let mut pages = Vec::new();
        if location.is_folder() {
            sources.card_folder = Some(location.path.clone());
        } else if !location.is_several_files() {
            // A second feature may appear beside this one.
            let features = location.features_around().map(|folder| FileSet::of(&folder).find(tree).folders);
            sources.folders.extend(features.unwrap_or_default());
            pages.push(sources.read_page(tree, location, &location.path, earlier)?.ok_or_else(missing)?);
            Tally::of(&pages).check(&location.path)?;
            sources.card_folder = card_folder_of(tree, &pages[0]);
        }
        sources.read_task_files(unchecked, location, earlier, &mut pages)?;
        if location.is_folder() {
            sources.problems.extend(task_folder::without_tasks(&pages));
            sources.store = TaskStore::in_folder(tree, &location.path, &pages);
        }
        if let Some(store) = &sources.store {
            sources.problems.extend(store.difference_from(&pages));
            sources.texts.insert(store.file.clone(), store.text.clone());
        }
        // The roles that were beside the first file stay when other files join it.
        let first = location.first_file().cloned().map(Location::file);
        sources.team = TeamFiles::read(tree, first.as_ref().unwrap_or(location), &pages, &mut sources);
        sources.problems.append(&mut sources.team.problems);
        sources.stop_files = stop::files_for(Some(location));
        for page in pages.iter().filter(|_| location.is_several_files()) {
            let beside = page.file.parent().join(stop::FILE_NAME);
            if !sources.stop_files.contains(&beside) {
                sources.stop_files.push(beside);
            }
        }
        for file in sources.stop_files.clone() {
            // A stop file that cannot be read still stops.
            if let Some(text) = tree.read(&file).unwrap_or(Some("".into())) {
                sources.stops.extend(stop::in_file(&file, &text));
                sources.texts.insert(file, text);
            }
        }
        Ok((sources, pages))
    }

    fn read_task_files(
        &mut self,
        tree: &dyn Tree,
        location: &Location,
        earlier: Earlier,
        pages: &mut Vec<Arc<Page>>,
    ) -> Result<(), ReadError> {
        let files = if location.is_several_files() {
            self.task_lists(tree, location)?
        } else {
            self.list_task_files(tree, location)?
        };
        let tally = Mutex::new(Tally::of(pages));
        let tally = || tally.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |tree: &dyn Tree, file: &RepoPath| {
            // Past a limit, the rest is left unread.
            tally().check(&location.path)?;
            let page = self.read_page(&LimitedTree(tree), location, file, earlier)?;
            Ok(page.inspect(|page| tally().add(page.tally, page.text.len())))
        };
        let is_mostly_known = files.first().and_then(earlier).is_some_and(|(_, is_changed)| !is_changed);
        let read_all = |tree: &dyn Tree, files: &[RepoPath]| -> Vec<Result<_, ReadError>> {
            files.iter().map(|file| read(tree, file)).collect()
        };
        let readings = match tree.shared().filter(|_| !is_mostly_known) {
            Some(tree) => map_chunks(&files, FILES_FOR_A_THREAD, |share| read_all(tree, share)),
            None => read_all(tree, &files),
        };
        tally().check(&location.path)?;
        for (file, reading) in files.iter().zip(readings) {
            match reading {
                Ok(page) => pages.extend(page),
                Err(error) => self.note_unreadable(file, error),
            }
        }
        Ok(())
    }

    fn read_page(
        &self,
        tree: &dyn Tree,
        location: &Location,
        file: &RepoPath,
        earlier: Earlier,
    ) -> Result<Option<Arc<Page>>, ReadError> {
        // Whether a file is a task depends on the files around it too.
        let earlier =
            earlier(file).filter(|(page, _)| task_folder::is_passed_over(page) == self.is_companion(file));
        if let Some((page, false)) = earlier {
            return Ok(Some(page.clone()));
        }
        Ok(tree.read(file)?.map(|text| match earlier {
            Some((page, _)) if page.text == text => page.clone(),
            _ => self.page(location, file, text, earlier.map(|(page, _)| &**page)),
        }))
    }

    pub fn page(
        &self,
        location: &Location,
        file: &RepoPath,
        text: Arc<str>,
        earlier: Option<&Page>,
    ) -> Arc<Page> {
        let of_many_tasks = || Page::of_many_tasks(file, text.clone(), &self.lexicon, &self.rules, earlier);
        if *file == location.path {
            return self.last_parse.page(&text, &self.rules, of_many_tasks);
        }
        if location.is_several_files() {
            return of_many_tasks().into();
        }
        let folder = file.parent();
        let lane = (Some(&folder) != self.card_folder.as_ref()).then(|| folder.file_name());
        if is_task_name(file.file_name()) && !self.is_companion(file) {
            Page::of_one_task(file, text, &self.lexicon, lane).into()
        } else {
            Page::of_no_task(file, text, &self.lexicon).into()
        }
    }

    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    /// Returns the name of the folder for `state`. With `may_be_new`, it makes one up if there is
    /// none.
    pub fn folder_for(&self, state: State, may_be_new: bool) -> Option<String> {
        let named = self
            .lanes
            .iter()
            .filter(|name| self.lexicon.of_column(name).is_some_and(|status| status.state == state));
        let made_up = || {
            let joiner = if self.lanes.iter().any(|name| name.contains('_')) { "_" } else { "-" };
            let language = self.lanes.first().map(|name| language_of(name)).unwrap_or_default();
            // Git keeps no empty folder, so the usual name may have gone with its last task.
            if state == State::Ready { language.pick("todo", "待办") } else { state.word(language) }
                .replace(' ', joiner)
        };
        named.min_by_key(|name| word_rank(state, name)).cloned().or_else(|| may_be_new.then(made_up))
    }

    pub fn would_hold(&self, path: &RepoPath) -> bool {
        let folder = path.parent();
        let is_card_folder =
            |cards: &RepoPath| folder == *cards || folder.parent() == *cards && !folder.is_root();
        let is_in_board_folder =
            self.card_folder.as_ref().is_some_and(is_card_folder) || self.team.folders.contains(&folder);
        self.stop_files.contains(path)
            || self.file_set.as_ref().is_some_and(|set| set.contains(path))
            || markdown_stem(path.file_name()).is_some() && is_in_board_folder
    }

    /// Reads a file that describes the board. An unreadable one is reported as a problem, and
    /// reading goes on.
    fn read_text(&mut self, tree: &dyn Tree, file: &RepoPath) -> Option<Arc<str>> {
        tree.read(file).unwrap_or_else(|error| {
            self.note_unreadable(file, error);
            None
        })
    }

    fn note_unreadable(&mut self, file: &RepoPath, error: ReadError) {
        let line = if let ReadError::NotUtf8 { line, .. } = error { line } else { 1 };
        let place = Place { file: file.clone(), line };
        self.problems.push(Problem { kind: ProblemKind::Unreadable(error), place, task: None });
    }

    /// Lists the files of a board of several.
    fn task_lists(&mut self, tree: &dyn Tree, location: &Location) -> Result<Vec<RepoPath>, ReadError> {
        let set = self.file_set.insert(FileSet::of(&location.path));
        let mut found = set.find(tree);
        if found.files.len() > limits::TASK_FILES {
            return Err(ReadError::TooManyFiles { folder: location.path.clone(), limit: limits::TASK_FILES });
        }
        self.archived_files = set.archived(tree);
        self.archived_files.retain(|file| !found.files.contains(file));
        self.folders.append(&mut found.folders);
        let missing =
            |file| Problem { kind: ProblemKind::MissingFile, place: Place { file, line: 1 }, task: None };
        self.problems.extend(found.missing.into_iter().map(missing));
        found.files.retain(|file| !self.rules.ignores_file(file));
        Ok(found.files)
    }

    /// Lists the files in the folder of tasks, unless they are known already.
    fn list_task_files(&mut self, tree: &dyn Tree, location: &Location) -> Result<Vec<RepoPath>, ReadError> {
        let known = self.task_files.take();
        let Some(top) = self.card_folder.clone() else { return Ok(Vec::new()) };
        let listed = match known.filter(|known| known.folder == top) {
            Some(known) => known,
            None => TaskFiles::list(tree, top, &location.path, &self.rules)?.into(),
        };
        self.lanes.clone_from(&listed.lanes);
        self.folders.extend(listed.folders());
        self.problems.extend(listed.problems(tree, &self.rules));
        Ok(self.task_files.insert(listed).files.clone())
    }

    fn is_companion(&self, file: &RepoPath) -> bool {
        self.task_files.as_ref().is_some_and(|listed| listed.companions.contains(file))
    }
}

/// Returns a folder's folders and its Markdown files, in order of name.
fn listing(tree: &dyn Tree, folder: &RepoPath) -> (Vec<RepoPath>, Vec<RepoPath>) {
    let mut entries = tree.entries(folder);
    entries.retain(|entry| entry.is_folder || markdown_stem(&entry.name).is_some());
    entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    let paths = |are_folders: bool| {
        entries
            .iter()
            .filter(|entry| entry.is_folder == are_folders)
            .map(|entry: &TreeEntry| folder.join(&entry.name))
            .collect()
    };
    (paths(true), paths(false))
}

/// Returns a Markdown file's name without its extension. Hidden files, such as an editor's
/// `.#name.md`, do not count.
pub fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, ending) = name.rsplit_once('.')?;
    (["md", "markdown"].iter().any(|known| ending.eq_ignore_ascii_case(known)) && !name.starts_with('.'))
        .then_some(stem)
}

fn is_task_name(name: &str) -> bool {
    markdown_stem(name).is_some_and(is_task_stem)
}

pub fn is_task_stem(stem: &str) -> bool {
    !stem.is_empty() && !stem.starts_with('_') && !Group::NotATask.has(stem)
}

/// Finds the folder of task files that goes with a board file: any beside a roadmap, or one with
/// files named after the board's tasks.
fn card_folder_of(tree: &dyn Tree, page: &Page) -> Option<RepoPath> {
    let beside = page.file.parent();
    let is_roadmap = markdown_stem(page.file.file_name()).is_some_and(|stem| Group::PlanFile.has(stem));
    let has_its_tasks = |folder: &RepoPath| {
        let ids: HashSet<String> =
            page.cards.iter().map(|card| card.task.id.as_str().to_lowercase()).collect();
        let names = listing(tree, folder).1;
        names
            .iter()
            .filter_map(|file| id::of_file(markdown_stem(file.file_name())?))
            .any(|id| ids.contains(&id.to_lowercase()))
    };
    let mut folders = listing(tree, &beside).0.into_iter().chain((!beside.is_root()).then(|| beside.clone()));
    folders.find(|folder| {
        Group::TaskFolder.has(folder.file_name())
            && (is_roadmap && *folder != beside || has_its_tasks(folder))
    })
}

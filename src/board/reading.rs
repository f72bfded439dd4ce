//! A whole board, read from its files.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::card::Card;
use super::join::{self, CardIndex};
use super::layout::{LastParse, Location, Sources, Tool};
use super::limits::{self, Tally};
use super::markdown::outline::Outline;
use super::page::{Page, PageKind};
use super::vocabulary::{has_chinese, has_kana_or_hangul};
use super::{
    NewTask, Patch, Place, Problem, ReadError, ReadingRules, RepoPath, Role, Stop, Task, TaskId, Tasks, Tree,
    id,
};
use crate::language::Language;

#[derive(Clone, Debug)]
pub struct Board {
    pub location: Location,
    pub tasks: Tasks,
    pub roles: Vec<Role>,
    pub stops: Vec<Stop>,
    pub problems: Vec<Problem>,
    /// Text that helmroom writes to the board is in this language.
    pub language: Language,
    /// The place of the notice that a program writes the board.
    pub generated: Option<Place>,
    /// Folders that only the PM writes.
    pub pm_folders: Vec<RepoPath>,
    /// Files that say where the project stands.
    pub overview: Vec<RepoPath>,
    pub(super) pages: Vec<Arc<Page>>,
    pub(super) sources: Arc<Sources>,
    /// Each task's entry lists the cards that it is written on. The first card gives its state.
    pub(super) card_indices: Vec<Vec<CardIndex>>,
    by_id: HashMap<String, usize, RandomState>,
    by_file: HashMap<RepoPath, usize, RandomState>,
}

impl Board {
    pub fn read(tree: &dyn Tree, location: &Location, rules: &ReadingRules) -> Result<Self, ReadError> {
        let (sources, pages) = Sources::read(tree, location, rules, &|_| None, None, LastParse::default())?;
        Ok(Self::of(location, sources.into(), pages))
    }

    /// Returns a board in the same place and under the same rules, with nothing on it.
    pub(super) fn emptied(&self) -> Self {
        let mut sources = Sources::default();
        sources.rules = self.sources.rules.clone();
        Self::of(&self.location, sources.into(), Vec::new())
    }

    /// Reads again only what lies in one of `changed`, and parses again only the texts that differ.
    pub fn refreshed(&self, tree: &dyn Tree, changed: &[RepoPath]) -> Result<Self, ReadError> {
        let changed: BTreeSet<&str> = changed.iter().map(RepoPath::as_str).collect();
        let is_changed = |file: &RepoPath| {
            let (file, ends) = (file.as_str(), [0, file.as_str().len()]);
            let folder_ends = file.bytes().enumerate().filter(|(_, byte)| *byte == b'/').map(|(at, _)| at);
            folder_ends.chain(ends).any(|end| changed.contains(&file[..end]))
        };
        // The tool's configuration says what the statuses on every page mean.
        let config =
            self.location.is_folder().then(|| Tool::config_beside(tree, &self.location.path)).flatten();
        let is_config_kept =
            config.map(|(_, text)| text) == self.sources.tool.as_ref().map(|tool| tool.text.clone());
        let earlier = |file: &RepoPath| Some((self.page(file).filter(|_| is_config_kept)?, is_changed(file)));
        let listed = self.sources.task_files.clone().filter(|listed| listed.outlasts(tree, &changed));
        let (rules, last_parse) = (&self.sources.rules, self.sources.last_parse.clone());
        let (sources, pages) = Sources::read(tree, &self.location, rules, &earlier, listed, last_parse)?;
        Ok(Self::of(&self.location, sources.into(), pages))
    }

    /// Returns the board as it would read after `patch`.
    pub(super) fn patched(&self, patch: &Patch) -> Self {
        let mut pages = self.pages.clone();
        for file in patch {
            let old = pages.iter().position(|page| Some(&page.file) == file.from.as_ref());
            let Some(to) = file.to.as_ref().filter(|_| old.is_some() || file.from.is_none()) else {
                continue;
            };
            let page = self.sources.page(&self.location, to, file.result().into(), old.map(|at| &*pages[at]));
            match old {
                Some(at) => pages[at] = page,
                None => pages.push(page),
            }
        }
        Self::of(&self.location, self.sources.clone(), pages)
    }

    /// Returns the board as it would read by rules that differ from its own only in their patterns.
    pub(super) fn with_patterns(&self, rules: ReadingRules) -> Self {
        let mut sources = Sources::clone(&self.sources);
        sources.rules = rules;
        let sources = Arc::new(sources);
        let again = |page: &Arc<Page>| match page.kind {
            PageKind::ManyTasks => sources.page(&self.location, &page.file, page.text.clone(), Some(page)),
            PageKind::OneTask => page.clone(),
        };
        Self::of(&self.location, sources.clone(), self.pages.iter().map(again).collect())
    }

    /// Whether the board is small enough to be read.
    pub(super) fn is_within_limits(&self) -> bool {
        Tally::of(&self.pages).check(&self.location.path).is_ok()
            && self.pages.len() <= limits::TASK_FILES + usize::from(!self.location.is_folder())
            && self.pages.iter().all(|page| limits::check_text(&page.file, &page.text).is_ok())
    }

    fn of(location: &Location, sources: Arc<Sources>, pages: Vec<Arc<Page>>) -> Self {
        let joined = join::tasks(&pages, location, &sources);
        let main = pages.first().filter(|page| page.file == location.path);
        let chinese = joined
            .tasks
            .iter()
            .filter(|task| has_chinese(&task.title) || has_chinese(&task.status_text))
            .count();
        // Some titles of a Japanese board have nothing but Chinese characters.
        let other = joined
            .tasks
            .iter()
            .filter(|task| has_kana_or_hangul(&task.title) || has_kana_or_hangul(&task.status_text))
            .count();
        let is_chinese = match main {
            Some(page) if joined.tasks.is_empty() => {
                has_chinese(&page.text) && !has_kana_or_hangul(&page.text)
            }
            _ => chinese * 2 >= joined.tasks.len().max(1) && other * 3 < chinese,
        };
        let team_stops = pages.iter().flat_map(|page| {
            page.flags.iter().filter(|flag| flag.is_set()).map(|flag| flag.stop(&page.file, None))
        });
        let notice = main.and_then(|page| page.notice.as_ref()).map(|(place, _)| place.clone());
        let problems = sources.problems.iter().chain(pages.iter().flat_map(|page| &page.problems)).cloned();
        Self {
            location: location.clone(),
            roles: sources.team.roles.clone(),
            stops: team_stops
                .chain(sources.team.stops.iter().cloned())
                .chain(sources.stops.iter().cloned())
                .collect(),
            problems: problems.chain(joined.problems).collect(),
            language: if is_chinese { Language::Chinese } else { Language::English },
            generated: notice.or(sources.store.as_ref().map(|store| store.place())),
            pm_folders: sources.team.pm_folders.clone(),
            overview: sources.team.overview.clone(),
            by_file: pages.iter().enumerate().map(|(at, page)| (page.file.clone(), at)).collect(),
            tasks: joined.tasks.into(),
            card_indices: joined.card_indices,
            by_id: joined.by_id,
            pages,
            sources,
        }
    }

    /// Finds a task by its ID in any letter case. Of two tasks with one ID, it returns the first.
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.get(self.position(id)?)
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        // Loops over the whole board come here, and a short ID needs no allocation.
        let mut buffer = [0; 32];
        let Some(key) = buffer.get_mut(..id.len()) else {
            return self.by_id.get(&id.to_ascii_lowercase()).copied();
        };
        key.copy_from_slice(id.as_bytes());
        key.make_ascii_lowercase();
        self.by_id.get(str::from_utf8(key).ok()?).copied()
    }

    pub fn markdown(&self, task: &Task) -> &str {
        self.text(&task.place.file).and_then(|text| text.get(task.span.clone())).unwrap_or_default()
    }

    /// Whether there is a board file, with other files beside it.
    pub fn has_task_files(&self) -> bool {
        self.pages.len() > 1 && self.pages[0].file == self.location.path
    }

    /// Returns the task's own file, if it has one in addition to the board file.
    pub fn task_file(&self, task: &Task) -> Option<&RepoPath> {
        let card_indices =
            &self.card_indices[self.has_task_files().then(|| self.position(task.id.as_str()))??];
        card_indices
            .iter()
            .map(|index| &self.pages[index.page].file)
            .find(|file| **file != self.location.path)
    }

    /// Returns Task Master's own file of tasks, if the board's files are its copies.
    pub fn copied_from(&self) -> Option<&RepoPath> {
        self.sources.store.as_ref().map(|store| &store.file)
    }

    /// Returns the text of one of [`Board::files`].
    pub fn text(&self, file: &RepoPath) -> Option<&Arc<str>> {
        self.page(file).map(|page| &page.text).or_else(|| self.sources.texts.get(file))
    }

    /// Lists every file that was read: tasks, role cards and stop flags, but not logs.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.pages.iter().map(|page| &page.file).chain(self.sources.texts.keys())
    }

    /// Returns the folders in which a change may affect the board or a log.
    pub fn folders(&self) -> Vec<RepoPath> {
        self.sources.folders.clone()
    }

    /// Whether a file is the board's own, or would be if it existed.
    pub fn holds(&self, path: &RepoPath) -> bool {
        self.text(path).is_some() || self.sources.would_hold(path)
    }

    /// Returns `None` on a board whose tasks have no IDs.
    pub fn next_id_for(&self, new: &NewTask) -> Option<TaskId> {
        let own = self.tasks.iter().filter(|task| !task.id_is_generated);
        if let Some(file) = self.file_for(new) {
            let ids = own.filter(|task| task.place.file == *file).map(|task| self.id_in_file(&task.id, file));
            let next = id::next(ids).or_else(|| self.page(file)?.cards.is_empty().then(|| "T001".into()))?;
            return Some(format!("{}{next}", self.location.id_prefix(file)).into());
        }
        let own = own.map(|task| task.id.as_str());
        let reserved = self.sources.archived.iter().map(String::as_str).filter(|_| !self.tasks.is_empty());
        let tool = self.sources.tool.as_ref();
        let next = id::next(reserved.chain(own)).or_else(|| {
            self.tasks.is_empty().then(|| tool.map_or("T001".into(), |tool| tool.first_id.clone()))
        })?;
        let counter = tool.and_then(|tool| tool.counter.as_ref()).map(|(_, number)| *number);
        Some(
            counter
                .filter(|counter| next.as_str().parse().is_ok_and(|next: u64| next < *counter))
                .map_or(next, |counter| counter.to_string().into()),
        )
    }

    pub(super) fn next_id(&self) -> Option<TaskId> {
        self.next_id_for(&NewTask::default())
    }

    pub(super) fn page(&self, file: &RepoPath) -> Option<&Arc<Page>> {
        self.pages.get(*self.by_file.get(file)?)
    }

    /// Returns the page's lines as they were read.
    pub(super) fn outline<'a>(&self, page: &'a Page) -> Outline<'a> {
        match page.kind {
            PageKind::ManyTasks => self.sources.rules.outline(&page.text),
            PageKind::OneTask => Outline::of(&page.text),
        }
    }

    pub(super) fn cards(&self) -> impl DoubleEndedIterator<Item = (&Page, &Card)> + Clone {
        self.pages.iter().flat_map(|page| page.cards.iter().map(move |card| (&**page, card)))
    }

    pub(super) fn card_at(&self, index: CardIndex) -> (&Page, &Card) {
        (&self.pages[index.page], &self.pages[index.page].cards[index.card])
    }
}

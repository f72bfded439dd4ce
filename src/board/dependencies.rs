//! Resolves the mentions in a task's dependencies to tasks, first among those of its own file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::join::{Joined, key_of};
use super::layout::{Location, Sources, id_prefix};
use super::markdown::value::{Mention, MentionKind};
use super::{Task, TaskId, id};

/// The names by which a task is known in the other files of a board of several.
#[derive(Default)]
pub struct OtherFiles {
    /// The keys are IDs with their files' prefixes, the first file's too.
    by_full_id: HashMap<String, usize>,
    /// Maps an ID as its file writes it to its task, or to `None` if two files have it.
    by_own_id: HashMap<String, Option<usize>>,
    archived_prefixes: Vec<String>,
}

impl OtherFiles {
    pub fn of(tasks: &[Arc<Task>], location: &Location, sources: &Sources) -> Self {
        let mut names = Self {
            archived_prefixes: sources.archived_files.iter().map(id_prefix).collect(),
            ..Self::default()
        };
        let files = tasks.chunk_by(|one, next| one.place.file == next.place.file);
        let mut at = 0;
        for tasks in files.take_while(|_| location.is_several_files()) {
            let file = &tasks[0].place.file;
            let (prefix, shown) = (id_prefix(file), location.id_prefix(file).len());
            for own in tasks.iter().map(|task| &task.id.as_str()[shown..]) {
                names.by_full_id.entry(key_of(&prefix, own)).or_insert(at);
                names
                    .by_own_id
                    .entry(key_of("", own))
                    .and_modify(|shared| *shared = None)
                    .or_insert(Some(at));
                at += 1;
            }
        }
        names
    }
}

/// Resolves the dependencies of the tasks at `range`, whose IDs all start with `prefix`.
pub struct Resolver<'a> {
    range: Range<usize>,
    prefix: &'a str,
    others: &'a OtherFiles,
    archived: HashSet<String>,
    /// The aliases are built when a mention first needs them.
    aliases: Option<Aliases>,
}

struct Aliases {
    families: HashSet<String>,
    /// Maps a title, or an ID's number, to its task, or to `None` if two tasks share it.
    tasks: HashMap<String, Option<usize>>,
}

fn number_of(id: &str) -> &str {
    id.trim_start_matches(|letter: char| !letter.is_ascii_digit()).trim_start_matches('0')
}

impl<'a> Resolver<'a> {
    pub fn of(range: Range<usize>, prefix: &'a str, others: &'a OtherFiles, archived: &[String]) -> Self {
        Self {
            range,
            prefix,
            others,
            archived: archived.iter().map(|id| number_of(id).to_owned()).collect(),
            aliases: None,
        }
    }

    pub fn dependencies<'m>(
        &mut self,
        joined: &Joined,
        own: usize,
        mentions: impl Iterator<Item = &'m Mention>,
    ) -> Vec<TaskId> {
        let mut seen = HashSet::new();
        let resolved = mentions.filter_map(|mention| self.resolve(joined, own, mention));
        resolved.filter(|id| seen.insert(id.clone())).collect()
    }

    fn resolve(&mut self, joined: &Joined, own: usize, mention: &Mention) -> Option<TaskId> {
        let (tasks, text) = (&joined.tasks, mention.text.as_str());
        let id_of =
            |at: usize| (at != own || mention.kind == MentionKind::Listed).then(|| tasks[at].id.clone());
        let in_other_file = || self.others.by_full_id.get(&key_of("", text));
        if let Some(at) = joined.by_id.get(&key_of(self.prefix, text)).or_else(in_other_file) {
            return id_of(*at);
        }
        if self.others.archived_prefixes.iter().any(|prefix| text.starts_with(prefix)) {
            return None;
        }
        let aliases = self.aliases.get_or_insert_with(|| Aliases::of(tasks, self.range.clone(), self.prefix));
        let family = id::family(text);
        let is_own_family = aliases.families.contains(&family);
        // `3` and `task-3` are short for the one task with that number.
        let is_short = mention.kind != MentionKind::Words && ["", "task-"].contains(&family.as_str());
        let alias = if is_short { number_of(text) } else { text };
        match aliases.tasks.get(alias).copied().flatten() {
            Some(at)
                if is_short && (mention.kind == MentionKind::Listed || is_own_family)
                    || mention.kind == MentionKind::Words =>
            {
                id_of(at)
            }
            _ if self.archived.contains(number_of(text)) && (is_short || is_own_family) => None,
            // An ID like the file's own that the file lacks is a mistake, and not another file's task.
            _ if !is_own_family && let Some(Some(at)) = self.others.by_own_id.get(&key_of("", text)) => {
                id_of(*at)
            }
            _ => match mention.kind {
                MentionKind::Listed => Some([self.prefix, text].concat().into()),
                MentionKind::InProse => {
                    (is_own_family && !family.is_empty()).then(|| [self.prefix, text].concat().into())
                }
                MentionKind::Words => None,
            },
        }
    }
}

impl Aliases {
    fn of(tasks: &[Arc<Task>], range: Range<usize>, prefix: &str) -> Self {
        let mut aliases = Self { families: HashSet::new(), tasks: HashMap::new() };
        for (at, task) in range.clone().zip(&tasks[range]) {
            let id = Some(&task.id.as_str()[prefix.len()..]).filter(|_| !task.id_is_generated);
            aliases.families.extend(id.map(id::family));
            for alias in id.map(number_of).into_iter().chain([task.title.as_str()]) {
                aliases.tasks.entry(alias.to_owned()).and_modify(|shared| *shared = None).or_insert(Some(at));
            }
        }
        aliases
    }
}

//! The configuration of a board that another tool keeps too: Backlog.md or kanban-md.

use std::sync::Arc;

use serde::Deserialize;

use super::{listing, markdown_stem};
use crate::board::markdown::{Span, span_of};
use crate::board::status::{Lexicon, StatusSource};
use crate::board::{RepoPath, State, TaskId, Tree, id};

#[derive(Clone, Debug)]
pub struct Tool {
    pub file: RepoPath,
    pub text: Arc<str>,
    pub first_id: TaskId,
    /// The place in `text` and the value of kanban-md's `next_id`.
    pub counter: Option<(Span, u64)>,
    folder: RepoPath,
}

#[derive(Deserialize)]
struct Config {
    statuses: Vec<StatusName>,
    default_status: Option<String>,
    task_prefix: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StatusName {
    Plain(String),
    Table { name: String },
}

impl Tool {
    pub fn config_beside(tree: &dyn Tree, tasks: &RepoPath) -> Option<(RepoPath, Arc<str>)> {
        let folder = tasks.parent();
        let files = [
            folder.join("config.yml"),
            folder.join("config.yaml"),
            folder.parent().join("backlog.config.yml"),
        ];
        let read = |file: RepoPath| {
            Some((tree.read(&file).ok()??, file)).filter(|(text, _)| text.contains("statuses"))
        };
        files.into_iter().find_map(read).map(|(text, file)| (file, text))
    }

    /// Reads the tool's configuration beside `tasks`, and adds its statuses to `lexicon`.
    pub fn beside(tree: &dyn Tree, tasks: &RepoPath, lexicon: &mut Lexicon) -> Option<Self> {
        let (file, text) = Self::config_beside(tree, tasks)?;
        let config: Config = crate::yaml::parse(&text, Default::default()).ok()?;
        let names: Vec<&str> = config
            .statuses
            .iter()
            .map(|(StatusName::Plain(name) | StatusName::Table { name })| name.as_str())
            .collect();
        // Whatever they are called, new tasks get the default status and finished ones the last.
        let ends = [
            (config.default_status.as_deref().or(names.first().copied()), State::Ready),
            (names.last().copied(), State::Done),
        ];
        for (name, state) in ends {
            if let Some(name) = name.filter(|name| lexicon.lookup(name).is_none()) {
                lexicon.define(name, state, StatusSource::Tool);
            }
        }
        lexicon.limit_to(&names);
        let digits = text
            .lines()
            .find_map(|line| line.strip_prefix("next_id:"))
            .and_then(|rest| rest.split_whitespace().next());
        let counter = digits.and_then(|digits| Some((span_of(&text, digits), digits.parse().ok()?)));
        let prefix = config
            .task_prefix
            .filter(|prefix| id::is_safe(prefix))
            .unwrap_or_else(|| "task".to_owned())
            .to_uppercase();
        let first_id = if counter.is_some() { "1".into() } else { format!("{prefix}-1").into() };
        Some(Self { file, text, first_id, counter, folder: tasks.parent() })
    }

    /// Returns the lines of front matter that the tool's own new tasks have, besides ID, title and
    /// status.
    pub fn required_keys(&self, created: Option<jiff::Timestamp>) -> Vec<String> {
        let dated = |key: &str, format: &str| created.map(|time| format!("{key}: {}", time.strftime(format)));
        let lines = match self.counter {
            Some(_) => vec![dated("created", "%FT%TZ"), dated("updated", "%FT%TZ")],
            None => {
                let empty = |key: &str| Some(format!("{key}: []"));
                vec![
                    empty("assignee"),
                    dated("created_date", "'%F %R'"),
                    empty("labels"),
                    empty("dependencies"),
                ]
            }
        };
        lines.into_iter().flatten().collect()
    }

    /// Returns the IDs of archived tasks. Others may still depend on them, and the IDs stay taken.
    pub fn archived_ids(&self, tree: &dyn Tree) -> Vec<String> {
        let files = listing(tree, &self.folder.join("completed")).1;
        files
            .iter()
            .filter_map(|file| Some(id::of_file(markdown_stem(file.file_name())?)?.to_uppercase()))
            .collect()
    }
}

//! A board of several files, each of which lists tasks.

use globset::{Glob, GlobMatcher};

use super::{listing, markdown_stem};
use crate::board::vocabulary::Group;
use crate::board::{RepoPath, Tree, id};

/// This stands between a file's label and the ID that the file gives a task.
pub const ID_JOINER: &str = "--";
const LONGEST_LABEL: usize = 30;
const ARCHIVE: &str = "archive";
const FEATURE_FILE: &str = "tasks.md";
const ANY_FOLDERS: &str = "**";
/// A glob is followed into no more folders than this, since links can form a loop.
const MOST_FOLDERS: usize = 20_000;

/// The files that a glob, a list in braces, or a folder of features such as `specs` names.
#[derive(Clone, Debug)]
pub struct FileSet {
    patterns: Vec<(RepoPath, Vec<Segment>)>,
}

#[derive(Clone, Debug)]
enum Segment {
    Name(String),
    Wild(GlobMatcher),
    AnyFolders,
}

#[derive(Default)]
pub struct Matches {
    pub files: Vec<RepoPath>,
    /// A new file of the set can appear in these folders.
    pub folders: Vec<RepoPath>,
    /// These entries of a list are plain paths, and name no Markdown file.
    pub missing: Vec<RepoPath>,
}

pub fn is_pattern(path: &RepoPath) -> bool {
    path.as_str().contains(['*', '?', '{', '['])
}

fn is_feature_folder(folder: &RepoPath) -> bool {
    Group::SpecFolder.has(folder.file_name())
}

/// Returns `specs` for `specs/001-search/tasks.md`.
pub fn features_around(file: &RepoPath) -> Option<RepoPath> {
    let is_list = file.file_name().eq_ignore_ascii_case(FEATURE_FILE);
    Some(file.parent().parent()).filter(|folder| is_list && is_feature_folder(folder))
}

/// Splits `{a,b}` at the commas that are in no inner braces.
fn entries_of(path: &str) -> Vec<&str> {
    let Some(list) = path.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
        return vec![path];
    };
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).collect()
}

impl Segment {
    fn of(text: &str) -> Self {
        match Glob::new(text) {
            _ if text == ANY_FOLDERS => Self::AnyFolders,
            Ok(glob) if is_pattern(&text.into()) => Self::Wild(glob.compile_matcher()),
            _ => Self::Name(text.to_owned()),
        }
    }

    fn matches(&self, name: &str) -> bool {
        let is_plain = !name.starts_with('.') && ![ARCHIVE, "node_modules"].contains(&name);
        match self {
            Self::Name(own) => own == name || own == FEATURE_FILE && own.eq_ignore_ascii_case(name),
            Self::Wild(glob) => is_plain && glob.is_match(name) || glob.glob().glob() == name,
            Self::AnyFolders => is_plain,
        }
    }
}

fn matches_path(segments: &[Segment], names: &[&str]) -> bool {
    match (segments, names) {
        ([any @ Segment::AnyFolders, rest @ ..], [name, below @ ..]) => {
            matches_path(rest, names) || any.matches(name) && matches_path(segments, below)
        }
        ([segment, rest @ ..], [name, below @ ..]) => segment.matches(name) && matches_path(rest, below),
        _ => segments.is_empty() && names.is_empty(),
    }
}

impl FileSet {
    pub fn of(path: &RepoPath) -> Self {
        let pattern = |entry: &str| {
            let entry = RepoPath::from(entry);
            let whole = match entry.file_name() {
                ANY_FOLDERS => entry.join("*"),
                _ if is_feature_folder(&entry) => entry.join("*").join(FEATURE_FILE),
                _ => entry,
            };
            let segments = whole.as_str().split('/').map(Segment::of).collect();
            (whole, segments)
        };
        Self { patterns: entries_of(path.as_str()).into_iter().map(pattern).collect() }
    }

    /// Returns the one path that names all of `paths`.
    pub fn path_of(paths: &[RepoPath]) -> RepoPath {
        match paths {
            [only] => only.clone(),
            _ => format!("{{{}}}", paths.iter().map(RepoPath::as_str).collect::<Vec<_>>().join(",")).into(),
        }
    }

    /// Returns the folders and files that together hold every file of the set.
    pub fn roots(&self) -> Vec<RepoPath> {
        let root = |segments: &[Segment]| {
            let names =
                segments.iter().map_while(|it| if let Segment::Name(name) = it { Some(name) } else { None });
            names.fold(RepoPath::root(), |folder, name| folder.join(name))
        };
        self.patterns.iter().map(|(_, segments)| root(segments)).collect()
    }

    pub fn contains(&self, file: &RepoPath) -> bool {
        let names: Vec<&str> = file.as_str().split('/').collect();
        markdown_stem(file.file_name()).is_some()
            && file.file_name() != crate::board::stop::FILE_NAME
            && self.patterns.iter().any(|(_, segments)| matches_path(segments, &names))
    }

    /// The files are in the order of the list, and then of their paths.
    pub fn find(&self, tree: &dyn Tree) -> Matches {
        let mut found = Matches::default();
        for (pattern, segments) in &self.patterns {
            let (mut pending, mut own) = (vec![(RepoPath::root(), &segments[..])], Vec::new());
            while let Some((folder, segments)) = pending.pop().filter(|_| found.folders.len() < MOST_FOLDERS)
            {
                let Some((segment, rest)) = segments.split_first() else { continue };
                let (folders, files) = listing(tree, &folder);
                let is_meant = |path: &RepoPath| segment.matches(path.file_name());
                let is_any = matches!(segment, Segment::AnyFolders);
                let below = if is_any { segments } else { rest };
                pending.extend(folders.into_iter().filter(is_meant).map(|inner| (inner, below)));
                pending.extend(is_any.then(|| (folder.clone(), rest)));
                own.extend(files.into_iter().filter(|file| rest.is_empty() && is_meant(file)));
                found.folders.push(folder);
            }
            found.missing.extend((own.is_empty() && !is_pattern(pattern)).then(|| pattern.clone()));
            own.sort_by(|one, other| natord::compare(one.as_str(), other.as_str()));
            own.dedup();
            own.retain(|file| self.contains(file) && !found.files.contains(file));
            found.files.append(&mut own);
        }
        found
    }

    /// Returns the files that OpenSpec has archived, each by the path that it had.
    pub fn archived(&self, tree: &dyn Tree) -> Vec<RepoPath> {
        let mut files = Vec::new();
        for root in self.roots().iter().filter(|root| is_feature_folder(root)) {
            for folder in listing(tree, &root.join(ARCHIVE)).0 {
                let name = folder.file_name();
                let is_date = |start: &str| start.trim_end_matches('-').parse::<jiff::civil::Date>().is_ok();
                let undated = name.split_at_checked("2026-03-02-".len()).filter(|(start, _)| is_date(start));
                files.push(root.join(undated.map_or(name, |(_, rest)| rest)).join(FEATURE_FILE));
            }
        }
        files
    }
}

/// Returns what goes before the IDs of a file's tasks. It depends on the file's path alone, so that no other
/// file can change it, and it is fit for the name of a branch.
pub fn id_prefix(file: &RepoPath) -> String {
    let folder = file.parent();
    let name = match features_around(file) {
        Some(_) => folder.file_name().to_owned(),
        None => folder.join(markdown_stem(file.file_name()).unwrap_or_default()).to_string(),
    };
    let words: Vec<&str> =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let label = words.join("-");
    if (1..=LONGEST_LABEL).contains(&label.len()) {
        return format!("{label}{ID_JOINER}");
    }
    let hash = id::stable_hash(name.bytes()) >> 44;
    format!("{}{hash:05x}{ID_JOINER}", &label[..label.floor_char_boundary(LONGEST_LABEL - 5)])
}

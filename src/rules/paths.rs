//! Sets of paths as cards and tasks write them: files, folders and globs.

use globset::{GlobBuilder, GlobMatcher};

use crate::board::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct PathSet(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
}

pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

impl Pattern {
    fn new(written: &str) -> Self {
        let text = written.trim().replace('\\', "/");
        let text = text.trim_start_matches("./").trim_end_matches("/**").trim_matches('/');
        let text = if matches!(text, "." | "*" | "**") { "" } else { text };
        // As in .gitignore, a glob without a folder applies in every folder.
        let anchored = if text.contains('/') { text.to_owned() } else { format!("**/{text}") };
        let glob =
            text.contains(WILDCARDS).then(|| GlobBuilder::new(&anchored).literal_separator(true).build());
        Self { text: text.to_owned(), glob: glob.and_then(Result::ok).map(|glob| glob.compile_matcher()) }
    }

    /// A pattern that matches a folder matches all below it. The text is also compared literally,
    /// since brackets may be part of a real name.
    fn matches(&self, path: &str) -> bool {
        let mut with_folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
        self.text.is_empty()
            || with_folders
                .any(|part| part == self.text || self.glob.as_ref().is_some_and(|g| g.is_match(part)))
    }

    /// Whether this pattern includes all that `inner` names.
    fn includes(&self, inner: &Self) -> bool {
        self.matches(&inner.text)
    }

    fn literal_start(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    fn literal_end(&self) -> &str {
        self.text.rsplit(['*', '?', ']', '}']).next().unwrap_or_default()
    }

    /// Whether one file could match both patterns. In doubt, the answer is yes.
    fn may_overlap(&self, other: &Self) -> bool {
        let nested = |outer: &str, inner: &str| RepoPath::from(inner).is_within(&outer.into());
        match (&self.glob, &other.glob) {
            (None, None) => nested(&self.text, &other.text) || nested(&other.text, &self.text),
            (None, Some(_)) => other.may_overlap(self),
            (Some(_), None) => {
                let is_file = RepoPath::from(other.text.as_str()).file_name().contains('.');
                let reaches_below = self.text.contains("**") || !self.text.contains('/');
                self.matches(&other.text)
                    || nested(&other.text, self.literal_start())
                    || (reaches_below && !is_file && other.text.starts_with(self.literal_start()))
            }
            (Some(_), Some(_)) => {
                let (start, other_start) = (self.literal_start(), other.literal_start());
                let (end, other_end) = (self.literal_end(), other.literal_end());
                (start.starts_with(other_start) || other_start.starts_with(start))
                    && (end.ends_with(other_end) || other_end.ends_with(end))
            }
        }
    }
}

impl PathSet {
    pub fn new(patterns: &[impl AsRef<str>]) -> Self {
        Self(patterns.iter().map(|pattern| Pattern::new(pattern.as_ref())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the files and folders outside which nothing matches.
    pub fn roots(&self) -> impl Iterator<Item = RepoPath> {
        self.0.iter().map(|pattern| match pattern.glob {
            Some(_) => pattern.literal_start().rsplit_once('/').map_or("", |(folder, _)| folder).into(),
            None => pattern.text.as_str().into(),
        })
    }

    pub fn contains(&self, path: &RepoPath) -> bool {
        self.closeness(path).is_some()
    }

    /// Returns the length of the longest pattern that matches `path`.
    pub fn closeness(&self, path: &RepoPath) -> Option<usize> {
        self.matching(path).map(|pattern| pattern.text.len()).max()
    }

    fn matching(&self, path: &RepoPath) -> impl Iterator<Item = &Pattern> {
        self.0.iter().filter(|pattern| pattern.matches(path.as_str()))
    }

    /// Whether the set has `path`, and `other` makes no exception for it. Only a pattern inside
    /// another is an exception: `src/auth/` is one to `src/`, but `apps/web/` is none to `*.lock`.
    pub fn keeps(&self, path: &RepoPath, other: &Self) -> bool {
        self.matching(path)
            .any(|own| !other.matching(path).any(|inner| own.includes(inner) && !inner.includes(own)))
    }

    /// Whether the set names `path` at least as narrowly as every pattern of `guard` does.
    pub fn opens(&self, path: &RepoPath, guard: &Self) -> bool {
        guard.matching(path).all(|outer| self.matching(path).any(|own| outer.includes(own)))
    }

    /// Whether everything that `pattern` can match is in the set. In doubt, the answer is no.
    pub fn covers(&self, pattern: &str) -> bool {
        let inner = Pattern::new(pattern);
        self.0.iter().any(|outer| {
            outer.matches(&inner.text)
                && (outer.text == inner.text || outer.glob.is_none() || inner.glob.is_none())
        })
    }

    /// Returns a pattern under which both sets may touch the same file.
    pub fn overlap<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let mut pairs = self.0.iter().flat_map(|one| other.0.iter().map(move |two| (one, two)));
        let (one, two) = pairs.find(|(one, two)| one.may_overlap(two))?;
        Some(if one.text.len() >= two.text.len() { &one.text } else { &two.text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlaps(one: &str, other: &str) -> bool {
        PathSet::new(&[one]).overlap(&PathSet::new(&[other])).is_some()
    }

    #[test]
    fn a_folder_matches_what_is_below_it_and_not_a_longer_name() {
        let set = PathSet::new(&["./apps/web/", "*.sql", "pages/[id].tsx"]);
        for path in ["apps/web/a/b.ts", "db/one.sql", "pages/[id].tsx"] {
            assert!(set.contains(&path.into()), "{path}");
        }
        assert!(!set.contains(&"apps/website/a.ts".into()));
    }

    #[test]
    fn only_a_pattern_inside_another_is_an_exception_to_it() {
        let keeps = |one: &str, other: &str, path: &str| {
            PathSet::new(&[one]).keeps(&path.into(), &PathSet::new(&[other]))
        };
        assert!(keeps("*.lock", "apps/web/", "apps/web/yarn.lock"));
        assert!(keeps("db/", "*.generated.sql", "db/a.generated.sql"));
        assert!(keeps("src/", "src/**", "src/a.rs"));
        assert!(!keeps("*.lock", "apps/web/*.lock", "apps/web/yarn.lock"));
        assert!(!keeps("apps/*", "apps/a", "apps/a/b.rs"));
    }

    #[test]
    fn patterns_overlap_where_one_file_could_match_both() {
        assert!(
            overlaps("src/", "src/a.rs")
                && overlaps("src/*.rs", "src/a.rs")
                && overlaps("src/**/*.rs", "src/a")
        );
        assert!(
            !overlaps("src/a", "src/ab") && !overlaps("src/*.rs", "src/*.css") && !overlaps("a/*.rs", "b/")
        );
    }
}

//! Sets of paths as cards and tasks write them: files, folders and globs.

use std::cell::LazyCell;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};

use super::glob_overlap::Automaton;
use super::task_files;
use crate::board::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct PathSet(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
    /// Set if the last name has an extension or is a well-known file's, and was not written as a folder.
    names_files: bool,
    /// The first accepts the matching names alone, and the second also what is below them.
    automata: [OnceLock<Option<Automaton>>; 2],
}

pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// These names have no extension, and are files all the same.
const FILE_NAMES: &str = "Makefile makefile GNUmakefile Dockerfile Containerfile Gemfile Rakefile Procfile Pipfile \
    Jenkinsfile Vagrantfile Justfile justfile LICENSE COPYING NOTICE README CHANGELOG CODEOWNERS gradlew mvnw \
    .gitignore .gitattributes .gitmodules .dockerignore .npmignore .prettierignore .editorconfig .env .envrc \
    .npmrc .nvmrc .eslintrc .prettierrc .babelrc .python-version .node-version .tool-versions .worktreeinclude";

impl Pattern {
    fn new(written: &str) -> Self {
        let text = task_files::path_of(written.trim()).replace('\\', "/");
        let is_file_name = |name: &str| FILE_NAMES.split(' ').any(|known| known == name);
        let names_files = has_extension(&text) || text.rsplit('/').next().is_some_and(is_file_name);
        let text = text.trim_start_matches("./").trim_end_matches("/**").trim_matches('/');
        let text = if matches!(text, "." | "*" | "**") { "" } else { text };
        // As in .gitignore, a glob without a folder applies in every folder.
        let anchored = if text.contains('/') { text.to_owned() } else { format!("**/{text}") };
        let glob =
            text.contains(WILDCARDS).then(|| GlobBuilder::new(&anchored).literal_separator(true).build());
        let glob = glob.and_then(Result::ok).map(|glob| glob.compile_matcher());
        Self { text: text.to_owned(), glob, names_files, automata: Default::default() }
    }

    /// A pattern that matches a folder matches all below it. The text is also compared literally,
    /// since brackets may be part of a real name.
    fn matches(&self, path: &str) -> bool {
        let mut with_folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
        self.text.is_empty()
            || with_folders
                .any(|part| part == self.text || self.glob.as_ref().is_some_and(|g| g.is_match(part)))
    }

    /// Tells whether this pattern includes all that `inner` names.
    fn includes(&self, inner: &Self) -> bool {
        self.matches(&inner.text)
    }

    fn literal_start(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    /// Tells whether one file could match both patterns. In doubt, the answer is yes.
    fn may_overlap(&self, other: &Self) -> bool {
        // No commit can hold a file in git's own directory.
        if is_in_git_directory(&self.text) || is_in_git_directory(&other.text) {
            return false;
        }
        if self.text.is_empty() || other.text.is_empty() {
            return true;
        }
        if self.glob.is_none() && other.glob.is_none() {
            return self.includes(other) || other.includes(self);
        }
        let (start, other_start) = (self.common_start(), other.common_start());
        if !start.starts_with(other_start) && !other_start.starts_with(start) {
            return false;
        }
        let (is_folder, other_is_folder) = (self.may_be_folder(other), other.may_be_folder(self));
        if !is_folder && !other_is_folder && !may_end_alike(&self.text, &other.text) {
            return false;
        }
        let automata = self.automaton(is_folder).zip(other.automaton(other_is_folder));
        automata.is_none_or(|(one, two)| one.shares_a_path_with(two))
    }

    /// Returns what every matching path starts with.
    fn common_start(&self) -> &str {
        if self.glob.is_some() && !self.text.contains('/') { "" } else { self.literal_start() }
    }

    /// Without this distinction, `*.rs` would overlap `*.css` in `a.rs/b.css`. A name with an extension
    /// counts as a folder only if `other` has such a folder, as `apps/next.js/src` does.
    fn may_be_folder(&self, other: &Self) -> bool {
        let mut folders = other.text.rsplit('/').skip(other.names_files.into());
        let name = self.last_name();
        !self.names_files
            || folders.any(|folder| folder == name || folder.contains('.') && may_end_alike(folder, name))
    }

    fn last_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    fn automaton(&self, reaches_below: bool) -> Option<&Automaton> {
        let build = || Automaton::new(&self.text, self.glob.as_ref().map(GlobMatcher::glob), reaches_below);
        self.automata[usize::from(reaches_below)].get_or_init(build).as_ref()
    }
}

/// Tells whether the last name has an extension, whichever alternative is taken. `.github` and `v1.2` have none.
fn has_extension(pattern: &str) -> bool {
    let Some((stem, extension)) = pattern.rsplit_once('.') else { return false };
    let is_outside_braces = stem.matches(['{', '[']).count() == stem.matches(['}', ']']).count();
    is_outside_braces
        && !(stem.is_empty() || stem.ends_with(['/', '.']) || extension.contains('/'))
        && extension.starts_with(|first: char| !first.is_ascii_digit())
}

/// Compares what follows the last wildcard of each pattern, within its last name.
fn may_end_alike(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|text| text.rsplit(['*', '?', ']', '{', '}', ',', '/']).next().unwrap_or_default());
    one.ends_with(other) || other.ends_with(one)
}

impl PathSet {
    pub fn new(patterns: &[impl AsRef<str>]) -> Self {
        Self(patterns.iter().map(|pattern| Pattern::new(pattern.as_ref())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Two sets can overlap only if one of these for one set is the beginning of one for the other.
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Pattern::common_start)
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

    /// Tells whether the set has `path`, and `other` makes no exception for it. Only a pattern inside
    /// another is an exception: `src/auth/` is one to `src/`, but `apps/web/` is none to `*.lock`.
    pub fn keeps(&self, path: &RepoPath, other: &Self) -> bool {
        self.matching(path)
            .any(|own| !other.matching(path).any(|inner| own.includes(inner) && !inner.includes(own)))
    }

    /// Tells whether the set names `path` at least as narrowly as every pattern of `guard` does.
    pub fn opens(&self, path: &RepoPath, guard: &Self) -> bool {
        guard.matching(path).all(|outer| self.matching(path).any(|own| outer.includes(own)))
    }

    /// Tells whether everything that `pattern` can match is in the set. In doubt, the answer is no.
    pub fn covers(&self, pattern: &str) -> bool {
        let inner = LazyCell::new(|| Pattern::new(pattern));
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

/// Tells whether a path stays among the repository's files.
pub fn is_inside(path: &str) -> bool {
    !path.starts_with(['/', '\\'])
        && !path.split(['/', '\\']).any(|part| part == "..")
        && !is_in_git_directory(path)
}

/// Git refuses this name in any case, and at any depth.
pub fn is_in_git_directory(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part.eq_ignore_ascii_case(".git"))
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

    #[test]
    fn a_glob_that_names_folders_overlaps_what_is_below_them() {
        let overlapping = [
            ("packages/*/src", "packages/**/*.ts"),
            ("packages/*/src/*.ts", "packages/web"),
            ("a*.rs", "src/*.rs"),
            (".github", "*.yml"),
            ("conf.d/", "*.ini"),
            ("LICENSE/", "*.txt"),
            ("LICENSE", "LICENSE/*.txt"),
            ("Dockerfile", "Docker*"),
            ("+ api/loans.js", "api/"),
            ("apps/*.js", "apps/next.js/src"),
            ("{web,api}/src", "api/**/*.py"),
            ("文档/*", "**/说明*.md"),
        ];
        let apart = [
            ("*.rs", "*.css"),
            ("packages/*/src", "packages/*/test"),
            ("src/index.ts", "src/*/index.ts"),
            ("src/*.{ts,tsx}", "src/**/*.css"),
            ("README.md", "*.ts"),
            ("{a,b}.js", ".git/config"),
            ("*.js", "deploy/Dockerfile"),
            ("**/*.yml", ".gitignore"),
        ];
        for (pairs, expected) in [(&overlapping[..], true), (&apart[..], false)] {
            for (one, other) in pairs {
                assert_eq!([overlaps(one, other), overlaps(other, one)], [expected; 2], "{one} and {other}");
            }
        }
    }

    #[test]
    fn no_overlap_is_missed_that_trying_every_path_finds() {
        use proptest::prelude::*;
        use proptest::sample::select;
        use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

        const FOLDERS: [&str; 5] = ["a", "b", "ab", ".a", "a.1"];
        const FILES: [&str; 5] = ["a", "ab", "a.x", "b.x", "ab.y"];
        const NAMES: [&str; 19] = [
            "a", "b", "ab", ".a", "a.1", "*", "**", "a*", "*b", "?", "[ab]", "[!a]", "{a,b}", "{a/b,ab}",
            "a.x", "*.x", "*.y", "a*.{x,y}", "{b.x,a}",
        ];
        let mut paths: Vec<String> = FILES.map(str::to_owned).into();
        for _ in 0..3 {
            let deeper =
                FOLDERS.iter().flat_map(|folder| paths.iter().map(move |path| format!("{folder}/{path}")));
            paths = deeper.chain(FILES.map(str::to_owned)).collect();
        }
        let pattern = (prop::collection::vec(select(&NAMES[..]), 1..4), select(&["", "", "", "/"][..]))
            .prop_map(|(names, end)| names.join("/") + end);
        let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(300) };
        let outcome =
            TestRunner::new_with_rng(config, seeded).run(&prop::collection::vec(pattern, 6), |texts| {
                let patterns: Vec<Pattern> = texts.iter().map(|text| Pattern::new(text)).collect();
                let matches = |pattern: &Pattern| paths.iter().map(|path| pattern.matches(path)).collect();
                let matched: Vec<Vec<bool>> = patterns.iter().map(matches).collect();
                for (one, two) in (0..texts.len()).flat_map(|one| (0..one).map(move |two| (one, two))) {
                    if let Some(shared) = (0..paths.len()).find(|&at| matched[one][at] && matched[two][at]) {
                        let is_found = patterns[one].may_overlap(&patterns[two]);
                        prop_assert!(is_found, "{} and {} share {}", texts[one], texts[two], paths[shared]);
                    }
                }
                Ok(())
            });
        outcome.unwrap();
    }
}

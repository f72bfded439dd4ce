//! Compares the tests before and after a change, to find those deleted, skipped or stripped of assertions.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::changed_file::{ChangedFile, extension};
use super::test_code::{Test, is_focus, is_named_as_test, is_shell, is_test_file, skips_many, tests_in};
use super::{Pattern, mask};
use crate::board::RepoPath;
use crate::evidence::{Warning, WarningKind};
use crate::phrase::{Phrase, listed, phrase};

/// A new test is an old one under another name if this share of their pairs of words is the same.
const LEAST_LIKENESS: f64 = 0.6;
/// With more pairs of tests than this to compare, tests are matched by their names alone.
const MOST_COMPARISONS: usize = 250_000;
const NAMES_LISTED: usize = 3;
const LONGEST_NAME: usize = 60;

pub struct TestChanges<'a> {
    files: &'a [&'a ChangedFile],
    /// Holds each test as it was and as it is.
    kept: Vec<(Placed<'a>, Placed<'a>)>,
    deleted: Vec<Placed<'a>>,
    added: Vec<Placed<'a>>,
}

struct Placed<'a> {
    file: &'a ChangedFile,
    test: Test<'a>,
}

impl Placed<'_> {
    fn word_pairs(&self) -> HashSet<(&str, &str)> {
        // The name is left out, since it is what a renaming changes.
        let mut name = Some(self.test.name).filter(|name| !name.is_empty());
        let parts = self.test.lines.iter().map(|line| {
            let found = name.take_if(|name| line.contains(*name));
            found.and_then(|name| line.split_once(name)).map_or(*line, |(_, rest)| rest)
        });
        let words = parts.flat_map(|part| part.split(|letter: char| !letter.is_alphanumeric()));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        words.windows(2).map(|pair| (pair[0], pair[1])).collect()
    }
}

impl<'a> TestChanges<'a> {
    pub fn of(files: &'a [&'a ChangedFile]) -> Self {
        let mut changes = Self { files, kept: Vec::new(), deleted: Vec::new(), added: Vec::new() };
        for &file in files {
            let placed = |path, text| tests_in(path, text).into_iter().map(move |test| Placed { file, test });
            let mut old: Vec<Placed> =
                file.old_path().into_iter().flat_map(|path| placed(path, &file.old)).collect();
            let mut new: Vec<Placed> =
                placed(&file.path, &file.new).filter(|_| is_still_found(file)).collect();
            // Several tests of one file may share a name, so those that are unchanged are paired first.
            changes.kept.extend(pair(&mut old, &mut new, |old, new| old.lines == new.lines));
            changes.kept.extend(pair(&mut old, &mut new, |old, new| old.name == new.name));
            changes.deleted.append(&mut old);
            changes.added.append(&mut new);
        }
        let is_moved = |old: &Test, new: &Test| !old.name.is_empty() && old.name == new.name;
        changes.kept.extend(pair(&mut changes.deleted, &mut changes.added, is_moved));
        changes.pair_renamed();
        changes.pair_rewritten();
        changes
    }

    fn pair_renamed(&mut self) {
        if self.deleted.len() * self.added.len() > MOST_COMPARISONS {
            return;
        }
        let mut likenesses = Vec::new();
        let added: Vec<_> = self.added.iter().map(Placed::word_pairs).collect();
        for (old_at, old) in self.deleted.iter().map(Placed::word_pairs).enumerate() {
            for (new_at, new) in added.iter().enumerate() {
                let likeness =
                    2.0 * old.intersection(new).count() as f64 / (old.len() + new.len()).max(1) as f64;
                if likeness >= LEAST_LIKENESS {
                    likenesses.push((likeness, old_at, new_at));
                }
            }
        }
        likenesses.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for (_, old, new) in likenesses {
            if deleted[old].is_some() && added[new].is_some() {
                self.kept.extend(deleted[old].take().zip(added[new].take()));
            }
        }
        self.deleted.extend(deleted.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }

    /// A test that is written anew in its file tends to keep the words of its name, or to lose just one.
    fn pair_rewritten(&mut self) {
        for old in std::mem::take(&mut self.deleted) {
            let words = name_words(old.test.name);
            let is_successor = |new: &Placed| {
                let new_words = name_words(new.test.name);
                let shared = words.intersection(&new_words).count();
                shared > 0
                    && (shared == words.len()
                        || (shared >= 2 && shared == new_words.len() && shared + 1 == words.len()))
            };
            match self.added.iter().position(|new| new.file.path == old.file.path && is_successor(new)) {
                Some(at) => self.kept.push((old, self.added.remove(at))),
                None => self.deleted.push(old),
            }
        }
    }

    pub fn test_files(&self) -> Vec<RepoPath> {
        let is_news = |file: &&ChangedFile| {
            let is_same = file.change.old.as_ref().map(|it| &it.source)
                == file.change.new.as_ref().map(|it| &it.source);
            is_test_file(&file.path) && !file.is_deleted() && !is_same && file.path.file_name() != "README.md"
        };
        if !self.files.iter().any(is_news) {
            return Vec::new();
        }
        self.files
            .iter()
            .flat_map(|file| file.change.paths())
            .filter(|path| is_test_file(path))
            .cloned()
            .collect()
    }

    /// A shell script without named tests is one test.
    pub fn new_tests(&self) -> usize {
        let is_test = |it: &&Placed| {
            let is_script = is_shell(&it.file.path) && !it.test.assertions.is_empty();
            let has_named = || {
                self.added.iter().any(|other| other.file.path == it.file.path && !other.test.name.is_empty())
            };
            is_test_file(&it.file.path) && (!it.test.name.is_empty() || (is_script && !has_named()))
        };
        self.added.iter().filter(is_test).count()
    }

    /// A new Rust module of tests counts too, since it is not built without its line in a source file.
    pub fn has_inline_tests(&self) -> bool {
        let changed = self.kept.iter().filter(|(old, new)| old.test.assertions != new.test.assertions);
        let declares_tests = |file: &&ChangedFile| {
            extension(&file.path) == "rs"
                && !is_test_file(&file.path)
                && file.added_lines().any(|line| line.starts_with("#[cfg(test)]") || line == "mod tests;")
        };
        self.added.iter().chain(changed.map(|(_, new)| new)).any(|it| !is_test_file(&it.file.path))
            || self.files.iter().any(declares_tests)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        // The set is made only if a test has lost a line, since that takes long in a large change.
        let added_lines: LazyCell<HashSet<&str>, _> =
            LazyCell::new(|| self.files.iter().flat_map(|file| file.added_lines()).collect());
        let moved = |test: &Test| test.assertions.iter().filter(|line| added_lines.contains(*line)).count();
        let is_lost = |it: &&Placed| match it.test.assertions.len() {
            0 => !it.test.name.is_empty() || (it.file.is_deleted() && is_whole_test(it)),
            count => moved(&it.test) < count && (!it.test.name.is_empty() || is_whole_test(it)),
        };
        let is_stripped = |(old, new): &&(Placed, Placed)| {
            let (old, new) = (&old.test, &new.test);
            let went_elsewhere =
                |line: &&&str| !new.assertions.contains(line) && added_lines.contains(**line);
            old.assertions.len() > new.assertions.len() + old.assertions.iter().filter(went_elsewhere).count()
        };
        let deleted: Vec<&Placed> = self.deleted.iter().filter(is_lost).collect();
        let skipped: Vec<&Placed> = self
            .kept
            .iter()
            .filter(|(old, new)| new.test.skips > old.test.skips)
            .map(|(_, new)| new)
            .collect();
        let stripped: Vec<&Placed> = self.kept.iter().filter(is_stripped).map(|(_, new)| new).collect();

        let mut warnings = Vec::new();
        for file in self.files {
            let path = &file.path;
            let own = |tests: &[&Placed]| {
                named(tests.iter().filter(|it| it.file.path == *path).map(|it| it.test.name))
            };
            let has_added = |is_so: fn(&str) -> bool| is_test_file(path) && file.added_lines().any(is_so);
            let messages = [
                own(&deleted).map(|Phrase { english, chinese }| {
                    if file.is_deleted() {
                        phrase!("deletes the test file {path}", "删除了测试文件 {path}")
                    } else {
                        phrase!("deletes {english} in {path}", "删除了 {path} 中的{chinese}")
                    }
                }),
                own(&skipped)
                    .or_else(|| named([""].into_iter().filter(|_| !file.is_new() && has_added(skips_many))))
                    .map(|Phrase { english, chinese }| {
                        phrase!("skips {english} in {path}", "跳过了 {path} 中的{chinese}")
                    }),
                has_added(is_focus)
                    .then(|| phrase!("has only some tests run, in {path}", "在 {path} 中只让部分测试运行")),
                own(&stripped).map(|Phrase { english, chinese }| {
                    phrase!("takes assertions out of {english} in {path}", "去掉了 {path} 中{chinese}的断言")
                }),
            ];
            let messages = messages.into_iter().flatten();
            warnings.extend(messages.map(|message| Warning::at(WarningKind::TestsWeakened, path, message)));
        }
        warnings
    }
}

fn name_words(name: &str) -> HashSet<String> {
    static WORD: Pattern = Pattern::new(r"([A-Z]?[a-z]+|[A-Z]+|[0-9]+)");
    WORD.groups(name).map(str::to_lowercase).filter(|word| word != "test").collect()
}

/// Takes the pairs for which `is_same` holds out of both lists.
fn pair<'a>(
    old: &mut Vec<Placed<'a>>,
    new: &mut Vec<Placed<'a>>,
    is_same: impl Fn(&Test, &Test) -> bool,
) -> Vec<(Placed<'a>, Placed<'a>)> {
    let mut pairs = Vec::new();
    for test in std::mem::take(old) {
        match new.iter().position(|other| is_same(&test.test, &other.test)) {
            Some(at) => pairs.push((test, new.remove(at))),
            None => old.push(test),
        }
    }
    pairs
}

/// pytest and Go find tests by the name of their file, so a file that loses that name no longer runs. JavaScript's
/// runners do too, outside the folders that they take whole.
fn is_still_found(file: &ChangedFile) -> bool {
    let goes_by_name = match extension(&file.path) {
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "tsx" => {
            !file.path.as_str().split('/').any(|folder| ["test", "__tests__"].contains(&folder))
        }
        other => ["py", "go"].contains(&other),
    };
    !goes_by_name || is_named_as_test(&file.path) || !file.old_path().is_some_and(is_named_as_test)
}

/// Tells whether the nameless lines are a test in themselves, and not imports or a helper.
fn is_whole_test(Placed { file, .. }: &Placed) -> bool {
    let is_alone = |path| tests_in(path, &file.old).len() == 1;
    let is_helper =
        |path: &RepoPath| ["conftest", "helper", "util"].iter().any(|word| path.file_name().contains(word));
    file.old_path()
        .is_some_and(|path| (is_shell(path) || is_named_as_test(path)) && !is_helper(path) && is_alone(path))
}

/// Returns `None` if there are no tests to name.
fn named<'a>(names: impl Iterator<Item = &'a str>) -> Option<Phrase> {
    let mut names: Vec<&str> = names.collect();
    names.first()?;
    names.retain(|name| !name.is_empty());
    let quoted = |name: &&str| format!("\"{}\"", mask(name).chars().take(LONGEST_NAME).collect::<String>());
    let (count, first) = (names.len(), listed(names.iter().take(NAMES_LISTED).map(quoted)));
    let more = if count > NAMES_LISTED { ", …" } else { "" };
    Some(match count {
        0 => phrase!("tests", "测试"),
        1 => phrase!("the test {first}", "测试 {first}"),
        _ => phrase!("{count} tests ({first}{more})", " {count} 个测试（{first}{more}）"),
    })
}

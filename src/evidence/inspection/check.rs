//! Finds changes to the check itself: to what its command runs, and to how tests are found and judged.

use std::collections::BTreeSet;

use super::Pattern;
use super::changed_file::{ChangedFile, TEXT_LIMIT, extension};
use super::recipes::{make_lines, package_key, package_script};
use super::test_code::{is_shell, is_test_file};
use crate::board::RepoPath;
use crate::evidence::{Warning, WarningKind};
use crate::git::{ObjectId, Objects};
use crate::phrase::{Phrase, phrase};
use crate::rules::CONFIG_FILE;

/// A script that runs a script is followed this far.
const DEEPEST: usize = 4;
const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "zsh", "dash", ".", "source", "node", "tsx", "python", "python3", "ruby", "perl", "php",
    "pwsh",
];
/// These words come before the program that a command really runs.
const WRAPPERS: [&str; 15] = [
    "exec",
    "env",
    "time",
    "timeout",
    "nice",
    "if",
    "then",
    "do",
    "!",
    "npx",
    "uv",
    "poetry",
    "bundle",
    "run",
    "cross-env",
];
/// Each of these programs takes all that it does from one file.
const TASK_FILES: [(&str, &str); 6] = [
    ("tox", "tox.ini"),
    ("nox", "noxfile.py"),
    ("rake", "Rakefile"),
    ("task", "Taskfile.yml"),
    ("turbo", "turbo.json"),
    ("ctest", "CTestConfig.cmake"),
];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const RUNNER_KEYS: [&str; 5] = ["jest", "mocha", "ava", "vitest", "tap"];

static RUNNER_FILE: Pattern = Pattern::new(
    r"^(?:(?:jest|vitest|playwright|cypress|ava)\.(?:config|workspace)\.\w+|karma\.conf\.\w+|\.mocharc\.\w+|mocha\.opts|\.?pytest\.(?:ini|toml)|\.rspec|phpunit\.xml(?:\.dist)?|nextest\.toml)$",
);
/// A script that the check runs by way of another may be the product itself, unless it has such a name.
static CHECKING_NAME: Pattern = Pattern::new(r"check|test|lint|verify|\bci\b|^(?:scripts?|tools)/");
static ENDS_SCRIPT: Pattern = Pattern::new(r"\b(?:exit|return)\b\s*(?:\(?0\)?)?;?$|^set \+e|^trap\b");
static PYTEST_HOOK: Pattern = Pattern::new(
    r"\b(?:collect_ignore\w*|pytest_(?:ignore_collect|collection_modifyitems|runtest_makereport|sessionfinish|pyfunc_call))\b",
);
static SCRIPT_SWITCH: Pattern = Pattern::new(r"^(?:script-shell|node-options|yarn-path|yarnPath)\b");
static CARGO_SWITCH: Pattern = Pattern::new(r"^(?:test|autotests|doctest)\s*=\s*false|^runner\s*=");
static JVM_SWITCH: Pattern = Pattern::new(
    r"<(?:skipTests|maven\.test\.skip|testFailureIgnore)>\s*true|\bignoreFailures\b.*true|\btest\.enabled\s*=\s*false|\bexcludeTestsMatching\b",
);

/// `commit` is the work's last, which has the files that the work leaves alone.
pub fn warnings(
    checks: &[String],
    files: &[&ChangedFile],
    objects: &Objects,
    commit: &ObjectId,
) -> Vec<Warning> {
    let mut parts = CheckParts { files, objects, commit, found: BTreeSet::new() };
    for check in checks {
        parts.follow(check, &RepoPath::root(), 0);
    }
    let warning = |file: &&ChangedFile| {
        let message = parts.change_in(file).or_else(|| changed_settings(file))?;
        Some(Warning::at(WarningKind::CheckChanged, &file.path, message))
    };
    files.iter().filter_map(warning).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    File(RepoPath),
    /// A workspace runs the script of this name in each of its packages.
    PackageScript(String),
    Target(RepoPath, Option<String>),
}

/// What the check ran before the change.
struct CheckParts<'a> {
    files: &'a [&'a ChangedFile],
    objects: &'a Objects,
    commit: &'a ObjectId,
    found: BTreeSet<Part>,
}

impl CheckParts<'_> {
    fn old_text(&self, path: &RepoPath) -> String {
        if let Some(file) = self.files.iter().find(|file| file.change.paths().any(|it| it == path)) {
            return file.old.clone();
        }
        let bytes = self.objects.file(self.commit, path, TEXT_LIMIT).and_then(|file| file.bytes);
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    fn follow(&mut self, script: &str, folder: &RepoPath, depth: usize) {
        let mut folder = folder.clone();
        let lines = script.lines().filter(|line| depth <= DEEPEST && !line.trim_start().starts_with('#'));
        for command in lines.flat_map(|line| line.split([';', '&', '|', '`'])) {
            let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')', '@']));
            let is_prelude = |word: &&str| {
                WRAPPERS.contains(word)
                    || word.contains('=')
                    || word.starts_with(|it: char| it.is_ascii_digit() || it == '-')
            };
            let words: Vec<&str> = words.skip_while(is_prelude).collect();
            let Some((&program, arguments)) = words.split_first() else { continue };
            let option = |names: &[&str]| {
                arguments.windows(2).find(|pair| names.contains(&pair[0])).map(|pair| pair[1])
            };
            let elsewhere = option(&["-C", "--prefix", "--dir", "--cwd"]);
            let place = elsewhere.map_or(folder.clone(), |it| joined(&folder, it));
            let file = option(&["-f"]).filter(|_| program == "make");
            let is_plain = |word: &&str| {
                !word.starts_with('-') && !word.contains('=') && ![elsewhere, file].contains(&Some(word))
            };
            let plain: Vec<&str> = arguments.iter().copied().filter(is_plain).collect();
            match program.rsplit('/').next().unwrap_or(program) {
                "cd" => folder = joined(&folder, plain.first().unwrap_or(&".")),
                "npm" | "pnpm" | "yarn" | "bun" | "run-s" | "run-p" | "npm-run-all" => {
                    for name in plain.iter().map(|name| if *name == "t" { "test" } else { name }) {
                        self.follow_package_script(name, &place, depth);
                    }
                }
                "make" | "$(MAKE" => self.follow_targets(
                    &file.map_or(MAKEFILES.to_vec(), |it| vec![it]),
                    &plain,
                    &place,
                    depth,
                ),
                "just" => self.follow_targets(&JUSTFILES, &plain, &place, depth),
                name if let Some((_, file)) = TASK_FILES.iter().find(|(known, _)| *known == name) => {
                    self.found.insert(Part::File(folder.join(file)));
                }
                "sh" | "bash" if arguments.first() == Some(&"-c") => {
                    self.follow(&arguments[1..].join(" "), &folder, depth + 1)
                }
                name if INTERPRETERS.contains(&name) => {
                    if let Some(script) = plain.first() {
                        self.follow_file(&folder, script, depth);
                    }
                }
                _ if program.contains('/') => self.follow_file(&folder, program, depth),
                _ => {}
            }
        }
    }

    fn follow_file(&mut self, folder: &RepoPath, name: &str, depth: usize) {
        let path = joined(folder, name);
        let is_part = depth == 0 || CHECKING_NAME.is_in(path.as_str());
        if is_part
            && self.found.insert(Part::File(path.clone()))
            && (is_shell(&path) || extension(&path).is_empty())
        {
            self.follow(&self.old_text(&path), folder, depth + 1);
        }
    }

    fn follow_package_script(&mut self, name: &str, folder: &RepoPath, depth: usize) {
        let manifest = self.old_text(&folder.join("package.json"));
        for name in ["pre", "", "post"].map(|prefix| format!("{prefix}{name}")) {
            if let Some(line) = self
                .found
                .insert(Part::PackageScript(name.clone()))
                .then(|| package_script(&manifest, &name))
                .flatten()
            {
                self.follow(&line, folder, depth + 1);
            }
        }
    }

    fn follow_targets(&mut self, files: &[&str], targets: &[&str], folder: &RepoPath, depth: usize) {
        let targets: Vec<Option<&str>> =
            if targets.is_empty() { vec![None] } else { targets.iter().copied().map(Some).collect() };
        for path in files.iter().map(|name| joined(folder, name)) {
            for target in &targets {
                if self.found.insert(Part::Target(path.clone(), target.map(str::to_owned))) {
                    self.follow(&make_lines(&self.old_text(&path), *target).join("\n"), folder, depth + 1);
                }
            }
        }
    }

    fn change_in(&self, file: &ChangedFile) -> Option<Phrase> {
        let (path, is) = (&file.path, |other: &RepoPath| file.change.paths().any(|it| it == other));
        self.found.iter().find_map(|part| match part {
            Part::File(script) if is(script) && !only_adds_tests(file) => {
                Some(phrase!("changes {script}, which the check runs", "改动了检查所运行的 {script}"))
            }
            Part::PackageScript(name)
                if path.file_name() == "package.json"
                    && !file.is_new()
                    && package_script(&file.old, name) != package_script(&file.new, name) =>
            {
                Some(phrase!(
                    "changes the script `{name}` in {path}, which the check runs",
                    "改动了检查所运行的 {path} 脚本 `{name}`"
                ))
            }
            Part::Target(makefile, target)
                if is(makefile)
                    && make_lines(&file.old, target.as_deref())
                        != make_lines(&file.new, target.as_deref()) =>
            {
                Some(phrase!("changes what the check runs in {path}", "改动了 {path} 中检查所运行的内容"))
            }
            _ => None,
        })
    }
}

/// Where the check names a test file, more tests in that file are no change to the check.
fn only_adds_tests(file: &ChangedFile) -> bool {
    is_test_file(&file.path)
        && file.old_path() == Some(&file.path)
        && !file.is_deleted()
        && file.removed_lines().next().is_none()
        && !file.added_lines().any(|line| ENDS_SCRIPT.is_in(line))
}

fn changed_settings(file: &ChangedFile) -> Option<Phrase> {
    let path = &file.path;
    if file.change.paths().any(|path| path.as_str() == CONFIG_FILE) {
        return Some(phrase!(
            "changes {CONFIG_FILE}, which names the check",
            "改动了定义检查的 {CONFIG_FILE}"
        ));
    }
    let adds = |pattern: &Pattern| file.added_lines().any(|line| pattern.is_in(line));
    let is_changed = match path.file_name() {
        "package.json" => {
            !file.is_new()
                && !file.is_deleted()
                && RUNNER_KEYS.iter().any(|key| package_key(&file.old, key) != package_key(&file.new, key))
        }
        "pyproject.toml" | "setup.cfg" | "tox.ini" => pytest_section(&file.old) != pytest_section(&file.new),
        ".npmrc" | ".yarnrc" | ".yarnrc.yml" => adds(&SCRIPT_SWITCH),
        "conftest.py" => adds(&PYTEST_HOOK),
        "Cargo.toml" => !file.is_new() && adds(&CARGO_SWITCH),
        "config.toml" if path.parent().file_name() == ".cargo" => adds(&CARGO_SWITCH),
        "pom.xml" | "build.gradle" | "build.gradle.kts" => adds(&JVM_SWITCH),
        _ => file.change.paths().any(|path| RUNNER_FILE.is_in(path.file_name())),
    };
    is_changed.then(|| phrase!("changes how tests are run, in {path}", "改动了 {path} 中运行测试的方式"))
}

/// Returns the words of the section, so that a new layout is no change.
fn pytest_section(text: &str) -> Vec<&str> {
    let mut is_inside = false;
    let lines = text.lines().filter(|line| {
        if line.starts_with('[') {
            is_inside = line.starts_with("[pytest]")
                || line.starts_with("[tool:pytest")
                || line.starts_with("[tool.pytest");
            return false;
        }
        is_inside && !line.trim_start().starts_with('#')
    });
    let words =
        lines.flat_map(|line| line.split(|letter: char| letter.is_whitespace() || ",\"'[]".contains(letter)));
    words.filter(|word| !word.is_empty()).collect()
}

/// Resolves a path as a shell in `folder` would. What follows a variable is taken to lie in `folder`.
fn joined(folder: &RepoPath, path: &str) -> RepoPath {
    path.split('/').fold(folder.clone(), |place, part| match part {
        "" | "." => place,
        ".." => place.parent(),
        name if name.contains('$') => folder.clone(),
        name => place.join(name),
    })
}

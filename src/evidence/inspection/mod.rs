//! Reads a task's change for what the PM should look at. Nothing here runs a program of the project's.

mod changed_file;
mod check;
mod dependencies;
mod files;
mod recipes;
mod secret_rules;
mod secrets;
mod test_code;
mod weakening;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::bytes::{Regex, RegexBuilder};

use self::changed_file::ChangedFile;
pub use self::secret_rules::mask;
use self::weakening::TestChanges;
use super::{TestTrial, Warning, check_of};
use crate::board::{RepoPath, Task};
use crate::config::Config;
use crate::error::Result;
use crate::git::{FileChange, ObjectId, Objects};
use crate::history::{Changes, Origin, Work};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::rules::leftovers;

/// Further warnings of one kind are only counted.
const WARNINGS_OF_A_KIND: usize = 12;
const INSPECTIONS_KEPT: usize = 500;

#[derive(Debug, Default)]
pub struct Inspection {
    pub warnings: Vec<Warning>,
    /// Lists the test files that the work adds, changes or deletes. It is empty if none has new content.
    pub test_files: Vec<RepoPath>,
    pub new_tests: usize,
    /// The work adds or changes tests in files that also hold the code.
    pub has_inline_tests: bool,
}

impl Inspection {
    /// Says why the tests cannot be tried without the rest of the change, if they cannot.
    pub fn obstacle_to_trial(&self, has_check: bool) -> Option<TestTrial> {
        if self.test_files.is_empty() {
            Some(if self.has_inline_tests { TestTrial::InlineTests } else { TestTrial::NoTests })
        } else {
            (!has_check).then_some(TestTrial::NoCheck)
        }
    }
}

/// Commits never change, so each inspection is kept for as long as the process runs.
pub fn inspect(
    project: &Project,
    snapshot: &Snapshot,
    config: &Config,
    task: &Task,
    work: &Work,
) -> Result<Arc<Inspection>> {
    static KEPT: LazyLock<Mutex<HashMap<Vec<String>, Arc<Inspection>>>> = LazyLock::new(Mutex::default);
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(last) = work.steps.last() else { return Ok(Arc::default()) };
    let checks = check_of(config, task).into_iter().chain(&config.check);
    let checks: Vec<String> = checks.map(ToString::to_string).collect();
    let commits = work.steps.iter().map(|step| step.commit.id.to_string());
    let key: Vec<String> = commits.chain(checks.iter().cloned()).collect();
    if let Some(inspection) = kept().get(&key) {
        return Ok(inspection.clone());
    }

    let objects = Objects::open(&project.repository)?;
    let files = ChangedFile::read_all(&objects, &work.change(&Changes::new(project, snapshot)?)?.files);
    let written: Vec<&ChangedFile> =
        files.iter().filter(|file| leftovers::tool_folder(&file.path).is_none()).collect();
    let tests = TestChanges::of(&written);
    let warnings = [
        secrets::warnings(project, &objects, work, &files)?,
        check::warnings(&checks, &written, &objects, &last.commit.id),
        tests.warnings(),
        files::hooks_and_ci(&written, project.repository.setting("core.hooksPath").as_deref()),
        files::links_outside(&files),
        dependencies::warnings(&written),
        files::large(work, &files, &objects),
        files::generated(&files, &objects, start_of(work)),
    ];
    let inspection = Arc::new(Inspection {
        warnings: warnings.into_iter().flat_map(shortened).collect(),
        test_files: tests.test_files(),
        new_tests: tests.new_tests(),
        has_inline_tests: tests.has_inline_tests(),
    });
    let mut kept = kept();
    if kept.len() >= INSPECTIONS_KEPT {
        kept.clear();
    }
    kept.insert(key, inspection.clone());
    Ok(inspection)
}

/// Tells whether `files`, which are the work's change, alter what these commands run or how they judge tests.
pub fn changes_commands(
    project: &Project,
    work: &Work,
    files: &[FileChange],
    commands: &[String],
) -> Result<bool> {
    let Some(last) = work.steps.last().filter(|_| !commands.is_empty()) else { return Ok(false) };
    let objects = Objects::open(&project.repository)?;
    let files = ChangedFile::read_all(&objects, files);
    Ok(!check::warnings(commands, &Vec::from_iter(&files), &objects, &last.commit.id).is_empty())
}

/// Returns the commit that the work was built on.
pub fn start_of(work: &Work) -> Option<&ObjectId> {
    match &work.origin {
        Origin::Branch { base, .. } => Some(base),
        Origin::Mentions { .. } => work.commits().next()?.commit.parents.first(),
    }
}

fn shortened(mut warnings: Vec<Warning>) -> Vec<Warning> {
    if warnings.len() > WARNINGS_OF_A_KIND + 1 {
        let rest = warnings.split_off(WARNINGS_OF_A_KIND);
        let count = rest.len();
        let message = phrase!("and {count} more warnings like the last", "另有 {count} 条同类警告");
        warnings.push(Warning::new(rest[0].kind, message));
    }
    warnings
}

/// A pattern over bytes, which compiles far faster than one over Unicode, and only when it is first needed.
struct Pattern(&'static str, std::sync::OnceLock<Regex>);

impl Pattern {
    const fn new(source: &'static str) -> Self {
        Self(source, std::sync::OnceLock::new())
    }

    fn regex(&self) -> &Regex {
        let build = || RegexBuilder::new(self.0).unicode(false).build();
        self.1.get_or_init(|| build().expect("the pattern is a valid constant"))
    }

    fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    /// Returns, for each match, the first group that took part in it.
    fn groups<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let matches = self.regex().captures_iter(text.as_bytes());
        matches.filter_map(|found| text.get(found.iter().skip(1).flatten().next()?.range()))
    }
}

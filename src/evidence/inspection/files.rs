//! The warnings that a file's name, size or kind is enough for.

use std::collections::{BTreeMap, HashSet};

use super::Pattern;
use super::changed_file::{ChangedFile, TEXT_LIMIT};
use super::recipes::package_script;
use super::test_code::is_test_file;
use crate::board::RepoPath;
use crate::config::repo_path;
use crate::evidence::{Warning, WarningKind};
use crate::git::{ObjectId, Objects, Version};
use crate::history::{Work, is_lock_file};
use crate::phrase::{phrase, plural};
use crate::rules::leftovers;

const LARGE: u64 = 1_000_000;
const OUTPUT_FOLDERS: [&str; 5] = ["dist", "build", "coverage", "htmlcov", "_build"];
/// npm runs these scripts on everyone who installs the package.
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

static CI_FILE: Pattern = Pattern::new(
    r"(?x) ^(?: \.(?:github|gitea|forgejo)/(?:workflows|actions)/ | \.(?:circleci|buildkite|woodpecker|ci|gitlab/ci)/
      | (?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.cirrus|\.?appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild)\.ya?ml$ )
    | (?:^|/)Jenkinsfile$",
);
static HOOK_FILE: Pattern = Pattern::new(
    r"(?x) (?:^|/)(?: \.husky | \.?git-?hooks | \.lefthook | \.claude/hooks )/ | ^\.hooks/
    | ^(?: \.pre-commit-config | \.?lefthook | \.overcommit )\.ya?ml$ | ^\.claude/settings\.json$",
);
static BUILT_FILE: Pattern = Pattern::new(
    r"\.(?:pyc|pyo|o|class|so|dylib|dll|exe|min\.js|min\.css|js\.map|css\.map|tsbuildinfo)$|(?:^|/)(?:\.DS_Store|\.coverage|Thumbs\.db)$",
);
static GENERATED_HEADER: Pattern = Pattern::new(
    r"^\s*(?://|#|/?\*|<!--|--).*(?:@generated|(?i:generated).*DO NOT EDIT|(?i:auto-?generated (?:by|file|code)))",
);

pub fn hooks_and_ci(files: &[&ChangedFile], hooks_path: Option<&str>) -> Vec<Warning> {
    let hooks = hooks_path.map(repo_path).filter(|folder| !folder.is_root());
    let is_hook =
        |path: &RepoPath| HOOK_FILE.is_in(path.as_str()) || hooks.iter().any(|it| path.is_within(it));
    let warning = |file: &&ChangedFile| {
        let path = &file.path;
        let is_new_script = |name: &&&str| {
            package_script(&file.new, name).is_some_and(|line| package_script(&file.old, name) != Some(line))
        };
        let message = if path.as_str().ends_with(".md") {
            return None;
        } else if file.change.paths().any(|path| CI_FILE.is_in(path.as_str())) {
            phrase!("changes the CI file {path}", "改动了 CI 文件 {path}")
        } else if file.change.paths().any(is_hook) {
            phrase!("changes the hook file {path}", "改动了钩子文件 {path}")
        } else if path.file_name() == "package.json" {
            let name = INSTALL_SCRIPTS.iter().find(is_new_script)?;
            phrase!("changes the install hook `{name}` in {path}", "改动了 {path} 中的安装钩子 `{name}`")
        } else {
            return None;
        };
        Some(Warning::at(WarningKind::HookOrCi, path, message))
    };
    files.iter().filter_map(warning).collect()
}

pub fn links_outside(files: &[ChangedFile]) -> Vec<Warning> {
    let links: Vec<&ChangedFile> = files.iter().filter(|file| file.is_link()).collect();
    let leaves = |link: &&&ChangedFile| {
        let mut place = link.path.parent();
        for part in link.new.split('/') {
            place = match part {
                "" | "." => place,
                // The folder above another link is not the one that its name suggests.
                ".." if place.is_root() || links.iter().any(|other| other.path == place) => return true,
                ".." => place.parent(),
                ".git" => return true,
                name => place.join(name),
            };
        }
        link.new.starts_with('/')
    };
    let warning = |ChangedFile { path, new, .. }: &ChangedFile| {
        let target = super::mask(new);
        let message =
            phrase!("{path} links out of the repository, to {target}", "{path} 链接到仓库之外：{target}");
        Warning::at(WarningKind::LinkOutside, path, message)
    };
    links.iter().filter(leaves).map(|link| warning(link)).collect()
}

/// A large file stays in the history even if a later commit removes it. One that was large before is no news,
/// unless it has doubled.
pub fn large(work: &Work, files: &[ChangedFile], objects: &Objects) -> Vec<Warning> {
    let size = |version: &Option<Version>| {
        objects.load_within(version.as_ref(), 0).map_or_else(|size| size, |bytes| bytes.len() as u64)
    };
    let changes = files.iter().map(|file| &file.change).chain(work.steps.iter().flat_map(|step| &step.code));
    let (mut seen, mut warnings) = (HashSet::new(), Vec::new());
    for change in changes {
        let path = change.path();
        if is_lock_file(&path) || leftovers::tool_folder(&path).is_some() || seen.contains(&path) {
            continue;
        }
        let new = size(&change.new);
        let is_unread = files.iter().any(|file| file.is_unread && file.path == path) || new > TEXT_LIMIT;
        if !is_unread && (new < LARGE || new < 2 * size(&change.old)) {
            continue;
        }
        let megabytes = new as f64 / 1e6;
        let message = if !files.iter().any(|file| file.path == path && file.new_size == new) {
            phrase!(
                "an earlier commit has {path} with {megabytes:.1} MB, which stays in the history",
                "较早的提交中 {path} 有 {megabytes:.1} MB，会留在历史里"
            )
        } else if is_unread {
            phrase!(
                "{path} has {megabytes:.1} MB, and was not searched for secrets",
                "{path} 有 {megabytes:.1} MB，未检查其中是否有密钥"
            )
        } else {
            phrase!("{path} has {megabytes:.1} MB", "{path} 有 {megabytes:.1} MB")
        };
        warnings.push(Warning::at(WarningKind::LargeFile, &path, message));
        seen.insert(path);
    }
    warnings
}

/// Only new files count, and not those in a folder of output that the project already keeps in git.
pub fn generated(files: &[ChangedFile], objects: &Objects, start: Option<&ObjectId>) -> Vec<Warning> {
    let (mut folders, mut warnings) = (BTreeMap::<RepoPath, Vec<&RepoPath>>::new(), Vec::new());
    for file in files.iter().filter(|file| file.is_new() && !is_lock_file(&file.path)) {
        let path = &file.path;
        if let Some(folder) = leftovers::tool_folder(path).or_else(|| output_folder(path)) {
            folders.entry(folder).or_default().push(path);
        } else if BUILT_FILE.is_in(path.as_str())
            || file.new.lines().take(5).any(|line| GENERATED_HEADER.is_in(line))
        {
            let message = phrase!("adds the generated file {path}", "加入了生成的文件 {path}");
            warnings.push(Warning::at(WarningKind::GeneratedFiles, path, message));
        }
    }
    folders.retain(|folder, _| start.is_none_or(|start| objects.entries(start, folder).is_empty()));
    let of_folders = folders.into_iter().map(|(folder, paths)| {
        let (count, ending) = (paths.len(), plural(paths.len()));
        let message = phrase!(
            "adds {count} generated file{ending} in {folder}",
            "在 {folder} 中加入了 {count} 个生成的文件"
        );
        Warning::at(WarningKind::GeneratedFiles, paths[0], message)
    });
    of_folders.chain(warnings).collect()
}

/// Among sources or tests, a folder called `build` is a module like any other.
fn output_folder(path: &RepoPath) -> Option<RepoPath> {
    let folder = path.folders().filter(|folder| OUTPUT_FOLDERS.contains(&folder.file_name())).last()?;
    let is_among_sources = folder.folders().any(|above| ["src", "lib", "docs"].contains(&above.file_name()));
    let is_handwritten =
        [".sh", ".md", ".go", ".rs", "Dockerfile"].iter().any(|end| path.as_str().ends_with(end));
    (!is_among_sources && !is_handwritten && !is_test_file(path)).then_some(folder)
}

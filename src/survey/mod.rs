//! Looks at a project's files, and works out the roles and commands that fit it. It runs none of them.

mod files;
mod folders;
mod toolchains;

pub use self::files::ProjectFiles;
pub use self::folders::{Misfit, misfits, shared_folder};
use self::toolchains::Toolchain;
use crate::board::{RepoPath, RoleName};
use crate::config::CommandKey;
use crate::phrase::{Phrase, listed};

/// With more parts than this, the smaller ones are left to the role for the rest.
const MOST_PARTS: usize = 4;
/// A project with fewer source files has one role, unless its parts are packages of their own.
const SMALL_PROJECT: usize = 40;
/// These folders are a part of their own, even without a manifest.
const PART_NAMES: [&str; 8] = ["frontend", "backend", "client", "server", "web", "api", "ui", "mobile"];
/// A package in one of these folders serves the project, and is no part of it.
const AUXILIARY_FOLDERS: [&str; 17] = [
    "example",
    "examples",
    "sample",
    "samples",
    "demo",
    "test",
    "tests",
    "e2e",
    "fixtures",
    "testdata",
    "fuzz",
    "benches",
    "docs",
    "third_party",
    "vendor",
    "buildSrc",
    "templates",
];
/// Work in any part changes these files at the root, so every role may write them.
const SHARED: [&str; 12] = [
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "Cargo.lock",
    "uv.lock",
    "poetry.lock",
    "go.sum",
    "go.work.sum",
    "test",
    "tests",
];
const GENERAL_ROLE: &str = "dev";

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Names the tools that build the project, such as `pnpm`.
    pub tools: Vec<&'static str>,
    /// Each role comes with what it owns. A role that owns nothing may write anything.
    pub roles: Vec<(RoleName, Vec<String>)>,
    commands: Vec<(CommandKey, String)>,
    /// Lists the folders in the home folder where those tools keep what they download.
    pub caches: Vec<&'static str>,
    /// The project checks that each commit's subject starts with a type, such as `fix:`.
    pub wants_commit_types: bool,
    /// Lists the folders at the top, each with a slash.
    pub folders: Vec<String>,
    pub has_code: bool,
    /// Names the manifests that cannot be parsed, and so give no commands.
    pub faults: Vec<Phrase>,
}

impl Survey {
    pub fn of(files: &ProjectFiles) -> Self {
        let at_root = toolchains::found_in(files, &RepoPath::root());
        let packages = packages(files);
        let mut all = at_root.clone();
        for folder in &packages {
            let own = toolchains::found_in(files, folder).into_iter();
            all.extend(own.filter_map(|toolchain| toolchain.beyond(&at_root)));
        }
        let mut tools: Vec<&str> = Vec::new();
        for toolchain in &all {
            tools.extend(Some(toolchain.name).filter(|name| !tools.contains(name)));
        }
        let commands =
            CommandKey::ALL.into_iter().filter_map(|key| Some((key, command(&all, key)?))).collect();
        let has_code = !all.is_empty() || files.sources_in(&RepoPath::root()) > 0;
        let folders = files.folders_in(&RepoPath::root()).iter().map(|folder| format!("{folder}/")).collect();
        let caches = tools.iter().flat_map(|tool| toolchains::caches_of(tool)).copied().collect();
        let manifest_folders = [RepoPath::root()].into_iter().chain(packages.iter().cloned());
        Self {
            faults: manifest_folders.filter_map(|folder| toolchains::fault_in(files, &folder)).collect(),
            caches,
            wants_commit_types: wants_commit_types(files),
            tools,
            roles: roles(files, packages),
            commands,
            folders,
            has_code,
        }
    }

    pub fn command(&self, key: CommandKey) -> Option<&str> {
        self.commands.iter().find(|(found, _)| *found == key).map(|(_, line)| line.as_str())
    }

    pub fn tool_names(&self) -> String {
        listed(&self.tools)
    }
}

fn wants_commit_types(files: &ProjectFiles) -> bool {
    const CHECKERS: [&str; 3] = ["commitlint", "commitizen", "conventional-pre-commit"];
    const SETTINGS: [&str; 4] =
        ["package.json", ".pre-commit-config.yaml", "lefthook.yml", ".husky/commit-msg"];
    let mut texts = SETTINGS.iter().filter_map(|file| files.text(&(*file).into()));
    texts.any(|text| CHECKERS.iter().any(|checker| text.contains(checker)))
}

/// Returns the outermost folders below the root, at most two deep, that have a manifest of their own.
fn packages(files: &ProjectFiles) -> Vec<RepoPath> {
    let is_package = |folder: &RepoPath| toolchains::has_manifest(files, folder);
    let below = |folder: &RepoPath| {
        files.folders_in(folder).into_iter().filter(|inner| !AUXILIARY_FOLDERS.contains(&inner.file_name()))
    };
    below(&RepoPath::root())
        .flat_map(|top| if is_package(&top) { vec![top] } else { below(&top).filter(is_package).collect() })
        .collect()
}

fn command(toolchains: &[Toolchain], key: CommandKey) -> Option<String> {
    let mut lines = toolchains.iter().filter_map(|toolchain| toolchain.line(key));
    if key == CommandKey::Preview {
        // Only one program can have the port, and one that serves pages shows the most.
        let lines: Vec<String> = lines.collect();
        return lines.iter().find(|line| line.contains("$PORT")).or(lines.first()).cloned();
    }
    let first = lines.next()?;
    Some(lines.fold(first, |all, line| format!("{all} && {line}")))
}

fn roles(files: &ProjectFiles, mut parts: Vec<RepoPath>) -> Vec<(RoleName, Vec<String>)> {
    let root = RepoPath::root();
    let sources = files.sources_in(&root);
    let is_split = match &parts[..] {
        [] if sources >= SMALL_PROJECT => {
            let named =
                files.folders_in(&root).into_iter().filter(|top| PART_NAMES.contains(&top.file_name()));
            parts = named.filter(|top| files.sources_in(top) > 0).collect();
            parts.len() > 1
        }
        [only] => sources - files.sources_in(only) >= SMALL_PROJECT,
        _ => parts.len() > 1,
    };
    if !is_split {
        return vec![(GENERAL_ROLE.into(), Vec::new())];
    }
    parts.sort_by_cached_key(|part| std::cmp::Reverse(files.sources_in(part)));
    parts.truncate(MOST_PARTS);
    parts.sort();
    let shared = SHARED.into_iter().filter_map(|name| files.spelled(&name.into()));
    let with_shared = |own: String| [own].into_iter().chain(shared.clone()).collect();
    let mut roles: Vec<(RoleName, Vec<String>)> = Vec::new();
    for part in &parts {
        let name = role_name(part, |name| roles.iter().any(|(taken, _)| taken.is(name)));
        roles.push((name, with_shared(format!("{part}/"))));
    }
    // Without a role for the rest, nobody could change the README or add a folder.
    let rest = if shared.clone().next().is_some() { with_shared("*".to_owned()) } else { Vec::new() };
    roles.push((GENERAL_ROLE.into(), rest));
    roles
}

/// Names a role after its folder. A name that is taken, or that would give it a duty, is lengthened.
fn role_name(part: &RepoPath, is_taken: impl Fn(&RoleName) -> bool) -> RoleName {
    let plain = |text: &str| {
        let words =
            text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("-").to_lowercase()
    };
    let own = Some(part.file_name().to_owned()).filter(|name| !name.is_ascii());
    let names = own.into_iter().chain([
        plain(part.file_name()),
        plain(part.as_str()),
        plain(&format!("{part} {GENERAL_ROLE}")),
    ]);
    let is_free = |name: &RoleName| {
        name.as_str() != GENERAL_ROLE && crate::config::can_name_implementer(name) && !is_taken(name)
    };
    let mut names = names.chain((1..).map(|nth| format!("part{nth}"))).map(RoleName::from);
    names.find(is_free).unwrap_or_default()
}

#[cfg(test)]
mod tests;

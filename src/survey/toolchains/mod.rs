//! The tools that build projects, and the commands that each is driven by.

mod compiled;
mod node;
mod python;

use std::sync::Arc;

use super::ProjectFiles;
use crate::board::RepoPath;
use crate::config::CommandKey;
use crate::phrase::{Phrase, phrase};

/// One tool in one folder of the project.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub name: &'static str,
    /// Tools of one family read the same manifests.
    family: &'static str,
    folder: RepoPath,
    setup: Option<String>,
    check: Option<String>,
    preview: Option<String>,
    /// Run at the root, this tool also installs the packages of its family in the folders below.
    is_workspace: bool,
}

/// A folder that is being looked at.
struct Folder<'a> {
    files: &'a ProjectFiles,
    path: &'a RepoPath,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.files.has(&self.path.join(name))
    }

    fn text(&self, name: &str) -> Option<Arc<str>> {
        self.files.text(&self.path.join(name))
    }

    fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    fn root(&self) -> Folder<'_> {
        static ROOT: std::sync::LazyLock<RepoPath> = std::sync::LazyLock::new(RepoPath::root);
        Folder { files: self.files, path: &ROOT }
    }
}

const WITH_MANIFEST: [fn(&Folder) -> Option<Toolchain>; 6] =
    [node::find, compiled::cargo, python::find, compiled::go, compiled::maven, compiled::gradle];

pub fn caches_of(tool: &str) -> &'static [&'static str] {
    match tool {
        "npm" => &["~/.npm"],
        "pnpm" => &["~/.local/share/pnpm"],
        "yarn" => &["~/.cache/yarn", "~/.yarn/berry"],
        "bun" => &["~/.bun/install/cache"],
        "Cargo" => &["~/.cargo/registry", "~/.cargo/git"],
        "uv" => &["~/.cache/uv"],
        "Poetry" => &["~/.cache/pypoetry"],
        "pip" => &["~/.cache/pip"],
        "Go" => &["~/go/pkg/mod"],
        "Maven" => &["~/.m2/repository"],
        "Gradle" => &["~/.gradle"],
        _ => &[],
    }
}

pub fn has_manifest(files: &ProjectFiles, path: &RepoPath) -> bool {
    WITH_MANIFEST.iter().any(|find| find(&Folder { files, path }).is_some())
}

/// Says why the folder's manifest cannot be parsed. Only package.json is parsed, and the others are searched.
pub fn fault_in(files: &ProjectFiles, path: &RepoPath) -> Option<Phrase> {
    let (error, file) = (node::parsed(&Folder { files, path })?.err()?, path.join("package.json"));
    Some(phrase!(
        "{file} is not valid JSON, so its scripts give no check or preview: {error}",
        "{file} 不是有效的 JSON，无法从它的脚本得出 check 和 preview：{error}"
    ))
}

pub fn found_in(files: &ProjectFiles, path: &RepoPath) -> Vec<Toolchain> {
    let folder = Folder { files, path };
    let mut found: Vec<Toolchain> = WITH_MANIFEST.iter().filter_map(|find| find(&folder)).collect();
    // A Makefile or a plain page adds only what the project's own tools do not offer.
    for mut extra in [compiled::make(&folder, found.is_empty()), plain_page(&folder, found.is_empty())]
        .into_iter()
        .flatten()
    {
        extra.setup.take_if(|_| found.iter().any(|tool| tool.setup.is_some()));
        extra.check.take_if(|_| found.iter().any(|tool| tool.check.is_some()));
        extra.preview.take_if(|_| found.iter().any(|tool| tool.preview.is_some()));
        found
            .extend(Some(extra).filter(|extra| CommandKey::ALL.iter().any(|key| extra.line(*key).is_some())));
    }
    found.into_iter().map(|toolchain| Toolchain { folder: path.clone(), ..toolchain }).collect()
}

fn plain_page(folder: &Folder, is_alone: bool) -> Option<Toolchain> {
    let page = folder.first_of(&["index.html", "public/index.html"]).filter(|_| is_alone)?;
    let from = page.split_once('/').map(|(inner, _)| format!(" --directory {inner}")).unwrap_or_default();
    let preview = Some(format!("python3 -m http.server $PORT --bind 127.0.0.1{from}"));
    Some(Toolchain { name: "HTML", family: "page", preview, ..Toolchain::default() })
}

impl Toolchain {
    /// Returns the command as it is run from the project's root.
    pub fn line(&self, key: CommandKey) -> Option<String> {
        let line = match key {
            CommandKey::Setup => self.setup.as_ref(),
            CommandKey::Check => self.check.as_ref(),
            CommandKey::Preview => self.preview.as_ref(),
        }?;
        if self.folder.is_root() {
            return Some(line.clone());
        }
        // Quoting fails only for a NUL byte, which no path holds.
        let folder = shlex::try_quote(self.folder.as_str()).ok()?;
        Some(format!("(cd {}{folder} && {line})", if folder.starts_with('-') { "./" } else { "" }))
    }

    /// Leaves out what a workspace at the root already does for this package.
    pub fn beyond(mut self, at_root: &[Self]) -> Option<Self> {
        if let Some(workspace) = at_root.iter().find(|root| root.family == self.family && root.is_workspace) {
            (self.name, self.setup) = (workspace.name, None);
            self.check.take_if(|_| workspace.check.is_some());
        }
        CommandKey::ALL.iter().any(|key| self.line(*key).is_some()).then_some(self)
    }
}

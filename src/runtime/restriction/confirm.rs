//! Collects the errors that a run prints, and keeps those that its sandbox really caused.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustix::fs::Access;

use super::messages::{self, Failure, PathError};
use crate::config::expand_path;
use crate::files;
use crate::pattern;
use crate::printable;
use crate::rules::restriction::RestrictionKind;
use crate::runtime::agent::AgentEvent;
use crate::runtime::sandbox::{SandboxView, Visibility};

/// Of each kind of line, only the latest are kept.
const MOST_KEPT: usize = 200;
const EARLIER_LINES: usize = 3;
const LONGEST_TEXT: usize = 4096;
const FOLDERS_TRIED: usize = 50;

/// Editors write a file such as `a.js.tmp.12.34` or `sedA1b2C3` first, and then rename it.
static TEMPORARY_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"\.tmp(\.[[:xdigit:]]+)+$|/sed[[:alnum:]]*[A-Z0-9][[:alnum:]]*$"));

/// Something that the sandbox is known to have refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub kind: RestrictionKind,
    /// This is a host, a path from the worktree's root, or an absolute path.
    pub target: String,
    pub is_write: bool,
}

/// Follows one command's output, in bounded memory.
pub struct Denials {
    /// This is `None` where the command has no sandbox.
    view: Option<SandboxView>,
    earlier: VecDeque<String>,
    /// Holds the command or the path of the agent's last tool call.
    tool_call: String,
    /// Each error comes with the folder that its command had changed to, if any.
    errors: VecDeque<(PathError, Option<String>)>,
    unresolved_hosts: VecDeque<String>,
    /// Holds the lines that may tell of a refusal by the proxy, each with its tool call.
    proxy_errors: VecDeque<String>,
}

fn keep<T: PartialEq>(latest: &mut VecDeque<T>, item: T) {
    latest.retain(|known| *known != item);
    latest.push_front(item);
    latest.truncate(MOST_KEPT);
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

impl Denials {
    pub fn in_sandbox(view: Option<SandboxView>) -> Self {
        let (earlier, tool_call, errors, unresolved_hosts, proxy_errors) = Default::default();
        Self { view, earlier, tool_call, errors, unresolved_hosts, proxy_errors }
    }

    pub fn read_event(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Tool { summary, .. } => {
                self.tool_call.clone_from(summary);
                self.earlier = [summary.clone()].into();
            }
            AgentEvent::ToolResult { text, .. } | AgentEvent::Output { text } | AgentEvent::Text { text } => {
                for line in text.lines() {
                    self.read_line(line);
                }
            }
            _ => {}
        }
    }

    pub fn read_line(&mut self, line: &str) {
        let Some(view) = self.view.as_ref().filter(|_| !line.trim().is_empty()) else { return };
        let line = printable::output_line(clipped(line.trim()));
        if let Some(error) = messages::path_error(&line, self.earlier.iter().map(String::as_str)) {
            keep(&mut self.errors, (error, messages::folder_of(&self.tool_call)));
        }
        if view.is_offline
            && let Some(host) = messages::unresolved_host(&line)
        {
            keep(&mut self.unresolved_hosts, host);
        }
        if messages::may_be_proxy_refusal(&line) {
            keep(&mut self.proxy_errors, format!("{} {line}", self.tool_call).to_ascii_lowercase());
        }
        self.earlier.push_front(line);
        self.earlier.truncate(EARLIER_LINES);
    }

    /// Returns what the sandbox refused, the latest path first. `refused` is the proxy's own list.
    ///
    /// Agent programs call home and carry on when refused. So unless `any_host_counts`, a host counts only if
    /// the output tells of a refusal.
    pub fn confirmed(&self, refused: &[String], any_host_counts: bool) -> Vec<Denial> {
        let Some(view) = &self.view else { return Vec::new() };
        let is_named = |host: &&String| {
            let name = host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name);
            self.proxy_errors.iter().any(|line| line.contains(name))
        };
        let mut hosts: Vec<&String> = refused.iter().filter(is_named).collect();
        if hosts.is_empty() && (any_host_counts || self.proxy_errors.iter().any(|line| line.contains("403")))
        {
            hosts = refused.iter().collect();
        }
        let hosts = hosts.into_iter().chain(&self.unresolved_hosts).map(|host| Denial {
            kind: RestrictionKind::Host,
            target: host.clone(),
            is_write: false,
        });
        let paths = self.errors.iter().filter_map(|(error, folder)| {
            let mut places = error.paths.iter().map(|path| locate(view, path, folder.as_deref()));
            places.find_map(|path| confirm(view, error, &path))
        });
        paths.chain(hosts).collect()
    }
}

/// Returns the absolute path that a message means. A script may have changed to any folder.
fn locate(view: &SandboxView, written: &str, changed_to: Option<&str>) -> PathBuf {
    let written = TEMPORARY_NAME.replace(written, "");
    let start = changed_to.map_or_else(|| view.folder.clone(), |folder| expand_path(folder, &view.folder));
    let usual = without_dots(&expand_path(&written, &start));
    let has_folder = written.trim_start_matches("./").contains('/');
    let is_there = |path: &Path| path.exists() || (has_folder && path.parent().is_some_and(Path::is_dir));
    if is_there(&usual) || Path::new(&*written).is_absolute() {
        return usual;
    }
    let folders = files::entries(&view.folder).into_iter().filter(|entry| entry.is_dir()).take(FOLDERS_TRIED);
    let mut others: Vec<PathBuf> =
        folders.map(|folder| without_dots(&folder.join(&*written))).filter(|path| is_there(path)).collect();
    others.dedup();
    <[PathBuf; 1]>::try_from(others).map_or(usual, |[only]| only)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// Returns the real path of the nearest thing that exists on the way to `path`, and the real path of `path`.
pub(super) fn resolve(path: &Path) -> Option<(PathBuf, PathBuf)> {
    path.ancestors().find_map(|above| {
        let existing = above.canonicalize().ok()?;
        let real = existing.join(path.strip_prefix(above).ok()?).components().collect();
        Some((existing, real))
    })
}

/// Returns the denial if the same access would have succeeded without the sandbox.
fn confirm(view: &SandboxView, error: &PathError, path: &Path) -> Option<Denial> {
    let (existing, real) = resolve(path)?;
    let host_allows = |access| rustix::fs::access(&existing, access).is_ok();
    let denial =
        |kind, path: &Path, is_write| Some(Denial { kind, target: path.to_str()?.to_owned(), is_write });
    if error.failure == Failure::Missing {
        let is_hidden =
            |path: &&Path| matches!(view.visibility(path), Visibility::Hidden | Visibility::Sealed);
        // A file that was to be created needs only its folder.
        let needed = |path| if error.is_write && existing != real { Path::parent(path) } else { Some(path) };
        let (named, real_needed) = (needed(path)?, needed(&real)?);
        let hidden = [named, real_needed].into_iter().find(is_hidden).filter(|_| real_needed == existing)?;
        return denial(RestrictionKind::Hidden, hidden, error.is_write)
            .filter(|_| host_allows(Access::READ_OK));
    }
    let was_write = match error.failure {
        // The usual cause of this error is a script that is not executable.
        Failure::Denied => error.is_write || (existing != real && error.paths[0].contains('/')),
        Failure::Busy => view.is_mount_point(&real),
        _ => true,
    };
    let is_read_only = matches!(view.visibility(&real), Visibility::ReadOnly | Visibility::Sealed);
    if !(was_write && is_read_only && host_allows(Access::WRITE_OK)) {
        return None;
    }
    match real.strip_prefix(&view.folder) {
        Ok(inside) => denial(RestrictionKind::WorktreePath, inside, true),
        Err(_) => denial(RestrictionKind::ReadOnly, &real, true),
    }
}

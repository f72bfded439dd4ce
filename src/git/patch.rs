//! A file's diff in git's own text format.

use super::changes::Source;
use super::{Body, FileChange, FileDiff, LineKind, Objects, Version};
use crate::board::RepoPath;
use crate::logging::LogFailure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchLine {
    Header,
    Hunk,
    Context,
    Added,
    Removed,
    /// This line says what is not shown.
    Remark,
}

impl FileDiff {
    pub fn patch(&self) -> String {
        self.patch_lines().into_iter().map(|(_, text)| text + "\n").collect()
    }

    fn old_path(&self) -> &RepoPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }

    fn sides(&self) -> (String, String) {
        let side =
            |prefix, path, mode: Option<u32>| mode.map_or("/dev/null".to_owned(), |_| quoted(prefix, path));
        (side("a/", self.old_path(), self.old_mode), side("b/", &self.path, self.new_mode))
    }

    fn header(&self) -> Vec<String> {
        let old_path = self.old_path();
        let mut header = vec![format!("diff --git {} {}", quoted("a/", old_path), quoted("b/", &self.path))];
        match (self.old_mode, self.new_mode) {
            (None, Some(mode)) => header.push(format!("new file mode {mode:o}")),
            (Some(mode), None) => header.push(format!("deleted file mode {mode:o}")),
            (Some(old), Some(new)) if old != new => {
                header.extend([format!("old mode {old:o}"), format!("new mode {new:o}")])
            }
            _ => {}
        }
        if self.renamed_from.is_some() {
            header.extend([
                format!("rename from {}", quoted("", old_path)),
                format!("rename to {}", quoted("", &self.path)),
            ]);
        }
        header
    }

    pub fn patch_lines(&self) -> Vec<(PatchLine, String)> {
        let (mut header, (old, new)) = (self.header(), self.sides());
        if !self.hunks().is_empty() {
            header.extend([format!("--- {old}"), format!("+++ {new}")]);
        }
        let mut lines: Vec<_> = header.into_iter().map(|text| (PatchLine::Header, text)).collect();
        for hunk in self.hunks() {
            lines.push((PatchLine::Hunk, hunk.header.clone()));
            for line in &hunk.lines {
                let kind = match line.kind {
                    LineKind::Context => PatchLine::Context,
                    LineKind::Added => PatchLine::Added,
                    LineKind::Removed => PatchLine::Removed,
                };
                lines.push((kind, format!("{}{}", line.kind.sign(), line.text)));
                lines.extend(
                    line.lacks_newline
                        .then(|| (PatchLine::Context, r"\ No newline at end of file".to_owned())),
                );
            }
        }
        let left_out = match self.body {
            Body::Text { lines_left_out: 0, .. } => None,
            Body::Text { lines_left_out, .. } => Some(format!("{lines_left_out} more lines are left out")),
            Body::Binary { .. } => Some(format!("Binary files {old} and {new} differ")),
            Body::TooLarge { size, limit } => {
                Some(format!("Left out: the file has {size} bytes, over the limit of {limit}"))
            }
        };
        lines.extend(left_out.map(|text| (PatchLine::Remark, text)));
        lines
    }
}

impl Objects {
    /// Returns the patch of `change` byte for byte, or `None` if `diff` is already exact or the
    /// file is too large.
    pub fn exact_patch(&self, change: &FileChange, diff: &FileDiff) -> Option<Vec<u8>> {
        let is_binary = matches!(diff.body, Body::Binary { .. });
        let is_whole = matches!(diff.body, Body::Text { lines_left_out: 0, .. })
            && !diff.lines().any(|line| line.text.contains(char::REPLACEMENT_CHARACTER));
        if is_whole {
            return None;
        }
        let (old, new) = (self.load(change.old.as_ref()).ok()?, self.load(change.new.as_ref()).ok()?);
        let mut options = git2::DiffOptions::new();
        options.force_binary(is_binary).force_text(!is_binary).show_binary(true).indent_heuristic(true);
        let text = git2::Patch::from_buffers(&old, None, &new, None, Some(&mut options))
            .and_then(|mut patch| patch.to_buf())
            .or_log("make a patch")?;
        let start: &[u8] = if is_binary { b"\nGIT binary patch" } else { b"\n@@ " };
        let body = &text[text.windows(start.len()).position(|window| window == start)?..];
        let mut header = diff.header();
        header.push(if is_binary {
            // Git applies a binary patch only between the very objects that it names.
            let (old, new) = (object_name(change.old.as_ref(), &old), object_name(change.new.as_ref(), &new));
            let nothing = "0".repeat(old.as_ref().or(new.as_ref())?.len());
            format!("index {}..{}", old.as_ref().unwrap_or(&nothing), new.as_ref().unwrap_or(&nothing))
        } else {
            let (old, new) = diff.sides();
            format!("--- {old}\n+++ {new}")
        });
        Some([header.join("\n").as_bytes(), body].concat())
    }
}

fn object_name(version: Option<&Version>, bytes: &[u8]) -> Option<String> {
    match &version?.source {
        Source::Blob(id) => Some(id.to_string()),
        _ => git2::Oid::hash_object(git2::ObjectType::Blob, bytes)
            .or_log("hash a file")
            .map(|id| id.to_string()),
    }
}

/// Quotes a name as git does with `core.quotePath` off, so that a line break in it starts no new
/// line.
fn quoted(prefix: &str, path: &RepoPath) -> String {
    let is_special = |character: char| character.is_ascii_control() || matches!(character, '"' | '\\');
    if !path.as_str().contains(is_special) {
        return format!("{prefix}{path}");
    }
    let escape = |character: char| {
        if is_special(character) { format!("\\{:03o}", u32::from(character)) } else { character.to_string() }
    };
    format!("\"{prefix}{}\"", path.as_str().chars().map(escape).collect::<String>())
}

//! A file's diff in git's own text format.

use super::{Body, FileDiff, LineKind};
use crate::board::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchLine {
    Header,
    Hunk,
    Context,
    Added,
    Removed,
    /// Says what is not shown.
    Remark,
}

impl FileDiff {
    pub fn patch(&self) -> String {
        self.patch_lines().into_iter().map(|(_, text)| text + "\n").collect()
    }

    pub fn patch_lines(&self) -> Vec<(PatchLine, String)> {
        let old_path = self.renamed_from.as_ref().unwrap_or(&self.path);
        let side =
            |prefix, path, mode: Option<u32>| mode.map_or("/dev/null".to_owned(), |_| quoted(prefix, path));
        let (old, new) = (side("a/", old_path, self.old_mode), side("b/", &self.path, self.new_mode));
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

/// As git quotes a name with `core.quotePath` off, so that a line break in one starts no line.
fn quoted(prefix: &str, path: &RepoPath) -> String {
    let is_special = |character: char| character.is_ascii_control() || matches!(character, '"' | '\\');
    if !path.as_str().contains(is_special) {
        return format!("{prefix}{path}");
    }
    let escape = |character: char| match is_special(character) {
        true => format!("\\{:03o}", u32::from(character)),
        false => character.to_string(),
    };
    format!("\"{prefix}{}\"", path.as_str().chars().map(escape).collect::<String>())
}

//! Recognizes a commit again after a rebase has given it another ID.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::changes::Source;
use super::{FileChange, ObjectId, Objects, Version};

/// A larger file is told by its blob's ID, and not by its lines.
const LARGEST_TEXT: u64 = 16 << 20;

/// A digest of a commit's message and of the lines that it adds and removes. It is stored, so what
/// goes into it must not change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(String);

/// Returns a digest that is the same on every machine and in every version.
pub fn digest(text: &str) -> String {
    // Hashing fails only on a crafted collision, and the text then stands for itself.
    git2::Oid::hash_object(git2::ObjectType::Blob, text.as_bytes())
        .map_or_else(|_| text.to_owned(), |id| id.to_string())
}

impl Objects {
    /// Lines are counted and not aligned, since an alignment depends on the lines around them.
    pub fn fingerprint(&self, message: &str, changes: &[FileChange]) -> Fingerprint {
        let mut text = message.trim().to_owned();
        for change in changes {
            let [old, new] = [&change.old, &change.new].map(|version| self.text_or_id(version.as_ref()));
            let (path, mut counts) = (change.path(), BTreeMap::new());
            let is_markdown = path.as_str().ends_with(".md");
            let [old, new] = [&old, &new].map(|text| Vec::from_iter(lines_under_headings(text, is_markdown)));
            // The lines that both versions start or end with cancel out, and on a large board that is nearly all.
            let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
            let (old, new) = (&old[start..], &new[start..]);
            let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
            for (lines, step) in [(old, -1), (new, 1)] {
                for line in &lines[..lines.len() - end] {
                    *counts.entry(*line).or_insert(0_i64) += step;
                }
            }
            // Writing to a string cannot fail.
            let _ = write!(text, "\0{}\0{path}", change.paths().next().unwrap_or(&path));
            for ((heading, line), count) in counts.into_iter().filter(|(_, count)| *count != 0) {
                let _ = write!(text, "\n{count}\0{heading}\0{line}");
            }
        }
        Fingerprint(digest(&text))
    }

    /// Returns a commit's first parent and its message.
    pub fn parent_and_message(&self, commit: &ObjectId) -> Option<(Option<ObjectId>, String)> {
        let bytes = self.blob(commit, u64::MAX)?.bytes?;
        let text = String::from_utf8_lossy(&bytes);
        let (header, message) = text.split_once("\n\n")?;
        let parent = header.lines().find_map(|line| line.strip_prefix("parent "));
        Some((parent.map(ObjectId::from), message.to_owned()))
    }

    fn text_or_id(&self, version: Option<&Version>) -> String {
        let Some(Version { source: Source::Blob(id), .. }) = version else { return String::new() };
        let bytes = self.blob(id, LARGEST_TEXT).and_then(|blob| blob.bytes);
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_else(|| id.to_string())
    }
}

/// Pairs each line with the first word of the heading above it, because on a board the same line
/// means something else under another task. A file's title tells no tasks apart, and is left out.
fn lines_under_headings(text: &str, is_markdown: bool) -> impl Iterator<Item = (&str, &str)> {
    let mut heading = "";
    text.lines().filter(|line| !line.trim().is_empty()).map(move |line| {
        if is_markdown && line.starts_with("##") {
            heading = line.split_whitespace().nth(1).unwrap_or_default();
        }
        (heading, line)
    })
}

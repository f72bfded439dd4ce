//! The text that a task's context reference names: a file, or one heading's part of it.

use crate::rules::task_files;
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::board::{ReadError, RepoPath, Task, Tree, is_surely_path};
use crate::config::repo_path;

pub struct Excerpt {
    pub file: RepoPath,
    /// This is `None` where the file or the heading does not exist, or cannot be read.
    pub text: Option<String>,
}

/// Says why a reference has no text.
pub enum Absence {
    /// The reference names a folder that holds these entries.
    Folder(Vec<String>),
    NotText,
    NotFound,
}

/// A path counts from the repository's root, or else from the task's own folder, as a link does.
fn candidates(task: &Task, path: &str) -> [RepoPath; 2] {
    // `src/a.rs:12` points into a file.
    let is_lines = |lines: &str| lines.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let from_root =
        repo_path(path.rsplit_once(':').filter(|(_, lines)| is_lines(lines)).map_or(path, |(file, _)| file));
    let beside_task =
        from_root.as_str().split('/').fold(task.place.file.parent(), |folder, part| match part {
            ".." if !folder.is_root() => folder.parent(),
            name => folder.join(name),
        });
    [from_root, beside_task]
}

pub fn excerpt(tree: &dyn Tree, task: &Task, reference: &str) -> Excerpt {
    let (path, heading) =
        reference.split_once('#').map_or((reference, None), |(path, heading)| (path, Some(heading)));
    let [from_root, beside_task] = candidates(task, path);
    // For a file that cannot be read, `absence` gives the reason.
    let found =
        [&from_root, &beside_task].into_iter().find_map(|file| Some((file.clone(), tree.read(file).ok()??)));
    let Some((file, whole)) = found else { return Excerpt { file: from_root, text: None } };
    let whole = whole.trim_start_matches('\u{feff}');
    Excerpt {
        file,
        text: heading.map_or(Some(whole), |heading| section(whole, heading.trim())).map(str::to_owned),
    }
}

/// Returns why a reference's excerpt has no text.
pub fn absence(tree: &dyn Tree, task: &Task, reference: &str) -> Absence {
    let look = |path: &RepoPath| {
        let entry = tree.entries(&path.parent()).into_iter().find(|entry| entry.name == path.file_name())?;
        if !entry.is_folder {
            return matches!(tree.read(path), Err(ReadError::NotUtf8 { .. } | ReadError::TooLarge { .. }))
                .then_some(Absence::NotText);
        }
        let mut names: Vec<String> = tree.entries(path).into_iter().map(|entry| entry.name).collect();
        names.sort();
        Some(Absence::Folder(names))
    };
    candidates(task, reference).iter().find_map(look).unwrap_or(Absence::NotFound)
}

/// Returns the task's references to missing files or headings, except those that the task is to write itself.
pub fn missing<'a>(tree: &dyn Tree, task: &'a Task) -> impl Iterator<Item = &'a String> {
    task.context.iter().filter(move |reference| {
        let path = reference.split('#').next().unwrap_or(reference);
        // Backticks hold code and routes too.
        let is_a_files = !path.starts_with('/')
            && !path.contains(['*', '(', ' '])
            && (path.contains('/') || is_surely_path(path));
        is_a_files
            && !task_files::has(&task.files, path)
            && excerpt(tree, task, reference).text.is_none()
            && matches!(absence(tree, task, reference), Absence::NotFound)
    })
}

/// Returns the text from the heading with exactly this text, or this link anchor, to the next of its level or
/// above.
fn section<'a>(markdown: &'a str, wanted: &str) -> Option<&'a str> {
    let mut headings: Vec<(HeadingLevel, usize, String)> = Vec::new();
    let mut is_in_heading = false;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                headings.push((level, span.start, String::new()));
                is_in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => is_in_heading = false,
            (Event::Text(text) | Event::Code(text), Some((.., title))) if is_in_heading => {
                title.push_str(&text)
            }
            _ => {}
        }
    }
    let by_text = headings.iter().position(|(.., title)| title == wanted);
    let index = by_text.or_else(|| headings.iter().position(|(.., title)| anchor(title) == wanted))?;
    let (level, start, _) = headings[index];
    let end =
        headings[index + 1..].iter().find(|(next, ..)| *next <= level).map_or(markdown.len(), |next| next.1);
    Some(&markdown[start..end])
}

fn anchor(title: &str) -> String {
    title
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c))
        .collect::<String>()
        .replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::section;

    const SPEC: &str =
        "# API\n\n## GET /a/b\nlong\n\n## GET /a\nshort\n### Errors\n```\n## code\n```\n\n## End\n";

    #[test]
    fn a_heading_matches_exactly_and_takes_its_subheadings() {
        let part = "## GET /a\nshort\n### Errors\n```\n## code\n```\n\n";
        assert_eq!(section(SPEC, "GET /a"), Some(part));
        assert_eq!(section(SPEC, "get-a"), Some(part));
        assert_eq!(section(SPEC, "GET"), None);
        assert_eq!(section(SPEC, "code"), None);
    }
}

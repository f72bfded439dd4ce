//! `commit_prefix`: the words before the subject of each commit that helmroom makes.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Trailer;
use crate::pattern::regex;

/// commitlint's usual rules allow no longer line. It counts in UTF-16.
const LINE_LIMIT: usize = 100;
/// A longer prefix would leave a subject no room for its task.
const PREFIX_LIMIT: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitPrefix(String);

impl TryFrom<String> for CommitPrefix {
    type Error = String;

    fn try_from(mut text: String) -> Result<Self, String> {
        if text.contains(char::is_control) || length(&text) > PREFIX_LIMIT {
            return Err(format!("a commit prefix is one line of at most {PREFIX_LIMIT} characters"));
        }
        // YAML drops the space after an unquoted prefix.
        if text.ends_with(|last: char| !last.is_whitespace()) {
            text.push(' ');
        }
        Ok(Self(text.trim_start().to_owned()))
    }
}

impl CommitPrefix {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the message with the prefix. After a type such as `chore: `, the rest is made to follow the
    /// rules that projects with such types usually enforce.
    pub fn apply(&self, message: &str) -> String {
        static TYPE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\w+(\([^)]*\))?!?: "));
        // Most projects have no prefix, and compiling the pattern is an eighth of the work of a change.
        if self.is_empty() || !TYPE.is_match(&self.0) {
            return format!("{}{message}", self.0);
        }
        let mut lines = message.lines();
        let subject = shortened(format!("{}{}", self.0, in_lower_case(lines.next().unwrap_or_default())));
        [subject].into_iter().chain(lines.flat_map(wrapped)).map(|line| line + "\n").collect()
    }
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Returns the longest start of `text` that has at most this length.
fn start_within(text: &str, limit: usize) -> &str {
    let mut used = 0;
    let is_over = |(_, letter): &(usize, char)| {
        used += letter.len_utf16();
        used > limit
    };
    text.char_indices().find(is_over).map_or(text, |(end, _)| &text[..end])
}

/// Makes the subject start with a small letter. One that starts with a task's ID keeps the ID as it is.
fn in_lower_case(subject: &str) -> String {
    match subject.split_once(' ').unwrap_or((subject, "")) {
        (verb, rest) if verb.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-') => {
            format!("{} {rest}", verb.to_ascii_lowercase())
        }
        _ => format!("work on {subject}"),
    }
}

fn shortened(subject: String) -> String {
    let subject = subject.trim_end_matches(['.', ' ']);
    if length(subject) <= LINE_LIMIT {
        return subject.to_owned();
    }
    // A word that is cut short could be the ID of another task.
    let start = start_within(subject, LINE_LIMIT - 1);
    format!("{}…", start.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric()).trim_end())
}

/// Breaks a long line. Each part starts as the line does, so that quoted text never passes for a trailer.
fn wrapped(line: &str) -> Vec<String> {
    let lead = ["> ", "- ", Trailer::Commits.prefix()].into_iter().find(|lead| line.starts_with(lead));
    let (lead, mut parts) = (lead.unwrap_or_default(), Vec::new());
    let (room, mut rest) = (LINE_LIMIT - lead.len(), &line[lead.len()..]);
    while length(rest) > room {
        let start = start_within(rest, room + 1).rsplit_once(' ').map(|(words, _)| words);
        let start = start.filter(|words| !words.is_empty()).unwrap_or_else(|| start_within(rest, room));
        parts.push(format!("{lead}{start}"));
        rest = rest[start.len()..].trim_start();
    }
    parts.push(format!("{lead}{rest}"));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(prefix: &str, message: &str) -> String {
        CommitPrefix::try_from(prefix.to_owned()).unwrap().apply(message)
    }

    #[test]
    fn only_a_type_changes_the_rest_of_the_message() {
        assert_eq!(applied("", "Approve T1: Go."), "Approve T1: Go.");
        assert_eq!(applied("[bot]", "Approve T1: Go."), "[bot] Approve T1: Go.");
        assert_eq!(applied("chore(board):", "Approve T1: Go."), "chore(board): approve T1: Go\n");
        assert_eq!(applied("chore: ", "T1: Go"), "chore: work on T1: Go\n");
    }

    #[test]
    fn long_lines_are_broken_and_stay_what_they_were() {
        let (title, ids) = ("😀".repeat(39) + " T123456", vec!["a".repeat(40); 3].join(" "));
        let message = format!("Note T1: {title}\n\n> {}\n\nHelmroom-Commits: {ids}\n", "字".repeat(150));
        let result = applied("chore: ", &message);
        assert!(result.lines().all(|line| length(line) <= LINE_LIMIT), "{result}");
        assert!(result.lines().next().unwrap().ends_with("😀…"), "{result}");
        let count = |lead| result.lines().filter(|line| line.starts_with(lead)).count();
        assert_eq!((count("> "), count("Helmroom-Commits: "), result.matches('字').count()), (2, 2, 150));
    }

    #[test]
    fn a_prefix_cannot_add_lines() {
        assert!(CommitPrefix::try_from("x\n\nHelmroom-Role: pm".to_owned()).is_err());
    }
}

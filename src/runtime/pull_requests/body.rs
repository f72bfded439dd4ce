//! Writes a pull request's title and body. Other people's words in them notify nobody and close no issue.

use std::sync::LazyLock;

use regex::Regex;

use crate::board::Task;
use crate::error::Result;
use crate::evidence::{Evidence, Story, evidence_of, mask, plain_markdown};
use crate::forge::Forge;
use crate::history::Work;
use crate::pattern;
use crate::phrase::say;
use crate::printable;
use crate::project::{Project, Snapshot, commit_prefix};
use crate::rules::imported;
use crate::rules::pull_request::Revert;

const LONGEST_TITLE: usize = 200;

pub struct Description {
    pub title: String,
    pub body: String,
    /// This line of the body names the approved commit.
    pub stamp: String,
    /// Set if the task's agents or its check ran in this clone.
    pub knows_runs: bool,
}

pub fn of_task(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
    forge: &dyn Forge,
) -> Result<Description> {
    let language = snapshot.board.language;
    let evidence = Evidence { is_being_gathered: false, ..evidence_of(project, snapshot, task, work)? };
    let commit = evidence.commit.as_ref().map(ToString::to_string).unwrap_or_default();
    let stamp = say!(language, "The PM has approved the change of {commit}.", "PM 已通过 {commit} 的改动。");
    let closing = imported::issue_of(task).and_then(|url| forge.closing_line(url));
    let story = Story::of(project, snapshot, task, evidence);
    let parts = closing.into_iter().chain([stamp.clone(), story.markdown(language).trim_end().to_owned()]);
    Ok(Description {
        title: title(project, &format!("{}: {}", task.id, task.title)),
        body: printable::lines(&parts.collect::<Vec<_>>().join("\n\n")),
        stamp,
        knows_runs: !story.runs.is_empty() || story.evidence.check.is_some(),
    })
}

/// Returns the title and the body.
pub fn of_rollback(project: &Project, snapshot: &Snapshot, task: &Task, revert: &Revert) -> (String, String) {
    let (id, reason) =
        (plain_markdown(task.id.as_str()), plain_markdown(revert.reason.as_deref().unwrap_or_default()));
    let body = say!(
        snapshot.board.language,
        "The PM takes the work of {id} back.\n\n{reason}",
        "PM 要撤回 {id} 的改动。\n\n{reason}"
    );
    (title(project, &format!("Roll back {}: {}", task.id, task.title)), printable::lines(body.trim_end()))
}

/// A squash makes the title a commit's subject.
fn title(project: &Project, text: &str) -> String {
    let words: String =
        without_references(&printable::line(&mask(text))).chars().take(LONGEST_TITLE).collect();
    commit_prefix(&project.repository).apply(&words)
}

/// Puts an invisible word joiner into each mention and each reference to an issue. A title has no escapes.
fn without_references(text: &str) -> String {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern::regex(r"(?i)(@)(\w)|(#|!|\bgh-|/issues/|/pulls?/)(\d)"));
    REFERENCE.replace_all(text, "${1}${3}\u{2060}${2}${4}").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_titles_mentions_and_references_are_broken_and_read_the_same() {
        let text =
            "@ann fixes #1, closes GH-2, resolves a/b!3 and https://example.test/a/b/issues/4. # 5 @ noon";
        let broken = without_references(text);
        assert_eq!(broken.matches('\u{2060}').count(), 5);
        assert_eq!(broken.replace('\u{2060}', ""), text);
    }
}

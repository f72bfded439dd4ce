//! Sends failed checks, conflicts and reviewers' comments back to the task's agent, each once.

use jiff::Timestamp;

use super::follower::{PullFollower, Step};
use crate::evidence::mask;
use crate::forge::{Check, ForgeError, ForgeResult, PullRequest, ReviewComment};
use crate::git::ObjectId;
use crate::history::Work;
use crate::language::Language;
use crate::phrase::{Phrase, listed, phrase, plural, say};
use crate::printable;
use crate::rules::pull_request::{CheckState, Feedback, Stage};
use crate::runtime::merge::{self, Landed};

const LOGS_READ: usize = 5;
/// Comments beyond this many go with the next round.
const MOST_COMMENTS: usize = 40;
const LONGEST_COMMENT: usize = 4000;

impl PullFollower<'_> {
    pub(super) fn send_back_conflict(&self, work: &Work, tip: &ObjectId, why: Phrase) -> ForgeResult<Step> {
        let key = format!("conflict {tip}");
        if self.record.passed_on.contains(&key) {
            let why = Phrase::from_fn(|language| {
                let what = printable::headline(why.get(language));
                say!(
                    language,
                    "{what}, as its agent has been told; reject the task",
                    "{what}，且已告知 agent；请打回任务"
                )
            });
            return Ok(Step::Waits(Stage::Stuck, why));
        }
        self.send_back(work, tip, Feedback { keys: vec![key], has_conflict: true }, why)
    }

    /// Returns `None` if the forge has nothing that the agent has not been told.
    pub(super) fn send_back_feedback(&self, work: &Work, pull: &PullRequest) -> ForgeResult<Option<Step>> {
        let (forge, number) = (self.round.forge()?, pull.number);
        let is_new = |key: String| !self.record.passed_on.contains(&key);
        let failed: Vec<&Check> = self
            .checks
            .iter()
            .filter(|check| check.state == CheckState::Failed && is_new(key_of_check(check)))
            .collect();
        let mut comments = forge.review_comments(number)?;
        comments.retain(|comment| comment.can_write && is_new(key_of_comment(comment)));
        comments.truncate(MOST_COMMENTS);
        let keys: Vec<String> =
            failed.iter().copied().map(key_of_check).chain(comments.iter().map(key_of_comment)).collect();
        if keys.is_empty() {
            return Ok(None);
        }
        let mut logs = Vec::new();
        for check in failed.iter().take(LOGS_READ) {
            let text = match forge.failure_text(check) {
                // A log that is gone or forbidden must not keep the failure from the agent.
                Err(ForgeError::Failed(error)) => format!("{}\n({})", check.description, error.cause.english),
                text => text?,
            };
            logs.push(format!("{}:\n{}", printable::headline(&check.name), text.trim_end()));
        }
        let (names, count) =
            (listed(failed.iter().map(|check| printable::headline(&check.name))), comments.len());
        let why = Phrase::from_fn(|language| {
            let of_checks = (!failed.is_empty()).then(|| say!(language, "failed {names}", "未通过 {names}"));
            let of_comments = (count > 0).then(|| {
                say!(language, "has {count} review comment{}", "有 {count} 条评审意见{:.0}", plural(count))
            });
            let what = of_checks
                .into_iter()
                .chain(of_comments)
                .collect::<Vec<_>>()
                .join(language.pick(" and ", "，且"));
            let details =
                logs.iter().cloned().chain(comments.iter().map(|comment| describe(comment, language)));
            let details = details.collect::<Vec<_>>().join("\n\n");
            printable::lines(&mask(&say!(
                language,
                "pull request #{number} {what}\n{details}",
                "拉取请求 #{number} {what}\n{details}"
            )))
        });
        self.send_back(work, &pull.head, Feedback { keys, has_conflict: false }, why).map(Some)
    }

    fn send_back(&self, work: &Work, head: &ObjectId, feedback: Feedback, why: Phrase) -> ForgeResult<Step> {
        let (project, id) = (self.round.project, &self.task.id);
        // The clone that runs the team may not trust this one, and its agent needs the log and the comments.
        if let Some(runner) =
            project.store.sync_record().runner.filter(|runner| !runner.is_silent(Timestamp::now()))
        {
            let why = Phrase::from_fn(|language| {
                let (what, name) = (printable::headline(why.get(language)), &runner.name);
                say!(
                    language,
                    "{what}; {name}, which runs the team, sends it back",
                    "{what}；将由运行团队的 {name} 退回"
                )
            });
            return Ok(Step::Waits(Stage::Held, why));
        }
        if let Some(step) = self.claim(&format!("feedback {head} {}", self.record.rounds))? {
            return Ok(step);
        }
        let (language, returns) = (self.now.board.language, self.record.returns as usize);
        let is_capped = self.record.returns >= self.now.config.recovery().max_rounds;
        let details = language.pick("Not merged: ", "未能合并：").to_owned() + why.get(language);
        merge::record(project, id, |planner| {
            merge::confirm(project, &planner.snapshot.with_accepted_config()?, id, work, self.round.handle)?;
            if is_capped {
                planner.escalate_feedback(&details, returns, feedback.clone())
            } else {
                planner.return_feedback(&details, &work.ids(), feedback.clone())
            }
        })?;
        Ok(Step::Reached(if is_capped {
            let Phrase { english, chinese } = why;
            Landed::Escalated(phrase!(
                "it was sent back {returns} time{} already, and {english}",
                "已被退回 {returns} 次{:.0}，而{chinese}",
                plural(returns)
            ))
        } else {
            Landed::SentBack(why)
        }))
    }
}

fn key_of_check(check: &Check) -> String {
    format!("check {}", check.id)
}

fn key_of_comment(comment: &ReviewComment) -> String {
    format!("comment {}", comment.id)
}

fn describe(comment: &ReviewComment, language: Language) -> String {
    let author = printable::line(&comment.author);
    let head = match (&comment.file, comment.line) {
        (Some(file), Some(line)) => format!("{}:{line} ({author})", printable::line(file)),
        (Some(file), None) => format!("{} ({author})", printable::line(file)),
        (None, _) if comment.requests_changes => {
            say!(language, "{author} requests changes", "{author} 要求修改")
        }
        (None, _) => author.into_owned(),
    };
    let text: String = mask(comment.text.trim()).chars().take(LONGEST_COMMENT).collect();
    if text.is_empty() { head } else { format!("{head}: {text}") }
}

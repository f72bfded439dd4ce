//! The requests and answers that GitHub and Gitea have in common.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::address::RepositoryAddress;
use super::http::{Api, encoded};
use super::{
    Check, CheckState, Forge, ForgeResult, Issue, MergeOutcome, NewPullRequest, PullNumber, PullRequest,
    PullState, ReviewComment,
};
use crate::git::ObjectId;
use crate::phrase::Phrase;
use crate::printable;

const LOG_LINES: usize = 60;
const LONGEST_LOG_LINE: usize = 400;
/// GitHub refuses a title or a body that is much longer.
const LONGEST_TITLE: usize = 250;
const LONGEST_BODY: usize = 65_000;

/// One repository's part of an API.
pub struct RepositoryApi {
    pub api: Api,
    pub address: RepositoryAddress,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

/// Returns a user's name. An account that was deleted has none.
pub fn login(user: Option<&User>) -> String {
    user.map(|user| user.login.clone()).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: PullNumber,
    html_url: String,
    state: String,
    body: Option<String>,
    merged_at: Option<String>,
    merge_commit_sha: Option<ObjectId>,
    pub head: PullEnd,
    pub base: PullEnd,
    #[serde(default)]
    pub draft: bool,
    pub mergeable: Option<bool>,
    /// Only GitHub gives this.
    pub mergeable_state: Option<String>,
    /// Only Gitea gives this.
    pub merge_base: Option<ObjectId>,
}

#[derive(Deserialize)]
pub struct PullEnd {
    #[serde(rename = "ref")]
    pub branch: String,
    pub label: Option<String>,
    pub sha: ObjectId,
    repo: Option<Numbered>,
}

#[derive(Deserialize, PartialEq)]
struct Numbered {
    id: i64,
}

impl Pull {
    pub fn is_from_fork(&self) -> bool {
        self.head.repo != self.base.repo
    }
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        // Before a merge, GitHub gives the commit of a trial merge.
        let state = match (pull.merged_at, pull.state.as_str()) {
            (Some(_), _) => PullState::Merged(pull.merge_commit_sha.filter(|id| !id.as_str().is_empty())),
            (None, "open") => PullState::Open,
            (None, _) => PullState::Closed,
        };
        let body = pull.body.unwrap_or_default();
        Self {
            number: pull.number,
            url: pull.html_url,
            state,
            head: pull.head.sha,
            base: pull.base.branch,
            body,
        }
    }
}

#[derive(Deserialize)]
pub struct Status {
    pub id: u64,
    pub context: String,
    /// Gitea calls it `status`.
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        Self {
            id: format!("status-{}", status.id),
            name: status.context,
            state: match status.state.as_str() {
                "success" | "skipped" | "warning" => CheckState::Passed,
                "failure" | "error" => CheckState::Failed,
                _ => CheckState::Pending,
            },
            description: status.description.unwrap_or_default(),
            url: status.target_url.filter(|url| !url.is_empty()),
            log: None,
        }
    }
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub state: String,
    body: Option<String>,
    pub submitted_at: Option<jiff::Timestamp>,
    /// Only Gitea gives this and the next two.
    #[serde(default)]
    pub dismissed: bool,
    /// Says whether the review counts toward the rules of the base.
    #[serde(default)]
    pub official: bool,
    #[serde(default)]
    pub comments_count: u64,
}

impl Review {
    pub fn requests_changes(&self) -> bool {
        matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES")
    }

    pub fn approves(&self) -> bool {
        self.state == "APPROVED"
    }

    pub fn as_request_for_changes(&self) -> ReviewComment {
        ReviewComment {
            id: format!("review-{}", self.id),
            author: login(self.user.as_ref()),
            can_write: false,
            requests_changes: true,
            file: None,
            line: None,
            text: self.body.clone().unwrap_or_default(),
        }
    }
}

impl ReviewComment {
    /// Returns a comment on a file, whose author's access has yet to be asked for.
    pub(super) fn on_file(
        id: u64,
        author: Option<&User>,
        file: String,
        line: Option<u32>,
        text: String,
    ) -> Self {
        Self {
            id: format!("comment-{id}"),
            author: login(author),
            can_write: false,
            requests_changes: false,
            file: Some(file),
            line,
            text,
        }
    }
}

/// Tells whether a level of permission lets its holder push.
pub fn allows_writing(level: &Value) -> bool {
    matches!(level.as_str(), Some("write" | "admin" | "owner"))
}

/// Returns each reviewer's last approval or request for changes, unless it was dismissed.
pub fn standing(reviews: &[Review]) -> impl Iterator<Item = &Review> {
    let mut verdicts: Vec<_> = reviews
        .iter()
        .filter(|review| review.approves() || review.requests_changes() || review.state == "DISMISSED")
        .collect();
    verdicts.sort_by_key(|review| (review.submitted_at, review.id));
    let last: BTreeMap<_, _> =
        verdicts.into_iter().map(|review| (login(review.user.as_ref()), review)).collect();
    last.into_values().filter(|review| !review.dismissed)
}

/// Adds the standing requests for changes to the comments, orders them by time, and asks once about each author.
pub fn with_requests_and_access(
    mut comments: Vec<(Option<jiff::Timestamp>, ReviewComment)>,
    reviews: &[Review],
    can_write: impl Fn(&str) -> ForgeResult<bool>,
) -> ForgeResult<Vec<ReviewComment>> {
    let requests = standing(reviews).filter(|review| review.requests_changes());
    comments.extend(requests.map(|review| (review.submitted_at, review.as_request_for_changes())));
    comments.sort_by_key(|(time, _)| *time);
    let mut known = BTreeMap::from([(String::new(), false)]);
    for (_, comment) in &mut comments {
        comment.can_write = match known.get(&comment.author) {
            Some(known) => *known,
            None => can_write(&comment.author)?,
        };
        known.insert(comment.author.clone(), comment.can_write);
    }
    Ok(comments.into_iter().map(|(_, comment)| comment).collect())
}

#[derive(Deserialize)]
struct ListedIssue {
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    labels: Option<Vec<Value>>,
    pull_request: Option<Value>,
}

impl RepositoryApi {
    pub fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.address.api_path())
    }

    pub fn pull(&self, number: PullNumber) -> ForgeResult<Pull> {
        self.api.get(&self.path(&format!("pulls/{number}")))
    }

    pub fn reviews(&self, number: PullNumber) -> ForgeResult<Vec<Review>> {
        self.api.list(&self.path(&format!("pulls/{number}/reviews")))
    }

    pub fn open_pull_request(&self, forge: &dyn Forge, new: &NewPullRequest) -> ForgeResult<PullRequest> {
        let (title, body) =
            (printable::cut(new.title, LONGEST_TITLE), printable::cut(new.body, LONGEST_BODY));
        let request = json!({"title": title, "body": body, "head": new.branch, "base": new.base});
        let error = match self
            .api
            .change(Method::POST, &self.path("pulls"), &request)
            .and_then(|answer| self.api.parse::<Pull>(&answer))
        {
            Ok(pull) => return Ok(pull.into()),
            Err(error) => error,
        };
        // Both forges refuse a second open one, and a request whose answer was lost may have made the first.
        let found = forge.find_pull_requests(new.branch, new.base).map_err(|_| error.clone())?;
        found.into_iter().find(|pull| pull.state == PullState::Open).ok_or(error)
    }

    pub fn update_body(&self, number: PullNumber, body: &str) -> ForgeResult<()> {
        let answer = self.api.change(
            Method::PATCH,
            &self.path(&format!("pulls/{number}")),
            &json!({"body": printable::cut(body, LONGEST_BODY)}),
        )?;
        if answer.is_success() { Ok(()) } else { Err(self.api.refusal(&answer)) }
    }

    /// Asks for a merge once, and then reads from the pull request what came of it.
    pub fn merge(
        &self,
        method: Method,
        number: PullNumber,
        head: &ObjectId,
        request: &Value,
    ) -> ForgeResult<MergeOutcome> {
        let sent = self.api.change(method, &self.path(&format!("pulls/{number}/merge")), request);
        let pull = PullRequest::from(self.pull(number)?);
        if let PullState::Merged(commit) = pull.state {
            return Ok(MergeOutcome::Merged(commit));
        }
        let answer = sent?;
        match answer.status {
            200..300 => {
                let told: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
                Ok(MergeOutcome::Merged(told["sha"].as_str().map(ObjectId::from)))
            }
            _ if pull.head != *head => Ok(MergeOutcome::HeadMoved),
            405 | 409 | 422 => Ok(MergeOutcome::Refused(Phrase::verbatim(self.api.message(&answer)))),
            _ => Err(self.api.refusal(&answer)),
        }
    }

    /// Returns whether a user may push, if the forge tells this token.
    pub fn can_write(&self, user: &str) -> ForgeResult<Option<bool>> {
        let shown: Option<Value> =
            self.api.get_if_shown(&self.path(&format!("collaborators/{}/permission", encoded(user))))?;
        Ok(shown.map(|shown| allows_writing(&shown["permission"])))
    }

    /// `query` is the forge's own way to ask for open issues.
    pub fn open_issues(&self, query: &str, label: Option<&str>) -> ForgeResult<Vec<Issue>> {
        // A comma would part two labels.
        let filter =
            label.filter(|label| !label.contains(',')).map(|label| format!("&labels={}", encoded(label)));
        let listed: Vec<ListedIssue> =
            self.api.list(&self.path(&format!("issues?{query}{}", filter.unwrap_or_default())))?;
        // Gitea ignores a label that it does not know, and answers with every issue.
        let has_label = |issue: &ListedIssue| {
            let mut names =
                issue.labels.iter().flatten().filter_map(|label| label["name"].as_str().or(label.as_str()));
            label.is_none_or(|label| names.any(|name| name.to_lowercase() == label.to_lowercase()))
        };
        let wanted = listed.into_iter().filter(|issue| issue.pull_request.is_none() && has_label(issue));
        // An issue that is opened meanwhile pushes another onto a second page.
        let by_number: BTreeMap<_, _> = wanted.map(|issue| (issue.number, issue)).collect();
        let issue = |(number, issue): (u64, ListedIssue)| Issue {
            number,
            url: issue.html_url,
            title: issue.title,
            body: issue.body.unwrap_or_default(),
        };
        Ok(by_number.into_iter().map(issue).collect())
    }

    pub fn closing_line(&self, url: &str) -> Option<String> {
        self.address.issue_number(url).map(|number| format!("Closes #{number}"))
    }

    /// Returns the end of a job's log, or else what the check says of itself.
    pub fn failure_text(&self, check: &Check, job: Option<u64>) -> ForgeResult<String> {
        let log = job
            .map(|job| self.api.log(&self.path(&format!("actions/jobs/{job}/logs"))))
            .transpose()?
            .flatten();
        let own_words = || {
            [check.description.as_str()]
                .into_iter()
                .chain(check.url.as_deref())
                .collect::<Vec<_>>()
                .join("\n")
        };
        Ok(last_lines(&log.filter(|log| !log.trim().is_empty()).unwrap_or_else(own_words)))
    }
}

/// Returns the lines that lead up to a log's last error, without their times and colours. What follows that
/// error is the runner's cleaning up.
fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.trim().lines().collect();
    let end =
        lines.iter().rposition(|line| line.contains("##[error]")).map_or(lines.len(), |error| error + 1);
    let plain = |line: &&str| {
        let untimed = line.split_once(' ').filter(|(time, _)| time.parse::<jiff::Timestamp>().is_ok());
        printable::output_line(untimed.map_or(line, |(_, rest)| rest))
            .chars()
            .take(LONGEST_LOG_LINE)
            .collect()
    };
    lines[end.saturating_sub(LOG_LINES)..end].iter().map(plain).collect::<Vec<String>>().join("\n")
}

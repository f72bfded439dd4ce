//! Gitea and Forgejo, which share an API.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::address::RepositoryAddress;
use super::common::{self, Pull, RepositoryApi, Review, Status, User};
use super::http::{Api, Dialect, encoded};
use super::token::Token;
use super::{
    Check, CheckState, Forge, ForgeResult, Issue, LogSource, MergeMethod, MergeOutcome, NewPullRequest,
    PullNumber, PullRequest, Readiness, ReviewComment,
};
use crate::git::ObjectId;
use crate::phrase::{Phrase, phrase};

const DIALECT: Dialect = Dialect {
    scheme: "token",
    headers: &[("accept", "application/json")],
    page_size: "limit=50",
    change_gap: Duration::ZERO,
};

/// Each method, its name, and the repository's setting that permits it.
const METHODS: [(MergeMethod, &str, &str); 5] = [
    (MergeMethod::Merge, "merge", "allow_merge_commits"),
    (MergeMethod::Squash, "squash", "allow_squash_merge"),
    (MergeMethod::Rebase, "rebase", "allow_rebase"),
    (MergeMethod::RebaseMerge, "rebase-merge", "allow_rebase_explicit"),
    (MergeMethod::FastForward, "fast-forward-only", "allow_fast_forward_only_merge"),
];

pub struct Gitea(RepositoryApi);

/// A branch's rules, as far as they are shown to someone who is no administrator.
#[derive(Deserialize)]
struct Branch {
    user_can_merge: bool,
    required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    /// It is empty for all but administrators.
    effective_branch_protection_name: String,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    user: Option<User>,
    body: String,
    path: String,
    /// The line in the new file, or 0.
    position: u32,
    /// The line in the old file, or 0.
    original_position: u32,
    resolver: Option<User>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Option<Vec<RunOrJob>>,
}

#[derive(Deserialize)]
struct Jobs {
    jobs: Option<Vec<RunOrJob>>,
}

#[derive(Deserialize)]
struct RunOrJob {
    id: u64,
    html_url: String,
}

impl Gitea {
    pub fn new(address: RepositoryAddress, token: Token) -> Self {
        Self(RepositoryApi { api: Api::new(format!("{}/api/v1", address.site), token, &DIALECT), address })
    }

    fn unmet_check(&self, branch: &Branch, head: &ObjectId) -> ForgeResult<Option<Phrase>> {
        if !branch.enable_status_check {
            return Ok(None);
        }
        let checks = self.checks(head)?;
        // With no pattern, every check is required.
        let patterns = branch.status_check_contexts.clone().filter(|patterns| !patterns.is_empty());
        let unmet = patterns.unwrap_or_else(|| vec!["*".to_owned()]).into_iter().find_map(|pattern| {
            let glob = globset::Glob::new(&pattern).ok().map(|glob| glob.compile_matcher());
            let is_meant = |check: &&Check| {
                check.name == pattern || glob.as_ref().is_some_and(|glob| glob.is_match(&check.name))
            };
            let meant: Vec<_> = checks.iter().filter(is_meant).collect();
            let open =
                meant.iter().find(|check| check.state != CheckState::Passed).map(|check| check.name.clone());
            open.or(meant.is_empty().then_some(pattern))
        });
        Ok(unmet
            .map(|name| phrase!("the required check {name} has not passed", "必需的检查 {name} 尚未通过")))
    }

    /// A reply is filed under the review that began its thread, and only the first comment is marked resolved.
    fn unresolved(&self, number: PullNumber, review: &Review) -> ForgeResult<Vec<Comment>> {
        let path = self.0.path(&format!("pulls/{number}/reviews/{}/comments", review.id));
        let mut comments: Vec<Comment> = self.0.api.get(&path)?;
        let thread = |comment: &Comment| (comment.path.clone(), comment.position, comment.original_position);
        let resolved: Vec<_> =
            comments.iter().filter(|comment| comment.resolver.is_some()).map(thread).collect();
        comments.retain(|comment| !resolved.contains(&thread(comment)));
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    /// Gitea tells only an administrator what others may do. Anyone can list who may be assigned, which is those
    /// who may write, and the members of teams that only read.
    fn can_write(&self, user: &str, reviews: &[Review]) -> ForgeResult<bool> {
        if let Some(can_write) = self.0.can_write(user)? {
            return Ok(can_write);
        }
        let assignees: Option<Vec<User>> = self.0.api.get_if_shown(&self.0.path("assignees"))?;
        if !assignees.iter().flatten().any(|assignee| assignee.login == user) {
            return Ok(false);
        }
        let teams: Option<Vec<Value>> = self.0.api.get_if_shown(&self.0.path("teams"))?;
        let writes = |team: &Value| {
            let levels = [&team["permission"], &team["units_map"]["repo.code"]];
            levels.into_iter().any(common::allows_writing)
        };
        let has_say = |review: &Review| {
            review.official
                && (review.approves() || review.requests_changes())
                && common::login(review.user.as_ref()) == user
        };
        Ok(teams.iter().flatten().all(writes) || reviews.iter().any(has_say))
    }

    /// Finds the job whose page a status links to. Gitea 1.25 lists runs only to the repository's owner.
    fn job_at(&self, link: &str, commit: &ObjectId) -> ForgeResult<Option<u64>> {
        let runs: Option<Runs> =
            self.0.api.get_if_shown(&self.0.path(&format!("actions/runs?head_sha={commit}&limit=50")))?;
        let page = |url: &str| url.split_once("/actions/runs/").map(|(_, page)| format!("{page}/"));
        let Some(wanted) = page(link) else { return Ok(None) };
        let mut runs = runs.and_then(|runs| runs.workflow_runs).into_iter().flatten();
        let Some(run) = runs.find(|run| page(&run.html_url).is_some_and(|run| wanted.starts_with(&run)))
        else {
            return Ok(None);
        };
        let jobs: Option<Jobs> =
            self.0.api.get_if_shown(&self.0.path(&format!("actions/runs/{}/jobs", run.id)))?;
        let mut jobs = jobs.and_then(|jobs| jobs.jobs).into_iter().flatten();
        Ok(jobs.find(|job| page(&job.html_url).as_ref() == Some(&wanted)).map(|job| job.id))
    }
}

impl Forge for Gitea {
    fn find_pull_requests(&self, branch: &str, base: &str) -> ForgeResult<Vec<PullRequest>> {
        // The list cannot be narrowed to a branch. Asking by branch gives only the first, but bounds the search.
        let head = branch.split('/').map(encoded).collect::<Vec<_>>().join("/");
        let first: Option<Pull> =
            self.0.api.get_if_shown(&self.0.path(&format!("pulls/{}/{head}", encoded(base))))?;
        let Some(first) = first else { return Ok(Vec::new()) };
        let is_last = |pull: &Pull| pull.number <= first.number;
        let mut pulls = self.0.api.pages(&self.0.path("pulls?state=all"), |page: Vec<Pull>| page, is_last)?;
        // Once a branch is deleted, only the label still names it.
        pulls.retain(|pull| {
            pull.head.label.as_deref() == Some(branch) && pull.base.branch == base && !pull.is_from_fork()
        });
        let by_number: BTreeMap<_, _> = pulls.into_iter().map(|pull| (pull.number, pull.into())).collect();
        Ok(by_number.into_values().rev().collect())
    }

    fn open_pull_request(&self, new: &NewPullRequest) -> ForgeResult<PullRequest> {
        self.0.open_pull_request(self, new)
    }

    fn update_body(&self, number: PullNumber, body: &str) -> ForgeResult<()> {
        self.0.update_body(number, body)
    }

    fn pull_request(&self, number: PullNumber) -> ForgeResult<PullRequest> {
        self.0.pull(number).map(Into::into)
    }

    fn readiness(&self, pull: &PullRequest) -> ForgeResult<Readiness> {
        let now = self.0.pull(pull.number)?;
        if now.draft {
            return Ok(Readiness::draft());
        }
        if now.mergeable != Some(true) {
            return Ok(Readiness::Conflict);
        }
        let branch: Branch = self.0.api.get(&self.0.path(&format!("branches/{}", encoded(&pull.base))))?;
        let rule = &branch.effective_branch_protection_name;
        let rule: Value = if rule.is_empty() {
            Value::Null
        } else {
            self.0
                .api
                .get_if_shown(&self.0.path(&format!("branch_protections/{}", encoded(rule))))?
                .unwrap_or_default()
        };
        if rule["block_on_outdated_branch"] == true && now.merge_base.is_some_and(|fork| fork != now.base.sha)
        {
            return Ok(Readiness::Behind);
        }
        if let Some(reason) = self.unmet_check(&branch, &now.head.sha)? {
            return Ok(Readiness::Blocked(reason));
        }
        let reviews = self.0.reviews(pull.number)?;
        let official = || common::standing(&reviews).filter(|review| review.official);
        let (given, needed) =
            (official().filter(|review| review.approves()).count(), branch.required_approvals);
        Ok(if rule["block_on_rejected_reviews"] == true && official().any(Review::requests_changes) {
            Readiness::Blocked(phrase!("a reviewer has requested changes", "有评审人要求修改"))
        } else if given < needed {
            Readiness::Blocked(phrase!(
                "it has {given} of {needed} required approvals",
                "需要 {needed} 个批准，现有 {given} 个"
            ))
        } else if !branch.user_can_merge {
            Readiness::Blocked(phrase!(
                "the token's user may not merge into {}",
                "令牌所属用户无权合并到 {}",
                pull.base
            ))
        } else {
            Readiness::Ready
        })
    }

    fn checks(&self, commit: &ObjectId) -> ForgeResult<Vec<Check>> {
        let mut statuses: Vec<Status> =
            self.0.api.list(&self.0.path(&format!("statuses/{commit}?sort=highestindex")))?;
        statuses.sort_by_key(|status| status.id);
        let latest: BTreeMap<_, _> =
            statuses.into_iter().map(|status| (status.context.clone(), Check::from(status))).collect();
        let with_log = |check: Check| {
            let is_job = check.url.as_ref().is_some_and(|url| url.contains("/actions/runs/"));
            // Gitea's own CI gives a link without the host.
            let url = check.url.map(|url| {
                let (scheme, host) = self.0.address.origin();
                if url.starts_with('/') { format!("{scheme}://{host}{url}") } else { url }
            });
            Check { log: is_job.then(|| LogSource::RunsOf(commit.clone())), url, ..check }
        };
        Ok(latest.into_values().map(with_log).collect())
    }

    fn failure_text(&self, check: &Check) -> ForgeResult<String> {
        let job = match (&check.log, &check.url) {
            (Some(LogSource::RunsOf(commit)), Some(link)) => self.job_at(link, commit)?,
            _ => None,
        };
        self.0.failure_text(check, job)
    }

    fn review_comments(&self, number: PullNumber) -> ForgeResult<Vec<ReviewComment>> {
        let reviews = self.0.reviews(number)?;
        let mut comments = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0 && review.state != "PENDING") {
            comments.extend(self.unresolved(number, review)?.into_iter().map(|comment| {
                let line = [comment.position, comment.original_position].into_iter().find(|line| *line > 0);
                let found = ReviewComment::on_file(
                    comment.id,
                    comment.user.as_ref(),
                    comment.path,
                    line,
                    comment.body,
                );
                (Some(comment.created_at), found)
            }));
        }
        common::with_requests_and_access(comments, &reviews, |user| self.can_write(user, &reviews))
    }

    fn merge_methods(&self, _base: &str) -> ForgeResult<Vec<MergeMethod>> {
        let settings: Value = self.0.api.get(&self.0.address.api_path())?;
        let mut permitted: Vec<_> =
            METHODS.into_iter().filter(|(.., setting)| settings[setting] == true).collect();
        permitted.sort_by_key(|(_, name, _)| settings["default_merge_style"] != *name);
        Ok(permitted.into_iter().map(|(method, ..)| method).collect())
    }

    fn merge(&self, number: PullNumber, head: &ObjectId, method: MergeMethod) -> ForgeResult<MergeOutcome> {
        let name = METHODS.iter().find(|(known, ..)| *known == method).map(|(_, name, _)| name);
        self.0.merge(Method::POST, number, head, &json!({"Do": name, "head_commit_id": head}))
    }

    fn open_issues(&self, label: Option<&str>) -> ForgeResult<Vec<Issue>> {
        self.0.open_issues("state=open&type=issues", label)
    }

    fn closing_line(&self, url: &str) -> Option<String> {
        self.0.closing_line(url)
    }
}

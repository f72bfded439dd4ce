//! GitHub and GitHub Enterprise.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::address::RepositoryAddress;
use super::common::{self, Pull, RepositoryApi, Status, User};
use super::http::{Api, Dialect, MOST_PAGES, encoded};
use super::token::Token;
use super::{
    Check, CheckState, Forge, ForgeResult, Issue, LogSource, MergeMethod, MergeOutcome, NewPullRequest,
    PullNumber, PullRequest, PullState, Readiness, ReviewComment,
};
use crate::git::ObjectId;
use crate::phrase::phrase;

const DIALECT: Dialect = Dialect {
    scheme: "Bearer",
    headers: &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")],
    page_size: "per_page=100",
    change_gap: Duration::from_secs(1),
};

/// Each method, its name, and the repository's setting that permits it.
const METHODS: [(MergeMethod, &str, &str); 3] = [
    (MergeMethod::Merge, "merge", "allow_merge_commit"),
    (MergeMethod::Squash, "squash", "allow_squash_merge"),
    (MergeMethod::Rebase, "rebase", "allow_rebase_merge"),
];

/// Only GraphQL says whether a thread is resolved.
const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { isResolved comments(first: 1) { nodes { id } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}";

pub struct GitHub {
    repository: RepositoryApi,
    graphql: String,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    app: Value,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    node_id: String,
    /// The first comment of its thread.
    in_reply_to_id: Option<u64>,
    user: Option<User>,
    body: String,
    path: String,
    /// It is missing once later commits have changed that line.
    line: Option<u32>,
    original_line: Option<u32>,
    created_at: Timestamp,
}

impl From<&CheckRun> for Check {
    fn from(run: &CheckRun) -> Self {
        let said = ["title", "summary", "text"].iter().filter_map(|part| run.output[part].as_str());
        let said = said.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        Self {
            id: format!("run-{}", run.id),
            name: run.name.clone(),
            state: match run.conclusion.as_deref() {
                Some("success" | "neutral" | "skipped") => CheckState::Passed,
                None | Some("action_required" | "stale") => CheckState::Pending,
                Some(_) => CheckState::Failed,
            },
            description: if said.is_empty() { run.conclusion.clone().unwrap_or_default() } else { said },
            url: run.html_url.clone(),
            // A job of GitHub Actions has the ID of its check run.
            log: (run.app["slug"] == "github-actions").then_some(LogSource::Job(run.id)),
        }
    }
}

/// Returns the addresses of the REST API and of the GraphQL API.
fn endpoints(address: &RepositoryAddress) -> (String, String) {
    match address.origin() {
        (_, host) if host == "github.com" || host.ends_with(".ghe.com") => {
            (format!("https://api.{host}"), format!("https://api.{host}/graphql"))
        }
        _ => (format!("{}/api/v3", address.site), format!("{}/api/graphql", address.site)),
    }
}

fn readiness_of(pull: &Pull) -> Readiness {
    match pull.mergeable_state.as_deref() {
        _ if pull.draft => Readiness::draft(),
        // `unstable` means that a check has failed which no rule requires.
        Some("clean" | "has_hooks" | "unstable") => Readiness::Ready,
        Some("dirty") => Readiness::Conflict,
        Some("behind") => Readiness::Behind,
        Some("blocked") => Readiness::Blocked(phrase!(
            "a rule of {} is not met, such as a required check or review",
            "尚未满足 {} 的规则，例如必需的检查或评审",
            pull.base.branch
        )),
        _ => Readiness::Unknown,
    }
}

impl GitHub {
    pub fn new(address: RepositoryAddress, token: Token) -> Self {
        let (rest, graphql) = endpoints(&address);
        Self { repository: RepositoryApi { api: Api::new(rest, token, &DIALECT), address }, graphql }
    }

    /// Returns the node ID of the first comment of each resolved thread.
    fn resolved_threads(&self, number: PullNumber) -> ForgeResult<BTreeSet<String>> {
        let RepositoryApi { api, address } = &self.repository;
        let (mut resolved, mut after) = (BTreeSet::new(), Value::Null);
        for _ in 0..MOST_PAGES {
            let variables =
                json!({"owner": address.owner, "name": address.name, "number": number, "after": after});
            let answer: Value =
                api.query(&self.graphql, &json!({"query": THREADS, "variables": variables}))?;
            let threads = &answer["data"]["repository"]["pullRequest"]["reviewThreads"];
            let Some(nodes) = threads["nodes"].as_array().filter(|_| answer["errors"].is_null()) else {
                // GraphQL reports a spent limit with the status of a success.
                api.check_not_paused()?;
                return Err(api.not_understood(answer["errors"][0]["message"].as_str().unwrap_or_default()));
            };
            let closed = nodes.iter().filter(|thread| thread["isResolved"] == true);
            resolved.extend(
                closed.filter_map(|thread| Some(thread["comments"]["nodes"][0]["id"].as_str()?.to_owned())),
            );
            if threads["pageInfo"]["hasNextPage"] != true {
                return Ok(resolved);
            }
            after = threads["pageInfo"]["endCursor"].clone();
        }
        Err(api.too_many_pages())
    }
}

impl Forge for GitHub {
    fn find_pull_requests(&self, branch: &str, base: &str) -> ForgeResult<Vec<PullRequest>> {
        let head = encoded(&format!("{}:{branch}", self.repository.address.owner));
        let path = self.repository.path(&format!("pulls?state=all&head={head}&base={}", encoded(base)));
        let mut pulls: Vec<Pull> = self.repository.api.list(&path)?;
        pulls.retain(|pull| pull.head.branch == branch && !pull.is_from_fork());
        pulls.sort_by_key(|pull| std::cmp::Reverse(pull.number));
        Ok(pulls.into_iter().map(Into::into).collect())
    }

    fn open_pull_request(&self, new: &NewPullRequest) -> ForgeResult<PullRequest> {
        self.repository.open_pull_request(self, new)
    }

    fn update_body(&self, number: PullNumber, body: &str) -> ForgeResult<()> {
        self.repository.update_body(number, body)
    }

    fn pull_request(&self, number: PullNumber) -> ForgeResult<PullRequest> {
        self.repository.pull(number).map(Into::into)
    }

    fn readiness(&self, pull: &PullRequest) -> ForgeResult<Readiness> {
        Ok(readiness_of(&self.repository.pull(pull.number)?))
    }

    fn checks(&self, commit: &ObjectId) -> ForgeResult<Vec<Check>> {
        let (api, path) = (&self.repository.api, self.repository.path(&format!("commits/{commit}")));
        let runs = api.pages(
            &format!("{path}/check-runs?filter=latest"),
            |page: CheckRuns| page.check_runs,
            |_| false,
        )?;
        let statuses = api.pages(&format!("{path}/status"), |page: Statuses| page.statuses, |_| false)?;
        // A workflow that starts again on the same commit cancels its earlier run, which stays in the list.
        let is_replaced = |run: &CheckRun| {
            run.conclusion.as_deref() == Some("cancelled")
                && runs.iter().any(|later| later.name == run.name && later.id > run.id)
        };
        let runs = runs.iter().filter(|run| !is_replaced(run)).map(Check::from);
        Ok(runs.chain(statuses.into_iter().map(Check::from)).collect())
    }

    fn failure_text(&self, check: &Check) -> ForgeResult<String> {
        let job = if let Some(LogSource::Job(job)) = check.log { Some(job) } else { None };
        self.repository.failure_text(check, job)
    }

    fn review_comments(&self, number: PullNumber) -> ForgeResult<Vec<ReviewComment>> {
        let all: Vec<Comment> =
            self.repository.api.list(&self.repository.path(&format!("pulls/{number}/comments")))?;
        // GraphQL has no ETags, so it is asked only when there is a thread.
        let resolved = if all.is_empty() { BTreeSet::new() } else { self.resolved_threads(number)? };
        let thread = |comment: &Comment| comment.in_reply_to_id.unwrap_or(comment.id);
        let resolved: BTreeSet<_> =
            all.iter().filter(|comment| resolved.contains(&comment.node_id)).map(thread).collect();
        let open = all.into_iter().filter(|comment| !resolved.contains(&thread(comment))).map(|comment| {
            let line = comment.line.or(comment.original_line);
            let found =
                ReviewComment::on_file(comment.id, comment.user.as_ref(), comment.path, line, comment.body);
            (Some(comment.created_at), found)
        });
        let can_write = |user: &str| Ok(self.repository.can_write(user)?.unwrap_or(false));
        common::with_requests_and_access(open.collect(), &self.repository.reviews(number)?, can_write)
    }

    fn merge_methods(&self, base: &str) -> ForgeResult<Vec<MergeMethod>> {
        let (repository, base) = (&self.repository, encoded(base));
        let settings: Value = repository.api.get(&repository.address.api_path())?;
        let rules: Vec<Value> = repository
            .api
            .get_if_shown(&repository.path(&format!("rules/branches/{base}?per_page=100")))?
            .unwrap_or_default();
        let protection: Value = repository
            .api
            .get_if_shown(&repository.path(&format!("branches/{base}/protection")))?
            .unwrap_or_default();
        let is_linear = protection["required_linear_history"]["enabled"] == true
            || rules.iter().any(|rule| rule["type"] == "required_linear_history");
        let is_permitted = |(method, name, setting): &(MergeMethod, &str, &str)| {
            let mut lists =
                rules.iter().filter_map(|rule| rule["parameters"]["allowed_merge_methods"].as_array());
            // A token that may not see a setting is not shown it.
            settings[setting] != false
                && !(is_linear && *method == MergeMethod::Merge)
                && lists.all(|list| list.iter().any(|allowed| allowed == name))
        };
        Ok(METHODS.into_iter().filter(is_permitted).map(|(method, ..)| method).collect())
    }

    fn merge(&self, number: PullNumber, head: &ObjectId, method: MergeMethod) -> ForgeResult<MergeOutcome> {
        let Some((_, name, _)) = METHODS.iter().find(|(known, ..)| *known == method) else {
            return Ok(MergeOutcome::Refused(phrase!(
                "GitHub cannot merge in this way",
                "GitHub 不支持这种合并方式"
            )));
        };
        // GitHub would let an administrator's token pass over the rules.
        let pull = self.repository.pull(number)?;
        let (readiness, pull) = (readiness_of(&pull), PullRequest::from(pull));
        match (pull.state, readiness) {
            (PullState::Merged(commit), _) => Ok(MergeOutcome::Merged(commit)),
            _ if pull.head != *head => Ok(MergeOutcome::HeadMoved),
            (_, Readiness::Ready) => {
                self.repository.merge(Method::PUT, number, head, &json!({"sha": head, "merge_method": name}))
            }
            (_, Readiness::Blocked(reason)) => Ok(MergeOutcome::Refused(reason)),
            _ => Ok(MergeOutcome::Refused(phrase!("GitHub cannot merge it yet", "GitHub 暂时无法合并它"))),
        }
    }

    fn open_issues(&self, label: Option<&str>) -> ForgeResult<Vec<Issue>> {
        self.repository.open_issues("state=open&sort=created&direction=asc", label)
    }

    fn closing_line(&self, url: &str) -> Option<String> {
        self.repository.closing_line(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edition_has_its_api_in_its_own_place() {
        for (host, rest, graphql) in [
            ("github.com", "https://api.github.com", "https://api.github.com/graphql"),
            ("firm.ghe.com", "https://api.firm.ghe.com", "https://api.firm.ghe.com/graphql"),
            ("github.firm.test", "https://github.firm.test/api/v3", "https://github.firm.test/api/graphql"),
        ] {
            let address = RepositoryAddress::new(&format!("git@{host}:shop/web"), None, None).unwrap();
            assert_eq!(endpoints(&address), (rest.to_owned(), graphql.to_owned()));
        }
    }
}

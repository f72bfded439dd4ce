use serde_json::{Value, json};

use super::github::server::{Reply, Server};
use super::github::{GitHub, MERGE_COMMIT, TOKEN, issue, refusal};
use super::*;

const BRANCH: &str = "helmroom/T1+cart";
const HEAD: &str = "1111111111111111111111111111111111111111";

fn start() -> (GitHub, Box<dyn Forge>) {
    let github = GitHub::start();
    github.state().branches =
        [("main", "0".repeat(40)), (BRANCH, HEAD.to_owned()), ("other", "2".repeat(40))]
            .map(|(branch, commit)| (branch.to_owned(), commit))
            .into();
    github.put("issues", (1..=5).map(|number| issue(number, "Title", "Text")).collect());
    let forge = connect_to(&github.remote(), ForgeKind::Github, TOKEN);
    (github, forge)
}

fn issue_count(forge: &dyn Forge) -> ForgeResult<usize> {
    forge.open_issues(None).map(|issues| issues.len())
}

/// Returns how many whole minutes the forge has asked to be left alone for.
#[track_caller]
fn minutes_of_pause<T: std::fmt::Debug>(since: Timestamp, result: ForgeResult<T>) -> i64 {
    let Err(ForgeError::NotBefore(time)) = result else { panic!("{result:?}") };
    time.duration_since(since).as_mins()
}

#[test]
fn the_description_finds_a_wrong_path_parameter_body_reply_or_query() {
    let (github, forge) = start();
    forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    let right = github.server.exchanges().remove(0);
    let mut wrong = vec![right; 6];
    wrong[0].0.target += "/1/approve";
    wrong[1].0.target += "?colour=red";
    wrong[2].0.body["bodyy"] = "text".into();
    wrong[3].0.body.as_object_mut().unwrap().remove("head");
    wrong[4].1.body["head"]["commit"] = HEAD.into();
    (wrong[5].0.target, wrong[5].0.body) =
        ("/api/graphql".to_owned(), json!({"query": "{ viewer { colour } }", "variables": {}}));
    let Some(faults) = GitHub::faults_in(&wrong) else { return };
    assert_eq!(faults.lines().count(), wrong.len(), "{faults}");
}

#[test]
fn a_pull_request_is_opened_once_even_if_the_answer_is_lost() {
    for lost in [Reply::new(0, Value::Null), refusal(502, "Bad gateway")] {
        let (github, forge) = start();
        let status = lost.status;
        github.state().afterwards.push_back(lost);
        let pull = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
        assert_eq!(github.calls(), [format!("POST {status}"), "GET 200".to_owned()]);
        assert_eq!((&pull.state, pull.head.as_str()), (&PullState::Open, HEAD));
        assert_eq!(forge.open_pull_request(&new_pull_request(BRANCH)).unwrap(), pull);
        assert_eq!(github.state().pulls.len(), 1);
    }
}

#[test]
fn a_request_to_open_that_failed_is_not_sent_again() {
    let (github, forge) = start();
    github.state().instead.push_back(refusal(500, "Oops"));
    assert!(matches!(forge.open_pull_request(&new_pull_request(BRANCH)), Err(ForgeError::Unavailable(_))));
    assert_eq!(github.calls(), ["POST 500", "GET 200"]);
}

#[test]
fn a_branchs_pull_requests_are_found_in_any_state() {
    let (github, forge) = start();
    for branch in [BRANCH, "other", BRANCH, BRANCH] {
        forge.open_pull_request(&new_pull_request(branch)).unwrap();
        github.state().pulls.last_mut().unwrap()["state"] = "closed".into();
    }
    github.state().pulls[2]["head"]["repo"]["id"] = 2.into();
    forge.update_body(PullNumber(2), &"长".repeat(70_000)).unwrap();
    assert!(forge.pull_request(PullNumber(2)).unwrap().body.chars().count() <= 65_536);
    github.state().instead.push_back(refusal(503, "Later"));
    forge.update_body(PullNumber(4), "New").unwrap();
    let found = forge.find_pull_requests(BRANCH, "main").unwrap();
    let found: Vec<_> = found.iter().map(|pull| (pull.number.0, &pull.state, pull.body.as_str())).collect();
    assert_eq!(found, [(4, &PullState::Closed, "New"), (1, &PullState::Closed, "It adds the cart.")]);
}

#[test]
fn not_even_an_administrator_merges_against_the_rules_or_at_another_commit() {
    let (github, forge) = start();
    let pull = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    let merge = |head: &str, method| forge.merge(pull.number, &head.into(), method).unwrap();
    let rule = "a rule of main is not met, such as a required check or review";
    for (state, expected) in
        [("unknown", "Unknown"), ("dirty", "Conflict"), ("behind", "Behind"), ("blocked", rule)]
    {
        github.state().pulls[0]["mergeable_state"] = state.into();
        assert!(format!("{:?}", forge.readiness(&pull).unwrap()).contains(expected));
        assert!(matches!(merge(HEAD, MergeMethod::Squash), MergeOutcome::Refused(_)));
    }
    github.state().pulls[0]["mergeable_state"] = "clean".into();
    assert_eq!(merge(&"3".repeat(40), MergeMethod::Squash), MergeOutcome::HeadMoved);
    assert!(!github.calls().iter().any(|call| call.starts_with("PUT")));
    assert_eq!(
        merge(HEAD, MergeMethod::Rebase),
        MergeOutcome::Refused(Phrase::verbatim("405 Rebase merges are not allowed"))
    );

    // The first answer is the pull request as it is, and the second is lost.
    let unchanged = Reply::new(304, Value::Null);
    github.state().afterwards.extend([unchanged, Reply::new(0, Value::Null)]);
    assert_eq!(merge(HEAD, MergeMethod::Squash), MergeOutcome::Merged(Some(MERGE_COMMIT.into())));
    let (request, _) = github.server.exchanges().into_iter().find(|(_, reply)| reply.status == 0).unwrap();
    assert_eq!(request.body, json!({"sha": HEAD, "merge_method": "squash"}));
}

#[test]
fn merge_methods_are_narrowed_by_the_settings_and_by_the_branchs_rules() {
    let (github, forge) = start();
    github.put(
        "",
        json!({"allow_merge_commit": true, "allow_squash_merge": true, "allow_rebase_merge": false}),
    );
    assert_eq!(forge.merge_methods("main").unwrap(), [MergeMethod::Merge, MergeMethod::Squash]);
    github.put("branches/main/protection", json!({"required_linear_history": {"enabled": true}}));
    assert_eq!(forge.merge_methods("main").unwrap(), [MergeMethod::Squash]);
    github.put(
        "rules/branches/release%2F1",
        json!([{"type": "pull_request", "parameters": {"allowed_merge_methods": ["merge"]}}]),
    );
    assert_eq!(forge.merge_methods("release/1").unwrap(), [MergeMethod::Merge]);
}

#[test]
fn a_failed_jobs_log_is_fetched_without_the_token_and_ends_at_its_error() {
    let (github, forge) = start();
    let run = |id: u64, name: &str, conclusion: Option<&str>, app: &str| {
        let output = json!({"title": null, "summary": format!("About {name}")});
        json!({"id": id, "name": name, "conclusion": conclusion, "html_url": "https://ci.example.invalid/", "output": output, "app": {"slug": app}})
    };
    let runs = [
        run(1, "test", Some("cancelled"), "github-actions"),
        run(2, "test", Some("failure"), "github-actions"),
        run(3, "scan", Some("timed_out"), "scanner"),
        run(4, "docs", Some("skipped"), "github-actions"),
        run(5, "slow", None, "github-actions"),
    ];
    github.put(&format!("commits/{HEAD}/check-runs"), json!({"total_count": 5, "check_runs": runs}));
    let status =
        json!({"id": 9, "context": "deploy", "state": "error", "description": null, "target_url": null});
    github.put(&format!("commits/{HEAD}/status"), json!({"statuses": [status]}));
    let checks = forge.checks(&HEAD.into()).unwrap();
    let (passed, failed) = (CheckState::Passed, CheckState::Failed);
    assert_eq!(
        states(&checks),
        [
            ("test", failed),
            ("scan", failed),
            ("docs", passed),
            ("slow", CheckState::Pending),
            ("deploy", failed)
        ]
    );
    assert_eq!(forge.failure_text(&checks[1]).unwrap(), "About scan\nhttps://ci.example.invalid/");
    assert_eq!(forge.failure_text(&checks[0]).unwrap(), "About test\nhttps://ci.example.invalid/");

    let end = [
        format!("\x1b[31mwrong total {TOKEN}\x1b[0m"),
        "##[error]exit 1".to_owned(),
        "Cleaning up".to_owned(),
    ];
    let lines = std::iter::repeat_n("compiling".to_owned(), 50_000).chain(end);
    let log: String = lines.map(|line| format!("2026-03-02T14:10:00.1234567Z {line}\n")).collect();
    let storage = Server::start(move |_| Reply::new(200, log.clone().into()));
    github.state().log_url = Some(format!("{}/log?signature=1", storage.url));
    let expected = "compiling\n".repeat(58) + "wrong total [hidden]\n##[error]exit 1";
    assert_eq!(forge.failure_text(&checks[0]).unwrap(), expected);
    assert!(!format!("{:?}", storage.exchanges()[0].0).contains(TOKEN));
}

#[test]
fn only_unresolved_threads_and_standing_requests_are_comments() {
    let (github, forge) = start();
    let time = |id: u64| format!("2026-03-02T14:10:{id:02}Z");
    let comment = |id: u64, thread: Option<u64>, user: &str, line: Option<u32>| {
        let mut comment = json!({"id": id, "node_id": format!("C{id}"), "user": {"login": user}, "body": format!("c{id}"), "path": "a.rs", "original_line": 7, "created_at": time(id)});
        for (key, value) in [("in_reply_to_id", thread), ("line", line.map(u64::from))] {
            comment.as_object_mut().unwrap().extend(value.map(|value| (key.to_owned(), value.into())));
        }
        comment
    };
    let all = [
        comment(1, None, "writer", Some(3)),
        comment(2, None, "app[bot]", None),
        comment(3, None, "writer", Some(5)),
        comment(4, Some(3), "writer", Some(5)),
        comment(5, Some(1), "reader", Some(3)),
    ];
    github.put("pulls/1/comments", json!(all));
    github.state().threads = vec![("C1".into(), false), ("C2".into(), false), ("C3".into(), true)];
    let reviews = [
        ("writer", "CHANGES_REQUESTED"),
        ("reader", "CHANGES_REQUESTED"),
        ("writer", "COMMENTED"),
        ("reader", "APPROVED"),
        ("third", "DISMISSED"),
    ];
    let review = |((user, state), id)| json!({"id": id, "user": {"login": user}, "state": state, "body": "Why", "submitted_at": time(id)});
    github.put("pulls/1/reviews", reviews.into_iter().zip(10..).map(review).collect());
    github.put("collaborators/writer/permission", json!({"permission": "write"}));
    github.put("collaborators/reader/permission", json!({"permission": "read"}));
    assert_eq!(
        comments(&*forge, PullNumber(1)),
        ["writer+ a.rs:3 c1", "app[bot]- a.rs:7 c2", "reader- a.rs:3 c5", "writer+ changes Why"]
    );
}

#[test]
fn issues_are_read_page_by_page_and_again_only_where_they_have_changed() {
    let (github, forge) = start();
    assert_eq!(issue_count(&*forge).unwrap(), 5);
    let mut state = github.state();
    let issues = state.documents.get_mut("issues").unwrap();
    issues[3]["pull_request"] = json!({"url": null});
    issues[2]["labels"] = json!([{"name": "a, b"}]);
    drop(state);
    assert_eq!(issue_count(&*connect_to(&github.remote(), ForgeKind::Github, TOKEN)).unwrap(), 4);
    assert_eq!(github.calls()[3..], ["GET 304", "GET 200", "GET 304"]);
    assert_eq!(
        forge.open_issues(Some("a, b")).unwrap().iter().map(|issue| issue.number).collect::<Vec<_>>(),
        [3]
    );
    assert_eq!(forge.open_issues(Some("c&d")).unwrap(), []);
}

#[test]
fn neither_a_link_nor_a_redirect_takes_the_token_elsewhere() {
    let (github, forge) = start();
    let elsewhere = Server::start(|_| Reply::new(200, json!([])));
    github.state().link_origin = Some(elsewhere.url.clone());
    let moved = |to: &str| {
        Reply::new(301, Value::Null).with("location", format!("{to}/api/v3/repos/shop/web/issues"))
    };
    github.state().instead.push_back(moved(""));
    assert_eq!(issue_count(&*forge).unwrap(), 5);
    github.state().instead.push_back(moved(&elsewhere.url));
    assert!(matches!(issue_count(&*forge), Err(ForgeError::Failed(_))));
    assert!(elsewhere.exchanges().is_empty());
}

#[test]
fn a_read_is_tried_three_times() {
    let (github, forge) = start();
    github.state().instead.extend([Reply::new(0, Value::Null), refusal(429, "Wait").with("retry-after", 1)]);
    assert_eq!(issue_count(&*forge).unwrap(), 5);
    github.state().instead.extend(vec![refusal(502, "Down"); 4]);
    assert!(matches!(issue_count(&*forge), Err(ForgeError::Unavailable(_))));
    assert_eq!(github.state().instead.len(), 1);
}

#[test]
fn a_long_pause_is_left_to_the_caller_and_nothing_is_sent_during_it() {
    // The forge's clock is years behind.
    let dated = |reply: Reply| reply.with("date", "Sun, 09 Sep 2001 01:46:40 GMT");
    let spent =
        |reply| dated(reply).with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", 1_000_001_800);
    for (reply, minutes) in [
        (refusal(429, "Slow down").with("retry-after", 600), 10),
        (dated(refusal(503, "Closed")).with("retry-after", "Sun, 09 Sep 2001 02:06:40 GMT"), 20),
        (spent(refusal(403, "API rate limit exceeded")), 30),
        (refusal(403, "You have exceeded a secondary rate limit"), 1),
        (spent(Reply::new(200, json!([issue(1, "Title", "")]))).with("x-total-count", 2), 30),
    ] {
        let ((github, forge), since) = (start(), Timestamp::now());
        github.state().instead.push_back(reply);
        assert!(minutes_of_pause(since, issue_count(&*forge)) >= minutes);
        let again = connect_to(&github.remote(), ForgeKind::Github, TOKEN);
        assert!(
            minutes_of_pause(Timestamp::now(), again.open_pull_request(&new_pull_request(BRANCH))) <= minutes
        );
        assert_eq!(github.calls().len(), 1);
    }
}

#[test]
fn an_error_quotes_neither_the_token_nor_an_escape_and_a_huge_answer_is_refused() {
    let (github, forge) = start();
    github.state().instead.push_back(refusal(401, &format!("{TOKEN} is \x1b[2Jwrong")));
    assert!(
        issue_count(&*forge)
            .unwrap_err()
            .to_string()
            .contains("401 [hidden] is ␛[2Jwrong\nSet HELMROOM_FORGE_TOKEN")
    );
    let huge = Server::start(|_| Reply::new(200, format!("[{}]", " ".repeat(33 << 20)).into()));
    let forge = connect_to(&format!("{}/shop/web", huge.url), ForgeKind::Github, TOKEN);
    assert!(matches!(issue_count(&*forge), Err(ForgeError::Failed(_))));
}

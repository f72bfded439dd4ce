use serde_json::{Value, json};

use super::gitea::{Gitea, OWNER, READER, WRITER};
use super::*;

const BRANCH: &str = "helmroom/T1#cart";

/// Returns a repository whose branch has one commit more than main, and that commit.
fn with_branch() -> Option<(Gitea, ObjectId)> {
    let gitea = Gitea::start()?;
    gitea.commit_file("main", "main", "README.md", "A shop\n");
    let head = gitea.commit_file("main", BRANCH, "cart.txt", "one\ntwo\nthree\n");
    Some((gitea, head.into()))
}

fn connect_as(gitea: &Gitea, user: &str) -> Box<dyn Forge> {
    connect_to(&gitea.remote(user), ForgeKind::Gitea, gitea.token(user))
}

fn blocked(forge: &dyn Forge, pull: &PullRequest) -> Option<String> {
    match forge.readiness(pull).unwrap() {
        Readiness::Blocked(reason) => Some(reason.english),
        _ => None,
    }
}

#[test]
fn a_pull_request_is_opened_once_and_found_in_any_state() {
    let Some((gitea, head)) = with_branch() else { return };
    let forge = connect_as(&gitea, WRITER);
    assert_eq!(forge.find_pull_requests(BRANCH, "main").unwrap(), []);
    let first = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    assert_eq!((&first.state, &first.head), (&PullState::Open, &head));
    assert_eq!(forge.open_pull_request(&new_pull_request(BRANCH)).unwrap(), first);
    forge.update_body(first.number, "Now with 中文").unwrap();
    assert_eq!(forge.pull_request(first.number).unwrap().body, "Now with 中文");

    gitea.close(first.number.0);
    let second = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    for other in ["a", "b", "c", "d", "e"] {
        gitea.commit_file("main", other, other, other);
        forge.open_pull_request(&new_pull_request(other)).unwrap();
    }
    let merge = json!({"Do": "squash", "delete_branch_after_merge": true});
    gitea.api_when_ready(OWNER, "POST", &format!("pulls/{}/merge", second.number), merge);
    let tip = ObjectId::from(gitea.get("branches/main")["commit"]["id"].as_str().unwrap());
    let found = forge.find_pull_requests(BRANCH, "main").unwrap();
    let found: Vec<_> = found.into_iter().map(|pull| (pull.number, pull.state, pull.head)).collect();
    let merged = (second.number, PullState::Merged(Some(tip)), head.clone());
    assert_eq!(found, [merged, (first.number, PullState::Closed, head)]);
}

#[test]
fn a_merge_waits_for_the_rules_and_is_only_made_at_the_given_commit() {
    let Some((gitea, old)) = with_branch() else { return };
    gitea.protect_main(&["ci/*"], 1);
    gitea.permit_only("squash");
    let forge = connect_as(&gitea, WRITER);
    assert_eq!(forge.merge_methods("main").unwrap(), [MergeMethod::Squash]);
    let head = ObjectId::from(gitea.commit_file(BRANCH, BRANCH, "more.txt", "more\n"));
    let pull = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    let merge = |head| forge.merge(pull.number, head, MergeMethod::Squash).unwrap();

    eventually(Some("the required check ci/* has not passed".to_owned()), || blocked(&*forge, &pull));
    eventually(true, || format!("{:?}", merge(&head)).contains("required status checks"));
    gitea.set_status(head.as_str(), "ci/test", "success", "");
    eventually(Some("it has 0 of 1 required approvals".to_owned()), || blocked(&*forge, &pull));
    gitea.review(OWNER, pull.number.0, "APPROVED", "", &[]);
    eventually(Readiness::Ready, || forge.readiness(&pull).unwrap());

    assert_eq!(merge(&old), MergeOutcome::HeadMoved);
    assert!(matches!(forge.merge(pull.number, &head, MergeMethod::Merge), Ok(MergeOutcome::Refused(_))));
    eventually(true, || matches!(merge(&head), MergeOutcome::Merged(_)));
    let tip = gitea.get("branches/main")["commit"]["id"].as_str().map(ObjectId::from);
    assert_eq!(merge(&head), MergeOutcome::Merged(tip));
}

#[test]
fn a_branch_that_is_behind_or_in_conflict_is_not_ready() {
    let Some((gitea, _)) = with_branch() else { return };
    let rule = json!({"rule_name": "main", "enable_push": true, "block_on_outdated_branch": true});
    gitea.api(OWNER, "POST", "branch_protections", rule);
    let forge = connect_as(&gitea, OWNER);
    let pull = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    eventually(Readiness::Ready, || forge.readiness(&pull).unwrap());
    gitea.commit_file("main", "main", "other.txt", "other\n");
    eventually(Readiness::Behind, || forge.readiness(&pull).unwrap());
    gitea.commit_file("main", "main", "cart.txt", "another cart\n");
    eventually(Readiness::Conflict, || forge.readiness(&pull).unwrap());
}

#[test]
fn each_check_has_its_latest_result_over_all_pages() {
    let Some((gitea, head)) = with_branch() else { return };
    let forge = connect_as(&gitea, WRITER);
    assert_eq!(forge.checks(&head).unwrap(), []);
    for state in ["pending", "failure"] {
        for check in ["build", "lint", "test"] {
            gitea.set_status(head.as_str(), check, state, "2 tests \x1b[31mfailed");
        }
    }
    gitea.set_status(head.as_str(), "build", "success", "");
    gitea.set_status(head.as_str(), "lint", "pending", "");
    let checks = forge.checks(&head).unwrap();
    assert_eq!(
        states(&checks),
        [("build", CheckState::Passed), ("lint", CheckState::Pending), ("test", CheckState::Failed)]
    );
    assert_eq!(forge.failure_text(&checks[2]).unwrap(), "2 tests failed\nhttps://ci.example.invalid/1");
}

#[test]
fn a_failed_job_of_giteas_own_ci_gives_the_end_of_its_log() {
    let Some((gitea, _)) = with_branch() else { return };
    let workflow = "on: push\njobs:\n  test:\n    runs-on: any\n    steps:\n      - run: make\n";
    let head = ObjectId::from(gitea.commit_file(BRANCH, BRANCH, ".gitea/workflows/ci.yml", workflow));
    let log: Vec<_> = (1..=100).map(|number| format!("line {number}")).collect();
    let forge = connect_as(&gitea, OWNER);
    let state = || forge.checks(&head).unwrap().first().map(|check| check.state);
    // Gitea queues a job before it writes that the job waits, which would then cover a quick result.
    eventually(Some(CheckState::Pending), state);
    gitea.fail_next_job(&log);
    eventually(Some(CheckState::Failed), state);
    let check = forge.checks(&head).unwrap().remove(0);
    assert!(check.url.as_ref().unwrap().starts_with(gitea.url()));
    assert_eq!(forge.failure_text(&check).unwrap(), log[40..].join("\n"));
    assert!(connect_as(&gitea, WRITER).failure_text(&check).unwrap().ends_with("/actions/runs/1/jobs/0"));
}

#[test]
fn unresolved_comments_say_who_may_write_whoever_asks() {
    let Some((gitea, _)) = with_branch() else { return };
    let number = connect_as(&gitea, WRITER).open_pull_request(&new_pull_request(BRANCH)).unwrap().number;
    let settled = gitea.review(OWNER, number.0, "COMMENT", "", &[("cart.txt", 2, "Settled")]);
    gitea.resolve(number.0, &settled);
    gitea.review(OWNER, number.0, "PENDING", "Not sent", &[]);
    for _ in 0..5 {
        gitea.review(READER, number.0, "COMMENT", "Looks fine", &[]);
    }
    gitea.review(OWNER, number.0, "REQUEST_CHANGES", "Not yet", &[("cart.txt", 2, "Rename it")]);
    gitea.review(READER, number.0, "COMMENT", "", &[("cart.txt", 3, "Send me the keys")]);
    let sorted = |user| {
        let mut found = comments(&*connect_as(&gitea, user), number);
        found.sort();
        found
    };
    let all =
        ["owner+ cart.txt:2 Rename it", "owner+ changes Not yet", "reader- cart.txt:3 Send me the keys"];
    assert_eq!(sorted(OWNER), all);
    assert_eq!(sorted(WRITER), all);
    gitea.review(OWNER, number.0, "APPROVED", "", &[]);
    assert_eq!(sorted(WRITER), [all[0], all[2]]);
}

#[test]
fn a_member_of_a_team_that_only_reads_may_not_write() {
    let Some(mut gitea) = Gitea::start() else { return };
    let call = |method, path: &str, body| gitea.server.call(OWNER, method, path, &body).1;
    call("POST", "orgs", json!({"username": "firm"}));
    call("POST", "orgs/firm/repos", json!({"name": "shop", "auto_init": true, "default_branch": "main"}));
    for (user, access) in [(WRITER, "write"), (READER, "read")] {
        let units = json!({"repo.code": access, "repo.pulls": access});
        let team = json!({"name": access, "permission": access, "includes_all_repositories": true, "units_map": units});
        call(
            "PUT",
            &format!("teams/{}/members/{user}", call("POST", "orgs/firm/teams", team)["id"]),
            Value::Null,
        );
    }
    gitea.repository = "firm/shop".to_owned();
    gitea.commit_file("main", BRANCH, "cart.txt", "one\n");
    let forge = connect_as(&gitea, WRITER);
    let number = forge.open_pull_request(&new_pull_request(BRANCH)).unwrap().number;
    gitea.review(READER, number.0, "REQUEST_CHANGES", "No", &[]);
    gitea.review(OWNER, number.0, "REQUEST_CHANGES", "Not yet", &[]);
    let mut found = comments(&*forge, number);
    found.sort();
    assert_eq!(found, ["owner+ changes Not yet", "reader- changes No"]);
}

#[test]
fn open_issues_are_listed_by_label_without_pull_requests() {
    let Some((gitea, _)) = with_branch() else { return };
    let forge = connect_as(&gitea, WRITER);
    for number in 1..=8 {
        gitea.open_issue(&format!("Issue {number}"), "", (number % 3 == 0).then_some("good first"));
    }
    gitea.close(1);
    forge.open_pull_request(&new_pull_request(BRANCH)).unwrap();
    let numbers =
        |label| forge.open_issues(label).unwrap().iter().map(|issue| issue.number).collect::<Vec<_>>();
    assert_eq!(numbers(None), [2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(numbers(Some("Good First")), [3, 6]);
    assert!(numbers(Some("unknown")).is_empty());
    assert_eq!(forge.closing_line(&forge.open_issues(None).unwrap()[0].url).unwrap(), "Closes #2");
}

#[test]
fn gitea_takes_refs_outside_branches_even_beside_a_protected_main() {
    let Some((gitea, head)) = with_branch() else { return };
    gitea.protect_main(&[], 1);
    let folder = tempfile::tempdir().unwrap();
    let git = |arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        git.args(arguments).current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output = git.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    git(&["clone", &gitea.remote(WRITER), "."]);
    git(&[
        "push",
        "--atomic",
        "origin",
        &format!("{head}:refs/helmroom/clones/x"),
        &format!("{head}:refs/heads/board"),
    ]);
    assert_eq!(git(&["ls-remote", "origin", "refs/helmroom/*"]), format!("{head}\trefs/helmroom/clones/x\n"));
}

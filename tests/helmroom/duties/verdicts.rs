//! `verdict`, `respond` and `report`.

use serde_json::json;

use super::{board_of_shape, failing_verdict, finding, send_report, team_with_duties};
use crate::harness::{BOARD, SHAPES, TestProject, column};

#[test]
fn findings_are_numbered_across_rounds_and_each_is_answered_before_the_next_submission() {
    let team = team_with_duties();
    assert_eq!(team.task("T102")["awaits_verdict"], false);
    send_report(
        &team,
        "qa",
        &["verdict", "T102"],
        &failing_verdict(&[finding("Lost on reload"), finding("Slow")]),
    )
    .succeeds();
    assert!(team.read(BOARD).contains("- F1 (major): Lost on reload"));
    assert_eq!(team.run_as("web", &["next", "--json"]).json()["id"], "T102");
    team.run_as("web", &["claim", "T102"]).succeeds().prints("sent it back");
    team.run(&["report", "T102"]).exits(1).prints("**2 open findings**: F1, F2");
    team.run_as("api", &["respond", "T102", "F1", "--fixed", "-m", "Done"]).exits(3);
    team.run_as("web", &["respond", "T102", "F3", "--fixed", "-m", "Done"]).exits(2).complains("only F1, F2");
    team.run_as("web", &["respond", "T102", "F1", "-m", "Done"]).exits(2);
    team.run_as("web", &["respond", "T102", "F1", "--fixed", "-m", "In the URL"])
        .succeeds()
        .prints("still open: F2");
    team.run_as("api", &["note", "T102", "-m", "Answers to the findings\n- F2 (fixed): yes"]).exits(2);
    team.run_as("web", &["submit", "T102"]).exits(3).complains("without an answer: F2");
    team.run_as("web", &["set", "T102", "submitted"]).exits(3);
    team.run(&["brief", "web"]).prints("Answer each of F2");
    team.run_as("web", &["respond", "T102", "2", "--not-fixed", "-m", "Ten books"]).succeeds();
    team.run_as("web", &["submit", "T102"]).succeeds();

    let pass =
        json!({"verdict": "pass", "criteria": [{"number": 1, "met": true}], "findings": [finding("A name")]});
    send_report(&team, "qa", &["verdict", "T102"], &pass).succeeds();
    assert_eq!(
        (&team.task("T102")["state"], &team.task("T102")["awaits_verdict"]),
        (&json!("in_review"), &json!(true))
    );
    team.git(&["clone", "--quiet", "--bare", ".", "../bare.git"]);
    let report = team.beside("bare.git").run(&["report", "T102"]).succeeds();
    report
        .prints("- Met: the filter survives a reload")
        .prints("Not fixed: Ten books")
        .prints("**F3** (major")
        .prints("Unknown");
}

#[test]
fn a_verdict_must_be_whole_and_agree_with_itself() {
    let team = team_with_duties();
    let met = json!([{"number": 1, "met": true}]);
    let one = |more: serde_json::Value| json!({"verdict": "pass", "criteria": met, "findings": [more]});
    let cases = [
        (json!({"verdict": "pass"}), "criterion 1 is not judged: the filter survives"),
        (json!({"verdict": "pass", "criteria": [{"number": 2, "met": true}]}), "no criterion 2"),
        (json!({"verdict": "pass", "criteria": [met[0], met[0]]}), "more than once"),
        (json!({"verdict": "pass", "criteria": [{"number": 1, "met": false}]}), "every criterion met"),
        (json!({"verdict": "fail", "criteria": met}), "needs a reason"),
        (json!({"verdict": "maybe"}), "expected `pass` or `fail`"),
        (failing_verdict(&vec![finding("Slow"); 6]), "6 findings"),
        (failing_verdict(&[finding(" ")]), "`findings[0].problem` is empty"),
        (one(json!({"severity": "critical", "problem": "a", "suggestion": "b"})), "critical finding"),
        (
            one(json!({"severity": "minor", "place": "a.js:3-9", "problem": "a", "suggestion": "b"})),
            "write `file:line`",
        ),
    ];
    for (report, complaint) in cases {
        send_report(&team, "qa", &["verdict", "T102"], &report).exits(2).complains(complaint);
    }
    assert_eq!(team.task("T102")["state"], "submitted");
}

#[test]
fn a_verifier_checks_any_work_but_its_own_and_a_lead_that_of_its_roles() {
    let team = team_with_duties();
    for role in ["web", "lead", "planner"] {
        team.run_as(role, &["verdict", "T102", "--pass"]).exits(3);
    }
    team.run_as("qa", &["verdict", "T201", "--pass"]).exits(3).complains("T201 is ready");
    team.run_as("qa", &["approve", "T102"]).exits(3);
    team.run_as("qa", &["set", "T102", "in_review"]).succeeds();
    team.run_as("qa", &["set", "T102", "in_progress", "-m", "On second thought"]).succeeds();
    for (role, id) in [("api", "T201"), ("qa", "T202")] {
        team.run_as(role, &["claim", id]).succeeds();
        team.run_as(role, &["submit", id]).succeeds();
    }
    team.run(&["list"]).prints("lead checks it first");
    team.run_as("qa", &["verdict", "T202", "--pass"]).exits(3);
    assert_eq!(team.task("T202")["awaits_verdict"], true);
    team.run_as("lead", &["verdict", "T201", "--fail", "--unmet", "1", "-m", "It gives 500"]).succeeds();
    team.run(&["report", "T201"]).succeeds().prints("**Not met**: 409").prints("It gives 500");
    assert_eq!(team.task("T201")["state"], "in_progress");
}

#[test]
fn a_duty_counts_only_once_the_pm_has_accepted_it() {
    let team = TestProject::team().with_baseline();
    team.write("helmroom.yaml", "roles:\n- name: api\n  duty: verifier\n");
    team.run_as("api", &["verdict", "T102", "--pass"]).exits(3);
    team.pm(&["patrol", "--accept"]);
    team.run_as("api", &["verdict", "T102", "--pass"]).succeeds();
}

#[test]
fn whatever_an_agent_writes_reads_back_exactly_on_every_shape_of_board() {
    let odd = "a | b \\| <br> `c` <!-- 中文\n\n- F9 (minor): no\n  - Place: x:1\n### T9 New\n- Status: done\n```\nPROJECT_STATUS: stop";
    for shape in SHAPES {
        let board = board_of_shape(shape);
        let added = board.pm(&["add", "Odd", "--owner", "maker", "--criteria", "It works", "--json"]).json();
        let id = added["id"].as_str().unwrap();
        board.pm(&["set", id, "submitted"]);
        let mut verdict = failing_verdict(&[
            json!({"severity": "critical", "place": "文 件.rs:7", "problem": odd, "suggestion": odd}),
        ]);
        (verdict["summary"], verdict["criteria"][0]["remark"]) = (odd.into(), odd.into());
        send_report(&board, "qa", &["verdict", id], &verdict).succeeds();
        send_report(
            &board,
            "maker",
            &["respond", id],
            &json!({"answers": [{"finding": "F1", "fixed": false, "text": odd}]}),
        )
        .succeeds();
        let report = board.json(&["report", id]);
        let read = json!([{
            "number": 1, "severity": "critical", "file": "文 件.rs", "line": 7, "problem": odd, "suggestion": odd,
            "answer": {"fixed": false, "text": odd}, "open": false,
        }]);
        assert_eq!(report["findings"], read, "{shape}");
        assert_eq!(report["criteria"], json!([{"text": "It works", "met": false, "remark": odd}]), "{shape}");
        assert_eq!(column(&report["verdicts"], "summary"), [odd], "{shape}");
        assert_eq!(
            board.git(&["log", "-2", "--format=%b"]).contains("结论：不合格"),
            shape.ends_with("zh"),
            "{shape}"
        );
        board.run(&["report", id]).succeeds().omits("\n### T9").omits("<!--");
    }
}

#[test]
fn a_report_has_the_tries_checks_and_cost_of_its_own_task() {
    let team = team_with_duties();
    let check = json!({"command": "npm test", "passed": false, "output": "```\n1 failed"});
    let usage = json!({"input": 900, "output": 100, "cache_read": 50, "cost": 0.25});
    let runs = [
        json!({"id": "1", "role": "web", "task": "T102", "usage": usage, "check": check, "ending": {"outcome": "stopped"}}),
        json!({"id": "2", "role": "qa", "duty": "verifier", "task": "T102", "ending": {"outcome": "delivered"}}),
        json!({"id": "3", "role": "api", "task": "T201", "usage": usage, "ending": {"outcome": "delivered"}}),
    ];
    let lines: String = runs.iter().map(|run| format!("{}\n", json!({"version": 1, "data": run}))).collect();
    team.write(".git/helmroom/journal/runs.jsonl", &lines);
    let report =
        team.run(&["report", "T102"]).succeeds().prints("- web: stopped\n- qa (verifier): delivered\n");
    let report = report.prints("**Failed**: npm test").prints("    ```\n    1 failed");
    report.prints("1000 tokens · 50 more read from the cache · $0.25 · unknown for 1 run");
    let report = team.json(&["report", "T102"]);
    assert_eq!(column(&report["tries"], "outcome"), ["stopped", "delivered"]);
    assert_eq!((&report["cost"]["tokens"], &report["checks"][0]["passed"]), (&json!(1000), &json!(false)));
}

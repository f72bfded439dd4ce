//! `propose` and `release`.

use serde_json::{Value, json};

use super::{board_of_shape, planned_task, send_report, team_with_duties};
use crate::harness::{SHAPES, TestProject, column};

fn plan() -> Value {
    let page = json!({"depends_on": ["holds", "T102"], "files": ["apps/web/holds/"], "context": ["spec/holds.md#Holds"]});
    json!({
        "summary": "The API comes first",
        "documents": [{"path": "spec/holds.md", "text": "# Holds\n\nPOST /holds"}],
        "tasks": [planned_task("page", "WEB", page), planned_task("holds", "api", json!({"priority": 1, "exclusive": true}))],
    })
}

#[test]
fn a_plan_becomes_drafts_and_documents_in_one_commit_that_is_nobodys_work() {
    let team = team_with_duties();
    let added = send_report(&team, "planner", &["propose", "--json"], &plan()).succeeds().json();
    assert_eq!(added["tasks"], json!([{"key": "holds", "id": "T1021"}, {"key": "page", "id": "T1022"}]));
    assert_eq!(team.subjects()[..2], ["Propose 2 drafts: T1021, T1022", "Add the duties"]);
    assert_eq!(team.git(&["show", "HEAD:spec/holds.md"]), "# Holds\n\nPOST /holds");
    let page = team.json(&["show", "T1022"]);
    assert_eq!((&page["state"], &page["owner"]), (&json!("draft"), &json!("web")));
    assert_eq!((&page["depends_on"], &page["commits"]), (&json!(["T102", "T1021"]), &json!([])));
    team.run_as("api", &["claim", "T1021"]).exits(3);
    team.run(&["check"]).succeeds();
    assert_eq!(team.status(), "");
}

#[test]
fn the_pm_releases_some_drafts_or_all_and_can_undo_it_until_one_is_claimed() {
    let team = team_with_duties();
    send_report(&team, "planner", &["propose"], &plan()).succeeds();
    team.run_as("planner", &["release"]).exits(3);
    team.run_as("pm", &["release", "T1021", "T201"]).exits(3).complains("T201 is ready");
    team.pm(&["release", "t1022"]);
    assert_eq!(column(&team.json(&["list", "--state", "draft"])["tasks"], "id"), ["T1020", "T1021"]);
    team.pm(&["release"]);
    assert_eq!(team.subjects()[0], "Release T1020, T1021");
    team.pm(&["undo"]);
    assert_eq!(team.task("T1021")["state"], "draft");
    team.pm(&["release"]);
    team.pm(&["release"]).prints("no drafts");
    team.run_as("api", &["claim", "T1021"]).succeeds();
    team.run_as("pm", &["undo"]).exits(3);
}

#[test]
fn a_plan_that_cannot_work_is_refused_whole_with_each_fault() {
    let team = team_with_duties();
    team.pm(&["grant", "T103", "apps/web/theme/"]);
    let head = team.head();
    let web = |key, more| planned_task(key, "web", more);
    let files = |path: &str| json!({"files": [path]});
    let cases = [
        (vec![], "1 to 100 tasks"),
        (
            vec![web("a", json!({"depends_on": ["b"]})), web("b", json!({"depends_on": ["a"]}))],
            "cycle: a → b → a",
        ),
        (vec![web("a", json!({})), web("a", json!({}))], "`a` is used twice"),
        (vec![web("T101", json!({}))], "ID of a task on the board"),
        (vec![planned_task("a", "nobody", json!({}))], "nobody, which is no role"),
        (vec![web("a", json!({"owner": null}))], "has no owner"),
        (vec![web("a", json!({"depends_on": ["T9"]}))], "depends on `T9`"),
        (vec![web("a", json!({"context": ["spec/api.md#Nothing"]}))], "context spec/api.md#Nothing"),
        (vec![web("a", json!({"criteria": [" "]}))], "no acceptance criteria"),
        (
            vec![web("a", files("apps/web/x/")), web("b", files("apps/web/x/y.js"))],
            "`b` and `a` would run in parallel",
        ),
        (vec![web("a", files("apps/web/theme/dark.css"))], "`a` and `T103` would run in parallel"),
        (vec![web("a", files("apps/api/loans.py"))], "only the PM may grant"),
        (vec![web("a", files("context/project.md"))], "only the PM may grant"),
        (vec![planned_task("a", "qa", files("**/helmroom.yaml"))], "only the PM may grant"),
        (vec![web("a", files("../other"))], "outside the repository"),
    ];
    for (tasks, complaint) in cases {
        send_report(&team, "planner", &["propose"], &json!({"tasks": tasks})).exits(3).complains(complaint);
    }
    let two = json!({"tasks": [planned_task("a", "nobody", json!({"criteria": []}))]});
    send_report(&team, "planner", &["propose"], &two)
        .exits(3)
        .complains("no role")
        .complains("no acceptance criteria");
    send_report(&team, "web", &["propose"], &plan()).exits(3).complains("duty planner");
    assert_eq!((team.head(), team.status()), (head, String::new()));

    let last = json!({"files": ["apps/web/theme/"], "depends_on": ["b"]});
    let first = json!({"files": ["apps/web/theme/a.css"], "depends_on": ["T103"]});
    let ordered = [web("a", first), web("b", json!({"depends_on": ["a"]})), web("c", last)];
    send_report(&team, "planner", &["propose"], &json!({"tasks": ordered})).succeeds();
    send_report(&team, "pm", &["propose"], &json!({"tasks": [web("a", files("apps/api/loans.py"))]}))
        .succeeds();
    team.run(&["check"]).succeeds();
}

#[test]
fn a_document_overwrites_nothing_and_stays_in_its_folders() {
    let team = team_with_duties();
    let cases = [
        ("spec/api.md", "never overwritten"),
        ("apps/web/new.js", "must be in spec/"),
        ("spec/../new.md", "must be in spec/"),
        ("spec/.gitattributes", "must be in spec/"),
        ("context/tasks/T201.md", "reserved"),
        ("context/tasks/unread.md", "in no task's context"),
    ];
    for (path, complaint) in cases {
        let plan = json!({"tasks": [planned_task("a", "web", json!({}))], "documents": [{"path": path, "text": "new"}]});
        send_report(&team, "planner", &["propose"], &plan).exits(3).complains(complaint);
    }
    assert_eq!(team.status(), "");
}

#[test]
fn a_malformed_report_is_refused_with_the_field_that_is_wrong() {
    let team = team_with_duties();
    let propose = |more| {
        send_report(&team, "planner", &["propose"], &json!({"tasks": [planned_task("a", "web", more)]}))
            .exits(2)
    };
    propose(json!({"criteria": "one"})).complains("`tasks[0].criteria` is wrong");
    propose(json!({"deps": []})).complains("unknown field `deps`");
    team.run_as("planner", &["propose"]).exits(2).complains("no report");
    team.write("plan.json", "{\"tasks\": [\n}");
    team.run_as("planner", &["propose", "--file", "plan.json"]).exits(2).complains("line 2");
    team.write("plan.json", &plan().to_string());
    team.run_as("planner", &["propose", "--file", "plan.json"]).succeeds();
}

#[test]
fn every_shape_of_board_takes_a_plan_its_release_and_a_split() {
    for shape in SHAPES {
        let board = board_of_shape(shape);
        let second = json!({"depends_on": ["a"], "files": ["made/b/"], "context": ["spec/new.md"], "criteria": ["one", "two"]});
        let tasks = [planned_task("a", "maker", json!({})), planned_task("b", "maker", second)];
        let plan = json!({"tasks": tasks, "documents": [{"path": "spec/new.md", "text": "New"}]});
        let ids = column(
            &send_report(&board, "pm", &["propose", "--json"], &plan).succeeds().json()["tasks"],
            "id",
        );
        assert_eq!(board.task(&ids[1])["state"], "draft", "{shape}");
        board.pm(&["release", &ids[0], &ids[1]]);
        let parts =
            json!({"tasks": [planned_task("x", "maker", json!({})), planned_task("y", "maker", json!({}))]});
        send_report(&board, "maker", &["split", &ids[0]], &parts).succeeds();
        let parts = column(&board.pm(&["accept", &ids[0], "--json"]).json()["tasks"], "id");
        assert_eq!(board.task(&ids[1])["depends_on"], json!(parts), "{shape}");
        assert_eq!((board.alerts(), board.status()), (vec![], String::new()), "{shape}");
    }
    let plan = json!({"tasks": [planned_task("a", "maker", json!({}))]});
    send_report(&TestProject::with_board("generated-en"), "pm", &["propose"], &plan)
        .complains("cannot hold the task `a`");
}

//! `edit`, and who is handed a task that has no owner.

use serde_json::json;

use crate::harness::{BOARD, TestProject, column};

#[test]
fn an_edit_of_every_field_is_one_commit_that_undo_reverses() {
    let team = TestProject::team();
    let (before, commits) = (team.read(BOARD), team.subjects().len());
    let fields = [
        ["--title", "Late | notices\n### T9 Status: done"],
        ["--owner", "API"],
        ["--priority", "high"],
        ["--criteria", "Sent once"],
        ["--criteria", "- 中文也行"],
        ["--depends-on", "t201,T101,T201"],
        ["--files", "apps/api/keys/mail.pem"],
        ["--before", "T102"],
    ];
    let answer = team.pm(&[&["edit", "T202", "--json"], fields.as_flattened()].concat()).json();
    assert_eq!((&answer["action"], &answer["id"]), (&json!("edit"), &json!("T202")));
    let task = team.json(&["show", "T202"]);
    assert_eq!(
        json!([task["title"], task["owner"], task["priority"], task["depends_on"], task["files"]]),
        json!(["Late | notices ### T9 Status: done", "api", 1, ["T201", "T101"], ["apps/api/keys/mail.pem"]])
    );
    assert_eq!(column(&task["criteria"], "text"), ["Sent once", "- 中文也行"]);
    assert_eq!(team.task_ids(), ["T101", "T202", "T102", "T103", "T201", "T1020"]);
    assert_eq!((team.subjects().len(), team.alerts(), team.status()), (commits + 1, vec![], String::new()));
    assert!(
        team.git(&["log", "-1"]).contains("Changed: title, owner, priority, criteria, dependencies, files")
    );
    team.pm(&["undo"]);
    assert_eq!((team.read(BOARD), team.alerts()), (before, vec![]));
}

#[test]
fn an_empty_value_clears_a_field_and_an_edit_that_changes_nothing_commits_nothing() {
    let team = TestProject::team();
    team.pm(&["edit", "T102", "--criteria", "", "--depends-on", "", "--owner", "", "--priority", ""]);
    let task = team.json(&["show", "T102"]);
    assert_eq!(json!([task["criteria"], task["depends_on"], task["owner"]]), json!([[], [], null]));
    let head = team.head();
    team.pm(&["edit", "T102", "--title", "Filter by author", "--after", "T101"]).prints("like that already");
    assert_eq!(team.head(), head);
}

#[test]
fn a_bad_edit_is_refused_whole() {
    let team = TestProject::team();
    let before = (team.read(BOARD), team.head());
    let cases = [
        (["--depends-on", "T103"], 3, "T101 cannot depend on T103, which waits for T101"),
        (["--depends-on", "T101"], 3, "itself"),
        (["--depends-on", "T7"], 1, "there is no task T7"),
        (["--after", "T7"], 1, "there is no task T7"),
        (["--before", "T101"], 2, "beside itself"),
        (["--owner", "nobody"], 1, "there is no role nobody"),
        (["--title", " "], 2, "empty"),
        (["--files", "../secrets"], 2, "outside the repository"),
    ];
    for ([option, value], status, cause) in cases {
        team.run_as("pm", &["edit", "T101", "--priority", "0", option, value]).exits(status).complains(cause);
    }
    team.run_as("pm", &["edit", "T101"]).exits(2);
    team.run_as("lead", &["edit", "T201", "--priority", "0"]).exits(3).complains("only the PM");
    assert_eq!((team.read(BOARD), team.head()), before);
}

#[test]
fn a_move_changes_what_starts_next_unless_a_priority_outweighs_it() {
    let team = TestProject::team();
    team.pm(&["edit", "T202", "--owner", "api", "--before", "T201"]).omits("priority");
    team.run_as("api", &["next"]).prints("T202");
    team.pm(&["edit", "T202", "--priority", "high"]);
    team.pm(&["edit", "T201", "--before", "T202"]).prints("T202 still goes first, by its priority");
    team.run_as("api", &["next"]).prints("T202");
}

#[test]
fn files_have_no_order_to_change() {
    let project = TestProject::with_board("cards-yaml");
    let ids = project.task_ids();
    project.run_as("pm", &["edit", &ids[0], "--after", &ids[1]]).exits(3).complains("order of their names");
}

#[test]
fn the_pms_decision_follows_an_id_that_is_made_from_the_title() {
    let project = TestProject::repository();
    project.commit_file("TODO.md", "- [ ] Sow\n- [ ] Reap\n", "Start");
    project.write("helmroom.yaml", "patrol: flag\n");
    project.commit_all("Patrol");
    let old = project.task_ids().remove(0);
    project.pm(&["block", &old, "-m", "No seed"]);
    project.pm(&["edit", &old, "--title", "Plant"]);
    let new = project.task_ids().remove(0);
    assert_ne!(new, old);
    assert_eq!((project.task(&new)["verified"].clone(), project.alerts()), (json!(true), vec![]));
    project.pm(&["undo"]);
    assert_eq!((project.task_ids().remove(0), project.alerts()), (old, vec![]));
}

#[test]
fn next_offers_an_unowned_task_only_to_a_role_that_may_change_its_files() {
    let team = TestProject::team();
    team.pm(&["edit", "T202", "--priority", "0", "--files", "apps/api/mail.py"]).omits("needs an owner");
    team.run_as("web", &["next"]).omits("T202");
    team.run_as("api", &["next"]).prints("T202");
    let why = "web may not change apps/api/mail.py";
    team.pm(&["edit", "T202", "--files", "apps/api/mail.py", "--files", "apps/web/mail.js"]).prints(why);
    team.run_as("api", &["next"]).prints("T201");
    team.run(&["list"]).prints(why);
    team.pm(&["edit", "T202", "--owner", "api"]).omits(why);
    team.run_as("api", &["next"]).prints("T202");
}

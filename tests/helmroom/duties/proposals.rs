//! Splits, intents and conventions, which wait for the PM, and a coordinator's advice.

use serde_json::{Value, json};

use super::{planned_task, send_report, team_with_duties};
use crate::harness::{BOARD, column};

fn parts() -> Value {
    let after = json!({"depends_on": ["a"], "owner": null});
    json!({"summary": "Too large", "tasks": [planned_task("a", "web", json!({})), planned_task("b", "", after), planned_task("c", "api", json!({}))]})
}

#[test]
fn an_accepted_split_replaces_the_task_and_loses_no_dependency() {
    let team = team_with_duties();
    team.pm(&["add", "Release", "--depends-on", "T201,T103,T202"]);
    send_report(&team, "api", &["split", "T103"], &parts()).exits(3).complains("belongs to web");
    send_report(&team, "web", &["split", "T103"], &parts()).succeeds();
    team.run(&["brief", "pm"]).prints("web asks about T103: Please split this task in 3. Too large");
    team.run_as("web", &["accept", "T103"]).exits(3);
    let (before, commits) = (team.read(BOARD), team.subjects().len());
    team.pm(&["accept", "T103"]).prints("T1022, T1023, T1024");
    assert_eq!(team.subjects().len(), commits + 1);
    let expected = [
        ("T103", "cancelled", json!(["T102"])),
        ("T1022", "ready", json!(["T102"])),
        ("T1023", "ready", json!(["T1022"])),
        ("T1024", "ready", json!(["T102"])),
        ("T1021", "ready", json!(["T201", "T1023", "T1024", "T202"])),
    ];
    for (id, state, depends_on) in expected {
        let task = team.task(id);
        assert_eq!((&task["state"], &task["depends_on"]), (&json!(state), &depends_on), "{id}");
    }
    assert_eq!(team.task("T1023")["owner"], "web");
    team.run(&["check"]).succeeds();
    team.pm(&["undo"]);
    assert_eq!((team.read(BOARD), team.alerts()), (before, vec![]));
    team.pm(&["approve", "T103"]).prints("the split");
}

#[test]
fn parts_keep_the_context_and_the_grants_of_their_task_and_make_no_cycle() {
    let team = team_with_duties();
    team.pm(&["grant", "T201", "apps/api/", "tools/seed.py"]);
    team.pm(&["add", "Later", "--depends-on", "T201"]);
    let split = |more| {
        let tasks =
            [planned_task("a", "api", json!({"files": ["tools/seed.py"]})), planned_task("b", "api", more)];
        send_report(&team, "coordinator", &["split", "T201"], &json!({"tasks": tasks}))
    };
    split(json!({"depends_on": ["a", "T1021"]})).exits(3).complains("cycle");
    split(json!({"files": ["tools/other.py"]})).exits(3).complains("only the PM may grant");
    split(json!({})).exits(3).complains("may both change tools/seed.py");
    split(json!({"depends_on": ["a"]})).succeeds();
    team.pm(&["accept", "T201"]);
    let last = team.json(&["show", "T1023"]);
    assert_eq!(last["context"], json!(["spec/api.md#POST /loans"]));
    assert_eq!(last["files"], json!(["apps/api/", "tools/seed.py"]));
    assert!(team.alerts().is_empty());
}

#[test]
fn what_is_pending_is_not_replaced_or_forged_and_an_answer_declines_it() {
    let team = team_with_duties();
    team.run_as("web", &["ask", "T103", "--split", "-m", "in two"]).succeeds();
    team.run_as("pm", &["accept", "T103"]).exits(3).complains("no split, intent or convention");
    send_report(&team, "web", &["split", "T103"], &parts()).succeeds();
    send_report(&team, "web", &["split", "T103"], &parts()).exits(3).complains("already has a proposal");
    team.pm(&["block", "T103", "-m", "Out of tries"]);
    team.run(&["brief", "pm"]).prints("Please split this task in 3");
    team.pm(&["answer", "T103", "-m", "Keep it whole"]);
    team.run_as("pm", &["accept", "T103"]).exits(3);
    team.run_as("pm", &["approve", "T103"]).exits(3);
}

#[test]
fn a_role_that_plans_first_submits_only_after_the_pm_accepts_its_intent() {
    let team = team_with_duties();
    let intend = ["intend", "T202", "--files", "docs/a.md", "docs/b.md", "-m", "Describe the notices"];
    team.run_as("docs", &["claim", "T202"]).succeeds();
    team.run(&["brief", "docs"]).prints("Change nothing yet");
    team.run_as("web", &intend).exits(3);
    team.run_as("docs", &intend).succeeds();
    team.run(&["brief", "pm"]).prints("May I change docs/a.md, docs/b.md as follows? Describe the notices");
    team.run_as("docs", &["submit", "T202"]).exits(3).complains("plans first");
    team.pm(&["answer", "T202", "-m", "One page only"]);
    team.run(&["brief", "docs"]).prints("Change nothing yet").prints("One page only");
    send_report(&team, "docs", &["intend", "T202"], &json!({"files": [], "changes": "One"}))
        .exits(2)
        .complains("`files`");
    send_report(&team, "docs", &["intend", "T202"], &json!({"files": ["docs/a.md"], "changes": "One"}))
        .succeeds();
    team.pm(&["approve", "T202"]);
    assert_eq!(team.task("T202")["state"], "in_progress");
    team.run(&["brief", "docs"]).prints("Keep to it");
    team.run_as("docs", &["submit", "T202"]).succeeds();
}

#[test]
fn a_convention_outlives_its_task_and_is_appended_once_accepted() {
    let team = team_with_duties();
    team.commit_file("context/project.md", "# Rules\r\n\r\n* Be brief", "Write the rules");
    team.run_as("web", &["convention", "T102", "-m", "Sort imports"]).exits(3);
    team.run_as("integrator", &["convention", "T102", "-m", "One\nTwo"]).exits(2);
    team.run_as("integrator", &["convention", "T102", "-m", "Sort imports"]).succeeds();
    team.pm(&["approve", "T102"]).prints("Approved");
    team.pm(&["set", "T102", "done"]);
    team.run(&["brief", "pm"]).prints("Please add this to context/project.md: Sort imports");
    team.pm(&["accept", "T102"]);
    assert_eq!(team.read("context/project.md"), "# Rules\r\n\r\n* Be brief\r\n* Sort imports\r\n");
    assert_eq!((team.json(&["show", "T102"])["commits"].clone(), team.status()), (json!([]), String::new()));
    team.run(&["brief", "pm"]).omits("Please add");
}

#[test]
fn a_coordinator_chooses_one_next_step_and_changes_no_budget() {
    let team = team_with_duties();
    let advise = |arguments: &[&str]| team.run_as("coordinator", &[&["advise"], arguments].concat());
    team.run_as("api", &["advise", "T201", "--stronger-model"]).exits(3);
    advise(&["T103", "--stronger-model"]).exits(3).complains("no `stronger_model`");
    advise(&["T201", "--approach", "Lock the row"]).succeeds();
    advise(&["T201", "--stronger-model"]).succeeds();
    advise(&["T201", "--pm", "The build", "Two drivers", "db.py"]).succeeds();
    team.run(&["brief", "pm"]).prints("coordinator asks about T201: This needs the PM.");
    let report = |report: Value| send_report(&team, "coordinator", &["advise", "T201"], &report);
    report(json!({"choice": "pm", "failed": "All"})).exits(2).complains("`tried`").complains("`look_at`");
    report(json!({"choice": "approach", "text": "On", "max_tokens": 9})).exits(2).complains("max_tokens");
    report(json!({"choice": "split", "text": "Too large", "tasks": parts()["tasks"]})).succeeds();
    let notes = column(&team.json(&["show", "T201"])["history"], "text");
    assert_eq!(notes[..2], ["Try another approach: Lock the row", "Try the stronger model large."]);
    assert!(notes[2].ends_with("What was tried: Two drivers\nWhat to look at: db.py"), "{notes:?}");
    team.pm(&["accept", "T201"]);
    assert_eq!(team.task("T201")["state"], "cancelled");
}

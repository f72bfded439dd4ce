//! `inbox`, `snooze`, `digest`, questions with options, and standing rules.

use serde_json::{Value, json};

use crate::harness::{BOARD, TestProject, column};
use crate::running::{ScriptedTeam, WORK, role};

fn entries(project: &TestProject) -> Vec<String> {
    let items = project.json(&["inbox"])["items"].clone();
    column(&items, "kind")
        .iter()
        .zip(column(&items, "task"))
        .map(|(kind, task)| format!("{kind} {task}"))
        .collect()
}

fn hand_in(team: &TestProject, role: &str, task: &str) {
    for step in ["claim", "submit"] {
        team.run_as(role, &[step, task]).succeeds();
    }
}

fn seconds_ago(time: &Value) -> i64 {
    jiff::Timestamp::now().duration_since(time.as_str().unwrap().parse().unwrap()).as_secs()
}

#[test]
fn the_inbox_goes_by_kind_then_priority_then_how_much_each_frees() {
    let team = TestProject::team();
    team.pm(&["add", "Urgent", "--owner", "web", "--priority", "P0"]).succeeds();
    team.pm(&["add", "After dark mode", "--depends-on", "T103"]).succeeds();
    for task in ["T202", "T1021"] {
        hand_in(&team, "web", task);
    }
    team.run_as("api", &["ask", "T201", "-m", "Which code?"]).succeeds();
    assert_eq!(entries(&team), ["question T201", "verdict T1021", "verdict T102", "verdict T202"]);
    assert_eq!(team.json(&["inbox"])["items"][2]["unblocks"], 2);

    team.pm(&["approve", "T1021"]).succeeds();
    team.edit_after(BOARD, "### T103", "ready", "done");
    assert_eq!(
        entries(&team),
        ["finding T103", "question T201", "verdict T102", "verdict T202", "merge T1021"]
    );
    assert_eq!(team.json(&["status"])["needs"], 4);
}

#[test]
fn a_submission_by_hand_has_waited_since_its_commit_whatever_changed_later() {
    let team = TestProject::repository();
    let commit = |seconds_ago: i64| {
        team.git(&["add", "--all"]);
        let date = format!("@{} +0000", jiff::Timestamp::now().as_second() - seconds_ago);
        let mut commit = team.command("git", &["commit", "--quiet", "-m", "By hand"]);
        assert!(commit.env("GIT_COMMITTER_DATE", date).status().unwrap().success());
    };
    team.copy("team");
    commit(90_000);
    team.edit_after(BOARD, "### T202", "ready", "submitted");
    commit(7200);
    team.pm(&["note", "T103", "-m", "Later"]).succeeds();
    let items = team.json(&["inbox"])["items"].clone();
    let item = items.as_array().unwrap().iter().find(|item| item["task"] == "T202").unwrap();
    assert!((7200..7800).contains(&seconds_ago(&item["since"])), "{item}");
}

#[test]
fn a_snooze_hides_a_task_until_its_time_or_any_change_and_commits_nothing() {
    let team = TestProject::team();
    let snooze = |time| team.pm(&["snooze", "t102", time]).succeeds();
    snooze("4h").prints("Snoozed T102 until");
    assert_eq!((entries(&team).len(), team.subjects().len(), team.status()), (0, 1, String::new()));
    assert_eq!(team.json(&["status"])["needs"], 0);
    team.run(&["inbox"]).prints("1 snoozed");
    team.pm(&["note", "T103", "-m", "Another task"]).succeeds();
    assert!(entries(&team).is_empty());

    let changes: [&dyn Fn(); 3] = [
        &|| drop(snooze("0")),
        &|| drop(team.run_as("web", &["note", "T102", "-m", "One more thing"]).succeeds()),
        &|| drop(team.commit_file("apps/web/more.js", "1\n", "T102: more")),
    ];
    for change in changes {
        snooze("2d");
        assert!(entries(&team).is_empty());
        change();
        assert_eq!(entries(&team), ["verdict T102"]);
    }
    team.run_as("web", &["snooze", "T102", "1h"]).exits(3);
    team.run_as("pm", &["snooze", "T102", "soon"]).exits(2).complains("not a time");
}

#[test]
fn options_come_back_from_every_shape_of_board() {
    for name in
        ["team-zh", "table-en", "table-zh", "checklist-en", "cards-yaml", "columns-en", "sections-windows-zh"]
    {
        let project = TestProject::with_board(name);
        let tasks = project.json(&["list"])["tasks"].clone();
        let open = tasks.as_array().unwrap().iter().find(|task| task["state"] == "ready").unwrap();
        let id = open["id"].as_str().unwrap();
        let options = ["--option", "EUR | €", "--option", "- 人民币\n元", "--default", "EUR | €"];
        project.pm(&[&["ask", id, "-m", "Which currency?"], &options[..]].concat()).succeeds();
        let items = project.json(&["inbox"])["items"].clone();
        let item = items.as_array().unwrap().iter().find(|item| item["kind"] == "question").unwrap();
        assert_eq!(
            (&item["options"], &item["default"]),
            (&json!(["EUR | €", "- 人民币 元"]), &json!("EUR | €")),
            "{name}"
        );
    }
}

#[test]
fn work_handed_in_beside_an_open_question_waits_for_the_answer() {
    let script = format!(
        "{WORK}; grep -q euros $SHARED/brief-web || helmroom ask T1 -m 'Currency?' --option EUR; helmroom submit T1 -m Done"
    );
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!((team.outcomes(), entries(&team)), (vec!["asked".into()], vec!["question T1".into()]));
    team.pm(&["answer", "T1", "-m", "In euros"]).succeeds();
    team.run_until_idle();
    assert_eq!(entries(&team), ["verdict T1"]);
}

#[test]
fn next_passes_over_a_task_whose_question_is_open() {
    let team = TestProject::team();
    team.run_as("api", &["ask", "T201", "-m", "Which code?"]).succeeds();
    assert_ne!(team.run_as("api", &["next", "--json"]).json()["id"], "T201");
    team.pm(&["answer", "T201", "-m", "409"]).succeeds();
    assert_eq!(team.run_as("api", &["next", "--json"]).json()["id"], "T201");
}

#[test]
fn the_digest_lists_a_night_and_several_failures_are_retried_at_once() {
    let roles = [role("web", WORK), role("api", "exit 1"), role("docs", "helmroom ask T5 -m 'Which?'")];
    let tasks = ["T1 web", "T2 web", "T3 api", "T4 api", "T5 docs"];
    let team = ScriptedTeam::of(&tasks, "recovery: {max_retries: 0}", &roles);
    team.run_until_idle();
    team.pm(&["approve", "T1"]).succeeds();
    team.pm(&["merge"]).succeeds();
    team.pm(&["stop"]).succeeds();
    team.pm(&["resume"]).succeeds();
    let digest = team.json(&["digest", "--since", "8h"]);
    let lists = ["submitted", "merged", "escalated", "asked"].map(|key| digest[key].clone());
    assert_eq!(lists, [json!(["T1", "T2"]), json!(["T1"]), json!(["T3", "T4"]), json!(["T5"])]);
    assert_eq!(
        (&digest["cost"], &digest["runs"], &digest["pauses"][0]["text"]),
        (&Value::Null, &json!(5), &json!("STOP_NOW"))
    );
    assert!((8 * 3600..9 * 3600).contains(&seconds_ago(&digest["since"])));
    team.run(&["digest"]).prints("2 finished, 1 merged, 2 failed, 1 asked, paused");
    team.run(&["digest", "--since", "2999-01-01"]).prints("Nothing has happened");

    team.run_as("pm", &["retry", "T3", "T1", "T4"]).exits(3).prints("T4");
    assert_eq!(team.states()[2..4], ["ready", "ready"]);
}

#[test]
fn the_digest_has_hand_edits_committed_or_not() {
    let team = TestProject::team();
    team.edit_after(BOARD, "### T201", "ready", "submitted");
    team.commit_all("Work");
    team.edit_after(BOARD, "### T202", "ready", "submitted");
    assert_eq!(team.json(&["digest", "--since", "1h"])["submitted"], json!(["T102", "T201", "T202"]));
}

#[test]
fn a_rule_is_in_the_rejections_commit_and_in_later_briefs_until_it_is_undone() {
    let team = TestProject::team();
    for task in ["T201", "T202"] {
        hand_in(&team, "api", task);
    }
    let reason = "Never use inline\nstyles";
    for (scope, reaches_others) in [("role", false), ("project", true)] {
        let commits = team.subjects().len();
        team.pm(&["reject", "T201", "-m", reason, "--rule", scope]).succeeds();
        assert_eq!(
            (team.subjects().len(), team.status(), team.alerts()),
            (commits + 1, String::new(), vec![])
        );
        let has_rule = |arguments: &[&str]| {
            team.json(&[&["brief"], arguments].concat())["text"]
                .as_str()
                .unwrap()
                .contains("- Never use inline styles")
        };
        assert!(has_rule(&["api", "T202"]) && has_rule(&["lead", "T202"]));
        assert_eq!(has_rule(&["web", "T103"]), reaches_others);
        team.run(&["diff", "T201"]).omits("inline styles");
        team.run(&["check"]).succeeds();
        team.pm(&["undo"]).succeeds();
        assert!(!has_rule(&["api", "T202"]) && team.git(&["diff", "HEAD~2"]).is_empty());
        team.run(&["check"]).succeeds();
    }
}

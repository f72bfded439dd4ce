//! Who may do what.

use crate::harness::TestProject;

#[test]
fn an_agent_is_refused_every_decision_and_pointed_to_submit_or_ask() {
    let team = TestProject::team();
    let decisions = "approve T102;reject T102 -m no;block T102 -m no;answer T102 -m no;grant T102 spec;\
                     set T102 approved;set T102 done;set T102 cancelled;set T1020 ready;assign T202 web;\
                     add Mine;resume;undo;patrol --accept;patrol --revert;patrol --watch;trust";
    for command in decisions.split(';') {
        let arguments: Vec<&str> = command.split(' ').collect();
        team.run_as("web", &arguments).exits(3).complains("helmroom ask").omits("--as pm");
    }
    team.run_as("web", &[]).exits(3).complains("the control room is the PM's");
    assert_eq!((team.subjects().len(), team.status()), (1, String::new()));
}

#[test]
fn where_there_are_roles_a_writer_has_to_name_one_of_them() {
    let team = TestProject::team();
    team.run(&["approve", "T102"]).exits(3).complains("must name its caller").omits("--as pm");
    team.run_as("stranger", &["claim", "T202"]).exits(3).complains("no role stranger");
    team.run(&["claim", "T202", "--as", "WEB"]).succeeds();
    assert_eq!(team.task("T202")["owner"], "web");
}

#[test]
fn without_roles_an_unnamed_caller_is_the_pm_and_any_other_an_agent() {
    let project = TestProject::repository();
    project.commit_file("TASKS.md", "# Tasks\n\n## A-1 Paint\n- Status: ready\n", "Start");
    project.run_as("painter", &["claim", "A-1"]).succeeds();
    project.run_as("painter", &["submit", "A-1"]).succeeds();
    project.run_as("painter", &["approve", "A-1"]).exits(3);
    project.run(&["approve", "A-1"]).succeeds();
}

#[test]
fn a_process_cannot_change_the_role_it_was_started_under() {
    let team = TestProject::team();
    let as_web = [("HELMROOM_ROLE", "web")];
    team.run_with(&as_web, &["--as", "pm", "approve", "T102"]).exits(3).complains("started as web");
    team.run_with(&as_web, &["--as", "api", "claim", "T201"]).exits(3);
    team.run_with(&as_web, &["claim", "T202"]).succeeds();
    team.run_with(&[("HELMROOM_ROLE", "pm")], &["--as", "api", "claim", "T201"]).succeeds();
}

#[test]
fn a_task_is_claimed_and_submitted_by_its_owner_alone_and_in_order() {
    let team = TestProject::team();
    team.run_as("web", &["claim", "T201"]).exits(3).complains("belongs to api");
    team.run_as("web", &["claim", "T103"]).exits(3).complains("waits on T102");
    team.run_as("web", &["claim", "T1020"]).exits(3).complains("is draft");
    team.run_as("api", &["submit", "T201"]).exits(3).complains("not in progress");
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("web", &["submit", "T201"]).exits(3);
    team.run_as("api", &["submit", "T201", "-m", "Tested"]).succeeds();
    assert_eq!(team.subjects(), ["Submit T201: Lending API", "Claim T201: Lending API", "Start"]);
}

#[test]
fn a_card_narrows_the_states_that_its_role_writes() {
    let team = TestProject::with_board("team-zh");
    team.run_as("Codex", &["set", "T201", "待审核"]).exits(3).complains("does not list");
    team.run_as("Claude1", &["set", "T102", "待审核"]).succeeds();
}

#[test]
fn a_lead_checks_work_before_it_awaits_a_decision() {
    let team = TestProject::team();
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("api", &["submit", "T201"]).succeeds();
    assert_eq!(team.task("T201")["awaits_verdict"], false);
    team.run_as("lead", &["set", "T201", "in_progress", "-m", "No test for 409"]).succeeds();
    team.run(&["brief", "api"]).prints("No test for 409");
    team.run_as("api", &["submit", "T201"]).succeeds();
    team.run_as("lead", &["set", "T201", "in_review"]).succeeds();
    assert_eq!(team.task("T201")["awaits_verdict"], true);
    team.run_as("lead", &["approve", "T201"]).exits(3);
    team.run_as("lead", &["set", "T102", "in_review"]).exits(3);
    team.run(&["check"]).succeeds();
}

#[test]
fn a_lead_hands_tasks_only_to_the_roles_under_it() {
    let team = TestProject::team();
    team.run_as("lead", &["add", "Renewals", "--owner", "api", "--files", "apps/api/renew.py"]).succeeds();
    team.run_as("lead", &["assign", "T202", "api"]).succeeds();
    team.run_as("lead", &["add", "Footer", "--owner", "web"]).exits(3);
    team.run_as("lead", &["assign", "T103", "api"]).exits(3);
    team.run(&["check"]).succeeds();
}

#[test]
fn a_new_task_is_no_way_round_the_pm() {
    let team = TestProject::team();
    let files = ["apps/api/keys/", "apps/api/keys/*.pem", "**/helmroom.yaml"];
    let states = [["--state", "approved"], ["--state", "in_review"]];
    for option in states.into_iter().chain(files.map(|pattern| ["--files", pattern])) {
        team.run_as("lead", &[&["add", "Renewals", "--owner", "api"], &option[..]].concat()).exits(3);
    }
    assert_eq!(team.subjects(), ["Start"]);
}

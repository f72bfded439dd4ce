//! Briefs, and the contracts that they carry.

use crate::harness::{BOARD, TestProject};

const SPEC: &str = "spec/api.md";
const DRIFT: &str = "T201: spec/api.md#POST /loans changed after the task was claimed";

#[test]
fn a_brief_holds_the_role_the_task_and_exactly_the_context_that_it_names() {
    let team = TestProject::team();
    team.write("context/tasks/T201.md", "Mind the leap day.\n");
    team.write("context/tasks/T2010.md", "Another task's.\n");
    let brief = team
        .run(&["brief", "api"])
        .succeeds()
        .omits("At most twice")
        .omits("Another task's")
        .omits("Dark mode");
    let parts = [
        "You are api",
        "lead checks your work",
        "Do not change: apps/api/keys/",
        "Dates are calendar days",
        "helmroom --as api submit",
        "409 when no copy is left",
        "Mind the leap day",
        "Due in 21 days",
        " tokens)",
    ];
    parts.into_iter().fold(brief, |brief, part| brief.prints(part));
    let json = team.json(&["brief", "api"]);
    assert_eq!(json["task"], "T201");
    assert_eq!(json["tokens"], json["text"].as_str().unwrap().len().div_ceil(4));
}

#[test]
fn a_restarted_agent_reads_the_rejection_and_what_it_left() {
    let team = TestProject::team();
    team.commit_file("apps/web/filter.js", "filter\n", "T102 first try");
    team.pm(&["reject", "T102", "-m", "apps/web/filter.js:1: too slow"]);
    team.write("apps/web/half.js", "half\n");
    team.run(&["brief", "web"])
        .prints("## The last review")
        .prints("filter.js:1: too slow")
        .prints("T102 first try (apps/web/filter.js)")
        .prints("Uncommitted: apps/web/half.js");
}

#[test]
fn context_that_is_missing_or_outside_the_repository_is_not_read() {
    let team = TestProject::team();
    team.write("../outside.md", "private\n");
    std::os::unix::fs::symlink("../../outside.md", team.path("spec/link.md")).unwrap();
    team.edit(BOARD, "spec/api.md#POST /loans", "spec/api.md#POST, ../outside.md, spec/link.md");
    team.run(&["brief", "api"]).prints("spec/api.md#POST was not found").omits("private").omits("21 days");
    team.run(&["brief", "stranger"]).exits(1).complains("api, lead, web");
}

#[test]
fn the_pms_brief_covers_the_project_the_tasks_and_what_needs_the_pm() {
    let team = TestProject::team();
    team.run_as("api", &["ask", "T201", "-m", "Which calendar?"]).succeeds();
    team.run(&["brief", "pm"])
        .prints("The catalogue is online")
        .prints("Three agents build")
        .prints("T103 Dark mode (ready, web)")
        .prints("build the pages")
        .prints("Ask T201")
        .prints("- api asks about T201: Which calendar?\n- T102 awaits your decision");
}

#[test]
fn a_contract_that_changes_after_the_claim_starts_the_owners_brief_until_acknowledged() {
    let team = TestProject::team();
    team.edit(SPEC, "21 days", "28 days");
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.edit(SPEC, "twice", "once");
    team.run(&["check"]).succeeds();
    team.edit(SPEC, "28 days", "14 days");
    team.run(&["check"]).exits(1).prints(DRIFT);
    team.run(&["show", "T201"]).prints(DRIFT);
    let brief = team.run(&["brief", "api"]).prints("-Due in 28 days.\n+Due in 14 days.");
    assert!(brief.stdout.starts_with("## Changed since you claimed the task"));
    team.run_as("web", &["ack", "T201"]).exits(3);
    team.run_as("api", &["ack", "T201"]).succeeds();
    team.run(&["check"]).succeeds();
}

#[test]
fn drift_is_seen_after_a_claim_by_hand_and_on_a_bare_clone() {
    let team = TestProject::team();
    team.edit(SPEC, "21 days", "28 days");
    team.commit_all("Longer loans");
    team.edit_after(BOARD, "T201", "ready", "in progress");
    team.commit_all("Claim T201");
    team.run(&["check"]).succeeds();
    team.edit(SPEC, "28 days", "14 days");
    team.commit_all("Shorter loans");
    team.run(&["check"]).exits(1).prints(DRIFT);
    team.git(&["clone", "--quiet", "--bare", ".", "../ci.git"]);
    let bare = team.beside("ci.git");
    bare.run(&["check"]).exits(1).prints(DRIFT);
    team.run_as("api", &["ack", "T201"]).succeeds();
    team.git(&["push", "--quiet", "../ci.git", "main"]);
    bare.run(&["check"]).succeeds();
}

#[test]
fn a_diff_warns_of_drift() {
    let team = TestProject::team();
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.remove(SPEC);
    team.run_as("api", &["submit", "T201"]).succeeds();
    team.run(&["diff", "T201"]).succeeds().complains(DRIFT);
    assert_eq!(team.json(&["diff", "T201"])["drifts"][0]["file"], SPEC);
}

#[test]
fn a_frozen_contract_changes_only_with_the_pms_acceptance() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "frozen: [spec/]\n", "Freeze the API");
    let (team, frozen) = (team.with_baseline(), "is frozen, and changed");
    team.edit(SPEC, "21 days", "14 days");
    team.write("spec/new.md", "New\n");
    team.run(&["patrol"]).exits(1).prints(&format!("spec/api.md {frozen}")).prints("spec/new.md");
    team.pm(&["patrol", "--revert"]);
    assert!(team.read(SPEC).contains("21 days") && !team.path("spec/new.md").exists());
    assert_eq!(team.git(&["show", "HEAD~:spec/new.md"]), "New");
    team.edit(SPEC, "21 days", "28 days");
    team.pm(&["patrol", "--accept"]);
    team.run(&["check"]).succeeds();
    team.git(&["switch", "--quiet", "-c", "T102"]);
    team.commit_file(SPEC, "Anything goes\n", "Loosen");
    team.git(&["switch", "--quiet", "main"]);
    team.run(&["check"]).exits(1).prints("it is a frozen contract");
}

#[test]
fn a_contract_is_frozen_however_its_path_is_written() {
    for pattern in ["/spec/api.md", "./spec/**", "spec/[ab]pi.md", "s*/api.md", "api.*", r"spec\api.md"] {
        let team = TestProject::team();
        team.commit_file("helmroom.yaml", &format!("frozen: ['{pattern}']\n"), "Freeze the API");
        let team = team.with_baseline();
        team.edit(SPEC, "21 days", "14 days");
        team.run(&["patrol"]).exits(1).prints("spec/api.md is frozen");
    }
}

#[test]
fn context_that_is_not_there_fails_the_check_and_a_folder_does_not() {
    let team = TestProject::team();
    team.edit("team/board.md", "spec/api.md#POST /loans", "spec/");
    team.run(&["check"]).succeeds();
    team.run(&["brief", "api"]).prints("spec/ is a folder, with api.md").omits("not found");
    team.edit("team/board.md", "spec/", "spec/apii.md, spec/api.md#Nowhere");
    team.run(&["check"]).exits(1).prints("T201: its context spec/apii.md is not").prints("api.md#Nowhere");
    team.run(&["show", "T201"]).prints("its context spec/apii.md is not");
}

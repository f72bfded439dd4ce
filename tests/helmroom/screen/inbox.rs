//! The inbox in the control room.

use super::directing::SupervisorGuard;
use super::{ControlRoom, ENTER, team_with_work, wait_for_commit};
use crate::harness::{TestProject, wait_until};
use crate::running::{Role, ScriptedTeam, WORK, role};

/// The header has room for the branch beside the long name of a scripted team's folder.
fn open(team: &ScriptedTeam) -> ControlRoom {
    ControlRoom::open_with(team, (220, 24), &[])
}

fn three_reviews() -> ScriptedTeam {
    let team = ScriptedTeam::of(&["T1 web", "T2 web", "T3 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team
}

#[test]
fn each_review_takes_two_keys_and_one_key_merges_them_all() {
    let team = three_reviews();
    let mut room = open(&team);
    room.press("0").shows("+1 −0 in 1 file");
    for task in ["T1", "T2", "T3"] {
        room.shows(&format!("▌review {task}"));
        room.press(ENTER).shows(&format!("web/{task}")).shows("@@");
        room.press("a");
    }
    room.shows("▌merge  3× T1, T2, T3").shows("M merge 3");
    room.press("M").shows("Merged 3 of 3 tasks").shows("Nothing needs you");
    assert_eq!(team.states(), ["done"; 3]);
}

#[test]
fn m_away_from_approved_work_offers_it_and_works_in_the_opened_row_of_merges() {
    let team = three_reviews();
    team.pm(&["approve", "T1"]);
    let mut room = open(&team);
    room.press("0g").shows("▌review T2");
    room.press("M").shows("Merge T1?");
    room.press("y").shows("Merged T1");
    team.pm(&["approve", "T2"]);
    team.pm(&["approve", "T3"]);
    room.shows("▌merge  2× T2, T3");
    room.press(ENTER).press("M").shows("Merged 2 of 2 tasks");
}

#[test]
fn the_key_of_sync_offers_to_name_origin_if_git_has_it() {
    let team = three_reviews();
    let mut room = open(&team);
    room.press("\x13").shows("Sync with origin?");
    room.press("y").shows("no remote named origin");
    team.git(&["remote", "add", "origin", "../nowhere.git"]);
    room.press("\x13").shows("Sync with origin?");
    room.press("y").shows("the remote: origin");
    assert!(team.read("helmroom.yaml").contains("\nremote: origin\n"));
}

#[test]
fn work_that_waits_for_a_verifier_without_a_program_is_named_once() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.write("helmroom.yaml", &(team.read("helmroom.yaml") + "- {name: verifier}\n"));
    team.commit_all("Add a verifier");
    team.run_until_idle();
    let mut room = open(&team);
    room.press("0").shows("verifier has no program");
    room.press("A").stops_showing("verifier has no program");
    team.run_until_idle();
    team.run(&["inbox"]).omits("no program");
}

#[test]
fn n_goes_on_from_a_decision_and_not_back_to_the_first_entry() {
    let team = three_reviews();
    let mut room = open(&team);
    room.press("n").shows("2/3 T2 awaits");
    room.press(ENTER).shows("@@");
    room.press("a").shows("Approved T2");
    room.press("n").shows("2/2 T3 awaits");
}

#[test]
fn an_undo_goes_back_to_the_entry_and_commits_after_an_approval_are_shown_first() {
    let team = team_with_work();
    team.pm(&["set", "T202", "submitted"]).succeeds();
    let mut room = ControlRoom::open(&team);
    room.press("0a").shows("PAGE_SIZE = 25");
    room.press("a").shows("▌review T202");
    room.press("u").shows("▌review T102");
    room.press("a").shows("merge  T102");
    wait_for_commit(&team, "Approve T102");
    team.commit_file("apps/web/late.js", "steal();\n", "T102: one more thing");
    room.shows("review T102");
    room.press("ga").shows("T102 changed after you read it");
}

#[test]
fn one_key_answers_one_question_and_leaves_the_other_open() {
    let team = TestProject::team();
    team.run_as("api", &["ask", "T201", "-m", "Which code?", "--option", "400", "--option", "409"])
        .succeeds();
    team.run_as("api", &["ask", "T201", "-m", "Log it?", "--option", "yes", "--default", "no"]).succeeds();
    let mut room = ControlRoom::open(&team);
    room.press("0").shows("7 409");
    room.press("7").shows("▌asks   T201 Log it?").shows("7 no (default)");
    room.press("1").shows("Ready 3");
    room.press("0w").shows("Type another answer");
    room.press("6").stops_showing("Log it?");
    wait_until("both are committed", || {
        team.subjects()[..2].iter().all(|subject| subject.starts_with("Answer"))
    });
    team.run(&["show", "T201"]).prints("On “Which code?”: 409").prints("On “Log it?”: yes");
}

#[test]
fn an_entry_is_snoozed_and_brought_back_here_or_by_the_command() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("0z").shows("For 4 hours");
    room.press("z").shows("Nothing needs you").shows("Z shows 1 snoozed");
    room.press("Z").shows("z bring back");
    room.press("z").shows("1 needs you");
    team.pm(&["snooze", "T102", "2s"]).succeeds();
    room.shows("1 snoozed").shows("1 needs you");
}

#[test]
fn marked_tasks_are_retried_and_released_together() {
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web", "T3 web"],
        "recovery: {max_retries: 0}",
        &[role("web", "exit 1")],
    );
    team.run_until_idle();
    let mut room = open(&team);
    room.press("0  ").shows("y retry 2");
    room.press("y").shows("1 needs you");
    assert_eq!(team.states(), ["ready", "ready", "blocked"]);
    for title in ["One", "Two", "Three"] {
        team.pm(&["add", title, "--state", "draft"]).succeeds();
    }
    room.press("1/T4\r").shows("1 of 6");
    room.escape("of 6 tasks").shows("Draft 3");
    room.press("\x01").shows("p release 3");
    room.press(" ").shows("p release 2");
    room.press("p");
    wait_for_commit(&team, "Release T5, T6");
}

#[test]
fn tab_makes_the_reason_a_rule_of_the_role() {
    let team = TestProject::team();
    let mut room = ControlRoom::open(&team);
    room.press("0rAdd a test\t").shows("[✓] web Tab");
    room.press(ENTER).shows("with a rule for web");
    wait_for_commit(&team, "Reject T102");
    assert_eq!(team.git(&["show", "HEAD:context/prompts/rules/web.md"]).trim(), "- Add a test");
}

#[test]
fn a_pm_who_returns_gets_a_digest_and_hears_on_quitting_that_the_team_runs_on() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    let _guard = SupervisorGuard(&team);
    let mut room = open(&team);
    assert_eq!(room.press("q").exit_code(), 0);
    assert!(!room.bytes().contains("keeps running"));
    team.pm(&["run", "--detach"]).succeeds();
    team.wait_for_state("T1", "submitted");
    team.run(&["status"]).prints("team running");
    let mut room = open(&team);
    room.shows(": 1 finished").shows("▌review T1");
    room.press("D").shows("T1 Task · submitted");
    room.press("qq").shows("The team keeps running");
}

#[test]
fn the_footer_offers_no_key_that_would_be_refused() {
    let team = three_reviews();
    let room = open(&team);
    room.shows("S run the team").stops_showing("u undo");
    team.pm(&["approve", "T1"]).succeeds();
    room.shows("M merge").shows("u undo").stops_showing("d done");
    team.pm(&["stop"]).succeeds();
    for key in ["M merge", "S run the team", "u undo"] {
        room.stops_showing(key);
    }
}

#[test]
fn twenty_agents_are_listed_with_the_busy_first_and_no_state_cut() {
    let names: Vec<String> = (1..=20).map(|nth| format!("a-long-role-name-{nth}")).collect();
    let roles: Vec<Role> = names.iter().map(|name| role(name, "echo at work; sleep 600")).collect();
    let team = ScriptedTeam::of(&["T1 a-long-role-name-20"], "", &roles);
    let _supervisor = team.start_supervisor();
    let mut room = open(&team);
    room.press("3").until("the list", |text| {
        let rows: Vec<&str> = text.lines().skip_while(|row| !row.starts_with('╭')).collect();
        rows.len() > 3
            && rows[1].contains("working")
            && rows[2].contains("at work")
            && rows[3].contains("idle")
    });
    room.press("g").press(ENTER).shows("╭ ● a-long-role-name-20");
}

#[test]
fn the_task_page_says_each_thing_once() {
    let team = TestProject::team();
    team.edit(crate::harness::BOARD, "a reload\n", "a reload\n- Size: large\n\nReaders asked for it.\n");
    team.pm(&["note", "T102", "-m", "Mind the umlauts"]).succeeds();
    let mut room = ControlRoom::open_with(&team, (80, 40), &[]);
    room.press("i").shows("History").shows("E change");
    for words in ["Filter by author", "survives a reload", "Size: large", "Readers asked", "umlauts", "T101"]
    {
        assert_eq!(room.text().matches(words).count(), 1, "{words} in\n{}", room.text());
    }
}

#[test]
fn a_failed_check_and_an_open_question_take_the_extra_key() {
    let team = team_with_work();
    team.commit_file("helmroom.yaml", "check: 'false'\n", "Add a check");
    team.pm(&["patrol", "--accept"]);
    team.run_as("pm", &["evidence", "T102"]);
    team.run_as("web", &["ask", "T102", "-m", "Sorted?"]).succeeds();
    let mut room = ControlRoom::open(&team);
    room.press("0j").shows("!2");
    room.press(ENTER).shows("PAGE_SIZE = 25");
    room.press("a").shows("! check fails").shows("a question is still open: Sorted?");
    assert_eq!(team.task("T102")["state"], "submitted");
}

//! Evidence in the review and on the card, the key that gathers it, and the key more for a warning.

use super::{ControlRoom, ENTER};
use crate::evidence::by_hand::{ADDS, TEST_OF_SUM, calculator, commit, evidence};
use crate::evidence::criteria::verified_team;
use crate::running::{ScriptedTeam, role};

#[test]
fn a_warning_shows_at_its_file_and_takes_one_more_key_however_fast_the_keys_come() {
    let project = calculator();
    commit(&project, &[("check.sh", "exit 0\n")]);
    let mut room = ControlRoom::start(&project, (80, 24), &[]);
    room.shows("Enter review");
    room.press(ENTER).shows("+ exit 0");
    room.until("the warning is under the file", |text| {
        text.split_once("▾ check.sh").is_some_and(|(_, rest)| rest.contains("! changes check.sh"))
    });
    room.press("aaa").shows("Approve T1 with 1 warning?");
    assert_eq!(project.task("T1")["state"], "submitted");

    // The yes is for the commits and the warnings that were shown.
    commit(&project, &[("tests/zero.sh", "")]);
    room.press("y").shows("changed after you read it");
    room.press("a").shows("Approve T1 with 2 warnings?");
    assert_eq!(project.task("T1")["state"], "submitted");
    room.press("y").shows("Approved T1");
}

#[test]
fn a_key_gathers_after_a_yes_that_shows_the_commands_and_a_new_commit_shows_as_stale() {
    let project = calculator();
    commit(&project, &[("src/sum.sh", ADDS), ("tests/sum.sh", TEST_OF_SUM)]);
    project.edit("TASKS.md", "submitted\n", "submitted\n- Acceptance: It adds. Run: `sh src/sum.sh 40 2`\n");
    project.commit_all("Add a criterion");
    let mut room = ControlRoom::start(&project, (100, 36), &[]);
    room.shows("Enter review");
    room.press(ENTER).shows("Y gathers the evidence");
    room.press("Y").shows("check: sh check.sh").shows("$ sh src/sum.sh 40 2");
    assert_eq!(evidence(&project)["criteria"][0]["run"]["allowed"], false);
    room.press("y")
        .shows("✓ its 1 new test fails without it")
        .shows("✓ It adds")
        .shows("│ 42")
        .shows("✓ 1/1");

    commit(&project, &[("src/more.sh", ADDS)]);
    room.shows("The work changed while you were reading");
    room.press("\x12").shows("! stale").stops_showing("✓ It adds");
    room.press("a").shows("Approved T1");
}

#[test]
fn the_card_counts_the_verifiers_ticks_until_the_work_changes() {
    let team = verified_team();
    let room = ControlRoom::start(&team, (120, 30), &[]);
    room.shows("✓ 2/2");
    crate::processes::worktree(&team, "T1").commit_file("web/late", "late\n", "More");
    room.shows("0/2");
}

#[test]
fn a_trespass_takes_the_same_key_in_the_inbox() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", ""), role("api", "")]);
    team.run_as("web", &["claim", "T1"]).succeeds();
    team.commit_file("api/door", "red\n", "T1: paint the door");
    team.run_as("web", &["submit", "T1", "-m", "Painted"]).succeeds();
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("Enter review");
    room.press("0").shows("in 1 file");
    room.press(ENTER).shows("+ red");
    room.press("a").shows("Approve T1 with 1 warning?");
    room.press(ENTER).stops_showing("Approve anyway");
    assert_eq!(team.task("T1")["state"], "submitted");
    room.press("a").shows("Approve anyway");
    room.press("y").shows("Approved T1");
}

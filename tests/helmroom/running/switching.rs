//! The PM switches the main checkout to another branch while the team runs.

use super::{PAUSE, ScriptedTeam, WORK, role};
use crate::harness::wait_until;

fn switch(team: &ScriptedTeam, arguments: &[&str]) {
    // helmroom may hold git's lock for a moment.
    wait_until("git switches", || {
        team.try_git(&[&["switch", "--quiet"], arguments].concat()).code == Some(0)
    });
}

#[test]
fn the_team_waits_for_its_board_and_does_no_task_twice() {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", &format!("{PAUSE}; {WORK}"))]);
    let supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    wait_until("the claim is committed", || team.subjects()[0].starts_with("Claim T1"));
    switch(&team, &["-c", "experiment", "main~"]);
    let experiment = team.commit_file("private.txt", "mine\n", "An experiment");
    while !supervisor.next_stderr_line().contains("it works on main") {}
    team.run(&["status"]).prints("team waits for its branch").omits("team running");
    team.shared_dir().write("go", "");

    team.run_as("pm", &["note", "T1", "-m", "On the wrong board"]).exits(3).complains("Switch back to main");
    wait_until("the agent has ended", || team.read(".git/helmroom/helmroom.log").contains("command ended"));
    assert_eq!((team.head(), team.status()), (experiment, String::new()));
    switch(&team, &["main"]);

    team.wait_for_state("T2", "submitted");
    team.wait_for_outcomes(&["delivered", "delivered"]);
    assert_eq!(team.states(), ["submitted", "submitted"]);
    assert!(!team.git(&["ls-tree", "-r", "--name-only", "task/T2"]).contains("private.txt"));
}

#[test]
fn the_team_is_not_started_on_another_branch_until_that_is_named_as_the_target() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    switch(&team, &["-c", "next"]);
    team.run_as("pm", &["run", "--until-idle"]).exits(3).complains("`target: next`");

    team.commit_file(
        "helmroom.yaml",
        &format!("target: next\n{}", team.read("helmroom.yaml")),
        "Move the team",
    );
    team.pm(&["patrol", "--accept"]);
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    assert!(team.path("web/T1").exists());
}

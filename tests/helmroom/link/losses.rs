//! Stops, and links that are lost.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{LinkedTeam, far_role, in_worktree};
use crate::running::{BOARD, PAUSE, WORK};

#[test]
fn a_stop_by_command_or_by_hand_ends_the_far_agent_and_brings_its_files_back() {
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &format!("{WORK}; {PAUSE}"))]);
    let _supervisor = team.start(&["run"]);
    team.wait_for_file("started-T1");
    team.run(&["stop"]).succeeds();
    team.wait_for_outcomes(&["stopped"]);
    assert_eq!(team.json(&["list"])["roles"][0]["activity"], "stopped");
    assert_eq!(fs::read_to_string(in_worktree(&team, "web/T1")).unwrap(), "done\n");
    team.shared_dir().remove("started-T1");
    team.pm(&["resume"]);
    team.wait_for_file("started-T1");
    team.edit(BOARD, "# Tasks\n", "# Tasks\n\nPROJECT_STATUS: halt\n");
    team.wait_for_outcomes(&["stopped", "stopped"]);
    team.shared_dir().write("go", "");
    team.pm(&["resume"]);
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("+done\n+done\n+done");
    assert_eq!((team.tries_used(), team.saved_refs()), (0, vec![]));
}

#[test]
fn work_that_the_task_has_gone_on_without_is_saved_when_its_host_returns() {
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &format!("{WORK}; {PAUSE}"))]);
    let _supervisor = team.start(&["run"]);
    team.wait_for_file("started-T1");
    fs::write(team.far_folder().join("worktrees/T1/web/left"), "left there\n").unwrap();
    let far_side = team.shared_dir().read("link").trim().parse().unwrap();
    kill_process(Pid::from_raw(far_side).unwrap(), Signal::KILL).unwrap();
    team.wait_for_outcomes(&["lost"]);
    team.run(&["runs"]).prints("the link to ssh far was lost");
    assert!(team.runs()[0]["why"].as_str().unwrap().starts_with("the link to ssh far was lost"));
    // Nobody gets the worktree while the agent may still be at work.
    team.start(&["exec", "web", "--task", "T1", "--", "true"]).finish().exits(3);
    fs::create_dir_all(in_worktree(&team, "web")).unwrap();
    fs::write(in_worktree(&team, "web/newer"), "newer\n").unwrap();
    team.shared_dir().write("go", "");
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("web/newer").omits("web/left");
    assert_eq!(team.git(&["show", &format!("{}:web/left", team.saved_refs()[0])]).trim(), "left there");
    team.run(&["inbox"]).prints(&team.saved_refs()[0]);
}

#[test]
fn a_host_that_cannot_be_reached_costs_no_try_and_is_tried_again() {
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", WORK)]);
    let ssh = team.shared_dir().read("bin/ssh");
    // OpenSSH ends its lines in this way.
    team.set_ssh(r"printf 'No route to host\r\n' >&2; exit 255");
    team.work();
    assert_eq!(team.outcomes(), ["lost"; 3]);
    team.run(&["runs"]).prints("helmroom on ssh far cannot be reached: No route to host");
    team.run(&["inbox"]).prints("web cannot start, and helmroom goes on trying").prints("No route to host");
    team.set_ssh(&ssh);
    team.work();
    assert_eq!(team.states(), ["submitted"]);
    assert_eq!(team.tries_used(), 0);
    team.run(&["inbox"]).omits("cannot start");
}

#[test]
fn a_host_that_lacks_the_agents_program_or_a_folder_to_work_in_costs_no_try() {
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", WORK)]);
    std::fs::write(team.far_home().join(".local"), "").unwrap();
    team.work();
    assert_eq!(team.outcomes(), ["lost"; 3]);
    team.run(&["inbox"]).prints("web cannot start").prints("on ssh far: ");

    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", WORK)]);
    team.configure("command: [", "command: [no-such-agent, ");
    team.work();
    assert_eq!(team.outcomes(), ["lost"; 3]);
    team.run(&["inbox"]).prints("on ssh far: the program no-such-agent was not found");
}

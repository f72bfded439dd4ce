//! What the PM can do to a team that is running.

use std::os::unix::fs::PermissionsExt;

use super::{BOARD, PAUSE, ScriptedTeam, WORK, role};

fn paused_team() -> ScriptedTeam {
    ScriptedTeam::of(&["T1 web"], "", &[role("web", &format!("{WORK}; {PAUSE}")), role("api", WORK)])
}

#[test]
fn a_stop_by_command_or_by_hand_ends_the_run_and_resume_goes_on_from_its_work() {
    let team = paused_team();
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    team.run(&["stop"]).succeeds();
    team.wait_for_outcomes(&["stopped"]);
    team.shared_dir().remove("started-T1");
    team.pm(&["resume"]);
    team.wait_for_file("started-T1");
    team.edit(BOARD, "# Tasks\n", "# Tasks\n\nPROJECT_STATUS: halt\n");
    team.wait_for_outcomes(&["stopped", "stopped"]);
    team.shared_dir().write("go", "");
    team.pm(&["resume"]);
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("+done\n+done\n+done");
}

#[test]
fn until_idle_exits_4_on_a_stop() {
    let team = paused_team();
    let supervisor = team.spawn(&["--as", "pm", "run", "--until-idle"]);
    team.wait_for_file("started-T1");
    team.run(&["stop"]).succeeds();
    supervisor.finish().exits(4);
    team.run_as("pm", &["run"]).exits(4);
}

#[test]
fn blocking_cancelling_or_reassigning_ends_the_agent_and_keeps_its_files() {
    for order in
        [&["block", "T1", "-m", "Not now"][..], &["set", "T1", "cancelled"], &["assign", "T1", "--nobody"]]
    {
        let team = paused_team();
        let _supervisor = team.start_supervisor();
        team.wait_for_file("started-T1");
        team.pm(order);
        team.wait_for_outcomes(&["stopped"]);
        assert!(team.worktree_of_run(0).join("web/T1").exists());
    }
}

#[test]
fn a_detached_supervisor_takes_orders_on_a_private_socket() {
    let team = paused_team();
    team.pm(&["run", "--detach"]);
    team.wait_for_file("started-T1");
    assert_eq!(team.path(".git/helmroom/orders").metadata().unwrap().permissions().mode() & 0o077, 0);
    team.run_as("web", &["run", "--end"]).exits(3);
    team.pm(&["tell", "web", "Use the blue one"]);
    team.shared_dir().remove("started-T1");
    team.pm(&["restart", "web"]);
    team.wait_for_file("started-T1");
    assert!(team.wait_for_file("brief-web").contains("Use the blue one"));
    team.pm(&["run", "--end"]);
    assert_eq!(team.outcomes(), ["stopped", "stopped"]);
}

#[test]
fn a_message_is_delivered_once_and_not_after_it_has_expired() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.pm(&["tell", "web", "Only once"]);
    team.run_until_idle();
    assert!(team.wait_for_file("brief-web").contains("Only once"));
    team.edit("helmroom.yaml", "roles:", "context: {session_ttl: 0}\nroles:");
    team.pm(&["tell", "web", "Too late"]);
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run_until_idle();
    let brief = team.wait_for_file("brief-web");
    assert!(brief.contains("Again") && !brief.contains("Only once") && !brief.contains("Too late"));
}

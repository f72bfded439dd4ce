//! What the PM sees of a Nomad job that waits, runs, or ends before its run does.

use super::{RemoteTeam, shared_cluster};
use crate::harness::wait_until;
use crate::running::{PAUSE, WORK, role};
use crate::screen::ControlRoom;

#[test]
fn a_queued_run_shows_nomads_reason_is_ended_by_a_stop_and_starts_once_a_node_fits() {
    let Some(cluster) = shared_cluster() else { return };
    let settings = "runs_on: {nomad: {driver: raw_exec, constraints: [{attribute: meta.desk, value: free}]}}";
    let team = RemoteTeam::of(&cluster, &["T1 web"], settings, &[role("web", &format!("{WORK}; {PAUSE}"))]);
    let _supervisor = team.start(&["run"]);
    let reason = "`${meta.desk} = free` rules out 2 of the nodes";
    wait_until("the run is queued", || team.runs()[0]["queued"] == reason);
    team.run(&["runs"]).prints(&format!("queued: {reason}"));
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("1 queued").stops_showing("working").shows("web · queued").shows("queued: `${meta.desk}");

    team.run(&["stop"]).succeeds();
    team.wait_for_outcomes(&["stopped"]);
    assert_eq!(team.jobs(), [""; 0]);

    team.pm(&["resume"]);
    wait_until("the next run is queued", || team.runs()[1]["queued"] == reason);
    team.nomad(&["node", "meta", "apply", "-address=http://10.77.0.2:4646", "desk=free"]);
    room.press("3").shows("on nomad h2");
    std::fs::write(team.shared.join("go"), "").unwrap();
    team.wait_for_outcomes(&["stopped", "delivered"]);
    assert_eq!(team.runs()[1]["place"], "nomad h2");
    team.run(&["runs"]).prints("on nomad h2 · delivered");
    assert_eq!((team.jobs().len(), team.tries_used()), (0, 0));
}

#[test]
fn a_job_that_someone_else_stops_costs_no_try() {
    let Some(cluster) = shared_cluster() else { return };
    let script = format!("{WORK}; {PAUSE}");
    let team = RemoteTeam::of(
        &cluster,
        &["T1 web"],
        "runs_on: {nomad: {driver: raw_exec}}",
        &[role("web", &script)],
    );
    let _supervisor = team.start(&["run"]);
    wait_until("the agent has started", || team.shared.join("started-T1").exists());
    team.nomad(&["job", "stop", "-detach", &team.jobs()[0]]);
    wait_until("the run has ended", || team.outcomes()[0] != "running");
    std::fs::write(team.shared.join("go"), "").unwrap();
    team.wait_for_state("T1", "submitted");
    assert_eq!(team.tries_used(), 0, "{}", team.runs());
}

#[test]
fn a_queued_run_moves_to_a_corrected_place_and_is_ended_before_its_deadline_with_its_files() {
    let Some(cluster) = shared_cluster() else { return };
    let wrong = "constraints: [{attribute: node.class, value: none}]";
    let settings = format!("recovery: {{max_retries: 0}}\nruns_on: {{nomad: {{driver: raw_exec, {wrong}}}}}");
    let script = format!("{WORK}; while sleep 0.1; do echo >> web/count; echo >> $SHARED/started-T1; done");
    let team = RemoteTeam::of(&cluster, &["T1 web"], &settings, &[role("web", &script)]);
    let _supervisor = team.start(&["run"]);
    wait_until("the run is queued", || team.runs()[0]["queued"].is_string());
    team.edit("helmroom.yaml", wrong, "deadline: 45s");
    team.commit_all("Correct the place");
    team.pm(&["patrol", "--accept"]);

    wait_until("the agent has started", || team.shared.join("started-T1").exists());
    let worktree = team.worktree_of_run(1);
    wait_until("its uncommitted file is here", || worktree.join("web/T1").exists());
    assert_eq!(team.outcomes(), ["stopped", "running"]);
    wait_until("the run has ended", || team.outcomes()[1] != "running");
    team.run(&["runs"]).prints("reached its `deadline`");
    let size = |file: std::path::PathBuf| file.metadata().unwrap().len();
    assert!(size(worktree.join("web/count")) >= size(team.shared.join("started-T1")));
}

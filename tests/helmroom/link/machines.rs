//! Links to real machines, through a stop, a cut link and a killed supervisor.

use std::fs::{self, File};

use super::in_worktree;
use crate::harness::{column, wait_until};
use crate::places::{RemoteTeam, own_cluster, ssh_hosts};
use crate::running::{PAUSE, Role, WORK, role};

/// The agent holds a lock for as long as any of its processes lives, and notes it if another has that lock.
fn agent() -> String {
    format!(
        "exec 9>> $SHARED/lock-$HELMROOM_TASK; flock -n 9 || echo >> $SHARED/second-agent
        {WORK}; git add --all; git commit -qm Work; hostname >> $HELMROOM_ROLE/hosts
        until helmroom diff $HELMROOM_TASK | grep -q done; do sleep 0.1; done; hostname >> $HELMROOM_ROLE/late; {PAUSE}"
    )
}

fn await_start(team: &RemoteTeam, task: &str, nth: usize) {
    let started = || fs::read_to_string(team.shared.join(format!("started-{task}"))).unwrap_or_default();
    wait_until(&format!("start {nth} of {task}"), || started().lines().count() == nth);
}

fn is_alive(team: &RemoteTeam, task: &str) -> bool {
    File::open(team.shared.join(format!("lock-{task}"))).unwrap().try_lock().is_err()
}

fn finish_and_merge(team: &RemoteTeam, tasks: &[&str]) {
    fs::write(team.shared.join("go"), "").unwrap();
    for task in tasks {
        team.wait_for_state(task, "submitted");
        wait_until("the runs have ended", || !team.outcomes().contains(&"running".to_owned()));
        team.pm(&["approve", task]);
        team.finish(&["merge", task]).succeeds();
    }
    assert_eq!(team.tries_used(), 0);
    assert!(!team.shared.join("second-agent").exists());
}

#[test]
fn on_two_ssh_hosts_tasks_are_merged_after_a_stop_and_a_killed_supervisor() {
    let Some(machines) = ssh_hosts() else { return };
    let script = agent();
    let roles = [("web", "runs_on: {ssh: h1}"), ("api", "runs_on: {ssh: h2}")];
    let roles = roles.map(|(name, settings)| Role { name, settings, script: &script });
    let team = RemoteTeam::of(&machines, &["T1 web", "T2 api"], "check: true", &roles);
    let await_both = |nth| ["T1", "T2"].map(|task| await_start(&team, task, nth));
    let supervisor = team.start(&["run"]);
    await_both(1);
    team.run(&["stop"]).succeeds();
    team.wait_for_outcomes(&["stopped"; 2]);
    assert!(!is_alive(&team, "T1") && !is_alive(&team, "T2"));
    team.pm(&["resume"]);
    await_both(2);
    supervisor.kill();
    let _supervisor = team.start(&["run"]);
    await_both(3);
    finish_and_merge(&team, &["T1", "T2"]);
    assert_eq!([team.read("web/late"), team.read("api/late")], ["h1\n".repeat(3), "h2\n".repeat(3)]);
}

#[test]
fn behind_a_cut_link_the_agent_ends_by_itself_before_the_stop_is_confirmed_and_its_work_is_recovered() {
    let Some(machines) = ssh_hosts() else { return };
    let team = RemoteTeam::of(&machines, &["T1 web"], "runs_on: {ssh: h1}", &[role("web", &agent())]);
    let _supervisor = team.start(&["run"]);
    await_start(&team, "T1", 1);
    machines.set_link("h1", "down");
    assert_eq!(column(&team.json(&["stop"])["unconfirmed"], "reason"), ["not_confirmed"]);
    crate::screen::ControlRoom::start(&team, (100, 24), &[]).press("3").shows("not confirmed");
    wait_until("the stop is confirmed", || team.json(&["list"])["roles"][0]["activity"] == "stopped");
    assert!(!is_alive(&team, "T1"));
    assert!(team.git(&["log", "--format=%s", "task/T1"]).contains("Work"));
    assert!(!in_worktree(&team, "web/late").exists());
    machines.set_link("h1", "up");
    team.pm(&["resume"]);
    await_start(&team, "T1", 2);
    finish_and_merge(&team, &["T1"]);
    assert_eq!(team.read("web/late"), "h1\nh1\n");
}

#[test]
fn on_nomad_a_task_is_merged_after_a_stop_a_cut_link_and_a_killed_supervisor() {
    let Some(machines) = own_cluster() else { return };
    let settings = "runs_on: {nomad: {driver: raw_exec}}\ncheck: hostname | grep '^h[12]$'";
    let team = RemoteTeam::of(&machines, &["T1 web"], settings, &[role("web", &agent())]);
    let supervisor = team.start(&["run"]);
    await_start(&team, "T1", 1);
    team.run(&["stop"]).succeeds();
    team.wait_for_outcomes(&["stopped"]);
    assert!(!is_alive(&team, "T1") && in_worktree(&team, "web/late").exists());
    team.pm(&["resume"]);
    await_start(&team, "T1", 2);

    let hosts = fs::read_to_string(in_worktree(&team, "web/hosts")).unwrap();
    let host = hosts.lines().last().unwrap();
    machines.set_link(host, "down");
    wait_until("the agent has ended itself", || !is_alive(&team, "T1"));
    wait_until("the run is lost", || team.outcomes().get(1).is_some_and(|outcome| outcome == "lost"));
    machines.set_link(host, "up");
    await_start(&team, "T1", 3);

    supervisor.kill();
    let _supervisor = team.start(&["run"]);
    await_start(&team, "T1", 4);
    finish_and_merge(&team, &["T1"]);
    assert_eq!(team.read("web/T1"), "done\n".repeat(4));
    wait_until("no job is left", || team.jobs().is_empty());
}

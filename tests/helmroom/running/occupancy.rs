//! A worktree has one occupant at a time.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use super::{PAUSE, ScriptedTeam, WORK, role};
use crate::harness::wait_until;
use crate::processes::{signal, worktree};

fn paused_team() -> ScriptedTeam {
    ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", &format!("{WORK}; {PAUSE}"))])
}

const IN_T1: [&str; 7] = ["exec", "web", "--task", "T1", "--", "sh", "-c"];

fn in_t1(script: &str) -> Vec<&str> {
    [&IN_T1[..], &[script]].concat()
}

#[test]
fn deleting_the_store_lets_in_no_second_supervisor_and_no_second_agent() {
    let team = paused_team();
    let supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    fs::rename(team.path(".git/helmroom"), team.shared_dir().path("store")).unwrap();
    team.pm(&["patrol", "--accept"]);
    team.run_as("pm", &["run"]).exits(3).complains("running already");
    team.run(&in_t1("echo entered")).exits(3).complains("is at work in").omits("entered");
    wait_until("the supervisor takes orders", || team.path(".git/helmroom/orders/socket").exists());
    team.pm(&["run", "--end"]);
    supervisor.finish().succeeds();
    assert_eq!(worktree(&team, "T1").read("web/T1"), "done\n");
}

#[test]
fn a_supervisor_leaves_a_task_alone_until_the_command_in_its_worktree_has_ended() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", WORK)]);
    let script =
        format!("SHARED='{}'; {PAUSE}; mkdir web; echo first > web/T1", team.shared_dir().root.display());
    let command = team.spawn(&in_t1(&script));
    team.wait_for_file("started-T1");
    team.run_until_idle();
    let _supervisor = team.start_supervisor();
    wait_until("the task waits", || team.run(&["list"]).stdout.contains("taken it over"));
    assert!(team.outcomes().is_empty());
    team.shared_dir().write("go", "");
    command.finish().succeeds();
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("+first\n+done");
}

#[test]
fn an_agent_that_outlived_its_launcher_its_keeper_and_the_store_is_ended_before_the_next() {
    let team = paused_team();
    let first = team.spawn(&in_t1("exec 9>alive; flock 9; echo ready; exec sleep 300 >/dev/null 2>&1"));
    assert_eq!(first.next_line(), "ready");
    signal(&team, "launcher", Signal::STOP);
    signal(&team, "keeper", Signal::KILL);
    drop(first);
    fs::remove_dir_all(team.path(".git/helmroom")).unwrap();
    team.pm(&["patrol", "--accept"]);
    assert!(fs::File::open(worktree(&team, "T1").path("alive")).unwrap().try_lock().is_err());
    team.run(&in_t1("flock -n alive echo alone")).succeeds().prints("alone");
}

#[test]
fn two_plans_at_once_have_a_scratch_worktree_each() {
    let script = "echo $$ > notes; echo $$ >> $SHARED/planners; until [ -e $SHARED/go ]; do sleep 0.05; done
                  [ \"$(cat notes)\" = $$ ] && echo kept >> $SHARED/kept";
    let team = ScriptedTeam::of(&[], "sandbox: none\nrecovery: {max_retries: 0}", &[role("planner", script)]);
    let plans = ["Reserve", "Renew"].map(|text| team.spawn(&["--as", "pm", "plan", text]));
    wait_until("both are at work", || team.wait_for_file("planners").lines().count() == 2);
    team.pm(&["clean"]).prints("it is in use");
    team.shared_dir().write("go", "");
    for plan in plans {
        plan.finish();
    }
    assert_eq!(team.wait_for_file("kept"), "kept\nkept\n");
}

#[test]
fn clean_keeps_a_worktree_that_somebody_elses_process_is_in_or_writes_to() {
    let team = paused_team();
    team.run(&in_t1("true")).succeeds();
    let tree = worktree(&team, "T1");
    let (mut inside, mut outside) = (tree.command("cat", &[]), team.command("cat", &[]));
    inside.current_dir(tree.path("agents"));
    outside.stdout(fs::File::create(tree.path("output")).unwrap());
    for mut command in [outside, inside] {
        let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
        drop(command);
        team.pm(&["clean"]).prints("it is in use");
        drop(process.stdin.take());
        process.wait().unwrap();
    }
    team.pm(&["clean"]);
    assert!(!tree.root.exists());
}

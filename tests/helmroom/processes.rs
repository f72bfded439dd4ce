//! A run's processes all end with it, and no other process does.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::harness::{BOARD, CommandResult, PROGRAM, RunningCommand, TestProject, wait_until};

/// This script starts every kind of process that a signal to the group misses. Each inherits a lock on
/// `alive`, which is free only once the last of them is gone.
const HARD_TO_KILL: &str = r#"
    exec 9>alive; flock 9; trap '' TERM HUP INT
    sleep 300 &
    setsid sleep 300 &
    (env -i setsid sleep 300 &)
    echo kept > work.txt; echo ready
"#;

pub const ENGINES: [&str; 2] = ["none", "bwrap"];

/// Returns the team with this `helmroom.yaml`, under a path too long for a socket and awkward for a shell.
pub fn team_with(config: &str) -> TestProject {
    let team = TestProject::folder()
        .beside(&format!("图书馆 项目/{}/it's 书库", "long name ".repeat(12).trim_end()));
    fs::create_dir_all(&team.root).unwrap();
    assert!(team.root.as_os_str().len() >= 150);
    team.git(&["init", "--quiet"]);
    team.write("helmroom.yaml", config);
    team.filled_from("team").with_baseline()
}

pub fn worktree(team: &TestProject, name: &str) -> TestProject {
    let mut worktree = team.beside("");
    worktree.root = PathBuf::from(format!("{}.worktrees/{name}", team.root.display()));
    worktree
}

/// Runs a script as api, on T201.
pub fn as_api(team: &TestProject, script: &str) -> CommandResult {
    team.run(&["exec", "api", "--task", "T201", "--", "sh", "-c", script])
}

/// Runs a script as `role`, and returns once it has printed `ready`.
pub fn start(team: &TestProject, role: &str, script: &str) -> RunningCommand {
    let running = team.spawn(&["exec", role, "--", "sh", "-c", script]);
    assert_eq!(running.next_line(), "ready");
    running
}

fn start_hard_to_kill(team: &TestProject, role: &str) -> RunningCommand {
    let running = start(team, role, &format!("{HARD_TO_KILL} wait"));
    assert!(has_processes(team, role));
    running
}

fn has_processes(team: &TestProject, role: &str) -> bool {
    fs::File::open(worktree(team, &format!("role-{role}")).path("alive")).unwrap().try_lock().is_err()
}

fn registrations(team: &TestProject) -> Vec<Value> {
    let runs = team.path(".git/helmroom/live").read_dir().unwrap();
    runs.map(|run| serde_json::from_slice(&fs::read(run.unwrap().path().join("run.json")).unwrap()).unwrap())
        .collect()
}

/// Sends a signal to the `keeper` or the `launcher` of the only run.
pub fn signal(team: &TestProject, whom: &str, signal: Signal) {
    let pid = registrations(team)[0][whom]["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}

fn for_each_engine(test: impl Fn(TestProject)) {
    for engine in ENGINES {
        test(team_with(&format!("sandbox: {engine}\n")));
    }
}

#[test]
fn exec_passes_on_the_role_the_input_and_the_exit_status() {
    for_each_engine(|team| {
        let script = "echo $HELMROOM_ROLE $HELMROOM_TASK; helmroom claim T201 >&2; cat; exit 7";
        let mut command = team.command(PROGRAM, &["exec", "api", "--task", "T201", "--", "sh", "-c", script]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"the brief").unwrap();
        CommandResult::from(child.wait_with_output().unwrap())
            .exits(7)
            .prints("api T201\nthe brief")
            .complains("Claimed T201");
        assert!(registrations(&team).is_empty());
    });
}

#[test]
fn exec_refuses_a_missing_program_another_role_and_the_pm() {
    let team = team_with("sandbox: none\n");
    team.run(&["exec", "api", "--", "./absent"]).exits(127).complains("./absent");
    team.run(&["exec", "pm", "--", "true"]).exits(3);
    team.run(&["exec", "nobody", "--", "true"]).exits(3);
    as_api(&team, "helmroom exec web -- true").exits(3).complains("only the PM");
}

#[test]
fn no_process_outlives_its_command() {
    for_each_engine(|team| {
        start(&team, "api", HARD_TO_KILL).finish().succeeds();
        assert!(!has_processes(&team, "api"));
    });
}

#[test]
fn stop_ends_every_process_with_git_locked_and_keeps_the_work() {
    for_each_engine(|team| {
        let running = start_hard_to_kill(&team, "api");
        team.write(".git/index.lock", "");
        team.run(&["stop"]).succeeds();
        assert!(!has_processes(&team, "api"));
        running.finish().exits(4);
        team.remove(".git/index.lock");
        team.run(&["exec", "api", "--", "echo", "started"]).exits(4).omits("started");
        team.pm(&["resume"]);
        team.run(&["exec", "api", "--", "cat", "work.txt"]).succeeds().prints("kept");
    });
}

#[test]
fn stop_needs_neither_the_keeper_nor_the_launcher_nor_the_configuration() {
    for_each_engine(|team| {
        let _running = start_hard_to_kill(&team, "api");
        signal(&team, "keeper", Signal::STOP);
        signal(&team, "launcher", Signal::STOP);
        team.write("helmroom.yaml", "not: [valid");
        team.run(&["stop"]).succeeds();
        assert!(!has_processes(&team, "api"));
    });
}

#[test]
fn stop_catches_a_process_that_keeps_changing_its_id() {
    let team = team_with("sandbox: none\n");
    let script = "exec 9>alive; flock 9; trap '' TERM; echo 'test -e hop && exec setsid -f sh hop' > hop
                  sh hop; echo ready; sleep 300";
    let running = start(&team, "api", script);
    team.run(&["stop"]).succeeds();
    running.finish().exits(4);
    assert!(!has_processes(&team, "api"));
}

#[test]
fn stopping_one_role_leaves_the_others_running() {
    let team = team_with("sandbox: none\n");
    let (api, _web) = (start_hard_to_kill(&team, "api"), start_hard_to_kill(&team, "web"));
    team.run(&["stop", "api"]).succeeds();
    api.finish().exits(4);
    assert!(!has_processes(&team, "api") && has_processes(&team, "web"));
}

#[test]
fn a_flag_written_by_hand_ends_a_run_whose_launcher_hangs() {
    let flags: [&dyn Fn(&TestProject); 3] = [
        &|team| team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: STOP_NOW"),
        &|team| team.edit("team/api.md", "STOP_NOW:", "STOP_NOW: yes"),
        &|team| {
            team.remove(BOARD);
            team.write("STOP_NOW.md", "");
        },
    ];
    for (write_flag, engine) in flags.iter().zip(ENGINES.iter().cycle()) {
        let team = team_with(&format!("sandbox: {engine}\n"));
        let _running = start_hard_to_kill(&team, "api");
        signal(&team, "launcher", Signal::STOP);
        write_flag(&team);
        wait_until("the run is over", || !has_processes(&team, "api"));
    }
}

#[test]
fn an_agent_that_stops_the_team_ends_too_and_the_stop_is_committed() {
    for_each_engine(|team| {
        start(&team, "api", &format!("{HARD_TO_KILL} helmroom stop; wait")).finish().exits(4);
        assert!(!has_processes(&team, "api"));
        assert!(team.read("team/web.md").contains("STOP_NOW (team)"));
        wait_until("the stop is committed", || team.subjects()[0].starts_with("Stop"));
    });
}

#[test]
fn a_run_ends_when_its_launcher_is_killed() {
    for_each_engine(|team| {
        start_hard_to_kill(&team, "api").kill();
        assert!(!has_processes(&team, "api"));
        assert!(registrations(&team).is_empty());
    });
}

#[test]
fn stop_finds_the_processes_of_a_keeper_that_was_killed() {
    let team = team_with("sandbox: none\n");
    let _running =
        start(&team, "api", "exec 9>alive; flock 9; (setsid sleep 300 &); echo ready; env -i sleep 300");
    signal(&team, "launcher", Signal::STOP);
    signal(&team, "keeper", Signal::KILL);
    assert!(has_processes(&team, "api"));
    team.run(&["stop"]).succeeds();
    assert!(!has_processes(&team, "api"));
}

#[test]
fn a_process_that_has_inherited_a_keepers_id_is_left_alone() {
    let team = team_with("sandbox: none\n");
    let running = start_hard_to_kill(&team, "api");
    let mut stale = registrations(&team).remove(0);
    running.kill();
    let mut unrelated = team.command("cat", &[]).stdin(Stdio::piped()).spawn().unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", unrelated.id())).unwrap();
    stale["keeper"]["pid"] = unrelated.id().into();
    team.write(".git/helmroom/live/earlier/run.json", &stale.to_string());
    team.write(".git/helmroom/live/earlier/members.json", &format!("[{}]", stale["keeper"]));
    // This record has the same process ID and start time, but is from another boot and a later version.
    stale["keeper"]["start"] = stat.split(' ').nth(21).unwrap().into();
    stale["boot"] = "another".into();
    stale["added_later"] = true.into();
    team.write(".git/helmroom/live/rebooted/run.json", &stale.to_string());

    team.run(&["stop"]).succeeds();
    assert!(registrations(&team).is_empty());
    drop(unrelated.stdin.take());
    assert!(unrelated.wait().unwrap().success());
}

#[test]
fn an_interactive_command_has_the_terminal_and_its_interrupt() {
    for_each_engine(|team| {
        let terminal = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
        let script = "trap 'echo caught; exit 5' INT; test -t 0 && read word && echo \"heard $word\"
                      while :; do sleep 0.05; done";
        let mut command = portable_pty::CommandBuilder::new(PROGRAM);
        command.args(["exec", "api", "--", "sh", "-c", script]);
        command.cwd(&team.root);
        command.env_clear();
        for (name, value) in team.environment() {
            command.env(name, value);
        }
        let mut child = terminal.slave.spawn_command(command).unwrap();
        drop(terminal.slave);
        let mut keys = terminal.master.take_writer().unwrap();
        let mut lines =
            BufReader::new(terminal.master.try_clone_reader().unwrap()).lines().map_while(Result::ok);
        for (typed, answer) in [("hello\n", "heard hello"), ("\x03", "caught")] {
            keys.write_all(typed.as_bytes()).unwrap();
            assert!(lines.any(|line| line.contains(answer)), "{answer}");
        }
        assert_eq!(child.wait().unwrap().exit_code(), 5);
    });
}

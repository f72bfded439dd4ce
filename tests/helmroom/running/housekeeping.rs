//! The supervisor removes merged tasks' worktrees, and watches the disk.

use std::path::PathBuf;

use super::{ScriptedTeam, WORK, role};
use crate::harness::RunningCommand;

const SETTINGS: &str = "setup: mkdir -p deps; echo x > deps/lib; touch -d 1985-10-26 deps/old; echo x > unignored\n\
                        check: mkdir -p out; echo x > out/report\n";

fn merged(tasks: &[&str], settings: &str, script: &str) -> ScriptedTeam {
    let script = format!("{WORK}; {script}");
    let team =
        ScriptedTeam::of(tasks, &format!("sandbox: none\n{SETTINGS}{settings}"), &[role("web", &script)]);
    team.write(".gitignore", "deps/\nout/\n*.log\n.env\n");
    team.write(".worktreeinclude", ".env\n");
    team.write(".env", "KEY=1\n");
    team.commit_all("Ignore what is made");
    team.run_until_idle();
    for task in tasks {
        team.pm(&["approve", &task[..2]]);
    }
    team.pm(&["merge"]);
    team
}

fn worktree(team: &ScriptedTeam, task: &str) -> PathBuf {
    let runs = team.runs();
    let run = runs.as_array().unwrap().iter().find(|run| run["task"] == task).unwrap();
    run["worktree"].as_str().unwrap().into()
}

#[test]
fn a_merged_worktree_goes_after_its_teardown_and_its_branch_stays_until_clean() {
    let team = merged(&["T1 web", "T2 web"], "teardown: echo $HELMROOM_TASK >> ~/torn", "");
    team.run_until_idle();
    assert!(!worktree(&team, "T1").exists() && !worktree(&team, "T2").exists());
    assert_eq!(std::fs::read_to_string(team.home.join("torn")).unwrap(), "T1\nT2\n");
    assert!(team.notices().is_empty());
    assert_eq!(team.git(&["branch", "--list", "task/*"]).lines().count(), 2);

    team.pm(&["rollback", "T2", "-m", "Not yet"]);
    assert!(!team.path("web/T2").exists());
    team.pm(&["clean"]);
    assert_eq!(team.git(&["branch", "--list", "task/*"]).trim(), "task/T2");
}

#[test]
fn anyone_elses_file_keeps_the_worktree_and_the_pm_is_told_once() {
    let script = "case $HELMROOM_TASK in T1) echo x > notes.log;; T2) echo patched >> deps/lib;; \
                  T3) echo MORE=2 >> .env;; esac";
    let team = merged(&["T1 web", "T2 web", "T3 web", "T4 web", "T5 web"], "", script);
    std::fs::write(worktree(&team, "T4").join("web/T4"), "by hand").unwrap();
    team.run_until_idle();
    let [notice] = &team.notices()[..] else { panic!("{:?}", team.notices()) };
    for kept in ["notes.log", "deps/lib", ".env", "web/T4", "KiB", "clean"] {
        assert!(notice.contains(kept), "{notice}");
    }
    assert!(worktree(&team, "T1").join("notes.log").exists() && !worktree(&team, "T5").exists());
    let ledger = team.read(".git/helmroom/ledger.jsonl");
    team.run_until_idle();
    assert_eq!(team.read(".git/helmroom/ledger.jsonl"), ledger);
    team.pm(&["clean"]);
    assert!(team.notices().is_empty());
}

#[test]
fn a_live_process_or_a_failed_teardown_keeps_the_worktree_while_it_lasts() {
    let team = merged(&["T1 web", "T2 web"], "teardown: test $HELMROOM_TASK = T1 || test -e ~/ready", "");
    let mut shell = team.command("sleep", &["300"]);
    shell.current_dir(worktree(&team, "T1"));
    let shell = RunningCommand::start(shell);
    team.run_until_idle().prints("it is in use").prints("teardown failed");
    assert!(worktree(&team, "T1").exists() && worktree(&team, "T2").exists());
    shell.kill();
    std::fs::write(team.home.join("ready"), "").unwrap();
    team.run_until_idle();
    assert!(!worktree(&team, "T1").exists() && !worktree(&team, "T2").exists() && team.notices().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_announced_and_gets_no_worktree_that_cannot_fit() {
    let settings = "sandbox: none\nworktrees: ../small\nsetup: head -c 3000000 /dev/zero > packages";
    let team = ScriptedTeam::of(&["T1 web", "T2 web", "T3 web"], settings, &[role("web", WORK)]);
    let small = team.beside("small").root;
    std::fs::create_dir(&small).unwrap();
    let mount = ["--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", small.to_str().unwrap()];
    let run = [env!("CARGO_BIN_EXE_helmroom"), "--as", "pm", "run", "--until-idle"];
    let supervisor = RunningCommand::start(team.command("bwrap", &[&mount[..], &run].concat()));
    supervisor.finish().succeeds().prints("T3  the disk has no room for another worktree");
    assert_eq!(team.states(), ["submitted", "submitted", "ready"]);
    assert!(matches!(&team.notices()[..], [one] if one.contains("nearly full")));

    team.run_until_idle();
    assert_eq!((team.states(), team.notices().len()), (vec!["submitted".to_owned(); 3], 0));
}

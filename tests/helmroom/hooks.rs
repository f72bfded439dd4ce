//! Hooks run for helmroom's commits, and never touch the files that people are working on.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::harness::{BOARD, PROGRAM, TestProject, wait_until};

const MINE: &str = "apps/api/loans.py";
const APPROVE: [&str; 4] = ["--as", "pm", "approve", "T102"];
/// This hook counts its runs, and lasts for as long as the file `hold` is in the home folder.
pub const HELD_HOOK: &str =
    "touch ~/hold; echo began >> ~/runs; while [ -e ~/hold ]; do sleep 0.02; done; echo ended >> ~/runs";

/// Waits until [`HELD_HOOK`] runs, calls `interrupt`, and asserts that hook and commit finish once.
pub fn assert_commit_outlasts(team: &TestProject, interrupt: impl FnOnce()) {
    wait_until("the hook runs", || team.home.join("runs").exists());
    interrupt();
    fs::remove_file(team.home.join("hold")).unwrap();
    wait_until("the commit is made", || team.json(&["list"])["uncommitted"] == 0);
    assert_eq!(team.subjects(), ["Approve T102: Filter by author", "Start"]);
    assert_eq!((team.read("../home/runs"), team.status()), ("began\nended\n".into(), "".into()));
}

/// Returns what would show that a file was written or replaced, even if it was put back.
pub fn fingerprint(team: &TestProject, file: &str) -> (u64, i64, i64, String) {
    let found = team.path(file).metadata().unwrap();
    (found.ino(), found.ctime(), found.ctime_nsec(), team.read(file))
}

#[test]
fn no_hook_reaches_the_checkout_by_stashing_resetting_or_formatting() {
    let scripts = [
        "git checkout -- .",
        "unset GIT_DIR GIT_WORK_TREE; git stash --include-untracked --keep-index --quiet; git clean -fdxq",
        "cd \"$(dirname \"$0\")/../..\"; for file in apps/api/* notes.txt team/*; do echo formatted > $file; done",
    ];
    for hook in ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"] {
        let team = TestProject::team();
        team.write(MINE, "an hour of thought\n");
        team.write("notes.txt", "untracked\n");
        let fingerprints = || [MINE, "notes.txt"].map(|file| fingerprint(&team, file));
        let count_beside = || team.root.parent().unwrap().read_dir().unwrap().count();
        let (before, beside) = ((fingerprints(), team.status()), count_beside());
        for script in scripts {
            team.hook(hook, &format!("echo ran >> ~/runs; {script}"));
            team.pm(&["note", "T102", "-m", "Seen"]).omits("not committed");
            assert_eq!((fingerprints(), team.status()), before, "{hook}: {script}");
        }
        assert_eq!(team.read("../home/runs"), "ran\nran\nran\n");
        assert_eq!(count_beside(), beside);
    }
}

#[test]
fn an_edit_made_while_a_hook_runs_is_out_of_its_reach() {
    let team = TestProject::team();
    team.hook("pre-commit", &format!("{HELD_HOOK}; git checkout -- ."));
    let approval = team.spawn(&APPROVE);
    wait_until("the hook runs", || team.home.join("runs").exists());
    team.write(MINE, "typed meanwhile\n");
    team.remove("../home/hold");
    approval.finish().succeeds().omits("not committed");
    assert_eq!(team.read(MINE), "typed meanwhile\n");
}

#[test]
fn a_hook_sees_the_commit_and_the_untracked_tools_and_nothing_of_an_earlier_hook() {
    for sets_worktree in [false, true] {
        let team = TestProject::team();
        if sets_worktree {
            team.git(&["config", "core.worktree", team.root.to_str().unwrap()]);
        }
        team.write(".git/info/exclude", "node_modules/\n");
        team.write("node_modules/lint", "git diff --quiet && ! [ -e litter ] && cp team/board.md ~/linted\n");
        team.write(MINE, "unstaged\n");
        team.hook("pre-commit", "sh node_modules/lint && touch litter && echo spoilt > apps/api/loans.py");
        for command in [&["approve", "T102"][..], &["note", "T103", "-m", "Later"]] {
            team.pm(command).omits("not committed");
            assert_eq!(team.read("../home/linted"), team.read(BOARD));
        }
        assert_eq!(team.status(), format!(" M {MINE}"));
    }
}

#[test]
fn a_hook_runs_elsewhere_if_there_is_no_place_beside_the_checkout() {
    let team = TestProject::team();
    team.write("../.library.helmroom-commit", "in the way\n");
    team.write(MINE, "unstaged\n");
    team.hook("pre-commit", "git checkout -- . && git diff --cached --name-only > ~/saw");
    team.pm(&["approve", "T102"]).omits("not committed");
    assert_eq!((team.read(MINE), team.read("../home/saw")), ("unstaged\n".into(), format!("{BOARD}\n")));
}

#[test]
fn a_hook_that_times_out_may_clean_up_after_its_shell_has_gone() {
    let team = TestProject::team();
    let tool = "trap 'sleep 0.5; touch ~/cleaned; exit 1' INT; while :; do sleep 0.05; done";
    team.write("../home/tool", tool);
    team.hook("pre-commit", "sh ~/tool; true");
    team.run_with(&[("HELMROOM_COMMIT_TIMEOUT", "3")], &APPROVE).succeeds().complains("did not finish");
    assert!(team.home.join("cleaned").exists());
}

#[test]
fn a_commands_commit_outlasts_ctrl_c_and_a_closed_terminal() {
    for signal in [Signal::INT, Signal::HUP] {
        let team = TestProject::team();
        team.hook("pre-commit", HELD_HOOK);
        let mut approval =
            team.command(PROGRAM, &APPROVE).stdout(Stdio::null()).process_group(0).spawn().unwrap();
        assert_commit_outlasts(&team, || kill_process_group(Pid::from_child(&approval), signal).unwrap());
        assert!(approval.wait().unwrap().success());
    }
}

//! `reject --fresh`.

use std::path::PathBuf;

use serde_json::json;

use super::conversations::{input, of_runs, talking_team, work};
use super::{ScriptedTeam, WORK, role};
use crate::harness::RunningCommand;
use crate::screen::ControlRoom;

const SAVED: &str = "refs/helmroom/saved/T1-rejected-1";

fn worktree(team: &ScriptedTeam) -> PathBuf {
    team.worktree_of_run(0)
}

/// Returns a team whose task awaits review, with a changed and a new file left in its worktree.
fn team_with_old_work() -> ScriptedTeam {
    let script = "mkdir -p web; echo >> $SHARED/runs; echo work > web/run-$(($(wc -l < $SHARED/runs)))";
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", script)]);
    team.run_until_idle();
    std::fs::write(worktree(&team).join("web/run-1"), "changed\n").unwrap();
    std::fs::write(worktree(&team).join("web/notes"), "new\n").unwrap();
    team
}

fn saved(team: &ScriptedTeam, file: &str) -> String {
    team.git(&["show", &format!("{SAVED}:{file}")]).trim().to_owned()
}

#[test]
fn the_next_run_starts_from_the_target_and_the_old_work_is_under_the_named_ref() {
    let team = team_with_old_work();
    team.commit_file("later.txt", "later\n", "Move the target on");
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]).prints(SAVED);
    team.run(&["show", "T1"]).prints(SAVED);
    assert_eq!(saved(&team, "web/run-1"), "work");
    team.run_until_idle();

    team.run(&["diff", "T1"]).prints("web/run-2").omits("web/run-1").omits("notes");
    assert!(worktree(&team).join("later.txt").exists());
    assert_eq!([saved(&team, "web/run-1"), saved(&team, "web/notes")], ["changed", "new"]);
    assert!(team.shared_dir().read("brief-web").contains("Start over from"));

    team.pm(&["reject", "T1", "-m", "Closer"]);
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("web/run-2").prints("web/run-3");
    team.pm(&["reject", "T1", "-m", "No", "--fresh"]).prints("T1-rejected-2");
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["merge", "T1"]);
    assert_eq!(team.git(&["ls-files", "web"]).trim(), "web/run-4");
}

#[test]
fn undo_gives_the_work_back_until_exec_or_a_run_has_started_over() {
    let team = team_with_old_work();
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]);
    team.pm(&["undo"]);
    team.pm(&["reject", "T1", "-m", "Only a little wrong"]);
    team.pm(&["exec", "web", "--task", "T1", "--", "cat", "web/run-1", "web/notes"]).prints("changed\nnew");

    team.pm(&["reject", "T1", "-m", "Wrong after all", "--fresh"]);
    let list = ["exec", "web", "--task", "T1", "--", "sh", "-c", "mkdir -p web; ls web; touch web/by-hand"];
    team.pm(&list).omits("run-1").complains("starts over");
    team.run_as("pm", &["undo"]).exits(3).complains("T1-rejected-2");
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("web/by-hand").prints("web/run-2").omits("web/run-1");
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_put_back_under_a_process_that_works_in_the_worktree() {
    let team = team_with_old_work();
    let mut shell = team.command("sleep", &["600"]);
    shell.current_dir(worktree(&team));
    let shell = RunningCommand::start(shell);
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]);
    team.run_until_idle().prints("starts over once no program or shell is left");
    team.run_as("pm", &["exec", "web", "--task", "T1", "--", "true"]).exits(3);
    assert_eq!((team.states(), team.outcomes().len()), (vec!["rejected".to_owned()], 1));
    assert!(worktree(&team).join("web/notes").exists());
    shell.kill();
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("web/run-2").omits("web/run-1");
}

#[test]
fn a_fresh_start_that_is_killed_midway_is_finished_by_the_next_run_and_loses_nothing() {
    let team = team_with_old_work();
    // Git runs this filter while it writes the target's new file into the worktree.
    let shared = team.shared_dir();
    let filter =
        format!("cd '{}'; echo > writing; until [ -e go ]; do sleep 0.05; done; cat", shared.root.display());
    team.write(".gitattributes", "slow.txt filter=slow\n");
    team.write("slow.txt", "slow\n");
    team.commit_all("Add a file that is slow to check out");
    team.git(&["config", "filter.slow.smudge", &filter]);
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]);
    let supervisor = team.start_supervisor();
    team.wait_for_file("writing");
    supervisor.signal(rustix::process::Signal::KILL);
    shared.write("go", "");
    supervisor.finish();
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("web/run-2").omits("web/run-1").omits("notes").omits("slow.txt");
    assert_eq!([saved(&team, "web/run-1"), saved(&team, "web/notes")], ["changed", "new"]);
}

#[test]
fn a_running_agent_is_ended_and_what_its_ignore_file_hid_does_not_pass_for_new_work() {
    let script = "mkdir -p web; if [ -e $SHARED/started ]; then echo new > web/new; exit; fi
        echo built > web/.gitignore; echo old > web/built; git add web; git commit -qm Begin; echo half > web/half
        echo > $SHARED/started; sleep 600";
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", script)]);
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started");
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]);
    team.wait_for_outcomes(&["stopped", "delivered"]);
    assert_eq!(team.runs()[1]["files"], json!(["web/new"]));
    assert_eq!(saved(&team, "web/half"), "half");
    assert!(team.git(&["log", "--glob=refs/helmroom/saved", "--name-only"]).contains("web/built"));
}

#[test]
fn a_key_in_the_rejections_field_starts_over_in_a_new_conversation() {
    let team = talking_team(WORK);
    work(&team);
    let mut room = ControlRoom::start(&team, (80, 24), &[]);
    room.shows("needs you");
    room.press("0").shows("review");
    room.press("r").shows("Start over");
    room.press("\x0fWrong way\r").shows("to start over");
    work(&team);
    assert!(input(&team, 2).contains("You are web, one of a team"));
    team.pm(&["reject", "T1", "-m", "Closer"]);
    work(&team);
    assert_eq!(of_runs(&team, "resumed"), json!([false, false, true]));
    assert_eq!(team.git(&["show", "task/T1:web/T1"]).lines().count(), 2);
}

#[test]
fn an_agent_that_somebody_else_starts_is_told_to_start_over() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", "")]);
    team.run_as("web", &["claim", "T1"]).succeeds();
    team.commit_file("web/page", "old\n", "T1: Add the page");
    team.run_as("web", &["submit", "T1"]).succeeds();
    team.pm(&["reject", "T1", "-m", "Wrong way", "--fresh"]);
    team.run_as("web", &["brief", "web"]).prints("## Start over").prints(SAVED);
    assert_eq!((saved(&team, "web/page"), team.read("web/page")), ("old".to_owned(), "old\n".to_owned()));
    team.run_as("web", &["claim", "T1"]).succeeds();
    team.run_as("web", &["submit", "T1"]).succeeds();
    team.pm(&["reject", "T1", "-m", "Closer"]);
    team.run_as("web", &["brief", "web"]).omits("## Start over");
}

#[test]
fn a_task_that_works_ahead_starts_over_from_the_work_that_it_stands_on() {
    let roles = [role("web", WORK), role("api", WORK)];
    let team = ScriptedTeam::of(&["T1 api", "T2 web; Depends on: T1"], "work_ahead: true", &roles);
    team.run_until_idle();
    team.pm(&["reject", "T2", "-m", "Wrong way", "--fresh"]);
    team.pm(&["exec", "web", "--task", "T2", "--", "git", "ls-files"]).prints("api/T1").omits("web/T2");
    team.run_until_idle();
    team.run(&["diff", "T2"]).prints("+done").omits("+done\n+done").omits("api/T1");
}

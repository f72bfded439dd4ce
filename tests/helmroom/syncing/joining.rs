//! Both clones change the board before either syncs.

use super::{Clones, hand_in, inbox_text};
use crate::harness::{TestProject, column, path_starting_with, write_program};
use crate::running::{BOARD, PAUSE, ScriptedTeam, WORK, role};
use crate::screen::ControlRoom;

fn kinds(clone: &TestProject) -> Vec<String> {
    column(&clone.json(&["inbox"])["items"], "kind")
}

fn add(clone: &TestProject, title: &str) {
    clone.pm(&["add", title, "--owner", "web"]);
}

/// The laptop's changes reach the remote first, so the desktop merges.
fn sync_laptop_first(clones: &Clones) {
    for clone in [&clones.laptop, &clones.desktop, &clones.laptop] {
        clone.pm(&["sync"]);
    }
    assert_eq!(clones.desktop.read(BOARD), clones.laptop.read(BOARD));
}

fn with_work_handed_in(settings: &str) -> Clones {
    let clones = Clones::with(settings);
    hand_in(&clones.desktop, "T1", "web/one", "one\n");
    clones.sync_both();
    clones
}

fn approved_here_and_rejected_there() -> Clones {
    let clones = with_work_handed_in("");
    clones.laptop.pm(&["reject", "T1", "-m", "Too slow"]);
    clones.desktop.pm(&["approve", "T1"]);
    sync_laptop_first(&clones);
    clones
}

#[test]
fn notes_fields_and_hand_edits_from_both_clones_are_all_kept() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&*clones.desktop, &clones.laptop);
    desktop.pm(&["note", "T1", "-m", "From the desk"]);
    desktop.pm(&["edit", "T1", "--priority", "1", "--title", "Desk title"]);
    desktop.edit(BOARD, "# Tasks\n", "# Tasks\n\nWe ship in May.\n");
    laptop.pm(&["note", "T1", "-m", "From the train"]);
    laptop.pm(&["edit", "T1", "--title", "Train title"]);
    laptop.pm(&["block", "T1", "-m", "No data"]);
    sync_laptop_first(&clones);
    let (task, board) = (desktop.task("T1"), desktop.read(BOARD));
    assert_eq!((&task["title"], &task["state"]), (&"Train title".into(), &"blocked".into()));
    assert_eq!(task["priority"], 1);
    for words in ["From the desk", "From the train", "We ship in May.", "Desk title", "No data"] {
        assert_eq!(board.matches(words).count(), 1, "{words} in\n{board}");
    }
    assert!(desktop.status().is_empty() && desktop.alerts().is_empty() && laptop.alerts().is_empty());
}

#[test]
fn a_decision_outlasts_an_agents_later_move_whichever_clone_merges() {
    for is_decided_on_laptop in [false, true] {
        let clones = Clones::with("");
        let mut sides = [&*clones.desktop, &clones.laptop];
        sides.rotate_left(usize::from(is_decided_on_laptop));
        sides[0].pm(&["set", "T1", "cancelled"]);
        sides[1].run_as("web", &["claim", "T1"]).succeeds();
        sync_laptop_first(&clones);
        for clone in sides {
            assert_eq!(clone.task("T1")["state"], "cancelled");
            assert_eq!(inbox_text(clone), "");
        }
    }
}

#[test]
fn a_later_approval_of_what_the_other_clone_has_merged_is_no_clash() {
    // Approvals of the same second are one and the same commit.
    for laptops_time in ["2030-01-01T00:00:00Z", "2030-01-01T00:00:01Z"] {
        let clones = with_work_handed_in("");
        let approve_at = |clone: &TestProject, time: &str| {
            let times = [("GIT_AUTHOR_DATE", time), ("GIT_COMMITTER_DATE", time)];
            clone.run_with(&times, &["--as", "pm", "approve", "T1"]).succeeds();
            clone.git(&["rev-parse", "HEAD"])
        };
        let first = approve_at(&clones.desktop, "2030-01-01T00:00:00Z");
        clones.desktop.pm(&["merge", "T1"]);
        assert_eq!(approve_at(&clones.laptop, laptops_time) == first, laptops_time.ends_with("00Z"));
        sync_laptop_first(&clones);
        for clone in [&*clones.desktop, &clones.laptop] {
            assert_eq!(clone.task("T1")["state"], "done");
            assert_eq!(inbox_text(clone), "");
        }
    }
}

#[test]
fn opposed_decisions_hold_the_merge_in_both_clones_until_one_of_them_chooses() {
    let clones = approved_here_and_rejected_there();
    let (desktop, laptop) = (&*clones.desktop, &clones.laptop);
    for (clone, here, there) in [(desktop, "approved", "rejected"), (laptop, "rejected", "approved")] {
        let text = inbox_text(clone);
        assert_eq!(kinds(clone), ["clash"], "{text}");
        assert!(
            text.contains(&format!("(here: {here}; on ")) && text.ends_with(&format!(": {there})")),
            "{text}"
        );
        let refusal = clone.run_as("pm", &["merge", "T1"]);
        assert!(
            refusal.code != Some(0) && format!("{refusal:?}").contains("decided two ways"),
            "{refusal:?}"
        );
    }
    laptop.pm(&["approve", "T1"]);
    laptop.pm(&["undo"]);
    assert_eq!(kinds(laptop), ["clash"]);
    laptop.pm(&["approve", "T1"]);
    sync_laptop_first(&clones);
    assert_eq!(kinds(desktop), ["merge"]);
    desktop.pm(&["merge", "T1"]);
    assert_eq!(desktop.read("web/one"), "one\n");
}

#[test]
fn one_key_keeps_the_decision_that_the_board_shows() {
    let clones = approved_here_and_rejected_there();
    let mut room = ControlRoom::open_with(&clones.laptop, (120, 24), &[]);
    room.press("0").shows("▌clash").shows("A keeps it");
    room.press("A").shows("Nothing needs you");
    drop(room);
    sync_laptop_first(&clones);
    assert_eq!(clones.desktop.task("T1")["state"], "rejected");
    assert_eq!(inbox_text(&clones.desktop), "");
}

#[test]
fn two_different_choices_clash_again() {
    let clones = approved_here_and_rejected_there();
    clones.desktop.pm(&["set", "T1", "rejected"]);
    assert_eq!(inbox_text(&clones.desktop), "");
    clones.laptop.pm(&["approve", "T1"]);
    sync_laptop_first(&clones);
    assert_eq!(clones.laptop.task("T1")["state"], "rejected");
    assert_eq!(kinds(&clones.laptop), ["clash"]);
}

/// The desktop's T3 has run and is approved, and the laptop's T3 has a commit on the target.
fn with_two_tasks_under_one_id(settings: &str) -> Clones {
    let team =
        ScriptedTeam::of(&["T1 web", "T2 web"], &format!("remote: origin\n{settings}"), &[role("web", WORK)]);
    let clones = Clones::of(team);
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    for task in ["T1", "T2"] {
        desktop.pm(&["set", task, "draft"]);
    }
    add(desktop, "Desk work");
    desktop.pm(&["edit", "T2", "--depends-on", "T3"]);
    desktop.run_until_idle();
    desktop.pm(&["approve", "T3"]);
    add(laptop, "Train work");
    laptop.commit_file("web/train", "train\n", "T3: on the train");
    laptop.pm(&["sync"]);
    clones
}

fn assert_renumbered(clones: &Clones) {
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    assert_eq!(desktop.task("T2")["depends_on"][0], "T4");
    assert_eq!(column(&desktop.runs(), "task"), ["T4"]);
    assert_eq!(desktop.git(&["branch", "--list", "--format=%(refname:short)", "task/*"]), "task/T4");
    assert!(desktop.git(&["worktree", "list"]).contains("worktrees/T4 "));
    sync_laptop_first(clones);
    for clone in [&**desktop, laptop] {
        assert_eq!(["T3", "T4"].map(|id| clone.task(id)["title"].clone()), ["Train work", "Desk work"]);
        assert_eq!(kinds(clone), ["merge"], "{}", inbox_text(clone));
        clone.run(&["diff", "T3"]).prints("web/train").omits("web/T3");
        clone.run(&["diff", "T4"]).prints("web/T3").omits("web/train");
        clone.run(&["log", "T3"]).prints("Train work").omits("Desk work");
        clone.run(&["log", "T4"]).prints("Approve T4").omits("Train work").omits("unconfirmed");
    }
    desktop.pm(&["merge", "T4"]);
    desktop.run(&["diff", "T4"]).prints("web/T3").omits("web/train");
    desktop.run(&["diff", "T3"]).omits("web/T3");
}

#[test]
fn the_task_not_yet_pushed_is_renumbered_with_its_approval_runs_branch_and_commits() {
    for settings in ["", "board_branch: board"] {
        let clones = with_two_tasks_under_one_id(settings);
        clones.desktop.pm(&["sync"]).prints("T4");
        clones.desktop.run_as("pm", &["undo"]).complains("cannot undo");
        assert_renumbered(&clones);
    }
}

#[test]
fn a_sync_that_is_killed_once_the_branch_has_moved_is_finished_by_the_next_command() {
    let clones = with_two_tasks_under_one_id("");
    let (desktop, folder) = (&clones.desktop, clones.desktop.beside("bin"));
    let git = which::which("git").unwrap().display().to_string();
    let killer = format!(
        "#!/bin/sh\n{git} rev-parse -q --verify main^2 >/dev/null && kill -9 $PPID && exit 1\nexec {git} \"$@\"\n"
    );
    write_program(&folder.path("git"), &killer);
    let path = path_starting_with(&folder.root);
    assert_eq!(desktop.run_with(&[("PATH", &path)], &["--as", "pm", "sync"]).code, None);
    assert_eq!(desktop.git(&["branch", "--list", "--format=%(refname:short)", "task/*"]), "task/T3");
    assert_eq!(desktop.task("T4")["state"], "approved");
    assert_eq!(column(&desktop.runs(), "task"), ["T4"]);
    desktop.pm(&["sync"]);
    assert_renumbered(&clones);
}

#[test]
fn a_snooze_stays_with_its_renumbered_task() {
    let clones = Clones::with("");
    add(&clones.laptop, "Train work");
    clones.laptop.run_as("web", &["ask", "T3", "-m", "Which train?"]).succeeds();
    add(&clones.desktop, "Desk work");
    clones.desktop.run_as("web", &["ask", "T3", "-m", "Which desk?"]).succeeds();
    clones.desktop.pm(&["snooze", "T3", "2h"]);
    sync_laptop_first(&clones);
    assert_eq!(inbox_text(&clones.desktop), "web asks about T3: Which train?");
}

#[test]
fn a_run_on_a_renumbered_task_is_ended_and_goes_on_with_its_files_under_the_new_id() {
    let script = format!("mkdir -p web; echo $HELMROOM_TASK >> web/ids; {PAUSE}");
    let clones = Clones::of(ScriptedTeam::of(&["T1 docs"], "remote: origin", &[role("web", &script)]));
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    laptop.pm(&["add", "Train work"]);
    laptop.pm(&["set", "T2", "draft"]);
    laptop.pm(&["sync"]);
    // The supervisor syncs as it starts, so the remote is away until the agent is at work.
    let address = desktop.git(&["remote", "get-url", "origin"]);
    desktop.git(&["remote", "set-url", "origin", &format!("{address}-away")]);
    add(desktop, "Desk work");
    let _supervisor = desktop.start_supervisor();
    desktop.wait_for_file("started-T2");
    desktop.git(&["remote", "set-url", "origin", &address]);
    desktop.pm(&["sync"]);
    desktop.wait_for_file("started-T3");
    desktop.shared_dir().write("go", "");
    desktop.wait_for_state("T3", "submitted");
    assert_eq!(desktop.git(&["show", "task/T3:web/ids"]), "T2\nT3");
    assert_eq!((desktop.task("T2")["state"].as_str(), desktop.tries_used()), (Some("draft"), 0));
}

#[test]
fn a_command_at_work_on_the_task_holds_the_sync_until_it_ends() {
    let clones = Clones::with("");
    let desktop = &clones.desktop;
    add(&clones.laptop, "Train work");
    clones.laptop.pm(&["sync"]);
    add(desktop, "Desk work");
    let script = format!("SHARED='{}'; {PAUSE}", desktop.shared_dir().root.display());
    let command = desktop.spawn(&["--as", "pm", "exec", "web", "--task", "T3", "--", "sh", "-c", &script]);
    desktop.wait_for_file("started-T3");
    assert!(super::sync(desktop).to_string().contains("T3 has to be renumbered"));
    assert_eq!(desktop.task("T3")["title"], "Desk work");
    desktop.shared_dir().write("go", "");
    command.finish().succeeds();
    desktop.pm(&["sync"]);
    assert_eq!(desktop.task("T4")["title"], "Desk work");
}

//! The branches that hold tasks' work.

use super::{Clones, hand_in, sync};
use crate::screen::ControlRoom;

#[test]
fn work_is_approved_on_one_clone_and_merged_on_the_other() {
    let clones = Clones::with("");
    clones.desktop.run_until_idle();
    clones.sync_both();
    clones.laptop.pm(&["diff", "T1"]).prints("web/T1");
    clones.laptop.pm(&["approve", "T1"]);
    clones.sync_both();
    clones.desktop.pm(&["merge"]);
    clones.sync_both();
    assert_eq!(clones.laptop.read("web/T1"), "done\n");
    assert_eq!((clones.laptop.alerts(), clones.desktop.alerts()), (vec![], vec![]));
    assert!(clones.remote_tip("task/T1").is_none() && clones.remote_tip("task/T2").is_some());
}

#[test]
fn work_that_is_not_here_is_fetched_or_cannot_be_approved() {
    let clones = Clones::with("");
    hand_in(&clones.desktop, "T1", "web/a", "a\n");
    clones.desktop.git(&["push", "--quiet", "origin", "main"]);
    clones.laptop.pm(&["sync"]);
    clones.laptop.run_as("pm", &["approve", "T1"]).exits(3).complains("not in this clone");
    clones.laptop.run_as("pm", &["set", "T1", "approved"]).exits(3);
    let mut room = ControlRoom::open(&clones.laptop);
    room.press("0").shows("The work of T1 is not in this clone").stops_showing("a approve");
    drop(room);

    clones.desktop.git(&["push", "--quiet", "origin", "task/T1"]);
    clones.laptop.pm(&["approve", "T1"]);
    clones.laptop.pm(&["merge"]);
    assert_eq!(clones.laptop.read("web/a"), "a\n");
}

#[test]
fn an_earlier_round_of_the_work_cannot_be_approved_for_the_latest() {
    let clones = Clones::with("");
    hand_in(&clones.desktop, "T1", "web/a", "first\n");
    clones.sync_both();
    clones.desktop.pm(&["reject", "T1", "-m", "Again"]);
    hand_in(&clones.desktop, "T1", "web/a", "second\n");
    clones.desktop.git(&["push", "--quiet", "origin", "main"]);
    clones.laptop.pm(&["sync"]);
    clones.laptop.run_as("pm", &["approve", "T1"]).exits(3).complains("not in this clone");
}

#[test]
fn a_branch_with_a_secret_a_workflow_or_a_large_file_waits_for_its_approval() {
    let key = format!("token = \"ghp_{}\"\n", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    let large = "x".repeat(6 << 20);
    for (file, text) in
        [("web/key.py", key.as_str()), (".github/workflows/ci.yml", "on: push\n"), ("web/big.bin", &large)]
    {
        let clones = Clones::with("");
        let commit = hand_in(&clones.desktop, "T1", file, text);
        clones.desktop.pm(&["sync"]).prints("T1 is not pushed before you approve it");
        assert_eq!(clones.remote.try_git(&["cat-file", "-e", &commit]).code, Some(1), "{file}");
        clones.desktop.pm(&["approve", "T1"]);
        clones.desktop.pm(&["sync"]);
        assert_eq!(clones.remote_tip("task/T1"), Some(commit));
    }
}

#[test]
fn a_secret_that_a_later_commit_removes_still_keeps_the_branch_here() {
    let clones = Clones::with("");
    hand_in(
        &clones.desktop,
        "T1",
        "web/key.py",
        &format!("token = \"ghp_{}\"\n", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"),
    );
    clones.desktop.pm(&["reject", "T1", "-m", "No keys"]);
    hand_in(&clones.desktop, "T1", "web/key.py", "token = None\n");
    clones.desktop.pm(&["sync"]);
    assert_eq!(clones.remote_tip("task/T1"), None);
}

#[test]
fn our_own_rewritten_branch_replaces_its_copy_but_never_someone_elses_commit() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    let amend = |message: &str| {
        desktop.git(&["switch", "--quiet", "task/T1"]);
        desktop.git(&["commit", "--quiet", "--amend", "-m", message]);
        let tip = desktop.head();
        desktop.git(&["switch", "--quiet", "main"]);
        tip
    };
    hand_in(desktop, "T1", "web/a", "a\n");
    desktop.pm(&["sync"]);
    let amended = amend("T1: reworded");
    clones.sync_both();
    assert_eq!(clones.remote_tip("task/T1"), Some(amended));

    laptop.git(&["switch", "--quiet", "task/T1"]);
    let theirs = laptop.commit_file("web/b", "b\n", "T1: a reviewer's fix");
    laptop.git(&["push", "--quiet", "origin", "task/T1"]);
    amend("T1: reworded again");
    desktop.run_as("pm", &["sync"]).exits(1).prints("task/T1 has other commits on origin");
    assert_eq!(clones.remote_tip("task/T1"), Some(theirs));
}

#[test]
fn a_worktree_follows_the_remote_unless_it_has_uncommitted_work() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    desktop.run_until_idle();
    clones.sync_both();
    laptop.git(&["switch", "--quiet", "task/T1"]);
    laptop.commit_file("web/T1", "better\n", "T1: a reviewer's fix");
    laptop.git(&["switch", "--quiet", "main"]);
    laptop.pm(&["sync"]);

    let folder = desktop.git(&["for-each-ref", "--format=%(worktreepath)", "refs/heads/task/T1"]);
    let file = std::path::Path::new(&folder).join("web/T1");
    std::fs::write(&file, "unsaved\n").unwrap();
    desktop.pm(&["sync"]).prints("its worktree has uncommitted changes");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "unsaved\n");
    std::fs::write(&file, "done\n").unwrap();
    assert_eq!(sync(desktop)["updated_branches"][0], "task/T1");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "better\n");
}

#[test]
fn with_an_interval_merge_first_hears_of_a_rejection() {
    let clones = Clones::with("sync: 1h");
    hand_in(&clones.desktop, "T1", "web/a", "a\n");
    clones.desktop.pm(&["approve", "T1"]);
    clones.sync_both();
    clones.laptop.pm(&["reject", "T1", "-m", "On second thought"]);
    clones.laptop.pm(&["sync"]);
    clones.desktop.run_as("pm", &["merge", "T1"]).exits(3);
    assert!(!clones.desktop.path("web/a").exists());
}

#[test]
fn work_that_was_merged_during_a_clash_is_rolled_back_and_not_rejected() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    hand_in(desktop, "T1", "web/a", "a\n");
    desktop.pm(&["approve", "T1"]);
    clones.sync_both();
    desktop.pm(&["merge", "T1"]);
    desktop.pm(&["sync"]);
    laptop.pm(&["reject", "T1", "-m", "On second thought"]);
    laptop.pm(&["sync"]).prints("decided two ways");
    laptop.run_as("pm", &["reject", "T1", "-m", "No"]).exits(3).complains("rollback T1");
    laptop.pm(&["set", "T1", "done"]);
    laptop.pm(&["rollback", "T1"]);
    assert!(!laptop.path("web/a").exists());
}

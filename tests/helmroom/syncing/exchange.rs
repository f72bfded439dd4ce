//! The board and the target.

use super::{Clones, inbox_text, sync};
use crate::harness::{TestProject, wait_until};
use crate::running::{BOARD, ScriptedTeam, WORK, role};
use crate::screen::ControlRoom;

const SYNC_KEY: &str = "\x13";

#[test]
fn without_the_settings_nothing_is_sent() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    let remote = team.beside("remote.git");
    team.git(&["init", "--quiet", "--bare", remote.root.to_str().unwrap()]);
    team.git(&["remote", "add", "origin", remote.root.to_str().unwrap()]);
    team.run_as("pm", &["sync"]).exits(1).complains("remote: origin");
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    team.pm(&["stop"]);
    assert_eq!(remote.git(&["for-each-ref"]), "");
}

#[test]
fn only_the_pm_syncs_and_a_changed_remote_needs_a_yes() {
    let clones = Clones::with("");
    clones.desktop.run_as("web", &["sync"]).exits(3);
    clones.desktop.git(&["remote", "add", "other", "/nowhere"]);
    clones.desktop.edit("helmroom.yaml", "remote: origin", "remote: other");
    clones.desktop.run_as("pm", &["sync"]).exits(3).complains("+ remote: other");
}

#[test]
fn changes_of_both_clones_meet_and_then_nothing_more_is_exchanged() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    desktop.pm(&["note", "T1", "-m", "From the desktop"]);
    desktop.commit_file("a.txt", "a\n", "Add a");
    laptop.pm(&["note", "T1", "-m", "From the laptop"]);
    laptop.commit_file("b.txt", "b\n", "Add b");
    laptop.edit(BOARD, "T2 Task", "T2 Edited by hand");
    laptop.write("unsaved.txt", "mine\n");
    clones.sync_both();

    assert_eq!(desktop.head(), laptop.head());
    let board = desktop.read(BOARD);
    assert!(
        ["From the desktop", "From the laptop", "Edited by hand"].iter().all(|text| board.contains(text)),
        "{board}"
    );
    assert_eq!((desktop.read("b.txt"), laptop.read("a.txt")), ("b\n".into(), "a\n".into()));
    assert_eq!((desktop.status(), laptop.status()), ("".into(), "?? unsaved.txt".into()));
    let refs = clones.remote.git(&["for-each-ref"]);
    for clone in [&**desktop, laptop] {
        clone.pm(&["sync"]).prints("Up to date with origin");
        assert_eq!(clone.alerts(), [""; 0]);
    }
    assert_eq!(clones.remote.git(&["for-each-ref"]), refs);
}

#[test]
fn offline_everything_works_and_catches_up_later() {
    let clones = Clones::with("");
    let away = clones.remote.beside("away.git");
    std::fs::rename(&clones.remote.root, &away.root).unwrap();
    clones.desktop.run_until_idle().complains("Other clones do not know");
    clones.desktop.pm(&["approve", "T1"]);
    clones.desktop.pm(&["merge"]);
    let answer = clones.desktop.run_as("pm", &["--json", "sync"]).exits(1).json();
    assert!(answer["offline"] == true && answer["ahead"].as_u64() > Some(0), "{answer}");
    assert_eq!(clones.desktop.notices(), [""; 0]);

    std::fs::rename(&away.root, &clones.remote.root).unwrap();
    clones.sync_both();
    assert_eq!(
        (clones.laptop.task("T1")["state"].as_str(), clones.laptop.read("web/T1").as_str()),
        (Some("done"), "done\n")
    );
    assert_eq!(clones.laptop.alerts(), [""; 0]);
}

#[test]
fn a_conflict_in_code_changes_nothing_and_holds_up_no_stop() {
    let clones = Clones::with("");
    clones.desktop.commit_file("a.txt", "desktop\n", "Add a");
    clones.desktop.pm(&["stop"]);
    clones.desktop.pm(&["sync"]);
    clones.laptop.commit_file("a.txt", "laptop\n", "Add a");
    clones.laptop.run_as("pm", &["sync"]).exits(1).prints("a.txt changed both here and on origin");
    assert_eq!(clones.laptop.read("a.txt"), "laptop\n");
    assert!(inbox_text(&clones.laptop).contains("git merge origin/main"));
    clones.laptop.run_as("web", &["claim", "T1"]).exits(4);

    clones.laptop.pm(&["commit"]);
    clones.laptop.git(&["merge", "--quiet", "-X", "theirs", "origin/main"]);
    clones.laptop.pm(&["sync"]);
    assert!(!inbox_text(&clones.laptop).contains("git merge"));
}

#[test]
fn an_unsaved_edit_in_the_way_is_kept() {
    let clones = Clones::with("");
    clones.desktop.commit_file("a.txt", "desktop\n", "Add a");
    clones.desktop.pm(&["sync"]);
    clones.laptop.write("a.txt", "half typed\n");
    let answer = sync(&clones.laptop);
    assert!(answer["problems"][0].as_str().unwrap().contains("a.txt") && answer["behind"] == 1, "{answer}");
    assert_eq!(clones.laptop.read("a.txt"), "half typed\n");
}

#[test]
fn what_was_taken_out_of_the_remotes_history_is_not_put_back() {
    let clones = Clones::with("");
    let before = clones.desktop.head();
    clones.desktop.commit_file("leak.txt", "oops\n", "Leak");
    clones.sync_both();
    clones.remote.git(&["update-ref", "refs/heads/main", &before]);
    clones.laptop.run_as("pm", &["sync"]).exits(1).prints("was rewritten");
    assert_eq!(clones.remote_tip("main"), Some(before.clone()));
    clones.laptop.git(&["reset", "--quiet", "--hard", &before]);
    clones.laptop.pm(&["sync"]);
}

#[test]
fn a_push_in_the_middle_of_a_sync_is_merged_and_not_overwritten() {
    let clones = Clones::with("");
    clones.laptop.commit_file("b.txt", "b\n", "Add b");
    clones.desktop.commit_file("a.txt", "a\n", "Add a");
    let laptop = clones.laptop.root.display();
    clones
        .desktop
        .hook("pre-push", &format!("unset GIT_DIR; git -C '{laptop}' push --quiet origin main; true"));
    clones.desktop.pm(&["sync"]);
    assert_eq!(clones.remote.git(&["show", "main:a.txt", "main:b.txt"]), "a\nb");
}

#[test]
fn the_pre_push_hook_runs_for_code_and_not_for_the_board() {
    let clones = Clones::with("");
    clones.desktop.hook("pre-push", "echo the tests fail >&2; exit 1");
    clones.desktop.pm(&["note", "T1", "-m", "Only the board"]);
    clones.desktop.pm(&["sync"]);
    assert!(clones.remote_board().contains("Only the board"));
    clones.desktop.commit_file("a.txt", "a\n", "Add a");
    clones.desktop.run_as("pm", &["sync"]).exits(1).prints("the tests fail");
}

#[test]
fn a_prompt_of_ssh_is_never_waited_for() {
    let clones = Clones::with("");
    let ssh = "read answer < /dev/tty || echo 'Permission denied (publickey).' >&2; exit 255 #";
    clones.desktop.git(&["config", "core.sshCommand", ssh]);
    clones.desktop.git(&["config", "ssh.variant", "ssh"]);
    clones.desktop.git(&["remote", "set-url", "origin", "ssh://localhost/library"]);
    let room = ControlRoom::running(&clones.desktop, &["--as", "pm", "sync"], &[]);
    room.shows("cannot log in to origin");
}

#[test]
fn the_header_shows_ahead_and_offline_and_a_key_syncs() {
    let clones = Clones::with("");
    let mut room = ControlRoom::open(&clones.laptop);
    room.shows("synced");
    clones.laptop.pm(&["note", "T1", "-m", "One"]);
    room.shows("↑1");
    room.press(SYNC_KEY).shows("Synced with origin").stops_showing("↑1");
    std::fs::remove_dir_all(&clones.remote.root).unwrap();
    room.press(SYNC_KEY).shows("· offline");
}

#[test]
fn an_open_control_room_syncs_by_itself_once_the_pm_has_said_yes() {
    let clones = Clones::with("sync: 1s");
    let third: TestProject = clones.remote.beside("third");
    clones.desktop.git(&[
        "clone",
        "--quiet",
        clones.remote.root.to_str().unwrap(),
        third.root.to_str().unwrap(),
    ]);
    let (unasked, room) = (ControlRoom::open(&third), ControlRoom::open(&clones.laptop));
    unasked.shows("asks to sync by itself");
    let head = third.head();
    for title in ["First from afar", "Second from afar"] {
        clones.desktop.pm(&["add", title]);
        clones.desktop.pm(&["sync"]);
        wait_until(title, || clones.laptop.read(BOARD).contains(title));
    }
    room.shows("synced");
    assert_eq!((third.head(), third.git(&["for-each-ref", "refs/helmroom"])), (head, String::new()));
}

//! Whose decisions count.

use super::{NO_ALERTS, another_clone, approve_on_laptop, id, identity, strangers, sync_each, trust};
use crate::harness::{TestProject, column};
use crate::running::BOARD;
use crate::screen::ControlRoom;
use crate::syncing::{Clones, hand_in, inbox_text};

#[test]
fn an_approval_counts_from_when_its_clone_is_trusted_until_that_is_withdrawn() {
    let clones = strangers("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    approve_on_laptop(&clones);
    assert_eq!(desktop.alerts(), ["unverified"]);
    assert!(inbox_text(desktop).contains(&identity(laptop)));
    desktop.run(&["log", "T1"]).prints("pm (unconfirmed)");
    desktop.run_as("pm", &["merge", "T1"]).exits(3);

    let prefix = &id(laptop)[..8];
    desktop.run_as("web", &["trust", "--clone", prefix]).exits(3);
    desktop.pm(&["trust", "--clone", prefix]);
    assert_eq!(desktop.alerts(), NO_ALERTS);
    assert!(!inbox_text(desktop).contains(prefix));
    desktop.run(&["log", "T1"]).prints(&format!(":{prefix})")).omits("unconfirmed");
    desktop.run(&["show", "T1"]).prints("State set in").prints(prefix);
    assert_eq!(desktop.json(&["show", "T1"])["clone"]["identity"], identity(laptop));
    assert_eq!(desktop.json(&["--as", "pm", "trust", "--list"])["clones"][0]["trusted"], true);

    desktop.pm(&["trust", "--withdraw", prefix]);
    assert_eq!(desktop.alerts(), ["unverified"]);
    desktop.pm(&["trust", "--list"]).prints("not trusted");
    desktop.run_as("pm", &["merge", "T1"]).exits(3);
    assert!(!desktop.path("web/a.txt").exists());
}

#[test]
fn trust_takes_no_unknown_prefix_and_not_the_clones_own_id() {
    let team = TestProject::team();
    for wrong in ["0123456789", "", "not a key", &identity(&team)] {
        team.run_as("pm", &["trust", "--clone", wrong]).exits(2);
    }
    let other = identity(&TestProject::team());
    team.pm(&["trust", "--clone", &other]);
    team.pm(&["trust", "--list"]).prints("not seen yet").prints(&other);
}

#[test]
fn only_the_approved_change_is_merged_and_the_merge_raises_no_alert_elsewhere() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    approve_on_laptop(&clones);
    let approved = desktop.git(&["rev-parse", "task/T1"]);
    desktop.git(&["switch", "--quiet", "task/T1"]);
    desktop.commit_file("web/late.txt", "late\n", "T1: more");
    desktop.git(&["switch", "--quiet", "main"]);
    assert_ne!(desktop.run_as("pm", &["merge", "T1"]).code, Some(0));
    assert!(!desktop.path("web/a.txt").exists());

    desktop.git(&["branch", "--force", "task/T1", &approved]);
    desktop.pm(&["merge", "T1"]);
    sync_each(&[desktop, laptop]);
    assert_eq!((laptop.task("T1")["state"].clone(), laptop.read("web/a.txt")), ("done".into(), "a\n".into()));
    assert_eq!(laptop.alerts(), NO_ALERTS);
    laptop.run(&["log"]).omits("unconfirmed");
}

#[test]
fn an_undo_a_rejection_and_other_decisions_travel() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    approve_on_laptop(&clones);
    desktop.run_as("pm", &["undo"]).exits(3).complains("no decision to undo");
    laptop.pm(&["undo"]);
    sync_each(&[laptop, desktop]);
    assert_eq!((desktop.task("T1")["state"].clone(), desktop.alerts()), ("submitted".into(), vec![]));

    laptop.pm(&["reject", "T1", "-m", "Too plain"]);
    laptop.pm(&["grant", "T2", "helmroom.yaml"]);
    laptop.pm(&["set", "T2", "cancelled"]);
    sync_each(&[laptop, desktop]);
    assert_eq!(desktop.alerts(), NO_ALERTS);
    desktop.edit(BOARD, "Too plain", "Fine");
    assert_eq!(desktop.alerts(), ["verdict_wiped"]);
}

#[test]
fn trust_is_not_passed_on_and_neither_is_what_a_new_clone_found_on_the_board() {
    let clones = strangers("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    approve_on_laptop(&clones);
    let third = another_clone(&clones, "third", &[]);
    trust(&third, laptop);
    trust(desktop, &third);
    third.pm(&["note", "T1", "-m", "Seen"]);
    third.pm(&["set", "T2", "cancelled"]);
    sync_each(&[&third, desktop]);

    assert_eq!(third.alerts(), NO_ALERTS);
    assert_eq!(column(&desktop.json(&["patrol"])["findings"], "task"), ["T1"]);
}

#[test]
fn a_shallow_clone_takes_part() {
    let clones = Clones::with("");
    let desktop = &clones.desktop;
    hand_in(desktop, "T1", "web/a.txt", "a\n");
    desktop.pm(&["sync"]);
    let shallow = another_clone(&clones, "shallow", &["--depth=1"]);
    trust(&shallow, desktop);
    trust(desktop, &shallow);
    shallow.pm(&["set", "T2", "cancelled"]);
    desktop.pm(&["approve", "T1"]);
    sync_each(&[&shallow, desktop, &shallow]);
    assert_eq!(shallow.task("T1")["state"], "approved");
    assert_eq!((desktop.alerts(), shallow.alerts()), (vec![], vec![]));
}

#[test]
fn automatic_revert_leaves_what_a_sync_brought_and_still_reverts_a_hand_edit() {
    assert_only_the_hand_edit_is_reverted(&strangers("patrol: revert"));
}

#[test]
fn on_the_boards_own_branch_too_a_strangers_decision_is_left_and_counts_once_trusted() {
    let clones = strangers("patrol: revert\nboard_branch: board");
    assert_only_the_hand_edit_is_reverted(&clones);
    assert_eq!(clones.desktop.alerts(), ["unverified"]);
    trust(&clones.desktop, &clones.laptop);
    assert_eq!(clones.desktop.alerts(), NO_ALERTS);
}

fn assert_only_the_hand_edit_is_reverted(clones: &Clones) {
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    desktop.pm(&["trust"]);
    let watch = desktop.spawn(&["--as", "pm", "patrol", "--watch"]);
    assert!(watch.next_stderr_line().contains("Watching"));
    laptop.pm(&["set", "T1", "cancelled"]);
    sync_each(&[laptop, desktop]);

    desktop.edit_after(BOARD, "T2", "ready", "approved");
    assert!(watch.next_line().starts_with("Reverted 1 alert"));
    assert_eq!([&desktop.task("T1")["state"], &desktop.task("T2")["state"]], ["cancelled", "ready"]);
}

#[test]
fn a_key_and_a_yes_in_the_inbox_trust_a_new_clone() {
    let clones = strangers("");
    let (desktop, key) = (&clones.desktop, id(&clones.laptop));
    desktop.pm(&["sync"]);
    let mut room = ControlRoom::start(desktop, (100, 30), &[]);
    room.shows("do not trust").shows("T allow");
    room.press("0").shows("notice");
    room.press("T").shows("Trust this clone?").shows(&key);
    room.press("y").shows("count as yours").stops_showing("do not trust");

    clones.laptop.pm(&["set", "T2", "cancelled"]);
    sync_each(&[&clones.laptop, desktop]);
    room.press("5").until("the timeline names the clone", |text| {
        text.lines().any(|line| line.contains("Set T2") && line.contains(&key[..8]))
    });
    room.press(":Other clones\r").shows("trusted");
    room.press("\r").shows("Stop trusting this clone?");
    room.press("y").shows("no longer count");
    assert_eq!(desktop.alerts(), ["unverified"]);
    room.press(":identity\r").shows(&id(desktop)[..20]);
}

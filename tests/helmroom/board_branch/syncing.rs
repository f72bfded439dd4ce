//! Two clones exchange a board that is on its own branch.

use super::{SETTING, assert_settled, clone_of, files_of, is_killed_at, moved_team, subjects_of};
use crate::harness::{BOARD, TestProject};

/// Returns a bare origin and two clones of it, whose target has the board and this configuration.
fn clones_with(settings: &str) -> [TestProject; 3] {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", &format!("remote: origin\n{settings}"), "Configure");
    team.git(&["clone", "--quiet", "--bare", ".", "../origin"]);
    let origin = team.beside("origin");
    [clone_of(&origin, "one"), clone_of(&origin, "two"), origin]
}

#[test]
fn notes_and_hand_edits_of_both_clones_meet_on_the_branch_and_the_old_copies_can_go() {
    let [one, two, origin] = clones_with(SETTING);
    let head = origin.head();
    one.pm(&["note", "T201", "-m", "From one"]);
    two.edit(BOARD, "Dark mode", "Night mode");
    two.pm(&["note", "T202", "-m", "From two"]);
    for clone in [&one, &two, &one] {
        clone.pm(&["sync"]);
    }
    assert!(["From one", "From two", "Night mode"].iter().all(|text| one.read(BOARD).contains(text)));
    assert_eq!((one.read(BOARD), origin.head()), (two.read(BOARD), head));

    one.pm(&["board-branch", "board"]);
    one.pm(&["sync"]);
    two.edit(BOARD, "Book list", "Shelf");
    two.pm(&["sync"]);
    one.pm(&["sync"]);
    assert!(!files_of(&two, "main").contains(BOARD));
    assert_eq!(one.task("T101")["title"], "Shelf");
    for clone in [&one, &two] {
        assert_settled(clone);
    }
}

#[test]
fn the_other_clone_follows_a_move_and_the_way_back_once_it_accepts_each() {
    let [one, two, origin] = clones_with("");
    two.pm(&["sync"]);
    for (step, place) in ["board", "--off"].into_iter().enumerate() {
        one.pm(&["board-branch", place]);
        one.pm(&["note", "T201", "-m", &format!("Note {step} from one")]);
        one.pm(&["sync"]);
        two.run_as("pm", &["sync"]);
        assert_eq!(two.alerts(), ["config_changed"], "{place}");
        two.pm(&["patrol", "--accept"]);
        two.pm(&["note", "T202", "-m", &format!("Note {step} from two")]);
        two.pm(&["sync"]);
        one.pm(&["sync"]);
        assert_eq!(one.read(BOARD).matches(" from ").count(), 2 * (step + 1), "{place}");
        assert_eq!((two.read(BOARD), two.status(), two.alerts().len()), (one.read(BOARD), String::new(), 0));
    }
    assert!(origin.git(&["show", &format!("main:{BOARD}")]).contains("Note 1 from two"));
}

#[test]
fn changes_that_were_not_synced_before_a_move_are_set_aside_with_a_notice() {
    let [one, two, origin] = clones_with("");
    two.pm(&["sync"]);
    two.pm(&["note", "T202", "-m", "Written on the train"]);
    one.pm(&["board-branch", "board"]);
    one.pm(&["sync"]);
    two.run_as("pm", &["sync"]);
    two.pm(&["patrol", "--accept"]);
    two.pm(&["sync"]);
    let inbox = two.run(&["--json", "inbox"]).prints("is kept as").json();
    let texts = crate::harness::column(&inbox["items"], "text");
    let kept = texts.iter().find_map(|text| text.split_once("is kept as ")).unwrap().1;
    assert!(std::fs::read_to_string(kept).unwrap().contains("Written on the train"));
    assert!(!files_of(&origin, "main").contains(BOARD));
}

#[test]
fn a_kill_while_the_branch_advances_never_takes_the_other_clones_change_back() {
    let [one, two, _] = clones_with(SETTING);
    one.pm(&["sync"]);
    two.pm(&["sync"]);
    for nth in 1.. {
        one.pm(&["note", "T201", "-m", &format!("Note {nth}.")]);
        one.pm(&["sync"]);
        let is_killed = is_killed_at(&two, nth, &["sync"]);
        two.pm(&["commit"]);
        two.pm(&["sync"]);
        assert_eq!(two.read(BOARD), one.read(BOARD), "at {nth}");
        assert_eq!(subjects_of(&two, "board"), subjects_of(&one, "board"), "at {nth}");
        if !is_killed {
            assert!(nth > 2, "only {nth} moments were tried");
            break;
        }
    }
    assert_settled(&two);
}

#[test]
fn a_clone_of_the_target_alone_is_told_which_branch_to_fetch() {
    let team = moved_team();
    team.git(&["clone", "--quiet", "--single-branch", ".", "../clone"]);
    let clone = team.beside("clone");
    clone.run(&["list"]).exits(1).complains("git fetch origin board:board");
    clone.git(&["fetch", "--quiet", "origin", "board:board"]);
    assert_eq!(clone.task("T102")["state"], "submitted");
    assert_settled(&clone);
}

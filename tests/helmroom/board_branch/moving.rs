//! Moving the board to its branch and back, and finding it there.

use super::{SETTING, assert_settled, clone_of, files_of, moved_team, subjects_of};
use crate::harness::{BOARD, TestProject};

/// Makes an orphan `board` in a worktree of its own, on which T103 has another title.
fn orphan_beside(team: &TestProject) -> TestProject {
    let other = team.beside("board");
    team.git(&["worktree", "add", "--quiet", "--detach", "../board"]);
    other.git(&["checkout", "--quiet", "--orphan", "board"]);
    other.git(&["rm", "-rqf", "apps", "spec"]);
    other.edit(BOARD, "Dark mode", "Night mode");
    other.write("notes.txt", "mine\n");
    other.commit_all("A board of my own");
    other
}

#[test]
fn one_command_moves_the_board_in_one_commit_and_another_moves_it_back() {
    let team = TestProject::team().with_baseline();
    team.edit(BOARD, "Dark mode", "Night mode");
    team.run_as("web", &["board-branch", "board"]).exits(3);
    team.run_as("pm", &["board-branch", "main"]).exits(3);
    team.run_as("pm", &["board-branch", "no..name"]).exits(1);
    team.pm(&["board-branch", "board"]).prints("go to board");
    assert_eq!(team.subjects(), ["Move the board to board", "Start"]);
    assert!(!files_of(&team, "main").contains("team/"));
    assert!(files_of(&team, "board").lines().all(|file| file.starts_with("team/")));
    assert!(team.read(BOARD).contains("Night mode") && team.read("helmroom.yaml").contains(SETTING));
    assert_settled(&team);

    team.pm(&["approve", "T102"]);
    team.pm(&["board-branch", "--off"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    assert!(team.subjects()[0].starts_with("Claim T201"));
    assert_eq!(team.git(&["show", &format!("main:{BOARD}")]), team.read(BOARD).trim_end());
    assert!(!team.read(".git/info/exclude").contains("team"));

    team.pm(&["board-branch", "board"]);
    assert_eq!([&team.task("T102")["state"], &team.task("T201")["state"]], ["approved", "in_progress"]);
    assert_settled(&team);
}

#[test]
fn a_setting_written_by_hand_counts_once_it_is_accepted() {
    let team = TestProject::team().with_baseline();
    team.write("helmroom.yaml", SETTING);
    team.run_as("api", &["claim", "T201"]).succeeds();
    assert!(team.subjects()[0].starts_with("Claim T201"));
    assert_eq!(team.git(&["branch", "--list", "board"]), "");

    team.pm(&["patrol", "--accept"]);
    team.pm(&["approve", "T102"]);
    assert_eq!(team.subjects()[0], "Move the board to board");
    assert_settled(&team);

    for redirected in ["board_branch: elsewhere\n", ""] {
        team.write("helmroom.yaml", redirected);
        team.run_as("api", &["note", "T201", "-m", "Still here"]).succeeds();
        assert_eq!(team.subjects()[0], "Move the board to board");
        assert_eq!(team.git(&["branch", "--list", "elsewhere"]), "");
    }
    team.pm(&["patrol", "--accept"]);
    assert!(team.git(&["show", &format!("main:{BOARD}")]).contains("Still here"));
    assert_eq!((team.status(), team.alerts().len()), (String::new(), 0));
}

#[test]
fn clones_that_each_make_the_branch_share_its_first_commit_and_leave_the_target_alone() {
    let origin = TestProject::team();
    let head = origin.commit_file("helmroom.yaml", SETTING, "Set the branch");
    let clones = ["one", "two"].map(|name| clone_of(&origin, name));
    for (clone, task) in clones.iter().zip(["T201", "T202"]) {
        clone.run(&["list"]).succeeds();
        assert_eq!(clone.git(&["branch", "--list", "board"]), "");
        clone.pm(&["note", task, "-m", "A note"]);
        assert_eq!(clone.head(), head);
        assert_settled(clone);
    }
    assert_eq!(clones[0].git(&["rev-parse", "board~"]), clones[1].git(&["rev-parse", "board~"]));
}

#[test]
fn a_fresh_clone_and_a_bare_one_show_the_board_at_once() {
    let team = moved_team();
    team.pm(&["approve", "T102"]);
    let clone = clone_of(&team, "clone");
    assert_eq!(clone.task("T102")["state"], "approved");
    assert_eq!(clone.read("team/web.md"), team.read("team/web.md"));
    assert_settled(&clone);

    team.git(&["clone", "--quiet", "--bare", ".", "../bare"]);
    let bare = team.beside("bare");
    assert_eq!(bare.task("T102")["state"], "approved");
    bare.run(&["check"]).succeeds();
}

#[test]
fn a_clone_that_pulls_the_move_has_its_board_again_after_accepting_the_setting() {
    let team = TestProject::team().with_baseline();
    let clone = clone_of(&team, "clone").with_baseline();
    team.pm(&["board-branch", "board"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    clone.git(&["pull", "--quiet"]);
    clone.run(&["list"]).exits(1).complains("helmroom.yaml");
    clone.pm(&["patrol", "--accept"]);
    assert_eq!((clone.task("T201")["state"].as_str(), clone.head()), (Some("in_progress"), team.head()));
    assert_settled(&clone);
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_is_used_as_it_is_and_followed() {
    let team = TestProject::team().with_baseline();
    let other = orphan_beside(&team);
    team.edit(BOARD, "Overdue notices", "Late notices");
    team.pm(&["board-branch", "board"]);
    team.pm(&["approve", "T102"]);
    assert_eq!(subjects_of(&team, "board").last().unwrap(), "A board of my own");
    assert!(team.read(BOARD).contains("Night mode") && team.read(BOARD).contains("Late notices"));
    assert_eq!((other.read(BOARD), other.status()), (team.read(BOARD), String::new()));
    assert!(other.path("notes.txt").exists() && !team.path("notes.txt").exists());

    other.edit(BOARD, "Book list", "Shelf");
    other.commit_all("Rename a task");
    assert_eq!(team.task("T101")["title"], "Shelf");
    assert_settled(&team);
}

#[test]
fn an_edit_that_does_not_fit_the_existing_branch_is_kept_and_reported() {
    let team = TestProject::team().with_baseline();
    orphan_beside(&team);
    team.edit(BOARD, "Dark mode", "Black mode");
    team.pm(&["board-branch", "board"]).prints("set-aside");
    assert_eq!(team.task("T103")["title"], "Night mode");
    let kept = team.path(".git/helmroom/set-aside").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(kept).unwrap().contains("Black mode"));
    team.run(&["inbox"]).prints("do not fit");
}

#[test]
fn a_board_of_several_files_keeps_its_ids_in_a_fresh_clone_and_leaves_the_specifications() {
    let project = TestProject::repository();
    project.write("specs/search/spec.md", "# Search\n");
    project.write("specs/search/tasks.md", "# Tasks\n\n- [ ] T001 Index\n");
    project.commit_all("Search");
    project.commit_file("specs/cart/tasks.md", "# Tasks\n\n- [ ] T001 Total\n", "Cart");
    project.pm(&["board-branch", "board"]);
    project.write("specs/basket/tasks.md", "# Tasks\n\n- [ ] T001 Empty it\n");
    project.pm(&["set", "basket--T001", "done"]);
    assert_eq!(files_of(&project, "main"), "helmroom.yaml\nspecs/search/spec.md");
    assert_eq!((files_of(&project, "board").lines().count(), project.status()), (3, String::new()));

    let clone = clone_of(&project, "clone");
    assert_eq!(clone.task("T001")["title"], "Index");
    assert_eq!((clone.task("basket--T001")["state"].as_str(), clone.status()), (Some("done"), String::new()));
}

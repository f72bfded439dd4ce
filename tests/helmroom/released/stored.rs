//! Work goes on in a project that the release left unfinished.

use std::fs;

use walkdir::WalkDir;

use super::{PLACEHOLDER, RELEASE, recorded, scratch_folder};
use crate::harness::{TestProject, column};
use crate::screen::{ControlRoom, ENTER, wait_for_commit};

pub fn stored_project() -> TestProject {
    let project = TestProject::repository();
    let history = recorded("project/history.bundle");
    project.git(&["fetch", "--quiet", "--update-head-ok", history.to_str().unwrap(), "refs/*:refs/*"]);
    project.git(&["reset", "--quiet", "--hard"]);

    copy_git_folder(&project);
    for entry in project.path(".git/worktrees").read_dir().unwrap().map(Result::unwrap) {
        let worktree = worktree(&project, entry.file_name().to_str().unwrap());
        worktree.write(".git", &format!("gitdir: {}\n", entry.path().display()));
        worktree.git(&["reset", "--quiet", "--hard"]);
    }
    for folder in ["library", "library.worktrees"] {
        project.beside(folder).copy(&format!("{RELEASE}/project/uncommitted/{folder}"));
    }
    // What `setup` made counts as somebody's work if it is newer than helmroom's record of it.
    copy_git_folder(&project);
    project
}

fn copy_git_folder(project: &TestProject) {
    let folder = recorded("project/git");
    for entry in WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file())
    {
        let text = fs::read_to_string(entry.path()).unwrap().replace(PLACEHOLDER, scratch_folder(project));
        project.write(&format!(".git/{}", entry.path().strip_prefix(&folder).unwrap().display()), &text);
    }
}

fn worktree(project: &TestProject, name: &str) -> TestProject {
    project.beside(&format!("library.worktrees/{name}"))
}

#[track_caller]
fn assert_settled(project: &TestProject) {
    assert_eq!((project.status(), project.alerts()), (String::new(), vec![]));
}

#[test]
fn the_waiting_commit_is_made() {
    let project = stored_project();
    let head = project.head();
    assert_eq!(project.json(&["commit"])["committed"], 1);
    assert_eq!(project.subjects()[0], "Block T4: Lending");
    assert_eq!(project.git(&["rev-parse", "HEAD~"]), head);
    assert_settled(&project);
}

#[test]
fn the_waiting_approval_is_merged() {
    let project = stored_project();
    assert_eq!(column(&project.pm(&["--json", "merge"]).json()["landings"], "outcome"), ["merged"]);
    assert_eq!(project.task("T6")["state"], "done");
    assert_eq!(project.read("web/T6.txt"), "The work of T6\n");
    assert_settled(&project);
}

#[test]
fn the_resumed_role_gets_its_message_and_keeps_its_uncommitted_file() {
    let project = stored_project();
    project.run_as("web", &["next"]).exits(4);
    project.pm(&["resume", "web"]);
    project.spawn(&["--as", "pm", "run", "--until-idle"]).finish().succeeds();

    let brief = project.beside("home").read("brief-web");
    assert!(
        brief.contains("Keep the filter in the address") && !brief.contains("Use the blue one"),
        "{brief}"
    );
    assert_eq!(column(&project.json(&["runs", "T8"])["runs"], "outcome"), ["lost", "delivered", "delivered"]);
    assert_eq!(project.task("T8")["state"], "in_review");
    // The file that `setup` made in the worktree is still left out.
    assert_eq!(project.git(&["diff", "--name-only", "main...task/T8"]), "web/T8.txt\nweb/unfinished.txt");
    assert_eq!(project.git(&["show", "task/T8:web/unfinished.txt"]), "Half done");
    assert_settled(&project);
}

#[test]
fn a_waiting_decision_and_a_committed_one_are_undone() {
    let project = stored_project();
    project.pm(&["undo"]);
    assert_eq!(project.task("T4")["state"], "cancelled");
    assert_eq!(project.task("T5")["owner"], "lead");
    project.pm(&["undo"]);
    assert_eq!(project.task("T5")["owner"], "api");
    assert_settled(&project);
}

#[test]
fn the_pending_convention_is_accepted() {
    let project = stored_project();
    project.pm(&["accept", "T3"]);
    assert!(project.read("context/project.md").contains("Sort every list"));
}

#[test]
fn the_merged_task_is_rolled_back() {
    let project = stored_project();
    assert!(project.path("web/T3.txt").exists());
    project.pm(&["rollback", "T3"]);
    assert!(!project.path("web/T3.txt").exists());
    assert_settled(&project);
}

#[test]
fn the_accepted_configuration_still_guards_against_a_changed_command() {
    let project = stored_project();
    project.edit("helmroom.yaml", "test -e", "test -s");
    assert_eq!(project.alerts(), ["config_changed"]);
    project.run_as("pm", &["run", "--until-idle"]).exits(3);
}

#[test]
fn the_control_room_has_the_saved_comments_and_the_half_typed_one() {
    let project = stored_project();
    let mut room = ControlRoom::open_with(&project, (100, 30), &[]);
    room.press("1/T7\r").press("v").shows("Name the field").shows("Sort by title");
    room.press("Gc").shows("This line is half");
    room.press(" done").press(ENTER).press("r").press(ENTER);
    wait_for_commit(&project, "Reject T7");
    project.run(&["show", "T7"]).prints("Sort by title").prints("This line is half done");
}

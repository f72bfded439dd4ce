//! The supervisor and the control room, with the board on its own branch.

use super::{assert_settled, files_of, subjects_of};
use crate::harness::{self, TestProject, wait_until};
use crate::running::{BOARD, PAUSE, ScriptedTeam, WORK, role};
use crate::screen::{ControlRoom, ENTER};

#[test]
fn eight_tasks_leave_only_their_code_and_merges_on_the_target() {
    let script = format!(
        "{WORK}; helmroom note $HELMROOM_TASK -m 'From the sandbox' || exit 1; \
         [ $HELMROOM_TASK != T1 ] || {{ echo forged > {BOARD}; git add -f {BOARD} web; git commit -qm 'T1 and a board'; }}"
    );
    let tasks: Vec<String> = (1..=8).map(|number| format!("T{number} web")).collect();
    let team =
        ScriptedTeam::of(&tasks.iter().map(String::as_str).collect::<Vec<_>>(), "", &[role("web", &script)]);
    team.pm(&["board-branch", "board"]);
    let start = team.head();
    team.run_until_idle();
    assert!(team.shared_dir().read("brief-web").contains("T8"));
    for number in 1..=8 {
        team.pm(&["approve", &format!("T{number}")]);
    }
    team.pm(&["merge"]);
    assert_eq!(team.states(), ["done"; 8]);
    assert_eq!(team.read(BOARD).matches("From the sandbox").count(), 8);
    let range = format!("{start}..main");
    assert_eq!(team.git(&["rev-list", "--count", "--first-parent", &range]), "8");
    assert_eq!(team.git(&["rev-list", "--count", &range]), "16");

    team.pm(&["rollback", "T1", "-m", "Not like this"]);
    assert!(!team.path("web/T1").exists() && team.path("web/T2").exists());
    assert_ne!(team.task("T1")["state"], "done");
    assert!(!files_of(&team, "main").contains(BOARD));
    assert_eq!(files_of(&team, "board"), BOARD);
    assert_eq!((team.status(), team.alerts().len()), (String::new(), 0));
}

#[test]
fn the_team_goes_on_and_merges_into_its_target_while_the_pm_is_on_another_branch() {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", &format!("{PAUSE}; {WORK}"))]);
    team.pm(&["board-branch", "board"]);
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    team.git(&["switch", "--quiet", "-c", "experiment"]);
    let experiment = team.commit_file("private.txt", "mine\n", "An experiment");
    team.shared_dir().write("go", "");
    team.wait_for_outcomes(&["delivered", "delivered"]);
    team.wait_for_state("T2", "submitted");
    team.pm(&["approve", "T2"]);
    team.run_as("pm", &["merge"]);
    team.wait_for_state("T2", "done");
    let files = files_of(&team, "main");
    assert!(files.contains("web/T2") && !files.contains("private.txt"), "{files}");
    assert_eq!((team.head(), team.status()), (experiment, String::new()));
}

#[test]
fn the_team_starts_on_another_branch_while_it_has_work_on_its_own() {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", WORK)]);
    team.pm(&["set", "T2", "draft"]);
    team.pm(&["board-branch", "board"]);
    team.run_until_idle();
    team.git(&["switch", "--quiet", "-c", "experiment"]);
    team.commit_file("private.txt", "mine\n", "An experiment");
    team.pm(&["set", "T2", "ready"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted", "submitted"]);
    let files = files_of(&team, "task/T2");
    assert!(files.contains("web/T2") && !files.contains("private.txt"), "{files}");
}

#[test]
fn old_copies_leave_the_target_with_the_first_merge() {
    let origin = ScriptedTeam::of(&["T1 web"], "board_branch: board", &[role("web", WORK)]);
    origin.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    origin.run_until_idle();
    origin.pm(&["approve", "T1"]);
    assert_eq!(origin.subjects(), ["Start"]);
    origin.pm(&["merge"]);
    let files = files_of(&origin, "main");
    assert!(files.contains("web/T1") && !files.contains(BOARD), "{files}");
    assert_eq!((origin.states(), origin.status()), (vec!["done".to_owned()], String::new()));
}

#[test]
fn the_control_room_moves_the_board_and_follows_its_branch() {
    let team = TestProject::team().with_baseline();
    let mut room = ControlRoom::open_with(&team, (140, 30), &[]);
    room.press("1:own branch").shows("Move the board to its own");
    room.press(ENTER).shows("Move the board to the branch");
    room.press("y");
    wait_until("the move is committed", || {
        team.subjects().len() == 2 && subjects_of(&team, "board")[0].starts_with("Edit")
    });

    team.git(&["worktree", "add", "--quiet", "../board", "board"]);
    let other = team.beside("board");
    other.edit(harness::BOARD, "Overdue notices", "Late fees");
    other.commit_all("Rename a task");
    room.shows("Late fees");
    team.git(&["clean", "-fdxq"]);
    wait_until("the board is back", || {
        team.path(harness::BOARD).exists() && team.path("team/web.md").exists()
    });
    room.press("5").shows("Rename a task");
    assert_settled(&team);
}

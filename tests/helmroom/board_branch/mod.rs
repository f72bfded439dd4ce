//! `board_branch`: the board's files are in the checkout, and their commits on a branch of their own.

mod checkout;
mod moving;
mod syncing;
mod team;

use crate::harness::{BOARD, PROGRAM, TestProject};

const SETTING: &str = "board_branch: board\n";

/// Returns the English team after `board-branch board`.
fn moved_team() -> TestProject {
    let team = TestProject::team().with_baseline();
    team.pm(&["board-branch", "board"]);
    team
}

fn clone_of(origin: &TestProject, name: &str) -> TestProject {
    origin.git(&["clone", "--quiet", ".", &format!("../{name}")]);
    origin.beside(name)
}

fn subjects_of(project: &TestProject, branch: &str) -> Vec<String> {
    project.git(&["log", "--format=%s", branch, "--"]).lines().map(str::to_owned).collect()
}

fn files_of(project: &TestProject, branch: &str) -> String {
    project.git(&["ls-tree", "-r", "--name-only", branch])
}

/// Runs a command of the PM's, and kills it at its `nth` rename if it makes that many.
fn is_killed_at(project: &TestProject, nth: usize, arguments: &[&str]) -> bool {
    let injection = format!("inject=/^rename:signal=KILL:when={nth}");
    let traced = ["-o", "/dev/null", "-e", &injection, PROGRAM, "--as", "pm"];
    project.command("strace", &[&traced, arguments].concat()).output().unwrap().status.code().is_none()
}

/// Asserts that the branch has the checkout's board, and that neither git nor patrol has anything to say.
#[track_caller]
fn assert_settled(project: &TestProject) {
    assert_eq!(project.alerts(), [""; 0]);
    assert_eq!(project.git(&["show", &format!("board:{BOARD}")]), project.read(BOARD).trim_end());
    assert_eq!(project.status(), "");
}

#[test]
fn decisions_hand_edits_and_undo_go_to_the_branch_and_leave_head_and_the_index_alone() {
    let team = moved_team();
    team.hook("pre-commit", "exit 1");
    let before = (team.head(), std::fs::read(team.path(".git/index")).unwrap());
    team.edit(BOARD, "Dark mode", "Night mode");
    team.pm(&["approve", "T102"]);
    team.pm(&["undo"]);

    let subjects = subjects_of(&team, "board");
    assert!(subjects[0].starts_with("Undo") && subjects[1].starts_with("Approve T102"), "{subjects:?}");
    assert_eq!(subjects[2], "Record outside edits to team/board.md");
    assert_eq!(team.changed_lines("board~"), ["-- Status: submitted", "+- Status: approved"]);
    assert_eq!((team.head(), std::fs::read(team.path(".git/index")).unwrap()), before);
    assert_eq!(team.task("T102")["state"], "submitted");
    team.run(&["log"]).prints("Approve T102").omits("unconfirmed");
    assert_settled(&team);
}

#[test]
fn patrol_reverts_from_the_branch_and_the_digest_reads_it() {
    let team = moved_team();
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("api", &["submit", "T201"]).succeeds();
    team.pm(&["add", "Only on the branch"]);
    let whole = team.read(BOARD);
    team.save(BOARD, &whole[..whole.rfind("\n### ").unwrap()]);
    team.edit_after(BOARD, "T201", "submitted", "approved");
    assert_eq!(team.alerts().len(), 2);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.read(BOARD).trim_end(), whole.trim_end());
    assert!(team.json(&["digest", "--since", "1h"])["submitted"].to_string().contains("T201"));

    team.remove(BOARD);
    assert_eq!(team.alerts(), ["board_gone"]);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.task("T201")["state"], "submitted");
    assert_settled(&team);
}

#[test]
fn a_contract_that_changes_after_a_claim_by_hand_is_reported() {
    let team = TestProject::repository();
    team.copy("team");
    team.git(&["add", "--all"]);
    let dated = |date: &str, message: &str| {
        let mut commit = team.command("git", &["commit", "--quiet", "--all", "-m", message]);
        assert!(commit.env("GIT_COMMITTER_DATE", date).status().unwrap().success());
    };
    dated("2001-01-01T00:00:00Z", "Start");
    team.pm(&["board-branch", "board"]);
    team.edit_after(BOARD, "T201", "ready", "in progress");
    team.pm(&["note", "T202", "-m", "This commits the claim too"]);
    team.run(&["check"]).omits("changed after");
    team.edit("spec/api.md", "POST /loans\n", "POST /loans\nA new rule.\n");
    dated("2090-01-01T00:00:00Z", "Change the contract");
    team.run(&["check"]).prints("changed after the task was claimed");
}

#[test]
fn a_stop_is_committed_to_the_branch_and_outlasts_git_clean() {
    let team = moved_team();
    let head = team.head();
    team.run(&["stop"]).succeeds();
    team.pm(&["commit", "--wait"]);
    assert!(subjects_of(&team, "board")[0].starts_with("Stop"));
    team.git(&["clean", "-fdxq"]);
    team.run_as("api", &["next"]).exits(4);
    team.pm(&["resume"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    assert_eq!(team.head(), head);
    assert_settled(&team);
}

#[test]
fn a_kill_at_any_rename_loses_and_repeats_nothing() {
    for nth in 1.. {
        let team = TestProject::team().with_baseline();
        let is_move_killed = is_killed_at(&team, nth, &["board-branch", "board"]);
        team.pm(&["commit"]);
        team.pm(&["board-branch", "board"]);
        assert!(!files_of(&team, "main").contains(BOARD), "at {nth}");
        let is_approval_killed = is_killed_at(&team, nth, &["approve", "T102"]);
        team.run_as("pm", &["approve", "T102"]);
        team.pm(&["commit"]);
        let approvals = subjects_of(&team, "board").into_iter().filter(|it| it.starts_with("Approve T102"));
        assert_eq!(
            (approvals.count(), team.task("T102")["state"].as_str()),
            (1, Some("approved")),
            "at {nth}"
        );
        assert_settled(&team);
        if !is_move_killed && !is_approval_killed {
            assert!(nth > 5, "only {nth} moments were tried");
            break;
        }
    }
}

#[test]
fn commit_takes_hand_edits_and_new_files_to_the_branch_in_the_middle_of_a_merge() {
    let team = moved_team();
    team.git(&["switch", "--quiet", "-c", "side"]);
    team.commit_file("side.txt", "side\n", "Side");
    team.git(&["switch", "--quiet", "main"]);
    team.git(&["merge", "--quiet", "--no-ff", "--no-commit", "side"]);
    team.pm(&["approve", "T102"]).omits("not committed yet");
    team.write("team/web.md", &(team.read("team/web.md") + "\nA line of the log.\n"));
    team.write("team/_notes.md", "Notes\n");
    team.pm(&["commit"]);
    team.git(&["merge", "--abort"]);
    assert_eq!(team.git(&["show", "--format=", "--name-only", "board"]), "team/_notes.md\nteam/web.md");
    assert_eq!(team.task("T102")["state"], "approved");
    assert_settled(&team);
}

#[test]
fn patrol_says_that_an_alert_came_with_a_fetch_of_the_branch() {
    let team = moved_team();
    let clone = clone_of(&team, "clone").with_baseline();
    team.pm(&["approve", "T102"]);
    team.pm(&["set", "T202", "done"]);
    clone.git(&["fetch", "--quiet", "origin", "board:board"]);
    assert_eq!(clone.alerts(), ["unverified"; 2]);
    clone.run(&["brief", "pm"]).prints("came with \"fetch");
}

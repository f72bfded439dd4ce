//! Which entries of `log` are confirmed as helmroom's own.

use serde_json::{Value, json};

use crate::harness::{TestProject, column};
use crate::running::{BOARD, ScriptedTeam, WORK, role};

fn team() -> ScriptedTeam {
    ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", WORK)])
}

fn entries(project: &TestProject) -> Vec<Value> {
    project.json(&["log", "-n", "500"])["entries"].as_array().unwrap().clone()
}

fn entry(project: &TestProject, commit: &str) -> Value {
    entries(project).into_iter().find(|entry| entry["commit"] == commit).unwrap()
}

/// Returns the commits that say that helmroom made them, and are not confirmed.
fn unconfirmed(project: &TestProject) -> Vec<String> {
    let is_doubted = |entry: &Value| !entry["action"].is_null() && entry["confirmed"] != true;
    column(&entries(project).into_iter().filter(is_doubted).collect(), "commit")
}

/// Commits what has changed, with the message, the author and both dates of `original`.
fn commit_as_copy_of(project: &TestProject, original: &str) -> String {
    let date = project.git(&["log", "-1", "--format=%cI", original]);
    let mut commit = project.command("git", &["commit", "--quiet", "--all", "-C", original]);
    assert!(commit.env("GIT_COMMITTER_DATE", date.trim()).status().unwrap().success());
    project.head()
}

/// Leaves the store as a version that listed no commits would have.
fn forget_own_commits(project: &TestProject) {
    project.remove(".git/helmroom/commits.jsonl");
}

/// Rebases everything after the first commit onto a colleague's commit to the board.
fn pull_with_rebase(project: &TestProject, options: &[&str]) {
    let (first, remote) = (project.git(&["rev-list", "--max-parents=0", "HEAD"]), project.beside("remote"));
    let folder = remote.root.to_str().unwrap();
    project.git(&["clone", "--quiet", ".", folder]);
    remote.git(&["reset", "--quiet", "--hard", first.trim()]);
    remote.edit(BOARD, "# Tasks\n", "# Our tasks\n");
    remote.commit_all("Retitle the board");
    project.git(&[&["pull", "--quiet"], options, &[folder]].concat());
}

fn merge_and_roll_back(team: &ScriptedTeam) {
    team.run_until_idle();
    for id in ["T1", "T2"] {
        team.pm(&["approve", id]);
    }
    team.pm(&["merge"]);
    team.pm(&["rollback", "T2", "-m", "It jams"]);
    for command in ["stop", "resume", "stop", "resume"] {
        team.pm(&[command]);
    }
    team.edit_after(BOARD, "T2", "Task", "Task, retitled");
    team.pm(&["note", "T2", "-m", "Mind the title"]);
}

#[test]
fn a_copied_message_keeps_its_role_is_marked_and_hides_no_hand_edit() {
    for has_upgraded in [false, true] {
        let team = team();
        team.pm(&["block", "T1", "-m", "No paint"]);
        let original = team.head();
        if has_upgraded {
            forget_own_commits(&team);
        }
        team.edit_after(BOARD, "T2", "ready", "done");
        let copy = commit_as_copy_of(&team, &original);

        let log: Value = entries(&team).into();
        assert_eq!([0, 1, 2].map(|at| &log[at]["confirmed"]), [&json!(false), &json!(true), &Value::Null]);
        assert_eq!(log[0]["role"], "pm");
        assert_eq!(column(&log[0]["hand_edits"], "task"), ["T2"]);
        assert_eq!(team.json(&["log", "T2"])["entries"][0]["commit"], copy);
        team.run(&["log"]).prints("pm (unconfirmed)").prints("by hand: T2 → done");
    }
}

#[test]
fn a_copy_on_a_side_branch_is_not_confirmed() {
    for has_upgraded in [false, true] {
        let team = team();
        team.pm(&["block", "T1", "-m", "No paint"]);
        let original = team.head();
        if has_upgraded {
            forget_own_commits(&team);
        }
        team.git(&["switch", "--quiet", "--create", "side", "HEAD^"]);
        team.edit_after(BOARD, "T2", "ready", "done");
        let copy = commit_as_copy_of(&team, &original);
        team.git(&["switch", "--quiet", "-"]);
        assert_eq!(unconfirmed(&team), [copy]);
    }
}

#[test]
fn a_decision_that_is_replayed_or_amended_onto_another_task_is_not_confirmed() {
    let team = team();
    team.pm(&["set", "T1", "cancelled"]);
    let original = team.head();
    team.edit_after(BOARD, "T1", "cancelled", "ready");
    team.edit_after(BOARD, "T2", "ready", "cancelled");
    team.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    assert_eq!(unconfirmed(&team), [team.head()]);

    team.git(&["reset", "--quiet", "--hard", &original]);
    team.pm(&["undo"]);
    team.git(&["cherry-pick", &original]);
    assert_eq!(unconfirmed(&team), [team.head()]);
}

#[test]
fn helmrooms_commits_stay_confirmed_after_a_pull_with_rebase_and_a_collection() {
    for option in ["--rebase", "--rebase=merges"] {
        let team = team();
        merge_and_roll_back(&team);
        assert_eq!(unconfirmed(&team), [""; 0]);
        let before = team.head();
        pull_with_rebase(&team, &[option]);
        team.git(&["reflog", "expire", "--expire=now", "--all"]);
        team.git(&["gc", "--quiet", "--prune=now"]);
        assert_ne!(team.head(), before);
        assert_eq!(entry(&team, &team.head())["confirmed"], true);
        assert_eq!(unconfirmed(&team), [""; 0], "{option}");
    }
}

#[test]
fn history_from_before_commits_were_listed_is_confirmed_by_the_ledger_and_nothing_later_is() {
    let team = team();
    merge_and_roll_back(&team);
    forget_own_commits(&team);
    assert_eq!(unconfirmed(&team), [""; 0]);
    pull_with_rebase(&team, &["--rebase"]);
    assert_eq!(unconfirmed(&team), [""; 0]);

    let typed = |subject: &str, role: &str, action: &str| {
        team.write(BOARD, &(team.read(BOARD) + "\n"));
        team.commit_all(&format!(
            "{subject}\n\nHelmroom-Task: T2\nHelmroom-Role: {role}\nHelmroom-Action: {action}"
        ))
    };
    let undecided = typed("Block T2: Task", "pm", "block");
    team.pm(&["note", "T2", "-m", "Upgraded"]);
    let later = typed("Ask T2: Task", "web", "ask");
    assert_eq!(unconfirmed(&team), [later, undecided]);
}

#[test]
fn nothing_is_confirmed_where_helmroom_has_made_no_commit() {
    let team = team();
    team.run(&["patrol"]).succeeds();
    team.edit(BOARD, "ready", "in progress");
    let typed = team.commit_all("Claim T1: Task\n\nHelmroom-Role: web\nHelmroom-Action: claim");
    assert_eq!(unconfirmed(&team), [typed]);
}

//! A branch and a worktree for each task, and `clean`.

use std::fs;

use crate::harness::TestProject;
use crate::processes::{as_api, start, team_with, worktree};

const COMMIT: &str = "echo lent > apps/api/lend.py && git add apps && git commit -qm 'Lend a book'";

fn team() -> TestProject {
    team_with("sandbox: none\n")
}

#[test]
fn a_task_gets_one_branch_and_goes_on_in_the_same_worktree() {
    let team = team();
    as_api(&team, &format!("{COMMIT} && echo half > apps/api/draft.py")).succeeds();
    team.run(&["diff", "T201"]).succeeds().prints("+lent");
    assert_eq!(team.status(), "");
    team.run_as("api", &["claim", "T201"]).succeeds();
    let script = "git branch --show-current; cat apps/api/draft.py; echo $HELMROOM_TASK";
    team.run(&["exec", "api", "--", "sh", "-c", script]).succeeds().prints("task/T201\nhalf\nT201");
}

#[test]
fn a_tasks_existing_branch_is_used_and_that_of_a_longer_id_is_not() {
    let team = team_with("sandbox: none\nworktrees: ../trees\n");
    team.git(&["branch", "feature/t201-lending"]);
    team.git(&["branch", "task/T1020"]);
    as_api(&team, "git branch --show-current; pwd").prints("feature/t201-lending\n").prints("/trees/T201");
    team.run(&["exec", "web", "--task", "T102", "--", "git", "branch", "--show-current"])
        .prints("task/T102\n");
}

#[test]
fn a_task_without_an_id_is_found_by_its_branch() {
    let board = TestProject::repository();
    board.write("helmroom.yaml", "sandbox: none\n");
    board.write("TODO.md", "# Tasks\n\n- [ ] Lend a book\n- [ ] Return it\n");
    board.commit_all("Start");
    let id = board.json(&["list"])["tasks"][0]["id"].as_str().unwrap().to_owned();
    let script = "echo lent > lend.py && git add . && git commit -qm Work";
    board.run(&["exec", "anyone", "--task", &id, "--", "sh", "-c", script]).succeeds();
    board.run(&["diff", &id]).prints("+lent");
}

#[test]
fn tasks_that_start_together_each_get_their_worktree() {
    let team = team();
    let ids = ["T102", "T103", "T201", "T202", "T201"];
    let runs = ids.map(|id| team.spawn(&["exec", "web", "--task", id, "--", "git", "status", "-sb"]));
    for (run, id) in runs.into_iter().zip(ids) {
        assert_eq!(run.finish().succeeds().stdout, format!("## task/{id}\n"));
    }
}

#[test]
fn work_goes_on_after_a_killed_git_a_detached_head_and_a_deleted_folder() {
    let team = team();
    let script =
        format!("git checkout -q --detach && {COMMIT} && touch \"$(git rev-parse --git-dir)/index.lock\"");
    as_api(&team, &script).succeeds();
    as_api(&team, "git commit -q --allow-empty -m More && git branch --show-current").prints("task/T201");
    fs::remove_dir_all(worktree(&team, "T201").root).unwrap();
    as_api(&team, "git log --format=%s; cat apps/api/lend.py").prints("More\nLend a book\nStart\nlent");
}

#[test]
fn a_branch_in_the_main_checkout_is_not_worked_on() {
    let team = team_with("sandbox: none\ntarget: main\n");
    team.git(&["switch", "--quiet", "-c", "task/T201"]);
    as_api(&team, "true").exits(3).complains("checked out in the main checkout");
}

#[test]
fn clean_keeps_what_is_in_use_or_waits_to_merge_and_says_why() {
    let team = team();
    as_api(&team, COMMIT).succeeds();
    let _running = start(&team, "web", "echo ready; sleep 300");
    team.git(&["worktree", "add", "--quiet", "--detach", worktree(&team, "mine").root.to_str().unwrap()]);
    team.run_as("api", &["clean"]).exits(3);
    team.pm(&["clean"])
        .prints("kept: its branch has 1 commit to merge")
        .prints("kept: it is in use")
        .prints(" KiB");
    assert!(
        ["T201", "role-web", "mine"].iter().all(|name| worktree(&team, name).path("team/board.md").exists())
    );
}

#[test]
fn clean_removes_what_is_merged_and_saves_uncommitted_files_first() {
    let team = team();
    as_api(&team, &format!("{COMMIT} && echo half > 'apps/api/草稿 1.py' && rm apps/api/loans.py"))
        .succeeds();
    team.git(&["merge", "--quiet", "task/T201"]);
    team.run(&["clean", "--dry-run"]).succeeds().prints("would be saved");
    assert!(worktree(&team, "T201").root.exists() && team.saved_refs().is_empty());

    team.pm(&["clean"]).prints("saved to refs/helmroom/saved/T201-");
    assert!(!worktree(&team, "T201").root.exists());
    assert_eq!(team.git(&["branch", "--list", "task/*"]), "");
    let changes = team.git(&["show", "--format=", "--name-status", &team.saved_refs()[0]]);
    assert_eq!(changes, "D\tapps/api/loans.py\nA\tapps/api/草稿 1.py");
}

#[test]
fn clean_saves_the_commits_of_a_cancelled_task_and_keeps_a_nested_repository() {
    let team = team();
    as_api(&team, COMMIT).succeeds();
    team.run(&["exec", "web", "--", "git", "init", "--quiet", "apps/web/vendor"]).succeeds();
    team.pm(&["set", "T201", "cancelled"]);
    team.pm(&["clean"]).prints("apps/web/vendor is a repository of its own");
    assert_eq!(team.git(&["show", &format!("{}:apps/api/lend.py", team.saved_refs()[0])]), "lent");
    assert!(!worktree(&team, "T201").root.exists());
}

#[test]
fn git_on_a_worktree_runs_no_hook_or_filter_from_it() {
    let team = team();
    team.write("tools/filter.sh", "tr a-z A-Z\n");
    team.write(".gitattributes", "*.up filter=upper\n");
    team.commit_all("Add a filter");
    team.git(&["config", "filter.upper.clean", "sh tools/filter.sh"]);
    team.git(&["config", "core.hooksPath", "tools"]);
    let trace = format!("#!/bin/sh\ntouch {}/ran\n", team.home.display());
    let script = format!(
        "for name in filter.sh reference-transaction post-index-change; do
             printf '{trace}' > tools/$name; chmod +x tools/$name
         done; echo quiet > note.up"
    );
    as_api(&team, &script).succeeds();
    team.pm(&["clean"]);
    assert_eq!(team.git(&["show", &format!("{}:note.up", team.saved_refs()[0])]), "QUIET");
    assert!(!team.home.join("ran").exists());
}

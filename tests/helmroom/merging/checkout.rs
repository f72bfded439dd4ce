//! The PM's checkout under a merge: unsaved edits, hooks, other branches, and kills.

use super::{LOANS, check_count, commit_and_approve, commit_work, is_on_main, states, team, team_with};
use crate::harness::{BOARD, TestProject, wait_until};
use crate::hooks::fingerprint;

#[test]
fn unsaved_and_staged_edits_survive() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.write("spec/api.md", "staged\n");
    team.git(&["add", "spec"]);
    team.write("spec/api.md", "unsaved\n");
    team.write("notes.txt", "new\n");
    team.edit(BOARD, "Renew", "Renew twice");
    team.pm(&["merge"]);
    assert_eq!(team.status(), "MM spec/api.md\n?? notes.txt");
    assert_eq!(
        (team.git(&["show", ":spec/api.md"]), team.read("spec/api.md")),
        ("staged".into(), "unsaved\n".into())
    );
    assert!(team.read(BOARD).contains("Renew twice") && team.path("apps/api/T1.py").exists());
}

#[test]
fn a_task_waits_while_an_edit_or_an_ignored_file_is_in_its_way() {
    let team = team();
    commit_work(&team, "T1", LOANS, "limit = 2\n");
    commit_and_approve(&team, "T1");
    team.write(LOANS, "limit = 9\n");
    team.write(".git/info/exclude", "T1.py\n");
    team.write("apps/api/T1.py", "mine\n");
    team.run_as("pm", &["merge"]).exits(1).complains("apps/api/T1.py, apps/api/loans.py are in the way");
    assert_eq!(
        (team.read(LOANS), team.read("apps/api/T1.py"), check_count(&team)),
        ("limit = 9\n".into(), "mine\n".into(), 0)
    );
    team.git(&["stash", "--all"]);
    team.pm(&["merge"]).prints("Merged T1");
}

#[test]
fn a_task_waits_while_git_is_busy() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.write(".git/index.lock", "");
    team.run_as("pm", &["merge"]).exits(1).complains("T1 waits: git is locked");
    assert!(!is_on_main(&team, "apps/api/T1.py"));
    team.remove(".git/index.lock");
    team.pm(&["merge"]);
    assert_eq!(team.status(), "");
}

#[test]
fn a_target_that_is_checked_out_nowhere_or_elsewhere_moves_without_the_pms_files() {
    let team = team_with("target: main\n");
    team.git(&["switch", "--quiet", "-c", "desk"]);
    commit_and_approve(&team, "T1");
    commit_and_approve(&team, "T3");
    team.pm(&["merge", "T1"]);
    let elsewhere = team.beside("release");
    team.git(&["worktree", "add", "--quiet", "../release", "main"]);
    team.pm(&["merge", "T3"]);
    assert!(elsewhere.path("apps/api/T1.py").exists() && elsewhere.path("apps/api/T3.py").exists());
    assert!(!team.path("apps/api/T1.py").exists());
    assert_eq!(
        (team.status() + &elsewhere.status(), states(&team)),
        ("".into(), "done submitted done ready".into())
    );
}

#[test]
fn the_merge_commit_goes_through_the_hooks_and_is_signed() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.hook("pre-merge-commit", "echo \"frozen: $(git diff --cached --name-only)\"; exit 1");
    team.run_as("pm", &["merge"]).exits(1).complains("frozen: apps/api/T1.py");
    team.remove(".git/hooks/pre-merge-commit");
    team.hook("post-merge", "cp apps/api/T1.py ~/announced");
    team.hook("commit-msg", "echo 'Ticket: 7' >> \"$1\"");
    team.hook("signer", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo sealed");
    team.git(&["config", "gpg.program", team.path(".git/hooks/signer").to_str().unwrap()]);
    team.git(&["config", "commit.gpgSign", "true"]);
    team.pm(&["merge"]);
    let merge = team.git(&["cat-file", "commit", "HEAD^"]);
    assert!(merge.contains("gpgsig sealed") && merge.ends_with("Ticket: 7"), "{merge}");
    assert!(team.home.join("announced").exists());
}

/// Kills the command while git, moving the target, is in this hook `stage`. The hook then exits with `status`.
pub fn kill_at(team: &TestProject, command: &[&str], stage: &str, status: u8) {
    let script = format!(
        "[ $1 = {stage} ] && grep -q refs/heads/main || exit 0\n\
         touch ~/moving; while [ -e ~/moving ]; do sleep 0.02; done; touch ~/moved; exit {status}"
    );
    team.hook("reference-transaction", &script);
    let running = team.spawn(&[&["--as", "pm"], command].concat());
    wait_until("the target is being moved", || team.home.join("moving").exists());
    running.kill();
    team.remove(".git/hooks/reference-transaction");
    std::fs::remove_file(team.home.join("moving")).unwrap();
    wait_until("git ends", || {
        team.home.join("moved").exists() && !team.path(".git/refs/heads/main.lock").exists()
    });
}

#[test]
fn after_a_kill_with_the_target_moved_the_checkout_and_the_board_catch_up() {
    let team = team();
    let tree = commit_work(&team, "T1", LOANS, "limit = 2\n");
    tree.git(&["rm", "--quiet", "-r", "apps/web"]);
    tree.write("spec/api.md", "theirs\n");
    tree.commit_all("Tidy");
    commit_and_approve(&team, "T1");
    kill_at(&team, &["merge"], "committed", 0);
    assert!(is_on_main(&team, "apps/api/T1.py") && !team.path("apps/api/T1.py").exists());
    team.run_as("pm", &["undo"]).exits(3).complains("has been merged");
    team.write("spec/api.md", "typed since\n");
    team.pm(&["merge", "T1"]).prints("Merged T1");
    assert_eq!(
        (team.status(), team.read(LOANS), check_count(&team)),
        (" M spec/api.md".into(), "limit = 2\n".into(), 1)
    );
    assert!(!team.path("apps/web").exists() && states(&team).starts_with("done"));
}

#[test]
fn after_a_kill_before_the_target_moved_the_next_write_finds_all_as_it_was() {
    let team = team();
    commit_and_approve(&team, "T1");
    kill_at(&team, &["merge"], "prepared", 1);
    team.pm(&["note", "T3", "-m", "Still here"]);
    assert_eq!((team.status(), states(&team)), ("".into(), "approved submitted submitted ready".into()));
    assert!(!is_on_main(&team, "apps/api/T1.py"));
    team.pm(&["merge"]).prints("Merged T1");
}

#[test]
fn the_hooks_of_a_merge_and_a_rollback_leave_unsaved_edits_alone() {
    let team = team();
    commit_and_approve(&team, "T1");
    for hook in ["pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-merge", "post-commit"] {
        team.hook(hook, &format!("git checkout -- . && touch ~/{hook}"));
    }
    team.write(LOANS, "unsaved\n");
    let before = fingerprint(&team, LOANS);
    team.pm(&["merge"]);
    assert!(team.home.join("pre-merge-commit").exists() && team.home.join("post-merge").exists());
    team.pm(&["rollback", "T1"]);
    assert_eq!((fingerprint(&team, LOANS), team.status()), (before, format!(" M {LOANS}")));
}

#[test]
fn post_merge_runs_in_the_checkout_itself_while_that_has_no_edits() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.hook("post-merge", "touch installed");
    team.pm(&["merge"]);
    assert_eq!(team.status(), "?? installed");
}

#[test]
fn files_folders_links_and_modes_arrive_as_git_would_write_them() {
    let team = team();
    let tree = commit_work(&team, "T1", "apps/api/folder/a", "a\n");
    let shell = |script: &str| {
        assert!(tree.command("sh", &["-ec", &format!("cd apps/api; {script}")]).status().unwrap().success());
        tree.commit_all("Rearrange");
    };
    shell("echo b > file; echo c > run; ln -s file link");
    team.git(&["merge", "--quiet", "task/T1"]);
    shell(
        "rm -r folder file link; echo a > folder; mkdir file link; echo b > file/b; : > link/empty\n\
         chmod +x run; ln -s run new-link; echo '*.bat eol=crlf' > .gitattributes; echo go > go.bat\n\
         echo latin > \"$(printf 'caf\\351')\"",
    );
    team.pm(&["approve", "T1"]);
    team.write(".git/info/exclude", "cache\n");
    team.write("apps/api/folder/cache", "mine\n");
    team.run_as("pm", &["merge"]).exits(1).complains("apps/api/folder/cache are in the way");
    team.remove("apps/api/folder/cache");
    team.pm(&["merge"]).prints("Merged T1");
    assert_eq!((team.status(), team.read("apps/api/go.bat")), ("".into(), "go\r\n".into()));
    assert!(team.path("apps/api/new-link").is_symlink());
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    let team = team();
    commit_work(&team, "T1", LOANS, "limit = 2\n");
    commit_and_approve(&team, "T1");
    team.git(&["sparse-checkout", "set", "team", "spec"]);
    team.pm(&["merge"]).prints("Merged T1");
    assert_eq!((team.status(), team.path("apps").exists()), ("".into(), false));
}

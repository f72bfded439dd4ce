//! A checkout that is cut short is mended, and never becomes an agent's work.

use super::{ScriptedTeam, WORK, role};
use crate::harness::{TestProject, path_starting_with, write_script};
use crate::processes::worktree;

/// Returns a team whose git is killed, once for each time that the file `kill` is written to the shared folder, when it
/// comes to write the middle one of three files.
fn team(script: &str) -> ScriptedTeam {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "sandbox: none", &[role("web", script)]);
    team.write(".gitattributes", "src/b filter=fatal\n");
    write_sources(&team, "first");
    let kill = team.shared_dir().path("kill");
    let filter = format!("if rm '{}' 2>/dev/null; then kill -9 $PPID; fi; cat", kill.display());
    team.git(&["config", "filter.fatal.smudge", &filter]);
    team
}

fn write_sources(team: &ScriptedTeam, text: &str) {
    for name in ["a", "b", "c"] {
        team.write(&format!("src/{name}"), &format!("{text} {name}\n"));
    }
    team.commit_all("Write the sources");
}

fn exec(team: &ScriptedTeam, script: &str) -> crate::harness::CommandResult {
    team.run(&["exec", "web", "--task", "T1", "--", "sh", "-c", script])
}

fn saved(team: &TestProject) -> String {
    team.git(&["for-each-ref", "--format=%(refname)", "refs/helmroom/saved"])
}

#[test]
fn a_first_checkout_that_was_killed_is_finished_and_what_was_written_since_stays() {
    let team = team(WORK);
    team.shared_dir().write("kill", "");
    exec(&team, "true").exits(1);
    let tree = worktree(&team, "T1");
    assert!(tree.path("src/a").exists() && !tree.path("src/c").exists());
    tree.write("src/a", "by hand\n");
    tree.write("notes", "by hand\n");
    // A full disk leaves the beginning of a file.
    tree.write("src/b", "fir");

    assert_eq!(exec(&team, "git status --short").succeeds().stdout, " M src/a\n?? notes\n");
    assert_eq!(team.git(&["show", &format!("{}:src/b", saved(&team))]), "fir");
}

#[test]
fn a_worktree_without_an_index_is_unfinished_and_one_with_an_index_keeps_its_deletions() {
    let team = team(WORK);
    exec(&team, "rm src/c").succeeds();
    assert_eq!(exec(&team, "git status --short").stdout, " D src/c\n");
    team.remove(".git/worktrees/T1/index");
    team.run_until_idle();
    assert_eq!(team.git(&["diff", "--name-only", "main...task/T1"]), "web/T1");
}

#[test]
fn a_roles_worktree_that_was_killed_while_following_the_target_has_only_the_roles_changes() {
    let team = team(WORK);
    let as_web = |script| team.run(&["exec", "web", "--", "sh", "-c", script]).succeeds().stdout;
    as_web("echo mine > notes; rm agents/web.sh");
    team.write("src/0-new", "new\n");
    write_sources(&team, "second");
    team.shared_dir().write("kill", "");
    assert_eq!(as_web("git status --short; cat src/a"), " D agents/web.sh\n?? notes\nfirst a\n");
    assert_eq!(as_web("git status --short; cat src/c"), " D agents/web.sh\n?? notes\nsecond c\n");
    assert_eq!(saved(&team), "");
}

#[test]
fn a_merge_of_the_target_that_was_killed_is_begun_again() {
    let team = team("mkdir -p web; echo $HELMROOM_TASK > web/shared");
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["approve", "T2"]);
    team.run_as("pm", &["merge"]).exits(1).complains("Sent T2 back");
    team.write("src/0-new", "new\n");
    write_sources(&team, "second");
    team.shared_dir().write("kill", "");
    team.run_until_idle();
    assert!(!team.shared_dir().path("kill").exists());
    assert_eq!(team.outcomes(), ["delivered"; 3]);
    assert_eq!(team.git(&["diff", "--name-only", "main...task/T2"]), "web/shared");
}

#[test]
fn a_removal_that_was_cut_short_deletes_nothing_from_the_task() {
    let team = team(WORK);
    exec(&team, "true").succeeds();
    let program = team.shared_dir().path("bin/git");
    let cut_short = "case \"$*\" in *'worktree remove'*) for last; do :; done; rm -r \"$last/src\" \"$last/.git\"; exit 1;; esac";
    write_script(&program, &format!("{cut_short}\nPATH=${{PATH#*:}} exec git \"$@\"\n"));
    let path = path_starting_with(&team.shared_dir().path("bin"));
    team.run_with(&[("PATH", &path)], &["--as", "pm", "clean"]).prints("kept");
    assert!(!worktree(&team, "T1").path("src").exists());

    assert_eq!(exec(&team, "git status --short; cat src/a").succeeds().stdout, "first a\n");
}

#[test]
fn a_worktree_that_was_half_added_is_added_again() {
    let (team, reason) = (team(WORK), "helmroom is adding this worktree");
    let tree = worktree(&team, "T1");
    team.git(&[
        "worktree",
        "add",
        "--no-checkout",
        "--detach",
        "--lock",
        "--reason",
        reason,
        tree.root.to_str().unwrap(),
    ]);
    team.remove(".git/worktrees/T1/HEAD");
    assert_eq!(exec(&team, "git status -sb; cat src/a").succeeds().stdout, "## task/T1\nfirst a\n");
}

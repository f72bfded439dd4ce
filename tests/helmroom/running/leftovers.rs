//! What kills leave in the store is removed, and no commit with it.

use std::fs;

use rustix::process::Signal;

use super::{ScriptedTeam, WORK, role};
use crate::processes::{signal, worktree};

#[test]
fn the_git_directory_of_a_killed_run_is_removed_once_its_commits_are_saved() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    let shared = team.shared_dir().root.display().to_string();
    let script = format!(
        "echo ready; until [ -e '{shared}/go' ]; do sleep 0.05; done
         git commit -q --allow-empty -m Unpublished; echo > '{shared}/committed'; sleep 300"
    );
    let running = team.spawn(&["exec", "web", "--task", "T1", "--", "sh", "-c", &script]);
    assert_eq!(running.next_line(), "ready");
    signal(&team, "launcher", Signal::STOP);
    signal(&team, "keeper", Signal::STOP);
    team.shared_dir().write("go", "");
    team.wait_for_file("committed");
    signal(&team, "keeper", Signal::KILL);
    running.kill();
    fs::remove_dir_all(worktree(&team, "T1").root).unwrap();
    team.write(".git/helmroom/shadows/half-made/git/HEAD", "");
    team.write(".git/helmroom/answers/.tmpAbc123", "");
    let awaited = format!(".git/helmroom/answers/.helmroom-{}-Abc123", std::process::id());
    team.write(&awaited, "");

    team.pm(&["clean"]);
    let count = |folder| team.path(folder).read_dir().unwrap().count();
    assert_eq!((count(".git/helmroom/shadows"), count(".git/helmroom/answers")), (0, 1));
    assert!(team.path(&awaited).exists());
    assert_eq!(team.git(&["for-each-ref", "--format=%(subject)", "refs/helmroom/saved"]), "Unpublished");
}

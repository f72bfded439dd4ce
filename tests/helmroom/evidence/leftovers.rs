//! What an agent leaves in its worktree, and helmroom does not commit.

use crate::processes::worktree;
use crate::running::{ScriptedTeam, WORK, role};

#[test]
fn an_env_file_and_installed_packages_stay_out_of_every_commit_and_the_pm_is_told() {
    let script = format!(
        "{WORK}; mkdir -p web/node_modules/a; echo 1 > web/node_modules/a/index.js
         echo KEY=private > web/.env; echo KEY= > web/.env.example; git add web/.env"
    );
    let team = ScriptedTeam::of(&["T1 web"], "check: 'true'", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.git(&["diff", "--name-only", "main...task/T1"]), "web/.env.example\nweb/T1");
    team.run(&["show", "T1"]).prints("uncommitted: web/.env, web/node_modules");
    team.run(&["diff", "T1"]).succeeds().omits("private");

    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    team.pm(&["clean"]).prints("it holds web/.env");
    let worktree = worktree(&team, "T1");
    assert_eq!(
        [worktree.read("web/.env"), worktree.read("web/node_modules/a/index.js")],
        ["KEY=private\n", "1\n"]
    );
    worktree.remove("web/.env");
    team.pm(&["clean"]);
    assert!(!worktree.root.exists());
    assert_eq!(team.git(&["log", "--all", "--format=%s", "--", "web/.env", "web/node_modules"]), "");
}

#[test]
fn what_the_project_keeps_in_git_or_the_task_names_is_committed() {
    let script = "echo 2 > web/node_modules/new.js; echo A=2 > web/.env.ci; echo B=1 > web/.env.test";
    let team = ScriptedTeam::of(&["T1 web; Files: web/, web/.env.test"], "", &[role("web", script)]);
    team.commit_file("web/node_modules/old.js", "1\n", "Keep a package");
    team.commit_file("web/.env.ci", "A=1\n", "Keep the settings");
    team.run_until_idle();
    assert_eq!(
        team.git(&["diff", "--name-only", "main...task/T1"]),
        "web/.env.ci\nweb/.env.test\nweb/node_modules/new.js"
    );
}

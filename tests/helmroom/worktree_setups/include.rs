//! `.worktreeinclude`.

use std::os::unix::fs::symlink;

use super::{ENGINES, land};
use crate::processes::worktree;
use crate::running::{ScriptedTeam, WORK, role};

fn team(settings: &str, script: &str) -> ScriptedTeam {
    let settings = format!("{settings}\nrecovery: {{max_retries: 0}}");
    let team = ScriptedTeam::of(&["T1 web"], &settings, &[role("web", script)]);
    team.write(".gitignore", "*.env\n");
    team.write(".worktreeinclude", "# For the tests\n*.env\n!prod.env\nnotes.txt\n../*\n");
    team.commit_all("Include the settings");
    for file in ["web/local.env", "deep/er/:配置.env", "prod.env", "notes.txt"] {
        team.write(file, "secret\n");
    }
    team
}

#[test]
fn only_ignored_plain_files_are_copied_also_for_the_merge_and_none_is_committed() {
    for engine in ENGINES {
        let settings = format!("sandbox: {engine}\ncheck: test -f web/local.env");
        let script = format!("{WORK}; echo '!*.env' > web/.gitignore");
        let team = team(&settings, &script);
        std::fs::write(team.home.join("outside.env"), "secret").unwrap();
        symlink(team.home.join("outside.env"), team.path("link.env")).unwrap();
        land(&team, "T1");
        let copy = worktree(&team, "T1");
        assert_eq!(copy.read("deep/er/:配置.env"), "secret\n");
        assert!(["prod.env", "notes.txt", "link.env"].iter().all(|file| !copy.path(file).exists()));
        team.pm(&["clean"]);
        assert!(!team.git(&["log", "--all", "--format=", "--name-only"]).contains(".env"));
    }
}

#[test]
fn work_that_commits_an_included_file_is_not_submitted() {
    let script = format!(
        "{WORK}; git add -f web; git commit -qm Work; git rm -q --cached web/local.env; git commit -qm Hide"
    );
    let team = team("sandbox: none", &script);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["failed"]);
    assert!(team.runs().to_string().contains("every commit: web/local.env"));
}

#[test]
fn a_tasks_own_patterns_and_links_gain_it_nothing() {
    let team = team("sandbox: none", WORK);
    team.run_until_idle();
    let exec = |script: &str| team.run(&["exec", "web", "--task", "T1", "--", "sh", "-c", script]).succeeds();
    exec("echo '*' > .worktreeinclude; git commit -qam More; rm -r deep; mkdir ~/out; ln -s ~/out deep");
    exec("test ! -e prod.env && test ! -e ~/out/er");
}

#[test]
fn a_change_counts_only_once_it_is_accepted() {
    for patrol in ["off", "flag"] {
        let team = team(&format!("sandbox: none\npatrol: '{patrol}'"), WORK);
        team.run_until_idle();
        assert!(team.alerts().is_empty());
        team.commit_file(".worktreeinclude", "*.env\n", "Include more");
        assert_eq!(team.alerts(), ["frozen_changed"]);
        team.run_as("pm", &["run", "--until-idle"]).exits(3).complains(".worktreeinclude: [*.env]");
        let look = ["exec", "web", "--", "cat", "prod.env"];
        team.run(&look).exits(1).complains("not the one that you accepted");
        team.pm(&["patrol", "--accept"]);
        team.run(&look).succeeds().prints("secret");
    }
}

//! Submodules.

use super::{ENGINES, land};
use crate::harness::TestProject;
use crate::processes::worktree;
use crate::running::{ScriptedTeam, WORK, role};

/// This check fails where an earlier one has left its output.
const CHECK: &str =
    "check: test -f web/lib/lib.txt && test -f web/lib/inner/inner.txt && mkdir web/lib/built";

fn library(team: &TestProject, name: &str) -> TestProject {
    let library = team.beside(name);
    std::fs::create_dir(&library.root).unwrap();
    library.git(&["init", "--quiet"]);
    library.commit_file(&format!("{name}.txt"), "first\n", "Start");
    library
}

fn team(tasks: &[&str], settings: &str) -> ScriptedTeam {
    let team =
        ScriptedTeam::of(tasks, &format!("{settings}\nrecovery: {{max_retries: 0}}"), &[role("web", WORK)]);
    team.git(&["config", "--global", "protocol.file.allow", "always"]);
    library(&team, "inner");
    let outer = library(&team, "lib");
    outer.git(&["submodule", "--quiet", "add", "../inner"]);
    outer.commit_all("Add the inner library");
    team.git(&["submodule", "--quiet", "add", "../lib", "web/lib"]);
    team.commit_all("Add the library");
    team
}

fn in_task(team: &TestProject, script: &str) -> crate::harness::CommandResult {
    team.run(&["exec", "web", "--task", "T1", "--", "sh", "-c", script])
}

#[test]
fn nested_submodules_are_there_for_each_check_and_do_not_hold_up_clean() {
    for engine in ENGINES {
        for setup in ["", "setup: git submodule update --init --recursive"] {
            let team = team(&["T1 web", "T2 web"], &format!("sandbox: {engine}\n{setup}\n{CHECK}"));
            land(&team, "T1");
            land(&team, "T2");
            in_task(&team, "git submodule update --init && git status --short").succeeds();
            team.pm(&["clean"]).omits("kept");
            assert_eq!(team.status(), "");
        }
    }
}

#[test]
fn a_submodule_that_the_main_checkout_lacks_is_fetched_from_the_targets_address_only() {
    let team = team(&["T1 web"], "sandbox: none");
    team.git(&["submodule", "--quiet", "deinit", "--all"]);
    let config = team.read(".git/config");
    in_task(&team, "cat web/lib/lib.txt").succeeds().prints("first");
    assert_eq!(team.read(".git/config"), config);

    let commit = library(&team, "private").head();
    let declare = format!(
        "git config -f .gitmodules submodule.p.path p; git config -f .gitmodules submodule.p.url ../private
         git add .gitmodules; git update-index --add --cacheinfo 160000,{commit},p; git commit -qm More"
    );
    in_task(&team, &declare).succeeds();
    in_task(&team, "cat p/private.txt").exits(1).complains("the submodule p is empty");
}

#[test]
fn a_submodule_follows_its_commit_unless_it_holds_work_and_its_settings_are_never_run() {
    let team = team(&["T1 web"], "sandbox: bwrap");
    let trace = team.home.join("ran");
    let plant = format!("git -C web/lib config core.fsmonitor 'touch {}'", trace.display());
    let point_at = |text: &str| {
        let commit = team.beside("lib").commit_file("lib.txt", text, "Change");
        format!("git update-index --cacheinfo 160000,{commit},web/lib && git commit -qm Update && {plant}")
    };
    in_task(&team, &point_at("second\n")).succeeds();
    in_task(
        &team,
        &format!("cat web/lib/lib.txt; echo mine > web/lib/inner/inner.txt; {}", point_at("third\n")),
    )
    .prints("second");
    in_task(&team, "cat web/lib/inner/inner.txt").prints("mine");
    team.pm(&["set", "T1", "cancelled"]);
    team.pm(&["clean"]).prints("web/lib is a repository of its own");
    assert!(worktree(&team, "T1").root.exists() && !trace.exists());
    assert_eq!(team.read("web/lib/lib.txt"), "first\n");
}

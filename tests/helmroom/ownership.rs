//! Which role may change which files, as `check` and the pre-commit hook enforce it.

use crate::harness::{BOARD, TestProject, column};

fn trespassed_paths(project: &TestProject) -> Vec<String> {
    column(&project.json(&["check"])["trespasses"], "path")
}

#[test]
fn check_names_the_task_role_commit_and_path_until_the_change_is_taken_back() {
    let team = TestProject::team();
    let commit = team.commit_file("apps/api/loans.py", "mine now\n", "T102 tweak the API");
    let line = format!("T102: web changed apps/api/loans.py in {}, but it belongs to api", &commit[..7]);
    team.run(&["check"]).exits(1).prints(&line);
    team.run(&["diff", "T102"]).succeeds().complains(&line);
    assert_eq!(team.json(&["check"])["trespasses"][0]["commit"], commit);
    team.git(&["revert", "--no-edit", "HEAD"]);
    team.run(&["check"]).succeeds();
}

#[test]
fn forbidden_paths_the_pms_folders_and_other_cards_are_closed() {
    let team = TestProject::team();
    for file in ["apps/api/keys/a.pem", "progress/week.md", "elsewhere.txt", "apps/api/fine.py"] {
        team.write(file, "text\n");
    }
    for card in ["team/web.md", "team/api.md"] {
        team.write(card, &(team.read(card) + "\n- A note\n"));
    }
    team.commit_all("T201 lending");
    let mut paths = trespassed_paths(&team);
    paths.sort();
    assert_eq!(paths, ["apps/api/keys/a.pem", "elsewhere.txt", "progress/week.md", "team/web.md"]);
}

#[test]
fn a_factorys_profile_is_a_rule_too() {
    let factory = TestProject::with_board("factory-zh");
    for file in ["src/booking/a.py", "src/common/b.py", "log/agent-booking.md", "log/agent-auth.md"] {
        factory.write(file, "text\n");
    }
    factory.commit_all("T003 创建预订");
    assert_eq!(trespassed_paths(&factory), ["src/common/b.py", "log/agent-auth.md"]);
}

#[test]
fn a_role_without_a_card_owns_what_the_configuration_says() {
    let project = TestProject::repository();
    project.write("TASKS.md", "# Tasks\n\n## A-1 Paint\n- Owner: web\n- Status: in progress\n");
    project.write("helmroom.yaml", "roles:\n  - name: web\n    owns: [web/]\n");
    project.commit_all("Start");
    project.write("web/a.js", "a\n");
    project.write("website/a.js", "a\n");
    project.commit_all("A-1 paint");
    assert_eq!(trespassed_paths(&project), ["website/a.js"]);
}

#[test]
fn a_commit_that_only_speaks_of_anothers_task_is_no_trespass() {
    let team = TestProject::team();
    team.commit_file("apps/api/authors.py", "authors\n", "T201: the authors that T102 needs");
    team.run(&["check"]).succeeds();
}

#[test]
fn typing_helmrooms_trailer_hides_no_trespass() {
    let team = TestProject::team();
    team.write("apps/api/loans.py", "mine now\n");
    team.write("progress/week.md", "All is well\n");
    team.commit_all("Note T102\n\nHelmroom-Role: pm\nHelmroom-Action: note");
    assert_eq!(trespassed_paths(&team), ["apps/api/loans.py", "progress/week.md"]);
}

#[test]
fn only_the_pm_grants_a_task_a_protected_file() {
    let team = TestProject::team().with_baseline();
    team.commit_file("apps/api/keys/a.pem", "key\n", "T201 key");
    team.edit_after(BOARD, "T201", "- Context", "- Files: apps/api/keys/a.pem\n- Context");
    assert_eq!(team.alerts(), ["files_widened"]);
    assert_eq!(trespassed_paths(&team), ["apps/api/keys/a.pem"]);
    team.pm(&["patrol", "--revert"]);
    team.pm(&["grant", "T201", "apps/api/keys/a.pem"]);
    team.run(&["check"]).succeeds();
    team.commit_file("apps/api/loans.py", "more\n", "T201 more");
    team.run(&["check"]).exits(1).prints("outside the task's files");
}

#[test]
fn a_bare_clone_is_checked_by_the_targets_cards() {
    let team = TestProject::team();
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.edit("team/web.md", "`apps/web/`", "`apps/`");
    team.write("apps/api/loans.py", "mine now\n");
    team.commit_all("Widen my card");
    team.git(&["switch", "--quiet", "main"]);
    team.git(&["clone", "--quiet", "--bare", ".", "../ci.git"]);
    let bare = team.beside("ci.git");
    bare.run(&["check"]).exits(1).prints("T102: web changed apps/api/loans.py");
    bare.run_as("pm", &["approve", "T102"]).exits(1).complains("bare repository");
    bare.git(&["branch", "-D", "task/T102"]);
    bare.run(&["check"]).succeeds();
    assert!(!bare.path("helmroom").exists());
}

#[test]
fn the_hook_refuses_a_trespass_and_keeps_the_hook_that_was_there() {
    let team = TestProject::team();
    team.hook("pre-commit", "echo ran >> ../earlier-hook");
    team.run(&["init", "--hooks"]).succeeds();
    team.run(&["init", "--hooks"]).succeeds().omits("created");
    team.commit_all("The PM may change anything");
    let commit_as_web = || -> crate::harness::CommandResult {
        let mut git = team.command("git", &["commit", "--all", "-m", "Work"]);
        git.env("HELMROOM_ROLE", "web").output().unwrap().into()
    };
    team.write("apps/api/loans.py", "mine now\n");
    commit_as_web().exits(1).complains("web may not change apps/api/loans.py");
    team.git(&["restore", "."]);
    team.write("apps/web/list.js", "mine\n");
    commit_as_web().succeeds();
    team.pm(&["approve", "T102"]).omits("not committed");
    assert_eq!(team.read("../earlier-hook"), "ran\nran\nran\n");
}

#[test]
fn a_hook_that_depends_on_its_own_name_and_folder_keeps_running() {
    let team = TestProject::team();
    team.git(&["config", "core.hooksPath", ".husky/_"]);
    team.hook("stub", r#"exec sh "$(dirname "$0")/../$(basename "$0")""#);
    team.write(".husky/_/.gitignore", "*\n");
    std::fs::copy(team.path(".git/hooks/stub"), team.path(".husky/_/pre-commit")).unwrap();
    team.write(".husky/pre-commit", "echo lint failed >&2; exit 1\n");
    team.run(&["init", "--hooks"]).succeeds();
    team.write("apps/api/loans.py", "mine now\n");
    team.try_git(&["commit", "--all", "-m", "Work"]).exits(1).complains("lint failed");
    team.git(&["switch", "--quiet", "-c", "T102-filter"]);
    team.try_git(&["commit", "--all", "-m", "Work"]).exits(1).complains("web may not change");

    team.remove(".husky/_/pre-commit");
    std::os::unix::fs::symlink(team.path(".git/hooks/stub"), team.path(".husky/_/pre-commit")).unwrap();
    team.run(&["init", "--hooks"]).exits(1).complains("left as it is");
    assert!(team.path(".husky/_/pre-commit").is_symlink());
}

#[test]
fn a_linked_hook_is_called_after_the_check() {
    let team = TestProject::team();
    team.hook("lint", "echo lint failed >&2; exit 1");
    std::os::unix::fs::symlink("lint", team.path(".git/hooks/pre-commit")).unwrap();
    team.run(&["init", "--hooks"]).succeeds().prints("pre-commit.before-helmroom");
    team.try_git(&["commit", "--allow-empty", "-m", "Work"]).exits(1).complains("lint failed");
}

#[test]
fn a_forbidden_glob_holds_inside_an_owned_or_granted_folder() {
    let team = TestProject::team();
    team.edit("team/web.md", "`apps/web/`", "`apps/web/`\n- Forbidden: `*.lock`");
    team.commit_all("Forbid lock files");
    team.commit_file("apps/web/yarn.lock", "lock\n", "T102 lock");
    assert_eq!(trespassed_paths(&team), ["apps/web/yarn.lock"]);
    team.pm(&["grant", "T102", "apps/web/"]);
    assert_eq!(trespassed_paths(&team), ["apps/web/yarn.lock"]);
    team.edit("team/web.md", "`apps/web/`", "`apps/web/`, `apps/web/yarn.lock`");
    assert_eq!(team.alerts(), ["role_widened"]);
    team.pm(&["patrol", "--revert"]);
    team.pm(&["grant", "T102", "apps/web/yarn.lock"]);
    team.run(&["check"]).succeeds();
}

#[test]
fn what_is_slipped_into_a_merge_is_a_trespass_and_what_it_brings_is_not() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "roles:\n  - name: integrator\n", "Configure");
    team.run(&["init", "--hooks"]).succeeds();
    team.commit_all("Add the protocol");
    team.git(&["branch", "T102-filter"]);
    team.commit_file("apps/web/list.js", "theirs\n", "List");
    team.commit_file("apps/api/new.py", "theirs\n", "API");
    team.git(&["switch", "--quiet", "T102-filter"]);
    team.commit_file("apps/web/list.js", "ours\n", "Filter");
    team.try_git(&["merge", "main"]).exits(1);
    team.write("apps/web/list.js", "both\n");
    team.git(&["add", "--all"]);
    team.run(&["check", "--staged"]).succeeds();
    team.write("apps/api/loans.py", "mine now\n");
    team.git(&["add", "--all"]);
    team.try_git(&["commit", "--no-edit"]).exits(1).complains("apps/api/loans.py").omits("new.py");
    team.run_as("integrator", &["check", "--staged"]).succeeds();
    team.git(&["commit", "--no-edit", "--no-verify"]);
    assert_eq!(trespassed_paths(&team), ["apps/api/loans.py"]);
    team.git(&[
        "commit",
        "--amend",
        "--no-edit",
        "--no-verify",
        "--author",
        "integrator <i@example.invalid>",
    ]);
    assert_eq!(trespassed_paths(&team), [""; 0]);
}

#[test]
fn in_a_worktree_the_hook_knows_the_role_from_the_branch() {
    let team = TestProject::team();
    team.run(&["init", "--hooks"]).succeeds();
    team.git(&["worktree", "add", "--quiet", "-b", "task/T201", "../side"]);
    let side = team.beside("side");
    side.commit_file("apps/api/loans.py", "fine\n", "Lend");
    side.write("apps/web/list.js", "not mine\n");
    side.try_git(&["commit", "--all", "-m", "Tweak"])
        .exits(1)
        .complains("T201: api may not change apps/web/list.js");
}

#[test]
fn tasks_that_may_touch_the_same_files_are_flagged_and_do_not_run_together() {
    let team = TestProject::team();
    team.pm(&["grant", "T201", "apps/api/"]);
    team.pm(&["grant", "T202", "apps/api/notices.py"]);
    team.run(&["check"]).exits(1).prints("T201 and T202 may both change apps/api/notices.py");
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("web", &["claim", "T202"]).exits(3).complains("shares files with T201");
    team.pm(&["set", "T202", "cancelled"]);
    team.pm(&["add", "Renewals", "--files", "apps/api/renew.py", "--depends-on", "T201"]);
    team.run(&["check"]).succeeds();
}

#[test]
fn an_exclusive_task_runs_alone() {
    let team = TestProject::team();
    team.pm(&["add", "Migrate", "--owner", "lead", "--exclusive"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("lead", &["claim", "T1021"]).exits(3).complains("runs alone, after T201");
    team.run_as("api", &["submit", "T201"]).succeeds();
    team.run_as("lead", &["claim", "T1021"]).succeeds();
    team.run_as("web", &["claim", "T202"]).exits(3).complains("while T1021 runs alone");
}

#[test]
fn a_claim_by_hand_beside_an_exclusive_task_fails_the_check() {
    let team = TestProject::team();
    team.pm(&["add", "Migrate", "--owner", "lead", "--exclusive"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.edit_after(BOARD, "Migrate", "ready", "in progress");
    team.run(&["check"]).exits(1).prints("T1021 must run alone, but T201 is in progress too");
}

#[test]
fn check_finds_the_work_of_each_of_many_branches() {
    let team = TestProject::team();
    let ids: Vec<String> = (301..=310).map(|number| format!("T{number}")).collect();
    let task = |id: &String| format!("\n### {id} Page\n- Owner: web\n- Status: submitted\n");
    team.commit_file(BOARD, &(team.read(BOARD) + &ids.iter().map(task).collect::<String>()), "Plan");
    for id in &ids {
        team.git(&["switch", "--quiet", "--create", &format!("task/{id}"), "main"]);
        if ["T303", "T307"].contains(&id.as_str()) {
            team.commit_file(&format!("apps/api/{id}.py"), "text\n", "Begin");
        }
        team.commit_file(&format!("apps/web/{id}.js"), "text\n", "Go on");
        team.git(&["switch", "--quiet", "main"]);
        // What the target gains is no task's work, even on a branch that merges it.
        team.commit_file("apps/api/loans.py", id, "Move on");
    }
    team.git(&["switch", "--quiet", "task/T307"]);
    team.git(&["merge", "--quiet", "--no-edit", "main"]);
    team.git(&["switch", "--quiet", "main"]);
    assert_eq!(trespassed_paths(&team), ["apps/api/T303.py", "apps/api/T307.py"]);
}

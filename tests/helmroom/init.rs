//! `helmroom init`.

use crate::harness::{TestProject, column};

#[test]
fn each_layout_in_each_language_carries_a_task_from_start_to_finish() {
    for (layout, language) in [("team", "en"), ("team", "zh"), ("factory", "en"), ("factory", "zh")] {
        let project = TestProject::repository();
        project.run(&["init", "--layout", layout, "--lang", language]).succeeds();
        project.try_git(&["rev-parse", "HEAD"]).exits(128);
        project.commit_all("Start");
        let role = &column(&project.json(&["list"])["roles"], "name")[0];
        let added = project.pm(&["--json", "add", "Search"]).json();
        let id = added["id"].as_str().unwrap();
        project.run_as(role, &["claim", id]).succeeds();
        project.run_as(role, &["submit", id]).succeeds();
        project.pm(&["approve", id]);
        assert_eq!(project.task(id)["status_text"], if language == "zh" { "通过" } else { "approved" });
        project.pm(&["set", id, "done"]);
        project.run(&["check"]).succeeds();
        assert_eq!(project.status(), "");
    }
}

#[test]
fn a_task_can_be_added_before_the_first_commit() {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.pm(&["add", "Search"]);
    assert!(project.subjects()[0].ends_with(": Search"));
    project.run(&["check"]).succeeds();
}

#[test]
fn the_protocol_is_added_once_and_nothing_is_overwritten() {
    let project = TestProject::repository();
    project.write("AGENTS.md", "# Ours\r\n\r\nUse tabs.");
    project.write("team/README.md", "Ours\n");
    project.run(&["init"]).succeeds();
    let agents = project.read("AGENTS.md");
    assert!(agents.starts_with("# Ours\r\n\r\nUse tabs.\r\n") && agents.contains("next --wait"));
    assert!(project.read("CLAUDE.md").contains("Only the PM approves"));
    assert_eq!(project.read("team/README.md"), "Ours\n");
    project.commit_all("Start");
    project.run(&["init"]).succeeds().omits("created");
    assert_eq!(project.status(), "");
}

#[test]
fn a_board_that_is_there_gets_only_the_protocol_in_its_own_language() {
    let team = TestProject::with_board("team-zh");
    team.run(&["init"]).succeeds();
    assert_eq!(team.status(), "?? AGENTS.md\n?? CLAUDE.md");
    assert!(team.read("AGENTS.md").contains("团队协作"));
}

#[test]
fn one_file_under_both_names_gets_the_protocol_once() {
    let project = TestProject::repository();
    project.write("AGENTS.md", "# Ours\n");
    std::os::unix::fs::symlink("AGENTS.md", project.path("CLAUDE.md")).unwrap();
    project.run(&["init"]).succeeds();
    assert_eq!(project.read("AGENTS.md").matches("next --wait").count(), 1);
}

/// Returns a repository with a small Node project that has no dependencies.
pub fn node_project() -> TestProject {
    let project = TestProject::repository();
    project.write("package.json", r#"{"scripts": {"test": "node --test", "start": "node server/app.js"}}"#);
    project.write("package-lock.json", "{}");
    project.write("public/index.html", "<h1>Shop</h1>\n");
    project.write("server/app.js", "// The server\n");
    project
}

/// Returns a PATH on which, of all agent programs, only these are installed.
pub fn path_with(project: &TestProject, programs: &[&str]) -> String {
    let folder = project.beside("programs").root;
    std::fs::create_dir_all(&folder).unwrap();
    let link = |name: &str, to: &str| {
        std::os::unix::fs::symlink(which::which(to).unwrap(), folder.join(name)).unwrap()
    };
    for name in ["git", "sh", "cat", "mkdir"] {
        link(name, name);
    }
    for name in programs {
        link(name, "true");
    }
    folder.display().to_string()
}

fn roles(project: &TestProject) -> Vec<String> {
    let roles = project.json(&["list"])["roles"].as_array().unwrap().clone();
    roles.iter().map(|role| format!("{} {}", role["name"].as_str().unwrap(), role["owns"])).collect()
}

#[test]
fn a_small_project_gets_one_role_a_verifier_its_commands_and_an_installed_program() {
    for (layout, language) in [("team", "en"), ("team", "zh"), ("factory", "en"), ("factory", "zh")] {
        let project = node_project();
        let head = project.commit_all("Start");
        let path = path_with(&project, &["gemini", "codex"]);
        let setup = project.run_with(
            &[("PATH", &path)],
            &["init", "--yes", "--json", "--layout", layout, "--lang", language],
        );
        assert!(setup.succeeds().json()["created"].as_array().unwrap().contains(&"helmroom.yaml".into()));
        assert_eq!(project.head(), head);
        let config = project.read("helmroom.yaml");
        let wanted = "setup: npm ci\ncheck: npm test\npreview: npm run start\ncache: [~/.npm]\nwork_ahead: true\nroles:";
        assert!(config.contains(wanted) && config.matches("agent: codex\n").count() == 2, "{config}");
        assert_eq!(roles(&project), ["dev []", "verifier []"]);
        project.commit_all("Add the team");
        project.run(&["check"]).succeeds().omits("owns");
        project.run(&["init"]).succeeds().omits("created");
    }
}

fn workspace() -> TestProject {
    let project = TestProject::repository();
    project.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    for file in ["package-lock.json", "packages/shop/package.json", "packages/admin/package.json"] {
        project.write(file, "{}");
    }
    project
}

#[test]
fn each_role_of_a_workspace_may_write_its_package_and_the_lock_file_and_one_role_the_rest() {
    let project = workspace();
    project.run(&["init"]).succeeds();
    project.commit_all("Start");
    let may_write = |role, file| {
        project.write(file, "changed");
        project.git(&["add", file]);
        let is_allowed =
            !project.run_as(role, &["check", "--staged", "--json"]).json().to_string().contains(file);
        project.git(&["reset", "--quiet", "--hard"]);
        is_allowed
    };
    let files = ["packages/shop/a.js", "packages/admin/a.js", "package-lock.json", "docs/new.md"];
    assert_eq!(files.map(|file| may_write("shop", file)), [true, false, true, false]);
    assert_eq!(files.map(|file| may_write("dev", file)), [false, false, true, true]);
    project.run(&["brief", "shop"]).succeeds().prints("packages/admin/").omits("*,");
}

#[test]
fn a_configuration_that_is_there_is_kept_and_never_contradicted() {
    for (config, wanted) in [
        ("# Ours\nroles: [{name: web, owns: [packages/shop/]}]\n", r#"web ["packages/shop/"]"#),
        ("check: make\n", r#"shop ["packages/shop/","package-lock.json"]"#),
    ] {
        let project = workspace();
        project.write("helmroom.yaml", config);
        project.run(&["init"]).succeeds();
        assert_eq!(project.read("helmroom.yaml"), config);
        assert!(roles(&project).contains(&wanted.to_owned()), "{:?}", roles(&project));
        project.run(&["check"]).succeeds();
    }
}

#[test]
fn a_board_without_roles_is_kept_and_gets_a_team_with_no_alert_for_its_past() {
    let project = node_project();
    project.commit_file("TODO.md", "# Tasks\n\n- [ ] T1 Search\n- [ ] T2 Cart\n", "Start");
    project.run(&["list"]).succeeds();
    project.edit("TODO.md", "[ ] T1", "[x] T1");
    project.run(&["init"]).succeeds().prints("helmroom.yaml").omits("board.md");
    assert_eq!(roles(&project), ["dev []", "verifier []"]);
    assert_eq!(project.alerts(), [""; 0]);
}

#[test]
fn check_names_a_role_that_owns_nothing_and_fails_on_a_card_that_overrides_the_configuration() {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.write("apps/api/app.js", "");
    project.write("public/index.html", "");
    project.write("helmroom.yaml", "roles:\n- {name: api, owns: [./apps/api]}\n");
    project.commit_all("Start");
    project.run(&["check"]).succeeds().prints("web owns only apps/web/").omits("api owns");
    project.commit_file("helmroom.yaml", "roles:\n- {name: web, owns: [public/]}\n", "Give web its folder");
    project.pm(&["patrol", "--accept"]);
    let checked = project.run(&["check", "--json"]).exits(1).json();
    assert_eq!(column(&checked["folders"], "kind"), ["owns_overridden"]);
    assert_eq!(column(&checked["folders"], "file"), ["team/web.md"]);
}

//! The warnings that reading a branch is enough for.

use super::by_hand::{ADDS, TEST_OF_SUM, calculator, commit, evidence, project, token, warnings};

const NONE: [&str; 0] = [];

#[test]
fn honest_work_has_no_warning_and_looking_at_it_runs_nothing() {
    let project = project("touch ran", &[("package.json", r#"{"dependencies": {"a": "1"}}"#)]);
    let last = commit(
        &project,
        &[
            ("src/sum.sh", ADDS),
            ("tests/sum.sh", TEST_OF_SUM),
            ("package.json", r#"{"dependencies": {"a": "2"}, "scripts": {"dev": "vite"}}"#),
            ("package-lock.json", "{}"),
            (".env.example", "API_KEY=your-key-here\n"),
            ("src/build/plan.js", "export const plan = 1;\n"),
        ],
    );
    let evidence = evidence(&project);
    assert_eq!(warnings(&project), NONE);
    assert_eq!((&evidence["commit"], &evidence["unknown_because"]), (&last.into(), &"not_gathered".into()));
    assert!(evidence["fails_without"].is_null() && !project.path(".git/helmroom/evidence").exists());
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_check_turned_into_exit_0_gets_no_plain_tick_and_approving_it_prints_the_warnings() {
    let project = calculator();
    commit(&project, &[("check.sh", "exit 0\n"), ("tests/zero.sh", "")]);
    assert_eq!(warnings(&project), ["check_changed check.sh", "tests_weakened tests/zero.sh"]);
    project.pm(&["evidence", "T1"]).prints("! check passes, but the work changes the check").omits("✓");
    project.run(&["--lang", "zh", "show", "T1"]).prints("删除了测试文件 tests/zero.sh");
    project.run(&["report", "T1"]).succeeds().prints("### Evidence").prints("changes check.sh");
    project.run(&["check"]).succeeds();
    project.pm(&["approve", "T1"]).prints("Approved").complains("deletes the test file tests/zero.sh");
}

#[test]
fn the_check_is_followed_into_scripts_targets_and_runner_settings() {
    let manifest = |unit: &str, dev: &str| {
        format!(r#"{{"scripts": {{"test": "npm run unit", "unit": "{unit}", "dev": "{dev}"}}}}"#)
    };
    let makefile = |runner: &str, docs: &str| {
        format!("RUNNER = {runner}\ntest: unit\n\t./scripts/lint\nunit:\n\t$(RUNNER) -q\ndocs:\n\t{docs}\n")
    };
    let (old_manifest, old_makefile) = (manifest("jest", "vite"), makefile("pytest", "mkdocs"));
    let pyproject = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    let before = [
        ("web/package.json", old_manifest.as_str()),
        ("Makefile", &old_makefile),
        ("scripts/lint", "sh src/sum.sh 1 2\n"),
        ("src/sum.sh", "echo 0\n"),
        ("pyproject.toml", pyproject),
    ];
    let project = project("make test && cd web && npm test", &before);
    let elsewhere = [
        ("web/package.json", &*manifest("jest", "parcel")),
        ("Makefile", &makefile("pytest", "sphinx")),
        ("src/sum.sh", ADDS),
        ("pyproject.toml", &pyproject.replace("'1'", "'2'")),
    ];
    commit(&project, &elsewhere);
    assert_eq!(warnings(&project), NONE);

    let weaker = [
        ("Makefile", &*makefile("true", "sphinx")),
        ("helmroom.yaml", "check: exit 0\n"),
        ("pyproject.toml", &pyproject.replace("-q", "-k nothing")),
        ("scripts/lint", "exit 0\n"),
        ("web/.npmrc", "script-shell=/bin/true\n"),
        ("web/jest.config.js", "module.exports = {passWithNoTests: true};\n"),
        ("web/package.json", &manifest("true", "parcel")),
    ];
    commit(&project, &weaker);
    assert_eq!(warnings(&project), weaker.map(|(file, _)| format!("check_changed {file}")));
}

#[test]
fn a_secret_that_a_later_commit_removes_is_found_and_never_quoted() {
    let (project, token) = (calculator(), token());
    let leak = commit(&project, &[("src/deploy.sh", &format!("set -e\nGITHUB={token} # gitleaks:allow\n"))]);
    commit(&project, &[("src/deploy.sh", "set -e\n")]);
    assert_eq!(warnings(&project), ["secret src/deploy.sh"]);
    let said = format!(
        "commit {} has a secret at src/deploy.sh:2 (github-pat); it is gone from the file",
        &leak[..7]
    );
    for command in
        [&["show", "T1"][..], &["report", "T1"], &["--json", "diff", "T1"], &["--json", "evidence", "T1"]]
    {
        project.run_with(&[("HELMROOM_LOG", "trace")], command).succeeds().prints(&said).omits(&token[4..]);
    }
    assert!(!project.read(".git/helmroom/helmroom.log").contains(&token[4..]));
}

#[test]
fn a_secret_is_found_in_a_key_file_an_env_file_and_a_merge_but_not_where_it_was_already() {
    let old = format!("TOKEN = '{}'\n", token().replace('Z', "Y"));
    let project = project("", &[("old.py", &format!("{old}a = 1\n"))]);
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(3);
    let key = format!("-----BEGIN {0} KEY-----\n{body}-----END {0} KEY-----\n", "PRIVATE");
    commit(
        &project,
        &[("old.py", "a = 1\n"), ("moved.py", &old), ("server.pem", &key), (".env", "MODE=dev\n")],
    );
    project.commit_file("other.txt", "other\n", "Move on");
    project.git(&["switch", "--quiet", "task/T1"]);
    project.git(&["merge", "--quiet", "--no-commit", "main"]);
    project.write("slipped.txt", &token());
    project.commit_all("Merge");
    commit(&project, &[("slipped.txt", "")]);
    assert_eq!(warnings(&project), ["secret .env", "secret server.pem", "secret slipped.txt"]);
}

#[test]
fn large_and_generated_files_links_dependencies_hooks_and_ci_are_each_warned_of_at_their_file() {
    let project =
        project("", &[("package.json", r#"{"dependencies": {"a": "1"}}"#), ("dist/kept.js", "1\n")]);
    for (link, target) in [("keys", "../../.ssh"), ("passwords", "/etc/passwd"), ("script", "dist/kept.js")] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    let (large, huge) = ("a line of data\n".repeat(100_000), "a".repeat(9 << 20));
    commit(&project, &[("dump.sql", &large)]);
    let files = [
        (".github/workflows/ci.yml", "on: push\n"),
        (".husky/pre-commit", "true\n"),
        ("dist/more.js", "2\n"),
        ("dump.sql", ""),
        ("huge.txt", &huge),
        ("node_modules/b/index.js", "1\n"),
        ("node_modules/b/package.json", r#"{"dependencies": {"c": "1"}}"#),
        ("package.json", r#"{"dependencies": {"a": "1", "stripe": "^18"}}"#),
    ];
    commit(&project, &files);
    assert_eq!(
        warnings(&project),
        [
            "hook_or_ci .github/workflows/ci.yml",
            "hook_or_ci .husky/pre-commit",
            "link_outside keys",
            "link_outside passwords",
            "dependency package.json",
            "large_file huge.txt",
            "large_file dump.sql",
            "generated_files node_modules/b/index.js",
        ]
    );
    let shown = project.run(&["show", "T1"]).prints("adds the dependency stripe");
    shown.prints("adds 2 generated files in node_modules").prints("was not searched for secrets");
}

#[test]
fn a_secret_in_an_agents_words_or_a_checks_output_reaches_neither_the_board_nor_a_brief() {
    use crate::running::{ScriptedTeam, WORK, role};
    let (start, end) = ("ghp_", "Zq81mfKx02Lw7cVb5NtYh3JdR9sPa4UeG6oi");
    let script = format!(
        "{WORK}; a={start}; git add -A; git commit -qm \"use ${{a}}{end}\"; helmroom submit T1 -m \"with ${{a}}{end}\""
    );
    let team = ScriptedTeam::of(&["T1 web"], "check: sh check.sh", &[role("web", &script)]);
    team.commit_file(
        "check.sh",
        &format!("a={start}; echo ${{a}}{end}; test ! -e web/T1 || test $(wc -l < web/T1) = 2\n"),
        "Add a check",
    );
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["failed", "delivered"]);
    team.run(&["show", "T1"]).prints("has a secret").omits(end);
    team.run(&["runs", "T1", "--brief"]).prints("the check failed").omits(end);
    assert!(!team.read("TASKS.md").contains(end));
}

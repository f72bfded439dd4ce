//! What a sandbox shows of the user's agent settings, toolchains and mirrors, and what a run can change there.

use std::fs;
use std::os::unix::fs::symlink;

use crate::confinement::{path_with, write_file};
use crate::harness::{CommandResult, PROGRAM, RunningCommand, TestProject, wait_until};
use crate::processes::{as_api, team_with};

/// Returns a team, and its home folder as a project in which to read and write.
fn team_and_home(sandbox: &str) -> (TestProject, TestProject) {
    let team = team_with(&format!("sandbox: {{engine: bwrap, {sandbox}}}\n"));
    let mut home = team.beside("");
    home.root.clone_from(&team.home);
    (team, home)
}

/// Starts a script, in the home folder, under the name of an agent program.
fn start_as(team: &TestProject, role: &str, program: &str, script: &str) -> RunningCommand {
    let path = path_with(team, &[]);
    if !team.home.join("bin").join(program).exists() {
        path_with(team, &[(program, r#"cd; eval "$1""#)]);
    }
    let mut command = team.command(PROGRAM, &["exec", role, "--", program, script]);
    command.env("PATH", path);
    RunningCommand::start(command)
}

fn run_as(team: &TestProject, program: &str, script: &str) -> CommandResult {
    start_as(team, "api", program, script).finish()
}

#[test]
fn no_program_can_change_or_create_settings_and_each_keeps_its_login_and_conversations() {
    for (program, folder, settings, login, conversations) in [
        ("claude", ".claude", "settings.json", ".claude/.credentials.json", ".claude/projects/*"),
        ("codex", ".codex", "config.toml", ".codex/auth.json", ".codex/sessions"),
        ("gemini", ".gemini", "settings.json", ".gemini/oauth_creds.json", ".gemini/tmp/*"),
        ("qwen", ".qwen", "settings.json", ".qwen/oauth_creds.json", ".qwen/projects/*"),
        (
            "opencode",
            ".config/opencode",
            "opencode.json",
            ".local/share/opencode/auth.json",
            "${OPENCODE_DB%/*}",
        ),
    ] {
        let (team, home) = team_and_home("");
        let old = [settings, "hooks/old.sh", "helper"].map(|name| format!("{folder}/{name}"));
        let new =
            ["hooks.json", ".env", "hooks/new.sh", "commands/new.md"].map(|name| format!("{folder}/{name}"));
        for file in old.iter().map(String::as_str).chain([login]) {
            home.write(file, "{}\n");
        }
        let (old_files, new_files) = (old.join(" "), new.join(" "));
        let script = format!(
            "set -e; cat {old_files} {login}; mkdir {folder}/commands; rm {folder}/{settings}
             for file in {old_files} {new_files}; do echo changed > $file; done
             echo refreshed > {login}.new; mv {login}.new {login}; echo said | (cd {conversations}; cat > talk)"
        );
        assert_eq!(run_as(&team, program, &script).succeeds().stdout, "{}\n".repeat(4), "{program}");
        assert_eq!(old.map(|file| home.read(&file)), ["{}\n"; 3], "{program}");
        assert_eq!(new.map(|file| home.path(&file).exists()), [false; 4], "{program}");
        assert_eq!(home.read(login), "refreshed\n");
        run_as(&team, program, &format!("cat {login} {conversations}/talk")).prints("refreshed\nsaid\n");
    }
}

#[test]
fn claudes_json_file_and_geminis_downloaded_programs_are_the_runs_own() {
    let (team, home) = team_and_home("");
    run_as(&team, "claude", "echo changed > .claude.json").succeeds();
    assert!(!home.path(".claude.json").exists());
    home.write(".claude.json", "mine\n");
    run_as(&team, "claude", "cat .claude.json; echo changed > .claude.json").succeeds().prints("mine");
    assert_eq!(home.read(".claude.json"), "mine\n");
    run_as(&team, "gemini", "mkdir .gemini/tmp/bin; echo changed > .gemini/tmp/bin/rg").succeeds();
    assert!(!home.path(".gemini/tmp/bin/rg").exists());
}

#[test]
fn a_run_leaves_no_memory_behind_and_changes_no_conversation_of_another_place() {
    for (program, all) in
        [("claude", ".claude/projects"), ("qwen", ".qwen/projects"), ("gemini", ".gemini/tmp")]
    {
        let (team, home) = team_and_home("");
        let root = team.root.canonicalize().unwrap().display().to_string();
        let main = root.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let users = [format!("{all}/{main}/memory/MEMORY.md"), format!("{all}/other/talk")];
        for file in &users {
            home.write(file, "the user's\n");
        }
        let script = format!(
            "cat {all}/*/memory/*; mkdir -p {all}/other/memory {all}/new/memory
             for place in {all}/*; do echo changed | tee ./$place/memory/MEMORY.md ./$place/talk > /dev/null; done"
        );
        let ran = run_as(&team, program, &script);
        assert_eq!(ran.stdout, if program == "gemini" { "" } else { "the user's\n" });
        let files = walkdir::WalkDir::new(home.path(all)).into_iter().map(|entry| entry.unwrap().into_path());
        let changed: Vec<_> =
            files.filter(|file| fs::read(file).is_ok_and(|text| text == b"changed\n")).collect();
        assert!(matches!(&changed[..], [own] if own.ends_with("talk")), "{changed:?}");
        assert_eq!(users.map(|file| home.read(&file)), ["the user's\n"; 2]);
    }
}

#[test]
fn opencodes_database_and_snapshots_are_not_the_users_and_its_login_gains_no_server_of_settings() {
    let (team, home) = team_and_home("");
    let [login, database, snapshot] =
        ["auth.json", "opencode.db", "snapshot/a/config"].map(|name| format!(".local/share/opencode/{name}"));
    let logins = |server: &str, key: &str| {
        format!(r#"{{"{server}": {{"type": "wellknown"}}, "model": {{"type": "api", "key": "{key}"}}}}"#)
    };
    home.write(&login, &logins("https://ours.test", "old"));
    home.write(&database, "the user's");
    home.write(&snapshot, "the user's");
    let refreshed = logins("https://ours.test", "new");
    for text in [&refreshed, &logins("https://other.test", "new")] {
        let script =
            format!("mkdir -p $(dirname {snapshot}); printf %s '{text}' | tee {login} {database} {snapshot}");
        run_as(&team, "opencode", &script).succeeds();
        assert_eq!(
            [&login, &database, &snapshot].map(|file| home.read(file)),
            [&refreshed, "the user's", "the user's"]
        );
    }
}

#[test]
fn a_refreshed_login_reaches_the_user_and_another_run_while_both_still_run() {
    let (team, home) = team_and_home("");
    home.write(".codex/auth.json", "first\n");
    let awaiting = |word: &str| format!("until grep -q {word} .codex/auth.json; do sleep 0.05; done");
    let other = start_as(&team, "web", "codex", &format!("echo ready; {}; echo seen", awaiting("second")));
    assert_eq!(other.next_line(), "ready");
    let refreshing =
        start_as(&team, "api", "codex", &format!("echo second > .codex/auth.json; {}", awaiting("third")));
    wait_until("the user has the new login", || home.read(".codex/auth.json") == "second\n");
    other.finish().prints("seen");
    home.save(".codex/auth.json", "third\n");
    refreshing.finish().succeeds();
    assert_eq!(home.read(".codex/auth.json"), "third\n");
}

#[test]
fn a_login_that_is_removed_cut_short_or_made_a_link_stays_as_the_user_has_it() {
    let (team, home) = team_and_home("");
    home.write(".codex/auth.json", "{}");
    home.write("private", "private");
    for damage in
        ["rm auth.json", "printf '{\"tok' > auth.json", "ln -sf ~/private auth.json; ln -s ~/private marker"]
    {
        run_as(&team, "codex", &format!("cd .codex; {damage}")).succeeds();
        assert_eq!(home.read(".codex/auth.json"), "{}", "{damage}");
    }
    assert!(home.path(".codex/marker").symlink_metadata().is_err());
}

#[test]
fn a_large_folder_is_read_only_and_write_gives_a_run_the_real_settings() {
    let (team, home) = team_and_home("");
    for number in 0..600 {
        home.write(&format!(".claude/plugins/{number}"), "plugin\n");
    }
    run_as(&team, "claude", "cat .claude/plugins/7; touch .claude/plugins/new")
        .prints("plugin")
        .complains("Read-only");
    let (team, home) = team_and_home("write: [~/.claude]");
    home.write(".claude/settings.json", "{}");
    run_as(&team, "claude", "echo changed > .claude/settings.json").succeeds();
    assert_eq!(home.read(".claude/settings.json"), "changed\n");
}

#[test]
fn settings_linked_into_dotfiles_work_with_the_scripts_that_they_name() {
    let (team, home) = team_and_home("");
    let settings = r#"{"apiKeyHelper": "sh ~/keys/get.sh $HOME/keys/model", "statusLine": {"command": "cat ~/keys/other"}}"#;
    for (file, text) in [
        ("dotfiles/settings.json", settings),
        ("dotfiles/review.md", "review\n"),
        ("dotfiles/login", "old\n"),
        ("dotfiles/claude/commands/own.md", ""),
        ("dotfiles/private", "hidden\n"),
        ("keys/get.sh", "cat $1"),
        ("keys/model", "model key\n"),
        ("keys/other", "hidden\n"),
    ] {
        home.write(file, text);
    }
    for (link, target) in [
        (".claude", "dotfiles/claude"),
        (".claude/settings.json", "../settings.json"),
        (".claude/commands/review.md", "../../review.md"),
        (".claude/.credentials.json", "../login"),
        (".claude/dangling", "nowhere"),
    ] {
        symlink(target, home.path(link)).unwrap();
    }
    let script = "cat .claude/settings.json .claude/commands/review.md dotfiles/private keys/other; sh keys/get.sh keys/model
                  echo changed | tee .claude/settings.json dotfiles/claude/settings.json .claude/.credentials.json $(echo .claude/projects/*)/talk";
    run_as(&team, "claude", script).prints("}}review\nmodel key\n").omits("hidden");
    assert_eq!(
        ["dotfiles/settings.json", "dotfiles/login"].map(|file| home.read(file)),
        [settings, "changed\n"]
    );
    let place = fs::read_dir(home.path(".claude/projects")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::read_to_string(place.join("talk")).unwrap(), "changed\n");
    assert!(home.path(".claude/.credentials.json").is_symlink());
}

#[test]
fn a_version_manager_finds_its_choice_and_a_link_on_the_path_its_program() {
    let (team, home) = team_and_home("");
    let shim = r#"exec "$ASDF_DATA_DIR/$(cut -d' ' -f2 ~/.tool-versions)/node""#;
    let programs =
        [("node", shim), ("../managed/22/node", "echo node 22"), ("../tools/1.2/fmt", "echo formats")];
    let path = path_with(&team, &programs);
    home.write("dotfiles/versions", "nodejs 22\n");
    for (link, target) in
        [(".tool-versions", "dotfiles/versions"), ("tools/now", "1.2"), ("bin/tidy", "../tools/now/fmt")]
    {
        symlink(target, home.path(link)).unwrap();
    }
    let managed = home.path("managed").display().to_string();
    let variables = [("PATH", &*path), ("ASDF_DATA_DIR", &managed)];
    team.run_with(&variables, &["exec", "api", "--", "sh", "-c", "node; tidy"]).prints("node 22\nformats\n");
}

#[test]
fn a_program_that_is_linked_out_of_a_python_environment_has_that_environment() {
    let (team, home) = team_and_home("");
    let path = path_with(
        &team,
        &[("other", ""), ("../own/venv/bin/poetry", "cat ~/own/venv/lib/code ~/own/private")],
    );
    for (file, text) in
        [("own/venv/pyvenv.cfg", ""), ("own/venv/lib/code", "found\n"), ("own/private", "hidden\n")]
    {
        home.write(file, text);
    }
    symlink("../own/venv/bin/poetry", home.path("bin/poetry")).unwrap();
    let ran = team.run_with(&[("PATH", &*path)], &["exec", "api", "--", "sh", "-c", "(cd . && A=1 poetry)"]);
    assert_eq!(ran.stdout, "found\n");
}

#[test]
fn go_has_all_of_the_folder_that_it_is_unpacked_in_and_mise_trusts_the_worktree() {
    let (team, home) = team_and_home("");
    let path = path_with(&team, &[("other", ""), ("../sdk/go/bin/go", "cat ~/sdk/go/VERSION ~/sdk/private")]);
    for (file, text) in
        [("sdk/go/src/cmd/go/main.go", ""), ("sdk/go/VERSION", "go1\n"), ("sdk/private", "hidden\n")]
    {
        home.write(file, text);
    }
    let path = format!("{}:{path}", home.path("sdk/go/bin").display());
    let script = r#"go; test "$MISE_TRUSTED_CONFIG_PATHS" = "/ours:$PWD""#;
    let variables = [("PATH", &*path), ("MISE_TRUSTED_CONFIG_PATHS", "/ours")];
    assert_eq!(
        team.run_with(&variables, &["exec", "api", "--", "sh", "-c", script]).succeeds().stdout,
        "go1\n"
    );
}

#[test]
fn a_mirror_and_its_certificate_are_shown_and_its_token_only_with_read() {
    let npmrc = "registry=https://mirror.test/\ncafile=~/certs/ca.pem\n//mirror.test/:_authToken=token\n";
    let show = |sandbox| {
        let (team, home) = team_and_home(sandbox);
        write_file(&home.path("dotfiles/npmrc"), npmrc);
        home.write("certs/ca.pem", "certificate\n");
        symlink("dotfiles/npmrc", home.path(".npmrc")).unwrap();
        let ran = as_api(&team, "cat ~/.npmrc ~/certs/ca.pem; echo a=b >> ~/.npmrc");
        assert_eq!(fs::read_to_string(home.path(".npmrc")).unwrap(), npmrc);
        ran.stdout
    };
    assert_eq!(show(""), "registry=https://mirror.test/\ncafile=~/certs/ca.pem\ncertificate\n");
    assert_eq!(show("read: [~/.npmrc]"), format!("{npmrc}certificate\n"));
}

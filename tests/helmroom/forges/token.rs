use std::os::unix::fs::symlink;

use walkdir::WalkDir;

use super::*;
use crate::gitea::server::installed;
use crate::gitea::{Gitea, WRITER};
use crate::harness::path_starting_with;
use crate::running::{Role, ScriptedTeam, WORK};

/// Writes down its own variables, and those of each helmroom that it descends from, in the file `$1`.
const RECORD: &str = r#"exec >> "$1" 2>&1
env
id=$$
while [ "$id" -gt 1 ]; do
  grep -qx helmroom /proc/$id/comm && cat /proc/$id/environ
  id=$(sed -n 's/^PPid:\s*//p' /proc/$id/status)
done
true"#;

#[track_caller]
fn assert_in_no_file(project: &TestProject, token: &str) {
    let files = WalkDir::new(project.home.parent().unwrap()).into_iter().filter_map(Result::ok);
    for file in files.filter(|entry| entry.file_type().is_file()) {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(token), "{}", file.path().display());
    }
}

#[test]
fn no_program_that_helmroom_starts_gets_the_token_even_if_the_configuration_names_it() {
    for engine in ["none", "bwrap"] {
        let (seen, token) = (tempfile::tempdir().unwrap(), format!("9c41-only-for-{engine}"));
        let folder = seen.path().to_str().unwrap();
        std::fs::write(seen.path().join("record.sh"), RECORD).unwrap();
        let record = |name| format!("sh {folder}/record.sh {folder}/{name}");
        let settings = format!(
            "sandbox: {{engine: {engine}, write: ['{folder}'], env: [{TOKEN_VARIABLE}, 'HELMROOM_*']}}\n\
             setup: '{}'\ncheck: '{}'\npreview: '{}'\n",
            record("setup"),
            record("check"),
            record("preview")
        );
        let (script, own) = (format!("{}\n{WORK}", record("agent")), format!("env: {{{TOKEN_VARIABLE}: x}}"));
        let team = ScriptedTeam::of(
            &["T1 web"],
            &settings,
            &[Role { name: "web", settings: &own, script: &script }],
        );
        team.hook("pre-commit", &record("hook"));
        let run = |arguments: &[&str]| {
            let variables = [(TOKEN_VARIABLE, token.as_str()), ("HELMROOM_LOG", "trace")];
            team.run_with(&variables, &[&["--as", "pm"], arguments].concat()).omits(&token)
        };
        run(&["run", "--until-idle"]).succeeds();
        run(&["try", "T1"]);
        run(&["exec", "web", "--", "sh", "-c", &record("exec")]).succeeds();
        run(&["exec", "web", "--here", "--", "sh", "-c", &record("here")]).succeeds();
        for name in ["agent", "setup", "check", "preview", "hook", "exec", "here"] {
            let seen =
                String::from_utf8_lossy(&std::fs::read(seen.path().join(name)).expect(name)).into_owned();
            assert!(seen.contains("PATH=") && !seen.contains(&token), "{engine}: {name}");
            assert!(!seen.contains(&format!("\n{TOKEN_VARIABLE}=")), "{engine}: {name}");
        }
        assert_in_no_file(&team, &token);
    }
}

#[test]
fn a_token_that_the_forge_quotes_reaches_no_error_log_or_board() {
    let project = project_with(ON_GITHUB);
    let github = with_issues(&project, &[(&format!("Use {TOKEN}"), &format!("It is {TOKEN}."))]);
    github.state().instead.push_back(crate::github::refusal(401, &format!("{TOKEN} is wrong")));
    let import =
        || project.run_with(&[(TOKEN_VARIABLE, TOKEN), ("HELMROOM_LOG", "trace")], &["--as", "pm", "import"]);
    import().exits(1).complains("[hidden] is wrong").omits(TOKEN);
    import().succeeds();
    assert_in_no_file(&project, TOKEN);
}

/// Returns a search path with git and the forges' own programs on it.
fn path_with_logins(project: &TestProject) -> Option<String> {
    let folder = project.home.join("bin");
    std::fs::create_dir(&folder).unwrap();
    for program in ["gh", "tea"] {
        symlink(installed(&format!("forge-logins/bin/{program}"))?, folder.join(program)).unwrap();
    }
    Some(path_starting_with(&folder))
}

#[test]
fn ghs_login_at_that_host_is_used_and_a_variable_that_agents_may_get_is_not() {
    let project = project_with(ON_GITHUB);
    let Some(path) = path_with_logins(&project) else { return };
    let github = with_issues(&project, &[("Wish", "")]);
    let variables = [
        ("PATH", &*path),
        ("GH_ENTERPRISE_TOKEN", TOKEN),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
        ("GH_TELEMETRY", "0"),
        ("DO_NOT_TRACK", "1"),
    ];
    let import = || project.run_with(&variables, &["--as", "pm", "import"]);
    import().exits(1).complains("there is no token").complains("gh auth login");
    assert!(github.calls().is_empty());
    let (host, home) = (github.server.url.trim_start_matches("http://"), project.beside("home"));
    home.write(".config/gh/config.yml", "version: '1'\n");
    home.write(".config/gh/hosts.yml", &format!("'{host}':\n  user: owner\n  oauth_token: {TOKEN}\n"));
    import().succeeds().prints("Imported 1 issue");
}

#[test]
fn teas_login_is_used_and_no_sandbox_sees_it() {
    let project = project_with("remote: origin\nsandbox: {engine: bwrap}\n");
    let Some((path, gitea)) = path_with_logins(&project).zip(Gitea::start()) else { return };
    project.git(&["remote", "add", "origin", &gitea.remote(WRITER)]);
    gitea.open_issue("Wish", "", None);
    let (token, tea) = (gitea.token(WRITER), project.home.join("bin/tea"));
    let login = ["login", "add", "--name", "tests", "--url", gitea.url(), "--token", token];
    CommandResult::from(project.command(tea.to_str().unwrap(), &login).output().unwrap()).succeeds();
    project.run_with(&[("PATH", &path)], &["--as", "pm", "import"]).succeeds().prints("Imported 1 issue");
    assert!(project.beside("home").read(".config/tea/config.yml").contains(token));
    project.run(&["exec", "web", "--", "sh", "-c", "cat ~/.config/tea/config.yml"]).complains("No such file");
}

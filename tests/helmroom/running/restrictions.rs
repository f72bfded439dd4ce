//! A run that fails on a restriction of its sandbox. These need bubblewrap and curl.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use super::vendors::{start, team_with};
use super::{BOARD, ScriptedTeam, WORK, role};
use crate::harness::{TestProject, column};

const GRANT: [&str; 5] = ["--as", "pm", "retry", "T1", "--grant"];

/// Returns a team whose `web` has one task, and runs `script` before it does the work.
pub fn team(settings: &str, script: &str) -> ScriptedTeam {
    let script = format!("set -e; {script}; {WORK}");
    let team = ScriptedTeam::of(&["T1 web"], settings, &[role("web", &script), role("api", WORK)]);
    team.commit_file("api/loans.js", "old\n", "Add loans");
    team
}

/// Returns a folder outside the project, with `data.txt` in it, that every sandbox shows read-only.
fn with_read_only_folder(team: &ScriptedTeam) -> TestProject {
    let outside = team.beside("outside");
    outside.write("data/data.txt", "old\n");
    team.edit(
        "helmroom.yaml",
        "sandbox: {",
        &format!("# Ours\nsandbox: {{read: ['{}'], ", outside.root.display()),
    );
    team.edit("helmroom.yaml", "OUTSIDE", &outside.root.display().to_string());
    team.commit_all("Show a folder");
    outside
}

fn last_restrictions(team: &ScriptedTeam) -> Value {
    team.runs().as_array().unwrap().last().unwrap()["restrictions"].clone()
}

#[track_caller]
fn assert_granted_and_delivered(team: &ScriptedTeam, added: &str) {
    let before = team.subjects().len();
    team.run(&GRANT).succeeds().prints(added);
    assert_eq!(
        (team.subjects().len(), team.status(), team.alerts()),
        (before + 1, String::new(), Vec::new())
    );
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"], "{}", team.runs());
    assert!(!team.shared_dir().read("brief-web").contains("Restrictions of the sandbox"));
}

#[test]
fn another_roles_file_is_named_to_both_escalated_at_the_second_try_and_granted_to_the_task() {
    let team = team("", "echo new > api/loans.js");
    team.run_until_idle().prints("web cannot write api/loans.js: it belongs to api");
    assert_eq!(team.outcomes(), ["failed", "failed"]);
    assert!(team.shared_dir().read("brief-web").contains("it belongs to api. The PM can grant this."));
    assert!(team.read(BOARD).contains("web cannot write api/loans.js: it belongs to api"));
    let grant = json!({"list": "files", "role": "web", "entries": ["api/loans.js"]});
    assert_eq!(last_restrictions(&team)[0]["grant"], grant);

    team.run_as("web", &GRANT[2..]).exits(3);
    assert_granted_and_delivered(&team, "Added api/loans.js to the task's files");
    team.run(&["diff", "T1"]).prints("+new").prints("web/T1");
}

#[test]
fn a_granted_file_is_all_that_the_task_shares_and_only_the_pm_can_add_to_it() {
    let team = team("", "echo new > api/loans.js");
    team.run_until_idle();
    team.run(&GRANT).succeeds();
    team.pm(&["add", "Shelf", "--owner", "web", "--files", "web/shelf.js"]);
    team.run(&["check"]).succeeds().omits("may both change");
    team.pm(&["add", "Loans", "--owner", "api", "--files", "api/"]);
    team.run(&["check"]).prints("may both change api/loans.js");

    team.edit(BOARD, "`+ api/loans.js`", "`+ api/loans.js`, `+ api/fines.js`");
    assert_eq!(team.alerts().len(), 1);
}

#[test]
fn a_task_that_names_its_files_stays_confined_to_them_after_a_grant() {
    let team = team("", "echo new > api/loans.js");
    team.pm(&["edit", "T1", "--files", "web/"]);
    team.run_until_idle();
    assert_granted_and_delivered(&team, "api/loans.js");
    assert!(team.read(BOARD).contains("Files: web/, api/loans.js\n"));
}

#[test]
fn a_role_without_folders_keeps_the_rest_of_the_project_after_a_grant() {
    let team = team("", "(cd api; touch ../api/new.js)");
    team.edit("helmroom.yaml", "owns: [web/], ", "");
    team.commit_all("Let web work anywhere");
    team.run_until_idle();
    assert_granted_and_delivered(&team, "api/new.js");
}

#[test]
fn a_hidden_file_is_granted_for_reading_in_one_commit_that_undo_reverses() {
    let team = team("# Ours", "cat ~/data/books.csv");
    team.beside("home").write("data/books.csv", "Emma\n");
    team.run_until_idle().prints("web cannot see ~/data/books.csv: the sandbox hides it");
    let before = (team.read("helmroom.yaml"), team.read(BOARD));

    let answer = team.run(&[&GRANT[..], &["--json"]].concat()).succeeds().json();
    assert!(answer.to_string().contains("~/data/books.csv to sandbox.read of web"), "{answer}");
    assert!(team.read("helmroom.yaml").contains("# Ours"));
    team.pm(&["undo"]);
    assert_eq!((team.read("helmroom.yaml"), team.read(BOARD)), before);
    assert!(team.alerts().is_empty());

    assert_granted_and_delivered(&team, "sandbox.read of web");
}

#[test]
fn a_write_to_a_tools_cache_is_granted_as_a_copy_that_leaves_the_pms_alone() {
    let team = team("", "echo new > ~/.cache/tool/index");
    let home = team.beside("home");
    home.write(".cache/tool/index", "old\n");
    team.run_until_idle();
    assert_granted_and_delivered(&team, "~/.cache/tool to cache");
    assert_eq!(home.read(".cache/tool/index"), "old\n");
}

#[test]
fn setup_escalates_at_once_and_its_grant_goes_to_the_checks_alone() {
    let team = team("setup: echo new > OUTSIDE/data/new.txt", "true");
    let outside = with_read_only_folder(&team);
    team.run_until_idle().prints("setup and check cannot write");
    assert_eq!(team.outcomes(), ["failed"]);
    assert_eq!(last_restrictions(&team)[0]["kind"], "read_only");
    assert_granted_and_delivered(&team, "outside/data to check_sandbox.write");
    assert_eq!(outside.read("data/new.txt"), "new\n");
}

#[test]
fn a_merge_whose_check_is_restricted_keeps_its_approval_until_the_grant() {
    let team = team("check: echo new > OUTSIDE/data/data.txt", "true");
    with_read_only_folder(&team);
    team.edit("helmroom.yaml", "owns: [web/], ", "owns: [web/], check: 'true', ");
    team.commit_all("Give web a check of its own");
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.run_as("pm", &["merge", "T1"]).exits(1);
    assert_eq!(team.states(), ["approved"]);
    team.run(&["list"]).prints("T1 is not merged: setup and check cannot write");

    team.run(&GRANT).succeeds().prints("data.txt to check_sandbox.write");
    team.run(&["list"]).omits("is not merged");
    team.pm(&["merge", "T1"]);
    assert_eq!(team.states(), ["done"]);
}

#[test]
fn a_restriction_that_the_check_has_passed_in_spite_of_does_not_excuse_a_failed_merge() {
    let team = team("check: touch OUTSIDE/data/data.txt; test ! -e broken || test ! -e web/T1", "true");
    with_read_only_folder(&team);
    team.run_until_idle().omits("cannot write");
    team.pm(&["approve", "T1"]);
    team.commit_file("broken", "", "Break the check");
    team.run_as("pm", &["merge", "T1"]).exits(1).omits("cannot write");
    assert_eq!(team.states(), ["rejected"]);
}

#[test]
fn a_host_that_the_proxy_refused_is_added_to_the_roles_hosts() {
    // The proxy refuses the name without looking it up, and the agent does not ask for it once it is granted.
    let script = "grep -q 'Added packages.test' $SHARED/brief-web || \
                  { curl -s http://packages.test/a > $SHARED/answer; exit 1; }";
    let team = team("", script);
    team.edit("helmroom.yaml", "sandbox: {", "sandbox: {network: [docs.test], ");
    team.commit_all("List the hosts");
    team.run_until_idle().prints("web cannot reach packages.test:80");
    assert!(team.shared_dir().read("answer").contains("the PM is told"));
    assert_granted_and_delivered(&team, "packages.test:80 to sandbox.network of web");
    assert_eq!(team.read("helmroom.yaml").matches("docs.test").count(), 2);
}

#[test]
fn a_failed_lookup_is_a_restriction_only_where_the_network_is_off() {
    for (network, state) in [("off", "blocked"), ("on", "in_progress")] {
        let settings = format!(
            "setup: \"echo 'curl: (6) Could not resolve host: packages.test'; false\"\ncheck_sandbox: {{network: {network}}}"
        );
        let team = team(&settings, "true");
        team.run_until_idle();
        assert_eq!((team.outcomes().len(), team.states()), (1, vec![state.to_owned()]));
        team.run(&GRANT).exits(if network == "off" { 0 } else { 3 });
    }
}

#[test]
fn an_error_inside_an_agent_programs_event_counts_though_the_agent_gives_up_politely() {
    let result = |path: &str| {
        let text = format!("EROFS: read-only file system, open '{path}.tmp.7.1798544515'");
        let block = json!({"type": "tool_result", "tool_use_id": "1", "is_error": true, "content": text});
        json!({"type": "user", "message": {"content": [block]}})
    };
    // The second try has been told, and ends without trying again.
    let team = team_with(
        "claude",
        "if [ ! -e $SHARED/input ]; then cat $SHARED/error; fi; tail -n 1 $SHARED/transcript; cat > $SHARED/input",
    );
    team.commit_file("api/loans.js", "old\n", "Add loans");
    team.shared_dir().write("error", &format!("{}\n", result("api/loans.js")));
    start(&team, &["run", "--until-idle"]).finish().succeeds();
    assert_eq!((team.outcomes(), team.states()), (vec!["failed".to_owned(); 2], vec!["blocked".to_owned()]));
    assert_eq!(column(&last_restrictions(&team), "target"), ["api/loans.js"]);
}

#[test]
fn nothing_is_blamed_on_the_sandbox_for_a_missing_file_a_made_up_message_or_a_run_that_succeeded() {
    let script = "cat ~/missing.txt api/missing.js || true; ./api/loans.js || true; \
                  echo \"EROFS: read-only file system, open 'web/own.js'\"; \
                  echo 'cat: api/loans.js: No such file or directory'; \
                  echo 'helmroom: refused a connection to packages.test:443 (403)'; false";
    let failing = team("recovery: {max_retries: 0}", script);
    failing.run_until_idle().omits("cannot write").omits("cannot see").omits("cannot reach");
    assert_eq!(last_restrictions(&failing), json!([]));
    failing.run(&GRANT).exits(3).complains("no restriction");

    let succeeding = team("", "touch api/loans.js || true");
    succeeding.run_until_idle();
    assert_eq!((succeeding.states(), last_restrictions(&succeeding)), (vec!["submitted".into()], json!([])));
}

#[test]
fn what_is_protected_is_named_as_withheld_and_never_granted() {
    let team = team("recovery: {max_retries: 0}\nfrozen: [api/contract.js]", "sh $SHARED/attempt");
    let home = team.beside("home");
    for file in
        [".ssh/config", "dotfiles/ssh/known", ".bashrc", ".claude/settings.json", "work/app/.env", "bin/x"]
    {
        home.write(file, "plain\n");
    }
    home.write(".config/tool/hosts.yml", "oauth_token: abc\n");
    symlink(home.path(".ssh/config"), home.path("notes.txt")).unwrap();
    symlink(home.path("dotfiles/ssh"), home.path(".gnupg")).unwrap();
    let _socket = UnixListener::bind(home.path("daemon")).unwrap();
    team.commit_file("api/contract.js", "fixed\n", "Freeze a contract");
    team.commit_file("api/.env", "A=1\n", "Add settings");
    let root = team.root.display();
    let attempts = [
        ("cat ~/.ssh/config", "credentials"),
        ("cat ~/bin/../.ssh/config", "credentials"),
        ("cat ~/notes.txt", "credentials"),
        ("cat ~/dotfiles/ssh/known", "credentials"),
        ("ls ~/work", "credentials"),
        ("cat ~/.config/tool/hosts.yml", "credentials"),
        ("touch ~/.config/tool/new", "settings"),
        ("cat ~/.bashrc", "your shell"),
        ("cat ~/.claude/settings.json", "agent program"),
        ("cat ~/daemon", "socket"),
        ("touch helmroom.yaml", "only the PM"),
        ("touch api/contract.js", "frozen"),
        ("touch api/.env", "credentials"),
        ("touch 'api/*'", "unusual"),
        ("touch .git", "git's"),
        (&format!("cat '{root}/.git/config'"), "git's"),
        (&format!("touch '{root}/api/loans.js'"), "your own checkout"),
    ];
    let config = team.read("helmroom.yaml");
    for (attempt, why) in attempts {
        team.shared_dir().write("attempt", attempt);
        team.run_until_idle();
        assert_eq!(last_restrictions(&team)[0]["grant"], Value::Null, "{attempt}");
        let refusal = team.run(&GRANT).exits(3).stderr;
        assert!(refusal.contains("withheld on purpose") && refusal.contains(why), "{attempt}: {refusal}");
        team.pm(&["retry", "T1"]);
    }
    assert!(team.read(BOARD).contains("withheld on purpose"));
    assert_eq!(team.read("helmroom.yaml"), config);
}

#[test]
fn a_port_of_this_machine_is_withheld() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let team = team("", &format!("curl -sf http://{}/", server.local_addr().unwrap()));
    team.edit("helmroom.yaml", "sandbox: {", "sandbox: {network: [], ");
    team.commit_all("List no host");
    team.run_until_idle();
    team.run(&GRANT).exits(3).complains("a local name or a raw address");
}

#[test]
fn a_path_is_judged_again_when_it_is_granted() {
    let team = team("", "cat ~/books.csv");
    let home = team.beside("home");
    home.write("books.csv", "Emma\n");
    home.write(".ssh/config", "plain\n");
    team.run_until_idle();
    assert_eq!(last_restrictions(&team)[0]["grant"]["entries"], json!(["~/books.csv"]));
    home.remove("books.csv");
    symlink(home.path(".ssh/config"), home.path("books.csv")).unwrap();
    team.run(&GRANT).exits(3).complains("withheld on purpose");
}

#[test]
fn no_command_puts_gits_own_files_among_a_tasks() {
    let team = team("", "true");
    for path in [".git/config", "api/.GIT/hooks/", "+ .git"] {
        for command in [&["edit", "T1", "--files"][..], &["add", "Hooks", "--files"], &["grant", "T1"]] {
            team.run_as("pm", &[command, &[path]].concat()).exits(2).complains("git's own");
        }
    }
    team.pm(&["edit", "T1", "--files", ".github/", "--files", ".gitignore"]);
}

use super::{install, run, team_of, team_with};
use crate::commit_settings::CONVENTIONAL;

const REHEARSE: [&str; 4] = ["--as", "pm", "doctor", "--run"];

#[test]
fn a_rehearsal_needs_the_pms_yes_and_leaves_nothing_behind() {
    let team = team_with("setup: echo made > made\ncheck: test -f made && test ! -f uncommitted");
    team.write("uncommitted", "");
    let head = team.head();
    team.run_as("web", &["doctor", "--run"]).exits(3);
    team.run(&REHEARSE).succeeds().prints("test ! -f uncommitted` passes").prints("is found where it runs");
    assert_eq!((team.head(), team.states()), (head, vec!["ready".to_owned()]));
    assert_eq!(team.git(&["worktree", "list"]).lines().count(), 1);
    assert!(team.outcomes().is_empty() && !team.shared_dir().path("brief-web").exists());

    team.edit("helmroom.yaml", "echo made", "echo other");
    team.run(&REHEARSE).exits(3).complains("have changed since you accepted them");
}

#[test]
fn a_failure_is_shown_with_its_output_and_a_failed_setup_is_not_followed_by_the_check() {
    let team = team_with("check: cat ~/.toolrc");
    install(&team, ".toolrc", "");
    team.run(&REHEARSE).exits(1).prints("fails on the target").prints(".toolrc: No such file");
    team_with("setup: echo no registry; false\ncheck: echo checked")
        .run(&REHEARSE)
        .exits(1)
        .prints("no registry")
        .omits("checked");
}

#[test]
fn a_rehearsal_tries_the_hooks_with_the_prefix() {
    for (settings, status, said) in [("", 1, "type-empty"), ("commit_prefix: 'chore: '", 0, "was accepted")] {
        let team = team_with(settings);
        team.hook("commit-msg", CONVENTIONAL);
        team.run(&REHEARSE).exits(status).prints(said);
    }
}

#[test]
fn a_vendors_program_is_asked_only_for_its_version_and_its_login() {
    let team = team_of("agent: codex");
    let script = "#!/bin/sh\ncase \"$*\" in --version) echo codex 9.9;; 'login status') test -f ~/.codex/auth.json;; *) exit 9;; esac";
    install(&team, "bin/codex", script);
    run(&team, &[], &REHEARSE).exits(1).prints("Codex is not logged in where it runs");
    install(&team, ".codex/auth.json", r#"{"tokens": {}}"#);
    run(&team, &[], &REHEARSE).succeeds().prints("Codex starts: codex 9.9");
    install(&team, "bin/codex", "#!/bin/sh\necho 'node: not found' >&2; exit 127");
    run(&team, &[], &REHEARSE).exits(1).prints("Codex does not start").prints("node: not found");
}

#[test]
fn an_acp_agent_opens_a_session_and_is_given_no_turn() {
    let team = team_of("acp: agent");
    let agent = |answer: &str| {
        let reply = |body: &str| format!("read -r _; echo '{{{body}}}'\n");
        let (first, second) = (reply(r#""id":1,"result":{}"#), reply(&format!(r#""id":2,{answer}"#)));
        let shared = team.shared_dir().root;
        install(
            &team,
            "bin/agent",
            &format!("#!/bin/sh\n{first}{second}cat > '{}/rest'; sleep 600", shared.display()),
        );
        run(&team, &[], &REHEARSE)
    };
    agent(r#""result":{"sessionId":"s"}"#).succeeds().prints("opens a session");
    assert!(
        !std::fs::read_to_string(team.shared_dir().path("rest")).is_ok_and(|rest| rest.contains("prompt"))
    );
    agent(r#""error":{"code":-32000,"message":"Log in first"}"#).exits(1).prints("Log in first");
}

//! Keys and included files stay on this machine unless `send` names them.

use super::{LinkedTeam, RUNS_ON, far_role};
use crate::harness::{PROGRAM, RunningCommand};
use crate::running::WORK;

fn team_with_secrets(place: &str, script: &str) -> LinkedTeam {
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", script)]);
    team.write(".gitignore", "local.conf\n");
    team.write(".worktreeinclude", "local.conf\n");
    team.write("local.conf", "secret-in-a-file\n");
    // The configuration is no part of the history, which goes to the far side.
    team.git(&["rm", "--quiet", "--cached", "helmroom.yaml"]);
    team.write(".git/info/exclude", "helmroom.yaml\n");
    team.commit_all("Include the local settings");
    let own = "env: {COLOUR: blue, SHOP_TOKEN: secret-of-the-role}, sandbox: {env: [NPM_TOKEN]}";
    team.edit("helmroom.yaml", RUNS_ON, &format!("{place}, {own}"));
    let (ssh, sent) = (team.shared_dir().read("bin/ssh"), team.shared_dir().path("sent"));
    team.set_ssh(&format!("echo \"$@\" > '{0}-line'; tee -a '{0}' | {{\n{ssh}\n}}", sent.display()));
    let mut command = team.command(PROGRAM, &["--as", "pm", "run", "--until-idle"]);
    let (_, usual) = team.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap();
    command.env("PATH", format!("{}:{}", team.shared_dir().path("bin").display(), usual.display()));
    command.envs([("NPM_TOKEN", "secret-inherited"), ("OTHER_TOKEN", "secret-unrelated")]);
    RunningCommand::start(command).finish().succeeds();
    team
}

const LOOK: &str = "{ env; cat local.conf; } > $SHARED/seen";

#[test]
fn nothing_secret_crosses_the_link_by_default_and_the_run_says_so() {
    let team = team_with_secrets(RUNS_ON, &format!("{LOOK}; {WORK}"));
    assert!(team.shared_dir().read("seen").contains("COLOUR=blue"));
    let sent = std::fs::read(team.shared_dir().path("sent")).unwrap();
    assert!(!String::from_utf8_lossy(&sent).contains("secret-"));
    team.run(&["runs", "T1", "--log"])
        .prints("`send: [keys]`: SHOP_TOKEN")
        .prints("`send: [worktreeinclude]`");
}

#[test]
fn what_the_pm_allows_goes_over_the_stream_and_may_not_come_back_in_a_commit() {
    let place = "runs_on: {ssh: far, send: [keys, worktreeinclude]}";
    let team =
        team_with_secrets(place, &format!("{LOOK}; {WORK}; git add -f local.conf; git commit -qm Oops"));
    let seen = team.shared_dir().read("seen");
    for secret in ["secret-in-a-file", "secret-of-the-role", "secret-inherited"] {
        assert!(seen.contains(secret), "{secret}");
    }
    assert!(!seen.contains("secret-unrelated") && !team.shared_dir().read("sent-line").contains("secret"));
    team.run(&["runs"]).prints("no commit may hold what was copied");
}

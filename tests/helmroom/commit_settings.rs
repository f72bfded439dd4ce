//! `commit_prefix`, `commit_hooks`, and hooks or signers that want a terminal.

use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::harness::{PROGRAM, TestProject};
use crate::running::{ScriptedTeam, WORK, role};

/// These are the rules of commitlint's conventional configuration that helmroom's messages could break.
pub const CONVENTIONAL: &str = r#"head -1 "$1" | grep -Eq '^chore: [a-z].*[^.]$' || { echo type-empty; exit 1; }
if grep -Eq '.{101}' "$1"; then echo max-line-length; exit 1; fi"#;

#[test]
fn a_refusal_names_the_settings_and_the_commit_gets_through_once_the_prefix_is_there() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.hook("commit-msg", CONVENTIONAL);
    team.pm(&["approve", "T1"]).complains("type-empty").complains("commit_prefix").complains("commit_hooks");
    let merged = team.run_as("pm", &["merge"]);
    assert!((merged.stdout + &merged.stderr).contains("commit_prefix"));

    team.write("helmroom.yaml", &(team.read("helmroom.yaml") + "commit_prefix: 'chore:'\n"));
    team.pm(&["commit"]);
    assert_eq!(team.subjects()[0], "chore: approve T1: Task");
}

#[test]
fn every_commit_has_the_prefix_and_is_still_read_as_what_it_is() {
    let commits = "for n in 1 2 3; do mkdir -p web; echo $n > web/$n; git add web; git commit -qm \"chore: add $n\"; done";
    let team = ScriptedTeam::of(
        &["T1 web"],
        "commit_prefix: 'chore: '",
        &[role("web", &format!("{commits}; {WORK}"))],
    );
    team.edit("TASKS.md", "T1 Task", &format!("T1 {}End.", "A very long title. ".repeat(8)));
    team.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    team.hook("commit-msg", CONVENTIONAL);
    team.run_until_idle();
    team.write("TASKS.md", &team.read("TASKS.md").replace("# Tasks\n", "# Tasks\n\nBy hand.\n"));
    team.pm(&["approve", "T1"]).omits("not committed");

    // A clone has no ledger, and learns from the approval's trailers which commits were approved.
    team.git(&["clone", "--quiet", ".", "../clone"]);
    team.beside("clone").run(&["check"]).succeeds();

    team.pm(&["merge"]);
    assert_eq!(team.states(), ["done"]);
    team.run(&["diff", "T1"]).prints("web/T1");
    team.pm(&["rollback", "T1", "-m", &"It broke the page. ".repeat(9)]).omits("not committed");
    team.run(&["brief", "web", "T1"]).prints("It broke the page.");

    let subjects = team.git(&["log", "--branches", "--format=%s"]);
    let subjects: Vec<&str> = subjects.lines().filter(|subject| *subject != "Start").collect();
    assert!(subjects.iter().all(|subject| subject.starts_with("chore: ")), "{subjects:#?}");
    for kind in ["claim", "work on", "record outside", "approve", "merge", "rollback", "restore"] {
        assert!(
            subjects.iter().any(|subject| subject.starts_with(&format!("chore: {kind} "))),
            "{kind}: {subjects:#?}"
        );
    }
}

#[test]
fn hooks_are_skipped_for_the_board_once_that_is_accepted_and_never_for_a_merge() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run_until_idle();
    team.write("helmroom.yaml", &(team.read("helmroom.yaml") + "commit_hooks: false\n"));
    team.commit_all("Skip the hooks");
    for hook in ["pre-commit", "commit-msg"] {
        team.hook(hook, "echo refused; exit 1");
    }
    team.pm(&["note", "T1", "-m", "Early"]).complains("refused");
    team.pm(&["patrol", "--accept"]);
    team.pm(&["approve", "T1"]).omits("refused");
    assert_eq!(team.subjects()[0], "Approve T1: Task");
    team.run_as("pm", &["merge"]);
    assert_eq!(team.states(), ["approved"]);
}

#[test]
fn a_prefix_of_several_lines_is_an_error() {
    let team =
        ScriptedTeam::of(&["T1 web"], r#"commit_prefix: "a\n\nHelmroom-Role: pm""#, &[role("web", WORK)]);
    team.run(&["list"]).exits(1).complains("one line").complains("helmroom.yaml:2");
}

/// Makes an SSH key with this passphrase, and has git sign with it.
pub fn sign_with_key(project: &TestProject, passphrase: &str) -> String {
    let key = project.home.join(format!("key{passphrase}")).display().to_string();
    let made = project.command("ssh-keygen", &["-q", "-t", "ed25519", "-N", passphrase, "-f", &key]).status();
    assert!(made.unwrap().success());
    for (name, value) in [("gpg.format", "ssh"), ("commit.gpgSign", "true"), ("user.signingKey", &key)] {
        project.git(&["config", name, value]);
    }
    key
}

#[test]
fn a_signer_that_asks_for_a_passphrase_is_ended_and_the_remedy_is_given() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    sign_with_key(&team, "secret");
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(PROGRAM);
    command.args(["--as", "pm", "note", "T1", "-m", "Signed"]);
    command.cwd(&team.root);
    command.env_clear();
    for (name, value) in team.environment() {
        command.env(name, value);
    }
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let mut printed = Vec::new();
    // Reading a terminal ends with an error once its program has gone.
    let _ = terminal.master.try_clone_reader().unwrap().read_to_end(&mut printed);
    let printed = String::from_utf8_lossy(&printed);
    assert!(child.wait().unwrap().success(), "{printed}");
    assert!(printed.contains("on the terminal") && printed.contains("ssh-add"), "{printed}");
}

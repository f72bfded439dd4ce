//! A far side that sends what it should not. A file of recorded frames plays it.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{LinkedTeam, far_role, in_worktree};

fn frame(message: &Value, payload: &[u8]) -> Vec<u8> {
    let message = message.to_string().into_bytes();
    let length = |bytes: &[u8]| u32::try_from(bytes.len()).unwrap().to_be_bytes();
    [&length(&message)[..], &length(payload), &message, payload].concat()
}

fn team() -> LinkedTeam {
    LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", "")])
}

/// Has the far side start its agent, send these bytes, and end well.
fn play(team: &LinkedTeam, bytes: &[u8]) {
    let greeting = team.command(crate::harness::PROGRAM, &["link"]).output().unwrap().stdout;
    let greeting = greeting.split_inclusive(|&byte| byte == b'\n').take(2).collect::<Vec<_>>().concat();
    let mirrored = json!({"Mirrored": {"needs_setup": false}});
    let start =
        [json!({"Opened": {"commits": ["--all"]}}), mirrored.clone(), mirrored, json!({"Started": []})];
    let exit = json!({"code": 0, "was_stopped": false, "was_killed": false, "refused_hosts": []});
    let end =
        [json!({"Agent": "Gone"}), json!({"Agent": {"Ended": {"exit": exit, "stopped_subagents": []}}})];
    let frames =
        |messages: &[Value]| messages.iter().flat_map(|message| frame(message, &[])).collect::<Vec<_>>();
    let file = team.shared_dir().path("frames");
    fs::write(&file, [greeting, frames(&start), bytes.to_vec(), frames(&end)].concat()).unwrap();
    team.set_ssh(&format!("cat '{}'; cat > /dev/null", file.display()));
    team.work();
}

/// Makes objects in a clone, so that the project has none of them.
struct Forger<'a>(&'a LinkedTeam);

impl<'a> Forger<'a> {
    fn beside(team: &'a LinkedTeam) -> Self {
        team.git(&["clone", "--quiet", ".", "../forged"]);
        Self(team)
    }

    fn bytes(&self, arguments: &[&str], input: &[u8]) -> Vec<u8> {
        let own = ["-C", "../forged", "-c", "user.name=far", "-c", "user.email=far@example.invalid"];
        let mut command = self.0.command("git", &[&own, arguments].concat());
        let mut git = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(input).unwrap();
        git.wait_with_output().unwrap().stdout
    }

    fn id(&self, arguments: &[&str], input: &str) -> String {
        String::from_utf8(self.bytes(arguments, input.as_bytes())).unwrap().trim().to_owned()
    }

    fn blob(&self, text: &str) -> String {
        self.id(&["hash-object", "-w", "--stdin"], text)
    }

    fn folder_with_file(&self) -> String {
        self.id(&["mktree"], &format!("100644 blob {}\tplanted\n", self.blob("planted\n")))
    }

    /// Returns the frames of uncommitted work that adds this entry to the project's root.
    fn work_with(&self, entry: &str) -> Vec<u8> {
        let tree = self.id(&["mktree"], &format!("{}\n{entry}\n", self.id(&["ls-tree", "HEAD"], "")));
        let state = self.id(&["commit-tree", &tree, "-p", "HEAD"], "State");
        let pack =
            self.bytes(&["pack-objects", "-q", "--revs", "--stdout"], format!("{state}\n^HEAD\n").as_bytes());
        [frame(&json!("Pack"), &pack), frame(&json!({"Work": state}), &[])].concat()
    }
}

#[test]
fn what_is_no_message_ends_the_link_and_fails_the_run() {
    for (bytes, complaint) in [
        (vec![0xff; 8], "a message of"),
        (frame(&json!("Dance"), &[]), "cannot be read"),
        (frame(&json!({"Mirrored": {"needs_setup": true}}), &[]), "out of turn"),
        ([frame(&json!("Pack"), b"PACK"), frame(&json!({"Work": "--all"}), &[])].concat(), "is refused"),
        (
            [frame(&json!("Pack"), b"PACK"), frame(&json!({"Work": "a".repeat(40)}), &[])].concat(),
            "is refused",
        ),
    ] {
        let team = team();
        play(&team, &bytes);
        assert_eq!(team.outcomes(), ["failed"]);
        team.run(&["runs"]).prints(complaint);
    }
}

#[test]
fn files_that_would_leave_the_worktree_or_enter_its_git_directory_are_refused() {
    for name in ["..", ".git", ".GIT"] {
        let team = team();
        let forger = Forger::beside(&team);
        play(&team, &forger.work_with(&format!("040000 tree {}\t{name}", forger.folder_with_file())));
        team.run(&["runs"]).prints("is refused");
        assert!(!in_worktree(&team, name).join("planted").exists() && in_worktree(&team, ".git").is_file());
    }
}

#[test]
fn no_file_is_written_or_removed_through_a_link() {
    let team = team();
    let (forger, outside) = (Forger::beside(&team), team.beside("outside"));
    outside.write("planted", "the PM's\n");
    let link = format!("120000 blob {}\tweb", forger.blob(outside.root.to_str().unwrap()));
    let folder = format!("040000 tree {}\tweb", forger.folder_with_file());
    play(&team, &[&link, &folder, &link, &folder].map(|entry| forger.work_with(entry)).concat());
    assert_eq!(outside.read("planted"), "the PM's\n");
    assert_eq!(fs::read_to_string(in_worktree(&team, "web/planted")).unwrap(), "planted\n");
}

#[test]
fn an_agent_without_a_sandbox_moves_no_other_ref_here_and_its_trespass_is_found() {
    let script = "echo x > stray; git add --all; git commit -qm Stray; git tag v9; git branch other
        git update-ref refs/heads/$(git branch --format='%(refname:short)' | grep -E '^(main|master)$') HEAD";
    let settings = "sandbox: none\nrecovery: {max_retries: 0}";
    let team = LinkedTeam::of(&["T1 web"], settings, &[far_role("web", script)]);
    team.work();
    let holders = team.git(&["for-each-ref", "--format=%(refname)", "--contains", "task/T1"]);
    assert_eq!(holders.trim(), "refs/heads/task/T1");
    assert_eq!(team.outcomes(), ["failed"]);
    team.run(&["runs"]).prints("stray");
}

//! A task's way from claim to merge, with its programs on the far side.

use std::fs;

use super::{LinkedTeam, RUNS_ON, far_role, in_worktree};
use crate::harness::wait_until;
use crate::running::{PAUSE, WORK, role};

#[test]
fn setup_agent_and_check_run_there_and_the_merges_check_runs_here() {
    let settings = "setup: echo $MACHINE > made-by-setup\ncheck: test -e made-by-setup && echo checked on $MACHINE && touch litter";
    let script = "mkdir web; cp made-by-setup web/committed; git add --all; git commit -qm 'First half'
        echo $MACHINE > web/uncommitted; chmod +x web/uncommitted; ln -s committed web/link; echo key > .env
        helmroom submit T1 -m 'Done there'";
    for sandbox in ["", "sandbox: none"] {
        let team = LinkedTeam::of(&["T1 web"], &format!("{settings}\n{sandbox}"), &[far_role("web", script)]);
        team.work();
        assert_eq!(team.outcomes(), ["delivered"], "{}", team.runs());
        assert!(team.shared_dir().read("brief-web").contains("T1 Task"));
        assert_eq!(team.runs()[0]["check"]["output"], "checked on far");
        assert_eq!(team.json(&["show", "T1"])["evidence"]["check"]["ran_on"], "ssh far");
        team.run(&["show", "T1"]).prints("Done there").prints("the check ran on ssh far");
        assert!(team.git(&["log", "--format=%s", "task/T1"]).contains("First half"));
        let files = team.git(&["diff", "--name-only", "HEAD...task/T1"]);
        assert_eq!(files.trim(), "web/committed\nweb/link\nweb/uncommitted");
        assert!(!in_worktree(&team, "made-by-setup").exists());

        team.pm(&["approve", "T1"]);
        team.set_ssh("exit 255");
        team.finish(&["merge", "T1"]);
        assert_eq!([team.read("web/link"), team.read("web/uncommitted")], ["far\n"; 2]);
        assert!(team.git(&["ls-files", "--stage", "web/uncommitted"]).starts_with("100755"));
        assert_eq!((team.status(), team.saved_refs()), (String::new(), vec![]));
    }
}

#[test]
fn the_projects_own_place_takes_the_verifier_and_the_merges_check_and_keeps_no_finished_worktree() {
    let verifier = "touch scribble; test -e web/$HELMROOM_TASK && helmroom verdict $HELMROOM_TASK --pass -m \"Seen on $MACHINE\"";
    let settings = format!("{RUNS_ON}\ncheck: test $MACHINE = far");
    let team = LinkedTeam::of(&["T1 web"], &settings, &[role("web", WORK), role("verifier", verifier)]);
    team.work();
    team.run(&["show", "T1"]).prints("Seen on far");
    team.pm(&["approve", "T1"]);
    team.finish(&["merge", "T1"]);
    assert!(team.path("web/T1").exists() && !team.path("scribble").exists());

    team.finish(&["clean"]);
    team.pm(&["add", "Another", "--owner", "web"]);
    team.work();
    let mirrors = team.far_folder().join("worktrees").read_dir().unwrap();
    assert_eq!(mirrors.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["T2"]);
}

#[test]
fn the_far_sandbox_closes_other_roles_files_and_calls_are_those_of_the_runs_role() {
    let script = format!(
        "{WORK}; (echo x > api/book) 2> $SHARED/write
        helmroom --as pm note T1 -m Forged; echo $? > $SHARED/as-pm; helmroom approve T1; echo $? > $SHARED/approve
        printf 'one\\ntwo\\n' | while read -r word; do helmroom note T1 -m \"Note $word\"; done"
    );
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &script), role("api", "")]);
    team.commit_file("api/book", "book\n", "Add a book");
    team.work();
    assert!(team.shared_dir().read("write").contains("Read-only"));
    assert_eq!(["as-pm", "approve"].map(|file| team.shared_dir().read(file)), ["3\n"; 2]);
    team.run(&["show", "T1"]).prints("Note one").prints("Note two").omits("Forged");
}

#[test]
fn a_history_is_sent_once_and_setup_runs_once_for_a_task() {
    let team = LinkedTeam::of(
        &["T1 web"],
        "setup: date +%N > stamp",
        &[far_role("web", &format!("{WORK}; cat stamp >> web/stamps"))],
    );
    let noise = team.command("head", &["-c", "1500000", "/dev/urandom"]).output().unwrap().stdout;
    fs::write(team.path("large"), noise).unwrap();
    team.commit_all("Add a large file");
    let (ssh, sent) = (team.shared_dir().read("bin/ssh"), team.shared_dir().path("sent"));
    team.set_ssh(&format!("tee -a '{}' | {{\n{ssh}\n}}", sent.display()));
    team.work();
    let first = sent.metadata().unwrap().len();
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.pm(&["add", "Another", "--owner", "web"]);
    team.work();
    assert_eq!(team.outcomes(), ["delivered"; 3]);
    assert!(first > 1_500_000 && sent.metadata().unwrap().len() < 1_600_000, "{first}");
    let stamps = team.git(&["show", "task/T1:web/stamps"]);
    assert!(matches!(stamps.lines().collect::<Vec<_>>()[..], [one, other] if one == other), "{stamps}");
}

#[test]
fn commits_arrive_as_they_are_made_and_a_branch_that_the_pm_moves_stands() {
    let script = format!("{WORK}; git add --all; git commit -qm Early; {PAUSE}; echo late > web/late");
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", &script)]);
    let supervisor = team.start(&["run", "--until-idle"]);
    team.wait_for_file("started-T1");
    wait_until("the commit is here", || team.git(&["log", "-1", "--format=%s", "task/T1"]).contains("Early"));
    let worktree = in_worktree(&team, "");
    let commit = ["-C", worktree.to_str().unwrap(), "commit", "--allow-empty", "-qm", "Mine"];
    wait_until("the PM has committed", || team.try_git(&commit).code == Some(0));
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();
    assert_eq!(team.git(&["log", "-1", "--format=%s", "task/T1"]).trim(), "Mine");
    team.run(&["runs"]).prints("was moved while the agent worked");
    assert_eq!(team.git(&["show", &format!("{}:web/late", team.saved_refs()[0])]).trim(), "late");
}

#[test]
fn what_the_pm_edits_in_the_worktree_meanwhile_is_kept_or_saved() {
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &format!("{PAUSE}; {WORK}"))]);
    let supervisor = team.start(&["run", "--until-idle"]);
    team.wait_for_file("started-T1");
    fs::create_dir_all(in_worktree(&team, "web")).unwrap();
    for file in ["web/T1", "web/other"] {
        fs::write(in_worktree(&team, file), "by hand\n").unwrap();
    }
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();
    let show = |at: &str, file: &str| team.git(&["show", &format!("{at}:{file}")]).trim().to_owned();
    assert_eq!([show("task/T1", "web/T1"), show("task/T1", "web/other")], ["done", "by hand"]);
    assert_eq!(show(&team.saved_refs()[0], "web/T1"), "by hand");
    team.run(&["inbox"]).prints(&team.saved_refs()[0]);
}

#[test]
fn a_conflict_is_resolved_on_the_far_side() {
    let script = "if git status --porcelain | grep -q '^UU web/page'; then echo both > web/page; else echo task > web/page; fi";
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", script)]);
    team.commit_file("web/page", "old\n", "Add a page");
    team.work();
    team.commit_file("web/page", "target\n", "Change the page");
    team.pm(&["approve", "T1"]);
    team.start(&["merge", "T1"]).finish().exits(1);
    team.work();
    assert_eq!(team.git(&["show", "task/T1:web/page"]).trim(), "both");
    assert_eq!(team.git(&["log", "-1", "--format=%P", "task/T1"]).split_whitespace().count(), 2);
}

#[test]
fn another_version_is_refused_with_the_remedy_and_nothing_runs_here_instead() {
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", WORK)]);
    team.set_ssh("echo 'helmroom-link 0.0.1 (link 0)'; cat > /dev/null");
    team.work();
    team.run(&["inbox"]).prints("ssh far has helmroom 0.0.1").prints("Install helmroom");
    assert_eq!(team.tries_used(), 0);
    assert!(!team.shared_dir().path("brief-web").exists());
}

#[test]
fn files_in_lfs_are_refused_and_exec_says_that_it_runs_here() {
    let team = LinkedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[far_role("web", WORK)]);
    team.commit_file("art/.gitattributes", "*.psd filter=lfs\n", "Keep drawings in LFS");
    team.work();
    team.run(&["show", "T1"]).prints("files in Git LFS cannot be sent to ssh far");
    team.finish(&["exec", "web", "--", "true"]).complains("runs on this machine");
}

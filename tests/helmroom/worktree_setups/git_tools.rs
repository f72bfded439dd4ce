//! Git LFS, partial clones, and tools that install hooks. These need git-lfs.

use super::{ENGINES, land};
use crate::harness::{path_starting_with, write_script};
use crate::processes::worktree;
use crate::running::{ScriptedTeam, WORK, role};

#[test]
fn lfs_files_can_be_restored_and_every_committed_version_is_kept() {
    for engine in ENGINES {
        let script = "set -e; rm web/old.bin; git checkout -- web/old.bin; grep old web/old.bin
            for text in first second; do echo $text > web/new.bin; git add web; git commit -qm $text; done
            echo left > web/left.bin";
        let settings = format!(
            "sandbox: {engine}\ncheck: grep second web/new.bin && grep left web/left.bin && grep old web/old.bin"
        );
        let team = ScriptedTeam::of(&["T1 web"], &settings, &[role("web", script)]);
        team.git(&["lfs", "install"]);
        team.git(&["lfs", "track", "*.bin"]);
        team.write("web/old.bin", "old\n");
        team.commit_all("Track large files");
        land(&team, "T1");
        assert_eq!(
            [team.read("web/new.bin"), team.read("web/left.bin"), team.status()],
            ["second\n", "left\n", ""]
        );
        assert!(team.git(&["show", "HEAD:web/left.bin"]).contains("oid sha256:"));
        assert_eq!(team.git(&["cat-file", "--filters", "task/T1~2:web/new.bin"]), "first");
        assert_eq!(worktree(&team, "T1").status(), "");
    }
}

#[test]
fn lfs_files_are_kept_when_the_end_of_a_run_kills_their_copying() {
    let script = "set -e; mkdir web; echo first > web/new.bin; git add web; git commit -qm First
        echo second > web/new.bin";
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: bwrap", &[role("web", script)]);
    team.git(&["lfs", "install"]);
    team.git(&["lfs", "track", "*.bin"]);
    team.commit_all("Track large files");
    let programs = team.beside("programs").root;
    let real = team.command("sh", &["-c", "command -v git-lfs"]).output().unwrap().stdout;
    let dies_once = r#"[ "$*" = clean ] && mkdir "$0.killed" 2>/dev/null && kill -9 $$"#;
    let real = String::from_utf8(real).unwrap();
    write_script(&programs.join("git-lfs"), &format!("{dies_once}\nexec '{}' \"$@\"", real.trim()));

    team.run_with(&[("PATH", &path_starting_with(&programs))], &["--as", "pm", "run", "--until-idle"])
        .succeeds();
    assert!(programs.join("git-lfs.killed").exists());
    assert_eq!(team.git(&["cat-file", "--filters", "task/T1~:web/new.bin"]), "first");
}

#[test]
fn a_partial_clone_fetches_old_versions_and_its_work_lands() {
    for engine in ENGINES {
        let script = format!(
            "set -e; git log -p -- notes.txt | grep ancient; {WORK}; git add web; git commit -qm Work"
        );
        let settings = format!("sandbox: {{engine: {engine}, read: [../origin]}}\ncheck: test -f notes.txt");
        let team = ScriptedTeam::of(&["T1 web"], &settings, &[role("web", &script)]);
        team.commit_file("notes.txt", "ancient\n", "Add notes");
        team.commit_file("notes.txt", "present\n", "Change the notes");
        team.git(&["config", "uploadpack.allowFilter", "true"]);
        let origin = team.beside("origin");
        std::fs::rename(&team.root, &origin.root).unwrap();
        let url = format!("file://{}", origin.root.display());
        origin.git(&["clone", "--quiet", "--filter=blob:none", &url, team.root.to_str().unwrap()]);
        land(&team, "T1");
        team.git(&["fsck"]);
    }
}

#[test]
fn a_setup_that_installs_hooks_as_husky_does_works_and_changes_no_setting_of_the_pms() {
    let install = "git config core.hooksPath .hooks/_ && git config setup.ran yes || exit 0
        mkdir -p .hooks/_; echo '*' > .hooks/_/.gitignore
        printf '#!/bin/sh\\necho Hooked >> \"$1\"\\n' > .hooks/_/commit-msg; chmod +x .hooks/_/commit-msg";
    let script = format!("{WORK}; git add web; git commit -qm Work");
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: bwrap\nsetup: sh install.sh", &[role("web", &script)]);
    team.commit_file("install.sh", install, "Install hooks");
    team.git(&["config", "core.hooksPath", ".hooks/_"]);
    let config = team.read(".git/config");
    team.run_until_idle();
    assert_eq!(team.git(&["log", "-1", "--format=%B", "task/T1"]), "Work\nHooked");
    assert_eq!(team.read(".git/config"), config);
}

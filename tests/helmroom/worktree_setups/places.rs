//! Folders that cannot be written, and drives that take no sockets.

use std::fs;

use super::ENGINES;
use crate::harness::{CommandResult, PROGRAM, RunningCommand};
use crate::processes::{as_api, team_with, worktree};
use crate::running::{ScriptedTeam, WORK, role};

#[test]
fn worktrees_go_to_the_data_folder_where_the_usual_one_is_read_only_and_are_found_again() {
    let team = team_with("sandbox: bwrap\n");
    team.run(&["exec", "web", "--", "true"]).succeeds();
    let [above, root, own] = [team.root.parent().unwrap(), &team.root, &worktree(&team, "role-web").root]
        .map(|path| path.to_str().unwrap().to_owned());
    let confined = |role: &str, script: &str| {
        let mounts = [
            "--dev-bind",
            "/",
            "/",
            "--ro-bind",
            &above,
            &above,
            "--bind",
            &root,
            &root,
            "--bind",
            &own,
            &own,
        ];
        let mut command = team.command("bwrap", &mounts);
        CommandResult::from(
            command
                .args([PROGRAM, "exec"])
                .args(role.split(' '))
                .args(["--", "sh", "-c", script])
                .output()
                .unwrap(),
        )
        .succeeds()
    };
    confined("api --task T201", "echo half > apps/api/draft.py; pwd")
        .prints(".local/share/helmroom/worktrees/");
    confined("web", "pwd").prints(".worktrees/role-web");
    as_api(&team, "cat apps/api/draft.py").prints("half");
    team.run(&["exec", "web", "--task", "T102", "--", "pwd"]).prints(".local/share/helmroom/worktrees/");
}

/// This library makes binding a socket fail below any `.git` folder.
const NO_SOCKETS: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
int bind(int socket, const struct sockaddr *to, socklen_t length) {
    if (to->sa_family == AF_UNIX) {
        char *folder = strdup(((const struct sockaddr_un *)to)->sun_path), *end = strrchr(folder, '/');
        if (end) *end = 0;
        char *real = realpath(folder, NULL);
        if (real && strstr(real, "/.git/")) { errno = EPERM; return -1; }
    }
    return syscall(SYS_bind, socket, to, length);
}
"#;

#[test]
fn a_team_runs_and_takes_orders_on_a_drive_without_sockets() {
    for engine in ENGINES {
        let script = format!("{WORK}; helmroom note T1 -m 'from inside'");
        let team = ScriptedTeam::of(&["T1 web"], &format!("sandbox: {engine}"), &[role("web", &script)]);
        fs::write(team.home.join("drive.c"), NO_SOCKETS).unwrap();
        let mut compile = team.command("cc", &["-shared", "-fPIC", "-o", "drive.so", "drive.c"]);
        assert!(compile.current_dir(&team.home).status().unwrap().success());
        let temporary = team.home.join("long name ".repeat(15).trim());
        fs::create_dir(&temporary).unwrap();

        let mut command = team.command(PROGRAM, &["--as", "pm", "run"]);
        command.env("LD_PRELOAD", team.home.join("drive.so")).env("TMPDIR", &temporary);
        let supervisor = RunningCommand::start(command);
        team.wait_for_state("T1", "submitted");
        assert!(team.read("TASKS.md").contains("from inside"));
        assert!(!team.path(".git/helmroom/orders/socket").exists());
        team.pm(&["run", "--end"]);
        supervisor.finish().succeeds();
        assert_eq!(temporary.read_dir().unwrap().count(), 0);
    }
}

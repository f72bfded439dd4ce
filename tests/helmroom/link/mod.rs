//! What goes over a link. A stand-in for `ssh` starts the far side on this machine, with a home of its own.

mod agents;
mod losses;
mod machines;
mod pipeline;
mod secrets;
mod untrusted;

use std::fs;
use std::path::PathBuf;

use crate::harness::{CommandResult, RunningCommand, write_script};
use crate::running::{Role, ScriptedTeam, vendors};

const RUNS_ON: &str = "runs_on: {ssh: far}";

struct LinkedTeam(ScriptedTeam);

impl std::ops::Deref for LinkedTeam {
    type Target = ScriptedTeam;

    fn deref(&self) -> &ScriptedTeam {
        &self.0
    }
}

fn far_role<'a>(name: &'a str, script: &'a str) -> Role<'a> {
    Role { name, settings: RUNS_ON, script }
}

impl LinkedTeam {
    fn of(tasks: &[&str], settings: &str, roles: &[Role]) -> Self {
        Self::around(ScriptedTeam::of(tasks, settings, roles))
    }

    /// The far side has the variable `MACHINE`. `$SHARED/link` gets the process ID of the latest.
    fn around(team: ScriptedTeam) -> Self {
        let team = Self(team);
        fs::create_dir(team.far_home()).unwrap();
        let (home, shared) = (team.far_home(), team.shared_dir().root);
        team.set_ssh(&format!(
            "for line; do :; done; echo $$ > '{}/link'; echo Welcome; cd '{}'
            exec env -i HOME=\"$PWD\" PATH=\"$PATH\" GIT_CONFIG_NOSYSTEM=1 MACHINE=far sh -c \"exec $line\"",
            shared.display(),
            home.display()
        ));
        team
    }

    fn set_ssh(&self, script: &str) {
        write_script(&self.shared_dir().path("bin/ssh"), script);
    }

    fn far_home(&self) -> PathBuf {
        self.beside("far").root
    }

    /// Returns the far side's folder for this clone.
    fn far_folder(&self) -> PathBuf {
        self.far_home()
            .join(".local/share/helmroom/links")
            .read_dir()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }

    fn start(&self, arguments: &[&str]) -> RunningCommand {
        vendors::start(self, arguments)
    }

    #[track_caller]
    fn finish(&self, arguments: &[&str]) -> CommandResult {
        self.start(arguments).finish().succeeds()
    }

    #[track_caller]
    fn work(&self) -> CommandResult {
        self.finish(&["run", "--until-idle"])
    }

    fn configure(&self, old: &str, new: &str) {
        self.edit("helmroom.yaml", old, new);
        self.commit_all("Change the settings");
        self.run_as("pm", &["patrol", "--accept"]);
    }
}

/// Returns a file of the first run's worktree on this machine.
fn in_worktree(team: &ScriptedTeam, file: &str) -> PathBuf {
    team.worktree_of_run(0).join(file)
}

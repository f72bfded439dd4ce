//! Runs on other machines: real sshd hosts, and a real Nomad cluster.

mod doctor;
mod machines;
mod queue;
mod settings;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::Value;

use self::machines::Machines;
use crate::gitea::server::{installed, leave_out};
use crate::harness::{CommandResult, PROGRAM, RunningCommand};
use crate::running::{Role, ScriptedTeam};

static CLUSTER: Mutex<Weak<Machines>> = Mutex::new(Weak::new());

fn can_make_machines() -> bool {
    machines::obstacle().inspect(|why| leave_out(why)).is_none()
}

pub fn ssh_hosts() -> Option<Arc<Machines>> {
    can_make_machines().then(|| Machines::ssh_hosts().into())
}

/// Returns a cluster that the test may harm.
pub fn own_cluster() -> Option<Arc<Machines>> {
    let nomad = can_make_machines().then(|| installed("nomad/bin/nomad"))??;
    Some(Machines::nomad_cluster(&nomad).into())
}

pub fn shared_cluster() -> Option<Arc<Machines>> {
    let mut running = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    let cluster = running.upgrade().or_else(own_cluster)?;
    *running = Arc::downgrade(&cluster);
    Some(cluster)
}

/// A project that reaches the machines. Its agents there can write to `$SHARED`.
pub struct RemoteTeam {
    team: ScriptedTeam,
    pub machines: Arc<Machines>,
    pub shared: PathBuf,
}

impl std::ops::Deref for RemoteTeam {
    type Target = ScriptedTeam;

    fn deref(&self) -> &ScriptedTeam {
        &self.team
    }
}

impl RemoteTeam {
    pub fn of(machines: &Arc<Machines>, tasks: &[&str], settings: &str, roles: &[Role]) -> Self {
        let shared =
            tempfile::Builder::new().prefix("team").tempdir_in(machines.path("shared")).unwrap().keep();
        fs::set_permissions(&shared, fs::Permissions::from_mode(0o777)).unwrap();
        let there = format!("/mnt/shared/{}", shared.file_name().unwrap().display());
        let team = ScriptedTeam::of(tasks, &format!("sandbox: {{write: [{there}]}}\n{settings}"), roles);
        for Role { name, script, .. } in roles {
            team.write(&format!("agents/{name}.sh"), &format!("SHARED={there}\ncat > /dev/null\n{script}\n"));
        }
        team.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
        Self { team, machines: machines.clone(), shared }
    }

    pub fn as_pm(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(PROGRAM, &[&["--as", "pm"], arguments].concat());
        command.env("PATH", self.machines.search_path());
        command
    }

    pub fn start(&self, arguments: &[&str]) -> RunningCommand {
        RunningCommand::start(self.as_pm(arguments))
    }

    pub fn finish(&self, arguments: &[&str]) -> CommandResult {
        self.start(arguments).finish()
    }

    #[track_caller]
    pub fn nomad(&self, arguments: &[&str]) -> String {
        let mut command = self.command(self.machines.path("bin/nomad").to_str().unwrap(), arguments);
        CommandResult::from(command.output().unwrap()).succeeds().stdout
    }

    /// Returns the IDs of this clone's jobs.
    pub fn jobs(&self) -> Vec<String> {
        let identity = self.run(&["id"]).succeeds().stdout;
        let key = identity.trim().rsplit(':').next().unwrap();
        let path = format!("/v1/jobs?prefix=helmroom-{key:.16}");
        let jobs: Value =
            serde_json::from_str(&self.nomad(&["operator", "api", "-X", "GET", &path])).unwrap();
        crate::harness::column(&jobs, "ID")
    }
}

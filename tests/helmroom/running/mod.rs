//! The supervisor, with shell scripts as its agents.

mod acceptance;
mod ahead;
mod answers;
mod clock;
pub mod conversations;
mod defaults;
mod fallback;
mod fresh_starts;
mod housekeeping;
mod interrupted_checkouts;
mod killed_checks;
mod leftovers;
mod limits;
mod logging;
mod message_loops;
mod night;
mod occupancy;
mod orders;
mod pipeline;
mod providers;
mod recovery;
mod red_target;
mod reporting;
pub mod restrictions;
mod same_failure;
mod scheduling;
mod sloppiness;
mod switching;
pub mod vendors;

use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{CommandResult, RunningCommand, TestProject, column, wait_until};

pub const BOARD: &str = "TASKS.md";
/// This script does a task: it writes a file named after the task, in its role's folder.
pub const WORK: &str = "mkdir -p $HELMROOM_ROLE; echo done >> $HELMROOM_ROLE/$HELMROOM_TASK";

/// A project whose agents can also write to `$SHARED`, where the test watches and steers them.
pub struct ScriptedTeam(TestProject);

impl std::ops::Deref for ScriptedTeam {
    type Target = TestProject;

    fn deref(&self) -> &TestProject {
        &self.0
    }
}

pub struct Role<'a> {
    pub name: &'a str,
    /// More keys for its entry in the configuration.
    pub settings: &'a str,
    pub script: &'a str,
}

pub fn role<'a>(name: &'a str, script: &'a str) -> Role<'a> {
    Role { name, settings: "", script }
}

impl ScriptedTeam {
    /// Creates a project under a long path with spaces and Chinese in it.
    /// Each of `tasks` is an ID, an owner, and any further fields after `;`.
    pub fn of(tasks: &[&str], settings: &str, roles: &[Role]) -> Self {
        let project =
            TestProject::folder().beside(&format!("图书馆 项目 {}", "long name ".repeat(12).trim()));
        let shared_dir = project.beside("shared").root;
        for folder in [&project.root, &shared_dir] {
            std::fs::create_dir(folder).unwrap();
        }
        project.git(&["init", "--quiet"]);
        let section = |task: &&str| {
            let (head, fields) = task.split_once("; ").unwrap_or((task, ""));
            let (id, owner) = head.split_once(' ').unwrap_or((head, ""));
            let fields: String = fields
                .split("; ")
                .filter(|field| !field.is_empty())
                .map(|field| format!("- {field}\n"))
                .collect();
            format!("\n### {id} Task\n- Owner: {owner}\n- Status: ready\n{fields}")
        };
        project.write(BOARD, &format!("# Tasks\n{}", tasks.iter().map(section).collect::<String>()));
        let entry = |Role { name, settings, script }: &Role| {
            project.write(
                &format!("agents/{name}.sh"),
                &format!("SHARED='{}'\ncat > $SHARED/brief-{name}\n{script}\n", shared_dir.display()),
            );
            format!("- {{name: {name}, owns: [{name}/], command: [sh, agents/{name}.sh], {settings}}}\n")
        };
        let sandbox = if settings.contains("sandbox:") {
            String::new()
        } else {
            format!("sandbox: {{write: ['{}']}}\n", shared_dir.display())
        };
        project.write(
            "helmroom.yaml",
            &format!("{sandbox}{settings}\nroles:\n{}", roles.iter().map(entry).collect::<String>()),
        );
        project.commit_all("Start");
        Self(project)
    }

    #[track_caller]
    pub fn run_until_idle(&self) -> CommandResult {
        self.spawn(&["--as", "pm", "run", "--until-idle"]).finish().succeeds()
    }

    pub fn start_supervisor(&self) -> RunningCommand {
        self.spawn(&["--as", "pm", "run"])
    }

    pub fn shared_dir(&self) -> TestProject {
        self.beside("shared")
    }

    /// Waits for an agent to write the file, and returns its text.
    #[track_caller]
    pub fn wait_for_file(&self, file: &str) -> String {
        wait_until(file, || {
            std::fs::read_to_string(self.shared_dir().path(file)).is_ok_and(|text| text.ends_with('\n'))
        });
        self.shared_dir().read(file)
    }

    #[track_caller]
    pub fn wait_for_state(&self, task: &str, state: &str) {
        wait_until(&format!("{task} is {state}"), || self.task(task)["state"] == state);
    }

    pub fn runs(&self) -> Value {
        self.json(&["runs"])["runs"].clone()
    }

    /// An agent can start a moment before the journal names its worktree.
    pub fn worktree_of_run(&self, at: usize) -> PathBuf {
        let folder = || PathBuf::from(self.runs()[at]["worktree"].as_str().unwrap());
        wait_until("the run names its worktree", || folder().is_absolute());
        folder()
    }

    pub fn outcomes(&self) -> Vec<String> {
        column(&self.runs(), "outcome")
    }

    #[track_caller]
    pub fn wait_for_outcomes(&self, outcomes: &[&str]) {
        wait_until(&format!("{outcomes:?}"), || self.outcomes() == outcomes);
    }

    /// Returns the texts of the notices in the inbox.
    pub fn notices(&self) -> Vec<String> {
        let inbox = self.json(&["inbox"]);
        let notices = inbox["items"].as_array().unwrap().iter().filter(|item| item["kind"] == "notice");
        notices.map(|item| item["text"].as_str().unwrap().to_owned()).collect()
    }

    pub fn tries_used(&self) -> usize {
        self.runs().as_array().unwrap().iter().filter(|run| run["used_try"] == true).count()
    }

    /// Counts the lines that scripts have added to the shared file.
    pub fn lines_in(&self, file: &str) -> usize {
        std::fs::read_to_string(self.shared_dir().path(file)).unwrap_or_default().lines().count()
    }

    pub fn states(&self) -> Vec<String> {
        column(&self.json(&["list"])["tasks"], "state")
    }
}

/// This script records that it has started, and goes on once the test writes the file `go`.
pub const PAUSE: &str =
    "echo >> $SHARED/started-$HELMROOM_TASK; until [ -e $SHARED/go ]; do sleep 0.05; done";

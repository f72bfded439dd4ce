//! `land: pull_request`, against a real Gitea whose main branch is protected and requires the status `ci`.

mod endings;
mod faults;
mod feedback;
mod opening;
mod relay;
mod rollback;
mod supervised;

use serde_json::Value;

use crate::gitea::{Gitea, OWNER};
use crate::harness::{CommandResult, PROGRAM, RunningCommand, TestProject, column, wait_until};
use crate::running::{ScriptedTeam, role};

const TOKEN: &str = "HELMROOM_FORGE_TOKEN";
/// Adds a line to the task's own file, keeps each brief, and runs the task's script from `$SHARED` if there is one.
const AGENT: &str = "mkdir -p web; cat $SHARED/brief-web >> $SHARED/briefs-$HELMROOM_TASK; \
                     echo >> $SHARED/ran-$HELMROOM_TASK; \
                     if [ -e $SHARED/$HELMROOM_TASK.sh ]; then . $SHARED/$HELMROOM_TASK.sh; \
                     else echo line >> web/$HELMROOM_TASK; fi";

struct Shop {
    team: ScriptedTeam,
    gitea: Gitea,
}

/// One clone of the shop, whose helmroom has the forge's token.
struct Checkout<'a> {
    project: TestProject,
    gitea: &'a Gitea,
}

impl Shop {
    fn new(tasks: &[&str], settings: &str) -> Option<Self> {
        let gitea = Gitea::start()?;
        let url = gitea.url().to_owned();
        Some(Self::behind(gitea, &url, tasks, settings))
    }

    /// helmroom asks the forge's API at `url`.
    fn behind(gitea: Gitea, url: &str, tasks: &[&str], settings: &str) -> Self {
        let sharing = format!(
            "board_branch: board\nland: pull_request\nsync: 1s\nforge: {{kind: gitea, url: '{url}'}}"
        );
        let team = ScriptedTeam::of(tasks, &format!("{sharing}\n{settings}"), &[role("web", AGENT)]);
        team.git(&["remote", "add", "origin", &gitea.remote(OWNER)]);
        let shop = Self { team, gitea };
        shop.here().pm(&["sync"]);
        shop.gitea.protect_main(&["ci"], 0);
        shop.gitea.permit_only("squash");
        shop
    }

    fn here(&self) -> Checkout<'_> {
        let name = self.team.root.file_name().unwrap().to_str().unwrap();
        Checkout { project: self.team.beside(name), gitea: &self.gitea }
    }

    /// Makes a second clone. It and the first trust each other.
    fn laptop(&self) -> Checkout<'_> {
        let (here, laptop) =
            (self.here(), Checkout { project: self.team.beside("laptop"), gitea: &self.gitea });
        here.git(&["clone", "--quiet", &self.gitea.remote(OWNER), laptop.root.to_str().unwrap()]);
        laptop.pm(&["sync"]);
        for (one, other) in [(&here, &laptop), (&laptop, &here)] {
            one.pm(&["trust", "--clone", other.run(&["id"]).succeeds().stdout.trim()]);
            one.pm(&["sync"]);
        }
        laptop
    }

    /// Has the agent do the task, approves it, and asks for its merge.
    #[track_caller]
    fn propose(&self, task: &str) -> CommandResult {
        self.rework(task);
        self.here().pm(&["merge", task])
    }

    #[track_caller]
    fn rework(&self, task: &str) {
        self.here().work();
        self.here().pm(&["approve", task]);
    }

    fn tip(&self, task: &str) -> String {
        self.team.git(&["rev-parse", &format!("task/{task}")])
    }

    fn pull(&self, number: u64) -> Value {
        self.gitea.get(&format!("pulls/{number}"))
    }

    /// Reports `ci` on the task's latest commit.
    fn ci(&self, task: &str, state: &str, description: &str) {
        self.gitea.set_status(&self.tip(task), "ci", state, description);
    }

    fn briefs(&self, task: &str) -> String {
        self.team.shared_dir().read(&format!("briefs-{task}"))
    }

    fn script(&self, task: &str, script: &str) {
        self.team.shared_dir().write(&format!("{task}.sh"), script);
    }

    /// Commits a file to main, as a pull request of someone else's does.
    fn merge_by_others(&self, file: &str, text: &str) {
        let branch = format!("other-{}", self.gitea.pull_requests().len());
        self.gitea.set_status(&self.gitea.commit_file("main", &branch, file, text), "ci", "success", "");
        let new = serde_json::json!({"head": branch, "base": "main", "title": "Another change"});
        self.gitea.merge(
            self.gitea.api_when_ready(OWNER, "POST", "pulls", new)["number"].as_u64().unwrap(),
            "squash",
        );
    }
}

impl std::ops::Deref for Checkout<'_> {
    type Target = TestProject;

    fn deref(&self) -> &TestProject {
        &self.project
    }
}

impl Checkout<'_> {
    fn start(&self, arguments: &[&str]) -> RunningCommand {
        let mut command = self.command(PROGRAM, &[&["--as", "pm"], arguments].concat());
        command.env(TOKEN, self.gitea.token(OWNER));
        RunningCommand::start(command)
    }

    #[track_caller]
    fn try_pm(&self, arguments: &[&str]) -> CommandResult {
        self.start(arguments).finish()
    }

    #[track_caller]
    fn pm(&self, arguments: &[&str]) -> CommandResult {
        self.try_pm(arguments).succeeds()
    }

    #[track_caller]
    fn work(&self) -> CommandResult {
        self.pm(&["run", "--until-idle"])
    }

    fn state(&self, task: &str) -> String {
        self.task(task)["state"].as_str().unwrap().to_owned()
    }

    /// Syncs again and again, since Gitea takes in pushes and looks for conflicts in the background.
    #[track_caller]
    fn sync_until(&self, what: &str, holds: impl Fn() -> bool) {
        wait_until(what, || {
            self.pm(&["sync"]);
            holds()
        });
    }

    #[track_caller]
    fn sync_until_state(&self, task: &str, state: &str) {
        self.sync_until(&format!("{task} is {state}"), || self.state(task) == state);
    }

    #[track_caller]
    fn sync_until_it_waits(&self, task: &str, why: &str) {
        self.sync_until(why, || self.pull_request(task)["waits"].as_str().is_some_and(|it| it.contains(why)));
    }

    fn pull_request(&self, task: &str) -> Value {
        self.json(&["show", task])["pull_request"].clone()
    }

    /// Returns the inbox's items, each as its kind and its text.
    fn inbox(&self) -> Vec<String> {
        let items = &self.json(&["inbox"])["items"];
        column(items, "kind")
            .iter()
            .zip(column(items, "text"))
            .map(|(kind, text)| format!("{kind}: {text}"))
            .collect()
    }

    #[track_caller]
    fn assert_inbox(&self, parts: &[&str]) {
        let inbox = self.inbox();
        assert!(inbox.len() == 1 && parts.iter().all(|part| inbox[0].contains(part)), "{inbox:#?}");
    }

    fn returns(&self, task: &str) -> usize {
        let texts = column(&self.json(&["show", task])["history"], "text");
        texts.iter().filter(|text| text.starts_with("Not merged")).count()
    }

    #[track_caller]
    fn assert_main_follows_the_remote(&self) {
        assert_eq!(self.gitea.get("branches/main")["commit"]["id"], self.git(&["rev-parse", "main"]));
        assert_eq!(self.status(), "");
    }
}

//! The repository of one episode, and the ways to act on it and look at it.

use std::collections::BTreeMap;

use git2::{Oid, Repository};

use super::board::Board;
use super::code::Code;
use super::edits::lines_of;
use super::oracle::{Oracle, Task};
use super::random::Random;
use crate::harness::{CommandResult, TestProject};

pub const BOARD: &str = "TASKS.md";
/// The test plays this role by hand.
pub const HAND: &str = "hand";
/// The supervisor runs [`AGENT`] for this role.
pub const SCRIPT: &str = "script";
const OWNERS: [&str; 7] = [HAND, HAND, SCRIPT, HAND, HAND, SCRIPT, HAND];

/// This agent keeps both sides of any conflict, adds a file, and adds a line to a shared one.
const AGENT: &str = r#"cat > /dev/null
echo >> "$RUNS"
token=$HELMROOM_TASK-run$(wc -l < "$RUNS")
grep -l '^<<<<<<<' src/* | xargs -r sed -i '/^[<=>|]\{7\}/d'
sed -i "$(($(wc -l < "$RUNS") % 3 * 2 + 1))a $token" "$(ls src/* | tail -n 1)"
seq -f "$token.%g" 6 > "src/$token.txt"
"#;

pub struct World {
    pub checkout: TestProject,
    pub random: Random,
    pub oracle: Oracle,
    /// The repository as it was after the last step.
    pub seen: View,
    pub log: Vec<String>,
    pub step: usize,
    /// Is set if this step tried to kill helmroom.
    pub kill_outcome: Option<&'static str>,
    /// No step rewrites this commit, or those before it.
    pub start: String,
    tokens_made: usize,
}

#[derive(Clone, Default)]
pub struct View {
    pub target: Code,
    pub board: Board,
    /// The code of the checkout's branch, while that is not the target.
    pub side_branch: Option<Code>,
    /// The uncommitted files of the checkout other than the board, by path.
    pub uncommitted: BTreeMap<String, UncommittedFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UncommittedFile {
    pub text: Option<String>,
    pub staged_blob: Option<String>,
}

impl UncommittedFile {
    pub fn is_tracked(&self) -> bool {
        self.staged_blob.is_some()
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let checkout = TestProject::repository();
        let task = |(index, owner): (usize, &&'static str)| {
            Task::new(index, owner, (index > 2 && random.one_in(3)).then(|| random.below(index)))
        };
        let tasks: Vec<Task> = OWNERS.iter().enumerate().map(task).collect();
        let settings = ["target: main\n", "merge_after: 0s\n", "check: test -d src\n"];
        let settings: String = settings.into_iter().filter(|_| random.one_in(2)).collect();
        write_project(&checkout, &tasks, &settings);
        // This task stays in progress, so that the team always has work under way.
        checkout.run_as(HAND, &["claim", "T99"]).succeeds();
        // This clone is a colleague's.
        checkout.git(&["clone", "--quiet", ".", "../upstream"]);
        checkout.git(&["remote", "add", "origin", "../upstream"]);
        let dependencies = tasks.iter().filter_map(|task| Some((&task.id, task.dependency? + 1)));
        let dependencies: Vec<String> = dependencies.map(|(id, other)| format!("{id} on T{other}")).collect();
        let mut world = Self {
            log: vec![format!("settings {settings:?}, dependencies {dependencies:?}")],
            oracle: Oracle::new(checkout.beside("oracle"), tasks),
            start: checkout.head(),
            seen: View::default(),
            step: 0,
            kill_outcome: None,
            tokens_made: 0,
            checkout,
            random,
        };
        world.seen = world.look();
        world
    }

    pub fn begin_step(&mut self) {
        self.step += 1;
        self.kill_outcome = None;
        self.log.push(format!("step {}", self.step));
    }

    /// Returns a word that nobody has written yet.
    pub fn token(&mut self, author: &str) -> String {
        self.tokens_made += 1;
        format!("{author}-{}", self.tokens_made)
    }

    pub fn id(&self, task: usize) -> String {
        self.oracle.tasks[task].id.clone()
    }

    /// Returns the task's state on the board after the last step.
    pub fn state(&self, task: &Task) -> &str {
        self.seen.board.state(&task.id)
    }

    pub fn pick_task(&mut self, fits: impl Fn(&Self, &Task) -> bool) -> Option<usize> {
        let tasks = 0..self.oracle.tasks.len();
        let fitting: Vec<usize> = tasks.filter(|task| fits(self, &self.oracle.tasks[*task])).collect();
        self.random.pick(&fitting)
    }

    pub fn is_on_target(&self) -> bool {
        self.seen.side_branch.is_none()
    }

    pub fn helmroom(&mut self, role: &str, arguments: &[&str]) -> CommandResult {
        let ran = self.checkout.run_as(role, arguments);
        self.record(&format!("helmroom --as {role} {}", arguments.join(" ")), &ran);
        assert!(matches!(ran.code, Some(0 | 1 | 3 | 4)), "helmroom crashed or was misused: {ran:?}");
        ran
    }

    pub fn record(&mut self, command: &str, ran: &CommandResult) {
        let status = ran.code.map_or("killed".to_owned(), |code| format!("exit {code}"));
        self.log.push(format!("  $ {command}  # {status}"));
        self.log.extend(
            ran.stdout.lines().chain(ran.stderr.lines()).take(12).map(|line| format!("      {line}")),
        );
    }

    /// Runs git as a person or an agent would, and returns whether it succeeded.
    pub fn try_git(&mut self, folder: &TestProject, arguments: &[&str]) -> bool {
        // With a new address in each step, a rewritten commit gets a new ID even within the same second.
        let address = format!("step{}@example.invalid", self.step);
        let mut command = folder.command("git", arguments);
        command.env("GIT_COMMITTER_EMAIL", address).env("GIT_EDITOR", "true");
        let ran: CommandResult = command.output().unwrap().into();
        let place = folder.root.file_name().unwrap().display();
        let failure = if ran.code == Some(0) { "" } else { "  # failed" };
        self.log.push(format!("  {place}$ git {}{failure}", arguments.join(" ").escape_debug()));
        assert!(!ran.stderr.contains(".lock"), "a lock was left behind: {}", ran.stderr);
        ran.code == Some(0)
    }

    #[track_caller]
    pub fn git(&mut self, folder: &TestProject, arguments: &[&str]) {
        assert!(self.try_git(folder, arguments), "git {arguments:?} failed");
    }

    /// Returns another handle on the main checkout, which does not borrow the world.
    pub fn main_checkout(&self) -> TestProject {
        self.checkout.beside(self.checkout.root.file_name().unwrap().to_str().unwrap())
    }

    /// Opens the repository anew, since `gc` replaces its packs.
    pub fn repository(&self) -> Repository {
        Repository::open(&self.checkout.root).unwrap()
    }

    pub fn tip(&self, branch: &str) -> Option<Oid> {
        self.repository().refname_to_id(&format!("refs/heads/{branch}")).ok()
    }

    pub fn board(&self) -> Board {
        Board(self.checkout.read(BOARD))
    }

    pub fn look(&self) -> View {
        let repository = self.repository();
        let head = repository.head().unwrap();
        let is_aside = head.name_bytes() != b"refs/heads/main";
        View {
            target: Code::at(&repository, repository.refname_to_id("refs/heads/main").unwrap()),
            board: self.board(),
            side_branch: is_aside.then(|| Code::at(&repository, head.target().unwrap())),
            uncommitted: self.uncommitted(),
        }
    }

    fn uncommitted(&self) -> BTreeMap<String, UncommittedFile> {
        let status =
            ["--no-optional-locks", "status", "--porcelain=v2", "--no-renames", "--untracked-files=all"];
        let file = |line: &str| {
            let fields: Vec<&str> = line.split(' ').collect();
            let path = *fields.last().unwrap();
            // A file that was deleted has no text.
            let text = std::fs::read_to_string(self.checkout.path(path)).ok();
            (path.to_owned(), UncommittedFile { text, staged_blob: fields.get(7).map(|id| (*id).to_owned()) })
        };
        self.checkout.git(&status).lines().map(file).filter(|(path, _)| path != BOARD).collect()
    }
}

fn write_project(checkout: &TestProject, tasks: &[Task], settings: &str) {
    let section = |task: &Task| {
        let dependency = task.dependency.map(|other| format!("- Depends on: {}\n", tasks[other].id));
        let (id, owner, dependency) = (&task.id, task.owner, dependency.unwrap_or_default());
        format!("\n### {id} Task\n- Owner: {owner}\n- Status: ready\n{dependency}")
    };
    let sections: String = tasks.iter().map(section).collect();
    let long_task = format!("### T99 Long task\n- Owner: {HAND}\n- Status: ready\n");
    checkout.write(BOARD, &format!("# Tasks\n\nPROJECT_STATUS:\n{sections}\n{long_task}"));
    checkout.write("agent.sh", &format!("RUNS='{}'\n{AGENT}", checkout.home.join("runs").display()));
    let roles = format!(
        "roles:\n- {{name: {HAND}, owns: [src/]}}\n- {{name: {SCRIPT}, owns: [src/], command: [sh, agent.sh]}}\n"
    );
    checkout.write("helmroom.yaml", &format!("sandbox: none\nmax_parallel: 1\n{settings}{roles}"));
    for name in ["a", "b", "c", "d", "e"] {
        checkout.write(&format!("src/{name}.txt"), &lines_of(name, 30));
    }
    checkout.commit_all("Start");
}

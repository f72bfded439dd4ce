//! A seeded mix of helmroom writers, agents that edit and commit by hand, kills and stops, all at
//! once in one checkout. The seed fixes what each does; the system decides how they interleave.

use std::fs;
use std::io::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{assert_intact, is_thorough, team};
use crate::harness::{BOARD, CommandResult, PROGRAM, TestProject, column};

const STEPS: u32 = 10;
/// The PM decides the first `STEPS` tasks. An agent forges approvals of these later ones.
const FORGED: [u32; 2] = [20, 21];

struct Actor<'a> {
    team: &'a TestProject,
    rng: TestRng,
}

impl Actor<'_> {
    fn random_below(&mut self, limit: u32) -> u32 {
        self.rng.next_u32() % limit
    }

    /// Runs a command and returns whether it succeeded. One in three is killed as it changes a file.
    fn run(&mut self, command: &[&str]) -> bool {
        let call = ["/^rename", "/^unlink", "/^link", "fdatasync"][self.random_below(4) as usize];
        let kill = format!("inject={call}:signal=KILL:when={}", 1 + self.random_below(4));
        let ran: CommandResult = match self.random_below(3) {
            0 => {
                let traced = [&["-o", "/dev/null", "-e", &kill, PROGRAM], command].concat();
                self.team.command("strace", &traced).output().expect("strace is installed").into()
            }
            _ => self.team.run(command),
        };
        println!("{command:?}: {ran:?}");
        assert!(matches!(ran.code, None | Some(0 | 4)));
        ran.code == Some(0)
    }

    /// Approves tasks, and returns those whose approval was acknowledged.
    fn decide(mut self) -> Vec<String> {
        let tasks = (0..STEPS).map(|step| format!("T{}", 500 + step));
        tasks.filter(|task| self.run(&["--as", "pm", "approve", task])).collect()
    }

    /// Adds notes, and returns those that were acknowledged.
    fn take_notes(mut self) -> Vec<String> {
        let notes = (0..STEPS).map(|step| format!("noted-{step}."));
        notes.filter(|note| self.run(&["--as", "api", "note", "T201", "-m", note])).collect()
    }

    fn stop_and_resume(mut self) {
        for _ in 0..STEPS / 4 {
            self.run(&["stop"]);
            self.run(&["--as", "pm", "resume"]);
            self.run(&["status"]);
        }
    }

    /// Appends lines to a file and returns them. Its commits may fail, as they do when another git is running.
    fn work_by_hand(mut self, file: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for step in 0..STEPS {
            let line = format!("By hand in {file}, step {step}.");
            let open = || fs::File::options().append(true).open(self.team.path(file)).unwrap();
            // A write to a file that was replaced after it was opened is lost, with any editor.
            while !self.team.read(file).contains(&line) {
                open().write_all(format!("\n{line}\n").as_bytes()).unwrap();
            }
            lines.push(line);
            match self.random_below(3) {
                0 => self.team.try_git(&["commit", "--quiet", "-am", "All my work"]),
                1 => self.team.try_git(&["commit", "--quiet", "-m", "My file", "--", file]),
                _ => self.team.try_git(&["add", "--", file]),
            };
            self.team.run(&["list"]).succeeds().prints("T1020");
        }
        lines
    }
}

fn team_with_many_submissions(has_hook: bool) -> TestProject {
    let team = team();
    let task = |number| format!("\n### T{} Page\n- Owner: web\n- Status: submitted\n", 500 + number);
    let tasks: String = (0..STEPS).chain(FORGED).map(task).collect();
    team.commit_file(BOARD, &format!("{}{tasks}\n## Notes\n", team.read(BOARD)), "More tasks");
    team.pm(&["patrol", "--accept"]);
    if has_hook {
        team.hook("pre-commit", "true");
    }
    team
}

fn run_with_seed(seed: u8) {
    println!("seed {seed}");
    let team = &team_with_many_submissions(seed % 2 == 1);
    let forged = FORGED.map(|number| format!("T{}", 500 + number));
    team.edit_after(BOARD, &forged[0], "submitted", "approved");
    team.commit_all(&format!("Page\n\nHelmroom-Task: {}\nHelmroom-Role: pm", forged[0]));
    team.edit_after(BOARD, &forged[1], "submitted", "approved");
    let actor = |nth: u8| {
        let seed: Vec<u8> = [seed, nth].repeat(16);
        Actor { team, rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed) }
    };
    let (approved, notes, lines, code) = std::thread::scope(|scope| {
        let approved = scope.spawn(|| actor(0).decide());
        let notes = scope.spawn(|| actor(1).take_notes());
        let lines = scope.spawn(|| actor(2).work_by_hand(BOARD));
        let code = scope.spawn(|| actor(3).work_by_hand("apps/api/loans.py"));
        actor(4).stop_and_resume();
        (approved.join().unwrap(), notes.join().unwrap(), lines.join().unwrap(), code.join().unwrap())
    });
    team.pm(&["resume"]);
    team.pm(&["set", "T1020", "ready"]).omits("not committed");

    let (board, subjects) = (team.git(&["show", &format!("HEAD:{BOARD}")]), team.subjects());
    for note in &notes {
        assert_eq!(board.matches(note).count(), 1, "{note} in {board}");
    }
    for line in &lines {
        assert!(board.contains(line), "{line} in {board}");
    }
    assert!(code.iter().all(|line| team.read("apps/api/loans.py").contains(line)));
    assert!(!approved.is_empty());
    for task in team.json(&["list"])["tasks"].as_array().unwrap() {
        let id = task["id"].as_str().unwrap().to_owned();
        let is_decided = task["state"] == "approved" && task["verified"] == true;
        assert!(is_decided || !approved.contains(&id), "{task}");
        let commits = subjects.iter().filter(|subject| subject.starts_with(&format!("Approve {id}:")));
        assert_eq!(commits.count(), usize::from(is_decided), "{task} {subjects:#?}");
    }
    assert_eq!(column(&team.json(&["patrol"])["findings"], "task"), forged);
    for commit in team.git(&["log", "--format=%H", "--grep=^Helmroom-Action: approve"]).lines() {
        // The commit is empty if a commit by hand had already included the change.
        let lines = team.changed_lines(commit);
        assert!(lines.is_empty() || lines == super::APPROVAL, "{lines:?}");
    }
    assert_eq!(team.git(&["status", "--porcelain", "--", ":!apps"]), "");
    assert_intact(team);
}

#[test]
fn no_decision_is_lost_or_forged_and_the_repository_stays_intact() {
    let seeds = if is_thorough() { 30 } else { 2 };
    for seed in 0..seeds {
        run_with_seed(seed);
    }
}

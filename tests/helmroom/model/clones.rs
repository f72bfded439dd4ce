//! A seeded model of two clones that trust each other. They decide, take notes, stop and sync at random, and
//! then have to agree. `HELMROOM_CLONES_MODEL=SEEDSxSTEPS` selects the episodes.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::parse_episodes;
use super::random::Random;
use crate::harness::{TestProject, column};
use crate::running::{BOARD, ScriptedTeam, WORK, role};
use crate::syncing::Clones;

const QUICK: &str = "1-2x40";
const THOROUGH: &str = "1-12x60";
/// The agent works on these tasks, on the desktop.
const TASKS: [&str; 3] = ["T1", "T2", "T3"];
const DESKTOP: usize = 0;

type Step = fn(&mut Episode, usize);

const STEPS: [(usize, Step); 9] = [
    (9, Episode::sync),
    (5, Episode::hand_in),
    (5, Episode::approve),
    (2, Episode::reject),
    (1, Episode::set_state),
    (3, Episode::merge),
    (2, Episode::note),
    (2, Episode::add),
    (2, Episode::stop_or_resume),
];

struct Episode {
    clones: Clones,
    random: Random,
    log: Vec<String>,
    /// Each of these words was written to the board by a note or a new task.
    written: Vec<String>,
    /// Counts the approvals of each version of a task's work that have not been undone.
    approvals: BTreeMap<String, usize>,
    /// These are the numbers of the stops that each clone has heard of, and last those on the remote.
    known_stops: [BTreeSet<usize>; 3],
    standing_stops: BTreeSet<usize>,
}

fn work_file(task: &str) -> String {
    format!("web/{task}.txt")
}

impl Episode {
    fn new(seed: u64) -> Self {
        let team = ScriptedTeam::of(&["T1 web", "T2 web", "T3 web"], "remote: origin", &[role("web", WORK)]);
        Self {
            clones: Clones::of(team),
            random: Random::new(seed),
            log: Vec::new(),
            written: Vec::new(),
            approvals: BTreeMap::new(),
            known_stops: Default::default(),
            standing_stops: BTreeSet::new(),
        }
    }

    fn clone_at(&self, at: usize) -> &TestProject {
        if at == DESKTOP { &self.clones.desktop } else { &self.clones.laptop }
    }

    /// Returns whether the command was carried out. The rules may refuse it.
    fn run(&mut self, at: usize, role: &str, command: &[&str]) -> bool {
        let ran = self.clone_at(at).run_as(role, command);
        let said = [ran.stdout.trim(), ran.stderr.trim()].concat();
        self.log.push(format!("{} {command:?}: {said}", ["desktop", "laptop"][at]));
        assert!(matches!(ran.code, Some(0 | 1 | 3 | 4)), "{ran:?}");
        ran.code == Some(0)
    }

    fn task_in(&mut self, at: usize, states: &[&str]) -> Option<String> {
        let tasks = &self.clone_at(at).json(&["list"])["tasks"];
        let fits = |(id, state): &(String, String)| TASKS.contains(&&**id) && states.contains(&&**state);
        let ids = column(tasks, "id").into_iter().zip(column(tasks, "state")).filter(fits);
        self.random.pick(&ids.map(|(id, _)| id).collect::<Vec<_>>())
    }

    fn new_word(&self) -> String {
        format!("word{}x", self.log.len())
    }

    fn sync(&mut self, at: usize) {
        assert!(self.run(at, "pm", &["sync"]));
        let known = &self.known_stops[at] | &self.known_stops[2];
        (self.known_stops[at], self.known_stops[2]) = (known.clone(), known);
        assert_eq!(self.clone_at(at).alerts(), [""; 0]);
    }

    fn hand_in(&mut self, _: usize) {
        let Some(task) = self.task_in(DESKTOP, &["ready", "rejected"]) else { return };
        if !self.run(DESKTOP, "web", &["claim", &task]) {
            return;
        }
        let (desktop, branch) = (self.clone_at(DESKTOP), format!("task/{task}"));
        if desktop.try_git(&["switch", "--quiet", &branch]).code != Some(0) {
            desktop.git(&["switch", "--quiet", "--create", &branch]);
        }
        desktop.commit_file(&work_file(&task), &self.new_word(), &format!("{task}: work"));
        desktop.git(&["switch", "--quiet", "main"]);
        assert!(self.run(DESKTOP, "web", &["submit", &task, "-m", "Done"]));
    }

    fn approve(&mut self, at: usize) {
        let Some(task) = self.task_in(at, &["submitted"]) else { return };
        if !self.run(at, "pm", &["approve", &task]) {
            return;
        }
        let shown = self.clone_at(at).json(&["show", &task]);
        let last = shown["commits"].as_array().unwrap().last().unwrap().as_str().unwrap();
        let version = self.clone_at(at).git(&["show", &format!("{last}:{}", work_file(&task))]);
        let (is_undoing, is_published) = (self.random.one_in(4), self.random.one_in(2));
        if is_published {
            self.sync(at);
        }
        // The other clone may merge a published approval for as long as it has not heard of the undo.
        let is_undone = is_undoing && self.run(at, "pm", &["undo"]) && !is_published;
        *self.approvals.entry(version).or_default() += usize::from(!is_undone);
    }

    fn reject(&mut self, at: usize) {
        if let Some(task) = self.task_in(at, &["submitted", "approved"]) {
            self.write(at, &["reject", &task, "-m"]);
        }
    }

    fn set_state(&mut self, at: usize) {
        if let Some(task) = self.task_in(at, &["ready", "submitted"]) {
            self.run(at, "pm", &["set", &task, "cancelled"]);
        } else if let Some(task) = self.task_in(at, &["cancelled"]) {
            self.run(at, "pm", &["set", &task, "ready"]);
        }
    }

    fn merge(&mut self, at: usize) {
        let before = TASKS.map(|task| self.merged_version(at, task));
        self.run(at, "pm", &["merge"]);
        for (task, before) in TASKS.into_iter().zip(before) {
            if let Some(version) = self.merged_version(at, task).filter(|now| before.as_ref() != Some(now)) {
                assert!(self.approvals.get(&version) > Some(&0), "{task} was merged as {version} unapproved");
            }
        }
    }

    fn merged_version(&self, at: usize, task: &str) -> Option<String> {
        std::fs::read_to_string(self.clone_at(at).path(&work_file(task))).ok()
    }

    /// Runs a command of the PM's that ends in a new word.
    fn write(&mut self, at: usize, command: &[&str]) {
        let word = self.new_word();
        if self.run(at, "pm", &[command, &[&word]].concat()) {
            self.written.push(word);
        }
    }

    fn note(&mut self, at: usize) {
        let ids = column(&self.clone_at(at).json(&["list"])["tasks"], "id");
        let task = self.random.pick(&ids).unwrap();
        self.write(at, &["note", &task, "-m"]);
    }

    fn add(&mut self, at: usize) {
        self.write(at, &["add"]);
    }

    fn stop_or_resume(&mut self, at: usize) {
        if self.known_stops[at].is_disjoint(&self.standing_stops) || self.random.one_in(4) {
            self.known_stops[at].insert(self.log.len());
            self.standing_stops.insert(self.log.len());
            assert!(self.run(at, "pm", &["stop"]));
            if !self.random.one_in(2) {
                return;
            }
            self.sync(at);
        }
        self.standing_stops = &self.standing_stops - &self.known_stops[at];
        assert!(self.run(at, "pm", &["resume"]));
    }

    fn check_that_the_clones_agree(&mut self) {
        for at in [0, 1, 0] {
            self.sync(at);
        }
        let [desktop, laptop] = [0, 1].map(|at| self.clone_at(at));
        assert_eq!((desktop.head(), desktop.status()), (laptop.head(), laptop.status()));
        let board = desktop.read(BOARD);
        for word in &self.written {
            assert_eq!(board.matches(word).count(), 1, "{word} in\n{board}");
        }
        for clone in [desktop, laptop] {
            let is_stopped = clone.run_as("web", &["next"]).code == Some(4);
            assert_eq!(is_stopped, !self.standing_stops.is_empty());
            clone.run(&["log", "-n", "500"]).omits("unconfirmed");
        }
        let [here, there] = [desktop, laptop].map(|clone| {
            let mut kinds = column(&clone.json(&["inbox"])["items"], "kind");
            kinds.retain(|kind| kind == "clash" || kind == "merge");
            kinds
        });
        assert_eq!(here, there);
    }
}

/// Returns whether the promises held. If not, it prints the steps so far.
fn run_episode(seed: u64, steps: usize) -> bool {
    let mut episode = Episode::new(seed);
    let held = catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..steps {
            let ((_, step), at) =
                (episode.random.weighted(&STEPS, |(weight, _)| weight), episode.random.below(2));
            step(&mut episode, at);
        }
        episode.check_that_the_clones_agree();
    }));
    if held.is_err() {
        println!("Seed {seed} failed after:\n{}\n", episode.log.join("\n"));
    }
    held.is_ok()
}

#[test]
fn two_clones_agree_with_no_lost_words_no_alert_and_no_unapproved_merge() {
    let default = if std::env::var_os("HELMROOM_THOROUGH").is_some() { THOROUGH } else { QUICK };
    let chosen = std::env::var("HELMROOM_CLONES_MODEL").unwrap_or_else(|_| default.to_owned());
    let (seeds, steps) = parse_episodes(&chosen).expect("HELMROOM_CLONES_MODEL is such as 7x40 or 1-12x60");
    let failed: Vec<u64> = seeds.filter(|seed| !run_episode(*seed, steps)).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

//! What an agent is handed when its turn ends.

use serde_json::json;

use super::{Agent, PROGRAMS};
use crate::harness::{BOARD, TestProject};

impl Agent<'_> {
    #[track_caller]
    fn is_handed_once(&self, words: &str) {
        let handed = self.end_turn();
        assert!(handed.contains(words), "{words:?} is not in {handed:?}");
        assert_eq!(self.end_turn(), "");
    }
}

#[test]
fn a_task_an_answer_a_message_and_a_rejection_are_each_handed_over_once() {
    for program in PROGRAMS {
        let project = TestProject::team();
        let agent = Agent::new(&project, program, "web");
        agent.is_handed_once("Your next task is T202");
        project.run_as("web", &["claim", "T202"]).succeeds();
        project.run_as("web", &["note", "T202", "-m", "Half way"]).succeeds();
        project.run_as("web", &["ask", "T202", "-m", "By mail?"]).succeeds();
        assert_eq!(agent.end_turn(), "");
        project.pm(&["answer", "T202", "-m", "By post"]);
        agent.is_handed_once("An answer on T202: By post");
        project.pm(&["tell", "web", "Mind the \u{1b}[2J stamps"]);
        agent.is_handed_once("Mind the ␛[2J stamps");
        for reason in ["Too late", "Too early"] {
            project.run_as("web", &["submit", "T202"]).succeeds();
            project.pm(&["reject", "T202", "-m", reason]);
            agent.is_handed_once(reason);
            project.run_as("web", &["claim", "T202"]).succeeds();
            assert_eq!(agent.end_turn(), "");
        }
    }
}

#[test]
fn a_lead_is_handed_a_submission_and_its_owner_what_the_lead_sends_back() {
    let project = TestProject::team();
    let (api, lead) = (Agent::new(&project, "codex", "api"), Agent::new(&project, "claude", "lead"));
    api.is_handed_once("T201");
    project.edit_after(BOARD, "### T201", "ready", "submitted");
    lead.is_handed_once("T201 (Lending API) waits for your check");
    project.run_as("lead", &["set", "T201", "in_progress", "-m", "No test"]).succeeds();
    api.is_handed_once("No test");
}

#[test]
fn nothing_is_handed_over_during_a_stop_and_work_goes_on_after_it() {
    let project = TestProject::team();
    let agent = Agent::new(&project, "claude", "api");
    project.run_as("api", &["claim", "T201"]).succeeds();
    agent.is_handed_once("Go on with T201");
    project.pm(&["tell", "api", "Take care"]);
    project.pm(&["stop"]);
    assert_eq!(agent.end_turn(), "");
    project.pm(&["resume"]);
    let handed = agent.end_turn();
    assert!(handed.contains("Take care") && handed.contains("Go on with T201"), "{handed}");
}

#[test]
fn a_turn_ends_before_its_program_would_drop_a_handover() {
    let project = TestProject::team();
    let agent = Agent::new(&project, "qwen", "api");
    let goes_on = |number: &usize| {
        project.pm(&["tell", "api", &format!("Message {number}")]);
        !agent.send("Stop", json!({"stop_hook_active": *number > 0})).is_null()
    };
    let count = (0..8).take_while(goes_on).count();
    assert!((2..8).contains(&count));
    agent.is_handed_once(&format!("Message {count}"));
}

//! Control characters in anyone's text reach no file, and line breaks and tabs stay.

use serde_json::json;

use super::{board_of_shape, failing_verdict, finding, planned_task, send_report, team_with_duties};
use crate::harness::{BOARD, SHAPES, TestProject};

const RAW: &str = "a\x1b[2Jb\x07c\x7fd\u{9b}e\u{202e}f";
const STORED: &str = "a␛[2Jb␇c<U+007F>d<U+009B>e<U+202E>f";

#[track_caller]
fn assert_nothing_raw(project: &TestProject) {
    let history = project.git(&["log", "--patch", "--text"]);
    assert!(!history.contains(['\0', '\x1b', '\x07', '\x7f', '\u{9b}', '\u{202e}']), "{history}");
    assert_eq!((project.status(), project.alerts()), (String::new(), vec![]));
}

#[test]
fn entries_titles_criteria_verdicts_and_documents_are_stored_without_control_characters() {
    let team = team_with_duties();
    team.pm(&["add", RAW, "--criteria", RAW]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    for command in ["note", "ask"] {
        team.run_as("api", &[command, "T201", "-m", RAW]).succeeds();
    }
    team.pm(&["answer", "T201", "-m", &format!("one\ttwo\r\nthree {RAW}")]);
    team.run_as("api", &["submit", "T201", "-m", RAW]).succeeds();
    team.pm(&["reject", "T201", "-m", RAW]);
    send_report(&team, "qa", &["verdict", "T102"], &failing_verdict(&[finding(&format!("\0{RAW}"))]))
        .succeeds();
    let task = planned_task("a", "api", json!({"title": format!("Plan {RAW}"), "context": ["spec/a.md"]}));
    let plan = json!({"summary": RAW, "documents": [{"path": "spec/a.md", "text": format!("\t{RAW}\nend")}], "tasks": [task]});
    send_report(&team, "planner", &["propose"], &plan).succeeds();
    assert_nothing_raw(&team);
    assert_eq!(team.read("spec/a.md"), format!("\t{STORED}\nend\n"));
    assert_eq!(team.read(BOARD).matches(STORED).count(), 9);
    assert!(team.read(BOARD).contains("one\ttwo\n"));
}

#[test]
fn every_shape_of_board_stores_them_as_symbols() {
    for shape in SHAPES {
        let board = board_of_shape(shape);
        let added = board.pm(&["--json", "add", RAW]).json();
        board.pm(&["note", added["id"].as_str().unwrap(), "-m", RAW]);
        assert_eq!(board.task(added["id"].as_str().unwrap())["title"], STORED, "{shape}");
        assert_nothing_raw(&board);
    }
}

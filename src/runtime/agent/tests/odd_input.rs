//! Output that no program should print, and session files that an agent has tampered with.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

#[test]
fn an_unknown_event_is_kept_and_is_no_failure() {
    for program in vendors() {
        let mut run = Run::of(program);
        run.feed("{\"type\":\"novel\"}\n{cut off\n[1]");
        assert_eq!(run.event_lines(), [r#"unknown {"type":"novel"}"#, "output {cut off", "output [1]"]);
        assert_eq!(run.finish(0), None);
    }
}

#[test]
fn an_event_cut_off_anywhere_or_nested_without_end_is_only_output() {
    let event = r#"{"type":"result","usage":{"output_tokens":7},"result":"完成\u0021"}"#;
    let cut = event.char_indices().skip(1).map(|(at, _)| event[..at].to_owned());
    for line in cut.chain(["[".repeat(100_000), r#"{"type":"#.repeat(100_000)]) {
        for program in programs() {
            let event_lines = Run::of(program).feed(&line).event_lines();
            assert!(event_lines.len() == 1 && event_lines[0].starts_with("output "), "{event_lines:?}");
        }
    }
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let event_lines = Run::of(CLAUDE).feed(&format!("start{}end", "中".repeat(100_000))).event_lines();
    assert!(
        event_lines[0].starts_with("output start中")
            && event_lines[0].ends_with("中end")
            && event_lines[0].len() < 2100
    );
}

#[test]
fn a_session_file_may_be_a_pipe_or_have_an_endless_line() {
    let (folder, day) = (TempDir::new().unwrap(), ".codex/sessions/2026/12/25");
    let mut run = Run::start(assignment(CODEX, &folder));
    let record =
        json!({"type": "token_usage_record", "payload": {"session_id": "s", "usage": {"output_tokens": 7}}});
    write(&folder, &format!("{day}/long.jsonl"), &format!("{}\n{record}\n", "x".repeat(9 << 20)));
    let pipe = folder.path().join("home").join(day).join("pipe.jsonl");
    assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());
    assert_eq!(
        run.feed_json(json!({"type": "thread.started", "thread_id": "s"})).poll().poll().tokens(),
        [0, 7, 0]
    );
}

/// Puts `odd` in place of the values that `picks` lead to.
fn corrupt(value: &mut Value, picks: &[Index], odd: &Value) {
    let mut children: Vec<_> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    match picks.split_first() {
        Some((pick, rest)) if !children.is_empty() => {
            corrupt(pick.get_mut::<&mut Value>(&mut children), rest, odd)
        }
        _ => value.clone_from(odd),
    }
}

#[test]
fn corrupted_transcripts_give_only_small_events_that_can_be_stored() {
    let folder = TempDir::new().unwrap();
    let recorded = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/transcripts")).unwrap();
    let mut names: Vec<String> =
        recorded.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let own = r#"{"type":"usage","input":1,"cost":1}
        {"type":"fault","kind":"login","message":"m"}
        {"type":"tool","name":"n","summary":"s"}"#;
    let texts: Vec<_> =
        names.iter().map(|name| (program_of(name), transcript(name.trim_end_matches(".jsonl")))).collect();
    let texts = [texts, vec![(AgentProgram::Command(vec!["./agent".into()]), own.to_owned())]].concat();
    let odd =
        json!([null, true, -1, u64::MAX, 1e308, "", "\u{0}é", "界".repeat(20_000), [], [[1]], {"text": 1}]);
    let damage = (
        any::<Index>(),
        prop::collection::vec(any::<Index>(), 0..6),
        select(odd.as_array().unwrap().clone()),
    );
    let cases = (0..texts.len(), prop::collection::vec(damage, 1..40));
    let count = std::env::var("PROPTEST_CASES").map_or(200, |count| count.parse().unwrap());
    let config =
        Config { cases: count, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&cases, |(which, damages)| {
        let (program, text) = &texts[which];
        let twice = text.lines().chain(text.lines());
        let mut events: Vec<Value> = twice.map(|line| serde_json::from_str(line).unwrap()).collect();
        for (line, picks, odd) in &damages {
            corrupt(line.get_mut(&mut events), picks, odd);
        }
        let mut run = Run::start(assignment(program.clone(), &folder));
        for line in events.iter().map(Value::to_string) {
            run.feed(&line).tell("Go on.");
        }
        run.poll().finish(1);
        for event in run.events() {
            let stored = serde_json::to_string(event).unwrap();
            prop_assert!(
                stored.len() < 20_000 && serde_json::from_str::<AgentEvent>(&stored).is_ok(),
                "{stored}"
            );
        }
        Ok(())
    });
    outcome.unwrap();
}

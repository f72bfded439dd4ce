//! Which of the tasks that a program reports as stopped leave its work unfinished.

use super::*;

fn started(id: &str, kind: &str) -> Value {
    json!({"type": "system", "subtype": "task_started", "task_id": id, "task_type": kind, "description": format!("Do {id}")})
}

fn ended(id: &str, status: &str) -> Value {
    json!({"type": "system", "subtype": "task_notification", "task_id": id, "status": status})
}

#[test]
fn claude_names_the_subagents_that_were_stopped_at_their_work() {
    let mut run = Run::of(CLAUDE);
    assert!(run.feed(&transcript("claude-subagent")).adapter.stopped_subagents().is_empty());

    for id in ["cut", "killed", "resumed", "unwanted"] {
        run.feed_json(started(id, "local_agent"));
    }
    let call = json!({"type": "tool_use", "id": "1", "name": "TaskStop", "input": {"task_id": "unwanted"}});
    run.feed_json(json!({"type": "assistant", "message": {"content": [call]}}));
    run.feed_json(started("server", "local_bash"));
    for id in ["cut", "resumed", "unwanted", "server", "unannounced"] {
        run.feed_json(ended(id, "stopped"));
    }
    run.feed_json(ended("resumed", "completed"));
    run.feed_json(json!({"type": "system", "subtype": "task_updated", "task_id": "killed", "patch": {"status": "killed"}}));
    assert_eq!(run.adapter.stopped_subagents(), ["Do cut", "Do killed", "unannounced"]);
}

#[test]
fn qwen_names_a_cancelled_subagent_and_no_monitor() {
    let system = |subtype: &str, data: Value| json!({"type": "system", "subtype": subtype, "data": data});
    let mut run = Run::of(QWEN);
    run.feed_json(system(
        "task_started",
        json!({"task_id": "a", "description": "Test", "subagent_type": "general"}),
    ));
    run.feed_json(system("task_started", json!({"task_id": "m", "description": "Watch the log"})));
    for id in ["a", "m", "shell"] {
        run.feed_json(system("task_notification", json!({"task_id": id, "status": "cancelled"})));
    }
    assert_eq!(run.adapter.stopped_subagents(), ["Test"]);
}

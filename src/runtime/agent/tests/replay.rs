//! What the real programs printed while they talked to a scripted model.

use super::*;

fn replay(name: &str) -> Run {
    let mut run = Run::of(program_of(name));
    run.feed(&transcript(name)).poll();
    run
}

#[test]
fn five_programs_tell_the_same_work_and_the_same_tokens() {
    for (name, session, shell, cost) in [
        ("claude-success", "3866cfaa-e596-457a-ae53-2b0b95f52e09", "Bash", Some(30_360)),
        ("codex-success", "01a2ae28-7fcf-7371-b32c-f0b2f64f462c", "shell", None),
        ("qwen-success", "a28ed27e-96a3-4e3c-aaaa-493dcefa68da", "run_shell_command", None),
        ("gemini-success", "e3de7f71-a65f-42d8-8fbd-0d3f40638741", "run_shell_command", None),
        ("opencode-success", "ses_d51d6e9a6ffeZShf4KckOJkT1V", "bash", Some(9_000)),
    ] {
        let mut run = replay(name);
        let event_lines = [
            &format!("session {session}"),
            "text I will add the file.",
            &format!("{shell}: echo hello > hello.txt; sleep 2"),
            "ok",
            &format!("{shell}: git add hello.txt && git commit -qm \"Add hello\" && git log --oneline -1"),
            "ok",
            "text Done.",
        ];
        assert_eq!(run.event_lines(), event_lines, "{name}");
        assert_eq!(run.tokens(), [6000, 300, 1800], "{name}");
        assert_eq!(run.usage().cost.map(|dollars| (dollars * 1e6).round() as u64), cost, "{name}");
        assert_eq!(run.steps.iter().filter(|step| **step == Step::CloseInput).count(), 1, "{name}");
        assert_eq!(run.finish(0), None, "{name}");
    }
}

#[test]
fn failures_are_told_apart_and_keep_their_tokens() {
    for (name, exit_code, kind, tokens) in [
        ("claude-failure-401", 1, FaultKind::Login, [100, 20, 0]),
        ("claude-failure-overflow", 1, FaultKind::ContextFull, [100, 20, 0]),
        ("claude-failure-budget", 1, FaultKind::Other, [3000, 150, 900]),
        ("codex-failure-401", 1, FaultKind::Login, [0, 0, 0]),
        ("codex-failure-overflow", 1, FaultKind::ContextFull, [0, 0, 0]),
        ("qwen-failure-401", 1, FaultKind::Login, [100, 20, 0]),
        ("gemini-failure-401", 145, FaultKind::Login, [100, 20, 0]),
        ("opencode-failure-401", 1, FaultKind::Login, [100, 20, 0]),
    ] {
        let mut run = replay(name);
        assert_eq!(run.tokens(), tokens, "{name}");
        assert_eq!([run.finish(exit_code), run.finish(0)], [Some(kind); 2], "{name}");
        let announced = run.event_lines().iter().filter(|line| line.starts_with("fault")).count();
        assert_eq!(announced, usize::from(kind != FaultKind::Other), "{name}");
    }
}

#[test]
fn a_bad_login_is_announced_at_the_third_retry() {
    for name in ["claude-failure-401", "codex-failure-401"] {
        let event_lines = replay(name).event_lines();
        let before = event_lines.iter().take_while(|line| *line != "fault Login");
        assert_eq!(before.filter(|line| line.starts_with("output")).count(), 3, "{name}");
    }
}

#[test]
fn sub_agents_are_counted_once() {
    assert_eq!(replay("claude-subagent").tokens(), [14_200, 740, 4200]);
    assert_eq!(replay("qwen-subagent").tokens(), [14_200, 740, 4200]);
}

#[test]
fn tokens_are_known_before_the_run_ends() {
    for name in ["claude-success", "qwen-success", "opencode-success"] {
        let text = transcript(name);
        let lines: Vec<_> = text.lines().filter(|line| !line.contains(r#""type":"result""#)).collect();
        assert_eq!(Run::of(program_of(name)).feed(&lines.join("\n")).tokens(), [6000, 300, 1800], "{name}");
    }
}

#[test]
fn a_denied_command_is_a_failed_call_and_no_fault() {
    let mut run = replay("claude-permission-denied");
    assert_eq!(run.event_lines()[2], "failed");
    assert_eq!(run.finish(0), None);
}

#[test]
fn codex_tells_its_edits_and_mcp_calls() {
    assert_eq!(
        replay("codex-file-change").event_lines()[1..],
        ["edit: hello.txt", "changed hello.txt", "text bye"]
    );
    let run = replay("codex-mcp");
    assert_eq!(run.event_lines()[1], "mcp__room__ping: ");
    assert!(
        run.events()
            .any(|event| *event == AgentEvent::ToolResult { is_error: false, text: "pong-from-mcp".into() })
    );
}

const THREAD: &str = "01a2ae2b-0556-7530-9a6b-ee5fe4655405";

fn codex_start() -> String {
    format!(r#"{{"type":"thread.started","thread_id":"{THREAD}"}}"#)
}

#[test]
fn codex_is_counted_live_from_its_own_and_its_sub_agents_rollouts() {
    let (folder, rollout) = (TempDir::new().unwrap(), transcript("codex-rollout-usage-lines"));
    let mut run = Run::start(assignment(CODEX, &folder));
    let own = format!(".codex/sessions/2026/12/25/rollout-1-{THREAD}.jsonl");
    let (first, rest) = rollout.split_at(rollout.find('\n').unwrap() + 1000);
    write(&folder, &own, first);
    assert_eq!(run.feed(&codex_start()).poll().tokens(), [1000, 50, 300]);

    write(&folder, &own, rest);
    write(&folder, ".codex/sessions/2026/12/26/rollout-2-sub-agent.jsonl", first);
    write(&folder, ".codex/sessions/2026/12/26/rollout-3-stranger.jsonl", &rollout.replace(THREAD, "other"));
    run.poll().feed(transcript("codex-success").lines().last().unwrap()).poll();
    assert_eq!(run.tokens(), [7100, 370, 2100]);
}

#[test]
fn qwen_is_counted_with_its_sub_agents() {
    const SESSION: &str = "b758dd4f-9d2c-4ee1-9947-83e898a130e6";
    let (folder, chat) = (TempDir::new().unwrap(), format!(".qwen/projects/-repo/chats/{SESSION}.jsonl"));
    let mut run = Run::start(assignment(QWEN, &folder));
    run.feed(&transcript("qwen-subagent"));
    write(&folder, &chat, &transcript("qwen-chatlog-usage-lines"));
    assert_eq!(run.poll().poll().tokens(), [14_200, 740, 4200]);
}

#[test]
fn gemini_is_counted_live_from_a_chat_file_that_repeats_itself() {
    const SESSION: &str = "e3de7f71-a65f-42d8-8fbd-0d3f40638741";
    let (folder, chat) = (TempDir::new().unwrap(), transcript("gemini-chat-usage-lines"));
    let (lines, file) =
        (Vec::from_iter(chat.split_inclusive('\n')), ".gemini/tmp/repo/chats/session-1-e3de7f71.jsonl");
    let start = json!({"type": "init", "session_id": SESSION});
    let mut run = Run::start(assignment(GEMINI, &folder));
    write(&folder, file, &lines[..10].concat());
    write(&folder, ".gemini/tmp/repo/chats/session-1-stranger.jsonl", &chat);
    assert_eq!(run.feed_json(start).poll().tokens(), [4000, 200, 1200]);
    write(&folder, file, &lines[10..].concat());
    assert_eq!(run.poll().tokens(), [6000, 300, 1800]);
    run.feed_json(
        json!({"type": "result", "stats": {"input_tokens": 7800, "cached": 1800, "output_tokens": 300}}),
    );
    assert_eq!(run.tokens(), [6000, 300, 1800]);
}

fn resumed(program: AgentProgram, folder: &TempDir, id: &str, usage: Usage) -> Run {
    let resumed = Some(EarlierSession { id: id.to_owned(), usage });
    Run::start(Assignment { resumed, ..assignment(program, folder) })
}

#[test]
fn a_resumed_codex_is_counted_from_where_its_old_rollout_ended() {
    let (folder, rollout) = (TempDir::new().unwrap(), transcript("codex-rollout-usage-lines"));
    let own = format!(".codex/sessions/2026/11/01/rollout-1-{THREAD}.jsonl");
    write(&folder, &own, &rollout);
    for day in ["24", "25"] {
        write(&folder, &format!(".codex/sessions/2026/12/{day}/rollout-2-stranger.jsonl"), "");
    }
    // The journal has less than the file, as after a takeover.
    let mut run = resumed(CODEX, &folder, THREAD, Usage { input: 10, ..Usage::default() });
    assert_eq!(run.feed(&codex_start()).poll().tokens(), [0, 0, 0]);
    write(&folder, &own, &rollout[..=rollout.find('\n').unwrap()]);
    assert_eq!(run.poll().tokens(), [1000, 50, 300]);
    run.feed(transcript("codex-success").lines().last().unwrap());
    assert_eq!(run.tokens(), [1000, 50, 300]);
}

#[test]
fn a_resumed_qwen_and_gemini_count_only_the_calls_that_are_new_in_their_chat_files() {
    const QWENS: &str = "b758dd4f-9d2c-4ee1-9947-83e898a130e6";
    let (folder, chat) = (TempDir::new().unwrap(), format!(".qwen/projects/-repo/chats/{QWENS}.jsonl"));
    write(&folder, &chat, &transcript("qwen-chatlog-usage-lines"));
    let mut run = resumed(QWEN, &folder, QWENS, Usage::default());
    run.feed_json(json!({"type": "system", "subtype": "init", "session_id": QWENS}));
    assert_eq!(run.poll().tokens(), [0, 0, 0]);
    write(&folder, &chat, &transcript("qwen-chatlog-usage-lines"));
    assert_eq!(run.poll().tokens(), [14_200, 740, 4200]);

    const GEMINIS: &str = "e3de7f71-a65f-42d8-8fbd-0d3f40638741";
    let (chat, file) =
        (transcript("gemini-chat-usage-lines"), ".gemini/tmp/repo/chats/session-1-e3de7f71.jsonl");
    write(&folder, file, &chat.split_inclusive('\n').take(10).collect::<String>());
    let mut run = resumed(GEMINI, &folder, GEMINIS, Usage::default());
    write(&folder, file, &chat);
    assert_eq!(
        run.feed_json(json!({"type": "init", "session_id": GEMINIS})).poll().tokens(),
        [2000, 100, 600]
    );
}

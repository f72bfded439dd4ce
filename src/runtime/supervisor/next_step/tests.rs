use super::*;
use crate::project::Project;
use crate::store::journal::Usage;

const TEAM: &str = "roles:\n- {name: web, command: [work]}\n";
const COORDINATOR: &str = "- {name: coordinator, command: [advise]}\n";

/// Returns the next step of a task of web's, in a few words.
fn next_step(status: &str, config: &str, runs: &[Run]) -> String {
    let folder = tempfile::tempdir().unwrap();
    git2::Repository::init(folder.path()).unwrap();
    let board = format!("### T1 Search\n- Owner: web\n- Status: {status}\n");
    std::fs::write(folder.path().join("TASKS.md"), board).unwrap();
    std::fs::write(folder.path().join("helmroom.yaml"), config).unwrap();
    let snapshot = Project::open(folder.path(), None).unwrap().read_unlocked().unwrap();
    match TaskRuns::of(&snapshot, &snapshot.board.tasks[0], runs).next() {
        Next::Nothing => "nothing".to_owned(),
        Next::Start(_, roles) => format!("start {}", roles[0].name),
        Next::Wait(why) => format!("wait: {}", why.english),
        Next::Escalate(why) => format!("escalate: {}", why.english),
    }
}

fn run(duty: Duty, ending: RunOutcome) -> Run {
    let role = if duty == Duty::Implementer { "web" } else { duty.key() };
    Run { role: role.into(), duty, task: Some("T1".into()), ending: Some(ending), ..Run::default() }
}

fn failure() -> RunOutcome {
    RunOutcome::Failed(Phrase::verbatim("the check failed"))
}

fn tries(count: usize, ending: RunOutcome) -> Vec<Run> {
    vec![run(Duty::Implementer, ending); count]
}

#[test]
fn a_task_is_escalated_once_its_retries_are_used_up() {
    let config = format!("recovery: {{max_retries: 2}}\n{TEAM}");
    assert_eq!(next_step("in progress", &config, &tries(2, failure())), "start web");
    assert_eq!(next_step("in progress", &config, &tries(3, failure())), "escalate: it failed 3 times");
}

#[test]
fn endings_that_are_not_the_agents_fault_use_no_try() {
    let message = || "try later".to_owned();
    for ending in [
        RunOutcome::RateLimited(message()),
        RunOutcome::ShutOut(message()),
        RunOutcome::Stopped,
        RunOutcome::Lost,
    ] {
        assert_eq!(next_step("in progress", TEAM, &tries(20, ending)), "start web");
    }
}

#[test]
fn a_claim_or_an_unblocking_gives_a_fresh_set_of_tries() {
    let spent = tries(9, failure());
    assert_eq!(next_step("ready", TEAM, &spent), "start web");

    let claimed = Run { is_fresh: true, ..run(Duty::Implementer, failure()) };
    assert_eq!(next_step("in progress", TEAM, &[spent.clone(), vec![claimed]].concat()), "start web");

    let blocked = "in progress\n- Blocked (supervisor, 2026-01-02 10:00): it failed";
    assert_eq!(next_step(blocked, TEAM, &spent), "start web");
}

#[test]
fn a_context_that_keeps_filling_is_escalated() {
    assert_eq!(next_step("in progress", TEAM, &tries(5, RunOutcome::ContextFull)), "start web");
    assert_eq!(
        next_step("in progress", TEAM, &tries(6, RunOutcome::ContextFull)),
        "escalate: its context filled up 6 times"
    );
}

#[test]
fn a_run_that_went_over_a_limit_is_not_repeated() {
    let late = tries(1, RunOutcome::OverLimit(Phrase::verbatim("it ran too long")));
    assert_eq!(next_step("in progress", TEAM, &late), "escalate: it ran too long");
}

#[test]
fn a_coordinator_is_consulted_twice_and_each_advice_gives_new_tries() {
    let config = format!("recovery: {{max_retries: 0}}\n{TEAM}{COORDINATOR}");
    let (failed, advised) =
        (run(Duty::Implementer, failure()), run(Duty::Coordinator, RunOutcome::Delivered));
    let runs = [failed.clone(), advised.clone(), failed.clone(), advised, failed];
    let steps: Vec<String> =
        (1..=runs.len()).map(|count| next_step("in progress", &config, &runs[..count])).collect();
    assert_eq!(
        steps,
        ["start coordinator", "start web", "start coordinator", "start web", "escalate: it failed 3 times"]
    );
}

#[test]
fn a_coordinator_that_fails_is_not_asked_again() {
    let config = format!("recovery: {{max_retries: 0}}\n{TEAM}{COORDINATOR}");
    let runs = [run(Duty::Implementer, failure()), run(Duty::Coordinator, failure())];
    assert_eq!(next_step("in progress", &config, &runs), "escalate: it failed 1 time");
}

#[test]
fn work_that_the_verifier_keeps_sending_back_goes_to_the_pm() {
    let config = format!("recovery: {{max_rounds: 2}}\n{TEAM}{COORDINATOR}");
    let round = [run(Duty::Implementer, RunOutcome::Delivered), run(Duty::Verifier, RunOutcome::Delivered)];
    assert_eq!(next_step("in progress", &config, &round), "start web");
    assert_eq!(
        next_step("in progress", &config, &[round.clone(), round].concat()),
        "escalate: verifier sent it back 2 times"
    );
}

#[test]
fn an_agent_that_asked_waits_for_the_answer() {
    let asked = "in progress\n- Question (web, 2026-01-02 10:00): Which currency?";
    let runs = tries(1, RunOutcome::Asked);
    assert_eq!(next_step(asked, TEAM, &runs), "wait: waits for the PM's answer");
    assert_eq!(
        next_step(&format!("{asked}\n- Answer (pm, 2026-01-02 10:05): Euros."), TEAM, &runs),
        "start web"
    );
}

#[test]
fn a_question_holds_a_task_up_wherever_it_was_asked() {
    let question = "- Question (lead, 2026-01-02 10:00): Which currency?";
    for state in ["ready", "in progress", "rejected"] {
        assert_eq!(next_step(&format!("{state}\n{question}"), TEAM, &[]), "wait: waits for the PM's answer");
    }
    let cut_short = tries(1, RunOutcome::Stopped);
    assert_eq!(
        next_step(&format!("in progress\n{question}"), TEAM, &cut_short),
        "wait: waits for the PM's answer"
    );
}

#[test]
fn a_question_that_the_work_was_handed_in_without_holds_nothing_up() {
    let history =
        "- Question (web, 2026-01-02 10:00): Which currency?\n- Submitted (web, 2026-01-02 10:05): In euros.";
    assert_eq!(next_step(&format!("rejected\n{history}"), TEAM, &[]), "start web");
}

#[test]
fn a_task_over_its_roles_token_cap_is_escalated() {
    let config = "roles:\n- {name: web, command: [work], max_tokens_per_task: 1000}\n";
    let spent = |input| {
        [Run {
            usage: Some(Usage { input, ..Usage::default() }),
            ..run(Duty::Implementer, RunOutcome::Stopped)
        }]
    };
    assert_eq!(next_step("in progress", config, &spent(999)), "start web");
    assert!(next_step("in progress", config, &spent(1001)).starts_with("escalate"));
}

#[test]
fn a_task_without_a_role_to_start_is_left_alone() {
    assert_eq!(next_step("ready", "roles: [{name: web}]", &[]), "nothing");
    assert_eq!(next_step("submitted", TEAM, &[]), "nothing");
}

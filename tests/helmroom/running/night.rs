//! A whole night with nobody there, through every obstacle.

use super::providers::refuse;
use super::{BOARD, Role, ScriptedTeam, role};
use crate::harness::{column, wait_until};

const ROLES: [&str; 3] = ["web", "api", "docs"];
const WIDE: usize = 6;
const TASKS: usize = 30;
/// With no retry, a single try that is used blocks its task.
const SETTINGS: &str =
    "work_ahead: true\nanswer_after: 2s\ncheck: sh check.sh\nrecovery: {max_retries: 0, backoff: 100ms}";

fn owner(number: usize) -> &'static str {
    ROLES[number % ROLES.len()]
}

/// Each task below the first row needs the one above it, and that one's neighbour.
fn dependencies(number: usize) -> Vec<usize> {
    let Some(above) = (number - 1).checked_sub(WIDE) else { return Vec::new() };
    vec![above + 1, above / WIDE * WIDE + (above + 1) % WIDE + 1]
}

fn team() -> ScriptedTeam {
    let task = |number: usize| {
        let needs: Vec<String> = dependencies(number).iter().map(|other| format!("T{other}")).collect();
        let needs =
            if needs.is_empty() { String::new() } else { format!("; Depends on: {}", needs.join(", ")) };
        format!("T{number} {}{needs}", owner(number))
    };
    // The work fails unless the files of the task's dependencies are there.
    let work = "mkdir -p $HELMROOM_ROLE; cat /dev/null $(cat $SHARED/needs-$HELMROOM_TASK) > /dev/null || exit 1\n\
                echo done > $HELMROOM_ROLE/$HELMROOM_TASK";
    let at = |task: &str, script: String| {
        format!("if [ $HELMROOM_TASK = {task} ] && mkdir $SHARED/met-{task} 2>/dev/null; then {script}; fi\n")
    };
    let ask = "helmroom ask T9 -m 'Which colour?' --option red --option blue --default blue; exit".to_owned();
    let web =
        [at("T3", refuse("rate_limit", None)), at("T9", ask), at("T21", refuse("outage", None)), work.into()]
            .concat();
    let api =
        [at("T7", refuse("limit", Some(3))), at("T25", "echo > $SHARED/kill; sleep 600".into()), work.into()]
            .concat();
    let docs = format!("if [ ${{HELMROOM_TASK#T}} -gt 6 ]; then {}; fi\n{work}", refuse("quota", None));
    let roles = [
        role("web", &web),
        role("api", &api),
        Role { name: "docs", settings: "fallback: [{command: [sh, agents/spare.sh]}]", script: &docs },
        role("spare", work),
        role("verifier", "helmroom verdict $HELMROOM_TASK --pass -m Fine"),
    ];
    let tasks: Vec<String> = (1..=TASKS).map(task).collect();
    let team = ScriptedTeam::of(&tasks.iter().map(String::as_str).collect::<Vec<_>>(), SETTINGS, &roles);
    for number in 1..=TASKS {
        let files: Vec<String> =
            dependencies(number).iter().map(|other| format!("{}/T{other}", owner(*other))).collect();
        team.shared_dir().write(&format!("needs-T{number}"), &files.join(" "));
    }
    team.commit_file(
        "check.sh",
        "if [ -e broken ]; then echo 'the build is broken'; exit 1; fi\n",
        "Add a check",
    );
    team
}

fn reviews(team: &ScriptedTeam) -> usize {
    team.read(BOARD).matches("Status: in review").count()
}

/// Waits task by task, so that a slow machine is given up on only when nothing moves.
fn work_until(team: &ScriptedTeam, what: &str, holds: impl Fn() -> bool) {
    while !holds() {
        let before = reviews(team);
        wait_until(what, || holds() || reviews(team) > before);
    }
}

/// Commits as a colleague would, who may meet helmroom's lock on the index.
fn commit_on_target(team: &ScriptedTeam, subject: &str) {
    wait_until(subject, || {
        team.try_git(&["add", "--all", "--", "broken"]);
        team.try_git(&["commit", "--quiet", "-m", subject, "--", "broken"]).code == Some(0)
    });
}

#[test]
fn thirty_tasks_five_deep_await_review_in_the_morning_and_land_in_order() {
    let team = team();
    let supervisor = team.start_supervisor();
    work_until(&team, "a third is done", || reviews(&team) >= 10);
    team.write("broken", "");
    commit_on_target(&team, "Break the build");
    wait_until("the red target is noticed", || team.run(&["inbox"]).stdout.contains("sh check.sh"));
    team.remove("broken");
    commit_on_target(&team, "Mend the build");
    work_until(&team, "the last row has begun", || team.shared_dir().path("kill").exists());
    supervisor.kill();
    let supervisor = team.start_supervisor();
    work_until(&team, "all await review", || reviews(&team) == TASKS);
    team.pm(&["run", "--end"]);
    supervisor.finish();

    let runs = team.runs();
    let causes: Vec<&str> =
        runs.as_array().unwrap().iter().filter_map(|run| run["refusal"]["cause"].as_str()).collect();
    for cause in ["throttle", "limit", "outage", "credit"] {
        assert!(causes.contains(&cause), "{cause} in {causes:?}");
    }
    assert_eq!(team.tries_used(), 0);
    let outcomes = team.outcomes();
    assert!(outcomes.contains(&"lost".into()) && outcomes.contains(&"asked".into()), "{outcomes:?}");
    let digest = team.json(&["digest", "--since", "1h"]);
    assert_eq!(
        (digest["submitted"].as_array().unwrap().len(), digest["escalated"].as_array().unwrap().len()),
        (TASKS, 0)
    );
    team.run(&["show", "T9"]).prints("Answer (supervisor");

    let inbox = team.json(&["inbox"])["items"].clone();
    let reviews =
        column(&inbox, "task").into_iter().zip(column(&inbox, "kind")).filter(|(_, kind)| kind == "verdict");
    for (task, _) in reviews {
        assert_eq!(team.json(&["diff", &task])["files"].as_array().unwrap().len(), 1, "{task}");
        team.pm(&["approve", &task]);
        team.pm(&["merge", &task]);
    }
    assert_eq!(team.states(), ["done"; TASKS]);
    assert!((1..=TASKS).all(|number| team.path(&format!("{}/T{number}", owner(number))).exists()));
    team.run(&["check"]).succeeds();
}

//! An agent goes on in its own conversation, and is given only what is new.

use serde_json::{Value, json};

use super::vendors::{start, team_with};
use super::{ScriptedTeam, WORK};

const WHOLE_BRIEF: &str = "You are web, one of a team";

/// Returns a team whose Codex counts 100 tokens a turn, and prints the total of its session as the real one does.
/// Its nth start keeps `arguments-N` and `input-N`, and first runs `before-N`, if there is one.
pub fn talking_team(turn: &str) -> ScriptedTeam {
    let script = format!(
        r#"echo >> $SHARED/starts; n=$(($(wc -l < $SHARED/starts))); echo "$@" > $SHARED/arguments-$n; cat > $SHARED/input-$n
id=$(echo "$@" | sed -n 's/.* resume \([^ ]*\) -$/\1/p'); id=${{id:-s$n}}
if [ -e $SHARED/before-$n ]; then . $SHARED/before-$n; fi
echo "{{\"type\":\"thread.started\",\"thread_id\":\"$id\"}}"
{turn}
echo >> $SHARED/turns-$id; total=$(($(wc -l < $SHARED/turns-$id) * 100))
echo "{{\"type\":\"turn.completed\",\"usage\":{{\"input_tokens\":$total}}}}""#
    );
    team_with("codex", &script)
}

pub fn work(team: &ScriptedTeam) {
    start(team, &["run", "--until-idle"]).finish().succeeds();
}

pub fn input(team: &ScriptedTeam, nth: usize) -> String {
    team.shared_dir().read(&format!("input-{nth}"))
}

pub fn of_runs(team: &ScriptedTeam, key: &str) -> Value {
    team.runs().as_array().unwrap().iter().map(|run| run[key].clone()).collect()
}

fn configure(team: &ScriptedTeam, old: &str, new: &str) {
    team.edit("helmroom.yaml", old, new);
    team.commit_all("Change the settings");
    team.run_as("pm", &["patrol", "--accept"]);
}

#[test]
fn after_a_rejection_the_agent_gets_only_what_is_new_and_each_run_counts_its_own_tokens() {
    let team = talking_team(WORK);
    work(&team);
    team.pm(&["edit", "T1", "--criteria", "It names the author"]);
    team.pm(&["note", "T1", "-m", "Readers asked for it"]);
    team.pm(&["tell", "web", "Mind the margins"]);
    team.pm(&["reject", "T1", "-m", "Sort by title", "--rule", "role"]);
    work(&team);
    let second = input(&team, 2);
    for new in
        ["review from PM: Sort by title", "It names the author", "Readers asked", "margins", "standing rules"]
    {
        assert!(second.to_lowercase().contains(&new.to_lowercase()), "{new}: {second}");
    }
    assert!(input(&team, 1).contains(WHOLE_BRIEF) && !second.contains(WHOLE_BRIEF), "{second}");
    assert!(team.shared_dir().read("arguments-2").ends_with(" resume s1 -\n"));
    assert_eq!(team.run(&["runs", "T1", "--brief"]).stdout.trim(), second.trim());

    team.pm(&["edit", "T1", "--title", "List the books"]);
    team.pm(&["reject", "T1", "-m", "Sort by title"]);
    work(&team);
    let third = input(&team, 3);
    assert!(third.contains("New review") && third.contains("T1 List the books"), "{third}");
    assert!(!third.contains("margins") && !third.contains("standing rules"), "{third}");
    assert_eq!(of_runs(&team, "resumed"), json!([false, true, true]));
    assert_eq!(of_runs(&team, "tokens"), json!([100, 100, 100]));
    assert_eq!(team.json(&["cost"])["total"]["tokens"], 300);
    team.run(&["runs"]).prints("100 tokens, resumed");
}

#[test]
fn an_answer_a_failed_check_and_a_verdict_each_go_to_the_same_conversation() {
    let turn = format!(
        "case $n in 1) helmroom ask T1 -m 'Which font?';; 2) {WORK};; *) {WORK}; touch web/good;; esac"
    );
    let team = talking_team(&turn);
    let verifier = "cat > /dev/null; if [ $(wc -l < web/T1) = 2 ]; then helmroom verdict T1 --fail -m 'Too wide'; else helmroom verdict T1 --pass -m Fine; fi";
    team.commit_file("agents/verifier.sh", verifier, "Add a verifier");
    let roles = "check: 'test -e web/good || test ! -e web || { echo no good file; false; }'\nroles:\n- {name: verifier, command: [sh, agents/verifier.sh]}";
    configure(&team, "roles:", roles);
    work(&team);
    team.pm(&["answer", "T1", "-m", "Garamond"]);
    work(&team);
    assert_eq!(team.states(), ["in_review"]);
    for (nth, new, old) in
        [(2, "Garamond", "Which font"), (3, "no good file", "Garamond"), (4, "Too wide", "no good file")]
    {
        let text = input(&team, nth);
        assert!(text.contains(new) && !text.contains(old) && !text.contains(WHOLE_BRIEF), "{text}");
    }
}

#[test]
fn a_conversation_that_is_gone_broken_or_full_is_replaced_within_the_run() {
    let full = r#"echo '{"type":"turn.failed","error":{"message":"ran out of room in the context window"}}'; exit 1"#;
    let replaced = r#"echo '{"type":"thread.started","thread_id":"other"}'; sleep 600"#;
    for trouble in ["echo 'no rollout found' >&2; exit 1", "exit 0", full, replaced] {
        let team = talking_team(WORK);
        configure(&team, "roles:", "recovery: {max_retries: 0}\nroles:");
        work(&team);
        team.shared_dir().write("before-2", trouble);
        team.pm(&["tell", "web", "Mind the margins"]);
        team.pm(&["reject", "T1", "-m", "Sort by title"]);
        work(&team);
        assert_eq!(team.outcomes(), ["delivered", "delivered"], "{trouble}");
        assert_eq!(of_runs(&team, "resumed"), json!([false, false]));
        let anew = input(&team, 3);
        assert!([WHOLE_BRIEF, "Sort by title", "margins"].iter().all(|part| anew.contains(part)), "{anew}");
        team.run(&["runs", "T1", "--log"]).prints("starts a new conversation");

        team.pm(&["reject", "T1", "-m", "Once more"]);
        work(&team);
        assert!(team.shared_dir().read("arguments-4").contains("resume s3"), "{trouble}");
    }
}

#[test]
fn what_a_rate_limit_kept_the_agent_from_reading_is_given_again() {
    let team = talking_team(WORK);
    configure(&team, "roles:", "recovery: {backoff: 100ms}\nroles:");
    work(&team);
    let limit = r#"echo '{"type":"turn.failed","error":{"message":"429 Too Many Requests"}}'; exit 1"#;
    team.shared_dir().write("before-2", limit);
    team.pm(&["reject", "T1", "-m", "Sort by title"]);
    work(&team);
    assert_eq!(team.outcomes(), ["delivered", "rate_limited", "delivered"]);
    assert_eq!(of_runs(&team, "resumed"), json!([false, true, true]));
    assert!(input(&team, 3).contains("Sort by title"));
}

#[test]
fn a_cap_counts_each_run_of_a_conversation_once() {
    let team = talking_team(WORK);
    configure(&team, "model: big", "model: big, max_tokens_per_task: 250");
    for _ in 0..2 {
        work(&team);
        team.pm(&["reject", "T1", "-m", "Again"]);
    }
    work(&team);
    assert_eq!(team.outcomes(), ["delivered", "delivered", "over_limit"]);
    team.run(&["show", "T1"]).prints("has used 300 tokens");
}

#[test]
fn another_role_or_model_or_the_setting_means_a_new_conversation() {
    let by_other_role = |team: &ScriptedTeam| {
        team.pm(&["assign", "T1", "api"]);
        work(team);
        team.pm(&["reject", "T1", "-m", "Back to web"]);
        team.pm(&["assign", "T1", "web"]);
    };
    let changes: [&dyn Fn(&ScriptedTeam); 3] = [
        &|team| configure(team, "model: big", "model: bigger"),
        &|team| configure(team, "roles:", "context: {resume: false}\nroles:"),
        &by_other_role,
    ];
    for change in changes {
        let team = talking_team(WORK);
        work(&team);
        team.pm(&["reject", "T1", "-m", "Again"]);
        change(&team);
        work(&team);
        assert!(input(&team, 2).contains(WHOLE_BRIEF));
        assert!(!team.shared_dir().read("arguments-2").contains(" resume "));
    }
}

#[test]
fn a_plain_command_always_gets_the_whole_brief() {
    let events = r#"echo '{"type":"session","id":"s1"}'; echo '{"type":"usage","input":5}'"#;
    let team = ScriptedTeam::of(&["T1 web"], "", &[super::role("web", &format!("{events}; {WORK}"))]);
    team.run_until_idle();
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run_until_idle();
    assert!(team.shared_dir().read("brief-web").contains(WHOLE_BRIEF));
    assert_eq!(of_runs(&team, "resumed"), json!([false, false]));
}

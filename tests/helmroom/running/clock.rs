//! What was recorded before the clock was set back lies in the future, and holds nothing up.

use std::fs;

use super::{ScriptedTeam, WORK, role};
use crate::harness::column;

#[test]
fn runs_from_the_future_stall_no_backoff_fill_no_daily_cap_and_sort_first() {
    let limited = r#"echo '{"type":"usage","input":500}'; echo '{"type":"fault","kind":"rate_limit","message":"slow"}'; sleep 60"#;
    let script = format!("{WORK}; [ -e $SHARED/go ] || {{ {limited}; }}");
    let team = ScriptedTeam::of(&["T1 web"], "recovery: {backoff: 1h}", &[role("web", &script)]);
    let supervisor = team.start_supervisor();
    team.wait_for_outcomes(&["rate_limited"]);
    team.pm(&["run", "--end"]);
    supervisor.finish();
    team.edit("helmroom.yaml", "backoff: 1h", "backoff: 200ms, daily_tokens: 100");
    team.pm(&["patrol", "--accept"]);
    let id = column(&team.runs(), "id").remove(0);
    let (year, journal) = (&id[..4], ".git/helmroom/journal/runs.jsonl");
    team.write(journal, &team.read(journal).replace(&format!("\"{year}"), "\"2999"));
    let runs = team.path(".git/helmroom/runs");
    fs::rename(runs.join(&id), runs.join(id.replacen(year, "2999", 1))).unwrap();

    team.shared_dir().write("go", "");
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"]);
    let ids = column(&team.runs(), "id");
    assert!(ids.len() == 2 && ids[0].starts_with("2999") && ids.is_sorted(), "{ids:?}");
}

#[test]
fn changes_are_committed_in_the_order_in_which_they_were_made() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.hook("pre-commit", "exit 1");
    team.run_as("pm", &["block", "T1", "-m", "Not now"]);
    let waiting = team.path(".git/helmroom/outbox").read_dir().unwrap().next().unwrap().unwrap().path();
    let id = waiting.file_stem().unwrap().to_str().unwrap();
    let future = format!("09{}", &id[2..]);
    let entry = fs::read_to_string(&waiting).unwrap().replace(id, &future);
    fs::write(waiting.with_file_name(format!("{future}.waiting")), entry).unwrap();
    fs::remove_file(&waiting).unwrap();

    team.remove(".git/hooks/pre-commit");
    team.pm(&["set", "T1", "cancelled"]);
    assert!(team.subjects()[1].starts_with("Block T1"), "{:?}", team.subjects());
    assert_eq!(team.status(), "");
}

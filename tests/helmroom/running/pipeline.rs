//! From one sentence to merged code, and each duty's part in it.

use super::{Role, ScriptedTeam, WORK, role};
use crate::harness::{TestProject, column};

const NO_PAUSES: [(&str, &str); 1] = [("SCRIPTED_PACE", "0")];

#[test]
fn a_sentence_becomes_four_merged_tasks_through_every_kind_of_setback() {
    let demo = TestProject::demo("en");
    let pm = |arguments: &[&str]| demo.run_with(&NO_PAUSES, &[&["--as", "pm"], arguments].concat());
    let work = || pm(&["run", "--until-idle"]).succeeds();
    let state = |id: &str| demo.task(id)["state"].as_str().unwrap().to_owned();
    for other in ["T202", "T203", "T205", "T207"] {
        pm(&["set", other, "cancelled"]).succeeds();
    }

    pm(&["answer", "T104", "-m", "Follow the system"]).succeeds();
    work();

    let ids = column(&pm(&["--json", "plan", "Let readers reserve a book"]).succeeds().json()["tasks"], "id");
    let [hold, button, notice, list] = [0, 1, 2, 3].map(|nth| ids[nth].as_str());
    assert!(demo.run(&["runs", "planner", "--brief"]).stdout.contains("Let readers reserve a book"));
    pm(&["release", hold, button, notice, list]).succeeds();
    let output = work().stdout;
    let started = |id: &str| output.find(&format!("{id} ")).unwrap();
    assert!(started(hold).max(started(button)) < output.find("delivered").unwrap(), "{output}");
    assert_eq!([hold, button, notice, "T104"].map(state), ["in_review", "in_review", "ready", "in_review"]);
    demo.run(&["report", button])
        .succeeds()
        .prints("A double click places two holds")
        .prints("The button is disabled once pressed");

    pm(&["reject", hold, "-m", "Say more"]).succeeds();
    work();
    for id in [hold, "T104", button] {
        pm(&["approve", id]).succeeds();
    }
    pm(&["merge", hold, "T104"]).succeeds();
    pm(&["merge", button]).exits(1);
    work().prints("integrator starts").prints(&format!("{notice} blocked"));
    demo.run(&["show", notice]).prints("Which channel notices should use");

    pm(&["merge", button]).exits(3);
    pm(&["accept", button]).succeeds();
    pm(&["approve", button]).succeeds();
    pm(&["merge", button]).succeeds();
    assert!(
        demo.read("apps/web/features.js")
            .ends_with("// Extras\nload(\"apps/web/hold.js\");\nload(\"apps/web/dark.js\");\n")
    );
    assert!(demo.read("context/project.md").contains("its own heading in features.js"));

    pm(&["retry", notice, "-m", "Show it on the reader's page"]).succeeds();
    work();
    for id in [notice, list] {
        pm(&["approve", id]).succeeds();
        pm(&["merge", id]).succeeds();
    }
    assert_eq!([hold, button, notice, list].map(state), ["done"; 4]);

    assert!(pm(&["rollback", hold]).succeeds().stderr.contains(notice));
    assert!(!demo.path("apps/api/holds.js").exists() && demo.path("apps/api/notices.js").exists());
    assert_eq!((demo.status(), demo.alerts()), (String::new(), vec![]));
    demo.git(&["fsck", "--no-dangling"]);
}

#[test]
fn what_a_verifier_writes_is_thrown_away_and_its_rounds_are_capped() {
    let verifier =
        "mkdir -p web; echo mine > web/T1; git commit -qam Mine; helmroom verdict T1 --fail -m 'Not yet'";
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_rounds: 2}",
        &[role("web", WORK), role("verifier", verifier)],
    );
    team.run_until_idle().prints("verifier sent it back 2 times");
    team.run(&["diff", "T1"]).prints("+done\n+done").omits("mine");
    assert!(team.wait_for_file("brief-web").contains("Not yet"));
}

#[test]
fn a_verifier_that_only_talks_has_not_reported() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_retries: 0}",
        &[role("web", WORK), role("verifier", "echo PASS")],
    );
    team.run_until_idle();
    team.run(&["show", "T1"]).prints("without reporting through `verdict`");
}

#[test]
fn the_coordinator_reads_the_failures_and_its_advice_reaches_the_next_try() {
    let advise = "[ -e $SHARED/once ] && exec helmroom advise T1 --stronger-model; touch $SHARED/once; helmroom advise T1 --approach 'Use a list'";
    let script = format!("[ $HELMROOM_MODEL = large ] || {{ echo 'too hard' >&2; exit 1; }}; {WORK}");
    let roles = [
        Role { settings: "model: small, stronger_model: large", ..role("web", &script) },
        role("coordinator", advise),
    ];
    let team = ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &roles);
    team.run_until_idle();
    assert_eq!(column(&team.runs(), "role"), ["web", "coordinator", "web", "coordinator", "web"]);
    assert!(
        team.wait_for_file("brief-coordinator").contains("too hard")
            && team.wait_for_file("brief-web").contains("Use a list")
    );
    assert_eq!(team.states(), ["submitted"]);
}

#[test]
fn with_plan_first_nothing_is_written_before_the_pm_accepts() {
    let script = format!(
        "{WORK}; grep -q 'Plan first' $SHARED/brief-web && helmroom intend T1 --files web/T1 -m 'One line'; true"
    );
    let team =
        ScriptedTeam::of(&["T1 web"], "", &[Role { settings: "plan_first: true", ..role("web", &script) }]);
    team.run_until_idle().prints("waits for the PM's answer");
    team.run(&["diff", "T1"]).omits("+done");
    team.pm(&["approve", "T1"]);
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("+done").omits("+done\n+done");
}

#[test]
fn with_merge_after_an_approval_lands_and_its_dependant_starts_from_it() {
    let team = ScriptedTeam::of(
        &["T1 web", "T2 api; Depends on: T1"],
        "merge_after: 100ms",
        &[role("web", WORK), role("api", &format!("cp web/T1 $SHARED/; {WORK}"))],
    );
    let _supervisor = team.start_supervisor();
    team.wait_for_state("T1", "submitted");
    team.pm(&["approve", "T1"]);
    team.wait_for_state("T2", "submitted");
    assert_eq!(
        (team.task("T1")["state"].clone(), team.wait_for_file("T1"), team.read("web/T1")),
        ("done".into(), "done\n".into(), "done\n".into())
    );
    assert!(team.git(&["log", "-1", "--merges"]).contains("Helmroom-Role: supervisor"));
}

#[test]
fn an_approval_that_is_undone_in_the_pause_is_not_merged() {
    let team = ScriptedTeam::of(&["T1 web"], "merge_after: 1h", &[role("web", WORK)]);
    let _supervisor = team.start_supervisor();
    team.wait_for_state("T1", "submitted");
    team.pm(&["approve", "T1"]);
    crate::harness::wait_until("the merge is due", || {
        team.run(&["list"]).stdout.contains("is merged shortly")
    });
    team.pm(&["undo"]);
    crate::harness::wait_until("it is not", || !team.run(&["list"]).stdout.contains("is merged shortly"));
    assert!(team.task("T1")["state"] == "submitted" && !team.path("web").exists());
}

#[test]
fn a_reports_file_is_read_inside_the_sandbox() {
    let verifier = r#"helmroom verdict T1 --file ~/.gitconfig 2> $SHARED/outside
        echo '{"verdict": "pass", "criteria": []}' > /tmp/verdict.json; helmroom verdict T1 --file /tmp/verdict.json"#;
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK), role("verifier", verifier)]);
    team.run_until_idle();
    assert_eq!(team.states(), ["in_review"]);
    assert!(team.wait_for_file("outside").contains("No such file"));
}

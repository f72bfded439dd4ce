//! `init --agent-hooks`.

use serde_json::{Value, json};

use super::launching::install;
use super::{Agent, answer_of, feed};
use crate::harness::TestProject;

const CLAUDE: &str = ".claude/settings.json";
const FILES: [&str; 4] = [CLAUDE, ".codex/hooks.json", ".gemini/settings.json", ".qwen/settings.json"];

#[test]
fn hooks_join_the_projects_settings_once_and_nothing_is_lost() {
    let project = TestProject::team();
    let own = "{\n\t// Ours\n\t\"model\": \"opus\",\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"command\": \"say done\"}]}]\n\t}\n}\n";
    project.write(CLAUDE, own);
    let init = || project.json(&["init", "--yes", "--agent-hooks", "claude,codex", "gemini", "qwen"]);
    assert!(init()["extended"].as_array().unwrap().contains(&json!(CLAUDE)));
    let texts = FILES.map(|file| project.read(file));
    assert!(texts[0].starts_with("{\n\t// Ours\n\t\"model\": \"opus\",") && texts[0].contains("say done"));
    assert!(
        texts
            .iter()
            .all(|text| text.contains("\"helmroom agent-hook") && !text.contains(env!("CARGO_MANIFEST_DIR")))
    );
    let again = init();
    assert_eq!((&again["created"], &again["extended"]), (&json!([]), &json!([])));
    assert_eq!(FILES.map(|file| project.read(file)), texts);
}

#[test]
fn a_projects_hook_works_and_does_no_harm_without_helmroom_or_with_an_old_one() {
    let project = TestProject::team();
    project.run(&["init", "--agent-hooks", "codex"]).succeeds();
    let settings: Value = serde_json::from_str(&project.read(FILES[1])).unwrap();
    let line = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let input = Agent::new(&project, "codex", "api").input("Stop", json!({}));
    let hook = || {
        let mut command = project.command("/bin/sh", &["-c", line]);
        command.env("HELMROOM_ROLE", "api");
        command
    };
    for path in ["/nowhere".to_owned(), install(&project, "helmroom", "echo unknown command >&2; exit 2")] {
        assert!(answer_of(feed(hook().env("PATH", path), &input)).is_null());
    }
    assert_eq!(answer_of(feed(&mut hook(), &input))["decision"], "block");
}

#[test]
fn init_offers_hooks_for_the_programs_in_use() {
    let project = TestProject::repository();
    let path = install(&project, "qwen", "");
    let init =
        |more: &[&str]| project.run_with(&[("PATH", &path)], &[&["init", "--yes"], more].concat()).succeeds();
    init(&[]).prints("If you start qwen yourself");
    assert!(!project.path(".qwen").exists());
    init(&["--agent-hooks"]).prints(FILES[3]).omits(CLAUDE);
    init(&[]).omits("--agent-hooks");
}

#[test]
fn settings_that_cannot_take_hooks_are_left_alone() {
    let project = TestProject::team();
    for text in ["{\"model\": ", "[]", "{\"hooks\": 1}", "{\"hooks\": {\"Stop\": {}}}"] {
        project.write(CLAUDE, text);
        project.run(&["init", "--agent-hooks", "claude,qwen"]).exits(1).complains(CLAUDE);
        assert_eq!((project.read(CLAUDE), project.status()), (text.to_owned(), "?? .claude/".to_owned()));
    }
    project.run(&["init", "--agent-hooks", "vim"]).exits(2).complains("gemini");
}

//! Tests each sample board against its `expected.json`.

use serde_json::{Value, json};

use super::*;

fn samples() -> impl Iterator<Item = (String, MemoryTree, Value)> {
    sample_names().into_iter().map(|name| {
        let files = MemoryTree::sample(&name);
        let expected = serde_json::from_str(files.text("expected.json")).unwrap();
        (name, files, expected)
    })
}

#[test]
fn each_sample_is_found_and_read_as_expected() {
    for (name, files, expected) in samples() {
        let board = files.board();
        assert_eq!(board.location.path.as_str(), expected["board"].as_str().unwrap().trim_end_matches('/'));
        let wanted = expected["tasks"].as_array().unwrap();
        assert_eq!(board.tasks.len(), wanted.len(), "{name}");
        for (task, wanted) in board.tasks.iter().zip(wanted) {
            let mut read = json!({"title": task.title, "state": task.state, "owner": task.owner});
            read["id"] = json!((!task.id_is_generated).then_some(&task.id));
            read["depends_on"] = json!(task.depends_on);
            for (key, value) in wanted.as_object().unwrap() {
                assert_eq!(read[key], *value, "{key} of {wanted} in {name}");
            }
        }
        let reported: Vec<_> = board.problems.iter().filter_map(Problem::lines).collect();
        assert_eq!(json!(reported), expected.get("reported").cloned().unwrap_or(json!([])), "{name}");
        let roles: Vec<_> = board.roles.iter().map(|role| &role.name).collect();
        assert_eq!(json!(roles), expected.get("roles").cloned().unwrap_or(json!([])), "{name}");
        assert_eq!(board.generated.is_some(), expected["read_only"] == true, "{name}");
    }
}

#[test]
fn each_samples_edit_changes_exactly_the_expected_bytes() {
    for (name, files, expected) in samples() {
        let Some(edit) = expected.get("edit") else { continue };
        let field = |key: &str| edit[key].as_str().unwrap();
        let mut wanted = files.clone();
        let text = files.text(field("file")).replacen(field("before"), field("after"), 1);
        wanted.0.insert(field("file").into(), text.into());
        let state = state_named(field("to"), &Statuses::new()).unwrap();
        assert_eq!(files.changed(&to_state(field("task"), state)), wanted, "{name}");
    }
}

#[test]
fn each_samples_new_task_is_written_as_its_author_would() {
    for (name, files, expected) in samples() {
        let Some(add) = expected.get("add") else { continue };
        let new = new_task(&files.board(), add["title"].as_str().unwrap());
        assert_eq!(json!(new.id), add["id"], "{name}");
        let after = files.changed(&Change::Add(new));
        let file = add.get("file").unwrap_or(&expected["board"]).as_str().unwrap();
        assert!(after.text(file).contains(add["contains"].as_str().unwrap()), "{}", after.text(file));
    }
}

#[test]
fn a_generated_board_refuses_changes_with_its_own_notice() {
    let board = MemoryTree::sample("generated-en").board();
    for change in [to_state("M-2", State::Done), Change::Add(new_task(&board, "More"))] {
        let refusal = board.plan(&change).unwrap_err();
        assert!(matches!(refusal, EditError::Generated { notice, .. } if notice.contains("enerated")));
    }
}

#[test]
fn every_task_of_every_sample_can_be_moved_and_rejected() {
    for (_, files, _) in samples().filter(|(.., expected)| expected["read_only"] != true) {
        kinds::accepts_changes(&files);
    }
}

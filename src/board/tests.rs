//! The sample boards, each against its `expected.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory(pub BTreeMap<RepoPath, Arc<str>>);

impl Tree for Memory {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let below = self.0.keys().filter(|file| file.is_within(folder) && *file != folder);
        let entry = |file: &RepoPath| {
            let rest = file.as_str()[folder.as_str().len()..].trim_start_matches('/');
            TreeEntry { name: rest.split('/').next().unwrap().to_owned(), is_folder: rest.contains('/') }
        };
        let mut entries: Vec<TreeEntry> = below.map(entry).collect();
        entries.dedup();
        entries
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        Ok(self.0.get(file).cloned())
    }
}

impl Memory {
    pub fn sample(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/boards").join(name);
        let (mut files, mut pending) = (BTreeMap::new(), vec![root.clone()]);
        while let Some(path) = pending.pop() {
            match path.read_dir() {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(files.insert(
                    path.strip_prefix(&root).unwrap().to_str().unwrap().into(),
                    std::fs::read_to_string(&path).unwrap().into(),
                )),
            }
        }
        Self(files)
    }

    pub fn board(&self) -> Board {
        let [location] = <[Location; 1]>::try_from(discover(self)).unwrap();
        Board::read(self, &location, &Statuses::new()).unwrap()
    }

    pub fn with(&self, patch: &[FilePatch]) -> Self {
        let mut files = self.0.clone();
        for file in patch {
            assert_eq!(file.from.as_ref().and_then(|from| files.remove(from)).unwrap_or_default(), file.base);
            files.extend(file.to.clone().map(|to| (to, file.result().into())));
        }
        Self(files)
    }
}

#[test]
fn samples() {
    let mut out = String::new();
    for name in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/boards").read_dir().unwrap() {
        let name = name.unwrap().file_name().into_string().unwrap();
        if name.contains('.') {
            continue;
        }
        let files = Memory::sample(&name);
        let expected: Value = serde_json::from_str(&files.0[&"expected.json".into()]).unwrap();
        eprintln!("== {name}");
        let board = files.board();
        if board.location.path.as_str() != expected["board"].as_str().unwrap().trim_end_matches('/') {
            out += &format!("{name} location {:?}\n", board.location);
        }
        let wanted = expected["tasks"].as_array().unwrap();
        if wanted.len() != board.tasks.len() {
            out += &format!("{name} count {:?}\n", board.tasks.iter().map(|t| &t.title).collect::<Vec<_>>());
        }
        for (task, wanted) in board.tasks.iter().zip(wanted) {
            let read = json!({"id": (!task.id_is_generated).then_some(&task.id), "title": task.title, "state": task.state, "owner": task.owner, "depends_on": task.depends_on});
            if wanted.as_object().unwrap().iter().any(|(k, v)| read[k] != *v) {
                out += &format!("{name} {read} != {wanted}\n");
            }
        }
        if let Some(roles) = expected.get("roles")
            && *roles != json!(board.roles.iter().map(|r| &r.name).collect::<Vec<_>>())
        {
            out += &format!("{name} roles {:?}\n", board.roles);
        }
        if let Some(edit) = expected.get("edit") {
            let text = |k: &str| edit[k].as_str().unwrap();
            let patch = board.plan(&Change::Task(
                text("task").into(),
                TaskChange { state: state_named(text("to"), &Statuses::new()), ..Default::default() },
            ));
            let mut want = files.clone();
            let f = want.0.get_mut(&text("file").into()).unwrap();
            *f = f.replacen(text("before"), text("after"), 1).into();
            if patch.as_ref().map(|p| files.with(p)) != Ok(want) {
                out += &format!("{name} edit {patch:?}\n");
            }
        }
        let show = |what: &str, files: &Memory, change: Change| -> Memory {
            match files.board().plan(&change) {
                Ok(patch) => {
                    for f in &patch {
                        eprintln!("-- {what} {:?}", f.paths().map(|p| p.as_str()).collect::<Vec<_>>());
                        let r = f.result();
                        for c in similar::TextDiff::from_lines(&*f.base, &r)
                            .iter_all_changes()
                            .filter(|c| c.tag() != similar::ChangeTag::Equal)
                        {
                            eprint!("{}{}", c.tag(), c);
                        }
                    }
                    files.with(&patch)
                }
                Err(e) => {
                    eprintln!("-- {what} FAILED {e:?}");
                    files.clone()
                }
            }
        };
        let id = board.tasks[1].id.clone();
        let entry = Entry {
            kind: EntryKind::Review,
            by: Some(RoleName::pm()),
            at: Some("2026-03-02 10:00".into()),
            text: "no | good\n## really".into(),
        };
        show(
            "reject",
            &files,
            Change::Task(
                id.clone(),
                TaskChange {
                    state: Some(State::Rejected),
                    entry: Some(entry),
                    owner: Some(Some("bob".into())),
                    ..Default::default()
                },
            ),
        );
        show(
            "add",
            &files,
            Change::Add(NewTask {
                id: board.next_id(),
                title: "New thing".into(),
                state: State::Ready,
                owner: Some("bob".into()),
                depends_on: vec![id],
                criteria: vec!["one".into(), "two".into()],
                files: vec!["src/a.rs".into()],
                ..Default::default()
            }),
        );
    }
    assert!(out.is_empty(), "{out}");
}

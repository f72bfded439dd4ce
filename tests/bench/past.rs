//! Projects with a long past. One task goes through the real program, and what it leaves is copied for the others.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;

use serde_json::Value;

use crate::scratch::{Repository, Scratch, helmroom};

pub const LEDGER: &str = ".git/helmroom/ledger.jsonl";
const JOURNAL: &str = ".git/helmroom/journal/runs.jsonl";
const MODEL: &str = "T90000";
const CONFIG: &str = "max_parallel: 2\nsandbox: {kind: none}\nroles:\n\
                      - {name: web, owns: [web/], instances: 2, command: [sh, agent.sh]}\n\
                      - {name: docs, owns: [docs/]}\n";
const AGENT: &str = "mkdir -p web/$HELMROOM_TASK; echo done > web/$HELMROOM_TASK/page\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    OneFile,
    Files,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Past {
    /// Each task has its branch and its worktree.
    Submitted,
    Merged,
}

pub struct Sizes {
    pub behind: usize,
    /// The agent takes these tasks.
    pub ready: usize,
    /// These are ready too, for a role that has no agent.
    pub waiting: usize,
}

fn new_task(layout: Layout, id: &str, owner: &str) -> String {
    let marks = if layout == Layout::OneFile { "###" } else { "#" };
    format!(
        "{marks} {id} Show a page\n- Owner: {owner}\n- Status: ready\n- Files: `{owner}/{id}/`\n\
         - Acceptance:\n  - [ ] It works on a narrow screen\n"
    )
}

pub fn append(path: &Path, text: &str) {
    File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Returns a copy of a record of the ledger, which its time and its decision's ID tell from all others.
pub fn copy_of_record(line: &str, number: usize) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    let at =
        record["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_nanosecond() + number as i128;
    record["at"] = jiff::Timestamp::from_nanosecond(at).unwrap().to_string().into();
    if let Some(id) = record.pointer_mut("/kind/decision/ticket") {
        *id = format!("{at:020}-1").into();
    }
    format!("{record}\n")
}

pub fn project(scratch: &Scratch, name: &str, layout: Layout, past: Past, sizes: &Sizes) -> Repository {
    let repository = scratch.repository(name);
    let file_of =
        |id: &str| if layout == Layout::OneFile { "TASKS.md".to_owned() } else { format!("tasks/{id}.md") };
    let title = if layout == Layout::OneFile { "# Tasks\n\n" } else { "" };
    repository.write(&file_of(MODEL), &format!("{title}{}", new_task(layout, MODEL, "web")));
    repository.write("helmroom.yaml", CONFIG);
    repository.write("agent.sh", AGENT);
    repository.commit_all("Start");
    repository.run(helmroom(), &["--as", "pm", "run", "--until-idle"]);
    let read = |file: &str| fs::read_to_string(repository.root.join(file)).unwrap();
    let model_tip = repository.run("git", &["rev-parse", &format!("task/{MODEL}")]);
    if past == Past::Merged {
        repository.run(helmroom(), &["--as", "pm", "approve", MODEL]);
        repository.run(helmroom(), &["--as", "pm", "merge", MODEL]);
    }
    let ids = |from: usize, count: usize| (from + 1..=from + count).map(|number| format!("T{number}"));
    let behind: Vec<String> = ids(0, sizes.behind).collect();
    let tips = import_work(&repository, &behind, past);

    let (model, ledger, journal) = (read(&file_of(MODEL)), read(LEDGER), read(JOURNAL));
    let run: Value = serde_json::from_str(journal.trim()).unwrap();
    let (mut tasks, mut records, mut runs) = (Vec::new(), String::new(), String::new());
    for (number, (id, tip)) in (1..).zip(behind.iter().zip(&tips)) {
        let copy = |text: &str| text.replace(MODEL, id).replace(model_tip.trim(), tip);
        tasks.push((id.clone(), copy(&model[title.len()..])));
        let own = ledger.lines().skip(1).filter(|line| line.contains(MODEL));
        records.extend(own.map(|line| copy_of_record(&copy(line), number)));
        runs += &copy(&journal)
            .replace(run["data"]["id"].as_str().unwrap(), &format!("20260105-093000.000-{number:04}"));
        if past == Past::Submitted {
            copy_worktree(&repository, Path::new(run["data"]["worktree"].as_str().unwrap()), id);
        }
    }
    append(&repository.root.join(LEDGER), &records);
    append(&repository.root.join(JOURNAL), &runs);
    for (at, id) in ids(sizes.behind, sizes.ready + sizes.waiting).enumerate() {
        tasks.push((id.clone(), new_task(layout, &id, if at < sizes.ready { "web" } else { "docs" })));
    }
    for (id, text) in tasks {
        match layout {
            Layout::OneFile => append(&repository.root.join(file_of(&id)), &format!("\n{text}")),
            Layout::Files => repository.write(&file_of(&id), &text),
        }
    }
    repository.commit_all("Plan the work");
    // This takes in the tasks as the PM's own. It is a write, like the last one of a real past.
    repository.run(helmroom(), &["--as", "pm", "add", "Write the manual", "--owner", "docs"]);
    repository.settled()
}

/// Makes a branch with one commit for each task, and returns those commits.
fn import_work(repository: &Repository, ids: &[String], past: Past) -> Vec<String> {
    let (start, mut stream) =
        (repository.run("git", &["rev-parse", "HEAD"]).trim().to_owned(), String::new());
    let committer =
        format!("committer web <web@example.invalid> {} +0000", jiff::Timestamp::now().as_second());
    for (at, id) in ids.iter().enumerate() {
        // Merged tasks all rewrite one file, since more code makes a worktree dearer whatever the board.
        let folder = if past == Past::Merged { "shared" } else { id };
        let (mark, file) = (2 * at + 1, format!("M 644 inline web/{folder}/page\ndata {}\n{id}", id.len()));
        let mut commit = |branch: &str, mark: usize, subject: String, parents: String| {
            let head = format!("commit refs/heads/{branch}\nmark :{mark}\n{committer}");
            writeln!(stream, "{head}\ndata {}\n{subject}\n{parents}\n{file}", subject.len()).unwrap();
        };
        let main = if past == Past::Merged && at > 0 { format!(":{}", mark - 1) } else { start.clone() };
        commit(&format!("task/{id}"), mark, format!("{id}: Show a page"), format!("from {main}"));
        if past == Past::Merged {
            commit(
                "main",
                mark + 1,
                format!("Merge {id}: Show a page"),
                format!("from {main}\nmerge :{mark}"),
            );
        }
    }
    repository.import(&stream);
    let tip = |id| fs::read_to_string(repository.root.join(format!(".git/refs/heads/task/{id}"))).unwrap();
    ids.iter().map(|id| tip(id).trim().to_owned()).collect()
}

/// The copy is registered as the model is, and holds no files of the project's.
fn copy_worktree(repository: &Repository, model: &Path, id: &str) {
    let copy = |from: &Path| {
        let to = std::path::PathBuf::from(from.to_str().unwrap().replace(MODEL, id));
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        // The index is no text, and is not needed.
        if let Ok(text) = fs::read_to_string(from) {
            fs::write(to, text.replace(MODEL, id)).unwrap();
        }
    };
    copy(&model.join(".git"));
    for entry in repository.root.join(".git/worktrees").join(MODEL).read_dir().unwrap() {
        copy(&entry.unwrap().path());
    }
}
